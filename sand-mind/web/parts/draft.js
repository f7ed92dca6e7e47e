// The edits of one simulator. Each is stored in the directory as a draft at once; only `save` changes the source files.

import { callApi } from '../app/api.js';
import { offerUndo } from '../app/directory.js';
import { createTaskQueue } from '../app/tasks.js';

/** The requests about drafts, which must arrive in order even across views. */
const enqueue = createTaskQueue();

/** Returns the simulator `id`, once the server has stored every edit made so far. @param {string} id */
export const openSimulator = (id) => enqueue(() => callApi('simulator/open', { id }));

export class DraftSession {
  /** The network's and the run script's text in the editor. @type {string[]} */
  texts;
  /** The saved texts that the edits started from. @type {string[]} */
  #baseTexts;
  /** That of the stored draft which this tab last read or wrote. @type {object | null} */
  #revision;
  #id;
  #isStored = true;

  /** @param {string} id @param {import('../app/types.js').OpenedSimulator} simulator */
  constructor(id, { sources, draft, revision }) {
    this.#id = id;
    this.#baseTexts = draft?.base_texts ?? sources.map(({ text }) => text);
    this.texts = [...(draft?.texts ?? this.#baseTexts)];
    this.#revision = revision;
  }

  get hasEdits() {
    return this.texts.some((text, index) => text !== this.#baseTexts[index]);
  }

  /** Whether closing the tab would lose nothing. */
  get isStored() {
    return this.#isStored;
  }

  /** Replaces the text of the file at `index`, and stores the draft. @param {number} index @param {string} text */
  edit(index, text) {
    // A text area turns every line end into a line feed.
    this.texts[index] = this.#baseTexts[index].includes('\r\n') ? text.replaceAll('\n', '\r\n') : text;
    this.#isStored = false;
    return this.store();
  }

  /** Resolves once the server has stored every edit made so far. */
  store() {
    return enqueue(() => this.#writeDraft());
  }

  async #writeDraft() {
    if (this.#isStored) return;
    const draft = { texts: [...this.texts], base_texts: this.#baseTexts };
    const { revision, displaced } = await callApi('simulator/write-draft', {
      id: this.#id,
      draft,
      known_revision: this.#revision,
    });
    this.#revision = revision;
    this.#isStored = draft.texts.every((text, index) => text === this.texts[index]);
    if (displaced) offerUndo('Another tab had unsaved edits of this simulator. They are in the trash.', displaced);
  }

  /** Writes the edits to the source files. */
  save() {
    return enqueue(async () => {
      await this.#writeDraft();
      if (!this.hasEdits) return;
      const texts = [...this.texts];
      await callApi('simulator/save', { id: this.#id, draft: { texts, base_texts: this.#baseTexts } });
      this.#baseTexts = texts;
    });
  }

  /** Moves the edits to the trash, and offers to restore them. */
  discard() {
    return enqueue(async () => {
      // Another tab may have saved or discarded the stored draft.
      this.#isStored = false;
      await this.#writeDraft();
      offerUndo('Reverted to the saved text.', await callApi('simulator/discard-draft', { id: this.#id }));
    });
  }
}
