//! Data parallelism: the root sends the weights to a pool, and adds the shards' gradients in shard order.
//!
//! A round's payload is the images, then as `u32` the [`ShardRequest`], the batch size and, unless the batch is the
//! whole set, its row indices. A result is a [`ResultHeader`], then the gradient if one was requested.

use std::sync::Arc;

use sand_driver::{Counters, DeviceFactory};
use sand_kernels::training::AddFloats;
use sand_spec::Line;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, transmute, transmute_mut, transmute_ref};

use super::QuantisedRows;
use super::board_pass::BoardPass;
use super::plan::{BackpropPlan, NetOutline};
use super::tangents::BatchTotals;
use crate::TrainError;
use crate::encoding::{as_json, decode, encode};
use crate::pool::{AlignedBuffer, Job, Pool, PoolError, PoolSession, ResultOrder, Round, Worker};
use crate::row_table::EncodedRows;

/// The [kind](Job::kind) of a [`Trainer`](super::Trainer)'s job.
pub const JOB_KIND: &str = "backprop/2";
const SETUP_DESCRIPTION: &str = "the setup of the training job";

/// Rebuilds a [`Trainer`](super::Trainer)'s job from its [setup](Job::encode_setup), to run on boards from `devices`.
///
/// # Errors
/// If `setup` is malformed or describes a net that cannot be trained.
pub fn job_from_setup(setup: &[u8], devices: &DeviceFactory) -> Result<Arc<dyn Job>, TrainError> {
    Ok(Arc::new(ShardJob::from_setup(decode(setup, SETUP_DESCRIPTION)?, devices)?))
}

/// The quantity that a round computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShardRequest {
    Gradient,
    /// The curvature along the direction of a second-order job.
    Curvature,
}

impl ShardRequest {
    /// Lists the requests that a job with this `plan` makes, indexed by their codes.
    pub fn list_for(plan: &BackpropPlan) -> &'static [Self] {
        if plan.outline.is_second_order { &[Self::Gradient, Self::Curvature] } else { &[Self::Gradient] }
    }

    /// Returns the line count of a payload that lists `index_count` row indices.
    pub fn count_payload_lines(plan: &BackpropPlan, index_count: usize) -> usize {
        plan.image_lines() + ((2 + index_count) * size_of::<u32>()).div_ceil(size_of::<Line>())
    }

    /// Returns the line count of each shard's result.
    pub fn count_result_lines(self, plan: &BackpropPlan) -> usize {
        1 + if self == Self::Gradient { plan.parameter_lines() } else { 0 }
    }

    fn validate_result(self, plan: &BackpropPlan, result: &AlignedBuffer) -> Result<(), TrainError> {
        let has_expected_length = result.len() == self.count_result_lines(plan) * size_of::<Line>();
        has_expected_length.then_some(()).ok_or(TrainError::Malformed("a shard's gradient"))
    }
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct ResultHeader {
    loss: f64,
    counters: [u64; 5],
    curvature: f64,
    tangent_square: f64,
}

/// A [`ShardJob`] as it is sent to another host.
#[derive(Serialize, Deserialize)]
pub(super) struct ShardSetup<'a> {
    #[serde(with = "as_json")]
    outline: NetOutline,
    #[serde(borrow)]
    rows: EncodedRows<'a>,
}

#[derive(Clone)]
pub(super) struct ShardJob {
    pub plan: Arc<BackpropPlan>,
    pub rows: QuantisedRows,
    pub devices: DeviceFactory,
}

impl ShardJob {
    pub fn from_setup(setup: ShardSetup, devices: &DeviceFactory) -> Result<Self, TrainError> {
        let plan = BackpropPlan::new(setup.outline)?;
        let rows = QuantisedRows::decode(&plan, setup.rows).ok_or(TrainError::Malformed(SETUP_DESCRIPTION))?;
        Ok(Self { plan: Arc::new(plan), rows, devices: devices.clone() })
    }

    pub fn to_setup(&self) -> ShardSetup<'_> {
        ShardSetup { outline: self.plan.outline.clone(), rows: self.rows.encode() }
    }
}

impl Job for ShardJob {
    fn kind(&self) -> &'static str {
        JOB_KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        Ok(encode(&self.to_setup()))
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        let pass = BoardPass::new(self.plan.clone(), &self.devices)?;
        Ok(Box::new(ShardWorker { job: self, pass, loaded_round: None, row_indices: Vec::new() }))
    }

    fn validate_result(&self, _task: usize, result: &AlignedBuffer) -> Result<(), PoolError> {
        let outcomes =
            ShardRequest::list_for(&self.plan).iter().map(|request| request.validate_result(&self.plan, result));
        Ok(outcomes.reduce(Result::or).expect("every job requests gradients")?)
    }
}

