//! Curves over the epochs of a run. Run records store them.

use std::collections::BTreeMap;
use std::io;

use sand_connect::{Monitor, MonitorKind};
use sand_data::CsvWriter;
use sand_jobs::plot::{self, Axis, Canvas, Chart, Mark, format_significant};
use sand_train::Epoch;
use serde::{Deserialize, Serialize};

use super::{MonitorSnapshot, MonitoredModel};
use crate::error::{Result, reject};

/// The title under which a built-in net's losses are stored.
pub(super) const LOSS_CURVE_TITLE: &str = "Learning curve";
const LOSS: &str = "loss";
/// A series that reaches this length loses every other point.
const MAX_POINT_COUNT: usize = 800;
/// A series with no more points than this has a dot at each.
const MAX_DOT_COUNT: usize = 30;

/// A run's curves, by the titles of their monitors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Curves(BTreeMap<String, Curve>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Curve {
    /// The title of the y axis.
    measure: String,
    series: Vec<CurveSeries>,
    /// The minimum distance in epochs between two points, except before the last.
    spacing: f64,
    /// Why the latest measurement failed.
    failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct CurveSeries {
    name: String,
    /// Pairs of an epoch and a value, in the order of the epochs.
    points: Vec<(f64, f64)>,
}

struct Measurement {
    measure: &'static str,
    value: f64,
}

impl Curve {
    fn add_point(&mut self, series_name: &str, epoch: f64, value: f64) {
        let series_index = self.series.iter().position(|series| series.name == series_name).unwrap_or_else(|| {
            self.series.push(CurveSeries { name: series_name.to_owned(), points: Vec::new() });
            self.series.len() - 1
        });
        let points = &mut self.series[series_index].points;
        // A run that resumes from a checkpoint repeats some epochs.
        points.truncate(points.partition_point(|point| point.0 < epoch));
        if matches!(points[..], [.., previous, last] if last.0 - previous.0 < self.spacing) {
            points.pop();
        }
        if points.len() >= MAX_POINT_COUNT {
            *points = points.iter().copied().step_by(2).collect();
            self.spacing = (epoch - points[0].0) / points.len() as f64;
        }
        points.extend(value.is_finite().then_some((epoch, value)));
    }
}

impl Curves {
    /// Adds a built-in net's losses after one `epoch`.
    pub fn add_losses(&mut self, epoch: Epoch) {
        if self.0.is_empty() {
            self.0.insert(LOSS_CURVE_TITLE.into(), Curve { measure: LOSS.into(), ..Curve::default() });
        }
        let Some(curve) = self.0.get_mut(LOSS_CURVE_TITLE) else { return };
        curve.add_point("training", epoch.epoch as f64, epoch.loss);
        if let Some(loss) = epoch.validation_loss {
            curve.add_point("validation", epoch.epoch as f64, loss);
        }
    }

    /// Adds a point at `epoch` to each curve that the panels of the simulator in `snapshot` declare.
    pub fn add_measurements(&mut self, snapshot: &mut MonitorSnapshot, epoch: f64) {
        let monitors = snapshot.list_panels().into_iter().flat_map(|panel| panel.monitors);
        for monitor in monitors.filter(|monitor| monitor.kind == MonitorKind::Curve) {
            let result = measure_curve(snapshot, &monitor);
            let curve = self.0.entry(monitor.title).or_default();
            curve.failure = result.as_ref().err().map(|error| error.message.clone());
            if let Ok(Measurement { measure, value }) = result {
                curve.measure = measure.to_owned();
                curve.add_point("", epoch, value);
            }
        }
    }

    /// Returns every point as CSV, with the columns `curve`, `series`, `epoch` and `value`.
    pub fn to_csv(&self) -> io::Result<Vec<u8>> {
        let mut csv = CsvWriter::new(Vec::new());
        csv.write_text_row(["curve", "series", "epoch", "value"])?;
        for (title, curve) in &self.0 {
            for series in &curve.series {
                for &(epoch, value) in &series.points {
                    csv.push_text(title);
                    csv.push_text(&series.name);
                    csv.push_integer(epoch as u64);
                    csv.push_double(value);
                    csv.end_row()?;
                }
            }
        }
        csv.finish()
    }

    pub(super) fn list_titles(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Draws the curve called `title`, with the latest value of each series in the legend.
    pub(super) fn draw(&self, canvas: &mut Canvas, title: &str) -> Result<()> {
        let Curve { measure, series, failure, .. } = self.0.get(title).cloned().unwrap_or_default();
        if let Some(reason) = failure {
            return reject(reason);
        }
        let has_positive_value = series.iter().flat_map(|series| &series.points).any(|point| point.1 > 0.0);
        let is_logarithmic = measure == LOSS && has_positive_value;
        let y = if is_logarithmic { Axis::logarithmic(measure) } else { Axis::linear(measure).including_zero() };
        let to_plot_series = |CurveSeries { name, points }: CurveSeries| {
            let latest_value = format_significant(points.last()?.1, 3);
            let mark = if points.len() <= MAX_DOT_COUNT { Mark::LineAndPoints } else { Mark::Line };
            Some(plot::Series::new(name, mark, points).with_legend_value(latest_value))
        };
        let series = series.into_iter().filter_map(to_plot_series).collect();
        Chart { title: title.into(), x: Axis::counting("epoch").including_zero(), y, series }
            .draw(canvas, canvas.bounds());
        Ok(())
    }
}

/// The mean of the expression of `monitor` over the sample, or the prediction error if it has no expression.
fn measure_curve(snapshot: &mut MonitorSnapshot, monitor: &Monitor) -> Result<Measurement> {
    let sample = snapshot.get_sample()?;
    if let MonitoredModel::Simulator(model) = &mut snapshot.model {
        let values =
            sample.patterns().map(|pattern| Ok(model.evaluate_monitor(monitor, pattern)?.map(|values| values[0])));
        if let Some(sum) = values.sum::<Result<Option<f64>>>()? {
            return Ok(Measurement { measure: "", value: sum / sample.row_count() as f64 });
        }
    }
    snapshot.predict_sample()?;
    let scores = snapshot.compute_scores();
    if let Some(accuracy) = scores.as_ref().and_then(|scores| scores.accuracy()) {
        Ok(Measurement { measure: "error rate", value: 1.0 - accuracy })
    } else if let Some(value) = scores.and_then(|scores| scores.regression_metrics()?.rmse) {
        Ok(Measurement { measure: "RMSE", value })
    } else {
        reject("the net predicts no column of this table")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_is_thinned_evenly_and_keeps_both_ends() {
        let mut curves = Curves::default();
        (1..=100_000).for_each(|epoch| curves.add_losses(Epoch { epoch, loss: 1.0, validation_loss: None }));
        let points = &curves.0[LOSS_CURVE_TITLE].series[0].points;
        assert!(points.len() <= MAX_POINT_COUNT && points.windows(2).all(|pair| pair[1].0 - pair[0].0 < 1000.0));
        assert_eq!(points[0].0, 1.0);
        assert_eq!(points[points.len() - 1].0, 100_000.0);
    }
}
