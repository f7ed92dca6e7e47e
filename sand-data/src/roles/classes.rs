//! Finds the classes of a target that holds labels, numeric codes or one-hot columns.

use std::collections::HashMap;

use sand_remedy::{Setting, remedy};
use serde::{Deserialize, Serialize};

use super::exclusion::is_free_text;
use super::options::Task;
use crate::error::DataErrorKind::{LimitExceeded, Unsuitable};
use crate::error::Result;
use crate::names::{is_category_name, is_class_name, is_count_name, is_generic_target_name};
use crate::table::{Cells, MAX_CATEGORIES, Numbers, Table};
use crate::wording::{format_count, quote, quote_list};

/// The most distinct numbers that are classes without [`Task::Classify`].
const MAX_INFERRED_CLASSES: usize = 100;
/// The least difference between the two levels of a one-hot code: 0.1 and 0.9, less rounding.
const MIN_ONE_HOT_CONTRAST: f64 = 0.79;

/// The classes of a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Classes {
    /// The labels that occur.
    pub labels: Vec<String>,
    /// The number of rows of each.
    pub counts: Vec<usize>,
    /// Each row's index in `labels`, or `u32::MAX` if its target is missing.
    pub of_row: Vec<u32>,
}

impl Classes {
    fn new(labels: Vec<String>, row_classes: impl Iterator<Item = Option<usize>>) -> Self {
        let mut counts = vec![0; labels.len()];
        let of_row = row_classes
            .map(|class| class.inspect(|&class| counts[class] += 1).map_or(u32::MAX, |class| class as u32))
            .collect();
        Self { labels, counts, of_row }
    }
}

/// Returns the classes of the `targets` columns, or `None` for a numeric target. Adds what it assumes to `notes`.
pub(super) fn find_classes(
    table: &Table,
    targets: &[usize],
    task: Task,
    notes: &mut Vec<String>,
) -> Result<Option<Classes>> {
    let target = match (targets, task) {
        ([_, _, ..], Task::Classify) => return find_one_hot_classes(table, targets).map(Some),
        ([] | [_, _, ..], _) | (_, Task::Regress) => return Ok(None),
        (&[target], _) => target,
    };
    let column = &table.columns()[target];
    match &column.cells {
        Cells::Labels(labels) if task == Task::Classify || !is_free_text(column) => {
            Ok(Some(Classes::new(labels.categories().to_vec(), (0..table.row_count()).map(|row| labels.get(row)))))
        }
        Cells::Numbers(numbers) if task == Task::Classify => {
            let too_many = || {
                let cause = format!("has over {}, too many for classes", format_count(MAX_CATEGORIES, "value"));
                let remedy = remedy!("use {}", Setting::Task.with_value("regress"));
                table.locate(target, LimitExceeded.with_cause(cause).with_remedy(remedy))
            };
            group_by_value(numbers, MAX_CATEGORIES).ok_or_else(too_many).map(Some)
        }
        Cells::Numbers(numbers) if column.temporal().is_none() => {
            let (classes, note) = infer_numeric_classes(&column.name, numbers);
            notes.extend(note.filter(|_| task == Task::Auto));
            Ok(classes)
        }
        _ => Ok(None),
    }
}

/// Returns the index of the high value in a one-hot row, such as 0 1 0, -1 1 -1 or 0.1 0.9 0.1; `None` for any other row.
pub(crate) fn decode_one_hot(values: impl Iterator<Item = f64> + Clone) -> Option<usize> {
    let low = values.clone().reduce(f64::min)?;
    let mut above_low = values.enumerate().filter(|&(_, value)| value != low);
    let (index, high) = above_low.next()?;
    let has_valid_levels = (-1.0..0.5).contains(&low) && high > 0.5 && high <= 1.0;
    (above_low.next().is_none() && has_valid_levels && high - low >= MIN_ONE_HOT_CONTRAST).then_some(index)
}

