//! The lowered form: the checked program that the interpreter, the C++ emitter and the board mapping all read.
//!
//! Each member of a unit is a [`Field`], one array for the whole layer, and each unit procedure is a
//! [`Sweep`]: a sequence of [`SweepStep`]s that each run over all of the layer's units.

mod expressions;
mod ids;
mod program;
mod routines;
mod statements;
mod types;

pub(crate) use expressions::{Expr, Op, Reduction, UNARY_NAMES};
pub(crate) use ids::{FieldId, LayerId, PortId, RoutineId};
pub(crate) use program::{Field, Layer, LoweredProgram, Port, Role, Storage};
pub(crate) use routines::{Body, Frame, Routine, RoutineKind, Sweep, SweepStep, UpdateRule, VectorFold};
pub(crate) use statements::{Endpoint, StatementKind, Stmt};
pub use types::{Type, Variable};
