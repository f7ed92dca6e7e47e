// The user's settings. The server stores them in the directory, so they outlast the tab and the manager.
//
// Each changed key is sent at once and on its own, so two tabs never overwrite each other's other keys.

import { callApi, ConnectionError } from './api.js';
import { createTaskQueue } from './tasks.js';

/** @typedef {import('./inputs.js').FormValues} FormValues */
/** @typedef {{file?: string, section: string, key: string, value?: string}} SettingChange */

/** The selected run of a view that is to show none. */
export const NO_RUN = 'none';
const SELECTION_SECTION = 'selection';
const RETRY_DELAY_MS = 3000;

/** The values of each section, by `getSectionId`. @type {Map<string, FormValues>} */
const sections = new Map();
/** @type {SettingChange[]} */
let unsentChanges = [];
const enqueue = createTaskQueue();

/** @param {string} section @param {string} [file] */
const getSectionId = (section, file) => JSON.stringify([section, file]);

/** @param {string} section @param {string} [file] */
function getSectionValues(section, file) {
  const id = getSectionId(section, file);
  // Without a prototype, a key such as `constructor` is absent until it is set.
  const values = sections.get(id) ?? Object.create(null);
  sections.set(id, values);
  return /** @type {FormValues} */ (values);
}

/** @param {SettingChange} change */
function applyChange({ file, section, key, value }) {
  if (value === undefined) delete getSectionValues(section, file)[key];
  else getSectionValues(section, file)[key] = value;
}

async function sendChanges() {
  const changes = unsentChanges;
  if (changes.length === 0) return;
  unsentChanges = [];
  try {
    // With `keepalive`, the request outlives a tab that is being closed.
    await callApi('settings/update', changes, { keepalive: true });
  } catch (error) {
    if (error instanceof ConnectionError) {
      unsentChanges.unshift(...changes);
      setTimeout(() => flushSettings().catch(() => {}), RETRY_DELAY_MS);
    }
    throw error;
  }
}

/** Resolves once the server has stored every change made so far. */
export const flushSettings = () => enqueue(sendChanges);

/** @param {SettingChange} change */
function recordChange(change) {
  if (getSectionValues(change.section, change.file)[change.key] !== change.value) {
    applyChange(change);
    unsentChanges.push(change);
    void flushSettings();
  }
  return true;
}

/**
 * Returns the values of a `section`. Setting or deleting a property stores that change.
 * @param {string} section
 * @param {string} [file] the file that they belong to; they are renamed, deleted and restored with it
 * @returns {FormValues}
 */
export const getSettings = (section, file) =>
  new Proxy(getSectionValues(section, file), {
    set: (_, key, value) => recordChange({ file, section, key: String(key), value }),
    deleteProperty: (_, key) => recordChange({ file, section, key: String(key) }),
  });

/** Which table, model, net, simulator, runs, tab and theme are shown. A tab reads these only when it is opened. */
export const selection = getSettings(SELECTION_SECTION);

/**
 * Reads the stored settings, which another tab may have changed.
 * @param {{includesSelection?: boolean}} options
 */
export const reloadSettings = ({ includesSelection = false } = {}) =>
  enqueue(async () => {
    await sendChanges();
    const { global, files } = await callApi('settings/read');
    const currentSelection = { ...selection };
    sections.forEach((values) => Object.keys(values).forEach((key) => delete values[key]));
    for (const [file, contents] of [/** @type {const} */ ([undefined, global]), ...Object.entries(files)]) {
      for (const [section, values] of Object.entries(contents.sections)) {
        if (includesSelection || section !== SELECTION_SECTION) Object.assign(getSectionValues(section, file), values);
      }
    }
    Object.assign(getSectionValues(SELECTION_SECTION), currentSelection);
    unsentChanges.forEach(applyChange);
  });

addEventListener('pagehide', sendChanges);
