//! What a job inherits from its initial model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sand_data::{Preprocessor, Progress};
use sand_model::Model;
use sand_train::cv::TableSource;
use sand_train::{Family, Recipe, TrainError};

use super::interpretation::Interpretation;
use crate::JobError;

/// The starting point of training. Without an initial model, only `family` is set.
#[derive(Clone, Debug)]
pub struct Start {
    /// The kind of net.
    pub family: Family,
    /// The model's file, and any files that hold its weights.
    pub files: Vec<PathBuf>,
    /// The preprocessing of the model's training table, with its notations.
    pub preprocessor: Option<Preprocessor>,
    /// The assumptions that were made in reading the model.
    pub notes: Vec<String>,
}

/// Loads the model at `from`, if one is given, into `recipe`, and validates the recipe.
///
/// # Errors
/// If the model cannot be read, or [`JobError::Usage`] if the recipe is invalid.
pub fn complete_recipe(recipe: &mut Recipe, from: Option<&Path>) -> Result<Start, JobError> {
    let model = from.map(Model::load).transpose()?;
    if let Some(model) = &model {
        recipe.start = Some(model.to_bytes()?);
        recipe.net.get_or_insert(Family::of(model.net()));
    }
    let family = recipe.net.unwrap_or(Family::Mlp);
    recipe.check(family).map_err(|error| match error {
        TrainError::Invalid(message) => JobError::Usage(message),
        other => other.into(),
    })?;
    Ok(Start {
        family,
        files: model.iter().flat_map(Model::external_files).chain(from).map(Path::to_owned).collect(),
        preprocessor: model.as_ref().and_then(Model::preprocessor).cloned(),
        notes: model.iter().flat_map(Model::notes).cloned().collect(),
    })
}

/// Reads the table. The notations of `initial_preprocessor`, such as its date order and decimal mark, decide any
/// cells that the table leaves ambiguous.
pub(crate) fn load_table(
    source: &TableSource,
    initial_preprocessor: Option<&Preprocessor>,
    on_progress: impl FnMut(Progress),
) -> Result<Interpretation, JobError> {
    let dataset = Arc::new(source.open_as_trained(initial_preprocessor, on_progress)?);
    Ok(Interpretation { dataset, roles: source.roles.clone() })
}
