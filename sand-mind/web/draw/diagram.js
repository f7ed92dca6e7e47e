// The board's datapath with its registers: every chip in brief, one chip in full, and the lane that results leave by.
//
// It is built once. Each cycle then changes only texts and colours. Coordinates are in the units of the view box.

import {
  bindText,
  CAPTION_STYLE,
  createBlock,
  createDownArrow,
  createRegister,
  createRightArrow,
  createWire,
  getPhase,
  HEADING_STYLE,
} from './diagram-shapes.js';
import { createShape, createText, getColor } from './svg.js';

/** @typedef {import('./diagram-shapes.js').Frame} Frame */
/** @typedef {import('./diagram-shapes.js').Updater} Updater */

/** A board has up to four chips, a chip has four PEs, and it works on four patterns at once. */
const INDICES = [0, 1, 2, 3];
const WIDTH = 980;
const FIRST_PE_X = 138;
const PE_PITCH = 210;
const PE_WIDTH = 194;
const REGISTER_HEIGHT = 25;
/** The top of each row of the chip that is shown in full. */
const ROW_Y = {
  chip: 92,
  bus: 114,
  pe: 130,
  weight: 138,
  activation: 170,
  operands: 212,
  product: 252,
  sums: 308,
  lane: 430,
};
/** The stages of the lane: `tag` is the signal that says what a stage holds, and `name` that of its value. */
const LANE_STAGES = [
  { title: 'Sum', tag: 'lane.sum.tag', name: 'lane.sum.sum' },
  { title: 'Bias and cut', tag: 'lane.cut.tag', name: 'lane.cut.z' },
  { title: 'Table look-up', tag: 'lane.table.tag', name: 'lane.table.z' },
  { title: 'Value', tag: 'lane.value.tag', name: 'lane.value.value' },
];

/** Which of the four patterns is `delay` cycles behind the bus. @param {number} delay */
const getPatternBehind = (delay) => (/** @type {Frame} */ frame) => (getPhase(frame) - delay + 8) % 4;

/** Whether the bus was in `phase` in the previous cycle. @param {number} phase */
const followsPhase = (phase) => (/** @type {Frame} */ frame) => (getPhase(frame) + 3) % 4 === phase;

/** One chip's weights and activations, as a button. @param {Updater[]} updaters @param {{chip: number, isSelected: boolean, onSelect: () => unknown}} options */
function createChipSummary(updaters, { chip, isSelected, onSelect }) {
  const x = 1 + chip * 247;
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === 'Enter' && onSelect();
  const registers = INDICES.flatMap((pe) => {
    const box = { x: x + 7 + 56.5 * pe, y: 27, width: 53.5, height: 20 };
    const prefix = `chip${chip}.pe${pe}`;
    return [
      createRegister(updaters, box, { name: `${prefix}.weight`, isWritten: followsPhase(pe), fontSize: 12 }),
      createRegister(
        updaters,
        { ...box, y: 50 },
        {
          name: `${prefix}.activation`,
          getPattern: getPatternBehind(1 + pe),
          source: { x: pe ? -56.5 : -6, y: 0 },
          fontSize: 12,
        },
      ),
    ];
  });
  const box = { x, y: 1, width: 237, height: 76 };
  return createShape(
    'g',
    {
      role: 'button',
      tabindex: 0,
      cursor: 'pointer',
      'aria-label': `Chip ${chip}`,
      'aria-pressed': isSelected,
      onclick: onSelect,
      onkeydown,
    },
    isSelected ? createBlock(box, 'var(--tint)', 'var(--accent)') : createBlock(box),
    createText(x + 8, 14, `Chip ${chip}`, HEADING_STYLE),
    createText(x + 229, 14, 'weights over activations', { ...CAPTION_STYLE, 'text-anchor': 'end' }),
    registers,
  );
}

/** A PE's block, wires and captions. @param {Updater[]} updaters @param {number} pe */
function createPeBackground(updaters, pe) {
  const x = FIRST_PE_X + PE_PITCH * pe;
  const center = x + PE_WIDTH / 2;
  const subtractor = createText(center + 18, ROW_Y.operands - 8, '', {
    fill: 'var(--ink)',
    'font-size': 12,
    'data-subtractor': pe,
  });
  return [
    createBlock({ x, y: ROW_Y.pe, width: PE_WIDTH, height: 274 }),
    createText(x + 8, ROW_Y.weight + 8, `PE ${pe}`, HEADING_STYLE),
    createDownArrow(center, ROW_Y.bus, ROW_Y.weight - ROW_Y.bus - 1),
    createWire(`M${center + 48} ${ROW_Y.weight + 12}h22V${ROW_Y.activation + 5}`),
    createDownArrow(center + 70, ROW_Y.activation + 20, ROW_Y.operands - ROW_Y.activation - 21),
    createDownArrow(
      center - 34,
      ROW_Y.activation + REGISTER_HEIGHT,
      ROW_Y.operands - ROW_Y.activation - REGISTER_HEIGHT - 1,
    ),
    bindText(updaters, subtractor, (frame) => (frame.is_distance_mode ? '→ |a − w| ←' : '')),
    createText(center, ROW_Y.operands + 12, '×', { 'font-size': 17, fill: 'var(--ink)' }),
    createDownArrow(center, ROW_Y.operands + REGISTER_HEIGHT, ROW_Y.product - ROW_Y.operands - REGISTER_HEIGHT - 1),
    createDownArrow(center - 48, ROW_Y.product + REGISTER_HEIGHT, 14),
    createText(center - 46, ROW_Y.sums - 9, '+ accumulators', CAPTION_STYLE),
    createText(center + 47, ROW_Y.sums - 9, 'results', CAPTION_STYLE),
    createWire(`M${center + 47} ${ROW_Y.sums + 89}V${ROW_Y.lane - 12}`),
  ];
}

