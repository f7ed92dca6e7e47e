//! The weights monitor: a heat map of each layer, side by side.

use sand_connect::Monitor;
use sand_jobs::plot::{Canvas, LINE_HEIGHT, Rect, TextStyle, estimate_text_width, format_significant};
use sand_net::Matrix;

use super::MonitoredModel;
use super::model::{LayerMember, get_layer_name};
use super::raster::{ColorScale, draw_raster, get_image_side};
use crate::error::Result;

const MAX_LAYER_COUNT: usize = 6;
/// A larger layer is subsampled to these sizes.
const MAX_ROW_COUNT: usize = 256;
const MAX_COLUMN_COUNT: usize = 1024;
/// The gap between two layers, in pixels.
const LAYER_GAP: f64 = 12.0;
/// A layer that is drawn as images is this many times as wide as the others.
const TILED_LAYER_WIDTH_RATIO: f64 = 3.5;

/// One layer's weights, quantised for [`ColorScale::Signed`].
struct LayerWeights {
    name: String,
    unit_count: usize,
    input_count: usize,
    /// Row-major, with a row for each unit that is shown and `column_count` in a row.
    cells: Vec<u8>,
    column_count: usize,
    /// The magnitude of the strongest colour. Larger weights are clipped, so that one outlier does not fade the others.
    limit: f32,
}

impl LayerWeights {
    fn new(name: String, matrix: &Matrix) -> Self {
        let input_count = matrix.columns();
        let column_step = input_count.div_ceil(MAX_COLUMN_COUNT);
        let rows = matrix.values().chunks_exact(input_count).step_by(matrix.rows().div_ceil(MAX_ROW_COUNT));
        let weights: Vec<f32> = rows.flat_map(|row| row.iter().copied().step_by(column_step)).collect();
        let max_magnitude = weights.iter().fold(0.0f32, |max, weight| max.max(weight.abs()));
        let root_mean_square =
            (weights.iter().map(|weight| weight * weight).sum::<f32>() / weights.len() as f32).sqrt();
        let limit = max_magnitude.min(3.0 * root_mean_square);
        let cells = weights.iter().map(|weight| ((127.0 * weight / limit) as i8).max(-127).cast_unsigned()).collect();
        Self {
            name,
            unit_count: matrix.rows(),
            input_count,
            cells,
            column_count: input_count.div_ceil(column_step),
            limit,
        }
    }

    /// The longest caption that fits `max_width` pixels.
    fn format_caption(&self, max_width: f64) -> String {
        let shape = format!("{} → {}", self.input_count, self.unit_count);
        let with_limit = format!("{shape}, ±{}", format_significant(self.limit.into(), 2));
        let captions = [format!("{}: {with_limit}", self.name), with_limit];
        captions.into_iter().find(|caption| estimate_text_width(caption) <= max_width).unwrap_or(shape)
    }

    /// Draws the matrix with its longer side along that of `area`.
    fn draw_matrix(&self, canvas: &mut Canvas, area: Rect) -> Result<()> {
        let row_count = self.cells.len() / self.column_count;
        if (self.column_count > row_count) == (area.width > area.height) {
            return draw_raster(canvas, area, &self.cells, self.column_count, ColorScale::Signed);
        }
        let get_column = |column: usize| self.cells[column..].iter().copied().step_by(self.column_count);
        let transposed: Vec<u8> = (0..self.column_count).flat_map(get_column).collect();
        draw_raster(canvas, area, &transposed, row_count, ColorScale::Signed)
    }

    /// Draws each unit's weights as an image of `side` by `side` cells, with a blank cell between images.
    fn draw_tiles(&self, canvas: &mut Canvas, area: Rect, side: usize) -> Result<()> {
        let tile_count = self.cells.len() / self.column_count;
        let tiles_per_row =
            ((tile_count as f64 * area.width / area.height).sqrt().ceil() as usize).clamp(1, tile_count);
        let tile_row_count = tile_count.div_ceil(tiles_per_row);
        let pitch = side + 1;
        let raster_width = tiles_per_row * pitch;
        let mut raster = vec![ColorScale::BLANK; raster_width * tile_row_count * pitch];
        for (tile_index, tile) in self.cells.chunks_exact(self.column_count).enumerate() {
            let corner = (tile_index / tiles_per_row * raster_width + tile_index % tiles_per_row) * pitch;
            for (y, line) in tile.chunks_exact(side).enumerate() {
                raster[corner + y * raster_width..][..side].copy_from_slice(line);
            }
        }
        let fitted_area = area.fit_aspect_ratio(tiles_per_row as f64 / tile_row_count as f64);
        draw_raster(canvas, fitted_area, &raster, raster_width, ColorScale::Signed)
    }
}

/// Draws the first layers of a built-in net, or the member of a simulator that `monitor` names.
pub(super) fn draw(canvas: &mut Canvas, model: &mut MonitoredModel, monitor: &Monitor) -> Result<()> {
    let layers: Vec<LayerWeights> = match model {
        MonitoredModel::Net(model) => {
            let matrices = model.net().matrices().into_iter().take(MAX_LAYER_COUNT).enumerate();
            matrices.map(|(index, matrix)| LayerWeights::new(get_layer_name(model.net(), index), matrix)).collect()
        }
        MonitoredModel::Simulator(model) => {
            vec![LayerWeights::new(
                monitor.member.clone().unwrap_or_default(),
                &LayerMember::read(model, monitor)?.matrix,
            )]
        }
    };
    let tile_side = get_image_side(layers[0].input_count).filter(|_| layers[0].column_count == layers[0].input_count);
    let (key_area, mut remaining_area) = canvas.bounds().split_bottom(LINE_HEIGHT + 4.0);
    let key = format!("blue negative, orange positive{}", if tile_side.is_some() { "; a tile per unit" } else { "" });
    canvas.draw_text(&key, key_area.center(), TextStyle::muted(key_area.width));

    let first_width_ratio = if tile_side.is_some() { TILED_LAYER_WIDTH_RATIO } else { 1.0 };
    let gap_count = layers.len() as f64 - 1.0;
    let layer_width = (remaining_area.width - LAYER_GAP * gap_count) / (first_width_ratio + gap_count);
    for (index, layer) in layers.iter().enumerate() {
        let (column, remainder) =
            remaining_area.split_left(if index == 0 { first_width_ratio * layer_width } else { layer_width });
        remaining_area = remainder.split_left(LAYER_GAP).1;
        let (caption_area, area) = column.split_top(LINE_HEIGHT + 2.0);
        let caption_width = column.width + LAYER_GAP;
        canvas.draw_text(&layer.format_caption(caption_width), caption_area.center(), TextStyle::muted(caption_width));
        match tile_side.filter(|_| index == 0) {
            Some(side) => layer.draw_tiles(canvas, area, side)?,
            None => layer.draw_matrix(canvas, area)?,
        }
    }
    Ok(())
}
