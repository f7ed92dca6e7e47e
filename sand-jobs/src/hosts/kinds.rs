//! The registry of jobs and learners that a worker can run. Each entry decodes data; none executes native code from it.

use std::sync::Arc;

use sand_cluster::JobContext;
use sand_connect::ConnectLearner;
use sand_planner::EchoJob;
use sand_train::pool::{Job, PoolError};
use sand_train::{Context, Description, Learner, Recipe, TrainError, backprop, cv, distance, split};

/// Rebuilds a job from its [`Job::kind`] and the bytes of [`Job::encode_setup`], neither of which is trusted.
///
/// # Errors
/// If `kind` is unknown, or `setup` is malformed or describes an invalid job.
pub fn build_job(kind: &str, setup: &[u8], context: &JobContext) -> Result<Arc<dyn Job>, PoolError> {
    let context = &Context { devices: context.board.into(), stop: context.stop.clone(), ..Context::default() };
    let job = match kind {
        backprop::JOB_KIND => backprop::job_from_setup(setup, &context.devices),
        backprop::SPLIT_JOB_KIND => backprop::split_job_from_setup(setup, &context.devices),
        split::JOB_KIND => Ok(split::build_job(&context.devices)),
        EchoJob::KIND => Ok(Arc::new(EchoJob) as Arc<dyn Job>),
        distance::JOB_KIND => distance::rebuild(setup, &context.devices),
        cv::JOB_KIND => cv::rebuild(setup, context, &build_learner),
        other => Err(TrainError::invalid(format!("unknown job kind {other:?}"))),
    };
    Ok(job?)
}

fn build_learner(description: &Description) -> Result<Arc<dyn Learner>, TrainError> {
    match description.kind.as_str() {
        Recipe::KIND => Ok(Arc::new(description.settings::<Recipe>()?)),
        ConnectLearner::KIND => Ok(Arc::new(ConnectLearner::from_description(description)?)),
        other => Err(TrainError::invalid(format!("unknown learner kind {other:?}"))),
    }
}
