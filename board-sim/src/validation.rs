//! Checks a command's layer descriptors before any of them runs, and adds up their timing.

use sand_spec::registers::Counters;
use sand_spec::timing::LayerTiming;
use sand_spec::{BoardConfig, Fault, Job, LayerDescriptor, Layout};

use crate::memory::Memories;

/// What the next part of an unfinished layer must look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Continuation {
    flags: u16,
    outputs: u32,
    first_unit: u32,
    patterns: u32,
    layout: Layout,
}

impl Continuation {
    fn new(layer: &LayerDescriptor, first_unit: u32, job: &Job) -> Self {
        Self { flags: layer.flags, outputs: layer.outputs, first_unit, patterns: job.patterns, layout: job.layout }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Validator {
    unfinished: Option<Continuation>,
    /// The last command and memory revision, if that command depended on no other: a repeat needs no new check.
    accepted: Option<(Job, u64)>,
    /// The cycles and busy cycles of the last command that passed.
    pub timing: Counters,
}

impl Validator {
    /// Gives the fault and its layer's number if the command cannot run.
    #[inline(always)]
    pub fn check(&mut self, config: &BoardConfig, memories: &Memories, job: &Job) -> Result<(), (Fault, u32)> {
        if self.accepted == Some((*job, memories.revision)) { Ok(()) } else { self.check_anew(config, memories, job) }
    }

    fn check_anew(&mut self, config: &BoardConfig, memories: &Memories, job: &Job) -> Result<(), (Fault, u32)> {
        let mut unfinished = self.unfinished;
        let mut timing = Counters::default();
        for offset in 0..job.layers {
            let index = job.first_layer + offset;
            let layer = memories.descriptor(index).ok_or((Fault::LayerRange, index))?;
            layer.check(config, job).map_err(|fault| (fault, index))?;
            if layer.first_unit > 0 && unfinished != Some(Continuation::new(layer, layer.first_unit, job)) {
                return Err((Fault::LayerOrder, index));
            }
            unfinished = (!layer.is_last_part()).then(|| Continuation::new(layer, layer.first_unit + layer.units, job));
            let cycles = LayerTiming::new(layer, job.patterns as usize, config.pes());
            timing += Counters { cycles: cycles.cycles(), busy_cycles: cycles.streaming, ..Counters::default() };
        }
        let accepted = self.unfinished.is_none().then_some((*job, memories.revision));
        *self = Self { unfinished, accepted, timing };
        Ok(())
    }
}
