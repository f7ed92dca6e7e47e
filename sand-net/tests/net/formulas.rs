//! Building, checking, naming and storing formulas.

use sand_net::{Activation, Binary, Formula, FormulaError, MAX_STEPS, Step, Term, Unary};

fn z() -> Term {
    Term::input()
}

fn activation(term: Term) -> Activation {
    term.try_into().unwrap()
}

#[test]
fn gelu_has_the_value_of_the_normal_table() {
    let gelu = activation(z() * 0.5 * ((z() / 2_f64.sqrt()).unary(Unary::Erf) + 1.0));
    assert!((gelu.evaluate(1.0) - 0.841_344_746).abs() < 1e-9);
    assert!((gelu.evaluate(-2.0) + 2.0 * 0.022_750_132).abs() < 1e-9);
    assert_eq!(gelu.name(), "gelu");
}

#[test]
fn plain_functions_get_their_plain_variants() {
    for plain in [Activation::Identity, Activation::Relu, Activation::Sigmoid, Activation::Tanh] {
        assert_eq!(activation(Term::from(&plain)), plain);
    }
    assert_eq!(activation(Term::from(0.0).binary(Binary::Max, z())), Activation::Relu);
}

#[test]
fn a_name_follows_from_the_values_however_they_are_written() {
    assert_eq!(activation(z().binary(Binary::Max, z() * 0.2)).name(), "leaky_relu");
    assert_eq!(activation(z().binary(Binary::Less, 0.0).select(z() * 0.01, z())).name(), "leaky_relu");
    assert_eq!(activation(z() / ((z() * -1.0).unary(Unary::Exp) + 1.0)).name(), "silu");
    assert_eq!(activation(z().clip(0.0, 6.0)).name(), "relu6");
    assert_eq!(activation(z() * (z() * 1.1).unary(Unary::Sigmoid)).name(), "formula");
}

#[test]
fn softplus_and_sigmoid_hold_far_from_zero() {
    assert_eq!([-1e3, 1e3].map(|z| Unary::Softplus.evaluate(z)), [0.0, 1e3]);
    assert_eq!([-1e3, 1e3].map(|z| Unary::Sigmoid.evaluate(z)), [0.0, 1.0]);
}

#[test]
fn terms_compose_and_decompose() {
    let square = z() * z();
    let whole = (z() + 1.0).then(&square);
    assert_eq!(activation(whole.clone()).evaluate(2.0), 9.0);
    assert_eq!((whole.up_to(2), whole.after(2)), (z() + 1.0, Some(square)));
    assert_eq!(((z() + 1.0) * z()).after(2), None);
}

#[test]
fn the_longest_formula_runs_and_a_longer_one_is_refused() {
    let count_up = |steps: usize| (2..steps).fold(z(), |term, _| term + 1.0);
    assert_eq!(activation(count_up(MAX_STEPS)).evaluate(2.0), MAX_STEPS as f64);
    assert_eq!(Activation::try_from(count_up(MAX_STEPS + 1)), Err(FormulaError::Length(MAX_STEPS + 1)));
}

#[test]
fn a_constant_must_be_finite() {
    assert_eq!(Formula::new(vec![Step::Constant(f64::INFINITY)]), Err(FormulaError::NotFinite(f64::INFINITY)));
}

#[test]
fn a_stored_formula_is_checked_when_it_is_read() {
    let read = |steps: &str| serde_json::from_str::<Formula>(&format!(r#"{{"steps":[{steps}]}}"#));
    assert_eq!(read(r#""input",{"constant":3.0},{"binary":["pow",0,1]}"#).unwrap().evaluate(2.0), 8.0);
    assert!(read("").unwrap_err().to_string().contains("0 steps"));
    assert!(read(r#""input",{"unary":["exp",1]}"#).unwrap_err().to_string().contains("does not come before"));
}
