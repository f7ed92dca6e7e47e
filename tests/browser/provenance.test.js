// Runs and models are tied to the contents of their files, so no figure belongs to another file of the same name.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { createOnnxFiles } from './harness/onnx.js';
import { createCsv, createSuite, formatPercent } from './harness/suite.js';

const test = createSuite();

test('a retrained ONNX model is scored with its own external weights', async ({ user, page }) => {
  // The class is that of the larger input, and the second model, which triples the first input, gets one row wrong.
  const table = { name: 'pairs.csv', contents: 'a,b,class\n1,0,0\n2,1,0\n0.5,0.1,0\n0,1,1\n0.1,2,1\n1,2,1\n' };
  await user.dropFiles(
    table,
    ...createOnnxFiles('m.onnx', [
      [1, 0],
      [0, 1],
    ]),
  );
  await user.waitForMetric('accuracy, 16-bit', '100.0%');

  const [retrainedModel, retrainedWeights] = createOnnxFiles('m.onnx', [
    [3, 0],
    [0, 1],
  ]);
  await user.dropFiles(retrainedModel);
  await user.waitForAlert('which belongs to the earlier m.onnx');
  await user.dropFiles(retrainedWeights);
  await user.waitForAlert('add the new one together with its model');
  await user.dropFiles(retrainedModel, retrainedWeights);
  await user.waitForMetric('accuracy, 16-bit', '83.3%');
  await page.locator('.notification', { hasText: 'm.sand' }).waitFor();
  await user.selectOption('Model', 'm.onnx');
  await user.waitForMetric('accuracy, 16-bit', '100.0%');
});

test("a finished run's monitors never use another table of the same name", async ({
  user,
  page,
  manager,
  restartManager,
}) => {
  await user.openExample('Three spirals');
  await user.enterText('Epochs', '5');
  await user.train(1);
  const sampleText = await page.locator('.sample', { hasText: 'held-out' }).textContent();
  const originalTable = manager.readFile('spirals.csv');

  manager.writeFile(
    'spirals.csv',
    createCsv('x,y,arm', 900, (row) => [row / 900, (row % 7) / 7, ['first', 'second', 'third'][row % 3]]),
  );
  await restartManager('#train');
  await page.locator('[data-kind=confusion]').getByText('spirals.csv has changed').waitFor();
  await user.waitForPlot('curve');
  assert.equal(await page.locator('.sample').textContent(), '');

  manager.writeFile('other.csv', manager.readFile('spirals.csv'));
  rmSync(manager.resolvePath('spirals.csv'));
  await page.reload();
  await page.locator('.warning-box').getByText('spirals.csv is not in the directory').waitFor();

  manager.writeFile('renamed.csv', originalTable);
  await page.reload();
  await user.waitForText(sampleText);
});

test("a run's C++ class and its accuracy are those of its own source and weights", async ({ user, manager }) => {
  await user.dropFiles({
    name: 'signs.csv',
    contents: createCsv('x,sign', 40, (row) => [row - 19.5, row < 20 ? 'minus' : 'plus']),
  });
  await user.waitForHeading('signs.csv');
  await user.openView('Simulators');
  await user.createSimulator('mine');
  await user.click('Train it');
  await user.train(1);
  await user.waitForMetric('accuracy, all rows', '100.0%');
  manager.writeFile('mine.connect', manager.readFile('mine.connect', 'utf8').replace('real := 0.1;', 'real := 0.375;'));
  assert.doesNotMatch(String(await user.download('Export', 'C++ class')), /0\.375/);

  // With no weights, every row gets the same class.
  await user.click('Training', 'Forget the weights');
  await user.waitForMetric('accuracy, all rows', formatPercent(0.5));
  await user.page.locator('.runs').getByText(formatPercent(0.5)).waitFor();
});
