//! The user's choices of a net and its training. An unset option gets a default that depends on the rows.

use sand_data::Dataset;
use sand_model::Model;
use sand_net::{Activation, Net};
use sand_remedy::{Message, Setting, remedy};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::backprop::{Batch, Loss, Optimizer};
use crate::pool::Threads;
use crate::{
    ClassWeights, Context, Description, Learner, ModelPredictor, Predictor, TrainError, Trained, Training, TrainingSet,
    training_digest,
};

/// The kinds of net that a [`Recipe`] trains.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Family {
    /// A multilayer perceptron.
    Mlp,
    /// A radial basis function net.
    Rbf,
    /// A Kohonen map.
    #[strum(to_string = "kohonen", serialize = "som")]
    Kohonen,
}

impl Family {
    /// Returns the family of `net`.
    pub fn of(net: &Net) -> Self {
        match net {
            Net::Mlp(_) => Self::Mlp,
            Net::Rbf(_) => Self::Rbf,
            Net::Kohonen(_) => Self::Kohonen,
        }
    }
}

/// A net and how to train it. The default suits most tables. [`options`](crate::options) has each field's text form.
// Checkpoints hash the serialised form, so a new field must be last, and skipped while it has its default value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The kind of net. The default is that of `start`, or else an MLP.
    pub net: Option<Family>,
    /// The unit counts of an MLP's hidden layers, an RBF net's unit count, or a map's node count or its grid size.
    pub hidden: Option<Vec<usize>>,
    /// The activation function of an MLP's hidden layers.
    pub activation: Option<Activation>,
    /// The weight update rule.
    pub optimizer: Option<Optimizer>,
    /// The initial step size.
    pub learning_rate: Option<f32>,
    /// The momentum of [`Optimizer::Sgd`] and [`Optimizer::Parker`].
    pub momentum: Option<f32>,
    /// The L2 penalty: this factor times each weight is added to its mean gradient.
    pub weight_decay: Option<f32>,
    /// The rows per step.
    pub batch: Option<Batch>,
    /// An MLP's loss function.
    pub loss: Option<Loss>,
    /// Runs exactly this many epochs and keeps the last weights. The default is early stopping.
    pub epochs: Option<u64>,
    /// Stops once the squared error, summed over all rows and outputs, is below this, or else after `epochs`. It keeps
    /// the last weights, and makes squared error the loss.
    pub stop_error: Option<f64>,
    /// The fraction of the rows used for validation, from 0 to 0.9. With `epochs` or `stop_error` the default is 0.
    pub validation: Option<f64>,
    /// The epochs without improvement after which the step size is reduced, or training ends.
    pub patience: Option<u64>,
    /// The weight of each class in the loss.
    pub class_weights: Option<ClassWeights>,
    /// The initial model, in any format that [`Model::from_bytes`] reads.
    pub start: Option<Vec<u8>>,
    /// Asserts that `start` was trained on none of the rows, so that any of them can be reported as held out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub assume_unseen: bool,
}

impl Recipe {
    /// The [`Description::kind`] of a recipe.
    pub const KIND: &str = "net";

    /// Trains on all of `dataset` with seed 0, on one emulated board per core. [`Training`] has more options.
    ///
    /// # Errors
    /// Those of [`Training::new`] and [`Training::run`].
    pub fn train(&self, dataset: &Dataset) -> Result<Trained, TrainError> {
        Training::new(&TrainingSet::whole(dataset), self, &Threads::default(), &Context::default())?.run()
    }

    /// Whether `epochs` or `stop_error` replaces early stopping.
    pub fn has_fixed_end(&self) -> bool {
        self.epochs.is_some() || self.stop_error.is_some()
    }

    /// Returns the weight decay, and sets it if it is unset. With `stop_error` the default is 0, because decay could
    /// keep the error above the threshold indefinitely.
    pub(crate) fn resolve_weight_decay(&mut self, default: f32) -> f32 {
        *self.weight_decay.get_or_insert(if self.stop_error.is_some() { 0.0 } else { default })
    }

    /// Returns the momentum, and sets it if it is unset.
    pub(crate) fn resolve_momentum(&mut self) -> f32 {
        *self.momentum.get_or_insert(0.9)
    }

    pub(crate) fn load_initial_model(&self) -> Result<Option<Model>, TrainError> {
        Ok(self.start.as_deref().map(Model::from_bytes).transpose()?)
    }

    /// Returns the rows of `set` that `initial_model` was not trained on, or `None` if that is unknown.
    pub(crate) fn find_unseen_rows(&self, initial_model: Option<&Model>, set: &TrainingSet) -> Option<Vec<usize>> {
        match initial_model {
            Some(model) if !self.assume_unseen => training_digest::find_unseen_rows(model, set),
            _ => Some(set.rows.clone()),
        }
    }

