//! SAND's own model file: safetensors, with one metadata key that holds versioned JSON.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use sand_data::{Encoding, Preprocessor};
use sand_net::{Activation, Kohonen, Layer, Matrix, Mlp, Net, Rbf, Standardiser};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Result, invalid, require};
use crate::{Decision, Grid, Head, Model, ModelError, Stage};

/// The highest version of the model file that this release reads. A model is written in the lowest that can hold it.
pub const FORMAT_VERSION: u64 = 2;
const METADATA_KEY: &str = "sand";

/// The one field that every version has.
#[derive(Deserialize)]
struct VersionField {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    version: u64,
    /// See [`checksum`].
    crc32: u32,
    /// A [`Description`], kept as text because the checksum covers its bytes.
    #[serde(borrow)]
    model: &'a RawValue,
}

#[derive(Serialize, Deserialize)]
struct Description {
    net: NetDescription,
    preprocessor: Option<Preprocessor>,
    fills: Option<Vec<Option<f32>>>,
    head: Head,
    decision: Decision,
    labels: Option<Vec<String>>,
    grid: Option<Grid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    training_digest: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NetDescription {
    Mlp { standardised: bool, activations: Vec<Activation> },
    Rbf,
    Kohonen,
}

/// A safetensors file starts with its header's length, in eight bytes, followed by the header's opening brace.
pub(crate) fn matches_signature(bytes: &[u8]) -> bool {
    bytes.get(4..9) == Some(b"\0\0\0\0{")
}

/// The CRC-32 of the description and then of each tensor, by name: its name, its sizes as `u64`, and its data.
fn compute_checksum(description: &str, tensors: &BTreeMap<&str, TensorView>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.as_bytes());
    for (name, tensor) in tensors {
        hasher.update(name.as_bytes());
        tensor.shape().iter().for_each(|&size| hasher.update(&(size as u64).to_le_bytes()));
        hasher.update(tensor.data());
    }
    hasher.finalize()
}

/// The name, shape and bytes of each tensor that is to be written.
#[derive(Default)]
struct TensorCollector(Vec<(String, Vec<usize>, Vec<u8>)>);

impl TensorCollector {
    fn add_tensor(&mut self, name: &str, shape: Vec<usize>, values: &[f32]) {
        self.0.push((name.into(), shape, values.iter().flat_map(|value| value.to_le_bytes()).collect()));
    }

    fn add_vector(&mut self, name: &str, values: &[f32]) {
        self.add_tensor(name, vec![values.len()], values);
    }

    fn add_matrix(&mut self, name: &str, matrix: &Matrix) {
        self.add_tensor(name, vec![matrix.rows(), matrix.columns()], matrix.values());
    }

    fn add_layer(&mut self, name: &str, layer: &Layer) {
        self.add_matrix(&format!("{name}.weights"), layer.weights());
        self.add_vector(&format!("{name}.biases"), layer.biases());
    }

    fn add_net(&mut self, net: &Net) -> NetDescription {
        match net {
            Net::Mlp(mlp) => {
                if let Some(Standardiser { offsets, scales }) = mlp.standardiser() {
                    self.add_vector("standardiser.offsets", offsets);
                    self.add_vector("standardiser.scales", scales);
                }
                for (index, layer) in mlp.layers().iter().enumerate() {
                    self.add_layer(&format!("layers.{index}"), layer);
                }
                let activations = mlp.layers().iter().map(|layer| layer.activation().clone()).collect();
                NetDescription::Mlp { standardised: mlp.standardiser().is_some(), activations }
            }
            Net::Rbf(rbf) => {
                self.add_matrix("centres", rbf.centres());
                self.add_vector("widths", rbf.widths());
                self.add_layer("output", rbf.output());
                NetDescription::Rbf
            }
            Net::Kohonen(map) => {
                self.add_matrix("centres", map.centres());
                NetDescription::Kohonen
            }
        }
    }
}

/// Returns 2 if a reader of version 1 would reject or ignore a part of `model` that affects its results.
fn select_version(model: &Model) -> u64 {
    let mut stages = model.head().stages().iter().chain(model.decision().scores.stages());
    let has_uniform_fallback = stages.any(|stage| matches!(stage, Stage::NormaliseOrUniform { .. }));
    let mut columns = model.preprocessor().into_iter().flat_map(|preprocessor| &preprocessor.inputs);
    let has_valid_range =
        columns.any(|column| matches!(column.encoding, Encoding::Numeric { valid_range: Some(_), .. }));
    if has_uniform_fallback || has_valid_range { 2 } else { 1 }
}

