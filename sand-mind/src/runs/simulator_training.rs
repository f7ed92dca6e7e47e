//! The job of a run that trains a simulator in the interpreter, and the actions of a simulator's menus.

use std::time::{Duration, Instant};

use sand_connect::Training;
use sand_data::Dataset;
use sand_jobs::JobError;
use sand_jobs::connect::{ConnectOptions, run_driven};
use serde_json::Value;

use super::control::NextStep;
use super::monitoring::MONITOR_COST_RATIO;
use super::record::{PRIMARY_METRICS, RunRecord};
use super::request::RunRequest;
use super::run::{JobOutcome, Run, list_target_names};
use crate::error::{Result, reject};
use crate::monitors::{MonitorSnapshot, MonitoredModel};
use crate::storage::{Digest, write_atomically};

/// The job yields after this many rows, after this much time, and at the end of each epoch.
const MAX_ROWS_PER_STEP: u64 = 64;
const MAX_STEP_DURATION: Duration = Duration::from_millis(50);
/// The time that curve measurements may take before [`MONITOR_COST_RATIO`] applies, so that a short run has a curve.
const INITIAL_MEASUREMENT_BUDGET: Duration = Duration::from_millis(30);

/// Trains the run's simulator on the table of `request`, whose contents have `table_digest`.
pub(super) fn train(run: &Run, request: &RunRequest, table_digest: Digest) -> Result<JobOutcome> {
    let options = ConnectOptions {
        table: request.table.to_source(&run.workspace)?,
        machine: sand_connect::Options { seed: request.seed, ..Default::default() },
        load: request.from.as_deref().map(|name| run.workspace.resolve_path(name)).transpose()?,
        train: true,
        save: Some(run.resolve_output_path()?),
        ..Default::default()
    };
    let result = run_driven(&options, &run.get_record().compile_simulator()?, |training, dataset| {
        run.set_table(table_digest, list_target_names(dataset));
        match step_until_finished(run, training, dataset)? {
            NextStep::Continue => Ok(()),
            NextStep::Stop => Err(JobError::Interrupted("".into())),
        }
    });
    result.iter().for_each(|report| run.add_notes(&report.notes));
    JobOutcome::from_result(result)
}

fn step_until_finished(run: &Run, training: &mut Training, dataset: &Dataset) -> Result<NextStep> {
    let sample = run.start_monitoring(MonitoredModel::copy_simulator(training.model())?, dataset, &[])?;
    let start = Instant::now();
    let mut measurement_time = Duration::ZERO;
    let mut is_epoch_boundary = false;
    loop {
        let progress = training.progress().clone();
        let is_finished = training.is_finished();
        run.set_progress(progress.epochs, Some(progress.done as f64 / progress.total.max(1) as f64));
        let is_within_budget = measurement_time < INITIAL_MEASUREMENT_BUDGET + start.elapsed() / MONITOR_COST_RATIO;
        if is_finished || (is_epoch_boundary && (is_within_budget || run.shared.lock().will_wait(true))) {
            let measurement_start = Instant::now();
            let mut snapshot =
                MonitorSnapshot::new(MonitoredModel::copy_simulator(training.model())?, Ok(sample.clone()));
            let mut curves = run.shared.lock().record.curves.clone();
            curves.add_measurements(&mut snapshot, progress.epochs as f64);
            run.shared.lock().record.curves = curves;
            measurement_time += measurement_start.elapsed();
        }
        if is_finished {
            return Ok(NextStep::Continue);
        }
        if run.yield_between_steps(is_epoch_boundary, &sample, || MonitoredModel::copy_simulator(training.model()))?
            == NextStep::Stop
        {
            return Ok(NextStep::Stop);
        }
        let actions = std::mem::take(&mut run.shared.lock().control.pending_actions);
        for title in &actions {
            run.add_notes(&[training
                .model()
                .run_action(title)
                .map_or_else(|error| error.to_string(), |()| describe_action(title))]);
        }
        // After an action the job yields again at once, so that a paused run shows its effect and stays paused.
        is_epoch_boundary = actions.is_empty() && step_rows(training)?;
    }
}

/// Trains on the rows of one step, and returns whether that completed an epoch.
fn step_rows(training: &mut Training) -> Result<bool> {
    let epoch_count = training.progress().epochs;
    let deadline = Instant::now() + MAX_STEP_DURATION;
    for _ in 0..MAX_ROWS_PER_STEP {
        training.step(1)?;
        if training.progress().epochs > epoch_count || Instant::now() >= deadline {
            break;
        }
    }
    Ok(training.progress().epochs > epoch_count)
}

fn describe_action(title: &str) -> String {
    format!("the action {title:?} has changed the network, so the command does not reproduce it")
}

/// Executes the action `title` on the state file of a run that has ended, and scores the result. The previous state
/// file goes to the trash.
pub(super) fn execute_action_on_state_file(run: &Run, title: &str) -> Result<()> {
    let record = run.get_record();
    let MonitoredModel::Simulator(mut model) = run.load_output(&record)? else {
        return reject("a built-in net has no actions");
    };
    model.run_action(title)?;
    let path = run.resolve_output_path()?;
    let previous_state = run.workspace.move_to_trash(std::slice::from_ref(&path))?;
    write_atomically(&path, &model.save())
        .inspect_err(|_| drop(run.workspace.restore_from_trash(previous_state.id)))?;
    run.record_output_digest()?;
    run.add_notes(&[describe_action(title)]);

    // If the table is no longer there to score the new weights on, the report is left without scores.
    let new_report = score_state_file(run, &record).unwrap_or_default();
    let mut shared = run.shared.lock();
    if let Some(report) = &mut shared.record.status.report {
        PRIMARY_METRICS.into_iter().for_each(|metric| report[metric] = new_report[metric].clone());
    }
    shared.snapshots.invalidate();
    shared.record.save(&run.workspace)
}

/// Applies the run's state file to its table without training, and returns the job's report.
fn score_state_file(run: &Run, record: &RunRecord) -> Result<Value> {
    let table = run.locate_table()?.to_source(&run.workspace)?;
    let options = ConnectOptions { table, load: Some(run.resolve_output_path()?), ..Default::default() };
    Ok(serde_json::to_value(run_driven(&options, &record.compile_simulator()?, |_, _| Ok(()))?)?)
}
