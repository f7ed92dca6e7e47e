//! The metadata of an export, from which the importer recovers the preprocessor without tracing its nodes.

use prost::Message;
use sand_data::Preprocessor;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::builder::GraphBuilder;
use super::features::add_features;
use crate::Model;
use crate::onnx::proto::{Attribute, Entry, GraphProto, data_type};

const PREPROCESSOR_KEY: &str = "sand.preprocessor";
const FEATURES_KEY: &str = "sand.features";

/// The value of `FEATURES_KEY`: identifies the nodes and initializers at the start of the graph that compute the features.
#[derive(Serialize, Deserialize)]
struct FeatureNodes {
    /// The name of the features tensor.
    name: String,
    node_count: usize,
    initializer_count: usize,
    /// See [`compute_checksum`].
    crc32: u32,
}

/// The preprocessing at the start of one of SAND's own exports.
pub(in crate::onnx) struct ExportedPreprocessing {
    pub preprocessor: Preprocessor,
    /// The name of the tensor that holds its result.
    pub features_name: String,
}

/// Returns the CRC-32 of `preprocessor_json`, and then of the graph's inputs and its first nodes and initializers.
fn compute_checksum(
    preprocessor_json: &str,
    graph: &GraphProto,
    node_count: usize,
    initializer_count: usize,
) -> Option<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(preprocessor_json.as_bytes());
    graph.input.iter().for_each(|input| hasher.update(&input.encode_to_vec()));
    graph.node.get(..node_count)?.iter().for_each(|node| hasher.update(&node.encode_to_vec()));
    graph.initializer.get(..initializer_count)?.iter().for_each(|tensor| hasher.update(&tensor.encode_to_vec()));
    Some(hasher.finalize())
}

/// Returns the metadata of `model`. `feature_graph` holds only the nodes that compute the tensor `features_name`.
pub(super) fn build_metadata(model: &Model, feature_graph: &GraphProto, features_name: &str) -> Vec<Entry> {
    let preprocessor_json = json!(model.preprocessor());
    let feature_nodes = model.preprocessor().and_then(|_| {
        let node_count = feature_graph.node.len();
        let initializer_count = feature_graph.initializer.len();
        let crc32 = compute_checksum(&preprocessor_json.to_string(), feature_graph, node_count, initializer_count)?;
        Some(FeatureNodes { name: features_name.into(), node_count, initializer_count, crc32 })
    });
    let entries = [
        (PREPROCESSOR_KEY, preprocessor_json),
        (FEATURES_KEY, json!(feature_nodes)),
        ("sand.labels", json!(model.labels())),
        ("sand.grid", json!(model.grid())),
    ];
    let present_entries = entries.into_iter().filter(|(_, value)| !value.is_null());
    present_entries.map(|(key, value)| Entry { key: key.into(), value: value.to_string() }).collect()
}

/// Returns the preprocessing that `metadata` describes, unless it is absent or the start of `graph` has been edited.
pub(in crate::onnx) fn find_preprocessing(graph: &GraphProto, metadata: &[Entry]) -> Option<ExportedPreprocessing> {
    let get_value = |key| metadata.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let preprocessor_json = get_value(PREPROCESSOR_KEY)?;
    let preprocessor: Preprocessor = serde_json::from_str(preprocessor_json).ok()?;
    preprocessor.validate().ok()?;
    let features_name = match get_value(FEATURES_KEY) {
        Some(features_json) => {
            let FeatureNodes { name, node_count, initializer_count, crc32 } =
                serde_json::from_str(features_json).ok()?;
            (compute_checksum(preprocessor_json, graph, node_count, initializer_count)? == crc32).then_some(name)
        }
        None => find_version_1_features(graph, &preprocessor),
    }?;
    Some(ExportedPreprocessing { preprocessor, features_name })
}

/// An export without `FEATURES_KEY` has no checksum, and is recognised by building its first nodes again.
fn find_version_1_features(graph: &GraphProto, preprocessor: &Preprocessor) -> Option<String> {
    let mut builder = GraphBuilder::new(super::NUMERIC_VERSION.opset);
    let features_name = add_features(&mut builder, preprocessor, add_version_1_one_hot);
    let GraphProto { node, initializer, input, .. } = &builder.graph;
    (graph.node.starts_with(node) && graph.initializer.starts_with(initializer) && graph.input == *input)
        .then_some(features_name)
}

fn add_version_1_one_hot(builder: &mut GraphBuilder, name: &str, categories: &[String], fill: Option<usize>) -> String {
    let indices: Vec<i64> = (0..categories.len() as i64).collect();
    let mut keys = categories.to_vec();
    let mut values = indices.clone();
    if let Some(fill) = fill.filter(|_| !categories.contains(&String::new())) {
        keys.push(String::new());
        values.push(fill as i64);
    }
    let input = builder.add_input(name, data_type::STRING, 1);
    let table = [
        Attribute::from_strings("keys_strings", keys),
        Attribute::from_ints("values_int64s", values),
        Attribute::from_int("default_int64", -1),
    ];
    let index = builder.add_node_with("LabelEncoder", &[&input], table);
    let encoder_attributes = [Attribute::from_ints("cats_int64s", indices), Attribute::from_int("zeros", 1)];
    let one_hot = builder.add_node_with("OneHotEncoder", &[&index], encoder_attributes);
    builder.add_node("Flatten", &[&one_hot])
}
