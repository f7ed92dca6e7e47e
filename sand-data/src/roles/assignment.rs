//! Assigns each column of a table its role: input, target, weight or none.

use std::collections::BTreeMap;

use sand_remedy::Setting;

use super::classes::{Classes, find_classes};
use super::exclusion::{ExclusionReason, find_default_exclusion, find_unusable_reason, is_free_text};
use super::options::{RoleOptions, Scaling, SelectedColumns, Task};
use super::outliers::{Outliers, find_outliers};
use crate::error::DataErrorKind::InvalidOption;
use crate::error::Result;
use crate::names::is_class_name;
use crate::table::{Cells, Table};
use crate::wording::{format_count, quote};

/// The most outliers of a column that a note lists.
const MAX_LISTED_OUTLIERS: usize = 3;

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It becomes features.
    Input,
    /// It is predicted.
    Target,
    /// It holds the row weights.
    Weight,
    /// It is not used.
    LeftOut(ExclusionReason),
}

/// What each column of a table is for.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Each column's role.
    pub columns: Vec<Role>,
    /// The indices of the target columns, in the order given.
    pub targets: Vec<usize>,
    /// The classes; `None` for a numeric target, for free text, and for no target.
    pub classes: Option<Classes>,
    /// By column index, the limits outside which an input's value counts as missing.
    pub(crate) valid_ranges: BTreeMap<usize, [f64; 2]>,
    pub(crate) role_notes: Vec<String>,
    pub(crate) outlier_notes: Vec<String>,
}

impl Roles {
    /// Applies the user's choices, and infers the remaining roles.
    ///
    /// # Errors
    /// If `options` name a column that does not exist or cannot have the role, or if the targets to classify have too
    /// many values or are not one-hot.
    pub fn choose(table: &Table, options: &RoleOptions) -> Result<Self> {
        let selected =
            SelectedColumns::resolve(&table.column_names(), options).map_err(|error| error.in_file(table.name()))?;
        if let Some(&column) = selected.targets.iter().find(|&&column| !selected.can_be_target(column)) {
            let error = InvalidOption.with_cause("the target cannot also be ignored or be the weight");
            return Err(table.locate(column, error));
        }
        let mut roles = Self { targets: selected.targets.clone(), ..Self::default() };
        if roles.targets.is_empty() {
            roles.choose_default_target(table, options.task, &selected);
        }
        roles.classes = find_classes(table, &roles.targets, options.task, &mut roles.role_notes)?;
        roles.columns = vec![Role::Input; table.columns().len()];
        selected.ignored.iter().for_each(|&column| roles.columns[column] = Role::LeftOut(ExclusionReason::Ignored));
        selected.weight.iter().for_each(|&column| roles.columns[column] = Role::Weight);
        roles.targets.iter().for_each(|&column| roles.columns[column] = Role::Target);
        roles.exclude_unsuitable_inputs(table, &selected.included)?;
        if options.scaling == Scaling::Robust {
            roles.mark_outliers(table, options.task != Task::Unsupervised);
        }
        Ok(roles)
    }

    /// The indices of the columns that have `role`.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |&column| self.columns[column] == role)
    }

    /// Every assumption made, as sentences.
    pub fn notes(&self) -> Vec<String> {
        [&self.role_notes[..], &self.outlier_notes].concat()
    }

    fn choose_default_target(&mut self, table: &Table, task: Task, selected: &SelectedColumns) {
        let column_count = table.columns().len();
        let mut candidates = (0..column_count).filter(|&column| selected.can_be_target(column));
        if table.output_count() > 0 {
            self.targets = candidates.filter(|&column| column >= column_count - table.output_count()).collect();
        } else if let Some(last) = candidates.next_back() {
            let column = &table.columns()[last];
            let has_classes = match &column.cells {
                Cells::Numbers(_) => is_class_name(&column.name),
                _ => !is_free_text(column),
            };
            if task != Task::Unsupervised || has_classes {
                self.targets.push(last);
                let name = quote(&column.name);
                self.role_notes
                    .push(format!("the target is the last column, {name}; {} picks another", Setting::Target));
            }
        }
    }

    fn exclude_unsuitable_inputs(&mut self, table: &Table, included: &[usize]) -> Result<()> {
        let inputs: Vec<usize> = self.with_role(Role::Input).collect();
        let mut is_included = vec![false; self.columns.len()];
        included.iter().for_each(|&index| is_included[index] = true);
        for &index in &inputs {
            let column = &table.columns()[index];
            let reason = match find_unusable_reason(column, table.row_count()) {
                Some(reason) if is_included[index] => {
                    return Err(table.locate(index, InvalidOption.with_cause(format!("cannot be an input: {reason}"))));
                }
                None if !is_included[index] => find_default_exclusion(table, index, inputs.len() == 1),
                reason => reason,
            };
            if let Some(reason) = reason {
                self.columns[index] = Role::LeftOut(reason);
                self.role_notes.push(format!("{} is left out: {reason}", quote(&column.name)));
            }
        }
        Ok(())
    }

    /// Gives a valid range to each input whose outliers are unrelated to the target. A target's are only reported.
    pub(crate) fn mark_outliers(&mut self, table: &Table, is_supervised: bool) {
        let numeric_targets = if is_supervised && self.classes.is_none() { &self.targets[..] } else { &[] };
        let inputs: Vec<usize> = self.with_role(Role::Input).collect();
        for &index in inputs.iter().chain(numeric_targets) {
            let Some(outliers) = table.columns()[index].cells.as_numbers().and_then(find_outliers) else { continue };
            let description = describe_outliers(table, index, &outliers);
            if self.columns[index] == Role::Target {
                self.outlier_notes.push(format!("the target {description}; a target is used as it is"));
                continue;
            }
            let mut targets = numeric_targets.iter().filter_map(|&target| table.columns()[target].cells.as_numbers());
            let is_informative = targets.any(|target| outliers.predict_numbers(target))
                || self.classes.as_ref().is_some_and(|classes| is_supervised && outliers.predict_classes(classes));
            if !is_informative {
                self.valid_ranges.insert(index, outliers.valid_range);
                let setting = Setting::Scaling.with_value("standard");
                self.outlier_notes.push(format!("{description}; outliers count as missing, and {setting} keeps them"));
            }
        }
    }
}

/// Returns, for example, `"x" has 1 outlier: 999999 on line 7`.
fn describe_outliers(table: &Table, index: usize, outliers: &Outliers) -> String {
    let column = &table.columns()[index];
    let describe_cell =
        |&row: &usize| format!("{} on line {}", column.format_cell(row).unwrap_or_default(), table.line_of(row));
    let cells: Vec<String> = outliers.rows.iter().take(MAX_LISTED_OUTLIERS).map(describe_cell).collect();
    let ellipsis = if outliers.rows.len() > cells.len() { ", ..." } else { "" };
    let count = format_count(outliers.rows.len(), "outlier");
    format!("{} has {count}: {}{ellipsis}", quote(&column.name), cells.join(", "))
}
