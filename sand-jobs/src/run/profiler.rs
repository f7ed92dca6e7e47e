//! Counts each layer's cycles by observing the sequencer's state on the cycle engine.

use board_sim::{Datapath, Observer};
use sand_driver::LayerCycles;
use sand_rtl_model::{Sequencer, State};
use sand_spec::{GROUP_PATTERNS, PASS_INPUTS};

/// An observer for a board that runs one net, chunk after chunk.
pub(super) struct LayerProfiler {
    /// `padding` holds all streaming cycles here, since a register does not tell useful work from zeros.
    layers: Vec<LayerCycles>,
    /// The layer of each descriptor in a chunk, in the order of execution.
    descriptor_layers: Vec<usize>,
    /// The index in `descriptor_layers` of the next descriptor.
    next_descriptor: usize,
    layer_index: usize,
    /// Whether the latest descriptor is the last part of its layer. The other parts are followed by a reload.
    is_last_part: bool,
    /// Cycles spent fetching a descriptor, which are attributed once it is complete.
    fetch_cycles: u64,
    /// The cycle at which the current pass was first seen streaming.
    stream_start: Option<u64>,
    next_observed_cycle: u64,
}

impl LayerProfiler {
    /// `descriptor_layers` comes from [`Program::list_descriptor_layers`](sand_driver::Program::list_descriptor_layers).
    pub fn new(descriptor_layers: Vec<usize>) -> Self {
        Self {
            layers: vec![LayerCycles::default(); descriptor_layers.last().map_or(0, |&layer| layer + 1)],
            descriptor_layers,
            next_descriptor: 0,
            layer_index: 0,
            is_last_part: true,
            fetch_cycles: 0,
            stream_start: None,
            next_observed_cycle: 0,
        }
    }

    fn add_overhead(&mut self, cycles: u64) {
        let layer = &mut self.layers[self.layer_index];
        *(if self.is_last_part { &mut layer.fill_and_drain } else { &mut layer.reloads }) += cycles;
    }
}

impl Observer for LayerProfiler {
    fn next_of_interest(&self, cycle: u64) -> u64 {
        cycle.max(self.next_observed_cycle)
    }

    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        if let Some(stream_start) = self.stream_start.take() {
            self.layers[self.layer_index].padding += cycle - stream_start;
        }
        let sequencer = &datapath.sequencer;
        match sequencer.state {
            State::Idle => {}
            State::Fetch => self.fetch_cycles += 1,
            State::Start => {
                self.layer_index = self.descriptor_layers[self.next_descriptor];
                self.next_descriptor = (self.next_descriptor + 1) % self.descriptor_layers.len();
                self.is_last_part = sequencer.layer.is_last_part();
                let fetch_cycles = std::mem::take(&mut self.fetch_cycles);
                self.add_overhead(fetch_cycles + 1);
            }
            State::Stream => {
                self.stream_start = Some(cycle);
                self.next_observed_cycle = cycle + count_remaining_pass_cycles(sequencer);
            }
            State::Stall => self.layers[self.layer_index].stalls += 1,
            State::Drain => self.add_overhead(1),
        }
    }
}

/// The state cannot change before a pass ends, so these cycles run unobserved, at full speed.
fn count_remaining_pass_cycles(sequencer: &Sequencer) -> u64 {
    let pass_end = (sequencer.input + 1).next_multiple_of(PASS_INPUTS as u32).min(sequencer.layer.inputs);
    u64::from((pass_end - sequencer.input) * GROUP_PATTERNS as u32 - sequencer.phase)
}

/// Returns each layer's cycles summed over `profilers`. Of the streaming cycles, the useful ones are taken from
/// `predicted`, since they are the net's connections divided by the PE count; the remainder is padding.
pub(super) fn sum_profiles(profilers: &[LayerProfiler], predicted: &[LayerCycles]) -> Vec<LayerCycles> {
    let sum_layer = |(index, predicted): (usize, &LayerCycles)| {
        let sum =
            |field: fn(&LayerCycles) -> u64| profilers.iter().map(|profiler| field(&profiler.layers[index])).sum();
        let streaming: u64 = sum(|layer| layer.padding);
        let useful = predicted.useful.min(streaming);
        LayerCycles {
            useful,
            padding: streaming - useful,
            stalls: sum(|layer| layer.stalls),
            fill_and_drain: sum(|layer| layer.fill_and_drain),
            reloads: sum(|layer| layer.reloads),
        }
    };
    predicted.iter().enumerate().map(sum_layer).collect()
}

#[cfg(test)]
mod tests {
    use board_sim::Observed;
    use sand_driver::{Board, BoardConfig, BoardOptions, Device, Engine, Precision, Program};
    use sand_net::{Activation, Kohonen, Layer, Matrix, Mlp, Net, Rbf};

    use super::*;

    fn build_matrix(row_count: usize, column_count: usize) -> Matrix {
        Matrix::new(row_count, column_count, (0..row_count * column_count).map(|index| (index as f32).sin()).collect())
            .unwrap()
    }

    fn build_mlp(sizes: &[usize], bias: f32) -> Net {
        let build_layer =
            |pair: &[usize]| Layer::new(build_matrix(pair[1], pair[0]), vec![bias; pair[1]], Activation::Relu);
        Mlp::new(sizes.windows(2).map(build_layer).collect::<Result<_, _>>().unwrap()).unwrap().into()
    }

    #[test]
    fn stepped_cycles_equal_the_timing_formula_in_every_category() {
        let rbf = Rbf::new(build_matrix(9, 3), vec![1.0; 9], build_matrix(2, 9), vec![0.0; 2]).unwrap();
        // These cover stalls, several passes, reloads, several words per value and distance layers.
        let nets = [
            build_mlp(&[3, 40, 5], 0.0),
            build_mlp(&[520, 20, 2], 0.0),
            build_mlp(&[4, 8, 8, 1], 1e5),
            rbf.into(),
            Kohonen::new(build_matrix(20, 2)).into(),
        ];
        let config = BoardConfig { weight_words: 2176, activity_words: 8192, ..Default::default() };
        let options = BoardOptions { config, engine: Engine::Cycle, ..Default::default() };
        let mut all_layers = Vec::new();
        for net in nets {
            let program = Program::compile(&net, &Precision::Default).unwrap();
            let pattern_count = program.cost(&config, 0).unwrap().chunk_patterns + 3;
            let expected = program.cost(&config, pattern_count).unwrap().layers;
            let profiler = LayerProfiler::new(program.list_descriptor_layers(&config).unwrap());
            let bus = Observed::new(Board::new(&options).unwrap(), profiler);
            let mut device = Device::open(bus, options.isa).unwrap();
            device.load(&program).unwrap();
            device
                .apply(&vec![0.5; pattern_count * net.inputs()], &mut vec![0.0; pattern_count * net.outputs()])
                .unwrap();
            assert_eq!(sum_profiles(&[device.into_bus().observer], &expected), expected, "{:?}", net.sizes());
            all_layers.extend(expected);
        }
        assert!(all_layers.iter().any(|layer| layer.stalls > 0) && all_layers.iter().any(|layer| layer.reloads > 0));
    }
}
