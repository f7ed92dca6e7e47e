// The Data view: adding a table, seeing how it was read, and choosing what to learn from it.

import { callApi } from '../app/api.js';
import { deleteFile, directory, getSelectedFile } from '../app/directory.js';
import { createElement, setChildren } from '../app/dom.js';
import { formatBytes, formatInteger, parseInteger } from '../app/format.js';
import { createButton, createListEntry, createSelectField, createTextField } from '../app/inputs.js';
import {
  createCard,
  createEmptyState,
  createHint,
  createMetrics,
  createPairs,
  createRow,
  createSplit,
  createStack,
} from '../app/layout.js';
import { createErrorBox, createNoteList, showCommand } from '../app/messages.js';
import { showView } from '../app/navigation.js';
import { NO_RUN, selection } from '../app/settings.js';
import { coalesceCalls } from '../app/tasks.js';
import { createFileButton } from '../app/upload.js';
import { createColumnList } from '../parts/column-list.js';
import { createMenu, openDialog } from '../parts/dialogs.js';
import { addExample, generateTable } from '../parts/examples.js';
import { createRowGrid } from '../parts/row-grid.js';
import { createFormatFields, createTargetFields } from '../parts/table-fields.js';
import { getTableOptions, getTableSettings } from '../parts/table-options.js';

const EXAMPLES = [
  { name: 'digits.csv', label: 'Handwritten digits' },
  { name: 'spirals.csv', label: 'Three spirals' },
  { name: 'ripple.csv', label: 'A ripple, for regression' },
];
/** @type {import('../app/inputs.js').SelectOption[]} */
const GENERATORS = [
  ['waveform', "Breiman's waveforms"],
  ['silhouettes', 'Silhouettes'],
];

/** The command that has just generated the table. It is shown once, in place of the one that describes the table. */
let generatorCommand = '';

function openGeneratorDialog() {
  const values = { generator: 'waveform', rowCount: '5000', seed: '1' };
  const fields = [
    createSelectField('Generator', values, 'generator', GENERATORS),
    createPairs(createTextField('Rows', values, 'rowCount'), createTextField('Seed', values, 'seed')),
  ];
  async function generate() {
    const rowCount = parseInteger(values.rowCount ?? '', 'Rows');
    generatorCommand = await generateTable({
      generator: values.generator,
      rowCount,
      seed: parseInteger(values.seed ?? '1', 'Seed'),
    });
    showView();
  }
  openDialog('Generate a table', fields, { label: 'Generate', onSelect: generate });
}

/** @param {import('../app/types.js').TableReport} report */
const createTableMetrics = (report) =>
  createMetrics([
    { value: formatInteger(report.rows), label: 'rows' },
    { value: formatInteger(report.columns), label: 'columns' },
    { value: formatInteger(report.missing), label: 'missing' },
    report.classes !== null && { value: formatInteger(report.classes), label: 'classes' },
  ]);

/** The text of a table that cannot be read. @param {import('../app/types.js').TableFailure} failure */
function createPreview({ preview, line: faultyLine }) {
  const lines = preview.map(({ number, text }) =>
    createElement('div', { 'data-line': number, class: number === faultyLine && 'error-line' }, text),
  );
  return createElement(
    'pre',
    { class: 'preview', tabindex: 0, role: 'region', 'aria-label': 'Text of the file' },
    lines,
  );
}

