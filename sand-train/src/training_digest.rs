//! A model's record of the rows that it was trained on, so that later jobs never report those rows as held out.
//!
//! A row's input cells are projected to a point in a few dimensions, and the digest stores a 32-bit hash of the grid
//! cell that contains the point. A lookup also probes the neighbouring cells within a quarter of a cell's width. A row
//! is therefore recognised in any row or column order, and after its numbers were saved with fewer digits.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use sand_data::{Cells, Encoding, LabelIndex, Preprocessor};
use sand_model::Model;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::TrainingSet;
use crate::encoding::{decode, encode};

/// A model that was trained on more rows has no digest. It bounds the digest's size at about 400 kB.
const MAX_ROW_COUNT: usize = 100_000;
const DIMENSION_COUNT: usize = 6;
/// The distance within which a point matches a neighbouring cell, in cell widths.
const TOLERANCE: f64 = 0.25;
/// A cell is `2^-resolution` of a column's scale wide. Finer cells would approach the rounding of `f32`.
const MAX_RESOLUTION: u8 = 16;
/// Bits added to the lowest resolution that separates the training rows, so that new rows rarely match by chance.
const RESOLUTION_MARGIN: u8 = 2;
/// The first characters of a digest in this format. A digest in another format counts as absent.
const FORMAT_PREFIX: &str = "1:";

type Point = [f64; DIMENSION_COUNT];

/// The rows of one training run. A model has one for each run in its history.
#[derive(Serialize, Deserialize)]
struct RunDigest {
    /// For each input column, the binary exponent of its scale.
    scale_exponents: Vec<i32>,
    resolution: u8,
    /// The differences between the sorted, distinct cell hashes, which encode in fewer bytes than the hashes.
    hash_gaps: Vec<u32>,
}

fn read_digest(model: &Model) -> Option<Vec<RunDigest>> {
    let bytes = BASE64.decode(model.training_digest()?.strip_prefix(FORMAT_PREFIX)?).ok()?;
    decode(&bytes, "the training digest").ok()
}

/// Returns the digest of a model that was trained from `initial_model` on `set`. Returns `None` if the initial model
/// has no digest, or if there are too many rows.
pub(crate) fn create_digest(
    initial_model: Option<&Model>,
    preprocessor: &Preprocessor,
    set: &TrainingSet,
) -> Option<String> {
    let mut runs = initial_model.map_or(Some(Vec::new()), read_digest)?;
    if set.rows.len() + runs.iter().map(|run| run.hash_gaps.len()).sum::<usize>() > MAX_ROW_COUNT {
        return None;
    }
    let get_exponent = |encoding: &Encoding| match encoding {
        Encoding::Numeric { scale, .. } => libm::ilogb(*scale),
        Encoding::Nominal { .. } => 0,
    };
    let scale_exponents: Vec<i32> = preprocessor.inputs.iter().map(|input| get_exponent(&input.encoding)).collect();
    let points = project_rows(preprocessor, &scale_exponents, set)?;

    let hash_points = |resolution: u8| {
        let mut hashes: Vec<u32> = points.iter().map(|point| hash_cell(locate_cell(point, resolution, 0.0))).collect();
        hashes.sort_unstable();
        hashes.dedup();
        hashes
    };
    let min_distinct_count = hash_points(MAX_RESOLUTION).len().saturating_sub(points.len() / 1000);
    let resolutions = Vec::from_iter(1..MAX_RESOLUTION - RESOLUTION_MARGIN);
    let too_coarse_count =
        resolutions.partition_point(|&resolution| hash_points(resolution).len() < min_distinct_count);
    let resolution = 1 + too_coarse_count as u8 + RESOLUTION_MARGIN;
    let hashes = hash_points(resolution);
    let hash_gaps =
        hashes.iter().zip([&0].into_iter().chain(&hashes)).map(|(hash, previous)| hash - previous).collect();
    runs.push(RunDigest { scale_exponents, resolution, hash_gaps });
    Some(FORMAT_PREFIX.to_owned() + &BASE64.encode(encode(&runs)))
}