pub(crate) fn encode_model(model: &Model) -> Result<Vec<u8>> {
    let encode = || -> std::result::Result<_, SafeTensorError> {
        let mut writer = TensorCollector::default();
        let description = serde_json::value::to_raw_value(&Description {
            net: writer.add_net(model.net()),
            preprocessor: model.preprocessor().cloned(),
            fills: model.fills().map(<[_]>::to_vec),
            head: model.head().clone(),
            decision: model.decision().clone(),
            labels: model.labels().map(<[_]>::to_vec),
            grid: model.grid(),
            training_digest: model.training_digest().map(str::to_owned),
        })?;
        let mut tensors = BTreeMap::new();
        for (name, shape, bytes) in &writer.0 {
            tensors.insert(name.as_str(), TensorView::new(Dtype::F32, shape.clone(), bytes)?);
        }
        let crc32 = compute_checksum(description.get(), &tensors);
        let envelope = serde_json::to_string(&Envelope { version: select_version(model), crc32, model: &description })?;
        safetensors::serialize(tensors, Some(HashMap::from([(METADATA_KEY.into(), envelope)])))
    };
    encode().map_err(|error| invalid!("the model cannot be stored: {error}"))
}

/// The tensors of a file whose checksum has been verified.
struct TensorSet<'a>(BTreeMap<&'a str, TensorView<'a>>);

impl TensorSet<'_> {
    fn read_tensor(&self, name: &str, rank: usize) -> Result<(&[usize], Vec<f32>)> {
        let tensor = self.0.get(name).ok_or_else(|| invalid!("the tensor {name} is missing"))?;
        require!(tensor.dtype() == Dtype::F32 && tensor.shape().len() == rank, "the tensor {name} has the wrong type");
        Ok((tensor.shape(), tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()))
    }

    fn read_vector(&self, name: &str) -> Result<Vec<f32>> {
        Ok(self.read_tensor(name, 1)?.1)
    }

    fn read_matrix(&self, name: &str) -> Result<Matrix> {
        let (shape, values) = self.read_tensor(name, 2)?;
        Ok(Matrix::new(shape[0], shape[1], values)?)
    }

    fn read_net(&self, kind: NetDescription) -> Result<Net> {
        Ok(match kind {
            NetDescription::Mlp { standardised, activations } => {
                let layers = activations.into_iter().enumerate().map(|(index, activation)| {
                    let weights = self.read_matrix(&format!("layers.{index}.weights"))?;
                    Ok(Layer::new(weights, self.read_vector(&format!("layers.{index}.biases"))?, activation)?)
                });
                let mut mlp = Mlp::new(layers.collect::<Result<_>>()?)?;
                if standardised {
                    let offsets = self.read_vector("standardiser.offsets")?;
                    let scales = self.read_vector("standardiser.scales")?;
                    mlp = mlp.with_standardiser(Standardiser { offsets, scales })?;
                }
                mlp.into()
            }
            NetDescription::Rbf => {
                let weights = self.read_matrix("output.weights")?;
                let biases = self.read_vector("output.biases")?;
                Rbf::new(self.read_matrix("centres")?, self.read_vector("widths")?, weights, biases)?.into()
            }
            NetDescription::Kohonen => Kohonen::new(self.read_matrix("centres")?).into(),
        })
    }

    fn read_model(&self, description: Description) -> Result<Model> {
        let Description { net, preprocessor, fills, head, decision, labels, grid, training_digest } = description;
        let mut model = Model::new(self.read_net(net)?).with_head(head)?.with_decision(decision, labels)?;
        model = preprocessor.into_iter().try_fold(model, Model::with_preprocessor)?;
        model = fills.into_iter().try_fold(model, Model::with_fills)?;
        model = training_digest.into_iter().fold(model, Model::with_training_digest);
        grid.into_iter().try_fold(model, Model::with_grid)
    }
}

fn damaged_error(cause: impl ToString) -> ModelError {
    ModelError::Damaged(cause.to_string())
}

pub(crate) fn decode_model(bytes: &[u8]) -> Result<Model> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| match error {
        SafeTensorError::InvalidHeaderLength | SafeTensorError::MetadataIncompleteBuffer => {
            damaged_error("its length differs from the length in its header")
        }
        other => damaged_error(other),
    })?;
    let text =
        header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY)).ok_or(ModelError::UnknownFormat(
            "this safetensors file does not describe a net; another program's weights need exporting to ONNX",
        ))?;
    match serde_json::from_str::<VersionField>(text).map_err(damaged_error)?.version {
        0 => return Err(damaged_error("its version is 0")),
        version if version > FORMAT_VERSION => return Err(ModelError::Newer(version)),
        _ => {}
    }
    let envelope: Envelope = serde_json::from_str(text).map_err(damaged_error)?;
    let file = SafeTensors::deserialize(bytes).map_err(damaged_error)?;
    let reader = TensorSet(file.iter().collect());
    if compute_checksum(envelope.model.get(), &reader.0) != envelope.crc32 {
        return Err(damaged_error("its checksum does not match"));
    }
    reader.read_model(serde_json::from_str(envelope.model.get()).map_err(damaged_error)?).map_err(damaged_error)
}
