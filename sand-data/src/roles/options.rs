//! The user's choices about a training table's columns.

use crate::error::Result;
use crate::names::{select_column, select_columns};
use crate::read::{Progress, Reader};
use crate::table::Table;

/// What a net is to learn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Task {
    /// Classes if the target holds labels or numeric class codes, and otherwise numbers.
    #[default]
    Auto,
    /// Classes. Several target columns must be one-hot.
    Classify,
    /// Numbers.
    Regress,
    /// No target is needed. One that is named, or a last column of classes, is only excluded from the inputs.
    Unsupervised,
}

/// How numeric inputs are standardised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scaling {
    /// Isolated extreme values count as missing. A column without any is scaled exactly as by `Standard`.
    #[default]
    Robust,
    /// By the mean and standard deviation of all values.
    Standard,
}

/// The user's choices of columns, each by name or by number from 1.
#[derive(Clone, Debug, Default)]
pub struct RoleOptions {
    /// The target columns. The default is FANN data's outputs, or else the last column.
    pub target: Vec<String>,
    /// What the target is.
    pub task: Task,
    /// A column of row weights.
    pub weight: Option<String>,
    /// Columns to exclude.
    pub ignore: Vec<String>,
    /// Columns to use although they look like identifiers.
    pub include: Vec<String>,
    /// How numeric inputs are standardised.
    pub scaling: Scaling,
}

/// The columns that [`RoleOptions`] name, as indices.
pub(super) struct SelectedColumns {
    pub ignored: Vec<usize>,
    pub included: Vec<usize>,
    pub weight: Option<usize>,
    pub targets: Vec<usize>,
}

impl SelectedColumns {
    pub fn resolve(names: &[&str], options: &RoleOptions) -> Result<Self> {
        Ok(Self {
            ignored: select_columns(names, &options.ignore)?,
            included: select_columns(names, &options.include)?,
            weight: select_column(names, options.weight.as_deref())?,
            targets: select_columns(names, &options.target)?,
        })
    }

    /// Whether `column` is neither ignored nor the weight.
    pub fn can_be_target(&self, column: usize) -> bool {
        self.weight != Some(column) && !self.ignored.contains(&column)
    }
}

impl Table {
    /// Reads the remaining rows like [`load`](Self::load), but does not parse the columns that `options` ignore, and
    /// reads a target such as `1.1`, `1.10` as the task requires.
    ///
    /// # Errors
    /// If `options` name a column that does not exist, or a row or a cell of a parsed column is invalid.
    pub fn load_for_roles(
        mut reader: Reader,
        options: &RoleOptions,
        on_progress: impl FnMut(Progress),
    ) -> Result<Self> {
        let selected =
            SelectedColumns::resolve(&reader.column_names(), options).map_err(|error| error.in_file(reader.name()))?;
        selected.ignored.iter().for_each(|&column| reader.skip_column(column));
        let default_target = || (0..reader.columns().len()).rfind(|&column| selected.can_be_target(column));
        if let Some(target) = selected.targets.first().copied().or_else(default_target)
            && selected.targets.len() <= 1
            && matches!(options.task, Task::Classify | Task::Regress)
        {
            reader.set_trailing_zeros_significant(target, options.task == Task::Classify);
        }
        Self::load(reader, on_progress)
    }
}
