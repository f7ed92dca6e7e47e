//! Measures each layer's range, errors and saturations, and derives the static formats that hold its values.

use sand_driver::{BoardOptions, Device, Engine, Format, Formats, LayerFormats, Precision, Program, Rounding};
use sand_net::{Layer, Net};
use serde::Serialize;

use super::deviation::ErrorAccumulator;
use super::reference::FloatReference;
use super::{Deviation, RunOptions};
use crate::JobError;

/// A suggested format holds this multiple of the float net's largest value, to allow for the board's errors.
const HEADROOM: f64 = 1.01;

/// The effect of 16 bits on one layer. Its errors include those propagated from earlier layers.
#[derive(Clone, Debug, Serialize)]
pub struct LayerStatistics {
    /// The minimum and maximum of its float outputs.
    pub range: [f64; 2],
    /// Its errors at the run's precision.
    #[serde(flatten)]
    pub deviation: Deviation,
    /// Its errors at the default precision, if that was measured.
    pub default_precision: Option<Deviation>,
    /// Its errors at full precision, if that was measured.
    pub full_precision: Option<Deviation>,
    /// The number of values that saturated. Inputs count in the first layer.
    pub saturations: u64,
    /// The number of weights and biases that do not fit their static format.
    pub clipped_weights: u64,
}

#[derive(Clone, Default)]
struct LayerErrors {
    errors: ErrorAccumulator,
    saturation_count: u64,
}

/// A separate emulated board that reads back every layer's outputs, at one precision.
struct Probe {
    precision: Precision,
    device: Device,
    layers: Vec<LayerErrors>,
}

impl Probe {
    fn open(net: &Net, program: &Program, precision: &Precision, board: &BoardOptions) -> Result<Self, JobError> {
        let mut device = Device::emulated(&BoardOptions { engine: Engine::Fast, ..*board })?;
        device.load(program)?;
        Ok(Self { precision: precision.clone(), device, layers: vec![LayerErrors::default(); net.sizes().len() - 1] })
    }

    fn measure(&mut self, patterns: &[f32], reference: &FloatReference, is_map: bool) -> Result<(), JobError> {
        let results = self.device.inspect(patterns)?;
        for ((layer, result), floats) in self.layers.iter_mut().zip(results).zip(reference.layer_outputs()) {
            layer.saturation_count += result.counters.saturations;
            for (&board, &float) in select_quantities(result.values.iter().zip(floats), is_map) {
                layer.errors.add(board.into(), float);
            }
        }
        Ok(())
    }
}

/// Skips the node indices, which alternate with the distances in a Kohonen map's outputs.
fn select_quantities<T>(values: impl Iterator<Item = T>, is_map: bool) -> impl Iterator<Item = T> {
    values.skip(usize::from(is_map)).step_by(1 + usize::from(is_map))
}

/// Measures every layer at the run's precision, and at the precisions that it is compared with.
pub(super) struct LayerInspector {
    /// The first has the run's precision.
    probes: Vec<Probe>,
    is_map: bool,
    /// The minimum and maximum of each layer's float outputs.
    ranges: Vec<[f64; 2]>,
    max_input_magnitude: f64,
    clipped_weights: Vec<u64>,
}

impl LayerInspector {
    /// `program` is `net` compiled at the precision in `options`.
    pub fn new(net: &Net, program: &Program, options: &RunOptions, board: &BoardOptions) -> Result<Self, JobError> {
        let mut probes = vec![Probe::open(net, program, &options.precision, board)?];
        for precision in [Precision::Default, Precision::Full] {
            // A precision that is only compared with may fail, as when its tables do not fit, without ending the run.
            if options.layers
                && precision != options.precision
                && let Ok(program) = Program::compile(net, &precision)
            {
                probes.extend(Probe::open(net, &program, &precision, board));
            }
        }
        Ok(Self {
            ranges: vec![[f64::INFINITY, f64::NEG_INFINITY]; probes[0].layers.len()],
            probes,
            is_map: matches!(net, Net::Kohonen(_)),
            max_input_magnitude: 0.0,
            clipped_weights: program.clipped_weights(),
        })
    }

    /// Adds a batch, which `reference` has just evaluated.
    pub fn add(&mut self, patterns: &[f32], reference: &FloatReference) -> Result<(), JobError> {
        self.max_input_magnitude = reference.max_input_magnitude();
        for (range, floats) in self.ranges.iter_mut().zip(reference.layer_outputs()) {
            let values = select_quantities(floats.iter(), self.is_map);
            *range = values.fold(*range, |[min, max], &value| [min.min(value), max.max(value)]);
        }
        self.probes[0].measure(patterns, reference, self.is_map)?;
        self.probes.extract_if(1.., |probe| probe.measure(patterns, reference, self.is_map).is_err()).for_each(drop);
        Ok(())
    }

    /// Returns the finest static formats in which no weight or observed value saturates; `None` unless `net` is an MLP.
    pub fn suggest_formats(&self, net: &Net, options: &RunOptions) -> Option<Formats> {
        let Net::Mlp(mlp) = net else { return None };
        let select_formats = |(layer, [min, max]): (&Layer, &[f64; 2])| {
            let parameters = layer.weights().values().iter().chain(layer.biases());
            let max_weight = parameters.fold(0f32, |largest, weight| largest.max(weight.abs()));
            LayerFormats {
                weights: Format::holding(max_weight.into()),
                outputs: Format::holding(HEADROOM * max.max(-min)),
            }
        };
        let rounding =
            if let Precision::Fixed(formats) = &options.precision { formats.rounding } else { Rounding::Nearest };
        let layers = mlp.layers().iter().zip(&self.ranges).map(select_formats).collect();
        Some(Formats { inputs: Format::holding(self.max_input_magnitude), layers, rounding })
    }

    /// Returns each layer's statistics.
    pub fn finish(self) -> Vec<LayerStatistics> {
        let get_deviation = |precision: Precision, index: usize| {
            let probe = self.probes.iter().find(|probe| probe.precision == precision)?;
            Some(probe.layers[index].errors.deviation())
        };
        let summarise = |(index, layer): (usize, &LayerErrors)| LayerStatistics {
            range: self.ranges[index],
            deviation: layer.errors.deviation(),
            default_precision: get_deviation(Precision::Default, index),
            full_precision: get_deviation(Precision::Full, index),
            saturations: layer.saturation_count,
            clipped_weights: self.clipped_weights[index],
        };
        self.probes[0].layers.iter().enumerate().map(summarise).collect()
    }
}
