//! Infers from the sample what each column of delimited text holds, and in which notation.

use sand_remedy::{Setting, remedy};

use super::column_statistics::{ColumnStatistics, SampledCell};
use super::sample::Record;
use crate::error::DataError;
use crate::error::DataErrorKind::Ambiguous;
use crate::names::{format_placeholder, is_class_name};
use crate::read::column::{Column, Kind};
use crate::read::date::DateFormat;
use crate::read::number::is_padded_code;
use crate::read::number_check::NumberCheck;
use crate::row_numbers::are_row_numbers;
use crate::wording::{quote, quote_list};

/// The fewest rows in which a first column without a header is recognised as row numbers.
const MIN_ROW_NUMBER_COUNT: usize = 20;

/// The evidence about the decimal mark that does not come from a column's own cells.
#[derive(Clone, Copy)]
struct DecimalContext {
    /// Whether the user chose a comma, if they chose.
    forced_comma: Option<bool>,
    /// Whether most of the file's unambiguous numbers have a comma, if there is a majority.
    file_comma: Option<bool>,
    delimiter: u8,
}

/// Creates a column for each of `names`, which are empty where the file has none. Adds its assumptions to `notes`.
pub(super) fn infer_columns(
    rows: &[&Record],
    names: Vec<String>,
    delimiter: u8,
    forced_comma: Option<bool>,
    notes: &mut Vec<String>,
) -> Vec<Column> {
    let all_statistics: Vec<_> = (0..names.len()).map(|column| ColumnStatistics::collect(rows, column)).collect();
    let numeric: Vec<&ColumnStatistics> = all_statistics.iter().filter(|column| column.is_numeric()).collect();
    let file_comma = has_comma_majority(
        numeric.iter().map(|column| column.point_count).sum(),
        numeric.iter().map(|column| column.comma_count).sum(),
    );
    let context = DecimalContext { forced_comma, file_comma, delimiter };
    // If numbers are quoted too, quotes do not distinguish text from missing values.
    let quotes_mark_text = numeric.is_empty() || !numeric.iter().all(|column| column.is_fully_quoted());
    let first_named = names.iter().position(|name| !name.is_empty());
    let mut columns = Vec::new();
    let mut names_with_comma = Vec::new();
    let mut names_with_groups = Vec::new();
    for (index, (name, statistics)) in names.into_iter().zip(&all_statistics).enumerate() {
        let mut column = Column::new(if name.is_empty() { format_placeholder(index) } else { name }, Kind::Empty);
        column.traits.is_unnamed_prefix = first_named.is_some_and(|first_named| index < first_named);
        let has_groups = choose_number_style(&mut column, statistics, context);
        if statistics.is_numeric() {
            read_as_numbers(&mut column, statistics, notes);
            column.has_row_numbers = index == 0 && first_named.is_none() && has_row_numbers(&column, statistics);
            if column.style.decimal_comma && statistics.cells.iter().any(|cell| cell.bytes.contains(&b',')) {
                names_with_comma.push(column.name.clone());
            }
            names_with_groups.extend(has_groups.then(|| column.name.clone()));
        } else if !statistics.cells.is_empty() {
            column.has_quoted_labels = quotes_mark_text && statistics.is_fully_quoted();
            column.has_boolean_words = statistics.has_only_boolean_words();
            notes.extend(read_as_dates_or_text(&mut column, statistics));
        }
        columns.push(column);
    }
    if !names_with_comma.is_empty() {
        notes.push(format!("the decimal mark is a comma in {}", quote_list(names_with_comma)));
    }
    if !names_with_groups.is_empty() {
        notes.push(format!("thousands are set apart in {}", quote_list(names_with_groups)));
    }
    columns
}

fn has_comma_majority(point_count: usize, comma_count: usize) -> Option<bool> {
    (point_count != comma_count).then_some(comma_count > point_count)
}

