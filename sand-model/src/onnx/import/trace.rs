//! Records the operations that a graph applies to one row, as a tree of entries rooted at the model's input.

use std::rc::Rc;

use sand_net::{Activation, Binary, MAX_WIDTH, Step, Term, Unary};

use super::affine_split::split_term;
use super::batch::BatchLayout;
use super::element_type::ElementType;
use super::tensor::{Tensor, TensorView, count_elements};
use super::value::{SymbolicTensor, Value};
use crate::chain::{Budget, Operation, SparseAffine, TracedOperation, WeightMatrix};
use crate::error::{NodeOrigin, Result, invalid, require};
use crate::{ModelError, Stage};

/// The index of the entry whose results are the model's inputs.
pub(super) const ROOT_ENTRY: usize = 0;
/// The number of an entry's most recent children that are searched for a duplicate of a new operation.
const DEDUPLICATION_WINDOW: usize = 16;
/// The maximum number of entries over which parallel branches are merged.
const MAX_BRANCH_DEPTH: usize = 64;

struct TraceEntry {
    parent: usize,
    traced: TracedOperation,
    /// The number of results for each row.
    width: usize,
    children: Vec<usize>,
}

pub(super) struct Trace {
    /// The number of rows in the traced batch.
    pub row_count: usize,
    /// The graph's fixed batch size, if it is traced with a smaller `row_count`.
    pub substituted_row_count: Option<usize>,
    /// Whether a node has read the shape of a tensor that depends on the input, and with it `row_count`.
    pub has_read_shape: bool,
    pub budget: Budget,
    /// The node that is being imported.
    pub origin: Rc<NodeOrigin>,
    /// For each model input, the value that replaces NaN.
    pub fills: Vec<Option<f32>>,
    pub notes: Vec<String>,
    /// A running checksum of the traced operations' coefficients.
    pub checksum: crc32fast::Hasher,
    entries: Vec<TraceEntry>,
}

impl Trace {
    pub fn new(row_count: usize, input_count: usize, budget: Budget) -> Result<Self> {
        require!(
            (1..=MAX_WIDTH).contains(&input_count),
            "the model has {input_count} inputs; it must have from 1 to {MAX_WIDTH}"
        );
        let traced = Operation::Function(Activation::Identity).into();
        Ok(Self {
            row_count,
            substituted_row_count: None,
            has_read_shape: false,
            budget,
            origin: Rc::default(),
            fills: vec![None; input_count],
            notes: Vec::new(),
            checksum: crc32fast::Hasher::new(),
            entries: vec![TraceEntry { parent: ROOT_ENTRY, traced, width: input_count, children: Vec::new() }],
        })
    }

    /// Returns the results of `entry` as a matrix with the batch axis first.
    pub fn get_results(&self, entry: usize, element_type: ElementType) -> SymbolicTensor {
        let width = self.entries[entry].width;
        let layout = BatchLayout { row_count: self.row_count, row_stride: width };
        SymbolicTensor { shape: vec![self.row_count, width], layout, element_type, base: entry, term: Term::input() }
    }

    /// Returns the number of elements that each row has in `tensor`.
    pub fn get_width(&self, tensor: &SymbolicTensor) -> usize {
        self.entries[tensor.base].width
    }

    pub fn get_operation(&self, entry: usize) -> &Operation {
        &self.entries[entry].traced.operation
    }

    /// Whether `tensor` ends in a function whose range is non-negative.
    pub fn is_non_negative(&self, tensor: &SymbolicTensor) -> bool {
        let is_non_negative_constant =
            |step: usize| matches!(tensor.term.steps()[step], Step::Constant(value) if value >= 0.0);
        match tensor.term.result() {
            Step::Unary(Unary::Abs | Unary::Exp | Unary::Sigmoid | Unary::Softplus | Unary::Sqrt, _) => true,
            Step::Binary(Binary::Max, a, b) => is_non_negative_constant(a) || is_non_negative_constant(b),
            Step::Input => matches!(
                self.get_operation(tensor.base),
                Operation::Function(Activation::Relu | Activation::Sigmoid)
                    | Operation::Stage(Stage::Softmax | Stage::Function(Activation::Sigmoid))
            ),
            _ => tensor.is_comparison(),
        }
    }

