//! Scores the board and the float net against the table's target, as classes or as numbers.

use std::collections::BTreeMap;

use sand_data::{Binder, FeatureBatch, LabelIndex, Target};
use sand_model::Model;
use sand_net::Net;
use sand_remedy::{Message, Setting, remedy};
use sand_train::{RegressionMetrics, Scorer};
use serde::Serialize;

use super::RunOptions;
use super::batch::{Batch, BatchResults};
use super::roc::{RocAccumulator, RocReport};
use super::target_classes::{ClassMapping, TargetClasses};
use crate::JobError;

/// A classifier's scores. Rows count by their weights.
#[derive(Clone, Debug, Serialize)]
pub struct ClassificationReport {
    /// The fraction of rows that the board classifies correctly.
    pub accuracy: f64,
    /// The fraction that the float net classifies correctly.
    pub float_accuracy: f64,
    /// The model's classes, followed by any others in the table.
    pub classes: Vec<String>,
    /// The board's confusion matrix, indexed `[actual][predicted]`; `None` above 256 classes.
    pub confusion: Option<Vec<Vec<f64>>>,
    /// The ROC metrics, if there are two classes and both occur.
    pub roc: Option<RocReport>,
}

/// A regression's scores, averaged over its target columns. Rows count by their weights.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RegressionReport {
    /// The board's metrics.
    #[serde(flatten)]
    pub board: RegressionMetrics,
    /// The float net's metrics.
    pub float_fit: RegressionMetrics,
}

/// The scores of a run. At most one field is set.
#[derive(Default)]
pub(super) struct RunScores {
    pub classification: Option<ClassificationReport>,
    pub regression: Option<RegressionReport>,
}

/// One row's target code, and the classes that were predicted for it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Outcome {
    target_code: usize,
    board_class: usize,
    float_class: usize,
}

struct RegressionScorers {
    board: Scorer,
    float: Scorer,
}

/// Accumulates both kinds of score, since only the whole table shows whether its target is classes or numbers.
pub(super) struct ScoreAccumulator<'a> {
    options: &'a RunOptions,
    /// The number of target columns; 0 if nothing is scored.
    target_count: usize,
    has_two_classes: bool,
    target_classes: TargetClasses,
    /// The total weight of each outcome. They reach a [`Scorer`] once the codes are mapped to classes.
    outcome_weights: BTreeMap<Outcome, f64>,
    /// The ROC curves, whose two classes are the target codes 0 and 1.
    board_roc: RocAccumulator,
    float_roc: RocAccumulator,
    regression: Option<RegressionScorers>,
    missing_target_count: u64,
}

impl<'a> ScoreAccumulator<'a> {
    pub fn new(model: &Model, table: &Binder, options: &'a RunOptions) -> Result<Self, JobError> {
        if options.signal.is_some() && model.class_count() != 2 {
            let class_count = model.class_count();
            return Err(JobError::usage(format!("{} needs two classes; the model has {class_count}", Setting::Signal)));
        }
        let target_names = table.target_names();
        let trained_target = model.preprocessor().and_then(|preprocessor| preprocessor.target.as_ref());
        let is_map = matches!(model.net(), Net::Kohonen(_));
        let may_be_classes =
            model.labels().is_some() || !(is_map || matches!(trained_target, Some(Target::Numeric { .. })));
        let may_be_numbers = model.labels().is_none() && !is_map && target_names.len() == model.output_count();
        let scorer = Scorer::for_targets(&target_names);
        Ok(Self {
            options,
            target_count: if is_map && !may_be_classes { 0 } else { target_names.len() },
            has_two_classes: model.class_count() == 2,
            target_classes: TargetClasses::new(model, &target_names, may_be_classes),
            outcome_weights: BTreeMap::new(),
            board_roc: RocAccumulator::default(),
            float_roc: RocAccumulator::default(),
            regression: may_be_numbers.then(|| RegressionScorers { board: scorer.clone(), float: scorer }),
            missing_target_count: 0,
        })
    }

    /// Returns the code of a row's target, or `None` if it is missing or is not a class.
    pub fn encode_target(&mut self, rows: &FeatureBatch, row: usize) -> Option<usize> {
        let code = self.target_classes.encode_row(rows, row);
        self.missing_target_count += u64::from(code.is_none() && rows.label(row).is_none());
        code
    }

    /// Whether [`add`](Self::add) reads the margins of its results.
    pub fn needs_margins(&self) -> bool {
        self.has_two_classes && self.target_classes.may_be_classes()
    }

