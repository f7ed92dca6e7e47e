//! Collects a reader's batches into a table.

use std::path::Path;

use super::column::{Cells, TableColumn};
use super::column_store::Table;
use super::labels::{Labels, MAX_CATEGORIES, SpellingPolicy};
use super::line_map::LineMap;
use super::numbers::Numbers;
use crate::error::Result;
use crate::read::{Batch, Column, Format, Kind, Progress, ReadOptions, Reader};
use crate::wording::{quote, quote_list};

/// A column whose distinct labels are together longer than this is free text, and is not stored.
const MAX_CATEGORY_BYTES: usize = 1 << 20;
/// The number of bytes read after which the final row count is estimated.
const ESTIMATION_BYTES: u64 = 4 << 20;

impl Table {
    /// Reads a whole file, or standard input if `path` is `-`.
    ///
    /// # Errors
    /// Those of [`Reader::open`] and of [`load`](Self::load).
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::load(Reader::open(path, options)?, |_| {})
    }

    /// Reads the remaining rows of `reader`, and calls `on_progress` after each batch.
    ///
    /// # Errors
    /// Those of [`Reader::next_batch`].
    pub fn load(mut reader: Reader, mut on_progress: impl FnMut(Progress)) -> Result<Self> {
        let mut column_cells: Vec<Cells> = reader.columns().iter().map(create_cells).collect();
        for column in 0..column_cells.len() {
            if reader.columns()[column].has_padded_codes && !reader.columns()[column].traits.is_skipped {
                reader.keep_text(column);
            }
        }
        let mut row_count = 0;
        let mut weights = Vec::new();
        let mut lines = LineMap::default();
        let mut scratch = Vec::new();
        let mut has_reserved = false;
        while let Some(batch) = reader.next_batch()? {
            for (column, cells) in column_cells.iter_mut().enumerate() {
                append_cells(cells, batch, column, row_count, &mut scratch);
            }
            if !weights.is_empty() || batch.weights().iter().any(|&weight| weight != 1.0) {
                weights.resize(row_count, 1.0);
                weights.extend(batch.weights());
            }
            (row_count..).zip(batch.lines()).for_each(|(row, &line)| lines.push(row, line));
            row_count += batch.row_count();
            let progress = reader.progress();
            if !has_reserved && progress.bytes >= ESTIMATION_BYTES {
                reserve_remaining_rows(&mut column_cells, row_count, progress);
                has_reserved = true;
            }
            on_progress(progress);
        }

        let mut notes = reader.notes();
        let format = reader.format();
        let columns = reader.columns().iter().zip(column_cells);
        let columns = columns.map(|(column, cells)| finish_column(column, cells, format, &mut notes)).collect();
        let name = reader.name().to_owned();
        Ok(Self { name, format, columns, row_count, output_count: reader.output_count(), weights, lines, notes })
    }
}

fn create_cells(column: &Column) -> Cells {
    match column.kind {
        _ if column.traits.is_skipped => Cells::FreeText { missing_count: 0 },
        Kind::Text | Kind::Empty => Cells::Labels(Labels::default()),
        Kind::Number | Kind::Date => Cells::Numbers(Numbers::default()),
    }
}

fn append_cells(cells: &mut Cells, batch: &Batch, column: usize, previous_row_count: usize, scratch: &mut Vec<f64>) {
    let rows = 0..batch.row_count();
    // A column's first value, which determines its kind, may come after the first batch.
    if matches!(cells, Cells::Labels(_)) && batch.columns()[column].kind == Kind::Number {
        *cells = Cells::Numbers(Numbers::from_iter(std::iter::repeat_n(f64::NAN, previous_row_count)));
    }
    match cells {
        Cells::Numbers(numbers) => {
            scratch.clear();
            scratch.extend(batch.column(column));
            numbers.extend_from_slice(scratch);
            if batch.columns()[column].has_padded_codes {
                rows.for_each(|row| numbers.record_spelling(scratch[row], batch.text(row, column)));
            }
        }
        Cells::Labels(labels) => {
            let previous_category_count = labels.categories().len();
            rows.for_each(|row| labels.push(batch.label(row, column)));
            let categories = labels.categories();
            let count_bytes = || categories.iter().map(String::len).sum::<usize>();
            if categories.len() > previous_category_count
                && (categories.len() > MAX_CATEGORIES || count_bytes() > MAX_CATEGORY_BYTES)
            {
                *cells = Cells::FreeText { missing_count: labels.missing_count() };
            }
        }
        Cells::FreeText { missing_count } => {
            *missing_count += batch.column(column).filter(|value| value.is_nan()).count();
        }
    }
}

/// Columns that grow by doubling, side by side, would leave holes in the heap as large as themselves.
fn reserve_remaining_rows(column_cells: &mut [Cells], row_count: usize, progress: Progress) {
    let Some(total_bytes) = progress.total else { return };
    let remaining_rows = row_count as f64 * total_bytes.saturating_sub(progress.bytes) as f64 / progress.bytes as f64;
    for cells in column_cells {
        if let Cells::Numbers(numbers) = cells {
            numbers.reserve((1.25 * remaining_rows) as usize);
        }
    }
}

fn finish_column(column: &Column, mut cells: Cells, format: Format, notes: &mut Vec<String>) -> TableColumn {
    let policy = if format == Format::Arff { SpellingPolicy::Exact } else { SpellingPolicy::Merge };
    if let Cells::Labels(labels) = &mut cells
        && let merged @ [_, ..] = &labels.sort_categories(&column.declared, policy)[..]
    {
        notes.push(format!(
            "in {}, these are taken as other spellings of a commoner label: {}",
            quote(&column.name),
            quote_list(merged)
        ));
    }
    TableColumn { name: column.name.clone(), cells, notation: column.notation(), traits: column.traits }
}
