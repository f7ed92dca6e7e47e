//! The server as a hypervisor sees it, through its socket.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use board_sim::{BoardOptions, Engine};
use sand_spec::registers::*;
use sand_spec::{DmaDescriptor, Fault, RegisterOffset, pci};
use sand_vfio::{CONFIG_REGION, Injection, PciDevice, REGISTER_REGION, Server, SharedDevice};
use vfio_bindings::bindings::vfio::*;
use vfio_user::{Client, DmaMapFlags};
use zerocopy::IntoBytes;

/// The guest's memory is above 4 GiB, and is the DMA window.
const RAM_ADDRESS: u64 = 5 << 32;
const RAM_BYTES: u64 = 1 << 16;
const SOURCE: u32 = 0x1000;
const DESTINATION: u32 = 0x8000;

/// Serves guests until the test ends.
fn start_server(engine: Engine, injections: &[&str]) -> (tempfile::TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let server = Server::bind(&path).unwrap();
    let injections: Vec<Injection> = injections.iter().map(|text| text.parse().unwrap()).collect();
    thread::spawn(move || {
        loop {
            let device = PciDevice::new(&BoardOptions { engine, ..Default::default() }, injections.clone(), ());
            let _ = server.serve_guest(&SharedDevice::new(device.unwrap()));
        }
    });
    (directory, path)
}

struct Guest {
    client: Client,
    ram: File,
    interrupts: UnixStream,
}

impl Guest {
    fn connect(path: &Path, interrupt_index: u32) -> Self {
        let mut client = Client::new(path).unwrap();
        let ram = tempfile::tempfile().unwrap();
        ram.set_len(RAM_BYTES).unwrap();
        client.dma_map(0, RAM_ADDRESS, RAM_BYTES, ram.as_raw_fd()).unwrap();
        let (interrupts, event) = UnixStream::pair().unwrap();
        interrupts.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER;
        client.set_irqs(interrupt_index, flags, 0, 1, &[event.as_raw_fd()]).unwrap();
        if interrupt_index == VFIO_PCI_MSI_IRQ_INDEX {
            client.region_write(CONFIG_REGION, u64::from(pci::MSI.0) + 2, &[1]).unwrap();
        }
        client.region_write(CONFIG_REGION, pci::COMMAND.0.into(), &[6, 0]).unwrap();
        client.region_write(REGISTER_REGION, WINDOW_BASE_LOW.0.into(), &RAM_ADDRESS.to_le_bytes()).unwrap();
        let mut guest = Self { client, ram, interrupts };
        guest.write(INTERRUPT_ENABLE, (Status::DONE | Status::ERROR).bits());
        guest
    }

    fn read(&mut self, offset: RegisterOffset) -> u32 {
        let mut value = 0u32;
        self.client.region_read(REGISTER_REGION, offset.0.into(), value.as_mut_bytes()).unwrap();
        value
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) {
        self.client.region_write(REGISTER_REGION, offset.0.into(), value.as_bytes()).unwrap();
    }

    /// Starts a command that loads `bytes` into weight memory, if there are any, and stores 8 bytes of it.
    fn start_copy(&mut self, bytes: &[u8], destination: u32) {
        let describe = |host_address, words| DmaDescriptor { host_address, board_address: 0, words, control: 1 << 31 };
        let chains = [describe(SOURCE, bytes.len() as u32 / 2), describe(destination, 4)];
        self.ram.write_all_at(chains.as_bytes(), 16).unwrap();
        self.ram.write_all_at(bytes, SOURCE.into()).unwrap();
        self.write(LOAD_CHAIN, 16);
        self.write(STORE_CHAIN, 32);
        self.write(COMMAND, Command::START.bits());
    }

    fn wait_for_interrupt(&mut self) {
        self.interrupts.read_exact(&mut [0; 8]).unwrap();
    }

    fn read_destination(&self) -> [u8; 8] {
        let mut bytes = [0; 8];
        self.ram.read_exact_at(&mut bytes, DESTINATION.into()).unwrap();
        bytes
    }
}

