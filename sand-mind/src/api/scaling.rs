//! The endpoint that predicts how training a net of some shape scales over many nodes.

use sand_jobs::scale::{Machine, ScaleOptions, Topology, Way, Wiring};
use serde::Deserialize;
use serde_json::{Value, json};

use super::AppState;
use super::board::run_with_plot;
use crate::command_line::{CommandLine, get_variant_name};
use crate::error::{ManagerError, Result, reject};

/// An option that is `None` has the default of `sand scale`.
#[derive(Deserialize)]
pub struct ScalingRequest {
    shape: Option<Vec<usize>>,
    split: Option<Way>,
    topology: Option<Topology>,
    machine: Option<String>,
    max_nodes: Option<usize>,
    rows: Option<usize>,
    /// A row count, or `all`.
    batch: Option<String>,
    optimizer: Option<String>,
    folds: Option<usize>,
}

impl ScalingRequest {
    fn to_command_line(&self) -> CommandLine {
        CommandLine::new("scale")
            .with_flag(
                "--shape",
                self.shape.as_ref().map(|sizes| Vec::from_iter(sizes.iter().map(usize::to_string)).join(",")),
            )
            .with_flag("--split", get_variant_name(self.split))
            .with_flag("--topology", get_variant_name(self.topology))
            .with_flag("--machine", &self.machine)
            .with_flag("--max-nodes", self.max_nodes)
            .with_flag("--rows", self.rows)
            .with_flag("--batch", &self.batch)
            .with_flag("--optimizer", &self.optimizer)
            .with_flag("--folds", self.folds)
    }

    fn into_options(self) -> Result<ScaleOptions> {
        // The job would take any other name for the path of a file.
        if self.machine.as_deref().is_some_and(|name| Machine::shipped(name).is_none()) {
            return reject(format!("the machine must be one of {}", Machine::list_built_in_names().join(", ")));
        }
        let default = ScaleOptions::default();
        let batch = self.batch.map(|text| text.parse()).transpose();
        Ok(ScaleOptions {
            shape: self.shape.unwrap_or(default.shape),
            splits: self.split.map_or(default.splits, |split| vec![split]),
            wiring: Wiring::new(
                self.topology.unwrap_or(default.wiring.topology),
                self.max_nodes.unwrap_or(default.wiring.max_node_count),
            ),
            machine: self.machine.unwrap_or(default.machine),
            row_count: self.rows.unwrap_or(default.row_count),
            batch: batch.map_err(|error| ManagerError::new(format!("batch: {error}")))?,
            optimizer: self.optimizer.map_or(Ok(default.optimizer), |name| name.parse())?,
            fold_count: self.folds.unwrap_or(default.fold_count),
            ..default
        })
    }
}

/// Returns the speed-up curve, with the workload that it assumes.
pub fn predict_scaling(state: &AppState, request: ScalingRequest) -> Result<Value> {
    let command = request.to_command_line();
    let options = request.into_options()?;
    run_with_plot(state, command, "scale.svg", |plot_path| {
        let report = sand_jobs::scale::predict_scaling(&ScaleOptions { plot: Some(plot_path), ..options })?;
        Ok(json!(report.as_ref().map(|report| &report.curves[0])))
    })
}
