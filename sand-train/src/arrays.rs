//! Builds a dataset from a program's arrays.

use sand_data::{Cells, Dataset, Numbers, RoleOptions, Table, TableColumn, Targets, Task};

use crate::TrainError;

/// Rows are transposed into columns in blocks that stay in the cache.
const BLOCK_ROW_COUNT: usize = 64;

/// Builds a dataset from `patterns`, row-major with `input_count` values in a row, in which NaN is a missing cell, and
/// from their `targets` in the caller's units. Every column is an input, and a trained model's class indices are the
/// caller's.
///
/// # Errors
/// If the lengths of the arrays disagree, a value is infinite, a class index below the largest is unused, or there is
/// nothing to learn.
pub fn dataset_from_arrays(input_count: usize, patterns: &[f32], targets: &Targets) -> Result<Dataset, TrainError> {
    if patterns.is_empty() || !patterns.len().is_multiple_of(input_count) {
        return Err(create_length_error(
            "patterns",
            patterns.len(),
            format!("a positive multiple of input_count {input_count}"),
        ));
    }
    let row_count = patterns.len() / input_count;
    let (task, target_columns) = match targets {
        Targets::None => (Task::Unsupervised, Vec::new()),
        Targets::Classes(classes) => (Task::Classify, vec![create_class_column(classes, row_count)?]),
        Targets::Values(values) if values.is_empty() || !values.len().is_multiple_of(row_count) => {
            return Err(create_length_error(
                "targets",
                values.len(),
                format!("a positive multiple of row_count {row_count}"),
            ));
        }
        Targets::Values(values) => (Task::Regress, transpose_rows(values, values.len() / row_count)),
    };
    let columns = transpose_rows(patterns, input_count).into_iter().chain(target_columns);
    let columns = columns.map(|numbers| TableColumn::new("", Cells::Numbers(numbers))).collect();
    let table = Table::from_columns("the arrays", columns)?;
    let mut include: Vec<String> = table.columns().iter().map(|column| column.name.clone()).collect();
    let target = include.split_off(input_count);
    Ok(Dataset::new(table, &RoleOptions { target, task, include, ..RoleOptions::default() })?)
}

fn create_length_error(array: &str, actual: usize, expected: String) -> TrainError {
    TrainError::invalid(format!("`{array}` has {actual} values; expected {expected}"))
}

fn create_class_column(classes: &[u32], row_count: usize) -> Result<Numbers, TrainError> {
    if classes.len() != row_count {
        return Err(create_length_error("targets", classes.len(), format!("row_count {row_count}")));
    }
    let mut distinct = classes.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    if let Some((unused, _)) = (0..).zip(distinct).find(|(expected, actual)| expected != actual) {
        return Err(TrainError::invalid(format!("no row has class {unused}; number the classes from 0 up")));
    }
    Ok(classes.iter().map(|&class| f64::from(class)).collect())
}

fn transpose_rows(values: &[f32], column_count: usize) -> Vec<Numbers> {
    let mut columns = vec![Numbers::default(); column_count];
    columns.iter_mut().for_each(|column| column.reserve(values.len() / column_count));
    let mut scratch = Vec::with_capacity(BLOCK_ROW_COUNT);
    for block in values.chunks(BLOCK_ROW_COUNT * column_count) {
        for (index, column) in columns.iter_mut().enumerate() {
            scratch.clear();
            scratch.extend(block[index..].iter().step_by(column_count).map(|&value| f64::from(value)));
            column.extend_from_slice(&scratch);
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_is_an_input_in_order_across_blocks() {
        let patterns: Vec<f32> = (0..200u8).flat_map(|row| [f32::from(row), -f32::from(row)]).collect();
        let dataset = dataset_from_arrays(2, &patterns, &Targets::Classes([0, 1].repeat(100))).unwrap();
        let last_row = dataset.table().columns().iter().map(|column| column.format_cell(199).unwrap());
        assert_eq!(Vec::from_iter(last_row), ["199", "-199", "1"]);
        assert_eq!(dataset.fit(dataset.rows()).unwrap().width(), 2);
    }

    #[test]
    fn a_length_error_names_the_array_and_the_expected_length() {
        let error = dataset_from_arrays(2, &[0.0; 6], &Targets::Values(vec![0.0; 4])).unwrap_err();
        assert_eq!(error.to_string(), "`targets` has 4 values; expected a positive multiple of row_count 3");
    }
}
