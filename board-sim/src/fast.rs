//! The fast engine: runs a validated command with vector kernels, which it prepares once for each descriptor.

use sand_kernels::{Buffers, Isa, LayerKernel, Simd, Task, Workspace};
use sand_spec::cut::RowRecord;
use sand_spec::registers::Counters;
use sand_spec::table::Segment;
use sand_spec::{Job, Layout, Line};

use crate::memory::Memories;

/// A layer is specialised for a layout at this many commands in it with the same weights, or at
/// one of [`SPECIALISATION_BLOCKS`] blocks. Weights that change at every small step then never pay for it.
const SPECIALISATION_COMMANDS: u32 = 3;
const SPECIALISATION_BLOCKS: usize = 12;

#[derive(Clone, Debug, Default)]
struct CachedKernel {
    kernel: LayerKernel,
    /// The memory revision that `kernel` was prepared from.
    revision: u64,
    /// Its commands since then in each layout, which stop at [`SPECIALISATION_COMMANDS`] when it is specialised.
    row_command_count: u32,
    interleaved_command_count: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FastEngine {
    /// Indexed by descriptor number.
    kernels: Vec<Option<Box<CachedKernel>>>,
    workspace: Workspace,
}

impl FastEngine {
    /// Runs `job`'s layers, and adds their saturations and unfitted lookups to `counters`.
    pub fn run(&mut self, isa: Isa, memories: &mut Memories, job: &Job, counters: &mut Counters) {
        self.run_from(isa, memories, job, job.first_layer, counters);
    }

    /// The same within the caller's routine for `simd`, which is of `isa`. One pattern then goes through layers that are
    /// specialised for rows with no call between them.
    #[inline(always)]
    pub fn run_inline<S: Simd>(
        &mut self,
        simd: S,
        isa: Isa,
        memories: &mut Memories,
        job: &Job,
        counters: &mut Counters,
    ) {
        let mut first_index = job.first_layer;
        if job.layout == Layout::Rows && job.patterns == 1 {
            first_index = RunRows::<true> { engine: self, memories, job, first_index }.run(simd);
        }
        if first_index < job.first_layer + job.layers {
            self.run_from(isa, memories, job, first_index, counters);
        }
    }

    /// Runs `job`'s layers from descriptor `first_index` on.
    #[inline(never)]
    fn run_from(
        &mut self,
        isa: Isa,
        memories: &mut Memories,
        job: &Job,
        mut first_index: u32,
        counters: &mut Counters,
    ) {
        let end = job.first_layer + job.layers;
        while first_index < end {
            if job.layout == Layout::Rows {
                first_index = isa.run(RunRows::<false> { engine: self, memories, job, first_index });
            }
            if first_index < end {
                self.run_layer(isa, memories, job, first_index as usize, counters);
                first_index += 1;
            }
        }
    }

    /// Runs descriptor `index` of `job`, whatever its kind and the layout.
    #[inline(never)]
    fn run_layer(&mut self, isa: Isa, memories: &mut Memories, job: &Job, index: usize, counters: &mut Counters) {
        if self.kernels.len() <= index {
            self.kernels.resize(index + 1, None);
        }
        self.kernels[index].get_or_insert_default().refresh(isa, memories, job, index);
        let kernel = &self.kernels[index].as_ref().expect("it has been inserted").kernel;
        let is_bounded = get_previous(&self.kernels, job, index).is_some_and(|previous| kernel.is_bounded_by(previous));
        let layer = kernel.layer();
        let ranges = [layer.input_lines(job), layer.output_lines(job)];
        let [input, output] = memories.activities.view_mut().get_disjoint_mut(ranges).expect("it was validated");
        let weights = &memories.weights.view()[layer.weight_lines()];
        kernel.run(isa, job, Buffers { weights, input, is_bounded, output }, &mut self.workspace, counters);
    }
}

/// The kernel that `job` ran before descriptor `index`, if any.
#[inline(always)]
fn get_previous<'a>(kernels: &'a [Option<Box<CachedKernel>>], job: &Job, index: usize) -> Option<&'a LayerKernel> {
    if index > job.first_layer as usize { kernels[index - 1].as_ref().map(|cached| &cached.kernel) } else { None }
}

impl CachedKernel {
    /// Prepares descriptor `index` if the memories have changed, and specialises it if it keeps running.
    #[inline(always)]
    fn refresh(&mut self, isa: Isa, memories: &Memories, job: &Job, index: usize) {
        if self.revision != memories.revision {
            self.prepare(isa, memories, index);
        }
        let command_count = match job.layout {
            Layout::Rows => &mut self.row_command_count,
            Layout::Interleaved => &mut self.interleaved_command_count,
        };
        if *command_count == SPECIALISATION_COMMANDS {
            return;
        }
        *command_count += 1;
        if *command_count == SPECIALISATION_COMMANDS
            || job.layout.blocks(job.patterns as usize) >= SPECIALISATION_BLOCKS
        {
            *command_count = SPECIALISATION_COMMANDS;
            let weights = &memories.weights.view()[self.kernel.layer().weight_lines()];
            match job.layout {
                Layout::Rows => self.kernel.specialise_for_rows(weights),
                Layout::Interleaved => self.kernel.specialise_for_blocks(isa, weights),
            }
        }
    }

    #[inline(never)]
    fn prepare(&mut self, isa: Isa, memories: &Memories, index: usize) {
        let layer = memories.descriptor(index as u32).expect("it was validated");
        let records = &memories.control.view::<RowRecord>()[layer.record_entries()];
        let segments = &memories.control.view::<Segment>()[layer.table_entries()];
        let weights = &memories.weights.view::<Line>()[layer.weight_lines()];
        self.kernel.prepare(isa, layer, weights, (records, segments));
        self.revision = memories.revision;
        self.row_command_count = 0;
        self.interleaved_command_count = 0;
    }
}

/// Takes a job in rows through the layers that are specialised for them, from descriptor `first_index` on. Returns the
/// index of the first descriptor that it did not run. With `SINGLE`, the job has one pattern.
struct RunRows<'a, const SINGLE: bool> {
    engine: &'a mut FastEngine,
    memories: &'a mut Memories,
    job: &'a Job,
    first_index: u32,
}

impl<const SINGLE: bool> Task for RunRows<'_, SINGLE> {
    type Output = u32;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> u32 {
        let Self { engine: FastEngine { kernels, workspace }, memories, job, first_index } = self;
        let pattern_count = if SINGLE { 1 } else { job.patterns as usize };
        let revision = memories.revision;
        let activities = memories.activities.view_mut();
        let end = job.first_layer + job.layers;
        let mut previous = get_previous(kernels, job, first_index as usize);
        for index in first_index..end {
            let Some(Some(cached)) = kernels.get(index as usize) else { return index };
            let kernel = &cached.kernel;
            let is_bounded = previous.is_some_and(|previous| kernel.is_bounded_by(previous));
            if cached.revision != revision
                || !kernel.try_run_rows(simd, activities, pattern_count, is_bounded, workspace)
            {
                return index;
            }
            previous = Some(kernel);
        }
        end
    }
}
