/* The SAND board's registers and descriptors, for a driver of your own. docs/registers.md explains them.
 *
 * Generated from sand-spec; do not edit. */

#ifndef SAND_REGS_H
#define SAND_REGS_H

#include <stdint.h>

/* Sizes */

#define SAND_PES 0x4u
#define SAND_GROUP_PATTERNS 0x4u
#define SAND_MAX_CHIPS 0x4u
#define SAND_PASS_INPUTS 0x200u
#define SAND_MAX_WIDTH 0x20000u
#define SAND_MAX_PATTERNS 0x400u
#define SAND_LINE_WORDS 0x20u
#define SAND_ENTRY_WORDS 0x8u

/* PCI configuration space */

#define SAND_PCI_ID 0x0u
#define SAND_PCI_COMMAND 0x4u
#define SAND_PCI_CLASS 0x8u
#define SAND_PCI_LATENCY 0xcu
#define SAND_PCI_BAR0 0x10u
#define SAND_PCI_SUBSYSTEM 0x2cu
#define SAND_PCI_CAPABILITIES 0x34u
#define SAND_PCI_INTERRUPT 0x3cu
#define SAND_PCI_MSI 0x40u
#define SAND_PCI_MSI_ADDRESS_LOW 0x44u
#define SAND_PCI_MSI_ADDRESS_HIGH 0x48u
#define SAND_PCI_MSI_DATA 0x4cu
#define SAND_PCI_ID_VALUE 0x5a4d1234u
#define SAND_PCI_CLASS_VALUE 0xb400001u
#define SAND_PCI_BAR0_BYTES 0x1000u
#define SAND_PCI_PIN_INTA 0x100u
#define SAND_PCI_MEMORY_ENABLE 0x2u
#define SAND_PCI_BUS_MASTER 0x4u
#define SAND_PCI_INTERRUPT_DISABLE 0x400u
#define SAND_PCI_INTERRUPT_STATUS 0x80000u
#define SAND_PCI_SUBSYSTEM_VALUE 0x11234u
#define SAND_PCI_CONFIG_BYTES 0x100u
#define SAND_PCI_PARITY_ENABLE 0x40u
#define SAND_PCI_SERR_ENABLE 0x100u
#define SAND_PCI_CAPABILITY_LIST 0x100000u
#define SAND_PCI_RECEIVED_MASTER_ABORT 0x20000000u
#define SAND_PCI_MSI_ENABLE 0x10000u

/* Registers */

/* r: The letters SAND in ASCII. */
#define SAND_REG_ID 0x0u
/* r: The number of chips. */
#define SAND_REG_CHIPS 0x4u
/* r: The board's clock. */
#define SAND_REG_CLOCK_HZ 0x8u
/* r: Words of weight memory for each chip. */
#define SAND_REG_WEIGHT_WORDS 0xcu
/* r: Words of activity memory. */
#define SAND_REG_ACTIVITY_WORDS 0x10u
/* r: Words of control memory. */
#define SAND_REG_CONTROL_WORDS 0x14u
/* r: Entries of the wide buffer. */
#define SAND_REG_WIDE_ENTRIES 0x18u
/* w: Command bits. Only RESET is allowed while the board is busy. */
#define SAND_REG_COMMAND 0x20u
/* rw: Status bits. Writing a one clears DONE or ERROR. */
#define SAND_REG_STATUS 0x24u
/* r: The first fault since ERROR was cleared, or zero. */
#define SAND_REG_FAULT 0x28u
/* r: That fault's register offset, DMA descriptor address or layer number. */
#define SAND_REG_FAULT_DETAIL 0x2cu
/* rw: Which of the status bits DONE and ERROR raise the interrupt. */
#define SAND_REG_INTERRUPT_ENABLE 0x30u
/* rw: Faults that the next command will suffer, for testing a driver. START clears it. */
#define SAND_REG_INJECT 0x34u
/* w: Writing the value of ID zeroes every memory and resets every register but the window's. */
#define SAND_REG_ERASE 0x38u
/* rw: The first layer descriptor that START runs. */
#define SAND_REG_FIRST_LAYER 0x40u
/* rw: How many descriptors START runs; zero for DMA alone. */
#define SAND_REG_LAYER_COUNT 0x44u
/* rw: Patterns in each activity buffer, from 1 to 1024. */
#define SAND_REG_PATTERNS 0x48u
/* rw: Bus address of the transfers to the board that START does first; zero for none. */
#define SAND_REG_LOAD_CHAIN 0x4cu
/* rw: Bus address of the transfers to the host that START does last; zero for none. */
#define SAND_REG_STORE_CHAIN 0x50u
/* r: Clock cycles in which the sequencer ran. */
#define SAND_REG_CYCLES_LOW 0x60u
/* r: The high half of that count. */
#define SAND_REG_CYCLES_HIGH 0x64u
/* r: Cycles in which weights and activations entered the chips. */
#define SAND_REG_BUSY_CYCLES_LOW 0x68u
/* r: The high half of that count. */
#define SAND_REG_BUSY_CYCLES_HIGH 0x6cu
/* r: Sums, arguments, words and exponents that saturated. */
#define SAND_REG_SATURATIONS_LOW 0x70u
/* r: The high half of that count. */
#define SAND_REG_SATURATIONS_HIGH 0x74u
/* r: Lookups that met an unfitted segment. */
#define SAND_REG_UNFITTED_LOW 0x78u
/* r: The high half of that count. */
#define SAND_REG_UNFITTED_HIGH 0x7cu
/* r: 32-bit words moved by DMA, descriptors included. */
#define SAND_REG_BUS_WORDS_LOW 0x80u
/* r: The high half of that count. */
#define SAND_REG_BUS_WORDS_HIGH 0x84u
/* rw: System address of the DMA window, which is bus address zero. */
#define SAND_REG_WINDOW_BASE_LOW 0x100u
/* rw: The high half of that address. */
#define SAND_REG_WINDOW_BASE_HIGH 0x104u
/* rw: Size of the DMA window: 4 MiB after a reset, and at most 2 GiB. */
#define SAND_REG_WINDOW_BYTES 0x108u
#define SAND_ID_VALUE 0x53414e44u

