//! The report of the `scale` job. The names of fields that are not flattened are JSON keys.

use sand_planner::{Machine, SpeedupCurve};
use sand_train::split::traffic::{Phase, Way, Workload};
use serde::Serialize;

/// The predictions for all workloads on one network.
#[derive(Clone, Debug, Serialize)]
pub struct ScaleReport {
    /// A copy of the curve of `curves[0]`.
    #[serde(flatten)]
    pub first_curve: SpeedupCurve,
    /// The network's topology and size, such as `4x4 torus`.
    pub network: String,
    /// One for each split and phase.
    pub curves: Vec<WorkloadPrediction>,
}

/// The prediction for one workload.
#[derive(Clone, Debug, Serialize)]
pub struct WorkloadPrediction {
    /// The simulated job.
    #[serde(flatten)]
    pub workload: Workload,
    /// The machine model. A measured machine has its own rates for each workload.
    pub machine: Machine,
    /// The duration and speed-up at each node count.
    #[serde(flatten)]
    pub curve: SpeedupCurve,
}

impl WorkloadPrediction {
    /// Returns the strategy and phase as text, such as `layer split, training`.
    pub fn format_label(&self) -> String {
        let split = match self.workload.split {
            Way::Layer => "layer split",
            Way::Batch => "batch split",
            Way::Folds => "folds",
        };
        format!("{split}, {}", if self.workload.phase == Phase::Train { "training" } else { "inference" })
    }
}
