//! What a board is built from.

use std::str::FromStr;
use std::{env, fmt, io};

use sand_kernels::Isa;
use sand_spec::{BoardConfig, ConfigError};

/// What carries out a board's commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Vector kernels. A command ends as soon as it starts.
    #[default]
    Fast,
    /// Every register, every cycle. A command advances only in [`Bus::wait`](sand_spec::Bus::wait).
    Cycle,
}

impl FromStr for Engine {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let engine = [Self::Fast, Self::Cycle].into_iter().find(|engine| engine.to_string().eq_ignore_ascii_case(name));
        engine.ok_or_else(|| format!("the engine is fast or cycle, not {name:?}"))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Fast { "fast" } else { "cycle" })
    }
}

/// A board's parameters, and how it is emulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoardOptions {
    /// The hardware.
    pub config: BoardConfig,
    /// The engine.
    pub engine: Engine,
    /// The instruction set that the engine runs on.
    pub isa: Isa,
}

impl Default for BoardOptions {
    fn default() -> Self {
        Self { config: BoardConfig::default(), engine: Engine::default(), isa: Isa::best() }
    }
}

impl BoardOptions {
    /// The defaults, changed by `SAND_ENGINE`, `SAND_CHIPS` and `SAND_ISA` where those are set.
    pub fn from_environment() -> Result<Self, BoardError> {
        let default = Self::default();
        let chips = variable("SAND_CHIPS", default.config.chips)?;
        let config = BoardConfig::with_chips(chips);
        config.check().map_err(|error| BoardError::Environment("SAND_CHIPS", error.to_string()))?;
        Ok(Self { config, engine: variable("SAND_ENGINE", default.engine)?, isa: variable("SAND_ISA", default.isa)? })
    }
}

fn variable<T: FromStr<Err: fmt::Display>>(name: &'static str, default: T) -> Result<T, BoardError> {
    match env::var_os(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(default),
        text => text.parse().map_err(|error: T::Err| BoardError::Environment(name, error.to_string())),
    }
}

/// Why a board cannot be built.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum BoardError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("the environment variable {0} is invalid: {1}")]
    Environment(&'static str, String),
    #[error("the board's memories cannot be allocated: {0}")]
    Memory(#[from] io::Error),
    #[error("a board with external system memory cannot be copied")]
    ExternalMemory,
}
