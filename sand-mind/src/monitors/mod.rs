//! Monitors: the plots of a model in training, each drawn as SVG by [`sand_jobs::plot`] at the size of its card.
//!
//! A [`MonitorSnapshot`] holds a copy of the model and a sample of the rows, so drawing never changes a run.

mod activations;
pub mod cross_validation;
mod curves;
mod kohonen_map;
mod model;
mod raster;
mod regions;
mod sample;
mod scores;
mod weights;

use std::sync::Arc;

pub use curves::Curves;
pub use model::MonitoredModel;
use model::SamplePredictions;
use regions::RegionAxes;
pub use sample::Sample;
use sand_connect::{Monitor, MonitorKind, Panel};
use sand_jobs::plot::Canvas;
use sand_net::Net;
use sand_train::Scores;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// With more inputs than this, a plane through two of them says little, so the weights are shown first.
const MAX_INPUTS_FOR_REGIONS: usize = 4;
/// The limits of a plot's width and height, in pixels.
const MIN_PLOT_SIZE: f64 = 100.0;
const MAX_PLOT_SIZE: f64 = 8000.0;

/// What the user has chosen to see.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MonitorOptions {
    /// The index of the panel.
    panel: usize,
    /// The width and height in pixels of each monitor of that panel. Monitors without a size are not drawn.
    plot_sizes: Vec<[f64; 2]>,
    /// The index in the sample of the row whose activations are shown.
    row: usize,
    /// The two features that span the decision regions; by default those most related to the target.
    axes: Option<[usize; 2]>,
}

/// What one monitor shows.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Plot {
    Drawn { svg: String, axes: Option<RegionAxes> },
    Unavailable { reason: String },
}

/// The layout of every panel, and the plots of the chosen one.
#[derive(Serialize)]
pub struct PanelContents {
    panels: Vec<Panel>,
    plots: Vec<Plot>,
}

impl PanelContents {
    /// Calls `draw_monitor` for each monitor that `options` asks for. If it fails, its message replaces the plot.
    fn draw(
        panels: Vec<Panel>,
        options: &MonitorOptions,
        mut draw_monitor: impl FnMut(&Monitor, &mut Canvas) -> Result<Option<RegionAxes>>,
    ) -> Self {
        let monitors = panels.get(options.panel).map_or(&[][..], |panel| &panel.monitors);
        let draw_plot = |(monitor, size): (&Monitor, &[f64; 2])| {
            let [width, height] = size.map(|extent| extent.clamp(MIN_PLOT_SIZE, MAX_PLOT_SIZE).floor());
            let mut canvas = Canvas::new(width, height);
            match draw_monitor(monitor, &mut canvas) {
                Ok(axes) => Plot::Drawn { svg: canvas.into_svg(), axes },
                Err(error) => Plot::Unavailable { reason: error.message },
            }
        };
        let plots = monitors.iter().zip(&options.plot_sizes).map(draw_plot).collect();
        Self { panels, plots }
    }

    /// Draws only the `curves`, for a run whose model is not available.
    pub fn draw_curves(curves: &Curves, options: &MonitorOptions) -> Self {
        let monitors: Vec<Monitor> =
            curves.list_titles().map(|title| Monitor::new(MonitorKind::Curve, title)).collect();
        let panels = Vec::from_iter((!monitors.is_empty()).then(|| Panel { title: "Learning".into(), monitors }));
        Self::draw(panels, options, |monitor, canvas| curves.draw(canvas, &monitor.title).map(|()| None))
    }
}

/// A model at one moment, with the rows on which it is evaluated.
pub struct MonitorSnapshot {
    model: MonitoredModel,
    /// An error says why the run's rows are not available.
    sample: Result<Arc<Sample>>,
    /// For the sample; computed on first use.
    predictions: Option<SamplePredictions>,
}

impl MonitorSnapshot {
    pub fn new(model: MonitoredModel, sample: Result<Arc<Sample>>) -> Self {
        Self { model, sample, predictions: None }
    }

    pub fn get_sample(&self) -> Result<Arc<Sample>> {
        self.sample.clone()
    }

    /// The model's scores on the sample; `None` if there is no sample, or the model predicts nothing of it.
    pub fn compute_scores(&mut self) -> Option<Scores> {
        let (sample, predictions) = self.predict_sample().ok()?;
        scores::compute_scores(sample, predictions)
    }

    /// A simulator's own panels, or those that suit a built-in net.
    fn list_panels(&self) -> Vec<Panel> {
        let model = match &self.model {
            MonitoredModel::Simulator(model) => return model.simulator().interface().panels.clone(),
            MonitoredModel::Net(model) => model,
        };
        let has_classes =
            model.labels().is_some() || self.sample.as_ref().is_ok_and(|sample| !sample.labels.is_empty());
        let curve = Monitor::new(MonitorKind::Curve, curves::LOSS_CURVE_TITLE);
        let confusion = Monitor::new(MonitorKind::Confusion, "Actual against predicted");
        let regions = Monitor::new(MonitorKind::Regions, if has_classes { "Decision regions" } else { "Prediction" });
        let weights = Monitor::new(MonitorKind::Weights, "Weights");
        let has_few_inputs = model.net().inputs() <= MAX_INPUTS_FOR_REGIONS;
        let [primary, secondary] = if has_few_inputs { [regions, weights] } else { [weights, regions] };
        let mut learning = Panel { title: "Learning".into(), monitors: vec![curve] };
        let mut inside = Panel { title: "Inside".into(), monitors: Vec::new() };
        if let Net::Kohonen(_) = model.net() {
            learning.monitors.extend([Monitor::new(MonitorKind::Map, "Kohonen map"), primary]);
            learning.monitors.extend(has_classes.then_some(confusion));
        } else {
            learning.monitors.extend([primary, confusion]);
            learning.monitors.extend(has_classes.then(|| Monitor::new(MonitorKind::Roc, "ROC, and the area under it")));
            inside.monitors.push(Monitor::new(MonitorKind::Activations, "Activations"));
        }
        inside.monitors.push(secondary);
        vec![learning, inside]
    }

    /// Draws the panel that `options` asks for, with the run's `curves`.
    pub fn draw_panel(&mut self, curves: &Curves, options: &MonitorOptions) -> PanelContents {
        PanelContents::draw(self.list_panels(), options, |monitor, canvas| {
            let sample = self.get_sample();
            match monitor.kind {
                MonitorKind::Curve => curves.draw(canvas, &monitor.title)?,
                MonitorKind::Confusion => scores::draw_fit(canvas, &*sample?, self.predict_sample()?.1)?,
                MonitorKind::Roc => scores::draw_roc(canvas, &*sample?, self.predict_sample()?.1)?,
                MonitorKind::Regions => {
                    return regions::draw(canvas, &mut self.model, &*sample?, options.axes).map(Some);
                }
                MonitorKind::Weights => weights::draw(canvas, &mut self.model, monitor)?,
                MonitorKind::Map => kohonen_map::draw(canvas, &mut self.model, monitor, &*sample?)?,
                MonitorKind::Activations | MonitorKind::Value => {
                    activations::draw(canvas, &mut self.model, monitor, &*sample?, options.row)?;
                }
            }
            Ok(None)
        })
    }

    fn predict_sample(&mut self) -> Result<(&Sample, &SamplePredictions)> {
        let sample = self.sample.as_ref().map_err(Clone::clone)?;
        let predictions = self.predictions.take().map_or_else(|| self.model.predict(&sample.features), Ok)?;
        Ok((sample, self.predictions.insert(predictions)))
    }
}
