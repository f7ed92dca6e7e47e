//! The interface between the tracer and a trace file format.

use std::io::{self, BufWriter};

use board_sim::Datapath;

use crate::OutputFile;

pub(super) type TraceWriter = BufWriter<OutputFile>;

/// A file format that records consecutive cycles.
pub(super) trait TraceFormat: Send {
    fn write_header(&mut self, writer: &mut TraceWriter) -> io::Result<()>;

    /// Writes the registers as they are during `cycle`.
    fn write_cycle(&mut self, writer: &mut TraceWriter, cycle: u64, datapath: &Datapath) -> io::Result<()>;

    /// `end_cycle` is the first cycle after the trace.
    fn write_footer(&mut self, _writer: &mut TraceWriter, _end_cycle: u64) -> io::Result<()> {
        Ok(())
    }
}
