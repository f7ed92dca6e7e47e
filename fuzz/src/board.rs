//! Gives both engines the same register writes, DMA chains and layer descriptors, valid or not.

use arbitrary::{Result, Unstructured};
use board_sim::{Board, BoardOptions, Engine, Isa};
use sand_spec::cut::SLOPE_ONE;
use sand_spec::registers::*;
use sand_spec::{BoardConfig, ConfigOffset, DmaDescriptor, LayerDescriptor, Memory, RegisterOffset, pci};
use zerocopy::IntoBytes;

/// Where the chain and its data lie in host memory.
const CHAIN: u32 = 16;
const DATA: u32 = 64;
const MAX_STEPS: usize = 24;

struct EnginePair([Board; 2]);

impl EnginePair {
    /// The engines differ in when a command ends, so each write is waited for.
    fn write(&mut self, offset: RegisterOffset, value: u32) {
        for board in &mut self.0 {
            board.write(offset, value);
            board.wait(u64::MAX);
        }
    }

    fn upload(&mut self, memory: u32, board_address: u32, words: u32, bytes: &[u8]) {
        let chain = DmaDescriptor { host_address: DATA, board_address, words, control: memory | DmaDescriptor::LAST };
        for board in &mut self.0 {
            let host = board.host_memory().as_mut_bytes();
            host[CHAIN as usize..][..size_of_val(&chain)].copy_from_slice(chain.as_bytes());
            host[DATA as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for (offset, value) in
            [(LAYER_COUNT, 0), (LOAD_CHAIN, CHAIN), (COMMAND, Command::START.bits()), (LOAD_CHAIN, 0)]
        {
            self.write(offset, value);
        }
    }

    fn run_step(&mut self, input: &mut Unstructured) -> Result<()> {
        match input.int_in_range(0..=7)? {
            0 => self.write(RegisterOffset(draw_plausible(input, 0..=68, 4)?), draw_plausible(input, 0..=16, 1)?),
            1 => {
                let offset = draw_plausible(input, 0..=16, 4)?;
                let value = input.arbitrary()?;
                self.0.iter_mut().for_each(|board| board.write_config(ConfigOffset(offset), value));
            }
            2..=4 => {
                let memory = draw_plausible(input, 0..=2, 1)?;
                let address = draw_plausible(input, 0..=40, 8)?;
                let words = draw_plausible(input, 1..=64, 16)?;
                let repeated: Vec<u8> = input.arbitrary::<[u8; 16]>()?.repeat(128);
                self.upload(memory, address, words, &repeated);
            }
            _ => {
                self.upload(Memory::Control as u32, 0, LayerDescriptor::WORDS as u32, draw_layer(input)?.as_bytes());
                self.write(PATTERNS, draw_plausible(input, 1..=20, 1)?);
                self.write(LAYER_COUNT, draw_plausible(input, 1..=1, 1)?);
                self.write(COMMAND, (Command::START | Command::from_bits_retain(input.int_in_range(0..=3)?)).bits());
            }
        }
        Ok(())
    }
}

/// A multiple of `step` from a plausible range, or in about 2% of draws any number.
pub(crate) fn draw_plausible(input: &mut Unstructured, range: std::ops::RangeInclusive<u32>, step: u32) -> Result<u32> {
    if input.arbitrary::<u8>()? < 250 { Ok(input.int_in_range(range)? * step) } else { input.arbitrary() }
}

pub(crate) fn draw_layer(input: &mut Unstructured) -> Result<LayerDescriptor> {
    let first_unit = draw_plausible(input, 0..=7, 1)?.saturating_sub(6);
    let units = draw_plausible(input, 1..=20, 1)?;
    let slopes = [0, SLOPE_ONE, -SLOPE_ONE, SLOPE_ONE / 7];
    let shift = |input: &mut Unstructured| draw_plausible(input, 0..=40, 1).map(|value| (value as i16).wrapping_sub(8));
    Ok(LayerDescriptor {
        // From 96 to 127 they would name both tables.
        flags: draw_plausible(input, 0..=191, 1).map(|flags| if flags < 96 { flags } else { flags.wrapping_add(32) })?
            as u16,
        norm_bits: shift(input)? as u16,
        inputs: draw_plausible(input, 1..=70, 1)?,
        outputs: first_unit.wrapping_add(units).wrapping_add(draw_plausible(input, 0..=7, 1)?.saturating_sub(6)),
        first_unit,
        units,
        weights: draw_plausible(input, 0..=4, 32)?,
        records: draw_plausible(input, 0..=16, 8)?,
        table: draw_plausible(input, 0..=16, 8)?,
        input: draw_plausible(input, 0..=4, 32)?,
        output: draw_plausible(input, 60..=100, 32)?,
        headroom: shift(input)?,
        table_shift: shift(input)?,
        output_shift: shift(input)?,
        base_exponent: shift(input)?,
        negative_slope: *input.choose(&slopes)?,
        positive_slope: *input.choose(&slopes)?,
        value_shift: draw_plausible(input, 0..=2, 1)? as u16,
        reserved: [0; 3],
    })
}

/// The engines agree in every register and result after every step. Tells whether a layer ran.
pub fn board(bytes: &[u8]) -> bool {
    let mut input = Unstructured::new(bytes);
    let chips = input.int_in_range(1..=4).unwrap_or(4);
    let isas = Isa::available().collect::<Vec<_>>();
    let isa = input.choose(&isas).map_or(Isa::best(), |isa| *isa);
    let small = BoardConfig {
        weight_words: 4096,
        activity_words: 8192,
        control_words: 20480,
        wide_entries: 512,
        ..BoardConfig::with_chips(chips)
    };
    let mut pair = EnginePair([Engine::Fast, Engine::Cycle].map(|engine| {
        let mut board = Board::new(&BoardOptions { config: small, engine, isa }).expect("the board is a valid one");
        board.write_config(pci::COMMAND, pci::MEMORY_ENABLE | pci::BUS_MASTER);
        board
    }));
    for _ in 0..MAX_STEPS {
        if input.is_empty() || pair.run_step(&mut input).is_err() {
            break;
        }
        let [fast, cycle] = &mut pair.0;
        for offset in [STATUS, FAULT, FAULT_DETAIL] {
            assert_eq!(fast.read(offset), cycle.read(offset), "register {offset:x?}");
        }
        assert_eq!(fast.counters(), cycle.counters());
        assert!(fast.memory(Memory::Activities) == cycle.memory(Memory::Activities), "the results differ");
    }
    pair.0[0].counters().cycles > 0
}
