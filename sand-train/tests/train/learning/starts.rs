//! Training from a saved or imported model.

use sand_model::{Head, Model, Stage};
use sand_net::{Activation, Layer, Matrix, Mlp, Standardiser};
use sand_train::Family;
use sand_train::backprop::create_initial_net;

use super::*;

/// One epoch with a negligible step size.
fn create_zero_step_recipe(start: &Model) -> Recipe {
    Recipe { start: Some(start.to_bytes().unwrap()), epochs: Some(1), learning_rate: Some(1e-12), ..Recipe::default() }
}

#[test]
fn an_imported_net_computes_the_same_after_it_is_adapted_to_a_table() {
    let dataset = generate_surfaces(50);
    for output in [Activation::Identity, Activation::Tanh] {
        let standardiser = Standardiser { offsets: vec![0.3, -1.0], scales: vec![4.0, 0.5] };
        let net =
            create_initial_net(&[2, 5, 2], &Activation::Tanh, &output, 3).unwrap().with_standardiser(standardiser);
        let head = Head::new(vec![Stage::affine([(700.0, 5e3), (-1e-3, 0.0)])]);
        let start = Model::new(net.unwrap()).with_head(head).unwrap();
        let model = train(&dataset, &create_zero_step_recipe(&start)).unwrap().model;
        for cells in sample_unit_square(10) {
            let actual = model.evaluate(model.encode(&cells, &mut Vec::new()).unwrap());
            let expected = start.evaluate(&cells);
            assert!(
                (actual[0] - expected[0]).abs() < 0.01 && (actual[1] - expected[1]).abs() < 1e-8,
                "{actual:?} {expected:?}"
            );
        }
    }
}

#[test]
fn an_imported_classifier_keeps_its_own_order_of_classes() {
    let rows = (-20..20).map(|x| format!("{x}.5,{}\n", if x < 0 { "down" } else { "up" }));
    let dataset = parse_table(format!("x,class\n{}", String::from_iter(rows)), &RoleOptions::default());
    for function in [Activation::Identity, Activation::Sigmoid, Activation::Tanh] {
        let layer = Layer::new(Matrix::new(1, 1, vec![-0.2]).unwrap(), vec![0.0], function).unwrap();
        let start = Model::new(Mlp::new(vec![layer]).unwrap()).with_labels(vec!["up".into(), "DOWN".into()]).unwrap();
        assert_eq!(
            compute_score(&train(&dataset, &create_zero_step_recipe(&start)).unwrap(), &dataset, dataset.rows()),
            1.0
        );
    }
}

#[test]
fn every_kind_of_net_continues_from_its_own_file() {
    let dataset = generate_waveform(600);
    for net in [Family::Mlp, Family::Rbf, Family::Kohonen] {
        let first = Recipe { net: Some(net), hidden: Some(vec![15]), epochs: Some(2), ..Recipe::default() };
        let first = train(&dataset, &first).unwrap();
        let recipe = Recipe { start: Some(first.model.to_bytes().unwrap()), epochs: Some(20), ..Recipe::default() };
        let second = train(&dataset, &recipe).unwrap();
        assert!((second.curve[0].loss / first.loss - 1.0).abs() < 0.1 && second.loss < first.loss, "{net:?}");
        assert_eq!((second.model.net().sizes(), second.model.grid()), (first.model.net().sizes(), first.model.grid()));
    }
}

#[test]
fn a_net_of_another_shape_is_refused_with_both_sizes() {
    for (sizes, cause) in [([20, 3], "20 inputs, and the table 21"), ([21, 4], "4 outputs, for 3 classes")] {
        let start = Model::new(create_initial_net(&sizes, &Activation::Relu, &Activation::Identity, 0).unwrap());
        assert!(
            train(&generate_waveform(60), &create_zero_step_recipe(&start)).unwrap_err().to_string().contains(cause)
        );
    }
}
