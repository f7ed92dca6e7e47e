//! A sweep's plot: the dimension with the most values is the x axis, and each combination of the others is a series.

use std::collections::{BTreeMap, BTreeSet};

use super::SweepPoint;
use crate::board::{Parameter, Unit};
use crate::plot::{Axis, Chart, Mark, Panel, Series};
use crate::timing::Timing;

/// The maximum number of lines in a chart, each of which has a colour of its own.
const MAX_SERIES: usize = 8;
/// A series with more points is drawn without markers.
const MAX_MARKED_POINTS: usize = 40;
/// The x axis is logarithmic if its largest value is at least this multiple of its smallest.
const MIN_LOGARITHMIC_RATIO: u32 = 30;

/// A quantity that a sweep varies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dimension {
    Board(Parameter),
    Batch,
}

impl Dimension {
    fn name(self) -> &'static str {
        if let Self::Board(parameter) = self { parameter.name() } else { "batch" }
    }

    fn unit(self) -> Unit {
        if let Self::Board(parameter) = self { parameter.unit() } else { Unit::Count }
    }

    fn get_value(self, point: &SweepPoint) -> u32 {
        if let Self::Board(parameter) = self { point.get_value(parameter) } else { point.batch }
    }

    fn collect_values(self, points: &[SweepPoint]) -> BTreeSet<u32> {
        points.iter().map(|point| self.get_value(point)).collect()
    }
}

/// Returns the panels for `points`, and adds to `notes` if series are omitted.
pub(super) fn build_panels(points: &[SweepPoint], varied: &[Parameter], notes: &mut Vec<String>) -> Vec<Panel> {
    let count_values = |dimension: &Dimension| dimension.collect_values(points).len();
    let mut series_dimensions: Vec<_> =
        varied.iter().copied().map(Dimension::Board).chain([Dimension::Batch]).collect();
    let x_dimension = series_dimensions.iter().copied().max_by_key(count_values).unwrap_or(Dimension::Batch);
    series_dimensions.retain(|dimension| *dimension != x_dimension && count_values(dimension) > 1);

    let mut timings_by_series: BTreeMap<Vec<u32>, BTreeMap<u32, &Timing>> = BTreeMap::new();
    for point in points {
        let Some(timing) = &point.timing else { continue };
        let key = series_dimensions.iter().map(|dimension| dimension.get_value(point)).collect();
        timings_by_series.entry(key).or_default().insert(x_dimension.get_value(point), timing);
    }
    let all_series = Vec::from_iter(timings_by_series);
    let shown_count = all_series.len().min(MAX_SERIES);
    if shown_count < all_series.len() {
        notes.push(format!("the plot shows {shown_count} of {} lines, evenly spaced", all_series.len()));
    }

    let x_values = x_dimension.collect_values(points);
    let x_divisor = if x_dimension.unit() == Unit::Hertz { 1e6 } else { 1.0 };
    let mark = if x_values.len() > MAX_MARKED_POINTS { Mark::Line } else { Mark::LineAndPoints };
    let build_chart = |title: &str, y_title: &str, get_y: fn(&Timing) -> f64| {
        let series = (0..shown_count).map(|index| {
            let (key, timings) = &all_series[index * (all_series.len() - 1) / (shown_count - 1).max(1)];
            let line = timings.iter().map(|(&x, timing)| (f64::from(x) / x_divisor, get_y(timing))).collect();
            Series::new(format_legend(&series_dimensions, key), mark, line)
        });
        Panel::from(Chart {
            title: title.into(),
            x: build_x_axis(x_dimension, &x_values),
            y: Axis::linear(y_title).including_zero(),
            series: series.collect(),
        })
    };
    vec![
        build_chart("The board alone", "MCPS", |timing| timing.mcps),
        build_chart("With PCI transfers", "thousand patterns a second", |timing| timing.patterns_per_second / 1e3),
    ]
}

fn build_x_axis(dimension: Dimension, values: &BTreeSet<u32>) -> Axis {
    let suffix = match dimension.unit() {
        Unit::Hertz => " (MHz)",
        Unit::Words { .. } => " (words)",
        Unit::Count => "",
    };
    let title = format!("{}{suffix}", dimension.name());
    match values.first().zip(values.last()) {
        Some((min, max)) if max / min >= MIN_LOGARITHMIC_RATIO => Axis::logarithmic(title),
        _ if dimension.unit() == Unit::Hertz => Axis::linear(title),
        _ => Axis::counting(title),
    }
}

/// Returns text such as "clock 25 MHz, batch 8".
fn format_legend(dimensions: &[Dimension], values: &[u32]) -> String {
    let pairs = dimensions.iter().zip(values);
    let parts =
        pairs.map(|(dimension, &value)| format!("{} {}", dimension.name(), dimension.unit().format_value(value)));
    parts.collect::<Vec<_>>().join(", ")
}