    /// Validates the options for a net of `family`.
    ///
    /// # Errors
    /// [`TrainError::Invalid`] for the first option that is out of range, conflicts with another, or would be ignored.
    pub fn check(&self, family: Family) -> Result<(), TrainError> {
        let is_mlp = family == Family::Mlp;
        let is_map = family == Family::Kohonen;
        let hidden_count = self.hidden.as_ref().map(Vec::len);
        let reject_value = |is_violated: bool, setting: Setting, cause: &str| {
            if is_violated { Err(Message::new(cause).with_remedy(remedy!("change {}", setting))) } else { Ok(()) }
        };
        let reject_option = |is_violated: bool, setting: Setting, cause: &str| {
            if is_violated { Err(Message::new(cause).with_remedy(remedy!("remove {}", setting))) } else { Ok(()) }
        };

        reject_value(self.epochs == Some(0), Setting::Epochs, "the epoch count must be at least 1")?;
        reject_value(self.patience == Some(0), Setting::Patience, "the patience must be at least 1")?;
        reject_value(self.batch == Some(Batch::Rows(0)), Setting::Batch, "a batch must have at least one row")?;
        let has_empty_layer = self.hidden.iter().flatten().any(|&unit_count| unit_count == 0);
        reject_value(has_empty_layer, Setting::Hidden, "a hidden layer must have at least one unit")?;
        let has_invalid_fraction = self.validation.is_some_and(|fraction| !(0.0..=0.9).contains(&fraction));
        reject_value(has_invalid_fraction, Setting::Validation, "the validation fraction must be from 0 to 0.9")?;
        let has_invalid_threshold = self.stop_error.is_some_and(|error| !(error > 0.0 && error.is_finite()));
        reject_value(has_invalid_threshold, Setting::StopError, "the error threshold must be above 0")?;

        reject_option(
            self.has_fixed_end() && self.patience.is_some(),
            Setting::Patience,
            "training with an epoch count or an error threshold needs no patience",
        )?;
        reject_option(
            self.stop_error.is_some() && (is_map || self.loss == Some(Loss::CrossEntropy)),
            Setting::StopError,
            "only an MLP or an RBF net that learns squared error can stop at a summed squared error",
        )?;
        reject_option(
            self.momentum.is_some() && !matches!(self.optimizer, Some(Optimizer::Sgd | Optimizer::Parker)),
            Setting::Momentum,
            "only the sgd and parker optimizers take a momentum",
        )?;
        let has_start = self.start.is_some();
        reject_option(has_start && self.hidden.is_some(), Setting::Hidden, "the initial model has its own layers")?;
        reject_option(
            has_start && self.activation.is_some(),
            Setting::Activation,
            "the initial model has its own layers",
        )?;
        reject_option(!has_start && self.assume_unseen, Setting::AssumeUnseen, "there is no initial model")?;

        let uses_parker = self.optimizer == Some(Optimizer::Parker);
        reject_value(!is_mlp && uses_parker, Setting::Optimizer, "only an MLP takes the parker optimizer")?;
        reject_option(!is_mlp && self.activation.is_some(), Setting::Activation, "only an MLP takes an activation")?;
        reject_option(!is_mlp && self.loss.is_some(), Setting::Loss, "only an MLP takes a loss")?;
        let has_other_than_one_layer = hidden_count.is_some_and(|count| count != 1);
        reject_value(
            family == Family::Rbf && has_other_than_one_layer,
            Setting::Hidden,
            "an RBF net has one hidden layer",
        )?;
        if is_map {
            let has_invalid_grid = hidden_count.is_some_and(|count| !(1..=2).contains(&count));
            reject_value(has_invalid_grid, Setting::Hidden, "a map has one or two dimensions")?;
            reject_option(self.optimizer.is_some(), Setting::Optimizer, "a map takes no optimizer")?;
            reject_option(self.weight_decay.is_some(), Setting::WeightDecay, "a map takes no weight decay")?;
            reject_option(self.patience.is_some(), Setting::Patience, "a map takes no patience")?;
            reject_option(
                self.learning_rate.is_some() && !matches!(self.batch, Some(Batch::Rows(_))),
                Setting::LearningRate,
                "a batch map has no step size; only an online map, with a batch of 1 or more rows, has one",
            )?;
            let has_invalid_rate = self.learning_rate.is_some_and(|rate| !(rate > 0.0 && rate <= 1.0));
            reject_value(has_invalid_rate, Setting::LearningRate, "a map's step size must be above 0 and at most 1")?;
        }
        Ok(())
    }
}

impl Learner for Recipe {
    fn description(&self) -> Description {
        Description::new(Self::KIND, self)
    }

    fn learn(&self, set: &TrainingSet, context: &Context) -> Result<Box<dyn Predictor>, TrainError> {
        let mut recipe = self.clone();
        if self.net == Some(Family::Kohonen) {
            // A map has a fixed schedule, so validation rows inside a fold would be unused.
            recipe.validation.get_or_insert(0.0);
        }
        let trained = Training::new(set, &recipe, &Threads::ONE, context)?.run_without_digest()?;
        if trained.model.grid().is_some() && set.labels().is_none() {
            return Err(TrainError::invalid("a map predicts only classes, and this table has none"));
        }
        Ok(Box::new(ModelPredictor::new(trained.model, &context.devices, trained.cycles)?))
    }

    fn select_unseen_rows(&self, set: &TrainingSet) -> Result<Vec<usize>, TrainError> {
        self.find_unseen_rows(self.load_initial_model()?.as_ref(), set).ok_or_else(|| {
            let cause = "the initial model may have learned from rows of this table, which would then not be held out: \
                         it has no record of its training rows";
            Message::new(cause)
                .with_remedy(remedy!("if it has seen none of them, add {}", Setting::AssumeUnseen))
                .into()
        })
    }
}
