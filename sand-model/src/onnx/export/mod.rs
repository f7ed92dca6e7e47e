//! Exports a model as an ONNX graph with the outputs `output` and, if it has labels, `label`.

mod builder;
mod category_patterns;
mod features;
mod head;
mod metadata;
mod nets;

use prost::Message;
use sand_data::Encoding;

pub(super) use metadata::find_preprocessing;

use super::ML_DOMAIN;
use super::proto::{Attribute, GraphProto, ModelProto, OperatorSetId, data_type};
use crate::Model;
use builder::GraphBuilder;

/// The versions of the format and of its standard operator set.
struct OnnxVersion {
    ir_version: i64,
    opset: i64,
}

/// Old enough for most runtimes, and new enough for every numeric operator.
const NUMERIC_VERSION: OnnxVersion = OnnxVersion { ir_version: 7, opset: 13 };
/// The first version with `RegexFullMatch`, which matches categories.
const TEXT_VERSION: OnnxVersion = OnnxVersion { ir_version: 9, opset: 20 };
const ML_OPSET: i64 = 2;

pub(crate) fn export_model(model: &Model) -> Vec<u8> {
    let mut columns = model.preprocessor().into_iter().flat_map(|preprocessor| &preprocessor.inputs);
    let has_categories = columns.any(|column| matches!(column.encoding, Encoding::Nominal { .. }));
    let version = if has_categories { TEXT_VERSION } else { NUMERIC_VERSION };
    let mut builder = GraphBuilder::new(version.opset);

    let mut value = match model.preprocessor() {
        Some(preprocessor) => features::add_features(&mut builder, preprocessor, features::add_one_hot),
        None => builder.add_input("input", data_type::FLOAT, model.input_count()),
    };
    let metadata_props = metadata::build_metadata(model, &builder.graph, &value);
    if let Some(fills) = model.fills() {
        let fills =
            Attribute::from_floats("imputed_value_floats", fills.iter().map(|fill| fill.unwrap_or(f32::NAN)).collect());
        value = builder.add_node_with(
            "Imputer",
            &[&value],
            [fills, Attribute::from_float("replaced_value_float", f32::NAN)],
        );
    }
    let net_outputs = nets::add_net(&mut builder, model.net(), value);
    head::add_numeric_output(&mut builder, model, &net_outputs);
    if let Some(labels) = model.labels() {
        head::add_label_output(&mut builder, model.decision(), labels, &net_outputs);
    }

    let mut opset_import = vec![OperatorSetId { domain: String::new(), version: version.opset }];
    if builder.graph.node.iter().any(|node| node.domain == ML_DOMAIN) {
        opset_import.push(OperatorSetId { domain: ML_DOMAIN.into(), version: ML_OPSET });
    }
    let file = ModelProto {
        ir_version: version.ir_version,
        producer_name: "sand".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        opset_import,
        graph: Some(GraphProto { name: "sand".into(), ..builder.graph }),
        metadata_props,
        functions: Vec::new(),
    };
    file.encode_to_vec()
}
