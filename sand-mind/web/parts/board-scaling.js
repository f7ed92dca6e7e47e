// The Board view's Scaling tab: how training a net of some shape speeds up over many nodes.

import { callApi } from '../app/api.js';
import { createElement } from '../app/dom.js';
import { formatCount, formatSignificant, parseInteger, parseLayerSizes } from '../app/format.js';
import { createSelectField, createTextField } from '../app/inputs.js';
import { createCard, createHint } from '../app/layout.js';
import { getSettings } from '../app/settings.js';

function createFields() {
  const values = getSettings('scaling');
  const workloadFields = [
    createTextField('Shape of the net', values, 'shape', { placeholder: '928-4-4' }),
    createTextField('Rows', values, 'rows', { placeholder: '1,000' }),
    createTextField('Batch', values, 'batch', { placeholder: 'automatic' }),
    createSelectField('Optimiser', values, 'optimizer', [['', 'parker'], 'adam', 'sgd', 'rprop']),
    createTextField('Folds', values, 'folds', { placeholder: '10' }),
  ];
  const machineFields = [
    createSelectField('The nodes divide', values, 'split', [
      ['', 'the first layer'],
      ['batch', 'each batch'],
      ['folds', 'the folds'],
    ]),
    createSelectField('Machine', values, 'machine', [
      ['', 'transputer'],
      'ipsc2',
      'ethernet-10m',
      'ethernet-10g',
      'infiniband',
    ]),
    createSelectField('Topology', values, 'topology', [['', 'torus'], 'hypercube', 'star']),
    createTextField('Most nodes', values, 'nodes', { placeholder: '16' }),
  ];
  return [workloadFields, machineFields].map((fields) => createElement('div', 'row ends', fields));
}

/** @type {import('../views/board.js').BoardTab} */
export const SCALING_TAB = {
  id: 'scaling',
  title: 'Scaling',
  plotTitle: 'Training split over many nodes',
  isAvailable: () => true,
  createFields,
  async runJob() {
    const { shape, rows, folds, nodes, ...textValues } = getSettings('scaling');
    const response = await callApi('board/scale', {
      ...textValues,
      shape: shape && parseLayerSizes(shape, 'Each size of the shape'),
      rows: rows && parseInteger(rows, 'Rows'),
      folds: folds && parseInteger(folds, 'Folds'),
      max_nodes: nodes && parseInteger(nodes, 'Most nodes'),
    });
    const { report } = response;
    const speedup = formatSignificant(report.points.find((point) => point.nodes === report.best_nodes)?.speedup);
    const verdict =
      report.best_nodes === 1
        ? 'More nodes than one do not pay'
        : `${report.best_nodes} nodes are best, ${speedup} times as fast as one`;
    const workload = `For a table of ${formatCount(report.rows, 'row')}, in batches of ${formatCount(report.batch, 'row')}.`;
    return { response, abovePlot: createCard(createElement('h2', {}, verdict), createHint(workload)) };
  },
};