    pub fn add(&mut self, batch: &Batch, board: &BatchResults, float: &BatchResults) {
        for (row, (&target_code, &weight)) in batch.target_codes.iter().zip(&batch.weights).enumerate() {
            let Some(target_code) = target_code else { continue };
            let outcome = Outcome { target_code, board_class: board.classes[row], float_class: float.classes[row] };
            *self.outcome_weights.entry(outcome).or_default() += weight;
            for (roc, results) in [(&mut self.board_roc, board), (&mut self.float_roc, float)] {
                if let Some(&Some(margin)) = results.margins.get(row).filter(|_| target_code < 2) {
                    roc.add(margin, target_code, weight);
                }
            }
        }
        let Some(scorers) = &mut self.regression else { return };
        for (scorer, results) in [(&mut scorers.board, board), (&mut scorers.float, float)] {
            let rows = batch.target_values.chunks(self.target_count).zip(results.outputs.chunks(self.target_count));
            for ((actual, predicted), &weight) in rows.zip(&batch.weights) {
                scorer.add_values(actual.iter().copied(), predicted.iter().copied(), weight);
            }
        }
    }

    /// Returns the scores, and adds what was assumed or skipped to `notes`.
    pub fn finish(self, notes: &mut Vec<String>) -> Result<RunScores, JobError> {
        if self.target_count == 0 {
            if self.options.signal.is_some() {
                let cause = format!("{} needs a table with classes", Setting::Signal);
                return Err(JobError::Input(
                    Message::new(cause).with_remedy(remedy!("name them with {}", Setting::Target)),
                ));
            }
            return Ok(RunScores::default());
        }
        if self.missing_target_count > 0 {
            notes.push(format!("rows without a target are run but not scored ({})", self.missing_target_count));
        }
        if let Some(mapping) = self.target_classes.match_classes(notes) {
            return Ok(RunScores { classification: self.score_classes(mapping)?, regression: None });
        }
        let regression = self.score_regression();
        if regression.is_none() {
            notes.push(match self.target_count {
                1 => format!(
                    "the target is not scored: {}; {} names them",
                    self.target_classes.describe_mismatch(),
                    Setting::Classes
                ),
                count => format!("the target's {count} columns are not scored: they do not match the model's outputs"),
            });
        }
        Ok(RunScores { classification: None, regression })
    }

    /// Returns `None` if no row has a numeric target.
    fn score_regression(&self) -> Option<RegressionReport> {
        let scorers = self.regression.as_ref()?;
        let board = scorers.board.get_scores().regression_metrics().filter(|metrics| metrics.rmse.is_some())?;
        Some(RegressionReport { board, float_fit: scorers.float.get_scores().regression_metrics()? })
    }

    /// Returns `None` if all rows have zero weight.
    fn score_classes(self, mapping: ClassMapping) -> Result<Option<ClassificationReport>, JobError> {
        let mut board_scorer = Scorer::for_classes(&mapping.names);
        let mut float_scorer = board_scorer.clone();
        for (outcome, &weight) in &self.outcome_weights {
            let actual = mapping.class_of_code[outcome.target_code];
            board_scorer.add_class(actual, outcome.board_class, weight);
            float_scorer.add_class(actual, outcome.float_class, weight);
        }
        let roc = self.score_roc(&mapping)?;
        let board_scores = board_scorer.get_scores();
        let accuracies = board_scores.accuracy().zip(float_scorer.get_scores().accuracy());
        Ok(accuracies.map(|(accuracy, float_accuracy)| ClassificationReport {
            accuracy,
            float_accuracy,
            classes: mapping.names,
            confusion: board_scores.confusion_matrix().map(<[_]>::to_vec),
            roc,
        }))
    }

    fn score_roc(self, mapping: &ClassMapping) -> Result<Option<RocReport>, JobError> {
        let names = &mapping.names;
        let signal_class = match &self.options.signal {
            Some(label) => LabelIndex::new(names).find(label).ok_or_else(|| {
                let expected = format!("{:?} or {:?}", names[0], names[1]);
                JobError::usage(format!("{}: there is no class {label:?}; expected {expected}", Setting::Signal))
            })?,
            None => 1,
        };
        let ([_, _], &[class_of_first_code, _]) = (&names[..], &mapping.class_of_code[..]) else { return Ok(None) };
        let signal_code = usize::from(class_of_first_code != signal_class);
        let background_rate = self.options.background_rate;
        // A high margin indicates the model's second class.
        let compute_metrics =
            |roc: RocAccumulator| roc.compute_metrics(signal_code, signal_class == 1, background_rate);
        let metrics = compute_metrics(self.board_roc).zip(compute_metrics(self.float_roc));
        Ok(metrics.map(|(board, float)| RocReport {
            signal: names[signal_class].clone(),
            background_rate,
            board,
            float,
        }))
    }
}
