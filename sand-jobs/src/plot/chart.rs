//! Lines and points on two axes.

use super::axis::{Axes, Axis};
use super::canvas::{Canvas, Color, Rect};
use super::legend::{LegendEntry, draw_legend};

/// A scatter with more points than this gets smaller, translucent dots.
const MAX_OPAQUE_DOT_COUNT: usize = 200;
const GUIDE_COLOR: Color = Color::Rgb([150, 154, 160]);

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A line through the points.
    Line,
    /// A line with a dot at each point.
    LineAndPoints,
    /// A scatter of dots.
    Points,
    /// A thin grey reference line, such as the diagonal.
    Guide,
}

/// Points that share a colour and a legend entry.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    legend_value: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

impl Series {
    /// A series of `(x, y)` points. With an empty `name` and no legend value, it has no legend entry.
    pub fn new(name: impl Into<String>, mark: Mark, points: Vec<(f64, f64)>) -> Self {
        Self { name: name.into(), legend_value: String::new(), mark, points }
    }

    /// Adds `legend_value`, such as a score, after the name in the legend. It is never shortened.
    pub fn with_legend_value(self, legend_value: String) -> Self {
        Self { legend_value, ..self }
    }

    fn draw(&self, canvas: &mut Canvas, axes: &Axes, color: Color) {
        let pixels = axes.to_pixels(&self.points);
        if self.mark != Mark::Points {
            canvas.draw_line(&pixels, color, if self.mark == Mark::Guide { 1.0 } else { 2.0 }, 1.0);
        }
        match self.mark {
            Mark::Points if pixels.len() > MAX_OPAQUE_DOT_COUNT => canvas.draw_dots(&pixels, color, 2.0, 0.5),
            Mark::Points | Mark::LineAndPoints => canvas.draw_dots(&pixels, color, 3.0, 1.0),
            Mark::Line | Mark::Guide => {}
        }
    }
}

/// Some series on two axes. Those that are not guides take the colours of the [`PALETTE`](super::PALETTE) in order.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The heading of its panel in a figure.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Later ones are drawn on top.
    pub series: Vec<Series>,
}

impl Chart {
    /// Draws the legend, the axes and the series within `bounds`, without the title.
    pub fn draw(&self, canvas: &mut Canvas, bounds: Rect) {
        let mut palette = (0..).map(Color::from_index);
        let choose_color =
            |series: &Series| if series.mark == Mark::Guide { Some(GUIDE_COLOR) } else { palette.next() };
        let colors: Vec<Color> = self.series.iter().filter_map(choose_color).collect();
        let legend: Vec<LegendEntry> = std::iter::zip(&self.series, &colors)
            .filter(|(series, _)| !series.name.is_empty() || !series.legend_value.is_empty())
            .map(|(series, &color)| LegendEntry {
                color,
                name: series.name.clone(),
                value: series.legend_value.clone(),
            })
            .collect();
        let axes_bounds = draw_legend(canvas, bounds, &legend);
        let points: Vec<(f64, f64)> = self.series.iter().flat_map(|series| &series.points).copied().collect();
        let axes = Axes::draw(canvas, axes_bounds, &self.x, &self.y, &points);
        for (series, color) in self.series.iter().zip(colors) {
            series.draw(canvas, &axes, color);
        }
    }
}
