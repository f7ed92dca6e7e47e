//! Configuration space, registers, DMA, the interrupt, and what invalid use of each does.

use board_sim::{Board, BoardOptions, Engine, Isa};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_spec::registers::*;
use sand_spec::{
    BoardConfig, DmaDescriptor, Fault, HOST_MEMORY_BYTES, Job, LayerDescriptor, LayerFlags, Memory, RegisterOffset, pci,
};
use zerocopy::IntoBytes;

use crate::host::{CHAIN, DATA, open, start_job, take_fault, upload, write_host_memory};
use crate::jobs::Case;

fn open_default(engine: Engine) -> Board {
    open(BoardConfig::default(), engine, Isa::best())
}

#[test]
fn registers_respond_only_after_configuration() {
    let mut board = Board::new(&BoardOptions::default()).unwrap();
    assert_eq!((board.read_config(pci::ID), board.read(ID)), (pci::ID_VALUE, u32::MAX));
    board.write_config(pci::BAR0, u32::MAX);
    assert_eq!(board.read_config(pci::BAR0), 0xffff_f000);
    board.write_config(pci::COMMAND, pci::MEMORY_ENABLE);
    assert_eq!(board.read(ID).to_be_bytes(), *b"SAND");
    board.write(LOAD_CHAIN, CHAIN);
    board.write(COMMAND, Command::START.bits());
    assert_eq!(take_fault(&mut board), Some((Fault::NotBusMaster, CHAIN)));
}

#[test]
fn every_register_allows_just_the_access_that_the_map_states() {
    for offset in 0..0x200 {
        let access = MAP.iter().find(|register| register.offset == offset).map_or("", |register| register.access);
        let mut board = open_default(Engine::Fast);
        board.read(RegisterOffset(offset));
        assert_eq!(take_fault(&mut board), (!access.contains('r')).then_some((Fault::NoRegister, offset)));
        board.write(RegisterOffset(offset), if offset == ERASE.0 { ID_VALUE } else { 2 });
        assert_eq!(take_fault(&mut board), (!access.contains('w')).then_some((Fault::NoRegister, offset)));
    }
}

#[test]
fn a_value_out_of_range_is_refused_and_changes_nothing() {
    let mut board = open_default(Engine::Fast);
    for (offset, value) in [(PATTERNS, 0), (PATTERNS, 1025), (COMMAND, 0x11), (INTERRUPT_ENABLE, 8), (STATUS, 8)] {
        board.write(offset, value);
        assert_eq!(take_fault(&mut board), Some((Fault::BadValue, offset.0)));
    }
    assert_eq!((board.read(PATTERNS), board.read(STATUS)), (1, 0));
}

#[test]
fn a_chain_moves_words_both_ways_and_counts_them() {
    let mut board = open_default(Engine::Fast);
    upload(&mut board, Memory::Activities, 7, [1i16, 2, 3, 4, 5].as_bytes());
    let first = DmaDescriptor { host_address: DATA + 100, board_address: 10, words: 2, control: 1 };
    let second =
        DmaDescriptor { host_address: DATA + 104, board_address: 7, words: 1, control: 1 | DmaDescriptor::LAST };
    write_host_memory(&mut board, CHAIN, [first, second].as_bytes());
    board.write(STORE_CHAIN, CHAIN);
    board.write(COMMAND, Command::START.bits());
    assert_eq!(&board.host_memory().as_bytes()[DATA as usize + 100..][..8], [4i16, 5, 1, 0].as_bytes());
    assert_eq!(board.read(BUS_WORDS_LOW), (4 + 3) + (4 + 1) + (4 + 1));
}

#[test]
fn a_bad_dma_descriptor_sets_its_fault() {
    let valid = DmaDescriptor { host_address: DATA, board_address: 0, words: 4, control: DmaDescriptor::LAST };
    let cases = [
        (CHAIN + 4, valid, Fault::DmaChain),
        (HOST_MEMORY_BYTES as u32, valid, Fault::DmaChain),
        (CHAIN, DmaDescriptor { control: 3 | DmaDescriptor::LAST, ..valid }, Fault::DmaChain),
        (CHAIN, DmaDescriptor { host_address: DATA + 2, ..valid }, Fault::DmaChain),
        (CHAIN, DmaDescriptor { control: 0, ..valid }, Fault::DmaChain),
        (CHAIN, DmaDescriptor { words: u32::MAX, ..valid }, Fault::DmaRange),
        (CHAIN, DmaDescriptor { board_address: (4 << 20) - 3, ..valid }, Fault::DmaRange),
        (CHAIN, DmaDescriptor { host_address: u32::MAX - 3, ..valid }, Fault::DmaRange),
    ];
    for (chain, descriptor, fault) in cases {
        let mut board = open_default(Engine::Fast);
        write_host_memory(&mut board, CHAIN, descriptor.as_bytes());
        board.write(LOAD_CHAIN, chain);
        board.write(COMMAND, Command::START.bits());
        assert_eq!(board.read(STATUS), Status::ERROR.bits());
        assert_eq!(take_fault(&mut board).unwrap().0, fault, "{descriptor:?}");
    }
}

