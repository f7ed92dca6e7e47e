//! Plays a guest of the vfio-user device: any accesses, DMA chains, layer descriptors, windows and resets.

use std::fs::File;
use std::os::unix::fs::FileExt;

use arbitrary::{Result, Unstructured};
use board_sim::{BoardOptions, Engine};
use sand_spec::registers::*;
use sand_spec::{BoardConfig, Cycles, DmaDescriptor, Memory, RegisterOffset, pci};
use sand_vfio::{CONFIG_REGION, PciDevice, REGISTER_REGION};
use vfio_user::{DmaMapFlags, DmaUnmapFlags, ServerBackend};
use zerocopy::IntoBytes;

use crate::board::{draw_layer, draw_plausible};

const PAGE_BYTES: usize = 4096;
/// The pages of the guest's memory file, at addresses equal to their offsets.
const PAGES: [DmaMapFlags; 5] =
    [DmaMapFlags::READ_WRITE, DmaMapFlags::empty(), DmaMapFlags::READ, DmaMapFlags::READ_WRITE, DmaMapFlags::empty()];
/// Fills the pages that are not mapped. The board must never hold a run of it.
const SECRET: [u8; 16] = *b"not for the card";
const CHAIN: u32 = 16;
const LAYER: u32 = 256;
const MAX_STEP_COUNT: usize = 32;

struct Guest {
    device: PciDevice<()>,
    memory: File,
}

impl Guest {
    fn write_register(&mut self, offset: RegisterOffset, value: u32) {
        self.device.region_write(REGISTER_REGION, offset.0.into(), value.as_bytes()).expect("the register is in BAR0");
    }

    fn enable(&mut self) {
        let command = pci::MEMORY_ENABLE | pci::BUS_MASTER;
        self.device.region_write(CONFIG_REGION, pci::COMMAND.0.into(), command.as_bytes()).expect("it is in range");
    }

    fn start_transfer(&mut self, chain_register: RegisterOffset, descriptor: DmaDescriptor, layer_count: u32) {
        self.memory.write_all_at(descriptor.as_bytes(), CHAIN.into()).expect("the file is writable");
        for (offset, value) in [(LOAD_CHAIN, 0), (STORE_CHAIN, 0), (chain_register, CHAIN), (LAYER_COUNT, layer_count)]
        {
            self.write_register(offset, value);
        }
        self.write_register(COMMAND, Command::START.bits());
    }

    fn run_step(&mut self, input: &mut Unstructured) -> Result<()> {
        match input.int_in_range(0..=15)? {
            0..=2 => {
                let region = *input.choose(&[REGISTER_REGION, REGISTER_REGION, CONFIG_REGION, 1, u32::MAX])?;
                let offset = u64::from(draw_plausible(input, 0..=0x110, 1)?) << input.choose(&[0, 0, 0, 32])?;
                let mut bytes: [u8; 9] = input.arbitrary()?;
                let bytes = &mut bytes[..input.int_in_range(0..=9)?];
                let is_read = input.arbitrary()?;
                let _ = match is_read {
                    true => self.device.region_read(region, offset, bytes),
                    false => self.device.region_write(region, offset, bytes),
                };
            }
            3 => {
                let offset = RegisterOffset(4 * input.int_in_range(0..=0x44)?);
                self.write_register(offset, draw_plausible(input, 0..=16, 1)?);
            }
            4 => {
                let offset = *input.choose(&[WINDOW_BASE_LOW, WINDOW_BASE_HIGH, WINDOW_BYTES])?;
                self.write_register(offset, *input.choose(&[0, 16, 4096, 1 << 31, u32::MAX - 15, u32::MAX])?);
            }
            5..=11 => {
                let descriptor = DmaDescriptor {
                    host_address: draw_plausible(input, 0..=21, 1024)?,
                    board_address: draw_plausible(input, 0..=40, 8)?,
                    words: draw_plausible(input, 0..=40, 64)?,
                    control: draw_plausible(input, 0..=2, 1)? | DmaDescriptor::LAST,
                };
                self.start_transfer(*input.choose(&[LOAD_CHAIN, STORE_CHAIN])?, descriptor, 0);
            }
            12..=13 => {
                self.memory.write_all_at(draw_layer(input)?.as_bytes(), LAYER.into()).expect("the file is writable");
                let control = Memory::Control as u32 | DmaDescriptor::LAST;
                let descriptor = DmaDescriptor { host_address: LAYER, board_address: 0, words: 32, control };
                self.start_transfer(LOAD_CHAIN, descriptor, 1);
            }
            14 => {
                self.device.reset().expect("a reset succeeds");
                self.enable();
            }
            _ => {
                let address = (input.int_in_range(2..=4)? * PAGE_BYTES) as u64;
                self.device.dma_unmap(DmaUnmapFlags::empty(), address, input.arbitrary()?).expect("it succeeds");
            }
        }
        self.device.run_clock(Cycles(*input.choose(&[0, 7, 300, 20_000, 20_000])?));
        Ok(())
    }
}

/// The device does not panic, changes only writable pages, and reads only mapped ones. Tells whether a command ran.
pub fn guest(bytes: &[u8]) -> bool {
    let mut input = Unstructured::new(bytes);
    let engine = *input.choose(&[Engine::Fast, Engine::Cycle]).unwrap_or(&Engine::Fast);
    let config = BoardConfig {
        weight_words: 4096,
        activity_words: 8192,
        control_words: 20480,
        wide_entries: 512,
        ..Default::default()
    };
    let device = PciDevice::new(&BoardOptions { config, engine, ..Default::default() }, Vec::new(), ());
    let memory = tempfile::tempfile().expect("a temporary file can be created");
    let mut guest = Guest { device: device.expect("the board is valid"), memory };
    let fill_page = |flags: DmaMapFlags| if flags.is_empty() { SECRET } else { [1; 16] }.repeat(PAGE_BYTES / 16);
    for (index, flags) in PAGES.into_iter().enumerate() {
        let address = (index * PAGE_BYTES) as u64;
        guest.memory.write_all_at(&fill_page(flags), address).expect("the file is writable");
        let file = (!flags.is_empty()).then(|| guest.memory.try_clone().expect("a descriptor is free"));
        guest.device.dma_map(flags, address, address, PAGE_BYTES as u64, file).expect("the pages are disjoint");
    }
    guest.enable();

    let mut has_transferred = false;
    for _ in 0..MAX_STEP_COUNT {
        if input.is_empty() || guest.run_step(&mut input).is_err() {
            break;
        }
        has_transferred |= guest.device.board().counters().bus_words > 0;
    }
    for memory in Memory::ALL {
        let bytes = guest.device.board().memory(memory).as_bytes();
        assert!(!bytes.windows(SECRET.len()).step_by(2).any(|run| run == SECRET), "DMA read an unmapped page");
    }
    for (index, flags) in PAGES.into_iter().enumerate().filter(|(_, flags)| !flags.contains(DmaMapFlags::WRITE)) {
        let mut page = vec![0; PAGE_BYTES];
        guest.memory.read_exact_at(&mut page, (index * PAGE_BYTES) as u64).expect("the file is readable");
        assert!(page == fill_page(flags), "DMA wrote page {index}");
    }
    assert_eq!(guest.memory.metadata().expect("the file exists").len(), (PAGES.len() * PAGE_BYTES) as u64);
    has_transferred
}
