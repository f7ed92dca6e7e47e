// Requests to the server. URLs are relative, so they carry the page's token.

/** The request did not reach the server, or its response did not arrive. */
export class ConnectionError extends Error {
  constructor() {
    super('The manager does not answer. If it has ended, start `sand mind` again: runs and settings are kept.');
  }
}

/**
 * Throws a `ConnectionError`, or an `Error` with the server's message if the status is not 2xx.
 * @param {string} path relative to `api/`
 * @param {RequestInit} options
 */
export async function sendRequest(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new ConnectionError();
  });
  if (!response.ok) throw new Error((await response.text()) || response.statusText);
  return response;
}

/**
 * Posts `body` as JSON to an endpoint, and returns its JSON response. Throws as `sendRequest` does.
 * @template {keyof import('./types.js').Responses} Path
 * @param {Path} path
 * @param {object} body
 * @param {RequestInit} options
 * @returns {Promise<import('./types.js').Responses[Path]>}
 */
export async function callApi(path, body = {}, options = {}) {
  const response = await sendRequest(path, { method: 'POST', body: JSON.stringify(body), ...options });
  return response.json();
}
