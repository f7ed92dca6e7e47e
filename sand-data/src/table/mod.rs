//! A whole table in memory, column by column.

mod column;
mod column_store;
mod labels;
mod line_map;
mod load;
mod numbers;

pub use column::{Cells, TableColumn};
pub use column_store::Table;
pub use labels::Labels;
pub(crate) use labels::MAX_CATEGORIES;
pub(crate) use numbers::NumberStorage;
pub use numbers::Numbers;
