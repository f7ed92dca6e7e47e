//! Builds a [`Training`] from a recipe and a set of rows: the validation split, the preprocessing and the algorithm.

use std::cell::OnceCell;

use sand_data::{Preprocessor, Target};
use sand_model::Model;
use sand_remedy::{Message, Setting, remedy};
use serde::{Deserialize, Serialize};

use super::algorithm::{TrainingAlgorithm, TrainingInputs};
use super::early_stopping::{EarlyStopping, PlateauDetector, compute_monitored_loss, select_default_patience};
use super::example_subset::ExampleSubset;
use super::initial_model::adapt_model;
use super::learning_curve::LearningCurve;
use super::mlp::MlpTraining;
use super::{LoopState, Training};
use crate::distance::{MapTraining, RbfTraining};
use crate::pool::Pool;
use crate::split::Split;
use crate::{Context, Family, Recipe, TrainError, TrainingSet};

/// With fewer rows, a default validation set would be too small to guide early stopping.
const MIN_ROW_COUNT_FOR_VALIDATION: usize = 50;
/// The default validation fraction falls once it would select more rows than this.
const TARGET_VALIDATION_ROW_COUNT: f64 = 10_000.0;

/// Every choice that a run derives from the defaults. A checkpoint stores it, so it resumes alike if they change.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ResolvedOptions {
    /// The recipe with the defaults filled in, and without the initial model.
    pub recipe: Recipe,
    /// The preprocessing that was fitted on the training rows, before any adaptation to the initial model.
    pub fitted_preprocessor: Option<Preprocessor>,
}

impl ResolvedOptions {
    /// Starts from the options that the user has set.
    pub fn from_recipe(recipe: &Recipe) -> Self {
        Self { recipe: Recipe { start: None, ..recipe.clone() }, fitted_preprocessor: None }
    }
}

/// Returns the validation fraction, and sets it in `recipe` if it is unset.
pub(super) fn resolve_validation_fraction(recipe: &mut Recipe, row_count: usize) -> f64 {
    let needs_validation = !recipe.has_fixed_end() && row_count >= MIN_ROW_COUNT_FOR_VALIDATION;
    let default =
        if needs_validation { (TARGET_VALIDATION_ROW_COUNT / row_count as f64).clamp(0.01, 0.1) } else { 0.0 };
    *recipe.validation.get_or_insert(default)
}

/// Returns the kind of net to train, after checking it against the initial model and the other options.
fn select_family(recipe: &Recipe, initial_model: Option<&Model>, context: &Context) -> Result<Family, TrainError> {
    let initial_family = initial_model.map(|model| Family::of(model.net()));
    let family = recipe.net.or(initial_family).unwrap_or(Family::Mlp);
    if let Some(initial_family) = initial_family.filter(|&initial_family| initial_family != family) {
        let cause = format!("the initial model's net is {initial_family}, but the requested net is {family}");
        return Err(Message::new(cause).with_remedy(remedy!("remove {}", Setting::Net)).into());
    }
    recipe.check(family)?;
    if context.split == Split::Layer && family != Family::Mlp {
        let cause = format!("only an MLP's first layer can be split, and the net is {family}");
        return Err(Message::new(cause).with_remedy(remedy!("use {}", Setting::Split.with_value("batch"))).into());
    }
    Ok(family)
}

impl<'a> Training<'a> {
    /// Builds a run of `recipe` at epoch 0. It takes the choices in `options`, and adds the defaults for the others.
    pub(super) fn build(
        set: &TrainingSet<'a>,
        recipe: &Recipe,
        mut options: ResolvedOptions,
        pool: &dyn Pool,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let initial_model = recipe.load_initial_model()?;
        let family = select_family(recipe, initial_model.as_ref(), context)?;
        let validation_fraction = resolve_validation_fraction(&mut options.recipe, set.rows.len());
        let (training_set, validation_set) = set.split(validation_fraction, context.seed)?;

        let mut preprocessor = options.fitted_preprocessor.take().map_or_else(|| training_set.fit(), Ok)?;
        options.fitted_preprocessor = Some(preprocessor.clone());
        let initial_net = initial_model.as_ref().map(|model| adapt_model(model, &mut preprocessor)).transpose()?;
        if family == Family::Kohonen {
            preprocessor.target = None;
        } else if preprocessor.target.is_none() {
            return Err(TrainError::invalid("only a Kohonen map can be trained without a target"));
        }

        let class_factors = recipe.class_weights.as_ref().map(|weights| weights.compute_factors(&training_set));
        let class_factors = class_factors.transpose()?;
        let create_subset =
            |set| ExampleSubset { set, preprocessor: &preprocessor, class_factors: class_factors.as_deref() };
        let training = create_subset(&training_set);
        let validation = create_subset(&validation_set);
        let validation_weight = validation.sum_weights();
        let validation_weight_fraction = validation_weight / (training.sum_weights() + validation_weight);
        let inputs = TrainingInputs {
            recipe: &mut options.recipe,
            initial_net,
            output_count: preprocessor.target.as_ref().map_or(0, Target::width),
            training,
            validation: (!validation_set.rows.is_empty()).then_some(validation),
            pool,
            context,
        };
        let mut algorithm: Box<dyn TrainingAlgorithm> = match family {
            Family::Mlp => Box::new(MlpTraining::new(inputs)?),
            Family::Rbf => Box::new(RbfTraining::new(inputs)?),
            Family::Kohonen => Box::new(MapTraining::new(inputs, initial_model.as_ref().and_then(Model::grid))?),
        };

        let initial_loss = algorithm.compute_training_loss()?;
        let early_stopping = match algorithm.settings() {
            Some(settings) if !recipe.has_fixed_end() => {
                let validation_loss = algorithm.compute_validation_loss()?;
                let best_loss = compute_monitored_loss(initial_loss, validation_loss, validation_set.rows.len());
                let row_count = training_set.rows.len();
                let default_patience =
                    select_default_patience(row_count.div_ceil(settings.batch.resolve_size(row_count)));
                let detector = PlateauDetector::new(recipe.patience.unwrap_or(default_patience), best_loss);
                Some(EarlyStopping { detector, best_loss, best_epoch: 0, best_weights: algorithm.save_weights() })
            }
            _ => None,
        };
        Ok(Self {
            algorithm,
            preprocessor,
            held_out_rows: recipe.find_unseen_rows(initial_model.as_ref(), &validation_set).unwrap_or_default(),
            set: set.clone(),
            training_set,
            validation_row_count: validation_set.rows.len(),
            validation_weight_fraction,
            recipe: recipe.clone(),
            options,
            initial_model,
            context: context.clone(),
            state: LoopState { curve: LearningCurve::default(), initial_loss, early_stopping, is_finished: false },
            fingerprint: OnceCell::new(),
            cycle_offset: 0,
        })
    }
}
