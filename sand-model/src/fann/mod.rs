//! Imports the float `.net` files of FANN 2.

mod functions;
mod text;

use std::ops::Range;
use std::rc::Rc;

use sand_net::{Activation, MAX_LAYERS, MAX_WIDTH, Term};

use crate::chain::{
    Budget, DenseAffine, LinearCombination, Operation, Scaling, SparseAffine, TracedOperation, WeightMatrix,
    lower_chain,
};
use crate::error::{Result, invalid, require};
use crate::{Head, Model};
use functions::FannActivation;
use text::{Field, Fields};

/// FANN clips a neuron's sum, after multiplying it by the steepness, to this value divided by the steepness.
const SUM_LIMIT: f64 = 150.0;

pub(crate) fn matches_signature(bytes: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(256)]).0.trim_start().starts_with("FANN_")
}

/// One entry of the field `neurons`.
struct Neuron {
    /// Its indices in the field `connections`. A neuron without connections is a bias, whose value is 1.
    connections: Range<usize>,
    activation_code: usize,
    steepness: f64,
}

/// The neurons that the next layer reads.
struct LayerSources {
    /// Their indices, ascending, without the bias.
    neurons: Vec<usize>,
    /// Whether their values lie within ±1.
    is_bounded: bool,
}

/// The end of the net to which a set of scaling parameters applies.
#[derive(Clone, Copy, PartialEq)]
enum ScalingSide {
    Input,
    Output,
}

struct Importer<'a> {
    neurons: Vec<Neuron>,
    neurons_field: Field<'a>,
    /// Pairs of a source neuron's index and a weight.
    connections: Vec<[f64; 2]>,
    connections_field: Field<'a>,
    input_count: usize,
    budget: Budget,
    operations: Vec<Operation>,
    notes: Vec<String>,
}

pub(crate) fn import_model(bytes: &[u8]) -> Result<Model> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let fields = Fields::parse(&text)?;
    let layers = read_layer_ranges(&fields)?;
    let input_count = layers[0].len() - 1;
    let last_layer = layers[layers.len() - 1].clone();
    // A layered net ends each layer with a bias neuron, even the last. A shortcut net has one, after the inputs.
    let is_layered = fields.get_required("network_type")?.parse_count()? == 0;
    let output_neurons = last_layer.start..last_layer.end - usize::from(is_layered);
    let has_scaling = fields.get_optional("scale_included").map_or(Ok(0), Field::parse_count)? == 1;

    let mut importer = Importer::new(&fields, input_count, last_layer.end, bytes.len())?;
    if has_scaling {
        importer.operations.push(Operation::Affine(read_scaling(&fields, ScalingSide::Input, input_count)?));
    }
    let mut sources = LayerSources { neurons: (0..input_count).collect(), is_bounded: false };
    for (layer_index, layer) in layers.iter().enumerate().skip(1) {
        let units: Vec<usize> = layer.clone().filter(|&neuron| !importer.is_bias(neuron)).collect();
        sources = importer.add_layer(layer_index, &sources, units, *layer == last_layer)?;
    }
    let select_output = |neuron| match sources.neurons.binary_search(&neuron) {
        Ok(unit) => LinearCombination { terms: vec![(unit, 1.0)], shift: 0.0 },
        Err(_) => LinearCombination { terms: Vec::new(), shift: 1.0 },
    };
    importer.operations.push(Operation::Affine(SparseAffine(output_neurons.clone().map(select_output).collect())));
    if has_scaling {
        importer.operations.push(Operation::Affine(read_scaling(&fields, ScalingSide::Output, output_neurons.len())?));
    }
    let chain: Vec<TracedOperation> = importer.operations.into_iter().map(TracedOperation::from).collect();
    let lowered = lower_chain(input_count, &chain, &importer.budget)?;
    Ok(Model::new(lowered.mlp).with_head(Head::new(lowered.stages))?.with_notes(importer.notes))
}

