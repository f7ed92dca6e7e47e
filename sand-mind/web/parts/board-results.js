// The Board view's first tab: a model on a table, float against 16 bits, and where each layer's cycles go.

import { callApi } from '../app/api.js';
import { createElement, setChildren } from '../app/dom.js';
import { exportFile } from '../app/downloads.js';
import { formatDuration, formatInteger, formatPercent, formatSignificant } from '../app/format.js';
import { createButton, createTextField } from '../app/inputs.js';
import { createCard, createDisclosure, createMetrics, createRow, createTable } from '../app/layout.js';
import { createNoteList } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { getSettings } from '../app/settings.js';
import { getColor } from '../draw/svg.js';
import {
  createChipsField,
  createModelField,
  createPrecisionField,
  getInferenceRequest,
  getModelSettings,
  getResultSettings,
  hasModelAndTable,
} from './board-form.js';
import { createMenu } from './dialogs.js';
import { createClassTable } from './scores.js';
import { createTableField } from './table-options.js';

/** @typedef {import('../app/types.js').BoardReport} BoardReport */
/** @typedef {import('../app/types.js').LayerReport} LayerReport */

/** @type {{key: import('../app/types.js').CycleUse, label: string, color: string}[]} */
const CYCLE_USES = [
  { key: 'useful', label: 'useful', color: getColor(2) },
  { key: 'padding', label: 'padding', color: getColor(1) },
  { key: 'stalls', label: 'stalls', color: getColor(3) },
  { key: 'fill_and_drain', label: 'fill and drain', color: getColor(5) },
  { key: 'reloads', label: 'reloads', color: getColor(4) },
];

/** @param {string} color */
function createSwatch(color) {
  const swatch = createElement('i');
  swatch.style.background = color;
  return swatch;
}

/** @param {LayerReport} layer @param {number} maxCycles those of the full width */
function createCycleBar(layer, maxCycles) {
  const segments = CYCLE_USES.map(({ key, label, color }) => {
    const segment = createSwatch(color);
    segment.style.width = `${(100 * layer[key]) / maxCycles}%`;
    segment.title = `${label}: ${formatInteger(layer[key])} cycles`;
    return segment;
  });
  return createElement('div', 'cycle-bar', segments);
}

/** @param {LayerReport[]} layers */
function createLayerCard(layers) {
  const maxCycles = Math.max(...layers.map(({ cycles }) => cycles));
  const legend = CYCLE_USES.map(({ label, color }) =>
    createElement('span', 'legend-entry', createSwatch(color), label),
  );
  const rows = layers.map((layer) => [
    `${layer.inputs} → ${layer.units}`,
    layer.function,
    formatInteger(layer.cycles),
    createCycleBar(layer, maxCycles),
    formatPercent(layer.utilisation),
    formatSignificant(layer.max_error, 2),
    formatInteger(layer.saturations),
  ]);
  const headings = ['Layer', 'Function', '#Cycles', 'Where they go', '#Utilisation', '#Largest error', '#Saturations'];
  return createCard(
    createRow(createElement('h2', 'grow', 'Layers'), legend),
    createElement('div', 'scroll', createTable(headings, rows)),
  );
}

/** Returns `false` for the changed decisions, which are always stated. @param {import('../app/types.js').FailedCheck} failure */
function describeFailedCheck(failure) {
  if (failure.check === 'score')
    return `The ${failure.metric.replace('_', ' ')} falls by ${formatSignificant(failure.loss, 2)}.`;
  return (
    failure.check === 'output_error' &&
    `Output ${failure.output} is off by ${formatSignificant(failure.max_error, 2)} at line ${failure.line}.`
  );
}

/** @param {BoardReport} report */
function createSummaryCard(report) {
  const { enough_bits: hasEnoughBits, decisions_changed: changedCount, suggested_precision: suggestion } = report;
  const verdict = createElement(
    'h2',
    hasEnoughBits ? 'good' : 'bad',
    `16 bits are ${hasEnoughBits ? '' : 'not '}enough.`,
  );
  const findings = [
    `The largest error is ${formatSignificant(report.max_error, 2)}.`,
    changedCount !== null && `${formatInteger(changedCount)} of ${formatInteger(report.rows)} decisions change.`,
    ...report.failed_checks.map(describeFailedCheck),
    suggestion && `Setting Words to ${suggestion} would help.`,
  ];
  const exportMenu = createMenu('Export', [
    { label: 'Results, as CSV', onSelect: () => exportFile('results', getInferenceRequest()) },
    { label: 'Model, as ONNX', onSelect: () => exportFile('onnx', getInferenceRequest()) },
  ]);
  return createCard(
    createRow(
      verdict,
      createElement('span', 'grow', findings.filter(Boolean).join(' ')),
      createButton('Step the chip', () => showView('chip')),
      exportMenu,
    ),
    createMetrics([
      report.accuracy !== undefined && { value: formatPercent(report.float_accuracy), label: 'accuracy, float' },
      report.accuracy !== undefined && { value: formatPercent(report.accuracy), label: 'accuracy, 16-bit' },
      report.float_fit && { value: formatSignificant(report.float_fit.r2, 4), label: 'R², float' },
      report.float_fit && { value: formatSignificant(report.r2, 4), label: 'R², 16-bit' },
      { value: formatInteger(report.cycles), label: 'cycles' },
      { value: formatDuration(report.board_seconds), label: 'on the board' },
      { value: formatDuration(report.bus_seconds), label: 'on the PCI bus' },
      { value: formatSignificant(report.mcps), label: 'MCPS' },
      { value: formatPercent(report.utilisation), label: 'utilisation' },
    ]),
    createNoteList(report.notes),
  );
}

function createFields() {
  const modelField = createModelField();
  const tableField = createTableField();
  const fileFields = createElement('div', 'row ends');
  // These fields are stored with the selected model and table.
  const renderFileFields = () =>
    setChildren(
      fileFields,
      createTextField("Class names, in the order of the model's outputs", getModelSettings(), 'classes', {
        placeholder: 'automatic',
      }),
      createTextField('Signal class, of two', getModelSettings(), 'signal', { placeholder: 'the second' }),
      createTextField('Columns to copy into the results', getResultSettings(), 'keep', { placeholder: 'none' }),
    );
  for (const field of [modelField, tableField]) field.addEventListener('change', renderFileFields);
  renderFileFields();
  const disclosure = createDisclosure('More settings', fileFields);
  disclosure.open = Object.keys({ ...getModelSettings(), ...getResultSettings() }).length > 0;
  const clockField = createTextField('Clock', getSettings('board'), 'clock', { placeholder: '50MHz' });
  return [
    createElement(
      'div',
      'row ends',
      modelField,
      tableField,
      createChipsField(),
      clockField,
      createPrecisionField('Words: default, full or Q4.12'),
    ),
    disclosure,
  ];
}

/** @type {import('../views/board.js').BoardTab} */
export const RESULTS_TAB = {
  id: 'results',
  title: 'Results and cycles',
  plotTitle: 'Float against 16-bit',
  isAvailable: hasModelAndTable,
  createFields,
  async runJob() {
    const response = await callApi('board/run', getInferenceRequest());
    const { report } = response;
    const classCard =
      report.class_scores &&
      createCard(createElement('h2', {}, 'By class, on the board'), createClassTable(report.class_scores));
    return { response, abovePlot: [createSummaryCard(report), createLayerCard(report.layers)], belowPlot: classCard };
  },
};
