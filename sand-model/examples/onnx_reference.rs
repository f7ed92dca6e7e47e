//! Serves the ONNX Runtime tests with exports and with the float reference.
//!
//! `onnx_reference export DIR` writes sample models as `NAME.onnx` and `NAME.sand`.
//! `onnx_reference evaluate MODEL` reads rows of features as JSON, with null for NaN, and prints their results.

#[path = "../tests/model/samples.rs"]
mod samples;

use std::error::Error;
use std::path::Path;

use sand_model::Model;
use serde_json::json;

fn export(directory: &Path) -> Result<(), Box<dyn Error>> {
    for (name, model) in samples::build_all() {
        model.save(directory.join(name).with_extension("sand"))?;
        model.save_onnx(directory.join(name).with_extension("onnx"))?;
    }
    Ok(())
}

fn evaluate(path: &Path) -> Result<(), Box<dyn Error>> {
    let model = Model::load(path)?;
    let mut outputs = Vec::new();
    let mut labels = Vec::new();
    for row in serde_json::from_reader::<_, Vec<Vec<Option<f32>>>>(std::io::stdin().lock())? {
        let mut pattern: Vec<f32> = row.iter().map(|value| value.unwrap_or(f32::NAN)).collect();
        model.fill_missing(&mut pattern);
        outputs.push(model.evaluate(&pattern));
        labels.extend(model.label(&model.net().evaluate(&pattern)));
    }
    println!("{}", json!({ "outputs": outputs, "labels": labels }));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [verb, path] if verb == "export" => export(path.as_ref()),
        [verb, path] if verb == "evaluate" => evaluate(path.as_ref()),
        _ => Err("usage: onnx_reference export DIR | evaluate MODEL".into()),
    }
}
