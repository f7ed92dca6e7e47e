// Saves files through the browser: those that the page holds, and those that the server exports.

import { sendRequest } from './api.js';
import { createElement } from './dom.js';
import { showCommand } from './messages.js';

const OBJECT_URL_LIFETIME_MS = 60_000;

/** @param {string} name @param {Blob} contents */
function downloadBlob(name, contents) {
  const href = URL.createObjectURL(contents);
  createElement('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/** @param {string} name the file's name, with its extension @param {string} svg */
export const downloadSvg = (name, svg) => downloadBlob(name, new Blob([svg], { type: 'image/svg+xml' }));

/**
 * Downloads a file that the server makes, and shows the command that writes the same file if there is one.
 * @param {string} kind a variant of the server's `ExportRequest`
 * @param {object} fields the fields of that variant
 */
export async function exportFile(kind, fields) {
  const response = await sendRequest('export', { method: 'POST', body: JSON.stringify({ kind, ...fields }) });
  const metadata = Uint8Array.from(atob(response.headers.get('sand-export') ?? ''), (byte) => byte.charCodeAt(0));
  const { name, command } = JSON.parse(new TextDecoder().decode(metadata));
  downloadBlob(name, await response.blob());
  if (command) showCommand(command);
}
