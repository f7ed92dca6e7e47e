//! Opens the pool on which a job runs.

use sand_cluster::nats::{self, HubOptions};
use sand_driver::BoardOptions;
use sand_train::pool::{Pool, Threads};

use crate::JobError;

/// The threads and hosts that run a job. The job's results do not depend on them.
#[derive(Clone, Debug, Default)]
pub struct Venue {
    /// The local threads, each with one board; by default one for each core that this process may use.
    pub threads: Option<Threads>,
    /// The other hosts that run tasks.
    pub remote_hosts: RemoteHosts,
}

/// How a job reaches other hosts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RemoteHosts {
    /// The job runs on this host alone.
    #[default]
    None,
    /// The workers that are connected to a hub.
    Hub(HubOptions),
    /// The other ranks that `mpirun` or `srun` started. Requires the cargo feature `mpi`.
    Mpi,
}

impl Venue {
    /// Opens a pool for one job, whose workers emulate `board`.
    ///
    /// On an MPI rank other than 0, it serves rank 0's job instead, and returns `None` when that job has ended.
    ///
    /// # Errors
    /// [`JobError::Cluster`] if the hub or MPI cannot be used, and [`JobError::Usage`] if this build lacks MPI.
    pub fn open(&self, board: &BoardOptions) -> Result<Option<Box<dyn Pool>>, JobError> {
        let threads = self.threads.unwrap_or_default();
        match &self.remote_hosts {
            RemoteHosts::None => Ok(Some(Box::new(threads))),
            RemoteHosts::Hub(hub) => Ok(Some(Box::new(nats::open_pool(hub, threads, board)?))),
            RemoteHosts::Mpi => self.open_mpi(board),
        }
    }

    #[cfg(feature = "mpi")]
    fn open_mpi(&self, board: &BoardOptions) -> Result<Option<Box<dyn Pool>>, JobError> {
        let world = sand_cluster::mpi::World::initialize()?;
        let threads = self.threads.unwrap_or(world.default_threads());
        if world.rank() == 0 {
            return Ok(Some(Box::new(world.open_pool(threads, board)?)));
        }
        // Only rank 0 reports, and a rank's speed is never queried.
        let settings = sand_cluster::WorkerSettings {
            name: world.host_label(),
            threads,
            mcups: 0.0,
            board: *board,
            builder: super::kinds::build_job,
            log: Box::new(|_| {}),
        };
        world.run_worker(settings)?;
        Ok(None)
    }

    #[cfg(not(feature = "mpi"))]
    fn open_mpi(&self, _: &BoardOptions) -> Result<Option<Box<dyn Pool>>, JobError> {
        let remedy = sand_remedy::remedy!(
            "install libopenmpi-dev and libclang-dev, and run `cargo build --release --features mpi`"
        );
        Err(JobError::Usage(sand_remedy::Message::new("this build has no MPI support").with_remedy(remedy)))
    }
}
