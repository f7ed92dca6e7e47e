//! Resolves the machine option to a built-in model, a TOML file, or measurements of this host.

use std::fs::File;
use std::io::{ErrorKind, Read};

use sand_planner::{LinkSpeed, Machine, calibrate_machine};
use sand_remedy::{Message, Setting, remedy};
use sand_train::pool::Threads;
use sand_train::split::traffic::Workload;

use crate::JobError;
use crate::hosts::{RemoteHosts, Venue, measure_hub};

/// The machine name that selects measurement.
const MEASURE: &str = "measure";
const MAX_FILE_BYTES: u64 = 64 << 10;

pub(super) enum MachineSource {
    Fixed(Machine),
    /// The compute rates are measured for each workload.
    Measured(LinkSpeed),
}

impl MachineSource {
    /// Loads the machine called `name`, or measures the link to `remote_hosts`. Returns `None` on an MPI rank above 0.
    pub fn open(name: &str, remote_hosts: &RemoteHosts) -> Result<Option<Self>, JobError> {
        if name.eq_ignore_ascii_case(MEASURE) {
            Ok(measure_link(remote_hosts)?.map(Self::Measured))
        } else if *remote_hosts != RemoteHosts::None {
            let message = Message::new("other hosts are used only to measure the network");
            Err(JobError::usage(message.with_remedy(remedy!("add {}", Setting::Machine.with_value(MEASURE)))))
        } else {
            Ok(Some(Self::Fixed(Machine::shipped(name).map_or_else(|| read_machine_file(name), Ok)?)))
        }
    }

    pub fn get_machine(&self, workload: &Workload) -> Result<Machine, JobError> {
        match self {
            Self::Fixed(machine) => Ok(machine.clone()),
            Self::Measured(link) => Ok(calibrate_machine(workload, link)?),
        }
    }
}

fn measure_link(remote_hosts: &RemoteHosts) -> Result<Option<LinkSpeed>, JobError> {
    let source = match remote_hosts {
        RemoteHosts::Hub(hub) => {
            // A round trip to the hub has the same two hops as a message from one host to another.
            let speed = measure_hub(hub)?;
            return Ok(Some(LinkSpeed {
                latency_us: speed.round_trip_seconds * 1e6,
                megabytes_per_second: speed.bytes_per_second / 1e6,
                source: "through the hub",
            }));
        }
        RemoteHosts::Mpi => "between ranks 0 and 1",
        RemoteHosts::None => "between two threads",
    };
    let pool =
        Venue { threads: Some(Threads::new(2)?), remote_hosts: remote_hosts.clone() }.open(&Default::default())?;
    Ok(pool.map(|pool| LinkSpeed::measure(pool.as_ref(), source)).transpose()?)
}

fn read_machine_file(path: &str) -> Result<Machine, JobError> {
    let to_error = |cause: String| JobError::input(format!("{path}: {cause}"));
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let remedy =
                remedy!("give a TOML file, {}, or one of {}", MEASURE, Machine::list_built_in_names().join(", "));
            Err(JobError::input(Message::new(format!("{path}: no such machine")).with_remedy(remedy)))
        }
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(to_error("a machine file must be UTF-8 text".into()))
        }
        Err(error) => Err(to_error(error.to_string())),
        Ok(byte_count) if byte_count as u64 > MAX_FILE_BYTES => {
            Err(to_error(format!("a machine file has at most {MAX_FILE_BYTES} bytes")))
        }
        Ok(_) => Machine::parse(&text).map_err(|error| to_error(error.to_string())),
    }
}
