//! The `data` job: reports how a table was parsed.

use std::path::PathBuf;

use sand_data::{Cells, Format, Progress, ReadOptions, Reader, Role, RoleOptions, Roles, Table, TableColumn};
use serde::Serialize;

use crate::JobError;

/// Which table to describe.
#[derive(Clone, Debug, Default)]
pub struct DataOptions {
    /// The file, or `-` for standard input.
    pub path: PathBuf,
    /// How to read it.
    pub read: ReadOptions,
    /// What its columns are for.
    pub roles: RoleOptions,
}

/// How a table was parsed.
#[derive(Clone, Debug, Serialize)]
pub struct DataReport {
    /// The file's format.
    pub format: Format,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns, the target included.
    pub columns: usize,
    /// The number of missing cells.
    pub missing: usize,
    /// The names of the target columns.
    pub target: Vec<String>,
    /// The number of classes that occur; `None` for a numeric target.
    pub classes: Option<usize>,
    /// The classes.
    pub class_counts: Vec<LabelCount>,
    /// Each column.
    pub column_details: Vec<ColumnReport>,
    /// Every assumption made.
    pub notes: Vec<String>,
}

/// A label, and how many rows have it.
#[derive(Clone, Debug, Serialize)]
pub struct LabelCount {
    /// The label.
    pub label: String,
    /// The number of rows.
    pub rows: usize,
}

/// How one column was parsed.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnReport {
    /// Its name.
    pub name: String,
    /// What it holds.
    #[serde(flatten)]
    pub content: Content,
    /// `input`, `target`, `weight` or `left out`.
    pub role: &'static str,
    /// The number of missing cells.
    pub missing: usize,
}

/// What a column holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    /// Numbers.
    Numeric {
        /// The smallest.
        min: f64,
        /// The largest.
        max: f64,
    },
    /// Dates, or times of day.
    Date {
        /// The earliest, in ISO 8601.
        min: String,
        /// The latest.
        max: String,
    },
    /// Categories.
    Nominal {
        /// Those that occur.
        categories: Vec<LabelCount>,
    },
    /// Free text or identifiers.
    Text,
    /// Only missing cells.
    Empty,
    /// Unknown, because the column is ignored.
    Unparsed,
}

/// Reads the table and describes it. `on_progress` is called after each batch of rows.
///
/// # Errors
/// If the table cannot be read, or the options name a column that does not exist or cannot have its role.
pub fn describe(options: &DataOptions, on_progress: impl FnMut(Progress)) -> Result<DataReport, JobError> {
    let table = Table::load_for_roles(Reader::open(&options.path, &options.read)?, &options.roles, on_progress)?;
    describe_table(&table, &options.roles)
}

/// Describes a table that has been read.
///
/// # Errors
/// If `roles` name a column that does not exist or cannot have its role.
pub fn describe_table(table: &Table, roles: &RoleOptions) -> Result<DataReport, JobError> {
    let roles = Roles::choose(table, roles)?;
    let columns = table.columns();
    let classes = roles.classes.as_ref();
    Ok(DataReport {
        format: table.format(),
        rows: table.row_count(),
        columns: columns.len(),
        missing: columns.iter().map(|column| column.cells.missing_count()).sum(),
        target: roles.targets.iter().map(|&target| columns[target].name.clone()).collect(),
        classes: classes.map(|classes| classes.labels.len()),
        class_counts: classes.map(|classes| zip_label_counts(&classes.labels, &classes.counts)).unwrap_or_default(),
        column_details: columns
            .iter()
            .zip(&roles.columns)
            .map(|(column, &role)| describe_column(column, role))
            .collect(),
        notes: [table.notes(), &roles.notes()].concat(),
    })
}

fn describe_column(column: &TableColumn, role: Role) -> ColumnReport {
    let content = match &column.cells {
        _ if column.is_skipped() => Content::Unparsed,
        Cells::Numbers(numbers) => match (numbers.range(), column.temporal()) {
            (Some((min, max)), Some(temporal)) => {
                Content::Date { min: temporal.format_seconds(min), max: temporal.format_seconds(max) }
            }
            (Some((min, max)), None) => Content::Numeric { min, max },
            (None, _) => Content::Empty,
        },
        Cells::Labels(labels) if labels.categories().is_empty() => Content::Empty,
        Cells::Labels(labels) if !matches!(role, Role::LeftOut(_)) => {
            Content::Nominal { categories: zip_label_counts(labels.categories(), labels.counts()) }
        }
        Cells::Labels(_) | Cells::FreeText { .. } => Content::Text,
    };
    let role = match role {
        Role::Input => "input",
        Role::Target => "target",
        Role::Weight => "weight",
        Role::LeftOut(_) => "left out",
    };
    ColumnReport { name: column.name.clone(), content, role, missing: column.cells.missing_count() }
}

fn zip_label_counts(labels: &[String], counts: &[usize]) -> Vec<LabelCount> {
    labels.iter().zip(counts).map(|(label, &rows)| LabelCount { label: label.clone(), rows }).collect()
}
