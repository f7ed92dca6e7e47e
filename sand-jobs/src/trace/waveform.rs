//! The Value Change Dump: a scope for each component of a signal's name, and the board's clock in real time.

use std::io::{self, Write};

use board_sim::Datapath;
use sand_rtl_model::Signal;
use vcd::{IdCode, ReferenceIndex, SimulationCommand, TimescaleUnit, VarType, Writer};

use super::format::{TraceFormat, TraceWriter};

const NANOSECONDS_PER_SECOND: u128 = 1_000_000_000;

struct Variable {
    signal: &'static Signal,
    /// The identifier code in the VCD file.
    code: String,
    /// The value that was last written.
    last_value: Option<i64>,
}

pub(super) struct VcdFormat {
    variables: Vec<Variable>,
    clock: IdCode,
    cycle: IdCode,
    edges_per_second: u128,
    has_initial_values: bool,
}

impl VcdFormat {
    pub fn new(mut signals: Vec<&'static Signal>, clock_hz: u32) -> Self {
        // In the model's order, each scope's signals are contiguous.
        signals.sort_by_cached_key(|signal| Signal::all(usize::MAX).position(|other| other.name == signal.name));
        let variables =
            signals.into_iter().map(|signal| Variable { signal, code: String::new(), last_value: None }).collect();
        let edges_per_second = 2 * u128::from(clock_hz);
        Self { variables, clock: IdCode::FIRST, cycle: IdCode::FIRST, edges_per_second, has_initial_values: false }
    }

    /// Returns the time unit and its count per second: nanoseconds if every clock edge falls on one.
    fn get_timescale(&self) -> (TimescaleUnit, u128) {
        match NANOSECONDS_PER_SECOND % self.edges_per_second {
            0 => (TimescaleUnit::NS, NANOSECONDS_PER_SECOND),
            _ => (TimescaleUnit::PS, 1000 * NANOSECONDS_PER_SECOND),
        }
    }

    /// Writes the time of clock edge number `edge`. Even edges are rising.
    fn write_timestamp(&self, writer: &mut Writer<impl Write>, edge: u64) -> io::Result<()> {
        writer.timestamp((u128::from(edge) * self.get_timescale().1 / self.edges_per_second) as u64)
    }
}

impl TraceFormat for VcdFormat {
    fn write_header(&mut self, output: &mut TraceWriter) -> io::Result<()> {
        let mut writer = Writer::new(output);
        writer.version(concat!("sand ", env!("CARGO_PKG_VERSION")))?;
        writer.timescale(1, self.get_timescale().0)?;
        writer.add_module("sand")?;
        self.clock = writer.add_wire(1, "clock")?;
        self.cycle = writer.add_var(VarType::Integer, u64::BITS, "cycle", None)?;
        let mut open_scopes: Vec<&str> = Vec::new();
        for Variable { signal, code, .. } in &mut self.variables {
            let mut scopes: Vec<&str> = signal.name.split('.').collect();
            let name = scopes.pop().unwrap_or_default();
            let common_depth = open_scopes.iter().zip(&scopes).take_while(|(current, next)| current == next).count();
            open_scopes[common_depth..].iter().try_for_each(|_| writer.upscope())?;
            scopes[common_depth..].iter().try_for_each(|scope| writer.add_module(scope))?;
            open_scopes = scopes;
            // Viewers show an integer as a signed decimal.
            let kind = if signal.signed { VarType::Integer } else { VarType::Reg };
            let bits = (signal.width > 1).then_some(ReferenceIndex::Range(signal.width as i32 - 1, 0));
            *code = writer.add_var(kind, signal.width, name, bits)?.to_string();
        }
        (0..=open_scopes.len()).try_for_each(|_| writer.upscope())?;
        writer.enddefinitions()
    }

    fn write_cycle(&mut self, output: &mut TraceWriter, cycle: u64, datapath: &Datapath) -> io::Result<()> {
        let mut writer = Writer::new(output);
        self.write_timestamp(&mut writer, 2 * cycle)?;
        if !self.has_initial_values {
            writer.begin(SimulationCommand::Dumpvars)?;
        }
        writer.change_scalar(self.clock, true)?;
        // `change_vector` writes one bit at a time and keeps leading zeros, so vectors are formatted here.
        writeln!(writer.writer(), "b{cycle:b} {}", self.cycle)?;
        for Variable { signal, code, last_value } in &mut self.variables {
            let value = signal.value(datapath);
            if last_value.replace(value) != Some(value) {
                match signal.width {
                    1 => writeln!(writer.writer(), "{value}{code}")?,
                    width => writeln!(writer.writer(), "b{:b} {code}", value as u64 & u64::MAX >> (u64::BITS - width))?,
                }
            }
        }
        if !std::mem::replace(&mut self.has_initial_values, true) {
            writer.end()?;
        }
        self.write_timestamp(&mut writer, 2 * cycle + 1)?;
        writer.change_scalar(self.clock, false)
    }

    fn write_footer(&mut self, output: &mut TraceWriter, end_cycle: u64) -> io::Result<()> {
        self.write_timestamp(&mut Writer::new(output), 2 * end_cycle)
    }
}
