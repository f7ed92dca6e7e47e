// Continues a run. If the settings or the source have changed since it started, asks which to use.

import { callApi } from '../app/api.js';
import { listFileNames } from '../app/directory.js';
import { createElement } from '../app/dom.js';
import { createTable } from '../app/layout.js';
import { createWarningBox } from '../app/messages.js';
import { SETTING_CONTROLS } from '../app/navigation.js';
import { openDialog } from './dialogs.js';
import { openSimulator } from './draft.js';
import { NET_ID_PREFIX, NETS } from './recipe-form.js';
import { getRunParameters, isKnownLearner } from './run-form.js';

/** The label of the field that sets the option `name` of the learner `learnerId`. @param {string} name @param {string} learnerId */
function getOptionLabel(name, learnerId) {
  const { mainFields = [], moreFields = [] } = NETS[learnerId] ?? {};
  return [...mainFields, ...moreFields].find(({ key }) => key === name)?.label ?? SETTING_CONTROLS[name]?.label ?? name;
}

/**
 * @param {object} options
 * @param {import('../app/types.js').RunStatus} options.status
 * @param {number | null} [options.pace] the limit on epochs a second
 * @param {import('../app/types.js').FoldOptions} [options.folds] the form's values, for a cross-validation
 * @param {(id: number) => unknown} options.onResumed gets the id of the run that does the work, which may be a new one
 */
export async function resumeRun({ status, pace, folds, onResumed }) {
  const { id, table, request } = status;
  const { simulator, net } = request.learner;
  const learnerId = simulator?.id ?? `${NET_ID_PREFIX}${net?.net ?? 'mlp'}`;
  const resume = async (/** @type {object | undefined} */ parameters) =>
    onResumed(await callApi('run/resume', { id, parameters, pace, hub: folds?.hub }));
  // Without its table or its simulator in the directory, there are no other settings than the run's own.
  if (!listFileNames('table').includes(table) || !isKnownLearner(learnerId)) return resume(undefined);

  const parameters = { ...(await getRunParameters(table, learnerId)), folds };
  const { differences, keeps_weights: keepsWeights } = await callApi('run/compare', { id, parameters });
  const hasDraft =
    simulator !== undefined && status.state !== 'paused' && (await openSimulator(simulator.id)).draft !== null;
  if (differences.length === 0 && !hasDraft) return resume(undefined);

  const draftWarning = hasDraft && createWarningBox(`${learnerId} has unsaved edits. A run uses the saved text.`);
  const keepAction = { label: "Keep the run's settings", onSelect: () => resume(undefined) };
  if (differences.length === 0)
    return openDialog(`Continue run ${id}`, draftWarning, { ...keepAction, label: 'Use the saved text' });
  const rows = differences.map((difference) => [
    getOptionLabel(difference.name, learnerId),
    difference.old_value ?? 'default',
    difference.new_value ?? 'default',
  ]);
  const effect = `The current settings start a new run, ${keepsWeights ? `from the weights of run ${id}` : 'from scratch'}.`;
  return openDialog(
    `The settings have changed since run ${id}`,
    [createTable(['Setting', `Run ${id}`, 'Current'], rows), createElement('p', {}, effect), draftWarning],
    { label: 'Use the current settings', onSelect: () => resume(parameters) },
    keepAction,
  );
}
