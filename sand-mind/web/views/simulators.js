// The Simulators view: the list of simulators, and the editor for the two sources of one.

import { callApi } from '../app/api.js';
import { deleteFile, directory, listFileNames } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { exportFile } from '../app/downloads.js';
import { createButton, createListEntry, createTabs } from '../app/inputs.js';
import { createCard, createHint, createRow, createSplit } from '../app/layout.js';
import { createErrorBox, showCommand } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { flushSettings, NO_RUN, selection } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { createMenu, openNameDialog } from '../parts/dialogs.js';
import { DraftSession, openSimulator } from '../parts/draft.js';
import { createEditor } from '../parts/editor.js';

/** @typedef {import('../app/types.js').Diagnostic} Diagnostic */

/** The source is checked once typing has paused for this long. */
const CHECK_DELAY_MS = 250;

/** @param {string} id */
const getName = (id) => id.replace(/\.connect$/, '');

/** @param {string} id */
function selectSimulator(id) {
  selection.simulator = id;
  showView();
}

/** @param {import('../app/types.js').CheckResult} result @param {(error: Diagnostic) => unknown} onSelectError */
function createFindings({ errors, board = [] }, onSelectError) {
  if (errors.length === 0) {
    const procedures = board.filter(({ on_board }) => on_board).map(({ procedure }) => procedure);
    return createElement(
      'p',
      'good',
      'No errors. ',
      createElement('span', 'muted', `The board can run ${procedures.join(', ') || 'none of its procedures'}.`),
    );
  }
  const buttons = errors.map((error) => {
    const message = createElement('span', 'bad', `${error.file}, line ${error.line}: ${error.message}`);
    return createElement(
      'button',
      { type: 'button', onclick: () => onSelectError(error) },
      createElement('span', {}, message, ' – ', error.hint),
    );
  });
  return createElement('div', 'list', buttons);
}

/** The buttons that act on the whole simulator. None of them saves the edits. @param {string} id @param {DraftSession} draft */
function createSimulatorButtons(id, draft) {
  const name = getName(id);
  const isEditable = !directory.predefined.includes(id);
  const copy = async (/** @type {string} */ newName) =>
    selectSimulator(await callApi('simulator/create', { name: newName, texts: draft.texts }));
  /** @param {string} newName */
  async function rename(newName) {
    await Promise.all([draft.store(), flushSettings()]);
    const newId = await callApi('simulator/rename', { id, name: newName });
    if (selection.learner === id) selection.learner = newId;
    selectSimulator(newId);
  }
  const exportClass = (/** @type {boolean} */ usesBoard) =>
    exportFile('class', { simulator: id, network_text: draft.texts[0], uses_board: usesBoard });
  return [
    createButton('Copy…', () =>
      openNameDialog({ title: `Copy ${name}`, verb: 'Copy', initialName: `my-${name}`, onAccept: copy }),
    ),
    isEditable &&
      createButton('Rename…', () =>
        openNameDialog({ title: `Rename ${name}`, verb: 'Rename', initialName: name, onAccept: rename }),
      ),
    isEditable && createButton('Delete', () => draft.store().then(() => deleteFile(id))),
    createMenu('Export', [
      { label: 'C++ class', onSelect: () => exportClass(false) },
      { label: 'C++ class that uses the board', onSelect: () => exportClass(true) },
    ]),
  ];
}

