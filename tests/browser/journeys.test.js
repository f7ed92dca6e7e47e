// The manager's main journeys, in both browsers. Results must equal those of the command that the page shows.

import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { SAND, startHub, startProcess } from './harness/processes.js';
import { createSuite, formatPercent } from './harness/suite.js';

const test = createSuite(['chromium', 'firefox']);

test('two clicks train an example, and the command gives the same model', async ({ user, manager }) => {
  await user.openExample('Handwritten digits');
  await user.train(1);
  for (const kind of ['curve', 'weights', 'confusion', 'roc']) await user.waitForPlot(kind);
  const model = await user.download('Export', 'SAND model');
  rmSync(manager.resolvePath('digits-mlp-1.sand'));
  const report = manager.runForReport(await user.readCommand('sand train'));
  assert.deepEqual(manager.readFile('digits-mlp-1.sand'), model);
  assert.equal(await user.readMetric('accuracy, held-out rows'), formatPercent(report.validation.accuracy));

  const onnx = await user.download('Export', 'ONNX');
  manager.runCommand(await user.readCommand('sand export'));
  assert.deepEqual(manager.readFile('digits-mlp-1.onnx'), onnx);
  assert.match(String(await user.download('Save Weights as SVG')), /^<svg [^]*<image [^>]*data:image\/png/);
  await user.click('Inside');
  await user.waitForPlot('activations');
});

test('a run is paused, stepped, stopped and resumed, and outlasts its tab', async ({ user, openTab }) => {
  await user.openExample('Three spirals');
  await user.enterText('Epochs', '2000');
  await user.selectOption('Pace', '1 epoch a second');
  await user.click('Train');
  await user.waitForPlot('regions');
  await user.click('Pause');
  await user.waitForState('paused');
  const epochCount = Number(await user.readMetric('epochs'));
  await user.click('One epoch');
  await user.waitForMetric('epochs', String(epochCount + 1));

  const tab = await openTab('#train');
  await user.page.close();
  await tab.waitForState('paused');
  await tab.click('Stop');
  await tab.waitForState('stopped');
  await tab.click('Go on');
  await tab.waitForState('running');
  await tab.page.reload();
  await tab.waitForState('running');
  await tab.click('Stop', 'Delete', 'Undo');
  await tab.waitForState('stopped');
  assert.ok(Number(await tab.readMetric('epochs')) > epochCount);
});

test('a dropped table is read, its names stay text, and its target can be chosen', async ({ user, page, manager }) => {
  const markup = '<img src=x onerror=alert(1)>';
  const formatRow = (_, row) => `${row % 7},5;${['<b>low</b>', 'high'][row % 2]};${(row * 37) % 101},25`;
  const lines = [`size;${markup};weight`, ...Array.from({ length: 3000 }, formatRow)];
  await user.dropFiles({ name: `${markup}.csv`, contents: lines.join('\r\n') });
  await user.waitForHeading(`${markup}.csv`);
  await user.selectOption('Target', markup);
  assert.equal(manager.runForReport(await user.readCommand('--target')).classes, 2);
  await page.getByRole('region', { name: 'Rows' }).evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await page.getByRole('row', { name: '3,000 3.5 high 65.25' }).waitFor();
  await user.click('Train on it');
  await user.enterText('Epochs', '2');
  await user.train(1);
  await (await user.waitForPlot('confusion')).getByText('<b>low</b>').first().waitFor();
  assert.equal(await page.locator('main img, main b').count(), 0);
});

test('a simulator is copied, corrected, given an interface, trained, exported and restored', async ({
  user,
  page,
  manager,
}) => {
  await user.openExample('Three spirals');
  await user.openView('Simulators');
  await user.click('Copy…', 'Copy', 'my-backprop.run');
  const editor = page.getByRole('textbox', { name: 'my-backprop.run' });
  const script = (await editor.inputValue()).replace(
    'interface is',
    `interface is
    menu "Mine" is dialogue "Quick" sets epochs; action "Level" do Out.bias := 7; end; end;
    panel "Own" is value "Largest bias" of max(Out.bais); end;`,
  );
  await editor.fill(script);
  assert.equal(await page.locator('.error-token').textContent(), 'bais');
  await user.waitForText('did you mean `bias`');
  await editor.fill(script.replace('bais', 'bias'));
  await user.waitForText('No errors');
  await user.click('Rename…');
  await user.enterText('Name', 'mine');
  await user.click('Rename');
  await user.waitForHeading('mine');
  assert.match(String(await user.download('Export', 'C++ class')), /class Backprop/);

  await user.click('Save and train', 'Mine', 'Quick…');
  await page.getByLabel('epochs: Passes').fill('3');
  await user.click('Set');
  await user.train(1);
  const state = await user.download('Export', 'Learned state');
  manager.runCommand(await user.readCommand('--save spirals-mine-1.state'));
  assert.deepEqual(manager.readFile('spirals-mine-1.state'), state);
  assert.equal(await user.readMetric('epochs'), '3');
  await user.click('Mine', 'Level');
  await page.locator('[data-kind=value]').getByText('7', { exact: true }).waitFor();

  await user.openView('Simulators');
  await user.waitForHeading('mine');
  await user.click('Delete');
  await user.waitForText('Deleted mine.connect');
  assert.ok(!existsSync(manager.resolvePath('mine.run')));
  await user.click('Undo');
  await user.waitForHeading('mine');
});

