//! The `worker` job: benchmarks this host, then serves a hub's clients.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use sand_cluster::nats::{self, HubOptions};
use sand_cluster::{WorkerSettings, get_host_name};
use sand_data::{Examples, Targets};
use sand_driver::BoardOptions;
use sand_net::Activation;
use sand_train::TrainError;
use sand_train::backprop::{Batch, Settings, Trainer, create_initial_net};
use sand_train::pool::Threads;

use super::kinds::build_job;
use crate::JobError;

const BENCHMARK_LAYER_SIZES: [usize; 3] = [256, 128, 10];
const BENCHMARK_ROW_COUNT: usize = 256;
const BENCHMARK_DURATION: Duration = Duration::from_millis(30);

/// The configuration of a worker process.
#[derive(Clone, Debug, Default)]
pub struct WorkerOptions {
    /// The hub whose clients it serves.
    pub hub: HubOptions,
    /// Its name in reports; by default the host name.
    pub name: Option<String>,
    /// The number of tasks that it runs concurrently.
    pub threads: Threads,
}

/// Serves clients until the process exits. `log` receives a line whenever a job or the connection changes state.
///
/// # Errors
/// At the start, if the board's environment variables are invalid or the hub cannot be used; later, only if
/// authentication fails on reconnecting.
pub fn run_worker(options: WorkerOptions, log: impl Fn(&str) + Send + Sync + 'static) -> Result<Infallible, JobError> {
    let board = BoardOptions::from_environment().map_err(sand_driver::Error::from)?;
    let settings = WorkerSettings {
        name: options.name.unwrap_or_else(get_host_name),
        threads: options.threads,
        mcups: measure_training_speed(&board)?,
        board,
        builder: build_job,
        log: Box::new(log),
    };
    Ok(nats::run_worker(&options.hub, settings)?)
}

/// Returns millions of connection updates per second on one thread, in the fastest of several epochs.
fn measure_training_speed(board: &BoardOptions) -> Result<f64, TrainError> {
    let [input_count, hidden_count, output_count] = BENCHMARK_LAYER_SIZES;
    let features = (0..BENCHMARK_ROW_COUNT * input_count).map(|index| (index % 17) as f32 / 8.0 - 1.0).collect();
    let targets = Targets::Classes((0..BENCHMARK_ROW_COUNT).map(|row| (row % output_count) as u32).collect());
    let examples = Examples { width: input_count, features, targets, weights: None };
    let net = create_initial_net(&BENCHMARK_LAYER_SIZES, &Activation::Relu, &Activation::Identity, 1)?;
    let settings = Settings { batch: Batch::All, ..Settings::default() };
    let mut trainer = Trainer::new(&net, &settings, &examples, &Threads::ONE, &(*board).into())?;
    let benchmark_start = Instant::now();
    let mut fastest_epoch = Duration::MAX;
    while fastest_epoch == Duration::MAX || benchmark_start.elapsed() < BENCHMARK_DURATION {
        let epoch_start = Instant::now();
        trainer.run_epoch()?;
        fastest_epoch = fastest_epoch.min(epoch_start.elapsed());
    }
    let update_count = BENCHMARK_ROW_COUNT * hidden_count * (input_count + output_count);
    Ok(update_count as f64 / fastest_epoch.as_secs_f64().max(1e-9) / 1e6)
}
