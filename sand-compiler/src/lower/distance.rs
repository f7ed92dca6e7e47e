//! Lowers RBF nets and Kohonen maps. A distance needs one scale for the pattern and every centre.

use sand_kernels::Quantiser;
use sand_net::{Matrix, Rbf};
use sand_spec::{LayerDescriptor, LayerFlags};

use super::assemble::{OutputScaling, QuantisedLayer};
use super::dense::{Consumer, DenseLayer};
use super::format::{UNBOUNDED_NORM_BITS, WordPrecision};
use super::gains::compute_output_gains;
use super::mlp::LoweredChain;
use super::rows::{RowStep, WeightRows};
use crate::chain::{Chain, CompiledLayer, Decoder, Encoder, LayerImage};
use crate::curve::{BoardFunction, Curve, TableChoice};
use crate::numeric::{norm, peak, round_to_word, widen};

/// The maximum word of a centre, which leaves a bit for patterns beyond the centres.
const MAX_CENTRE_WORD: f64 = 16384.0;
/// The maximum norm of a centre's words by default. Patterns 2.4 times as far out then still fit 32-bit lanes.
const MAX_CENTRE_NORM: f64 = 19000.0;
/// The bound on a pattern's squared norm, as a power of two, at which a pass cannot fill 40 bits.
const PATTERN_NORM_BITS: u16 = 36;
/// A pattern within this many steps of the centres' mean needs no exponent.
const MAX_RADIUS_STEPS: f64 = 30000.0;
/// The steps that the narrowest RBF unit's width spans, where the range of a word allows it.
const WIDTH_STEPS: std::ops::RangeInclusive<f64> = 1000.0..=8192.0;
/// A Gaussian unit's argument is `d² / width²` less this, so that it uses both halves of the table.
const GAUSSIAN_OFFSET: f64 = 8.0;

/// The mapping from floats to words that patterns and centres share.
pub(crate) struct CentreGrid {
    means: Vec<f32>,
    scale: f32,
    precision: WordPrecision,
}

impl CentreGrid {
    /// A grid that holds `centres`, and resolves RBF units of these `widths`, if there are any.
    pub fn new(centres: &Matrix, widths: &[f32], precision: WordPrecision) -> Self {
        let mut sums = vec![0.0; centres.columns()];
        for row in centres.iter_rows() {
            sums.iter_mut().zip(widen(row)).for_each(|(sum, value)| *sum += value);
        }
        let means: Vec<f32> = sums.iter().map(|sum| (sum / centres.rows() as f64) as f32).collect();
        let centred_rows = || centres.iter_rows().map(|row| widen(row).zip(widen(&means)).map(|(x, mean)| x - mean));
        let mut step = match precision {
            WordPrecision::Default => peak(centred_rows().map(norm)) / MAX_CENTRE_NORM,
            WordPrecision::Full => 0.0,
        };
        if let Some(width) = widen(widths).map(f64::abs).reduce(f64::min) {
            step = step.clamp(width / WIDTH_STEPS.end(), width / WIDTH_STEPS.start());
        }
        step = step.max(peak(centred_rows().flatten()) / MAX_CENTRE_WORD);
        Self { means, scale: (1.0 / step).clamp(1e-37, 1e37) as f32, precision }
    }

    /// Coarsens the grid until patterns within `radius` of the centres' mean need no exponent.
    pub fn cover_radius(self, radius: f64) -> Self {
        Self { scale: self.scale.min((MAX_RADIUS_STEPS / radius).max(1e-37) as f32), ..self }
    }

    /// The distance between two words that differ by one.
    pub fn step(&self) -> f64 {
        1.0 / f64::from(self.scale)
    }

    /// A centre's words. They are rounded as a pattern's are, so a pattern on a centre is at distance zero.
    pub fn quantise<'a>(&'a self, centre: &'a [f32]) -> impl Iterator<Item = i16> + 'a {
        centre.iter().zip(&self.means).map(|(&value, &mean)| match (value - mean) * self.scale {
            scaled if scaled.is_finite() => round_to_word(scaled.into()),
            _ => round_to_word((f64::from(value) - f64::from(mean)) * f64::from(self.scale)),
        })
    }

