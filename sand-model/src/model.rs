//! A net together with the host's preprocessing, head and decision rule.

use std::path::{Path, PathBuf};

use sand_data::{Preprocessor, Target};
use sand_net::{Activation, Net};
use serde::{Deserialize, Serialize};

use crate::error::{Result, invalid, require};
use crate::head::run_stages;
use crate::{Decision, Head, Real, Stage};

/// The layout of a Kohonen map's nodes, which are numbered row after row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    /// The number of rows of nodes.
    pub rows: usize,
    /// The number of columns of nodes.
    pub columns: usize,
}

/// A net with its preprocessing, head and labels. The constructors check that these are consistent.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    net: Net,
    preprocessor: Option<Preprocessor>,
    fills: Option<Vec<Option<f32>>>,
    head: Head,
    decision: Decision,
    labels: Option<Vec<String>>,
    grid: Option<Grid>,
    training_digest: Option<String>,
    notes: Vec<String>,
    external_files: Vec<PathBuf>,
}

impl Model {
    /// Creates a model whose inputs and outputs are those of `net`.
    pub fn new(net: impl Into<Net>) -> Self {
        let net = net.into();
        let head = Head::default();
        let decision = Decision::default_for(&net, &head);
        Self {
            net,
            preprocessor: None,
            fills: None,
            head,
            decision,
            labels: None,
            grid: None,
            training_digest: None,
            notes: Vec::new(),
            external_files: Vec::new(),
        }
    }

    /// A net that was trained on `preprocessor`'s features and target, with the head and labels that follow from it.
    ///
    /// | Target | Net | Head |
    /// |---|---|---|
    /// | Numbers | MLP, RBF | back to the columns' own units |
    /// | Classes | MLP with a linear last layer | softmax; for a single output, the sigmoid as `1 - p` and `p` |
    /// | Classes | Other MLP, RBF | none; for a single output, `1 - p` and `p` |
    /// | Any | Kohonen map | none, and no labels until [`with_decision`](Self::with_decision) gives them |
    ///
    /// # Errors
    /// If the features or the target of `preprocessor` do not match the net's inputs or outputs.
    pub fn trained(net: impl Into<Net>, preprocessor: Preprocessor) -> Result<Self> {
        let model = Self::new(net);
        let gives_logits = match &model.net {
            Net::Mlp(mlp) => mlp.layers().last().is_some_and(|layer| *layer.activation() == Activation::Identity),
            _ => false,
        };
        let model = match (&preprocessor.target, &model.net) {
            (None, _) | (_, Net::Kohonen(_)) => model,
            (Some(Target::Numeric { columns }), net) => {
                let target_count = columns.len();
                let outputs = net.outputs();
                require!(
                    target_count == outputs,
                    "there are {target_count} target columns for a net with {outputs} outputs"
                );
                let restore = Stage::affine(columns.iter().map(|column| (column.scale, column.offset)));
                model.with_head(Head::new(vec![restore]))?
            }
            (Some(Target::Classes { labels, .. }), net) => {
                let stages = match (net.outputs() == 1 && labels.len() == 2, gives_logits) {
                    (true, true) => vec![Stage::Function(Activation::Sigmoid), Stage::both_classes()],
                    (true, false) => vec![Stage::both_classes()],
                    (false, true) => vec![Stage::Softmax],
                    (false, false) => vec![],
                };
                let head = Head::new(stages);
                let decision = Decision { scores: head.clone(), rule: crate::Rule::Largest };
                model.with_head(head)?.with_decision(decision, Some(labels.clone()))?
            }
        };
        model.with_preprocessor(preprocessor)
    }

    /// Sets the preprocessor. Unlike [`trained`](Self::trained), this leaves the head and the labels unchanged.
    ///
    /// # Errors
    /// If `preprocessor` is invalid, or its feature count differs from the net's input count.
    pub fn with_preprocessor(self, preprocessor: Preprocessor) -> Result<Self> {
        preprocessor.validate().map_err(|error| invalid!("{error}"))?;
        let feature_count = preprocessor.width();
        let inputs = self.input_count();
        require!(
            feature_count == inputs,
            "the preprocessing makes {feature_count} features for a net with {inputs} inputs"
        );
        Ok(Self { preprocessor: Some(preprocessor), ..self })
    }

    /// Sets the value that replaces NaN in each input, or `None` for an input without one.
    ///
    /// # Errors
    /// Unless `fills` has one element for each input, and every value is finite.
    pub fn with_fills(self, fills: Vec<Option<f32>>) -> Result<Self> {
        let is_valid = fills.len() == self.input_count() && fills.iter().flatten().all(|fill| fill.is_finite());
        require!(is_valid, "`fills` must have one element for each input, and every value must be finite");
        Ok(Self { fills: Some(fills), ..self })
    }

    /// Sets the head, and the default decision for it: the largest output, or a threshold on the only one.
    ///
    /// # Errors
    /// If a stage does not match the width of its input, or the labels do not match the new class count.
    pub fn with_head(mut self, head: Head) -> Result<Self> {
        head.validate(self.net.outputs())?;
        let decision = Decision::default_for(&self.net, &head);
        let labels = self.labels.take();
        Self { head, ..self }.with_decision(decision, labels)
    }

    /// Sets the label of each class.
    ///
    /// # Errors
    /// If the number of `labels` differs from the class count.
    pub fn with_labels(self, labels: Vec<String>) -> Result<Self> {
        let decision = self.decision.clone();
        self.with_decision(decision, Some(labels))
    }

