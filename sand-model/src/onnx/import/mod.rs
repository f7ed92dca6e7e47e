//! Imports an ONNX graph by abstract interpretation: constants are computed, and all other tensors are traced.
//!
//! The board runs each row alone. To show that a graph does too, it is traced with a batch of several rows, and every
//! operator checks that each element of its result depends on one row only.

mod activations;
mod affine_split;
mod arithmetic;
mod batch;
mod casts;
mod element_type;
mod elementwise;
mod inputs;
mod interpreter;
mod layers;
mod layout;
mod ml;
mod named_inputs;
mod node;
mod operators;
mod outputs;
mod reductions;
mod tensor;
mod tensor_reader;
mod trace;
mod value;

use std::path::Path;

use prost::Message;

use super::proto::{GraphProto, ModelProto};
use super::{export, preflight};
use crate::chain::{Budget, Operation, SparseAffine};
use crate::error::{Result, require};
use crate::{Model, ModelError};
use batch::BatchLayout;
use element_type::ElementType;
use inputs::{BatchSize, GraphInput, InputSignature};
use interpreter::{GraphInterpreter, NodeDigest, Scope};
use named_inputs::OneHotEncoder;
use tensor_reader::{ExternalFiles, TensorReader};
use trace::{ROOT_ENTRY, Trace};
use value::{SymbolicTensor, Value};

/// The batch size with which a free batch is traced. It is prime, so the batch axis cannot be split evenly.
const PROBE_ROW_COUNT: usize = 7;
/// The batch size of the second trace, which shows whether the results depend on the batch size.
const SECOND_PROBE_ROW_COUNT: usize = 5;
/// A larger fixed batch is traced with `PROBE_ROW_COUNT` rows, because a trace's cost is proportional to its rows.
const MAX_TRACED_ROW_COUNT: usize = 256;

struct Importer<'a> {
    file: &'a ModelProto,
    graph: &'a GraphProto,
    file_byte_count: usize,
    directory: Option<&'a Path>,
    external_files: &'a ExternalFiles,
    /// Whether tracing starts after the preprocessing nodes of one of SAND's own exports.
    skips_preprocessing: bool,
}

/// The result of tracing the graph with one batch size.
struct TracedModel {
    model: Model,
    node_digests: Vec<NodeDigest>,
    has_read_shape: bool,
}

/// Imports the ONNX file in `bytes`. External weights are read from `directory`.
pub(crate) fn import_model(bytes: &[u8], directory: Option<&Path>) -> Result<Model> {
    preflight::check_field_count(bytes)?;
    let file = ModelProto::decode(bytes).map_err(|error| ModelError::Damaged(error.to_string()))?;
    let graph = file.graph.as_ref().ok_or_else(|| ModelError::Damaged("it holds no ONNX graph".into()))?;
    if file.ir_version >= 3 && file.opset_import.is_empty() {
        return Err(ModelError::Damaged("it names no operator set, so it may be truncated".into()));
    }
    let preprocessing = export::find_preprocessing(graph, &file.metadata_props);
    let importer = Importer {
        file: &file,
        graph,
        file_byte_count: bytes.len(),
        directory,
        external_files: &ExternalFiles::default(),
        skips_preprocessing: preprocessing.is_some(),
    };
    if let Some(preprocessing) = &preprocessing {
        let features = GraphInput {
            name: &preprocessing.features_name,
            row_shape: vec![1, preprocessing.preprocessor.width()],
            batch_axis: Some(0),
            element_type: ElementType::Float,
        };
        let model = importer.import_signature(&InputSignature::new(vec![features]))?;
        return model.with_preprocessor(preprocessing.preprocessor.clone());
    }
    let mut errors = Vec::new();
    for signature in inputs::list_signatures(graph)? {
        match importer.import_signature(&signature) {
            Ok(model) => return Ok(model),
            Err(error) => errors.push(error),
        }
    }
    // A shape mismatch may only mean that the signature was the wrong one.
    Err(errors.into_iter().min_by_key(ModelError::is_shape_mismatch).expect("there is at least one signature"))
}

impl<'a> Importer<'a> {
    fn import_signature(&self, signature: &InputSignature<'a>) -> Result<Model> {
        let trace_exactly = |row_count| self.trace_model(signature, row_count).map(|traced| traced.model);
        match signature.batch_size {
            BatchSize::Fixed(row_count) if row_count <= MAX_TRACED_ROW_COUNT => trace_exactly(row_count),
            BatchSize::Fixed(row_count) => self.trace_any_batch_size(signature).or_else(|probe_error| {
                trace_exactly(row_count)
                    .map_err(|error| if probe_error.is_shape_mismatch() { error } else { probe_error })
            }),
            BatchSize::Free => match self.trace_any_batch_size(signature) {
                // Some graphs declare a free batch, but have shapes that are valid only for a single row.
                Err(error) if error.is_shape_mismatch() => trace_exactly(1),
                result => result,
            },
        }
    }

    /// Imports a graph whose result for a row must depend neither on the other rows nor on their number.
    fn trace_any_batch_size(&self, signature: &InputSignature<'a>) -> Result<Model> {
        let TracedModel { model, node_digests, has_read_shape } = self.trace_model(signature, PROBE_ROW_COUNT)?;
        if has_read_shape {
            let other_digests = self.trace_model(signature, SECOND_PROBE_ROW_COUNT)?.node_digests;
            if let Some((digest, _)) = node_digests.iter().zip(&other_digests).find(|(a, b)| a.checksum != b.checksum) {
                return Err(digest.origin.with_node_context(ModelError::DependsOnBatchSize));
            }
        }
        Ok(model)
    }

