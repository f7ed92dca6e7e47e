// What a user does on the manager's page and reads from it.

import { readFileSync } from 'node:fs';

export class PageDriver {
  constructor(page) {
    this.page = page;
  }

  getButton(name) {
    return this.page.getByRole('button', { name, exact: true });
  }

  getField(label) {
    // A select's label has the text of its options too.
    return this.page
      .locator('label', { has: this.page.locator('> span').getByText(label, { exact: true }) })
      .locator('input, select');
  }

  /** Clicks the buttons `names` in turn. */
  async click(...names) {
    for (const name of names) await this.getButton(name).click();
  }

  /** Types `text` into a field, and leaves it. */
  async enterText(label, text) {
    await this.getField(label).fill(text);
    await this.getField(label).blur();
  }

  selectOption(label, optionLabel) {
    return this.getField(label).selectOption({ label: optionLabel });
  }

  async openView(name) {
    await this.page.getByRole('link', { name, exact: true }).click();
    await this.page.locator('nav [aria-current]', { hasText: name }).waitFor();
    await this.waitUntilIdle();
  }

  /** Opens one of the first view's examples that lead to the Train view. */
  async openExample(title) {
    await this.page.getByRole('button', { name: title }).click();
    await this.waitForText('Ready to train');
  }

  /** Creates a simulator from the starter, in the Simulators view. */
  async createSimulator(name) {
    await this.click('New simulator…');
    await this.enterText('Name', name);
    await this.click('Create');
    await this.waitForHeading(name);
  }

  /** Starts a run of the Train view's form, and waits until run `id` has finished. */
  async train(id) {
    await this.click('Train');
    await this.waitForRun(id, 'finished');
  }

  /** Drops files on the page. Each has a `name` and `contents`, which are repeated `repeatCount` times. */
  async dropFiles(...files) {
    const encodedFiles = files.map((file) => ({ ...file, contents: Buffer.from(file.contents).toString('latin1') }));
    await this.page.locator('.view').waitFor();
    await this.page.evaluate((descriptions) => {
      const dataTransfer = new DataTransfer();
      for (const { name, contents, repeatCount = 1 } of descriptions) {
        const bytes = Uint8Array.from(contents, (character) => character.charCodeAt(0));
        dataTransfer.items.add(new File(Array(repeatCount).fill(bytes), name));
      }
      dispatchEvent(new DragEvent('drop', { dataTransfer, cancelable: true }));
    }, encodedFiles);
  }

  /** Clicks the buttons `names`, and returns the file that the last one downloads. */
  async download(...names) {
    // Playwright reports no downloads of a stock Firefox.
    if (this.page.context().browser().browserType().name() === 'firefox') return this.#interceptDownload(names);
    const download = this.page.waitForEvent('download');
    await this.click(...names);
    return readFileSync(await (await download).path());
  }

  /** Clicks the buttons `names`, and returns the bytes that the page then hands to the browser as a file. */
  async #interceptDownload(names) {
    await this.page.evaluate(() => {
      const { createObjectURL } = URL;
      window.downloadedBlob = undefined;
      URL.createObjectURL = (blob) => {
        URL.createObjectURL = createObjectURL;
        window.downloadedBlob = blob;
        return createObjectURL(blob);
      };
    });
    await this.click(...names);
    await this.page.waitForFunction(() => window.downloadedBlob !== undefined);
    const base64 = await this.page.evaluate(async () =>
      btoa(Array.from(await window.downloadedBlob.bytes(), (byte) => String.fromCharCode(byte)).join('')),
    );
    return Buffer.from(base64, 'base64');
  }

  waitUntilIdle() {
    return this.page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  }

  waitForText(text) {
    return this.page.getByText(text).first().waitFor();
  }

  waitForHeading(name) {
    return this.page.getByRole('heading', { name, exact: true }).waitFor();
  }

  waitForAlert(text) {
    return this.page.getByRole('alert').getByText(text).first().waitFor();
  }

  waitForState(state) {
    return this.page.locator('h1 + .badge', { hasText: state }).waitFor();
  }

  async waitForRun(id, state) {
    await this.page.locator('.runs [aria-current]', { hasText: new RegExp(`^${id} ·`) }).waitFor();
    await this.waitForState(state);
  }

  /** The plot of the monitor of `kind`, once it is visible. */
  async waitForPlot(kind) {
    const plot = this.page.locator(`[data-kind=${kind}] svg:not(.loading)`).first();
    await plot.waitFor();
    return plot;
  }

  waitForCycle(cycle) {
    return this.page.locator(`[data-cycle="${cycle}"]`).waitFor();
  }

  /** The large value above `label`. */
  getMetric(label) {
    return this.page.locator('.metrics div', { has: this.page.getByText(label, { exact: true }) }).locator('dd');
  }

  readMetric(label) {
    return this.getMetric(label).textContent();
  }

  waitForMetric(label, value) {
    return this.getMetric(label).getByText(value, { exact: true }).waitFor();
  }

  /** The command in the footer, once it contains `text`. */
  readCommand(text = 'sand') {
    return this.page.locator('#command', { hasText: text }).textContent();
  }
}