/** @param {HTMLElement} pane @param {string} tableName @param {AbortSignal} signal */
function renderTable(pane, tableName, signal) {
  function resetColumns() {
    const { target, roles, types } = getTableSettings(tableName);
    for (const values of [target, roles, types]) Object.keys(values).forEach((key) => delete values[key]);
    return render();
  }
  function startTraining() {
    selection.trainRun = NO_RUN;
    showView('train');
  }
  const createHeading = (/** @type {boolean} */ isReadable) =>
    createRow(
      createElement('h1', 'grow', tableName),
      createButton('Delete', () => deleteFile(tableName)),
      isReadable
        ? createButton('Train on it', startTraining, { class: 'primary' })
        : createButton('Reset the columns', resetColumns),
    );

  /** @param {import('../app/types.js').TableOptions} options @param {import('../app/types.js').TableDescription} description */
  function renderDescription(options, description) {
    const { failure } = description;
    const report = description.failure ? undefined : description.report;
    /** @type {(name: string) => import('../app/types.js').Column} */
    const describeUnreadColumn = (name) => ({
      name,
      type: 'automatic',
      role: options.ignore.includes(name) ? 'left out' : 'input',
      missing: 0,
    });
    const columns = report?.column_details ?? failure?.column_names.map(describeUnreadColumn) ?? [];
    const previousList = pane.querySelector('.columns');
    const scrollTop = previousList?.scrollTop ?? 0;
    const columnList = createColumnList({
      tableName,
      columns,
      categoryCounts: description.failure ? [] : description.category_counts,
      listsAllColumns: previousList?.hasAttribute('data-lists-all') ?? false,
      onChange: render,
    });
    const columnNames = columns.map(({ name }) => name);
    const targetFields = createTargetFields({ tableName, columnNames, report, onChange: render });
    const isDelimited = !report || report.format === 'delimited';
    setChildren(
      pane,
      createCard(
        createHeading(!failure),
        failure && createErrorBox(failure.message),
        createRow(report && createTableMetrics(report), createElement('div', 'row target-fields', targetFields)),
        createRow(createFormatFields({ tableName, isDelimited, onChange: render })),
        report && createNoteList(report.notes),
      ),
      columns.length > 0 && createCard(columnList),
      createElement(
        'section',
        'card grow',
        report && createRowGrid(options, report),
        failure && createPreview(failure),
      ),
    );
    columnList.scrollTop = scrollTop;
  }

  /** @type {() => Promise<unknown>} */
  const render = coalesceCalls(async () => {
    pane.ariaBusy = 'true';
    try {
      const options = getTableOptions(tableName);
      const description = await callApi('table/describe', options);
      if (signal.aborted) return;
      renderDescription(options, description);
      showCommand(generatorCommand || description.command);
    } catch (error) {
      setChildren(pane, createCard(createHeading(false), createErrorBox(error)));
    } finally {
      pane.ariaBusy = 'false';
      generatorCommand = '';
    }
  });
  return render();
}

/** @type {import('../app/main.js').RenderView} */
export async function renderView(root, signal) {
  const selectedName = getSelectedFile('table');
  const exampleActions = EXAMPLES.map(({ name, label }) => ({
    label,
    onSelect: () => addExample(name).then(() => showView()),
  }));
  const addCard = createCard(
    createElement('h3', {}, 'Add a table'),
    createFileButton('Choose files…'),
    createRow(createMenu('Example', exampleActions), createButton('Generate…', openGeneratorDialog)),
    createHint(`Or drop files anywhere, up to ${formatBytes(directory.upload_limit)} each.`),
  );
  if (!selectedName) {
    const advice =
      'Drop a CSV, ARFF, NumPy or FANN file anywhere on the page, or take an example or a generator from the left.';
    return setChildren(root, createSplit(addCard, createStack(createEmptyState('No tables yet', advice))));
  }
  /** @param {import('../app/types.js').FileEntry} file */
  function createTableEntry({ name, bytes }) {
    function onSelect() {
      selection.table = name;
      showView();
    }
    return createListEntry({
      name,
      detail: createElement('span', 'muted', formatBytes(bytes)),
      isSelected: name === selectedName,
      onSelect,
    });
  }
  const entries = directory.files.filter(({ kind }) => kind === 'table').map(createTableEntry);
  const pane = createStack(createEmptyState(`Reading ${selectedName}…`, ''));
  setChildren(
    root,
    createSplit([addCard, createCard(createElement('h3', {}, 'Tables'), createElement('div', 'list', entries))], pane),
  );
  return renderTable(pane, selectedName, signal);
}