#[test]
fn a_bad_layer_descriptor_sets_its_fault_and_runs_nothing() {
    let case = Case::plain(8, 8, 4);
    let valid = case.layer;
    let cases = [
        (LayerDescriptor { flags: 1 << 15, ..valid }, Fault::LayerMode),
        (LayerDescriptor { flags: LayerFlags::WINNER.bits(), ..valid }, Fault::LayerMode),
        (LayerDescriptor { negative_slope: i32::MIN, ..valid }, Fault::LayerMode),
        (LayerDescriptor { inputs: 0, ..valid }, Fault::LayerSize),
        (LayerDescriptor { first_unit: u32::MAX, ..valid }, Fault::LayerSize),
        (LayerDescriptor { weights: 8, ..valid }, Fault::LayerAlignment),
        (LayerDescriptor { weights: (4 << 20) - 32, ..valid }, Fault::LayerRange),
        (LayerDescriptor { records: u32::MAX - 7, ..valid }, Fault::LayerRange),
        (LayerDescriptor { output: 32, ..valid }, Fault::LayerOverlap),
        (LayerDescriptor { first_unit: 4, units: 4, ..valid }, Fault::LayerOrder),
    ];
    for ((layer, fault), engine) in cases.into_iter().flat_map(|case| [(case, Engine::Fast), (case, Engine::Cycle)]) {
        let mut board = open_default(engine);
        case.upload(&mut board);
        upload(&mut board, Memory::Control, 32, layer.as_bytes());
        start_job(&mut board, &Job { layers: 2, ..case.job });
        assert_eq!((take_fault(&mut board), board.read(CYCLES_LOW)), (Some((fault, 1)), 0));
    }
}

#[test]
fn the_interrupt_rises_when_the_command_ends_and_falls_when_cleared() {
    let mut board = open_default(Engine::Cycle);
    let case = Case::plain(100, 8, 4);
    case.upload(&mut board);
    board.write(INTERRUPT_ENABLE, Status::DONE.bits());
    start_job(&mut board, &case.job);
    assert!(!board.wait(100));
    assert_eq!((board.read(STATUS), board.read(CYCLES_LOW)), (Status::BUSY.bits(), 100));
    board.write(PATTERNS, 2);
    assert_eq!(take_fault(&mut board), Some((Fault::Busy, PATTERNS.0)));
    assert!(board.wait(u64::MAX));
    board.write_config(pci::COMMAND, pci::MEMORY_ENABLE | pci::INTERRUPT_DISABLE);
    assert!(!board.wait(0) && board.read_config(pci::COMMAND) & pci::INTERRUPT_STATUS != 0);
    board.write_config(pci::COMMAND, pci::MEMORY_ENABLE);
    board.write(STATUS, Status::DONE.bits());
    assert!(!board.wait(0));
}

#[test]
fn a_reset_or_a_saved_copy_ends_like_an_uninterrupted_run() {
    let case = Case::random(3, 40, 30, 9);
    let mut uninterrupted = open_default(Engine::Cycle);
    let mut interrupted = open_default(Engine::Cycle);
    for board in [&mut uninterrupted, &mut interrupted] {
        case.upload(board);
        start_job(board, &case.job);
    }
    interrupted.wait(333);
    let mut saved = interrupted.try_clone().unwrap();
    interrupted.write(COMMAND, (Command::RESET | Command::CLEAR_COUNTERS).bits());
    assert_eq!(interrupted.read(STATUS), 0);
    start_job(&mut interrupted, &case.job);
    uninterrupted.wait(u64::MAX);
    for board in [&mut interrupted, &mut saved] {
        board.wait(u64::MAX);
        assert_eq!(board.counters().cycles, uninterrupted.counters().cycles);
        assert!(board.memory(Memory::Activities) == uninterrupted.memory(Memory::Activities));
    }
}

#[test]
fn damaged_descriptors_fault_or_run_alike_on_both_engines() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let small =
        BoardConfig { weight_words: 4096, activity_words: 8192, control_words: 32768, ..BoardConfig::default() };
    let mut faults = 0;
    for seed in 0..1500 {
        let case = Case::random(seed, 9, 7, 5);
        let mut parts = case.parts();
        let bytes = parts.as_mut_bytes();
        for _ in 0..2 {
            bytes[rng.random_range(0..bytes.len())] ^= 1 << rng.random_range(0..8);
        }
        let [fast, stepped] = [Engine::Fast, Engine::Cycle].map(|engine| {
            let mut board = open(small, engine, Isa::best());
            case.upload(&mut board);
            upload(&mut board, Memory::Control, 0, parts.as_bytes());
            start_job(&mut board, &case.job);
            board.wait(u64::MAX);
            (take_fault(&mut board), board.counters(), board.memory(Memory::Activities).to_vec())
        });
        assert!(fast == stepped, "{parts:?}");
        faults += usize::from(fast.0.is_some());
    }
    assert!((300..1400).contains(&faults), "{faults} faults");
}
