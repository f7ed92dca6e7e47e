//! Examples in the board's format, quantised once for the whole job.

use std::ops::Range;
use std::sync::Arc;

use sand_data::{Examples, Targets};
use sand_kernels::training::{Gather, Prefetch};
use sand_kernels::{Isa, Quantiser};
use sand_spec::{Layout, Line};
use zerocopy::IntoBytes;

use super::ExampleSource;
use super::plan::BackpropPlan;
use crate::TrainError;
use crate::row_table::{EncodedRows, ExpansionBuffer, GatherSource, RowLayout, RowTable};

const INVALID_WEIGHTS: &str = "each row needs a finite, non-negative weight, and at least one row a weight above 0";

/// Examples as 16-bit words, in at most about half the memory of floats. Clones share the memory.
#[derive(Clone, Debug)]
pub struct QuantisedRows {
    /// A row is its exponent, its pairs of words, its weight and its targets.
    table: Arc<RowTable>,
    /// The lanes of the exponent and the words.
    pattern_lanes: usize,
    has_targets: bool,
}

impl QuantisedRows {
    /// Quantises the rows of `source`, and scales their weights to a mean of 1.
    pub(super) fn new(
        plan: &BackpropPlan,
        quantiser: &Quantiser,
        isa: Isa,
        source: &dyn ExampleSource,
    ) -> Result<Self, TrainError> {
        let row_count = source.row_count();
        if row_count > u32::MAX as usize {
            return Err(TrainError::invalid(format!("there are {row_count} rows; the maximum is {}", u32::MAX)));
        }
        let input_count = plan.input_count();
        let output_count = plan.output_count();
        let pattern_lanes = plan.pattern_lanes();
        let mut row = vec![0.0; pattern_lanes + plan.target_lanes()];
        let mut table = RowTable::new(RowLayout::select(source, input_count)?, row_count, row.len())?;
        let mut block = vec![Line::default(); Layout::Rows.block_lines(input_count)];
        let mut total_weight = 0.0;
        let mut has_targets = true;
        source.for_each_chunk(&mut |examples| {
            validate_examples(plan, examples)?;
            has_targets &= examples.targets != Targets::None;
            for (index, features) in examples.features.chunks(input_count).enumerate() {
                quantiser.quantise(isa, features, Layout::Rows, &mut block).map_err(|fault| {
                    let row_number = table.row_count() + 1;
                    let value = features[fault.index];
                    TrainError::invalid(format!("input {} of row {row_number} is {value}", fault.index + 1))
                })?;
                let (pattern, targets) = row.split_at_mut(pattern_lanes);
                let word_bytes = &block[1..].as_bytes()[..2 * input_count];
                pattern[0] = f32::from_bits((block[0].0[0] as u16).into());
                pattern[1..].as_mut_bytes()[..word_bytes.len()].copy_from_slice(word_bytes);
                targets[0] = examples.weights.as_ref().map_or(1.0, |weights| weights[index]);
                total_weight += f64::from(targets[0]);
                match &examples.targets {
                    Targets::None => {}
                    Targets::Classes(classes) => targets[1] = f32::from_bits(classes[index]),
                    Targets::Values(values) => {
                        targets[1..].copy_from_slice(&values[index * output_count..][..output_count]);
                    }
                }
                table.append_row(&row);
            }
            Ok(())
        })?;
        if row_count > 0 && total_weight == 0.0 {
            return Err(TrainError::invalid(INVALID_WEIGHTS));
        }
        if total_weight != row_count as f64 {
            table.map_lane(pattern_lanes, |weight| (f64::from(weight) / total_weight * row_count as f64) as f32);
        }
        Ok(Self { table: Arc::new(table), pattern_lanes, has_targets })
    }

