//! The regions monitor: what a model predicts over the plane of two inputs, with the others at their means.

use std::collections::BTreeMap;
use std::ops::Range;

use sand_data::Encoding;
use sand_jobs::plot::{Axes, Axis, Canvas, Color, LegendEntry, PALETTE, draw_legend, format_significant};
use serde::Serialize;

use super::raster::{ColorScale, draw_raster};
use super::{MonitoredModel, Sample};
use crate::error::{Result, reject};

/// The plane's resolution is chosen so that its cells have about this many feature values in all.
const TARGET_VALUE_COUNT: usize = 1 << 16;
const MIN_RESOLUTION: usize = 24;
const MAX_RESOLUTION: usize = 112;
/// The approximate limit on the rows that are drawn as dots.
const MAX_DOT_COUNT: usize = 400;
/// The plane extends this share of the rows' range past them.
const MARGIN: f32 = 0.06;

/// The features that span the plane, and those that could.
#[derive(Serialize)]
pub struct RegionAxes {
    selected: [usize; 2],
    /// Column names by feature index.
    candidates: BTreeMap<usize, String>,
}

/// A numeric input that varies in the sample.
struct NumericInput<'a> {
    feature_index: usize,
    name: &'a str,
    offset: f64,
    scale: f64,
    /// The feature's range in the sample, with [`MARGIN`].
    range: Range<f32>,
    /// The share of its variance that the target explains.
    relevance: f32,
}

impl NumericInput<'_> {
    fn to_table_units(&self, feature: f32) -> f64 {
        f64::from(feature) * self.scale + self.offset
    }

    fn to_axis(&self, title: &str) -> Axis {
        Axis::linear(title).with_range(self.to_table_units(self.range.start)..self.to_table_units(self.range.end))
    }

    /// The feature's value at the centre of the cell at `index` of `resolution`.
    fn get_cell_center(&self, index: usize, resolution: usize) -> f32 {
        self.range.start + (self.range.end - self.range.start) * (index as f32 + 0.5) / resolution as f32
    }
}

/// The rows of one class, or those on one side of a numeric target's mean.
#[derive(Clone)]
struct RowGroup {
    row_count: f32,
    feature_sums: Vec<f32>,
}

fn group_rows(sample: &Sample) -> Vec<RowGroup> {
    let target_mean = sample.target_values.iter().sum::<f64>() / sample.target_values.len() as f64;
    let empty_group = RowGroup { row_count: 0.0, feature_sums: vec![0.0; sample.preprocessor.width()] };
    let mut groups = vec![empty_group; sample.labels.len().max(2)];
    for (row, pattern) in sample.patterns().enumerate() {
        let is_above_mean = sample.target_values.get(row).is_some_and(|&value| value > target_mean);
        let group = &mut groups[sample.classes[row].map_or(is_above_mean.into(), |class| class as usize)];
        group.row_count += 1.0;
        group.feature_sums.iter_mut().zip(pattern).for_each(|(sum, feature)| *sum += feature);
    }
    groups.retain(|group| group.row_count > 0.0);
    groups
}

fn list_numeric_inputs<'a>(sample: &'a Sample, groups: &[RowGroup], means: &[f32]) -> Vec<NumericInput<'a>> {
    let mut inputs = Vec::new();
    let mut feature_index = 0;
    for column in &sample.preprocessor.inputs {
        let values = || sample.patterns().map(|pattern| pattern[feature_index]);
        if let Encoding::Numeric { offset, scale, .. } = column.encoding
            && values().any(|value| value != sample.features[feature_index])
        {
            let mean = means[feature_index];
            let group_variation = |group: &RowGroup| {
                group.row_count * (group.feature_sums[feature_index] / group.row_count - mean).powi(2)
            };
            let relevance = groups.iter().map(group_variation).sum::<f32>()
                / values().map(|value| (value - mean).powi(2)).sum::<f32>();
            let min = values().fold(mean, f32::min);
            let max = values().fold(mean, f32::max);
            let range = min - MARGIN * (max - min)..max + MARGIN * (max - min);
            inputs.push(NumericInput { feature_index, name: &column.name, offset, scale, range, relevance });
        }
        feature_index += column.encoding.width();
    }
    inputs
}

/// Returns the inputs with the feature indices `requested`, or else the two most relevant of `inputs`.
fn select_axes<'a>(inputs: &'a [NumericInput<'a>], requested: Option<[usize; 2]>) -> [&'a NumericInput<'a>; 2] {
    let mut ranked: Vec<&NumericInput> = inputs.iter().collect();
    ranked.sort_by(|a, b| b.relevance.total_cmp(&a.relevance));
    ranked[..2].sort_by_key(|input| input.feature_index);
    let find_requested =
        |axis: usize| inputs.iter().find(|input| Some(input.feature_index) == requested.map(|axes| axes[axis]));
    [0, 1].map(|axis| find_requested(axis).unwrap_or(ranked[axis]))
}

