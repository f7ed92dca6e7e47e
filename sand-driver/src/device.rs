//! One board with a net on it: checks each call, and hands it to the executor for the loaded program.

use std::ops::Range;
use std::time::Duration;

use sand_compiler::memory::{ChainPlan, MultiwordPlan};
use sand_compiler::{Program, ProgramBody};
use sand_kernels::Isa;
use sand_spec::registers::Counters;
use sand_spec::{BoardConfig, Bus, Cycles, Line};

use crate::any_bus::DefaultBus;
use crate::channel::CommandChannel;
use crate::error::Error;
use crate::executor::{ChainExecutor, MultiwordExecutor};
use crate::patterns::Patterns;
use crate::results::{LayerResults, Results};

/// The cycles for which one [`Device::poll`] lets the board run.
const POLL_CYCLES: Cycles = Cycles(4096);

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a chain is reached in every short call")]
enum Executor {
    Chain(ChainExecutor),
    Multiword(Box<MultiwordExecutor>),
}

#[derive(Clone, Debug)]
struct LoadedProgram {
    program: Program,
    executor: Executor,
    /// A function lacks a value for some arguments, so a call can fail after it has started.
    can_fail_late: bool,
    /// The number of patterns of the submitted call, while its results can be read.
    submitted_count: Option<usize>,
}

/// A board with a net on it.
///
/// In a steady state its calls allocate nothing. Apart from submitted results, its memory does not grow with the
/// number of patterns. Any call that reaches the board fails if the bus fails, or the board faults or hangs.
#[derive(Debug)]
pub struct Device<B = DefaultBus> {
    channel: CommandChannel<B>,
    isa: Isa,
    loaded: Option<LoadedProgram>,
}

impl<B: Bus> Device<B> {
    /// Opens the board on `bus`. The host converts between floats and words with `isa`.
    ///
    /// # Errors
    ///
    /// If `bus` does not lead to a SAND board.
    pub fn open(bus: B, isa: Isa) -> Result<Self, Error> {
        Ok(Self::new(CommandChannel::open(bus)?, isa))
    }

    pub(crate) fn new(channel: CommandChannel<B>, isa: Isa) -> Self {
        Self { channel, isa, loaded: None }
    }