/** @param {HTMLElement} pane @param {string} id @param {AbortSignal} signal */
async function renderEditor(pane, id, signal) {
  const simulator = await openSimulator(id);
  const fileNames = simulator.sources.map(({ name }) => name);
  const isPredefined = directory.predefined.includes(id);
  const draft = new DraftSession(id, simulator);
  const editors = fileNames.map((name, index) =>
    createEditor({
      name,
      text: draft.texts[index],
      isReadOnly: isPredefined,
      onEdit: (text) => handleEdit(index, text),
    }),
  );
  const title = createElement('span', 'muted');
  const tabSlot = createElement('div', 'grow');
  const findings = createElement('div', { class: 'findings', role: 'status' });
  let checkTimer = 0;

  /** @param {number} fileIndex */
  function showFile(fileIndex) {
    editors.forEach(({ element }, index) => (element.hidden = index !== fileIndex));
    setChildren(tabSlot, createTabs('Sources', fileNames, fileIndex, showFile));
  }

  /** @param {Diagnostic} error */
  function revealError(error) {
    showFile(fileNames.indexOf(error.file));
    editors[fileNames.indexOf(error.file)].revealError(error);
  }

  /** @param {import('../app/types.js').CheckResult} result */
  function renderCheckResult(result) {
    if (signal.aborted) return;
    editors.forEach(({ markErrors }, index) =>
      markErrors(result.errors.filter((error) => error.file === fileNames[index])),
    );
    setChildren(title, result.title);
    setChildren(findings, createFindings(result, revealError));
    showCommand(result.command);
  }

  const checkTexts = coalesceCalls(async () =>
    renderCheckResult(await callApi('simulator/check', { id, texts: draft.texts })),
  );

  function renderSaveState() {
    saveButton.textContent = draft.hasEdits ? 'Save' : 'Saved';
    saveButton.classList.toggle('primary', draft.hasEdits);
    trainButton.textContent = draft.hasEdits ? 'Save and train' : 'Train it';
    revertButton.hidden = !draft.hasEdits;
  }

  /** @param {number} fileIndex @param {string} text */
  async function handleEdit(fileIndex, text) {
    const stored = draft.edit(fileIndex, text);
    renderSaveState();
    clearTimeout(checkTimer);
    checkTimer = setTimeout(() => signal.aborted || checkTexts(), CHECK_DELAY_MS);
    await stored;
  }

  const save = () => draft.save().then(renderSaveState);
  async function saveAndTrain() {
    await save();
    selection.learner = id;
    selection.trainRun = NO_RUN;
    showView('train');
  }
  /** @param {KeyboardEvent} event */
  async function saveOnShortcut(event) {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    await save();
  }
  const saveButton = createButton('Saved', save, { hidden: isPredefined, title: 'Ctrl+S' });
  const revertButton = createButton('Revert', () => draft.discard().then(() => showView()));
  const trainButton = createButton('Train it', saveAndTrain, { class: 'primary' });
  addEventListener('keydown', saveOnShortcut, { signal });
  addEventListener('beforeunload', (event) => draft.isStored || event.preventDefault(), { signal });

  const heading = createElement('div', 'simulator-title', createElement('h1', {}, getName(id)), title);
  setChildren(
    pane,
    createRow(heading, createRow(createSimulatorButtons(id, draft), trainButton)),
    createRow(tabSlot, isPredefined && createHint('Predefined: copy it to make changes.'), revertButton, saveButton),
    editors.map(({ element }) => element),
    findings,
  );
  showFile(0);
  renderSaveState();
  renderCheckResult(simulator.check);
  if (draft.hasEdits) await checkTexts();
}

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  const userIds = listFileNames('network');
  const allIds = [...userIds, ...directory.predefined];
  const selectedId = allIds.includes(selection.simulator) ? selection.simulator : allIds[0];
  const createEntry = (/** @type {string} */ id) =>
    createListEntry({ name: getName(id), isSelected: id === selectedId, onSelect: () => selectSimulator(id) });
  const createList = (/** @type {string[]} */ ids) =>
    ids.length > 0 && createElement('div', 'list', ids.map(createEntry));
  const create = async (/** @type {string} */ name) => selectSimulator(await callApi('simulator/create', { name }));
  const newButton = createButton('New simulator…', () =>
    openNameDialog({ title: 'New simulator', verb: 'Create', initialName: 'delta', onAccept: create }),
  );
  const sidebar = [
    createCard(createElement('h3', {}, 'Yours'), createList(userIds), newButton),
    createCard(createElement('h3', {}, 'Predefined'), createList(directory.predefined)),
    createHint(
      'A simulator is a network in CONNECT, and a run script that says how it learns and which menus and monitors it has.',
    ),
  ];
  const pane = createCard();
  setChildren(root, createSplit(sidebar, pane));
  return renderEditor(pane, selectedId, signal).catch((error) => setChildren(pane, createErrorBox(error)));
}
