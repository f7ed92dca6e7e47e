//! The driver's side of the registers: opening a board, DMA, starting commands and waiting for them.

use std::ops::Range;
use std::time::Duration;

use sand_compiler::memory::{UPLOAD_BYTES, Upload};
use sand_spec::registers::*;
use sand_spec::{
    BoardConfig, Bus, BusError, Cycles, DmaDescriptor, Fault, HOST_MEMORY_BYTES, Job, LINE_WORDS, Layout, Line, Memory,
    RegisterOffset, WordAddress, pci,
};
use zerocopy::IntoBytes;

use crate::error::Error;
use crate::watchdog::Watchdog;

/// Bus addresses of the two one-descriptor chains. They are in the first line of host memory; the window follows it.
const LOAD_ADDRESS: u32 = 16;
const STORE_ADDRESS: u32 = LOAD_ADDRESS + size_of::<DmaDescriptor>() as u32;
/// The longest wait between two reads of `STATUS`, and so the most time that a lost interrupt costs.
pub(crate) const STATUS_POLL_INTERVAL: Cycles = Cycles(1 << 20);
/// The registers that describe a command.
pub(crate) const COMMAND_PARAMETERS: [RegisterOffset; 5] =
    [LOAD_CHAIN, STORE_CHAIN, FIRST_LAYER, LAYER_COUNT, PATTERNS];

/// A DMA transfer between the [window](CommandChannel::window) and a board memory.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The board memory.
    pub memory: Memory,
    /// The address in that memory.
    pub address: WordAddress,
    /// The index of the first line in the window.
    pub window_line: usize,
    /// The length, in 16-bit words.
    pub words: usize,
}

impl Transfer {
    /// Between these `lines` of the window and the activity buffer at `address`.
    #[inline(always)]
    pub fn activities(address: WordAddress, lines: Range<usize>) -> Self {
        Self { memory: Memory::Activities, address, window_line: lines.start, words: lines.len() * LINE_WORDS }
    }

    #[inline(always)]
    fn to_descriptor(self) -> DmaDescriptor {
        DmaDescriptor {
            host_address: ((1 + self.window_line) * size_of::<Line>()) as u32,
            board_address: self.address.0,
            words: self.words as u32,
            control: self.memory as u32 | DmaDescriptor::LAST,
        }
    }
}

/// The register values and DMA descriptors of a command, which can be started any number of times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreparedCommand {
    /// The values of [`COMMAND_PARAMETERS`].
    parameters: [u32; 5],
    /// The contents of host memory at [`LOAD_ADDRESS`] and [`STORE_ADDRESS`].
    descriptors: [DmaDescriptor; 2],
    command: Command,
}

impl PreparedCommand {
    /// The command that runs `load`, the job's layers, then `store`.
    #[inline(always)]
    pub fn new(job: &Job, load: Option<Transfer>, store: Option<Transfer>) -> Self {
        let load_chain = load.map_or(0, |_| LOAD_ADDRESS);
        let store_chain = store.map_or(0, |_| STORE_ADDRESS);
        let layout = if job.layout == Layout::Interleaved { Command::INTERLEAVED } else { Command::empty() };
        Self {
            parameters: [load_chain, store_chain, job.first_layer, job.layers, job.patterns],
            descriptors: [load, store].map(|transfer| transfer.map(Transfer::to_descriptor).unwrap_or_default()),
            command: Command::START | layout,
        }
    }
}

/// What the driver knows of the registers without reading them. The default is to know nothing.
#[derive(Clone, Copy, Debug, Default)]
struct RegisterCache {
    /// `STATUS` has neither `BUSY` nor `ERROR`.
    is_idle: bool,
    /// The values of [`COMMAND_PARAMETERS`].
    parameters: Option<[u32; 5]>,
}

/// An open board, at the level of commands. [`Device`](crate::Device) is built on it.
///
/// A method that returns a `Result` fails with [`Error::Bus`] if the transport fails or the board is removed.
#[derive(Debug)]
pub struct CommandChannel<B> {
    bus: B,
    config: BoardConfig,
    cache: RegisterCache,
    /// The next `START` also clears the counters, which saves a register write.
    is_clear_pending: bool,
    watchdog: Watchdog,
}

