//! The abstract values that the importer computes for a graph's tensors.

use std::rc::Rc;

use sand_net::{Binary, Step, Term};

use super::batch::BatchLayout;
use super::element_type::ElementType;
use super::tensor::Tensor;
use crate::error::{Result, invalid};
use crate::{ModelError, Norm, Rule};

/// A tensor that depends on the model's input: `term`, applied to each result of trace entry `base`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SymbolicTensor {
    pub shape: Vec<usize>,
    pub layout: BatchLayout,
    pub element_type: ElementType,
    pub base: usize,
    pub term: Term,
}

/// The predicted class of each row.
#[derive(Clone, Debug)]
pub(super) struct ClassPrediction {
    pub scores: SymbolicTensor,
    pub rule: Rule,
    pub labels: Rc<[String]>,
}

/// `term`, applied to the `norm` of each row of `operand`. `Expand` may have repeated it.
#[derive(Clone, Debug)]
pub(super) struct RowReduction {
    pub shape: Vec<usize>,
    pub layout: BatchLayout,
    pub norm: Norm,
    pub operand: SymbolicTensor,
    pub term: Term,
}

/// What is known at import about one tensor of the graph.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Constant(Tensor),
    Symbolic(SymbolicTensor),
    Reduction(RowReduction),
    /// The reduction, added to each element of its own operand.
    OperandPlusReduction(RowReduction),
    /// Whether each element is NaN.
    NanMask(SymbolicTensor),
    Class(ClassPrediction),
    /// Scores with a label each, as `ZipMap` returns them.
    LabelledScores(SymbolicTensor, Rc<[String]>),
}

impl SymbolicTensor {
    /// Returns this tensor with `term` in place of its own.
    pub fn with_term(&self, term: Term) -> Self {
        Self { term, ..self.clone() }
    }

    /// Whether the term ends in a comparison, so that each element is 0 or 1.
    pub fn is_comparison(&self) -> bool {
        matches!(self.term.result(), Step::Binary(function, ..) if function.is_comparison())
    }

    /// Returns the class prediction if the row's `width` is 1 and the term compares a score with a threshold.
    pub fn to_class_prediction(&self, width: usize) -> Option<ClassPrediction> {
        let Step::Binary(function, left, score) = self.term.result() else { return None };
        let threshold = match (function, self.term.steps()[left]) {
            (Binary::Less, Step::Constant(threshold)) if width == 1 => threshold,
            (Binary::LessOrEqual, Step::Constant(threshold)) if width == 1 => threshold.next_down(),
            _ => return None,
        };
        let scores = self.with_term(self.term.up_to(score));
        Some(ClassPrediction { scores, rule: Rule::Above(threshold), labels: build_index_labels(2) })
    }
}

/// Returns the labels "0", "1", ... for classes that have no names.
pub(super) fn build_index_labels(class_count: usize) -> Rc<[String]> {
    (0..class_count).map(|class| class.to_string()).collect()
}

impl Value {
    pub fn get_shape(&self) -> Result<&[usize]> {
        match self {
            Self::Constant(Tensor { shape, .. })
            | Self::Symbolic(SymbolicTensor { shape, .. })
            | Self::Reduction(RowReduction { shape, .. }) => Ok(shape),
            _ => Err(self.to_unsupported_error()),
        }
    }

    pub fn get_element_type(&self) -> ElementType {
        match self {
            Self::Constant(Tensor { element_type, .. })
            | Self::Symbolic(SymbolicTensor { element_type, .. })
            | Self::Reduction(RowReduction { operand: SymbolicTensor { element_type, .. }, .. }) => {
                element_type.clone()
            }
            Self::NanMask(_) => ElementType::Boolean,
            Self::Class(_) => ElementType::INT64,
            Self::OperandPlusReduction(_) | Self::LabelledScores(..) => ElementType::Float,
        }
    }

    pub fn as_symbolic(&self) -> Result<&SymbolicTensor> {
        match self {
            Self::Symbolic(tensor) => Ok(tensor),
            _ => Err(self.to_unsupported_error()),
        }
    }

    pub fn as_constant(&self) -> Result<&Tensor> {
        match self {
            Self::Constant(tensor) => Ok(tensor),
            _ => Err(invalid!("an operand is computed from the input; expected a constant")),
        }
    }

    /// Returns the same elements in `shape`, which must have the same element count.
    pub fn with_shape(&self, shape: Vec<usize>) -> Self {
        match self {
            Self::Constant(tensor) => Self::Constant(Tensor { shape, ..tensor.clone() }),
            Self::Symbolic(tensor) => Self::Symbolic(SymbolicTensor { shape, ..tensor.clone() }),
            Self::Reduction(reduction) => Self::Reduction(RowReduction { shape, ..reduction.clone() }),
            other => other.clone(),
        }
    }

    /// Declares the elements to be of the numeric `element_type`, without converting them. Text stays text.
    pub fn with_element_type(self, element_type: ElementType) -> Self {
        match self {
            Self::Constant(tensor) if !matches!(tensor.element_type, ElementType::Text(_)) => {
                Self::Constant(Tensor { element_type, ..tensor })
            }
            Self::Symbolic(tensor) => Self::Symbolic(SymbolicTensor { element_type, ..tensor }),
            Self::Reduction(reduction) => {
                let operand = SymbolicTensor { element_type, ..reduction.operand };
                Self::Reduction(RowReduction { operand, ..reduction })
            }
            other => other,
        }
    }

    /// Returns the error for an operator that cannot take this kind of value.
    pub fn to_unsupported_error(&self) -> ModelError {
        let description = match self {
            Self::Constant(_) => "a constant",
            Self::Symbolic(_) => "values that depend on the input",
            Self::Reduction(_) | Self::OperandPlusReduction(_) => "a reduction over a row",
            Self::NanMask(_) => "the result of IsNaN",
            Self::Class(_) => "a predicted class",
            Self::LabelledScores(..) => "a map from labels to scores",
        };
        invalid!("the operator is not supported on {description}")
    }
}