/** The arrow that brings activations to a PE. @param {number} pe */
function createActivationArrow(pe) {
  const endX = FIRST_PE_X + PE_PITCH * pe + PE_WIDTH / 2 - 49;
  const startX = pe === 0 ? 118 : endX - PE_PITCH + 97;
  return createRightArrow(startX, ROW_Y.activation + REGISTER_HEIGHT / 2, endX - startX);
}

/** @param {Updater[]} updaters @param {number} chip @param {number} pe */
function createPeRegisters(updaters, chip, pe) {
  const x = FIRST_PE_X + PE_PITCH * pe;
  const center = x + PE_WIDTH / 2;
  const prefix = `chip${chip}.pe${pe}`;
  const getCenteredBox = (/** @type {number} */ y, width = 96) => ({
    x: center - width / 2,
    y,
    width,
    height: REGISTER_HEIGHT,
  });
  /** Two boxes side by side. @param {{y: number, height: number, gap: number}} row */
  const getBoxPair = ({ y, height, gap }) =>
    [x + 6, center + gap / 2].map((left) => ({ x: left, y, width: PE_WIDTH / 2 - 6 - gap / 2, height }));
  const sums = INDICES.flatMap((pattern) => {
    // The products of `pattern` reach this PE's adder when the bus is in this phase.
    const phase = (pattern + pe + 3) % 4;
    const [accumulatorBox, resultBox] = getBoxPair({ y: ROW_Y.sums + 23 * pattern, height: 20, gap: 6 });
    const isReadOut = (/** @type {Frame} */ frame) =>
      frame.read('read_out.active') === '1' && Number(frame.read('read_out.index')) === 16 * chip + 4 * pe + pattern;
    const style = { getPattern: () => pattern, fontSize: 12 };
    return [
      createRegister(updaters, accumulatorBox, {
        name: `${prefix}.accumulator${phase}`,
        isWritten: followsPhase(phase),
        ...style,
      }),
      createRegister(updaters, resultBox, { name: `${prefix}.result${phase}`, isWritten: isReadOut, ...style }),
    ];
  });
  const [multiplicandBox, multiplierBox] = getBoxPair({ y: ROW_Y.operands, height: REGISTER_HEIGHT, gap: 20 });
  const busOffset = 75 - center;
  return [
    createRegister(updaters, getCenteredBox(ROW_Y.weight), {
      name: `${prefix}.weight`,
      isWritten: followsPhase(pe),
      source: { x: busOffset, y: ROW_Y.bus - ROW_Y.weight - 12 },
    }),
    createRegister(updaters, getCenteredBox(ROW_Y.activation), {
      name: `${prefix}.activation`,
      getPattern: getPatternBehind(1 + pe),
      source: { x: pe ? -PE_PITCH : busOffset, y: 0 },
    }),
    createRegister(updaters, multiplicandBox, {
      name: `${prefix}.multiplicand`,
      getPattern: getPatternBehind(2 + pe),
      source: { x: 50, y: ROW_Y.activation - ROW_Y.operands },
    }),
    createRegister(updaters, multiplierBox, {
      name: `${prefix}.multiplier`,
      getPattern: (frame) => (frame.is_distance_mode ? getPatternBehind(2 + pe)(frame) : undefined),
    }),
    createRegister(updaters, getCenteredBox(ROW_Y.product, 140), {
      name: `${prefix}.product`,
      getPattern: getPatternBehind(3 + pe),
      source: { x: 0, y: -20 },
    }),
    ...sums,
  ];
}

/**
 * @param {Updater[]} updaters
 * @param {{index: number, title: string, getCaption: (frame: Frame) => string}} stage
 * @param {import('./diagram-shapes.js').RegisterOptions} register
 */
function createLaneStage(updaters, { index, title, getCaption }, register) {
  const x = 1 + 199 * index;
  return [
    createBlock({ x, y: ROW_Y.lane, width: 182, height: 56 }),
    createText(x + 8, ROW_Y.lane + 13, title, HEADING_STYLE),
    bindText(
      updaters,
      createText(x + 174, ROW_Y.lane + 13, '', { ...CAPTION_STYLE, 'text-anchor': 'end' }),
      getCaption,
    ),
    createRegister(updaters, { x: x + 7, y: ROW_Y.lane + 25, width: 168, height: REGISTER_HEIGHT }, register),
    index > 0 && createRightArrow(x - 17, ROW_Y.lane + 37, 16),
  ];
}

