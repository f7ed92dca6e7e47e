//! A minimal driver: enabling a board, uploading, starting a job and reading a fault.

use board_sim::{Board, BoardOptions, Engine, Isa};
use sand_spec::registers::*;
use sand_spec::{BoardConfig, Bus, Cycles, DmaDescriptor, Fault, Job, Layout, Memory, pci};
use zerocopy::IntoBytes;

pub const CHAIN: u32 = 16;
pub const DATA: u32 = 8192;

pub fn open(config: BoardConfig, engine: Engine, isa: Isa) -> Board {
    let mut board = Board::new(&BoardOptions { config, engine, isa }).unwrap();
    board.write_config(pci::COMMAND, pci::MEMORY_ENABLE | pci::BUS_MASTER);
    board
}

pub fn write_host_memory(bus: &mut impl Bus, address: u32, bytes: &[u8]) {
    bus.host_memory().as_mut_bytes()[address as usize..][..bytes.len()].copy_from_slice(bytes);
}

pub fn upload(bus: &mut impl Bus, memory: Memory, board_address: u32, bytes: &[u8]) {
    let words = bytes.len() as u32 / 2;
    let control = memory as u32 | DmaDescriptor::LAST;
    write_host_memory(bus, CHAIN, DmaDescriptor { host_address: DATA, board_address, words, control }.as_bytes());
    write_host_memory(bus, DATA, bytes);
    bus.write(LAYER_COUNT, 0).unwrap();
    bus.write(LOAD_CHAIN, CHAIN).unwrap();
    bus.write(COMMAND, Command::START.bits()).unwrap();
    bus.wait(Cycles::MAX).unwrap();
    bus.write(LOAD_CHAIN, 0).unwrap();
    assert_eq!(bus.read(STATUS).unwrap(), Status::DONE.bits());
}

pub fn start_job(bus: &mut impl Bus, job: &Job) {
    bus.write(FIRST_LAYER, job.first_layer).unwrap();
    bus.write(LAYER_COUNT, job.layers).unwrap();
    bus.write(PATTERNS, job.patterns).unwrap();
    let layout = if job.layout == Layout::Interleaved { Command::INTERLEAVED } else { Command::empty() };
    bus.write(COMMAND, (Command::START | layout).bits()).unwrap();
}

/// Reads and clears the fault.
pub fn take_fault(bus: &mut impl Bus) -> Option<(Fault, u32)> {
    let fault = Fault::from_code(bus.read(FAULT).unwrap()).map(|fault| (fault, bus.read(FAULT_DETAIL).unwrap()));
    assert_eq!(bus.read(STATUS).unwrap() & Status::ERROR.bits() != 0, fault.is_some());
    bus.write(STATUS, Status::ERROR.bits()).unwrap();
    fault
}
