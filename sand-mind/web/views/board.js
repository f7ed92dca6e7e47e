// The Board view: a form, and the report and the plot of the job that each tab runs whenever the form changes.

import { createElement, setChildren } from '../app/dom.js';
import { downloadSvg } from '../app/downloads.js';
import { createButton, createTabs } from '../app/inputs.js';
import { createHint, createRow, createSpacer, createStack } from '../app/layout.js';
import { createErrorBox, showCommand } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { selection } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { createFileButton } from '../app/upload.js';
import { createNoModelState } from '../parts/board-form.js';
import { RESULTS_TAB } from '../parts/board-results.js';
import { SCALING_TAB } from '../parts/board-scaling.js';
import { SWEEP_TAB } from '../parts/board-sweep.js';
import { createPlotArea } from '../parts/plot.js';

/**
 * @typedef {object} BoardTab
 * @property {string} id
 * @property {string} title
 * @property {string} plotTitle
 * @property {() => boolean} isAvailable whether the directory has the files that it needs
 * @property {() => import('../app/dom.js').Content[]} createFields
 * @property {() => Promise<BoardTabResult>} runJob
 */
/**
 * @typedef {object} BoardTabResult
 * @property {import('../app/types.js').PlottedReport<unknown>} response
 * @property {import('../app/dom.js').Child} abovePlot
 * @property {import('../app/dom.js').Child} [belowPlot]
 */

const TABS = [RESULTS_TAB, SWEEP_TAB, SCALING_TAB];

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  const tab = TABS.find(({ id }) => id === selection.boardTab) ?? TABS[0];
  /** @param {number} index */
  function selectTab(index) {
    selection.boardTab = TABS[index].id;
    showView();
  }
  const tabTitles = TABS.map(({ title }) => title);
  const toolbar = createRow(
    createTabs('Questions', tabTitles, TABS.indexOf(tab), selectTab),
    createSpacer(),
    createFileButton('Load a model…'),
  );
  if (!tab.isAvailable()) return setChildren(root, toolbar, createNoModelState());

  /** The job for the form's latest values; `undefined` if it fails. @type {Promise<BoardTabResult | undefined>} */
  let latestResult;
  /** Waits for the job that an edit just before the click has started, so that an earlier plot is never saved. */
  async function savePlot() {
    const result = await latestResult;
    if (result) downloadSvg(result.response.plot_name, result.response.plot);
  }
  const plot = createPlotArea(tab.plotTitle);
  const saveButton = createButton('SVG', savePlot, { class: 'quiet', 'aria-label': `Save ${tab.plotTitle} as SVG` });
  const plotCard = createElement(
    'section',
    { class: 'card figure', hidden: true },
    createRow(createElement('h2', 'grow', tab.plotTitle), saveButton),
    plot.element,
  );
  const abovePlot = createElement('div', 'stack slot', createHint('Working…'));
  const belowPlot = createElement('div', 'stack slot');
  const pane = createStack(abovePlot, plotCard, belowPlot);

  const runJob = coalesceCalls(async () => {
    pane.ariaBusy = 'true';
    const result = await tab.runJob().catch((error) => void setChildren(abovePlot, createErrorBox(error)));
    if (result) {
      await plot.showSvg(result.response.plot);
      setChildren(abovePlot, result.abovePlot);
    }
    setChildren(belowPlot, result?.belowPlot);
    plotCard.hidden = !result;
    pane.ariaBusy = 'false';
    if (!signal.aborted) showCommand(result?.response.command ?? '');
    return result;
  });
  const update = () => (latestResult = runJob());
  setChildren(root, toolbar, createElement('div', { class: 'card', onchange: update }, tab.createFields()), pane);
  return update();
}
