//! Describes the datapath's activity in one cycle as text.

use std::io::{self, Write};

use sand_rtl_model::{Datapath, Sequencer, State, SumStage, ValueStage, Writer};
use sand_spec::LayerFlags;
use sand_spec::normaliser::output_word;

/// Writes the sequencer's activity, followed by that of each later pipeline stage that holds a valid value.
pub(crate) fn write_events(writer: &mut impl Write, datapath: &Datapath) -> io::Result<()> {
    let Sequencer { state, job, layer, input, phase, stall, .. } = &datapath.sequencer;
    let pattern = datapath.sequencer.pattern + phase;
    match state {
        State::Idle => write!(writer, "idle"),
        State::Fetch => write!(writer, "fetch descriptor {}", job.first_layer),
        State::Start => write!(writer, "start {} units of {} inputs", layer.units, layer.inputs),
        State::Stream if pattern < job.patterns => write!(writer, "send input {input} of pattern {pattern}"),
        State::Stream => write!(writer, "send input {input} of no pattern"),
        State::Stall => write!(writer, "stall for the read-out, {stall} left"),
        State::Drain => write!(writer, "drain"),
    }?;
    let SumStage { tag, sum, .. } = datapath.lane.sum;
    if tag.valid {
        let quantity = if layer.has(LayerFlags::DISTANCE) { "squared distance" } else { "sum" };
        write!(writer, "; unit {} of pattern {} has {quantity} {sum}", tag.unit, tag.pattern)?;
    }
    let ValueStage { tag, value } = datapath.lane.value;
    if tag.valid && !layer.has(LayerFlags::WINNER) {
        write!(writer, "; unit {} of pattern {} has value {value}", tag.unit, tag.pattern)?;
    }
    if let Some(word) = get_written_word(datapath) {
        let Writer { address, step, .. } = datapath.writer;
        write!(writer, "; write {} {word} at {address}", if step == 1 { "exponent" } else { "word" })?;
    }
    Ok(())
}

/// Returns the word that is written to memory in this cycle, after rounding, if there is one.
pub(crate) fn get_written_word(datapath: &Datapath) -> Option<i32> {
    let Writer { valid, is_wide, value, shift, .. } = datapath.writer;
    valid.then(|| if is_wide { output_word(&datapath.sequencer.layer, value, shift).0.into() } else { value })
}
