//! Trains and cross-validates nets on SAND boards.
//!
//! ```
//! use sand_train::{Recipe, Targets, dataset_from_arrays};
//!
//! let dataset = dataset_from_arrays(1, &[-2.5, -1.5, 1.5, 2.5], &Targets::Classes(vec![0, 0, 1, 1]))?;
//! let trained = Recipe::default().train(&dataset)?;
//! assert_eq!(trained.into_session()?.predict(&[-2.0, 2.0])?.classes().collect::<Vec<_>>(), [0, 1]);
//! # Ok::<(), sand_train::TrainError>(())
//! ```
//!
//! A [`Recipe`] specifies the net. [`Training`] also takes the rows, the thread pool and a [`Context`] with the seed and
//! the devices, and can run one epoch at a time. [`cv`] cross-validates a recipe, or any other [`Learner`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use sand_data::{Targets, Waveform};
//! use sand_train::cv::{CrossValidation, Plan};
//! use sand_train::pool::Threads;
//! use sand_train::{Context, Recipe, Training, TrainingSet, dataset_from_arrays};
//!
//! let (rows, classes): (Vec<_>, _) = Waveform::new(1).take(600).map(|(row, class)| (row, class as u32)).unzip();
//! let dataset = Arc::new(dataset_from_arrays(21, rows.as_flattened(), &Targets::Classes(classes))?);
//! let recipe = Recipe { hidden: Some(vec![16]), ..Recipe::default() };
//! let context = Context::default();
//! let pool = Threads::default();
//!
//! let trained = Training::new(&TrainingSet::whole(&dataset), &recipe, &pool, &context)?.run()?;
//! assert_eq!(trained.model.net().sizes(), [21, 16, 3]);
//!
//! let mut folds = CrossValidation::new(dataset, None, vec![Arc::new(recipe)], Plan::default(), &context)?;
//! folds.run(&pool, |_| Ok(()))?;
//! assert!(folds.summary(0).scores.headline() > Some(0.8));
//! # Ok::<(), sand_train::TrainError>(())
//! ```

mod arrays;
pub mod backprop;
pub mod checkpoint;
mod class_weights;
pub mod cv;
pub mod distance;
mod encoding;
mod error;
mod learner;
pub mod metrics;
mod model_predictor;
mod optimizer;
pub mod options;
mod predictions;
mod recipe;
mod row_table;
mod scorer;
mod scores;
pub mod split;
mod training;
mod training_digest;
mod training_set;

pub use arrays::dataset_from_arrays;
pub use class_weights::ClassWeights;
pub use error::TrainError;
pub use learner::{Context, Description, Learner, Predictor};
pub use model_predictor::ModelPredictor;
pub use options::RecipeOption;
pub use predictions::{Predictions, target_values};
pub use recipe::{Family, Recipe};
pub use sand_data::Targets;
pub use sand_driver::DeviceFactory;
pub use sand_pool as pool;
pub use scorer::{OTHER_CLASS, Scorer};
pub use scores::{ClassScores, RegressionMetrics, Scores, TargetScores};
pub use training::{Epoch, MAX_EPOCHS, Trained, Training};
pub use training_set::TrainingSet;
