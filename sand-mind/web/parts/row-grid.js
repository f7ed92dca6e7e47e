// A table's rows in a scrolling grid. Only the visible cells are fetched and built, so any size costs the same.

import { callApi } from '../app/api.js';
import { createElement, setChildren } from '../app/dom.js';
import { formatInteger } from '../app/format.js';
import { coalesceCalls } from '../app/tasks.js';

/** In pixels. The style sheet gives a row the same height. */
const MIN_CELL_WIDTH = 104;
const CELL_HEIGHT = 26;
/** Browsers clip elements that are much larger than this, in pixels. */
const MAX_CONTENT_SIZE = 8_000_000;

/**
 * The range of rows or columns that is visible.
 * @param {{totalCount: number, capacity: number, scrollFraction: number}} axis `capacity` includes the headings
 */
function getVisibleRange({ totalCount, capacity, scrollFraction }) {
  const visibleCount = Math.min(totalCount, Math.max(1, Math.floor(capacity) - 1));
  const start = Math.round(Math.min(1, Math.max(0, scrollFraction || 0)) * (totalCount - visibleCount));
  return { start, end: start + visibleCount };
}

/** @param {import('../app/types.js').TableOptions} options @param {import('../app/types.js').TableReport} report */
export function createRowGrid(options, { rows: rowCount, column_details: allColumns }) {
  const table = createElement('table');
  const content = createElement('div', {}, table);
  content.style.width = `${Math.min(MAX_CONTENT_SIZE, (allColumns.length + 1) * MIN_CELL_WIDTH)}px`;
  content.style.height = `${Math.min(MAX_CONTENT_SIZE, (rowCount + 1) * CELL_HEIGHT)}px`;

  const render = coalesceCalls(async () => {
    const { clientWidth, clientHeight, scrollLeft, scrollTop, scrollWidth, scrollHeight } = grid;
    if (clientWidth === 0) return;
    const rows = getVisibleRange({
      totalCount: rowCount,
      capacity: clientHeight / CELL_HEIGHT,
      scrollFraction: scrollTop / (scrollHeight - clientHeight),
    });
    const columns = getVisibleRange({
      totalCount: allColumns.length,
      capacity: clientWidth / MIN_CELL_WIDTH,
      scrollFraction: scrollLeft / (scrollWidth - clientWidth),
    });
    const visibleColumns = allColumns.slice(columns.start, columns.end);
    const createCell = (/** @type {'th' | 'td'} */ tag, /** @type {string} */ text, /** @type {number} */ index) =>
      createElement(tag, { class: visibleColumns[index].role === 'target' && 'target', title: text }, text);
    const cells = await callApi('table/cells', { table: options, rows, columns });
    const bodyRows = cells.map((rowCells, index) => {
      const rowNumber = createElement('th', { scope: 'row' }, formatInteger(rows.start + index + 1));
      return createElement(
        'tr',
        {},
        rowNumber,
        rowCells.map((cell, column) => createCell('td', cell ?? '–', column)),
      );
    });
    const headings = visibleColumns.map(({ name }, column) => createCell('th', name, column));
    table.style.width = `${clientWidth}px`;
    setChildren(table, createElement('tr', {}, createElement('th', {}, 'Row'), headings), bodyRows);
  });
  const grid = createElement(
    'div',
    { class: 'rows', tabindex: 0, role: 'region', 'aria-label': 'Rows', onscroll: render },
    content,
  );
  new ResizeObserver(render).observe(grid);
  return grid;
}
