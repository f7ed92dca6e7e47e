//! The monitors of one row: each layer's activations as bars, or a single value.

use sand_connect::{Monitor, MonitorKind};
use sand_jobs::plot::{Anchor, Canvas, Color, LINE_HEIGHT, Rect, TextStyle, format_significant, shorten_labels};

use super::model::get_layer_name;
use super::raster::{ColorScale, draw_raster, get_image_side};
use super::{MonitoredModel, Sample};
use crate::error::Result;

/// Only the last layers of a deeper net are shown.
const MAX_LAYER_COUNT: usize = 6;
/// Only the first units of a wider layer are shown.
const MAX_UNIT_COUNT: usize = 1024;
/// Bars that are closer than this, in pixels, have no labels.
const MIN_LABELLED_PITCH: f64 = 12.0;
const MAX_BAR_WIDTH: f64 = 48.0;
/// An input image takes at most this share of the width.
const MAX_IMAGE_WIDTH_SHARE: f64 = 0.28;

struct LayerActivations {
    name: String,
    values: Vec<f64>,
    /// The class of each unit; empty unless the units stand for classes.
    labels: Vec<String>,
}

impl LayerActivations {
    fn new(name: String, mut values: Vec<f64>) -> Self {
        values.truncate(MAX_UNIT_COUNT);
        Self { name, values, labels: Vec::new() }
    }

    /// Draws the values as a square image of `side` pixels across, scaled to their largest magnitude.
    fn draw_image(&self, canvas: &mut Canvas, area: Rect, side: usize) -> Result<()> {
        let limit = self.values.iter().fold(0.0f64, |max, value| max.max(value.abs()));
        let cells: Vec<u8> = self.values.iter().map(|value| ((127.0 * value / limit) as i8).cast_unsigned()).collect();
        draw_raster(canvas, area.fit_aspect_ratio(1.0), &cells, side, ColorScale::Signed)
    }

    fn draw_bars(&self, canvas: &mut Canvas, bounds: Rect) {
        let finite_values = || self.values.iter().copied().enumerate().filter(|(_, value)| value.is_finite());
        let min = finite_values().fold(0.0, |min, (_, value)| value.min(min));
        let max = finite_values().fold(0.0, |max, (_, value)| value.max(max));
        let (caption_area, body) = bounds.split_top(LINE_HEIGHT);
        let (_, caption_y) = caption_area.center();
        let caption_style = TextStyle::muted(bounds.width / 2.0);
        let range = format!("{} to {}", format_significant(min, 2), format_significant(max, 2));
        canvas.draw_text(&self.name, (bounds.x, caption_y), caption_style.with_anchor(Anchor::Start));
        canvas.draw_text(&range, (bounds.right(), caption_y), caption_style.with_anchor(Anchor::End));

        let pitch = body.width / self.values.len() as f64;
        let is_labelled = self.labels.len() == self.values.len() && pitch > MIN_LABELLED_PITCH;
        let (label_area, area) = body.split_bottom(if is_labelled { LINE_HEIGHT } else { 4.0 });
        let to_y = |value: f64| area.y + area.height * (max - value) / (max - min).max(f64::MIN_POSITIVE);
        canvas.draw_line(&[(area.x, to_y(0.0)), (area.right(), to_y(0.0))], Color::Ink, 1.0, 0.25);
        let width = MAX_BAR_WIDTH.min(0.8 * pitch);
        for (unit, value) in finite_values().filter(|&(_, value)| value != 0.0) {
            let x = area.x + (unit as f64 + 0.5) * pitch - width / 2.0;
            let bar = Rect { x, y: to_y(value.max(0.0)), width, height: (to_y(value) - to_y(0.0)).abs() };
            canvas.fill_rect(bar, Color::from_index(usize::from(value > 0.0)), 1.0);
        }
        for (unit, short_label) in shorten_labels(&self.labels, pitch).iter().enumerate().filter(|_| is_labelled) {
            let position = label_area.grid_cell(unit, self.labels.len(), 1).center();
            canvas.draw_shortened_text(short_label, &self.labels[unit], position, TextStyle::muted(pitch));
        }
    }
}

/// Draws `monitor` for the row of `sample` at `row_index`, or for its last row if there are fewer.
pub(super) fn draw(
    canvas: &mut Canvas,
    model: &mut MonitoredModel,
    monitor: &Monitor,
    sample: &Sample,
    row_index: usize,
) -> Result<()> {
    let row_index = row_index.min(sample.row_count() - 1);
    let (title_area, body) = canvas.bounds().split_top(LINE_HEIGHT + 2.0);
    let title_style = TextStyle::ink(title_area.width).with_anchor(Anchor::Start);
    canvas.draw_text(&sample.describe_row(row_index), (title_area.x, title_area.center().1), title_style);

    let layers = compute_activations(model, monitor, sample, row_index)?;
    if let (MonitorKind::Value, &[value]) = (monitor.kind, &layers[0].values[..]) {
        canvas.draw_text(
            &format_significant(value, 4),
            body.center(),
            TextStyle { font_size: 52.0, ..TextStyle::ink(f64::INFINITY) },
        );
        return Ok(());
    }
    let mut bar_layers = &layers[..];
    let mut bar_area = body.split_right(6.0).1;
    if let Some(side) = get_image_side(layers[0].values.len()) {
        bar_layers = &layers[1..];
        let image_width =
            if bar_layers.is_empty() { body.width } else { body.height.min(MAX_IMAGE_WIDTH_SHARE * body.width) };
        layers[0].draw_image(canvas, body.split_left(image_width).0, side)?;
        bar_area = bar_area.split_left(image_width + 12.0).1;
    }
    for (index, layer) in bar_layers.iter().enumerate() {
        layer.draw_bars(canvas, bar_area.grid_cell(index, 1, bar_layers.len()));
    }
    Ok(())
}

/// Returns a built-in net's inputs and layers, or the expression of a simulator's `monitor`. There is at least one.
fn compute_activations(
    model: &mut MonitoredModel,
    monitor: &Monitor,
    sample: &Sample,
    row_index: usize,
) -> Result<Vec<LayerActivations>> {
    let pattern = sample.patterns().nth(row_index).unwrap_or_default();
    match model {
        MonitoredModel::Net(model) => {
            let mut hidden_values = model.net().evaluate_layers(pattern);
            hidden_values.pop();
            let hidden_count = hidden_values.len();
            let hidden_layers =
                hidden_values.into_iter().enumerate().skip((hidden_count + 1).saturating_sub(MAX_LAYER_COUNT));
            let mut layers = vec![LayerActivations::new("Inputs".into(), sample.unscale_pattern(pattern))];
            layers.extend(
                hidden_layers.map(|(index, values)| LayerActivations::new(get_layer_name(model.net(), index), values)),
            );
            let outputs = LayerActivations::new(get_layer_name(model.net(), hidden_count), model.evaluate(pattern));
            layers.push(LayerActivations { labels: model.labels().unwrap_or_default().to_vec(), ..outputs });
            Ok(layers)
        }
        MonitoredModel::Simulator(model) => {
            model.apply(pattern, |_| {})?;
            Ok(vec![LayerActivations::new(
                String::new(),
                model.evaluate_monitor(monitor, pattern)?.unwrap_or_default(),
            )])
        }
    }
}
