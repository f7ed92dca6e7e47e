// Adds the built-in examples and generated tables to the directory, and selects them.

import { callApi } from '../app/api.js';
import { listFileNames } from '../app/directory.js';
import { selection } from '../app/settings.js';

/** Adds the example `name`, unless the directory has it. @param {string} name */
export async function addExample(name) {
  selection[name.endsWith('.onnx') ? 'model' : 'table'] = await callApi('file/example', { name });
}

export async function addDigitsModel() {
  await addExample('digits.csv');
  await addExample('digits.onnx');
}

/** Returns the command that generates the same table. @param {{generator: string, rowCount: number, seed: number}} options */
export async function generateTable({ generator, rowCount, seed }) {
  const { name, command } = await callApi('file/generate', { generator, row_count: rowCount, seed });
  selection.table = name;
  return command;
}

export async function addWaveforms() {
  if (listFileNames('table').includes('waveform.csv')) selection.table = 'waveform.csv';
  else await generateTable({ generator: 'waveform', rowCount: 5000, seed: 1 });
}
