// The illustrations of the examples on the first view. Each returns shapes for a view box of 200 by 120.

import { createShape, getColor } from './svg.js';

/** @param {number} length */
const listIndices = (length) => [...Array(length).keys()];

export function drawDigits() {
  const bitmaps = [
    '.###.#...#....#..##.....##...#.###.',
    '#####....#...#...#....#...#....#...',
    '.###.#...##...#.####....#...#..##..',
  ];
  return bitmaps.flatMap((bitmap, digit) =>
    [...bitmap].map((pixel, index) => {
      const x = 20 + digit * 56 + (index % 5) * 10;
      const y = 25 + Math.floor(index / 5) * 10;
      return createShape('rect', {
        x,
        y,
        width: 9,
        height: 9,
        rx: 1.5,
        fill: getColor(digit),
        opacity: pixel === '#' ? 1 : 0.13,
      });
    }),
  );
}

export const drawSpirals = () =>
  listIndices(3).flatMap((arm) =>
    listIndices(42).map((index) => {
      const radius = Math.sqrt((index + 0.5) / 42);
      const angle = 2 * Math.PI * (radius + arm / 3);
      return createShape('circle', {
        cx: 100 + 52 * radius * Math.cos(angle),
        cy: 60 + 52 * radius * Math.sin(angle),
        r: 2.5,
        fill: getColor(arm),
      });
    }),
  );

export function drawKohonenMap() {
  const clusterCenters = [
    { x: 1, y: 1 },
    { x: 5, y: 5 },
    { x: 9, y: 1 },
  ];
  return listIndices(66).map((node) => {
    const x = node % 11;
    const y = Math.floor(node / 11);
    const distances = clusterCenters.map((center) => Math.hypot(x - center.x, y - center.y));
    const minDistance = Math.min(...distances);
    return createShape('circle', {
      cx: 20 + 16 * x,
      cy: 20 + 16 * y,
      r: 7.5 - 1.3 * minDistance,
      fill: getColor(distances.indexOf(minDistance)),
    });
  });
}

export function drawChip() {
  const columnWires = listIndices(4).map((pe) => `M${37 + 42 * pe} 22v80`);
  /** @param {number} pe @param {number} row */
  const drawRegister = (pe, row) =>
    createShape('rect', {
      x: 26 + 42 * pe,
      y: 43 + 15 * row,
      width: 22,
      height: 10,
      rx: 2,
      fill: getColor((pe + row) % 4),
      opacity: row === 1 ? 1 : 0.4,
    });
  return [
    createShape('path', {
      d: `M8 22h184M8 60h184${columnWires.join('')}`,
      stroke: 'var(--muted)',
      'stroke-width': 1.5,
    }),
    ...listIndices(4).flatMap((pe) => [
      createShape('rect', {
        x: 21 + 42 * pe,
        y: 36,
        width: 32,
        height: 68,
        rx: 5,
        fill: 'var(--card)',
        stroke: 'var(--muted)',
      }),
      ...listIndices(4).map((row) => drawRegister(pe, row)),
    ]),
  ];
}
