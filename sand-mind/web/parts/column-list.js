// The list of a table's columns, in which each can be left out or read as categories.

import { createElement, setChildren } from '../app/dom.js';
import { formatInteger, formatSignificant } from '../app/format.js';
import { createButton, createCheckbox, createSelect, setFormValue } from '../app/inputs.js';
import { createBadge, createTable } from '../app/layout.js';
import { getTableSettings } from './table-options.js';

/** @typedef {import('../app/types.js').Column} Column */

/** The others are listed when the user asks for them. */
const INITIAL_COLUMN_COUNT = 100;
const LISTED_CATEGORY_COUNT = 4;

/** @param {Column} column @param {number} categoryCount */
function describeValues({ min, max, categories = [] }, categoryCount) {
  if (min !== undefined)
    return [min, max].map((end) => (typeof end === 'number' ? formatSignificant(end, 5) : end)).join(' to ');
  const listed = categories
    .slice(0, LISTED_CATEGORY_COUNT)
    .map(({ label, rows }) => `${label} (${formatInteger(rows)})`);
  return (
    listed.join(', ') +
    (categoryCount > listed.length ? ` and ${formatInteger(categoryCount - listed.length)} more` : '')
  );
}

/**
 * @param {object} options
 * @param {string} options.tableName
 * @param {Column[]} options.columns
 * @param {number[]} options.categoryCounts for each column
 * @param {boolean} options.listsAllColumns
 * @param {() => unknown} options.onChange
 */
export function createColumnList({ tableName, columns, categoryCounts, listsAllColumns, onChange }) {
  const { roles, types } = getTableSettings(tableName);

  /** @param {Column} column */
  function createRoleControl({ name, role }) {
    if (role === 'target') return createBadge(role, 'target');
    /** Undoes the user's opposite choice if there is one, which leaves the role to detection. @param {boolean} isInput */
    function setIsInput(isInput) {
      const newRole = isInput ? 'include' : 'ignore';
      setFormValue(roles, name, roles[name] && roles[name] !== newRole ? '' : newRole);
      return onChange();
    }
    const checkbox = createCheckbox(role === 'input', setIsInput, { 'aria-label': `Use ${name} as an input` });
    return createElement('label', 'inline', checkbox, role);
  }

  /** @param {Column} column */
  function createTypeControl({ name, type }) {
    if (type === 'nominal' && !types[name]) return 'categories';
    /** @param {string} newType */
    function setType(newType) {
      setFormValue(types, name, newType);
      return onChange();
    }
    return createSelect(
      [
        ['', types[name] ? 'automatic' : type],
        ['nominal', 'categories'],
      ],
      types[name],
      setType,
      { 'aria-label': `Type of ${name}` },
    );
  }

  /** @param {Column} column @param {number} index */
  const createCells = (column, index) => [
    column.name,
    createRoleControl(column),
    createTypeControl(column),
    describeValues(column, categoryCounts[index] ?? 0),
    column.missing ? formatInteger(column.missing) : '',
  ];
  const list = createElement('div', {
    class: 'scroll columns',
    tabindex: 0,
    role: 'region',
    'aria-label': 'Columns',
    'data-setting': 'ignore include nominal',
  });
  /** @param {number} listedCount */
  function render(listedCount) {
    const table = createTable(
      ['Column', 'Role', 'Type', 'Values', '#Missing'],
      columns.slice(0, listedCount).map(createCells),
    );
    const moreButton = createButton(`List all ${formatInteger(columns.length)} columns`, () => render(Infinity), {
      class: 'quiet',
    });
    list.toggleAttribute('data-lists-all', listedCount === Infinity);
    setChildren(list, table, listedCount < columns.length && moreButton);
  }
  render(listsAllColumns ? Infinity : INITIAL_COLUMN_COUNT);
  return list;
}
