// Adds the user's files to the directory, from a file picker or by dropping them anywhere on the page.

import { callApi, sendRequest } from './api.js';
import { directory, reloadDirectory } from './directory.js';
import { createElement } from './dom.js';
import { formatBytes } from './format.js';
import { createButton } from './inputs.js';
import { showError, showNotification } from './messages.js';
import { getCurrentView, showView } from './navigation.js';
import { selection } from './settings.js';

/** The selection that a new file of each kind becomes, and the view that shows it. The last match picks the view. */
const DESTINATIONS = [
  { kind: 'table', selectionKey: 'table', view: 'data' },
  { kind: 'network', selectionKey: 'simulator', view: 'simulators' },
  { kind: 'model', selectionKey: 'model', view: 'board' },
];
/** These views take both tables and models, so an upload does not leave them. */
const VIEWS_TO_STAY_IN = ['board', 'chip', 'files'];

/** @param {number} batchId @param {File} file */
async function stageFile(batchId, file) {
  if (file.size > directory.upload_limit) {
    throw new Error(
      `${file.name} is over the upload limit of ${formatBytes(directory.upload_limit)}; copy it into ${directory.path}.`,
    );
  }
  const progress = showNotification(`Adding ${file.name}…`);
  const path = `upload/${batchId}/${encodeURIComponent(file.name)}`;
  await sendRequest(path, { method: 'PUT', body: file }).finally(() => progress.remove());
}

/** Uploads `files` as one batch, so that the server keeps together those that belong together. @param {File[]} files */
async function uploadFiles(files) {
  const [batchId] = crypto.getRandomValues(new Uint32Array(1));
  for (const file of files) await stageFile(batchId, file).catch(showError);
  const { names, notes, errors } = await callApi('upload/commit', { id: batchId });
  notes.forEach((note) => showNotification(note));
  errors.forEach(showError);
  if (names.length === 0) return;
  await reloadDirectory();
  let nextView = getCurrentView();
  for (const { kind, selectionKey, view } of DESTINATIONS) {
    const addedFile = directory.files.find((file) => file.kind === kind && names.includes(file.name));
    if (!addedFile) continue;
    selection[selectionKey] = addedFile.name;
    if (!VIEWS_TO_STAY_IN.includes(getCurrentView())) nextView = view;
  }
  showView(nextView);
}

/**
 * A button that opens the file picker.
 * @param {string} label
 * @param {(files: File[]) => unknown} onPick by default the files are uploaded
 */
export function createFileButton(label, onPick = uploadFiles) {
  const picker = createElement('input', { type: 'file', multiple: true });
  picker.addEventListener('change', () => {
    const files = [...(picker.files ?? [])];
    // Otherwise picking the same files again would be no change.
    picker.value = '';
    return onPick(files);
  });
  return createButton(label, () => picker.click());
}

export function enableFileDrops() {
  const { classList } = document.body;
  addEventListener('dragover', (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    classList.add('dropping');
  });
  addEventListener('dragleave', (event) => event.relatedTarget ?? classList.remove('dropping'));
  addEventListener('drop', async (event) => {
    classList.remove('dropping');
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    await uploadFiles([...event.dataTransfer.files]);
  });
}
