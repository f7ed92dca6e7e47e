// What the Board and Chip views share: the choice of a model, a table and a board.

import { getSelectedFile, listFileNames } from '../app/directory.js';
import { parseNames } from '../app/format.js';
import { createButton, createField, createSelect, createSelectField, createTextField } from '../app/inputs.js';
import { createEmptyState } from '../app/layout.js';
import { showView } from '../app/navigation.js';
import { getSettings, selection } from '../app/settings.js';
import { createFileButton } from '../app/upload.js';
import { addDigitsModel } from './examples.js';
import { getTableOptions } from './table-options.js';

/** It is always sent, because the server's own default depends on its environment. */
const DEFAULT_CHIP_COUNT = '4';

export const hasModelAndTable = () => Boolean(getSelectedFile('model') && getSelectedFile('table'));

/** The class names and the signal class of the selected model. */
export const getModelSettings = () => getSettings('classes', getSelectedFile('model'));

/** The columns of the selected table that are copied into its results. */
export const getResultSettings = () => getSettings('results', getSelectedFile('table'));

/** The selected model on the selected table, as the server's `InferenceRequest`. */
export function getInferenceRequest() {
  const { precision, chips = DEFAULT_CHIP_COUNT, clock } = getSettings('board');
  const { classes, signal } = getModelSettings();
  return {
    model: getSelectedFile('model'),
    table: getTableOptions(getSelectedFile('table') ?? ''),
    hardware: { chips, clock },
    precision,
    classes: parseNames(classes),
    signal,
    keep: parseNames(getResultSettings().keep),
  };
}

export const createModelField = () =>
  createField(
    'Model',
    createSelect(listFileNames('model'), getSelectedFile('model'), (name) => (selection.model = name)),
  );

export const createChipsField = () =>
  createSelectField('Chips', getSettings('board'), 'chips', [['', DEFAULT_CHIP_COUNT], '3', '2', '1']);

/** @param {string} label */
export const createPrecisionField = (label) =>
  createTextField(label, getSettings('board'), 'precision', {
    placeholder: 'default',
    'data-setting': 'precision format',
  });

export const createNoModelState = () =>
  createEmptyState(
    'The board needs a model and a table',
    'Train a net, or drop an ONNX, FANN or SAND model anywhere on the page, with a table of its inputs.',
    createButton('Use the digits example', () => addDigitsModel().then(() => showView()), { class: 'primary' }),
    createFileButton('Choose files…'),
  );
