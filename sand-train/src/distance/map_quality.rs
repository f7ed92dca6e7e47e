//! Evaluates a trained map on a table: its errors, its U-matrix and its nodes' classes.

use std::collections::BTreeMap;

use sand_data::{Examples, Targets};
use sand_driver::{AnyBus, Device, DeviceFactory, Precision, Program, Results};
use sand_model::{Grid, Model, Rule};
use sand_net::{Kohonen, Matrix, Net};
use serde::Serialize;

use super::pattern_set::PatternSet;
use crate::training::example_subset::ExampleSubset;
use crate::{ClassWeights, TrainError, TrainingSet};

/// How well a map fits some rows. Rows count by their weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct MapQuality {
    /// The mean distance from a row to its winner, in standardised units.
    pub quantisation_error: f64,
    /// The fraction of rows whose two nearest nodes are not adjacent on the grid, even diagonally.
    pub topographic_error: f64,
}

#[derive(Clone, Copy)]
struct Winner {
    node: usize,
    distance: f32,
}

/// A trained map, and a board to search it on.
struct MapSearch<'a> {
    centres: &'a Matrix,
    grid: Grid,
    device: Device<AnyBus>,
}

impl<'a> MapSearch<'a> {
    /// Returns the search and the encoded rows of `set`, or `None` unless `model` is a trained map.
    fn open(
        model: &'a Model,
        set: &TrainingSet,
        devices: &DeviceFactory,
    ) -> Result<Option<(Self, PatternSet)>, TrainError> {
        let (Net::Kohonen(map), Some(grid), Some(preprocessor)) = (model.net(), model.grid(), model.preprocessor())
        else {
            return Ok(None);
        };
        let patterns =
            PatternSet::load(&ExampleSubset { set, preprocessor, class_factors: None }, preprocessor.width())?;
        Ok(Some((Self { centres: map.centres(), grid, device: devices.open_device()? }, patterns)))
    }

    /// Returns each pattern's nearest node among `nodes`.
    fn find_winners(&mut self, nodes: &[usize], patterns: &PatternSet) -> Result<Vec<Winner>, TrainError> {
        let input_count = patterns.feature_count();
        let centres = nodes.iter().flat_map(|node| &self.centres.values()[node * input_count..][..input_count]);
        let map = Kohonen::new(Matrix::new(nodes.len(), input_count, centres.copied().collect())?);
        self.device.load(&Program::compile(&map.into(), &Precision::Default)?)?;
        let mut indices = vec![0; patterns.row_count()];
        let mut distances = vec![0.0; patterns.row_count()];
        let mut buffer = Vec::new();
        for rows in patterns.divide_into_chunks(0..patterns.row_count()) {
            let results = Results::Winners(&mut indices[rows.clone()], Some(&mut distances[rows.clone()]));
            self.device.apply(patterns.features.read_range(rows, &mut buffer), results)?;
        }
        Ok(indices
            .iter()
            .zip(distances)
            .map(|(&index, distance)| Winner { node: nodes[index as usize], distance })
            .collect())
    }
}

/// Returns the Chebyshev distance between two nodes on `grid`.
fn measure_grid_distance(grid: Grid, a: usize, b: usize) -> usize {
    (a / grid.columns).abs_diff(b / grid.columns).max((a % grid.columns).abs_diff(b % grid.columns))
}

