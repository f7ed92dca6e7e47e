//! Each kind of net against values worked out by hand, and the checks made when one is built.

use sand_net::{Activation, Kohonen, Layer, MAX_LAYERS, MAX_WIDTH, Matrix, Mlp, Net, NetError, Rbf, Standardiser};

fn create_matrix(rows: usize, values: &[f32]) -> Matrix {
    Matrix::new(rows, values.len() / rows, values.to_vec()).unwrap()
}

fn create_layer(weights: &[f32], biases: &[f32], activation: Activation) -> Layer {
    Layer::new(create_matrix(biases.len(), weights), biases.to_vec(), activation).unwrap()
}

#[test]
fn an_mlp_standardises_and_then_runs_each_layer() {
    let hidden = create_layer(&[1.0, 2.0, -3.0, 0.5], &[0.5, 1.0], Activation::Relu);
    let mlp = Mlp::new(vec![hidden, create_layer(&[2.0, 7.0], &[-1.0], Activation::Identity)]).unwrap();
    let standardiser = Standardiser { offsets: vec![1e6, 0.0], scales: vec![0.5, 2.0] };
    let net = Net::from(mlp.with_standardiser(standardiser).unwrap());
    assert_eq!(net.evaluate_layers(&[1e6 + 2.0, 1.0]), [vec![5.5, 0.0], vec![10.0]]);
    assert_eq!((net.sizes(), net.connections()), (vec![2, 2, 1], 6));
}

#[test]
fn a_sum_includes_every_input_for_any_input_count() {
    for inputs in 1..=20_u16 {
        let values: Vec<f32> = (1..=inputs).map(f32::from).collect();
        let net = Net::from(Mlp::new(vec![create_layer(&values, &[0.0], Activation::Identity)]).unwrap());
        assert_eq!(net.evaluate(&values), [f64::from(inputs * (inputs + 1) * (2 * inputs + 1) / 6)]);
    }
}

#[test]
fn an_rbf_unit_falls_to_one_over_e_at_its_width() {
    let rbf =
        Rbf::new(create_matrix(2, &[0.0, 0.0, 3.0, 4.0]), vec![5.0, 1.0], create_matrix(1, &[2.0, 10.0]), vec![1.0])
            .unwrap();
    let output = Net::from(rbf).evaluate(&[3.0, 4.0])[0];
    assert!((output - (2.0 / std::f64::consts::E + 11.0)).abs() < 1e-12);
}

#[test]
fn the_nearest_node_wins_and_the_lowest_on_a_tie() {
    let map = Kohonen::new(create_matrix(3, &[9.0, 9.0, 3.0, 4.0, -4.0, 3.0]));
    assert_eq!(map.nearest(&[0.0, 0.0]), (1, 5.0));
    assert_eq!(Net::from(map).evaluate(&[-4.0, 1.0]), [2.0, 2.0]);
}

#[test]
fn sizes_beyond_the_limits_are_refused() {
    assert_eq!(Matrix::checked_len(0, 3), Err(NetError::Width { input_count: 3, unit_count: 0 }));
    assert_eq!(
        Matrix::checked_len(1, MAX_WIDTH + 1),
        Err(NetError::Width { input_count: MAX_WIDTH + 1, unit_count: 1 })
    );
    assert_eq!(Matrix::checked_len(MAX_WIDTH, MAX_WIDTH), Err(NetError::TooLarge(1 << 34)));
    for depth in [0, MAX_LAYERS + 1] {
        assert_eq!(Mlp::new(vec![create_layer(&[1.0], &[0.0], Activation::Tanh); depth]), Err(NetError::Depth(depth)));
    }
}

#[test]
fn parts_that_do_not_fit_or_are_not_finite_are_refused() {
    let wide = create_layer(&[1.0, 1.0], &[0.0], Activation::Tanh);
    assert_eq!(
        Mlp::new(vec![wide.clone(), wide]),
        Err(NetError::Mismatch { layer: 2, input_count: 2, previous_unit_count: 1 })
    );
    assert!(matches!(Matrix::new(2, 2, vec![0.0; 3]), Err(NetError::Length { actual: 3, expected: 4, .. })));
    assert!(matches!(Matrix::new(1, 2, vec![0.0, f32::NAN]), Err(NetError::NotFinite { index: 1, .. })));
    assert_eq!(
        Rbf::new(create_matrix(1, &[0.0]), vec![0.0], create_matrix(1, &[1.0]), vec![0.0]),
        Err(NetError::ZeroWidth(0))
    );
}
