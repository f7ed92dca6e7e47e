//! The one list of every register, for traces, debuggers and the lock-step test against the Verilog.
//!
//! A name is the path of fields from [`Datapath`], and digits at the end of a step are an index: `read_out.partial7`.
//! The PEs' registers are named by chip and PE: `chip0.pe2.accumulator1`. Memories, reserved fields and the counters,
//! which the board shows in its own registers, are not listed.

use std::collections::HashMap;
use std::sync::LazyLock;

use sand_spec::{GROUP_PATTERNS, MAX_CHIPS, PES};

use crate::{Datapath, lane};

/// One register.
pub struct Signal {
    /// Its hierarchical name.
    pub name: String,
    /// Its width in bits, at most 64.
    pub width: u32,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// The chip without which a board does not have it.
    chip: usize,
    read: Box<dyn Fn(&Datapath) -> i64 + Send + Sync>,
}

impl Signal {
    /// Its value in `datapath`, sign-extended if it is signed.
    pub fn value(&self, datapath: &Datapath) -> i64 {
        (self.read)(datapath)
    }

    /// Every register of a board with `chips` chips, in the order in which data passes them.
    pub fn all(chips: usize) -> impl Iterator<Item = &'static Self> + Clone {
        SIGNALS.iter().filter(move |signal| signal.chip < chips)
    }

    /// The number that the low [`width`](Self::width) bits of `bits` stand for.
    pub fn value_of_bits(&self, bits: u64) -> i64 {
        let unused = u64::BITS - self.width;
        if self.signed { (bits << unused) as i64 >> unused } else { (bits << unused >> unused) as i64 }
    }
}

impl std::fmt::Debug for Signal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Datapath {
    /// Every register, in the order in which data passes them.
    pub fn signals(&self) -> impl Iterator<Item = &'static Signal> + Clone + use<> {
        Signal::all(self.pes() / PES)
    }

    /// The value of the register called `name`, if the board has one.
    pub fn signal(&self, name: &str) -> Option<i64> {
        static BY_NAME: LazyLock<HashMap<&str, &Signal>> =
            LazyLock::new(|| SIGNALS.iter().map(|signal| (signal.name.as_str(), signal)).collect());
        BY_NAME.get(name).filter(|signal| signal.chip < self.pes() / PES).map(|signal| signal.value(self))
    }
}

/// A register's width, and whether it is signed.
type Format = (u32, bool);

const fn unsigned(width: u32) -> Format {
    (width, false)
}

const fn signed(width: u32) -> Format {
    (width, true)
}

const BIT: Format = unsigned(1);
const WORD: Format = signed(16);
const FIELD: Format = unsigned(32);
const PATTERN: Format = unsigned(11);
const COUNT: Format = unsigned(18);
const SHIFT: Format = signed(18);

#[derive(Default)]
struct SignalList(Vec<Signal>);

/// Lists fields under their own paths.
macro_rules! fields {
    ($list:ident, $($path:ident).+ { $($($field:ident).+: $format:expr),+ }) => {{
        let scope = concat!($(stringify!($path), "."),+);
        let part: fn(&Datapath) -> &_ = |datapath| &datapath$(.$path)+;
        $(
            let name = scope.to_owned() + &[$(stringify!($field)),+].join(".");
            $list.add(0, name, $format, move |datapath| part(datapath)$(.$field)+ as i64);
        )+
    }};
}

static SIGNALS: LazyLock<Vec<Signal>> = LazyLock::new(|| {
    let mut list = SignalList::default();
    list.add_sequencer();
    (0..MAX_CHIPS).for_each(|chip| list.add_chip(chip));
    list.add_read_out();
    list.add_lane();
    list.add_writer();
    list.0
});

impl SignalList {
    fn add(
        &mut self,
        chip: usize,
        name: String,
        (width, signed): Format,
        read: impl Fn(&Datapath) -> i64 + Send + Sync + 'static,
    ) {
        self.0.push(Signal { name, width, signed, chip, read: Box::new(read) });
    }

