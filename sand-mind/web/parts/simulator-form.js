// The part of the run form that a simulator declares: its menus, and the dialogues that set its parameters.

import { directory } from '../app/directory.js';
import { createElement } from '../app/dom.js';
import { parseInteger, parseNumber } from '../app/format.js';
import { createButton, createField, createSelect, createTextField, setFormValue } from '../app/inputs.js';
import { createHint, createRow } from '../app/layout.js';
import { createErrorBox, createWarningBox } from '../app/messages.js';
import { getSettings } from '../app/settings.js';
import { createMenu, openDialog } from './dialogs.js';
import { DraftSession } from './draft.js';

/** @typedef {import('../app/types.js').Parameter} Parameter */
/** @typedef {import('../app/inputs.js').FormValues} FormValues */

/** The text that the user has entered for each parameter of the simulator `id`. @param {string} id */
export const getParameterValues = (id) =>
  directory.predefined.includes(id) ? getSettings(`simulator:${id}`) : getSettings('parameters', id);

/** Returns the number for each of `parameters` that is set. Throws if one is invalid. @param {Parameter[]} parameters @param {FormValues} values */
export function parseParameters(parameters, values) {
  /** @param {Parameter} parameter */
  function parseValue({ name, type }) {
    if (type === 'bool') return Number(values[name] === 'true');
    return type === 'nat' ? parseInteger(values[name], name) : parseNumber(values[name], name);
  }
  return Object.fromEntries(
    parameters.filter(({ name }) => values[name]).map((parameter) => [parameter.name, parseValue(parameter)]),
  );
}

/** @param {Parameter} parameter */
const formatDefault = ({ type, value }) => String(type === 'bool' ? value !== 0 : value);

/** @param {{title: string, parameters: Parameter[], values: FormValues, onChange: () => unknown}} options */
function openParameterDialog({ title, parameters, values, onChange }) {
  /** @type {FormValues} */
  const editedValues = Object.assign(Object.create(null), values);
  const fields = parameters.map((parameter) => {
    const { name, type, description } = parameter;
    const label = description ? `${name}: ${description}` : name;
    if (type !== 'bool') return createTextField(label, editedValues, name, { placeholder: formatDefault(parameter) });
    const setValue = (/** @type {string} */ text) => (editedValues[name] = text);
    return createField(
      label,
      createSelect(['true', 'false'], editedValues[name] ?? formatDefault(parameter), setValue),
    );
  });
  function applyValues() {
    parseParameters(parameters, editedValues);
    parameters.forEach(({ name }) => setFormValue(values, name, editedValues[name]));
    return onChange();
  }
  openDialog(title, fields, { label: 'Set', onSelect: applyValues });
}

/**
 * @param {object} options
 * @param {string} options.id
 * @param {import('../app/types.js').OpenedSimulator} options.simulator
 * @param {() => unknown} options.onChange is called when its parameters or its saved source have changed
 * @param {(simulatorId: string, title: string) => unknown} [options.onAction] without it, the menus have no actions
 */
export function createSimulatorFields({ id, simulator, onChange, onAction }) {
  const { title, errors, parameters = [], menus = [] } = simulator.check;
  const values = getParameterValues(id);

  /** @param {import('../app/types.js').Menu['items'][0]} item @returns {import('./dialogs.js').Action[]} */
  function toActions(item) {
    if (item.parameters.length === 0)
      return onAction ? [{ label: item.title, onSelect: () => onAction(id, item.title) }] : [];
    const itemParameters = item.parameters.flatMap((name) => parameters.filter((parameter) => parameter.name === name));
    const onSelect = () => openParameterDialog({ title: item.title, parameters: itemParameters, values, onChange });
    return [{ label: `${item.title}…`, onSelect }];
  }
  const menuElements = menus.map((menu) => {
    const actions = menu.items.flatMap(toActions);
    return actions.length > 0 && createMenu(menu.title, actions);
  });
  const saveDraft = () => new DraftSession(id, simulator).save().then(onChange);
  return [
    simulator.draft &&
      createWarningBox(
        'This simulator has unsaved edits. A run uses the saved text.',
        createButton('Save the edits', saveDraft),
      ),
    errors.length > 0
      ? createErrorBox('This simulator has errors. Correct them under Simulators.')
      : createElement('p', {}, title),
    createRow(menuElements),
    createHint(
      parameters
        .map((parameter) => `${parameter.name}\u00a0${values[parameter.name] ?? formatDefault(parameter)}`)
        .join(' · '),
    ),
  ];
}
