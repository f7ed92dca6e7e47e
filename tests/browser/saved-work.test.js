// The user's edits, settings and runs are kept in the directory, whatever happens to a tab or to the manager.

import assert from 'node:assert/strict';
import { createCsv, createSuite } from './harness/suite.js';

const test = createSuite();
const TABLE = createCsv('kind,width,noise,height', 60, (row) => [
  ['a', 'b'][row % 2],
  (row % 2) + (row % 7) / 10,
  (row * 13) % 5,
  ((row * 7) % 11) + 0.5,
]);

const getEditor = (user, name) => user.page.getByRole('textbox', { name });

/** Appends `line` to the source `name`, and waits until the server has stored the draft. */
async function appendLine(user, name, line) {
  const stored = user.page.waitForResponse('**/write-draft');
  await getEditor(user, name).fill(`${await getEditor(user, name).inputValue()}\n${line}`);
  await stored;
}

async function chooseTargetAndLeaveOutNoise(user) {
  await user.selectOption('Target', 'kind');
  await user.readCommand('--target kind');
  await user.page.getByLabel('Use noise as an input').uncheck();
  await user.readCommand('--ignore noise');
}

test('an unsaved edit outlasts the manager and a second tab', async ({ user, openTab, restartManager }) => {
  await user.openView('Simulators');
  await user.createSimulator('mine');
  const staleTab = await openTab('#simulators');
  await staleTab.waitForHeading('mine');
  await appendLine(user, 'mine.connect', '// first tab');
  await staleTab.page.close();
  await restartManager('#simulators');
  assert.match(await getEditor(user, 'mine.connect').inputValue(), /first tab$/);

  const secondTab = await openTab('#simulators');
  await appendLine(secondTab, 'mine.connect', '// second tab');
  await appendLine(user, 'mine.connect', '// first tab again');
  await user.waitForText('Another tab had unsaved edits');
  await user.click('Undo');
  await user.page.locator('.editor pre').getByText('// second tab').waitFor();
});

test("a table's target and columns outlast the manager, and two tabs keep each other's changes", async ({
  user,
  openTab,
  restartManager,
}) => {
  await user.dropFiles({ name: 'parts.csv', contents: TABLE });
  await user.waitForHeading('parts.csv');
  const secondTab = await openTab('#data');
  await secondTab.waitForHeading('parts.csv');
  await chooseTargetAndLeaveOutNoise(user);
  await secondTab.page.getByLabel('Use width as an input').uncheck();
  await secondTab.openView('Files');
  await user.openView('Files');

  await restartManager('#train');
  await user.enterText('Epochs', '2');
  await user.train(1);
  await user.waitForHeading('mlp on parts.csv, target kind');
  assert.match(await user.readCommand(), /--target kind --ignore noise --ignore width /);
});

test('Copy and Export leave the saved source alone, and Revert can be undone', async ({ user, manager, page }) => {
  await user.openExample('Three spirals');
  await user.openView('Simulators');
  await user.createSimulator('mine');
  const savedText = manager.readFile('mine.connect', 'utf8');
  await getEditor(user, 'mine.connect').fill(savedText.replace('real := 0.1;', 'real := 0.375;'));
  await user.click('Copy…', 'Cancel');
  assert.match(String(await user.download('Export', 'C++ class')), /0\.375/);
  await user.click('Copy…', 'Copy');
  await user.waitForHeading('my-mine');
  assert.match(manager.readFile('my-mine.connect', 'utf8'), /0\.375/);
  assert.equal(manager.readFile('mine.connect', 'utf8'), savedText);

  await user.click('mine', 'Revert');
  await user.getButton('Saved').waitFor();
  assert.equal(await getEditor(user, 'mine.connect').inputValue(), savedText);
  await user.click('Undo');
  await page.locator('.editor pre').getByText('0.375').waitFor();

  await user.openView('Train');
  await user.selectOption('Net', 'mine.connect');
  await user.waitForText('This simulator has unsaved edits');
  await user.click('Save the edits');
  await user.getButton('Save the edits').waitFor({ state: 'detached' });
  assert.match(manager.readFile('mine.connect', 'utf8'), /0\.375/);
});

test('settings and drafts follow their file, and a new file of the same name starts afresh', async ({ user, page }) => {
  await user.dropFiles({ name: 'parts.csv', contents: TABLE });
  await chooseTargetAndLeaveOutNoise(user);
  await user.click('Delete');
  await user.waitForText('No tables yet');
  await user.dropFiles({ name: 'parts.csv', contents: TABLE });
  assert.equal(await user.readCommand('sand data'), 'sand data parts.csv');

  await user.openView('Simulators');
  await user.createSimulator('mine');
  await user.click('Train it', 'Training', 'Schedule…');
  await page.getByLabel('epochs: Passes').fill('7');
  await user.click('Set');
  await user.openView('Simulators');
  await appendLine(user, 'mine.connect', '// unsaved');
  await user.click('Rename…');
  await user.enterText('Name', 'other');
  await user.click('Rename');
  assert.match(await getEditor(user, 'other.connect').inputValue(), /unsaved$/);
  await user.openView('Train');
  assert.match(await user.readCommand('other.connect'), /--set epochs=7/);

  await user.openView('Simulators');
  await user.click('Delete');
  await user.waitForHeading('backprop');
  await user.createSimulator('other');
  assert.doesNotMatch(await getEditor(user, 'other.connect').inputValue(), /unsaved/);
  await user.click('Train it');
  assert.doesNotMatch(await user.readCommand('connect run other.connect'), /--set/);
});

test('a run keeps its epochs, curve and folds after SIGHUP or a kill', async ({ user, page, restartManager }) => {
  await user.openExample('Three spirals');
  await user.enterText('Epochs', '2000');
  await user.selectOption('Pace', '30 epochs a second');
  await user.click('Train');
  await user.getMetric('epochs').getByText(/^\d\d/).waitFor();
  await user.click('Pause');
  await user.waitForState('paused');
  const epochCount = await user.readMetric('epochs');
  await restartManager('#train', { signal: 'SIGHUP' });
  await user.waitForState('stopped');
  assert.equal(await user.readMetric('epochs'), epochCount);
  await (await user.waitForPlot('curve')).getByText('validation').waitFor();
  await user.waitForPlot('regions');
  assert.equal(await page.locator('.error-box, .warning-box').count(), 0);

  await user.openView('Cross-validate');
  await user.enterText('Folds', '900');
  await user.enterText('Epochs', '300');
  await user.click('Cross-validate');
  // The first fold is saved before the second is listed.
  await page.locator('.folds span').nth(1).waitFor();
  await restartManager('#validate', { signal: 'SIGKILL' });
  await user.waitForState('stopped');
  const foldCount = await user.readMetric('folds');
  assert.ok(Number(foldCount) > 0);
  assert.equal(await page.locator('.hosts .badge').textContent(), foldCount);
});
