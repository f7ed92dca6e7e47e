//! Lowers a chain of operations to a standardiser, layers and the stages of a head.

use sand_net::{Activation, Layer, MAX_LAYERS, Matrix, Mlp, NetError, Standardiser};

use super::{Budget, DenseAffine, Operation, SparseAffine, TracedOperation};
use crate::error::{Result, invalid, require};
use crate::{Column, Stage};

/// A chain, divided between the board and the host.
pub(crate) struct LoweredChain {
    pub mlp: Mlp,
    /// The stages that the host applies to the outputs of `mlp`.
    pub stages: Vec<Stage>,
}

/// Lowers `chain`, whose first operation takes `input_count` values.
pub(crate) fn lower_chain(input_count: usize, chain: &[TracedOperation], budget: &Budget) -> Result<LoweredChain> {
    let (board_chain, host_chain) = chain.split_at(count_board_operations(chain)?);
    let mut builder = MlpBuilder {
        budget,
        standardiser: None,
        layers: Vec::new(),
        open_layer: None,
        width: input_count,
        pending: SparseAffine::from_selection(0..input_count),
    };
    for traced in board_chain {
        builder.add_operation(&traced.operation).map_err(|error| traced.origin.with_node_context(error))?;
    }
    if builder.open_layer.is_some() || !builder.pending.is_identity(builder.width) {
        builder.finish_layer(Activation::Identity)?;
    }
    let mlp = builder.standardiser.into_iter().try_fold(Mlp::new(builder.layers)?, Mlp::with_standardiser)?;
    let stages = lower_to_stages(mlp.outputs(), host_chain, budget)?;
    Ok(LoweredChain { mlp, stages })
}

/// Returns the length of the prefix that the board runs: up to the last matrix, its bias and its activation.
///
/// The host runs a final scaling, so that a target's offset does not consume the 16 bits. It also runs an activation
/// whose results are normalised, because dividing by a small sum magnifies the error of the board's table.
fn count_board_operations(chain: &[TracedOperation]) -> Result<usize> {
    let operations: Vec<&Operation> = chain.iter().map(|traced| &traced.operation).collect();
    let combines_values = |operation: &&Operation| match operation {
        Operation::Affine(affine) => affine.0.iter().any(|combination| combination.terms.len() > 1),
        other => matches!(other, Operation::Dense(_)),
    };
    let has_dense_layer = operations.iter().any(|operation| matches!(operation, Operation::Dense(_)));
    let last_matrix = operations.iter().rposition(combines_values).filter(|_| has_dense_layer);
    let last_matrix = last_matrix
        .ok_or_else(|| invalid!("the model has no dense layer, so there is nothing for the board to run"))?;
    let trailing = operations.iter().enumerate().skip(last_matrix + 1);
    let mut nonlinear = trailing.filter(|(_, operation)| !matches!(operation, Operation::Affine(_)));
    Ok(match (nonlinear.next(), nonlinear.next()) {
        (
            Some((index, Operation::Function(_))),
            Some((_, Operation::Stage(Stage::Normalise(_) | Stage::NormaliseOrUniform { .. }))),
        )
        | (Some((index, Operation::Stage(Stage::Softmax | Stage::LogSoftmax | Stage::SubtractLargest))), _) => index,
        (Some((index, Operation::Function(_))), _) => index + 1,
        _ => match operations.get(last_matrix + 1) {
            Some(Operation::Affine(bias)) if bias.is_shift(bias.get_width()) => last_matrix + 2,
            _ => last_matrix + 1,
        },
    })
}

