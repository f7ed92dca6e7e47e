//! The board's free-running clock, and the lock that it shares with the guest's requests.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use board_sim::Engine;
use parking_lot::{Condvar, Mutex, MutexGuard};
use sand_spec::Cycles;
use vfio_user::{DmaMapFlags, DmaUnmapFlags, ServerBackend};

use crate::{Monitor, PciDevice};

/// The cycles that run under the lock at one time. A request waits for at most one such slice.
const SLICE: Cycles = Cycles(2048);
/// The cycle engine pauses when it is this far ahead of real time, so that a transfer lasts as long as on the bus.
const MAX_LEAD: Duration = Duration::from_micros(200);

/// A [`PciDevice`] that the guest's requests and the clock thread share.
pub struct SharedDevice<M> {
    device: Mutex<PciDevice<M>>,
    wake_clock: Condvar,
    is_stopped: AtomicBool,
}

impl<M: Monitor> SharedDevice<M> {
    /// Wraps `device` for one call of [`Server::serve_guest`](crate::Server::serve_guest).
    pub fn new(device: PciDevice<M>) -> Self {
        Self { device: Mutex::new(device), wake_clock: Condvar::new(), is_stopped: AtomicBool::new(false) }
    }

    /// Runs `call` between the guest's requests and the clock's slices, and then wakes the clock if it has work.
    pub fn with_device<T>(&self, call: impl FnOnce(&mut PciDevice<M>) -> T) -> T {
        let mut device = self.device.lock();
        let result = call(&mut device);
        if device.needs_clock() {
            self.wake_clock.notify_one();
        }
        result
    }

    /// Advances every command until [`stop_clock`](Self::stop_clock).
    pub(crate) fn run_clock(&self) {
        let mut device = self.device.lock();
        let options = *device.board().options();
        let slice_duration = match options.engine {
            Engine::Cycle => Duration::from_secs_f64(options.config.board_seconds(SLICE.0)),
            Engine::Fast => Duration::ZERO,
        };
        let mut board_time = Instant::now();
        while !self.is_stopped.load(Ordering::Relaxed) {
            let now = Instant::now();
            if !device.needs_clock() {
                self.wake_clock.wait(&mut device);
                board_time = Instant::now();
            } else if board_time > now + MAX_LEAD {
                self.wake_clock.wait_until(&mut device, board_time);
            } else {
                device.run_clock(SLICE);
                // Time that the engine lost is not made up, which would shorten the store chain.
                board_time = (board_time + slice_duration).max(now);
                MutexGuard::bump(&mut device);
            }
        }
    }

    pub(crate) fn stop_clock(&self) {
        let _device = self.device.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        self.wake_clock.notify_one();
    }
}

impl<M: Monitor> ServerBackend for &SharedDevice<M> {
    fn region_read(&mut self, region: u32, offset: u64, data: &mut [u8]) -> io::Result<()> {
        self.with_device(|device| device.region_read(region, offset, data))
    }

    fn region_write(&mut self, region: u32, offset: u64, data: &[u8]) -> io::Result<()> {
        self.with_device(|device| device.region_write(region, offset, data))
    }

    fn dma_map(
        &mut self,
        flags: DmaMapFlags,
        offset: u64,
        address: u64,
        size: u64,
        file: Option<File>,
    ) -> io::Result<()> {
        self.with_device(|device| device.dma_map(flags, offset, address, size, file))
    }

    fn dma_unmap(&mut self, flags: DmaUnmapFlags, address: u64, size: u64) -> io::Result<()> {
        self.with_device(|device| device.dma_unmap(flags, address, size))
    }

    fn reset(&mut self) -> io::Result<()> {
        self.with_device(PciDevice::reset)
    }

    fn set_irqs(&mut self, index: u32, flags: u32, start: u32, count: u32, events: Vec<File>) -> io::Result<()> {
        self.with_device(|device| device.set_irqs(index, flags, start, count, events))
    }
}