/// Sets the column's decimal mark and grouping. Returns whether the sample has thousands separators.
fn choose_number_style(column: &mut Column, statistics: &ColumnStatistics, context: DecimalContext) -> bool {
    let column_comma = has_comma_majority(statistics.point_count, statistics.comma_count);
    let known_comma = context.forced_comma.or(column_comma).or(context.file_comma);
    column.is_decimal_mark_undetermined = known_comma.is_none();
    let ambiguous = statistics.first_ambiguous.filter(|cell| known_comma.is_none() && cell.bytes.contains(&b','));
    // Semicolons are chosen as the delimiter where the comma is the decimal mark.
    if let Some(cell) = ambiguous.filter(|_| context.delimiter != b';' && statistics.is_numeric()) {
        column.deferred_error = Some(Box::new(create_ambiguous_mark_error(cell).in_column(&column.name)));
    }
    let has_comma = known_comma.unwrap_or(ambiguous.is_some() && column.deferred_error.is_none());
    let strict = statistics.create_style(has_comma, false);
    let tolerant = statistics.create_style(has_comma, true);
    let has_groups =
        statistics.possibly_grouped.iter().any(|cell| strict.parse(cell).is_none() && tolerant.parse(cell).is_some());
    column.style = if has_groups || context.forced_comma.is_some() { tolerant } else { strict };
    has_groups && column.deferred_error.is_none()
}

fn create_ambiguous_mark_error(cell: SampledCell) -> DataError {
    let [comma, point] = ["comma", "point"].map(|mark| Setting::Decimal.with_value(mark));
    Ambiguous
        .with_cause(format!("{} may have a decimal comma or a thousands separator", quote(cell.bytes)))
        .with_remedy(remedy!("give {} or {}", comma, point))
        .at_line(cell.line)
}

fn read_as_numbers(column: &mut Column, statistics: &ColumnStatistics, notes: &mut Vec<String>) {
    column.has_trailing_zero_variants = statistics.has_trailing_zero_variants();
    column.kind =
        if column.has_trailing_zero_variants && is_class_name(&column.name) { Kind::Text } else { Kind::Number };
    column.has_padded_codes = statistics.cells.iter().any(|cell| is_padded_code(cell.bytes));
    column.typical_magnitude = statistics.estimate_magnitude(&column.style);
    if let Some(unit) = &statistics.unit {
        column.check = (unit == "%").then_some(NumberCheck::Percentage { max_fraction: 1.0 });
        notes.push(format!("{} in {} is a unit", quote(unit), quote(&column.name)));
    }
}

fn has_row_numbers(column: &Column, statistics: &ColumnStatistics) -> bool {
    let values: Option<Vec<f64>> = statistics.cells.iter().map(|cell| column.style.parse(cell.bytes)).collect();
    values.is_some_and(|values| values.len() >= MIN_ROW_NUMBER_COUNT && are_row_numbers(&values))
}

/// Makes `column` one of dates if its cells are, and otherwise one of text. Returns a note on the choice.
fn read_as_dates_or_text(column: &mut Column, statistics: &ColumnStatistics) -> Option<String> {
    let name = quote(&column.name);
    column.kind = Kind::Text;
    column.date_candidates = statistics.find_date_formats();
    let Some((format, alternatives)) = column.date_candidates.split_first() else {
        let word = statistics.words.first().filter(|_| statistics.words.len() < statistics.cells.len())?;
        return Some(format!("{name} mixes numbers with words such as {}, so it is read as text", quote(word)));
    };
    let pattern = format.describe();
    let disagrees =
        |other: &&DateFormat| statistics.cells.iter().any(|cell| other.parse(cell.bytes) != format.parse(cell.bytes));
    if let Some(other) = alternatives.iter().find(disagrees).map(DateFormat::describe) {
        column.traits.has_ambiguous_dates = true;
        return Some(format!(
            "{name} may be {pattern} or {other}, so it is no input; write its dates as year-month-day"
        ));
    }
    column.kind = Kind::Date;
    column.date_format = format.clone();
    Some(match format {
        DateFormat::TimeOfDay => format!("{name} holds times of day, which count as seconds since midnight"),
        _ => format!("{name} holds dates ({pattern}), which count as seconds since 1970"),
    })
}
