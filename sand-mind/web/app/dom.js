// Builds and updates elements. Text only ever becomes text nodes, so no name can turn into markup.

/** @typedef {Node | string | number | false | null | undefined} Content `false` and nullish values are skipped */
/** @typedef {Content | Content[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => void)>} Attributes */

/** @param {Child[]} children @returns {(Node | string)[]} */
const toNodes = (children) =>
  children
    .flat()
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : String(child)));

/**
 * A function under `onclick` and the like becomes a listener. `false` and nullish values remove the attribute.
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes} attributes
 * @param {Child[]} children are appended
 */
export function setAttributes(element, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is the `class` attribute
 * @param {...Child} children
 */
export function createElement(tag, attributes = {}, ...children) {
  const attributeMap = typeof attributes === 'string' ? { class: attributes } : attributes;
  return setAttributes(document.createElement(tag), attributeMap, children);
}

/** What identifies a control across a redraw. @param {Element} control */
const getFocusKey = (control) =>
  control.getAttribute('data-focus-key') ??
  control.ariaLabel ??
  (control.closest('label') ?? control).firstChild?.textContent;

/**
 * Replaces the children of `element`. If one had the focus, the new control with the same key or label gets it.
 * @param {Element} element
 * @param {...Child} children
 */
export function setChildren(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const focusKey = focused && getFocusKey(focused);
  element.replaceChildren(...toNodes(children));
  if (!focused || focused === document.activeElement) return;
  const controls = /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll('button, input, select, summary'));
  [...controls].find((control) => getFocusKey(control) === focusKey)?.focus();
}

/** Returns a function that calls `render` only if `value` differs, as JSON, from that of its previous call. */
export function createChangeFilter() {
  let previousJson = '';
  return (/** @type {unknown} */ value, /** @type {() => unknown} */ render) => {
    const json = JSON.stringify(value);
    if (json !== previousJson) render();
    previousJson = json;
  };
}
