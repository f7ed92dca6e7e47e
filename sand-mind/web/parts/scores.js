// Displays scores: a run's primary metric, and the table of precision and recall by class.

import { formatInteger, formatPercent, formatSignificant } from '../app/format.js';
import { createTable } from '../app/layout.js';

const METRIC_NAMES = { accuracy: 'accuracy', r2: 'R²', quantisation_error: 'distance' };

/**
 * @param {import('../app/types.js').PrimaryScore} score
 * @returns {import('../app/layout.js').Metric & {name: string}}
 */
export const formatScore = ({ metric, value, is_held_out: isHeldOut }) => ({
  name: METRIC_NAMES[metric],
  value: metric === 'accuracy' ? formatPercent(value) : formatSignificant(value),
  label: `${METRIC_NAMES[metric]}, ${isHeldOut ? 'held-out rows' : 'all rows'}`,
});

/** @param {import('../app/types.js').ClassScores[]} classes */
export const createClassTable = (classes) =>
  createTable(
    ['Class', '#Rows', '#Precision', '#Recall'],
    classes.map(({ label, rows, precision, recall }) => [
      label,
      formatInteger(rows),
      formatPercent(precision),
      formatPercent(recall),
    ]),
  );
