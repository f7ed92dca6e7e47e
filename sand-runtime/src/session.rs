//! A model that is loaded on an executor, and its blocking calls.

use std::path::Path;
use std::sync::Arc;

use sand_driver::{AnyBus, BoardOptions, Boards, DeviceFactory, Precision, Program};
use sand_model::Model;

use crate::{Executor, Predictions, RuntimeError};

/// How a [`Session`] compiles its model, and where it runs. Predictions do not depend on the devices.
#[derive(Clone, Debug)]
pub struct SessionOptions {
    /// How floats are converted to 16-bit words.
    pub precision: Precision,
    /// Opens the devices. The default opens emulated boards.
    pub devices: DeviceFactory,
    /// The number of devices that share the rows of a call, from 1 to [`MAX_BOARDS`](sand_driver::MAX_BOARDS).
    pub device_count: usize,
}

impl Default for SessionOptions {
    fn default() -> Self {
        Self { precision: Precision::Default, devices: DeviceFactory::default(), device_count: 1 }
    }
}

/// A model that is ready to predict. It reuses its buffers from call to call.
#[derive(Debug)]
pub struct Session<E = Boards<AnyBus>> {
    pub(crate) executor: E,
    /// `None` only for a session that was made [`without_model`](Self::without_model).
    pub(crate) model: Option<Arc<Model>>,
    /// The rows of the last call after preprocessing, unless they needed none.
    pub(crate) patterns: Vec<f32>,
    /// The net's outputs for the last call.
    pub(crate) net_outputs: Vec<f32>,
}

impl Session {
    /// Loads a SAND, ONNX or FANN model file onto one device, which the environment variables configure.
    ///
    /// # Errors
    /// If the file is not a model that the board can run, or an environment variable is invalid.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, RuntimeError> {
        let board = BoardOptions::from_environment().map_err(sand_driver::Error::from)?;
        let options = SessionOptions { devices: DeviceFactory::from_environment(&board)?, ..Default::default() };
        Self::new(Model::load(path)?, &options)
    }

    /// Compiles `model`, and loads it onto the devices that `options` describes.
    ///
    /// # Errors
    /// If the net cannot be compiled at this precision, a device cannot be opened, or the net does not fit it.
    pub fn new(model: impl Into<Arc<Model>>, options: &SessionOptions) -> Result<Self, RuntimeError> {
        let model = model.into();
        let program = Program::compile(model.net(), &options.precision)?;
        let mut boards = Boards::open(&options.devices, options.device_count)?;
        boards.load(&program)?;
        Ok(Self::with_executor(model, boards))
    }
}

impl<E> Session<E> {
    /// Creates a session on an `executor` that already holds the net of `model`.
    pub fn with_executor(model: impl Into<Arc<Model>>, executor: E) -> Self {
        Self { executor, model: Some(model.into()), patterns: Vec::new(), net_outputs: Vec::new() }
    }

    /// The model, unless the session holds a bare program or nothing.
    pub fn model(&self) -> Option<&Arc<Model>> {
        self.model.as_ref()
    }

    /// The executor, for its counters and configuration.
    pub fn executor(&self) -> &E {
        &self.executor
    }

    /// The executor, for stepping a board. The caller must not load another net onto it.
    pub fn executor_mut(&mut self) -> &mut E {
        &mut self.executor
    }

    /// Ends the session, and returns its executor.
    pub fn into_executor(self) -> E {
        self.executor
    }
}

impl<E: Executor> Session<E> {
    /// Predicts row-major `rows`, which have a value for each column that the model uses, in the column's own units.
    /// A nominal column takes the index of its category, and NaN is a missing cell.
    ///
    /// # Errors
    /// If `rows` does not consist of whole rows, a cell is invalid or is missing with no fill, or the executor fails.
    pub fn predict(&mut self, rows: &[f32]) -> Result<Predictions<'_>, E::Error> {
        let model = self.model.as_deref().ok_or(RuntimeError::NoModel)?;
        let patterns = preprocess(model, rows, &mut self.patterns)?;
        execute(&mut self.executor, model, patterns, &mut self.net_outputs)
    }

    /// Predicts row-major `patterns` that are already preprocessed, as a table's `Binder` or a `Dataset` gives them.
    ///
    /// # Errors
    /// If `patterns` does not consist of whole patterns, a value is not finite, or the executor fails.
    pub fn predict_patterns(&mut self, patterns: &[f32]) -> Result<Predictions<'_>, E::Error> {
        let model = self.model.as_deref().ok_or(RuntimeError::NoModel)?;
        execute(&mut self.executor, model, patterns, &mut self.net_outputs)
    }
}

/// Returns the net's patterns for `rows`: in `buffer`, or `rows` itself if the model has no preprocessing.
pub(crate) fn preprocess<'a>(
    model: &Model,
    rows: &'a [f32],
    buffer: &'a mut Vec<f32>,
) -> Result<&'a [f32], RuntimeError> {
    let column_count = model.cell_count();
    if !rows.len().is_multiple_of(column_count) {
        return Err(RuntimeError::RowLength { value_count: rows.len(), column_count });
    }
    model.encode(rows, buffer).map_err(RuntimeError::Preprocessing)
}

fn execute<'a, E: Executor>(
    executor: &mut E,
    model: &'a Model,
    patterns: &[f32],
    net_outputs: &'a mut Vec<f32>,
) -> Result<Predictions<'a>, E::Error> {
    net_outputs.resize(patterns.len() / model.net().inputs() * model.net().outputs(), 0.0);
    let counters = executor.execute(patterns, net_outputs)?;
    Ok(Predictions::new(model, net_outputs, counters))
}
