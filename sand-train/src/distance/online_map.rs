//! Kohonen's online rule: each row in turn moves its winning node and that node's neighbours.

use sand_driver::training::OnlineSomDevice;
use sand_driver::{AnyBus, Isa};

use super::neighbourhood::{Neighbourhood, NeighbourhoodUpdate};
use super::pattern_set::PatternSet;
use super::shuffle_rows;
use crate::{Context, TrainError};

pub(super) const DEFAULT_INITIAL_RATE: f32 = 0.5;
/// The final learning rate, as a fraction of the initial one.
const FINAL_RATE_FRACTION: f64 = 0.02;
/// Number of batches after which the board's scale is recomputed, since the centres may have contracted.
const RESCALE_INTERVAL: usize = 256;

pub(super) struct OnlineMap {
    /// The number of rows whose winners are found before any of them updates the map.
    batch_size: usize,
    pub initial_rate: f64,
    seed: u64,
    board: OnlineSomDevice<AnyBus>,
    isa: Isa,
    pub cycles: u64,
}

impl OnlineMap {
    pub fn new(
        batch_size: usize,
        initial_rate: f32,
        patterns: &PatternSet,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let board = OnlineSomDevice::new(context.devices.open_device()?, patterns.estimate_radius());
        let isa = context.devices.isa();
        Ok(Self { batch_size, initial_rate: initial_rate.into(), seed: context.seed, board, isa, cycles: 0 })
    }

    /// Updates `centres` with every row. Returns the rows' weighted mean distance from their winners.
    pub fn run_epoch(
        &mut self,
        epoch_index: u64,
        epoch_count: u64,
        patterns: &PatternSet,
        neighbourhood: Neighbourhood,
        centres: &mut [f32],
    ) -> Result<f64, TrainError> {
        let order = shuffle_rows(patterns.row_count(), self.seed, epoch_index);
        let get_weight = |row: u32| f64::from(patterns.get_weight(row as usize));
        let total_weight: f64 = order.iter().map(|&row| get_weight(row)).sum();
        let batch_size = self.batch_size.min(order.len());
        let grid = neighbourhood.grid;
        let mut features = Vec::new();
        let mut winners = vec![0; batch_size];
        let mut distances = vec![0.0; batch_size];
        let mut moved_nodes = 0..0;
        let mut loss = 0.0;
        for (batch_index, rows) in order.chunks(batch_size).enumerate() {
            if batch_index.is_multiple_of(RESCALE_INTERVAL) {
                self.board.load(centres, patterns.feature_count())?;
            } else {
                self.board.update_nodes(centres, moved_nodes)?;
            }
            patterns.features.copy_rows(rows.iter().map(|&row| row as usize), &mut features);
            self.cycles +=
                self.board.search(&features, &mut winners[..rows.len()], &mut distances[..rows.len()])?.cycles;

            let progress =
                (epoch_index as f64 + (batch_index * batch_size) as f64 / order.len() as f64) / epoch_count as f64;
            let coefficients = &neighbourhood.compute_coefficients(progress);
            let batch_rate = self.initial_rate * libm::pow(FINAL_RATE_FRACTION, progress);
            moved_nodes = winners[0] as usize..winners[0] as usize;
            for (index, (&row, pattern)) in rows.iter().zip(features.chunks_exact(patterns.feature_count())).enumerate()
            {
                let rate = (batch_rate * get_weight(row) * order.len() as f64 / total_weight).min(1.0) as f32;
                let winner = winners[index] as usize;
                let nodes = self.isa.run(NeighbourhoodUpdate { grid, coefficients, winner, rate, pattern, centres });
                moved_nodes = moved_nodes.start.min(nodes.start)..moved_nodes.end.max(nodes.end);
                loss += get_weight(row) * f64::from(distances[index]);
            }
        }
        Ok(loss / total_weight)
    }
}
