// Shows a plot that the server has drawn as SVG. The page draws no plots of its own.

import { createElement, setAttributes } from '../app/dom.js';
import { getErrorMessage } from '../app/messages.js';

const POLICY_RULES = { createHTML: (/** @type {string} */ svg) => svg };
/** The page's only way to turn text into markup. The server escapes every name in a plot. @type {typeof POLICY_RULES} */
const plotPolicy = Reflect.get(globalThis, 'trustedTypes')?.createPolicy('plot', POLICY_RULES) ?? POLICY_RULES;

/** @param {string} title the plot's accessible name */
export function createPlotArea(title) {
  const element = createElement('div', 'plot');
  let latestSvg = '';
  return {
    element,

    /** Replaces the plot once the images in `svg` are decoded, so that it does not flicker. @param {string} svg */
    async showSvg(svg) {
      if (svg === latestSvg) return;
      latestSvg = svg;
      const drawing = new DOMParser().parseFromString(plotPolicy.createHTML(svg), 'image/svg+xml').documentElement;
      element.append(setAttributes(drawing, { role: 'img', 'aria-label': title, class: 'loading' }));
      await Promise.allSettled(
        [...drawing.querySelectorAll('image')].map((image) => /** @type {any} */ (image).decode()),
      );
      if (!drawing.isConnected) return;
      while (drawing.previousSibling) drawing.previousSibling.remove();
      drawing.classList.remove('loading');
    },

    /** Shows why there is no plot. @param {string} reason */
    showReason(reason) {
      latestSvg = '';
      element.replaceChildren(createElement('p', {}, getErrorMessage(reason)));
    },

    /** The plot as a file; `''` if there is none. */
    getSvg: () => latestSvg,
  };
}
