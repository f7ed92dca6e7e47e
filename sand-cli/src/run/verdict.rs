//! Formats the verdict on 16 bits: the errors, the failed checks, and the flag that removes them.

use sand_jobs::run::{FailedCheck, Metric, RunReport};

use crate::formatting::{format_count, format_percent, format_significant};

/// Returns the largest and mean error over all outputs, as a phrase.
pub fn describe_errors(report: &RunReport) -> String {
    let deviation = report.comparison.deviation;
    format!(
        "largest error {}, mean {}",
        format_significant(deviation.max_error, 2),
        format_significant(deviation.mean_error, 2)
    )
}

/// Returns the counts of changed decisions and of values that did not fit, as a phrase.
pub fn describe_counts(report: &RunReport) -> String {
    let mut counts = Vec::new();
    counts.extend(report.comparison.decisions_changed.map(|count| format_count(count, "decision") + " changed"));
    counts.push(format_count(report.saturations, "saturation"));
    counts.push(format_count(report.imprecise, "imprecise row"));
    counts.extend((report.clipped_weights > 0).then(|| format_count(report.clipped_weights, "weight") + " clipped"));
    counts.join(", ")
}

/// Returns a phrase that qualifies the verdict, if the compiler gave any layer several 16-bit words for a value.
pub fn describe_multiword_layers(report: &RunReport) -> Option<String> {
    let count = report.layers.iter().filter(|layer| layer.method.ends_with("words")).count();
    (count > 0).then(|| format!("with several words per value in {}", format_count(count as u64, "layer")))
}

/// Returns a phrase for each failed check, and then the remedy. It is empty if 16 bits are enough.
pub fn explain_failure(report: &RunReport) -> Vec<String> {
    let failed_checks = report.comparison.failed_checks.iter();
    let remedy = (!report.comparison.enough_bits).then(|| describe_remedy(report));
    failed_checks.map(|check| describe_check(check, report.comparison.output_scale)).chain(remedy).collect()
}

fn describe_check(check: &FailedCheck, output_scale: f64) -> String {
    match *check {
        FailedCheck::OutputError { output, max_error, line } => format!(
            "output {output} has an error of {} on line {line}, on a scale of {}",
            format_significant(max_error, 2),
            format_significant(output_scale, 2)
        ),
        FailedCheck::Decisions { changed_fraction } => {
            format!("{} of the rows change their class", format_percent(changed_fraction, 1))
        }
        FailedCheck::Score { metric: Metric::Accuracy, loss } => {
            format!("accuracy falls by {}", format_percent(loss, 2))
        }
        FailedCheck::Score { metric: Metric::SignalEfficiency, loss } => {
            format!("signal efficiency falls by {}", format_percent(loss, 2))
        }
        FailedCheck::Score { metric: Metric::RocAuc, loss } => {
            format!("ROC area falls by {}", format_significant(loss, 2))
        }
        FailedCheck::Score { metric: Metric::R2, loss } => format!("R² falls by {}", format_significant(loss, 2)),
    }
}

fn describe_remedy(report: &RunReport) -> String {
    match report.suggested_precision.as_deref() {
        Some(name @ ("default" | "full")) => format!("use --precision {name}: it corrects the worst rows"),
        Some(formats) => format!("use --format {formats}: it corrects the worst rows"),
        None => "no precision helps; retrain on scaled data; --layers shows the cause".to_owned(),
    }
}
