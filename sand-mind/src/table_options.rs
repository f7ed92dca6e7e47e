//! The user's options for one table: how to parse it, and what its columns are for. Run records store them.

use sand_data::{BindOptions, ReadOptions, RoleOptions, Scaling, Task};
use sand_train::cv::TableSource;
use serde::{Deserialize, Serialize};

use crate::command_line::{CommandLine, NamedValue, get_variant_name, name_values};
use crate::error::Result;
use crate::storage::Workspace;

/// An option that is `None` or empty is detected from the table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableOptions {
    /// The table's file name.
    pub name: String,
    target: Option<TargetColumns>,
    task: Option<TaskOption>,
    /// Columns to leave out.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// Columns to use although they look like identifiers.
    #[serde(default)]
    include: Vec<String>,
    /// Columns that hold categories although they look like numbers.
    #[serde(default)]
    nominal: Vec<String>,
    delimiter: Option<Delimiter>,
    header: Option<bool>,
    decimal: Option<DecimalMark>,
    scaling: Option<ScalingOption>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum TargetColumns {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TaskOption {
    Classify,
    Regress,
    /// There is no target.
    Unsupervised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DecimalMark {
    Point,
    Comma,
}

/// The alternative to the default, robust scaling.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ScalingOption {
    Standard,
}

/// The delimiters that the page offers, under the names that the command line takes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(u8)]
enum Delimiter {
    #[serde(rename = ",")]
    Comma = b',',
    #[serde(rename = ";")]
    Semicolon = b';',
    #[serde(rename = "|")]
    VerticalBar = b'|',
    #[serde(rename = ":")]
    Colon = b':',
    #[serde(rename = "tab")]
    Tab = b'\t',
    #[serde(rename = "space")]
    Space = b' ',
}

impl TableOptions {
    /// The target columns that the user has named.
    pub fn get_targets(&self) -> Vec<String> {
        match &self.target {
            None => Vec::new(),
            Some(TargetColumns::One(name)) => vec![name.clone()],
            Some(TargetColumns::Several(names)) => names.clone(),
        }
    }

    /// Whether the user has chosen to have no target.
    pub fn is_unsupervised(&self) -> bool {
        self.task == Some(TaskOption::Unsupervised)
    }

    pub fn to_read_options(&self) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter.map(|delimiter| delimiter as u8),
            header: self.header,
            decimal_comma: self.decimal.map(|mark| mark == DecimalMark::Comma),
            nominal: self.nominal.clone(),
        }
    }

    /// The options for learning from the table.
    pub fn to_role_options(&self) -> RoleOptions {
        let task = match self.task {
            None => Task::Auto,
            Some(TaskOption::Classify) => Task::Classify,
            Some(TaskOption::Regress) => Task::Regress,
            Some(TaskOption::Unsupervised) => Task::Unsupervised,
        };
        let target = self.get_targets();
        let scaling = self.scaling.map_or(Scaling::Robust, |ScalingOption::Standard| Scaling::Standard);
        RoleOptions {
            target,
            task,
            scaling,
            ignore: self.ignore.clone(),
            include: self.include.clone(),
            ..Default::default()
        }
    }

    /// The options for applying a model to the table.
    pub fn to_bind_options(&self) -> BindOptions {
        BindOptions { target: self.get_targets(), ignore: self.ignore.clone(), ..Default::default() }
    }

    /// The table with its options for learning. Fails if `name` is not a valid file name in `workspace`.
    pub fn to_source(&self, workspace: &Workspace) -> Result<TableSource> {
        let path = workspace.resolve_path(&self.name)?;
        Ok(TableSource { path, read: self.to_read_options(), roles: self.to_role_options() })
    }

    /// The options that apply when a model is run on the table, by their command-line names.
    pub fn list_inference_options(&self) -> Vec<NamedValue> {
        [
            name_values("target", self.get_targets()),
            name_values("ignore", &self.ignore),
            name_values("delimiter", get_variant_name(self.delimiter)),
            name_values("header", self.header.map(|has_header| if has_header { "yes" } else { "no" })),
            name_values("decimal", get_variant_name(self.decimal)),
            name_values("nominal", &self.nominal),
        ]
        .concat()
    }

    /// The options that apply to learning, by their command-line names.
    pub fn list_learning_options(&self) -> Vec<NamedValue> {
        // The command line needs no option for a learner without a target.
        let task = get_variant_name(self.task.filter(|_| !self.is_unsupervised()));
        [
            self.list_inference_options(),
            name_values("task", task),
            name_values("include", &self.include),
            name_values("scaling", get_variant_name(self.scaling)),
        ]
        .concat()
    }

    /// Appends the table's name and its options for learning to `command`.
    pub fn append_cli_arguments(&self, command: CommandLine) -> CommandLine {
        command.with_file(&self.name).with_options(self.list_learning_options())
    }
}
