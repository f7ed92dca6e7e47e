//! `Bus` on `/dev/sandN`, whose interface is in `linux/sand_uapi.h`.

#![allow(unsafe_code, reason = "the DMA window is a memory map, and the interrupt needs poll(2)")]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use memmap2::{MmapMut, MmapOptions};
use sand_spec::registers::{CLOCK_HZ, CYCLES_LOW, Counters};
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, HOST_MEMORY_BYTES, Line, RegisterOffset, pci};
use zerocopy::{FromBytes, IntoBytes};

use crate::Error;

/// `SAND_CONFIG_OFFSET`: the file offset of configuration space.
const CONFIG_FILE_OFFSET: u64 = 0x1000;
/// The time for which `open` waits for another process to close the board, and the interval between its attempts.
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
const OPEN_RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// The longest single wait for the interrupt, in milliseconds.
const MAX_WAIT_MS: u64 = 100;

/// A PCI board's device file, which one process has open at a time.
#[derive(Debug)]
pub struct PciBus {
    file: File,
    window: MmapMut,
    clock_hz: u32,
}

impl PciBus {
    /// Opens the board at `path`, and maps its DMA window. If another process has it, waits for up to 10 s.
    ///
    /// # Errors
    ///
    /// If `path` is not a SAND device file, the user may not open it, or the board is in use or disconnected.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_file(path).map_err(|source| Error::DeviceFile { path: path.to_owned(), source })
    }

    fn open_file(path: &Path) -> io::Result<Self> {
        let not_sand = || io::Error::other("it is not a SAND device file, such as /dev/sand0");
        if !path.metadata()?.file_type().is_char_device() {
            return Err(not_sand());
        }
        let file = open_when_free(path)?;
        let mut id = 0u32;
        if file.read_exact_at(id.as_mut_bytes(), CONFIG_FILE_OFFSET).is_err() || id != pci::ID_VALUE {
            return Err(not_sand());
        }
        let mut clock_hz = 0u32;
        file.read_exact_at(clock_hz.as_mut_bytes(), CLOCK_HZ.0.into())?;
        // SAFETY: the kernel keeps these pages for this file alone, even after a removal. The board accesses them only
        // during a command, and any bytes are valid lines.
        let window = unsafe { MmapOptions::new().len(HOST_MEMORY_BYTES).map_mut(&file) }?;
        Ok(Self { file, window, clock_hz })
    }

    fn read_at<T: FromBytes + IntoBytes>(&self, file_offset: u64) -> Result<T, BusError> {
        let mut value = T::new_zeroed();
        self.file.read_exact_at(value.as_mut_bytes(), file_offset).map_err(to_bus_error)?;
        Ok(value)
    }
}

fn open_when_free(path: &Path) -> io::Result<File> {
    let deadline = Instant::now() + OPEN_TIMEOUT;
    loop {
        match File::options().read(true).write(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                if Instant::now() > deadline {
                    return Err(io::Error::other(format!("another process has had it open for {OPEN_TIMEOUT:?}")));
                }
                thread::sleep(OPEN_RETRY_INTERVAL);
            }
            result => return result,
        }
    }
}

fn to_bus_error(error: io::Error) -> BusError {
    match error.raw_os_error() {
        Some(libc::ENODEV) => BusError::Disconnected,
        code => BusError::Os(code.unwrap_or(libc::EIO)),
    }
}

impl Bus for PciBus {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        let value: u32 = self.read_at(CONFIG_FILE_OFFSET + u64::from(offset.0 / 4 * 4))?;
        Ok(value >> (8 * (offset.0 % 4)))
    }

    /// The kernel owns configuration space. It has enabled the board, so only that write is accepted.
    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        let is_enable = offset == pci::COMMAND && value == pci::MEMORY_ENABLE | pci::BUS_MASTER;
        if is_enable { Ok(()) } else { Err(BusError::Os(libc::EPERM)) }
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        self.read_at(offset.0.into())
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        self.file.write_all_at(value.as_bytes(), offset.0.into()).map_err(to_bus_error)
    }

    fn host_memory(&mut self) -> &mut [Line] {
        <[Line]>::mut_from_bytes(&mut self.window).expect("the window is whole pages")
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        let timeout_ms = limit.0.saturating_mul(1000).div_ceil(self.clock_hz.max(1).into()).min(MAX_WAIT_MS);
        let mut request = libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `request` is one valid `pollfd`.
        if unsafe { libc::poll(&mut request, 1, timeout_ms as i32) } < 0 {
            let error = io::Error::last_os_error();
            return if error.kind() == io::ErrorKind::Interrupted { Ok(false) } else { Err(to_bus_error(error)) };
        }
        if request.revents & libc::POLLHUP != 0 { Err(BusError::Disconnected) } else { Ok(request.revents != 0) }
    }

    fn read_counters(&mut self) -> Result<Counters, BusError> {
        let halves: [[u32; 2]; 5] = self.read_at(CYCLES_LOW.0.into())?;
        Ok(Counters::from_array(halves.map(|[low, high]| u64::from(high) << 32 | u64::from(low))))
    }
}
