// The Chip view: steps the cycle engine forwards and backwards on a diagram of the chips.

import { createElement, setChildren } from '../app/dom.js';
import { exportFile } from '../app/downloads.js';
import { formatCount, formatInteger, parseInteger } from '../app/format.js';
import { createButton, createField, createSelect, createTextField } from '../app/inputs.js';
import { createCard, createHint, createPairs, createRow, createSpacer } from '../app/layout.js';
import { createErrorBox, showCommand } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { getSettings } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { createDiagram } from '../draw/diagram.js';
import { downloadDrawing } from '../draw/svg.js';
import {
  createChipsField,
  createModelField,
  createNoModelState,
  createPrecisionField,
  getInferenceRequest,
  hasModelAndTable,
} from '../parts/board-form.js';
import { createMenu, openDialog } from '../parts/dialogs.js';
import { createFrameCache } from '../parts/frame-cache.js';
import { createRegisterList } from '../parts/register-list.js';
import { createTableField } from '../parts/table-options.js';

/** In cycles a second. @type {import('../app/inputs.js').SelectOption[]} */
const SPEEDS = ['1', '3', '12', '60'].map((speed) => [speed, `${speed} a second`]);
const DEFAULT_SPEED = '3';
/** Values slide to their next register for up to this long, and not at all if less time than the minimum is left. */
const MAX_ANIMATION_MS = 320;
const MIN_ANIMATION_MS = 20;
const RETRY_DELAY_MS = 1000;
const MAX_LISTED_LAYER_COUNT = 16;
const DEFAULT_WAVEFORM_CYCLES = 2000;

/** The cycle that was last shown, and the request that it belongs to. It lasts as long as the tab. */
let lastPosition = { requestJson: '', cycle: 0 };

/** @param {object} request @param {{start: number, end: number}} initialRange */
function openWaveformDialog(request, initialRange) {
  const values = { start: String(initialRange.start), end: String(initialRange.end) };
  const content = [
    createHint('Every register, as a VCD file for GTKWave or Surfer.'),
    createPairs(createTextField('From cycle', values, 'start'), createTextField('Up to cycle', values, 'end')),
  ];
  const download = () =>
    exportFile('waveform', {
      ...request,
      start: parseInteger(values.start ?? '0', 'From'),
      end: parseInteger(values.end ?? '0', 'Up to'),
    });
  openDialog('Export a waveform', content, { label: 'Download', onSelect: download });
}

/**
 * Binds the arrow keys and the space bar, except where the focused control needs them.
 * @param {{step: (offset: number) => unknown, togglePlaying: () => unknown}} actions
 * @param {AbortSignal} signal
 */
function bindKeys({ step, togglePlaying }, signal) {
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const target = /** @type {Element} */ (event.target);
    if (event.altKey || target.closest('input:not([type=range]), select, dialog, .menu')) return undefined;
    const onSpace = target.closest('button, summary') ? undefined : togglePlaying;
    const action = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), ' ': onSpace }[event.key];
    if (action) event.preventDefault();
    return action?.();
  }
  addEventListener('keydown', onKeyDown, { signal });
}

