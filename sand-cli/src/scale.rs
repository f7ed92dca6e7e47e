//! `sand scale`: predicts speed-up against node count.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sand_jobs::JobError;
use sand_jobs::scale::{
    Machine, Phase, ScaleOptions, ScaleReport, SpeedupPoint, Topology, Way, Wiring, Workload, WorkloadPrediction,
    predict_scaling,
};
use sand_train::backprop::{Batch, Optimizer};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::console::{Console, escape_control_characters, render_table};
use crate::formatting::{
    format_count, format_duration, format_integer, format_percent, format_shape, format_significant,
};
use crate::host_flags::RemoteHostFlags;
use crate::recipe_flags::build_choice_parser;

const NETWORK_HEADING: &str = "The network";
/// Of a curve with more points, only the powers of two, the best and the last are shown.
const MAX_SHOWN_POINTS: usize = 32;

/// The alias makes clap parse one argument into the whole vector, and not one element from each argument.
type LayerSizes = Vec<usize>;

#[derive(Args)]
#[command(
    after_help = "The defaults are the experiment of Szu and others: Parker's rule, a pattern at a time, on sixteen \
    transputers. --hub, --parallel and --mpi say where --machine measure times messages; without them it times two threads."
)]
pub struct Arguments {
    /// The net's input count, then each layer's unit count
    #[arg(long, value_name = "SIZES", default_value = "928-4-4", value_parser = parse_numbers)]
    shape: LayerSizes,
    /// The parallel strategy; a list gives a curve for each
    #[arg(long, value_delimiter = ',', default_value = "layer", value_parser = build_variant_parser::<Way>(&["layer", "batch", "folds"]))]
    split: Vec<Way>,
    /// Training or inference; a list gives a curve for each
    #[arg(long, value_delimiter = ',', default_value = "train", value_parser = build_variant_parser::<Phase>(&["train", "apply"]))]
    phase: Vec<Phase>,
    /// The optimizer
    #[arg(long, default_value = "parker", value_parser = build_choice_parser::<Optimizer>())]
    optimizer: Optimizer,
    /// The rows in a training step or an inference call [default: all for --split batch, otherwise 1]
    #[arg(long, value_name = "N|all")]
    batch: Option<Batch>,
    /// The number of rows
    #[arg(long, value_name = "N", default_value_t = ScaleOptions::default().row_count)]
    rows: usize,
    /// The number of epochs
    #[arg(long, value_name = "N", default_value_t = ScaleOptions::default().epoch_count)]
    epochs: u64,
    /// The number of folds, for --split folds
    #[arg(long, value_name = "N", default_value_t = ScaleOptions::default().fold_count)]
    folds: usize,
    /// Plot the curves as SVG
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// transputer, ipsc2, ethernet-10m, ethernet-10g, infiniband, a TOML file, or measure to time this host
    #[arg(long, value_name = "NAME", default_value_t = ScaleOptions::default().machine, help_heading = NETWORK_HEADING)]
    machine: String,
    /// How the nodes are connected
    #[arg(long, default_value = "torus", help_heading = NETWORK_HEADING)]
    #[arg(value_parser = build_variant_parser::<Topology>(&["torus", "hypercube", "star"]))]
    topology: Topology,
    /// The largest node count to simulate [default: 16, or the whole grid]
    #[arg(long, value_name = "N", help_heading = NETWORK_HEADING)]
    max_nodes: Option<usize>,
    /// A torus's rows and columns, as in 4x8 [default: nearly square]
    #[arg(long, value_name = "RxC", value_parser = parse_pair, help_heading = NETWORK_HEADING)]
    grid: Option<[usize; 2]>,
    /// Nodes that have failed, counted from 1
    #[arg(long, value_name = "NODES", value_delimiter = ',', help_heading = NETWORK_HEADING)]
    fail_node: Vec<usize>,
    /// Links that have failed, as in 1-2,6-10
    #[arg(long, value_name = "LINKS", value_delimiter = ',', value_parser = parse_pair, help_heading = NETWORK_HEADING)]
    fail_link: Vec<[usize; 2]>,
    #[command(flatten)]
    remote_hosts: RemoteHostFlags,
}

/// Parses one of `names`, which are the serialized names of the variants of `T`.
fn build_variant_parser<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names)
        .try_map(|name| T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(name)))
}

fn parse_numbers(text: &str) -> Result<LayerSizes, &'static str> {
    let parse_positive = |field: &str| field.trim().parse().ok().filter(|&number| number > 0);
    let numbers: Option<LayerSizes> = text.split(['-', '–', ',', 'x', 'X', '×']).map(parse_positive).collect();
    numbers.filter(|numbers| numbers.len() > 1).ok_or("give two or more positive integers, as in 928-4-4")
}

