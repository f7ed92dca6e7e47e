//! How well predictions fit the sample: scores, the confusion matrix or scatter plot, and ROC curves.

use sand_jobs::plot::{Axis, Canvas, Chart, ConfusionMatrix, Mark, PALETTE, Series};
use sand_jobs::run::RocAccumulator;
use sand_train::{Scorer, Scores};

use super::{Sample, SamplePredictions};
use crate::error::{Result, reject};

/// Points of a ROC curve that are closer than this are drawn as one.
const MIN_ROC_STEP: f64 = 0.004;

/// Scores the classes, or the first numeric target. Returns `None` if `predictions` has neither.
pub(super) fn compute_scores(sample: &Sample, predictions: &SamplePredictions) -> Option<Scores> {
    let weights = sample.weights.iter().map(|&weight| f64::from(weight));
    if let Some(name) = get_numeric_target_name(sample) {
        let mut scorer = Scorer::for_targets([name]);
        for ((&actual, predicted), weight) in sample.target_values.iter().zip(predictions.get_column(0)).zip(weights) {
            scorer.add_values([actual], [predicted], weight);
        }
        return Some(scorer.get_scores());
    }
    let mut scorer = Scorer::for_classes(&sample.labels);
    for ((actual, &predicted), weight) in sample.classes.iter().zip(&predictions.classes).zip(weights) {
        actual.iter().for_each(|&actual| scorer.add_class(actual as usize, predicted, weight));
    }
    Some(scorer.get_scores()).filter(|scores| scores.accuracy().is_some())
}

fn get_numeric_target_name(sample: &Sample) -> Option<&str> {
    sample.preprocessor.target.as_ref().filter(|_| !sample.target_values.is_empty()).map(|target| target.names()[0])
}

/// Draws actual against predicted: a scatter plot for a numeric target, and otherwise the confusion matrix.
pub(super) fn draw_fit(canvas: &mut Canvas, sample: &Sample, predictions: &SamplePredictions) -> Result<()> {
    if let Some(name) = get_numeric_target_name(sample) {
        let points = sample.target_values.iter().copied().zip(predictions.get_column(0)).collect();
        let diagonal = sample.target_values.iter().map(|&value| (value, value));
        let ends = [diagonal.clone().min_by(|a, b| a.0.total_cmp(&b.0)), diagonal.max_by(|a, b| a.0.total_cmp(&b.0))];
        let series = vec![
            Series::new("", Mark::Guide, ends.into_iter().flatten().collect()),
            Series::new("", Mark::Points, points),
        ];
        let x = Axis::linear(format!("actual {name}"));
        Chart { title: String::new(), x, y: Axis::linear("predicted"), series }.draw(canvas, canvas.bounds());
        return Ok(());
    }
    let Some(scores) = compute_scores(sample, predictions) else {
        return reject("the net predicts no class of this table");
    };
    let Some(counts) = scores.confusion_matrix() else { return reject("the table has too many classes for a matrix") };
    ConfusionMatrix { title: String::new(), labels: sample.labels.clone(), counts: counts.to_vec() }
        .draw(canvas, canvas.bounds());
    Ok(())
}

/// Draws the ROC curve of each class against the others, for as many classes as there are colours.
pub(super) fn draw_roc(canvas: &mut Canvas, sample: &Sample, predictions: &SamplePredictions) -> Result<()> {
    let compute_curve = |(class, label): (usize, &String)| {
        let mut accumulator = RocAccumulator::default();
        for ((score, actual), &weight) in predictions.get_column(class).zip(&sample.classes).zip(&sample.weights) {
            accumulator.add(score, usize::from(*actual == Some(class as u32)), weight.into());
        }
        let metrics = accumulator.compute_metrics(1, true, 0.0)?;
        let mut points = metrics.curve;
        points.dedup_by(|next, kept| (next.0 - kept.0) + (next.1 - kept.1) < MIN_ROC_STEP);
        points.push((1.0, 1.0));
        Some(Series::new(label, Mark::Line, points).with_legend_value(format!("{:.3}", metrics.auc)))
    };
    let curves: Vec<Series> = sample.labels.iter().enumerate().take(PALETTE.len()).filter_map(compute_curve).collect();
    if curves.is_empty() {
        return reject("a ROC curve needs at least two classes");
    }
    let chance = Series::new("", Mark::Guide, vec![(0.0, 0.0), (1.0, 1.0)]);
    let omission =
        if sample.labels.len() > PALETTE.len() { format!(" (first {} classes)", PALETTE.len()) } else { String::new() };
    let x = Axis::linear(format!("false positive rate{omission}"));
    let series = [chance].into_iter().chain(curves).collect();
    Chart { title: String::new(), x, y: Axis::linear("true positive rate"), series }.draw(canvas, canvas.bounds());
    Ok(())
}
