//! Axes: their ranges and ticks, and the mapping from values to pixels.

use std::ops::Range;

use super::canvas::{Anchor, Canvas, Color, LINE_HEIGHT, Rect, TextStyle};
use super::labels::{estimate_max_width, format_significant};

/// The minimum distance between ticks, in pixels.
const X_TICK_SPACING: f64 = 56.0;
const Y_TICK_SPACING: f64 = 30.0;
/// The maximum number of intervals between an axis's ticks.
const MAX_INTERVAL_COUNT: f64 = 7.0;
/// An automatic range extends this share of its length past the outermost points.
const RANGE_MARGIN: f64 = 0.03;
/// Enough digits for any tick, and too few for the rounding error in its last bits.
const TICK_DIGIT_COUNT: usize = 12;

/// The title and scale of one axis. Its range follows from the points unless it is set.
#[derive(Clone, Debug)]
pub struct Axis {
    title: String,
    is_logarithmic: bool,
    min_tick_step: f64,
    includes_zero: bool,
    fixed_range: Option<Range<f64>>,
}

impl Axis {
    /// An evenly divided axis.
    pub fn linear(title: impl Into<String>) -> Self {
        Self { title: title.into(), is_logarithmic: false, min_tick_step: 0.0, includes_zero: false, fixed_range: None }
    }

    /// A linear axis with ticks at integers only.
    pub fn counting(title: impl Into<String>) -> Self {
        Self { min_tick_step: 1.0, ..Self::linear(title) }
    }

    /// An axis in powers of ten. Points that are not positive are omitted.
    pub fn logarithmic(title: impl Into<String>) -> Self {
        Self { is_logarithmic: true, ..Self::linear(title) }
    }

    /// The same linear axis, extended to zero.
    pub fn including_zero(self) -> Self {
        Self { includes_zero: true, ..self }
    }

    /// The same linear axis, over exactly `range`. An empty or infinite range is ignored.
    pub fn with_range(self, range: Range<f64>) -> Self {
        Self {
            fixed_range: Some(range).filter(|range| (range.end - range.start).is_finite() && !range.is_empty()),
            ..self
        }
    }

    /// The coordinate of `value`: its logarithm on a logarithmic axis. `None` if it cannot be shown.
    fn to_coordinate(&self, value: f64) -> Option<f64> {
        let coordinate = if self.is_logarithmic { value.log10() } else { value };
        coordinate.is_finite().then(|| coordinate.clamp(-1e300, 1e300))
    }

    /// The range of coordinates that shows all of `coordinates`.
    fn fit_range(&self, coordinates: impl Iterator<Item = f64>) -> Range<f64> {
        if let Some(range) = &self.fixed_range {
            return range.clone();
        }
        let coordinates = coordinates.chain((self.includes_zero && !self.is_logarithmic).then_some(0.0));
        let extent = coordinates.map(|at| at..at).reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
        let Range { start: mut low, end: mut high } = extent.unwrap_or(0.0..1.0);
        if high - low <= 1e-12 * high.abs().max(1e-200) {
            let padding = if high.abs() < 1e-200 || self.is_logarithmic { 1.0 } else { high.abs() / 2.0 };
            low -= if self.includes_zero && low == 0.0 { 0.0 } else { padding };
            high += padding;
        }
        let margin = RANGE_MARGIN * (high - low);
        (if self.includes_zero && low == 0.0 { 0.0 } else { low - margin })..high + margin
    }

    /// Round values within `range`, with at most about `interval_count` intervals between them.
    fn choose_ticks(&self, range: &Range<f64>, interval_count: f64) -> Vec<Tick> {
        let interval_count = interval_count.clamp(3.0, MAX_INTERVAL_COUNT);
        let decade_count = range.end - range.start;
        let values: Vec<f64> = if !self.is_logarithmic {
            list_round_values(range, interval_count, self.min_tick_step)
        } else if decade_count < 0.7 {
            list_round_values(&(10f64.powf(range.start)..10f64.powf(range.end)), interval_count, 0.0)
        } else if decade_count < 2.0 {
            let exponents = range.start.floor() as i32..=range.end as i32;
            exponents.flat_map(|exponent| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(exponent))).collect()
        } else {
            list_round_values(range, interval_count, 1.0).into_iter().map(|exponent| 10f64.powf(exponent)).collect()
        };
        let build_tick = |value| {
            let coordinate = self.to_coordinate(value).filter(|at| (range.start..=range.end).contains(at))?;
            Some(Tick { coordinate, label: format_significant(value, TICK_DIGIT_COUNT) })
        };
        values.into_iter().filter_map(build_tick).collect()
    }
}

struct Tick {
    coordinate: f64,
    label: String,
}