struct ShardWorker {
    job: Arc<ShardJob>,
    pass: BoardPass,
    /// The number of the round whose images the board holds.
    loaded_round: Option<u64>,
    row_indices: Vec<u32>,
}

impl ShardWorker {
    /// Fills `row_indices` with a shard's rows. Returns the request and the batch size, or `None` for invalid input.
    fn parse_payload(&mut self, payload: &[Line], shard_index: usize) -> Option<(ShardRequest, usize)> {
        let ShardJob { plan, rows, .. } = &*self.job;
        let fields: &[u32] = transmute_ref!(payload.get(plan.image_lines()..)?);
        let (&[request_code, batch_size], batch) = fields.split_first_chunk()?;
        let request = *ShardRequest::list_for(plan).get(request_code as usize)?;
        let batch_size = batch_size as usize;
        if !(1..=rows.len()).contains(&batch_size) || shard_index >= plan.count_shards(batch_size) {
            return None;
        }
        let shard = plan.locate_shard(batch_size, shard_index);
        self.row_indices.clear();
        if batch_size == rows.len() {
            self.row_indices.extend(shard.start as u32..shard.end as u32);
        } else {
            self.row_indices.extend(batch.get(shard)?);
        }
        self.row_indices.iter().all(|&row| (row as usize) < rows.len()).then_some((request, batch_size))
    }
}

impl Worker for ShardWorker {
    fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        let payload = round.payload.lines();
        let (request, batch_size) =
            self.parse_payload(payload, task).ok_or(TrainError::Malformed("a round of the training job"))?;
        let ShardJob { plan, rows, .. } = &*self.job;
        if self.loaded_round.replace(round.number) != Some(round.number) {
            self.pass.import_images(&payload[..plan.image_lines()]);
        }
        let (header, gradient) = result.resize_lines(request.count_result_lines(plan)).split_at_mut(1);
        let BatchTotals { loss, curvature, tangent_square } = match request {
            ShardRequest::Gradient => {
                let loss = self.pass.compute_gradient(rows, &self.row_indices, batch_size, gradient)?;
                BatchTotals { loss, ..BatchTotals::default() }
            }
            ShardRequest::Curvature => self.pass.compute_curvature(rows, &self.row_indices)?,
        };
        let counters = self.pass.take_counters().to_array();
        header[0] = transmute!(ResultHeader { loss, counters, curvature, tangent_square });
        Ok(())
    }
}

/// The root's end of a [`ShardJob`].
pub(super) struct ShardSession {
    pub job: Arc<ShardJob>,
    session: Box<dyn PoolSession>,
    round: Arc<Round>,
}

impl ShardSession {
    pub fn open(job: ShardJob, pool: &dyn Pool) -> Result<Self, TrainError> {
        let job = Arc::new(job);
        Ok(Self { session: pool.open(job.clone())?, job, round: Arc::default() })
    }

    pub fn remote_worker_count(&self) -> usize {
        self.session.remote_worker_count()
    }

    /// Evaluates `request` for `batch` with the images of `root_pass`. Writes a mean gradient to `gradient`, and adds
    /// the workers' board counters to `counters`.
    pub fn evaluate_batch(
        &mut self,
        request: ShardRequest,
        root_pass: &mut BoardPass,
        batch: &[u32],
        gradient: &mut [Line],
        counters: &mut Counters,
    ) -> Result<BatchTotals, TrainError> {
        let ShardJob { plan, rows, .. } = &*self.job;
        let listed_rows = if batch.len() == rows.len() { &[] } else { batch };
        let round = Arc::make_mut(&mut self.round);
        round.number += 1;
        let payload = round.payload.resize_lines(ShardRequest::count_payload_lines(plan, listed_rows.len()));
        let (images, fields) = payload.split_at_mut(plan.image_lines());
        root_pass.export_images(images);
        let fields: &mut [u32] = transmute_mut!(fields);
        fields[..2].copy_from_slice(&[request as u32, batch.len() as u32]);
        fields[2..][..listed_rows.len()].copy_from_slice(listed_rows);

        let mut totals = BatchTotals::default();
        let tasks: Vec<usize> = (0..plan.count_shards(batch.len())).collect();
        self.session.run(&self.round, &tasks, ResultOrder::Submission, &mut |task, result| {
            request.validate_result(plan, result)?;
            let header: ResultHeader = transmute!(result.lines()[0]);
            let shard_gradient = &result.lines()[1..];
            totals +=
                BatchTotals { loss: header.loss, curvature: header.curvature, tangent_square: header.tangent_square };
            *counters += Counters::from_array(header.counters);
            match task {
                0 => gradient[..shard_gradient.len()].copy_from_slice(shard_gradient),
                _ => root_pass.isa.run(AddFloats { addend: shard_gradient, accumulator: gradient }),
            }
            Ok(())
        })?;
        Ok(totals)
    }
}