impl<B: Bus> CommandChannel<B> {
    /// Enables and resets the board, and reads its size. No register holds the bus rate, which takes its default.
    ///
    /// # Errors
    ///
    /// If the device is not a SAND board, reports an invalid size, or has too little host memory.
    pub fn open(mut bus: B) -> Result<Self, Error> {
        match bus.read_config(pci::ID)? {
            pci::ID_VALUE => bus.write_config(pci::COMMAND, pci::MEMORY_ENABLE | pci::BUS_MASTER)?,
            u32::MAX => return Err(BusError::Disconnected.into()),
            other => return Err(Error::NotSand(other)),
        }
        let host_memory_bytes = size_of_val(bus.host_memory());
        if host_memory_bytes < HOST_MEMORY_BYTES {
            return Err(Error::HostMemorySize(host_memory_bytes));
        }
        bus.write(COMMAND, (Command::RESET | Command::CLEAR_COUNTERS).bits())?;
        bus.write(INTERRUPT_ENABLE, (Status::DONE | Status::ERROR).bits())?;
        let config = BoardConfig {
            chips: bus.read(CHIPS)?,
            clock_hz: bus.read(CLOCK_HZ)?,
            weight_words: bus.read(WEIGHT_WORDS)?,
            activity_words: bus.read(ACTIVITY_WORDS)?,
            control_words: bus.read(CONTROL_WORDS)?,
            wide_entries: bus.read(WIDE_ENTRIES)?,
            ..BoardConfig::default()
        };
        let cache = RegisterCache::default();
        let mut channel = Self { bus, config, cache, is_clear_pending: false, watchdog: Watchdog::default() };
        channel.read_status()?;
        config.check()?;
        Ok(channel)
    }

    /// The board's size.
    pub fn config(&self) -> &BoardConfig {
        &self.config
    }

    /// The transport, for inspection.
    pub fn bus(&self) -> &B {
        &self.bus
    }

    /// The transport, for direct access to the board. The next command rewrites all of its registers.
    pub fn bus_mut(&mut self) -> &mut B {
        self.cache = RegisterCache::default();
        &mut self.bus
    }

    /// Closes the channel and returns its transport.
    pub fn into_bus(self) -> B {
        self.bus
    }

    /// This channel's state, on a copy of its board.
    #[cfg(feature = "emulator")]
    pub(crate) fn with_bus(&self, bus: B) -> Self {
        Self { bus, ..*self }
    }

