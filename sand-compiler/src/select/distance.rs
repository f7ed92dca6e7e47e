//! Selects the methods for RBF nets and Kohonen maps.

use std::collections::HashMap;

use sand_net::{Matrix, Rbf};

use super::probes::{ProbeSet, choose_probe_count, generate_noise, to_input};
use super::search::{ChainSearch, Selection};
use crate::curve::Curve;
use crate::error::CompileError;
use crate::lower::WordPrecision;
use crate::lower::distance::{CentreGrid, lower_rbf, lower_squared_distances, lower_winner_search};
use crate::multiword::{MAX_VALUE_BITS, MIN_VALUE_BITS, MultiwordNet};
use crate::numeric::{ceiling_exponent, median, widen};
use crate::program::{NetKind, Program};

/// The steps that an RBF unit's width must span for its error to stay near 2e-3 with one word per value.
const MIN_WIDTH_STEPS: f64 = 400.0;
/// The same with several words. Past this, `‖x‖² - 2 x·c + ‖c‖²` cancels in `f64` itself.
const MIN_MULTIWORD_WIDTH_STEPS: f64 = 1.0 / 32.0;
/// The steps that the median distance from a node to its nearest neighbour must span with one word per value.
const MIN_SPACING_STEPS: f64 = 100.0;
/// The maximum number of nodes whose nearest neighbour is searched for.
const SPACING_SAMPLE_COUNT: usize = 32;

/// Fails if a unit of `rbf` is narrower than `min_width`.
pub(crate) fn check_widths(rbf: &Rbf, min_width: f64) -> Result<(), CompileError> {
    match rbf.widths().iter().position(|width| f64::from(width.abs()) < min_width) {
        Some(unit) => {
            Err(CompileError::NarrowUnit { unit, width: rbf.widths()[unit].abs(), min_width: min_width as f32 })
        }
        None => Ok(()),
    }
}

pub(crate) fn compile_rbf(rbf: &Rbf, min_precision: WordPrecision) -> Result<Program, CompileError> {
    let step = CentreGrid::new(rbf.centres(), rbf.widths(), WordPrecision::Full).step();
    check_widths(rbf, MIN_MULTIWORD_WIDTH_STEPS * step)?;
    let probes = create_rbf_probes(rbf);
    let host_offsets = probes.choose_host_offsets();
    let search = ChainSearch {
        layer_count: 2,
        lower: &|precisions| lower_rbf(rbf, precisions, &host_offsets),
        probe_sets: std::slice::from_ref(&probes),
        host_offsets: &host_offsets,
    };
    let width_steps = widen(rbf.widths()).map(f64::abs).fold(f64::INFINITY, f64::min) / step;
    let selection =
        if width_steps < MIN_WIDTH_STEPS { Selection::Multiword(MIN_VALUE_BITS) } else { search.run(min_precision) };
    Ok(match selection {
        Selection::Chain(lowered) => Program::from_chain(NetKind::Rbf, lowered.chain),
        Selection::Multiword(bits) => {
            // A squared distance cancels twice the bits by which the centres' range exceeds the width.
            let cancelled_bits = 2 * (15 - ceiling_exponent(width_steps)).max(0) as u32;
            let net = MultiwordNet::from_rbf(rbf, bits + cancelled_bits, &probes.output_scales)?;
            Program::from_multiword(NetKind::Rbf, net)
        }
    })
}

/// Patterns at about one width from the centres, taken in turn.
fn create_rbf_probes(rbf: &Rbf) -> ProbeSet {
    let centres = rbf.centres();
    let probe_count = choose_probe_count(centres.values().len() + rbf.output().weights().values().len());
    let mut noise = generate_noise();
    let mut patterns = Vec::new();
    for index in 0..probe_count {
        let unit = index * centres.rows() / probe_count;
        let radius = f64::from(rbf.widths()[unit]) * (index % 4 + 1) as f64 / 3.0;
        let deviation = radius / (centres.columns() as f64).sqrt();
        patterns.extend(widen(centres.row(unit)).zip(&mut noise).map(|(x, noise)| to_input(x + deviation * noise)));
    }
    let evaluate = |pattern: &[f32]| rbf.evaluate_layers(pattern).swap_remove(1);
    let outputs: Vec<f64> = patterns.chunks(centres.columns()).flat_map(evaluate).collect();
    ProbeSet::new(patterns, &outputs, rbf.output().outputs(), &Curve::identity())
}

pub(crate) fn compile_kohonen(centres: &Matrix, min_precision: WordPrecision) -> Result<Program, CompileError> {
    Ok(match select_grid(centres, min_precision) {
        Some(grid) => Program::from_chain(NetKind::Kohonen, lower_winner_search(centres, &grid)),
        None => Program::from_multiword(NetKind::Kohonen, MultiwordNet::from_map(centres, MAX_VALUE_BITS)?),
    })
}

pub(crate) fn compile_distances(centres: &Matrix, min_precision: WordPrecision) -> Result<Program, CompileError> {
    Ok(match select_grid(centres, min_precision) {
        Some(grid) => Program::from_chain(NetKind::Rbf, lower_squared_distances(centres, &grid)),
        None => Program::from_multiword(NetKind::Rbf, MultiwordNet::from_distances(centres, MAX_VALUE_BITS)?),
    })
}

/// The cheapest grid that resolves the spacing of `centres`, if there is one.
fn select_grid(centres: &Matrix, min_precision: WordPrecision) -> Option<CentreGrid> {
    let spacing = estimate_spacing(centres);
    let mut grids =
        [min_precision, WordPrecision::Full].into_iter().map(|precision| CentreGrid::new(centres, &[], precision));
    grids.find(|grid| spacing >= MIN_SPACING_STEPS * grid.step() && !merges_centres(grid, centres))
}

/// The median distance from a sample of `centres` to the nearest different one; infinite if all are equal.
fn estimate_spacing(centres: &Matrix) -> f64 {
    let find_nearest = |centre| centres.squared_distances(centre).filter(|&square| square > 0.0).reduce(f64::min);
    let sample = centres.iter_rows().step_by(centres.rows().div_ceil(SPACING_SAMPLE_COUNT));
    median(sample.filter_map(find_nearest)).map_or(f64::INFINITY, f64::sqrt)
}

/// Whether two different centres have the same words, so that one of them could never win.
fn merges_centres(grid: &CentreGrid, centres: &Matrix) -> bool {
    let mut by_words: HashMap<Vec<i16>, &[f32]> = HashMap::new();
    centres.iter_rows().any(|centre| *by_words.entry(grid.quantise(centre).collect()).or_insert(centre) != centre)
}
