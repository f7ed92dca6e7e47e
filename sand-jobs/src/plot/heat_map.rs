//! Grids of shaded cells with labelled rows and columns: heat maps and confusion matrices.

use std::ops::RangeInclusive;

use super::axis::draw_axis_titles;
use super::canvas::{Anchor, Canvas, Color, LINE_HEIGHT, Rect, TextStyle};
use super::labels::{FONT_SIZE, estimate_max_width, estimate_text_width, format_significant, shorten_labels};

/// Rows that are lower than this, in pixels, show no values, and only some have labels.
const MIN_LEGIBLE_HEIGHT: f64 = 10.0;
/// Row labels take at most this share of the width.
const MAX_LABEL_WIDTH_SHARE: f64 = 0.45;
/// The opacity of the faintest and of the strongest cell. Text is legible on both.
const OPACITY_RANGE: RangeInclusive<f64> = 0.06..=0.7;

/// A grid of values, shaded more strongly where they are larger.
#[derive(Clone, Debug, Default)]
pub struct HeatMap {
    /// The heading of its panel in a figure.
    pub title: String,
    /// What the columns are.
    pub x_title: String,
    /// What the rows are.
    pub y_title: String,
    /// The column labels, from the left.
    pub columns: Vec<String>,
    /// The row labels, from the top.
    pub rows: Vec<String>,
    /// In row-major order. A cell that is not finite stays blank.
    pub values: Vec<f64>,
}

impl HeatMap {
    /// Draws the labels and the cells within `bounds`, without the title.
    pub fn draw(&self, canvas: &mut Canvas, bounds: Rect) {
        let range = find_finite_range(&self.values);
        let [min, max] = [range.start(), range.end()].map(|&value| format_cell_value(value));
        let x_title = format!("{} (faint {min}, strong {max})", self.x_title);
        let area = draw_grid_labels(canvas, bounds, &self.columns, &self.rows);
        draw_axis_titles(canvas, bounds, area, &x_title, &self.y_title);
        Self::shade_cells(canvas, area, &self.values, self.columns.len(), Color::from_index(0));
        draw_cell_values(canvas, area, &self.values, self.columns.len());
    }

    /// Covers `area` with a cell of `color` for each of `values`, which are row-major with `column_count` in a row.
    pub fn shade_cells(canvas: &mut Canvas, area: Rect, values: &[f64], column_count: usize, color: Color) {
        let (min, max) = find_finite_range(values).into_inner();
        for (cell, value) in list_cells(area, values, column_count) {
            canvas.fill_rect(cell, color, to_opacity(if max > min { (value - min) / (max - min) } else { 0.5 }));
        }
    }
}

/// How often each class was predicted for the rows of each class.
#[derive(Clone, Debug, Default)]
pub struct ConfusionMatrix {
    /// The heading of its panel in a figure.
    pub title: String,
    /// The class labels. Classes past the last label are shown as `other`.
    pub labels: Vec<String>,
    /// A square matrix, with a row for each actual class and a column for each predicted one.
    pub counts: Vec<Vec<f64>>,
}

impl ConfusionMatrix {
    /// Draws the labels and the cells within `bounds`, without the title. Each row is shaded relative to its total.
    pub fn draw(&self, canvas: &mut Canvas, bounds: Rect) {
        let class_count = self.counts.len();
        let mut labels = self.labels.clone();
        labels.resize(class_count, "other".into());
        let area = draw_grid_labels(canvas, bounds, &labels, &labels);
        draw_axis_titles(canvas, bounds, area, "predicted", "actual");
        canvas.fill_rect(area, Color::Ink, 0.05);
        for (actual, row) in self.counts.iter().enumerate() {
            let total: f64 = row.iter().sum();
            for (predicted, &count) in row.iter().enumerate().filter(|&(_, &count)| count > 0.0) {
                let cell = area.grid_cell(actual * class_count + predicted, class_count, class_count);
                if actual == predicted {
                    canvas.fill_rect(cell, Color::from_index(0), to_opacity(count / total));
                } else {
                    // The square root makes rare errors visible.
                    canvas.fill_rect(cell, Color::from_index(1), to_opacity((count / total).sqrt()));
                }
            }
        }
        draw_cell_values(canvas, area, &self.counts.concat(), class_count);
    }
}

/// Maps `intensity`, from 0 to 1, into [`OPACITY_RANGE`].
fn to_opacity(intensity: f64) -> f64 {
    OPACITY_RANGE.start() + intensity * (OPACITY_RANGE.end() - OPACITY_RANGE.start())
}

