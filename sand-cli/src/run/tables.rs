//! The tables in a run's report: the confusion matrix, each layer's statistics, and each layer's cycles.

use sand_driver::Precision;
use sand_jobs::run::{ClassificationReport, Deviation, LayerReport, RunOptions, RunReport};

use crate::console::render_table;
use crate::formatting::{format_integer, format_percent, format_significant};

/// A larger confusion matrix would not fit a terminal. The JSON report has it.
const MAX_SHOWN_CLASSES: usize = 20;
/// The maximum total width of the class names in the header, in characters.
const MAX_HEADER_WIDTH: usize = 60;
/// A cell whose count is zero.
const ZERO_CELL: &str = "·";

/// Renders a table whose first column is text, and whose other columns are right-aligned numbers.
fn render_numeric_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    render_table(header, &Vec::from_iter(1..header.len()), rows)
}

/// Returns `None` if there are too many classes.
pub fn render_confusion(report: &ClassificationReport) -> Option<String> {
    let matrix = report.confusion.as_ref().filter(|matrix| matrix.len() <= MAX_SHOWN_CLASSES)?;
    // Long names are truncated in the rows, and replaced by letters in the header.
    let names_fit = report.classes.iter().map(|name| name.chars().count() + 2).sum::<usize>() <= MAX_HEADER_WIDTH;
    let letters: Vec<String> = ('a'..).take(matrix.len()).map(String::from).collect();
    let column_names = if names_fit { &report.classes } else { &letters };
    let header: Vec<&str> =
        ["actual \\ predicted"].into_iter().chain(column_names.iter().map(String::as_str)).collect();
    let format_weight = |&weight: &f64| match weight {
        0.0 => ZERO_CELL.to_owned(),
        _ if weight.fract() == 0.0 => format_integer(weight as u64),
        _ => format_significant(weight, 3),
    };
    let rows = matrix.iter().zip(&report.classes).zip(&letters).map(|((weights, name), letter)| {
        let name = if names_fit { name.clone() } else { format!("{letter} = {name:.28}") };
        [name].into_iter().chain(weights.iter().map(format_weight)).collect()
    });
    Some(render_numeric_table(&header, rows))
}

fn format_layer_name(index: usize, layer: &LayerReport) -> String {
    format!("{}  {}-{} {}", index + 1, layer.inputs, layer.units, layer.function)
}

/// Returns `None` if the layers were not inspected.
pub fn render_layer_statistics(report: &RunReport, options: &RunOptions) -> Option<String> {
    let is_fixed = matches!(options.precision, Precision::Fixed(_));
    let header = ["layer", "min", "max", "saturated", "clipped weights", "error", "default error", "full error"];
    let is_shown = [true, true, true, true, is_fixed, is_fixed, options.layers, options.layers];
    let format_error = |deviation: Option<Deviation>| {
        deviation.map_or("-".to_owned(), |deviation| format_significant(deviation.max_error, 2))
    };
    let format_row = |(index, layer): (usize, &LayerReport)| {
        let statistics = layer.statistics.as_ref()?;
        let cells = [
            format_layer_name(index, layer),
            format_significant(statistics.range[0], 3),
            format_significant(statistics.range[1], 3),
            format_integer(statistics.saturations),
            format_integer(statistics.clipped_weights),
            format_error(Some(statistics.deviation)),
            format_error(statistics.default_precision),
            format_error(statistics.full_precision),
        ];
        Some(select_columns(cells, &is_shown))
    };
    let rows: Vec<_> = report.layers.iter().enumerate().map(format_row).collect::<Option<_>>()?;
    Some(render_numeric_table(&select_columns(header, &is_shown), rows))
}

pub fn render_layer_cycles(report: &RunReport) -> String {
    let has_stalls = report.layers.iter().any(|layer| layer.stalls > 0);
    let header = ["layer", "cycles", "PE use", "padding", "stalls", "fill, drain", "reloads", "method"];
    let is_escalated =
        report.layers.iter().any(|layer| layer.method != report.board.precision && layer.method != "static");
    let is_shown = [true, true, true, true, has_stalls, true, true, is_escalated];
    let rows = report.layers.iter().enumerate().map(|(index, layer)| {
        let format_fraction = |cycles: u64| {
            if cycles == 0 { ZERO_CELL.to_owned() } else { format_percent(cycles as f64 / layer.cycles as f64, 1) }
        };
        let fractions =
            [layer.useful, layer.padding, layer.stalls, layer.fill_and_drain, layer.reloads].map(format_fraction);
        select_columns(
            [format_layer_name(index, layer), format_integer(layer.cycles)]
                .into_iter()
                .chain(fractions)
                .chain([layer.method.clone()]),
            &is_shown,
        )
    });
    render_numeric_table(&select_columns(header, &is_shown), rows)
}

fn select_columns<T>(cells: impl IntoIterator<Item = T>, is_shown: &[bool]) -> Vec<T> {
    cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell)).collect()
}
