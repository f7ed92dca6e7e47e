// What the controls show is what runs, and a double click or a lost request does no harm.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { startHub } from './harness/processes.js';
import { createSuite } from './harness/suite.js';

const test = createSuite();

/** Makes the next request to `endpoint` fail as a lost connection does. Resolves when that has happened. */
const failNextRequest = (page, endpoint) =>
  new Promise((resolve) => page.route(`**/api/${endpoint}`, (route) => route.abort().then(resolve), { times: 1 }));

/** Two clicks at the position of the button `name`, with time between them for the page to change. */
async function doubleClickSlowly(user, name, waitForEffect) {
  const { x, y, width, height } = await user.getButton(name).boundingBox();
  await user.page.mouse.click(x + width / 2, y + height / 2);
  await waitForEffect();
  await user.page.mouse.down({ clickCount: 2 });
  await user.page.mouse.up({ clickCount: 2 });
}

test('Go on uses a corrected hub address', async ({ user, page, context }) => {
  const notAHub = createServer((socket) => socket.end('no\r\n')).listen(0, '127.0.0.1');
  context.after(() => notAHub.close());
  await once(notAHub, 'listening');
  await user.openExample('Three spirals');
  await user.openView('Cross-validate');
  await user.enterText('Epochs', '2');
  await page.getByRole('switch', { name: 'Run in parallel' }).check();
  await user.enterText("Hub's address", `nats://127.0.0.1:${notAHub.address().port}`);
  await user.click('Cross-validate');
  await user.waitForState('failed');
  const hubUrl = await startHub(context);
  await page.getByRole('alert').getByRole('button', { name: "Hub's address" }).first().click();
  await page.locator(':focus').fill(hubUrl);
  await user.click('Go on');
  await user.waitForRun(1, 'finished');
  await user.readCommand(hubUrl);
});

test('Train further offers a changed target, source or dialogue value', async ({ user, page, manager }) => {
  await user.openExample('Three spirals');
  await user.openView('Simulators');
  await user.createSimulator('mine');
  await user.click('Train it');
  await user.train(1);

  await user.click('Training', 'Schedule…');
  await page.getByLabel('epochs: Passes').fill('3');
  await user.click('Set', 'Train further');
  await page.getByRole('row', { name: 'epochs default 3' }).waitFor();
  await user.click('Use the current settings');
  await user.waitForRun(2, 'finished');
  assert.match(await user.readCommand('--set epochs=3'), /--load spirals-mine-1.state/);

  manager.writeFile(
    'mine.run',
    manager.readFile('mine.run', 'utf8').replace('for epochs epochs', 'for 2 * epochs epochs'),
  );
  await user.click('Train further', 'Use the current settings');
  await user.waitForRun(3, 'finished');
  assert.equal(await user.readMetric('epochs'), '6');

  await user.click('Change');
  await user.selectOption('Target', 'x');
  await user.openView('Train');
  await user.click('Train further', "Keep the run's settings");
  await user.waitForRun(4, 'finished');
  await user.waitForHeading('mine on spirals.csv, target arm');
  await user.click('Train further');
  await user.waitForText('from scratch');
  await user.click('Use the current settings');
  await user.waitForHeading('mine on spirals.csv, target x');
});

test('Sweep and Scaling use the values that they show, and say what they leave out', async ({ user, page }) => {
  const readColumn = async (index) => [
    ...new Set(await page.locator(`tbody td:nth-child(${index})`).allTextContents()),
  ];
  await user.openView('Board');
  await user.click('Use the digits example');
  await user.waitForText('16 bits are enough');
  await user.click('Sweep');
  await user.readCommand('sand sweep');
  assert.deepEqual(await readColumn(1), ['1', '2', '3', '4']);

  // The click on the button is what commits the field.
  await user.getField('Patterns in a call').fill('1 4 16');
  const plot = String(await user.download('Save The model on other boards as SVG'));
  assert.ok(plot.includes('batch 16') && !plot.includes('batch 64'));
  assert.deepEqual(await readColumn(3), ['1', '4', '16']);
  await user.enterText('Clock', '10MHz..30MHz:10MHz');
  await user.waitForText('8 of 9 lines');

  await user.click('Scaling');
  await user.waitForText('For a table of 1,000 rows');
  await user.enterText('Rows', '50,000');
  await user.waitForText('For a table of 50,000 rows');
  await user.readCommand('--rows 50000');
});

test('the Chips and Pace fields show the values in force', async ({ user, page, openTab, restartManager }) => {
  await restartManager('', { environment: { SAND_CHIPS: '2' } });
  await page.getByRole('button', { name: 'Inside the chip' }).click();
  await user.waitForCycle(0);
  assert.equal(await user.getField('Chips').locator(':checked').textContent(), '4');
  assert.equal(await page.getByRole('button', { name: /^Chip \d/ }).count(), 4);

  await user.openView('Train');
  await user.enterText('Epochs', '2000');
  await user.selectOption('Pace', '1 epoch a second');
  await user.click('Train');
  await user.waitForState('running');
  const secondTab = await openTab('#train');
  await secondTab.waitForState('running');
  await secondTab.selectOption('Pace', '8 epochs a second');
  await user.getField('Pace').locator(':checked', { hasText: '8 epochs' }).waitFor({ state: 'attached' });
});

test('a double click trains, stops or deletes only once', async ({ user, manager }) => {
  const listFiles = (directory, pattern) =>
    readdirSync(manager.resolvePath(directory)).filter((name) => pattern.test(name));
  await user.openExample('Three spirals');
  await user.enterText('Epochs', '2000');
  await user.selectOption('Pace', '1 epoch a second');
  await doubleClickSlowly(user, 'Train', () => user.waitForState('running'));
  await doubleClickSlowly(user, 'Stop', () => user.waitForState('stopped'));
  manager.writeFile('other.csv', manager.readFile('spirals.csv'));
  await user.openView('Data');
  await user.waitForHeading('spirals.csv');
  await doubleClickSlowly(user, 'Delete', () => user.waitForHeading('other.csv'));
  await user.openView('Files');
  assert.deepEqual(listFiles('.mind', /^run-.*json/), ['run-1.json']);
  assert.deepEqual(listFiles('.', /csv$/), ['other.csv']);
});

test("a failed request freezes neither a run's view nor Play", async ({ user, page }) => {
  await user.openExample('Three spirals');
  await user.enterText('Epochs', '2000');
  await user.selectOption('Pace', '8 epochs a second');
  await user.click('Train');
  await user.waitForState('running');
  await failNextRequest(page, 'run/poll');
  const epochCount = Number(await user.readMetric('epochs'));
  await page.waitForFunction(
    (minimum) => Number(document.querySelector('.metrics dd').textContent) > minimum,
    epochCount + 2,
  );
  assert.equal(await page.getByRole('alert').count(), 0);

  await page.getByRole('link', { name: 'MiND: start' }).click();
  await page.getByRole('button', { name: 'Inside the chip' }).click();
  await user.waitForCycle(0);
  await user.enterText('Cycle', '127');
  await user.waitForCycle(127);
  await user.selectOption('Speed', '60 a second');
  const failure = failNextRequest(page, 'board/step');
  await user.click('Play');
  await failure;
  await page.waitForFunction(() => document.querySelector('[data-cycle]').dataset.cycle > 130);
});
