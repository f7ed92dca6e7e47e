//! Nets with several words per value, for those that 16 bits cannot hold.
//!
//! The host splits each input and each weight into digits of one word each. The board multiplies every digit of the
//! weights by every digit of the inputs, and gives the exact sums. The host adds those up in `f64`, and applies the
//! bias and the function. It also carries an estimate of each value's error from layer to layer.

mod digits;
mod layer;
mod product;

pub(crate) use digits::MAX_VALUE_BITS;
pub use layer::MultiwordLayer;
use layer::UnitFunction;
pub use product::{DigitProduct, Estimate, PatternScale};
use sand_net::{Layer, Matrix, Mlp, Rbf, Standardiser};

use crate::curve::Curve;
use crate::error::CompileError;
use crate::numeric::{ceiling_exponent, median, peak, widen};

/// The minimum bits of a value: two digits in a layer of up to two thousand inputs.
pub(crate) const MIN_VALUE_BITS: u32 = 22;
/// The bits of a value when one word left nothing of the result, so that the need could not be measured.
pub(crate) const UNKNOWN_VALUE_BITS: u32 = 44;
/// A pattern is imprecise if its estimated RMS error exceeds this share of its result.
pub(crate) const IMPRECISION_TOLERANCE: f64 = 1e-2;

/// A net's layers, each with several words per value.
#[derive(Debug)]
pub struct MultiwordNet {
    /// At least one layer.
    pub layers: Vec<MultiwordLayer>,
    /// For each output, the magnitude below which its error is not judged relative to its value.
    min_output_scales: Vec<f64>,
}

impl MultiwordNet {
    /// `output_scales` are the spreads that the outputs are expected to have.
    pub(crate) fn from_mlp(
        mlp: &Mlp,
        curves: &[&Curve],
        value_bits: u32,
        output_scales: &[f64],
    ) -> Result<Self, CompileError> {
        let lower = |(index, (layer, curve)): (usize, (&Layer, &&Curve))| match index {
            0 => lower_dense(layer, curve, &mlp.standardiser_or_identity(), value_bits),
            _ => lower_dense(layer, curve, &Standardiser::identity(layer.inputs()), value_bits),
        };
        let layers = mlp.layers().iter().zip(curves).enumerate().map(lower).collect::<Result<_, _>>()?;
        Ok(Self::new(layers, output_scales))
    }

    pub(crate) fn from_rbf(rbf: &Rbf, value_bits: u32, output_scales: &[f64]) -> Result<Self, CompileError> {
        let hidden = lower_distances(rbf.centres(), UnitFunction::Gaussian(rbf.widths().into()), value_bits)?;
        let standardiser = Standardiser::identity(rbf.centres().rows());
        let output = lower_dense(rbf.output(), &Curve::identity(), &standardiser, value_bits)?;
        Ok(Self::new(vec![hidden, output], output_scales))
    }

    pub(crate) fn from_map(centres: &Matrix, value_bits: u32) -> Result<Self, CompileError> {
        let layer = lower_distances(centres, UnitFunction::Winner(centres.clone()), value_bits)?;
        Ok(Self::new(vec![layer], &[1.0; 2]))
    }

    pub(crate) fn from_distances(centres: &Matrix, value_bits: u32) -> Result<Self, CompileError> {
        let layer = lower_distances(centres, UnitFunction::SquaredDistance, value_bits)?;
        Ok(Self::new(vec![layer], &vec![1.0; centres.rows()]))
    }

    fn new(layers: Vec<MultiwordLayer>, output_scales: &[f64]) -> Self {
        Self { layers, min_output_scales: output_scales.iter().map(|scale| scale.min(1.0)).collect() }
    }

    /// Whether any of one pattern's `outputs` has an estimated error above the tolerance.
    pub fn is_imprecise(&self, outputs: &[Estimate]) -> bool {
        outputs
            .iter()
            .zip(&self.min_output_scales)
            .any(|(output, &min_scale)| output.error > IMPRECISION_TOLERANCE * output.value.abs().max(min_scale))
    }
}

fn lower_dense(
    layer: &Layer,
    curve: &Curve,
    standardiser: &Standardiser,
    value_bits: u32,
) -> Result<MultiwordLayer, CompileError> {
    let gains = balance_columns(layer.weights());
    let read_row = |unit: usize| {
        let weights = widen(layer.weights().row(unit)).zip(&gains);
        weights.map(|(weight, &gain)| if gain == 0.0 { 0.0 } else { weight / gain }).collect()
    };
    let offsets = widen(&standardiser.offsets).collect();
    let scales = widen(&standardiser.scales).zip(&gains).map(|(scale, gain)| scale * gain).collect();
    let product = DigitProduct::new(offsets, scales, layer.outputs(), read_row, value_bits)?;
    Ok(MultiwordLayer { product, function: UnitFunction::Curve(curve.clone(), layer.biases().into()) })
}

/// For each column, a power of two near its maximum share of a row's peak; zero for a column of zeros. Moving this
/// factor from the weights to the inputs is exact, and gives the bits of a pattern to the inputs that need them.
fn balance_columns(weights: &Matrix) -> Vec<f64> {
    let mut shares = vec![0.0f64; weights.columns()];
    for row in weights.iter_rows() {
        let row_peak = peak(widen(row)).max(f64::MIN_POSITIVE);
        shares.iter_mut().zip(widen(row)).for_each(|(share, weight)| *share = share.max(weight.abs() / row_peak));
    }
    shares.iter().map(|&share| if share == 0.0 { 0.0 } else { libm::ldexp(1.0, ceiling_exponent(share)) }).collect()
}

/// Patterns and centres are taken relative to the centres' median, which a distant centre does not move.
fn lower_distances(centres: &Matrix, function: UnitFunction, value_bits: u32) -> Result<MultiwordLayer, CompileError> {
    let find_median = |column: usize| median(centres.iter_rows().map(|row| row[column].into())).unwrap_or(0.0);
    let origin: Vec<f64> = (0..centres.columns()).map(find_median).collect();
    let read_row = |unit: usize| widen(centres.row(unit)).zip(&origin).map(|(value, origin)| value - origin).collect();
    let product = DigitProduct::new(origin.clone(), vec![1.0; origin.len()], centres.rows(), read_row, value_bits)?;
    Ok(MultiwordLayer { product, function })
}
