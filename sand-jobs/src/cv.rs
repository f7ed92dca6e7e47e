//! The `cv` job: cross-validates one learner on a table, or ranks several.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use sand_data::{Cells, CsvWriter, Dataset, Preprocessor};
use sand_train::checkpoint::Checkpoint;
use sand_train::cv::{Comparison, CrossValidation, HeldOutFold, Plan, Ranking, Summary, TableSource};
use sand_train::pool::{Pool, WorkDistribution};
use sand_train::{Context, Learner, OTHER_CLASS, TrainError};
use serde::Serialize;

use crate::train::checkpoint::CheckpointFile;
use crate::train::files::check_outputs;
use crate::train::interpretation::Interpretation;
use crate::train::start::load_table;
use crate::train::{CheckpointOptions, Event, describe_rare_classes, forward_pool_notes};
use crate::{FileKind, JobError, OutputFile};

/// A learner to evaluate.
#[derive(Clone)]
pub struct Candidate {
    /// Its name in the report.
    pub name: String,
    /// The learning method and its settings.
    pub learner: Arc<dyn Learner>,
    /// The files that it was read from, which no output may replace.
    pub files: Vec<PathBuf>,
    /// The preprocessing of its initial model. The first candidate that has one decides ambiguous notations.
    pub preprocessor: Option<Preprocessor>,
}

/// The inputs and outputs of a cross-validation job.
#[derive(Clone, Default)]
pub struct CvOptions {
    /// The table, and how to read it.
    pub source: TableSource,
    /// The learners; at least one.
    pub candidates: Vec<Candidate>,
    /// The fold count, or `None` for leave-one-out.
    pub folds: Option<usize>,
    /// The number of independent divisions into folds.
    pub repeats: usize,
    /// The seed, the devices and the stop flag.
    pub context: Context,
    /// A CSV file for each row's held-out prediction.
    pub predictions: Option<PathBuf>,
    /// The default file is the table's name with `.cv-checkpoint` appended, in the current directory.
    pub checkpoint: CheckpointOptions,
}

/// The results of cross-validation. The field names are the JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct CvReport {
    /// The number of rows that were used.
    pub rows: usize,
    /// The number of those that an initial model was trained on, and that were therefore never held out.
    pub seen_rows: usize,
    /// The fold and repeat counts.
    #[serde(flatten)]
    pub plan: Plan,
    /// The number of rows that each fold of a repeat holds out.
    pub fold_sizes: Vec<usize>,
    /// The best candidate's results.
    #[serde(flatten)]
    pub best: Summary,
    /// Every candidate, in the order given.
    pub candidates: Vec<CandidateReport>,
    /// The candidates' indices, best first.
    pub ranking: Vec<usize>,
    /// A test of each pair.
    pub comparisons: Vec<Comparison>,
    /// The wall-clock time of the folds in this run.
    pub seconds: f64,
    /// The number of other hosts whose results were used.
    pub workers: usize,
    /// Each host's share of the work, if the job had a hub or MPI.
    #[serde(flatten)]
    pub shares: Option<WorkDistribution>,
}

/// One candidate's results.
#[derive(Clone, Debug, Serialize)]
pub struct CandidateReport {
    /// The candidate's name.
    pub name: String,
    /// Its scores and cycles.
    #[serde(flatten)]
    pub summary: Summary,
}

fn create_folds(options: &CvOptions, table: &Interpretation) -> Result<CrossValidation, TrainError> {
    let source = TableSource { roles: table.roles.clone(), ..options.source.clone() };
    let learners = options.candidates.iter().map(|candidate| candidate.learner.clone()).collect();
    let plan = Plan { folds: options.folds.unwrap_or(table.dataset.rows().len()), repeats: options.repeats };
    CrossValidation::new(table.dataset.clone(), Some(source), learners, plan, &options.context)
}