    /// Sets the time for which a command may make no progress before it fails with [`Error::Timeout`].
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.watchdog.timeout = timeout;
    }

    /// The host memory that transfers use.
    #[inline(always)]
    pub fn window(&mut self) -> &mut [Line] {
        &mut self.bus.host_memory()[1..]
    }

    /// Copies whole words to a board memory, through the start of the window.
    pub fn upload(&mut self, memory: Memory, mut address: WordAddress, bytes: &[u8]) -> Result<(), Error> {
        for piece in bytes.chunks(UPLOAD_BYTES) {
            self.window().as_mut_bytes()[..piece.len()].copy_from_slice(piece);
            let load = Transfer { memory, address, window_line: 0, words: piece.len() / 2 };
            self.load(load)?;
            address.0 += load.words as u32;
        }
        Ok(())
    }

    /// Runs each of `uploads` in turn.
    pub fn upload_all<'a>(&mut self, mut uploads: impl Iterator<Item = Upload<'a>>) -> Result<(), Error> {
        uploads.try_for_each(|Upload { memory, address, bytes }| self.upload(memory, address, bytes))
    }

    /// Runs a command that is only this transfer to the board.
    #[inline]
    pub fn load(&mut self, transfer: Transfer) -> Result<(), Error> {
        self.start(&Job { patterns: 1, ..Job::default() }, Some(transfer), None)?;
        self.wait_for_completion()
    }

    /// Aborts any running command, and sets the counters to zero.
    #[inline(always)]
    pub fn reset_counters(&mut self) -> Result<(), Error> {
        self.is_clear_pending = true;
        if self.cache.is_idle { Ok(()) } else { self.abort_command() }
    }

    fn abort_command(&mut self) -> Result<(), Error> {
        if !(self.read_status()? - Status::DONE).is_empty() {
            self.cache.parameters = None;
            self.bus.write(COMMAND, Command::RESET.bits())?;
        }
        self.cache.is_idle = true;
        Ok(())
    }

    /// Starts a command: `load`, the job's layers, then `store`.
    #[inline(always)]
    pub fn start(&mut self, job: &Job, load: Option<Transfer>, store: Option<Transfer>) -> Result<(), Error> {
        self.start_prepared(&PreparedCommand::new(job, load, store))
    }

    #[inline(always)]
    pub(crate) fn start_prepared(&mut self, prepared: &PreparedCommand) -> Result<(), Error> {
        let descriptors = prepared.descriptors.as_bytes();
        let chains = self.bus.host_memory()[0].as_mut_bytes();
        chains[LOAD_ADDRESS as usize..][..descriptors.len()].copy_from_slice(descriptors);
        self.cache.is_idle = false;
        if self.cache.parameters.as_ref() != Some(&prepared.parameters) {
            self.write_parameters(prepared.parameters)?;
        }
        let mut command = prepared.command;
        command.set(Command::CLEAR_COUNTERS, self.is_clear_pending);
        self.bus.write(COMMAND, command.bits())?;
        self.is_clear_pending = false;
        self.watchdog.restart();
        Ok(())
    }

    /// Writes those of [`COMMAND_PARAMETERS`] that differ from the cache.
    fn write_parameters(&mut self, parameters: [u32; 5]) -> Result<(), BusError> {
        let cached = self.cache.parameters.take();
        for (index, offset) in COMMAND_PARAMETERS.into_iter().enumerate() {
            if cached.is_none_or(|cached| cached[index] != parameters[index]) {
                self.bus.write(offset, parameters[index])?;
            }
        }
        self.cache.parameters = Some(parameters);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn read_status(&mut self) -> Result<Status, BusError> {
        match self.bus.read(STATUS)? {
            u32::MAX => Err(BusError::Disconnected),
            bits => Ok(Status::from_bits_retain(bits)),
        }
    }

    /// Whether the command has ended without a fault. This neither advances the board nor consumes a fault.
    #[inline]
    pub fn is_complete(&mut self) -> Result<bool, Error> {
        Ok(self.read_status()? == Status::DONE)
    }

    /// Lets the command run for at most `limit`, which must not be zero, and returns whether it has ended.
    ///
    /// # Errors
    ///
    /// If the board reports a fault, goes idle, or hangs. It is then reset, and accepts the next command.
    #[inline(always)]
    pub fn poll_completion(&mut self, limit: Cycles) -> Result<bool, Error> {
        self.bus.wait(limit)?;
        let status = self.read_status()?;
        if status == Status::DONE {
            self.cache.is_idle = true;
            return Ok(true);
        }
        self.check_incomplete_command(status).map(|()| false)
    }

    /// Waits for the command to end. It fails as [`poll_completion`](Self::poll_completion) does.
    #[inline(always)]
    pub fn wait_for_completion(&mut self) -> Result<(), Error> {
        while !self.poll_completion(STATUS_POLL_INTERVAL)? {}
        Ok(())
    }

    /// Succeeds if the command is running and making progress. Otherwise resets the board and returns the cause.
    #[cold]
    fn check_incomplete_command(&mut self, status: Status) -> Result<(), Error> {
        let error = if status == Status::BUSY {
            match self.watchdog.check_progress(&mut self.bus, &self.config) {
                Ok(()) => return Ok(()),
                Err(error) => error,
            }
        } else {
            let fault = Fault::from_code(self.bus.read(FAULT)?);
            let detail = self.bus.read(FAULT_DETAIL)?;
            fault.map_or(Error::Stopped, |fault| Error::Fault { fault, detail })
        };
        self.cache = RegisterCache::default();
        self.bus.write(COMMAND, Command::RESET.bits())?;
        // If the board was removed meanwhile, that is the cause to report.
        self.read_status()?;
        Err(error)
    }

    /// The counters since [`reset_counters`](Self::reset_counters).
    #[inline(always)]
    pub fn read_counters(&mut self) -> Result<Counters, Error> {
        if self.is_clear_pending {
            return Ok(Counters::default());
        }
        let counters = self.bus.read_counters()?;
        // The last register of the burst reads as all ones if the board was removed at any point of it.
        if (counters.bus_words >> 32) as u32 == u32::MAX { Err(BusError::Disconnected.into()) } else { Ok(counters) }
    }

    /// Returns the counters and sets them to zero.
    #[inline(always)]
    pub fn take_counters(&mut self) -> Result<Counters, Error> {
        let counters = self.read_counters()?;
        self.reset_counters()?;
        Ok(counters)
    }
}
