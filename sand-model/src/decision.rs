//! How a net's outputs become a class. The serde form is stored in model files.

use sand_net::{Activation, Net};
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::head::run_stages;
use crate::{Head, Norm, Real, Stage};

/// How a row of scores becomes the index of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The index of the largest score, the lowest on a tie.
    Largest,
    /// Class 1 where the only score is above this threshold, and class 0 elsewhere.
    Above(f64),
    /// For a Kohonen map: the class of each node, of which the winner's counts.
    ByNode(Vec<usize>),
}

/// How a net's outputs become the index of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// Turns the net's outputs into scores. They need not be the model's outputs: logits still tell two classes
    /// apart when both probabilities have rounded to 1.
    pub scores: Head,
    /// Picks the class from the scores.
    pub rule: Rule,
}

impl From<Rule> for Decision {
    /// Applies `rule` straight to the net's outputs.
    fn from(rule: Rule) -> Self {
        Self { scores: Head::default(), rule }
    }
}

impl Decision {
    /// Returns the decision for a model that specifies none.
    pub(crate) fn default_for(net: &Net, head: &Head) -> Self {
        match net {
            Net::Kohonen(map) => Rule::ByNode((0..map.centres().rows()).collect()).into(),
            _ if head.count_outputs(net.outputs()) > 1 => Self { scores: head.clone(), rule: Rule::Largest },
            // One of several outputs is a probability that was picked from a softmax.
            _ if net.outputs() > 1 => Self { scores: head.clone(), rule: Rule::Above(0.5) },
            Net::Rbf(_) => Rule::Above(0.5).into(),
            Net::Mlp(mlp) => Rule::Above(compute_midpoint(mlp.layers()[mlp.layers().len() - 1].activation())).into(),
        }
    }

    pub(crate) fn count_classes(&self, net: &Net) -> usize {
        match &self.rule {
            Rule::Largest => self.scores.count_outputs(net.outputs()),
            Rule::Above(_) => 2,
            Rule::ByNode(classes) => classes.iter().max().map_or(0, |largest| largest.saturating_add(1)),
        }
    }

    pub(crate) fn validate(&self, net: &Net) -> Result<()> {
        self.scores.validate(net.outputs())?;
        let is_consistent = match (&self.rule, net) {
            (Rule::ByNode(classes), Net::Kohonen(map)) => {
                classes.len() == map.centres().rows() && self.scores.stages().is_empty()
            }
            (Rule::ByNode(_), _) | (_, Net::Kohonen(_)) => false,
            (Rule::Above(threshold), _) => threshold.is_finite() && self.scores.count_outputs(net.outputs()) == 1,
            (Rule::Largest, _) => true,
        };
        require!(is_consistent, "the decision rule does not match the net's kind or output count");
        Ok(())
    }

    /// Returns the stages of `scores` without the trailing ones that preserve the order of the scores.
    pub(crate) fn get_deciding_stages(&self) -> &[Stage] {
        let keeps_order =
            |stage: &Stage| matches!(stage, Stage::Softmax | Stage::LogSoftmax | Stage::Normalise(Norm::L1 | Norm::L2));
        let stages = self.scores.stages();
        let redundant_count =
            stages.iter().rev().take_while(|stage| self.rule == Rule::Largest && keeps_order(stage)).count();
        &stages[..stages.len() - redundant_count]
    }

    pub(crate) fn compute_margin<T: Real>(&self, net_outputs: &[T]) -> Option<f64> {
        run_stages(self.get_deciding_stages(), net_outputs, |scores| match (&self.rule, scores) {
            (Rule::Largest, [first, second]) => Some(second - first),
            (Rule::Above(threshold), [score]) => Some(score - threshold),
            _ => None,
        })
    }

    pub(crate) fn classify<T: Real>(&self, net_outputs: &[T]) -> usize {
        let stages = self.get_deciding_stages();
        match &self.rule {
            Rule::Largest => run_stages(stages, net_outputs, |scores| {
                (1..scores.len()).fold(0, |best, index| if scores[index] > scores[best] { index } else { best })
            }),
            Rule::Above(threshold) => run_stages(stages, net_outputs, |scores| usize::from(scores[0] > *threshold)),
            Rule::ByNode(classes) => classes[net_outputs[0].into() as usize],
        }
    }
}

/// The middle of a bounded function's range. An unbounded output counts as a logit, whose middle is zero.
fn compute_midpoint(function: &Activation) -> f64 {
    const LARGE_ARGUMENT: f64 = 1e12;
    let low = function.evaluate(-LARGE_ARGUMENT);
    let high = function.evaluate(LARGE_ARGUMENT);
    if (high - low).abs() <= 2.0 { low.midpoint(high) } else { 0.0 }
}
