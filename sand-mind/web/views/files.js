// The Files view: everything in the directory, and the trash.

import { deleteFile, directory, restoreFromTrash } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { exportFile } from '../app/downloads.js';
import { formatBytes } from '../app/format.js';
import { createButton } from '../app/inputs.js';
import { createCard, createHint, createRow, createTable } from '../app/layout.js';
import { createFileButton } from '../app/upload.js';

/** @type {Record<string, string>} */
const KIND_LABELS = {
  network: 'CONNECT network',
  script: 'run script',
  state: "simulator's state",
  weights: "ONNX model's weights",
};

/** @param {string} verb @param {string} name @param {() => unknown} onClick */
const createActionButton = (verb, name, onClick) =>
  createButton(verb, onClick, { class: 'quiet', 'aria-label': `${verb}: ${name}` });

/** @param {import('../app/types.js').FileEntry} file */
const createFileCells = ({ name, kind, bytes }) => [
  name,
  KIND_LABELS[kind] ?? kind,
  formatBytes(bytes),
  [
    kind === 'model' && createActionButton('As ONNX', name, () => exportFile('onnx', { model: name })),
    kind === 'network' &&
      createActionButton('As C++', name, () => exportFile('class', { simulator: name, uses_board: false })),
    createActionButton('Download', name, () => exportFile('file', { name })),
    createActionButton('Delete', name, () => deleteFile(name)),
  ],
];

/** What a file in the trash is to the user. @param {string} path relative to the directory */
const describeTrashedFile = (path) =>
  path
    .replace(/^\.mind.run-(\d+)\.json$/, 'run $1')
    .replace(/^\.mind.draft-(.+)\.json$/, 'unsaved edits of $1')
    .replace(/^\.mind.settings-(.+)\.json$/, 'settings of $1');

/** @param {import('../app/types.js').TrashEntry} entry */
function createTrashCells(entry) {
  const names = entry.files
    .filter((path) => !path.endsWith('.checkpoint'))
    .map(describeTrashedFile)
    .join(', ');
  return [names, createActionButton('Restore', names, () => restoreFromTrash(entry))];
}

/** @type {import('../app/main.js').RenderView} */
export function renderView(root) {
  const { path, files, trash } = directory;
  setChildren(
    root,
    createCard(
      createRow(
        createElement('h1', {}, 'Files'),
        createElement('span', 'muted grow', path),
        createFileButton('Add files…'),
      ),
      files.length > 0
        ? createTable(['Name', 'Kind', '#Size', '#Actions'], files.map(createFileCells))
        : createHint('The directory has no tables, models or simulators yet.'),
    ),
    createCard(
      createElement('h2', {}, 'Trash'),
      trash.length > 0 && createTable(['Deleted, latest first', '#Actions'], trash.map(createTrashCells)),
      createHint('What you delete stays in .mind/trash until you restore it, or remove that directory.'),
    ),
  );
}
