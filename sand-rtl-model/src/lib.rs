//! All that is clocked on the board, register by register, one [`Datapath::tick`] a cycle.
//!
//! ```text
//!              weight bus (one for each chip)
//!  sequencer ──────────────────────────────► chips ──► read-out ──► cut ──► table ──► wide buffer ──► writer
//!            ──────────────────────────────►                         │                (normaliser)     │
//!              activity bus (shared)                                 └──────► winner search ───────────┤
//!                   ▲                                                                                  │
//!                   └────────────────────────────── activity memory ◄──────────────────────────────────┘
//! ```
//!
//! The [`verilog`] twin has the same stages and the same [`Signal`]s.
//!
//! Every public field is a register. A tick updates the stages from last to first, so each reads what the stage
//! before it held when the cycle began, as flip-flops do.
//!
//! ```
//! use sand_rtl_model::{Datapath, Memories};
//! use sand_spec::{BoardConfig, Job, LayerDescriptor, Layout, cut::{RowRecord, SLOPE_ONE}};
//! use zerocopy::IntoBytes;
//!
//! // One unit with weights 3 and 4, and one pattern of 10 and 100.
//! let layer = LayerDescriptor {
//!     inputs: 2, outputs: 1, units: 1, records: 32, output: 64, positive_slope: SLOPE_ONE, ..Default::default()
//! };
//! let mut weights = [0; 32];
//! let mut activities = [0; 128];
//! let mut control = [[0; 4]; 5];
//! weights[..2].copy_from_slice(&[3, 4]);
//! activities[32..34].copy_from_slice(&[10, 100]);
//! control[..4].as_mut_bytes().copy_from_slice(layer.as_bytes());
//! control[4].as_mut_bytes().copy_from_slice(RowRecord { multiplier: 1, ..Default::default() }.as_bytes());
//!
//! let mut datapath = Datapath::new(&BoardConfig::default());
//! datapath.start(Job { first_layer: 0, layers: 1, patterns: 1, layout: Layout::Rows });
//! while datapath.is_busy() {
//!     datapath.tick(&mut Memories { weights: &weights, activities: &mut activities, control: &control });
//! }
//! assert_eq!(activities[96], 430);
//! ```

mod address;
mod chips;
mod datapath;
mod lane;
mod read_out;
mod sequencer;
mod signals;
pub mod verilog;
mod writer;

pub use chips::{Chips, LANES, lane};
pub use datapath::{Datapath, Entry, Memories, PatternState};
pub use lane::{CutStage, Lane, SumStage, TableStage, Tag, ValueStage};
pub use read_out::ReadOut;
pub use sequencer::{Buses, Sequencer, Slot, State};
pub use signals::Signal;
pub use writer::Writer;
