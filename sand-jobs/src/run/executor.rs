//! The boards of a run, with their counters summed over all batches.

use std::path::Path;
use std::time::Instant;

use board_sim::{Datapath, Observed, Observer};
use sand_driver::{AnyBus, Board, BoardOptions, Boards, Counters, Device, DeviceFactory, Engine, LayerCycles, Program};
use sand_remedy::{Message, Setting, remedy};
use sand_runtime::Executor;
use sand_train::pool::{Pool, Threads};
use sand_train::split::{Split, SplitNet};

use super::RunOptions;
use super::profiler::{LayerProfiler, sum_profiles};
use crate::JobError;
use crate::trace::{TraceReport, Tracer};

/// Runs a program on the boards that a run's options select, and measures it.
pub(super) struct RunExecutor {
    program: Program,
    board: BoardOptions,
    backend: Backend,
    /// The pattern with which the latency is measured.
    first_pattern: Vec<f32>,
    pattern_count: usize,
    counters: Counters,
    emulation_seconds: f64,
}

enum Backend {
    /// Boards whose cycles cannot be observed: the fast engine, or a real device.
    Unobserved(Boards<AnyBus>),
    /// Boards on the cycle engine.
    Stepped(SteppedBoards),
    /// A split first layer. On the cycle engine, one more board steps the whole net to measure its layers.
    Split { net: Box<SplitNet>, stepped: Option<SteppedBoards> },
}

type SteppedBoards = Boards<Observed<CycleObserver>>;

/// What was measured over a whole run.
pub(super) struct Measurements {
    /// The sum over all batches. A batch takes as many cycles as its busiest board.
    pub counters: Counters,
    /// Each layer's cycles on all boards together.
    pub layer_cycles: Vec<LayerCycles>,
    /// The bus words that reload a net which does not fit the board's memories.
    pub reload_bus_words: u64,
    /// The cycles and bus words of a call with one pattern.
    pub latency: Counters,
    /// The wall-clock time spent in the boards.
    pub emulation_seconds: f64,
    pub trace: Option<TraceReport>,
}

impl RunExecutor {
    /// Opens the boards and loads `program`. A split layer runs on `pool`, or on threads if there is none. No trace
    /// may replace one of `input_paths`.
    pub fn open(
        program: Program,
        options: &RunOptions,
        input_paths: &[&Path],
        pool: Option<&dyn Pool>,
    ) -> Result<Self, JobError> {
        let mut board = options.board.to_options()?;
        let mut tracer = None;
        if options.trace.is_enabled() {
            check_traceable(options)?;
            board.engine = Engine::Cycle;
            tracer = Some(Tracer::new(&options.trace, &board.config, input_paths)?);
        }
        let devices =
            if tracer.is_some() { DeviceFactory::emulated(&board) } else { DeviceFactory::from_environment(&board)? };
        board.config = *devices.config();
        let is_stepped = devices.emulator_options().is_some_and(|emulator| emulator.engine == Engine::Cycle);
        let backend = if options.split == Split::Layer {
            let net = Box::new(SplitNet::new(&program, pool.unwrap_or(&Threads::new(options.boards)?), &devices)?);
            Backend::Split { net, stepped: is_stepped.then(|| open_stepped(&program, &board, 1, None)).transpose()? }
        } else if is_stepped {
            Backend::Stepped(open_stepped(&program, &board, options.boards, tracer)?)
        } else {
            let mut boards = Boards::open(&devices, options.boards)?;
            boards.load(&program)?;
            Backend::Unobserved(boards)
        };
        let counters = Counters::default();
        Ok(Self {
            program,
            board,
            backend,
            first_pattern: Vec::new(),
            pattern_count: 0,
            counters,
            emulation_seconds: 0.0,
        })
    }

    /// The options of each board, with the engine that is in use.
    pub fn board(&self) -> &BoardOptions {
        &self.board
    }

    /// Returns a note on how to read the report of a split layer.
    pub fn describe_split(&self) -> Option<String> {
        let Backend::Split { net, .. } = &self.backend else { return None };
        Some(format!(
            "the first layer ran on {} of the boards; the latency and each layer's cycles are those of one board",
            net.node_count()
        ))
    }

