//! A run's plot: the board's outputs and errors against the float net's, and a ROC curve or confusion matrix.

use super::comparison::{Comparison, ValuePair};
use super::{ClassificationReport, RocMetrics, RocReport};
use crate::plot::{Axis, Chart, ConfusionMatrix, Mark, Panel, Series};

/// With more classes, a cell of the confusion matrix would be smaller than a character.
const MAX_HEAT_MAP_CLASSES: usize = 64;
/// Adjacent points of a ROC curve are drawn as one if their coordinates differ by less than this in total.
const MIN_ROC_POINT_DISTANCE: f64 = 0.001;

pub(super) fn build_panels(comparison: &Comparison, classification: Option<&ClassificationReport>) -> Vec<Panel> {
    let sample = comparison.get_sample();
    let mut panels = vec![
        build_scatter("Float against board", "board output", &sample, |pair| pair.board),
        build_scatter("The cost of 16 bits", "board − float", &sample, |pair| pair.board - pair.float),
    ];
    if let Some(classification) = classification {
        panels.extend(classification.roc.as_ref().map(build_roc_chart).or_else(|| build_confusion_map(classification)));
    }
    panels
}

/// Plots `get_y` of each pair over its float value, with a guide line for an exact board.
fn build_scatter(title: &str, y_title: &str, sample: &[ValuePair], get_y: fn(&ValuePair) -> f64) -> Panel {
    let floats = sample.iter().map(|pair| pair.float).filter(|float| float.is_finite());
    let bounds = [floats.clone().fold(f64::INFINITY, f64::min), floats.fold(f64::NEG_INFINITY, f64::max)];
    let to_point = |pair: &ValuePair| (pair.float, get_y(pair));
    let exact = Series::new("", Mark::Guide, bounds.map(|float| to_point(&ValuePair { float, board: float })).to_vec());
    let actual = Series::new("", Mark::Points, sample.iter().map(to_point).collect());
    Panel::from(Chart {
        title: title.into(),
        x: Axis::linear("float output"),
        y: Axis::linear(y_title),
        series: vec![exact, actual],
    })
}

fn build_roc_chart(roc: &RocReport) -> Panel {
    let build_series = |name: &str, metrics: &RocMetrics| {
        let mut points = metrics.curve.clone();
        points.dedup_by(|next, kept| (next.0 - kept.0) + (next.1 - kept.1) < MIN_ROC_POINT_DISTANCE);
        Series::new(format!("{name}, area {:.4}", metrics.auc), Mark::Line, points)
    };
    let chance = Series::new("", Mark::Guide, vec![(0.0, 0.0), (1.0, 1.0)]);
    Panel::from(Chart {
        title: format!("ROC curve, with class {} as signal", roc.signal),
        x: Axis::linear("background rate"),
        y: Axis::linear("signal efficiency"),
        series: vec![chance, build_series("float", &roc.float), build_series("board", &roc.board)],
    })
}

fn build_confusion_map(classification: &ClassificationReport) -> Option<Panel> {
    let matrix = classification.confusion.as_ref().filter(|matrix| matrix.len() <= MAX_HEAT_MAP_CLASSES)?;
    let labels = classification.classes.clone();
    Some(Panel::from(ConfusionMatrix { title: "Confusion on the board".into(), labels, counts: matrix.clone() }))
}
