// Starts the page: the theme, the router of the views, and the handlers of uncaught errors.

import { callApi } from './api.js';
import { directory, offerUndo, reloadDirectory } from './directory.js';
import { createElement, setAttributes, setChildren } from './dom.js';
import { createButton, suppressDoubleClicks } from './inputs.js';
import { createErrorBox, createWarningBox, showCommand, showError } from './messages.js';
import { focusPendingControl, getCurrentView, showView } from './navigation.js';
import { reloadSettings, selection } from './settings.js';
import { enableFileDrops } from './upload.js';

/**
 * The export of each module in `views/`. It fills `root`; `signal` aborts when the user leaves the view.
 * @typedef {(root: HTMLElement, signal: AbortSignal) => void | Promise<unknown>} RenderView
 */

const VIEWS = ['start', 'data', 'simulators', 'train', 'validate', 'board', 'chip', 'files'];

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const banners = /** @type {HTMLElement} */ (document.getElementById('banners'));
const themeButton = /** @type {HTMLElement} */ (document.getElementById('theme'));
const systemPrefersDark = matchMedia('(prefers-color-scheme: dark)');
let viewLifetime = new AbortController();
let hasLoadedSelection = false;

const isDarkTheme = () => (selection.theme ? selection.theme === 'dark' : systemPrefersDark.matches);

function applyTheme() {
  document.documentElement.classList.toggle('dark', isDarkTheme());
  themeButton.textContent = isDarkTheme() ? 'Light' : 'Dark';
}

/** Reports each run record or settings file that the server cannot read, above every view. */
function showUnreadableFiles() {
  const boxes = Object.entries(directory.unreadable_files).map(([name, message]) => {
    async function deleteUnreadableFile() {
      offerUndo(`Deleted ${name}.`, await callApi('file/delete-unreadable', { name }));
      showView();
    }
    return createWarningBox(message, createButton('Move to the trash', deleteUnreadableFile));
  });
  setChildren(banners, boxes);
}

/** @param {string} view */
function markCurrentLink(view) {
  for (const link of document.querySelectorAll('nav a')) {
    setAttributes(link, { 'aria-current': link.getAttribute('href') === `#${view}` && 'page' });
  }
  document.title = [document.querySelector('nav [aria-current]')?.textContent, 'MiND'].filter(Boolean).join(' · ');
}

async function renderCurrentView() {
  viewLifetime.abort();
  viewLifetime = new AbortController();
  const { signal } = viewLifetime;
  const view = VIEWS.includes(getCurrentView()) ? getCurrentView() : 'start';
  const root = createElement('div', { class: 'view', 'data-view': view });
  markCurrentLink(view);
  // The old view stays visible while the new one loads, but its controls no longer apply.
  main.ariaBusy = 'true';
  try {
    const viewModule = /** @type {Promise<{renderView: RenderView}>} */ (import(`../views/${view}.js`));
    const settings = reloadSettings({ includesSelection: !hasLoadedSelection });
    // If the manager has ended, the import fails too, but only the error of the requests says why.
    await Promise.all([viewModule.catch(() => {}), reloadDirectory(), settings]);
    const { renderView } = await viewModule;
    hasLoadedSelection = true;
    if (signal.aborted) return;
    applyTheme();
    showUnreadableFiles();
    showCommand('');
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren(root);
    main.ariaBusy = 'false';
    if (hadFocus) main.focus();
    await renderView(root, signal);
    if (!signal.aborted) focusPendingControl();
  } catch (error) {
    if (signal.aborted) return;
    main.replaceChildren(setAttributes(root, {}, [createErrorBox(error)]));
    main.ariaBusy = 'false';
  }
}

addEventListener('error', (event) => event.error && showError(event.error));
addEventListener('unhandledrejection', (event) => showError(event.reason));
addEventListener('hashchange', renderCurrentView);
systemPrefersDark.addEventListener('change', applyTheme);
themeButton.addEventListener('click', () => {
  selection.theme = isDarkTheme() ? 'light' : 'dark';
  applyTheme();
});
applyTheme();
suppressDoubleClicks();
enableFileDrops();
await renderCurrentView();