fn parse_pair(text: &str) -> Result<[usize; 2], &'static str> {
    let pair = parse_numbers(text).ok().and_then(|numbers| numbers.try_into().ok());
    pair.ok_or("give two positive integers, as in 4x8 or 1-2")
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let is_plot_on_stdout = console.is_stdout_taken_by(&arguments.plot)?;
    let grid_node_count = arguments.grid.map(|[row_count, column_count]| row_count.saturating_mul(column_count));
    let wiring = Wiring {
        topology: arguments.topology,
        max_node_count: arguments
            .max_nodes
            .or(grid_node_count)
            .unwrap_or(ScaleOptions::default().wiring.max_node_count),
        grid: arguments.grid,
        failed_nodes: arguments.fail_node,
        failed_links: arguments.fail_link,
    };
    let options = ScaleOptions {
        shape: arguments.shape,
        wiring,
        machine: arguments.machine,
        remote_hosts: arguments.remote_hosts.into(),
        splits: arguments.split,
        phases: arguments.phase,
        optimizer: arguments.optimizer,
        batch: arguments.batch,
        row_count: arguments.rows,
        epoch_count: arguments.epochs,
        fold_count: arguments.folds,
        plot: arguments.plot,
    };
    match predict_scaling(&options)? {
        Some(report) if !is_plot_on_stdout => console.print_report(&report, render_report),
        _ => Ok(()),
    }
}

fn render_report(report: &ScaleReport) -> String {
    let mut sections = Vec::new();
    let mut previous_machine = None;
    for prediction in &report.curves {
        if previous_machine.replace(&prediction.machine) != Some(&prediction.machine) {
            sections.push(render_machine(&prediction.machine));
        }
        sections.push(render_prediction(prediction, &report.network));
    }
    sections.join("\n\n")
}

fn render_machine(machine: &Machine) -> String {
    let to_cells =
        |(key, value): (&str, f64)| vec![key.into(), format_significant(value, 3), machine.sources[key].clone()];
    let parameters =
        render_table(&["parameter", "value", "source"], &[1], machine.list_parameters().into_iter().map(to_cells));
    let description = if machine.description.is_empty() { "from a file" } else { &machine.description };
    format!("Machine: {}\n{parameters}", escape_control_characters(description))
}

fn describe_workload(workload: &Workload) -> String {
    let mut details =
        vec![format_count(workload.rows as u64, "row"), format!("batch {}", format_integer(workload.batch as u64))];
    if workload.phase == Phase::Train {
        details.extend([format_count(workload.epochs, "epoch"), workload.optimizer.to_string()]);
    }
    if workload.split == Way::Folds {
        details.push(format_count(workload.folds as u64, "fold"));
    }
    details.join(", ")
}

fn render_prediction(prediction: &WorkloadPrediction, network: &str) -> String {
    let WorkloadPrediction { workload, curve, .. } = prediction;
    let best = curve.best();
    let max_node_count = curve.points[curve.points.len() - 1].nodes;
    let is_shown = |point: &&SpeedupPoint| {
        curve.points.len() <= MAX_SHOWN_POINTS
            || point.nodes.is_power_of_two()
            || [best.nodes, max_node_count].contains(&point.nodes)
    };
    let to_cells = |&SpeedupPoint { nodes, used_nodes, speedup, seconds, times, .. }: &SpeedupPoint| {
        let totals = [
            format_integer(nodes as u64),
            format_integer(used_nodes as u64),
            format_significant(speedup, 3),
            format_duration(seconds),
        ];
        let components = [times.shared_seconds, times.serial_seconds, times.message_seconds, times.waiting_seconds];
        totals.into_iter().chain(components.map(|component| format_percent(component / seconds, 0))).collect()
    };
    let header = ["nodes", "used", "speed-up", "time", "parallel", "serial", "messages", "waiting"];
    let points =
        render_table(&header, &Vec::from_iter(0..header.len()), curve.points.iter().filter(is_shown).map(to_cells));
    let conclusion = match best.nodes {
        1 => "1 node; more nodes are no faster".to_owned(),
        count => format!(
            "{}, {} times as fast as one",
            format_count(count as u64, "node"),
            format_significant(best.speedup, 3)
        ),
    };
    let shape = format_shape(&workload.sizes);
    let title = format!("{shape} on a {network}, {}: {}", prediction.format_label(), describe_workload(workload));
    format!("{title}\n{points}\nThe percentages are of node 1's time. Best: {conclusion}")
}