    fn add_sequencer(&mut self) {
        fields!(self, sequencer {
            state: unsigned(3), pattern: PATTERN, unit: COUNT, input: COUNT, phase: unsigned(2), stall: unsigned(6),
            slot_ended: BIT, slot.pattern: PATTERN, slot.unit: COUNT, slot.first_pass: BIT, slot.last_pass: BIT
        });
        fields!(self, sequencer.job { first_layer: FIELD, layers: FIELD, patterns: PATTERN, layout: BIT });
        fields!(self, sequencer.layer {
            flags: unsigned(16), norm_bits: unsigned(16), inputs: FIELD, outputs: FIELD, first_unit: FIELD,
            units: FIELD, weights: FIELD, records: FIELD, table: FIELD, input: FIELD, output: FIELD, headroom: WORD,
            table_shift: WORD, output_shift: WORD, base_exponent: WORD, negative_slope: signed(32),
            positive_slope: signed(32), value_shift: unsigned(16)
        });
        for chip in 0..MAX_CHIPS {
            let name = format!("sequencer.buses.weight{chip}");
            self.add(chip, name, WORD, move |datapath| datapath.sequencer.buses.weight[chip].into());
        }
        fields!(self, sequencer.buses { activation: WORD, centre_shift: unsigned(5), phase: unsigned(2), last: BIT });
    }

    fn add_chip(&mut self, chip: usize) {
        self.add(chip, format!("chip{chip}.last"), unsigned(6), |datapath| datapath.chips.last.into());
        for pe in 0..PES {
            let lane = lane(chip, pe);
            let name = |register: &str| format!("chip{chip}.pe{pe}.{register}");
            macro_rules! pe_fields {
                ($($field:ident: $format:expr),+) => {$(
                    self.add(chip, name(stringify!($field)), $format, move |datapath| datapath.chips.$field[lane].into());
                )+};
            }
            pe_fields!(weight: WORD, activation: WORD, centre_shift: unsigned(5));
            pe_fields!(multiplicand: signed(17), multiplier: signed(17), product: signed(33));
            for phase in 0..GROUP_PATTERNS {
                let name = name(&format!("accumulator{phase}"));
                self.add(chip, name, signed(40), move |datapath| datapath.chips.accumulator[phase][lane]);
            }
            for phase in 0..GROUP_PATTERNS {
                let name = name(&format!("result{phase}"));
                self.add(chip, name, signed(40), move |datapath| datapath.chips.result[phase][lane]);
            }
        }
    }

    fn add_read_out(&mut self) {
        fields!(self, read_out {
            active: BIT, index: unsigned(6), slot.pattern: PATTERN, slot.unit: COUNT, slot.first_pass: BIT,
            slot.last_pass: BIT
        });
        for index in 0..MAX_CHIPS * PES * GROUP_PATTERNS {
            let chip = index / (PES * GROUP_PATTERNS);
            let name = format!("read_out.partial{index}");
            self.add(chip, name, signed(48), move |datapath| datapath.read_out.partial[index]);
        }
    }

    fn add_lane(&mut self) {
        macro_rules! stage {
            ($stage:ident $fields:tt) => {
                fields!(self, lane.$stage.tag { valid: BIT, ends_group: BIT, pattern: PATTERN, unit: COUNT });
                fields!(self, lane.$stage $fields);
            };
        }
        stage!(sum {
            sum: signed(48), exponent: WORD, record.bias: signed(64), record.multiplier: WORD, record.shift: WORD
        });
        stage!(cut { z: signed(31), lift: SHIFT });
        stage!(table { z: signed(31), lift: SHIFT, fraction: WORD });
        for power in 0..4 {
            let name = format!("lane.table.segment{power}");
            self.add(0, name, signed(32), move |datapath| datapath.lane.table.segment.0[power].into());
        }
        stage!(value { value: signed(32) });
    }

    fn add_writer(&mut self) {
        fields!(
            self,
            writer {
                ready: PATTERN,
                pattern: PATTERN,
                step: COUNT,
                shift: SHIFT,
                valid: BIT,
                is_wide: BIT,
                ends_layer: BIT,
                address: FIELD,
                value: signed(32)
            }
        );
    }
}

#[cfg(test)]
mod tests {
    use sand_spec::BoardConfig;

    use super::*;

    #[test]
    fn registers_are_read_by_name_and_only_on_present_chips() {
        let mut datapath = Datapath::new(&BoardConfig::with_chips(2));
        datapath.chips.accumulator[1][lane(1, 2)] = -77;
        datapath.sequencer.layer.input = 96;
        assert_eq!(datapath.signal("chip1.pe2.accumulator1"), Some(-77));
        assert_eq!(datapath.signal("sequencer.layer.input"), Some(96));
        assert_eq!(datapath.signal("chip2.pe0.weight"), None);
        assert!(datapath.signals().all(|signal| datapath.signal(&signal.name) == Some(signal.value(&datapath))));
    }
}