    fn trace_model(&self, signature: &InputSignature<'a>, row_count: usize) -> Result<TracedModel> {
        let has_scalar_inputs = signature.inputs.iter().all(|input| input.row_shape.iter().all(|&size| size == 1));
        let encoders = self.find_encoders(signature, row_count, has_scalar_inputs)?;
        let encoded_inputs = signature.inputs.iter().zip(&encoders);
        let encoded_inputs =
            encoded_inputs.map(|(input, encoder)| encoder.as_ref().map_or(input, |encoder| &encoder.result));
        let encoded_signature = InputSignature { inputs: encoded_inputs.cloned().collect(), ..*signature };

        let (mut interpreter, mut scope) = self.create_interpreter(&encoded_signature, row_count)?;
        // Text can reach a net only through an encoder.
        inputs::list_text_inputs(self.graph).for_each(|name| drop(scope.values.remove(name)));
        let output_names: Vec<&str> = self.graph.output.iter().map(|output| output.name.as_str()).collect();
        let values = interpreter.evaluate_graph(&self.graph.node, scope, &output_names)?;
        let GraphInterpreter { trace, node_digests, .. } = interpreter;
        let has_read_shape = trace.has_read_shape;
        let model = outputs::build_model(trace, output_names.into_iter().zip(values).collect())?;
        let model = model.with_external_files(self.external_files.borrow().iter().cloned().collect());

        let names: Vec<&str> = signature.inputs.iter().map(|input| input.name).collect();
        let is_from_data_frame = has_scalar_inputs && names.len() > 1 && self.file.producer_name == "skl2onnx";
        let model = if is_from_data_frame || encoders.iter().any(Option::is_some) {
            let preprocessor = named_inputs::build_preprocessor(&names, &encoders, model.fills());
            model.with_preprocessor(preprocessor)?
        } else {
            let order_note =
                (names.len() > 1).then(|| format!("the columns are taken as the inputs {names:?}, in that order"));
            let notes = model.notes().iter().cloned().chain(order_note).collect();
            model.with_notes(notes)
        };
        Ok(TracedModel { model, node_digests, has_read_shape })
    }

    /// Returns the one-hot encoder of each input that has one.
    fn find_encoders(
        &self,
        signature: &InputSignature<'a>,
        row_count: usize,
        has_scalar_inputs: bool,
    ) -> Result<Vec<Option<OneHotEncoder<'a>>>> {
        let mut encoders: Vec<Option<OneHotEncoder>> = signature.inputs.iter().map(|_| None).collect();
        let nodes = named_inputs::list_encoder_nodes(self.graph);
        if nodes.is_empty() || self.skips_preprocessing {
            return Ok(encoders);
        }
        let (mut interpreter, scope) = self.create_interpreter(signature, row_count)?;
        let operand_names: Vec<&str> = nodes.iter().map(|node| node.input[0].as_str()).collect();
        for (node, operand) in nodes.iter().zip(interpreter.evaluate_graph(&self.graph.node, scope, &operand_names)?) {
            let encoder = OneHotEncoder::new(&interpreter.trace, node, &operand, has_scalar_inputs)?;
            let input_index = encoder.input_index;
            require!(encoders[input_index].replace(encoder).is_none(), "input {} is encoded twice", input_index + 1);
        }
        Ok(encoders)
    }

    /// Creates an interpreter, and a scope in which each input is bound to its columns of the model's input.
    fn create_interpreter(
        &self,
        signature: &InputSignature<'a>,
        row_count: usize,
    ) -> Result<(GraphInterpreter<'a>, Scope<'a>)> {
        let widths: Vec<usize> = signature.inputs.iter().map(GraphInput::get_width).collect::<Result<_>>()?;
        let mut trace = Trace::new(row_count, widths.iter().sum(), Budget::for_file(self.file_byte_count))?;
        trace.substituted_row_count = match signature.batch_size {
            BatchSize::Fixed(declared_row_count) if declared_row_count != row_count => Some(declared_row_count),
            _ => None,
        };
        let mut scope = Scope::new(&self.file.opset_import);
        scope.initializers.extend(self.graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)));

        let mut first_column = 0;
        for (input, width) in signature.inputs.iter().zip(widths) {
            let model_input = trace.get_results(ROOT_ENTRY, input.element_type.clone());
            let selection = SparseAffine::from_selection(first_column..first_column + width);
            let columns = trace.apply_operation(&model_input, Operation::Affine(selection))?;
            let first_inner_axis = input.batch_axis.filter(|_| row_count > 1).unwrap_or(0);
            let layout = BatchLayout { row_count, row_stride: input.row_shape[first_inner_axis..].iter().product() };
            let shape = input.get_shape(row_count);
            tensor::count_elements(&shape)?;
            scope.values.insert(input.name, Value::Symbolic(SymbolicTensor { shape, layout, ..columns }));
            first_column += width;
        }
        let reader = TensorReader::new(self.directory, self.external_files);
        Ok((GraphInterpreter::new(trace, reader, &self.file.functions), scope))
    }
}