    fn quantise_rows(&self, centres: &Matrix, step_of_unit: impl Fn(usize) -> f64, bias: f64) -> WeightRows {
        let mut rows = WeightRows::new(centres.columns(), centres.rows());
        for (unit, centre) in centres.iter_rows().enumerate() {
            rows.push(self.quantise(centre), RowStep::at_least(step_of_unit(unit)), bias);
        }
        rows
    }

    /// A far pattern gets an exponent above zero, by which the board shifts the centres.
    fn create_chain(&self, mut layers: Vec<CompiledLayer>) -> Chain {
        let quantiser = Quantiser::new(&self.means, &vec![self.scale; self.means.len()], PATTERN_NORM_BITS, Some(0));
        layers[0].image.descriptor.flags |= LayerFlags::DISTANCE.bits();
        Chain { encoder: Encoder::Scaled(quantiser), layers, monitor: None }
    }
}

/// A search for the nearest of `centres`.
pub(crate) fn lower_winner_search(centres: &Matrix, grid: &CentreGrid) -> Chain {
    let descriptor = LayerDescriptor {
        flags: LayerFlags::WINNER.bits(),
        inputs: centres.columns() as u32,
        outputs: centres.rows() as u32,
        units: centres.rows() as u32,
        ..LayerDescriptor::default()
    };
    let weights = grid.quantise_rows(centres, |_| 1.0, 0.0).weights;
    grid.create_chain(vec![CompiledLayer {
        image: LayerImage { descriptor, weights, records: Vec::new(), segments: Vec::new() },
        decoder: Decoder::Winners { step: grid.step() },
        method: grid.precision.method(),
        clipped_count: 0,
        fitted_range: None,
    }])
}

/// A layer whose outputs are the squared distances from `centres`.
pub(crate) fn lower_squared_distances(centres: &Matrix, grid: &CentreGrid) -> Chain {
    let identity = Curve::identity();
    // `assemble` bounds a sum by the product of two norms. A squared distance is bounded by the accumulator alone.
    let layer = QuantisedLayer {
        rows: WeightRows { max_word_norm: 1.0, ..grid.quantise_rows(centres, |_| grid.step().powi(2), 0.0) },
        function: identity.default_form(),
        method: grid.precision.method(),
        max_input_norm: libm::ldexp(1.0, 39),
        output_scaling: OutputScaling::Normalised(UNBOUNDED_NORM_BITS),
        output_scales: vec![1.0; centres.rows()],
        host_offsets: &[],
    };
    grid.create_chain(vec![layer.assemble().0])
}

/// An RBF net, with `precisions` for its two layers, and one of `host_offsets` for each output.
pub(crate) fn lower_rbf(rbf: &Rbf, precisions: &[WordPrecision], host_offsets: &[f32]) -> LoweredChain {
    let grid = CentreGrid::new(rbf.centres(), rbf.widths(), precisions[0]);
    let unit_count = rbf.centres().rows();
    // Most units are near zero for any one pattern, so the normaliser gains more bits than a centred table would.
    let choice = if precisions[0] == WordPrecision::Full { TableChoice::Fine } else { TableChoice::Coarse };
    let gaussian = BoardFunction::fit("gaussian", &|z| libm::exp(-(z + GAUSSIAN_OFFSET).max(0.0)), choice);
    let step_of_unit = |unit: usize| (grid.step() / f64::from(rbf.widths()[unit])).powi(2);
    let hidden = QuantisedLayer {
        rows: grid.quantise_rows(rbf.centres(), step_of_unit, -GAUSSIAN_OFFSET),
        function: &gaussian.expect("both tables fit the Gaussian"),
        method: precisions[0].method(),
        max_input_norm: 0.0,
        output_scaling: OutputScaling::Normalised(precisions[1].norm_bits(unit_count)),
        output_scales: vec![1.0; unit_count],
        host_offsets: &[],
    };
    let (hidden, hidden_format) = hidden.assemble();
    let output = DenseLayer {
        weights: rbf.output().weights(),
        biases: rbf.output().biases(),
        curve: &Curve::identity(),
        unit_gains: &compute_output_gains(rbf.output(), host_offsets),
        precision: precisions[1],
        consumer: Consumer::Host { offsets: host_offsets },
    };
    let (output, output_format) = output.lower(&hidden_format);
    LoweredChain { chain: grid.create_chain(vec![hidden, output]), output_format }
}
