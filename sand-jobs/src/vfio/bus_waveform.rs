//! A Value Change Dump of the PCI side of the board, in real time from the guest's first access.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use board_sim::Board;
use sand_spec::registers::Status;
use sand_vfio::{Access, AccessKind};
use vcd::{IdCode, TimescaleUnit, Writer};

use crate::{FileKind, JobError, OutputFile};

/// Each signal's name and width. The first [`STROBE_COUNT`] are high for one nanosecond at a time.
const SIGNALS: [(&str, u32); 12] = [
    ("config_read", 1),
    ("config_write", 1),
    ("register_read", 1),
    ("register_write", 1),
    ("interrupt", 1),
    ("offset", 12),
    ("data", 32),
    ("busy", 1),
    ("done", 1),
    ("error", 1),
    ("cycles", 64),
    ("bus_words", 64),
];
const STROBE_COUNT: usize = 5;

pub(super) struct BusWaveform {
    file: BufWriter<OutputFile>,
    codes: Vec<IdCode>,
    values: [Option<u64>; SIGNALS.len()],
    last_access: Option<Access>,
    started_at: Option<Instant>,
    /// The earliest timestamp for the next change, in nanoseconds.
    next_time: u64,
    /// The first failure, after which nothing is written.
    error: Option<io::Error>,
}

impl BusWaveform {
    pub fn create(path: &Path) -> Result<Self, JobError> {
        let mut file = BufWriter::new(OutputFile::create(path, FileKind::Waveform, &[])?);
        let codes = write_header(&mut file).map_err(file.get_ref().error_mapper())?;
        let values = [None; SIGNALS.len()];
        Ok(Self { file, codes, values, last_access: None, started_at: None, next_time: 0, error: None })
    }

    pub fn record(&mut self, access: Option<Access>, board: &Board, has_sent_interrupt: bool) {
        self.last_access = access.or(self.last_access);
        let Some(last_access) = self.last_access.filter(|_| self.error.is_none()) else { return };
        let is_kind = |kind| u64::from(access.is_some_and(|access| access.kind == kind));
        let has_status = |bit| u64::from(board.status().contains(bit));
        let mut values = [
            is_kind(AccessKind::ConfigRead),
            is_kind(AccessKind::ConfigWrite),
            is_kind(AccessKind::RegisterRead),
            is_kind(AccessKind::RegisterWrite),
            has_sent_interrupt.into(),
            last_access.offset.into(),
            last_access.value.into(),
            has_status(Status::BUSY),
            has_status(Status::DONE),
            has_status(Status::ERROR),
            board.counters().cycles,
            board.counters().bus_words,
        ];
        let elapsed = self.started_at.get_or_insert_with(Instant::now).elapsed();
        self.next_time = self.next_time.max(elapsed.as_nanos() as u64);
        let result = self.write_changes(values);
        values[..STROBE_COUNT].fill(0);
        self.error = result.and_then(|()| self.write_changes(values)).err();
    }

    fn write_changes(&mut self, values: [u64; SIGNALS.len()]) -> io::Result<()> {
        if self.values == values.map(Some) {
            return Ok(());
        }
        writeln!(self.file, "#{}", self.next_time)?;
        self.next_time += 1;
        for (index, value) in values.into_iter().enumerate() {
            match SIGNALS[index].1 {
                _ if self.values[index].replace(value) == Some(value) => {}
                1 => writeln!(self.file, "{value}{}", self.codes[index])?,
                _ => writeln!(self.file, "b{value:b} {}", self.codes[index])?,
            }
        }
        Ok(())
    }

    /// Commits the file, or returns the first error in writing it.
    pub fn finish(mut self) -> Result<(), JobError> {
        self.error.map_or_else(|| self.file.flush(), Err).map_err(self.file.get_ref().error_mapper())?;
        self.file.into_parts().0.commit()
    }
}

fn write_header(file: &mut impl Write) -> io::Result<Vec<IdCode>> {
    let mut writer = Writer::new(file);
    writer.version(concat!("sand ", env!("CARGO_PKG_VERSION")))?;
    writer.timescale(1, TimescaleUnit::NS)?;
    writer.add_module("pci")?;
    let codes = SIGNALS.iter().map(|&(name, width)| writer.add_wire(width, name)).collect();
    writer.upscope()?;
    writer.enddefinitions()?;
    codes
}
