//! `sand mind`: serves the manager.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_mind::{Manager, ManagerOptions, wait_for_shutdown_signal};
use serde_json::json;

use crate::console::Console;

#[derive(Args)]
pub struct Arguments {
    /// The directory for tables, models and simulators; nothing outside it is touched
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the page's URL, and open no browser
    #[arg(long)]
    no_open: bool,
}

/// Prints the page's URL, and serves until the process is told to end.
pub fn run(Arguments { directory, port, no_open }: Arguments, console: &Console) -> Result<(), JobError> {
    let manager = Manager::bind(&ManagerOptions { port: port.unwrap_or(0), ..ManagerOptions::new(&directory) })?;
    console.print_report(&json!({ "url": manager.url() }), |_| manager.url().to_owned())?;
    console.print_notes(&[format!("working in {}; Ctrl-C ends the manager", directory.display())]);
    console.print_notes(&manager.list_unreadable_files());
    if !no_open && let Err(error) = open::that_detached(manager.ticket_url()) {
        console.print_notes(&[format!("no browser could be opened ({error}); open the URL above in one")]);
    }
    manager.serve_until(wait_for_shutdown_signal()).map_err(|error| JobError::input(format!("cannot serve: {error}")))
}