/// A legend entry for each class of `sample` that has a colour of its own.
pub(super) fn list_class_legend(sample: &Sample) -> Vec<LegendEntry> {
    let to_entry = |(index, label): (usize, &String)| LegendEntry {
        color: Color::from_index(index),
        name: label.clone(),
        value: String::new(),
    };
    sample.labels.iter().take(PALETTE.len()).enumerate().map(to_entry).collect()
}

/// Draws the predictions over the plane of the features `requested_axes`, and the sample's rows as dots on it.
pub(super) fn draw(
    canvas: &mut Canvas,
    model: &mut MonitoredModel,
    sample: &Sample,
    requested_axes: Option<[usize; 2]>,
) -> Result<RegionAxes> {
    let groups = group_rows(sample);
    let feature_count = sample.preprocessor.width();
    let compute_mean =
        |index: usize| groups.iter().map(|group| group.feature_sums[index]).sum::<f32>() / sample.row_count() as f32;
    let means: Vec<f32> = (0..feature_count).map(compute_mean).collect();
    let inputs = list_numeric_inputs(sample, &groups, &means);
    if inputs.len() < 2 || sample.labels.len() > usize::from(u8::MAX) {
        return reject("regions need two numeric inputs, and at most 255 classes");
    }
    let [x_input, y_input] = select_axes(&inputs, requested_axes);

    let resolution = (TARGET_VALUE_COUNT / feature_count).isqrt().clamp(MIN_RESOLUTION, MAX_RESOLUTION);
    let mut plane = means.repeat(resolution * resolution);
    for (cell, pattern) in plane.chunks_exact_mut(feature_count).enumerate() {
        pattern[x_input.feature_index] = x_input.get_cell_center(cell % resolution, resolution);
        pattern[y_input.feature_index] = y_input.get_cell_center(resolution - 1 - cell / resolution, resolution);
    }
    let predictions = model.predict(&plane)?;
    let is_numeric = !sample.target_values.is_empty();
    let target_min = sample.target_values.iter().copied().fold(f64::MAX, f64::min);
    let target_max = sample.target_values.iter().copied().fold(f64::MIN, f64::max);
    let quantize = |value: f64| (255.0 * (value - target_min) / (target_max - target_min)) as u8;
    let cells: Vec<u8> = match is_numeric {
        true => predictions.get_column(0).map(quantize).collect(),
        false => predictions.classes.iter().map(|&class| class as u8).collect(),
    };
    if cells.is_empty() {
        return reject("the net predicts no column of this table");
    }

    let scale = if is_numeric { ColorScale::Gradient } else { ColorScale::Classes };
    let describe_end = |value: f64| LegendEntry {
        color: Color::Rgb(scale.to_rgb(quantize(value))),
        name: format_significant(value, 3),
        value: String::new(),
    };
    let legend =
        if is_numeric { vec![describe_end(target_min), describe_end(target_max)] } else { list_class_legend(sample) };
    let bounds = draw_legend(canvas, canvas.bounds(), &legend);
    let x_axis = x_input.to_axis(&format!(
        "{}{}",
        x_input.name,
        if feature_count > 2 { " (others at their means)" } else { "" }
    ));
    let y_axis = y_input.to_axis(y_input.name);
    let axes = Axes::draw(canvas, bounds, &x_axis, &y_axis, &[]);
    draw_raster(canvas, axes.area, &cells, resolution, scale)?;

    let mut points_by_cell: BTreeMap<u8, Vec<(f64, f64)>> = BTreeMap::new();
    // The selection is hashed, because a stride could skip whole classes that alternate.
    let is_selected = |row: usize| (row as u32).wrapping_mul(0x9e37_79b9) as usize % sample.row_count() < MAX_DOT_COUNT;
    for (row, pattern) in sample.patterns().enumerate().filter(|&(row, _)| is_selected(row)) {
        // Sixteen shades are enough for dots.
        let shade = sample.target_values.get(row).map(|&value| quantize(value) | 0x0f);
        if let Some(cell) = sample.classes[row].map(|class| class as u8).or(shade) {
            let [x, y] = [x_input, y_input].map(|input| input.to_table_units(pattern[input.feature_index]));
            points_by_cell.entry(cell).or_default().push((x, y));
        }
    }
    let radius = if axes.area.height > 300.0 { 3.2 } else { 2.0 };
    for (cell, points) in points_by_cell {
        canvas.draw_dots(&axes.to_pixels(&points), Color::Rgb(scale.to_rgb(cell)), radius, 1.0);
    }
    let candidates = inputs.iter().map(|input| (input.feature_index, input.name.to_owned())).collect();
    Ok(RegionAxes { selected: [x_input.feature_index, y_input.feature_index], candidates })
}
