//! A session on a single device: replacing its net, and non-blocking calls.

use std::sync::Arc;

use sand_driver::{AnyBus, Counters, Device, Program};
use sand_model::Model;
use sand_spec::Bus;

use crate::session::preprocess;
use crate::{Predictions, RuntimeError, Session};

impl Session<Device<AnyBus>> {
    /// Copies the session and its whole board, submitted rows included.
    ///
    /// # Errors
    /// If the board is not emulated, or there is no memory for the copy.
    pub fn try_clone(&self) -> Result<Self, RuntimeError> {
        Ok(Self { model: self.model.clone(), ..Self::without_model(self.executor.try_clone()?) })
    }
}

impl<B: Bus> Session<Device<B>> {
    /// Creates a session on a `device` that holds a bare program, or nothing until [`load`](Self::load) is called.
    pub fn without_model(device: Device<B>) -> Self {
        Self { executor: device, model: None, patterns: Vec::new(), net_outputs: Vec::new() }
    }

    /// Replaces the net with `program`, and discards submitted results. `program` must be compiled from the net of
    /// `model`. Without a model, rows are the program's patterns and outputs are its results.
    ///
    /// # Errors
    /// If the program does not fit the device, which then keeps its previous net.
    pub fn load(&mut self, program: &Program, model: Option<Arc<Model>>) -> Result<(), RuntimeError> {
        self.executor.load(program)?;
        self.model = model;
        Ok(())
    }

    /// Starts the net on `rows`, which are as for [`predict`](Self::predict) and are not read after this returns.
    ///
    /// # Errors
    /// As [`predict`](Self::predict). Earlier results are discarded even then.
    #[inline]
    pub fn submit(&mut self, rows: &[f32]) -> Result<(), RuntimeError> {
        self.executor.abandon();
        let patterns = match &self.model {
            Some(model) => preprocess(model, rows, &mut self.patterns)?,
            None => rows,
        };
        Ok(self.executor.submit(patterns)?)
    }

    /// Advances the device. Returns the predictions for the submitted rows, or `None` while it is busy.
    ///
    /// # Errors
    /// If the session has no model, nothing is submitted, or the device fails.
    #[inline]
    pub fn poll(&mut self) -> Result<Option<Predictions<'_>>, RuntimeError> {
        let row_count = self.executor.submitted().ok_or(sand_driver::Error::NothingApplied)?;
        let model = self.model.as_deref().ok_or(RuntimeError::NoModel)?;
        self.net_outputs.resize(row_count * model.net().outputs(), 0.0);
        let counters = self.executor.poll(&mut self.net_outputs)?;
        Ok(counters.map(|counters| Predictions::new(model, &self.net_outputs, counters)))
    }

    /// Advances the device. Once it has finished, fills `outputs` and returns the call's counters. A bare program's
    /// results are decoded straight into `outputs`.
    ///
    /// # Errors
    /// If nothing is submitted, the length of `outputs` does not match the submitted rows, or the device fails.
    #[inline]
    pub fn poll_outputs(&mut self, outputs: &mut [f32]) -> Result<Option<Counters>, RuntimeError> {
        if self.model.is_none() {
            return Ok(self.executor.poll(outputs)?);
        }
        let Some(predictions) = self.poll()? else { return Ok(None) };
        let row_count = predictions.row_count();
        let output_count = predictions.output_count();
        if outputs.len() != row_count * output_count {
            return Err(RuntimeError::OutputLength { actual: outputs.len(), row_count, output_count });
        }
        predictions.write_outputs(outputs);
        Ok(Some(predictions.counters()))
    }
}