impl MapQuality {
    /// Measures `model` on `set`, with a board from `devices`. Returns `None` unless it is a trained map.
    ///
    /// # Errors
    /// If the rows cannot be encoded, or the board fails.
    pub fn measure(model: &Model, set: &TrainingSet, devices: &DeviceFactory) -> Result<Option<Self>, TrainError> {
        let Some((mut search, patterns)) = MapSearch::open(model, set, devices)? else { return Ok(None) };
        let nodes = Vec::from_iter(0..search.centres.rows());
        let winners = search.find_winners(&nodes, &patterns)?;
        // The board finds only winners. The second-nearest node differs from the winner in some bit of its index, so
        // it wins among the nodes that differ in that bit.
        let mut runners_up: Vec<Winner> =
            winners.iter().map(|&winner| Winner { distance: f32::INFINITY, ..winner }).collect();
        for (bit, value) in (0..nodes.len().next_power_of_two().ilog2()).flat_map(|bit| [(bit, 0), (bit, 1)]) {
            let half: Vec<usize> = nodes.iter().copied().filter(|node| node >> bit & 1 == value).collect();
            for (row, candidate) in search.find_winners(&half, &patterns)?.into_iter().enumerate() {
                if winners[row].node >> bit & 1 != value && candidate.distance < runners_up[row].distance {
                    runners_up[row] = candidate;
                }
            }
        }
        let get_weight = |row: usize| f64::from(patterns.get_weight(row));
        let total_weight: f64 = (0..winners.len()).map(get_weight).sum();
        let average = |metric: &dyn Fn(usize) -> f64| {
            (0..winners.len()).map(|row| get_weight(row) * metric(row)).sum::<f64>() / total_weight
        };
        let is_non_adjacent =
            |row: usize| measure_grid_distance(search.grid, winners[row].node, runners_up[row].node) > 1;
        Ok(Some(Self {
            quantisation_error: average(&|row| winners[row].distance.into()),
            topographic_error: average(&|row| is_non_adjacent(row).into()),
        }))
    }
}

/// Returns each node's mean distance to its four grid neighbours, row-major, or `None` unless `model` is a trained map.
pub fn compute_u_matrix(model: &Model) -> Option<Vec<f64>> {
    let (Net::Kohonen(map), Some(grid)) = (model.net(), model.grid()) else { return None };
    let centres: Vec<&[f32]> = map.centres().iter_rows().collect();
    let compute_mean_distance = |node: usize| {
        let row = node / grid.columns;
        let column = node % grid.columns;
        let adjacent =
            [(row.wrapping_sub(1), column), (row + 1, column), (row, column.wrapping_sub(1)), (row, column + 1)];
        let on_grid = adjacent.iter().filter(|&&(row, column)| row < grid.rows && column < grid.columns);
        let neighbours = on_grid.map(|(row, column)| centres[row * grid.columns + column]);
        let sum_squares = |other: &[f32]| other.iter().zip(centres[node]).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        neighbours.clone().map(sum_squares).map(f64::sqrt).sum::<f64>() / neighbours.count().max(1) as f64
    };
    Some((0..centres.len()).map(compute_mean_distance).collect())
}

/// Labels each node of a map with the class of greatest weight among the rows that it wins. Other models are unchanged.
pub(crate) fn label_map_nodes(
    model: Model,
    set: &TrainingSet,
    class_weights: Option<&ClassWeights>,
    devices: &DeviceFactory,
) -> Result<Model, TrainError> {
    let Some(labels) = set.labels() else { return Ok(model) };
    let Some((mut search, patterns)) = MapSearch::open(&model, set, devices)? else { return Ok(model) };
    let factors = class_weights.map_or(Ok(vec![1.0; labels.len()]), |weights| weights.compute_factors(set))?;
    let nodes = Vec::from_iter(0..search.centres.rows());
    let mut votes = vec![BTreeMap::<usize, f64>::new(); nodes.len()];
    for (index, winner) in search.find_winners(&nodes, &patterns)?.into_iter().enumerate() {
        if let Some(class) = set.get_class(set.rows[index]) {
            *votes[winner.node].entry(class).or_default() += f64::from(patterns.get_weight(index) * factors[class]);
        }
    }
    let voted_nodes: Vec<usize> = nodes.iter().copied().filter(|&node| !votes[node].is_empty()).collect();
    if voted_nodes.is_empty() {
        return Ok(model);
    }
    // A node that wins no row takes the class of the nearest node that does.
    let width = patterns.feature_count();
    let centres = Examples { width, features: search.centres.values().to_vec(), targets: Targets::None, weights: None };
    let nearest_voted = search.find_winners(&voted_nodes, &PatternSet::load(&centres, width)?)?;
    let select_class = |&node: &usize| {
        let votes = &votes[if votes[node].is_empty() { nearest_voted[node].node } else { node }];
        votes.iter().rev().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(&class, _)| class)
    };
    let classes = nodes.iter().map(select_class).collect();
    Ok(model.with_decision(Rule::ByNode(classes).into(), Some(labels.to_vec()))?)
}
