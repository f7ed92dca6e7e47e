// The shapes of the chip's diagram: wires, blocks, and registers that follow the cycle which is shown.

import { setAttributes } from '../app/dom.js';
import { createShape, createText, getColor } from './svg.js';

/** @typedef {import('../parts/frame-cache.js').ReadableFrame} Frame */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** Redraws a shape for `frame`; a step forwards is animated for `animationMs`. @typedef {(frame: Frame, animationMs: number) => void} Updater */
/**
 * @typedef {object} RegisterOptions
 * @property {string} [name] the signal whose value it shows
 * @property {(frame: Frame) => string} [getValue] what it shows otherwise
 * @property {(frame: Frame) => number | undefined} [getPattern] which of the four patterns the value belongs to
 * @property {(frame: Frame) => boolean} [isWritten] outlines it; without this it is written in every cycle
 * @property {{x: number, y: number}} [source] where a new value slides in from, relative to the register
 * @property {number} [fontSize]
 */

export const HEADING_STYLE = { fill: 'var(--ink)', 'font-weight': 700, 'text-anchor': 'start' };
export const CAPTION_STYLE = { 'font-size': 11 };
const prefersReducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

/** The phase of the buses, from 0 to 3. @param {Frame} frame */
export const getPhase = (frame) => Number(frame.read('sequencer.buses.phase'));

/** @param {string} pathData */
export const createWire = (pathData) =>
  createShape('path', { d: pathData, stroke: 'var(--muted)', fill: 'none', 'stroke-width': 1.5 });

/** @param {number} x @param {number} y @param {number} length */
export const createRightArrow = (x, y, length) => createWire(`M${x} ${y}h${length}m-5 -4l5 4l-5 4`);

/** @param {number} x @param {number} y @param {number} length */
export const createDownArrow = (x, y, length) => createWire(`M${x} ${y}v${length}m-4 -5l4 5l4 -5`);

/** The background of a unit. @param {Box} box @param {string} fill @param {string} stroke */
export const createBlock = (box, fill = 'var(--card)', stroke = 'var(--line)') =>
  createShape('rect', { ...box, rx: 8, fill, stroke });

/** Keeps `element`'s text equal to `getText`. @param {Updater[]} updaters is added to @param {SVGElement} element @param {(frame: Frame) => string} getText */
export function bindText(updaters, element, getText) {
  updaters.push((frame) => (element.textContent = getText(frame)));
  return element;
}

/** @param {Updater[]} updaters is added to @param {Box} box @param {RegisterOptions} options */
export function createRegister(updaters, box, { name, getValue, getPattern, isWritten, source, fontSize = 14 }) {
  const cell = createShape('rect', { ...box, rx: 4, 'stroke-width': 2 });
  const digits = createText(box.x + box.width / 2, box.y + box.height / 2, '', {
    fill: 'var(--ink)',
    'font-family': 'var(--mono)',
  });
  const group = createShape('g', { 'data-register': name }, cell, digits);
  updaters.push((frame, animationMs) => {
    const value = getValue?.(frame) ?? frame.read(name ?? '');
    const isEmpty = value === '0' || value === '';
    const pattern = getPattern?.(frame);
    const color = pattern === undefined ? 'var(--muted)' : getColor(pattern);
    digits.textContent = value;
    setAttributes(digits, {
      opacity: isEmpty ? 0.45 : 1,
      'font-size': Math.min(fontSize, (1.6 * box.width) / value.length),
    });
    setAttributes(cell, {
      fill: color,
      'fill-opacity': isEmpty ? 0.09 : 0.3,
      stroke: isWritten?.(frame) ? color : 'none',
    });
    if (source && animationMs > 0 && isWritten?.(frame) !== false && !prefersReducedMotion.matches) {
      group.animate([{ translate: `${source.x}px ${source.y}px` }, { translate: '0 0' }], {
        duration: animationMs,
        easing: 'ease-in-out',
      });
    }
  });
  return group;
}
