//! Opens boards on any transport, for code that needs several or opens them later.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "emulator")]
use board_sim::{Board, BoardOptions};
use sand_kernels::Isa;
use sand_spec::{BoardConfig, Bus};

use crate::any_bus::AnyBus;
use crate::channel::CommandChannel;
use crate::device::Device;
use crate::error::Error;
use crate::watchdog::DEFAULT_TIMEOUT;

type OpenBus = dyn Fn() -> Result<AnyBus, Error> + Send + Sync;

#[derive(Clone)]
enum Transport {
    #[cfg(feature = "emulator")]
    Emulated(BoardOptions),
    External(Arc<OpenBus>),
}

/// Opens any number of boards of one size, from any thread. Clones are cheap.
///
/// ```
/// use sand_driver::{Board, BoardOptions, DeviceFactory, Isa};
///
/// let emulated = DeviceFactory::emulated(&BoardOptions::default());
/// // The closure may return any implementation of `Bus`.
/// let external = DeviceFactory::external(Isa::best(), || Ok(Board::new(&BoardOptions::default())?))?;
/// assert_eq!(emulated.open_device()?.config(), external.open_device()?.config());
/// # Ok::<(), sand_driver::Error>(())
/// ```
#[derive(Clone)]
pub struct DeviceFactory {
    transport: Transport,
    config: BoardConfig,
    isa: Isa,
    timeout: Duration,
}

impl DeviceFactory {
    /// A factory of emulated boards in this process.
    #[cfg(feature = "emulator")]
    pub fn emulated(options: &BoardOptions) -> Self {
        let transport = Transport::Emulated(*options);
        Self { transport, config: options.config, isa: options.isa, timeout: DEFAULT_TIMEOUT }
    }

    /// A factory whose boards are on the transports that `open_bus` returns. The host's own kernels use `isa`.
    ///
    /// # Errors
    ///
    /// If the first board, which is opened to read its size and then closed, cannot be opened.
    pub fn external<B: Bus + Send + Sync + 'static>(
        isa: Isa,
        open_bus: impl Fn() -> Result<B, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let open_bus = move || Ok(AnyBus::External(Box::new(open_bus()?)));
        let config = *CommandChannel::open(open_bus()?)?.config();
        Ok(Self { transport: Transport::External(Arc::new(open_bus)), config, isa, timeout: DEFAULT_TIMEOUT })
    }

    /// The factory that a user's program gets: the PCI board that `SAND_DEVICE` names, such as `/dev/sand0`, or without
    /// that variable emulated boards with these `options`.
    ///
    /// # Errors
    ///
    /// If the PCI board cannot be opened, or no board can be built from `options`.
    #[cfg(feature = "emulator")]
    pub fn from_environment(options: &BoardOptions) -> Result<Self, Error> {
        options.config.check()?;
        match std::env::var_os("SAND_DEVICE").filter(|path| !path.is_empty()) {
            Some(path) => Self::pci(path.as_ref(), options.isa),
            None => Ok(Self::emulated(options)),
        }
    }

    /// Sets the time for which a command on these boards may make no progress. See [`DEFAULT_TIMEOUT`].
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The size of each board.
    pub fn config(&self) -> &BoardConfig {
        &self.config
    }

    /// The instruction set of the host's kernels.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The boards' options, if they are emulated in this process.
    #[cfg(feature = "emulator")]
    pub fn emulator_options(&self) -> Option<&BoardOptions> {
        match &self.transport {
            Transport::Emulated(options) => Some(options),
            Transport::External(_) => None,
        }
    }

    /// Whether the boards are emulated on the fast engine.
    pub(crate) fn uses_fast_engine(&self) -> bool {
        match &self.transport {
            #[cfg(feature = "emulator")]
            Transport::Emulated(options) => options.engine == board_sim::Engine::Fast,
            Transport::External(_) => false,
        }
    }

    /// Opens a board with no net on it.
    ///
    /// # Errors
    ///
    /// If the transport cannot be opened, or does not lead to a SAND board.
    pub fn open_device(&self) -> Result<Device<AnyBus>, Error> {
        Ok(Device::new(self.open_channel(self.config)?, self.isa))
    }

    /// Opens a board whose memories have at least the sizes in `required`. An emulated board is built to them.
    pub(crate) fn open_channel(&self, required: BoardConfig) -> Result<CommandChannel<AnyBus>, Error> {
        let bus = match &self.transport {
            #[cfg(feature = "emulator")]
            Transport::Emulated(options) => {
                AnyBus::Emulated(Board::new(&BoardOptions { config: required, ..*options })?)
            }
            Transport::External(open_bus) => open_bus()?,
        };
        let mut channel = CommandChannel::open(bus)?;
        channel.set_timeout(self.timeout);
        let actual = channel.config();
        for (memory, required, actual) in [
            ("words of weight memory for each chip", required.weight_words, actual.weight_words),
            ("words of activity memory", required.activity_words, actual.activity_words),
            ("words of control memory", required.control_words, actual.control_words),
            ("entries of the wide buffer", required.wide_entries, actual.wide_entries),
        ] {
            if actual < required {
                return Err(Error::BoardTooSmall { memory, required, actual });
            }
        }
        Ok(channel)
    }
}

#[cfg(feature = "emulator")]
impl Default for DeviceFactory {
    fn default() -> Self {
        Self::emulated(&BoardOptions::default())
    }
}

#[cfg(feature = "emulator")]
impl From<BoardOptions> for DeviceFactory {
    fn from(options: BoardOptions) -> Self {
        Self::emulated(&options)
    }
}

impl fmt::Debug for DeviceFactory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("DeviceFactory");
        fields.field("config", &self.config);
        #[cfg(feature = "emulator")]
        fields.field("emulator_options", &self.emulator_options());
        fields.finish_non_exhaustive()
    }
}
