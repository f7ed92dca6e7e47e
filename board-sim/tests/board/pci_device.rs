//! The board as a PCI device: configuration space, MSI, timed DMA, the DMA window, erasure and injected faults.

use board_sim::{Board, Engine, Isa};
use sand_spec::registers::*;
use sand_spec::{BoardConfig, ConfigOffset, Cycles, DmaDescriptor, Fault, HOST_MEMORY_BYTES, Memory, pci};
use zerocopy::IntoBytes;

use crate::host::{CHAIN, DATA, open, start_job, take_fault, upload, write_host_memory};
use crate::jobs::Case;

const ENGINES: [Engine; 2] = [Engine::Fast, Engine::Cycle];

fn open_default(engine: Engine) -> Board {
    open(BoardConfig::default(), engine, Isa::best())
}

/// Starts a command that only moves `word_count` words between `DATA` and the start of activity memory.
fn start_transfer(board: &mut Board, chain_register: sand_spec::RegisterOffset, word_count: u32) {
    let control = Memory::Activities as u32 | DmaDescriptor::LAST;
    write_host_memory(
        board,
        CHAIN,
        DmaDescriptor { host_address: DATA, board_address: 0, words: word_count, control }.as_bytes(),
    );
    board.write(chain_register, CHAIN);
    board.write(COMMAND, Command::START.bits());
}

fn has_master_abort(board: &mut Board) -> bool {
    board.read_config(pci::COMMAND) & pci::RECEIVED_MASTER_ABORT != 0
}

#[test]
fn configuration_space_keeps_only_its_writable_bits() {
    let mut board = open_default(Engine::Fast);
    let expected = [
        (0x00, 0x5a4d_1234),
        (0x04, 0x0010_0546),
        (0x08, 0x0b40_0001),
        (0x0c, 0x0000_ffff),
        (0x10, 0xffff_f000),
        (0x2c, 0x0001_1234),
        (0x34, 0x0000_0040),
        (0x3c, 0x0000_01ff),
        (0x40, 0x00f1_0005),
        (0x44, 0xffff_fffc),
        (0x48, 0xffff_ffff),
        (0x4c, 0x0000_ffff),
    ];
    for offset in (0..0x200).step_by(4) {
        board.write_config(ConfigOffset(offset), u32::MAX);
        let expected = expected.iter().find(|(start, _)| *start == offset).map_or(0, |(_, value)| *value);
        assert_eq!(board.read_config(ConfigOffset(offset)), expected, "offset {offset:#x}");
    }
}

#[test]
fn a_byte_access_touches_only_its_byte() {
    let mut board = open_default(Engine::Fast);
    board.write_config_bytes(ConfigOffset(0x0d), &[64]);
    board.write_config_bytes(ConfigOffset(0x0c), &[16]);
    assert_eq!(board.read_config(pci::LATENCY), 64 << 8 | 16);
    assert_eq!(board.read_config(ConfigOffset(0x3d)), 1);
    let mut device_id = [0; 2];
    board.read_config_bytes(ConfigOffset(2), &mut device_id);
    assert_eq!(u16::from_le_bytes(device_id), 0x5a4d);
}

#[test]
fn dma_outside_host_memory_sets_received_master_abort_until_it_is_cleared() {
    for engine in ENGINES {
        let mut board = open_default(engine);
        board.write(LOAD_CHAIN, 0x7fff_fff0);
        board.write(COMMAND, Command::START.bits());
        board.wait(Cycles::MAX);
        board.write_config_bytes(pci::COMMAND, &[6, 0]);
        assert!(has_master_abort(&mut board));
        board.write_config_bytes(ConfigOffset(6), &0x2000u16.to_le_bytes());
        assert!(!has_master_abort(&mut board));
    }
}

#[test]
fn msi_sends_one_message_for_each_command_and_keeps_the_line_low() {
    let mut board = open_default(Engine::Fast);
    board.write_config(pci::MSI, pci::MSI_ENABLE);
    board.write(INTERRUPT_ENABLE, Status::DONE.bits());
    assert!(!board.take_interrupt_message());
    for _ in 0..2 {
        board.write(COMMAND, Command::START.bits());
        assert!(board.take_interrupt_message());
        assert!(!board.take_interrupt_message());
        assert!(!board.is_interrupt_line_high());
    }
}