/// Returns the range of neuron indices of each layer.
fn read_layer_ranges(fields: &Fields) -> Result<Vec<Range<usize>>> {
    let count_field = fields.get_required("num_layers")?;
    let sizes_field = fields.get_required("layer_sizes")?;
    let layer_count = count_field.parse_count()?;
    if !(2..=MAX_LAYERS + 1).contains(&layer_count) {
        return Err(count_field.to_error(format!("a net has from 2 to {} layers, not {layer_count}", MAX_LAYERS + 1)));
    }
    let mut end = 0;
    let to_range = |number| match sizes_field.to_count(number)? {
        size if (1..=MAX_WIDTH + 1).contains(&size) => {
            end += size;
            Ok(end - size..end)
        }
        size => Err(sizes_field.to_error(format!("a layer has from 1 to {MAX_WIDTH} neurons and a bias, not {size}"))),
    };
    sizes_field.parse_numbers(layer_count)?.into_iter().map(to_range).collect()
}

/// Returns the map that `fann_scale_input` or `fann_descale_output` applies to `value_count` values.
fn read_scaling(fields: &Fields, side: ScalingSide, value_count: usize) -> Result<SparseAffine> {
    let suffix = if side == ScalingSide::Input { "in" } else { "out" };
    let get_field = |name: &str| fields.get_required(&format!("scale_{name}_{suffix}"));
    let means = get_field("mean")?.parse_numbers(value_count)?;
    let deviations = get_field("deviation")?.parse_numbers(value_count)?;
    let minima = get_field("new_min")?.parse_numbers(value_count)?;
    let factors = get_field("factor")?.parse_numbers(value_count)?;
    let compute_scaling = |index: usize| {
        // Scaling maps the mean to the centre of the new range, and one deviation to half of its width.
        let centre = minima[index] + factors[index];
        match side {
            // FANN passes on a column that was constant in training unchanged.
            ScalingSide::Input if deviations[index] == 0.0 => Ok(Scaling::from_scale(1.0)),
            ScalingSide::Input => {
                let scale = factors[index] / deviations[index];
                Ok(Scaling { scale, shift: centre - means[index] * scale })
            }
            ScalingSide::Output if factors[index] == 0.0 => {
                Err(get_field("factor")?.to_error(format!("value {} is zero, and descaling divides by it", index + 1)))
            }
            ScalingSide::Output => {
                let scale = deviations[index] / factors[index];
                Ok(Scaling { scale, shift: means[index] - centre * scale })
            }
        }
    };
    Ok(SparseAffine::from_scalings((0..value_count).map(compute_scaling).collect::<Result<Vec<_>>>()?))
}

impl<'a> Importer<'a> {
    fn new(fields: &Fields<'a>, input_count: usize, neuron_count: usize, file_byte_count: usize) -> Result<Self> {
        let neurons_field = fields.get_required("neurons")?;
        let connections_field = fields.get_required("connections")?;
        let mut neurons = Vec::new();
        let mut connection_count = 0_usize;
        for [fan_in, activation_code, steepness] in neurons_field.parse_tuples(neuron_count, "neurons")? {
            let connections = connection_count..connection_count.saturating_add(neurons_field.to_count(fan_in)?);
            connection_count = connections.end;
            neurons.push(Neuron { connections, activation_code: neurons_field.to_count(activation_code)?, steepness });
        }
        Ok(Self {
            neurons,
            neurons_field,
            connections: connections_field.parse_tuples(connection_count, "connections")?,
            connections_field,
            input_count,
            budget: Budget::for_file(file_byte_count),
            operations: Vec::new(),
            notes: Vec::new(),
        })
    }

    fn is_bias(&self, neuron: usize) -> bool {
        neuron >= self.input_count && self.neurons.get(neuron).is_some_and(|neuron| neuron.connections.is_empty())
    }

