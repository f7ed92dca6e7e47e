//! A board for a Kohonen map whose centres move between searches.

use std::ops::Range;

use sand_compiler::{Program, ProgramBody};
use sand_net::{Kohonen, Matrix};
use sand_spec::registers::Counters;
use sand_spec::{Bus, Layout, Line};

use crate::any_bus::DefaultBus;
use crate::device::Device;
use crate::error::Error;
use crate::patterns::Patterns;
use crate::results::Results;

/// Keeps the scale that a map was compiled with, and rounds again only the centres that moved.
#[derive(Debug)]
pub struct OnlineSomDevice<B = DefaultBus> {
    device: Device<B>,
    radius: f64,
    moved_blocks: Vec<Line>,
}

impl<B: Bus> OnlineSomDevice<B> {
    /// Wraps `device`, which has no map until [`load`](Self::load). `radius` is as for [`Program::compile_training_map`].
    pub fn new(device: Device<B>, radius: f64) -> Self {
        Self { device, radius, moved_blocks: Vec::new() }
    }

    /// Compiles and loads the map, with the scale that suits these `centres` of `input_count` values each.
    ///
    /// # Errors
    ///
    /// If `centres` are not whole finite rows, or the map does not fit the board.
    pub fn load(&mut self, centres: &[f32], input_count: usize) -> Result<(), Error> {
        let map = Kohonen::new(Matrix::new(centres.len() / input_count.max(1), input_count, centres.to_vec())?);
        self.device.load(&Program::compile_training_map(&map, self.radius))
    }

    /// Updates the board after `nodes` have moved, given all the `centres`. If one has left the range of the scale,
    /// the map is compiled again.
    ///
    /// # Errors
    ///
    /// If no map is loaded, and as [`load`](Self::load).
    ///
    /// # Panics
    ///
    /// If `centres` is not of the loaded map's size, or `nodes` are not among its nodes.
    pub fn update_nodes(&mut self, centres: &[f32], nodes: Range<usize>) -> Result<(), Error> {
        let Some(ProgramBody::Chain(chain)) = self.device.program().map(Program::body) else {
            return Err(Error::NoNet);
        };
        let input_count = chain.input_count();
        let node_count = chain.last_layer().image.descriptor.units as usize;
        assert_eq!(centres.len(), node_count * input_count, "`centres` must have the loaded map's size");
        assert!(nodes.start <= nodes.end && nodes.end <= node_count, "`nodes` must be within the loaded map");
        let block_lines = Layout::Rows.block_lines(input_count);
        self.moved_blocks.resize(nodes.len() * block_lines, Line::default());
        // A centre is rounded as a pattern is, and is within range if it needs no exponent.
        let isa = self.device.isa();
        let encoded = Patterns::Floats(centres).encode(nodes.clone(), chain, isa, Layout::Rows, &mut self.moved_blocks);
        let blocks = self.moved_blocks.chunks(block_lines);
        if encoded.is_ok() && blocks.clone().all(|block| block[0].0[0] == 0) {
            self.device.replace_rows(nodes.start, blocks.map(|block| &block[1..]))
        } else {
            self.load(centres, input_count)
        }
    }

    /// Finds each pattern's nearest node and its distance.
    ///
    /// # Errors
    ///
    /// As [`Device::apply`].
    pub fn search(&mut self, patterns: &[f32], nodes: &mut [u32], distances: &mut [f32]) -> Result<Counters, Error> {
        self.device.apply(patterns, Results::Winners(nodes, Some(distances)))
    }
}
