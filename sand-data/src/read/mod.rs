//! One streaming reader for every table format.

mod arff;
mod batch;
mod column;
mod date;
mod decimal;
mod delimited;
mod detect;
mod fann;
mod java_date;
mod lines;
mod npy;
mod number;
mod number_check;
mod options;
mod plain_cells;
mod reader;
mod source;
mod trained;

pub use batch::Batch;
pub(crate) use batch::create_infinity_error;
pub use column::{Column, Kind};
pub(crate) use column::{ColumnTraits, check_column_count, make_names_distinct};
pub use number::MISSING_LABELS;
pub(crate) use number::is_padded_code;
pub use options::{Format, ReadOptions};
pub use reader::{Progress, Reader};