/** @param {{pane: HTMLElement, exportSlot: HTMLElement, signal: AbortSignal}} options */
async function renderStepper({ pane, exportSlot, signal }) {
  const request = getInferenceRequest();
  const requestJson = JSON.stringify(request);
  const settings = getSettings('chip');
  const frames = await createFrameCache(request);
  const { chips: chipCount, patterns: patternCount, layer_cycles: layerCycles, signals } = frames.summary;
  const layerStarts = layerCycles.map((_, layer) =>
    layerCycles.slice(0, layer).reduce((sum, cycles) => sum + cycles, 0),
  );
  const cycleCount = layerCycles.reduce((sum, cycles) => sum + cycles);
  const diagramSlot = createElement('div', { class: 'diagram-slot', tabindex: -1 });
  const errorSlot = createElement('div', 'slot');
  const eventsText = createElement('p', 'events grow');
  const layerText = createElement('span', 'muted');
  const registerList = createRegisterList(signals);
  const getSpeed = () => Number(settings.speed ?? DEFAULT_SPEED);
  let cycle = 0;
  let renderedCycle = -1;
  let playTimer = 0;
  let diagram = createDiagram({ chipCount, selectedChip: 0, onSelectChip: selectChip });

  /** Draws the current cycle. If that cannot be fetched, shows the error and tries again. @type {() => Promise<unknown>} */
  const render = coalesceCalls(async () => {
    const frame = await frames.getFrame(cycle).catch((error) => void setChildren(errorSlot, createErrorBox(error)));
    if (signal.aborted) return;
    if (!frame) return void setTimeout(render, RETRY_DELAY_MS);
    const animationMs = playTimer ? Math.min(MAX_ANIMATION_MS, 800 / getSpeed()) : MAX_ANIMATION_MS;
    const isAnimated = renderedCycle >= 0 && frame.cycle === renderedCycle + 1 && animationMs > MIN_ANIMATION_MS;
    diagram.render(frame, isAnimated ? animationMs : 0);
    registerList.render(frame);
    renderedCycle = frame.cycle;
    const layerNumber = layerStarts.findLastIndex((start) => start <= renderedCycle) + 1;
    setChildren(errorSlot);
    setChildren(eventsText, frame.events);
    setChildren(layerText, `Layer ${layerNumber} of ${layerCycles.length}, ${formatCount(patternCount, 'pattern')}`);
    diagramSlot.dataset.cycle = String(renderedCycle);
    showCommand(frame.command);
    if (playTimer) frames.prefetchAfter(renderedCycle, cycleCount);
  });

  /** @param {number} chip */
  function selectChip(chip) {
    diagram = createDiagram({ chipCount, selectedChip: chip, onSelectChip: selectChip });
    setChildren(diagramSlot, diagram.svg);
    /** @type {SVGElement | null} */ (diagram.svg.querySelector('[aria-pressed]'))?.focus();
    return render();
  }

  /** @param {number} requestedCycle is clamped to the command's cycles */
  function seek(requestedCycle) {
    cycle = Math.max(0, Math.min(cycleCount - 1, Math.round(requestedCycle) || 0));
    lastPosition = { requestJson, cycle };
    slider.value = String(cycle);
    cycleInput.value = String(cycle);
    if (cycle === cycleCount - 1) setPlaying(false);
    return render();
  }

  /** Seeks, and moves the focus to the diagram, where the arrow keys and the space bar work. @param {number} requestedCycle */
  function jump(requestedCycle) {
    diagramSlot.focus({ preventScroll: true });
    return seek(requestedCycle);
  }

  /** @param {boolean} isPlaying */
  function setPlaying(isPlaying) {
    clearInterval(playTimer);
    playTimer = isPlaying ? setInterval(() => renderedCycle === cycle && seek(cycle + 1), 1000 / getSpeed()) : 0;
    playButton.textContent = isPlaying ? 'Pause' : 'Play';
  }
  const togglePlaying = () => setPlaying(!playTimer);

  /** @param {number} offset in cycles */
  function step(offset) {
    setPlaying(false);
    return seek(cycle + offset);
  }

  /** Jumps to the next cycle in which a sum starts to leave the chips. */
  async function jumpToNextResults() {
    let wasActive = true;
    for (let candidate = cycle; candidate < cycleCount && !signal.aborted; candidate++) {
      const isActive = (await frames.getFrame(candidate)).read('read_out.active') === '1';
      if (isActive && !wasActive) return jump(candidate);
      wasActive = isActive;
    }
    return jump(cycleCount - 1);
  }

  /** @param {string} speed */
  function setSpeed(speed) {
    settings.speed = speed;
    setPlaying(playTimer !== 0);
  }

  const playButton = createButton('Play', togglePlaying, {
    class: 'primary play',
    title: 'Space',
    'data-repeatable': true,
  });
  const slider = createElement('input', {
    type: 'range',
    class: 'grow',
    max: cycleCount - 1,
    'aria-label': 'Position',
    oninput: () => seek(slider.valueAsNumber),
  });
  const cycleInput = createElement('input', {
    type: 'number',
    min: 0,
    max: cycleCount - 1,
    onchange: () => seek(cycleInput.valueAsNumber),
  });
  cycleInput.addEventListener('keydown', (event) => event.key === 'Enter' && jump(cycleInput.valueAsNumber));
  const layerActions = layerStarts
    .slice(0, MAX_LISTED_LAYER_COUNT)
    .map((start, layer) => ({ label: `Start of layer ${layer + 1}`, onSelect: () => jump(start) }));
  const exportWaveform = () =>
    openWaveformDialog(request, { start: cycle, end: Math.min(cycleCount, cycle + DEFAULT_WAVEFORM_CYCLES) });
  const exportActions = [
    { label: 'Waveform…', onSelect: exportWaveform },
    { label: 'Diagram, as SVG', onSelect: () => downloadDrawing(`cycle-${cycle}.svg`, diagram.svg) },
  ];
  const toolbar = createRow(
    createButton('Back', () => step(-1), { title: 'Left arrow', 'data-repeatable': true }),
    playButton,
    createButton('Step', () => step(1), { title: 'Right arrow', 'data-repeatable': true }),
    createMenu('Jump', [{ label: 'Next results', onSelect: jumpToNextResults }, ...layerActions]),
    createField('Speed', createSelect(SPEEDS, String(getSpeed()), setSpeed), 'inline'),
    slider,
    createField('Cycle', cycleInput, 'inline'),
    createElement('span', 'muted', `of ${formatInteger(cycleCount)}`),
  );
  setChildren(exportSlot, createMenu('Export', exportActions));
  setChildren(diagramSlot, diagram.svg);
  setChildren(
    pane,
    toolbar,
    errorSlot,
    createElement('div', 'row starts', eventsText, layerText),
    diagramSlot,
    registerList.element,
  );
  registerList.element.addEventListener('toggle', render);
  bindKeys({ step, togglePlaying }, signal);
  signal.addEventListener('abort', () => setPlaying(false));
  await seek(lastPosition.requestJson === requestJson ? lastPosition.cycle : 0);
}

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  if (!hasModelAndTable()) return setChildren(root, createNoModelState());
  const pane = createCard(createHint('Loading the board…'));
  const exportSlot = createElement('span');
  const fields = [createModelField(), createTableField(), createChipsField(), createPrecisionField('Words')];
  fields.forEach((field) => (field.className = 'inline'));
  setChildren(
    root,
    createElement('div', { class: 'row', onchange: () => showView() }, fields, createSpacer(), exportSlot),
    pane,
  );
  return renderStepper({ pane, exportSlot, signal }).catch((error) => setChildren(pane, createErrorBox(error)));
}