#[test]
fn commands_run_by_themselves_and_interrupt_on_both_engines() {
    for engine in [Engine::Fast, Engine::Cycle] {
        for interrupt_index in [VFIO_PCI_MSI_IRQ_INDEX, VFIO_PCI_INTX_IRQ_INDEX] {
            let (_directory, path) = start_server(engine, &[]);
            let mut guest = Guest::connect(&path, interrupt_index);
            for value in 1..4 {
                guest.start_copy(&[value; 20_000], DESTINATION);
                guest.wait_for_interrupt();
                assert_eq!(guest.read_destination(), [value; 8]);
                guest.write(STATUS, Status::DONE.bits());
                let unmask = VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_UNMASK;
                guest.client.set_irqs(VFIO_PCI_INTX_IRQ_INDEX, unmask, 0, 1, &[]).unwrap();
            }
        }
    }
}

#[test]
fn dma_reaches_only_memory_that_is_mapped_with_the_permission() {
    let (_directory, path) = start_server(Engine::Fast, &[]);
    let mut guest = Guest::connect(&path, VFIO_PCI_MSI_IRQ_INDEX);
    let rom = tempfile::tempfile().unwrap();
    rom.set_len(4096).unwrap();
    guest.client.dma_map_with_flags(0, RAM_ADDRESS + RAM_BYTES, 4096, rom.as_raw_fd(), DmaMapFlags::READ).unwrap();
    for destination in [RAM_BYTES as u32, RAM_BYTES as u32 + 4096] {
        guest.start_copy(&[9; 8], destination);
        assert_eq!(guest.read(FAULT), Fault::DmaAbort as u32);
        guest.write(COMMAND, Command::RESET.bits());
    }
    assert!(std::io::read_to_string(rom).unwrap().bytes().eq([0; 4096]));
    guest.client.dma_unmap(RAM_ADDRESS, RAM_BYTES).unwrap();
    guest.start_copy(&[9; 8], DESTINATION);
    assert_eq!(guest.read(FAULT), Fault::DmaAbort as u32);
    assert_eq!(guest.read_destination(), [0; 8]);
}

#[test]
fn the_next_guest_gets_a_blank_board_even_after_a_malformed_message() {
    let (_directory, path) = start_server(Engine::Fast, &[]);
    Guest::connect(&path, VFIO_PCI_MSI_IRQ_INDEX).start_copy(&[7; 8], DESTINATION);
    // A version message whose text has no terminator.
    UnixStream::connect(&path).unwrap().write_all([1u32 << 16, 24, 0, 0, 0, u32::MAX].as_bytes()).unwrap();
    let mut guest = Guest::connect(&path, VFIO_PCI_MSI_IRQ_INDEX);
    guest.ram.write_all_at(&[1; 8], DESTINATION.into()).unwrap();
    guest.start_copy(&[], DESTINATION);
    assert_eq!(guest.read_destination(), [0; 8]);
}

#[test]
fn an_injection_affects_its_command_and_a_reset_ends_a_hung_one() {
    let (_directory, path) = start_server(Engine::Fast, &["hung-command@2"]);
    let mut guest = Guest::connect(&path, VFIO_PCI_MSI_IRQ_INDEX);
    for expected_status in [Status::DONE, Status::BUSY] {
        guest.start_copy(&[7; 8], DESTINATION);
        assert_eq!(guest.read(STATUS), expected_status.bits());
    }
    guest.client.reset().unwrap();
    assert_eq!(guest.read(STATUS), u32::MAX, "a reset disables the registers");
    guest.client.region_write(CONFIG_REGION, pci::COMMAND.0.into(), &[6]).unwrap();
    assert_eq!(guest.read(STATUS), 0);
    assert!("hung-command@0".parse::<Injection>().is_err() && "fire".parse::<Injection>().is_err());
}

#[test]
fn the_socket_is_private_and_replaces_only_a_stale_socket() {
    let (directory, path) = start_server(Engine::Fast, &[]);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(Server::bind(&path).is_err_and(|error| error.to_string().contains("another server")));
    let file = directory.path().join("file");
    fs::write(&file, "data").unwrap();
    assert!(Server::bind(&file).is_err_and(|error| error.to_string().contains("not a socket")));
    let stale = directory.path().join("stale");
    drop(UnixListener::bind(&stale).unwrap());
    assert!(Server::bind(&stale).is_ok());
}
