// An editor for CONNECT: a transparent text area over a highlighted copy of its text, which also marks the errors.

import { createElement } from '../app/dom.js';

/** @typedef {import('../app/types.js').Diagnostic} Diagnostic */
/** @typedef {{text: string, className: string}} Token */

const KEYWORDS = new Set(
  `action activations and apply array begin bool break columns confusion connect create curve dialogue
  disconnect div do downto else elsif end false fanout for function gives if init input int interface is layer
  map menu mod nat network not of or output panel parameter phase port procedure real regions relation return
  roc rt sets then title to true unit using value var vector weights while with`.split(/\s+/),
);
const TOKEN_PATTERN =
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$(?![^])))|(?<text>"[^"\n]*"?)|(?<word>[a-z]\w*)|(?<number>\d+\.?\d*(?:e[-+]?\d+)?)|\n|./giu;

/** Returns the tokens of each line of `source`. @param {string} source */
function tokenizeLines(source) {
  /** @type {Token[][]} */
  const lines = [[]];
  for (const { 0: token, groups = {} } of source.matchAll(TOKEN_PATTERN)) {
    const kind = KEYWORDS.has(token) ? 'keyword' : ['comment', 'text', 'number'].find((name) => groups[name]);
    token.split('\n').forEach((text, index) => {
      if (index > 0) lines.push([]);
      if (text) lines[lines.length - 1].push({ text, className: kind ? `token-${kind}` : '' });
    });
  }
  return lines;
}

/** @param {{tokens: Token[], errors: Diagnostic[]}} line */
function renderLine({ tokens, errors }) {
  let endColumn = 1;
  const spans = tokens.map(({ text, className }) => {
    const startColumn = endColumn;
    endColumn += [...text].length;
    const hasError = errors.some((error) => startColumn < error.column + error.length && error.column < endColumn);
    return className || hasError ? createElement('span', `${className} ${hasError ? 'error-token' : ''}`, text) : text;
  });
  const message = errors.length > 0 && createElement('span', 'error-message', errors[0].message);
  return createElement('div', message ? 'error-line' : '', spans, message);
}

/** @param {{name: string, text: string, isReadOnly: boolean, onEdit: (text: string) => unknown}} options */
export function createEditor({ name, text, isReadOnly, onEdit }) {
  const textArea = createElement('textarea', {
    'aria-label': name,
    readonly: isReadOnly,
    spellcheck: 'false',
    autocapitalize: 'off',
    wrap: 'off',
  });
  const highlighted = createElement('pre', { 'aria-hidden': true });
  /** The JSON of what each highlighted line shows. @type {string[]} */
  let renderedKeys = [];

  /** Marks `errors`, and redraws only the lines from the first to the last that differ. @param {Diagnostic[]} errors */
  function markErrors(errors) {
    const lines = tokenizeLines(textArea.value).map((tokens, index) => ({
      tokens,
      errors: errors.filter(({ line }) => line === index + 1),
    }));
    const keys = lines.map((line) => JSON.stringify(line));
    const maxCommonCount = Math.min(renderedKeys.length, keys.length);
    let prefixLength = 0;
    while (prefixLength < maxCommonCount && renderedKeys[prefixLength] === keys[prefixLength]) prefixLength++;
    let suffixLength = 0;
    while (
      prefixLength + suffixLength < maxCommonCount &&
      renderedKeys.at(-1 - suffixLength) === keys.at(-1 - suffixLength)
    )
      suffixLength++;
    [...highlighted.children].slice(prefixLength, renderedKeys.length - suffixLength).forEach((line) => line.remove());
    const firstSuffixLine = highlighted.children.item(prefixLength);
    for (const line of lines.slice(prefixLength, keys.length - suffixLength))
      highlighted.insertBefore(renderLine(line), firstSuffixLine);
    renderedKeys = keys;
    textArea.scrollTo(0, 0);
  }

  /** Starts a new line with the indentation of the current one. @param {KeyboardEvent} event */
  function keepIndentation(event) {
    if (event.key !== 'Enter' || event.isComposing || isReadOnly) return;
    const currentLine = textArea.value.slice(0, textArea.selectionStart).split('\n').at(-1);
    // This is the one way of inserting text that the browser's undo history records.
    if (document.execCommand('insertText', false, `\n${currentLine?.match(/^[ \t]*/)?.[0]}`)) event.preventDefault();
  }

  /** Selects the text of an error, and scrolls to it. @param {Diagnostic} error */
  function revealError({ line, column, length }) {
    const precedingLines = textArea.value.split('\n').slice(0, line - 1);
    const start = precedingLines.reduce((offset, precedingLine) => offset + precedingLine.length + 1, column - 1);
    textArea.setSelectionRange(start, start + length);
    textArea.focus({ preventScroll: true });
    highlighted.children.item(line - 1)?.scrollIntoView({ block: 'center' });
  }

  textArea.value = text;
  textArea.addEventListener('input', () => {
    markErrors([]);
    return onEdit(textArea.value);
  });
  textArea.addEventListener('keydown', keepIndentation);
  markErrors([]);
  return {
    element: createElement('div', 'editor', createElement('div', {}, highlighted, textArea)),
    markErrors,
    revealError,
  };
}
