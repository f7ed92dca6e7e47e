//! `sand_regs.h`, from `sand-spec`.

use std::mem::offset_of;

use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::registers::{self, Command, InjectedFaults, Status};
use sand_spec::table::TableKind;
use sand_spec::{DmaDescriptor, Fault, LayerDescriptor, LayerFlags, Memory, pci};

fn define(name: &str, value: u32) -> String {
    format!("#define SAND_{name} {value:#x}u\n")
}

macro_rules! constants {
    ($prefix:literal, $module:ident: $($name:ident)*) => {
        [$(define(concat!($prefix, stringify!($name)), $module::$name as u32)),*].concat()
    };
}

macro_rules! config_offsets {
    ($($name:ident)*) => {
        [$(define(concat!("PCI_", stringify!($name)), pci::$name.0)),*].concat()
    };
}

macro_rules! flags {
    ($prefix:literal, $flags:ty) => {
        <$flags>::all()
            .iter_names()
            .map(|(name, flag)| define(&format!("{}{name}", $prefix), flag.bits().into()))
            .collect()
    };
}

/// A field's C declaration, from its Rust type.
trait Field {
    fn declare(&self, name: &str) -> String;
}

macro_rules! fields {
    ($($rust:ty => $c:literal),*) => {$(
        impl Field for $rust {
            fn declare(&self, name: &str) -> String {
                format!("{} {name}", $c)
            }
        }
    )*};
}
fields!(u16 => "uint16_t", i16 => "int16_t", u32 => "uint32_t", i32 => "int32_t", i64 => "int64_t");

impl<T: Field, const N: usize> Field for [T; N] {
    fn declare(&self, name: &str) -> String {
        self[0].declare(&format!("{name}[{N}]"))
    }
}

/// The pattern makes the compiler check that no field is missing.
macro_rules! structure {
    ($c:literal, $rust:ident: $($field:ident)*) => {{
        let $rust { $($field),* } = $rust::default();
        let mut fields = [$((offset_of!($rust, $field), $field.declare(stringify!($field)))),*];
        fields.sort();
        let body: String = fields.iter().map(|(_, field)| format!("  {field};\n")).collect();
        format!("typedef struct {0} {{\n{body}}} {0};\n", $c)
    }};
}

pub fn generate() -> String {
    let register = |r: &registers::Register| {
        format!("/* {}: {} */\n{}", r.access, r.meaning, define(&format!("REG_{}", r.name), r.offset))
    };
    let fault = |fault: &Fault| define(&format!("FAULT_{}", fault.name()), *fault as u32);
    let memory = |memory: Memory| define(&format!("MEMORY_{memory:?}").to_uppercase(), memory as u32);
    let sections: [(&str, String); 12] = [
        (
            "Sizes",
            constants!("", sand_spec: PES GROUP_PATTERNS MAX_CHIPS PASS_INPUTS MAX_WIDTH MAX_PATTERNS LINE_WORDS ENTRY_WORDS),
        ),
        (
            "PCI configuration space",
            config_offsets!(ID COMMAND CLASS LATENCY BAR0 SUBSYSTEM CAPABILITIES INTERRUPT MSI MSI_ADDRESS_LOW
                MSI_ADDRESS_HIGH MSI_DATA)
                + &constants!("PCI_", pci: ID_VALUE CLASS_VALUE BAR0_BYTES PIN_INTA MEMORY_ENABLE BUS_MASTER
                    INTERRUPT_DISABLE INTERRUPT_STATUS SUBSYSTEM_VALUE CONFIG_BYTES PARITY_ENABLE SERR_ENABLE
                    CAPABILITY_LIST RECEIVED_MASTER_ABORT MSI_ENABLE),
        ),
        ("Registers", registers::MAP.iter().map(register).chain([constants!("", registers: ID_VALUE)]).collect()),
        ("Bits of COMMAND", flags!("COMMAND_", Command)),
        ("Bits of STATUS and INTERRUPT_ENABLE", flags!("STATUS_", Status)),
        ("Bits of INJECT", flags!("INJECT_", InjectedFaults)),
        ("Codes of FAULT", Fault::ALL.iter().map(fault).collect()),
        (
            "DMA",
            Memory::ALL.map(memory).concat()
                + &constants!("DMA_", DmaDescriptor: LAST MAX_CHAIN)
                + &structure!("sand_dma_descriptor", DmaDescriptor: host_address board_address words control),
        ),
        ("Flags of a layer descriptor", flags!("LAYER_", LayerFlags)),
        (
            "Layer descriptor n lies at word 32 n of control memory",
            define("SLOPE_ONE", SLOPE_ONE as u32)
                + &structure!("sand_layer_descriptor", LayerDescriptor: flags norm_bits inputs outputs first_unit units
                    weights records table input output headroom table_shift output_shift base_exponent negative_slope
                    positive_slope value_shift reserved),
        ),
        ("One unit's scale and bias", structure!("sand_row_record", RowRecord: bias multiplier shift reserved)),
        (
            "Tables: a segment is four int32_t, the constant term first",
            define("COARSE_SEGMENTS", TableKind::Coarse.segments() as u32)
                + &define("FINE_SEGMENTS", TableKind::Fine.segments() as u32),
        ),
    ];
    let body: String = sections.iter().map(|(title, text)| format!("\n/* {title} */\n\n{text}")).collect();
    format!(
        "/* The SAND board's registers and descriptors, for a driver of your own. docs/registers.md explains them.\n \
         *\n * Generated from sand-spec; do not edit. */\n\n\
         #ifndef SAND_REGS_H\n#define SAND_REGS_H\n\n#include <stdint.h>\n{body}\n#endif /* SAND_REGS_H */\n"
    )
}