/* Bits of COMMAND */

#define SAND_COMMAND_START 0x1u
#define SAND_COMMAND_INTERLEAVED 0x2u
#define SAND_COMMAND_CLEAR_COUNTERS 0x4u
#define SAND_COMMAND_RESET 0x8u

/* Bits of STATUS and INTERRUPT_ENABLE */

#define SAND_STATUS_BUSY 0x1u
#define SAND_STATUS_DONE 0x2u
#define SAND_STATUS_ERROR 0x4u

/* Bits of INJECT */

#define SAND_INJECT_LOST_INTERRUPT 0x1u
#define SAND_INJECT_DMA_ABORT 0x2u
#define SAND_INJECT_HUNG_COMMAND 0x4u

/* Codes of FAULT */

#define SAND_FAULT_NO_REGISTER 0x1u
#define SAND_FAULT_BAD_VALUE 0x2u
#define SAND_FAULT_BUSY 0x3u
#define SAND_FAULT_NOT_BUS_MASTER 0x4u
#define SAND_FAULT_DMA_CHAIN 0x5u
#define SAND_FAULT_DMA_RANGE 0x6u
#define SAND_FAULT_LAYER_MODE 0x7u
#define SAND_FAULT_LAYER_SIZE 0x8u
#define SAND_FAULT_LAYER_ALIGNMENT 0x9u
#define SAND_FAULT_LAYER_RANGE 0xau
#define SAND_FAULT_LAYER_OVERLAP 0xbu
#define SAND_FAULT_LAYER_ORDER 0xcu
#define SAND_FAULT_DMA_ABORT 0xdu

/* DMA */

#define SAND_MEMORY_WEIGHTS 0x0u
#define SAND_MEMORY_ACTIVITIES 0x1u
#define SAND_MEMORY_CONTROL 0x2u
#define SAND_DMA_LAST 0x80000000u
#define SAND_DMA_MAX_CHAIN 0x100u
typedef struct sand_dma_descriptor {
  uint32_t host_address;
  uint32_t board_address;
  uint32_t words;
  uint32_t control;
} sand_dma_descriptor;

/* Flags of a layer descriptor */

#define SAND_LAYER_DISTANCE 0x1u
#define SAND_LAYER_WINNER 0x2u
#define SAND_LAYER_FLOATING 0x4u
#define SAND_LAYER_NORMALISE 0x8u
#define SAND_LAYER_TRUNCATE 0x10u
#define SAND_LAYER_COARSE_TABLE 0x20u
#define SAND_LAYER_FINE_TABLE 0x40u
#define SAND_LAYER_INPUT_ROWS 0x80u

/* Layer descriptor n lies at word 32 n of control memory */

#define SAND_SLOPE_ONE 0x40000000u
typedef struct sand_layer_descriptor {
  uint16_t flags;
  uint16_t norm_bits;
  uint32_t inputs;
  uint32_t outputs;
  uint32_t first_unit;
  uint32_t units;
  uint32_t weights;
  uint32_t records;
  uint32_t table;
  uint32_t input;
  uint32_t output;
  int16_t headroom;
  int16_t table_shift;
  int16_t output_shift;
  int16_t base_exponent;
  int32_t negative_slope;
  int32_t positive_slope;
  uint16_t value_shift;
  uint16_t reserved[3];
} sand_layer_descriptor;

/* One unit's scale and bias */

typedef struct sand_row_record {
  int64_t bias;
  int16_t multiplier;
  int16_t shift;
  uint32_t reserved;
} sand_row_record;

/* Tables: a segment is four int32_t, the constant term first */

#define SAND_COARSE_SEGMENTS 0x20u
#define SAND_FINE_SEGMENTS 0x980u

#endif /* SAND_REGS_H */