    /// Commits any traces, and returns the measurements. The layers' cycles and the latency are stepped on the cycle
    /// engine, and otherwise come from the timing formula.
    pub fn finish(self) -> Result<Measurements, JobError> {
        let cost = self.program.cost(&self.board.config, self.pattern_count)?;
        let single_cost = self.program.cost(&self.board.config, 1)?;
        let mut measurements = Measurements {
            counters: self.counters,
            layer_cycles: cost.layers,
            reload_bus_words: cost.reload_bus_words,
            latency: Counters { cycles: single_cost.cycles(), bus_words: single_cost.bus_words, ..Default::default() },
            emulation_seconds: self.emulation_seconds,
            trace: None,
        };
        let (Backend::Stepped(boards) | Backend::Split { stepped: Some(boards), .. }) = self.backend else {
            return Ok(measurements);
        };
        let mut device = Device::emulated(&self.board)?;
        device.load(&self.program)?;
        measurements.latency = device.apply(&self.first_pattern, &mut vec![0.0; self.program.outputs()])?;
        let mut profilers = Vec::new();
        for device in boards.into_devices() {
            let observer = device.into_bus().observer;
            profilers.push(observer.profiler);
            if let Some(tracer) = observer.tracer {
                measurements.trace = Some(tracer.finish()?);
            }
        }
        measurements.layer_cycles = sum_profiles(&profilers, &measurements.layer_cycles);
        Ok(measurements)
    }
}

impl Executor for RunExecutor {
    type Error = JobError;

    fn execute(&mut self, patterns: &[f32], net_outputs: &mut [f32]) -> Result<Counters, JobError> {
        let start_time = Instant::now();
        let counters = match &mut self.backend {
            Backend::Unobserved(boards) => boards.execute(patterns, net_outputs)?,
            Backend::Stepped(boards) => boards.execute(patterns, net_outputs)?,
            Backend::Split { net, .. } => net.apply(patterns, &mut *net_outputs)?,
        };
        self.emulation_seconds += start_time.elapsed().as_secs_f64();
        if let Backend::Split { stepped: Some(board), .. } = &mut self.backend {
            board.execute(patterns, &mut vec![0.0; net_outputs.len()])?;
        }
        if self.pattern_count == 0 {
            self.first_pattern.extend(patterns.iter().take(self.program.inputs()));
        }
        self.pattern_count += patterns.len() / self.program.inputs();
        self.counters += counters;
        Ok(counters)
    }
}

fn check_traceable(options: &RunOptions) -> Result<(), JobError> {
    if options.boards > 1 || options.split == Split::Layer || options.board.engine == Some(Engine::Fast) {
        let remedy = remedy!("omit {}, {} and {}", Setting::Boards, Setting::Split, Setting::Engine);
        return Err(JobError::Usage(
            Message::new("a trace requires one board on the cycle engine").with_remedy(remedy),
        ));
    }
    Ok(())
}

/// Opens `board_count` observed boards with `program` on them. The first gets `tracer`.
fn open_stepped(
    program: &Program,
    board: &BoardOptions,
    board_count: usize,
    mut tracer: Option<Tracer>,
) -> Result<SteppedBoards, JobError> {
    let descriptor_layers = program.list_descriptor_layers(&board.config)?;
    let mut boards = Boards::from_fn(board_count, || {
        let observer = CycleObserver { profiler: LayerProfiler::new(descriptor_layers.clone()), tracer: tracer.take() };
        Device::open(Observed::new(Board::new(board)?, observer), board.isa)
    })?;
    boards.load(program)?;
    Ok(boards)
}

/// Forwards each cycle to the observers that request it.
struct CycleObserver {
    profiler: LayerProfiler,
    tracer: Option<Tracer>,
}

impl Observer for CycleObserver {
    fn next_of_interest(&self, cycle: u64) -> u64 {
        let next_traced = self.tracer.as_ref().map_or(u64::MAX, |tracer| tracer.next_of_interest(cycle));
        self.profiler.next_of_interest(cycle).min(next_traced)
    }

    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        if self.profiler.next_of_interest(cycle) == cycle {
            self.profiler.observe(cycle, datapath);
        }
        if let Some(tracer) = self.tracer.as_mut().filter(|tracer| tracer.next_of_interest(cycle) == cycle) {
            tracer.observe(cycle, datapath);
        }
    }
}
