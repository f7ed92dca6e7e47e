//! `sand train`: trains a net on a table and writes the model.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::train::{Metrics, TrainOptions, TrainReport, train};
use sand_train::Family;
use sand_train::cv::TableSource;

use crate::console::Console;
use crate::formatting::{
    format_count, format_duration, format_integer, format_percent, format_shape, format_significant,
};
use crate::learning_flags::{LearningFlags, RunResources};
use crate::progress::create_event_handler;
use crate::recipe_flags::RecipeFlags;
use crate::score_tables::{format_details, format_score, get_metric_name};
use crate::shares::render_shares;
use crate::split_flag::SplitFlag;
use crate::table_flags::{ReadFlags, RoleFlags};

#[derive(Args)]
pub struct Arguments {
    /// The table, or - for standard input
    data: PathBuf,
    /// The model file to write; a name that ends in .onnx gives ONNX
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Write the learning curve, as a .csv table or an .svg plot
    #[arg(long, value_name = "FILE")]
    curve: Option<PathBuf>,
    /// Plot a Kohonen map's U-matrix
    #[arg(long, value_name = "FILE.svg")]
    u_matrix: Option<PathBuf>,
    /// What the boards or MPI ranks divide; results do not depend on it
    #[arg(long, value_name = "WHAT", default_value = "batch")]
    split: SplitFlag,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    learning: LearningFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let Arguments { data, output, curve, u_matrix, split, roles, recipe, learning, read } = arguments;
    let is_piped = console.is_stdout_taken_by([&output].into_iter().chain(&curve).chain(&u_matrix))?;
    let Some(RunResources { mut context, checkpoint, pool }) = learning.open()? else { return Ok(()) };
    context.split = split.into();
    let source = TableSource { path: data, read: read.into(), roles: roles.into() };
    let from = recipe.from.clone();
    let options = TrainOptions { source, recipe: recipe.into(), from, context, output, curve, u_matrix, checkpoint };
    let report = train(&options, pool.as_ref(), create_event_handler(console, &options.context, "epochs"))?;
    if is_piped {
        return Ok(());
    }
    console.print_report(&report, |report| format!("{}\nWrote {}", render_report(report), options.output.display()))
}

fn format_metrics(Metrics { scores, map }: &Metrics, rows: &str) -> Vec<String> {
    let scores = scores
        .iter()
        .map(|scores| format!("{} on {rows}: {}", get_metric_name(scores), format_score(scores, scores.headline())));
    let map = map.iter().map(|map| {
        let distance = format_significant(map.quantisation_error, 4);
        let share = format_percent(map.topographic_error, 1);
        format!("Errors on {rows}: quantisation {distance}, topographic {share}")
    });
    scores.chain(map).collect()
}

fn render_report(report: &TrainReport) -> String {
    let held_out = format!("{} that it did not learn from", format_count(report.validation_rows as u64, "row"));
    let mut lines: Vec<String> =
        report.validation.iter().flat_map(|metrics| format_metrics(metrics, &held_out)).collect();
    let qualifier = if report.validation.is_none() { ", which it learned from" } else { "" };
    lines.extend(format_metrics(
        &report.metrics,
        &format!("all {}{qualifier}", format_count(report.rows as u64, "row")),
    ));
    if let Some(scores) = &report.validation.as_ref().unwrap_or(&report.metrics).scores {
        let heading = if report.validation.is_some() { "\nOn the rows that it did not learn from\n" } else { "" };
        lines.push(format!("{heading}{}", format_details(scores)));
    }
    lines.push(match (report.net, report.grid) {
        (_, Some(grid)) => format!(
            "\nNet: Kohonen map of {}x{} nodes, {}",
            grid.rows,
            grid.columns,
            format_count(report.sizes[0] as u64, "input")
        ),
        (Family::Rbf, _) => format!("\nNet: RBF {}", format_shape(&report.sizes)),
        _ => format!("\nNet: MLP {}", format_shape(&report.sizes)),
    });
    lines.extend(report.settings.map(|settings| {
        let batch = settings.batch;
        let [rate, decay] =
            [settings.learning_rate, settings.weight_decay].map(|number| format_significant(number.into(), 2));
        let optimizer = settings.optimizer;
        format!("Steps: {optimizer}, batch {batch}, learning rate {rate}, weight decay {decay}")
    }));
    let best_epoch_note =
        (report.best_epoch < report.epochs).then(|| format!(", keeping the weights of epoch {}", report.best_epoch));
    let epochs = format_count(report.epochs, "epoch");
    let time = format_duration(report.seconds);
    let loss = format_significant(report.loss, 4);
    lines.push(format!("Training: {epochs} in {time}{}; loss {loss}", best_epoch_note.unwrap_or_default()));
    lines.extend(report.squared_error.map(|error| format!("Summed squared error: {}", format_significant(error, 4))));
    lines.push(format!(
        "Board cycles: {}{}",
        format_integer(report.cycles),
        render_shares(report.shares.as_ref(), "shards")
    ));
    lines.join("\n")
}
