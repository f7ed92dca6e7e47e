//! The fingerprint of checkpoint version 1.
//!
//! Version 1 stores neither the preprocessing nor the defaults that its job used, only a hash of the preprocessed
//! rows. Resuming therefore recomputes them, and a change to a default must keep its old value for this version. The
//! fixtures in `sand-cli/tests/fixtures/checkpoint-1` fail otherwise.

use sand_data::Dataset;
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;
use zerocopy::IntoBytes;

use super::read_cell;
use crate::encoding::encode;
use crate::{Recipe, TrainError};

/// The hash interleaves features, weights and targets in chunks of this many rows.
const CHUNK_ROW_COUNT: usize = 256;

/// Returns `recipe` without the options that version 1 lacks and that do not affect the stored state.
pub(crate) fn strip_later_options(recipe: &Recipe) -> Recipe {
    Recipe { assume_unseen: false, ..recipe.clone() }
}

pub(crate) fn compute_fingerprint(
    dataset: &Dataset,
    rows: &[usize],
    settings: &impl Serialize,
) -> Result<u64, TrainError> {
    let mut hasher = Xxh3::new();
    let labels = dataset.classes().map(|classes| &classes.labels);
    hasher.update(&encode(&(settings, rows, &dataset.roles().targets, labels)));
    let preprocessor = dataset.fit(rows)?;
    hasher.update(&encode(&preprocessor.clone().without_temporal_notations()));
    for chunk in rows.chunks(CHUNK_ROW_COUNT) {
        let examples = dataset.transform(&preprocessor, chunk)?;
        hasher.update(examples.features.as_bytes());
        hasher.update(examples.weights.unwrap_or_default().as_bytes());
        for &column in &dataset.roles().targets {
            let cells = &dataset.table().columns()[column].cells;
            hasher.update(Vec::from_iter(chunk.iter().map(|&row| read_cell(cells, row))).as_bytes());
        }
    }
    Ok(hasher.digest())
}
