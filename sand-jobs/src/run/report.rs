//! The report of a run. Its serialised form is the JSON report.

use sand_driver::{BoardOptions, Precision};
use sand_model::Model;
use sand_net::Net;
use serde::Serialize;

use super::{ClassificationReport, ComparisonReport, LayerReport, RegressionReport, RunOptions};
use crate::timing::{BoardParameters, Timing};
use crate::trace::TraceReport;

/// The results of a run.
#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    /// The number of rows in the table.
    pub rows: u64,
    /// The net's kind and shape.
    pub net: NetReport,
    /// The boards that ran it.
    pub board: BoardReport,
    /// The scores, if the table has classes.
    #[serde(flatten)]
    pub classification: Option<ClassificationReport>,
    /// The scores, if the table has a numeric target.
    #[serde(flatten)]
    pub regression: Option<RegressionReport>,
    /// The board's errors against the float net, and the verdict on them.
    #[serde(flatten)]
    pub comparison: ComparisonReport,
    /// The number of values that saturated, on the board or in conversion to a static format.
    pub saturations: u64,
    /// The number of rows whose rounding error, as the driver estimates it without the float net, is over 1% of their
    /// result. C and Rust programs read the same counter.
    pub imprecise: u64,
    /// The number of weights and biases that do not fit their static format.
    pub clipped_weights: u64,
    /// The finest static formats that hold an MLP's values on this table, if layers were inspected.
    pub suggested_format: Option<String>,
    /// If 16 bits are not enough: a precision that was tried on the worst rows and removes their errors. It is
    /// `default`, `full`, or static formats.
    pub suggested_precision: Option<String>,
    /// The time for all rows, from the board's counters.
    #[serde(flatten)]
    pub timing: Timing,
    /// The part of `bus_words` that reloads a net which does not fit the board's memories.
    pub reload_bus_words: u64,
    /// The time for a call with one pattern.
    pub latency: Timing,
    /// Each layer's cycles and statistics.
    pub layers: Vec<LayerReport>,
    /// The cycles in the traces, if any were written.
    pub trace: Option<TraceReport>,
    /// The number of cells with a category that is unknown to the model.
    pub unseen_cells: u64,
    /// The wall-clock seconds spent emulating the board.
    pub emulation_seconds: f64,
    /// The wall-clock seconds of the whole run.
    pub host_seconds: f64,
    /// What was assumed, as sentences.
    pub notes: Vec<String>,
}

/// A net's kind and shape.
#[derive(Clone, Debug, Serialize)]
pub struct NetReport {
    /// `mlp`, `rbf` or `kohonen`.
    pub kind: &'static str,
    /// The input count, followed by each layer's unit count.
    pub sizes: Vec<usize>,
    /// The number of multiplications for one pattern.
    pub connections: usize,
}

impl NetReport {
    pub(crate) fn new(model: &Model) -> Self {
        let kind = match model.net() {
            Net::Mlp(_) => "mlp",
            Net::Rbf(_) => "rbf",
            Net::Kohonen(_) => "kohonen",
        };
        Self { kind, sizes: model.net().sizes(), connections: model.net().connections() }
    }
}

/// The boards of a run.
#[derive(Clone, Debug, Serialize)]
pub struct BoardReport {
    /// The number of boards.
    pub boards: usize,
    /// The parameters of each board.
    #[serde(flatten)]
    pub hardware: BoardParameters,
    /// Millions of connections per second with every PE of every board busy.
    pub peak_mcps: f64,
    /// `fast` or `cycle`.
    pub engine: String,
    /// The instruction set that the engine ran on.
    pub isa: &'static str,
    /// `default`, `full`, or the static formats.
    pub precision: String,
}

impl BoardReport {
    pub(super) fn new(board: &BoardOptions, options: &RunOptions) -> Self {
        Self {
            boards: options.boards,
            hardware: board.config.into(),
            peak_mcps: board.config.peak_mcps() * options.boards as f64,
            engine: board.engine.to_string(),
            isa: board.isa.name(),
            precision: format_precision(&options.precision),
        }
    }
}

/// Returns the text that parses as `precision`.
pub(super) fn format_precision(precision: &Precision) -> String {
    match precision {
        Precision::Default => "default".to_owned(),
        Precision::Full => "full".to_owned(),
        Precision::Fixed(formats) => formats.to_string(),
    }
}
