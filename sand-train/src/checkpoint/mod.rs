//! The checkpoint container, and the fingerprint that ties a checkpoint to its job.
//!
//! | Field | Encoding |
//! |---|---|
//! | `SAND checkpoint N` and a newline | ASCII, where `N` is the version |
//! | The job's fingerprint | `u64`, little-endian |
//! | The completed epochs or folds; absent in version 1 | `u64`, little-endian |
//! | The job's state | postcard |
//! | The XXH3 hash of all earlier bytes | `u64`, little-endian |

pub(crate) mod version1;

use sand_data::{Cells, Dataset, Role};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};
use zerocopy::IntoBytes;

use crate::TrainError;
use crate::encoding::{decode, encode};

const MAGIC: &[u8] = b"SAND checkpoint ";
/// The version that this build writes. It reads all earlier ones too.
const VERSION: u8 = b'2';
const DESCRIPTION: &str = "the checkpoint";

/// A checkpoint whose checksum has been verified.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint<'a> {
    fingerprint: u64,
    /// `None` in version 1.
    completed_count: Option<u64>,
    state: &'a [u8],
}

impl<'a> Checkpoint<'a> {
    /// Parses a checkpoint of training or of cross-validation.
    ///
    /// # Errors
    /// If `bytes` is truncated, corrupt, or of a later version.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, TrainError> {
        const MALFORMED: TrainError = TrainError::Malformed(DESCRIPTION);
        let split_u64 = |bytes: &'a [u8]| {
            bytes.split_first_chunk().map(|(value, remaining)| (u64::from_le_bytes(*value), remaining)).ok_or(MALFORMED)
        };
        let (content, checksum) = bytes.split_last_chunk().ok_or(MALFORMED)?;
        if xxh3_64(content).to_le_bytes() != *checksum {
            return Err(MALFORMED);
        }
        match content.strip_prefix(MAGIC).ok_or(MALFORMED)? {
            [b'1', b'\n', fields @ ..] => {
                let (fingerprint, state) = split_u64(fields)?;
                Ok(Self { fingerprint, completed_count: None, state })
            }
            [VERSION, b'\n', fields @ ..] => {
                let (fingerprint, fields) = split_u64(fields)?;
                let (completed_count, state) = split_u64(fields)?;
                Ok(Self { fingerprint, completed_count: Some(completed_count), state })
            }
            _ => Err(TrainError::invalid("the checkpoint was written by a later version of SAND")),
        }
    }

    /// Returns whether this checkpoint belongs to the same job as `other` and has at least as much progress.
    pub fn supersedes(&self, other: &Checkpoint) -> bool {
        let counts = self.completed_count.zip(other.completed_count);
        self.fingerprint == other.fingerprint && counts.is_some_and(|(count, other_count)| count >= other_count)
    }

    pub(crate) fn is_version1(&self) -> bool {
        self.completed_count.is_none()
    }

    /// Decodes the state, if the checkpoint belongs to the job with this `fingerprint`.
    pub(crate) fn decode_state<T: Deserialize<'a>>(&self, fingerprint: u64) -> Result<T, TrainError> {
        if self.fingerprint == fingerprint {
            decode(self.state, DESCRIPTION)
        } else {
            Err(TrainError::CheckpointMismatch)
        }
    }
}

pub(crate) fn encode_checkpoint(fingerprint: u64, completed_count: u64, state: &impl Serialize) -> Vec<u8> {
    let mut bytes =
        [MAGIC, &[VERSION, b'\n'], &fingerprint.to_le_bytes(), &completed_count.to_le_bytes(), &encode(state)].concat();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// Hashes `settings`, `rows`, and the cells and weights of those rows that training reads. The hash does not depend on
/// any fitted preprocessing or default.
pub(crate) fn compute_fingerprint(dataset: &Dataset, rows: &[usize], settings: &impl Serialize) -> u64 {
    let mut hasher = Xxh3::new();
    let targets = &dataset.roles().targets;
    hasher.update(&encode(&(settings, rows, targets.len(), dataset.classes().map(|classes| &classes.labels))));
    let mut values: Vec<f64> = rows.iter().map(|&row| dataset.weight(row).into()).collect();
    hasher.update(values.as_bytes());
    for column in dataset.roles().with_role(Role::Input).chain(targets.iter().copied()) {
        let column = &dataset.table().columns()[column];
        hasher.update(&encode(&column.name));
        if let Cells::Labels(labels) = &column.cells {
            hasher.update(&encode(&labels.categories()));
        }
        values.clear();
        values.extend(rows.iter().map(|&row| read_cell(&column.cells, row)));
        hasher.update(values.as_bytes());
    }
    hasher.digest()
}

/// Returns a cell's number or category code, or -1 for a missing category or free text.
fn read_cell(cells: &Cells, row: usize) -> f64 {
    match cells {
        Cells::Numbers(numbers) => numbers.get(row),
        Cells::Labels(labels) => labels.get(row).map_or(-1.0, |code| code as f64),
        _ => -1.0,
    }
}
