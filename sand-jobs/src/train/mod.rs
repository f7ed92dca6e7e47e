//! The `train` job: from a table to a model file.

pub(crate) mod checkpoint;
pub(crate) mod files;
pub(crate) mod interpretation;
mod report;
pub(crate) mod start;

use std::path::{Path, PathBuf};
use std::time::Instant;

use checkpoint::CheckpointFile;
pub use checkpoint::CheckpointOptions;
pub use report::{Metrics, TrainReport};
use sand_data::{Dataset, Task};
use sand_remedy::{Message, Setting, remedy};
use sand_train::checkpoint::Checkpoint;
use sand_train::cv::{FinishedFold, TableSource};
use sand_train::pool::Pool;
use sand_train::split::Split;
use sand_train::{Context, Epoch, Family, MAX_EPOCHS, Recipe, TrainError, Trained, Training, TrainingSet};
pub use start::{Start, complete_recipe};

use crate::JobError;

/// Maximum number of rare classes that a note lists.
const MAX_LISTED_CLASSES: usize = 8;

/// The inputs and outputs of a training job.
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    /// The table, and how to read it.
    pub source: TableSource,
    /// The net and its training.
    pub recipe: Recipe,
    /// The file of the initial model.
    pub from: Option<PathBuf>,
    /// The seed, the devices and the stop flag.
    pub context: Context,
    /// The model file to write. A name that ends in `.onnx` gives ONNX.
    pub output: PathBuf,
    /// A `.csv` or `.svg` file for the learning curve.
    pub curve: Option<PathBuf>,
    /// An SVG file for a map's U-matrix.
    pub u_matrix: Option<PathBuf>,
    /// The default file is `output` with `.checkpoint` appended.
    pub checkpoint: CheckpointOptions,
}

