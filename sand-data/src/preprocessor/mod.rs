//! Fitted preprocessing: how a table's columns become a net's inputs, and what its outputs mean.
//!
//! The serde form of these types is stored in model files and hashed into checkpoints, so it may only gain optional
//! fields that are omitted when absent.

mod encoding;
mod notation;

use std::collections::{BTreeMap, HashSet};

pub use encoding::{Encoding, InputColumn, NumericTarget, Target};
pub use notation::{Notation, Temporal};
use serde::{Deserialize, Serialize};

/// How the columns of a table become a net's inputs, and what the net's outputs mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessor {
    /// The columns that the net uses. Their features follow one another in this order.
    pub inputs: Vec<InputColumn>,
    /// What the net predicts; `None` for a net trained without a target, such as a Kohonen map.
    pub target: Option<Target>,
    /// Every column of the training table in order, used or not, so that a table without a header can be matched.
    /// May be empty.
    #[serde(default)]
    pub table_columns: Vec<String>,
    /// The notation of the training table's numbers and dates, by column name. Columns of plain numbers are absent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub notations: BTreeMap<String, Notation>,
}

/// Why a [`Preprocessor`] cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the preprocessing is not valid: {0}")]
pub struct InvalidPreprocessor(String);

impl Preprocessor {
    /// The number of features in a row, which is the net's input width.
    pub fn width(&self) -> usize {
        self.inputs.iter().map(|column| column.encoding.width()).sum()
    }

    /// Removes each [`Notation::temporal`], which changes no feature and is not part of a checkpoint's fingerprint.
    pub fn without_temporal_notations(mut self) -> Self {
        self.notations.retain(|_, notation| {
            notation.temporal = None;
            *notation != Notation::default()
        });
        self
    }

    /// Checks a preprocessor from an untrusted source, such as a file.
    ///
    /// # Errors
    /// If a list of names is empty or has a duplicate, or a scale, offset, fill value or valid range is unusable.
    pub fn validate(&self) -> Result<(), InvalidPreprocessor> {
        check_distinct("the input columns", self.input_names())?;
        self.inputs.iter().try_for_each(check_input)?;
        match &self.target {
            None => Ok(()),
            Some(Target::Classes { labels, .. }) => check_distinct("the classes", labels.iter().map(String::as_str)),
            Some(target @ Target::Numeric { columns }) => {
                check_distinct("the target columns", target.names())?;
                columns.iter().try_for_each(|column| check_scaling(&column.name, column.offset, column.scale, None))
            }
        }
    }

    pub(crate) fn input_names(&self) -> Vec<&str> {
        self.inputs.iter().map(|input| input.name.as_str()).collect()
    }
}

fn check_input(InputColumn { name, encoding }: &InputColumn) -> Result<(), InvalidPreprocessor> {
    match encoding {
        Encoding::Numeric { fill, offset, scale, valid_range } => {
            let is_usable = |[min, max]: [f64; 2]| fill.is_some() && min.is_finite() && max.is_finite() && min <= max;
            if !valid_range.is_none_or(is_usable) {
                return Err(InvalidPreprocessor(format!(
                    "the valid range of {name:?} needs finite, ordered limits and a fill value"
                )));
            }
            check_scaling(name, *offset, *scale, *fill)
        }
        Encoding::Nominal { categories, fill } => {
            check_distinct(&format!("the categories of {name:?}"), categories.iter().map(String::as_str))?;
            if fill.is_some_and(|index| index >= categories.len()) {
                return Err(InvalidPreprocessor(format!("the fill value of {name:?} is none of its categories")));
            }
            Ok(())
        }
    }
}

fn check_distinct<'a>(subject: &str, names: impl IntoIterator<Item = &'a str>) -> Result<(), InvalidPreprocessor> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(InvalidPreprocessor(format!("{subject} list {name:?} twice"))),
        None if seen.is_empty() => Err(InvalidPreprocessor(format!("{subject} are an empty list"))),
        None => Ok(()),
    }
}

fn check_scaling(name: &str, offset: f64, scale: f64, fill: Option<f64>) -> Result<(), InvalidPreprocessor> {
    if offset.is_finite() && scale.is_finite() && scale != 0.0 && fill.is_none_or(f64::is_finite) {
        return Ok(());
    }
    Err(InvalidPreprocessor(format!("{name:?} needs a finite offset and fill value, and a finite scale other than 0")))
}
