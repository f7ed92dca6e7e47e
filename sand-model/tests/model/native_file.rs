//! SAND's own model file, and what is common to loading all formats.

use std::path::Path;

use sand_data::Encoding;
use sand_model::{Grid, Model};

use crate::samples::{self, to_strings};
use crate::{assert_close, assert_refused};

/// These files are never written again: every release must open them as they are.
fn load_version_1(kind: &str) -> Model {
    Model::load(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/version-1-{kind}.sand"))).unwrap()
}

#[test]
fn a_version_1_mlp_opens() {
    // The standardiser gives (1, 2, 0); the leaky layer (3, -0.5); the last (3, 2); and the head their softmax.
    let model = load_version_1("mlp");
    let pattern = [3.0, 1.0, 0.0];
    assert_close(&model.evaluate(&pattern), &[0.731_058_6, 0.268_941_4]);
    assert_eq!(model.label(&model.net().evaluate(&pattern)), Some("cat"));
    let preprocessor = model.preprocessor().unwrap();
    assert_eq!(preprocessor.inputs.iter().map(|column| &*column.name).collect::<Vec<_>>(), ["weight", "coat"]);
    assert_eq!(preprocessor.table_columns, to_strings(&["id", "weight", "coat", "animal"]));
}

#[test]
fn a_version_1_rbf_net_opens() {
    // One unit is a width away and the other is hit: 2/e + 10 + 1, which the target scales by 10 and shifts by 100.
    assert_close(&load_version_1("rbf").evaluate(&[3.0, 4.0]), &[217.357_588_8]);
}

#[test]
fn a_version_1_kohonen_map_opens() {
    let model = load_version_1("kohonen");
    assert_eq!((model.evaluate(&[3.0, 5.0]), model.grid()), (vec![1.0, 1.0], Some(Grid { rows: 1, columns: 2 })));
    assert_eq!(model.label(&[1.0, 1.0]), Some("far"));
}

#[test]
fn every_model_round_trips_and_gives_the_same_bytes() {
    for (name, model) in samples::build_all() {
        let bytes = model.to_bytes().unwrap();
        let read = Model::from_bytes(&bytes).unwrap();
        assert_eq!(read, model, "{name}");
        assert_eq!(read.to_bytes().unwrap(), bytes, "{name}");
    }
}

#[test]
fn every_changed_bit_and_every_truncation_is_detected() {
    let model = load_version_1("mlp");
    let bytes = model.to_bytes().unwrap();
    for offset in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..offset]).is_err(), "cut at {offset}");
        let mut changed = bytes.clone();
        changed[offset] ^= 1 << (offset % 8);
        assert!(Model::from_bytes(&changed).is_err(), "changed at {offset}");
    }
    assert_refused(Model::from_bytes(&bytes[..bytes.len() - 1]), "damaged");
}

#[test]
fn a_newer_version_asks_for_an_update() {
    let mut bytes = load_version_1("rbf").to_bytes().unwrap();
    let field = br#"version\":1"#;
    let offset = bytes.windows(field.len()).position(|window| window == field).unwrap();
    bytes[offset + field.len() - 1] = b'3';
    assert_refused(Model::from_bytes(&bytes), "format version 3, and this release reads up to 2; update");
}

#[test]
fn the_content_decides_the_format_and_saving_leaves_one_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.net");
    let model = load_version_1("mlp");
    model.save_onnx(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap().labels(), model.labels());
    model.save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap(), model);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    assert!(model.save(directory.path().join("absent/model")).unwrap_err().to_string().contains("cannot write"));
}

#[test]
fn other_file_formats_are_identified() {
    assert_refused(Model::load("absent.onnx"), "cannot read absent.onnx");
    assert_refused(Model::from_bytes(b""), "empty");
    assert_refused(Model::from_bytes(b"a,b\n1,2\n"), "not a model");
    assert_refused(Model::from_bytes(b"PK\x03\x04...."), "needs exporting to ONNX");
    assert_refused(Model::from_bytes(b"\x02\0\0\0\0\0\0\0{}"), "does not describe a net");
}

#[test]
fn a_file_that_is_no_model_is_refused_by_its_signature() {
    // Past the limit, where a model would be refused for its size.
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(sand_model::MAX_FILE_BYTES + 1).unwrap();
    assert_refused(Model::load(&file), "this file is not a model");
}

#[test]
fn a_model_that_a_version_1_reader_would_misread_is_written_as_version_2() {
    let model = load_version_1("mlp");
    let mut preprocessor = model.preprocessor().unwrap().clone();
    preprocessor.inputs[0].encoding =
        Encoding::Numeric { fill: Some(1.0), offset: 0.0, scale: 1.0, valid_range: Some([-5.0, 5.0]) };
    let with_range = model.clone().with_preprocessor(preprocessor).unwrap();
    for (model, version) in [(model, 1), (with_range, 2)] {
        let bytes = model.to_bytes().unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains(&format!(r#"version\":{version}"#)));
        assert_eq!(Model::from_bytes(&bytes).unwrap(), model);
    }
}
