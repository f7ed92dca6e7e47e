//! A node's part of the weights or of the direction, quantised and loaded on a board.

use sand_driver::split::{MAX_NARROW_SUM, SumBoard};
use sand_driver::{Counters, DeviceFactory};
use sand_kernels::Isa;
use sand_kernels::training::{Activities, Image, Quantise, QuantisePart, RowSquares, Scratch, Shape, floats};
use sand_spec::{Layout, Line};
use zerocopy::{transmute_mut, transmute_ref};

use crate::TrainError;
use crate::split::commands::Operand;

pub(super) struct QuantisedPart {
    shape: Shape,
    isa: Isa,
    /// The steps, biases and words that the part would have as an independent layer.
    image: Vec<Line>,
    /// Overrides the steps and words of `image` if other nodes hold more weights of the same units.
    shared_units: Option<SharedUnits>,
    board: SumBoard,
    is_loaded: bool,
}

struct SharedUnits {
    /// The quantisation step of each whole unit.
    steps: Vec<f32>,
    /// This part's contribution to each unit's squared norm.
    squares: Vec<f32>,
    words: Vec<Line>,
}

/// Resizes `lines` to hold exactly one layer's image, and returns that image.
pub(super) fn view_as_image(shape: Shape, lines: &mut Vec<Line>) -> Image<'_> {
    lines.resize(2 * shape.unit_lines() + shape.word_lines(), Line::default());
    let (steps, remaining) = lines.split_at_mut(shape.unit_lines());
    let (biases, words) = remaining.split_at_mut(shape.unit_lines());
    Image { steps, biases, words }
}

impl QuantisedPart {
    pub fn new(
        shape: Shape,
        shares_units: bool,
        chunk_size: usize,
        devices: &DeviceFactory,
    ) -> Result<Self, TrainError> {
        let shared_units = shares_units.then(|| SharedUnits {
            steps: vec![1.0; shape.units],
            squares: vec![1.0; shape.units],
            words: vec![Line::default(); shape.word_lines()],
        });
        // Training keeps a unit's norm below 2¹⁵ and a pattern's squared norm below 2³¹, so sums fit in 32 bits.
        let board = SumBoard::open(devices, shape, MAX_NARROW_SUM, chunk_size)?;
        Ok(Self { shape, isa: devices.isa(), image: Vec::new(), shared_units, board, is_loaded: false })
    }

    /// Returns the image for modification. The board is reloaded before its next use.
    pub fn image_mut(&mut self) -> Image<'_> {
        self.is_loaded = false;
        view_as_image(self.shape, &mut self.image)
    }

    /// Quantises `parameters` into the image. Returns whether they are within range.
    pub fn quantise(&mut self, parameters: &[Line], scratch: &mut Scratch) -> bool {
        let Self { isa, shape, .. } = *self;
        isa.run(Quantise { shape, parameters, image: self.image_mut(), scratch })
    }

    /// Returns this part's contribution to each unit's squared norm, or `None` if it has whole units. The same pass
    /// quantises `parameters` with the current steps, which rarely change.
    pub fn measure_norms(&mut self, parameters: &[Line], scratch: &mut Scratch) -> Option<&[f32]> {
        let SharedUnits { steps, squares, words } = self.shared_units.as_mut()?;
        self.isa.run(QuantisePart { shape: self.shape, parameters, steps, words, squares, scratch });
        Some(squares)
    }

    /// Sets the `steps` of the whole units, and requantises `parameters` if they differ from the current ones.
    pub fn set_steps(&mut self, steps: &[f32], parameters: &[Line], scratch: &mut Scratch) {
        if let Some(shared) = self.shared_units.as_mut().filter(|shared| shared.steps != steps) {
            shared.steps.copy_from_slice(steps);
            self.measure_norms(parameters, scratch);
        }
    }

    /// Writes the `response` to [`Command::Sum`](crate::split::commands::Command::Sum).
    pub fn compute_sums(
        &mut self,
        inputs: Activities,
        operand: Operand,
        response: &mut [u32],
    ) -> Result<(), TrainError> {
        let shape = self.shape;
        let unit_count = shape.units;
        let image = view_as_image(shape, &mut self.image);
        let shared = self.shared_units.as_ref();
        let steps = shared.map_or(&floats(image.steps)[..unit_count], |shared| &shared.steps);
        let words = shared.map_or(&*image.words, |shared| &shared.words);
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.board.load(words)?;
        }
        let (scales, sum_lanes) = response.split_at_mut(response.len() - unit_count * inputs.patterns);
        scales[..unit_count].copy_from_slice(transmute_ref!(steps));
        scales[unit_count..2 * unit_count].copy_from_slice(transmute_ref!(&floats(image.biases)[..unit_count]));
        if operand == Operand::Direction {
            self.isa.run(RowSquares { shape, words, squares: transmute_mut!(&mut scales[2 * unit_count..]) });
        }
        let blocks = inputs.lines.chunks_exact(Layout::Interleaved.block_lines(shape.inputs)).map(|block| &block[1..]);
        let sums = self.board.sums(inputs.patterns, Layout::Interleaved, blocks)?;
        sum_lanes.iter_mut().zip(sums).for_each(|(lane, &sum)| *lane = sum as u32);
        Ok(())
    }

    pub fn take_counters(&mut self) -> Counters {
        self.board.take_counters()
    }
}
