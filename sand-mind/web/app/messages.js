// Shows errors, notes and notifications, with links to the settings that they name, and the command in the footer.

import { createElement } from './dom.js';
import { createButton } from './inputs.js';
import { SETTING_CONTROLS, showControl } from './navigation.js';

const NOTIFICATION_LIFETIME_MS = 12_000;
const MAX_NOTIFICATION_COUNT = 3;
/** How the server writes a setting, with its name and its suggested value as the groups. */
const SETTING_LINK = /⟦(\w+)(?:=([^⟧]*))?⟧/g;

const notifications = /** @type {HTMLElement} */ (document.getElementById('notifications'));
const commandText = /** @type {HTMLElement} */ (document.getElementById('command'));
const copyButton = /** @type {HTMLButtonElement} */ (document.getElementById('copy'));

/** The message of `error`, with a capital if it starts with a plain word. @param {unknown} error */
export function getErrorMessage(error) {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
}

/**
 * Returns `message` as text, with a link in place of each setting that it names.
 * @param {string} message
 * @param {string} [table] the table that it is about
 */
function renderMessage(message, table) {
  const parts = message.split(SETTING_LINK);
  return parts.map((part, index) => {
    if (index % 3 !== 1) return index % 3 === 0 && part;
    const hasControl = Object.hasOwn(SETTING_CONTROLS, part);
    const label = [hasControl ? SETTING_CONTROLS[part].label : part, parts[index + 1]].filter(Boolean).join(': ');
    return hasControl ? createButton(label, () => showControl(part, table), { class: 'link' }) : label;
  });
}

/** An error, to be shown in place of what has failed. @param {unknown} error @param {string} [table] the table that it is about */
export function createErrorBox(error, table) {
  const message = getErrorMessage(error);
  const className = message.includes('\n') ? 'error-box source' : 'error-box';
  return createElement('p', { class: className, role: 'alert' }, renderMessage(message, table));
}

/** Something that the user should know before going on. @param {string} message @param {...import('./dom.js').Child} actions */
export const createWarningBox = (message, ...actions) =>
  createElement('div', { class: 'warning-box', role: 'status' }, createElement('p', {}, message), ...actions);

/** A list of `notes`, or `false` if there are none. @param {string[]} notes @param {string} [table] the table that they are about */
export function createNoteList(notes, table) {
  const items = notes.map((note) => createElement('li', {}, renderMessage(note, table)));
  return items.length > 0 && createElement('ul', 'notes', items);
}

/** @param {string} message @param {'alert' | 'status'} role @param {HTMLElement} [action] */
function addNotification(message, role, action) {
  const text = createElement('p', {}, renderMessage(message));
  [...notifications.children]
    .filter(
      (other, index, all) =>
        other.firstChild?.textContent === text.textContent || index <= all.length - MAX_NOTIFICATION_COUNT,
    )
    .forEach((other) => other.remove());
  const closeButton = createButton('Close', () => notification.remove(), { class: 'quiet' });
  const notification = createElement('div', { class: 'notification', role }, text, action, closeButton);
  action?.addEventListener('click', () => notification.remove());
  notifications.append(notification);
  return notification;
}

/** Shows `error` in the corner until it is closed. @param {unknown} error */
export const showError = (error) => void addNotification(getErrorMessage(error), 'alert');

/** Shows `message` in the corner for a while, and returns its element. @param {string} message @param {HTMLElement} [action] */
export function showNotification(message, action) {
  const notification = addNotification(message, 'status', action);
  setTimeout(() => notification.remove(), NOTIFICATION_LIFETIME_MS);
  return notification;
}

/** Shows the command line that does what the page has just done; `''` for none. @param {string} command */
export function showCommand(command) {
  // Rewriting the same text would end the user's selection of it.
  if (commandText.textContent !== command) commandText.textContent = command;
  copyButton.hidden = !command;
}

copyButton.addEventListener('click', async () => {
  await navigator.clipboard.writeText(commandText.textContent ?? '');
  showNotification("Copied. Run it in the manager's directory.");
});
