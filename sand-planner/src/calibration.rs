//! Derives a machine model for this host, by timing the real code on a sample of a job with random rows.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::{Examples, Targets};
use sand_driver::{DeviceFactory, Precision, Program};
use sand_kernels::training::Shape;
use sand_net::{Activation, Mlp};
use sand_train::TrainError;
use sand_train::backprop::{Batch, Settings, Trainer, create_initial_net};
use sand_train::pool::Threads;
use sand_train::split::traffic::{Exchange, Phase, Traffic, Way, Work, Workload};
use sand_train::split::{SplitNet, partition_layer};

use crate::error::PlanError;
use crate::link_speed::LinkSpeed;
use crate::machine::Machine;
use crate::timing::measure_median_seconds;

/// Approximate limits on a sample's multiply-adds, and on the feature values in its rows.
const MAX_SAMPLE_WORK: f64 = 1e10;
const MAX_SAMPLE_VALUES: usize = 1 << 24;
/// A batch size at which weight updates dominate the time.
const SMALL_BATCH_SIZE: usize = 16;
/// A batch size at which products dominate the time.
const LARGE_BATCH_SIZE: usize = 256;

/// Runs a net on a batch of inputs, and writes its outputs.
type ApplyNet<'a> = dyn FnMut(&[f32], &mut [f32]) -> Result<(), TrainError> + 'a;

/// The computation of one pass over a sample's rows, and its measured duration.
#[derive(Clone, Copy)]
struct Measurement {
    work: Work,
    seconds: f64,
}

/// Returns a machine with the rates that this host reaches on `job`, and with the given `link` speed.
///
/// # Errors
/// [`PlanError::Train`] if `job` is invalid or its sample fails to run.
pub fn calibrate_machine(job: &Workload, link: &LinkSpeed) -> Result<Machine, PlanError> {
    let sample = create_sample(&Workload { split: Way::Batch, epochs: 1, ..job.clone() })?;
    let first = measure_single_node(&sample)?;
    let mut machine = Machine {
        description: "this host".into(),
        mcps: (first.work.products + first.work.updates) / first.seconds / 1e6,
        latency_us: link.latency_us,
        megabytes_per_second: link.megabytes_per_second,
        ..Machine::default()
    };
    if job.phase == Phase::Train {
        // A second batch size gives a second equation, which separates the two rates.
        let batch = if sample.workload().batch < 4 * SMALL_BATCH_SIZE { LARGE_BATCH_SIZE } else { SMALL_BATCH_SIZE };
        let second_sample = create_sample(&Workload { batch, rows: job.rows.max(batch), ..sample.workload().clone() })?;
        if let Some(rates) = solve_rates(first, measure_single_node(&second_sample)?) {
            machine.mcps = rates.products / 1e6;
            machine.update_mcps = Some(rates.updates / 1e6);
        }
    }
    if job.split == Way::Layer {
        // Part of a node's time does not shrink with its share of the layer, so the sample is one node's share of two.
        let first_layer = Shape { inputs: job.sizes[0], units: job.sizes[1] };
        let part = partition_layer(first_layer, 2).pop().expect("a layer has at least one part");
        let sizes = [&[part.inputs.len(), part.units.len()], &job.sizes[2..]].concat();
        let split_sample = Traffic::new(&Workload { sizes, split: Way::Layer, ..sample.workload().clone() })?;
        let work = split_sample.list_exchanges(1).iter().map(Exchange::total_work).sum();
        machine.split_slowdown = Some(measure_pass_seconds(split_sample.workload())? / machine.estimate_seconds(work));
    }
    for (key, _) in machine.list_parameters() {
        let source = if matches!(key, "latency_us" | "megabytes_per_second") { link.source } else { "on this job" };
        machine.sources.insert(key.into(), format!("measured {source}"));
    }
    Ok(machine)
}

