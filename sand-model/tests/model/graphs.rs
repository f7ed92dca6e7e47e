//! Builds small ONNX files. A graph's input is `x`, and its output is `y` unless it says otherwise.

use prost::Message;
use sand_model::{Model, ModelError};

use crate::proto::{
    Attribute, Dimension, GraphProto, ModelProto, NodeProto, OperatorSetId, Shape, TensorProto, TensorType, TypeProto,
    ValueInfo, data_type,
};

pub struct Graph {
    pub(super) file: ModelProto,
    pub(super) graph: GraphProto,
}

/// A node from a line such as `y = Gemm x w transB=1 alpha=0.5 axes=0,1 keys='a,'b`.
pub(super) fn parse_node(line: &str) -> NodeProto {
    let (outputs, call) = line.split_once(" = ").unwrap();
    let mut words = call.split(' ');
    let op_type = words.next().unwrap().into();
    let output = outputs.split(' ').map(String::from).collect();
    let mut node = NodeProto { name: format!("makes {outputs}"), op_type, output, ..Default::default() };
    for word in words {
        let Some((name, value)) = word.split_once('=') else {
            node.input.push(word.into());
            continue;
        };
        let mut attribute = Attribute { name: name.into(), ..Default::default() };
        for item in value.split(',') {
            match (item.strip_prefix('\''), item.parse()) {
                (Some(text), _) => attribute.strings.push(text.into()),
                (None, Ok(integer)) => attribute.ints.push(integer),
                (None, Err(_)) => attribute.floats.push(item.parse().unwrap()),
            }
        }
        attribute.i = attribute.ints.first().copied();
        attribute.f = attribute.floats.first().copied();
        attribute.s = attribute.strings.first().cloned();
        node.attribute.push(attribute);
    }
    if node.op_type == "OneHotEncoder" {
        node.domain = "ai.onnx.ml".into();
    }
    node
}

impl Graph {
    /// A size of 0 in `shape` is free. The tensor `w` is the matrix ((1, 2), (3, 4)) and `b` the vector (10, 20).
    pub fn new(shape: &[i64], nodes: &[&str]) -> Self {
        let opset_import = vec![OperatorSetId { domain: String::new(), version: 20 }];
        let file = ModelProto { ir_version: 9, opset_import, ..Default::default() };
        let graph = GraphProto { node: nodes.iter().map(|line| parse_node(line)).collect(), ..Default::default() };
        let graph = Self { file, graph }.with_input("x", data_type::FLOAT, shape).with_outputs(&["y"]);
        graph.with_tensor("w", &[2, 2], &[1.0, 2.0, 3.0, 4.0]).with_tensor("b", &[2], &[10.0, 20.0])
    }

    /// Any number of rows of two values.
    pub fn from_nodes(nodes: &[&str]) -> Self {
        Self::new(&[0, 2], nodes)
    }

    pub fn with_input(mut self, name: &str, elem_type: i32, shape: &[i64]) -> Self {
        let dim = shape.iter().map(|&size| Dimension { dim_value: (size != 0).then_some(size), dim_param: None });
        let tensor_type = Some(TensorType { elem_type, shape: Some(Shape { dim: dim.collect() }) });
        self.graph.input.push(ValueInfo { name: name.into(), kind: Some(TypeProto { tensor_type }) });
        self
    }

    pub fn with_outputs(mut self, names: &[&str]) -> Self {
        self.graph.output = names.iter().map(|&name| ValueInfo { name: name.into(), kind: None }).collect();
        self
    }

    pub fn with_tensor(self, name: &str, shape: &[i64], values: &[f32]) -> Self {
        let dims = shape.to_vec();
        let float_data = values.to_vec();
        self.with_initializer(name, TensorProto { dims, data_type: data_type::FLOAT, float_data, ..Default::default() })
    }

    pub(super) fn with_initializer(mut self, name: &str, tensor: TensorProto) -> Self {
        self.graph.initializer.push(TensorProto { name: name.into(), ..tensor });
        self
    }

    pub fn with_opset(mut self, version: i64) -> Self {
        self.file.opset_import[0].version = version;
        self
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        ModelProto { graph: Some(self.graph.clone()), ..self.file.clone() }.encode_to_vec()
    }

    pub fn import(&self) -> Result<Model, ModelError> {
        Model::from_bytes(&self.to_bytes())
    }
}
