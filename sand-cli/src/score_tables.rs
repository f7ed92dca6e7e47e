//! Formats the scores of `sand train` and `sand cv`.

use sand_train::{ClassScores, RegressionMetrics, Scores, TargetScores};

use crate::console::render_table;
use crate::formatting::{format_integer, format_percent, format_significant};

/// A larger confusion matrix would not fit on a screen, and is only in the JSON report.
const MAX_DISPLAYED_CLASSES: usize = 20;

fn format_optional(value: Option<f64>, format: impl Fn(f64) -> String) -> String {
    value.map_or("-".to_owned(), format)
}

/// Returns the name of the primary metric of `scores`.
pub fn get_metric_name(scores: &Scores) -> &'static str {
    if matches!(scores, Scores::Classes { .. }) { "Accuracy" } else { "R²" }
}

/// Formats `value` in the unit of the primary metric of `scores`: a percentage for accuracy, or a plain R².
pub fn format_score(scores: &Scores, value: Option<f64>) -> String {
    format_optional(value, |value| {
        if matches!(scores, Scores::Classes { .. }) { format_percent(value, 1) } else { format!("{value:.3}") }
    })
}

fn format_weight(weight: f64) -> String {
    if (weight - weight.round()).abs() < 1e-6 * weight.max(1e-6) {
        format_integer(weight.round() as u64)
    } else {
        format_significant(weight, 3)
    }
}

/// Formats every metric except the primary one.
pub fn format_details(scores: &Scores) -> String {
    match scores {
        Scores::Classes { kappa, classes, confusion, .. } => {
            let matrix = confusion.as_deref().filter(|rows| rows.len() <= MAX_DISPLAYED_CLASSES).unwrap_or_default();
            let column_titles: Vec<String> = (1..=matrix.len()).map(|number| format!("as {number}")).collect();
            let header = ["#", "class", "rows", "precision", "recall"].into_iter();
            let header: Vec<&str> = header.chain(column_titles.iter().map(String::as_str)).collect();
            let format_row = |(index, ClassScores { label, rows, precision, recall }): (usize, &ClassScores)| {
                let rates = [precision, recall].map(|&rate| format_optional(rate, |rate| format_percent(rate, 1)));
                let cells = matrix.get(index).into_iter().flatten().map(|&cell| format_weight(cell));
                [(index + 1).to_string(), label.clone(), format_weight(*rows)]
                    .into_iter()
                    .chain(rates)
                    .chain(cells)
                    .collect()
            };
            let rows =
                render_table(&header, &Vec::from_iter(2..header.len()), classes.iter().enumerate().map(format_row));
            format!("Kappa: {}\n\n{rows}", format_optional(*kappa, |kappa| format!("{kappa:.3}")))
        }
        Scores::Numbers { targets, .. } => {
            let format_row = |TargetScores { name, metrics: RegressionMetrics { r2, rmse, mae } }: &TargetScores| {
                let [rmse, mae] =
                    [rmse, mae].map(|&error| format_optional(error, |error| format_significant(error, 4)));
                vec![name.clone(), format_score(scores, *r2), rmse, mae]
            };
            format!("\n{}", render_table(&["target", "R²", "RMSE", "MAE"], &[1, 2, 3], targets.iter().map(format_row)))
        }
    }
}
