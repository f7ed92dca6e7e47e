//! Float patterns with their targets and weights, as distance nets read them.

use std::borrow::Cow;
use std::ops::Range;

use sand_data::Targets;
use sand_spec::MAX_WIDTH;
use serde::{Deserialize, Serialize};

use crate::TrainError;
use crate::backprop::ExampleSource;
use crate::row_table::{EncodedRows, RowLayout, RowTable};

/// Number of feature values that are sent to the board at once, so that they are still cached when the host reads them.
const CHUNK_FEATURE_COUNT: usize = 1 << 16;

pub(super) struct PatternSet {
    pub features: RowTable,
    /// Each row's class; empty unless the target has classes.
    classes: Vec<u32>,
    /// Each row's standardised targets, row-major; empty unless the target is numeric.
    values: Vec<f32>,
    /// Each row's weight; empty if every weight is 1.
    weights: Vec<f32>,
}

/// A [`PatternSet`] as it is sent to another host.
#[derive(Serialize, Deserialize)]
pub(super) struct EncodedPatterns<'a> {
    feature_count: usize,
    #[serde(borrow)]
    features: EncodedRows<'a>,
    classes: Cow<'a, [u32]>,
    values: Cow<'a, [f32]>,
    weights: Cow<'a, [f32]>,
}

impl PatternSet {
    /// Reads all rows of `source`, which have `feature_count` features each.
    pub fn load(source: &dyn ExampleSource, feature_count: usize) -> Result<Self, TrainError> {
        let features = RowTable::new(RowLayout::select(source, feature_count)?, source.row_count(), feature_count)?;
        let mut set = Self { features, classes: Vec::new(), values: Vec::new(), weights: Vec::new() };
        source.for_each_chunk(&mut |examples| {
            examples.features.chunks(feature_count).for_each(|row| set.features.append_row(row));
            set.weights.extend(examples.weights.iter().flatten());
            match &examples.targets {
                Targets::None => {}
                Targets::Classes(classes) => set.classes.extend(classes),
                Targets::Values(values) => set.values.extend(values),
            }
            Ok(())
        })?;
        Ok(set)
    }

    pub fn encode(&self) -> EncodedPatterns<'_> {
        EncodedPatterns {
            feature_count: self.feature_count(),
            features: self.features.encode(),
            classes: Cow::from(&self.classes),
            values: Cow::from(&self.values),
            weights: Cow::from(&self.weights),
        }
    }

    /// Rebuilds a set from untrusted data. Returns `None` if it is empty or its lengths are inconsistent.
    pub fn decode(encoded: EncodedPatterns) -> Option<Self> {
        let EncodedPatterns { feature_count, features, classes, values, weights } = encoded;
        let features =
            RowTable::decode(features, Some(feature_count).filter(|count| (1..=MAX_WIDTH).contains(count))?)?;
        let row_count = features.row_count();
        let is_valid =
            row_count > 0 && [classes.len(), weights.len()].iter().all(|length| [0, row_count].contains(length));
        is_valid.then(|| Self { features, classes: classes.into(), values: values.into(), weights: weights.into() })
    }

    pub fn row_count(&self) -> usize {
        self.features.row_count()
    }

    pub fn feature_count(&self) -> usize {
        self.features.stride()
    }

    /// Returns whether [`get_target`](Self::get_target) is defined for a net with `output_count` outputs.
    pub fn has_targets_for(&self, output_count: usize) -> bool {
        self.classes.len() == self.row_count() || self.values.len() == self.row_count() * output_count
    }

    #[inline(always)]
    pub fn get_weight(&self, row: usize) -> f32 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// Returns the target of `output` in `row`. Classes are one-hot, and a single output stands for class 1.
    #[inline(always)]
    pub fn get_target(&self, row: usize, output: usize, output_count: usize) -> f32 {
        match self.classes.get(row) {
            Some(&class) => f32::from(class as usize == if output_count == 1 { 1 } else { output }),
            None => self.values[row * output_count + output],
        }
    }

    /// Divides `range` into chunks of the row count that is sent to the board at once.
    pub fn divide_into_chunks(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let chunk_size = (CHUNK_FEATURE_COUNT / self.feature_count()).next_multiple_of(64).max(64);
        range.clone().step_by(chunk_size).map(move |start| start..range.end.min(start + chunk_size))
    }

    /// Returns a distance from the patterns' mean that few of them exceed: 2.5 times the RMS distance.
    pub fn estimate_radius(&self) -> f64 {
        let fraction = 1.0 / self.row_count().max(1) as f64;
        let mut buffer = Vec::new();
        let mut means = vec![0.0; self.feature_count()];
        for row in 0..self.row_count() {
            let pattern = self.features.read_range(row..row + 1, &mut buffer);
            means.iter_mut().zip(pattern).for_each(|(mean, &value)| *mean += fraction * f64::from(value));
        }
        let mut squares = vec![0.0; self.feature_count()];
        for row in 0..self.row_count() {
            let pattern = self.features.read_range(row..row + 1, &mut buffer);
            let deviations = pattern.iter().zip(&means).map(|(&value, mean)| f64::from(value) - mean);
            squares.iter_mut().zip(deviations).for_each(|(square, deviation)| *square += deviation * deviation);
        }
        2.5 * (fraction * squares.iter().sum::<f64>()).sqrt()
    }
}
