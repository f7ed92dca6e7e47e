// The form that starts a run: a table, and a built-in net with its fields or a simulator with its menus.

import { callApi } from '../app/api.js';
import { directory, getSelectedFile, listFileNames } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { formatCount, parseInteger } from '../app/format.js';
import { createButton, createField, createForm, createOptions, createTextField } from '../app/inputs.js';
import { createEmptyState, createHint, createStack } from '../app/layout.js';
import { createErrorBox, showCommand } from '../app/messages.js';
import { showControl, showView } from '../app/navigation.js';
import { getSettings, selection } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { openSimulator } from './draft.js';
import { createRecipeFields, getRecipeOptions, NETS } from './recipe-form.js';
import { createSimulatorFields, getParameterValues, parseParameters } from './simulator-form.js';
import { createTableField, getTableOptions, NO_TARGET } from './table-options.js';

/** @typedef {import('../app/types.js').RunParameters} RunParameters */

const DEFAULT_LEARNER = 'net:mlp';

/** @param {string} id a key of `NETS`, or a simulator's id */
export const isKnownLearner = (id) =>
  [...Object.keys(NETS), ...directory.predefined, ...listFileNames('network')].includes(id);

const getSelectedLearner = () => (isKnownLearner(selection.learner) ? selection.learner : DEFAULT_LEARNER);

/**
 * Collects the current settings of a table and a learner. Throws if a field is invalid.
 * @param {string} tableName
 * @param {string} learnerId
 * @returns {Promise<RunParameters>}
 */
export async function getRunParameters(tableName, learnerId) {
  const table = getTableOptions(tableName);
  const seed = parseInteger(getSettings('run').seed ?? '1', 'Seed');
  if (Object.hasOwn(NETS, learnerId))
    return { table, seed, learner: { net: getRecipeOptions(learnerId, getSettings(learnerId)) } };
  const { parameters = [] } = (await openSimulator(learnerId)).check;
  return {
    table,
    seed,
    learner: { simulator: { id: learnerId, settings: parseParameters(parameters, getParameterValues(learnerId)) } },
  };
}

/** Says what a run would learn from the table `name`. @param {string} name */
function describeColumns(name) {
  const { target, task, ignore } = getTableOptions(name);
  const targetText = task === NO_TARGET ? 'none' : target.join(', ') || 'automatic';
  return `Target: ${targetText}${ignore.length > 0 ? `; ${formatCount(ignore.length, 'column')} left out` : ''}. `;
}

/** @param {() => unknown} onChange */
function createLearnerField(onChange) {
  /** @type {Record<string, import('../app/inputs.js').SelectOption[]>} */
  const groups = {
    'Built in, on the board': Object.entries(NETS).map(([id, { title }]) => [id, title]),
    'Predefined simulators': directory.predefined,
    'Your simulators': listFileNames('network'),
  };
  const optionGroups = Object.entries(groups).map(
    ([label, options]) =>
      options.length > 0 && createElement('optgroup', { label }, createOptions(options, getSelectedLearner())),
  );
  const select = createElement('select', { 'data-setting': 'net' }, optionGroups);
  select.addEventListener('change', () => {
    selection.learner = select.value;
    return onChange();
  });
  return createField('Net', select);
}

/**
 * The directory must have a table.
 * @param {object} options
 * @param {string} options.submitLabel
 * @param {(parameters: RunParameters) => Promise<unknown>} options.onSubmit
 * @param {(simulatorId: string, title: string) => unknown} [options.onAction] executes an action of a simulator's menus
 * @param {HTMLElement[]} options.extraFields
 * @param {() => Partial<RunParameters>} [options.getExtraParameters] returns the values of those fields
 */
export async function createRunForm({ submitLabel, onSubmit, onAction, extraFields, getExtraParameters }) {
  const columnsHint = createHint();
  const learnerFields = createStack();
  const getTableName = () => getSelectedFile('table') ?? '';
  const getParameters = async () => ({
    ...(await getRunParameters(getTableName(), getSelectedLearner())),
    ...getExtraParameters?.(),
  });

  // A field that is half typed has no command yet; starting the run says what is wrong with it.
  const previewCommand = coalesceCalls(async () => {
    const command = await getParameters()
      .then((parameters) => callApi('run/preview', parameters))
      .catch(() => '');
    if (form.isConnected) showCommand(command);
  });

  const renderColumnsHint = () =>
    setChildren(
      columnsHint,
      describeColumns(getTableName()),
      createButton('Change', () => showControl('target'), { class: 'link' }),
    );

  const renderLearnerFields = coalesceCalls(async () => {
    const id = getSelectedLearner();
    const seedField = createTextField('Seed', getSettings('run'), 'seed', { placeholder: '1' });
    if (Object.hasOwn(NETS, id)) return setChildren(learnerFields, createRecipeFields(id, getSettings(id), seedField));
    const fields = await openSimulator(id).then(
      (simulator) => createSimulatorFields({ id, simulator, onChange: handleLearnerChange, onAction }),
      createErrorBox,
    );
    return setChildren(learnerFields, fields, seedField);
  });
  /** @type {() => Promise<unknown>} */
  const handleLearnerChange = () => renderLearnerFields().then(previewCommand);

  const tableField = createTableField();
  tableField.addEventListener('change', renderColumnsHint);
  renderColumnsHint();
  await renderLearnerFields();
  const form = createForm(
    async () => onSubmit(await getParameters()),
    { class: 'card', oninput: previewCommand, onchange: previewCommand },
    createElement('div', 'field', tableField, columnsHint),
    createLearnerField(handleLearnerChange),
    learnerFields,
    extraFields,
    createElement('button', 'primary large', submitLabel),
  );
  return { form, previewCommand };
}

export const createNoTableState = () =>
  createEmptyState(
    'Nothing to learn from yet',
    'Add a table, or take an example.',
    createButton('Add a table', () => showView('data')),
  );
