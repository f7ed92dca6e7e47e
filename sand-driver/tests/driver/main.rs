//! The driver against float references, on boards of every size.

mod allocations;
mod calls;
mod curves;
mod failing_bus;
mod formats;
mod ill_scaled;
mod methods;
mod nets;
mod online_som;
mod same_bits;
mod shared_board;
mod values;
