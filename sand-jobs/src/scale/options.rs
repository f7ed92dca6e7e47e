//! The options of the `scale` job, and the workloads that they describe.

use std::path::PathBuf;

use sand_planner::{Topology, Wiring};
use sand_train::backprop::{Batch, Optimizer};
use sand_train::split::traffic::{Phase, Way, Workload};

use crate::hosts::RemoteHosts;

/// What to simulate. The default is the experiment of Szu and others on sixteen transputers.
#[derive(Clone, Debug)]
pub struct ScaleOptions {
    /// The net's input count, then the unit count of each layer.
    pub shape: Vec<usize>,
    /// The network's topology, size and failures.
    pub wiring: Wiring,
    /// The name of a built-in machine, the path of a TOML file, or `measure`.
    pub machine: String,
    /// The hosts between which `measure` times messages. With none, it times two threads.
    pub remote_hosts: RemoteHosts,
    /// The parallel strategies. Each is simulated in each of `phases`.
    pub splits: Vec<Way>,
    /// Training, inference or both.
    pub phases: Vec<Phase>,
    /// The optimizer in training.
    pub optimizer: Optimizer,
    /// The batch size; by default all rows for [`Way::Batch`], and otherwise 1.
    pub batch: Option<Batch>,
    /// The number of rows in the table.
    pub row_count: usize,
    /// The number of passes over the rows in training.
    pub epoch_count: u64,
    /// The number of folds for [`Way::Folds`].
    pub fold_count: usize,
    /// The SVG file in which to plot the curves.
    pub plot: Option<PathBuf>,
}

impl Default for ScaleOptions {
    fn default() -> Self {
        Self {
            shape: vec![928, 4, 4],
            wiring: Wiring::new(Topology::Torus, 16),
            machine: "transputer".into(),
            remote_hosts: RemoteHosts::None,
            splits: vec![Way::Layer],
            phases: vec![Phase::Train],
            optimizer: Optimizer::Parker,
            batch: None,
            row_count: 1000,
            epoch_count: 1,
            fold_count: 10,
            plot: None,
        }
    }
}

impl ScaleOptions {
    /// Lists one workload for each distinct pair of split and phase.
    pub(super) fn list_workloads(&self) -> Vec<Workload> {
        let mut workloads = Vec::new();
        for &split in &self.splits {
            let default_batch = if split == Way::Batch { Batch::All } else { Batch::Rows(1) };
            let batch = if let Batch::Rows(size) = self.batch.unwrap_or(default_batch) { size } else { self.row_count };
            for &phase in &self.phases {
                let workload = Workload {
                    sizes: self.shape.clone(),
                    split,
                    phase,
                    optimizer: self.optimizer,
                    rows: self.row_count,
                    batch,
                    epochs: self.epoch_count,
                    folds: self.fold_count,
                };
                if !workloads.contains(&workload) {
                    workloads.push(workload);
                }
            }
        }
        workloads
    }
}
