//! The writer: follows the lane a group behind, and puts each pattern's exponent and words into activity memory.

use sand_spec::cut::PatternScale;
use sand_spec::normaliser::{output_exponent, output_shift, output_word};
use sand_spec::registers::Counters;
use sand_spec::{LayerFlags, Winner};

use crate::address::locate;
use crate::{Memories, PatternState, Sequencer, State, Tag};

/// The writer's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Writer {
    /// The patterns whose values are all in the wide buffer.
    pub ready: u32,
    /// The pattern being read.
    pub pattern: u32,
    /// Zero for its exponent, then one more than the word's index.
    pub step: u32,
    /// The pattern's right shift, from the normaliser.
    pub shift: i32,
    /// `value` is written in this cycle.
    pub valid: bool,
    /// `value` is from the wide buffer and is shifted first; otherwise it is a word already.
    pub is_wide: bool,
    /// It is the layer's last word.
    pub ends_layer: bool,
    /// Its address in activity memory.
    pub address: u32,
    /// The value to write, in 32 bits.
    pub value: i32,
}

impl Writer {
    /// One cycle. `arriving` tags the value that enters the wide buffer in this cycle.
    #[inline(always)]
    pub(crate) fn tick(
        &mut self,
        sequencer: &Sequencer,
        arriving: &Tag,
        memories: &mut Memories,
        wide: &[i32],
        patterns: &[PatternState],
        counters: &mut Counters,
    ) {
        let Sequencer { layer, job, state, .. } = sequencer;
        if self.valid {
            let (word, saturated) =
                if self.is_wide { output_word(layer, self.value, self.shift) } else { (self.value as i16, false) };
            memories.activities[self.address as usize] = word;
            counters.saturations += u64::from(saturated);
        }
        self.valid = self.pattern < self.ready;
        self.ends_layer = false;
        if self.valid {
            self.read(sequencer, wide, &patterns[self.pattern as usize], counters);
        }
        if *state == State::Start {
            self.ready = 0;
            self.pattern = 0;
        } else if arriving.ends_group && layer.is_last_part() {
            self.ready = job.patterns.min(u32::from(arriving.pattern) + 1);
        }
    }

    #[inline(always)]
    fn read(&mut self, sequencer: &Sequencer, wide: &[i32], state: &PatternState, counters: &mut Counters) {
        let Sequencer { layer, job, .. } = sequencer;
        let width = layer.output_width();
        let is_winner = layer.has(LayerFlags::WINNER);
        let (exponent, word) =
            locate(job.layout, layer.output, width as u32, self.pattern, self.step.saturating_sub(1));
        self.address = if self.step == 0 { exponent } else { word } as u32;
        self.is_wide = self.step > 0 && !is_winner;
        self.value = match self.step.checked_sub(1) {
            None if is_winner => state.exponent.into(),
            None => {
                let lift = PatternScale::new(layer, state.exponent).lift;
                self.shift = output_shift(layer, state.magnitude, lift);
                let (exponent, saturated) = output_exponent(layer, lift, self.shift);
                counters.saturations += u64::from(saturated);
                exponent.into()
            }
            Some(index) => {
                if is_winner {
                    Winner::to_words(state.winner)[index as usize].into()
                } else {
                    wide[(self.pattern * layer.outputs + index) as usize]
                }
            }
        };
        self.step += 1;
        if self.step as usize > width {
            self.step = 0;
            self.pattern += 1;
            self.ends_layer = self.pattern == job.patterns;
        }
    }
}
