//! The state of a network: its globals, layers, connections and field values.

use sand_kernels::Isa;

use super::cell::RuntimeValue;
use super::vector::Vector;
use super::wiring::{SamplingPlan, Wiring};
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;
use crate::lowered::{FieldId, LayerId, LoweredProgram, Storage};

/// Reusable buffers for computed columns.
#[derive(Clone, Debug, Default)]
pub struct BufferPool {
    pub buffers: Vec<Vec<f64>>,
    pub free_indices: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct LayerState {
    pub extents: Vec<usize>,
    /// The number of random numbers that each unit has drawn.
    pub draw_counts: Vec<u64>,
}

impl LayerState {
    pub fn unit_count(&self) -> usize {
        self.draw_counts.len()
    }
}

/// The complete state of a network.
#[derive(Clone, Debug)]
pub struct State {
    pub globals: Vec<RuntimeValue>,
    pub layers: Vec<LayerState>,
    /// By field: its column, or its concatenated rows.
    pub values: Vec<Vec<f64>>,
    /// By field: the units' free vectors.
    pub vectors: Vec<Vec<Vector>>,
    pub wirings: Vec<Wiring>,
    /// By field: the sampling plan of an input, computed on first use.
    pub sampling_plans: Vec<Option<SamplingPlan>>,
    pub seed: u64,
    pub draw_count: u64,
    pub step_limit: u64,
    pub isa: Isa,
    pub stack: Vec<RuntimeValue>,
    pub buffers: BufferPool,
}

impl State {
    /// A network before its constructor has run: no layer has any units.
    pub fn new(program: &LoweredProgram, seed: u64, step_limit: u64) -> Self {
        let empty = |rank| LayerState { extents: vec![0; rank], draw_counts: Vec::new() };
        Self {
            globals: program.globals.iter().map(|global| RuntimeValue::zero(global.ty)).collect(),
            layers: program.layers.iter().map(|layer| empty(layer.rank)).collect(),
            values: vec![Vec::new(); program.fields.len()],
            vectors: vec![Vec::new(); program.fields.len()],
            wirings: vec![Wiring::unconnected(0); program.ports.len()],
            sampling_plans: vec![None; program.fields.len()],
            seed,
            draw_count: 0,
            step_limit,
            isa: Isa::best(),
            stack: Vec::new(),
            buffers: BufferPool::default(),
        }
    }

    /// Returns the values that `unit` has in `field`.
    pub fn get_unit_values(&self, program: &LoweredProgram, field: FieldId, unit: usize) -> &[f64] {
        match program.fields[field].storage() {
            Storage::Column => &self.values[field][unit..=unit],
            Storage::Rows(_) if self.is_shared(field) => &self.values[field],
            Storage::Rows(port) => &self.values[field][self.wirings[port].row_range(unit)],
            Storage::Vectors => &self.vectors[field][unit],
        }
    }

    /// Whether an input is the same for all units, and so is held once.
    pub fn is_shared(&self, field: FieldId) -> bool {
        self.sampling_plans[field].as_ref().is_some_and(|plan| plan.is_shared)
    }

    /// Gives a layer its units, with no connections and all variables zero.
    pub fn allocate(
        &mut self,
        program: &LoweredProgram,
        layer: LayerId,
        extents: Vec<usize>,
        span: Span,
    ) -> DiagnosticResult<()> {
        let unit_count = extents.iter().fold(1, |unit_count: usize, &extent| unit_count.saturating_mul(extent));
        if unit_count > limits::MAX_UNITS {
            let message = format!("layer `{}` would have {unit_count} units", program.layers[layer].name);
            return fail_at(span, message, format!("a layer has at most {} units", limits::MAX_UNITS));
        }
        let fields = || program.fields.iter().enumerate().filter(|(_, field)| field.layer == layer);
        let ports = || (0..program.ports.len()).filter(|&port| program.ports[port].layer == layer);
        self.check_capacity(unit_count * (2 * fields().count() + ports().count() + 1), span)?;
        for (id, field) in fields() {
            match field.storage() {
                Storage::Column => self.values[id] = vec![0.0; unit_count],
                Storage::Vectors => self.vectors[id] = vec![Vector::default(); unit_count],
                Storage::Rows(_) => {}
            }
        }
        ports().for_each(|port| self.wirings[port] = Wiring::unconnected(unit_count));
        self.layers[layer] = LayerState { extents, draw_counts: vec![0; unit_count] };
        Ok(())
    }

    pub fn check_capacity(&self, additional_count: usize, span: Span) -> DiagnosticResult<()> {
        let values = self.values.iter().map(Vec::len).chain(self.vectors.iter().map(Vec::len));
        let used_count: usize = values.chain(self.wirings.iter().map(Wiring::element_count)).sum();
        if used_count + additional_count > limits::MAX_NUMBERS {
            let message = format!("the network would hold more than {} numbers", limits::MAX_NUMBERS);
            return fail_at(span, message, "use smaller layers or fewer connections");
        }
        Ok(())
    }
}
