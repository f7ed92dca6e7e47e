// The first view: examples that are ready to train, and an area to drop a file on.

import { directory } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { formatBytes } from '../app/format.js';
import { createHint, createRow } from '../app/layout.js';
import { showView } from '../app/navigation.js';
import { getSettings, NO_RUN, selection } from '../app/settings.js';
import { ignoreWhileBusy } from '../app/tasks.js';
import { createFileButton } from '../app/upload.js';
import { drawChip, drawDigits, drawKohonenMap, drawSpirals } from '../draw/thumbnails.js';
import { createShape } from '../draw/svg.js';
import { addDigitsModel, addExample, addWaveforms } from '../parts/examples.js';

/** Opens the Train view with the form of the net `learnerId` set to `values`. @param {string} learnerId @param {Record<string, string>} values */
function openTrainView(learnerId, values) {
  const settings = getSettings(learnerId);
  Object.keys(settings).forEach((key) => delete settings[key]);
  Object.assign(settings, values);
  selection.learner = learnerId;
  selection.trainRun = NO_RUN;
  showView('train');
}

const EXAMPLES = [
  {
    title: 'Handwritten digits',
    description: 'Train a perceptron on 8×8 images, and see what each unit looks for.',
    drawThumbnail: drawDigits,
    open: () => addExample('digits.csv').then(() => openTrainView('net:mlp', { hidden: '48', validation: '0.25' })),
  },
  {
    title: 'Three spirals',
    description: 'Two inputs, so you can watch the decision regions wind themselves up.',
    drawThumbnail: drawSpirals,
    open: () => addExample('spirals.csv').then(() => openTrainView('net:mlp', { hidden: '32,32', validation: '0.3' })),
  },
  {
    title: 'A Kohonen map',
    description: 'Let a grid of nodes sort 5,000 noisy waveforms without their labels.',
    drawThumbnail: drawKohonenMap,
    open: () => addWaveforms().then(() => openTrainView('net:kohonen', { hidden: '10x14' })),
  },
  {
    title: 'Inside the chip',
    description: 'Step a trained net through the systolic array, a clock cycle at a time.',
    drawThumbnail: drawChip,
    open: () => addDigitsModel().then(() => showView('chip')),
  },
];

/** @param {typeof EXAMPLES[0]} example */
const createExampleCard = ({ title, description, drawThumbnail, open }) =>
  createElement(
    'button',
    { class: 'card', type: 'button', onclick: ignoreWhileBusy(open) },
    createShape('svg', { viewBox: '0 0 200 120', 'aria-hidden': true }, drawThumbnail()),
    createElement('strong', {}, title),
    createElement('span', {}, description),
  );

/** @type {import('../app/main.js').RenderView} */
export function renderView(root) {
  const introduction =
    'MiND manages simulators for the SAND neurochip, which it emulates to the bit and to the cycle. Start from an example, or from your own table.';
  root.classList.add('start');
  setChildren(
    root,
    createElement(
      'div',
      {},
      createElement('h1', {}, 'Train a net, then watch the chip run it'),
      createElement('p', 'lead', introduction),
    ),
    createElement('div', 'examples', EXAMPLES.map(createExampleCard)),
    createElement(
      'div',
      'card drop',
      createRow('Drop a table or a model anywhere on the page, or', createFileButton('Choose files…')),
      createHint(
        `CSV, ARFF, NumPy, ONNX or FANN, up to ${formatBytes(directory.upload_limit)} each. Files are kept in ${directory.path}`,
      ),
    ),
  );
}
