//! `sand hub`, `sand worker` and `sand hosts`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::hosts::{self, DEFAULT_PORT, HubInfo, HubServer, ServerOptions, WorkerInfo, WorkerList, WorkerOptions};
use sand_train::pool::Threads;

use crate::console::{Console, print_log_line, render_table};
use crate::formatting::{format_count, format_integer, format_significant};
use crate::host_flags::HubFlags;
use crate::learning_flags::{parse_boards, parse_seconds};

#[derive(Args)]
pub struct HubArguments {
    /// The address to listen on; 0.0.0.0 accepts other hosts
    #[arg(long, value_name = "ADDRESS", default_value_t = ServerOptions::default().listen)]
    listen: IpAddr,
    /// The port; with 0 the system chooses
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The nats-server program [default: the one that is installed]
    #[arg(long, value_name = "FILE")]
    server: Option<PathBuf>,
}

#[derive(Args)]
pub struct WorkerArguments {
    #[command(flatten)]
    hub: HubFlags,
    /// The number of boards, each on its own thread [default: one for each core]
    #[arg(long, value_name = "N", value_parser = parse_boards)]
    boards: Option<Threads>,
    /// The worker's name in reports [default: the host's name]
    #[arg(long)]
    name: Option<String>,
}

#[derive(Args)]
pub struct HostsArguments {
    #[command(flatten)]
    hub: HubFlags,
    /// How long to wait for the workers' replies
    #[arg(long, value_name = "SECONDS", default_value = "0.5", value_parser = parse_seconds)]
    wait: Duration,
}

pub fn run_hub(arguments: HubArguments, console: &Console) -> Result<(), JobError> {
    let options = ServerOptions { listen: arguments.listen, port: arguments.port, program: arguments.server };
    let (server, info) = HubServer::start(&options)?;
    console.print_report(&info, |info| render_instructions(info, options.listen.is_loopback()))?;
    Ok(server.run(print_log_line)?)
}

fn render_instructions(info: &HubInfo, is_loopback: bool) -> String {
    let url = &info.url;
    let secret_file = info.secret_file.display();
    let setup = if is_loopback {
        format!(
            "for this host only; --listen 0.0.0.0 accepts others. Its secret is in {secret_file}. Start a worker with"
        )
    } else {
        format!("for any host. Copy the secret, {secret_file}, to ~/.config/sand/ on each host (scp -p), and run there")
    };
    format!(
        "The hub is at {url} with TLS, {setup}:\n\n    sand worker --hub {url}\n\n\
         Then add --hub {url} to `sand cv` or `sand train`. Ctrl-C stops the hub."
    )
}

pub fn run_worker(arguments: WorkerArguments) -> Result<(), JobError> {
    let WorkerArguments { hub, boards, name } = arguments;
    match hosts::run_worker(
        WorkerOptions { hub: hub.into(), name, threads: boards.unwrap_or_default() },
        print_log_line,
    )? {}
}

pub fn list_workers(arguments: HostsArguments, console: &Console) -> Result<(), JobError> {
    let workers = hosts::discover_workers(&arguments.hub.into(), arguments.wait)?;
    console.print_notes(&workers.notes);
    console.print_report(&workers, render_worker_list)
}

fn render_worker_list(WorkerList { hub, hosts, .. }: &WorkerList) -> String {
    if hosts.is_empty() {
        return format!("No worker answered at {hub}. Start one with: sand worker --hub {hub}");
    }
    let to_cells = |WorkerInfo { name, threads, mcups, jobs, tasks }: &WorkerInfo| {
        vec![name.clone(), threads.to_string(), format_significant(*mcups, 3), jobs.to_string(), format_integer(*tasks)]
    };
    let header = ["worker", "boards", "MCUPS per board", "active jobs", "tasks run"];
    let rows = render_table(&header, &[1, 2, 3, 4], hosts.iter().map(to_cells));
    let boards = format_count(hosts.iter().map(|host| u64::from(host.threads)).sum(), "board");
    format!("{rows}\n{} with {boards} at {hub}", format_count(hosts.len() as u64, "worker"))
}
