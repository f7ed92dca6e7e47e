// Text is neither cut nor misleading, in a window of 1024 pixels.

import assert from 'node:assert/strict';
import { createCsv, createSuite, formatPercent } from './harness/suite.js';

const test = createSuite();

/** The texts that a plot draws, without its tooltips. */
const readPlotTexts = async (user, kind) => (await user.waitForPlot(kind)).locator('text').allTextContents();

/** The class names of those of `selector`'s elements whose content is wider than they are. */
const listOverflowingElements = (page, selector) =>
  page
    .locator(selector)
    .evaluateAll((elements) =>
      elements.filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.className),
    );

test('long class names stay distinct, with their ROC areas, precision and recall', async ({ user, page, manager }) => {
  const labels = [...'ABCDEFGHIJ'].map((letter) => `Treatment with the new compound ${letter}`);
  await user.dropFiles({
    name: 'trial.csv',
    contents: createCsv('x,y,arm', 300, (row) => [(row % 10) + (row % 7) / 5, (row * 17) % 23, labels[row % 10]]),
  });
  await user.click('Train on it');
  await user.enterText('Epochs', '20');
  await user.train(1);
  for (const kind of ['confusion', 'roc', 'regions']) {
    const texts = await readPlotTexts(user, kind);
    for (const letter of 'ABCDEFGHIJ')
      assert.ok(
        texts.some((text) => new RegExp(`[ …]${letter}( |$)`).test(text)),
        `${kind}: ${texts}`,
      );
  }
  assert.equal((await readPlotTexts(user, 'roc')).filter((text) => /^[01]\.\d{3}$/.test(text)).length, 10);

  const report = manager.runForReport(await user.readCommand());
  await page.locator('.runs').getByText(formatPercent(report.accuracy)).waitFor();
  await user.click('By class');
  const { label, rows, precision, recall } = report.classes.find((scores) => scores.precision !== null);
  await page
    .getByRole('row', { name: `${label} ${rows} ${formatPercent(precision)} ${formatPercent(recall)}` })
    .waitFor();
});

test('a long simulator name breaks no layout', async ({ user, page }) => {
  const containers = 'main, .split > *, .card';
  await user.openExample('Three spirals');
  await user.openView('Simulators');
  await user.createSimulator('a_simulator_with_a_very_long_name_'.repeat(4));
  assert.deepEqual(await listOverflowingElements(page, containers), []);
  assert.ok((await page.locator('.editor').first().boundingBox()).height > 250);
  await user.click('Train it');
  await user.train(1);
  assert.deepEqual(await listOverflowingElements(page, containers), []);
});

test('the chip shows whole sentences and rounded words, and its keys work after a jump', async ({ user, page }) => {
  const readCycle = async () => Number(await page.locator('[data-cycle]').getAttribute('data-cycle'));
  await page.getByRole('button', { name: 'Inside the chip' }).click();
  await user.waitForCycle(0);
  await user.click('Jump', 'Start of layer 2');
  await user.waitForText('Layer 2 of');
  const layerStart = await readCycle();
  await page.keyboard.press('ArrowLeft');
  await user.waitForCycle(layerStart - 1);
  await page.keyboard.press('Space');
  await user.click('Pause');

  await user.getField('Cycle').fill(String(layerStart - 8));
  await page.keyboard.press('Enter');
  let writeCount = 0;
  for (let cycle = layerStart - 8; cycle < layerStart; cycle++) {
    await user.waitForCycle(cycle);
    const word = (await page.locator('.events').textContent()).match(/write \w+ (-?\d+) at/)?.[1];
    assert.equal(await page.locator('[data-register=written_word]').textContent(), word ?? '');
    assert.deepEqual(await listOverflowingElements(page, '.events'), []);
    writeCount += word ? 1 : 0;
    await page.keyboard.press('ArrowRight');
  }
  assert.ok(writeCount > 0);
  assert.equal(await page.locator('[data-subtractor="0"]').textContent(), '');
});

test('distance mode shows its subtraction', async ({ user, page }) => {
  await user.openExample('Three spirals');
  await user.selectOption('Net', 'Kohonen map');
  await user.enterText('Epochs', '1');
  await user.train(1);
  await user.click('To the board', 'Step the chip');
  await user.waitForCycle(0);
  await user.click('Jump', 'Next results');
  await page.locator('[data-subtractor="0"]', { hasText: '|a − w|' }).waitFor();
});
