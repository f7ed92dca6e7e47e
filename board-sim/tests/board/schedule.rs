//! The cycle engine against the schedule that the MiND paper describes.

use board_sim::{Datapath, Engine, Isa, Observed};
use sand_rtl_model::{Chips, Sequencer, State, lane};
use sand_spec::{BoardConfig, Bus, Cycles, Layout};

use crate::host::{open, start_job};
use crate::jobs::Case;

/// The sequencer and the chips in every cycle, from the first in which an address is sent.
fn record_cycles(case: &Case, chips: u32) -> Vec<(Sequencer, Chips)> {
    let mut cycles = Vec::new();
    let observer = |_, datapath: &Datapath| cycles.push((datapath.sequencer, datapath.chips));
    let mut bus = Observed::new(open(BoardConfig::with_chips(chips), Engine::Cycle, Isa::best()), observer);
    case.upload(&mut bus);
    start_job(&mut bus, &case.job);
    bus.wait(Cycles::MAX).unwrap();
    cycles.into_iter().skip_while(|(sequencer, _)| sequencer.state != State::Stream).collect()
}

#[test]
fn one_chip_follows_the_papers_schedule_cycle_by_cycle() {
    const INPUTS: usize = 6;
    let weight = |unit: usize, input: usize| (100 * (unit + 1) + input) as i16;
    let activation = |pattern: usize, input: usize| (10 * (pattern + 1) + input) as i16;
    let mut case = Case::plain(INPUTS, 4, 4);
    for (index, input) in (0..4).flat_map(|index| (0..INPUTS).map(move |input| (index, input))) {
        case.weights[32 * index + input] = weight(index, input);
        case.activities[Layout::Rows.word_offset(INPUTS, index, input)] = activation(index, input);
    }
    let cycles = record_cycles(&case, 1);

    for step in 0..4 * INPUTS {
        let input = step / 4;
        let phase = step % 4;
        // Every cycle, one weight and one activation are transferred, with no gap.
        let buses = cycles[1 + step].0.buses;
        assert_eq!((buses.weight[0], buses.activation), (weight(phase, input), activation(phase, input)));
        for pe in 0..4 {
            // The activation reaches each PE a cycle after the one before, and meets a weight held for four cycles.
            let chips = &cycles[2 + step + pe].1;
            assert_eq!(chips.activation[lane(0, pe)], activation(phase, input));
            assert_eq!(chips.weight[lane(0, pe)], weight(pe, input));
            // So four PEs make sixteen products in four cycles.
            let product = cycles[4 + step + pe].1.product[lane(0, pe)];
            assert_eq!(product, i64::from(weight(pe, input)) * i64::from(activation(phase, input)));
        }
    }
    for (pe, pattern) in (0..4).flat_map(|pe| (0..4).map(move |pattern| (pe, pattern))) {
        let sum: i32 =
            (0..INPUTS).map(|input| i32::from(weight(pe, input)) * i32::from(activation(pattern, input))).sum();
        let ready = 4 * INPUTS + 1 + pe + pattern;
        assert_eq!([ready - 1, ready].map(|cycle| cycles[cycle].1.result_of(0, pe, pattern)), [0, sum.into()]);
    }
}

#[test]
fn a_layer_with_few_inputs_stalls_until_its_results_have_left() {
    // Three inputs take 12 cycles, but the 32 results of two chips take 32 to leave.
    let states: Vec<State> =
        record_cycles(&Case::plain(3, 16, 8), 2).iter().map(|(sequencer, _)| sequencer.state).collect();
    let runs: Vec<(State, usize)> = states.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    let stream = (State::Stream, 12);
    let stall = (State::Stall, 20);
    assert_eq!(runs[..7], [stream, stall, stream, stall, stream, stall, stream]);
    assert_eq!((runs[7].0, runs.len()), (State::Drain, 8));
    assert!(record_cycles(&Case::plain(8, 16, 8), 2).iter().all(|(sequencer, _)| sequencer.state != State::Stall));
}
