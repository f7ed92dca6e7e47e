// Buttons and form fields.

import { createElement } from './dom.js';
import { ignoreWhileBusy } from './tasks.js';

/** @typedef {import('./dom.js').Attributes} Attributes */
/** @typedef {Record<string, string>} FormValues the text of each field; an absent key means the default */
/** @typedef {string | [value: string, label: string]} SelectOption */

/**
 * A button that ignores clicks while `onClick` is pending, unless it has the attribute `data-repeatable`.
 * @param {string} label
 * @param {() => unknown} onClick
 * @param {Attributes} attributes
 */
export function createButton(label, onClick, attributes = {}) {
  const onclick = attributes['data-repeatable'] ? () => onClick() : ignoreWhileBusy(onClick);
  return createElement('button', { type: 'button', onclick, ...attributes }, label);
}

/**
 * Makes the second click of a double click do nothing on a button without the attribute `data-repeatable`.
 * The first click may have put another button under the pointer, so this is not a matter for each button.
 */
export function suppressDoubleClicks() {
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest('button:not([data-repeatable])'))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', onClick, { capture: true });
}

/**
 * A form whose submission calls `onSubmit`, unless the previous one is still pending.
 * @param {() => unknown} onSubmit
 * @param {Attributes} attributes
 * @param {...import('./dom.js').Child} children
 */
export function createForm(onSubmit, attributes, ...children) {
  const submit = ignoreWhileBusy(onSubmit);
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    return submit();
  };
  return createElement('form', { ...attributes, onsubmit }, ...children);
}

/** A control under its `label`. @param {string} label @param {HTMLElement} control @param {string} className */
export const createField = (label, control, className = 'field') =>
  createElement('label', className, createElement('span', {}, label), control);

/** @param {SelectOption[]} options @param {string} [selectedValue] */
export const createOptions = (options, selectedValue) =>
  options.map((option) => {
    const [value, label] = typeof option === 'string' ? [option, option] : option;
    return createElement('option', { value, selected: value === selectedValue }, label);
  });

/**
 * @param {SelectOption[]} options
 * @param {string | undefined} selectedValue
 * @param {(value: string) => unknown} onChange
 * @param {Attributes} attributes
 */
export function createSelect(options, selectedValue, onChange, attributes = {}) {
  const onchange = () => onChange(select.value);
  const select = createElement('select', { onchange, ...attributes }, createOptions(options, selectedValue));
  return select;
}

/** The name by which messages refer to the field of `key`. @param {string} key */
const toSettingName = (key) => key.replaceAll('-', '_');

/** Sets `values[key]`, or removes it if `text` is empty. @param {FormValues} values @param {string} key @param {string} text */
export function setFormValue(values, key, text) {
  if (text) values[key] = text;
  else delete values[key];
}

/**
 * A text input that is bound to `values[key]`. Messages that name the setting `key` link to it.
 * @param {string} label
 * @param {FormValues} values
 * @param {string} key
 * @param {Attributes} attributes
 */
export function createTextField(label, values, key, attributes = {}) {
  const oninput = () => setFormValue(values, key, input.value.trim());
  const defaults = { value: values[key], spellcheck: 'false', autocomplete: 'off', 'data-setting': toSettingName(key) };
  const input = createElement('input', { ...defaults, oninput, ...attributes });
  return createField(label, input);
}

/**
 * A select that is bound to `values[key]`. A stored value that is not among `options` is added to them, so that the
 * field always shows the value in force.
 * @param {string} label
 * @param {FormValues} values
 * @param {string} key
 * @param {SelectOption[]} options the value `''` stands for the default
 */
export function createSelectField(label, values, key, options) {
  const value = values[key] ?? '';
  const isListed = options.some((option) => (typeof option === 'string' ? option : option[0]) === value);
  const onChange = (/** @type {string} */ text) => setFormValue(values, key, text);
  return createField(
    label,
    createSelect(isListed ? options : [...options, value], value, onChange, { 'data-setting': toSettingName(key) }),
  );
}

/** @param {boolean} isChecked @param {(isChecked: boolean) => unknown} onChange @param {Attributes} attributes */
export function createCheckbox(isChecked, onChange, attributes = {}) {
  const oninput = () => onChange(checkbox.checked);
  const checkbox = createElement('input', { type: 'checkbox', checked: isChecked, oninput, ...attributes });
  return checkbox;
}

/** @param {string} name @param {string[]} labels @param {number} selectedIndex @param {(index: number) => unknown} onSelect */
export function createTabs(name, labels, selectedIndex, onSelect) {
  const markSelected = (/** @type {number} */ selected) =>
    buttons.forEach((button, index) => (button.ariaPressed = String(index === selected)));
  const buttons = labels.map((label, index) =>
    createButton(label, () => {
      markSelected(index);
      return onSelect(index);
    }),
  );
  markSelected(selectedIndex);
  return createElement('div', { class: 'tabs', role: 'group', 'aria-label': name }, buttons);
}

/**
 * An entry of a list from which one is selected.
 * @param {{name: string, detail?: import('./dom.js').Child, isSelected: boolean, onSelect: () => unknown}} entry
 */
export function createListEntry({ name, detail, isSelected, onSelect }) {
  const attributes = { type: 'button', title: name, 'aria-current': isSelected, onclick: () => onSelect() };
  return createElement('button', attributes, createElement('span', {}, name), detail);
}
