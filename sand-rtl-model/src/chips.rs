//! The SAND chips: four processing elements each, in a row.
//!
//! ```text
//!  weight bus ───────┬──────────────┬──────────────┬──────────────┐        PE j takes the weight of phase j
//!                 weight         weight         weight         weight      and holds it four cycles
//!  activity bus ─► activation ─► activation ─►  activation ─►  activation
//!                    │              │              │              │
//!                 operands       operands       operands       operands    difference adder (distance mode)
//!                 product        product        product        product     16-bit multiplier
//!                 accumulator    accumulator    accumulator    accumulator 40 bits, one for each pattern
//!                 result         result         result         result      read out while the next slot is summed
//! ```
//!
//! A register is an array over all sixteen PEs of a full board, so that the compiler steps them with vector
//! instructions. The PEs of an absent chip get zero weights and are never read out.

use sand_spec::arithmetic::{accumulate, difference};
use sand_spec::{GROUP_PATTERNS, MAX_CHIPS, PES};
use zerocopy::little_endian::U64;
use zerocopy::transmute_mut;

use crate::Buses;

/// The PEs of a full board.
pub const LANES: usize = MAX_CHIPS * PES;
/// The cycles from the buses to PE 0's accumulating adder.
const ADDER_DELAY: usize = 3;
const WORD_BITS: u32 = i16::BITS;

/// The index of a chip's PE in each register's array.
#[inline(always)]
pub const fn lane(chip: usize, pe: usize) -> usize {
    chip * PES + pe
}

/// The same logic in every PE. `std::array::from_fn` may stay out of line, and so miss the caller's instruction set.
#[inline(always)]
fn map_lanes<T: Copy + Default>(logic: impl Fn(usize) -> T) -> [T; LANES] {
    let mut register = [T::default(); LANES];
    for (lane, value) in register.iter_mut().enumerate() {
        *value = logic(lane);
    }
    register
}

/// The same logic in every chip, on a row of 64 bits that holds its four PEs' words with PE 0's lowest.
#[inline(always)]
fn update_chip_rows(register: &mut [i16; LANES], logic: impl Fn(usize, u64) -> u64) {
    let rows: &mut [U64; MAX_CHIPS] = transmute_mut!(register);
    for (chip, row) in rows.iter_mut().enumerate() {
        row.set(logic(chip, row.get()));
    }
}

#[inline(always)]
fn zero_extend(word: i16) -> u64 {
    word.cast_unsigned().into()
}

/// The registers of every PE, indexed by [`lane`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Chips {
    /// 16 bits, held for four cycles.
    pub weight: [i16; LANES],
    /// 16 bits, handed to the next PE each cycle.
    pub activation: [i16; LANES],
    /// 5 bits that travel with the activation.
    pub centre_shift: [i16; LANES],
    /// Not a register: it starts those below on a cache line.
    padding: [i16; LANES],
    /// 17 bits: the activation, or its distance from the centre.
    pub multiplicand: [i32; LANES],
    /// 17 bits: the weight, or that distance again.
    pub multiplier: [i32; LANES],
    /// 33 bits.
    pub product: [i64; LANES],
    /// 40 bits. The bus phase picks one each cycle, so each collects one pattern's products.
    pub accumulator: [[i64; LANES]; GROUP_PATTERNS],
    /// 40 bits: what each accumulator held when its pass ended.
    pub result: [[i64; LANES]; GROUP_PATTERNS],
    /// Bit `i` is the bus's `last`, `i + 1` cycles ago.
    pub last: u32,
}

impl Chips {
    /// One cycle of every PE.
    #[inline(always)]
    pub(crate) fn tick(&mut self, buses: &Buses, is_distance: bool) {
        self.add(buses.phase as usize % GROUP_PATTERNS);
        self.multiply();
        self.subtract(is_distance);
        self.latch_buses(buses);
    }

    /// A PE's finished sum for one of the group's patterns.
    #[inline(always)]
    pub fn result_of(&self, chip: usize, pe: usize, pattern: usize) -> i64 {
        self.result[(pattern + pe + ADDER_DELAY) % GROUP_PATTERNS][lane(chip, pe)]
    }

    #[inline(always)]
    fn add(&mut self, phase: usize) {
        let mut sum: [i64; LANES] = map_lanes(|lane| accumulate(self.accumulator[phase][lane], self.product[lane]));
        let ending = self.last >> (ADDER_DELAY - 1);
        if ending != 0 {
            let result = self.result[phase];
            let ends = map_lanes(|lane| -i64::from(ending >> (lane % PES) & 1));
            self.result[phase] = map_lanes(|lane| sum[lane] & ends[lane] | result[lane] & !ends[lane]);
            sum = map_lanes(|lane| sum[lane] & !ends[lane]);
        }
        self.accumulator[phase] = sum;
    }

    #[inline(always)]
    fn multiply(&mut self) {
        self.product = map_lanes(|lane| i64::from(self.multiplicand[lane]) * i64::from(self.multiplier[lane]));
    }

    #[inline(always)]
    fn subtract(&mut self, is_distance: bool) {
        let activation = map_lanes(|lane| self.activation[lane].into());
        let weight = map_lanes(|lane| self.weight[lane].into());
        (self.multiplicand, self.multiplier) = if is_distance {
            let differences =
                map_lanes(|lane| difference(activation[lane], weight[lane], self.centre_shift[lane].into()));
            (differences, differences)
        } else {
            (activation, weight)
        };
    }

    #[inline(always)]
    fn latch_buses(&mut self, buses: &Buses) {
        update_chip_rows(&mut self.activation, |_, row| row << WORD_BITS | zero_extend(buses.activation));
        update_chip_rows(&mut self.centre_shift, |_, row| row << WORD_BITS | zero_extend(buses.centre_shift));
        let bit_offset = buses.phase * WORD_BITS;
        update_chip_rows(&mut self.weight, |chip, row| {
            row & !(zero_extend(-1) << bit_offset) | zero_extend(buses.weight[chip]) << bit_offset
        });
        self.last = (self.last << 1 | u32::from(buses.last)) % (1 << (ADDER_DELAY + PES - 1));
    }
}
