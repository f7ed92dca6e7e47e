//! The result lane, which all chips share: cut, table, wide buffer and winner search, one result a cycle.
//!
//! A stage's data registers keep their values while its tag is not valid.

use sand_spec::cut::{PatternScale, RowRecord, cut, unit_value};
use sand_spec::normaliser::Magnitude;
use sand_spec::registers::Counters;
use sand_spec::table::{Segment, TableKind};
use sand_spec::{ENTRY_WORDS, LayerDescriptor, LayerFlags};
use zerocopy::{IntoBytes, transmute};

use crate::{Memories, PatternState};

/// The pattern and unit of the result in a stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoBytes)]
#[repr(C)]
pub struct Tag {
    /// The stage holds a result.
    pub valid: bool,
    /// Nothing of this group of patterns follows.
    pub ends_group: bool,
    /// The pattern, counted within the command.
    pub pattern: u16,
    /// The unit, counted within the whole layer.
    pub unit: u32,
}

impl Tag {
    #[inline(always)]
    fn bits(&self) -> u64 {
        transmute!(*self)
    }
}

/// A complete sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SumStage {
    /// Its pattern and unit.
    pub tag: Tag,
    /// The sum, in 48 bits.
    pub sum: i64,
    /// The pattern's exponent.
    pub exponent: i16,
    /// The unit's scale and bias.
    pub record: RowRecord,
}

/// A sum after the cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CutStage {
    /// Its pattern and unit.
    pub tag: Tag,
    /// The function's argument, in 31 bits.
    pub z: i32,
    /// The pattern's lift.
    pub lift: i32,
}

/// A sum with its segment of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TableStage {
    /// Its pattern and unit.
    pub tag: Tag,
    /// The function's argument, in 31 bits.
    pub z: i32,
    /// The pattern's lift.
    pub lift: i32,
    /// The cubic's coefficients.
    pub segment: Segment,
    /// The position within the segment, with 15 fraction bits.
    pub fraction: i16,
}

/// A unit's value, on its way to the wide buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ValueStage {
    /// Its pattern and unit.
    pub tag: Tag,
    /// The value, in 32 bits.
    pub value: i32,
}

/// The lane's registers, in the order in which a result passes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    /// Filled by the read-out.
    pub sum: SumStage,
    /// After scale and bias.
    pub cut: CutStage,
    /// After the table's memory is read.
    pub table: TableStage,
    /// After the function.
    pub value: ValueStage,
}

impl Lane {
    /// One cycle of every stage but the first.
    #[inline(always)]
    pub(crate) fn tick(
        &mut self,
        layer: &LayerDescriptor,
        memories: &Memories,
        wide: &mut [i32],
        patterns: &mut [PatternState],
        counters: &mut Counters,
    ) {
        // An empty lane's next state is its present one.
        if self.sum.tag.bits() | self.cut.tag.bits() | self.table.tag.bits() | self.value.tag.bits() == 0 {
            return;
        }
        self.store(layer, wide, patterns);
        self.evaluate(layer, counters);
        self.fetch_segment(layer, memories);
        self.scale(layer, patterns, counters);
    }

    #[inline(always)]
    fn store(&self, layer: &LayerDescriptor, wide: &mut [i32], patterns: &mut [PatternState]) {
        let ValueStage { tag, value } = self.value;
        if tag.valid && !layer.has(LayerFlags::WINNER) {
            wide[(u32::from(tag.pattern) * layer.outputs + tag.unit) as usize] = value;
            let magnitude = &mut patterns[tag.pattern as usize].magnitude;
            *magnitude = if tag.unit == 0 { Magnitude::default() } else { *magnitude }.with(value);
        }
    }

    #[inline(always)]
    fn evaluate(&mut self, layer: &LayerDescriptor, counters: &mut Counters) {
        let TableStage { tag, z, lift, segment, fraction } = &self.table;
        self.value.tag = *tag;
        if tag.valid {
            // An arm for each kind, in which its limits are constants.
            let output = match layer.table_kind() {
                Some(TableKind::Coarse) => TableKind::Coarse.evaluate(segment, *fraction),
                Some(TableKind::Fine) => TableKind::Fine.evaluate(segment, *fraction),
                None => Some(0),
            };
            counters.unfitted += u64::from(output.is_none());
            self.value.value = unit_value(layer, *z, output.unwrap_or(0), *lift);
        }
    }

    #[inline(always)]
    fn fetch_segment(&mut self, layer: &LayerDescriptor, memories: &Memories) {
        let CutStage { tag, z, lift } = self.cut;
        self.table.tag = tag;
        if tag.valid {
            self.table.z = z;
            self.table.lift = lift;
            if let Some(kind) = layer.table_kind() {
                let position = kind.locate(kind.input(z, i32::from(layer.table_shift) - lift));
                self.table.segment = transmute!(memories.control[layer.table as usize / ENTRY_WORDS + position.index]);
                self.table.fraction = position.fraction;
            }
        }
    }

    #[inline(always)]
    fn scale(&mut self, layer: &LayerDescriptor, patterns: &mut [PatternState], counters: &mut Counters) {
        let SumStage { tag, sum, exponent, record } = &self.sum;
        self.cut.tag = *tag;
        if !tag.valid {
            return;
        }
        let state = &mut patterns[tag.pattern as usize];
        state.exponent = *exponent;
        if layer.has(LayerFlags::WINNER) {
            state.winner = state.winner.with(tag.unit, *sum);
        } else {
            let scale = PatternScale::new(layer, *exponent);
            let (z, saturated) = cut(layer, *sum, record, scale);
            self.cut.z = z;
            self.cut.lift = scale.lift;
            counters.saturations += u64::from(saturated);
        }
    }
}
