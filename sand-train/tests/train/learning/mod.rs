//! Whole runs of training and of cross-validation.

mod buses;
mod categories;
mod folds;
mod maps;
mod runs;
mod starts;

use std::io::Cursor;

use sand_data::{Dataset, ReadOptions, Reader, RoleOptions, Table, Targets, Waveform};
use sand_train::pool::Threads;
use sand_train::{Context, Recipe, TrainError, Trained, Training, TrainingSet, dataset_from_arrays};

fn parse_table(csv: String, roles: &RoleOptions) -> Dataset {
    let reader = Reader::from_stream("table.csv", Cursor::new(csv), &ReadOptions::default()).unwrap();
    Dataset::new(Table::load(reader, |_| {}).unwrap(), roles).unwrap()
}

/// Three classes, of which no method can get more than 86% right.
fn generate_waveform(rows: usize) -> Dataset {
    let (rows, classes): (Vec<_>, _) = Waveform::new(7).take(rows).map(|(row, class)| (row, class as u32)).unzip();
    dataset_from_arrays(21, rows.as_flattened(), &Targets::Classes(classes)).unwrap()
}

/// Points spread evenly over the unit square.
fn sample_unit_square(rows: usize) -> Vec<[f32; 2]> {
    (0..rows).map(|row| [0.754_877_666, 0.569_840_291].map(|step| (row as f64 * step).fract() as f32)).collect()
}

/// Two smooth functions on the square, in very different units.
fn generate_surfaces(rows: usize) -> Dataset {
    let values = sample_unit_square(rows)
        .into_iter()
        .flat_map(|[a, b]| [5e3 + 1e3 * (5.0 * a).sin() * b, 1e-3 * (a - b).powi(2)]);
    dataset_from_arrays(2, sample_unit_square(rows).as_flattened(), &Targets::Values(values.collect())).unwrap()
}

fn train(dataset: &Dataset, recipe: &Recipe) -> Result<Trained, TrainError> {
    Training::new(&TrainingSet::whole(dataset), recipe, &Threads::ONE, &Context::default())?.run()
}

fn compute_score(trained: &Trained, dataset: &Dataset, rows: &[usize]) -> f64 {
    trained.score_rows(dataset, rows, &Default::default()).unwrap().unwrap().headline().unwrap()
}
