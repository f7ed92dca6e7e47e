// What the Train and Cross-validate views share: the list of runs, and one run that is kept current by polling.

import { callApi } from '../app/api.js';
import { directory, offerUndo, reloadDirectory } from '../app/directory.js';
import { createChangeFilter, createElement, setChildren } from '../app/dom.js';
import { formatDuration, formatInteger } from '../app/format.js';
import { createButton, createListEntry } from '../app/inputs.js';
import { createBadge, createCard, createStack } from '../app/layout.js';
import { showCommand } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { NO_RUN, selection } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { createMonitorPanels } from './monitor-panels.js';
import { createRunHeading, describeRun } from './run-heading.js';
import { formatScore } from './scores.js';

/** @typedef {import('../app/types.js').RunStatus} RunStatus */
/**
 * How a view differs from the other.
 * @typedef {object} RunViewOptions
 * @property {'trainRun' | 'validateRun'} selectionKey holds the id of the run that is shown, or `NO_RUN`
 * @property {string} unit what a run counts
 * @property {HTMLElement} placeholder is shown while no run is
 * @property {HTMLElement} [details] is shown between the heading and the monitors
 * @property {(status: RunStatus) => import('../app/layout.js').Metric[]} [listMetrics] those after the primary one
 * @property {(status: RunStatus) => import('../app/dom.js').Content[]} createButtons those before Stop and Delete
 * @property {(status: RunStatus) => unknown} onStatus is called after each poll
 */
/**
 * @typedef {object} ShownRun
 * @property {number} id
 * @property {ReturnType<typeof createMonitorPanels>} panels
 * @property {RunStatus} [status]
 * @property {{queryJson: string, version: number}} [drawn] what its plots show
 */

/** A run is polled often while it is young, slowed or just commanded, and otherwise left to work. */
const FAST_POLL_INTERVAL_MS = 70;
const SLOW_POLL_INTERVAL_MS = 2000;
const RETRY_INTERVAL_MS = 1000;
const YOUNG_RUN_SECONDS = 0.6;

/** @param {import('../app/types.js').RunSummary} run */
export const isActive = ({ state }) => state === 'running' || state === 'paused';

/** @param {import('../app/types.js').RunListEntry} run */
function createRunDetail({ state, scores }) {
  if (scores.length === 0) return createBadge(state, state);
  const { name, value, label } = formatScore(scores[0]);
  return createElement(
    'span',
    { class: 'badge finished', title: label },
    scores[0].metric === 'accuracy' ? value : `${name} ${value}`,
  );
}

