//! The part of a run's report that describes each layer.

use sand_driver::{LayerCycles, Program};
use sand_net::Net;
use serde::Serialize;

use super::LayerStatistics;

/// One layer's part of a run. With several boards, its cycles are the sum over all boards.
#[derive(Clone, Debug, Serialize)]
pub struct LayerReport {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of units.
    pub units: usize,
    /// The name of its activation function.
    pub function: String,
    /// How the compiler represents its numbers: `default`, `full`, `static`, or a count such as `2x2 words`.
    pub method: String,
    /// The sum of the next five fields, which are those of [`LayerCycles`].
    pub cycles: u64,
    /// Cycles that compute the net's connections.
    pub useful: u64,
    /// Cycles that compute the zeros which complete tiles and groups.
    pub padding: u64,
    /// Cycles spent waiting for the read-out.
    pub stalls: u64,
    /// Cycles in which the pipeline fills and drains.
    pub fill_and_drain: u64,
    /// Cycles in which the pipeline restarts around a reload of the weight memory.
    pub reloads: u64,
    /// `useful / cycles`.
    pub utilisation: f64,
    /// Its range and errors, if layers were inspected.
    #[serde(flatten)]
    pub statistics: Option<LayerStatistics>,
}

/// `layer_cycles`, and `statistics` if it is given, have an entry for each layer of `net`, from which `program` is compiled.
pub(super) fn build_layer_reports(
    net: &Net,
    program: &Program,
    layer_cycles: &[LayerCycles],
    statistics: Option<Vec<LayerStatistics>>,
) -> Vec<LayerReport> {
    let functions = match net {
        Net::Mlp(mlp) => mlp.layers().iter().map(|layer| layer.activation().name()).collect(),
        Net::Rbf(_) => vec!["gaussian".to_owned(), "identity".to_owned()],
        Net::Kohonen(_) => vec!["nearest".to_owned()],
    };
    let sizes = net.sizes();
    let methods = program.layer_methods();
    let mut statistics = statistics.into_iter().flatten();
    let build_report = |(index, (function, cycles)): (usize, (String, &LayerCycles))| LayerReport {
        inputs: sizes[index],
        units: sizes[index + 1],
        function,
        method: methods[index].to_string(),
        cycles: cycles.total(),
        useful: cycles.useful,
        padding: cycles.padding,
        stalls: cycles.stalls,
        fill_and_drain: cycles.fill_and_drain,
        reloads: cycles.reloads,
        utilisation: cycles.useful as f64 / cycles.total() as f64,
        statistics: statistics.next(),
    };
    functions.into_iter().zip(layer_cycles).enumerate().map(build_report).collect()
}
