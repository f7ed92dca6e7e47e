//! Kohonen maps and their measures.

use sand_model::{Grid, Model};
use sand_net::{Kohonen, Matrix, Net};
use sand_train::Family;
use sand_train::backprop::Batch;
use sand_train::distance::{MapQuality, compute_u_matrix};

use super::*;

fn measure_quality(model: &Model, dataset: &Dataset) -> MapQuality {
    MapQuality::measure(model, &TrainingSet::whole(dataset), &Default::default()).unwrap().unwrap()
}

#[test]
fn online_and_batch_maps_unfold_over_a_square() {
    let dataset = dataset_from_arrays(2, sample_unit_square(1500).as_flattened(), &Targets::None).unwrap();
    for batch in [Batch::All, Batch::Rows(1)] {
        let recipe =
            Recipe { net: Some(Family::Kohonen), hidden: Some(vec![8, 8]), batch: Some(batch), ..Recipe::default() };
        let actual = measure_quality(&train(&dataset, &recipe).unwrap().model, &dataset);
        // The standardised square has sides of √12, and a point lies 0.3826 sides from the middle of its cell.
        // A map cannot match that, because its neighbourhood pulls the edge nodes inwards.
        let uniform_grid_error = 0.3826 * 12f64.sqrt() / 8.0;
        assert!(
            actual.quantisation_error < 1.3 * uniform_grid_error && actual.topographic_error < 0.01,
            "{batch:?} {actual:?}"
        );
    }
}

#[test]
fn a_maps_errors_match_a_search_in_floats() {
    let dataset = generate_waveform(400);
    let preprocessor = dataset.fit(dataset.rows()).unwrap();
    let features = dataset.transform(&preprocessor, dataset.rows()).unwrap().features;
    let centres = Matrix::new(15, 21, features[..15 * 21].to_vec()).unwrap();
    let mut distance = 0.0;
    let mut topographic_error = 0.0;
    for row in features.chunks(21) {
        let measure_distance =
            |centre: &[f32]| centre.iter().zip(row).map(|(c, x)| f64::from(c - x).powi(2)).sum::<f64>().sqrt();
        let mut nodes: Vec<(f64, usize)> = centres.iter_rows().map(measure_distance).zip(0..).collect();
        nodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let a = nodes[0].1;
        let b = nodes[1].1;
        distance += nodes[0].0 / 400.0;
        topographic_error += f64::from((a / 5).abs_diff(b / 5) > 1 || (a % 5).abs_diff(b % 5) > 1) / 400.0;
    }
    let model = Model::trained(Kohonen::new(centres), preprocessor).unwrap().with_grid(Grid { rows: 3, columns: 5 });
    let actual = measure_quality(&model.unwrap(), &dataset);
    assert!(
        (actual.quantisation_error - distance).abs() < 1e-3
            && (actual.topographic_error - topographic_error).abs() < 0.003
    );
    assert!(topographic_error > 0.3);
}

#[test]
fn the_u_matrix_is_the_mean_distance_to_the_nodes_beside_above_and_below() {
    let map = Net::from(Kohonen::new(Matrix::new(6, 1, vec![0.0, 1.0, 4.0, 3.0, 6.0, 14.0]).unwrap()));
    let model = Model::new(map).with_grid(Grid { rows: 2, columns: 3 }).unwrap();
    assert_eq!(compute_u_matrix(&model).unwrap(), [2.0, 3.0, 6.5, 3.0, 16.0 / 3.0, 9.0]);
}

#[test]
fn a_map_of_a_table_with_classes_predicts_them() {
    let dataset = generate_waveform(1500);
    let trained = train(&dataset, &Recipe { net: Some(Family::Kohonen), ..Recipe::default() }).unwrap();
    assert!(compute_score(&trained, &dataset, &trained.validation_rows) > 0.72);
}
