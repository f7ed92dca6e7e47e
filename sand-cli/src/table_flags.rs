//! The flags that every subcommand which reads a table shares.

use clap::{Args, ValueEnum};
use sand_data::{ReadOptions, RoleOptions, Scaling, Task};

/// The heading of the flags that name columns.
pub const COLUMNS: &str = "Columns (by name, or by number from 1; several with commas)";

/// How to read the file. Each is detected in the file unless it is given.
#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub struct ReadFlags {
    /// What separates cells: a character, "tab" or "space" [default: detected]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// Whether the table has a header [default: detected]
    #[arg(long)]
    header: Option<YesNo>,
    /// The decimal mark [default: detected]
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// Columns that hold categories although they look like numbers
    #[arg(long, value_name = "COLUMNS")]
    nominal: Vec<String>,
}

/// What the columns are for, in learning.
#[derive(Args)]
#[command(next_help_heading = COLUMNS)]
pub struct RoleFlags {
    /// What to predict [default: the last column]
    #[arg(long, value_name = "COLUMNS")]
    target: Vec<String>,
    /// Whether the target holds classes or numbers [default: detected]
    #[arg(long)]
    task: Option<TaskFlag>,
    /// The rows' weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS")]
    ignore: Vec<String>,
    /// Columns to use although they look like identifiers
    #[arg(long, value_name = "COLUMNS")]
    include: Vec<String>,
    /// How numeric inputs are standardised
    #[arg(long, default_value = "robust")]
    scaling: ScalingFlag,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum YesNo {
    Yes,
    No,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum TaskFlag {
    Classify,
    Regress,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScalingFlag {
    /// Isolated extreme values count as missing
    Robust,
    /// Every value counts
    Standard,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        b"space" | b" " => Ok(b' '),
        &[byte] if byte.is_ascii_punctuation() && !b"\"'.+-".contains(&byte) => Ok(byte),
        _ => Err("give \"tab\", \"space\", or one punctuation mark that is not a quote or part of a number"),
    }
}

impl From<ReadFlags> for ReadOptions {
    fn from(ReadFlags { delimiter, header, decimal, nominal }: ReadFlags) -> Self {
        let header = header.map(|choice| choice == YesNo::Yes);
        Self { delimiter, header, decimal_comma: decimal.map(|mark| mark == DecimalMark::Comma), nominal }
    }
}

impl From<RoleFlags> for RoleOptions {
    fn from(RoleFlags { target, task, weight, ignore, include, scaling }: RoleFlags) -> Self {
        let task = match task {
            None => Task::Auto,
            Some(TaskFlag::Classify) => Task::Classify,
            Some(TaskFlag::Regress) => Task::Regress,
        };
        let scaling = match scaling {
            ScalingFlag::Robust => Scaling::Robust,
            ScalingFlag::Standard => Scaling::Standard,
        };
        Self { target, task, weight, ignore, include, scaling }
    }
}
