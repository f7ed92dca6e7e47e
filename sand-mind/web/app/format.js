// Formats numbers for display, and parses them as users type them.

const INTEGER_FORMAT = new Intl.NumberFormat('en-GB', { maximumFractionDigits: 0 });

/** @typedef {[factor: number, symbol: string][]} Units largest first */

/** @type {Units} */
const TIME_UNITS = [
  [3600, 'h'],
  [60, 'min'],
  [1, 's'],
  [1e-3, 'ms'],
  [1e-6, 'µs'],
];
/** @type {Units} */
const SIZE_UNITS = [
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
  [1, 'B'],
];

/** With thousands separators. @param {number} value */
export const formatInteger = (value) => INTEGER_FORMAT.format(value);

/** To `digitCount` significant digits, but with every digit before the point. @param {number | null | undefined} value */
export function formatSignificant(value, digitCount = 3) {
  if (value === null || value === undefined) return '–';
  const magnitude = Math.abs(value);
  const rounded = Number(value.toPrecision(digitCount));
  if (magnitude !== 0 && (magnitude < 1e-3 || magnitude >= 1e9)) return rounded.toExponential();
  return magnitude >= 10 ** digitCount ? formatInteger(value) : String(rounded);
}

/** @param {number | null | undefined} fraction from 0 to 1 */
export const formatPercent = (fraction) =>
  fraction === null || fraction === undefined ? '–' : `${(100 * fraction).toFixed(1)}%`;

/** @param {number} value @param {Units} units */
function formatInUnits(value, units) {
  const [factor, symbol] = units.find(([size]) => value >= size) ?? units[units.length - 1];
  return `${formatSignificant(value / factor)} ${symbol}`;
}

/** @param {number} seconds */
export const formatDuration = (seconds) => formatInUnits(seconds, TIME_UNITS);

/** @param {number} byteCount */
export const formatBytes = (byteCount) => formatInUnits(byteCount, SIZE_UNITS);

/** `1 row`, `1,200 rows`. @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Accepts a decimal point or comma. The error names `label`. @param {string} text @param {string} label */
export function parseNumber(text, label) {
  const value = Number(text.replace(',', '.'));
  if (!Number.isFinite(value)) throw new Error(`${label} must be a number, not "${text}".`);
  return value;
}

/** Accepts thousands separators, and no sign. The error names `label`. @param {string} text @param {string} label */
export function parseInteger(text, label) {
  const value = Number(/^\d{1,3}([, _]\d{3})+$/.test(text) ? text.replace(/\D/g, '') : text);
  if (!Number.isSafeInteger(value) || value < 0) throw new Error(`${label} must be a whole number, not "${text}".`);
  return value;
}

/** Parses layer sizes such as `64,32`, `64 32` or `928-4-4`. @param {string} text @param {string} label */
export const parseLayerSizes = (text, label) => text.split(/[\s,x×–-]+/i).map((size) => parseInteger(size, label));

/** Splits a comma-separated list of names. @param {string | undefined} text */
export const parseNames = (text) => text?.split(',').map((name) => name.trim()) ?? [];
