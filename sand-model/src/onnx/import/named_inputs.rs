//! Graphs with an input for each column of a table, as scikit-learn's exporter writes them for a data frame.
//!
//! The inputs' names and one-hot encoders become the model's preprocessor.

use sand_data::{Encoding, InputColumn, Preprocessor};
use sand_net::Term;

use super::element_type::{ElementType, build_truncation_term};
use super::inputs::GraphInput;
use super::interpreter::get_node_origin;
use super::node::read_list_attribute;
use super::trace::{ROOT_ENTRY, Trace};
use super::value::Value;
use crate::error::{Result, invalid, require};
use crate::onnx::ML_DOMAIN;
use crate::onnx::proto::{GraphProto, NodeProto};

/// A `OneHotEncoder` that reads one of the graph's inputs.
pub(super) struct OneHotEncoder<'a> {
    /// The index of the input that it reads.
    pub input_index: usize,
    pub categories: Vec<String>,
    /// Its result, which the importer treats as an input in place of the one that it reads.
    pub result: GraphInput<'a>,
}

pub(super) fn list_encoder_nodes(graph: &GraphProto) -> Vec<&NodeProto> {
    let is_encoder = |node: &&NodeProto| {
        node.op_type == "OneHotEncoder" && node.domain == ML_DOMAIN && node.input.len() == 1 && node.output.len() == 1
    };
    graph.node.iter().filter(is_encoder).collect()
}

impl<'a> OneHotEncoder<'a> {
    /// Reads the encoder `node`, whose input has the value `operand` in `trace`.
    ///
    /// # Errors
    /// Unless `has_scalar_inputs`, which says that each graph input is one value a row, and `operand` is such an input.
    pub fn new(trace: &Trace, node: &'a NodeProto, operand: &Value, has_scalar_inputs: bool) -> Result<Self> {
        let read_encoder = || {
            require!(
                has_scalar_inputs,
                "it needs an input for each column; export the pipeline with a data frame as its example"
            );
            let tensor = operand.as_symbolic()?;
            let (source_entry, affine) = trace.collapse_affine_entries(tensor.base)?;
            let is_graph_input = source_entry == ROOT_ENTRY
                && [Term::input(), build_truncation_term()].contains(&tensor.term)
                && affine.get_width() == 1
                && affine.is_selection();
            require!(is_graph_input, "it is supported only directly on one of the graph's inputs");
            let lists = node.attribute.iter().filter(|attribute| attribute.name.starts_with("cats_"));
            let list = lists.filter_map(read_list_attribute).next().ok_or_else(|| invalid!("it has no categories"))?;
            let categories = list.to_labels(&trace.budget)?;
            let result = GraphInput {
                name: &node.output[0],
                row_shape: [vec![1; tensor.shape.len()], vec![categories.len()]].concat(),
                batch_axis: tensor.shape.iter().position(|&size| size == trace.row_count),
                element_type: ElementType::Float,
            };
            require!(trace.row_count == 1 || result.batch_axis.is_some(), "its operand has no batch axis");
            Ok(Self { input_index: affine.0[0].terms[0].0, categories, result })
        };
        read_encoder().map_err(|error| get_node_origin(node).with_node_context(error))
    }
}

/// Builds the preprocessor for the inputs `names`. `fills` are the imputer's values, one for each input of the net.
pub(super) fn build_preprocessor(
    names: &[&str],
    encoders: &[Option<OneHotEncoder>],
    fills: Option<&[Option<f32>]>,
) -> Preprocessor {
    let mut feature_index = 0;
    let build_column = |(name, encoder): (&&str, &Option<OneHotEncoder>)| {
        let fill = fills.and_then(|fills| fills[feature_index]).map(f64::from);
        let encoding = match encoder {
            Some(OneHotEncoder { categories, .. }) => Encoding::Nominal { categories: categories.clone(), fill: None },
            None => Encoding::Numeric { fill, offset: 0.0, scale: 1.0, valid_range: None },
        };
        feature_index += encoding.width();
        InputColumn { name: name.to_string(), encoding }
    };
    let inputs = names.iter().zip(encoders).map(build_column).collect();
    Preprocessor {
        inputs,
        target: None,
        table_columns: names.iter().map(|name| name.to_string()).collect(),
        notations: Default::default(),
    }
}
