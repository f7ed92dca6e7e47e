//! The text trace: a line for each cycle, a column for each signal, and the cycle's events.

use std::io::{self, Write};

use board_sim::Datapath;
use sand_rtl_model::Signal;

use super::format::{TraceFormat, TraceWriter};
use super::write_events;

/// The registers that show the first PE's arithmetic.
pub(super) const DEFAULT_SIGNALS: &[&str] =
    &["chip0.pe0.weight", "chip0.pe0.activation", "chip0.pe0.product", "chip0.pe0.accumulator*"];
/// The width of the cycle column, in characters.
const CYCLE_WIDTH: usize = 9;

struct Column {
    signal: &'static Signal,
    scope: &'static str,
    name: &'static str,
    width: usize,
}

pub(super) struct TextFormat {
    columns: Vec<Column>,
}

impl TextFormat {
    pub fn new(signals: Vec<&'static Signal>) -> Self {
        let build_column = |signal: &'static Signal| {
            let (scope, name) = signal.name.rsplit_once('.').unwrap_or_default();
            let widest_value = signal.value_of_bits(if signal.signed { 1 << (signal.width - 1) } else { u64::MAX });
            Column { signal, scope, name, width: widest_value.to_string().len().max(scope.len()).max(name.len()) }
        };
        Self { columns: signals.into_iter().map(build_column).collect() }
    }
}

impl TraceFormat for TextFormat {
    fn write_header(&mut self, writer: &mut TraceWriter) -> io::Result<()> {
        writeln!(writer, "# Each line shows the registers during a cycle, and what its closing clock edge does.")?;
        write!(writer, "{:CYCLE_WIDTH$}", "#")?;
        self.columns.iter().try_for_each(|Column { scope, width, .. }| write!(writer, " {scope:>width$}"))?;
        write!(writer, "\n#{:>1$}", "cycle", CYCLE_WIDTH - 1)?;
        self.columns.iter().try_for_each(|Column { name, width, .. }| write!(writer, " {name:>width$}"))?;
        writeln!(writer, " | events")
    }

    fn write_cycle(&mut self, writer: &mut TraceWriter, cycle: u64, datapath: &Datapath) -> io::Result<()> {
        write!(writer, "{cycle:>CYCLE_WIDTH$}")?;
        self.columns
            .iter()
            .try_for_each(|Column { signal, width, .. }| write!(writer, " {:>width$}", signal.value(datapath)))?;
        write!(writer, " | ")?;
        write_events(writer, datapath)?;
        writeln!(writer)
    }
}
