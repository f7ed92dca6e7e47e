//! Infers from a graph's input declarations where the batch axis is and how many values a row has.

use std::collections::{HashMap, HashSet};

use super::element_type::ElementType;
use super::interpreter::list_names_read;
use super::tensor::{count_elements, to_shape};
use crate::error::{Result, invalid};
use crate::onnx::proto::{GraphProto, ValueInfo, data_type};

/// One input of the graph.
#[derive(Clone)]
pub(super) struct GraphInput<'a> {
    pub name: &'a str,
    /// The shape for a batch of one row.
    pub row_shape: Vec<usize>,
    pub batch_axis: Option<usize>,
    pub element_type: ElementType,
}

/// The number of rows that a graph takes in one call.
#[derive(Clone, Copy)]
pub(super) enum BatchSize {
    Free,
    Fixed(usize),
}

/// One interpretation of the input declarations. Unless `batch_size` is `Fixed(1)`, every input has a batch axis.
pub(super) struct InputSignature<'a> {
    pub batch_size: BatchSize,
    pub inputs: Vec<GraphInput<'a>>,
}

impl GraphInput<'_> {
    /// Returns the number of values that the input contributes to a row.
    pub fn get_width(&self) -> Result<usize> {
        count_elements(&self.row_shape)
    }

    pub fn get_shape(&self, row_count: usize) -> Vec<usize> {
        let mut shape = self.row_shape.clone();
        self.batch_axis.into_iter().for_each(|axis| shape[axis] = row_count);
        shape
    }
}

impl<'a> InputSignature<'a> {
    /// Creates a signature with a free batch size if every input has a batch axis, and with a single row otherwise.
    pub fn new(inputs: Vec<GraphInput<'a>>) -> Self {
        let has_batch_axes = inputs.iter().all(|input| input.batch_axis.is_some());
        Self { batch_size: if has_batch_axes { BatchSize::Free } else { BatchSize::Fixed(1) }, inputs }
    }
}

/// An input of numbers or text, as the graph declares it.
struct InputDeclaration<'a> {
    name: &'a str,
    /// `None` is a free dimension.
    sizes: Vec<Option<i64>>,
    element_type: ElementType,
}

impl<'a> InputDeclaration<'a> {
    fn parse(input: &'a ValueInfo) -> Option<Self> {
        let tensor_type = input.kind.as_ref()?.tensor_type.as_ref()?;
        let element_type = match tensor_type.elem_type {
            // Text is traced only as far as its one-hot encoder.
            data_type::STRING => ElementType::Float,
            other => ElementType::from_data_type(other)?,
        };
        let sizes = match &tensor_type.shape {
            Some(shape) => shape.dim.iter().map(|dimension| dimension.dim_value.filter(|&size| size > 0)).collect(),
            None => vec![None, None],
        };
        Some(Self { name: &input.name, sizes, element_type })
    }

    /// Takes the first free dimension of `sizes` as the batch axis, and any other as 1.
    fn to_graph_input(&self, sizes: &[Option<i64>]) -> Result<GraphInput<'a>> {
        Ok(GraphInput {
            name: self.name,
            row_shape: to_shape(&sizes.iter().map(|size| size.unwrap_or(1)).collect::<Vec<_>>())?,
            batch_axis: sizes.iter().position(Option::is_none),
            element_type: self.element_type.clone(),
        })
    }
}

/// Returns the last two sizes of the first weight matrix, one of which is the input's width.
fn list_first_layer_sizes(graph: &GraphProto) -> Vec<i64> {
    let constants = graph.node.iter().filter(|node| node.op_type == "Constant");
    let constants = constants.filter_map(|node| Some((node.output.first()?, node.attribute.first()?.t.as_ref()?)));
    let tensors: HashMap<_, _> =
        graph.initializer.iter().map(|tensor| (&tensor.name, tensor)).chain(constants).collect();
    let products = graph.node.iter().filter(|node| ["Gemm", "MatMul"].contains(&node.op_type.as_str()));
    let weights = products.flat_map(|node| &node.input).find_map(|name| tensors.get(name));
    weights.map_or_else(Vec::new, |weights| weights.dims.iter().rev().take(2).copied().collect())
}

/// Returns the candidate signatures of `graph`, the most likely first. There is at least one.
pub(super) fn list_signatures(graph: &GraphProto) -> Result<Vec<InputSignature<'_>>> {
    // Old files list their weights among the inputs, and a pipeline lists the text columns that it drops.
    let initializer_names = graph.initializer.iter().map(|tensor| tensor.name.as_str());
    let names_read: HashSet<&str> = graph.node.iter().flat_map(list_names_read).collect();
    let unused_text_inputs = list_text_inputs(graph).filter(|name| !names_read.contains(name));
    let excluded_names: HashSet<&str> = initializer_names.chain(unused_text_inputs).collect();
    let declarations = graph.input.iter().filter(|input| !excluded_names.contains(input.name.as_str()));
    let declarations: Vec<_> = declarations.filter_map(InputDeclaration::parse).collect();
    let first = declarations.first().ok_or_else(|| invalid!("the graph has no input that is a tensor of numbers"))?;

    if declarations.len() == 1
        && let [leading_sizes @ .., None] = &first.sizes[..]
        && leading_sizes.iter().all(|size| size.is_none_or(|size| size == 1))
    {
        // The width is free too, unless the only axis is the batch axis of a net with one input.
        let widths = [list_first_layer_sizes(graph), vec![1; usize::from(leading_sizes.is_empty())]].concat();
        if widths.is_empty() {
            return Err(invalid!(
                "the input {:?} does not state its size; export it with only the batch free",
                first.name
            ));
        }
        let build_signature = |width: i64| {
            let sizes = [leading_sizes, &[Some(width).filter(|&width| width != 1)]].concat();
            Ok(InputSignature::new(vec![first.to_graph_input(&sizes)?]))
        };
        return widths.into_iter().map(build_signature).collect();
    }

    let inputs = declarations.iter().map(|declaration| declaration.to_graph_input(&declaration.sizes));
    let declared = InputSignature::new(inputs.collect::<Result<_>>()?);
    let first_input = &declared.inputs[0];
    let fixed_row_count = first_input.row_shape.first().copied().filter(|&row_count| {
        row_count > 1
            && first_input.batch_axis.is_none()
            && declared.inputs.iter().all(|input| input.row_shape.len() > 1 && input.row_shape[0] == row_count)
    });
    let fixed_batch = fixed_row_count.map(|row_count| {
        let mut inputs = declared.inputs.clone();
        for input in &mut inputs {
            input.row_shape[0] = 1;
            input.batch_axis = Some(0);
        }
        InputSignature { batch_size: BatchSize::Fixed(row_count), inputs }
    });
    Ok(fixed_batch.into_iter().chain([declared]).collect())
}

/// Returns the names of the inputs that hold text.
pub(super) fn list_text_inputs(graph: &GraphProto) -> impl Iterator<Item = &str> {
    let get_data_type = |input: &ValueInfo| Some(input.kind.as_ref()?.tensor_type.as_ref()?.elem_type);
    let text_inputs = graph.input.iter().filter(move |input| get_data_type(input) == Some(data_type::STRING));
    text_inputs.map(|input| input.name.as_str())
}
