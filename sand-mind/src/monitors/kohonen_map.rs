//! The map monitor: a Kohonen map's U-matrix, with a dot on each node for the rows that it wins.

use std::collections::BTreeMap;
use std::sync::Arc;

use sand_connect::Monitor;
use sand_jobs::plot::{Canvas, Color, HeatMap, LINE_HEIGHT, TextStyle, draw_legend};
use sand_model::{Grid, Model};
use sand_net::Kohonen;
use sand_runtime::{Session, SessionOptions};

use super::model::LayerMember;
use super::regions::list_class_legend;
use super::{MonitoredModel, Sample};
use crate::error::{Result, reject};

const MAX_NODE_COUNT: usize = 64 * 64;
const DISTANCE_COLOR: Color = Color::Rgb([128, 138, 156]);
/// The radius of the largest dot, as a share of a cell's width.
const MAX_DOT_RADIUS: f64 = 0.46;

/// The rows for which one node is the nearest.
#[derive(Clone, Default)]
struct NodeHits {
    row_count: usize,
    row_count_by_class: BTreeMap<u32, usize>,
}

/// Draws a built-in map, or the member of a simulator that `monitor` names, laid out as its layer is.
pub(super) fn draw(canvas: &mut Canvas, model: &mut MonitoredModel, monitor: &Monitor, sample: &Sample) -> Result<()> {
    let map = match model {
        MonitoredModel::Net(model) => model.clone(),
        MonitoredModel::Simulator(model) => {
            let LayerMember { matrix, extents } = LayerMember::read(model, monitor)?;
            let columns = extents.last().copied().unwrap_or(1);
            let grid = Grid { rows: matrix.rows() / columns, columns };
            Arc::new(Model::new(Kohonen::new(matrix)).with_grid(grid)?)
        }
    };
    let grid = map.grid().filter(|grid| grid.rows * grid.columns <= MAX_NODE_COUNT);
    let Some((grid, distances)) = grid.and_then(|grid| Some((grid, sand_train::distance::compute_u_matrix(&map)?)))
    else {
        return reject(format!("only a map of up to {MAX_NODE_COUNT} nodes is drawn"));
    };
    let hits = count_hits(map, distances.len(), sample)?;

    let (key_area, body) = canvas.bounds().split_bottom(LINE_HEIGHT + 4.0);
    canvas.draw_text(
        "dots: rows won; grey: distance to neighbours",
        key_area.center(),
        TextStyle::muted(key_area.width),
    );
    let area =
        draw_legend(canvas, body, &list_class_legend(sample)).fit_aspect_ratio(grid.columns as f64 / grid.rows as f64);
    HeatMap::shade_cells(canvas, area, &distances, grid.columns, DISTANCE_COLOR);
    let max_row_count = hits.iter().map(|node| node.row_count).max().unwrap_or(0);
    for (index, node) in hits.iter().enumerate().filter(|(_, node)| node.row_count > 0) {
        let cell = area.grid_cell(index, grid.columns, grid.rows);
        let majority_class =
            node.row_count_by_class.iter().max_by_key(|&(_, count)| count).map_or(0, |(&class, _)| class);
        let radius = MAX_DOT_RADIUS * cell.width * (node.row_count as f64 / max_row_count as f64).sqrt();
        canvas.draw_dots(&[cell.center()], Color::from_index(majority_class as usize), radius, 1.0);
    }
    Ok(())
}

/// Counts no rows if `map` takes other inputs than the sample's features, as a simulator's inner layer may.
fn count_hits(map: Arc<Model>, node_count: usize, sample: &Sample) -> Result<Vec<NodeHits>> {
    let mut hits = vec![NodeHits::default(); node_count];
    if map.input_count() == sample.preprocessor.width() {
        let mut session = Session::new(map, &SessionOptions::default())?;
        // A map's outputs are the winner's index and its distance.
        let winners = session.predict_patterns(&sample.features)?.net_outputs().iter().step_by(2);
        for (&winner, class) in winners.zip(&sample.classes) {
            let node = &mut hits[winner as usize];
            node.row_count += 1;
            class.iter().for_each(|&class| *node.row_count_by_class.entry(class).or_default() += 1);
        }
    }
    Ok(hits)
}