    /// Sets the time for which a command may make no progress before its call fails with [`Error::Timeout`].
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.channel.set_timeout(timeout);
    }

    /// The board's size.
    pub fn config(&self) -> &BoardConfig {
        self.channel.config()
    }

    /// The transport, for inspection.
    pub fn bus(&self) -> &B {
        self.channel.bus()
    }

    /// The transport, to step or examine the board between [`submit`](Self::submit) and [`poll`](Self::poll).
    pub fn bus_mut(&mut self) -> &mut B {
        self.channel.bus_mut()
    }

    /// Closes the device and returns its transport.
    pub fn into_bus(self) -> B {
        self.channel.into_bus()
    }

    /// This device's state, on a copy of its board.
    #[cfg(feature = "emulator")]
    pub(crate) fn with_bus(&self, bus: B) -> Self {
        Self { channel: self.channel.with_bus(bus), isa: self.isa, loaded: self.loaded.clone() }
    }

    /// The loaded program.
    #[inline]
    pub fn program(&self) -> Option<&Program> {
        self.loaded.as_ref().map(|loaded| &loaded.program)
    }

    /// Replaces the net, and drops any submitted results.
    ///
    /// # Errors
    ///
    /// If `program` does not fit the board, in which case the earlier net stays.
    pub fn load(&mut self, program: &Program) -> Result<(), Error> {
        let executor = match program.body() {
            ProgramBody::Chain(chain) => {
                let plan = ChainPlan::new(chain, self.config())?;
                self.unload()?;
                Executor::Chain(ChainExecutor::load(&mut self.channel, plan, self.isa)?)
            }
            ProgramBody::Multiword(net) => {
                let plan = MultiwordPlan::new(net, self.config())?;
                self.unload()?;
                Executor::Multiword(Box::new(MultiwordExecutor::load(&mut self.channel, plan)?))
            }
        };
        let can_fail_late = program.is_multiword() || !program.describe_function_ranges().is_empty();
        self.loaded = Some(LoadedProgram { program: program.clone(), executor, can_fail_late, submitted_count: None });
        Ok(())
    }

    fn unload(&mut self) -> Result<(), Error> {
        self.loaded = None;
        self.channel.reset_counters()
    }

    pub(crate) fn isa(&self) -> Isa {
        self.isa
    }

    /// Replaces the weight rows of a chain's first layer, from that of `first_unit` on.
    pub(crate) fn replace_rows<'a>(
        &mut self,
        first_unit: usize,
        rows: impl ExactSizeIterator<Item = &'a [Line]>,
    ) -> Result<(), Error> {
        let Some(LoadedProgram { executor: Executor::Chain(executor), .. }) = &mut self.loaded else {
            return Err(Error::NoNet);
        };
        // After a partial upload the board's weights are not the program's.
        executor.replace_rows(&mut self.channel, first_unit, rows).inspect_err(|_| self.loaded = None)
    }

    /// Runs the net on any number of patterns and waits for the results.
    ///
    /// # Errors
    ///
    /// If no net is loaded, `results` does not hold exactly the results of `patterns`, an input is not finite, or a
    /// sum falls outside the range of its function.
    #[inline]
    pub fn apply<'a, 'b>(
        &mut self,
        patterns: impl Into<Patterns<'a>>,
        results: impl Into<Results<'b>>,
    ) -> Result<Counters, Error> {
        let patterns = patterns.into();
        let mut results = results.into();
        let program = self.program().ok_or(Error::NoNet)?;
        let pattern_count = patterns.count(program)?;
        results.check_capacity(program, pattern_count)?;
        self.apply_rows(patterns, 0..pattern_count, &mut results)
    }

    /// Fills `results`, from its start, with those of `rows`. The caller has checked both buffers.
    pub(crate) fn apply_rows(
        &mut self,
        patterns: Patterns,
        rows: Range<usize>,
        results: &mut Results,
    ) -> Result<Counters, Error> {
        let loaded = self.loaded.as_mut().ok_or(Error::NoNet)?;
        loaded.submitted_count = None;
        let counters = match &mut loaded.executor {
            Executor::Chain(executor) => executor.apply(&mut self.channel, patterns, rows, results),
            Executor::Multiword(executor) => executor.apply(&mut self.channel, patterns, rows, results),
        };
        loaded.check_fitted(counters?)
    }

    /// Starts the net on any number of patterns, and is done with them when it returns. All chunks but the last
    /// have run by then; [`poll`](Self::poll) advances the last. Earlier results are dropped, even if this fails.
    ///
    /// The last chunk runs too if the net has several words per value, or a function that is not fitted everywhere.
    ///
    /// # Errors
    ///
    /// As [`apply`](Self::apply), and if there is no memory for the results.
    #[inline(always)]
    pub fn submit<'a>(&mut self, patterns: impl Into<Patterns<'a>>) -> Result<(), Error> {
        let loaded = self.loaded.as_mut().ok_or(Error::NoNet)?;
        loaded.submitted_count = None;
        let patterns = patterns.into();
        let pattern_count = patterns.count(&loaded.program)?;
        match &mut loaded.executor {
            Executor::Chain(executor) => executor.submit(&mut self.channel, patterns, pattern_count)?,
            Executor::Multiword(executor) => executor.submit(&mut self.channel, patterns, pattern_count)?,
        }
        if loaded.can_fail_late && pattern_count > 0 {
            self.channel.wait_for_completion()?;
            loaded.read_submitted_counters(&mut self.channel)?;
        }
        loaded.submitted_count = Some(pattern_count);
        Ok(())
    }

    /// The number of patterns that were submitted, while their results can be read.
    #[inline]
    pub fn submitted(&self) -> Option<usize> {
        self.loaded.as_ref()?.submitted_count
    }

    /// Drops any submitted results.
    pub fn abandon(&mut self) {
        if let Some(loaded) = &mut self.loaded {
            loaded.submitted_count = None;
        }
    }

    /// The submitted call's counters, if the board has finished it. This does not advance the board.
    pub fn finished(&mut self) -> Option<Counters> {
        let loaded = self.loaded.as_mut()?;
        let is_complete = loaded.submitted_count? == 0 || self.channel.is_complete().ok()?;
        is_complete.then(|| loaded.read_submitted_counters(&mut self.channel).ok())?
    }

    /// Lets the board run a little. Once it has finished, fills `results` and returns the call's counters.
    ///
    /// # Errors
    ///
    /// If nothing was submitted, or `results` does not hold exactly the submitted call's results.
    #[inline(always)]
    pub fn poll<'a>(&mut self, results: impl Into<Results<'a>>) -> Result<Option<Counters>, Error> {
        let Some(loaded) = &mut self.loaded else { return Err(Error::NothingApplied) };
        let Some(pattern_count) = loaded.submitted_count else { return Err(Error::NothingApplied) };
        let mut results = results.into();
        results.check_capacity(&loaded.program, pattern_count)?;
        if pattern_count > 0 && !self.channel.poll_completion(POLL_CYCLES)? {
            return Ok(None);
        }
        let counters = loaded.read_submitted_counters(&mut self.channel)?;
        match &loaded.executor {
            Executor::Chain(executor) => executor.read_submitted(&mut self.channel, &mut results),
            Executor::Multiword(executor) => {
                results.copy_floats(0, loaded.program.outputs(), &executor.submitted.values)
            }
        }
        Ok(Some(counters))
    }

    /// Like [`apply`](Self::apply), with the same bits and cycles, but returns every layer's outputs.
    ///
    /// # Errors
    ///
    /// As [`apply`](Self::apply).
    pub fn inspect<'a>(&mut self, patterns: impl Into<Patterns<'a>>) -> Result<Vec<LayerResults>, Error> {
        let loaded = self.loaded.as_mut().ok_or(Error::NoNet)?;
        loaded.submitted_count = None;
        let patterns = patterns.into();
        let pattern_count = patterns.count(&loaded.program)?;
        let layers = match &mut loaded.executor {
            Executor::Chain(executor) => executor.inspect(&mut self.channel, patterns, pattern_count),
            Executor::Multiword(executor) => executor.inspect(&mut self.channel, patterns, pattern_count),
        }?;
        layers.iter().try_for_each(|layer| loaded.check_fitted(layer.counters).map(drop))?;
        Ok(layers)
    }
}

impl LoadedProgram {
    /// Returns `counters`, unless they show that a sum fell outside the range of its function.
    #[inline(always)]
    fn check_fitted(&self, counters: Counters) -> Result<Counters, Error> {
        if counters.unfitted > 0 { Err(Error::unfitted(&self.program, counters.unfitted)) } else { Ok(counters) }
    }

    /// The counters of the submitted call, whose last command must have ended.
    #[inline(always)]
    fn read_submitted_counters<B: Bus>(&mut self, channel: &mut CommandChannel<B>) -> Result<Counters, Error> {
        let counters = match &mut self.executor {
            Executor::Chain(executor) => executor.read_counters(channel)?,
            Executor::Multiword(executor) => executor.submitted.counters,
        };
        self.check_fitted(counters)
    }
}
