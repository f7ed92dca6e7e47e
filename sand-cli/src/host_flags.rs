//! The flags that select a hub, and the other hosts on which a job runs.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::hosts::{HubOptions, RemoteHosts, SecretSource};

#[derive(Args, Clone)]
pub struct HubFlags {
    /// The hub that connects clients and workers, as nats://host:port [default: "hub" in ~/.config/sand/config.toml]
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// The file with the hub's secret [default: ~/.config/sand/hub.secret]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// Connect without a secret, to a server of your own that asks for none
    #[arg(long, conflicts_with = "secret_file")]
    no_secret: bool,
}

impl From<HubFlags> for HubOptions {
    fn from(flags: HubFlags) -> Self {
        let fallback = if flags.no_secret { SecretSource::None } else { SecretSource::Default };
        Self { url: flags.hub, secret: flags.secret_file.map_or(fallback, SecretSource::File) }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Other hosts")]
pub struct RemoteHostFlags {
    /// Share the work with the workers of the hub in ~/.config/sand/config.toml; results do not depend on it
    #[arg(long)]
    parallel: bool,
    #[command(flatten)]
    hub: HubFlags,
    /// Share the work among the ranks that mpirun or srun started
    #[arg(long, conflicts_with_all = ["parallel", "hub", "secret_file", "no_secret"])]
    mpi: bool,
}

impl From<RemoteHostFlags> for RemoteHosts {
    fn from(flags: RemoteHostFlags) -> Self {
        match HubOptions::from(flags.hub) {
            _ if flags.mpi => Self::Mpi,
            hub if flags.parallel || hub != HubOptions::default() => Self::Hub(hub),
            _ => Self::None,
        }
    }
}
