//! Detects a hung command from the board's counters, so that no wait lasts for ever and no slow command is aborted.

use std::time::{Duration, Instant};

use sand_spec::registers::{Counters, LAYER_COUNT, PATTERNS};
use sand_spec::timing::max_command_cycles;
use sand_spec::{BoardConfig, Bus, Cycles};

use crate::Error;

/// The time for which a command may make no progress, unless the caller sets another.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// The last progress that a running command made.
#[derive(Clone, Copy, Debug)]
struct Progress {
    counters: Counters,
    observed_at: Instant,
    /// The cycle counter when the command was first seen running.
    first_cycle: u64,
    /// No valid command with this one's parameters takes longer.
    cycle_limit: Cycles,
}

/// Watches one command at a time. A command that ends within its first wait costs it nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watchdog {
    pub timeout: Duration,
    progress: Option<Progress>,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { timeout: DEFAULT_TIMEOUT, progress: None }
    }
}

impl Watchdog {
    /// Starts watching a new command.
    #[inline(always)]
    pub fn restart(&mut self) {
        self.progress = None;
    }

    /// Fails if the busy board's counters have not changed for `timeout`, or have passed the command's cycle limit.
    pub fn check_progress(&mut self, bus: &mut impl Bus, config: &BoardConfig) -> Result<(), Error> {
        // The clock is read first, so that a suspension of this process cannot look like a stall of the board.
        let now = Instant::now();
        let counters = bus.read_counters()?;
        let Some(progress) = &mut self.progress else {
            let cycle_limit = max_command_cycles(config, bus.read(LAYER_COUNT)?, bus.read(PATTERNS)?);
            let first_cycle = counters.cycles;
            self.progress = Some(Progress { counters, observed_at: Instant::now(), first_cycle, cycle_limit });
            return Ok(());
        };
        if Cycles(counters.cycles.wrapping_sub(progress.first_cycle)) > progress.cycle_limit {
            return Err(Error::CycleLimit(progress.cycle_limit));
        }
        if counters != progress.counters {
            progress.counters = counters;
            progress.observed_at = Instant::now();
        } else if now.duration_since(progress.observed_at) >= self.timeout {
            return Err(Error::Timeout(self.timeout));
        }
        Ok(())
    }
}