/** @param {Updater[]} updaters */
function createLane(updaters) {
  const stages = LANE_STAGES.flatMap(({ title, tag, name }, index) => {
    const isValid = (/** @type {Frame} */ frame) => frame.read(`${tag}.valid`) === '1';
    return createLaneStage(
      updaters,
      { index, title, getCaption: (frame) => (isValid(frame) ? `unit ${frame.read(`${tag}.unit`)}` : '') },
      {
        getValue: (frame) => (isValid(frame) ? frame.read(name) : ''),
        getPattern: (frame) => (isValid(frame) ? Number(frame.read(`${tag}.pattern`)) % 4 : undefined),
      },
    );
  });
  const getAddress = (/** @type {Frame} */ frame) =>
    frame.written_word === null ? '' : `at ${frame.read('writer.address')}`;
  const writerStage = { index: LANE_STAGES.length, title: 'To memory', getCaption: getAddress };
  return [
    ...stages,
    ...createLaneStage(updaters, writerStage, { name: 'written_word', getValue: (frame) => frame.written_word ?? '' }),
  ];
}

/** The buses, and the captions left of the PEs. @param {Updater[]} updaters @param {number} chip */
function createBuses(updaters, chip) {
  const createLabel = (/** @type {number} */ y, text = '') => createText(12, y, text, { 'text-anchor': 'start' });
  const lastPeCenter = FIRST_PE_X + 3 * PE_PITCH + PE_WIDTH / 2;
  const busBox = { x: 12, width: 106, height: REGISTER_HEIGHT };
  const distanceCaption = ['Distance mode: both', 'operands are', '|activation − weight|'].map((text, line) =>
    bindText(
      updaters,
      createText(8, ROW_Y.product - 16 + 14 * line, '', { ...CAPTION_STYLE, 'text-anchor': 'start' }),
      (frame) => (frame.is_distance_mode ? text : ''),
    ),
  );
  const patternLegend = ['first', 'second', 'third', 'fourth'].flatMap((ordinal, pattern) => [
    createShape('circle', { cx: 18, cy: ROW_Y.sums + 10 + 23 * pattern, r: 5, fill: getColor(pattern) }),
    createText(29, ROW_Y.sums + 10 + 23 * pattern, `${ordinal} pattern`, { 'text-anchor': 'start' }),
  ]);
  return [
    createWire(`M118 ${ROW_Y.bus}H${lastPeCenter}`),
    createRegister(
      updaters,
      { ...busBox, y: ROW_Y.bus - REGISTER_HEIGHT / 2 },
      { name: `sequencer.buses.weight${chip}` },
    ),
    createLabel(ROW_Y.bus + 23, 'weight bus'),
    createRegister(
      updaters,
      { ...busBox, y: ROW_Y.activation },
      { name: 'sequencer.buses.activation', getPattern: getPatternBehind(0) },
    ),
    createLabel(ROW_Y.activation + 36, 'activity bus'),
    ...distanceCaption,
    ...patternLegend,
    createWire(`M${lastPeCenter + 47} ${ROW_Y.lane - 12}H92`),
    createDownArrow(92, ROW_Y.lane - 12, 11),
  ];
}

/** @param {{chipCount: number, selectedChip: number, onSelectChip: (chip: number) => unknown}} options */
export function createDiagram({ chipCount, selectedChip, onSelectChip }) {
  /** @type {Updater[]} */
  const updaters = [];
  const svg = createShape(
    'svg',
    { class: 'diagram', viewBox: `0 0 ${WIDTH} 488`, 'font-size': 13, role: 'group', 'aria-label': 'The datapath' },
    INDICES.slice(0, chipCount).map((chip) =>
      createChipSummary(updaters, { chip, isSelected: chip === selectedChip, onSelect: () => onSelectChip(chip) }),
    ),
    createBlock({ x: 1, y: ROW_Y.chip - 6, width: WIDTH - 2, height: 324 }, 'var(--sunk)'),
    createText(WIDTH - 12, ROW_Y.chip + 8, `Chip ${selectedChip}`, { ...HEADING_STYLE, 'text-anchor': 'end' }),
    INDICES.flatMap((pe) => createPeBackground(updaters, pe)),
    INDICES.map(createActivationArrow),
    createBuses(updaters, selectedChip),
    createLane(updaters),
    // These come last, because their values slide over the other shapes.
    INDICES.flatMap((pe) => createPeRegisters(updaters, selectedChip, pe)),
  );
  /** @type {Updater} */
  function render(frame, animationMs) {
    svg.getAnimations({ subtree: true }).forEach((animation) => animation.cancel());
    updaters.forEach((update) => update(frame, animationMs));
  }
  return { svg, render };
}
