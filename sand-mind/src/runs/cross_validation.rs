//! The job of a run that cross-validates, on this host or with a hub's workers.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use sand_connect::{ConnectLearner, limits};
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::cv::{Candidate, CvOptions};
use sand_jobs::hosts::{AuthenticationFailure, ClusterError, HubOptions, RemoteHosts, SecretSource, Venue};
use sand_jobs::train::Event;
use sand_remedy::Setting;
use sand_train::pool::{Pool, Threads};
use tempfile::NamedTempFile;

use super::record::CompletedFold;
use super::request::{FoldOptions, Hub, Learner, RunRequest};
use super::run::{JobOutcome, Run, list_target_names};
use crate::error::{ManagerError, Result};
use crate::storage::Digest;

/// Runs the `folds` of `request` on its table, whose contents have `table_digest`, until they finish or are stopped.
pub(super) fn cross_validate(
    run: &Run,
    request: &RunRequest,
    folds: &FoldOptions,
    table_digest: Digest,
) -> Result<JobOutcome> {
    let learner: Arc<dyn sand_train::Learner> = match &request.learner {
        Learner::Net(recipe) => Arc::new(*recipe.clone()),
        Learner::Simulator { .. } => {
            Arc::new(ConnectLearner::new(run.get_record().compile_simulator()?, limits::DEFAULT_STEP_LIMIT)?)
        }
    };
    let options = CvOptions {
        source: request.table.to_source(&run.workspace)?,
        candidates: vec![Candidate {
            name: request.learner.get_name(),
            learner,
            files: Vec::new(),
            preprocessor: None,
        }],
        folds: Some(folds.count),
        repeats: folds.repeats,
        context: run.create_context(request)?,
        predictions: None,
        checkpoint: run.get_checkpoint_options()?,
    };
    // The job does not report which columns it takes as targets. Reading the table costs little beside the folds.
    let targets = list_target_names(&options.source.open(|_| {})?);
    let pool = match &folds.hub {
        Some(hub) => connect_to_hub(run, hub)?,
        None => Box::new(Threads::default()),
    };
    let total_count = folds.count as f64 * folds.repeats as f64;
    JobOutcome::from_result(sand_jobs::cv::cross_validate(&options, pool.as_ref(), |event| match event {
        Event::Notes(notes) => run.add_notes(notes),
        Event::Started(completed_count, _) => {
            run.set_table(table_digest.clone(), targets.clone());
            run.set_progress(completed_count, Some(completed_count as f64 / total_count));
            run.shared.lock().record.status.folds.truncate(completed_count as usize);
        }
        Event::Fold(completed_count, fold) => {
            run.set_progress(completed_count, Some(completed_count as f64 / total_count));
            let number = fold.repeat * folds.count + fold.fold + 1;
            let mut shared = run.shared.lock();
            shared.update_elapsed_time();
            shared.record.status.folds.push(CompletedFold { number, host: fold.host.as_deref().map(str::to_owned) });
            drop(shared);
            run.autosave_if_due(|| run.shared.lock().record.save(&run.workspace));
        }
        _ => {}
    }))
}

fn connect_to_hub(run: &Run, hub: &Hub) -> Result<Box<dyn Pool>> {
    // The client reads its secret from a file. Only the user can read this one, and it is removed once connected.
    let scratch_directory = run.workspace.create_scratch_directory()?;
    let secret_file = NamedTempFile::new_in(&scratch_directory)?;
    let secret = match hub.secret.as_ref().filter(|secret| !secret.trim().is_empty()) {
        _ if hub.uses_default_secret => SecretSource::Default,
        Some(secret) => fs::write(&secret_file, secret).map(|()| SecretSource::File(secret_file.path().into()))?,
        None => SecretSource::None,
    };
    let hub_options = HubOptions { url: Some(hub.url.clone()), secret: secret.clone() };
    let venue = Venue { threads: None, remote_hosts: RemoteHosts::Hub(hub_options) };
    let pool = venue
        .open(&BoardRequest::default().to_options()?)
        .map_err(|error| describe_hub_error(error, &secret, secret_file.path()))?;
    pool.ok_or_else(ManagerError::from_panic)
}

/// Rewrites the errors that name the secret's file, which for a secret entered in the page is `temporary_path`.
fn describe_hub_error(error: JobError, secret: &SecretSource, temporary_path: &Path) -> ManagerError {
    let cause = match error {
        JobError::Cluster(ClusterError::Authentication { url, failure, .. }) => match (failure, secret) {
            (AuthenticationFailure::ServerIsOpen, _) => {
                format!("the server at {url} asks for no secret, so anyone on it could read the table")
            }
            (AuthenticationFailure::TlsUnavailable, _) => {
                format!("the server at {url} has no TLS, so the secret was not sent")
            }
            (_, SecretSource::None) => {
                format!("the hub at {url} needs a secret, and one that was entered is not stored")
            }
            (AuthenticationFailure::SecretRequired | AuthenticationFailure::SecretRejected, _) => {
                format!("the hub at {url} rejected the secret")
            }
            _ => format!("the hub at {url} is not trusted: that needs the file hub.secret from its host"),
        },
        JobError::Cluster(ClusterError::InvalidFile { path, .. }) if path == temporary_path => {
            "the secret that was entered is neither a token nor the contents of hub.secret".to_owned()
        }
        JobError::Cluster(error) => error.to_string(),
        error => return error.into(),
    };
    ManagerError::new(format!("{cause}; check {} and {}, and press Go on", Setting::Hub, Setting::SecretFile))
}
