//! The part of a dataset that training uses, in a form that can be sent to another host.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::training_table::Dataset;
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;
use crate::roles::{Classes, Role, Roles};
use crate::table::{Cells, Labels, NumberStorage, Numbers, Table, TableColumn};

/// A dataset's input and target columns, weights and classes. No other column's name or values are in it.
/// Its serde form suits formats that do not describe themselves; it is not a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Projection {
    /// The file's name without its directory.
    name: String,
    inputs: Vec<ProjectedColumn>,
    targets: Vec<ProjectedColumn>,
    classes: Option<Classes>,
    is_supervised: bool,
    rows: Vec<usize>,
    weights: Vec<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ProjectedColumn {
    name: String,
    values: ProjectedValues,
    valid_range: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum ProjectedValues {
    Numbers(NumberStorage),
    Labels { categories: Vec<String>, codes: Vec<u32> },
}

impl Dataset {
    /// Copies the cells that training uses. The dataset rebuilt from them has the same row indices, folds, features
    /// and targets.
    pub fn project(&self) -> Projection {
        let mut is_used = vec![false; self.table.row_count()];
        self.rows.iter().for_each(|&row| is_used[row] = true);
        let project_column = |index: usize| {
            let column = &self.table.columns()[index];
            let values = match &column.cells {
                Cells::Numbers(numbers) => ProjectedValues::Numbers(match numbers.storage() {
                    NumberStorage::Single(values) => NumberStorage::Single(mask_rows(values, &is_used, f32::NAN)),
                    NumberStorage::Double(values) => NumberStorage::Double(mask_rows(values, &is_used, f64::NAN)),
                }),
                Cells::Labels(labels) => ProjectedValues::Labels {
                    categories: labels.categories().to_vec(),
                    codes: mask_rows(labels.codes(), &is_used, u32::MAX),
                },
                Cells::FreeText { .. } => return None,
            };
            Some(ProjectedColumn {
                name: column.name.clone(),
                values,
                valid_range: self.roles.valid_ranges.get(&index).copied(),
            })
        };
        Projection {
            name: Path::new(self.table.name()).file_name().unwrap_or_default().to_string_lossy().into_owned(),
            inputs: self.roles.with_role(Role::Input).filter_map(project_column).collect(),
            targets: self.roles.targets.iter().copied().filter_map(project_column).collect(),
            classes: self.roles.classes.clone(),
            is_supervised: self.is_supervised,
            rows: self.rows.clone(),
            weights: self.weights.clone(),
        }
    }
}

/// Copies `values`, with `missing` in the rows that are not used.
fn mask_rows<T: Copy>(values: &[T], is_used: &[bool], missing: T) -> Vec<T> {
    values.iter().zip(is_used).map(|(&value, &is_used)| if is_used { value } else { missing }).collect()
}

impl Projection {
    /// Rebuilds a dataset whose table has the inputs and then the targets.
    ///
    /// # Errors
    /// If lengths or indices are inconsistent, as in a damaged message.
    pub fn into_dataset(self) -> Result<Dataset> {
        let Self { name, inputs, targets, classes, is_supervised, rows, weights } = self;
        let inconsistent =
            |part: &str| Malformed.with_cause(format!("the received {part} are inconsistent")).in_file(&name);
        let input_count = inputs.len();
        let mut roles = Roles { classes, ..Roles::default() };
        let mut columns = Vec::new();
        for (index, projected) in inputs.into_iter().chain(targets).enumerate() {
            let cells = match projected.values {
                ProjectedValues::Numbers(storage) => Cells::Numbers(Numbers::from_storage(storage)),
                ProjectedValues::Labels { categories, codes } => {
                    Cells::Labels(Labels::from_codes(categories, codes).ok_or_else(|| inconsistent("category codes"))?)
                }
            };
            columns.push(TableColumn::new(projected.name, cells));
            roles.columns.push(if index < input_count { Role::Input } else { Role::Target });
            roles.valid_ranges.extend(projected.valid_range.map(|range| (index, range)));
        }
        roles.targets = (input_count..columns.len()).collect();
        let table = Table::from_columns(&name, columns)?;
        let row_count = table.row_count();
        if rows.is_empty() || rows.iter().any(|&row| row >= row_count) {
            return Err(inconsistent("row indices"));
        }
        if ![0, row_count].contains(&weights.len()) || weights.iter().any(|weight| !(0.0..=f32::MAX).contains(weight)) {
            return Err(inconsistent("weights"));
        }
        let are_valid = |Classes { labels, counts, of_row }: &Classes| {
            let is_label = |class: u32| (class as usize) < labels.len();
            counts.len() == labels.len()
                && of_row.len() == row_count
                && of_row.iter().all(|&class| is_label(class) || class == u32::MAX)
                && (!is_supervised || rows.iter().all(|&row| is_label(of_row[row])))
        };
        if !roles.classes.as_ref().is_none_or(are_valid) {
            return Err(inconsistent("classes"));
        }
        Ok(Dataset { table, roles, is_supervised, rows, weights })
    }
}
