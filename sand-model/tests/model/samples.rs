//! Seeded models of every kind, with every kind of head.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::{Encoding, InputColumn, NumericTarget, Preprocessor, Target};
use sand_model::{Grid, Head, Model, Norm, Rule, Stage};
use sand_net::{Activation, Binary, Kohonen, Layer, Matrix, Mlp, Rbf, Standardiser, Term, Unary};

const INPUT_COUNT: usize = 5;

/// Numbers from -1 to 1.
pub fn generate_numbers(seed: usize, count: usize) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed as u64);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

pub fn to_strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn generate_matrix(rows: usize, columns: usize) -> Matrix {
    Matrix::new(rows, columns, generate_numbers(rows, rows * columns)).unwrap()
}

fn generate_mlp(hidden: Activation, outputs: usize, last: Activation) -> Mlp {
    let layer = |units, inputs, function| {
        Layer::new(generate_matrix(units, inputs), generate_numbers(0, units), function).unwrap()
    };
    Mlp::new(vec![layer(7, INPUT_COUNT, hidden), layer(outputs, 7, last)]).unwrap()
}

/// A number, a column of three categories, and a number around `offset`.
fn build_preprocessor(offset: f64, target: Option<Target>) -> Preprocessor {
    let column = |name: &str, encoding| InputColumn { name: name.into(), encoding };
    let inputs = vec![
        column("length", Encoding::Numeric { fill: Some(4.5), offset: 5.0, scale: 2.0, valid_range: None }),
        column("colour", Encoding::Nominal { categories: to_strings(&["red", "grün", "=blue"]), fill: Some(1) }),
        column("time", Encoding::Numeric { fill: None, offset, scale: 30.0, valid_range: None }),
    ];
    Preprocessor { inputs, target, table_columns: Vec::new(), notations: Default::default() }
}

fn build_class_target(labels: &[&str]) -> Option<Target> {
    Some(Target::Classes { name: "class".into(), labels: to_strings(labels) })
}

/// The models by name.
pub fn build_all() -> Vec<(&'static str, Model)> {
    use Activation::{Identity, Relu, Sigmoid, Tanh};
    let z = Term::input;
    let gelu = z() * ((z() * 0.5_f64.sqrt()).unary(Unary::Erf) + 1.0) * 0.5;
    let leaky = z().binary(Binary::Less, 0.0).select(z() * 0.1, z());
    let standardiser =
        Standardiser { offsets: generate_numbers(1, INPUT_COUNT), scales: generate_numbers(2, INPUT_COUNT) };
    let price = NumericTarget { name: "price".into(), offset: 2e5, scale: 3e4 };
    let altitude = NumericTarget { name: "altitude".into(), offset: 1e6, scale: 0.01 };
    let rbf =
        Rbf::new(generate_matrix(6, INPUT_COUNT), vec![1.5; 6], generate_matrix(3, 6), generate_numbers(3, 3)).unwrap();
    let map = || Kohonen::new(generate_matrix(6, INPUT_COUNT));
    let far_centres = generate_numbers(4, 6 * INPUT_COUNT).iter().map(|centre| centre + 1e6).collect();
    let with_stages = |stages| Model::new(generate_mlp(Tanh, 3, Sigmoid)).with_head(Head::new(stages));
    let models = [
        ("plain", Ok(Model::new(generate_mlp(Relu, 3, Tanh).with_standardiser(standardiser).unwrap()))),
        ("formulas", Ok(Model::new(generate_mlp(gelu.try_into().unwrap(), 2, leaky.try_into().unwrap())))),
        (
            "classifier",
            Model::trained(
                generate_mlp(Relu, 3, Identity),
                build_preprocessor(9.0, build_class_target(&["a", "b, c", "07"])),
            ),
        ),
        (
            "binary",
            Model::trained(generate_mlp(Tanh, 1, Identity), build_preprocessor(9.0, build_class_target(&["-1", "1"]))),
        ),
        (
            "timestamps",
            Model::trained(
                generate_mlp(Relu, 1, Identity),
                build_preprocessor(1.7e9, Some(Target::Numeric { columns: vec![price] })),
            ),
        ),
        (
            "large_offset",
            Model::trained(
                generate_mlp(Relu, 1, Identity),
                build_preprocessor(9.0, Some(Target::Numeric { columns: vec![altitude] })),
            ),
        ),
        ("threshold", Model::new(generate_mlp(Tanh, 1, Sigmoid)).with_labels(to_strings(&["no", "yes"]))),
        (
            "imputed",
            Model::new(generate_mlp(Relu, 2, Identity)).with_fills(vec![Some(0.5), None, None, Some(-2.0), None]),
        ),
        ("log_softmax", with_stages(vec![Stage::SubtractLargest, Stage::LogSoftmax])),
        ("sum", with_stages(vec![Stage::Normalise(Norm::Sum)])),
        ("uniform", with_stages(vec![Stage::NormaliseOrUniform { norm: Norm::Sum, width: 3 }])),
        ("l1", with_stages(vec![Stage::Normalise(Norm::L1)])),
        ("l2", with_stages(vec![Stage::Normalise(Norm::L2)])),
        ("max", with_stages(vec![Stage::Normalise(Norm::Max)])),
        ("rbf", Model::trained(rbf, build_preprocessor(9.0, build_class_target(&["x", "y", "z"])))),
        (
            "kohonen",
            Model::trained(map(), build_preprocessor(9.0, None))
                .and_then(|map| map.with_grid(Grid { rows: 2, columns: 3 })),
        ),
        ("kohonen_far", Ok(Model::new(Kohonen::new(Matrix::new(6, INPUT_COUNT, far_centres).unwrap())))),
        (
            "kohonen_labelled",
            Model::new(map()).with_decision(Rule::ByNode(vec![1, 0, 0, 1, 1, 0]).into(), Some(to_strings(&["p", "q"]))),
        ),
    ];
    models.into_iter().map(|(name, model)| (name, model.unwrap())).collect()
}
