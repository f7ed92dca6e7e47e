// Every option that a message names has a control, which the message links to.

import assert from 'node:assert/strict';
import { createOnnxFiles } from './harness/onnx.js';
import { createCsv, createSuite } from './harness/suite.js';

const test = createSuite();

/** Clicks the link `label` of a message, and checks that the page names no flag and focuses the control of `setting`. */
async function followLink(user, label, setting) {
  const link = user.page.locator('button.link', { hasText: label }).first();
  await link.waitFor();
  assert.doesNotMatch(await user.page.locator('main').innerText(), /--[a-z]|⟦/);
  await link.click();
  await user.page.locator(`[data-setting~=${setting}]:focus`).waitFor();
}

test('a table that does not parse is previewed, and its error leads to the control that fixes it', async ({
  user,
  page,
  manager,
}) => {
  await user.dropFiles({ name: 'ambiguous.csv', contents: 'a\tb\n1,200\tx\n3,400\ty\n5,600\tx\n' });
  await page.getByRole('region', { name: 'Text of the file' }).getByText('3,400').waitFor();
  await followLink(user, 'Decimal mark', 'decimal');
  await user.selectOption('Decimal mark', 'comma');
  await page.getByRole('row', { name: '2 3.4 y' }).waitFor();
  assert.equal(manager.runForReport(await user.readCommand('--decimal comma')).rows, 3);

  await user.dropFiles({ name: 'one-line.csv', contents: 'red,green\n' });
  await followLink(user, 'Header', 'header');
  await user.selectOption('Header', 'no');
  await user.waitForMetric('rows', '1');
  await user.selectOption('Delimiter', 'semicolon');
  await user.waitForMetric('columns', '1');
});

test('a column with a stray label is read as categories, or left out', async ({ user, page }) => {
  await user.dropFiles({
    name: 'codes.csv',
    contents: createCsv('code,x,class', 400, (row) => [row === 390 ? '7b' : row % 9, row % 13, ['p', 'q'][row % 2]]),
  });
  await page.locator('.preview .error-line', { hasText: '7b' }).waitFor();
  await followLink(user, 'Column type', 'nominal');
  await page.getByLabel('Type of code').selectOption('nominal');
  await user.waitForMetric('rows', '400');
  await page.getByLabel('Type of code').selectOption('');
  await page.locator('.preview').waitFor();
  await page.getByLabel('Use code as an input').uncheck();
  await user.waitForMetric('rows', '400');
});

test("a run's error leads to the target, which can be several columns or none", async ({ user, page }) => {
  await user.dropFiles({
    name: 'notes.csv',
    contents: createCsv('x,y,z,comment', 40, (row) => [row / 8, (row % 7) / 2, (row % 5) / 4, `remark ${row}`]),
  });
  await user.click('Train on it');
  await user.enterText('Epochs', '2');
  await user.click('Train');
  await user.waitForState('failed');
  await followLink(user, 'Target', 'target');
  await user.selectOption('Target', '(several…)');
  for (const name of ['y', 'z']) await page.getByRole('dialog').getByLabel(name, { exact: true }).check();
  await user.click('Set');
  await user.readCommand('--target y --target z');
  await user.selectOption('Task', 'regress');
  await user.click('Train on it');
  await user.train(2);
  await user.waitForHeading('mlp on notes.csv, target y, z');

  await user.click('Change');
  await user.selectOption('Target', '(none)');
  await user.click('Train on it');
  await user.selectOption('Net', 'Kohonen map');
  await user.train(3);
  await user.waitForHeading('kohonen on notes.csv');
});

test('Board leaves out the columns that Data does, and takes class names', async ({ user, manager }) => {
  const getCells = (row) => [
    842_302 + ((row * 7919) % 100_003),
    ['M', 'B'][row % 2],
    1.5 - (row % 2),
    0.25 + (row % 2),
  ];
  await user.dropFiles({ name: 'cases.data', contents: createCsv('', 40, getCells).trimStart() });
  await user.waitForText('left out');
  await user.dropFiles(
    ...createOnnxFiles('m.onnx', [
      [1, 0],
      [0, 1],
    ]),
  );
  // Sorted, the labels would be in the opposite order to the model's outputs.
  await user.waitForMetric('accuracy, 16-bit', '0.0%');
  await followLink(user, 'Class names', 'classes');
  await user.page.keyboard.type('M, B');
  await user.page.keyboard.press('Tab');
  await user.waitForMetric('accuracy, 16-bit', '100.0%');
  assert.equal(manager.runForReport(await user.readCommand('--classes M,B')).accuracy, 1);
});
