//! A legend beside or above a plot. It never covers data, and shows every entry.

use super::canvas::{Anchor, Canvas, Color, LINE_HEIGHT, Rect, TextStyle};
use super::labels::{estimate_max_width, estimate_text_width, shorten_labels};

/// The width of an entry's colour sample with the gap after it, in pixels.
const SWATCH_WIDTH: f64 = 14.0;
/// The gap before each entry, and between its name and its value, in pixels.
const GAP: f64 = 8.0;
/// A legend at the side takes at most this share of the width.
const MAX_WIDTH_SHARE: f64 = 0.5;
/// A legend above the plot takes at most this share of the height, unless it is a single row.
const MAX_HEIGHT_SHARE: f64 = 0.18;
/// Rows of a legend at the side are packed down to this height, in pixels, before a second column is used.
const MIN_ROW_HEIGHT: f64 = 12.0;

/// One line of a legend.
#[derive(Clone, Debug)]
pub struct LegendEntry {
    /// The colour of its marks in the plot.
    pub color: Color,
    /// Shortened if space is short.
    pub name: String,
    /// Follows the name, and is never shortened. It may be empty.
    pub value: String,
}

/// Draws `entries` along the top or the right of `area`, and returns the part of `area` that is left for the plot.
pub fn draw_legend(canvas: &mut Canvas, area: Rect, entries: &[LegendEntry]) -> Rect {
    if entries.is_empty() {
        return area;
    }
    let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    let value_width = estimate_max_width(entries.iter().map(|entry| &entry.value));
    let fixed_width = GAP + SWATCH_WIDTH + if value_width > 0.0 { GAP + value_width } else { 0.0 };
    let entry_width = fixed_width + estimate_max_width(&names);

    let entries_per_row = ((area.width / entry_width) as usize).clamp(1, entries.len());
    let top_row_count = entries.len().div_ceil(entries_per_row);
    let top_height = top_row_count as f64 * LINE_HEIGHT;
    let (legend_area, plot_area, column_count) = if top_height <= LINE_HEIGHT.max(MAX_HEIGHT_SHARE * area.height) {
        let (strip, plot_area) = area.split_top(top_height);
        (strip.split_right(entries_per_row as f64 * entry_width).0, plot_area, entries_per_row)
    } else {
        let column_count = entries.len().div_ceil(((area.height / MIN_ROW_HEIGHT) as usize).max(1));
        let width = (column_count as f64 * entry_width).min(MAX_WIDTH_SHARE * area.width);
        let (strip, plot_area) = area.split_right(width);
        (strip.split_top(entries.len().div_ceil(column_count) as f64 * LINE_HEIGHT).0, plot_area, column_count)
    };

    let name_width = legend_area.width / column_count as f64 - fixed_width;
    let short_names = shorten_labels(&names, name_width);
    for (index, (entry, short_name)) in entries.iter().zip(&short_names).enumerate() {
        let cell = legend_area.grid_cell(index, column_count, entries.len().div_ceil(column_count));
        let (_, y) = cell.center();
        canvas.fill_rect(Rect { x: cell.x + GAP, y: y - 4.5, width: 9.0, height: 9.0 }, entry.color, 1.0);
        let name_x = cell.x + GAP + SWATCH_WIDTH;
        let name_style = TextStyle::muted(name_width).with_anchor(Anchor::Start);
        canvas.draw_shortened_text(short_name, &entry.name, (name_x, y), name_style);
        let value_x = name_x + GAP + if column_count > 1 { estimate_text_width(short_name) } else { name_width };
        canvas.draw_text(&entry.value, (value_x, y), TextStyle::ink(value_width).with_anchor(Anchor::Start));
    }
    plot_area
}