/// Returns `job` with few enough rows to be timed quickly.
fn create_sample(job: &Workload) -> Result<Traffic, TrainError> {
    let work = Traffic::new(job)?.estimate_single_node_work();
    let affordable_count = (MAX_SAMPLE_WORK / (work.products + work.updates) * job.rows as f64) as usize;
    let mut row_count = affordable_count.min(MAX_SAMPLE_VALUES / job.sizes[0]).max(SMALL_BATCH_SIZE);
    if row_count > job.batch {
        row_count -= row_count % job.batch;
    }
    Traffic::new(&Workload { rows: job.rows.min(row_count), ..job.clone() })
}

fn measure_single_node(sample: &Traffic) -> Result<Measurement, TrainError> {
    Ok(Measurement { work: sample.estimate_single_node_work(), seconds: measure_pass_seconds(sample.workload())? })
}

/// Returns the products and updates per second that explain both measurements, if both rates are positive.
fn solve_rates(a: Measurement, b: Measurement) -> Option<Work> {
    let determinant = a.work.products * b.work.updates - b.work.products * a.work.updates;
    let products = determinant / (a.seconds * b.work.updates - b.seconds * a.work.updates);
    let updates = determinant / (a.work.products * b.seconds - b.work.products * a.seconds);
    [products, updates].iter().all(|rate| *rate > 0.0 && rate.is_finite()).then_some(Work { products, updates })
}

/// Returns the seconds of one pass over the rows of `job` on one node.
fn measure_pass_seconds(job: &Workload) -> Result<f64, TrainError> {
    let net = create_initial_net(&job.sizes, &Activation::Relu, &Activation::Identity, 1)?;
    let examples = generate_examples(job);
    match job.phase {
        Phase::Train => measure_epoch_seconds(job, &net, &examples),
        Phase::Apply => measure_inference_seconds(job, net, &examples),
    }
}

fn measure_epoch_seconds(job: &Workload, net: &Mlp, examples: &Examples) -> Result<f64, TrainError> {
    let devices = DeviceFactory::default();
    let settings = Settings {
        optimizer: job.optimizer,
        batch: Batch::Rows(job.batch),
        learning_rate: 1e-4,
        ..Settings::default()
    };
    let mut trainer = Trainer::new(net, &settings, examples, &Threads::ONE, &devices)?;
    if job.split == Way::Layer {
        trainer.split_layer(&Threads::ONE, &devices)?;
    }
    measure_median_seconds(|| trainer.run_epoch().map(drop))
}

fn measure_inference_seconds(job: &Workload, net: Mlp, examples: &Examples) -> Result<f64, TrainError> {
    let devices = DeviceFactory::default();
    let input_count = net.inputs();
    let output_count = net.outputs();
    let program = Program::compile(&net.into(), &Precision::Default)?;
    let mut outputs = vec![0.0; job.batch * output_count];
    let mut measure_calls = |apply: &mut ApplyNet| {
        measure_median_seconds(|| {
            let mut batches = examples.features.chunks(job.batch * input_count);
            batches.try_for_each(|inputs| apply(inputs, &mut outputs[..inputs.len() / input_count * output_count]))
        })
    };
    if job.split == Way::Layer {
        let mut split_net = SplitNet::new(&program, &Threads::ONE, &devices)?;
        return measure_calls(&mut |inputs, outputs| split_net.apply(inputs, outputs).map(drop));
    }
    let mut device = devices.open_device()?;
    device.load(&program)?;
    measure_calls(&mut |inputs, outputs| Ok(device.apply(inputs, outputs).map(drop)?))
}

fn generate_examples(job: &Workload) -> Examples {
    let width = job.sizes[0];
    let class_count = job.sizes[job.sizes.len() - 1].max(2) as u32;
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let features = (0..job.rows * width).map(|_| random.random_range(-1.0..1.0)).collect();
    let targets = Targets::Classes((0..job.rows).map(|_| random.random_range(0..class_count)).collect());
    Examples { width, features, targets, weights: None }
}
