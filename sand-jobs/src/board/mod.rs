//! Board parameters: the environment's defaults, overridden by a TOML file and then by explicit values.

mod file;
mod parameter;
mod quantity;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use parameter::Parameter;
pub use quantity::{MAX_VALUES, Unit};
use sand_driver::{BoardOptions, Engine};
use sand_remedy::{Message, remedy};

use crate::JobError;

/// The list of values for each parameter that is set. Only a sweep accepts more than one value.
pub type ParameterValues = BTreeMap<Parameter, Vec<u32>>;

/// A user's description of one board, or of the boards of a sweep.
#[derive(Clone, Debug, Default)]
pub struct BoardRequest {
    /// A TOML file with a key for any of the [`Parameter`]s.
    pub file: Option<PathBuf>,
    /// Values that override the file's.
    pub values: ParameterValues,
    /// The engine, which overrides `SAND_ENGINE`.
    pub engine: Option<Engine>,
}

impl BoardRequest {
    /// Returns the single board that is described.
    ///
    /// # Errors
    /// If the file or an environment variable is invalid, or a parameter has several values.
    pub fn to_options(&self) -> Result<BoardOptions, JobError> {
        let mut options = self.get_base_options()?;
        for (parameter, values) in self.collect_values()? {
            let [value] = values[..] else {
                let message = Message::new(format!("{} has {} values", parameter.name(), values.len()));
                return Err(JobError::Usage(message.with_remedy(remedy!("give one, or run a sweep"))));
            };
            *parameter.field_mut(&mut options.config) = value;
        }
        Ok(options)
    }

    /// Returns the environment's board with the requested engine, before any parameter is applied.
    pub(crate) fn get_base_options(&self) -> Result<BoardOptions, JobError> {
        let defaults = BoardOptions::from_environment().map_err(sand_driver::Error::from)?;
        Ok(BoardOptions { engine: self.engine.unwrap_or(defaults.engine), ..defaults })
    }

    /// Returns the file's values, overridden by the explicit ones.
    pub(crate) fn collect_values(&self) -> Result<ParameterValues, JobError> {
        let mut values = self.file.as_deref().map(file::read_board_file).transpose()?.unwrap_or_default();
        values.extend(self.values.clone());
        Ok(values)
    }
}
