// Every register by name, with those that the last step changed marked.

import { createElement } from '../app/dom.js';
import { createDisclosure } from '../app/layout.js';

/** @param {string[]} names */
export function createRegisterList(names) {
  const registers = names.map((name) => {
    const value = createElement('span');
    return { name, value, line: createElement('div', {}, createElement('span', {}, name), value) };
  });
  const filter = createElement('input', {
    type: 'search',
    placeholder: 'Filter, as in chip0.pe1 or sequencer',
    'aria-label': 'Filter the registers',
  });
  filter.addEventListener('input', () =>
    registers.forEach(({ name, line }) => (line.hidden = !name.includes(filter.value.trim()))),
  );
  const lines = registers.map(({ line }) => line);
  const element = createDisclosure(`All ${names.length} registers`, filter, createElement('div', 'registers', lines));
  return {
    element,

    /** Does nothing while the list is closed. @param {import('./frame-cache.js').ReadableFrame} frame */
    render(frame) {
      if (!element.open) return;
      for (const { name, value, line } of registers) {
        line.classList.toggle('changed', Boolean(value.textContent) && value.textContent !== frame.read(name));
        value.textContent = frame.read(name);
      }
    },
  };
}
