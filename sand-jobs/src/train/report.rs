//! The report of the `train` job.

use sand_data::Dataset;
use sand_model::Grid;
use sand_train::backprop::Settings;
use sand_train::distance::MapQuality;
use sand_train::pool::WorkDistribution;
use sand_train::{DeviceFactory, Family, Scores, TrainError, Trained, TrainingSet};
use serde::Serialize;

/// The results of training. The field names are the JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct TrainReport {
    /// The number of rows that were used, for training or for validation.
    pub rows: usize,
    /// The kind of net.
    pub net: Family,
    /// The input count, then each layer's unit count.
    pub sizes: Vec<usize>,
    /// A map's layout.
    pub grid: Option<Grid>,
    /// The initial settings of gradient descent; `None` for a map.
    pub settings: Option<Settings>,
    /// The number of epochs that were run.
    pub epochs: u64,
    /// The number of the epoch whose weights were kept.
    pub best_epoch: u64,
    /// The model's mean loss on all the rows.
    pub loss: f64,
    /// The squared error summed over the training rows and outputs, if the recipe has a `stop_error`.
    pub squared_error: Option<f64>,
    /// The metrics on all the rows.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The metrics on the rows that neither this run nor its initial model was trained on.
    pub validation: Option<Metrics>,
    /// The number of those rows.
    pub validation_rows: usize,
    /// The clock cycles of all boards together.
    pub cycles: u64,
    /// The wall-clock time of training in this run.
    pub seconds: f64,
    /// The number of other hosts whose results were used.
    pub workers: usize,
    /// Each host's share of the work, if the job had a hub or MPI.
    #[serde(flatten)]
    pub shares: Option<WorkDistribution>,
}

/// How well a model fits some rows.
#[derive(Clone, Debug, Serialize)]
pub struct Metrics {
    /// The scores of its predictions; `None` for a map without labels.
    #[serde(flatten)]
    pub scores: Option<Scores>,
    /// The errors of a map.
    #[serde(flatten)]
    pub map: Option<MapQuality>,
}

impl TrainReport {
    /// Evaluates `trained` on `dataset`. The report has no work distribution.
    pub(super) fn new(
        dataset: &Dataset,
        trained: &Trained,
        devices: &DeviceFactory,
        seconds: f64,
    ) -> Result<Self, TrainError> {
        let Trained { model, validation_rows, .. } = trained;
        let measure_rows = |rows: &[usize]| -> Result<Metrics, TrainError> {
            let map = MapQuality::measure(model, &TrainingSet::new(dataset, rows.to_vec()), devices)?;
            Ok(Metrics { scores: trained.score_rows(dataset, rows, devices)?, map })
        };
        Ok(Self {
            rows: dataset.rows().len(),
            net: Family::of(model.net()),
            sizes: model.net().sizes(),
            grid: model.grid(),
            settings: trained.settings,
            epochs: trained.epochs,
            best_epoch: trained.best_epoch,
            loss: trained.loss,
            squared_error: trained.squared_error,
            metrics: measure_rows(dataset.rows())?,
            validation: (!validation_rows.is_empty()).then(|| measure_rows(validation_rows)).transpose()?,
            validation_rows: validation_rows.len(),
            cycles: trained.cycles,
            seconds,
            workers: trained.remote_worker_count,
            shares: None,
        })
    }
}
