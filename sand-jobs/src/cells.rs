//! A rectangular range of a table's cells, formatted as they were parsed.

use std::ops::Range;

use sand_data::{Cells, Table, TableColumn};

/// Returns the cells row by row, clipped to the table. A missing cell is `None`, and free text, which a table does not
/// store, is an ellipsis.
pub fn format_cells(table: &Table, rows: Range<usize>, columns: Range<usize>) -> Vec<Vec<Option<String>>> {
    let columns = table.columns().iter().take(columns.end).skip(columns.start);
    (rows.start..rows.end.min(table.row_count()))
        .map(|row| columns.clone().map(|column| format_cell(column, row)).collect())
        .collect()
}

fn format_cell(column: &TableColumn, row: usize) -> Option<String> {
    if matches!(column.cells, Cells::FreeText { .. }) { Some("…".into()) } else { column.format_cell(row) }
}
