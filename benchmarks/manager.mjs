// Measures the manager in headless Chromium: loading, the cost of monitoring, and its main actions on two tables.
//
// Run `npm ci --prefix tests/browser` once, then `node benchmarks/manager.mjs [opening] [watching] [actions]`.

import { setTimeout as sleep } from 'node:timers/promises';
import { PageDriver } from '../tests/browser/harness/page-driver.js';
import { launchBrowser, ManagerProcess } from '../tests/browser/harness/processes.js';

const ROW_COUNT = 100_000;
const IMAGE_SIDE = 28;
const PIXEL_COUNT = IMAGE_SIDE ** 2;
const CLASS_COUNT = 10;
const EPOCH_COUNT = Number(process.env.EPOCHS ?? 20);
/** The number of times that training is timed with and without the page. */
const PAIR_COUNT = Number(process.env.PAIRS ?? 5);
/** A new browser window keeps starting up for about this long. */
const WINDOW_STARTUP_MS = 1000;
const FRAME_MEASUREMENT_MS = 3000;

/** @param {number[]} values @param {number} fraction */
const getQuantile = (values, fraction) => values.toSorted((a, b) => a - b)[Math.round(fraction * (values.length - 1))];

/** @param {string} label @param {string | number} result */
const printResult = (label, result) => console.log(`${label.padEnd(58)}${result}`);

/** A NumPy file of noisy images of ten gratings, with the class in the last column. */
function createLargeTable() {
  const header =
    `{'descr': '|u1', 'fortran_order': False, 'shape': (${ROW_COUNT}, ${PIXEL_COUNT + 1}), }`.padEnd(117) + '\n';
  /** @param {number} angle @param {number} pixel */
  const getBrightness = (angle, pixel) =>
    8 + 8 * Math.sin((pixel % IMAGE_SIDE) * Math.cos(angle) + Math.floor(pixel / IMAGE_SIDE) * Math.sin(angle));
  const gratings = Array.from({ length: CLASS_COUNT }, (_, classIndex) =>
    Array.from({ length: PIXEL_COUNT }, (_, pixel) => getBrightness(0.3 * classIndex, pixel)),
  );
  const cells = new Uint8Array(ROW_COUNT * (PIXEL_COUNT + 1));
  let cellIndex = 0;
  let randomState = 1;
  for (let row = 0; row < ROW_COUNT; row++) {
    for (const brightness of gratings[row % CLASS_COUNT]) {
      randomState = (Math.imul(randomState, 1664525) + 1013904223) >>> 0;
      cells[cellIndex++] = brightness + (randomState >>> 25);
    }
    cells[cellIndex++] = row % CLASS_COUNT;
  }
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, 'latin1'), cells]);
}

/** @param {string} endpoint @param {object} body */
async function callApi(endpoint, body) {
  const response = await fetch(`${manager.url}api/${endpoint}`, { method: 'POST', body: JSON.stringify(body) });
  return response.json();
}

/**
 * Opens `view` in a new window, `delayMs` after that was created, and calls `task` on it.
 * @template Result
 * @param {string} view
 * @param {(user: PageDriver) => Promise<Result>} task
 */
async function runInWindow(view, task, delayMs = WINDOW_STARTUP_MS) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(300_000);
  const page = await context.newPage();
  await page.addInitScript(() => {
    const recordUsableTime = () =>
      document.querySelector('.examples button')
        ? (window.usableAt = performance.now())
        : requestAnimationFrame(recordUsableTime);
    if (!location.hash) recordUsableTime();
  });
  await sleep(delayMs);
  await page.goto(manager.url + view);
  return task(new PageDriver(page)).finally(() => context.close());
}

/** Prints the intervals between frames, while the element of `scrollSelector` scrolls in each. @param {string} label @param {PageDriver} user */
async function measureFrames(label, { page }, scrollSelector = 'none') {
  const intervals = await page.evaluate(
    async ({ selector, durationMs }) => {
      const times = [];
      while (times.length < 2 || times.at(-1) - times[0] < durationMs) {
        times.push(await new Promise(requestAnimationFrame));
        document.querySelector(selector)?.scrollBy(50, 9000);
      }
      return times.slice(1).map((time, index) => time - times[index]);
    },
    { selector: scrollSelector, durationMs: FRAME_MEASUREMENT_MS },
  );
  const quantiles = Object.entries({ median: 0.5, '95%': 0.95, worst: 1 });
  printResult(
    `${label}: ms a frame`,
    quantiles.map(([name, fraction]) => `${name} ${getQuantile(intervals, fraction).toFixed(0)}`).join(', '),
  );
}

