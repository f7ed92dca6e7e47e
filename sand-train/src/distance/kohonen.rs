//! Kohonen maps: their defaults, and batch or online training as a [`TrainingAlgorithm`].

use sand_data::Preprocessor;
use sand_driver::Isa;
use sand_model::{Grid, Model};
use sand_net::{Kohonen, Matrix, Net, NetError};

use super::neighbourhood::{FINAL_RADIUS, GaussianBlur, Neighbourhood};
use super::online_map::{DEFAULT_INITIAL_RATE, OnlineMap};
use super::reductions::Reduction;
use super::shards::ReductionSession;
use super::{INITIALISATION_STREAM, shuffle_rows};
use crate::TrainError;
use crate::backprop::{Batch, ExampleSource, Settings};
use crate::encoding::{decode, encode};
use crate::training::algorithm::{TrainingAlgorithm, TrainingInputs};

/// The initial neighbourhood radius, in nodes, of a map that is already ordered.
const FINE_TUNING_RADIUS: f64 = 1.5;
const DEFAULT_BATCH_EPOCH_COUNT: u64 = 50;
/// By default, an online map sees this many rows for each node.
const ONLINE_ROWS_PER_NODE: usize = 100;

pub(crate) struct MapTraining {
    neighbourhood: Neighbourhood,
    /// Each node's centre, row-major.
    centres: Vec<f32>,
    epoch_count: u64,
    /// `None` in batch mode.
    online_map: Option<OnlineMap>,
    training: ReductionSession,
    validation: Option<ReductionSession>,
    isa: Isa,
}

/// Returns the most nearly square grid of exactly `node_count` nodes.
fn factorise_grid(node_count: usize) -> Grid {
    let rows = (1..=node_count.isqrt()).rfind(|&rows| node_count.is_multiple_of(rows)).unwrap_or(1);
    Grid { rows, columns: node_count / rows }
}

impl MapTraining {
    /// `initial_grid` is the layout of the initial model, if it has one.
    pub fn new(inputs: TrainingInputs, initial_grid: Option<Grid>) -> Result<Self, TrainError> {
        let TrainingInputs { recipe, initial_net, training, validation, pool, context, .. } = inputs;
        let row_count = training.row_count();
        let input_count = training.feature_count();
        let grid = match (&initial_net, recipe.hidden.as_deref()) {
            (Some(net), _) => initial_grid.unwrap_or(factorise_grid(net.sizes()[1])),
            (_, Some(&[node_count])) => {
                Matrix::checked_len(node_count, input_count).map(|_| factorise_grid(node_count))?
            }
            (_, Some(&[rows, columns])) => Grid { rows, columns },
            // The common heuristic of five times the square root of the row count.
            _ => factorise_grid((5 * row_count.isqrt()).isqrt().clamp(2, 32).pow(2)),
        };
        recipe.hidden = Some(vec![grid.rows, grid.columns]);
        let node_count = Matrix::checked_len(grid.rows.saturating_mul(grid.columns), input_count)? / input_count;
        let training = ReductionSession::open(training, pool, &context.devices)?;
        let mut centres = Vec::new();
        let initial_radius = if let Some(Net::Kohonen(map)) = &initial_net {
            centres.extend_from_slice(map.centres().values());
            FINE_TUNING_RADIUS
        } else {
            let rows =
                shuffle_rows(row_count, context.seed, INITIALISATION_STREAM).into_iter().cycle().take(node_count);
            training.patterns().features.copy_rows(rows.map(|row| row as usize), &mut centres);
            (grid.rows.max(grid.columns) as f64 / 2.0).max(FINAL_RADIUS)
        };
        let online_map = match recipe.batch.get_or_insert(Batch::All) {
            &mut Batch::Rows(batch_size) => {
                let initial_rate = *recipe.learning_rate.get_or_insert(DEFAULT_INITIAL_RATE);
                Some(OnlineMap::new(batch_size, initial_rate, training.patterns(), context)?)
            }
            Batch::All => None,
        };
        let default_epoch_count = match online_map {
            Some(_) => (ONLINE_ROWS_PER_NODE * node_count).div_ceil(row_count).clamp(2, 200) as u64,
            None => DEFAULT_BATCH_EPOCH_COUNT,
        };
        Ok(Self {
            neighbourhood: Neighbourhood { grid, initial_radius },
            centres,
            epoch_count: *recipe.epochs.get_or_insert(default_epoch_count),
            online_map,
            training,
            validation: validation.map(|subset| ReductionSession::open(subset, pool, &context.devices)).transpose()?,
            isa: context.devices.isa(),
        })
    }

