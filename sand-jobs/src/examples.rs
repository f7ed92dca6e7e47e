//! The built-in example files.

use std::borrow::Cow;
use std::f64::consts::TAU;

/// An ONNX model that classifies handwritten digits.
pub(crate) const DIGITS_MODEL: &[u8] = include_bytes!("../demo/digits.onnx");
/// A test set for that model, as CSV.
pub(crate) const DIGITS_TABLE: &[u8] = include_bytes!("../demo/digits.csv");

/// The number of rows in a generated table.
const GENERATED_ROW_COUNT: usize = 900;
/// The inverse powers of the plastic number, whose multiples form a low-discrepancy sequence in the unit square.
const SEQUENCE_STEPS: [f64; 2] = [0.754_877_666_2, 0.569_840_291];

/// Returns the content of the example file called `name`, if there is one.
pub fn get_example(name: &str) -> Option<Cow<'static, [u8]>> {
    match name {
        "digits.onnx" => Some(DIGITS_MODEL.into()),
        "digits.csv" => Some(DIGITS_TABLE.into()),
        "spirals.csv" => Some(generate_table("x,y,arm", format_spiral_row).into()),
        "ripple.csv" => Some(generate_table("x,y,height", format_ripple_row).into()),
        _ => None,
    }
}

/// `format_row` receives the row's index and a point in the unit square.
fn generate_table(header: &str, format_row: fn(usize, [f64; 2]) -> String) -> Vec<u8> {
    let get_point = |row: usize| SEQUENCE_STEPS.map(|step| (0.5 + step * row as f64).fract());
    let rows = (0..GENERATED_ROW_COUNT).map(|row| format_row(row, get_point(row)));
    [header.to_owned()].into_iter().chain(rows).flat_map(|line| (line + "\n").into_bytes()).collect()
}

fn format_spiral_row(row: usize, point: [f64; 2]) -> String {
    let arm = row % 3;
    let radius = 0.1 + 0.9 * point[0].sqrt();
    let angle = TAU * (radius + (arm as f64 + 0.7 * point[1]) / 3.0);
    format!("{:.4},{:.4},{}", radius * libm::cos(angle), radius * libm::sin(angle), ["first", "second", "third"][arm])
}

fn format_ripple_row(_row: usize, point: [f64; 2]) -> String {
    let [x, y] = point.map(|coordinate| 2.0 * coordinate - 1.0);
    let radius = libm::hypot(x, y);
    format!("{x:.4},{y:.4},{:.4}", libm::cos(TAU * radius) * libm::exp(-radius))
}
