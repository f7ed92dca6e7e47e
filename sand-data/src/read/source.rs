//! The interface that each file format implements.

use super::batch::Batch;
use super::column::Column;
use super::options::Format;
use crate::error::Result;

/// Parses the rows of one format.
pub(super) trait RowSource: Send {
    /// Appends the next row to `batch`. Returns `false` at the end of the table.
    fn read_row(&mut self, batch: &mut Batch) -> Result<bool>;

    /// Assumptions made in the rows read so far.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A parsed header, and the source of the rows below it.
pub(super) struct OpenedTable {
    pub format: Format,
    pub source: Box<dyn RowSource>,
    pub columns: Vec<Column>,
    /// Whether the file names its columns.
    pub has_names: bool,
    /// The number of last columns that the file declares as outputs.
    pub output_count: usize,
    pub notes: Vec<String>,
}