    fn build_net(&self) -> Result<Net, NetError> {
        let input_count = self.training.patterns().feature_count();
        Ok(Kohonen::new(Matrix::new(self.centres.len() / input_count, input_count, self.centres.clone())?).into())
    }

    /// Sets each node to the mean of all rows, weighted by the neighbourhood of their winners.
    fn run_batch_epoch(&mut self, epoch_index: u64) -> Result<f64, TrainError> {
        let clusters = self.training.reduce(Reduction::ClusterSums, self.build_net()?, None)?;
        let input_count = self.training.patterns().feature_count();
        let coefficients = &self.neighbourhood.compute_coefficients((epoch_index + 1) as f64 / self.epoch_count as f64);
        let values = clusters.values.iter().map(|&sum| sum as f32).collect();
        let blurred = self.isa.run(GaussianBlur { grid: self.neighbourhood.grid, coefficients, values });
        for (centre, sums) in self.centres.chunks_mut(input_count).zip(blurred.chunks(input_count + 2)) {
            let weight = sums[input_count];
            if weight > 1e-30 {
                centre.iter_mut().zip(sums).for_each(|(value, sum)| *value = sum / weight);
            }
        }
        Ok(clusters.loss)
    }
}

impl TrainingAlgorithm for MapTraining {
    fn settings(&self) -> Option<Settings> {
        None
    }

    fn run_epoch(&mut self, epoch_index: u64) -> Result<f64, TrainError> {
        let Some(map) = &mut self.online_map else { return self.run_batch_epoch(epoch_index) };
        map.run_epoch(epoch_index, self.epoch_count, self.training.patterns(), self.neighbourhood, &mut self.centres)
    }

    fn compute_training_loss(&mut self) -> Result<f64, TrainError> {
        Ok(self.training.reduce(Reduction::ClusterSums, self.build_net()?, None)?.loss)
    }

    fn compute_validation_loss(&mut self) -> Result<Option<f64>, TrainError> {
        let net = self.validation.is_some().then(|| self.build_net()).transpose()?;
        let inputs = self.validation.as_mut().zip(net);
        inputs.map(|(session, net)| Ok(session.reduce(Reduction::ClusterSums, net, None)?.loss)).transpose()
    }

    fn scale_learning_rate(&mut self, factor: f32) -> Result<(), TrainError> {
        self.online_map.iter_mut().for_each(|map| map.initial_rate *= f64::from(factor));
        Ok(())
    }

    fn save_weights(&self) -> Vec<u8> {
        encode(&self.centres)
    }

    fn restore_weights(&mut self, weights: &[u8]) -> Result<(), TrainError> {
        let centres: Vec<f32> = decode(weights, "the checkpoint")?;
        (centres.len() == self.centres.len())
            .then(|| self.centres = centres)
            .ok_or(TrainError::Malformed("the checkpoint"))
    }

    fn save_state(&self) -> Vec<u8> {
        self.save_weights()
    }

    fn restore_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        self.restore_weights(state)
    }

    fn build_model(&self, preprocessor: Preprocessor) -> Result<Model, TrainError> {
        Ok(Model::trained(self.build_net()?, preprocessor)?.with_grid(self.neighbourhood.grid)?)
    }

    fn cycles(&self) -> u64 {
        let online_cycles = self.online_map.as_ref().map_or(0, |map| map.cycles);
        online_cycles + self.training.cycles + self.validation.as_ref().map_or(0, |session| session.cycles)
    }

    fn remote_worker_count(&self) -> usize {
        self.training.remote_worker_count()
    }
}
