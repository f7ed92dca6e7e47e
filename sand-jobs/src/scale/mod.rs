//! The `scale` job: predicts speed-up against node count, for each parallel strategy.
//!
//! ```
//! use sand_jobs::scale::{ScaleOptions, predict_scaling};
//!
//! let report = predict_scaling(&ScaleOptions::default())?.expect("only an MPI rank other than 0 gets no report");
//! assert!(report.first_curve.points.len() == 16 && report.first_curve.best_nodes > 1);
//! # Ok::<(), sand_jobs::JobError>(())
//! ```

mod charts;
mod machine;
mod options;
mod report;

use std::path::Path;

use machine::MachineSource;
pub use options::ScaleOptions;
pub use report::{ScaleReport, WorkloadPrediction};
pub use sand_planner::{MAX_NODES, Machine, SpeedupCurve, SpeedupPoint, Topology, Wiring};
use sand_planner::{Network, plan};
use sand_train::split::traffic::Traffic;
pub use sand_train::split::traffic::{Phase, Way, Workload};

use crate::{JobError, plot};

/// Simulates each workload of `options`, and writes the plot if one is requested.
///
/// Returns `None` on an MPI rank other than 0, which only answers the messages that rank 0 times.
///
/// # Errors
/// If the network, a workload or the machine is invalid, the other hosts cannot be used, or the plot cannot be written.
pub fn predict_scaling(options: &ScaleOptions) -> Result<Option<ScaleReport>, JobError> {
    let network = Network::new(&options.wiring)?;
    let traffics = options.list_workloads().iter().map(Traffic::new).collect::<Result<Vec<_>, _>>()?;
    let Some(source) = MachineSource::open(&options.machine, &options.remote_hosts)? else { return Ok(None) };
    let plot_file =
        options.plot.as_deref().map(|path| plot::create(path, &[Path::new(&options.machine)])).transpose()?;

    let predict = |traffic: &Traffic| {
        let machine = source.get_machine(traffic.workload())?;
        Ok(WorkloadPrediction {
            workload: traffic.workload().clone(),
            curve: plan(traffic, &network, &machine)?,
            machine,
        })
    };
    let curves = traffics.iter().map(predict).collect::<Result<Vec<_>, JobError>>()?;
    let first =
        curves.first().ok_or_else(|| JobError::usage("`splits` and `phases` must each have at least one entry"))?;
    let report = ScaleReport { first_curve: first.curve.clone(), network: network.name().into(), curves };
    plot_file.map(|file| plot::write(file, &charts::build_panels(&report))).transpose()?;
    Ok(Some(report))
}
