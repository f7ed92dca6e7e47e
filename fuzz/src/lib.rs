//! What must hold for any bytes. Each function panics if it does not, and tells whether the bytes were accepted.
//!
//! `targets/` gives these to cargo-fuzz, and `tests/quick.rs` to seeded damage of the same `seeds/`.

mod board;
mod guest;

use std::io::Cursor;

pub use board::board;
pub use guest::guest;
use sand_cluster::wire::{Address, Assembler, Message, frames};
use sand_connect::{Network, Options, Program, Simulator, Source, Type, Value};
use sand_data::{BindOptions, Binder, DataError, Dataset, ModelInputs, Reader, Table};
use sand_driver::{BoardOptions, Device, Precision};
use sand_model::Model;
use sand_train::{backprop, cv, distance};

/// A table that is accepted gives finite features, for training and again for running.
pub fn table(bytes: &[u8]) -> bool {
    let reader = || Reader::from_stream("t", Cursor::new(bytes.to_vec()), &Default::default());
    let train_and_run = || -> Result<(), DataError> {
        let dataset = Dataset::new(Table::load(reader()?, |_| {})?, &Default::default())?;
        let preprocessor = dataset.fit(dataset.rows())?;
        assert!(dataset.transform(&preprocessor, dataset.rows())?.features.iter().all(|feature| feature.is_finite()));
        let mut binder = Binder::new(reader()?, ModelInputs::Fitted(&preprocessor), &BindOptions::default())?;
        while let Some(batch) = binder.next_batch()? {
            assert_eq!(batch.features.len(), batch.row_count() * preprocessor.width());
        }
        Ok(())
    };
    train_and_run().inspect_err(|error| assert_eq!(error.file.as_deref(), Some("t"))).is_ok()
}

/// A model that is accepted can be saved, read back and exported, and runs on the board or is refused by it.
pub fn model(bytes: &[u8]) -> bool {
    let Ok(model) = Model::from_bytes(bytes) else { return false };
    let saved = model.to_bytes().expect("an accepted model can be saved");
    assert!(Model::from_bytes(&saved).expect("a saved model opens").to_bytes().is_ok_and(|again| again == saved));
    assert!(!model.to_onnx().is_empty());
    let pattern = vec![0.5; model.input_count()];
    assert_eq!(model.evaluate(&pattern).len(), model.output_count());
    let run = || {
        let mut device = Device::emulated(&BoardOptions::default())?;
        device.load(&sand_driver::Program::compile(model.net(), &Precision::Default)?)?;
        let mut results = vec![0.0; model.net().outputs()];
        device.apply(&pattern, &mut results).map(|_| results)
    };
    if let Ok(results) = run() {
        assert!(!results.iter().any(|result| result.is_nan()));
        model.label(&results);
    }
    true
}

/// FANN has a file for nets and one for data.
pub fn fann(bytes: &[u8]) -> bool {
    model(bytes) | table(bytes)
}

/// A program that is accepted can be emitted, built and called. Its run script, if any, follows a form feed.
pub fn connect(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let (source, script) = text.split_once('\x0c').unwrap_or((&text, ""));
    let program = match Program::compile(Source::new("f.connect", source)) {
        Ok(program) => program,
        Err(error) => {
            assert!(!error.to_string().is_empty());
            return false;
        }
    };
    assert!(!program.emit(true).is_empty());
    let _ =
        Simulator::compile(Source::new("f.connect", source), Source::new("f.run", script)).map_err(|e| e.to_string());
    let (outline, options) = (program.outline(), Options { step_limit: 20_000, ..Options::default() });
    let arguments =
        |parameters: &[sand_connect::Variable]| parameters.iter().map(|it| sample(it.ty)).collect::<Vec<_>>();
    if let Ok(mut network) = Network::new(&program, &arguments(&outline.parameters), &options) {
        for procedure in &outline.procedures {
            let _ = network.call(&procedure.name, &arguments(&procedure.parameters)).map_err(|e| e.to_string());
        }
        assert!(Network::load(&program, &network.save(), &options).is_ok());
    }
    true
}

fn sample(ty: Type) -> Value {
    match ty {
        Type::Vector => [0.5, -1.0, 2.0].into(),
        Type::Bool => true.into(),
        _ => 3.into(),
    }
}

/// A message that is accepted survives framing. A job's set-up in it is refused, or gives a job that can start.
pub fn message(bytes: &[u8]) -> bool {
    let mut assembler = Assembler::default();
    let _ = assembler.accept(bytes);
    let Ok(message) = Message::decode(bytes) else { return false };
    let mut whole = None;
    for frame in frames(Address(1), 1, &message, 200) {
        whole = assembler.accept(&frame).expect("its own frames are sound").map(|(_, bytes)| bytes.into_owned());
    }
    assert_eq!(Message::decode(&whole.expect("the last frame ends it")).as_ref(), Ok(&message));
    if let Message::Chunk { bytes: setup, .. } = message {
        for kind in [backprop::JOB_KIND, distance::JOB_KIND, cv::JOB_KIND] {
            if let Ok(job) = sand_jobs::hosts::build_job(kind, setup, &Default::default()) {
                let _ = (job.validate_result(0, &setup.into()), job.create_worker());
            }
        }
    }
    true
}