test("cross-validation in parallel lists each host's folds, and scores as it does alone", async ({
  user,
  page,
  manager,
  context,
}) => {
  const hubUrl = await startHub(context);
  const workerArguments = ['worker', '--hub', hubUrl, '--no-secret', '--name', 'second-host'];
  const worker = await startProcess(SAND, workerArguments, { pattern: /./, stream: 'stderr' });
  context.after(() => worker.stop());
  await user.openExample('Three spirals');
  await user.openView('Cross-validate');
  await user.enterText('Folds', '30');
  await user.enterText('Epochs', '300');
  await page.getByRole('switch', { name: 'Run in parallel' }).check();
  await user.enterText("Hub's address", hubUrl);
  await user.click('Cross-validate');
  await user.waitForState('finished');
  await page.locator('.hosts').getByText('second-host').waitFor();
  await user.waitForPlot('confusion');
  assert.equal(new Set(await page.locator('.folds span').allTextContents()).size, 30);
  const localReport = manager.runForReport((await user.readCommand()).replace(/--hub \S+ --no-secret/, ''));
  assert.equal(await user.readMetric('accuracy, held-out rows'), formatPercent(localReport.accuracy));
});

test('an ONNX model is run, swept and scaled as on the command line', async ({ user, manager }) => {
  await user.openView('Board');
  await user.click('Use the digits example');
  await user.waitForText('16 bits are enough');
  const report = manager.runForReport(await user.readCommand('sand run'));
  assert.equal(await user.readMetric('cycles'), report.cycles.toLocaleString('en'));
  assert.equal(await user.readMetric('accuracy, 16-bit'), formatPercent(report.accuracy));
  for (const [tab, title, fileName] of [
    ['Sweep', 'The model on other boards', 'sweep.svg'],
    ['Scaling', 'Training split over many nodes', 'scale.svg'],
  ]) {
    const plot = await user.download(tab, `Save ${title} as SVG`);
    manager.runCommand(await user.readCommand(fileName));
    assert.deepEqual(manager.readFile(fileName), plot);
  }
});

test('the chip steps both ways by keyboard, and shows the registers of the trace', async ({ user, page, manager }) => {
  const readRegister = (name) => page.locator(`[data-register="${name}"]`).last().textContent();
  await page.getByRole('button', { name: 'Inside the chip' }).press('Enter');
  await user.waitForCycle(0);
  await user.getField('Cycle').fill('127');
  await user.getField('Cycle').press('Enter');
  await user.waitForCycle(127);
  const activation = await readRegister('chip0.pe0.activation');
  const product = await readRegister('chip0.pe1.product');
  const trace = manager.runCommand(
    `${(await user.readCommand()).replace('trace.txt', '-')} --signals chip0.pe1.product`,
  );
  assert.equal(trace.trim().split('\n').at(-1).trim().split(/\s+/)[1], product);
  await page.keyboard.press('ArrowRight');
  await user.waitForCycle(128);
  assert.equal(await readRegister('chip0.pe1.activation'), activation);
  await page.keyboard.press('ArrowLeft');
  await user.waitForCycle(127);
  assert.equal(await readRegister('chip0.pe1.product'), product);

  assert.match(String(await user.download('Export', 'Waveform…', 'Download')), /\$var .* accumulator0/);
  await user.click('Play');
  await page.waitForFunction(() => document.querySelector('[data-cycle]').dataset.cycle > 129);
});

test(
  'errors appear as messages, and the page keeps working',
  async ({ user, manager }) => {
    // Far more than the socket's buffers hold, so the refusal comes while the browser is still sending.
    await user.dropFiles({ name: 'notes.docx', contents: 'text'.repeat(16_000), repeatCount: 1000 });
    await user.waitForAlert('must end in');
    await user.openExample('Three spirals');
    await user.enterText('Hidden layers', 'many');
    await user.click('Train');
    await user.waitForAlert('must be a whole number');
    await user.dropFiles({ name: 'broken.onnx', contents: 'not a model' });
    await user.waitForAlert('broken.onnx');
    manager.writeFile('.mind/settings.json', '{');
    await user.openView('Data');
    await user.waitForText('.mind/settings.json is damaged');
    await manager.stop();
    await user.openView('Files');
    await user.waitForAlert('does not answer');
  },
  { expectedError: /must be a whole number/ },
);
