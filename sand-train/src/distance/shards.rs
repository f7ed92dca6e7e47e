//! Distributes a [`Reduction`] over some rows to a pool, one shard per task.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sand_driver::{AnyBus, Device, DeviceFactory, Program};
use sand_model::Model;
use sand_net::Net;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes};

use super::pattern_set::PatternSet;
use super::reductions::{Reduction, Shard, ShardTotals};
use crate::TrainError;
use crate::backprop::ExampleSource;
use crate::encoding::{decode, encode};
use crate::pool::{AlignedBuffer, Job, Pool, PoolError, PoolSession, ResultOrder, Round, Worker};
use crate::training::example_subset::ExampleSubset;

/// The [`Job::kind`] of the reductions that train RBF nets and Kohonen maps.
pub const JOB_KIND: &str = "distances/2";
const MALFORMED_REQUEST: TrainError = TrainError::Malformed("a shard's request");

/// Rebuilds a job of [`JOB_KIND`] from its [setup](Job::encode_setup), to run on boards from `devices`.
///
/// # Errors
/// If `setup` is malformed.
pub fn rebuild(setup: &[u8], devices: &DeviceFactory) -> Result<Arc<dyn Job>, TrainError> {
    let patterns =
        PatternSet::decode(decode(setup, "a training job")?).ok_or(TrainError::Malformed("a training job"))?;
    Ok(Arc::new(ReductionJob { patterns, devices: devices.clone(), sum_count: 0.into() }))
}

/// A round's payload. A result is the [`ShardTotals`], then the sums as `f32`.
#[derive(Serialize, Deserialize)]
struct ReductionRequest<'a> {
    reduction: Reduction,
    #[serde(with = "serde_bytes")]
    model: &'a [u8],
    /// `None` for all rows, in order.
    rows: Option<Cow<'a, [u32]>>,
}

/// The results of a [`Reduction`], divided by the total weight of its rows.
pub(super) struct WeightedMeans {
    pub loss: f64,
    pub values: Vec<f64>,
}

/// A set of patterns that is open on a pool.
pub(super) struct ReductionSession {
    job: Arc<ReductionJob>,
    session: Box<dyn PoolSession>,
    round_count: u64,
    pub cycles: u64,
}

impl ReductionSession {
    pub fn open(subset: ExampleSubset, pool: &dyn Pool, devices: &DeviceFactory) -> Result<Self, TrainError> {
        let patterns = PatternSet::load(&subset as &dyn ExampleSource, subset.feature_count())?;
        let job = Arc::new(ReductionJob { patterns, devices: devices.clone(), sum_count: 0.into() });
        Ok(Self { session: pool.open(job.clone())?, job, round_count: 0, cycles: 0 })
    }

    pub fn patterns(&self) -> &PatternSet {
        &self.job.patterns
    }

    pub fn remote_worker_count(&self) -> usize {
        self.session.remote_worker_count()
    }

    /// Runs `reduction` with `net` over `rows`, or over all rows if that is `None`.
    pub fn reduce(
        &mut self,
        reduction: Reduction,
        net: Net,
        rows: Option<&[u32]>,
    ) -> Result<WeightedMeans, TrainError> {
        let mut sums = vec![0.0; reduction.count_sums(&net).ok_or(MALFORMED_REQUEST)?];
        let row_count = rows.map_or(self.patterns().row_count(), <[u32]>::len);
        let tasks = Vec::from_iter(0..row_count.div_ceil(reduction.shard_size()));
        let request =
            encode(&ReductionRequest { reduction, model: &Model::new(net).to_bytes()?, rows: rows.map(Cow::from) });
        self.round_count += 1;
        self.job.sum_count.store(sums.len(), Ordering::Relaxed);
        let round = Arc::new(Round { number: self.round_count, payload: AlignedBuffer::from(&request[..]) });
        let mut loss = 0.0;
        let mut weight = 0.0;
        self.session.run(&round, &tasks, ResultOrder::Submission, &mut |_, result| {
            let (totals, shard_sums) = self.job.parse_result(result)?;
            sums.iter_mut().zip(shard_sums).for_each(|(sum, &value)| *sum += f64::from(value));
            loss += totals.loss;
            weight += totals.weight;
            self.cycles = self.cycles.saturating_add(totals.cycles);
            Ok(())
        })?;
        let inverse_weight = 1.0 / weight;
        sums.iter_mut().for_each(|sum| *sum *= inverse_weight);
        Ok(WeightedMeans { loss: loss * inverse_weight, values: sums })
    }
}

