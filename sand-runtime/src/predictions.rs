//! A net's outputs for some rows, and the head and decision that turn them into the model's results.

use sand_driver::Counters;
use sand_model::{Model, Real};

/// The results for some rows. The head and the decision are computed on demand, so a caller pays only for what it reads.
///
/// `T` is `f32` for results from a board, and `f64` for those of a float reference.
#[derive(Clone, Copy, Debug)]
pub struct Predictions<'a, T = f32> {
    model: &'a Model,
    net_outputs: &'a [T],
    counters: Counters,
}

/// Whether the outputs of `model` need `f64`. A board's results are `f32`, and keep their digits in that format unless
/// the head adds an offset, as it does to restore the units of a numeric target.
pub fn has_f64_outputs(model: &Model) -> bool {
    model.head().has_offset() && model.labels().is_none()
}

impl<'a, T: Real> Predictions<'a, T> {
    /// Wraps whole rows of the outputs of `model`'s net, which cost `counters` to compute.
    pub fn new(model: &'a Model, net_outputs: &'a [T], counters: Counters) -> Self {
        Self { model, net_outputs, counters }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.net_outputs.len() / self.model.net().outputs()
    }

    /// The number of outputs for each row, after the head.
    pub fn output_count(&self) -> usize {
        self.model.output_count()
    }

    /// The cycles, bus words and saturations of the call.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// The net's outputs before the head, row-major.
    pub fn net_outputs(&self) -> &'a [T] {
        self.net_outputs
    }

    /// Applies the head, and writes the model's outputs row-major into `outputs`.
    ///
    /// # Panics
    /// If the length of `outputs` is not `row_count() * output_count()`.
    pub fn write_outputs<U: Real>(&self, outputs: &mut [U]) {
        self.model.apply_head(self.net_outputs, outputs);
        if size_of::<U>() > size_of::<T>() && !has_f64_outputs(self.model) {
            // Rounding to `T` gives every interface the same values, whatever its buffer type.
            outputs.iter_mut().for_each(|output| *output = U::nearest(T::nearest((*output).into()).into()));
        }
    }

    /// Returns the model's outputs after the head, row-major. They are the values that `sand run` writes.
    pub fn outputs(&self) -> Vec<f64> {
        let mut outputs = vec![0.0; self.row_count() * self.output_count()];
        self.write_outputs(&mut outputs);
        outputs
    }

    /// Each row's class index; for a Kohonen map without labels, its nearest node.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = usize> + use<'a, T> {
        let model = self.model;
        self.net_outputs.chunks_exact(model.net().outputs()).map(|row| model.classify(row))
    }

    /// Each row's label, or `None` if the model has no labels.
    pub fn labels(&self) -> Option<impl ExactSizeIterator<Item = &'a str> + use<'a, T>> {
        let labels = self.model.labels()?;
        Some(self.classes().map(|class| labels[class].as_str()))
    }

    /// Each row's score for the second of two classes minus that for the first, for ranking rows. An item is `None`
    /// for a Kohonen map, or for more than two classes.
    pub fn margins(&self) -> impl ExactSizeIterator<Item = Option<f64>> + use<'a, T> {
        let model = self.model;
        self.net_outputs.chunks_exact(model.net().outputs()).map(|row| model.margin(row))
    }
}
