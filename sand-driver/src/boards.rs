//! Several boards that share a call's patterns, each on its own thread.

#[cfg(feature = "emulator")]
use board_sim::{Board, BoardOptions, Engine};
use sand_compiler::Program;
use sand_spec::Bus;
use sand_spec::registers::Counters;

use crate::any_bus::{AnyBus, DefaultBus};
use crate::device::Device;
use crate::error::{Error, MAX_BOARDS};
use crate::factory::DeviceFactory;
use crate::patterns::Patterns;
use crate::results::Results;

/// On the fast engine, a board with fewer connections than this to compute finishes before a thread would start.
const MIN_CONNECTIONS_PER_THREAD: u64 = 20_000_000;

/// Several boards of one size with the same net. The results have the same bits as on one.
#[derive(Debug)]
pub struct Boards<B = DefaultBus> {
    devices: Vec<Device<B>>,
    /// Whether the boards are emulated on the fast engine, where short calls run on the caller's thread.
    uses_fast_engine: bool,
    /// The number of patterns in one command of the loaded net.
    chunk_patterns: usize,
    /// The PE cycles that such a chunk takes.
    chunk_connections: u64,
}

#[cfg(feature = "emulator")]
impl Boards<Board> {
    /// Opens `count` emulated boards.
    ///
    /// # Errors
    /// If `count` is not from 1 to [`MAX_BOARDS`], or no board can be built from `options`.
    pub fn emulated(options: &BoardOptions, count: usize) -> Result<Self, Error> {
        let boards = Self::from_fn(count, || Device::emulated(options))?;
        Ok(Self { uses_fast_engine: options.engine == Engine::Fast, ..boards })
    }
}

impl Boards<AnyBus> {
    /// Opens `count` boards from `factory`.
    ///
    /// # Errors
    /// If `count` is not from 1 to [`MAX_BOARDS`], or a board cannot be opened.
    pub fn open(factory: &DeviceFactory, count: usize) -> Result<Self, Error> {
        Ok(Self { uses_fast_engine: factory.uses_fast_engine(), ..Self::from_fn(count, || factory.open_device())? })
    }
}

impl<B: Bus + Send> Boards<B> {
    /// Opens `count` boards of one size by calling `open_device` for each.
    ///
    /// # Errors
    /// If `count` is not from 1 to [`MAX_BOARDS`], or `open_device` fails.
    pub fn from_fn(count: usize, open_device: impl FnMut() -> Result<Device<B>, Error>) -> Result<Self, Error> {
        if !(1..=MAX_BOARDS).contains(&count) {
            return Err(Error::BoardCount(count));
        }
        let devices = std::iter::repeat_with(open_device).take(count).collect::<Result<_, _>>()?;
        Ok(Self { devices, uses_fast_engine: false, chunk_patterns: 1, chunk_connections: 0 })
    }

    /// Returns the devices, in the order of their shares of a call.
    pub fn into_devices(self) -> Vec<Device<B>> {
        self.devices
    }

    /// Loads `program` onto every board.
    ///
    /// # Errors
    /// If the program does not fit the boards.
    pub fn load(&mut self, program: &Program) -> Result<(), Error> {
        let config = *self.devices[0].config();
        self.chunk_patterns = program.cost(&config, 0)?.chunk_patterns;
        self.chunk_connections = program.cost(&config, self.chunk_patterns)?.cycles() * config.pes() as u64;
        self.devices.iter_mut().try_for_each(|device| device.load(program))
    }

    /// Gives each board an equal run of whole chunks, and returns each board's counters. The boards run concurrently,
    /// so the call takes as many cycles as the busiest.
    ///
    /// # Errors
    /// As [`Device::apply`].
    pub fn apply<'a, 'b>(
        &mut self,
        patterns: impl Into<Patterns<'a>>,
        results: impl Into<Results<'b>>,
    ) -> Result<Vec<Counters>, Error> {
        let patterns = patterns.into();
        let mut remaining = results.into();
        let program = self.devices[0].program().ok_or(Error::NoNet)?;
        let pattern_count = patterns.count(program)?;
        let output_count = program.outputs();
        remaining.check_capacity(program, pattern_count)?;

        let chunks_per_board = pattern_count.div_ceil(self.chunk_patterns).div_ceil(self.devices.len());
        let patterns_per_board = chunks_per_board * self.chunk_patterns;
        let mut calls = Vec::new();
        for (index, device) in self.devices.iter_mut().enumerate() {
            let rows =
                pattern_count.min(index * patterns_per_board)..pattern_count.min((index + 1) * patterns_per_board);
            let mut results;
            (results, remaining) = remaining.split(rows.len(), output_count);
            calls.push(move || device.apply_rows(patterns, rows, &mut results));
        }
        if self.uses_fast_engine && chunks_per_board as u64 * self.chunk_connections < MIN_CONNECTIONS_PER_THREAD {
            return calls.into_iter().map(|call| call()).collect();
        }
        let outcomes = crossbeam::scope(|scope| {
            let threads: Vec<_> = calls.drain(1..).map(|call| scope.spawn(move |_| call())).collect();
            let first = calls.remove(0)();
            [Ok(first)]
                .into_iter()
                .chain(threads.into_iter().map(|thread| thread.join()))
                .collect::<Result<Vec<_>, _>>()
        });
        outcomes.flatten().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).into_iter().collect()
    }
}