/// Runs the folds on `pool`.
///
/// # Errors
/// If an input or option is invalid, a fold fails, the job is interrupted, or an output cannot be written.
pub fn cross_validate(
    options: &CvOptions,
    pool: &dyn Pool,
    mut on_event: impl FnMut(Event),
) -> Result<CvReport, JobError> {
    let CvOptions { source, candidates, .. } = options;
    let table_name = source.path.file_name().filter(|&name| name != "-").map_or(Path::new("stdin"), Path::new);
    let mut checkpoint_file = CheckpointFile::new(&options.checkpoint, table_name, ".cv-checkpoint");
    let learner_files = candidates.iter().flat_map(|candidate| &candidate.files).map(PathBuf::as_path);
    let inputs: Vec<&Path> = learner_files.chain([source.path.as_path()]).collect();
    let output = options.predictions.as_deref().map(|path| (path, FileKind::Table));
    check_outputs(output.as_slice(), &checkpoint_file.path, &inputs)?;

    let initial_preprocessor = candidates.iter().find_map(|candidate| candidate.preprocessor.as_ref());
    let mut table = load_table(source, initial_preprocessor, |progress| on_event(Event::Reading(progress)))?;
    let start_time = Instant::now();
    let mut folds = create_folds(options, &table)?;
    let mut notes = Vec::new();
    if let Some(bytes) = checkpoint_file.read()? {
        let resumed = Checkpoint::parse(&bytes).and_then(|checkpoint| {
            table.match_checkpoint(&mut notes, |table| {
                let mut folds = create_folds(options, table)?;
                folds.resume(&checkpoint).map(|()| folds)
            })
        });
        folds = resumed.map_err(|error| checkpoint_file.reject(error))?;
    }
    let dataset = &*table.dataset;
    let seen_rows = dataset.rows().len() - folds.fold_sizes().iter().sum::<usize>();
    notes.extend(dataset.notes().into_iter().chain(describe_rare_classes(dataset, folds.plan().folds.min(10))));
    if seen_rows > 0 {
        notes.push(format!("the initial model has learned from {seen_rows} of the rows, so those are never held out"));
    }
    notes.extend(checkpoint_file.begin()?);
    on_event(Event::Notes(&notes));

    let task_count = folds.task_count();
    let mut finished_count = folds.count_finished_tasks();
    on_event(Event::Started(finished_count as u64, Some(task_count as u64)));
    let outcome = folds.run(pool, |folds| {
        finished_count += 1;
        folds.latest_fold().into_iter().for_each(|fold| on_event(Event::Fold(finished_count as u64, fold)));
        forward_pool_notes(pool, &mut on_event);
        checkpoint_file.save_if_due(|| folds.save_checkpoint());
        Ok(())
    });
    if let Err(TrainError::Interrupted) = outcome {
        let progress = format!("{finished_count} of {task_count} folds");
        return Err(checkpoint_file.save_interrupted(&progress, &folds.save_checkpoint()));
    }
    outcome?;
    forward_pool_notes(pool, &mut on_event);
    let seconds = start_time.elapsed().as_secs_f64();

    if let Some(path) = &options.predictions {
        let write = |file: &mut OutputFile| write_predictions(CsvWriter::new(file), dataset, &folds, candidates.len());
        OutputFile::write_with(path, FileKind::Table, &inputs, write)?;
    }
    on_event(Event::Notes(checkpoint_file.finish().as_slice()));
    let summaries: Vec<Summary> = (0..candidates.len()).map(|learner| folds.summary(learner)).collect();
    let Ranking { order, comparisons } = folds.rank_learners(&summaries);
    let names = candidates.iter().map(|candidate| candidate.name.clone());
    Ok(CvReport {
        rows: dataset.rows().len(),
        seen_rows,
        plan: folds.plan(),
        fold_sizes: folds.fold_sizes().to_vec(),
        best: summaries[order[0]].clone(),
        candidates: names.zip(summaries).map(|(name, summary)| CandidateReport { name, summary }).collect(),
        ranking: order,
        comparisons,
        seconds,
        workers: folds.remote_worker_count(),
        shares: pool.work_distribution(seconds),
    })
}

/// Writes a line for each candidate, repeat and held-out row, in that order. All numbers count from 1.
fn write_predictions(
    mut csv: CsvWriter<&mut OutputFile>,
    dataset: &Dataset,
    folds: &CrossValidation,
    candidate_count: usize,
) -> io::Result<()> {
    let has_several_candidates = candidate_count > 1;
    let is_repeated = folds.plan().repeats > 1;
    let targets = &dataset.roles().targets;
    let mut header = Vec::from_iter(has_several_candidates.then(|| "candidate".to_owned()));
    header.extend(is_repeated.then_some("repeat").into_iter().chain(["row", "fold"]).map(str::to_owned));
    if dataset.classes().is_some() || targets.len() == 1 {
        header.extend(["actual", "prediction"].map(str::to_owned));
    } else {
        let names = targets.iter().map(|&column| &dataset.table().columns()[column].name);
        header.extend(names.flat_map(|name| [format!("actual {name}"), format!("prediction {name}")]));
    }
    csv.write_text_row(header)?;
    for learner in 0..candidate_count {
        let held_out: Vec<HeldOutFold> = folds.list_folds(learner).collect();
        let mut lines =
            Vec::from_iter(held_out.iter().flat_map(|fold| (0..fold.rows.len()).map(move |index| (fold, index))));
        lines.sort_unstable_by_key(|&(fold, index)| (fold.repeat, fold.rows[index]));
        for (HeldOutFold { repeat, fold, rows, predictions }, index) in lines {
            let row = rows[index];
            let prefix = has_several_candidates.then_some(learner).into_iter().chain(is_repeated.then_some(*repeat));
            prefix.chain([row, *fold]).for_each(|number| csv.push_integer(number as u64 + 1));
            if let Some(classes) = dataset.classes() {
                for class in [classes.of_row[row], predictions.classes[index]] {
                    csv.push_text(classes.labels.get(class as usize).map_or(OTHER_CLASS, String::as_str));
                }
            } else {
                for (&column, &predicted) in targets.iter().zip(&predictions.values[index * targets.len()..]) {
                    // `label` gives the digits that the table had. A prediction needs all those of an `f64`.
                    match &dataset.table().columns()[column].cells {
                        Cells::Numbers(numbers) => csv.push_text(&numbers.label(row)),
                        _ => csv.push_text(""),
                    }
                    csv.push_double(predicted);
                }
            }
            csv.end_row()?;
        }
    }
    csv.finish().map(drop)
}
