//! The job of a run that trains a built-in net on the boards.

use std::sync::atomic::Ordering;

use sand_jobs::train::{Event, TrainOptions, train_watched};
use sand_train::pool::Threads;
use sand_train::{Recipe, Training};

use super::control::NextStep;
use super::request::RunRequest;
use super::run::{JobOutcome, Run, list_target_names};
use crate::error::Result;
use crate::monitors::MonitoredModel;
use crate::storage::Digest;

/// Trains `recipe` on the table of `request`, whose contents have `table_digest`, until it finishes or is stopped.
pub(super) fn train(run: &Run, request: &RunRequest, recipe: Recipe, table_digest: Digest) -> Result<JobOutcome> {
    let options = TrainOptions {
        source: request.table.to_source(&run.workspace)?,
        recipe,
        from: request.from.as_deref().map(|name| run.workspace.resolve_path(name)).transpose()?,
        context: run.create_context(request)?,
        output: run.resolve_output_path()?,
        checkpoint: run.get_checkpoint_options()?,
        ..Default::default()
    };
    let handle_event = |event: Event| match event {
        Event::Notes(notes) => run.add_notes(notes),
        Event::Epoch(epoch) => run.shared.lock().record.curves.add_losses(epoch),
        _ => {}
    };
    let mut monitored_sample = None;
    JobOutcome::from_result(train_watched(&options, &Threads::default(), handle_event, |training, dataset| {
        let sample = match &monitored_sample {
            Some(sample) => sample,
            None => {
                run.set_table(table_digest.clone(), list_target_names(dataset));
                monitored_sample.insert(run.start_monitoring(
                    copy_model(training)?,
                    dataset,
                    training.validation_rows(),
                )?)
            }
        };
        let epoch_count = training.epoch_count();
        run.set_progress(
            epoch_count,
            training.planned_epoch_count().map(|planned| epoch_count as f64 / planned as f64),
        );
        if run.yield_between_steps(true, sample, || copy_model(training))? == NextStep::Stop {
            run.interrupt.store(true, Ordering::Relaxed);
        }
        Ok(())
    }))
}

fn copy_model(training: &mut Training) -> Result<MonitoredModel> {
    Ok(MonitoredModel::Net(training.build_model()?.into()))
}