    /// Returns the indices of the entries after the root up to and including `last_entry`.
    pub fn get_path(&self, last_entry: usize) -> Vec<usize> {
        let ancestors = std::iter::successors(Some(last_entry), |&entry| Some(self.entries[entry].parent));
        let mut path: Vec<usize> = ancestors.take_while(|&entry| entry != ROOT_ENTRY).collect();
        path.reverse();
        path
    }

    pub fn get_chain(&self, path: &[usize]) -> Vec<TracedOperation> {
        path.iter().map(|&entry| self.entries[entry].traced.clone()).collect()
    }

    /// Returns the entry that applies `operation` to the results of `parent`, adding it unless it exists.
    fn push_entry(&mut self, parent: usize, operation: Operation) -> Result<usize> {
        let input_count = self.entries[parent].width;
        let width = match &operation {
            Operation::Function(Activation::Identity) => return Ok(parent),
            Operation::Affine(affine) if affine.is_identity(input_count) => return Ok(parent),
            Operation::Affine(affine) => self.budget.charge(affine.get_cost()).map(|_| affine.get_width())?,
            Operation::Dense(weights) => weights.get_unit_count(),
            _ => input_count,
        };
        require!((1..=MAX_WIDTH).contains(&width), "the result has {width} values a row; expected 1 to {MAX_WIDTH}");
        operation.visit_coefficients(|coefficient| self.checksum.update(&coefficient.to_le_bytes()));
        let mut siblings = self.entries[parent].children.iter().rev().take(DEDUPLICATION_WINDOW);
        if let Some(&duplicate) = siblings.find(|&&sibling| *self.get_operation(sibling) == operation) {
            return Ok(duplicate);
        }
        let entry = self.entries.len();
        let traced = TracedOperation { operation, origin: self.origin.clone() };
        self.entries[parent].children.push(entry);
        self.entries.push(TraceEntry { parent, traced, width, children: Vec::new() });
        Ok(entry)
    }

    /// Turns the term of `tensor` into entries, and returns the entry whose results are the tensor's elements.
    pub fn materialize_term(&mut self, tensor: &SymbolicTensor) -> Result<usize> {
        self.budget.charge(4 * tensor.term.steps().len().pow(2))?;
        let split = split_term(&tensor.term)?;
        let width = self.get_width(tensor);
        let to_operation =
            |scaling| Operation::Affine(SparseAffine::from_scalings(std::iter::repeat_n(scaling, width)));
        (split.input_scalings.into_iter().map(to_operation))
            .chain([Operation::Function(split.function)])
            .chain(split.output_scalings.into_iter().map(to_operation))
            .try_fold(tensor.base, |entry, operation| self.push_entry(entry, operation))
    }

    /// Applies `operation` to each row. If it changes the width, the caller must update the result's shape and layout.
    pub fn apply_operation(&mut self, tensor: &SymbolicTensor, operation: Operation) -> Result<SymbolicTensor> {
        let parent = self.materialize_term(tensor)?;
        Ok(SymbolicTensor { base: self.push_entry(parent, operation)?, ..tensor.with_term(Term::input()) })
    }

    /// Returns the last entry at or before `entry` that is not affine, and the composed map from it to `entry`.
    pub fn collapse_affine_entries(&self, mut entry: usize) -> Result<(usize, SparseAffine)> {
        let mut composed = SparseAffine::from_selection(0..self.budget.charge(self.entries[entry].width)?);
        while let Operation::Affine(affine) = self.get_operation(entry) {
            composed = affine.then(&composed, &self.budget)?;
            entry = self.entries[entry].parent;
        }
        Ok((entry, composed))
    }

    /// Concatenates the rows of `tensors`, which must be parallel branches with the same sequence of layer kinds.
    pub fn concatenate_rows(&mut self, tensors: &[&SymbolicTensor]) -> Result<SymbolicTensor> {
        let entries: Vec<usize> = tensors.iter().map(|tensor| self.materialize_term(tensor)).collect::<Result<_>>()?;
        let entry = self.concatenate_entries(&entries, MAX_BRANCH_DEPTH)?;
        Ok(self.get_results(entry, tensors[0].element_type.clone()))
    }