fn find_one_hot_classes(table: &Table, targets: &[usize]) -> Result<Classes> {
    let columns = targets.iter().map(|&target| table.require_numbers(target, "a one-hot target"));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let labels: Vec<String> = targets.iter().map(|&target| table.columns()[target].name.clone()).collect();
    let decode_row = |row: usize| {
        let values = columns.iter().map(|column| column.get(row));
        if values.clone().any(f64::is_nan) {
            return Ok(None);
        }
        decode_one_hot(values).map(Some).ok_or_else(|| {
            let values: Vec<String> = columns.iter().take(12).map(|column| column.label(row)).collect();
            let cause = format!("the targets {} are not one-hot: they hold {}", quote_list(&labels), values.join(", "));
            let remedy = remedy!(
                "classify one column at a time with {}, or predict a number for each with {}",
                Setting::Target,
                Setting::Task.with_value("regress")
            );
            Unsuitable.with_cause(cause).with_remedy(remedy).in_file(table.name()).at_line(table.line_of(row))
        })
    };
    let row_classes = (0..table.row_count()).map(decode_row).collect::<Result<Vec<_>>>()?;
    Ok(Classes::new(labels, row_classes.into_iter()))
}

/// Makes a class of each distinct value, in ascending order; `None` if there are more than `max_class_count`.
fn group_by_value(numbers: &Numbers, max_class_count: usize) -> Option<Classes> {
    // Adding zero makes -0 equal to 0.
    let to_key = |value: f64| (value + 0.0).to_bits();
    let mut first_row_of_value = HashMap::new();
    for (row, value) in numbers.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
        first_row_of_value.entry(to_key(value)).or_insert(row);
        if first_row_of_value.len() > max_class_count {
            return None;
        }
    }
    let mut first_rows: Vec<usize> = first_row_of_value.into_values().collect();
    first_rows.sort_by(|&a, &b| numbers.get(a).total_cmp(&numbers.get(b)));
    let class_of_value: HashMap<u64, usize> = first_rows.iter().map(|&row| to_key(numbers.get(row))).zip(0..).collect();
    let labels = first_rows.into_iter().map(|row| numbers.label(row)).collect();
    Some(Classes::new(labels, numbers.iter().map(|value| class_of_value.get(&to_key(value)).copied())))
}

/// Decides whether the numbers of the target `name` are classes. Also returns a note if the decision could surprise.
fn infer_numeric_classes(name: &str, numbers: &Numbers) -> (Option<Classes>, Option<String>) {
    let (Some(classes), Some((min, max))) = (group_by_value(numbers, MAX_INFERRED_CLASSES), numbers.range()) else {
        return (None, None);
    };
    let class_count = classes.labels.len();
    let row_count = classes.of_row.len();
    let are_integers = !numbers.iter().any(|value| value.fract().abs() > 0.0);
    let are_codes = are_integers && (min == 0.0 || min == 1.0) && max - min + 1.0 == class_count as f64;
    let has_class_name = if are_integers { is_class_name(name) } else { is_category_name(name) };
    let are_named_classes = has_class_name && 4 * class_count <= row_count && (are_codes || class_count <= 20);
    let is_binary = are_integers && class_count == 2 && row_count >= 4;
    if !are_named_classes && !is_binary {
        if !(are_codes && (2..=10).contains(&class_count) && 5 * class_count <= row_count) {
            return (None, None);
        }
        if is_count_name(name) || (min == 0.0 && !is_generic_target_name(name) && has_count_shape(&classes.counts)) {
            let setting = Setting::Task.with_value("classify");
            return (None, Some(format!("{} is taken as a count; {setting} takes its values as classes", quote(name))));
        }
    }
    let setting = Setting::Task.with_value("regress");
    let note = format!("the {class_count} values of {} are taken as classes; {setting} says otherwise", quote(name));
    (Some(classes), Some(note))
}

/// Whether the `frequencies` of 0, 1, 2, ... have one peak and a thin upper tail, within sampling noise.
fn has_count_shape(frequencies: &[usize]) -> bool {
    let peak = (0..frequencies.len()).max_by_key(|&value| frequencies[value]).unwrap_or(0);
    let is_at_most = |smaller: usize, larger: usize| smaller <= larger + 2 * (smaller + larger).isqrt();
    frequencies.len() >= 4
        && 5 * frequencies[frequencies.len() - 1] <= frequencies[peak]
        && frequencies[..=peak].windows(2).all(|pair| is_at_most(pair[0], pair[1]))
        && frequencies[peak..].windows(2).all(|pair| is_at_most(pair[1], pair[0]))
}