/// A progress event of training or cross-validation.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The table is being read.
    Reading(sand_data::Progress),
    /// Assumptions and warnings for the user.
    Notes(&'a [String]),
    /// Training starts, with the number of completed epochs or folds, and their total if it is known.
    Started(u64, Option<u64>),
    /// An epoch has finished.
    Epoch(Epoch),
    /// A fold has finished, with the number of completed folds.
    Fold(u64, &'a FinishedFold),
}

/// Trains on the boards of `pool`, and writes the model.
///
/// # Errors
/// If an input or option is invalid, training fails or is interrupted, or an output cannot be written. An existing
/// model file is then unchanged.
pub fn train(options: &TrainOptions, pool: &dyn Pool, on_event: impl FnMut(Event)) -> Result<TrainReport, JobError> {
    train_watched(options, pool, on_event, |_, _| Ok(()))
}

/// As [`train`], but also calls `observe` before each epoch and after the last.
///
/// # Errors
/// Those of [`train`], and the first error from `observe`.
pub fn train_watched(
    options: &TrainOptions,
    pool: &dyn Pool,
    mut on_event: impl FnMut(Event),
    mut observe: impl FnMut(&mut Training, &Dataset) -> Result<(), JobError>,
) -> Result<TrainReport, JobError> {
    let context = &options.context;
    let mut recipe = options.recipe.clone();
    let mut source = options.source.clone();
    let Start { family, files: model_files, preprocessor, mut notes } =
        complete_recipe(&mut recipe, options.from.as_deref())?;
    if family == Family::Kohonen && source.roles.task == Task::Auto {
        source.roles.task = Task::Unsupervised;
    } else if family != Family::Kohonen && options.u_matrix.is_some() {
        let remedy = remedy!("add {}", Setting::Net.with_value(Family::Kohonen));
        return Err(JobError::Usage(Message::new("only a Kohonen map has a U-matrix").with_remedy(remedy)));
    }
    let mut checkpoint_file = CheckpointFile::new(&options.checkpoint, &options.output, ".checkpoint");
    let inputs: Vec<&Path> = [&source.path].into_iter().chain(&model_files).map(PathBuf::as_path).collect();
    files::check_training_outputs(options, &checkpoint_file.path, &inputs)?;

    let mut table = start::load_table(&source, preprocessor.as_ref(), |progress| on_event(Event::Reading(progress)))?;
    let checkpoint_bytes = checkpoint_file.read()?;
    let match_checkpoint = |bytes| {
        let checkpoint = Checkpoint::parse(bytes)?;
        table.match_checkpoint(&mut notes, |table| {
            Training::check_checkpoint(&TrainingSet::whole(&table.dataset), &recipe, context.seed, &checkpoint)
        })?;
        Ok(checkpoint)
    };
    let checkpoint: Result<_, TrainError> = checkpoint_bytes.as_deref().map(match_checkpoint).transpose();
    let checkpoint = checkpoint.map_err(|error| checkpoint_file.reject(error))?;
    let dataset = &*table.dataset;
    notes.extend(dataset.notes().into_iter().chain(describe_rare_classes(dataset, 2)));
    on_event(Event::Notes(&notes));

    let start_time = Instant::now();
    let mut training = match &checkpoint {
        Some(checkpoint) => Training::resume(&TrainingSet::whole(dataset), &recipe, pool, context, checkpoint)?,
        None => Training::new(&TrainingSet::whole(dataset), &recipe, pool, context)?,
    };
    on_event(Event::Notes(&Vec::from_iter(checkpoint_file.begin()?.into_iter().chain(describe_seen_rows(&training)))));
    on_event(Event::Started(training.epoch_count(), training.planned_epoch_count()));
    loop {
        observe(&mut training, dataset)?;
        match training.run_epoch() {
            Ok(Some(epoch)) => on_event(Event::Epoch(epoch)),
            Ok(None) => break,
            Err(TrainError::Interrupted) => {
                let progress = format!("epoch {}", training.epoch_count());
                return Err(checkpoint_file.save_interrupted(&progress, &training.save_checkpoint()));
            }
            Err(error) => return Err(error.into()),
        }
        forward_pool_notes(pool, &mut on_event);
        checkpoint_file.save_if_due(|| training.save_checkpoint());
    }
    let trained = training.run()?;
    let seconds = start_time.elapsed().as_secs_f64();
    let shares = pool.work_distribution(seconds).filter(|_| context.split == Split::Batch);
    let report = TrainReport { shares, ..TrainReport::new(dataset, &trained, &context.devices, seconds)? };
    forward_pool_notes(pool, &mut on_event);

    files::write_training_outputs(options, &trained)?;
    on_event(Event::Notes(&Vec::from_iter(
        describe_epoch_limit(&recipe, &trained).into_iter().chain(checkpoint_file.finish()),
    )));
    Ok(report)
}

pub(crate) fn forward_pool_notes(pool: &dyn Pool, on_event: &mut impl FnMut(Event)) {
    let notes = pool.take_notes();
    if !notes.is_empty() {
        on_event(Event::Notes(&notes));
    }
}

/// Returns a note on the classes with fewer than `min_row_count` rows, if there are any.
pub(crate) fn describe_rare_classes(dataset: &Dataset, min_row_count: usize) -> Option<String> {
    let classes = dataset.classes()?;
    let rare_classes = classes.labels.iter().zip(&classes.counts).filter(|&(_, &count)| count < min_row_count);
    let entries: Vec<String> = rare_classes.map(|(label, count)| format!("{label:?} ({count})")).collect();
    let listed = entries.chunks(MAX_LISTED_CLASSES).next()?.join(", ");
    let ellipsis = if entries.len() > MAX_LISTED_CLASSES { ", ..." } else { "" };
    Some(format!("these classes have too few rows to be judged well: {listed}{ellipsis}"))
}

/// Returns a note if some validation rows cannot be reported as held out.
fn describe_seen_rows(training: &Training) -> Option<String> {
    let row_count = training.seen_validation_row_count();
    (row_count > 0).then(|| {
        format!(
            "the initial model may have learned from {row_count} of the validation rows, so they are not scored as held \
             out; {} states that it has seen none of this table's rows",
            Setting::AssumeUnseen
        )
    })
}

/// Returns a note if training ended at its epoch limit without meeting its stopping condition.
fn describe_epoch_limit(recipe: &Recipe, trained: &Trained) -> Option<String> {
    match trained.squared_error.zip(recipe.stop_error) {
        Some((error, threshold)) => (error >= threshold)
            .then(|| format!("the summed squared error was not below {threshold} after {} epochs", trained.epochs)),
        None => (recipe.epochs.is_none() && trained.epochs == MAX_EPOCHS)
            .then(|| format!("the loss was still falling after {MAX_EPOCHS} epochs")),
    }
}
