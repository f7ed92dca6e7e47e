//! Builds an ONNX graph node by node. Each method that adds a value returns the value's name.

use crate::onnx::ML_DOMAIN;
use crate::onnx::proto::{
    Attribute, Dimension, GraphProto, NodeProto, Shape, TensorProto, TensorType, TypeProto, ValueInfo, attribute_type,
    data_type,
};

const ML_OPERATORS: [&str; 4] = ["Imputer", "LabelEncoder", "Normalizer", "OneHotEncoder"];
/// The first opset in which every reduction takes its axes as an operand. `ReduceSum` does so from opset 13.
const AXES_OPERAND_OPSET: i64 = 18;

pub(super) struct GraphBuilder {
    pub graph: GraphProto,
    /// The version of the standard operator set for which nodes are written.
    pub opset: i64,
}

impl Attribute {
    fn from_type(name: &str, kind: i32) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    pub(super) fn from_int(name: &str, value: i64) -> Self {
        Self { i: Some(value), ..Self::from_type(name, attribute_type::INT) }
    }

    pub(super) fn from_float(name: &str, value: f32) -> Self {
        Self { f: Some(value), ..Self::from_type(name, attribute_type::FLOAT) }
    }

    pub(super) fn from_string(name: &str, value: &str) -> Self {
        Self { s: Some(value.into()), ..Self::from_type(name, attribute_type::STRING) }
    }

    pub(super) fn from_ints(name: &str, ints: Vec<i64>) -> Self {
        Self { ints, ..Self::from_type(name, attribute_type::INTS) }
    }

    pub(super) fn from_floats(name: &str, floats: Vec<f32>) -> Self {
        Self { floats, ..Self::from_type(name, attribute_type::FLOATS) }
    }

    pub(super) fn from_strings(name: &str, strings: Vec<String>) -> Self {
        Self { strings, ..Self::from_type(name, attribute_type::STRINGS) }
    }
}

/// Declares a tensor of shape `[rows, width]`, or `[rows]` if `width` is `None`.
fn declare_tensor(name: &str, elem_type: i32, width: Option<usize>) -> ValueInfo {
    let batch_dimension = Dimension { dim_value: None, dim_param: Some("rows".into()) };
    let width_dimension = width.map(|width| Dimension { dim_value: Some(width as i64), dim_param: None });
    let shape = Some(Shape { dim: [batch_dimension].into_iter().chain(width_dimension).collect() });
    ValueInfo { name: name.into(), kind: Some(TypeProto { tensor_type: Some(TensorType { elem_type, shape }) }) }
}

impl GraphBuilder {
    pub fn new(opset: i64) -> Self {
        Self { graph: GraphProto::default(), opset }
    }

    pub fn add_input(&mut self, name: &str, data_type: i32, width: usize) -> String {
        self.graph.input.push(declare_tensor(name, data_type, Some(width)));
        name.into()
    }

    pub fn add_output(&mut self, name: &str, value: &str, data_type: i32, width: Option<usize>) {
        self.push_node("Identity", name.into(), &[value], Vec::new());
        self.graph.output.push(declare_tensor(name, data_type, width));
    }

    pub fn add_node(&mut self, operator: &str, operands: &[&str]) -> String {
        self.add_node_with(operator, operands, [])
    }

    pub fn add_node_with(
        &mut self,
        operator: &str,
        operands: &[&str],
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        self.push_node(operator, format!("{operator}_{}", self.graph.node.len()), operands, attributes.into())
    }

    fn push_node(&mut self, operator: &str, name: String, operands: &[&str], attribute: Vec<Attribute>) -> String {
        self.graph.node.push(NodeProto {
            input: operands.iter().map(|&operand| operand.into()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute,
            domain: if ML_OPERATORS.contains(&operator) { ML_DOMAIN.into() } else { String::new() },
            overload: String::new(),
        });
        name
    }

    pub fn add_cast(&mut self, value: &str, data_type: i32) -> String {
        self.add_node_with("Cast", &[value], [Attribute::from_int("to", data_type.into())])
    }

    /// Adds the reduction `operator` along `axis`, which is kept with size 1.
    pub fn add_reduction(&mut self, operator: &str, value: &str, axis: i64) -> String {
        if operator == "ReduceSum" || self.opset >= AXES_OPERAND_OPSET {
            let axes = self.add_integers(&[axis]);
            self.add_node(operator, &[value, &axes])
        } else {
            self.add_node_with(operator, &[value], [Attribute::from_ints("axes", vec![axis])])
        }
    }

    /// Adds `operator(value, constants)`, with a `float` constant for each column.
    pub fn add_float_operation(&mut self, operator: &str, value: &str, constants: &[f32]) -> String {
        let constants = self.add_floats(&[constants.len()], constants);
        self.add_node(operator, &[value, &constants])
    }

    /// Adds `operator(value, constants)`, with a `double` constant for each column.
    pub fn add_double_operation(&mut self, operator: &str, value: &str, constants: &[f64]) -> String {
        let constants = self.add_doubles(constants);
        self.add_node(operator, &[value, &constants])
    }

    pub fn select_columns(&mut self, value: &str, columns: &[i64]) -> String {
        let columns = self.add_integers(columns);
        self.add_node_with("Gather", &[value, &columns], [Attribute::from_int("axis", 1)])
    }

    pub fn concatenate_columns(&mut self, values: &[String]) -> String {
        if let [only] = values {
            return only.clone();
        }
        let operands: Vec<&str> = values.iter().map(String::as_str).collect();
        self.add_node_with("Concat", &operands, [Attribute::from_int("axis", 1)])
    }

    fn add_initializer(
        &mut self,
        shape: &[usize],
        data_type: i32,
        raw_data: Vec<u8>,
        string_data: Vec<String>,
    ) -> String {
        let name = format!("constant_{}", self.graph.initializer.len());
        let dims = shape.iter().map(|&size| size as i64).collect();
        let tensor = TensorProto { name: name.clone(), dims, data_type, raw_data, string_data, ..Default::default() };
        self.graph.initializer.push(tensor);
        name
    }

    pub fn add_floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.add_initializer(shape, data_type::FLOAT, bytes, Vec::new())
    }

    pub fn add_doubles(&mut self, values: &[f64]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.add_initializer(&[values.len()], data_type::DOUBLE, bytes, Vec::new())
    }

    pub fn add_integers(&mut self, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.add_initializer(&[values.len()], data_type::INT64, bytes, Vec::new())
    }

    pub fn add_strings(&mut self, values: &[String]) -> String {
        self.add_initializer(&[values.len()], data_type::STRING, Vec::new(), values.to_vec())
    }
}
