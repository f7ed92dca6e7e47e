// The Board view's Sweep tab: a model's timing on every combination of chips, clocks and batch sizes.

import { callApi } from '../app/api.js';
import { getSelectedFile } from '../app/directory.js';
import { createElement } from '../app/dom.js';
import { formatInteger, formatPercent, formatSignificant } from '../app/format.js';
import { createTextField } from '../app/inputs.js';
import { createCard, createHint, createTable } from '../app/layout.js';
import { createNoteList } from '../app/messages.js';
import { getSettings } from '../app/settings.js';
import { createModelField } from './board-form.js';

/** What an empty field shows and sends. The command's own batch sizes of 64 and 4096 mostly give the same line. */
const DEFAULTS = { chips: '1..4', clock: '50MHz', batch: '1,4,16,64' };

/** @param {string} label @param {keyof DEFAULTS} key */
const createListField = (label, key) =>
  createTextField(label, getSettings('sweep'), key, { placeholder: DEFAULTS[key] });

/** @param {import('../app/types.js').SweepPoint} point */
const createPointCells = (point) => [
  point.chips,
  `${formatSignificant(point.clock_hz / 1e6)} MHz`,
  formatInteger(point.batch),
  formatSignificant(point.cycles),
  formatSignificant(point.mcps),
  formatPercent(point.utilisation),
  formatSignificant(point.patterns_per_second),
  point.error ?? (point.bus_is_limit ? 'bus' : 'board'),
];

/** @type {import('../views/board.js').BoardTab} */
export const SWEEP_TAB = {
  id: 'sweep',
  title: 'Sweep',
  plotTitle: 'The model on other boards',
  isAvailable: () => Boolean(getSelectedFile('model')),
  createFields: () => [
    createElement(
      'div',
      'row ends',
      createModelField(),
      createListField('Chips', 'chips'),
      createListField('Clock', 'clock'),
      createListField('Patterns in a call', 'batch'),
    ),
  ],
  async runJob() {
    const { batch, ...hardware } = { ...DEFAULTS, ...getSettings('sweep') };
    const response = await callApi('board/sweep', { model: getSelectedFile('model'), hardware, batch });
    const { points, point_count: pointCount, notes } = response.report;
    const headings = ['#Chips', '#Clock', '#Batch', '#Cycles', '#MCPS', '#Utilisation', '#Patterns a second', 'Limit'];
    const omission =
      pointCount > points.length &&
      createHint(`These are the first ${points.length} of ${formatInteger(pointCount)}; the command lists all.`);
    return {
      response,
      abovePlot: null,
      belowPlot: createCard(createNoteList(notes), createTable(headings, points.map(createPointCells)), omission),
    };
  },
};
