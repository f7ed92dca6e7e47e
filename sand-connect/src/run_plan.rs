//! A run script in lowered form: its parameters, phases and routines.

use serde::Serialize;

use crate::diagnostic::Span;
use crate::interface::Interface;
use crate::lowered::{RoutineId, Type};

/// The names of the table's dimensions. They are the script's first globals, and its parameters follow.
pub(crate) const TABLE_GLOBALS: [&str; 3] = ["inputs", "outputs", "rows"];

/// The parameters that a phase receives for each row, after the features.
pub(crate) const ROW_PARAMETERS: [(&str, Type); 5] =
    [("t", Type::Vector), ("class", Type::Int), ("row", Type::Nat), ("epoch", Type::Nat), ("progress", Type::Real)];

/// What the result of a script's `apply` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// An estimate of `t`: a score for each class, or the standardised target values.
    Targets,
    /// The number of a class.
    Class,
    /// Numbers with a meaning of their own. The table needs no target.
    Values,
}

/// A setting that a run script declares.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its current value; 0 or 1 for a `bool`.
    pub value: f64,
    /// The description in the script.
    pub description: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Phase {
    /// `None` for initialisation.
    pub name: Option<String>,
    /// Gives the epochs of a training phase, or the rows of an initialisation. Without it the body runs once.
    pub count: Option<RoutineId>,
    pub body: RoutineId,
}

/// A run script, lowered.
#[derive(Clone, Debug)]
pub(crate) struct RunPlan {
    pub title: String,
    pub has_raw_inputs: bool,
    pub parameters: Vec<Parameter>,
    /// The column names of each group of features.
    pub column_groups: Vec<(Span, Vec<String>)>,
    pub create: RoutineId,
    pub phases: Vec<Phase>,
    pub apply: RoutineId,
    pub output_kind: OutputKind,
    pub interface: Interface,
}