    fn concatenate_entries(&mut self, entries: &[usize], remaining_depth: usize) -> Result<usize> {
        let mut branches = Vec::new();
        let mut branch_offsets = vec![0];
        let mut combinations = Vec::new();
        for &entry in entries {
            let (branch, affine) = self.collapse_affine_entries(entry)?;
            self.budget.charge(branches.len())?;
            let branch_index = branches.iter().position(|&known| known == branch).unwrap_or_else(|| {
                branch_offsets.push(branch_offsets[branches.len()] + self.entries[branch].width);
                branches.push(branch);
                branches.len() - 1
            });
            for mut combination in affine.0 {
                combination.terms.iter_mut().for_each(|(source, _)| *source += branch_offsets[branch_index]);
                combinations.push(combination);
            }
            require!(combinations.len() <= MAX_WIDTH, "the result has more than {MAX_WIDTH} values a row");
        }
        let parent = if let [only] = branches[..] { only } else { self.merge_branches(&branches, remaining_depth)? };
        self.push_entry(parent, Operation::Affine(SparseAffine(combinations)))
    }

    /// Returns one entry that computes all of `branches`: the same function each, or a matrix product each.
    fn merge_branches(&mut self, branches: &[usize], remaining_depth: usize) -> Result<usize> {
        let skip_connection_error = || {
            invalid!("it combines values from different layers, as a skip connection does; the board runs one chain")
        };
        if remaining_depth == 0 || branches.contains(&ROOT_ENTRY) {
            return Err(skip_connection_error());
        }
        let operations: Vec<&Operation> = branches.iter().map(|&branch| self.get_operation(branch)).collect();
        let is_elementwise = matches!(operations[0], Operation::Function(_) | Operation::Stage(Stage::Function(_)));
        let merged = if is_elementwise && operations.windows(2).all(|pair| pair[0] == pair[1]) {
            operations[0].clone()
        } else {
            let blocks = operations.iter().map(|operation| match operation {
                Operation::Dense(weights) => Ok(weights.as_ref()),
                _ => Err(skip_connection_error()),
            });
            let blocks = blocks.collect::<Result<Vec<_>>>()?;
            Operation::Dense(Rc::new(WeightMatrix::from_diagonal_blocks(&blocks, &self.budget)?))
        };
        let parents: Vec<usize> = branches.iter().map(|&branch| self.entries[branch].parent).collect();
        let parent = self.concatenate_entries(&parents, remaining_depth - 1)?;
        self.push_entry(parent, merged)
    }

    /// Returns the elements of `value` at `indices`, in `shape`.
    ///
    /// # Errors
    /// [`ModelError::MixesRows`] unless every row keeps the same columns.
    pub fn gather_elements(&mut self, value: &Value, indices: &[usize], shape: Vec<usize>) -> Result<Value> {
        count_elements(&shape)?;
        if let Value::Constant(tensor) = value {
            let values = indices.iter().map(|&index| tensor.values[index]).collect();
            return Ok(Value::Constant(Tensor::new(shape, values, tensor.element_type.clone())));
        }
        let tensor = value.as_symbolic()?;
        if indices.is_empty() {
            let keeps_batch_axis = self.row_count == 1 || shape.contains(&self.row_count);
            let empty = Value::Constant(Tensor::new(shape, Vec::new(), tensor.element_type.clone()));
            return if keeps_batch_axis { Ok(empty) } else { Err(ModelError::MixesRows) };
        }
        let layout = tensor.layout.derive_layout(indices)?;
        let columns: Vec<usize> = indices.iter().map(|&index| tensor.layout.get_column(index)).collect();
        let columns = layout.extract_common_row(&columns)?;
        require!(columns.len() <= MAX_WIDTH, "the result has more than {MAX_WIDTH} values a row");
        let selected = if columns.iter().copied().eq(0..self.get_width(tensor)) {
            tensor.clone()
        } else {
            self.apply_operation(tensor, Operation::Affine(SparseAffine::from_selection(columns)))?
        };
        Ok(Value::Symbolic(SymbolicTensor { shape, layout, ..selected }))
    }

    /// Broadcasts `value` to `shape`, with which its own shape must be compatible.
    pub fn broadcast_value(&mut self, value: &Value, shape: &[usize]) -> Result<Value> {
        if count_elements(value.get_shape()?)? == count_elements(shape)? {
            return Ok(value.with_shape(shape.to_vec()));
        }
        let indices = TensorView::broadcast(value.get_shape()?, shape, &self.budget)?.list_indices(&self.budget)?;
        self.gather_elements(value, &indices, shape.to_vec())
    }
}
