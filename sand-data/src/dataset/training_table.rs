//! A table with its columns' roles, its row weights and the rows that can be learned from.

use sand_remedy::{Setting, remedy};

use crate::error::DataErrorKind::{InvalidCell, Unsuitable};
use crate::error::Result;
use crate::folds::Folds;
use crate::read::{Progress, Reader};
use crate::roles::{Classes, Role, RoleOptions, Roles, Scaling, Task};
use crate::table::Table;
use crate::wording::format_count;

/// A table with its columns' roles.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) table: Table,
    pub(super) roles: Roles,
    pub(super) is_supervised: bool,
    pub(super) rows: Vec<usize>,
    /// One per row of the table; empty if every weight is 1.
    pub(super) weights: Vec<f32>,
}

impl Dataset {
    /// Reads the remaining rows of `reader`, without parsing ignored columns, and assigns the roles. `on_progress` is
    /// called after each batch.
    ///
    /// # Errors
    /// Those of [`Table::load_for_roles`] and of [`new`](Self::new).
    pub fn load(reader: Reader, options: &RoleOptions, on_progress: impl FnMut(Progress)) -> Result<Self> {
        Self::new(Table::load_for_roles(reader, options, on_progress)?, options)
    }

    /// Assigns the columns their roles.
    ///
    /// # Errors
    /// Those of [`Roles::choose`]; or if there is no row, input or target to learn from, or a weight is invalid.
    pub fn new(table: Table, options: &RoleOptions) -> Result<Self> {
        let mut roles = Roles::choose(&table, options)?;
        let is_supervised = options.task != Task::Unsupervised;
        if table.row_count() == 0 {
            return Err(Unsuitable.with_cause("the table has no rows").in_file(table.name()));
        }
        if roles.with_role(Role::Input).next().is_none() {
            let error = Unsuitable.with_cause("no column is left to be an input");
            return Err(error.with_remedy(remedy!("`sand data` shows why")).in_file(table.name()));
        }
        if is_supervised {
            check_target(&table, &roles, options.task)?;
        }
        let weights = compute_row_weights(&table, &roles)?;
        let has_target =
            |&row: &usize| roles.targets.iter().all(|&column| !table.columns()[column].cells.is_missing(row));
        let mut rows: Vec<usize> = (0..table.row_count()).filter(|row| !is_supervised || has_target(row)).collect();
        if rows.len() < table.row_count() {
            let excluded_rows = format_count(table.row_count() - rows.len(), "row");
            roles.role_notes.push(format!("rows with no target are left out ({excluded_rows})"));
        }
        rows.retain(|&row| weights.get(row) != Some(&0.0));
        if rows.is_empty() {
            return Err(Unsuitable
                .with_cause("no row has both a target and a weight above zero")
                .in_file(table.name()));
        }
        Ok(Self { table, roles, is_supervised, rows, weights })
    }

    /// Changes how numeric inputs are standardised.
    pub fn with_scaling(mut self, scaling: Scaling) -> Self {
        self.roles.valid_ranges.clear();
        self.roles.outlier_notes.clear();
        if scaling == Scaling::Robust {
            self.roles.mark_outliers(&self.table, self.is_supervised);
        }
        self
    }

    /// Whether some input has outliers that count as missing. If not, both kinds of [`Scaling`] give the same fit.
    pub fn has_outliers(&self) -> bool {
        !self.roles.valid_ranges.is_empty()
    }

    /// The whole table, with the rows and columns that are not learned from.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The role of each of the table's columns.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// The classes, which are the same for every subset of the rows; `None` for a numeric target.
    pub fn classes(&self) -> Option<&Classes> {
        self.roles.classes.as_ref()
    }

    /// The rows to learn from, as indices into the table: those with a target and a weight above zero.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The weight of the table's row at index `row`; 1 unless the file or a weight column gives another.
    pub fn weight(&self, row: usize) -> f32 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// Every assumption made in reading the table and choosing the roles, as sentences.
    pub fn notes(&self) -> Vec<String> {
        [self.table.notes(), &self.roles.notes()].concat()
    }

    /// Partitions `rows` into `fold_count` folds, stratified if the target has classes.
    ///
    /// # Errors
    /// Those of [`Folds::stratified`].
    pub fn folds(&self, rows: &[usize], fold_count: usize, seed: u64) -> Result<Folds> {
        let class_of = |row: usize| self.classes().map_or(0, |classes| classes.of_row[row]);
        Folds::stratified(rows, class_of, fold_count, seed).map_err(|error| error.in_file(self.table.name()))
    }
}

fn check_target(table: &Table, roles: &Roles, task: Task) -> Result<()> {
    let refuse_target = |column: usize, cause: &str| {
        let remedy = remedy!("pick another with {}", Setting::Target);
        Err(table.locate(column, Unsuitable.with_cause(cause).with_remedy(remedy)))
    };
    let is_empty = |&&column: &&usize| table.columns()[column].cells.missing_count() == table.row_count();
    if let Some(&column) = roles.targets.iter().find(is_empty) {
        return refuse_target(column, "the target is missing in every row");
    }
    match (&roles.classes, &roles.targets[..]) {
        (_, []) => Err(Unsuitable.with_cause("no column is left to be the target").in_file(table.name())),
        (Some(classes), &[target]) if classes.labels.len() == 1 => {
            let cause = format!("every row has the same class, {:?}, so there is nothing to learn", classes.labels[0]);
            Err(table.locate(target, Unsuitable.with_cause(cause)))
        }
        (Some(_), _) => Ok(()),
        (None, &[target]) if task != Task::Regress && table.columns()[target].cells.as_numbers().is_none() => {
            refuse_target(target, "the target holds free text or identifiers")
        }
        (None, targets) => targets.iter().try_for_each(|&target| table.require_numbers(target, "regression").map(drop)),
    }
}

/// Returns the product of the file's row weights and the weight column.
fn compute_row_weights(table: &Table, roles: &Roles) -> Result<Vec<f32>> {
    let Some(column) = roles.with_role(Role::Weight).next() else {
        return Ok(table.weights().iter().map(|&weight| weight as f32).collect());
    };
    let numbers = table.require_numbers(column, "a weight")?;
    let compute_weight = |row: usize| match (numbers.get(row) * table.weights().get(row).unwrap_or(&1.0)) as f32 {
        weight if weight >= 0.0 && weight.is_finite() => Ok(weight),
        _ => {
            let cause = format!("the weight of row {} is missing or negative", row + 1);
            Err(table.locate(column, InvalidCell.with_cause(cause)))
        }
    };
    (0..table.row_count()).map(compute_weight).collect()
}
