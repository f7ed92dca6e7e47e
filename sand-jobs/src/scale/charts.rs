//! The charts of a `scale` report: the speed-up of every curve, and the time breakdown of the first.

use sand_planner::{SpeedupCurve, SpeedupPoint};

use super::report::{ScaleReport, WorkloadPrediction};
use crate::plot::{Axis, Chart, Mark, Panel, Series};

/// Above this node count, the axes are logarithmic.
const MAX_LINEAR_NODE_COUNT: usize = 64;
/// The height of a chart as a multiple of its highest value, which leaves space for the legend.
const HEADROOM: f64 = 1.35;

pub(super) fn build_panels(report: &ScaleReport) -> [Panel; 2] {
    let first = &report.curves[0];
    let is_logarithmic = first.curve.points.iter().any(|point| point.nodes > MAX_LINEAR_NODE_COUNT);
    let node_axis = || if is_logarithmic { Axis::logarithmic("nodes") } else { Axis::counting("nodes") };
    let to_series = |label: String, curve: &SpeedupCurve, value: &dyn Fn(&SpeedupPoint) -> f64| {
        let points = curve.points.iter().map(|point| (point.nodes as f64, value(point))).collect();
        Series::new(label, if is_logarithmic { Mark::Line } else { Mark::LineAndPoints }, points)
    };

    let to_speedup_series = |prediction: &WorkloadPrediction| {
        to_series(prediction.format_label(), &prediction.curve, &|point| point.speedup)
    };
    let axis_end =
        HEADROOM * report.curves.iter().map(|prediction| prediction.curve.best().speedup).fold(1.0, f64::max);
    let ideal = Series::new("ideal", Mark::Guide, vec![(1.0, 1.0), (axis_end, axis_end)]);
    let shape = Vec::from_iter(first.workload.sizes.iter().map(usize::to_string)).join("-");
    let speedup_chart = Chart {
        title: format!("{shape} on a {}", report.network),
        x: node_axis(),
        y: if is_logarithmic { Axis::logarithmic("speed-up") } else { Axis::linear("speed-up").including_zero() },
        series: [ideal].into_iter().chain(report.curves.iter().map(to_speedup_series)).collect(),
    };

    let to_percent_series = |label: &str, seconds: fn(&SpeedupPoint) -> f64| {
        to_series(label.into(), &first.curve, &|point| 100.0 * seconds(point) / point.seconds)
    };
    let breakdown_chart = Chart {
        title: format!("Node 1's time: {}", first.format_label()),
        x: node_axis(),
        y: Axis::linear("% of the time").including_zero(),
        series: vec![
            // A single invisible point, which extends the axis.
            Series::new("", Mark::Guide, vec![(1.0, 100.0 * HEADROOM)]),
            to_percent_series("parallel", |point| point.times.shared_seconds),
            to_percent_series("serial", |point| point.times.serial_seconds),
            to_percent_series("messages", |point| point.times.message_seconds),
            to_percent_series("waiting", |point| point.times.waiting_seconds),
        ],
    };
    [speedup_chart.into(), breakdown_chart.into()]
}
