//! Copies the senders' signals into an input vector.

use std::ops::Range;

use super::state::State;
use super::wiring::{SamplingPlan, SignalSource, encode_peer};
use crate::lowered::{FieldId, LoweredProgram, PortId, Role};

impl SamplingPlan {
    fn new(program: &LoweredProgram, state: &State, input: FieldId, port: PortId) -> Self {
        let wiring = &state.wirings[port];
        let senders = &program.fields[input].sources;
        let is_fanout = |signal: FieldId| program.fields[signal].role == Role::Fanout;
        let first = wiring.rows().next().unwrap_or_default();
        let is_shareable =
            |&(peer, signal): &(PortId, FieldId)| is_fanout(signal) || first.iter().all(|end| end >> 32 != peer as u64);
        let is_shared = senders.iter().all(is_shareable) && wiring.rows().all(|row| row == first);
        let units = wiring.row_starts.len() - 1;
        let sampled_unit_count = if is_shared { units.min(1) } else { units };
        let build_source = |&(peer, signal): &(PortId, FieldId)| {
            let connections =
                (0..sampled_unit_count).flat_map(|unit| wiring.row_range(unit).map(move |index| (unit, index)));
            let index_pairs = connections.filter(|&(_, index)| wiring.peers[index] >> 32 == peer as u64).filter_map(
                |(unit, index)| {
                    let sender = wiring.peers[index] as u32 as usize;
                    let source_index = if is_fanout(signal) {
                        sender
                    } else {
                        state.wirings[peer].find_connection(sender, encode_peer(port, unit))?
                    };
                    (source_index < state.values[signal].len()).then_some((index as u32, source_index as u32))
                },
            );
            SignalSource { signal, index_pairs: index_pairs.collect() }
        };
        let sources: Vec<SignalSource> =
            senders.iter().map(build_source).filter(|sources| !sources.index_pairs.is_empty()).collect();
        let whole_signal = |source_index: &dyn Fn(usize) -> usize| match &sources[..] {
            [SignalSource { signal, index_pairs }]
                if [wiring.row_starts[sampled_unit_count], state.values[*signal].len()] == [index_pairs.len(); 2] =>
            {
                index_pairs.iter().all(|index| index.1 as usize == source_index(index.0 as usize)).then_some(*signal)
            }
            _ => None,
        };
        let copied_signal = whole_signal(&|index| index).filter(|_| is_shared);
        let width = wiring.width.filter(|_| !is_shared);
        let transposed_signal = width.and_then(|width| whole_signal(&|index| index % width * units + index / width));
        Self { is_shared, sources, copied_signal, transposed_signal }
    }
}

impl State {
    pub(super) fn get_sampling_plan(&mut self, program: &LoweredProgram, input: FieldId) -> &SamplingPlan {
        if self.sampling_plans[input].is_none() {
            let port = program.get_port(input);
            let plan = SamplingPlan::new(program, self, input, port);
            let wiring = &self.wirings[port];
            self.values[input] = vec![0.0; wiring.width.filter(|_| plan.is_shared).unwrap_or(wiring.peers.len())];
            self.sampling_plans[input] = Some(plan);
        }
        self.sampling_plans[input].as_ref().expect("it has just been made")
    }

    /// Copies the senders' signals into `input` for `units`, and returns the number of elements copied.
    pub fn sample_input(&mut self, program: &LoweredProgram, input: FieldId, units: Range<usize>) -> usize {
        self.get_sampling_plan(program, input);
        let (Some(plan), starts) = (&self.sampling_plans[input], &self.wirings[program.get_port(input)].row_starts)
        else {
            return 0;
        };
        let mut input_values = std::mem::take(&mut self.values[input]);
        let index_range = if plan.is_shared { 0..input_values.len() } else { starts[units.start]..starts[units.end] };
        if let Some(signal) = plan.copied_signal {
            input_values.copy_from_slice(&self.values[signal]);
        } else {
            for SignalSource { signal, index_pairs } in &plan.sources {
                let before = |limit: usize| index_pairs.partition_point(|index| (index.0 as usize) < limit);
                let source_index = &self.values[*signal];
                for &(index, source) in &index_pairs[before(index_range.start)..before(index_range.end)] {
                    input_values[index as usize] = source_index[source as usize];
                }
            }
        }
        self.values[input] = input_values;
        index_range.len()
    }
}
