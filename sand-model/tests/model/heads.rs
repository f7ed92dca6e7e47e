//! Heads, decisions, and the checks that keep a model's parts fitting.

use sand_data::{Encoding, InputColumn, NumericTarget, Preprocessor, Target};
use sand_model::{Column, Grid, Head, Model, Norm, Rule, Stage};
use sand_net::{Activation, Layer, Matrix, Mlp};

use crate::samples::to_strings;
use crate::{assert_close, assert_refused};

/// A net with one input, whose outputs the tests make up.
fn build_net(outputs: usize, activation: Activation) -> Mlp {
    let weights = Matrix::new(outputs, 1, vec![1.0; outputs]).unwrap();
    Mlp::new(vec![Layer::new(weights, vec![0.0; outputs], activation).unwrap()]).unwrap()
}

fn build_model_with_stage(outputs: usize, stage: Stage) -> Model {
    Model::new(build_net(outputs, Activation::Identity)).with_head(Head::new(vec![stage])).unwrap()
}

fn build_preprocessor(target: Target) -> Preprocessor {
    let column = InputColumn { name: "x".into(), encoding: Encoding::IDENTITY };
    Preprocessor {
        inputs: vec![column],
        target: Some(target),
        table_columns: Vec::new(),
        notations: Default::default(),
    }
}

#[test]
fn each_stage_gives_its_textbook_values() {
    let large = [1000.0, 1000.0 + 3_f64.ln()];
    let cases = [
        (Stage::Softmax, large, [0.25, 0.75]),
        (Stage::LogSoftmax, large, [0.25_f64.ln(), 0.75_f64.ln()]),
        (Stage::Normalise(Norm::Sum), [-3.0, 4.0], [-3.0, 4.0]),
        (Stage::Normalise(Norm::L1), [-1.0, 4.0], [-0.2, 0.8]),
        (Stage::Normalise(Norm::L2), [-3.0, 4.0], [-0.6, 0.8]),
        (Stage::Normalise(Norm::L2), [0.0, 0.0], [0.0, 0.0]),
        (Stage::Normalise(Norm::Max), [-8.0, 4.0], [-2.0, 1.0]),
        (Stage::affine([(2.0, 1.0), (-1.0, 0.5)]), [3.0, 4.0], [7.0, -3.5]),
    ];
    for (stage, row, expected) in cases {
        let mut outputs = [0.0; 2];
        build_model_with_stage(2, stage).apply_head(&row, &mut outputs);
        assert_close(&outputs, &expected);
    }
}

#[test]
fn a_batch_of_probabilities_widens_row_by_row() {
    let mut outputs = [0.0_f32; 6];
    build_model_with_stage(1, Stage::both_classes()).apply_head(&[0.25, 1.0, 0.5], &mut outputs);
    assert_eq!(outputs, [0.75, 0.25, 0.0, 1.0, 0.5, 0.5]);
}

#[test]
fn without_labels_the_first_largest_output_is_the_class() {
    let model = build_model_with_stage(3, Stage::Softmax);
    assert_eq!((model.classify(&[1.0, 5.0, 5.0]), model.label(&[1.0, 5.0, 5.0]), model.class_count()), (1, None, 3));
}

#[test]
fn a_single_output_is_split_at_the_middle_of_its_range() {
    for (activation, middle) in [(Activation::Sigmoid, 0.5), (Activation::Tanh, 0.0), (Activation::Identity, 0.0)] {
        let model = Model::new(build_net(1, activation));
        assert_eq!([middle - 0.01, middle + 0.01].map(|output| model.classify(&[output])), [0, 1]);
    }
}

#[test]
fn a_trained_model_gets_its_head_and_labels_from_its_target() {
    let classes = || build_preprocessor(Target::Classes { name: "y".into(), labels: to_strings(&["no", "yes"]) });
    let binary = Model::trained(build_net(1, Activation::Identity), classes()).unwrap();
    assert_close(&binary.evaluate(&[3_f32.ln()]), &[0.25, 0.75]);
    assert_eq!(binary.label(&[0.1]), Some("yes"));
    assert_close(&Model::trained(build_net(2, Activation::Identity), classes()).unwrap().evaluate(&[7.0]), &[0.5, 0.5]);
    assert_refused(Model::trained(build_net(3, Activation::Identity), classes()), "2 labels for 3 classes");

    let price = Target::Numeric { columns: vec![NumericTarget { name: "y".into(), offset: 100.0, scale: 20.0 }] };
    assert_eq!(
        Model::trained(build_net(1, Activation::Identity), build_preprocessor(price)).unwrap().evaluate(&[0.5]),
        [110.0]
    );
}

#[test]
fn inconsistent_or_non_finite_parts_are_refused() {
    let model = || Model::new(build_net(2, Activation::Identity));
    let column = |source, scale| Head::new(vec![Stage::Columns(vec![Column { source, scale, offset: 0.0 }])]);
    assert_refused(model().with_head(column(2, 1.0)), "reads output 2");
    assert_refused(model().with_head(column(0, f64::NAN)), "not finite");
    assert_refused(model().with_fills(vec![Some(f32::NAN)]), "finite");
    assert_refused(model().with_decision(Rule::Above(0.5).into(), None), "does not match");
    assert_refused(model().with_grid(Grid { rows: 1, columns: 2 }), "needs a Kohonen map");
}