#[test]
fn the_cycle_engine_moves_words_at_the_bus_rate_and_counts_no_cycles_for_them() {
    // 2 MiB and a descriptor are 524,292 bus words, which take 794,381.8 cycles of 50 MHz on a 33 MHz bus.
    for (bus_bits, expected_cycles) in [(32, 794_382), (64, 397_191)] {
        for chain_register in [LOAD_CHAIN, STORE_CHAIN] {
            let mut board = open(BoardConfig { bus_bits, ..BoardConfig::default() }, Engine::Cycle, Isa::best());
            start_transfer(&mut board, chain_register, 1 << 20);
            for _ in 0..1000 {
                board.wait(1);
            }
            board.wait(expected_cycles - 1001);
            assert_eq!(board.read(STATUS), Status::BUSY.bits());
            board.wait(1);
            assert_eq!(board.read(STATUS), Status::DONE.bits());
            assert_eq!(board.counters(), Counters { bus_words: 524_292, ..Counters::default() });
        }
    }
}

#[test]
fn a_buffer_that_is_reused_during_its_transfer_reaches_the_board_changed() {
    let mut board = open_default(Engine::Cycle);
    write_host_memory(&mut board, DATA, [1i16; 1000].as_bytes());
    start_transfer(&mut board, LOAD_CHAIN, 1000);
    // 100 cycles move 66 bus words: the descriptor and 124 words.
    board.wait(100);
    write_host_memory(&mut board, DATA, [2i16; 1000].as_bytes());
    board.wait(Cycles::MAX);
    assert_eq!(board.memory(Memory::Activities)[..1000], [[1; 124].as_slice(), &[2; 876]].concat());
}

#[test]
fn dma_addresses_are_offsets_into_the_window_and_cannot_leave_it() {
    const BASE: u32 = 1 << 20;
    for engine in ENGINES {
        for (word_count, expected_fault) in [(4, None), (5, Some((Fault::DmaRange, CHAIN)))] {
            let mut board = open_default(engine);
            let descriptor =
                DmaDescriptor { host_address: 64, board_address: 0, words: word_count, control: DmaDescriptor::LAST };
            write_host_memory(&mut board, BASE + CHAIN, descriptor.as_bytes());
            write_host_memory(&mut board, BASE + 64, [7i16; 5].as_bytes());
            board.write(WINDOW_BASE_LOW, BASE);
            board.write(WINDOW_BYTES, 72);
            board.write(LOAD_CHAIN, CHAIN);
            board.write(COMMAND, Command::START.bits());
            board.wait(Cycles::MAX);
            assert_eq!(take_fault(&mut board), expected_fault);
            assert_eq!(board.memory(Memory::Weights)[3..5], [if word_count == 4 { 7 } else { 0 }, 0]);
        }
    }
}

#[test]
fn a_window_over_absent_memory_aborts_the_transfer() {
    let mut board = open_default(Engine::Fast);
    board.write(WINDOW_BASE_LOW, HOST_MEMORY_BYTES as u32);
    start_transfer(&mut board, LOAD_CHAIN, 4);
    assert_eq!(take_fault(&mut board), Some((Fault::DmaAbort, CHAIN)));
    assert!(has_master_abort(&mut board));
}

#[test]
fn erase_leaves_nothing_of_an_earlier_user() {
    for engine in ENGINES {
        let mut board = open_default(engine);
        let case = Case::random(3, 40, 30, 9);
        case.upload(&mut board);
        start_job(&mut board, &case.job);
        board.wait(500);
        board.write(INJECT, InjectedFaults::all().bits());
        board.write(ERASE, ID_VALUE);
        let mut unused = open_default(engine);
        assert!(Memory::ALL.iter().all(|&memory| board.memory(memory) == unused.memory(memory)));
        assert!(board.datapath() == unused.datapath());
        for register in MAP.iter().filter(|register| register.access.contains('r')) {
            let offset = sand_spec::RegisterOffset(register.offset);
            assert_eq!(board.read(offset), unused.read(offset), "{}", register.name);
        }
    }
}

#[test]
fn each_injected_fault_affects_exactly_one_command() {
    for engine in ENGINES {
        for (fault, expected_status, expected_interrupt) in [
            (InjectedFaults::LOST_INTERRUPT, Status::DONE, false),
            (InjectedFaults::DMA_ABORT, Status::ERROR, true),
            (InjectedFaults::HUNG_COMMAND, Status::BUSY, false),
        ] {
            let mut board = open_default(engine);
            board.write(INTERRUPT_ENABLE, (Status::DONE | Status::ERROR).bits());
            board.write(INJECT, fault.bits());
            start_transfer(&mut board, LOAD_CHAIN, 4);
            assert_eq!(board.wait(Cycles::MAX), expected_interrupt);
            assert_eq!(board.status(), expected_status);
            assert_eq!(has_master_abort(&mut board), fault == InjectedFaults::DMA_ABORT);
            if expected_status != Status::DONE {
                board.write(COMMAND, Command::RESET.bits());
            }
            upload(&mut board, Memory::Weights, 0, [5i16].as_bytes());
            assert!(board.is_interrupt_line_high());
        }
    }
}
