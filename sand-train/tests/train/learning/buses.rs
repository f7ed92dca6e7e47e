//! Training on a bus other than the built-in emulated board.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sand_driver::{Board, BoardOptions, DeviceFactory, Isa};
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, Line, RegisterOffset};
use sand_train::Family;
use sand_train::backprop::Batch;
use sand_train::split::Split;

use super::*;

/// Forwards to an emulated board, and disconnects after `max_write_count` register writes over all boards.
struct CountingBus {
    board: Board,
    write_count: Arc<AtomicUsize>,
    max_write_count: usize,
}

impl Bus for CountingBus {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        Bus::read_config(&mut self.board, offset)
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        Bus::write_config(&mut self.board, offset, value)
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        Bus::read(&mut self.board, offset)
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        if self.write_count.fetch_add(1, Ordering::Relaxed) >= self.max_write_count {
            return Err(BusError::Disconnected);
        }
        Bus::write(&mut self.board, offset, value)
    }

    fn host_memory(&mut self) -> &mut [Line] {
        self.board.host_memory()
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        Bus::wait(&mut self.board, limit)
    }
}

/// Trains on [`CountingBus`]es, and returns the outcome and the number of register writes.
fn train_on_counting_bus(
    recipe: &Recipe,
    split: Split,
    max_write_count: usize,
) -> (Result<Trained, TrainError>, usize) {
    let write_count = Arc::new(AtomicUsize::new(0));
    let counter = write_count.clone();
    let devices = DeviceFactory::external(Isa::best(), move || {
        Ok(CountingBus { board: Board::new(&BoardOptions::default())?, write_count: counter.clone(), max_write_count })
    });
    let context = Context { devices: devices.unwrap(), split, ..Context::default() };
    let dataset = generate_waveform(200);
    let training = Training::new(&TrainingSet::whole(&dataset), recipe, &Threads::new(2).unwrap(), &context);
    (training.and_then(Training::run), write_count.load(Ordering::Relaxed))
}

#[test]
fn every_net_trains_to_the_same_model_on_a_wrapping_bus_and_reports_a_bus_that_fails() {
    for (net, batch, split) in [
        (Family::Mlp, Batch::Rows(16), Split::Batch),
        (Family::Mlp, Batch::Rows(16), Split::Layer),
        (Family::Rbf, Batch::All, Split::Batch),
        (Family::Kohonen, Batch::Rows(1), Split::Batch),
    ] {
        let recipe =
            Recipe { net: Some(net), hidden: Some(vec![6]), batch: Some(batch), epochs: Some(3), ..Recipe::default() };
        let (outcome, write_count) = train_on_counting_bus(&recipe, split, usize::MAX);
        assert_eq!(outcome.unwrap().model, train(&generate_waveform(200), &recipe).unwrap().model);
        for max_write_count in [write_count / 3, 2 * write_count / 3] {
            let error = train_on_counting_bus(&recipe, split, max_write_count).0.unwrap_err();
            assert!(
                matches!(error, TrainError::Driver(_)) && error.to_string().contains("disconnected"),
                "{net}: {error}"
            );
        }
    }
}
