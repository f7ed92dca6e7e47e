//! The shipped networks against their rules written as plain loops.

use sand_connect::{Network, Value};

use crate::{assert_close, build_network, compile_predefined, generate_pattern, to_numbers};

const INPUTS: usize = 10;

fn read_rows(network: &mut Network, path: &str) -> Vec<Vec<f64>> {
    let array = network.array(path).unwrap();
    array.values.chunks(array.lengths[0]).map(<[f64]>::to_vec).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

fn add_scaled(row: &mut [f64], step: f64, x: &[f64]) {
    row.iter_mut().zip(x).for_each(|(w, x)| *w += step * x);
}

fn move_towards(row: &mut [f64], step: f64, x: &[f64]) {
    row.iter_mut().zip(x).for_each(|(c, x)| *c += step * (x - *c));
}

fn find_nearest(centres: &[Vec<f64>], x: &[f64]) -> usize {
    (0..centres.len())
        .min_by(|&a, &b| squared_distance(&centres[a], x).total_cmp(&squared_distance(&centres[b], x)))
        .unwrap()
}

fn call_procedure(network: &mut Network, name: &str, arguments: &[Value]) -> Vec<f64> {
    to_numbers(network.call(name, arguments).unwrap())
}

/// Puts six centres on patterns, and returns them.
fn initialise_centres(network: &mut Network, labelled: bool) -> Vec<Vec<f64>> {
    for unit in 0..6 {
        let arguments = [unit.into(), generate_pattern(INPUTS, 100 + unit as usize).into(), (unit % 2).into()];
        call_procedure(network, "Place", &arguments[..2 + usize::from(labelled)]);
    }
    (100..106).map(|n| generate_pattern(INPUTS, n)).collect()
}

#[track_caller]
fn assert_member_equals(network: &mut Network, path: &str, rows: &[Vec<f64>]) {
    assert_close(&network.array(path).unwrap().values, &rows.concat(), 1e-9, path);
}

/// One step of the linear outputs, each row ending in its bias. Returns each hidden unit's share of the error.
fn learn_outputs(weights: &mut [Vec<f64>], hidden: &[f64], targets: &[f64], rate: f64) -> Vec<f64> {
    let inputs = [hidden, &[1.0]].concat();
    let mut hidden_error = vec![0.0; hidden.len()];
    for (row, target) in weights.iter_mut().zip(targets) {
        let error = target - dot(row, &inputs);
        add_scaled(&mut hidden_error, error, row);
        add_scaled(row, rate * error, &inputs);
    }
    hidden_error
}

fn drop_biases(weights: &[Vec<f64>]) -> Vec<Vec<f64>> {
    weights.iter().map(|row| row[..row.len() - 1].to_vec()).collect()
}

#[test]
fn backpropagation_is_the_delta_rule() {
    let network = &mut build_network(&compile_predefined("backprop"), &[10, 6, 3]);
    let mut w = read_rows(network, "Hid.I.w");
    let mut biases = read_rows(network, "Hid.bias");
    let mut v = vec![vec![0.0; 7]; 3];
    for (x, t) in (0..50).map(|n| (generate_pattern(INPUTS, n), generate_pattern(3, n))) {
        let hidden: Vec<f64> = (0..6).map(|j| 1.0 / (1.0 + (-dot(&w[j], &x) - biases[j][0]).exp())).collect();
        for (j, hidden_error) in learn_outputs(&mut v, &hidden, &t, 0.5 / 7.0).into_iter().enumerate() {
            let step = 0.5 * hidden[j] * (1.0 - hidden[j]) * hidden_error;
            add_scaled(&mut w[j], step, &x);
            biases[j][0] += step;
        }
        call_procedure(network, "Learn", &[x.into(), t.into()]);
    }
    assert_member_equals(network, "Hid.I.w", &w);
    assert_member_equals(network, "Out.I.w", &drop_biases(&v));
}

#[test]
fn the_rbf_net_descends_in_weights_centres_and_widths() {
    let network = &mut build_network(&compile_predefined("rbf"), &[10, 6, 3]);
    let mut centres = initialise_centres(network, false);
    let mut sharpness = vec![1.0 / 9.0; 6];
    let mut v = vec![vec![0.0; 7]; 3];
    call_procedure(network, "Set_Widths", &[3.into()]);
    for (x, t) in (0..50).map(|n| (generate_pattern(INPUTS, n), generate_pattern(3, n))) {
        let squares: Vec<f64> = centres.iter().map(|centre| squared_distance(centre, &x)).collect();
        let hidden: Vec<f64> = (0..6).map(|j| f64::exp(-sharpness[j] * squares[j])).collect();
        for (j, hidden_error) in
            learn_outputs(&mut v, &hidden, &t, 0.1 / (1.0 + dot(&hidden, &hidden))).into_iter().enumerate()
        {
            let step = 0.025 * hidden[j] * hidden_error * sharpness[j];
            move_towards(&mut centres[j], 2.0 * step, &x);
            sharpness[j] -= (step * squares[j]).clamp(-sharpness[j], sharpness[j]) / 8.0;
        }
        call_procedure(network, "Learn", &[x.into(), t.into()]);
    }
    assert_member_equals(network, "Hid.I.centre", &centres);
    assert_member_equals(network, "Hid.sharpness", &[sharpness]);
    assert_member_equals(network, "Out.I.w", &drop_biases(&v));
}

#[test]
fn the_map_updates_the_winner_and_its_neighbours() {
    let network = &mut build_network(&compile_predefined("kohonen"), &[10, 2, 3]);
    let mut centres = initialise_centres(network, false);
    for x in (0..50).map(|n| generate_pattern(INPUTS, n)) {
        let winner = find_nearest(&centres, &x);
        for (node, centre) in centres.iter_mut().enumerate() {
            let grid_distance = (node / 3).abs_diff(winner / 3).pow(2) + (node % 3).abs_diff(winner % 3).pow(2);
            move_towards(centre, 0.1 * (grid_distance as f64 / -2.0).exp(), &x);
        }
        call_procedure(network, "Learn", &[x.into()]);
    }
    assert_member_equals(network, "Map.I.centre", &centres);
}

#[test]
fn lvq_attracts_the_right_class_and_repels_the_wrong_one() {
    let network = &mut build_network(&compile_predefined("lvq"), &[10, 6]);
    let mut centres = initialise_centres(network, true);
    for (x, class) in (0..50).map(|n| (generate_pattern(INPUTS, n), n % 2)) {
        let winner = find_nearest(&centres, &x);
        move_towards(&mut centres[winner], if winner % 2 == class { 0.05 } else { -0.05 }, &x);
        call_procedure(network, "Learn", &[x.into(), (class as i32).into()]);
    }
    assert_member_equals(network, "Book.I.centre", &centres);
}

#[test]
fn hopfield_weights_are_the_sum_of_outer_products() {
    let network = &mut build_network(&compile_predefined("hopfield"), &[10]);
    let weight = |a: usize, b: usize| {
        (0..3).map(|n| (generate_pattern(INPUTS, n)[a] * generate_pattern(INPUTS, n)[b]).signum()).sum()
    };
    (0..3).for_each(|n| drop(call_procedure(network, "Store", &[generate_pattern(INPUTS, n).into()])));
    let weights: Vec<Vec<f64>> = (0..10).map(|a| (0..10).filter(|&b| b != a).map(|b| weight(a, b)).collect()).collect();
    assert_member_equals(network, "Net.P.w", &weights);
}

#[test]
fn ojas_rule_is_hebbs_with_a_decay() {
    let network = &mut build_network(&compile_predefined("oja"), &[10]);
    let mut w = read_rows(network, "Out.I.w").remove(0);
    for x in (0..50).map(|n| generate_pattern(INPUTS, n)) {
        let y = dot(&w, &x);
        w = w.iter().zip(&x).map(|(w, x)| w + 0.01 * (y * x - y * y * w)).collect();
        call_procedure(network, "Learn", &[x.into()]);
    }
    assert_member_equals(network, "Out.I.w", &[w]);
}
