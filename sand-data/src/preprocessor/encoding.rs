//! How one column's cells become features or targets, identically in training and in prediction.

use sand_remedy::{Message, remedy};
use serde::{Deserialize, Serialize};

/// One source column and its features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputColumn {
    /// The column's name in the table.
    pub name: String,
    /// How a cell becomes features.
    pub encoding: Encoding,
}

/// How a cell becomes features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// One feature, `(x - offset) / scale`, computed in `f64` and only then rounded to `f32`.
    /// A date counts as seconds since 1970.
    Numeric {
        /// The `x` of a missing cell, in the column's units. Without one a missing cell is an error.
        fill: Option<f64>,
        /// Subtracted first: the mean.
        offset: f64,
        /// The divisor: the standard deviation, or 1 for a constant column.
        scale: f64,
        /// The inclusive limits, in the column's units, outside which a value counts as missing. Only a column that
        /// had outliers in training has them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        valid_range: Option<[f64; 2]>,
    },
    /// One feature per category: 1 for the cell's category, 0 for the others. An unseen category is all zeros.
    Nominal {
        /// The categories, in the order of their features.
        categories: Vec<String>,
        /// The index of the category that replaces a missing cell. Without one a missing cell is all zeros, which
        /// the net then learned as a separate value.
        fill: Option<usize>,
    },
}

/// What a net's outputs mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// A class, as an index into `labels`.
    Classes {
        /// The target column's name.
        name: String,
        /// The class labels.
        labels: Vec<String>,
    },
    /// One number per output.
    Numeric {
        /// The target columns, in the order of the outputs.
        columns: Vec<NumericTarget>,
    },
}

/// A numeric target column. The net learns `(y - offset) / scale`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NumericTarget {
    /// The column's name in the table.
    pub name: String,
    /// Subtracted first: the mean.
    pub offset: f64,
    /// The divisor: the standard deviation, or 1 for a constant column.
    pub scale: f64,
}

impl Encoding {
    /// A number that is passed to the net unchanged, and must not be missing.
    pub const IDENTITY: Self = Self::Numeric { fill: None, offset: 0.0, scale: 1.0, valid_range: None };

    /// The number of features that a cell becomes.
    pub fn width(&self) -> usize {
        match self {
            Self::Numeric { .. } => 1,
            Self::Nominal { categories, .. } => categories.len(),
        }
    }

    /// Returns the feature of `value`, which is in the column's units; NaN is a missing cell.
    ///
    /// # Errors
    /// If `value` is missing and there is no fill value, if the feature overflows `f32`, or if the encoding is nominal.
    #[inline]
    pub fn encode_number(&self, value: f64) -> Result<f32, Message> {
        let &Self::Numeric { fill, offset, scale, .. } = self else {
            return Err("the model needs a category, not a number".into());
        };
        let value = if value.is_nan() || self.is_outlier(value) { fill.unwrap_or(f64::NAN) } else { value };
        Some(standardise(value, offset, scale)).filter(|feature| feature.is_finite()).ok_or_else(|| explain(value))
    }

    /// Whether `value` lies outside the valid range.
    #[inline]
    pub(crate) fn is_outlier(&self, value: f64) -> bool {
        matches!(*self, Self::Numeric { valid_range: Some([min, max]), .. } if value < min || value > max)
    }
}

/// Explains why `value` has no finite feature.
#[cold]
fn explain(value: f64) -> Message {
    if value.is_nan() {
        Message::new("the value is missing, and the model has none to fill in")
            .with_remedy(remedy!("fill the cell or remove the row"))
    } else {
        Message::new(format!("{value:e} is too large for a 32-bit float"))
            .with_remedy(remedy!("correct it, or mark it as missing"))
    }
}

impl Target {
    /// The number of classes, or of numeric columns.
    pub fn width(&self) -> usize {
        match self {
            Self::Classes { labels, .. } => labels.len(),
            Self::Numeric { columns } => columns.len(),
        }
    }

    /// The names of the target columns.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Classes { name, .. } => vec![name],
            Self::Numeric { columns } => columns.iter().map(|column| column.name.as_str()).collect(),
        }
    }
}

impl NumericTarget {
    /// Converts `value` from the column's units to the output that the net should give.
    pub fn standardise(&self, value: f64) -> f32 {
        standardise(value, self.offset, self.scale)
    }

    /// Converts a net's `output` to the column's units.
    pub fn restore(&self, output: f32) -> f64 {
        f64::from(output) * self.scale + self.offset
    }
}

/// Rounds only at the end, so that a timestamp keeps the digits in which it differs from its neighbours.
#[inline]
fn standardise(value: f64, offset: f64, scale: f64) -> f32 {
    ((value - offset) / scale) as f32
}
