// The containers and the read-only displays that every view is built from.

import { createElement } from './dom.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {{value: string, label: string}} Metric */

/** @param {...Child} children */
export const createCard = (...children) => createElement('section', 'card', ...children);

/** Children side by side. @param {...Child} children */
export const createRow = (...children) => createElement('div', 'row', ...children);

/** Children one below the other. @param {...Child} children */
export const createStack = (...children) => createElement('div', 'stack', ...children);

/** Children in two columns. @param {...Child} children */
export const createPairs = (...children) => createElement('div', 'pairs', ...children);

/** A narrow column beside a wide one. @param {Child} sidebar @param {HTMLElement} content */
export const createSplit = (sidebar, content) => createElement('div', 'split', createStack(sidebar), content);

/** Takes the free width of a row. */
export const createSpacer = () => createElement('span', 'grow');

/** A paragraph of small, faint text. @param {...Child} children */
export const createHint = (...children) => createElement('p', 'muted', ...children);

/** @param {string} text @param {string} variant a class that colours it */
export const createBadge = (text, variant = '') => createElement('span', `badge ${variant}`, text);

/** A section that the user opens by its `summary`. @param {string} summary @param {...Child} children */
export const createDisclosure = (summary, ...children) =>
  createElement('details', {}, createElement('summary', {}, summary), ...children);

/** A card that stands in for content which does not exist yet. @param {string} title @param {string} advice @param {...Child} actions */
export const createEmptyState = (title, advice, ...actions) =>
  createElement('div', 'card empty', createElement('h2', {}, title), createElement('p', {}, advice), ...actions);

/** A row of large values over their labels. @param {(Metric | false | undefined)[]} metrics */
export function createMetrics(metrics) {
  const createItem = (/** @type {Metric} */ { value, label }) =>
    createElement('div', {}, createElement('dt', {}, label), createElement('dd', {}, value));
  const items = metrics.map((metric) => metric && createItem(metric));
  return createElement('dl', 'metrics', items);
}

/**
 * @param {string[]} headings a leading `#` marks a right-aligned column, and is not shown
 * @param {Child[][]} rows
 */
export function createTable(headings, rows) {
  /** @param {'th' | 'td'} tag @param {Child[]} cells */
  function createTableRow(tag, cells) {
    const getClass = (/** @type {number} */ column) => (headings[column].startsWith('#') ? 'number' : '');
    const elements = cells.map((cell, column) => createElement(tag, getClass(column), cell));
    return createElement('tr', {}, elements);
  }
  const titles = headings.map((heading) => heading.replace(/^#/, ''));
  const bodyRows = rows.map((cells) => createTableRow('td', cells));
  return createElement(
    'table',
    {},
    createElement('thead', {}, createTableRow('th', titles)),
    createElement('tbody', {}, bodyRows),
  );
}