struct ReductionJob {
    patterns: PatternSet,
    devices: DeviceFactory,
    /// The number of sums in a result of the current round.
    sum_count: AtomicUsize,
}

impl ReductionJob {
    fn parse_result<'a>(&self, result: &'a AlignedBuffer) -> Result<(ShardTotals, &'a [f32]), TrainError> {
        const MALFORMED: TrainError = TrainError::Malformed("a shard's result");
        let (totals, sums) = ShardTotals::read_from_prefix(result).map_err(|_| MALFORMED)?;
        let sum_count = self.sum_count.load(Ordering::Relaxed);
        Ok((totals, <[f32]>::ref_from_bytes_with_elems(sums, sum_count).map_err(|_| MALFORMED)?))
    }
}

impl Job for ReductionJob {
    fn kind(&self) -> &'static str {
        JOB_KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        Ok(encode(&self.patterns.encode()))
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        let device = self.devices.open_device().map_err(TrainError::from)?;
        Ok(Box::new(ReductionWorker { device, radius: self.patterns.estimate_radius(), job: self, loaded_round: None }))
    }

    fn validate_result(&self, _task: usize, result: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(self.parse_result(result).map(drop)?)
    }
}

struct ReductionWorker {
    job: Arc<ReductionJob>,
    device: Device<AnyBus>,
    /// See [`PatternSet::estimate_radius`].
    radius: f64,
    loaded_round: Option<LoadedRound>,
}

/// A decoded request whose net is on the board.
struct LoadedRound {
    number: u64,
    reduction: Reduction,
    model: Model,
    rows: Option<Vec<u32>>,
}

impl ReductionWorker {
    fn load_round(&mut self, round: &Round) -> Result<LoadedRound, TrainError> {
        let ReductionRequest { reduction, model, rows } = decode(&round.payload, "a shard's request")?;
        let model = Model::from_bytes(model)?;
        let net = model.net();
        let patterns = &self.job.patterns;
        let is_valid = reduction.count_sums(net).is_some()
            && net.inputs() == patterns.feature_count()
            && (reduction == Reduction::ClusterSums || patterns.has_targets_for(net.outputs()))
            && rows.iter().flat_map(|rows| rows.iter()).all(|&row| (row as usize) < patterns.row_count());
        if !is_valid {
            return Err(MALFORMED_REQUEST);
        }
        self.device.load(&match net {
            Net::Kohonen(map) => Program::compile_training_map(map, self.radius),
            Net::Rbf(rbf) => Program::compile_training_rbf(rbf)?,
            Net::Mlp(_) => return Err(MALFORMED_REQUEST),
        })?;
        Ok(LoadedRound { number: round.number, reduction, model, rows: rows.map(Vec::from) })
    }
}

impl Worker for ReductionWorker {
    fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        let cached = self.loaded_round.take().filter(|loaded| loaded.number == round.number);
        let loaded = cached.map_or_else(|| self.load_round(round), Ok)?;
        let LoadedRound { reduction, model, rows, .. } = self.loaded_round.insert(loaded);
        let patterns = &self.job.patterns;
        let row_count = rows.as_ref().map_or(patterns.row_count(), Vec::len);
        let start =
            task.checked_mul(reduction.shard_size()).filter(|&start| start < row_count).ok_or(MALFORMED_REQUEST)?;
        let range = start..row_count.min(start + reduction.shard_size());
        let shard = Shard { patterns, row_list: rows.as_deref(), range, isa: self.job.devices.isa() };
        let (totals, sums) = reduction.run(model.net(), &mut self.device, &shard)?;
        result.assign(&[totals.as_bytes(), sums.as_bytes()].concat());
        Ok(())
    }
}
