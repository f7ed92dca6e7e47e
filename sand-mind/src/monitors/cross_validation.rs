//! The plots of a finished cross-validation: each fold's score, and the confusion matrix of the held-out rows.

use sand_connect::{Monitor, MonitorKind, Panel};
use sand_jobs::plot::{Axis, Canvas, Chart, ConfusionMatrix, Mark, Series, format_significant};
use serde::Deserialize;
use serde_json::Value;

use super::{MonitorOptions, PanelContents};
use crate::error::Result;

/// The keys of the job's JSON report that are drawn.
#[derive(Deserialize)]
struct Report {
    /// `None` for a score that is undefined.
    fold_scores: Vec<Option<f64>>,
    classes: Option<Vec<ReportedClass>>,
    confusion: Option<Vec<Vec<f64>>>,
}

#[derive(Deserialize)]
struct ReportedClass {
    label: String,
}

/// Draws the stored `report` of `sand cv`. Fails if it lacks the scores of the folds.
pub fn draw_panel(report: &Value, options: &MonitorOptions) -> Result<PanelContents> {
    let report = Report::deserialize(report)?;
    let mut monitors = vec![Monitor::new(MonitorKind::Curve, "Score of each fold")];
    monitors
        .extend(report.confusion.is_some().then(|| Monitor::new(MonitorKind::Confusion, "Actual against predicted")));
    Ok(PanelContents::draw(vec![Panel { title: "Folds".into(), monitors }], options, |monitor, canvas| {
        if monitor.kind == MonitorKind::Curve {
            draw_fold_scores(canvas, &report);
        } else {
            let labels = report.classes.iter().flatten().map(|class| class.label.clone()).collect();
            let counts = report.confusion.clone().unwrap_or_default();
            ConfusionMatrix { title: String::new(), labels, counts }.draw(canvas, canvas.bounds());
        }
        Ok(None)
    }))
}

fn draw_fold_scores(canvas: &mut Canvas, report: &Report) {
    let points: Vec<(f64, f64)> =
        (1..).zip(&report.fold_scores).filter_map(|(fold, score)| Some((f64::from(fold), (*score)?))).collect();
    let mean = points.iter().map(|point| point.1).sum::<f64>() / points.len() as f64;
    let mean_line = vec![(0.5, mean), (report.fold_scores.len() as f64 + 0.5, mean)];
    let series = vec![
        Series::new("mean", Mark::Guide, mean_line).with_legend_value(format_significant(mean, 3)),
        Series::new("", Mark::Points, points),
    ];
    let y = Axis::linear(if report.classes.is_some() { "accuracy" } else { "R²" });
    Chart { title: String::new(), x: Axis::counting("fold"), y, series }.draw(canvas, canvas.bounds());
}