/// Returns the rows of `set` that `model` was not trained on. Returns `None` if the model has no usable digest.
pub(crate) fn find_unseen_rows(model: &Model, set: &TrainingSet) -> Option<Vec<usize>> {
    let mut unseen = set.clone();
    for run in read_digest(model)? {
        let mut hashes = run.hash_gaps;
        (1..hashes.len()).for_each(|index| hashes[index] = hashes[index].wrapping_add(hashes[index - 1]));
        let is_seen = |point: &Point| {
            let lower = locate_cell(point, run.resolution, -TOLERANCE);
            let upper = locate_cell(point, run.resolution, TOLERANCE);
            let is_upper = |corner: usize, dimension: usize| corner >> dimension & 1 == 1;
            let is_distinct = |&corner: &usize| {
                (0..DIMENSION_COUNT).all(|axis| !is_upper(corner, axis) || lower[axis] != upper[axis])
            };
            (0..1 << DIMENSION_COUNT).filter(is_distinct).any(|corner| {
                let cell = std::array::from_fn(|axis| if is_upper(corner, axis) { upper[axis] } else { lower[axis] });
                hashes.binary_search(&hash_cell(cell)).is_ok()
            })
        };
        let points = project_rows(model.preprocessor()?, &run.scale_exponents, &unseen)?;
        unseen.rows =
            unseen.rows.iter().zip(&points).filter(|(_, point)| !is_seen(point)).map(|(&row, _)| row).collect();
    }
    Some(unseen.rows)
}

/// Adds each input column, with a pseudo-random coefficient, to one coordinate of each row's point. Returns `None` if
/// the table lacks an input column or holds another type in it.
fn project_rows(preprocessor: &Preprocessor, scale_exponents: &[i32], set: &TrainingSet) -> Option<Vec<Point>> {
    let columns = set.dataset.table().columns();
    let column_index = LabelIndex::new(columns.iter().map(|column| &column.name));
    let normalisation = (preprocessor.inputs.len().div_ceil(DIMENSION_COUNT) as f64).sqrt();
    let mut coordinates = [(); DIMENSION_COUNT].map(|()| vec![0.0; set.rows.len()]);
    for (input_index, input) in preprocessor.inputs.iter().enumerate() {
        // A value from -1 to 1 that depends only on `text` and the input.
        let draw_uniform =
            |text: &str| xxh3_64_with_seed(text.as_bytes(), input_index as u64) as i64 as f64 / -(i64::MIN as f64);
        let cells = coordinates[input_index % DIMENSION_COUNT].iter_mut().zip(&set.rows);
        match (&input.encoding, &columns[column_index.find(&input.name)?].cells) {
            (Encoding::Numeric { .. }, Cells::Numbers(numbers)) => {
                let uniform = draw_uniform("");
                let coefficient = (0.5 * uniform + 0.5f64.copysign(uniform)) / normalisation;
                let coefficient = libm::ldexp(coefficient, scale_exponents.get(input_index)?.saturating_neg());
                for (coordinate, &row) in cells {
                    let value = numbers.get(row);
                    *coordinate += if value.is_nan() { 0.0 } else { coefficient * value };
                }
            }
            (Encoding::Nominal { categories, .. }, Cells::Labels(labels)) => {
                // The model's spelling of a category is used where it has one.
                let category_index = LabelIndex::new(categories);
                let spellings = labels
                    .categories()
                    .iter()
                    .map(|label| category_index.find(label).map_or(label, |index| &categories[index]));
                let offsets: Vec<f64> = spellings.map(|label| 1024.0 * draw_uniform(&label.to_lowercase())).collect();
                cells.for_each(|(coordinate, &row)| *coordinate += labels.get(row).map_or(0.0, |code| offsets[code]));
            }
            _ => return None,
        }
    }
    Some((0..set.rows.len()).map(|row| coordinates.each_ref().map(|values| values[row])).collect())
}

/// Returns the cell that contains `point` after a shift by `offset` cell widths. Zero is the centre of a cell.
fn locate_cell(point: &Point, resolution: u8, offset: f64) -> [i64; DIMENSION_COUNT] {
    let cells_per_unit = f64::from(1 << resolution.min(MAX_RESOLUTION));
    point.map(|coordinate| (coordinate * cells_per_unit + offset + 0.5).floor() as i64)
}

fn hash_cell(cell: [i64; DIMENSION_COUNT]) -> u32 {
    xxh3_64_with_seed(cell.map(i64::to_le_bytes).as_flattened(), 0) as u32
}
