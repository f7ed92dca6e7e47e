// The directory as the server last listed it, and deleting and restoring its files.

import { callApi } from './api.js';
import { createButton } from './inputs.js';
import { showNotification } from './messages.js';
import { showView } from './navigation.js';
import { flushSettings, selection } from './settings.js';

/** @typedef {import('./types.js').TrashEntry} TrashEntry */

/** It is filled by `reloadDirectory` before any view is shown. */
export const directory = /** @type {import('./types.js').DirectoryListing} */ ({});

export const reloadDirectory = async () => Object.assign(directory, await callApi('directory'));

/** @param {string} kind */
export const listFileNames = (kind) => directory.files.filter((file) => file.kind === kind).map((file) => file.name);

/** The selected file of `kind`, or the first one if that is gone. @param {'table' | 'model'} kind */
export function getSelectedFile(kind) {
  const names = listFileNames(kind);
  return names.includes(selection[kind]) ? selection[kind] : names.at(0);
}

/** @param {TrashEntry} entry */
export async function restoreFromTrash({ id }) {
  await callApi('file/restore', { id });
  showView();
}

/** Shows `message` with a button that restores `entry`. @param {string} message @param {TrashEntry} entry */
export function offerUndo(message, entry) {
  const undo = () => restoreFromTrash(entry);
  showNotification(message, createButton('Undo', undo));
}

/** Moves the file `name` to the trash, with its settings. @param {string} name */
export async function deleteFile(name) {
  await flushSettings();
  offerUndo(`Deleted ${name}.`, await callApi('file/delete', { name }));
  showView();
}
