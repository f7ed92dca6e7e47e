// The card above a run's monitors: its name, state, buttons, metrics and messages.

import { createChangeFilter, createElement, setChildren } from '../app/dom.js';
import { formatCount } from '../app/format.js';
import { createBadge, createCard, createDisclosure, createMetrics, createRow } from '../app/layout.js';
import { createErrorBox, createNoteList, createWarningBox } from '../app/messages.js';

/** @param {import('../app/types.js').RunSummary} run */
export const describeRun = ({ learner, table, targets }) =>
  `${learner} on ${table}${targets.length > 0 ? `, target ${targets.join(', ')}` : ''}`;

export function createRunHeading() {
  const title = createElement('div', 'row run-title');
  const buttons = createRow();
  const metrics = createElement('div', 'grow');
  const notes = createElement('div');
  const messages = createElement('div', 'stack slot');
  const connectionError = createElement('div', 'slot');
  const progressBar = createElement('div');
  const meter = createElement('div', 'meter', progressBar);
  const ifStateChanged = createChangeFilter();
  const ifMessagesChanged = createChangeFilter();

  return {
    element: createCard(
      createRow(title, buttons),
      createElement('div', 'row ends', metrics, notes),
      messages,
      connectionError,
      meter,
    ),

    /**
     * Redraws only the parts that have changed, so that a button keeps its focus and an open menu stays open.
     * @param {import('../app/types.js').PollResponse} response
     * @param {{metrics: Parameters<typeof createMetrics>[0], createButtons: () => import('../app/dom.js').Content[]}} parts
     */
    render({ status, warnings }, parts) {
      ifStateChanged([status.id, status.state, describeRun(status)], () => {
        setChildren(title, createElement('h1', {}, describeRun(status)), createBadge(status.state, status.state));
        setChildren(buttons, parts.createButtons());
      });
      ifMessagesChanged([status.id, status.notes, status.error, warnings], () => {
        const noteList = createNoteList(status.notes, status.table);
        setChildren(notes, noteList && createDisclosure(formatCount(status.notes.length, 'note'), noteList));
        const warningBoxes = warnings
          .filter((warning) => warning !== status.error)
          .map((warning) => createWarningBox(warning));
        setChildren(messages, status.error && createErrorBox(status.error, status.table), warningBoxes);
      });
      setChildren(metrics, createMetrics(parts.metrics));
      setChildren(connectionError);
      meter.hidden = status.share === null || status.state === 'finished';
      progressBar.style.scale = `${status.share ?? 0} 1`;
    },

    /** Says that what is shown may be out of date, until the next `render`. @param {unknown} error */
    showPollError(error) {
      if (!connectionError.hasChildNodes()) setChildren(connectionError, createErrorBox(error));
    },
  };
}
