//! A session's steps, on nets whose results can be computed by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use board_sim::{Datapath, Observed};
use sand_driver::{Board, BoardOptions, Device, Engine, Isa, Program};
use sand_model::{Head, Stage};
use sand_net::{Activation, Layer, Matrix, Mlp};
use sand_runtime::{DeviceFactory, Model, Precision, RuntimeError, Session, SessionOptions};

/// Returns a model whose two outputs equal its two inputs.
fn build_identity() -> Model {
    let weights = Matrix::new(2, 2, vec![1.0, 0.0, 0.0, 1.0]).unwrap();
    Model::new(Mlp::new(vec![Layer::new(weights, vec![0.0; 2], Activation::Identity).unwrap()]).unwrap())
}

/// Returns the identity net with a fill of 3 for its first input, a softmax and labels.
fn build_classifier() -> Model {
    let model = build_identity().with_fills(vec![Some(3.0), None]).unwrap();
    model.with_head(Head::new(vec![Stage::Softmax])).unwrap().with_labels(vec!["left".into(), "right".into()]).unwrap()
}

/// A static format in which the tests' inputs are exact.
fn exact_precision() -> Precision {
    "Q4.12".parse().unwrap()
}

fn open_session(model: Model) -> Session {
    Session::new(model, &SessionOptions { precision: exact_precision(), ..Default::default() }).unwrap()
}

#[test]
fn a_row_passes_through_preprocessing_the_net_the_head_and_the_decision() {
    let mut session = open_session(build_classifier());
    let predictions = session.predict(&[f32::NAN, 2.0, -1.0, 1.0]).unwrap();
    assert_eq!(predictions.net_outputs(), [3.0, 2.0, -1.0, 1.0]);
    let expected = [1.0, -1.0, -2.0, 2.0].map(|margin: f64| f64::from((1.0 / (1.0 + (-margin).exp())) as f32));
    assert_eq!(predictions.outputs(), expected);
    assert!(predictions.labels().unwrap().eq(["left", "right"]));
    assert!(predictions.margins().eq([Some(-1.0), Some(2.0)]));
    assert_eq!(session.predict(&[]).unwrap().row_count(), 0);
}

#[test]
fn an_offset_in_the_head_keeps_the_digits_of_the_result() {
    let model = build_identity().with_head(Head::new(vec![Stage::affine([(1.0, 1e9); 2])])).unwrap();
    assert_eq!(open_session(model).predict(&[0.25, -0.5]).unwrap().outputs(), [1e9 + 0.25, 1e9 - 0.5]);
}

#[test]
fn invalid_rows_are_rejected_and_the_session_remains_usable() {
    let mut session = open_session(build_classifier());
    assert!(matches!(session.predict(&[1.0; 3]), Err(RuntimeError::RowLength { value_count: 3, column_count: 2 })));
    assert!(session.predict(&[1.0, f32::NAN]).is_err());
    assert!(session.predict(&[0.0, 1.0]).unwrap().classes().eq([1]));
}

#[test]
fn several_devices_on_another_bus_give_the_same_bits_in_fewer_cycles() {
    let observed_cycles = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&observed_cycles);
    let open_bus = move || {
        let counter = Arc::clone(&counter);
        let count_cycle = move |_: u64, _: &Datapath| _ = counter.fetch_add(1, Ordering::Relaxed);
        Ok(Observed::new(Board::new(&BoardOptions { engine: Engine::Cycle, ..Default::default() })?, count_cycle))
    };
    let devices = DeviceFactory::external(Isa::best(), open_bus).unwrap();
    let mut single = Session::new(build_classifier(), &SessionOptions::default()).unwrap();
    let mut triple =
        Session::new(build_classifier(), &SessionOptions { devices, device_count: 3, ..Default::default() }).unwrap();

    let program = Program::compile(build_classifier().net(), &Precision::Default).unwrap();
    let row_count = 3 * program.cost(&Default::default(), 0).unwrap().chunk_patterns;
    let rows: Vec<f32> = (0..2 * row_count).map(|index| (index as f32).sin()).collect();
    let expected = single.predict(&rows).unwrap();
    let actual = triple.predict(&rows).unwrap();
    assert_eq!(actual.net_outputs(), expected.net_outputs());
    assert_eq!(3 * actual.counters().cycles, expected.counters().cycles);
    assert_eq!(actual.counters().bus_words, expected.counters().bus_words);
    assert_eq!(observed_cycles.load(Ordering::Relaxed), expected.counters().cycles);
}

#[test]
fn polling_applies_the_head_only_if_a_model_is_loaded() {
    let model = Arc::new(build_classifier());
    let program = Program::compile(model.net(), &exact_precision()).unwrap();
    let mut session = Session::without_model(Device::emulated(&BoardOptions::default()).unwrap());
    let mut outputs = [0.0; 2];

    session.load(&program, None).unwrap();
    session.submit(&[2.0, 2.0]).unwrap();
    assert!(matches!(session.poll(), Err(RuntimeError::NoModel)));
    while session.poll_outputs(&mut outputs).unwrap().is_none() {}
    assert_eq!(outputs, [2.0, 2.0]);

    session.load(&program, Some(model)).unwrap();
    session.submit(&[f32::NAN, 3.0]).unwrap();
    while session.poll_outputs(&mut outputs).unwrap().is_none() {}
    assert_eq!(outputs, [0.5, 0.5]);
    assert!(matches!(session.poll_outputs(&mut [0.0; 3]), Err(RuntimeError::OutputLength { actual: 3, .. })));

    assert!(session.submit(&[1.0]).is_err());
    assert!(session.poll().is_err());
}
