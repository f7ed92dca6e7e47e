//! Serves the board to one virtual machine after another, and writes the traces of each.

mod bus_waveform;

use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use board_sim::{Board, BoardOptions, Datapath, Observer};
use bus_waveform::BusWaveform;
pub use sand_vfio::Injection;
use sand_vfio::{Access, Monitor, PciDevice, Server, ServerError, SharedDevice};

use crate::JobError;
use crate::output::check_distinct;
use crate::trace::{TraceOptions, Tracer};

/// The interval at which the stop flag is read.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What to serve, and where.
#[derive(Clone, Debug, Default)]
pub struct VfioOptions {
    /// The path of the Unix socket.
    pub socket: PathBuf,
    /// The board that each guest gets. Traces of its datapath need the cycle engine.
    pub board: BoardOptions,
    /// Faults for each guest's commands.
    pub injections: Vec<Injection>,
    /// Traces of the datapath.
    pub traces: TraceOptions,
    /// The file for a waveform of the guest's accesses, the board's status and its interrupts.
    pub bus_vcd: Option<PathBuf>,
}

/// One guest's trace files.
#[derive(Default)]
struct Traces {
    datapath: Option<Tracer>,
    bus: Option<BusWaveform>,
    has_access: bool,
}

impl Traces {
    fn create(options: &VfioOptions) -> Result<Self, JobError> {
        Ok(Self {
            datapath: Some(Tracer::new(&options.traces, &options.board.config, &[])?),
            bus: options.bus_vcd.as_deref().map(BusWaveform::create).transpose()?,
            has_access: false,
        })
    }

    /// Commits the files. A connection that never accessed the board leaves the previous guest's.
    fn finish(self) -> Result<(), JobError> {
        if self.has_access {
            self.bus.map(BusWaveform::finish).transpose()?;
            self.datapath.map(Tracer::finish).transpose()?;
        }
        Ok(())
    }
}

impl Observer for Traces {
    fn next_of_interest(&self, cycle: u64) -> u64 {
        self.datapath.as_ref().map_or(u64::MAX, |tracer| tracer.next_of_interest(cycle))
    }

    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        if let Some(tracer) = &mut self.datapath {
            tracer.observe(cycle, datapath);
        }
    }
}

impl Monitor for Traces {
    fn record(&mut self, access: Option<Access>, board: &Board, has_sent_interrupt: bool) {
        self.has_access |= access.is_some();
        if let Some(waveform) = &mut self.bus {
            waveform.record(access, board, has_sent_interrupt);
        }
    }
}

/// Removes the socket when dropped.
struct SocketFile<'a>(&'a Path);

impl Drop for SocketFile<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.0);
    }
}

/// Serves guests until `stop` is set, and passes each event to `log`. Each guest gets a new board, and its traces
/// replace the previous guest's when it disconnects or the server stops.
///
/// A thread stays blocked on the socket after this returns, so the process should then exit.
///
/// # Errors
///
/// If the socket, the board or a trace file cannot be created.
pub fn serve(options: &VfioOptions, stop: &AtomicBool, log: impl Fn(&str)) -> Result<(), JobError> {
    check_distinct(options.traces.paths().chain(options.bus_vcd.as_deref()))?;
    let create_device = || -> Result<_, JobError> {
        let device = PciDevice::new(&options.board, options.injections.clone(), Traces::create(options)?);
        Ok(Arc::new(SharedDevice::new(device.map_err(sand_driver::Error::from)?)))
    };
    let mut device = create_device()?;
    let server = Arc::new(Server::bind(&options.socket).map_err(|error| JobError::input(error.to_string()))?);
    let _socket_file = SocketFile(&options.socket);
    log(&format!("listening at {}", options.socket.display()));
    loop {
        let result = serve_until_stopped(server.clone(), device.clone(), stop);
        let traces = device.with_device(|device| take(device.monitor_mut()));
        let has_access = traces.has_access;
        if let Err(error) = traces.finish() {
            log(&error.to_string());
        }
        match result {
            None => return Ok(()),
            Some(Err(error @ ServerError::Connection(_))) => log(&error.to_string()),
            Some(Err(error)) => return Err(JobError::input(error.to_string())),
            Some(Ok(())) if has_access => {
                let command_count = device.with_device(|device| device.command_count());
                log(&format!("the guest disconnected after {command_count} commands"));
            }
            Some(Ok(())) => {}
        }
        device = create_device()?;
    }
}

/// Returns `None` if `stop` is set before a guest has come and gone.
fn serve_until_stopped(
    server: Arc<Server>,
    device: Arc<SharedDevice<Traces>>,
    stop: &AtomicBool,
) -> Option<Result<(), ServerError>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(server.serve_guest(&device)));
    while !stop.load(Ordering::Relaxed) {
        match receiver.recv_timeout(STOP_POLL_INTERVAL) {
            Ok(result) => return Some(result),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Some(Err(ServerError::Connection("the board's clock thread panicked".to_owned())));
            }
        }
    }
    None
}
