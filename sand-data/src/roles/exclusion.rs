//! Finds the columns that must not be inputs: empty columns, free text, identifiers and row indices.

use std::fmt;

use crate::names::{is_generated_index_name, is_identifier_name, is_placeholder, is_possible_index_name};
use crate::row_numbers::{are_row_numbers, sort_distinct_integers};
use crate::table::{Cells, Numbers, Table, TableColumn};

/// Why a column is not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExclusionReason {
    /// The user ignores it.
    Ignored,
    /// Every cell is missing.
    Empty,
    /// It holds text whose values hardly repeat.
    FreeText,
    /// Its dates can be read in more than one order.
    AmbiguousDates,
    /// It is a row index or a numeric identifier.
    RowIndex,
}

impl fmt::Display for ExclusionReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Ignored => "it is ignored",
            Self::Empty => "it is empty",
            Self::FreeText => "it holds free text or identifiers",
            Self::AmbiguousDates => "its dates are ambiguous",
            Self::RowIndex => "it numbers the rows",
        })
    }
}

/// Returns why `column` has no values from which features can be made, if so.
pub(super) fn find_unusable_reason(column: &TableColumn, row_count: usize) -> Option<ExclusionReason> {
    match &column.cells {
        cells if row_count > 0 && cells.missing_count() == row_count => Some(ExclusionReason::Empty),
        Cells::FreeText { .. } => Some(ExclusionReason::FreeText),
        _ => None,
    }
}

/// Returns why the column at `index` should not be an input unless the user includes it, if so. A table's only input
/// is not excluded on the evidence of its values alone.
pub(super) fn find_default_exclusion(table: &Table, index: usize, is_only_input: bool) -> Option<ExclusionReason> {
    let column = &table.columns()[index];
    match &column.cells {
        _ if column.traits.is_forced_nominal || column.traits.is_model_input => None,
        Cells::Labels(_) if column.traits.has_ambiguous_dates => Some(ExclusionReason::AmbiguousDates),
        _ if is_free_text(column) => Some(ExclusionReason::FreeText),
        _ if is_exported_index(column) => Some(ExclusionReason::RowIndex),
        Cells::Numbers(numbers) if !is_only_input && table.output_count() == 0 && column.temporal().is_none() => {
            is_numeric_identifier(table, index, numbers).then_some(ExclusionReason::RowIndex)
        }
        _ => None,
    }
}

/// Whether most of a column's labels occur only once, so that a net could only memorise them.
pub(super) fn is_free_text(column: &TableColumn) -> bool {
    let Cells::Labels(labels) = &column.cells else { return matches!(column.cells, Cells::FreeText { .. }) };
    let distinct_count = labels.categories().len();
    let present_count: usize = labels.counts().iter().sum();
    let min_unique_count = if is_identifier_name(&column.name) { 2 } else { 8 };
    let is_unique = distinct_count == present_count && present_count >= min_unique_count;
    let is_mostly_unique = distinct_count > 20 && 2 * distinct_count > present_count;
    let has_too_many = distinct_count > 1000 && !column.traits.has_declared_categories;
    !column.traits.is_forced_nominal && (is_unique || is_mostly_unique || has_too_many)
}

/// Whether the header marks `column` as a data frame's index. Its values may then repeat, have gaps and be in any
/// order; only fractions show it to be a measurement whose name was lost.
fn is_exported_index(column: &TableColumn) -> bool {
    let has_fractions = || match &column.cells {
        Cells::Numbers(numbers) => column.temporal().is_none() && numbers.iter().any(|value| value.fract().abs() > 0.0),
        _ => false,
    };
    (column.traits.is_unnamed_prefix || is_generated_index_name(&column.name)) && !has_fractions()
}

/// Whether a column holds integers that hardly repeat, under a name or at a position that suggests an identifier.
fn is_numeric_identifier(table: &Table, index: usize, numbers: &Numbers) -> bool {
    let name = &table.columns()[index].name;
    let row_count = table.row_count();
    let has_identifier_name = is_identifier_name(name);
    // R reads an unnamed index as `X`, and other tools number the columns of a file without a header.
    let has_default_name = || match name.as_str() {
        "X" | "X.1" => !table.column_names().contains(&"Y"),
        _ => index == 0 && (is_placeholder(name) || ["V1", "Column1", "_c0"].contains(&name.as_str())),
    };
    if row_count < 3 || !(has_identifier_name || has_default_name() || is_possible_index_name(name)) {
        return false;
    }
    let Some(distinct) = sort_distinct_integers(numbers.iter()) else { return false };
    // `reset_index` writes these names. Concatenating or resampling data frames makes their values repeat.
    if matches!(&*name.to_lowercase(), "index" | "idx" | "level_0") && distinct.len() >= 20 {
        return true;
    }
    if has_identifier_name {
        return 10 * distinct.len() >= 9 * row_count;
    }
    let are_serial_numbers = index == 0 && row_count >= 20 && distinct.len() == row_count && distinct[0] >= 1000.0 && {
        // Among other numbers of that magnitude, it is a measurement like them.
        let has_similar_magnitude = |other: &TableColumn| match &other.cells {
            Cells::Numbers(other) => other.range().is_some_and(|(_, max)| 100.0 * max > distinct[row_count - 1]),
            _ => false,
        };
        !table.columns()[1..].iter().any(has_similar_magnitude)
    };
    are_serial_numbers || (distinct.len() == row_count && are_row_numbers(&Vec::from_iter(numbers.iter())))
}
