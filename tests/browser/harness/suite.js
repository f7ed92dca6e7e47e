// Declares browser tests, each with its own manager, directory and browser context.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { PageDriver } from './page-driver.js';
import { launchBrowser, ManagerProcess } from './processes.js';

/** Generous, for a slow and busy machine. */
const TIMEOUT_MS = Number(process.env.BROWSER_TIMEOUT_MS ?? 90_000);

export const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

/** A CSV text with `header` and a line of `getCells(index)` for each of `rowCount` rows. */
export const createCsv = (header, rowCount, getCells) =>
  [header, ...Array.from({ length: rowCount }, (_, index) => getCells(index).join(','))].join('\n') + '\n';

/** Collects uncaught exceptions, console errors and requests to other hosts. */
function collectPageErrors(browserContext) {
  const errors = [];
  browserContext.on('weberror', (error) => errors.push(error.error().message));
  browserContext.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load')) errors.push(message.text());
  });
  browserContext.on('request', (request) => {
    if (!/^(data:|(blob:)?http:\/\/127\.0\.0\.1:)/.test(request.url())) errors.push(request.url());
  });
  return errors;
}

/**
 * Returns a function that declares a test in each of `browserNames`. The test's body gets `manager`, the `user` of
 * an open tab and its `page`, `openTab`, `restartManager` and the test's `context`. Any error of the page that does
 * not match the option `expectedError` fails the test.
 */
export function createSuite(browserNames = ['chromium']) {
  const browsers = new Map();
  after(() => Promise.all([...browsers.values()].map((browser) => browser.close())));

  async function runTest({ browserName, context, body, expectedError }) {
    if (!browsers.has(browserName)) browsers.set(browserName, await launchBrowser(browserName));
    const manager = await new ManagerProcess().start();
    const browserContext = await browsers.get(browserName).newContext({ viewport: { width: 1024, height: 768 } });
    context.after(() => browserContext.close().finally(() => manager.remove()));
    browserContext.setDefaultTimeout(TIMEOUT_MS);
    const errors = collectPageErrors(browserContext);

    async function openTab(view = '') {
      const tab = new PageDriver(await browserContext.newPage());
      await tab.page.goto(manager.url + view);
      await tab.page.locator('.view').waitFor();
      return tab;
    }
    const user = await openTab();
    /** Ends the manager with `signal`, starts another on a new port, and opens `view` of it in the first tab. */
    async function restartManager(view, { signal, environment } = {}) {
      await user.page.goto('about:blank');
      await manager.stop(signal);
      await user.page.goto((await manager.start(environment)).url + view);
    }
    await body({ manager, user, page: user.page, openTab, restartManager, context });
    assert.deepEqual(
      errors.filter((error) => !expectedError?.test(error)),
      [],
    );
  }

  return (name, body, { expectedError } = {}) => {
    for (const browserName of browserNames) {
      test(`${name} (${browserName})`, (context) => runTest({ browserName, context, body, expectedError }));
    }
  };
}
