//! SVG plots, for the command line's files and the manager's page alike: charts, heat maps and confusion matrices.
//!
//! No font is read, so the bytes are the same on every system.
//!
//! ```
//! use sand_jobs::plot::{Axis, Chart, Mark, Series, to_svg};
//!
//! let loss = Series::new("a <b>", Mark::Line, vec![(1.0, 0.9), (2.0, 0.2), (3.0, 0.01)]);
//! let chart = Chart { title: "Loss".into(), x: Axis::counting("epoch"), y: Axis::logarithmic("loss"), series: vec![loss] };
//! assert!(to_svg(&[chart.into()]).starts_with("<svg"));
//! ```

mod axis;
mod canvas;
mod chart;
mod gallery;
mod heat_map;
mod labels;
mod legend;

use std::io::Write;
use std::path::Path;

pub use axis::{Axes, Axis};
pub use canvas::{Anchor, Canvas, Color, LINE_HEIGHT, PALETTE, Rect, TextStyle};
pub use chart::{Chart, Mark, Series};
pub(crate) use gallery::gallery;
pub use heat_map::{ConfusionMatrix, HeatMap};
pub use labels::{estimate_text_width, format_significant, shorten_labels};
pub use legend::{LegendEntry, draw_legend};

use crate::{FileKind, JobError, OutputFile};

/// The size of each panel of a figure, in pixels.
const PANEL_WIDTH: f64 = 520.0;
const PANEL_HEIGHT: f64 = 440.0;
const PANEL_MARGIN: f64 = 14.0;
const TITLE_HEIGHT: f64 = 28.0;
const MAX_PANELS_PER_ROW: usize = 3;

/// One titled part of a figure.
#[derive(Clone, Debug)]
pub enum Panel {
    /// Lines and points on two axes.
    Chart(Chart),
    /// A grid of shaded cells.
    HeatMap(HeatMap),
    /// Actual against predicted classes.
    ConfusionMatrix(ConfusionMatrix),
}

impl From<Chart> for Panel {
    fn from(chart: Chart) -> Self {
        Self::Chart(chart)
    }
}

impl From<HeatMap> for Panel {
    fn from(map: HeatMap) -> Self {
        Self::HeatMap(map)
    }
}

impl From<ConfusionMatrix> for Panel {
    fn from(matrix: ConfusionMatrix) -> Self {
        Self::ConfusionMatrix(matrix)
    }
}

impl Panel {
    fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let (title_area, body) = area.split_top(TITLE_HEIGHT);
        let title = match self {
            Self::Chart(chart) => &chart.title,
            Self::HeatMap(map) => &map.title,
            Self::ConfusionMatrix(matrix) => &matrix.title,
        };
        canvas.draw_text(title, title_area.center(), TextStyle { font_size: 15.0, ..TextStyle::ink(area.width) });
        match self {
            Self::Chart(chart) => chart.draw(canvas, body),
            Self::HeatMap(map) => map.draw(canvas, body),
            Self::ConfusionMatrix(matrix) => matrix.draw(canvas, body),
        }
    }
}

/// Draws `panels` as one SVG document, three to a row, or two by two if there are four.
pub fn to_svg(panels: &[Panel]) -> String {
    let column_count = if panels.len() == 4 { 2 } else { panels.len().clamp(1, MAX_PANELS_PER_ROW) };
    let row_count = panels.len().div_ceil(column_count).max(1);
    let mut canvas = Canvas::new(PANEL_WIDTH * column_count as f64, PANEL_HEIGHT * row_count as f64);
    for (index, panel) in panels.iter().enumerate() {
        let area = canvas.bounds().grid_cell(index, column_count, row_count);
        panel.draw(&mut canvas, area.inset(PANEL_MARGIN));
    }
    canvas.into_svg()
}

/// Opens the file for a figure, so that a bad `path` is reported before the work is done.
///
/// # Errors
/// If `path` has the extension of another image format, is one of `inputs`, or cannot be written.
pub fn create(path: &Path, inputs: &[&Path]) -> Result<OutputFile, JobError> {
    let has_extension = |name| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
    if ["png", "pdf", "jpg", "jpeg", "eps"].into_iter().any(has_extension) {
        return Err(JobError::usage(format!("plots are SVG; name the file {}", path.with_extension("svg").display())));
    }
    OutputFile::create(path, FileKind::Plot, inputs)
}

/// Writes `panels` to `file`, and commits it.
///
/// # Errors
/// [`JobError::Write`] if the file cannot be written.
pub fn write(mut file: OutputFile, panels: &[Panel]) -> Result<(), JobError> {
    file.write_all(to_svg(panels).as_bytes()).map_err(file.error_mapper())?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_chart(name: &str, y: Axis, points: Vec<(f64, f64)>) -> Panel {
        let series = vec![Series::new(name, Mark::LineAndPoints, points); 2];
        Chart { title: name.into(), x: Axis::linear(name), y, series }.into()
    }

    #[test]
    fn markup_and_control_characters_in_labels_are_escaped() {
        let name = "<b>&\u{1}";
        let labels = vec![name.to_owned()];
        let map = HeatMap {
            title: name.into(),
            x_title: name.into(),
            y_title: name.into(),
            columns: labels.clone(),
            rows: labels,
            values: vec![1.0],
        };
        let svg = to_svg(&[build_chart(name, Axis::linear(name), vec![(0.0, 1.0)]), map.into()]);
        assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains('\u{1}'));
    }

    #[test]
    fn points_outside_the_domain_of_an_axis_are_omitted() {
        let points = vec![(f64::NAN, 1.0), (1.0, f64::INFINITY), (2.0, 0.0), (-1e308, 1e-300), (1e308, 1e300)];
        let count_circles =
            |points| to_svg(&[build_chart("", Axis::logarithmic(""), points)]).matches("<circle").count();
        assert_eq!(count_circles(points), 4);
        assert_eq!(count_circles(vec![]), 0);
    }

    #[test]
    fn a_small_legend_keeps_every_value_and_the_distinguishing_part_of_every_name() {
        let build_series = |index: usize| {
            Series::new(format!("Treatment with the new compound, arm {index}"), Mark::Line, vec![(0.0, 0.0)])
                .with_legend_value(format!("0.90{index}"))
        };
        let series = (0..10).map(build_series).collect();
        let chart = Chart { title: String::new(), x: Axis::linear("x"), y: Axis::linear("y"), series };
        let mut canvas = Canvas::new(340.0, 170.0);
        chart.draw(&mut canvas, Rect { x: 0.0, y: 0.0, width: 340.0, height: 170.0 });
        let svg = canvas.into_svg();
        for index in 0..10 {
            assert!(
                svg.contains(&format!(">0.90{index}</text>")) && svg.contains(&format!("{index}</text></g>")),
                "{svg}"
            );
        }
    }
}
