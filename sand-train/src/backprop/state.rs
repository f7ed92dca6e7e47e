//! Serialises a trainer's weights, or its whole mutable state.

use sand_driver::Counters;
use sand_kernels::training::floats;
use sand_spec::Line;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Trainer;
use super::parker::CurvatureAverages;
use crate::TrainError;
use crate::pool::AlignedBuffer;

/// The first bytes of a state. The last of them is the layout version.
const MAGIC: [u8; 8] = *b"SANDBP\0\x01";

/// The start of a state, which checkpoints store. The parameters and their two moments follow it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct StateHeader {
    magic: [u8; 8],
    epoch_count: u64,
    learning_rate: f64,
    loss_limit: f64,
    beta_powers: [f64; 2],
    counters: [u64; 5],
    average_squared_norm: f64,
    average_curvature: f64,
    reserved: [u64; 3],
}

impl Trainer {
    /// Returns a copy of the weights and biases, for [`restore_weights`](Self::restore_weights).
    pub fn save_weights(&self) -> Vec<u8> {
        self.optimizer.parameters.as_bytes().to_vec()
    }

    /// Restores saved weights. The optimizer's moments are not changed.
    ///
    /// # Errors
    /// [`TrainError::Malformed`] if `weights` has the wrong length or values out of range; nothing changes then.
    pub fn restore_weights(&mut self, weights: &[u8]) -> Result<(), TrainError> {
        let is_restored = weights.len() == size_of_val(&self.optimizer.parameters[..])
            && self.replace_parameters(AlignedBuffer::from(weights).lines());
        is_restored.then_some(()).ok_or(TrainError::Malformed("the copy of the weights"))
    }

    /// Returns everything that training has changed, for [`restore_state`](Self::restore_state).
    pub fn save_state(&self) -> Vec<u8> {
        let header = StateHeader {
            magic: MAGIC,
            epoch_count: self.epoch_count,
            learning_rate: self.settings.learning_rate.into(),
            loss_limit: self.loss_limit,
            beta_powers: self.optimizer.beta_powers,
            counters: self.counters.to_array(),
            average_squared_norm: self.curvature_averages.squared_norm,
            average_curvature: self.curvature_averages.curvature,
            reserved: [0; 3],
        };
        let [first, second] = &self.optimizer.moments;
        [header.as_bytes(), self.optimizer.parameters.as_bytes(), first.as_bytes(), second.as_bytes()].concat()
    }

    /// Restores the state of a trainer that was built from the same net, settings and rows. Training then gives the
    /// same bytes as if that trainer had continued.
    ///
    /// # Errors
    /// [`TrainError::Malformed`] if `state` has the wrong length or values out of range; nothing changes then.
    pub fn restore_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        const MALFORMED: TrainError = TrainError::Malformed("the training state");
        let (header, vectors) = StateHeader::read_from_prefix(state).map_err(|_| MALFORMED)?;
        let vectors = AlignedBuffer::from(vectors);
        let line_count = self.plan.parameter_lines();
        let learning_rate = header.learning_rate as f32;
        let is_valid = header.magic == MAGIC
            && header.epoch_count < u64::MAX / 2
            && (learning_rate > 0.0 && learning_rate.is_finite())
            && header.loss_limit >= 0.0
            && header.beta_powers.iter().all(|power| (0.0..=1.0).contains(power))
            && [header.average_squared_norm, header.average_curvature].iter().all(|sum| (0.0..=f64::MAX).contains(sum))
            && vectors.len() == 3 * line_count * size_of::<Line>()
            && floats(vectors.lines()).iter().all(|value| value.is_finite());
        if !(is_valid && self.replace_parameters(&vectors.lines()[..line_count])) {
            return Err(MALFORMED);
        }
        for (moment, stored) in self.optimizer.moments.iter_mut().zip(vectors.lines()[line_count..].chunks(line_count))
        {
            moment.copy_from_slice(stored);
        }
        self.epoch_count = header.epoch_count;
        self.loss_limit = header.loss_limit;
        self.settings.learning_rate = learning_rate;
        self.optimizer.beta_powers = header.beta_powers;
        self.counters = Counters::from_array(header.counters);
        self.curvature_averages =
            CurvatureAverages { squared_norm: header.average_squared_norm, curvature: header.average_curvature };
        self.pass.take_counters();
        Ok(())
    }

    /// Replaces the parameters if they are within range, and returns whether they were.
    fn replace_parameters(&mut self, parameters: &[Line]) -> bool {
        if let Some(split_layer) = &mut self.idle_split_layer {
            split_layer.is_synchronised = false;
        }
        let is_in_range = self.pass.set_parameters(parameters);
        if is_in_range {
            self.optimizer.parameters.copy_from_slice(parameters);
        } else {
            self.pass.set_parameters(&self.optimizer.parameters);
        }
        is_in_range
    }
}
