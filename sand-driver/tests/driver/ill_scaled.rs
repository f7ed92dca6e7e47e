//! Ordinary nets in awkward units: each is accurate against every output's own spread, or flagged.

use proptest::prelude::*;
use sand_driver::{BoardOptions, Precision, Program};
use sand_net::{Activation, Mlp, Net};

use crate::nets::{ACTIVATIONS, NetGenerator, apply_program, create_layer, seeded_config};

const PATTERN_COUNT: usize = 200;
/// The maximum RMS error of an output, as a share of its standard deviation.
const TOLERANCE: f64 = 1e-2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Distortion {
    OutputBias,
    TinyOutputs,
    MixedOutputScales,
    MixedInputScales,
    /// One input is like a timestamp, and the first layer's biases cancel its offset.
    InputOffset,
    /// The hidden sums are tiny, and the output weights make up for it.
    TinyHiddenSums,
    TinyInputsWithoutBiases,
    HugeInputs,
    MixedHiddenScales,
    /// One hidden unit has a huge bias, which the output biases cancel.
    HiddenOffset,
    /// Some hidden units have hugely negative biases and huge output weights.
    DeadUnits,
    /// Two hidden units are nearly equal, and have huge output weights of opposite sign.
    CancellingUnits,
    /// All inputs share an offset that the weights cancel, which the net alone does not reveal.
    CommonInputOffset,
}

const DISTORTIONS: [Distortion; 13] = {
    use Distortion::*;
    [
        OutputBias,
        TinyOutputs,
        MixedOutputScales,
        MixedInputScales,
        InputOffset,
        TinyHiddenSums,
        TinyInputsWithoutBiases,
        HugeInputs,
        MixedHiddenScales,
        HiddenOffset,
        DeadUnits,
        CancellingUnits,
        CommonInputOffset,
    ]
};

/// A net with one hidden layer and linear outputs, and its patterns. Matrices have a row for each unit or pattern.
struct Problem {
    activation: Activation,
    patterns: Vec<Vec<f32>>,
    hidden_weights: Vec<Vec<f32>>,
    hidden_biases: Vec<f32>,
    output_weights: Vec<Vec<f32>>,
    output_biases: Vec<f32>,
}

fn scale_all(rows: &mut [Vec<f32>], factor: f32) {
    rows.iter_mut().flatten().for_each(|value| *value *= factor);
}

fn scale_column(rows: &mut [Vec<f32>], column: usize, factor: f32) {
    rows.iter_mut().for_each(|row| row[column] *= factor);
}

impl Problem {
    fn new(seed: u64, [input_count, unit_count, output_count]: [usize; 3], activation: Activation) -> Self {
        let mut generator = NetGenerator::new(seed);
        let mut create_rows =
            |count: usize, length: usize, limit: f32| (0..count).map(|_| generator.values(length, limit)).collect();
        Self {
            activation,
            patterns: create_rows(PATTERN_COUNT, input_count, 1.7),
            hidden_weights: create_rows(unit_count, input_count, (3.0 / input_count as f32).sqrt()),
            output_weights: create_rows(output_count, unit_count, (3.0 / unit_count as f32).sqrt()),
            hidden_biases: generator.values(unit_count, 0.5),
            output_biases: generator.values(output_count, 0.5),
        }
    }

