// The options of one table, which are stored with it and used by every view.

import { getSelectedFile, listFileNames } from '../app/directory.js';
import { createField, createSelect } from '../app/inputs.js';
import { getSettings, selection } from '../app/settings.js';

/** The task of a table that has no target. */
export const NO_TARGET = 'unsupervised';

/**
 * The stored settings of the table `name`. Each column has its own key, so two tabs can change different columns.
 * @param {string} name
 */
export const getTableSettings = (name) => ({
  /** `delimiter`, `header`, `decimal` and `scaling`. */
  format: getSettings('format', name),
  /** `columns`, as a JSON array of names, and `task`. */
  target: getSettings('target', name),
  /** `ignore` or `include`, by column name. */
  roles: getSettings('roles', name),
  /** `nominal`, by column name. */
  types: getSettings('types', name),
});

/** Returns the options of the table `name` as the server takes them. @param {string} name @returns {import('../app/types.js').TableOptions} */
export function getTableOptions(name) {
  const { format, target, roles, types } = getTableSettings(name);
  const listColumns = (/** @type {string} */ role) =>
    Object.keys(roles)
      .filter((column) => roles[column] === role)
      .sort();
  return {
    name,
    target: JSON.parse(target.columns ?? '[]'),
    task: target.task,
    ignore: listColumns('ignore'),
    include: listColumns('include'),
    nominal: Object.keys(types).sort(),
    delimiter: format.delimiter,
    header: format.header ? format.header === 'yes' : undefined,
    decimal: format.decimal,
    scaling: format.scaling,
  };
}

/** A select for the table that every view shows. */
export const createTableField = () =>
  createField(
    'Table',
    createSelect(listFileNames('table'), getSelectedFile('table'), (name) => (selection.table = name)),
  );
