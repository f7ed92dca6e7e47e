// Switches views, and leads from a message to the control of the setting that it names.

import { selection } from './settings.js';

/**
 * The control of each setting that the server's messages can name. Its element lists the name in `data-setting`.
 * @type {Record<string, {label: string, view: string, boardTab?: string}>}
 */
export const SETTING_CONTROLS = {
  target: { label: 'Target', view: 'data' },
  task: { label: 'Task', view: 'data' },
  delimiter: { label: 'Delimiter', view: 'data' },
  header: { label: 'Header', view: 'data' },
  decimal: { label: 'Decimal mark', view: 'data' },
  nominal: { label: 'Column type', view: 'data' },
  ignore: { label: 'Left-out columns', view: 'data' },
  include: { label: 'Input columns', view: 'data' },
  scaling: { label: 'Scaling', view: 'data' },
  net: { label: 'Net', view: 'train' },
  hidden: { label: 'Hidden layers', view: 'train' },
  activation: { label: 'Activation', view: 'train' },
  optimizer: { label: 'Optimiser', view: 'train' },
  epochs: { label: 'Epochs', view: 'train' },
  learning_rate: { label: 'Learning rate', view: 'train' },
  validation: { label: 'Validation share', view: 'train' },
  weight_decay: { label: 'Weight decay', view: 'train' },
  momentum: { label: 'Momentum', view: 'train' },
  loss: { label: 'Loss', view: 'train' },
  stop_error: { label: 'Stop at error', view: 'train' },
  class_weights: { label: 'Class weights', view: 'train' },
  assume_unseen: { label: 'Rows are unseen', view: 'train' },
  batch: { label: 'Batch', view: 'train' },
  folds: { label: 'Folds', view: 'validate' },
  hub: { label: "Hub's address", view: 'validate' },
  secret_file: { label: "Hub's secret", view: 'validate' },
  no_secret: { label: "an empty Hub's secret", view: 'validate' },
  classes: { label: 'Class names', view: 'board', boardTab: 'results' },
  signal: { label: 'Signal class', view: 'board', boardTab: 'results' },
  keep: { label: 'Columns to copy', view: 'board', boardTab: 'results' },
  chips: { label: 'Chips', view: 'board', boardTab: 'results' },
  precision: { label: 'Words', view: 'board', boardTab: 'results' },
  format: { label: 'Words', view: 'board', boardTab: 'results' },
  machine: { label: 'Machine', view: 'board', boardTab: 'scaling' },
  split: { label: 'The nodes divide', view: 'board', boardTab: 'scaling' },
  rows: { label: 'Rows', view: 'board', boardTab: 'scaling' },
};

/** The setting whose control gets the focus once the next view is shown. @type {string | undefined} */
let pendingSetting;

export const getCurrentView = () => location.hash.slice(1);

/** Shows `view`, or shows the current one afresh. @param {string} view */
export function showView(view = getCurrentView()) {
  if (view === getCurrentView()) dispatchEvent(new Event('hashchange'));
  else location.hash = view;
}

/** Focuses and outlines the control of `setting`, and returns whether the current view has one. @param {string} setting */
function focusControl(setting) {
  const controls = /** @type {NodeListOf<HTMLElement>} */ (
    document.querySelectorAll(`main [data-setting~="${setting}"]`)
  );
  const control = [...controls].findLast((candidate) => !candidate.closest('[hidden]'));
  if (!control) return false;
  control.closest('details')?.setAttribute('open', '');
  control.classList.add('highlighted');
  control.addEventListener('blur', () => control.classList.remove('highlighted'), { once: true });
  control.focus();
  return true;
}

/**
 * Leads to the control of `setting`, which is a key of `SETTING_CONTROLS`.
 * @param {string} setting
 * @param {string} [table] the table that the message is about, if that need not be the selected one
 */
export function showControl(setting, table) {
  if (focusControl(setting)) return;
  const { view, boardTab } = SETTING_CONTROLS[setting];
  if (table) selection.table = table;
  if (boardTab) selection.boardTab = boardTab;
  pendingSetting = setting;
  showView(view);
}

/** Completes `showControl` after a view has been shown. */
export function focusPendingControl() {
  if (pendingSetting) focusControl(pendingSetting);
  pendingSetting = undefined;
}