async function measureOpening() {
  const readUsableTime = async (/** @type {PageDriver} */ { page }) =>
    (await page.waitForFunction(() => window.usableAt)).jsonValue();
  for (const [label, delayMs] of Object.entries({
    'an open window': WINDOW_STARTUP_MS,
    'a window that is still starting': 0,
  })) {
    const times = [];
    for (let visit = 0; visit < 7; visit++) times.push(await runInWindow('', readUsableTime, delayMs));
    printResult(
      `Usable, uncached, in ${label}`,
      `median ${getQuantile(times, 0.5).toFixed(0)} ms, worst ${getQuantile(times, 1).toFixed(0)} ms`,
    );
  }
  await runInWindow('', async (user) => {
    await user.page.evaluate(() => addEventListener('click', () => (window.clickCount = (window.clickCount ?? 0) + 1)));
    await user.openExample('Handwritten digits');
    await user.click('Train');
    await user.waitForState('finished');
    printResult('Clicks to a trained example', await user.page.evaluate(() => window.clickCount));
  });
}

async function measureMonitoringCost() {
  const learner = { net: { hidden: '128', epochs: String(EPOCH_COUNT) } };
  const parameters = { table: { name: 'large.npy', task: 'classify' }, learner, seed: 1 };
  const commandLineTimes = [];
  const monitoredTimes = [];
  for (let pair = 0; pair < PAIR_COUNT; pair++) {
    commandLineTimes.push(manager.runForReport(await callApi('run/preview', parameters)).seconds);
    await runInWindow('#files', async (user) => {
      const id = await callApi('run/start', { parameters });
      await user.openView('Train');
      await user.page.locator('.runs button').first().click();
      // Waiting by a locator would poll the page, at a cost that no user has.
      while ((await callApi('directory', {})).runs[0].state === 'running') await sleep(500);
      await user.waitForPlot('weights');
      monitoredTimes.push((await callApi('run/poll', { id })).status.report.seconds);
    });
  }
  const formatTimes = (/** @type {number[]} */ times) => `${times.map((time) => time.toFixed(2)).join(' ')} s`;
  const slowdown = getQuantile(monitoredTimes, 0.5) / getQuantile(commandLineTimes, 0.5) - 1;
  printResult(`${EPOCH_COUNT} epochs of 784-128-10 on the command line`, formatTimes(commandLineTimes));
  printResult('The same, watched in the manager', formatTimes(monitoredTimes));
  printResult('Cost of watching, between the medians', `${(100 * slowdown).toFixed(1)}%`);
}

/** @param {PageDriver} user @param {string} tableName @param {string} hiddenSizes */
async function measureActionsOnTable(user, tableName, hiddenSizes) {
  const { page } = user;
  /** Prints the time that `steps` take in turn. @param {string} label @param {...(() => Promise<unknown>)} steps */
  async function measure(label, ...steps) {
    const start = performance.now();
    for (const step of steps) await step();
    printResult(`${tableName}: ${label}`, `${(performance.now() - start).toFixed(0)} ms`);
  }
  await user.openView('Data');
  await measure(
    'open the table',
    () => page.locator('.list').getByText(tableName).click(),
    () => user.waitForHeading(tableName),
    () => page.locator('.rows td').first().waitFor(),
  );
  await measure(
    'choose the task',
    () => user.selectOption('Task', 'classify'),
    () => user.readCommand('--task'),
  );
  await measureFrames(`${tableName}: scrolling`, user, '.rows');
  await user.click('Train on it');
  await user.enterText('Hidden layers', hiddenSizes);
  await user.enterText('Epochs', '1000000');
  await measure(
    'start, until the first monitors',
    () => user.click('Train'),
    () => user.waitForPlot('weights'),
  );
  await measureFrames(`${tableName}: watching training`, user);
  await measure(
    'pause',
    () => user.click('Pause'),
    () => user.waitForState('paused'),
  );
  await measure(
    'show the other panel',
    () => user.click('Inside'),
    () => user.waitForPlot('regions'),
  );
  await measure(
    'stop',
    () => user.click('Stop'),
    () => user.waitForState('stopped'),
  );
  await measure('export ONNX', () => user.download('Export', 'ONNX'));
  await measure(
    'run on the board',
    () => user.click('To the board'),
    () => user.waitForText('16 bits are'),
  );
  await measure(
    'open the chip',
    () => user.click('Step the chip'),
    () => user.waitForCycle(0),
  );
  await measure(
    'jump to the second layer',
    () => user.click('Jump', 'Start of layer 2'),
    () => user.waitForText('Layer 2 of'),
  );
  await user.selectOption('Speed', '12 a second');
  await user.click('Play');
  await measureFrames(`${tableName}: playing the chip`, user);
}

async function measureActions() {
  await callApi('file/example', { name: 'digits.csv' });
  await runInWindow('#files', (user) => measureActionsOnTable(user, 'digits.csv', '48'));
  await runInWindow('#files', (user) => measureActionsOnTable(user, 'large.npy', '128'));
}

const BENCHMARKS = { opening: measureOpening, watching: measureMonitoringCost, actions: measureActions };
const browser = await launchBrowser();
const manager = await new ManagerProcess().start();
try {
  manager.writeFile('large.npy', createLargeTable());
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS))
    await BENCHMARKS[name]();
} finally {
  await Promise.all([browser.close(), manager.remove()]);
}
