//! `sand vfio-user`: the board as a PCI device for a virtual machine.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use sand_driver::Engine;
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::trace::TraceOptions;
use sand_jobs::vfio::{Injection, VfioOptions, serve};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::board_flags::BoardFlags;
use crate::console;
use crate::trace_flags::TraceFlags;

#[derive(Args)]
pub struct Arguments {
    /// The Unix socket to create, for QEMU's vfio-user-pci device
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// Make a guest's Nth command suffer a fault: lost-interrupt, dma-abort or hung-command
    #[arg(long, value_name = "FAULT@N")]
    inject: Vec<Injection>,
    /// Write a waveform of the guest's accesses, the board's status and its interrupts
    #[arg(long, value_name = "FILE")]
    bus_vcd: Option<PathBuf>,
    #[command(flatten)]
    board: BoardFlags,
    #[command(flatten)]
    traces: TraceFlags,
}

pub fn run(arguments: Arguments) -> Result<(), JobError> {
    let traces = TraceOptions::from(arguments.traces);
    let mut request = BoardRequest::from(arguments.board);
    if traces.paths().next().is_some() && request.engine.replace(Engine::Cycle) == Some(Engine::Fast) {
        return Err(JobError::usage("--vcd and --trace need the cycle engine; --bus-vcd works on both"));
    }
    let board = request.to_options()?;
    let options = VfioOptions {
        socket: arguments.socket,
        board,
        injections: arguments.inject,
        traces,
        bus_vcd: arguments.bus_vcd,
    };
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stop.clone()).expect("these signals may be handled");
    }
    serve(&options, &stop, console::print_log_line)
}
