// A run's panels of monitors, its scores by class, and the controls for what the monitors show.

import { createChangeFilter, createElement, setChildren } from '../app/dom.js';
import { downloadSvg } from '../app/downloads.js';
import { formatCount, formatPercent, formatSignificant } from '../app/format.js';
import { createButton, createField, createSelect, createTabs } from '../app/inputs.js';
import { createCard, createHint, createRow } from '../app/layout.js';
import { createPlotArea } from './plot.js';
import { createClassTable } from './scores.js';

/** @typedef {import('../app/types.js').PollResponse} PollResponse */
/** @typedef {import('../app/types.js').Panel} Panel */

/** The kinds of monitor that show a single row. */
const ROW_MONITOR_KINDS = ['activations', 'value'];

/** A card for one plot, which can be enlarged and saved. @param {Panel['monitors'][0]} monitor */
function createMonitorCard({ title, kind }) {
  const plot = createPlotArea(title);
  const controls = createElement('div', 'inline');
  const fileName = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '-')}.svg`;
  const saveButton = createButton('SVG', () => downloadSvg(fileName, plot.getSvg()), {
    class: 'quiet',
    'aria-label': `Save ${title} as SVG`,
    hidden: true,
  });
  const toggleSize = () => (sizeButton.textContent = card.classList.toggle('enlarged') ? 'Shrink' : 'Enlarge');
  const sizeButton = createButton('Enlarge', toggleSize, { class: 'quiet' });
  const heading = createRow(createElement('h2', { title }, title), saveButton, sizeButton);
  const card = createElement('section', { class: 'card monitor', 'data-kind': kind }, heading, controls, plot.element);
  return { card, controls, plot, saveButton };
}

/** Says which rows the monitors use, and how the model scores on them. @param {PollResponse} response */
function describeSample({ sample, status }) {
  if (!sample) return '';
  const { accuracy, r2 } = sample.scores ?? {};
  const accuracyText = typeof accuracy === 'number' && `Accuracy ${formatPercent(accuracy)}`;
  const subject = accuracyText || (typeof r2 === 'number' ? `R² ${formatSignificant(r2)}` : 'Evaluated');
  if (!sample.is_verified)
    return `${subject} on ${formatCount(sample.row_count, 'row')} of ${status.table} as it is now`;
  return `${subject} on ${formatCount(sample.row_count, status.is_held_out ? 'held-out row' : 'training row')}`;
}

/** The scores by class from the run's report if it has them, or else from the monitors' rows. @param {PollResponse} response */
function getClassScores({ status: { report, request }, sample }) {
  if (report?.validation?.classes) return { classes: report.validation.classes, caption: 'On all held-out rows' };
  if (report?.classes)
    return { classes: report.classes, caption: request.folds ? 'On all held-out rows' : 'On all rows' };
  return sample?.scores?.classes && { classes: sample.scores.classes, caption: "On the monitors' rows" };
}

/** @param {() => unknown} onQueryChange is called when `getQuery` would return something else */
export function createMonitorPanels(onQueryChange) {
  /** The tab after the last panel shows the scores by class. @type {{panel: number, row: number, axes?: number[]}} */
  const query = { panel: 0, row: 0 };
  const tabSlot = createElement('div', 'row');
  const sampleText = createElement('span', 'muted grow sample');
  const grid = createElement('div', 'monitors');
  const resizeObserver = new ResizeObserver(() => onQueryChange());
  const ifLayoutChanged = createChangeFilter();
  /** @type {ReturnType<typeof createMonitorCard>[]} */
  let monitors = [];

  /** @param {Partial<typeof query>} changes */
  function updateQuery(changes) {
    Object.assign(query, changes);
    return onQueryChange();
  }

  /** @param {Panel[]} panels @param {boolean} hasClassScores @param {number} rowCount */
  function renderLayout(panels, hasClassScores, rowCount) {
    const declaredMonitors = panels.at(query.panel)?.monitors ?? [];
    const tabLabels = [...panels.map(({ title }) => title), ...(hasClassScores ? ['By class'] : [])];
    const slider = createElement('input', { type: 'range', max: rowCount - 1, value: query.row });
    slider.addEventListener('input', () => updateQuery({ row: slider.valueAsNumber }));
    setChildren(
      tabSlot,
      tabLabels.length > 1 && createTabs('Panels', tabLabels, query.panel, (panel) => updateQuery({ panel })),
      declaredMonitors.some(({ kind }) => ROW_MONITOR_KINDS.includes(kind)) && createField('Row', slider, 'inline'),
    );
    monitors = declaredMonitors.map(createMonitorCard);
    grid.replaceChildren(...monitors.map(({ card }) => card));
    resizeObserver.disconnect();
    monitors.forEach(({ plot }) => resizeObserver.observe(plot.element));
  }

  /** @param {import('../app/types.js').RegionAxes} axes @param {HTMLElement} controls */
  function renderAxisFields({ selected, candidates }, controls) {
    const options = Object.entries(candidates);
    if (options.length <= 2 || controls.hasChildNodes()) return;
    const fields = ['Across', 'Up'].map((label, axis) => {
      const selectFeature = (/** @type {string} */ feature) =>
        updateQuery({ axes: (query.axes ?? selected).with(axis, Number(feature)) });
      return createField(label, createSelect(options, String(selected[axis]), selectFeature), 'inline muted');
    });
    setChildren(controls, fields);
  }

  return {
    elements: [createRow(tabSlot, sampleText), grid],

    /** The server's `MonitorOptions`. */
    getQuery: () => ({
      ...query,
      plot_sizes: monitors.map(({ plot }) => [plot.element.clientWidth, plot.element.clientHeight]),
    }),

    /** @param {PollResponse} response */
    render(response) {
      if (!response.monitors) return;
      const { panels, plots } = response.monitors;
      const classScores = getClassScores(response);
      const rowCount = response.sample?.row_count ?? 1;
      if (query.panel >= panels.length + (classScores ? 1 : 0) && query.panel > 0)
        return void updateQuery({ panel: 0 });
      ifLayoutChanged([panels, query.panel, Boolean(classScores), rowCount], () =>
        renderLayout(panels, Boolean(classScores), rowCount),
      );
      sampleText.textContent = describeSample(response);
      if (classScores && query.panel === panels.length) {
        setChildren(grid, createCard(createHint(classScores.caption), createClassTable(classScores.classes)));
      }
      plots.forEach(({ svg, axes, reason }, index) => {
        const { plot, controls, saveButton } = monitors[index];
        saveButton.hidden = !svg;
        if (axes) renderAxisFields(axes, controls);
        if (svg) void plot.showSvg(svg);
        else plot.showReason(reason ?? '');
      });
    },
  };
}