    /// Sets the rule that selects a class, and the labels of the classes. Set the head first.
    ///
    /// # Errors
    /// If `decision` does not match the net, or the number of `labels` differs from its class count.
    pub fn with_decision(self, decision: Decision, labels: Option<Vec<String>>) -> Result<Self> {
        decision.validate(&self.net)?;
        if let Some(labels) = &labels {
            let label_count = labels.len();
            let class_count = decision.count_classes(&self.net);
            // A map may have no node for its last classes.
            let is_consistent =
                label_count == class_count || (label_count > class_count && matches!(self.net, Net::Kohonen(_)));
            require!(is_consistent, "there are {label_count} labels for {class_count} classes");
        }
        Ok(Self { decision, labels, ..self })
    }

    /// Sets the layout of a Kohonen map.
    ///
    /// # Errors
    /// Unless the net is a Kohonen map with `grid.rows * grid.columns` nodes.
    pub fn with_grid(self, grid: Grid) -> Result<Self> {
        let Grid { rows, columns } = grid;
        let is_consistent =
            matches!(&self.net, Net::Kohonen(map) if rows.checked_mul(columns) == Some(map.centres().rows()));
        require!(is_consistent, "a grid of {rows} by {columns} needs a Kohonen map with that many nodes");
        Ok(Self { grid: Some(grid), ..self })
    }

    /// The same model with a record of its training rows, in a format that `sand-train` defines.
    pub fn with_training_digest(self, digest: String) -> Self {
        Self { training_digest: Some(digest), ..self }
    }

    /// The record of its training rows, if it has one. Only SAND's own file format stores it.
    pub fn training_digest(&self) -> Option<&str> {
        self.training_digest.as_deref()
    }

    pub(crate) fn with_external_files(self, external_files: Vec<PathBuf>) -> Self {
        Self { external_files, ..self }
    }

    /// The external files from which its weights were read.
    pub fn external_files(&self) -> impl Iterator<Item = &Path> {
        self.external_files.iter().map(PathBuf::as_path)
    }

    pub(crate) fn with_notes(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }

    /// The net, which the board runs.
    pub fn net(&self) -> &Net {
        &self.net
    }

    /// How a table's columns become the net's inputs. Without one, the columns are the inputs, in order.
    pub fn preprocessor(&self) -> Option<&Preprocessor> {
        self.preprocessor.as_ref()
    }

    /// The value with which an imported model's imputer replaces NaN in each input.
    pub fn fills(&self) -> Option<&[Option<f32>]> {
        self.fills.as_deref()
    }

    /// The stages that the host applies to the net's outputs; see [`apply_head`](Self::apply_head).
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The rule that selects a class; see [`classify`](Self::classify).
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The label of each class, if the model predicts labels.
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// A Kohonen map's layout.
    pub fn grid(&self) -> Option<Grid> {
        self.grid
    }

    /// The importer's notes to the user on its assumptions and omissions. They are not saved.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The length of a pattern.
    pub fn input_count(&self) -> usize {
        self.net.inputs()
    }

    /// The length of a result, after the head.
    pub fn output_count(&self) -> usize {
        self.head.count_outputs(self.net.outputs())
    }

    /// The number of classes that [`classify`](Self::classify) chooses from.
    pub fn class_count(&self) -> usize {
        self.labels.as_ref().map_or_else(|| self.decision.count_classes(&self.net), Vec::len)
    }

    /// Replaces each NaN in rows of patterns with its input's [fill](Self::fills), where it has one.
    pub fn fill_missing(&self, patterns: &mut [f32]) {
        for (value, fill) in patterns.iter_mut().zip(self.fills.iter().flatten().cycle()) {
            if value.is_nan() {
                *value = fill.unwrap_or(*value);
            }
        }
    }

    /// Turns rows of the net's outputs into rows of the model's. Only a thread's first rows allocate.
    ///
    /// # Panics
    /// If the two slices do not hold the same number of whole rows.
    pub fn apply_head<T: Real, U: Real>(&self, net_outputs: &[T], outputs: &mut [U]) {
        let net_output_count = self.net.outputs();
        let output_count = self.output_count();
        let rows = net_outputs.len() / net_output_count;
        assert_eq!(
            (net_outputs.len(), outputs.len()),
            (rows * net_output_count, rows * output_count),
            "`net_outputs` and `outputs` must have the same row count"
        );
        if self.head.stages().is_empty() {
            return outputs.iter_mut().zip(net_outputs).for_each(|(output, &value)| *output = U::nearest(value.into()));
        }
        for (row, results) in net_outputs.chunks_exact(net_output_count).zip(outputs.chunks_exact_mut(output_count)) {
            run_stages(self.head.stages(), row, |values| {
                results.iter_mut().zip(values).for_each(|(result, &value)| *result = U::nearest(value));
            });
        }
    }

    /// The class for one row of the **net's** outputs, taken before the head. Every model has one: without labels it
    /// is the largest output, the half of its range that a single output lies in, or a map's winning node.
    pub fn classify<T: Real>(&self, net_outputs: &[T]) -> usize {
        self.decision.classify(net_outputs)
    }

    /// The signed margin of the second of two classes for one row of the net's outputs, by which rows can be ranked.
    /// `None` for a Kohonen map, or for more than two classes.
    pub fn margin<T: Real>(&self, net_outputs: &[T]) -> Option<f64> {
        self.decision.compute_margin(net_outputs)
    }

    /// The label of the class that [`classify`](Self::classify) picks.
    pub fn label<T: Real>(&self, net_outputs: &[T]) -> Option<&str> {
        Some(&self.labels.as_ref()?[self.classify(net_outputs)])
    }

    /// The float reference: the model's outputs for one pattern, which any preprocessor has already encoded.
    pub fn evaluate(&self, pattern: &[f32]) -> Vec<f64> {
        let mut pattern = pattern.to_vec();
        self.fill_missing(&mut pattern);
        run_stages(self.head.stages(), &self.net.evaluate(&pattern), <[f64]>::to_vec)
    }
}
