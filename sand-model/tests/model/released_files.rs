//! Files that release 1 wrote open whole and give that release's predictions. They are never regenerated.
//!
//! The models were trained on a table with every kind of column: decimal commas with missing cells, percentages, a
//! currency, day-first dates, categories and booleans. `NAME.expected.csv` is the output of `sand run` for `rows.csv`.

use std::fs;
use std::path::{Path, PathBuf};

use sand_data::{BindOptions, Binder, ModelInputs, ReadOptions, Reader};
use sand_model::Model;

/// The release's outputs come from 16-bit words, and are compared with the float reference.
const BOARD_TOLERANCE: f64 = 2e-3;

fn get_fixture_path(file_name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-1").join(file_name)
}

fn read_patterns(model: &Model) -> Vec<f32> {
    let reader = Reader::open(get_fixture_path("rows.csv"), &ReadOptions::default()).unwrap();
    let model_inputs = ModelInputs::Fitted(model.preprocessor().unwrap());
    let mut binder = Binder::new(reader, model_inputs, &BindOptions::default()).unwrap();
    let mut patterns = Vec::new();
    while let Some(batch) = binder.next_batch().unwrap() {
        patterns.extend_from_slice(batch.features);
    }
    patterns
}

fn assert_release_predictions(model: &Model, name: &str) {
    let expected_text = fs::read_to_string(get_fixture_path(&format!("{name}.expected.csv"))).unwrap();
    let expected_lines: Vec<&str> = expected_text.lines().skip(1).collect();
    let patterns = read_patterns(model);
    assert_eq!(patterns.len(), expected_lines.len() * model.input_count(), "{name}");
    for (pattern, line) in patterns.chunks(model.input_count()).zip(expected_lines) {
        let mut cells = line.split(',');
        if let Some(label) = model.label(&model.net().evaluate(pattern)) {
            assert_eq!(Some(label), cells.next(), "{name}");
        }
        let expected: Vec<f64> = cells.map(|cell| cell.parse().unwrap()).collect();
        let actual = model.evaluate(pattern);
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= BOARD_TOLERANCE * b.abs().max(1.0);
        assert_eq!(actual.len(), expected.len(), "{name}");
        assert!(actual.iter().zip(&expected).all(is_close), "{name}: expected {expected:?}, actual {actual:?}");
    }
}

#[test]
fn released_model_files_give_the_released_predictions() {
    for name in ["classifier", "regressor", "rbf", "kohonen"] {
        assert_release_predictions(&Model::load(get_fixture_path(&format!("{name}.sand"))).unwrap(), name);
    }
}

#[test]
fn released_model_files_are_saved_again_byte_for_byte() {
    for name in ["classifier", "regressor", "rbf", "kohonen"] {
        let bytes = fs::read(get_fixture_path(&format!("{name}.sand"))).unwrap();
        assert!(Model::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes, "{name}");
    }
}

#[test]
fn released_onnx_exports_import_with_their_preprocessor_and_labels() {
    for name in ["classifier", "regressor"] {
        let imported = Model::load(get_fixture_path(&format!("{name}.onnx"))).unwrap();
        let original = Model::load(get_fixture_path(&format!("{name}.sand"))).unwrap();
        assert_eq!(imported.preprocessor(), original.preprocessor(), "{name}");
        assert_eq!(imported.labels(), original.labels(), "{name}");
        assert_release_predictions(&imported, name);
    }
}
