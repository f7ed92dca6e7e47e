// The fields of the built-in nets. Their keys are the names of the server's `RecipeOption`s.

import { parseInteger, parseLayerSizes, parseNumber } from '../app/format.js';
import { createSelectField, createTextField } from '../app/inputs.js';
import { createDisclosure, createPairs } from '../app/layout.js';

/** @typedef {import('../app/inputs.js').FormValues} FormValues */
/**
 * @typedef {object} RecipeField
 * @property {string} key
 * @property {string} label
 * @property {string} [defaultText] what an empty field means
 * @property {string[]} [choices] makes it a select
 * @property {(text: string, label: string) => unknown} [parse] accepts the forms that only users type, such as `0,5`
 */

/** A built-in net's id in the form is this prefix and its family. */
export const NET_ID_PREFIX = 'net:';

/** @param {string} label @param {string} [defaultText] @returns {RecipeField} */
const defineSizesField = (label, defaultText) => ({
  key: 'hidden',
  label,
  defaultText,
  parse: (text) => (text.toLowerCase() === 'none' ? text : parseLayerSizes(text, label)),
});

const EPOCHS = { key: 'epochs', label: 'Epochs', parse: parseInteger };
/** @type {RecipeField[]} */
const STEP_FIELDS = [
  { key: 'learning-rate', label: 'Learning rate', parse: parseNumber },
  {
    key: 'batch',
    label: 'Batch',
    parse: (text, label) => (text.toLowerCase() === 'all' ? text : parseInteger(text, label)),
  },
  { key: 'validation', label: 'Validation share', parse: parseNumber },
  { key: 'assume-unseen', label: 'Rows are unseen', defaultText: 'detect', choices: ['yes'] },
];
/** @type {RecipeField[]} */
const GRADIENT_FIELDS = [
  ...STEP_FIELDS,
  { key: 'weight-decay', label: 'Weight decay', parse: parseNumber },
  { key: 'momentum', label: 'Momentum', parse: parseNumber },
  { key: 'stop-error', label: 'Stop at error', defaultText: 'never', parse: parseNumber },
  { key: 'class-weights', label: 'Class weights', defaultText: 'as counted', choices: ['balanced'] },
];

/** @type {Record<string, {title: string, mainFields: RecipeField[], moreFields: RecipeField[]}>} */
export const NETS = {
  'net:mlp': {
    title: 'Multilayer perceptron',
    mainFields: [
      defineSizesField('Hidden layers', '128'),
      { key: 'activation', label: 'Activation', defaultText: 'relu', choices: ['sigmoid', 'tanh'] },
      { key: 'optimizer', label: 'Optimiser', defaultText: 'adam', choices: ['sgd', 'rprop', 'parker'] },
      EPOCHS,
    ],
    moreFields: [...GRADIENT_FIELDS, { key: 'loss', label: 'Loss', choices: ['cross-entropy', 'squared-error'] }],
  },
  'net:rbf': {
    title: 'Radial basis functions',
    mainFields: [
      defineSizesField('Gaussian units'),
      EPOCHS,
      { key: 'optimizer', label: 'Optimiser', defaultText: 'rprop', choices: ['adam', 'sgd'] },
    ],
    moreFields: GRADIENT_FIELDS,
  },
  'net:kohonen': {
    title: 'Kohonen map',
    mainFields: [defineSizesField('Grid, as 10x15'), EPOCHS],
    moreFields: STEP_FIELDS,
  },
};

/** @param {string} netId a key of `NETS` @param {FormValues} values @param {HTMLElement} seedField */
export function createRecipeFields(netId, values, seedField) {
  const { mainFields, moreFields } = NETS[netId];
  const createRecipeField = (/** @type {RecipeField} */ { key, label, defaultText = 'automatic', choices }) =>
    choices
      ? createSelectField(label, values, key, [['', defaultText], ...choices])
      : createTextField(label, values, key, { placeholder: defaultText });
  const setCount = moreFields.filter(({ key }) => values[key]).length;
  const summary = setCount > 0 ? `More settings (${setCount} set)` : 'More settings';
  return [
    createPairs(mainFields.map(createRecipeField)),
    createDisclosure(summary, createPairs(moreFields.map(createRecipeField), seedField)),
  ];
}

/** Returns the text of each option that is set. Throws if a number is invalid. @param {string} netId @param {FormValues} values */
export function getRecipeOptions(netId, values) {
  const { mainFields, moreFields } = NETS[netId];
  const setFields = [...mainFields, ...moreFields].filter(({ key }) => values[key]);
  const entries = setFields.map(({ key, label, parse }) => [key, String(parse?.(values[key], label) ?? values[key])]);
  return { net: netId.slice(NET_ID_PREFIX.length), ...Object.fromEntries(entries) };
}
