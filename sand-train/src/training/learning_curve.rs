//! The loss after each epoch, in bounded memory.

use serde::{Deserialize, Serialize};

/// A curve that reaches this length is decimated by two.
const MAX_POINT_COUNT: usize = 1 << 16;

/// One point of a learning curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The epoch's number, from 1.
    pub epoch: u64,
    /// The mean of the losses that the training rows had before their steps.
    pub loss: f64,
    /// The mean loss of the validation rows after the epoch, if there are any.
    pub validation_loss: Option<f64>,
}

/// Evenly spaced epochs, and the latest. Checkpoints store this layout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LearningCurve {
    points: Vec<Epoch>,
    /// The base-2 logarithm of the spacing.
    decimation_count: u32,
}

impl LearningCurve {
    pub fn push(&mut self, point: Epoch) {
        self.decimation_count += u32::from(self.points.len() == MAX_POINT_COUNT);
        let is_on_grid = |point: &Epoch| (point.epoch - 1).trailing_zeros() >= self.decimation_count;
        if self.points.len() == MAX_POINT_COUNT {
            self.points.retain(is_on_grid);
        }
        self.points.pop_if(|previous| !is_on_grid(previous));
        self.points.push(point);
    }

    pub fn points(&self) -> &[Epoch] {
        &self.points
    }
}

#[test]
fn a_long_curve_keeps_evenly_spaced_points_and_its_last_point() {
    let mut curve = LearningCurve::default();
    (1..=200_000).for_each(|epoch| curve.push(Epoch { epoch, loss: 0.0, validation_loss: None }));
    let epochs: Vec<u64> = curve.points().iter().map(|point| point.epoch).collect();
    assert_eq!(epochs, (1..200_000).step_by(4).chain([200_000]).collect::<Vec<_>>());
}
