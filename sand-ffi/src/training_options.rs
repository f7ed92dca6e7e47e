//! `sand_training` and `sand_training_report`, and the translation of the first into a `Recipe`.

use std::mem::offset_of;

use libc::{c_char, c_int};
use sand_train::backprop::Batch;
use sand_train::{ClassWeights, Family, Recipe, RecipeOption};

use crate::arguments::{to_count, to_slice, to_str};
use crate::net::NetHandle;
use crate::sized::Growable;
use crate::status::{Failure, SAND_ERROR_ARGUMENT};

/// The whole set as one batch.
pub const SAND_BATCH_ALL: c_int = -1;

/// How to train. A field that is zero or NULL follows from the rows, as it does for `sand train`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TrainingOptions {
    /// "mlp", "rbf" or "kohonen".
    pub net: *const c_char,
    /// An MLP's hidden layers, an RBF net's units, or a map's rows and columns.
    pub hidden: *const c_int,
    /// The number of entries in `hidden`.
    pub hidden_count: c_int,
    /// "relu", "sigmoid" or "tanh".
    pub activation: *const c_char,
    /// "adam", "sgd", "rprop" or "parker".
    pub optimizer: *const c_char,
    /// The first step size.
    pub learning_rate: f32,
    /// The weight decay; negative for none.
    pub weight_decay: f32,
    /// The rows that make one step, or `SAND_BATCH_ALL`.
    pub batch: c_int,
    /// Runs exactly this number of epochs on all the rows. Without it, training stops by itself.
    pub epochs: u64,
    /// Learns squared error, and stops once its sum over rows and outputs is below this. `epochs` is then the maximum.
    pub stop_error: f64,
    /// Nonzero to give every class the same total weight.
    pub balance_classes: c_int,
    /// The same rows, options and seed give the same net.
    pub seed: u64,
    /// The maximum number of boards, each on its own thread. The net does not depend on it.
    pub boards: c_int,
    /// A net from a file or from training, to start from.
    pub start: *const NetHandle,
}

/// The outcome of training.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TrainingReport {
    /// The epochs that were run.
    pub epochs: u64,
    /// The cycles of all boards together.
    pub cycles: u64,
    /// The net's loss on all the rows.
    pub loss: f64,
    /// The accuracy or R2 on rows that the net did not learn from; NaN if there were none.
    pub validation_score: f64,
}

// SAFETY: every bit pattern of each field is valid.
unsafe impl Growable for TrainingOptions {
    const BASE_SIZE: usize = offset_of!(Self, start) + size_of::<*const NetHandle>();
}

// SAFETY: every bit pattern of each field is valid.
unsafe impl Growable for TrainingReport {
    const BASE_SIZE: usize = offset_of!(Self, validation_score) + size_of::<f64>();
}

impl TrainingOptions {
    /// Every pointer must be NULL or valid.
    pub(crate) unsafe fn to_recipe(self) -> Result<Recipe, Failure> {
        let mut recipe = Recipe {
            learning_rate: (self.learning_rate != 0.0).then_some(self.learning_rate),
            weight_decay: (self.weight_decay != 0.0).then_some(self.weight_decay.clamp(0.0, f32::INFINITY)),
            batch: match self.batch {
                0 => None,
                SAND_BATCH_ALL => Some(Batch::All),
                row_count => Some(Batch::Rows(to_count("batch", row_count)?)),
            },
            epochs: (self.epochs != 0).then_some(self.epochs),
            stop_error: (self.stop_error != 0.0).then_some(self.stop_error),
            class_weights: (self.balance_classes != 0).then_some(ClassWeights::Balanced),
            ..Recipe::default()
        };
        if !self.hidden.is_null() || self.hidden_count != 0 {
            // SAFETY: the caller guarantees the array.
            let sizes = unsafe { to_slice("hidden", self.hidden, to_count("hidden_count", self.hidden_count)?, 1) }?;
            recipe.hidden =
                Some(sizes.iter().map(|&count| to_count("an entry of hidden", count)).collect::<Result<_, _>>()?);
        }
        // SAFETY: the caller guarantees the handle.
        if let Some(start) = unsafe { self.start.as_ref() } {
            let model = start.require_model()?;
            recipe.net = Some(Family::of(model.net()));
            recipe.start = Some(model.to_bytes()?);
        }
        for (option, name) in [
            (RecipeOption::Net, self.net),
            (RecipeOption::Activation, self.activation),
            (RecipeOption::Optimizer, self.optimizer),
        ] {
            if !name.is_null() {
                // SAFETY: the caller guarantees the string.
                let name = unsafe { to_str(&option.to_string(), name) }?;
                recipe.set_option(option, name).map_err(|error| Failure::new(SAND_ERROR_ARGUMENT, error))?;
            }
        }
        Ok(recipe)
    }
}
