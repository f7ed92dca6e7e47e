// The fields for a table's target, its task and its text format.

import { createElement } from '../app/dom.js';
import { createCheckbox, createField, createSelect, createSelectField, setFormValue } from '../app/inputs.js';
import { openDialog } from './dialogs.js';
import { getTableOptions, getTableSettings, NO_TARGET } from './table-options.js';

/** @typedef {import('../app/inputs.js').SelectOption} SelectOption */

/** The values of the Target select. A choice of columns has their names as a JSON array. */
const AUTOMATIC = '[]';
const SEVERAL = 'several';

/** @param {string} tableName @param {string[]} targets */
function setTargets(tableName, targets) {
  const { target, roles } = getTableSettings(tableName);
  setFormValue(target, 'columns', targets.length > 0 ? JSON.stringify(targets) : '');
  delete target.task;
  targets.forEach((name) => delete roles[name]);
}

/** @param {string} tableName @param {string[]} columnNames @param {() => unknown} onChange */
function openTargetsDialog(tableName, columnNames, onChange) {
  const targets = new Set(getTableOptions(tableName).target);
  const checkboxes = columnNames.map((name) => {
    const toggle = (/** @type {boolean} */ isTarget) => (isTarget ? targets.add(name) : targets.delete(name));
    return createElement('label', 'inline', createCheckbox(targets.has(name), toggle), name);
  });
  function applyTargets() {
    setTargets(
      tableName,
      columnNames.filter((name) => targets.has(name)),
    );
    return onChange();
  }
  openDialog('Targets', createElement('div', 'scroll', checkboxes), { label: 'Set', onSelect: applyTargets });
}

/**
 * @param {object} options
 * @param {string} options.tableName
 * @param {string[]} options.columnNames
 * @param {import('../app/types.js').TableReport} [options.report] tells what was detected, if the table can be read
 * @param {() => unknown} options.onChange
 */
export function createTargetFields({ tableName, columnNames, report, onChange }) {
  const { target: targets, task } = getTableOptions(tableName);
  const settings = getTableSettings(tableName).target;
  const currentValue = task === NO_TARGET ? NO_TARGET : JSON.stringify(targets);
  const detectedTarget = currentValue === AUTOMATIC && report?.target.join(', ');
  const isUnlisted = targets.length > 1 || targets.some((name) => !columnNames.includes(name));
  /** @type {SelectOption[]} */
  const targetOptions = [
    [AUTOMATIC, detectedTarget ? `${detectedTarget} (automatic)` : 'automatic'],
    [NO_TARGET, '(none)'],
    [SEVERAL, '(several…)'],
  ];
  if (isUnlisted) targetOptions.push([currentValue, targets.join(', ')]);
  for (const name of columnNames) targetOptions.push([JSON.stringify([name]), name]);

  /** @param {string} value */
  function selectTarget(value) {
    if (value === SEVERAL) {
      targetSelect.value = currentValue;
      return openTargetsDialog(tableName, columnNames, onChange);
    }
    setTargets(tableName, value === NO_TARGET ? [] : JSON.parse(value));
    if (value === NO_TARGET) settings.task = NO_TARGET;
    return onChange();
  }
  const targetSelect = createSelect(targetOptions, currentValue, selectTarget, {
    'data-setting': task === NO_TARGET ? 'target task' : 'target',
  });
  if (task === NO_TARGET) return [createField('Target', targetSelect)];

  const detectedTask = !task && report && (report.classes === null ? 'regress' : 'classify');
  const taskField = createSelectField('Task', settings, 'task', [
    ['', detectedTask ? `${detectedTask} (automatic)` : 'automatic'],
    'classify',
    'regress',
  ]);
  taskField.addEventListener('change', onChange);
  return [createField('Target', targetSelect), taskField];
}

/** The scaling of numbers, and the options of delimited text. @param {{tableName: string, isDelimited: boolean, onChange: () => unknown}} options */
export function createFormatFields({ tableName, isDelimited, onChange }) {
  const { format } = getTableSettings(tableName);
  /** @type {SelectOption} */
  const automatic = ['', 'automatic'];
  const textFields = [
    createSelectField('Delimiter', format, 'delimiter', [
      automatic,
      [',', 'comma'],
      [';', 'semicolon'],
      'tab',
      'space',
      ['|', 'vertical bar'],
      [':', 'colon'],
    ]),
    createSelectField('Header', format, 'header', [automatic, 'yes', 'no']),
    createSelectField('Decimal mark', format, 'decimal', [automatic, 'point', 'comma']),
  ];
  const fields = [
    ...(isDelimited ? textFields : []),
    createSelectField('Scaling', format, 'scaling', [['', 'robust'], 'standard']),
  ];
  fields.forEach((field) => field.addEventListener('change', onChange));
  return fields;
}
