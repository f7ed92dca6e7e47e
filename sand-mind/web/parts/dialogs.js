// Modal dialogs and drop-down menus.

import { createElement, setChildren } from '../app/dom.js';
import { createButton, createForm, createTextField } from '../app/inputs.js';
import { createRow } from '../app/layout.js';
import { createErrorBox } from '../app/messages.js';

/** @typedef {{label: string, onSelect: () => unknown}} Action */

/**
 * Opens a dialog with a Cancel button. It closes when an action succeeds, and shows the error when one fails.
 * @param {string} title
 * @param {import('../app/dom.js').Child} content
 * @param {Action} defaultAction is also chosen by the Enter key
 * @param {Action} [alternativeAction]
 */
export function openDialog(title, content, defaultAction, alternativeAction) {
  const errorSlot = createElement('div', 'slot');
  /** @param {Action} action */
  async function execute(action) {
    try {
      await action.onSelect();
      dialog.close();
    } catch (error) {
      setChildren(errorSlot, createErrorBox(error));
    }
  }
  const buttons = createRow(
    createButton('Cancel', () => dialog.close()),
    alternativeAction && createButton(alternativeAction.label, () => execute(alternativeAction)),
    createElement('button', 'primary', defaultAction.label),
  );
  const form = createForm(
    () => execute(defaultAction),
    { class: 'stack' },
    createElement('h2', {}, title),
    content,
    errorSlot,
    buttons,
  );
  const dialog = createElement('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form);
  // A link in an error message leads to a control behind the dialog.
  errorSlot.addEventListener('click', (event) => event.target instanceof HTMLButtonElement && dialog.close(), {
    capture: true,
  });
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector('input')?.select();
}

/** @param {{title: string, verb: string, initialName: string, onAccept: (name: string) => unknown}} options */
export function openNameDialog({ title, verb, initialName, onAccept }) {
  const values = { name: initialName };
  const field = createTextField('Name', values, 'name', { required: true });
  openDialog(title, field, { label: verb, onSelect: () => onAccept(values.name) });
}

let menuCount = 0;

/** A button that opens a list of `actions`. @param {string} title @param {Action[]} actions */
export function createMenu(title, actions) {
  const id = `menu-${menuCount++}`;
  const items = actions.map(({ label, onSelect }) =>
    createButton(label, () => {
      list.hidePopover();
      return onSelect();
    }),
  );
  const list = createElement('div', { id, class: 'menu', popover: 'auto' }, items);
  const opener = createElement('button', { type: 'button', popovertarget: id }, title);
  items[0]?.setAttribute('autofocus', '');
  list.addEventListener('beforetoggle', () => {
    const { left, right, bottom } = opener.getBoundingClientRect();
    const horizontalInsets = left < innerWidth / 2 ? `auto auto ${left}px` : `${innerWidth - right}px auto auto`;
    list.style.inset = `${bottom + 4}px ${horizontalInsets}`;
  });
  list.addEventListener('keydown', (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    items.at((items.findIndex((item) => item === document.activeElement) + step) % items.length)?.focus();
  });
  return createElement('span', {}, opener, list);
}