fn find_finite_range(values: &[f64]) -> RangeInclusive<f64> {
    let finite_values = || values.iter().copied().filter(|value| value.is_finite());
    finite_values().reduce(f64::min).unwrap_or(0.0)..=finite_values().reduce(f64::max).unwrap_or(0.0)
}

/// The rectangle and the value of each finite cell.
fn list_cells(area: Rect, values: &[f64], column_count: usize) -> impl Iterator<Item = (Rect, f64)> {
    let column_count = column_count.max(1);
    let row_count = values.len().div_ceil(column_count);
    let finite_values = values.iter().enumerate().filter(|(_, value)| value.is_finite());
    finite_values.map(move |(index, &value)| (area.grid_cell(index, column_count, row_count), value))
}

/// Integers in full, and other values to three digits.
fn format_cell_value(value: f64) -> String {
    format_significant(value, if value.fract() == 0.0 { 12 } else { 3 })
}

/// Writes each non-zero value into its cell, if all of them fit.
fn draw_cell_values(canvas: &mut Canvas, area: Rect, values: &[f64], column_count: usize) {
    let cells: Vec<(Rect, String)> = list_cells(area, values, column_count)
        .filter(|&(cell, value)| value != 0.0 && cell.height >= MIN_LEGIBLE_HEIGHT)
        .map(|(cell, value)| (cell, format_cell_value(value)))
        .collect();
    let Some((first_cell, _)) = cells.first() else { return };
    let fitting_size = FONT_SIZE * first_cell.width / estimate_max_width(cells.iter().map(|(_, text)| text));
    let font_size = (0.55 * first_cell.height).clamp(10.0, 16.0).min(fitting_size);
    if font_size >= 8.0 {
        let style = TextStyle { font_size, ..TextStyle::ink(f64::INFINITY) };
        cells.iter().for_each(|(cell, text)| canvas.draw_text(text, cell.center(), style));
    }
}

/// Draws the row and column labels within `bounds`, and returns the area that is left for the cells.
///
/// If the rows and columns have the same labels and the columns are too narrow for them, both are numbered, and only
/// the rows are named.
fn draw_grid_labels(canvas: &mut Canvas, bounds: Rect, column_labels: &[String], row_labels: &[String]) -> Rect {
    let column_count = column_labels.len().max(1);
    let row_count = row_labels.len().max(1);
    let inner_bounds = bounds.split_bottom(2.0 * LINE_HEIGHT + 2.0).1.split_left(LINE_HEIGHT + 6.0).1;
    let name_width = estimate_max_width(row_labels).min(MAX_LABEL_WIDTH_SHARE * bounds.width);
    let column_width = inner_bounds.split_left(name_width).1.width / column_count as f64;
    let is_numbered = column_labels == row_labels
        && estimate_max_width(column_labels) > (column_width - 4.0).max(estimate_text_width("000"));
    let number_width = if is_numbered { estimate_text_width(&format!(" ({row_count})")) } else { 0.0 };
    let area = inner_bounds.split_left(name_width + number_width).1;

    let row_step = (MIN_LEGIBLE_HEIGHT * row_count as f64 / area.height.max(1.0)).ceil() as usize;
    let font_size = (row_step as f64 * area.height / row_count as f64).min(FONT_SIZE);
    let row_style = TextStyle { font_size, ..TextStyle::muted(name_width).with_anchor(Anchor::End) };
    for (row, short_label) in shorten_labels(row_labels, name_width).iter().enumerate().step_by(row_step) {
        let (_, y) = area.grid_cell(row, 1, row_count).center();
        let number = if is_numbered { format!(" ({})", row + 1) } else { String::new() };
        let full_text = format!("{}{number}", row_labels[row]);
        canvas.draw_shortened_text(&format!("{short_label}{number}"), &full_text, (area.x - 5.0, y), row_style);
    }

    let short_labels = match is_numbered {
        true => (1..=column_count).map(|number| format!("({number})")).collect(),
        false => shorten_labels(column_labels, column_width.max(estimate_text_width("00000"))),
    };
    let column_step = (estimate_max_width(&short_labels) * column_count as f64 / area.width.max(1.0)).ceil() as usize;
    for (column, short_label) in short_labels.iter().enumerate().step_by(column_step.max(1)) {
        let (x, _) = area.grid_cell(column, column_count, 1).center();
        let style = TextStyle::muted(column_width);
        canvas.draw_shortened_text(short_label, &column_labels[column], (x, area.bottom() + 10.0), style);
    }
    area
}
