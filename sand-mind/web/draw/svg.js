// Builds the page's own SVG drawings, which are the chip's diagram and the thumbnails, and saves them as files.

import { setAttributes } from '../app/dom.js';
import { downloadSvg } from '../app/downloads.js';

/** @typedef {import('../app/dom.js').Attributes} Attributes */

/** They stand out in both themes. */
const COLORS = ['#4c8dff', '#f59e2b', '#27b58a', '#e8608f', '#9b72f2', '#8892a6'];

/** @param {number} index */
export const getColor = (index) => COLORS[index % COLORS.length];

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...import('../app/dom.js').Child} children
 */
export const createShape = (tag, attributes = {}, ...children) =>
  setAttributes(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** Text that is centred on `x` and `y`, unless `attributes` has another `text-anchor`. @param {number} x @param {number} y @param {string} text @param {Attributes} attributes */
export const createText = (x, y, text, attributes = {}) =>
  createShape('text', { x, y, dy: '0.35em', 'text-anchor': 'middle', fill: 'var(--muted)', ...attributes }, text);

/** Downloads `drawing` with the theme's colours and fonts in place of its CSS variables. @param {string} name @param {SVGSVGElement} drawing */
export function downloadDrawing(name, drawing) {
  const copy = setAttributes(/** @type {SVGSVGElement} */ (drawing.cloneNode(true)), { 'font-family': 'var(--sans)' });
  copy.prepend(createShape('rect', { width: '100%', height: '100%', fill: 'var(--card)' }));
  const style = getComputedStyle(drawing);
  for (const attribute of [copy, ...copy.querySelectorAll('*')].flatMap((element) => [...element.attributes])) {
    attribute.value = attribute.value.replace(/^var\((--[\w-]+)\)$/, (_, variable) =>
      style.getPropertyValue(variable).trim(),
    );
  }
  downloadSvg(name, new XMLSerializer().serializeToString(copy));
}
