//! Decides what each column of a table is for, and what its target and outliers are.

mod assignment;
mod classes;
mod exclusion;
mod options;
mod outliers;

pub use assignment::{Role, Roles};
pub use classes::Classes;
pub(crate) use classes::decode_one_hot;
pub use exclusion::ExclusionReason;
pub use options::{RoleOptions, Scaling, Task};