/** @param {RunViewOptions} options @param {AbortSignal} signal stops the polling */
export function createRunPane(options, signal) {
  const listRuns = () =>
    directory.runs.filter((run) => (run.output === null) === (options.selectionKey === 'validateRun'));
  const pane = createStack();
  const entries = createElement('div', 'list runs');
  const list = createCard(createElement('h3', {}, 'Runs'), entries);
  const heading = createRunHeading();
  const ifListChanged = createChangeFilter();
  /** @type {ShownRun | undefined} */
  let shownRun;
  let pollTimer = 0;
  /** In the time of `performance.now()`. */
  let fastPollingEnd = 0;

  function renderList() {
    const runs = listRuns();
    ifListChanged([runs.map((run) => [run.id, run.state, run.targets, run.scores]), shownRun?.id], () => {
      const createEntry = (/** @type {typeof runs[0]} */ run) =>
        createListEntry({
          name: `${run.id} · ${describeRun(run)}`,
          detail: createRunDetail(run),
          isSelected: run.id === shownRun?.id,
          onSelect: () => openRun(run.id),
        });
      list.hidden = runs.length === 0;
      setChildren(entries, runs.map(createEntry));
    });
  }

  /** Stop and Delete are always both there, so that neither appears under a pointer that was aimed at the other. @param {RunStatus} status */
  function createButtons(status) {
    async function deleteRun() {
      offerUndo(`Deleted run ${status.id}.`, await callApi('run/delete', { id: status.id }));
      showView();
    }
    return [
      ...options.createButtons(status),
      createButton('Stop', () => sendCommand('stop'), { disabled: !isActive(status) }),
      createButton('Delete', deleteRun, { disabled: isActive(status) }),
    ];
  }

  /** @param {import('../app/types.js').PollResponse} response */
  function renderStatus(response) {
    const { status, scores } = response;
    const metrics = [
      ...scores.map(formatScore),
      ...(options.listMetrics?.(status) ?? []),
      { value: formatInteger(status.done), label: options.unit },
      { value: formatDuration(status.seconds), label: 'time' },
    ];
    heading.render(response, { metrics, createButtons: () => createButtons(status) });
    Object.assign(directory.runs.find((run) => run.id === status.id) ?? {}, {
      state: status.state,
      targets: status.targets,
      scores,
    });
    renderList();
    options.onStatus(status);
  }

  /** @param {RunStatus} status */
  function getPollInterval({ pace, state, seconds }) {
    const isFast = pace || state === 'paused' || seconds < YOUNG_RUN_SECONDS || performance.now() < fastPollingEnd;
    return isFast ? FAST_POLL_INTERVAL_MS : Math.min(SLOW_POLL_INTERVAL_MS, 1000 * seconds);
  }

  const poll = coalesceCalls(async () => {
    const run = shownRun;
    clearTimeout(pollTimer);
    if (!run || signal.aborted) return;
    const query = run.panels.getQuery();
    const queryJson = JSON.stringify(query);
    const knownVersion = run.drawn?.queryJson === queryJson ? run.drawn.version : undefined;
    const response = await callApi('run/poll', { id: run.id, known_version: knownVersion, ...query }).catch(
      heading.showPollError,
    );
    if (run !== shownRun || signal.aborted) return;
    if (!response) return void (pollTimer = setTimeout(poll, RETRY_INTERVAL_MS));
    const { status, version } = response;
    if (status.command !== run.status?.command) showCommand(status.command);
    run.status = status;
    renderStatus(response);
    // After a change of the panel, another poll is queued already.
    if (run.panels.getQuery().panel === query.panel) {
      run.drawn = { queryJson, version };
      run.panels.render(response);
    }
    if (isActive(status) && !document.hidden) pollTimer = setTimeout(poll, getPollInterval(status));
  });

  /** Polls at once, and often for a while, so that the effect of a command shows without delay. */
  function pollAfterCommand() {
    fastPollingEnd = performance.now() + SLOW_POLL_INTERVAL_MS;
    return poll();
  }

  /** Shows the run `id`, or brings it up to date if it is shown. @param {number} id */
  async function openRun(id) {
    if (id === shownRun?.id) return pollAfterCommand();
    selection[options.selectionKey] = String(id);
    if (!listRuns().some((run) => run.id === id)) await reloadDirectory();
    shownRun = { id, panels: createMonitorPanels(poll) };
    setChildren(pane, heading.element, options.details, shownRun.panels.elements);
    return poll();
  }

  /** Sends a `RunCommand` to the run that is shown. @param {string | object} command */
  async function sendCommand(command) {
    if (!shownRun) return;
    await callApi('run/control', { id: shownRun.id, command });
    await pollAfterCommand();
  }

  const listTimer = setInterval(() => {
    // A failure shows in the heading of the run that is polled, and the next interval tries again.
    if (listRuns().some((run) => isActive(run) && run.id !== shownRun?.id))
      reloadDirectory().then(renderList, () => {});
  }, SLOW_POLL_INTERVAL_MS);
  signal.addEventListener('abort', () => clearInterval(listTimer));
  document.addEventListener('visibilitychange', poll, { signal });

  return {
    pane,
    list,
    openRun,
    sendCommand,
    getStatus: () => shownRun?.status,

    /** Shows the run that was last selected in this view, or else the latest. Returns whether there is one. */
    async openSelectedRun() {
      const selectedId = selection[options.selectionKey];
      const run =
        listRuns().find(({ id }) => String(id) === selectedId) ??
        (selectedId === NO_RUN ? undefined : listRuns().at(0));
      setChildren(pane, options.placeholder);
      renderList();
      if (run) await openRun(run.id);
      return run !== undefined;
    },
  };
}
