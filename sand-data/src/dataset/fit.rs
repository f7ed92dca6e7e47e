//! Fits the preprocessing on some rows of a dataset.

use super::training_table::Dataset;
use crate::error::DataErrorKind::Unsuitable;
use crate::error::Result;
use crate::preprocessor::{Encoding, InputColumn, Notation, NumericTarget, Preprocessor, Target};
use crate::roles::Role;
use crate::statistics::{Moments, compute_moments};
use crate::table::{Cells, Labels, Numbers};

impl Dataset {
    /// Fits the preprocessing. Means, deviations and categories come from `rows` alone, which are indices into the table.
    ///
    /// # Errors
    /// If no input has a value in `rows`, or a column's values are too far apart for `f64`.
    pub fn fit(&self, rows: &[usize]) -> Result<Preprocessor> {
        let columns = self.table.columns();
        let mut scratch = Vec::with_capacity(rows.len());
        let mut inputs = Vec::new();
        for index in self.roles.with_role(Role::Input) {
            let encoding = match &columns[index].cells {
                Cells::Numbers(numbers) => {
                    let valid_range = self.roles.valid_ranges.get(&index).copied();
                    let Moments { mean, scale } = fit_moments(numbers, rows, valid_range, &mut scratch);
                    Some(Encoding::Numeric { fill: Some(mean), offset: mean, scale, valid_range })
                }
                Cells::Labels(labels) => fit_categories(labels, rows),
                Cells::FreeText { .. } => None,
            };
            inputs.extend(encoding.map(|encoding| InputColumn { name: columns[index].name.clone(), encoding }));
        }
        let target = self.is_supervised.then(|| self.fit_target(rows, &mut scratch)).transpose()?;
        let numeric_targets = self.roles.targets.iter().filter(|_| matches!(target, Some(Target::Numeric { .. })));
        let notations = self
            .roles
            .with_role(Role::Input)
            .chain(numeric_targets.copied())
            .map(|index| &columns[index])
            .filter(|column| column.notation != Notation::default())
            .map(|column| (column.name.clone(), column.notation.clone()))
            .collect();
        let table_columns = columns.iter().map(|column| column.name.clone()).collect();
        let preprocessor = Preprocessor { inputs, target, table_columns, notations };
        preprocessor.validate().map_err(|error| Unsuitable.with_cause(error.to_string()).in_file(self.table.name()))?;
        Ok(preprocessor)
    }

    fn fit_target(&self, rows: &[usize], scratch: &mut Vec<f64>) -> Result<Target> {
        let names = self.roles.targets.iter().map(|&index| self.table.columns()[index].name.clone());
        if let Some(classes) = self.classes() {
            return Ok(Target::Classes { name: Vec::from_iter(names).join(","), labels: classes.labels.clone() });
        }
        let columns = names.zip(&self.roles.targets).map(|(name, &index)| {
            let moments = fit_moments(self.table.require_numbers(index, "regression")?, rows, None, scratch);
            Ok(NumericTarget { name, offset: moments.mean, scale: moments.scale })
        });
        Ok(Target::Numeric { columns: columns.collect::<Result<_>>()? })
    }
}

fn fit_moments(numbers: &Numbers, rows: &[usize], valid_range: Option<[f64; 2]>, scratch: &mut Vec<f64>) -> Moments {
    scratch.clear();
    scratch.extend(rows.iter().map(|&row| numbers.get(row)));
    if let Some([min, max]) = valid_range {
        scratch.retain(|value| (min..=max).contains(value));
    }
    compute_moments(scratch)
}

/// Encodes the categories that occur in `rows`; `None` if every cell is missing.
fn fit_categories(labels: &Labels, rows: &[usize]) -> Option<Encoding> {
    let mut counts = vec![0; labels.categories().len()];
    let mut has_missing = false;
    for &row in rows {
        match labels.get(row) {
            Some(code) => counts[code] += 1,
            None => has_missing = true,
        }
    }
    let (categories, counts): (Vec<String>, Vec<usize>) =
        labels.categories().iter().cloned().zip(counts).filter(|&(_, count)| count > 0).unzip();
    let most_frequent = (0..counts.len()).rev().max_by_key(|&index| counts[index])?;
    // If cells are missing in training, missingness is itself a value to learn from.
    Some(Encoding::Nominal { categories, fill: (!has_missing).then_some(most_frequent) })
}