/// The multiples, within `range`, of a step of 1, 2 or 5 times a power of ten and at least `min_step`.
fn list_round_values(range: &Range<f64>, interval_count: f64, min_step: f64) -> Vec<f64> {
    let exact_step = (range.end - range.start) / interval_count;
    let candidates = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(exact_step.log10().floor()));
    let step = candidates.into_iter().find(|&step| step >= exact_step).unwrap_or(exact_step).max(min_step);
    let multipliers = (range.start / step).ceil() as i64..=(range.end / step).floor() as i64;
    multipliers.take(20).map(|multiplier| multiplier as f64 * step).collect()
}

/// The position of `coordinate` within `range`, from 0 to 1.
fn normalize(coordinate: f64, range: &Range<f64>) -> f64 {
    (coordinate - range.start) / (range.end - range.start)
}

/// Two axes that have been drawn.
pub struct Axes<'a> {
    /// The rectangle that they enclose.
    pub area: Rect,
    x: &'a Axis,
    y: &'a Axis,
    x_range: Range<f64>,
    y_range: Range<f64>,
}

impl<'a> Axes<'a> {
    /// Draws the axes `x` and `y` with their grid, labels and titles within `bounds`, scaled to show `points`.
    pub fn draw(canvas: &mut Canvas, bounds: Rect, x: &'a Axis, y: &'a Axis, points: &[(f64, f64)]) -> Self {
        let coordinates = || points.iter().filter_map(|point| x.to_coordinate(point.0).zip(y.to_coordinate(point.1)));
        let x_range = x.fit_range(coordinates().map(|point| point.0));
        let y_range = y.fit_range(coordinates().map(|point| point.1));

        let upper_area = bounds.split_top(LINE_HEIGHT / 2.0).1.split_bottom(2.0 * LINE_HEIGHT + 4.0).1;
        let y_ticks = y.choose_ticks(&y_range, upper_area.height / Y_TICK_SPACING);
        let y_label_width = estimate_max_width(y_ticks.iter().map(|tick| &tick.label));
        let area = upper_area.split_left(LINE_HEIGHT + y_label_width + 8.0).1.split_right(12.0).1;
        for Tick { coordinate, label } in y_ticks {
            let tick_y = area.bottom() - area.height * normalize(coordinate, &y_range);
            canvas.draw_line(&[(area.x, tick_y), (area.right(), tick_y)], Color::Ink, 1.0, 0.1);
            canvas.draw_text(&label, (area.x - 5.0, tick_y), TextStyle::muted(y_label_width).with_anchor(Anchor::End));
        }
        for Tick { coordinate, label } in x.choose_ticks(&x_range, area.width / X_TICK_SPACING) {
            let tick_x = area.x + area.width * normalize(coordinate, &x_range);
            canvas.draw_line(&[(tick_x, area.y), (tick_x, area.bottom())], Color::Ink, 1.0, 0.1);
            canvas.draw_text(&label, (tick_x, area.bottom() + 11.0), TextStyle::muted(f64::INFINITY));
        }
        let outline = [(area.x, area.y), (area.x, area.bottom()), (area.right(), area.bottom())];
        canvas.draw_line(&outline, Color::Ink, 1.0, 0.45);
        draw_axis_titles(canvas, bounds, area, &x.title, &y.title);
        Self { area, x, y, x_range, y_range }
    }

    /// Converts `points` to pixels, and omits those that an axis cannot show.
    pub fn to_pixels(&self, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
        let convert = |&(x, y): &(f64, f64)| {
            let pixel_x = self.area.x + self.area.width * normalize(self.x.to_coordinate(x)?, &self.x_range);
            let pixel_y = self.area.bottom() - self.area.height * normalize(self.y.to_coordinate(y)?, &self.y_range);
            Some((pixel_x, pixel_y))
        };
        points.iter().filter_map(convert).collect()
    }
}

/// Draws `x_title` along the bottom of `bounds` and `y_title` along its left, both centred on `plot_area`.
pub(super) fn draw_axis_titles(canvas: &mut Canvas, bounds: Rect, plot_area: Rect, x_title: &str, y_title: &str) {
    let (center_x, center_y) = plot_area.center();
    let x_style = TextStyle::muted(2.0 * (bounds.right() - center_x));
    canvas.draw_text(x_title, (center_x, bounds.bottom() - LINE_HEIGHT / 2.0), x_style);
    let y_style = TextStyle { is_vertical: true, ..TextStyle::muted(2.0 * (center_y - bounds.y)) };
    canvas.draw_text(y_title, (bounds.x + LINE_HEIGHT / 2.0 - 1.0, center_y), y_style);
}
