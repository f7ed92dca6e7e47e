//! The model that monitors show, built in or written in CONNECT, and its predictions.

use std::sync::Arc;

use sand_connect::{Model as SimulatorModel, Monitor, OutputKind};
use sand_data::{Preprocessor, Target};
use sand_model::Model;
use sand_net::{Matrix, Net};
use sand_runtime::{Session, SessionOptions};

use crate::error::{Result, reject};

/// A copy of a model in training.
pub enum MonitoredModel {
    /// A built-in net, which runs on an emulated board.
    Net(Arc<Model>),
    /// A simulator, which runs in the interpreter.
    Simulator(Box<SimulatorModel>),
}

/// A model's predictions for some rows.
#[derive(Default)]
pub(super) struct SamplePredictions {
    /// The class index of each row; empty unless the model predicts classes.
    pub classes: Vec<usize>,
    /// Row-major: each class's score, or each target's value in its own units. Empty if the model gives neither.
    outputs: Vec<f64>,
    row_count: usize,
}

impl SamplePredictions {
    /// The value of the output at `output_index` in each row.
    pub fn get_column(&self, output_index: usize) -> impl Iterator<Item = f64> {
        self.outputs.iter().copied().skip(output_index).step_by((self.outputs.len() / self.row_count).max(1))
    }
}

impl MonitoredModel {
    /// Copies a simulator's `model`, because even applying one may change it.
    pub fn copy_simulator(model: &SimulatorModel) -> Result<Self> {
        Ok(Self::Simulator(Box::new(SimulatorModel::load(model.simulator(), &model.save(), &Default::default())?)))
    }

    /// The contents of its model or state file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Net(model) => Ok(model.to_bytes()?),
            Self::Simulator(model) => Ok(model.save()),
        }
    }

    /// How a table's rows become its inputs. Fails for a model that was not trained by SAND.
    pub fn get_preprocessor(&self) -> Result<&Preprocessor> {
        match self {
            Self::Net(model) => model.preprocessor().map_or_else(|| reject("the model has no column names"), Ok),
            Self::Simulator(model) => Ok(model.preprocessor()),
        }
    }

    /// Predicts the row-major, preprocessed `features`, which must hold at least one row.
    pub(super) fn predict(&mut self, features: &[f32]) -> Result<SamplePredictions> {
        let row_count = features.len() / self.get_preprocessor()?.width();
        let mut result = SamplePredictions { row_count, ..Default::default() };
        match self {
            Self::Net(model) => {
                let mut session = Session::new(model.clone(), &SessionOptions::default())?;
                let predictions = session.predict_patterns(features)?;
                if !matches!(model.net(), Net::Kohonen(_)) {
                    result.outputs = predictions.outputs();
                }
                if model.labels().is_some() {
                    result.classes = predictions.classes().collect();
                }
            }
            Self::Simulator(model) => {
                let output_kind = model.simulator().output_kind();
                let target = model.preprocessor().target.clone();
                model.apply(features, |outputs| {
                    result.classes.extend(SimulatorModel::select_class(output_kind, target.as_ref(), outputs));
                    match (output_kind, &target) {
                        (OutputKind::Targets, Some(Target::Numeric { columns })) => {
                            let pairs = columns.iter().zip(outputs);
                            result.outputs.extend(pairs.map(|(column, &output)| column.restore(output as f32)));
                        }
                        (OutputKind::Targets, _) => result.outputs.extend(outputs),
                        _ => {}
                    }
                })?;
            }
        }
        Ok(result)
    }
}

/// The vector member of a simulator's layer that a monitor names.
pub(super) struct LayerMember {
    /// A row for each unit, padded with zeros to the longest.
    pub matrix: Matrix,
    /// The layer's dimensions.
    pub extents: Vec<usize>,
}

impl LayerMember {
    pub fn read(model: &mut SimulatorModel, monitor: &Monitor) -> Result<Self> {
        let array = model.network().array(monitor.member.as_deref().unwrap_or_default())?;
        let unit_count = array.lengths.len();
        let column_count = array.lengths.iter().copied().max().unwrap_or(0);
        let mut values = vec![0.0; Matrix::checked_len(unit_count, column_count)?];
        let mut remaining_values = array.values.iter();
        for (row, &length) in values.chunks_exact_mut(column_count.max(1)).zip(&array.lengths) {
            row[..length].iter_mut().zip(&mut remaining_values).for_each(|(cell, &value)| *cell = value as f32);
        }
        Ok(Self { matrix: Matrix::new(unit_count, column_count, values)?, extents: array.extents })
    }
}

/// The caption of the weight layer at `layer_index` of `net`.
pub(super) fn get_layer_name(net: &Net, layer_index: usize) -> String {
    let layer_count = net.sizes().len() - 1;
    match net {
        Net::Kohonen(_) => "Nodes".into(),
        _ if layer_index + 1 == layer_count => "Outputs".into(),
        Net::Rbf(_) => "Gaussian units".into(),
        _ if layer_count == 2 => "Hidden layer".into(),
        _ => format!("Hidden layer {}", layer_index + 1),
    }
}
