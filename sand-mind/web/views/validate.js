// The Cross-validate view: folds on this computer, or on a hub's workers.

import { callApi } from '../app/api.js';
import { getSelectedFile } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { formatInteger, formatPercent, formatSignificant, parseInteger } from '../app/format.js';
import { createButton, createCheckbox, createTextField, setFormValue } from '../app/inputs.js';
import {
  createBadge,
  createCard,
  createEmptyState,
  createHint,
  createPairs,
  createSplit,
  createStack,
} from '../app/layout.js';
import { getSettings } from '../app/settings.js';
import { createFileButton } from '../app/upload.js';
import { resumeRun } from '../parts/resume.js';
import { createNoTableState, createRunForm } from '../parts/run-form.js';
import { createRunPane } from '../parts/run-pane.js';

/** @typedef {import('../app/types.js').RunStatus} RunStatus */

/** Only this many of a host's latest folds are listed. */
const MAX_LISTED_FOLD_COUNT = 60;

/** A secret that the user has entered. It is never stored, and lasts as long as the tab. @type {Record<string, string>} */
const enteredSecret = {};

/** @returns {import('../app/types.js').FoldOptions} */
function getFoldOptions() {
  const values = getSettings('folds');
  const hub = {
    url: values.hub ?? '',
    secret: enteredSecret.secret_file,
    has_usual_secret: Boolean(values.usesDefaultSecret),
  };
  return {
    count: parseInteger(values.folds ?? '10', 'Folds'),
    repeats: parseInteger(values.repeats ?? '1', 'Repeats'),
    hub: values.isParallel ? hub : undefined,
  };
}

function createSecretFields() {
  const field = createTextField("Hub's secret", enteredSecret, 'secret_file', {
    type: 'password',
    placeholder: 'none',
    'data-setting': 'secret_file no_secret',
  });
  /** A password input cannot hold the line breaks of the file, so it only shows that there is a secret. @param {File[]} files */
  async function loadSecretFile([file]) {
    enteredSecret.secret_file = await file.text();
    /** @type {HTMLInputElement} */ (field.control).value = enteredSecret.secret_file;
  }
  return createStack(field, createFileButton('Load hub.secret…', loadSecretFile));
}

function createFoldFields() {
  const values = getSettings('folds');
  /** A checkbox for `values[key]`. @param {string} label @param {string} key @param {import('../app/dom.js').Attributes} attributes */
  function createToggle(label, key, attributes) {
    /** @param {boolean} isChecked */
    function onChange(isChecked) {
      setFormValue(values, key, isChecked ? 'yes' : '');
      updateVisibility();
    }
    return createElement('label', 'inline', createCheckbox(Boolean(values[key]), onChange, attributes), label);
  }
  const secretFields = createSecretFields();
  const hubFields = createStack(
    createTextField("Hub's address", values, 'hub', { placeholder: 'nats://host:4222' }),
    createToggle('Secret from ~/.config/sand', 'usesDefaultSecret', { 'data-setting': 'secret_file no_secret' }),
    secretFields,
    createHint(
      'Start ',
      createElement('code', {}, 'sand hub'),
      ' once, and ',
      createElement('code', {}, 'sand worker'),
      ' on each host.',
    ),
  );
  function updateVisibility() {
    hubFields.hidden = !values.isParallel;
    secretFields.hidden = Boolean(values.usesDefaultSecret);
  }
  updateVisibility();
  return [
    createPairs(
      createTextField('Folds', values, 'folds', { placeholder: '10' }),
      createTextField('Repeats', values, 'repeats', { placeholder: '1' }),
    ),
    createToggle('Run in parallel', 'isParallel', { role: 'switch', 'data-setting': 'hub secret_file no_secret' }),
    hubFields,
  ];
}

/** @param {RunStatus} status */
function createFoldsByHost({ folds }) {
  if (folds.length === 0) return [createHint('None yet.')];
  return [...Map.groupBy(folds, ({ host }) => host ?? 'This computer')].flatMap(([host, hostFolds]) => {
    const numbers = hostFolds.slice(-MAX_LISTED_FOLD_COUNT).map(({ number }) => createElement('span', {}, number));
    return [
      createElement('div', {}, host, ' ', createBadge(formatInteger(hostFolds.length))),
      createElement('div', 'folds', hostFolds.length > MAX_LISTED_FOLD_COUNT && '…', numbers),
    ];
  });
}

/** @param {RunStatus} status */
function listMetrics({ report }) {
  if (!report) return [];
  const spread = report.classes ? formatPercent(report.spread) : formatSignificant(report.spread, 2);
  return [
    { value: `± ${spread}`, label: 'between folds' },
    report.classes
      ? { value: formatSignificant(report.kappa), label: 'kappa' }
      : { value: formatSignificant(report.rmse), label: 'RMSE' },
  ];
}

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  if (!getSelectedFile('table')) return setChildren(root, createNoTableState());
  const hosts = createElement('div', 'hosts');
  /** @param {RunStatus} status @returns {import('../app/dom.js').Content[]} */
  function createButtons(status) {
    const resume = () => resumeRun({ status, folds: getFoldOptions(), onResumed: runPane.openRun });
    return [(status.state === 'stopped' || status.state === 'failed') && createButton('Go on', resume)];
  }
  const runPane = createRunPane(
    {
      selectionKey: 'validateRun',
      unit: 'folds',
      placeholder: createEmptyState(
        'How well does it generalise?',
        'Cross-validation trains a net for each fold, and scores it on the rows that it did not see.',
      ),
      details: createCard(createElement('h2', {}, 'Finished folds, by host'), hosts),
      listMetrics,
      createButtons,
      onStatus: (status) => setChildren(hosts, createFoldsByHost(status)),
    },
    signal,
  );
  const { form, previewCommand } = await createRunForm({
    submitLabel: 'Cross-validate',
    extraFields: createFoldFields(),
    getExtraParameters: () => ({ folds: getFoldOptions() }),
    onSubmit: async (parameters) => runPane.openRun(await callApi('run/start', { parameters })),
  });
  setChildren(root, createSplit([form, runPane.list], runPane.pane));
  return (await runPane.openSelectedRun()) || previewCommand();
}
