// The types of what the server sends and takes. The reports are those that `--json` prints.

/**
 * Files and settings.
 * @typedef {{name: string, kind: string, bytes: number}} FileEntry
 * @typedef {{id: number, files: string[]}} TrashEntry
 * @typedef {{path: string, files: FileEntry[], predefined: string[], runs: RunListEntry[], trash: TrashEntry[],
 *   unreadable_files: Record<string, string>, upload_limit: number}} DirectoryListing
 * @typedef {{sections: Record<string, Record<string, string>>}} SettingsFile
 */

/**
 * Tables.
 * @typedef {{name: string, target: string[], task?: string, ignore: string[], include: string[], nominal: string[],
 *   delimiter?: string, header?: boolean, decimal?: string, scaling?: string}} TableOptions
 * @typedef {{label: string, rows: number}} LabelCount
 * @typedef {{name: string, type: string, role: string, missing: number, min?: number | string, max?: number | string,
 *   categories?: LabelCount[]}} Column
 * @typedef {{format: string, rows: number, columns: number, missing: number, target: string[], classes: number | null,
 *   column_details: Column[], notes: string[]}} TableReport
 * @typedef {{message: string, line: number | null, preview: {number: number, text: string}[],
 *   column_names: string[]}} TableFailure
 * @typedef {{command: string} & ({report: TableReport, category_counts: number[], failure?: undefined} |
 *   {failure: TableFailure})} TableDescription
 */

/**
 * Simulators.
 * @typedef {{name: string, text: string}} Source
 * @typedef {{texts: string[], base_texts: string[]}} Draft
 * @typedef {{file: string, line: number, column: number, length: number, message: string, hint: string}} Diagnostic
 * @typedef {{name: string, type: string, value: number, description: string}} Parameter
 * @typedef {{title: string, items: {title: string, parameters: string[]}[]}} Menu
 * @typedef {{command: string, errors: Diagnostic[], title?: string, parameters?: Parameter[], menus?: Menu[],
 *   board?: {procedure: string, on_board: boolean, explanation: string}[]}} CheckResult
 * @typedef {{sources: Source[], check: CheckResult, draft: Draft | null, revision: object | null}} OpenedSimulator
 */

/**
 * Runs.
 * @typedef {{url: string, secret?: string, has_usual_secret: boolean}} Hub
 * @typedef {{count: number, repeats: number, hub?: Hub}} FoldOptions
 * @typedef {{net?: {net?: string | null}, simulator?: {id: string, settings: Record<string, number>}}} Learner
 * @typedef {{table: TableOptions, learner: Learner, seed: number, folds?: FoldOptions}} RunParameters
 * @typedef {{id: number, learner: string, table: string, targets: string[], output: string | null, done: number,
 *   share: number | null, state: 'running' | 'paused' | 'stopped' | 'finished' | 'failed', seconds: number}} RunSummary
 * @typedef {{metric: 'accuracy' | 'r2' | 'quantisation_error', value: number, is_held_out: boolean}} PrimaryScore
 * @typedef {RunSummary & {scores: PrimaryScore[]}} RunListEntry
 * @typedef {{label: string, rows: number, precision: number | null, recall: number | null}} ClassScores
 * @typedef {{accuracy?: number | null, kappa?: number | null, r2?: number | null, rmse?: number | null,
 *   classes?: ClassScores[]}} Scores
 * @typedef {Scores & {validation?: Scores | null, spread?: number}} RunReport
 * @typedef {RunSummary & {request: RunParameters, command: string, pace: number | null, notes: string[],
 *   error: string | null, report: RunReport | null, folds: {number: number, host: string | null}[],
 *   is_held_out: boolean}} RunStatus
 * @typedef {{title: string, monitors: {title: string, kind: string}[]}} Panel
 * @typedef {{selected: number[], candidates: Record<string, string>}} RegionAxes
 * @typedef {{svg?: string, axes?: RegionAxes | null, reason?: string}} Plot
 * @typedef {{row_count: number, scores: Scores | null, is_verified: boolean}} SampleSummary
 * @typedef {{status: RunStatus, scores: PrimaryScore[], warnings: string[], version: number,
 *   monitors: {panels: Panel[], plots: Plot[]} | null, sample: SampleSummary | null}} PollResponse
 * @typedef {{differences: {name: string, old_value: string | null, new_value: string | null}[],
 *   keeps_weights: boolean}} SettingsComparison
 */

/**
 * The board.
 * @typedef {{cycles: number, mcps: number, utilisation: number, board_seconds: number, bus_seconds: number,
 *   patterns_per_second: number, bus_is_limit: boolean}} Timing
 * @typedef {'useful' | 'padding' | 'stalls' | 'fill_and_drain' | 'reloads'} CycleUse
 * @typedef {Record<CycleUse, number> & {inputs: number, units: number, function: string, cycles: number,
 *   utilisation: number, max_error: number, saturations: number}} LayerReport
 * @typedef {{check: 'output_error', output: number, max_error: number, line: number} | {check: 'decisions'} |
 *   {check: 'score', metric: string, loss: number}} FailedCheck
 * @typedef {Timing & {rows: number, accuracy?: number, float_accuracy?: number, r2?: number, float_fit?: Scores,
 *   max_error: number, decisions_changed: number | null, enough_bits: boolean, suggested_precision: string | null,
 *   failed_checks: FailedCheck[], layers: LayerReport[], notes: string[]}} BoardReport
 * @typedef {Partial<Timing> & {chips: number, clock_hz: number, batch: number, error?: string}} SweepPoint
 * @typedef {{point_count: number, points: SweepPoint[], notes: string[]}} SweepReport
 * @typedef {{points: {nodes: number, speedup: number}[], best_nodes: number, rows: number, batch: number,
 *   optimizer: string}} ScalingReport
 * @typedef {{chips: number, patterns: number, layer_cycles: number[], signals: string[]}} ReplaySummary
 * @typedef {{cycle: number, events: string, values: string, written_word: string | null,
 *   is_distance_mode: boolean}} Frame
 * @typedef {{summary: ReplaySummary, frames: Frame[], command: string}} CycleBlock
 */

/**
 * @template Report
 * @typedef {{report: Report, plot: string, plot_name: string, command: string}} PlottedReport
 */

/**
 * The response of each endpoint.
 * @typedef {{
 *   'directory': DirectoryListing,
 *   'settings/read': {global: SettingsFile, files: Record<string, SettingsFile>}, 'settings/update': null,
 *   'upload/commit': {names: string[], notes: string[], errors: string[]},
 *   'file/example': string, 'file/generate': {name: string, command: string},
 *   'file/delete': TrashEntry, 'file/delete-unreadable': TrashEntry, 'file/restore': null,
 *   'table/describe': TableDescription, 'table/cells': (string | null)[][],
 *   'simulator/open': OpenedSimulator, 'simulator/check': CheckResult, 'simulator/save': null,
 *   'simulator/write-draft': {revision: object | null, displaced: TrashEntry | null},
 *   'simulator/discard-draft': TrashEntry, 'simulator/create': string, 'simulator/rename': string,
 *   'run/preview': string, 'run/start': number, 'run/poll': PollResponse, 'run/control': null,
 *   'run/compare': SettingsComparison, 'run/resume': number, 'run/output': string, 'run/delete': TrashEntry,
 *   'board/run': PlottedReport<BoardReport & {class_scores: ClassScores[] | null}>,
 *   'board/sweep': PlottedReport<SweepReport>, 'board/scale': PlottedReport<ScalingReport>, 'board/step': CycleBlock,
 * }} Responses
 */

export {};