/// Lowers `chain`, whose first operation takes `width` values, to the stages of a head.
pub(crate) fn lower_to_stages(mut width: usize, mut chain: &[TracedOperation], budget: &Budget) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    while let [traced, remaining @ ..] = chain {
        chain = remaining;
        let branching_error =
            || traced.origin.with_node_context(invalid!("the model's outputs come from different layers"));
        match &traced.operation {
            Operation::Dense(_) => return Err(branching_error()),
            Operation::Function(function) => stages.push(Stage::Function(function.clone())),
            Operation::Stage(stage) => stages.push(stage.clone()),
            Operation::Affine(affine) => {
                let mut affine = affine.clone();
                while let [TracedOperation { operation: Operation::Affine(next), .. }, remaining @ ..] = chain {
                    affine = affine.then(next, budget)?;
                    chain = remaining;
                }
                let columns = affine.0.iter().map(|combination| match combination.terms[..] {
                    [] => Ok(Column { source: 0, scale: 0.0, offset: combination.shift }),
                    [(source, scale)] => Ok(Column { source, scale, offset: combination.shift }),
                    _ => Err(branching_error()),
                });
                if !affine.is_identity(width) {
                    stages.push(Stage::Columns(columns.collect::<Result<_>>()?));
                }
                width = affine.get_width();
            }
        }
    }
    Ok(stages)
}

struct MlpBuilder<'a> {
    budget: &'a Budget,
    standardiser: Option<Standardiser>,
    layers: Vec<Layer>,
    /// The layer whose activation has not been reached yet.
    open_layer: Option<DenseAffine>,
    /// The number of inputs of `pending`.
    width: usize,
    /// The composition of the affine maps since the last matrix or activation.
    pending: SparseAffine,
}

impl MlpBuilder<'_> {
    fn add_operation(&mut self, operation: &Operation) -> Result<()> {
        match operation {
            Operation::Affine(affine) => self.pending = self.pending.then(affine, self.budget)?,
            Operation::Function(function) => self.finish_layer(function.clone())?,
            Operation::Dense(matrix) => {
                if self.open_layer.is_some() {
                    self.finish_layer(Activation::Identity)?;
                }
                self.extract_standardiser();
                self.open_layer = Some(self.pending.fold_before(matrix, self.width, self.budget)?);
                self.reset_pending(matrix.get_unit_count());
            }
            Operation::Stage(_) => {
                return Err(invalid!("it works on a whole row, which is possible only after the last dense layer"));
            }
        }
        Ok(())
    }

    fn reset_pending(&mut self, width: usize) {
        self.width = width;
        self.pending = SparseAffine::from_selection(0..width);
    }

    /// Completes the open layer with `activation`. Without an open layer, `pending` becomes the weights.
    fn finish_layer(&mut self, activation: Activation) -> Result<()> {
        self.extract_standardiser();
        let DenseAffine { weights, biases } = match self.open_layer.take() {
            Some(dense) => self.pending.fold_after(&dense, self.budget)?,
            None => self.pending.to_dense(self.width, self.budget)?,
        };
        require!(self.layers.len() < MAX_LAYERS, "{}", NetError::Depth(MAX_LAYERS + 1));
        let to_f32 = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        let matrix = Matrix::new(weights.get_unit_count(), weights.input_count, to_f32(&weights.weights))?;
        self.layers.push(Layer::new(matrix, to_f32(&biases), activation)?);
        self.reset_pending(weights.get_unit_count());
        Ok(())
    }

    /// Before the first layer, moves `pending` into the standardiser. The rounding error of its `f32`s stays pending.
    fn extract_standardiser(&mut self) {
        if self.open_layer.is_some() || !self.layers.is_empty() || self.pending.is_identity(self.width) {
            return;
        }
        let mut offsets_and_scales: Vec<Option<(f32, f32)>> = vec![None; self.width];
        for combination in &mut self.pending.0 {
            combination.terms.retain(|&(_, factor)| factor != 0.0);
            let has_one_term = combination.terms.len() == 1;
            for (source, factor) in &mut combination.terms {
                let ideal_offset = if has_one_term { (0.0 - combination.shift / *factor) as f32 } else { 0.0 };
                let ideal_scale = *factor as f32;
                let is_representable = ideal_offset.is_finite() && ideal_scale.is_normal();
                let candidate = if is_representable { (ideal_offset, ideal_scale) } else { (0.0, 1.0) };
                let (offset, scale) = *offsets_and_scales[*source].get_or_insert(candidate);
                combination.shift += *factor * f64::from(offset);
                *factor /= f64::from(scale);
            }
        }
        // An unused input, such as an ID, gets the scale zero so that it cannot set the pattern's exponent.
        let (offsets, scales) = offsets_and_scales.into_iter().map(Option::unwrap_or_default).unzip();
        self.standardiser = Some(Standardiser { offsets, scales });
    }
}