    /// Returns the activation that all `units` of a layer must share.
    fn find_layer_activation(&self, layer_index: usize, units: &[usize]) -> Result<FannActivation> {
        let first = &self.neurons[*units.first().ok_or_else(|| invalid!("layer {layer_index} has no connections"))?];
        let activation = FannActivation::from_code(first.activation_code)?;
        for &unit in units {
            let Neuron { activation_code, steepness, .. } = self.neurons[unit];
            require!(steepness >= 0.0, "neuron {unit} has the negative steepness {steepness}");
            require!(
                activation_code == first.activation_code,
                "layer {layer_index} mixes the activations {} and {}, and the board has one for each layer",
                activation.name,
                FannActivation::from_code(activation_code)?.name
            );
        }
        Ok(activation)
    }

    /// Returns the map from `sources` to the sums of `units`, multiplied by their steepness and by `gain`.
    fn collect_weights(&self, sources: &[usize], units: &[usize], gain: f64) -> Result<DenseAffine> {
        let mut weights = WeightMatrix::zeros(units.len(), sources.len(), &self.budget)?;
        let mut biases = vec![0.0; units.len()];
        for ((row, bias), &unit) in weights.rows_mut().zip(&mut biases).zip(units) {
            let neuron = &self.neurons[unit];
            for &[source, weight] in &self.connections[neuron.connections.clone()] {
                let source = self.connections_field.to_count(source)?;
                let weight = weight * neuron.steepness * gain;
                match sources.binary_search(&source) {
                    Ok(column) => row[column] += weight,
                    Err(_) if self.is_bias(source) => *bias += weight,
                    Err(_) => {
                        return Err(self.connections_field.to_error(format!(
                            "neuron {unit} reads neuron {source}, which is not in the layer before it; \
                             the board runs layered nets, not shortcut or cascade nets"
                        )));
                    }
                }
            }
        }
        Ok(DenseAffine { weights, biases })
    }

    /// Adds the operations of the layer with the neurons `units`, and returns them as the next layer's sources.
    fn add_layer(
        &mut self,
        layer_index: usize,
        sources: &LayerSources,
        units: Vec<usize>,
        is_last: bool,
    ) -> Result<LayerSources> {
        let activation = self
            .find_layer_activation(layer_index, &units)
            .map_err(|error| self.neurons_field.to_error(error.to_string()))?;
        let DenseAffine { weights, biases } = self.collect_weights(&sources.neurons, &units, activation.gain)?;
        let limits: Vec<f64> = units.iter().map(|&unit| (SUM_LIMIT / self.neurons[unit].steepness).min(1e30)).collect();
        // Omitting a limit that cannot affect the result keeps the function plain, which the board runs fastest.
        let needs_limit = weights.rows().zip(&biases).zip(&limits).any(|((row, bias), &limit)| {
            let largest_sum = row.iter().fold(bias.abs(), |sum, weight| sum + weight.abs()) / activation.gain;
            limit < activation.saturation_point && (!sources.is_bounded || largest_sum > limit)
        });
        let bias_map = SparseAffine::from_scalings(biases.into_iter().map(Scaling::from_shift));
        self.operations.extend([Operation::Dense(Rc::new(weights)), Operation::Affine(bias_map)]);

        let widest_limit = limits.iter().copied().fold(0.0, f64::max);
        if needs_limit && is_last && activation.is_linear() {
            // The host clips linear outputs, so that the board's words need not span the limit.
            self.operations.extend([
                Operation::Function(Activation::Identity),
                Operation::Affine(SparseAffine::from_scalings(
                    limits.iter().map(|limit| Scaling::from_scale(1.0 / limit)),
                )),
                Operation::Function(Term::input().clip(-1.0, 1.0).try_into()?),
                Operation::Affine(SparseAffine::from_scalings(limits.iter().copied().map(Scaling::from_scale))),
            ]);
        } else {
            if needs_limit && limits.iter().any(|&limit| limit != widest_limit) {
                self.notes.push(format!(
                    "FANN limits each neuron's sum by its own steepness; all of layer {layer_index} gets the widest \
                     limit, ±{widest_limit}"
                ));
            }
            self.operations.push(Operation::Function(activation.to_activation(needs_limit.then_some(widest_limit))?));
        }
        Ok(LayerSources { neurons: units, is_bounded: activation.is_bounded })
    }
}