    pub(super) fn encode(&self) -> EncodedRows<'_> {
        self.table.encode()
    }

    /// Rebuilds another host's rows. Returns `None` if they do not match `plan`.
    pub(super) fn decode(plan: &BackpropPlan, encoded: EncodedRows) -> Option<Self> {
        let table = RowTable::decode(encoded, plan.pattern_lanes() + plan.target_lanes())?;
        Some(Self { table: Arc::new(table), pattern_lanes: plan.pattern_lanes(), has_targets: true })
    }

    /// Returns the same rows with only the `word_lanes` of each pattern. Lane 0, the exponent, is always kept.
    pub(super) fn select_word_lanes(&self, word_lanes: Range<usize>) -> Result<Self, TrainError> {
        if word_lanes == (1..self.pattern_lanes) {
            return Ok(self.clone());
        }
        let pattern_lanes = 1 + word_lanes.len();
        let mut selected = vec![0.0; pattern_lanes + self.target_lanes()];
        let mut table = RowTable::new(self.table.layout(), self.len(), selected.len())?;
        let mut buffer = Vec::new();
        for index in 0..self.len() {
            let row = self.table.read_range(index..index + 1, &mut buffer);
            selected[0] = row[0];
            selected[1..pattern_lanes].copy_from_slice(&row[word_lanes.clone()]);
            selected[pattern_lanes..].copy_from_slice(&row[self.pattern_lanes..]);
            table.append_row(&selected);
        }
        Ok(Self { table: Arc::new(table), pattern_lanes, ..*self })
    }

    /// Transposes the rows at `indices` into interleaved blocks of `patterns` and `targets`.
    #[inline]
    pub(super) fn gather(
        &self,
        isa: Isa,
        indices: &[u32],
        buffer: &mut ExpansionBuffer,
        patterns: &mut [Line],
        targets: &mut [Line],
    ) {
        let GatherSource { table, rows } = self.table.prepare_gather(indices, buffer);
        let target_lanes = self.target_lanes();
        isa.run(Gather { table, pattern_lanes: self.pattern_lanes, target_lanes, rows, patterns, targets });
    }

    /// Starts loading the rows at `indices` into the cache, for a later [`gather`](Self::gather).
    #[inline]
    pub(super) fn prefetch(&self, isa: Isa, indices: &[u32]) {
        if let Some(table) = self.table.dense_lanes() {
            isa.run(Prefetch { table, stride: self.table.stride(), rows: indices });
        }
    }

    fn target_lanes(&self) -> usize {
        self.table.stride() - self.pattern_lanes
    }

    pub(super) fn matches_plan(&self, plan: &BackpropPlan) -> bool {
        self.pattern_lanes == plan.pattern_lanes() && self.target_lanes() == plan.target_lanes()
    }

    pub(super) fn has_targets(&self) -> bool {
        self.has_targets
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.table.row_count()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Checks that the width, targets and weights of `examples` match the net.
fn validate_examples(plan: &BackpropPlan, examples: &Examples) -> Result<(), TrainError> {
    let Examples { width, features, targets, weights } = examples;
    let input_count = plan.input_count();
    let output_count = plan.output_count();
    if *width != input_count || !features.len().is_multiple_of(input_count) {
        return Err(TrainError::invalid(format!(
            "the net has {input_count} inputs, but the rows have {width} features"
        )));
    }
    let row_count = features.len() / input_count;
    let has_valid_targets = match targets {
        Targets::None => true,
        Targets::Classes(classes) => {
            plan.outline.has_classes
                && classes.len() == row_count
                && classes.iter().all(|&class| (class as usize) < output_count.max(2))
        }
        Targets::Values(values) => {
            !plan.outline.has_classes
                && values.len() == row_count * output_count
                && values.iter().all(|value| value.is_finite())
        }
    };
    if !has_valid_targets {
        return Err(TrainError::invalid(format!(
            "the targets do not match a net of {output_count} outputs: each of the {row_count} rows needs a class \
             index below {}, or a finite value for each output",
            output_count.max(2)
        )));
    }
    let has_valid_weights = weights.as_ref().is_none_or(|weights| {
        weights.len() == row_count && weights.iter().all(|weight| (0.0..=f32::MAX).contains(weight))
    });
    if has_valid_weights { Ok(()) } else { Err(TrainError::invalid(INVALID_WEIGHTS)) }
}