    fn distort(&mut self, distortion: Distortion, factor: f32) {
        let Self { patterns, hidden_weights, hidden_biases, output_weights, output_biases, .. } = self;
        match distortion {
            Distortion::OutputBias => output_biases[0] += factor,
            Distortion::TinyOutputs | Distortion::MixedOutputScales => {
                let count = if distortion == Distortion::TinyOutputs { output_biases.len() } else { 1 };
                scale_all(&mut output_weights[..count], factor.recip());
                output_biases[..count].iter_mut().for_each(|bias| *bias /= factor);
            }
            Distortion::MixedInputScales => {
                for (column, factor) in [factor, factor.recip()].into_iter().enumerate() {
                    scale_column(patterns, column, factor);
                    scale_column(hidden_weights, column, factor.recip());
                }
            }
            Distortion::InputOffset => {
                patterns.iter_mut().for_each(|pattern| pattern[0] = (pattern[0] + factor) * 1e4);
                hidden_biases.iter_mut().zip(&*hidden_weights).for_each(|(bias, row)| *bias -= row[0] * factor);
                scale_column(hidden_weights, 0, 1e-4);
            }
            Distortion::TinyHiddenSums => {
                scale_all(hidden_weights, factor.recip());
                hidden_biases.iter_mut().for_each(|bias| *bias /= factor);
                scale_all(output_weights, factor);
            }
            Distortion::TinyInputsWithoutBiases => {
                scale_all(patterns, factor.recip());
                hidden_biases.fill(0.0);
                output_biases.fill(0.0);
            }
            Distortion::HugeInputs => {
                scale_all(patterns, factor);
                scale_all(hidden_weights, factor.recip());
            }
            Distortion::MixedHiddenScales => {
                scale_all(&mut hidden_weights[..1], factor.recip());
                hidden_biases[0] /= factor;
                scale_column(output_weights, 0, factor);
            }
            Distortion::HiddenOffset => {
                hidden_biases[0] += factor;
                let value = self.activation.evaluate(factor.into()) as f32;
                output_biases.iter_mut().zip(&*output_weights).for_each(|(bias, row)| *bias -= row[0] * value);
            }
            Distortion::DeadUnits => {
                hidden_biases[..2].fill(-factor);
                (0..2).for_each(|unit| scale_column(output_weights, unit, factor));
            }
            Distortion::CancellingUnits => {
                let nearby = hidden_weights[0].iter().zip(&hidden_weights[1]).map(|(a, b)| a + b / factor).collect();
                hidden_weights[1] = nearby;
                hidden_biases[1] = hidden_biases[0];
                scale_column(output_weights, 0, factor);
                output_weights.iter_mut().for_each(|row| row[1] = -row[0]);
            }
            Distortion::CommonInputOffset => {
                patterns.iter_mut().flatten().for_each(|value| *value += factor);
                for pair in hidden_weights.iter_mut().flat_map(|row| row.chunks_mut(2)) {
                    let weight = pair[pair.len() - 1];
                    pair[0] = if pair.len() == 2 { -weight } else { 0.0 };
                }
            }
        }
    }

    /// Returns the worst output's error as a share of its spread, and the number of patterns that were flagged.
    fn measure_error(&self) -> (f64, u64) {
        let hidden = create_layer(
            self.patterns[0].len(),
            &self.hidden_weights.concat(),
            &self.hidden_biases,
            self.activation.clone(),
        );
        let output =
            create_layer(hidden.outputs(), &self.output_weights.concat(), &self.output_biases, Activation::Identity);
        let net = Net::from(Mlp::new(vec![hidden, output]).unwrap());
        let program = Program::compile(&net, &Precision::Default).unwrap();
        let (results, counters) = apply_program(&BoardOptions::default(), &program, &self.patterns.concat());
        let expected: Vec<Vec<f64>> = self.patterns.iter().map(|pattern| net.evaluate(pattern)).collect();
        let measure_output = |output: usize| {
            let mean = expected.iter().map(|row| row[output]).sum::<f64>() / PATTERN_COUNT as f64;
            let spread: f64 = expected.iter().map(|row| (row[output] - mean).powi(2)).sum();
            let actual = results[output..].iter().step_by(net.outputs());
            // The rounding of a result to `f32` is not the board's error.
            let errors = expected.iter().zip(actual).map(|(row, &actual)| {
                (row[output] - f64::from(actual)).abs() - f64::from(f32::EPSILON) * row[output].abs()
            });
            (errors.map(|error| error.max(0.0).powi(2)).sum::<f64>() / spread).sqrt()
        };
        assert!(results.iter().all(|result| result.is_finite()));
        ((0..net.outputs()).map(measure_output).fold(0.0, f64::max), counters.imprecise)
    }
}

proptest! {
    #![proptest_config(seeded_config(600))]

    #[test]
    fn every_ill_scaled_net_is_accurate_or_flagged(
        seed: u64,
        sizes in (2..40usize, 6..40usize, 1..5usize),
        activation in prop::sample::select(&ACTIVATIONS),
        distortion in prop::sample::select(&DISTORTIONS),
        decades in 1.0..6.0f32,
    ) {
        // A sigmoid is not zero at zero, so nothing in such a net or its patterns marks the variation as the result.
        prop_assume!(distortion != Distortion::TinyInputsWithoutBiases || activation != Activation::Sigmoid);
        let mut problem = Problem::new(seed, sizes.into(), activation);
        problem.distort(distortion, 10f32.powf(decades));
        let (error, imprecise_count) = problem.measure_error();
        if distortion == Distortion::CommonInputOffset {
            prop_assert!(error < TOLERANCE || imprecise_count > 0, "error {error:.1e}, not flagged");
        } else {
            prop_assert!(error < TOLERANCE && imprecise_count == 0, "error {error:.1e}, {imprecise_count} flagged");
        }
    }
}
