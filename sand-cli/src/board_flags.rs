//! The flags that describe a board, and how a net's floats are converted to its words.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use sand_driver::{Engine, Formats, Precision};
use sand_jobs::board::{BoardRequest, Parameter};

/// One flag's list of values. With a plain `Vec`, clap would treat the flag as repeatable.
pub type ValueList = Vec<u32>;

fn create_parser(parameter: Parameter) -> impl Fn(&str) -> Result<ValueList, String> + Clone {
    move |text| parameter.parse_list(text)
}

/// The board's parameters. Each flag takes a list, which only a sweep accepts.
#[derive(Args)]
#[command(next_help_heading = "The board")]
pub struct HardwareFlags {
    /// A TOML file with any of these flags as keys; flags override it
    #[arg(long, value_name = "FILE")]
    board: Option<PathBuf>,
    /// The number of chips, from 1 to 4 [default: SAND_CHIPS, or 4]
    #[arg(long, value_name = "N", value_parser = create_parser(Parameter::Chips))]
    chips: Option<ValueList>,
    /// The board's clock [default: 50MHz]
    #[arg(long, value_name = "MHZ", value_parser = create_parser(Parameter::Clock))]
    clock: Option<ValueList>,
    /// Weight memory for each chip [default: 1M]
    #[arg(long, value_name = "WORDS", value_parser = create_parser(Parameter::WeightMemory))]
    weight_memory: Option<ValueList>,
    /// Memory for patterns and layers' outputs [default: 2M]
    #[arg(long, value_name = "WORDS", value_parser = create_parser(Parameter::ActivityMemory))]
    activity_memory: Option<ValueList>,
    /// Memory for descriptors, biases and tables [default: 2M]
    #[arg(long, value_name = "WORDS", value_parser = create_parser(Parameter::ControlMemory))]
    control_memory: Option<ValueList>,
    /// Buffer for sums that await the normaliser [default: 512K]
    #[arg(long, value_name = "ENTRIES", value_parser = create_parser(Parameter::WideBuffer))]
    wide_buffer: Option<ValueList>,
    /// The PCI clock [default: 33MHz]
    #[arg(long, value_name = "MHZ", value_parser = create_parser(Parameter::BusClock))]
    bus_clock: Option<ValueList>,
    /// The PCI width, 32 or 64 [default: 32]
    #[arg(long, value_name = "BITS", value_parser = create_parser(Parameter::BusWidth))]
    bus_width: Option<ValueList>,
}

/// The board's parameters, and the engine that emulates it. `BoardRequest::from(flags).to_options()?` gives the board.
#[derive(Args)]
pub struct BoardFlags {
    #[command(flatten)]
    hardware: HardwareFlags,
    /// Vector kernels, or register-level stepping; both give the same bits [default: SAND_ENGINE, or fast]
    #[arg(long, value_name = "fast|cycle", help_heading = "The board")]
    engine: Option<Engine>,
}

impl From<HardwareFlags> for BoardRequest {
    fn from(flags: HardwareFlags) -> Self {
        let flag_values = [
            (Parameter::Chips, flags.chips),
            (Parameter::Clock, flags.clock),
            (Parameter::WeightMemory, flags.weight_memory),
            (Parameter::ActivityMemory, flags.activity_memory),
            (Parameter::ControlMemory, flags.control_memory),
            (Parameter::WideBuffer, flags.wide_buffer),
            (Parameter::BusClock, flags.bus_clock),
            (Parameter::BusWidth, flags.bus_width),
        ];
        let values = flag_values.into_iter().filter_map(|(parameter, values)| Some((parameter, values?))).collect();
        Self { file: flags.board, values, engine: None }
    }
}

impl From<BoardFlags> for BoardRequest {
    fn from(flags: BoardFlags) -> Self {
        Self { engine: flags.engine, ..flags.hardware.into() }
    }
}

/// How floats are converted to 16-bit words.
#[derive(Args)]
#[command(next_help_heading = "Numbers")]
pub struct PrecisionFlags {
    /// Bounded words, which are emulated fastest, or the words' full range [default: default]
    #[arg(long, ignore_case = true)]
    precision: Option<AutomaticPrecision>,
    /// Static fixed-point formats: Q4.12, or WEIGHTS/OUTPUTS for each layer, as in Q2.14/Q5.11,Q3.13/Q7.9; add
    /// :truncate to round down
    #[arg(long, value_name = "FORMATS", conflicts_with = "precision")]
    format: Option<Formats>,
}

#[derive(Clone, Copy, ValueEnum)]
enum AutomaticPrecision {
    Default,
    Full,
}

impl From<PrecisionFlags> for Precision {
    fn from(flags: PrecisionFlags) -> Self {
        match (flags.format, flags.precision) {
            (Some(formats), _) => Self::Fixed(formats),
            (None, Some(AutomaticPrecision::Full)) => Self::Full,
            (None, _) => Self::Default,
        }
    }
}
