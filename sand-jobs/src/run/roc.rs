//! The ROC curve of a two-class model, with its area and signal efficiency, in bounded memory.

use std::f64::consts::FRAC_PI_2;

use serde::Serialize;

/// The curve is exact up to this many distinct scores.
const MAX_EXACT_SCORES: usize = 1 << 15;
/// Above that, adjacent scores are merged into this many quantile steps for each class.
const STEP_COUNT: f64 = 4096.0;

/// How well the board and the float net separate two classes, over all thresholds.
#[derive(Clone, Debug, Serialize)]
pub struct RocReport {
    /// The label of the signal class.
    pub signal: String,
    /// The fraction of the background that may pass, from 0 to 1.
    pub background_rate: f64,
    /// The board's metrics.
    #[serde(flatten)]
    pub board: RocMetrics,
    /// The float net's metrics.
    pub float: RocMetrics,
}

/// One ROC curve with its metrics.
#[derive(Clone, Debug, Serialize)]
pub struct RocMetrics {
    /// The area under the curve, from 0 to 1.
    pub auc: f64,
    /// The fraction of the signal that passes at the background rate.
    pub signal_efficiency: f64,
    /// Points of (background rate, signal efficiency), from the strictest threshold to the loosest.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

/// The weight of each class at one score, or at several adjacent scores.
#[derive(Clone, Copy)]
struct Bin {
    score: f64,
    class_weights: [f64; 2],
}

/// Collects weighted scores of two classes, numbered 0 and 1.
#[derive(Default)]
pub struct RocAccumulator {
    bins: Vec<Bin>,
    total_weights: [f64; 2],
}

impl RocAccumulator {
    /// Adds a row of `class`, which is 0 or 1. A NaN score is ignored.
    pub fn add(&mut self, score: f64, class: usize, weight: f64) {
        if weight == 0.0 || score.is_nan() {
            return;
        }
        if self.bins.len() == MAX_EXACT_SCORES + MAX_EXACT_SCORES / 4 {
            self.merge_ties();
            if self.bins.len() > MAX_EXACT_SCORES {
                self.merge_adjacent_bins();
            }
        }
        let mut class_weights = [0.0; 2];
        class_weights[class] = weight;
        self.total_weights[class] += weight;
        // Adding zero turns -0 into 0, which sort apart.
        self.bins.push(Bin { score: score + 0.0, class_weights });
    }

    fn merge_ties(&mut self) {
        self.bins.sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
        self.bins.dedup_by(|next, kept| {
            let is_tie = next.score == kept.score;
            if is_tie {
                kept.merge(next);
            }
            is_tie
        });
    }

    /// Steps are uniform in the arcsine of each class's cumulative fraction. They are therefore finest at both ends of
    /// the curve, where rates of one in a million are read.
    fn merge_adjacent_bins(&mut self) {
        let totals = self.total_weights;
        let quantise = |cumulative: [f64; 2]| {
            [0, 1].map(|class| (STEP_COUNT * libm::asin((cumulative[class] / totals[class]).sqrt()) / FRAC_PI_2) as u32)
        };
        let mut cumulative = self.bins[0].class_weights;
        let mut kept_step = quantise([0.0; 2]);
        self.bins.dedup_by(|next, kept| {
            let previous = cumulative;
            cumulative = [0, 1].map(|class| (cumulative[class] + next.class_weights[class]).min(totals[class]));
            let is_same_step = quantise(cumulative) == kept_step;
            if is_same_step {
                kept.merge(next);
            } else {
                kept_step = quantise(previous);
            }
            is_same_step
        });
    }

    /// Computes the curve with `signal_class` as the signal, which has the high scores if `signal_is_high`. Returns
    /// `None` unless both classes have weight.
    pub fn compute_metrics(
        mut self,
        signal_class: usize,
        signal_is_high: bool,
        background_rate: f64,
    ) -> Option<RocMetrics> {
        if self.total_weights.contains(&0.0) {
            return None;
        }
        self.merge_ties();
        if signal_is_high {
            self.bins.reverse();
        }
        let mut background_weight = 0.0;
        let mut signal_weight = 0.0;
        let mut curve = vec![(0.0, 0.0)];
        for bin in &self.bins {
            background_weight += bin.class_weights[1 - signal_class];
            signal_weight += bin.class_weights[signal_class];
            curve.push((background_weight, signal_weight));
        }
        curve.iter_mut().for_each(|point| *point = (point.0 / background_weight, point.1 / signal_weight));
        let auc = curve.windows(2).map(|pair| (pair[1].0 - pair[0].0) * pair[0].1.midpoint(pair[1].1)).sum();
        // The loosest threshold within the rate. No threshold separates rows with equal scores.
        let accepted_count = curve.partition_point(|point| point.0 <= background_rate);
        Some(RocMetrics { auc, signal_efficiency: curve[accepted_count.max(1) - 1].1, curve })
    }
}

impl Bin {
    /// Adds the weights of `other`, and moves the score to the weighted mean.
    fn merge(&mut self, other: &Self) {
        let weight = self.class_weights[0] + self.class_weights[1];
        let other_weight = other.class_weights[0] + other.class_weights[1];
        if other.score != self.score && self.score.is_finite() {
            self.score += (other.score - self.score) * (other_weight / (weight + other_weight));
        }
        self.class_weights = [0, 1].map(|class| self.class_weights[class] + other.class_weights[class]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is a score, a class and a weight.
    fn accumulate(rows: impl IntoIterator<Item = (f64, usize, f64)>) -> RocAccumulator {
        let mut roc = RocAccumulator::default();
        rows.into_iter().for_each(|(score, class, weight)| roc.add(score, class, weight));
        roc
    }

    #[test]
    fn the_area_is_the_weighted_fraction_of_ordered_pairs_with_ties_as_halves() {
        let rows = [(1.0, 0, 3.0), (2.0, 1, 1.0), (3.0, 0, 1.0), (3.0, 1, 2.0), (4.0, 1, 1.0), (9.0, 0, 0.0)];
        let metrics = accumulate(rows).compute_metrics(1, true, 0.2).unwrap();
        assert_eq!((metrics.auc, metrics.signal_efficiency), ((3.0 + 7.0 + 4.0) / 16.0, 0.25));
        let reversed = accumulate(rows).compute_metrics(0, false, 0.25).unwrap();
        assert_eq!((reversed.auc, reversed.signal_efficiency), (metrics.auc, 0.75));
        assert!(accumulate([(1.0, 0, 1.0)]).compute_metrics(1, true, 0.1).is_none());
    }

    #[test]
    fn memory_is_bounded_and_the_tail_is_accurate_for_many_rows_in_any_order() {
        // The background is uniform and the signal its square root: efficiency 1 - (1 - rate)², and an area of 2/3.
        const ROW_COUNT: u64 = 300_007;
        for stride in [1, 123_457] {
            let scores = (0..ROW_COUNT).map(|row| (row * stride % ROW_COUNT) as f64 / ROW_COUNT as f64);
            let roc = accumulate(scores.flat_map(|score| [(score, 0, 1.0), (score.sqrt(), 1, 1.0)]));
            assert!(roc.bins.capacity() <= 2 * MAX_EXACT_SCORES);
            let metrics = roc.compute_metrics(1, true, 1e-3).unwrap();
            assert!((metrics.auc - 2.0 / 3.0).abs() < 1e-5, "{}", metrics.auc);
            assert!((metrics.signal_efficiency - 1.999e-3).abs() < 5e-5, "{}", metrics.signal_efficiency);
        }
    }
}
