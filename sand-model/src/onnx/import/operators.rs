//! The table of supported operators, and the operators that create constants.

use sand_net::{Term, Unary};

use super::element_type::ElementType;
use super::node::Node;
use super::tensor::{Tensor, count_elements, to_shape};
use super::tensor_reader::TensorReader;
use super::trace::Trace;
use super::value::Value;
use super::{activations, arithmetic, casts, elementwise, layers, layout, ml, reductions};
use crate::error::{Result, invalid};
use crate::onnx::ML_DOMAIN;
use crate::{ModelError, Norm, Stage};

/// Returns the values of the outputs of `node`, whose operator belongs to `domain`.
pub(super) fn import_node(
    trace: &mut Trace,
    reader: &mut TensorReader,
    domain: &str,
    node: &Node,
) -> Result<Vec<Value>> {
    if !["", "ai.onnx", ML_DOMAIN].contains(&domain) {
        return Err(ModelError::UnsupportedOperator);
    }
    let result = match node.operator {
        "Gemm" => layers::import_gemm(trace, node),
        "MatMul" => layers::import_matmul(trace, node),
        "BatchNormalization" => layers::import_batch_normalization(trace, node),
        "Dropout" => layers::import_dropout(node),
        "Identity" => node.get_operand(0).cloned(),

        "Constant" => import_constant(trace, reader, node).map(Value::Constant),
        "ConstantOfShape" => import_constant_of_shape(trace, reader, node),
        "Shape" => layout::import_shape(trace, node),
        "Size" => layout::import_size(trace, node),
        "ReduceProd" => reductions::import_reduce_prod(trace, node),
        "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" => layout::import_reshape(trace, node),
        "Transpose" => layout::transpose_value(trace, node.get_operand(0)?, node.get_integers("perm", 1)?),
        "Expand" => layout::import_expand(trace, node),
        "Gather" | "ArrayFeatureExtractor" => layout::import_gather(trace, node),
        "Slice" => layout::import_slice(trace, node),
        "Split" => return layout::import_split(trace, node),
        "Concat" => layout::import_concat(trace, node),

        "Cast" => casts::import_cast(trace, node),
        "CastLike" => casts::import_cast_like(trace, node),
        "Clip" => elementwise::import_clip(trace, node),
        "Mod" => elementwise::import_mod(trace, node),
        "PRelu" => elementwise::import_prelu(trace, node),
        "IsNaN" => node.get_operand(0)?.as_symbolic().cloned().map(Value::NanMask),
        "Where" if matches!(node.get_optional_operand(0), Some(Value::NanMask(_))) => ml::import_where_nan(trace, node),
        "Where" => elementwise::import_where(trace, node),

        "ReduceSum" | "ReduceMax" if node.is_noop_reduction()? => node.get_operand(0).cloned(),
        // The norm of a single value is its magnitude.
        "ReduceL1" | "ReduceL2" if node.is_noop_reduction()? => {
            arithmetic::apply_term(trace, node.get_operand(0)?, &Term::input().unary(Unary::Abs))
        }
        "ReduceSum" => reductions::import_reduction(trace, node, Norm::Sum),
        "ReduceL1" => reductions::import_reduction(trace, node, Norm::L1),
        "ReduceL2" => reductions::import_reduction(trace, node, Norm::L2),
        "ReduceMax" => reductions::import_reduction(trace, node, Norm::Max),
        "Softmax" => reductions::import_softmax(trace, node, Stage::Softmax),
        "LogSoftmax" => reductions::import_softmax(trace, node, Stage::LogSoftmax),
        "ArgMax" | "ArgMin" => reductions::import_argmax(trace, node),
        "LpNormalization" => reductions::import_lp_normalization(trace, node),

        "Scaler" => ml::import_scaler(trace, node),
        "Imputer" => ml::import_imputer(trace, node),
        "Normalizer" => ml::import_normalizer(trace, node),
        "LinearRegressor" => ml::import_linear_regressor(trace, node),
        "LinearClassifier" => return ml::import_linear_classifier(trace, node),
        "ZipMap" => ml::import_zip_map(trace, node),
        "LabelEncoder" => ml::import_label_encoder(trace, reader, node),

        operator => match (activations::build_activation_term(node), elementwise::find_binary_function(operator)) {
            (Some(term), _) => elementwise::import_activation(trace, node, term),
            (_, Some(function)) => elementwise::import_binary(trace, node, function),
            _ => Err(ModelError::UnsupportedOperator),
        },
    };
    result.map(|value| vec![value])
}

fn import_constant(trace: &Trace, reader: &mut TensorReader, node: &Node) -> Result<Tensor> {
    let (name, attribute) =
        node.attributes.iter().min_by_key(|(name, _)| **name).ok_or_else(|| invalid!("it has no value attribute"))?;
    match (*name, &attribute.t) {
        (_, Some(stored)) => reader.read_tensor(stored, &trace.budget),
        ("value_float", _) => Ok(Tensor::from_scalar(node.get_float(name, 0.0), ElementType::Float)),
        ("value_int", _) => Ok(Tensor::from_scalar(node.get_int(name, 0) as f64, ElementType::INT64)),
        ("value_string", _) => {
            let text = node.get_string(name).unwrap_or_default().to_owned();
            Ok(Tensor { shape: Vec::new(), ..Tensor::from_strings(&[text]) })
        }
        ("value_floats" | "value_ints" | "value_strings", _) => {
            Ok(node.get_list(name).unwrap_or_else(|| Tensor::from_vector([], ElementType::INT64)))
        }
        _ => Err(invalid!("a constant in the attribute {name:?} is not supported")),
    }
}

fn import_constant_of_shape(trace: &mut Trace, reader: &mut TensorReader, node: &Node) -> Result<Value> {
    let element = match node.attributes.is_empty() {
        true => Tensor::from_scalar(0.0, ElementType::Float),
        false => import_constant(trace, reader, node)?,
    };
    let value = element.get_uniform_value().ok_or_else(|| invalid!("the attribute value is not one number"))?;
    let shape = to_shape(&node.get_required_integers("shape", 0)?)?;
    let values = vec![value; trace.budget.charge(count_elements(&shape)?)?];
    Ok(Value::Constant(Tensor::new(shape, values, element.element_type)))
}
