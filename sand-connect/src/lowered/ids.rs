//! The indices by which the parts of a lowered program refer to each other.

pub(crate) type FieldId = usize;
pub(crate) type LayerId = usize;
pub(crate) type PortId = usize;
pub(crate) type RoutineId = usize;
/// An index into the locals of a routine or a sweep.
pub(crate) type Slot = usize;
