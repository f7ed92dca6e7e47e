//! Continues a run: unpauses it, resumes it from its checkpoint, or starts a new run from what it has learned.
//!
//! The page first [compares](RunRegistry::compare_settings) its form with the run, and asks the user which to use.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::control::Mode;
use super::record::{RunRecord, RunState};
use super::request::{Hub, Learner, RunRequest};
use super::run::Run;
use super::{RunRegistry, check_capacity};
use crate::command_line::NamedValue;
use crate::error::{Result, reject};

/// The options of a built-in net that determine the shape or the meaning of its weights.
const ARCHITECTURE_OPTIONS: [&str; 3] = ["net", "hidden", "activation"];
/// How long a paused run may take to stop before a new run takes over from it.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// How to continue a run.
pub struct ResumeOptions {
    /// Settings that replace the run's own, which always starts a new run.
    pub new_request: Option<RunRequest>,
    /// The limit on epochs a second.
    pub pace: Option<f64>,
    /// Where a cross-validation runs its remaining folds, which does not affect its results.
    pub hub: Option<Hub>,
}

/// One setting in which the form differs from a run.
#[derive(Serialize)]
struct SettingDifference {
    name: String,
    /// `None` for the default.
    old_value: Option<String>,
    new_value: Option<String>,
}

#[derive(Serialize)]
pub struct SettingsComparison {
    differences: Vec<SettingDifference>,
    /// Whether a new run with the new settings would start from the weights that the run has learned.
    keeps_weights: bool,
}

fn list_differences(old_options: Vec<NamedValue>, new_options: Vec<NamedValue>) -> Vec<SettingDifference> {
    let [old_values, new_values] = [old_options, new_options].map(|options| {
        let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
        options.into_iter().for_each(|(name, value)| values.entry(name).or_default().push(value));
        values
    });
    let describe = |name: &String| SettingDifference {
        name: name.clone(),
        old_value: old_values.get(name).map(|values| values.join(", ")),
        new_value: new_values.get(name).map(|values| values.join(", ")),
    };
    let names = BTreeSet::from_iter(old_values.keys().chain(new_values.keys()));
    names.into_iter().filter(|&name| old_values.get(name) != new_values.get(name)).map(describe).collect()
}

fn describe_edited_file(name: &str) -> SettingDifference {
    SettingDifference {
        name: name.to_owned(),
        old_value: Some("as it was".into()),
        new_value: Some("as it is now".into()),
    }
}

impl RunRegistry {
    /// Compares `new_request`, and the present contents of its files, with the run `id`.
    pub fn compare_settings(&self, id: u64, new_request: &RunRequest) -> Result<SettingsComparison> {
        let run = self.get_run(id)?;
        let record = run.get_record();
        let old_request = &record.status.request;
        let mut differences =
            list_differences(old_request.table.list_learning_options(), new_request.table.list_learning_options());
        let mut keeps_weights = differences.is_empty() && run.locate_output().is_ok();
        let learner_differences =
            list_differences(old_request.learner.list_options(), new_request.learner.list_options());
        if let Some(simulator_id) = new_request.get_simulator_id() {
            let new_sources = self.workspace.read_simulator(simulator_id)?;
            let edited_sources =
                new_sources.iter().zip(record.sources.iter().flatten()).filter(|(new, old)| new.text != old.text);
            differences.extend(edited_sources.map(|(source, _)| describe_edited_file(&source.name)));
            // The state fits if the new simulator can load it.
            let mut new_record = RunRecord { sources: Some(new_sources), ..record.clone() };
            new_record.status.request = new_request.clone();
            keeps_weights &= run.load_output(&new_record).is_ok();
            // A state restores the parameters that are not set, which would undo clearing one.
            keeps_weights &= learner_differences.iter().all(|difference| difference.new_value.is_some());
        } else {
            keeps_weights &=
                !learner_differences.iter().any(|difference| ARCHITECTURE_OPTIONS.contains(&&*difference.name));
        }
        differences.extend(learner_differences);
        differences.extend(list_differences(old_request.list_sampling_options(), new_request.list_sampling_options()));
        differences.extend(list_differences(old_request.list_assumptions(), new_request.list_assumptions()));
        let new_table_digest = self.workspace.get_digest(&new_request.table.name)?;
        if record.table_digest.is_some_and(|digest| digest != new_table_digest) {
            differences.push(describe_edited_file(&new_request.table.name));
        }
        Ok(SettingsComparison { differences, keeps_weights })
    }

    /// Continues the run `id`, and returns the id of the run that does the work, which may be a new one.
    ///
    /// # Errors
    /// If a file that it needs is missing or has changed, the new settings are invalid, or too many runs are active.
    pub fn resume_run(&self, id: u64, options: ResumeOptions) -> Result<u64> {
        let run = self.get_run(id)?;
        let ResumeOptions { new_request, pace, hub } = options;
        if let Some(request) = new_request {
            return self.restart_with_new_settings(&run, request, pace);
        }
        let state = run.get_state();
        if state.is_active() {
            run.shared.lock().record.status.pace = pace;
            run.set_mode(Mode::Run);
            return Ok(id);
        }
        let RunRecord { status, sources, .. } = run.get_record();
        let mut request = RunRequest { table: run.locate_table()?, ..status.request };
        let output = run.locate_output();
        let is_checkpointed = matches!(request.learner, Learner::Net(_)) || request.folds.is_some();
        if state == RunState::Finished || (!is_checkpointed && output.is_ok()) {
            return self.start_with_sources(RunRequest { from: Some(output?), ..request }, sources, pace);
        }

        if let Some(folds) = &mut request.folds {
            hub.iter().try_for_each(Hub::validate)?;
            folds.hub = hub;
        }
        let runs = self.runs.lock();
        check_capacity(&runs)?;
        let mut shared = run.shared.lock();
        if shared.record.status.summary.state.is_active() {
            return Ok(id);
        }
        let status = &mut shared.record.status;
        if output.is_err() {
            // Another file may have taken the name, and must not be overwritten.
            status.summary.output = self.choose_output_name(&request, id);
        }
        status.request = request;
        status.pace = pace;
        status.update_from_request();
        drop(shared);
        run.spawn_job().map(|()| id)
    }

    fn restart_with_new_settings(&self, run: &Run, mut request: RunRequest, pace: Option<f64>) -> Result<u64> {
        run.request_stop();
        run.wait_until_ended(Instant::now() + STOP_TIMEOUT);
        let summary = run.get_record().status.summary;
        if summary.state.is_active() {
            return reject(format!(
                "run {} has not stopped within {} s; try again",
                summary.id,
                STOP_TIMEOUT.as_secs()
            ));
        }
        if self.compare_settings(summary.id, &request)?.keeps_weights {
            request.from = summary.output;
        }
        self.start_run(request, pace)
    }
}
