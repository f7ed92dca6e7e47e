// The Train view: the form that starts a run, and the run's live monitors.

import { callApi } from '../app/api.js';
import { getSelectedFile } from '../app/directory.js';
import { setChildren } from '../app/dom.js';
import { exportFile } from '../app/downloads.js';
import { createButton, createField, createOptions, createSelect, setFormValue } from '../app/inputs.js';
import { createEmptyState, createSplit } from '../app/layout.js';
import { showView } from '../app/navigation.js';
import { getSettings, selection } from '../app/settings.js';
import { createMenu } from '../parts/dialogs.js';
import { resumeRun } from '../parts/resume.js';
import { createNoTableState, createRunForm } from '../parts/run-form.js';
import { createRunPane, isActive } from '../parts/run-pane.js';

/** @typedef {import('../app/types.js').RunStatus} RunStatus */

/** @type {import('../app/inputs.js').SelectOption[]} */
const PACES = [
  ['', 'Full speed'],
  ['30', '30 epochs a second'],
  ['8', '8 epochs a second'],
  ['1', '1 epoch a second'],
];

/** The buttons that use what a run has learned. @param {RunStatus} status */
function createResultButtons({ id, table, request }) {
  // The server checks that the file still holds what this run learned.
  const locateOutput = () => callApi('run/output', { id });
  const exportOutput = async () => exportFile('file', { name: await locateOutput() });
  const curvesAction = { label: 'Curves, as CSV', onSelect: () => exportFile('run_curves', { id }) };
  if (request.learner.simulator) {
    const classAction = { label: 'C++ class', onSelect: () => exportFile('run_class', { id }) };
    return [createMenu('Export', [{ label: 'Learned state', onSelect: exportOutput }, classAction, curvesAction])];
  }
  async function openOnBoard() {
    Object.assign(selection, { model: await locateOutput(), table, boardTab: 'results' });
    showView('board');
  }
  const onnxAction = { label: 'ONNX', onSelect: async () => exportFile('onnx', { model: await locateOutput() }) };
  return [
    createButton('To the board', openOnBoard),
    createMenu('Export', [{ label: 'SAND model', onSelect: exportOutput }, onnxAction, curvesAction]),
  ];
}

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  if (!getSelectedFile('table')) return setChildren(root, createNoTableState());
  const paceSelect = createSelect(PACES, getSettings('run').pace, changePace);
  const getPace = () => Number(paceSelect.value) || null;
  /** While a change of the pace is on its way, a poll may still report the old one. */
  let pendingPaceCount = 0;

  /** @param {string} value */
  async function changePace(value) {
    setFormValue(getSettings('run'), 'pace', value);
    pendingPaceCount++;
    await runPane.sendCommand({ set_pace: getPace() }).finally(() => pendingPaceCount--);
  }

  /** Makes the field show the pace of an active run, which another tab or an earlier choice may have set. @param {RunStatus} status */
  function showPace(status) {
    if (!isActive(status) || pendingPaceCount > 0 || status.pace === getPace()) return;
    const value = String(status.pace ?? '');
    if (!PACES.some(([listed]) => listed === value))
      paceSelect.append(...createOptions([[value, `${value} epochs a second`]]));
    paceSelect.value = value;
  }

  /** @param {RunStatus} status */
  function createButtons(status) {
    const { state } = status;
    const pause = () => runPane.sendCommand('pause');
    const resume = () => resumeRun({ status, pace: getPace(), onResumed: runPane.openRun });
    const resumeLabel = state === 'finished' ? 'Train further' : 'Go on';
    return [
      state === 'paused' &&
        createButton('One epoch', () => runPane.sendCommand('step_epoch'), { 'data-repeatable': true }),
      createButton(state === 'running' ? 'Pause' : resumeLabel, state === 'running' ? pause : resume, {
        'data-focus-key': 'main',
      }),
      ...(state === 'stopped' || state === 'finished' ? createResultButtons(status) : []),
    ];
  }

  /** @param {string} simulatorId @param {string} title */
  function executeAction(simulatorId, title) {
    if (runPane.getStatus()?.request.learner.simulator?.id === simulatorId)
      return runPane.sendCommand({ execute_action: title });
    throw new Error(`"${title}" changes an existing network. Train ${simulatorId} first, or choose one of its runs.`);
  }

  const advice =
    'Press Train, and the monitors appear here. Small tables take only a moment, so choose a slower pace to watch the net learn.';
  const placeholder = createEmptyState('Ready to train', advice);
  const runPane = createRunPane(
    { selectionKey: 'trainRun', unit: 'epochs', placeholder, createButtons, onStatus: showPace },
    signal,
  );
  const { form, previewCommand } = await createRunForm({
    submitLabel: 'Train',
    extraFields: [createField('Pace', paceSelect)],
    onSubmit: async (parameters) => runPane.openRun(await callApi('run/start', { parameters, pace: getPace() })),
    onAction: executeAction,
  });
  setChildren(root, createSplit([form, runPane.list], runPane.pane));
  return (await runPane.openSelectedRun()) || previewCommand();
}
