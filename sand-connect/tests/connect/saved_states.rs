//! The saved state: files that release 1 wrote, which are never regenerated, and damaged files.

use sand_connect::{Error, Model, Options, Predefined, StateError};
use sand_data::{BindOptions, Binder, ModelInputs, ReadOptions, Reader};

pub const VERSION_1_STATE: &[u8] = include_bytes!("../fixtures/version-1-backprop.state");

fn load_backprop(bytes: &[u8]) -> Result<Model, Error> {
    Model::load(&Predefined::find("backprop").unwrap().compile().unwrap(), bytes, &Options::default())
}

fn assert_release_predictions(mut model: Model) {
    let rows = include_bytes!("../fixtures/rows.csv");
    let reader = Reader::from_stream("rows.csv", &rows[..], &ReadOptions::default()).unwrap();
    let mut binder = Binder::new(reader, ModelInputs::Fitted(model.preprocessor()), &BindOptions::default()).unwrap();
    let mut actual = Vec::new();
    while let Some(batch) = binder.next_batch().unwrap() {
        model.apply(batch.features, |scores| actual.extend_from_slice(scores)).unwrap();
    }
    let expected_lines = include_str!("../fixtures/version-1-backprop.expected.csv").lines().skip(1);
    let expected_cells = expected_lines.flat_map(|line| line.split(',').skip(1));
    assert_eq!(actual, expected_cells.map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>());
}

#[test]
fn a_version_1_state_gives_the_released_predictions() {
    assert_release_predictions(load_backprop(VERSION_1_STATE).unwrap());
}

#[test]
fn a_version_1_state_is_saved_again_as_version_2_without_loss() {
    let bytes = load_backprop(VERSION_1_STATE).unwrap().save();
    assert!(bytes.starts_with(b"CONNECT state 2 Backprop\n"));
    assert_release_predictions(load_backprop(&bytes).unwrap());
}

#[test]
fn every_changed_bit_and_every_truncation_is_detected() {
    let simulator = Predefined::find("backprop").unwrap().compile().unwrap();
    let load = |bytes: &[u8]| Model::load(&simulator, bytes, &Options::default()).map(drop);
    let bytes = load_backprop(VERSION_1_STATE).unwrap().save();
    let magic_length = "CONNECT state 2 ".len();
    for index in 0..bytes.len() {
        assert!(matches!(load(&bytes[..index]), Err(Error::State(_))), "truncated to {index} bytes");
        for bit in 0..8 {
            let mut damaged = bytes.clone();
            damaged[index] ^= 1 << bit;
            let message = load(&damaged).unwrap_err().to_string();
            assert!(index < magic_length || message.contains("damaged"), "byte {index}: {message}");
        }
    }
}

#[test]
fn a_damaged_version_1_state_is_refused_or_runs_without_a_panic() {
    let simulator = Predefined::find("backprop").unwrap().compile().unwrap();
    for index in 0..VERSION_1_STATE.len() {
        let load = |bytes: &[u8]| Model::load(&simulator, bytes, &Options::default());
        assert!(matches!(load(&VERSION_1_STATE[..index]), Err(Error::State(_))), "truncated to {index} bytes");
        for mask in [0x01, 0x08, 0x10, 0x40] {
            let mut damaged = VERSION_1_STATE.to_vec();
            damaged[index] ^= mask;
            drop(load(&damaged).and_then(|mut model| model.predict(&vec![1.0; model.preprocessor().width()])));
        }
    }
}

#[test]
fn a_newer_version_or_another_network_is_named() {
    assert!(matches!(load_backprop(b"CONNECT state 3 Backprop\n"), Err(Error::State(StateError::NewerVersion(3)))));
    let oja = Predefined::find("oja").unwrap().compile().unwrap();
    let result = Model::load(&oja, &load_backprop(VERSION_1_STATE).unwrap().save(), &Options::default());
    assert!(matches!(result, Err(Error::State(StateError::OtherNetwork { .. }))));
}
