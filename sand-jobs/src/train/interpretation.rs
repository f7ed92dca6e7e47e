//! Finds the interpretation of a table with which a checkpoint was made.
//!
//! The automatic choices of scaling, index columns and task can differ between versions. A checkpoint's fingerprint
//! identifies them exactly, so the alternatives are tried until one matches.

use std::sync::Arc;

use sand_data::{Dataset, ExclusionReason, Role, RoleOptions, Scaling, Task};
use sand_train::TrainError;

/// Maximum number of index columns that are tried one at a time.
const MAX_INDEX_COLUMN_COUNT: usize = 4;

/// A dataset, and the options that produce it from its table.
pub(crate) struct Interpretation {
    pub dataset: Arc<Dataset>,
    pub roles: RoleOptions,
}

impl Interpretation {
    /// Calls `resume` with this interpretation and then with each alternative, until it returns anything but
    /// [`TrainError::CheckpointMismatch`]. An alternative that succeeds replaces `self`, and adds to `notes`.
    pub fn match_checkpoint<T>(
        &mut self,
        notes: &mut Vec<String>,
        resume: impl Fn(&Self) -> Result<T, TrainError>,
    ) -> Result<T, TrainError> {
        match resume(self) {
            Err(TrainError::CheckpointMismatch) => {}
            outcome => return outcome,
        }
        for roles in self.list_alternatives() {
            let Ok(dataset) = Dataset::new(self.dataset.table().clone(), &roles) else { continue };
            let alternative = Self { dataset: Arc::new(dataset), roles };
            if let Ok(resumed) = resume(&alternative) {
                notes.push("the columns keep the roles and the scaling that they had in the checkpoint's run".into());
                *self = alternative;
                return Ok(resumed);
            }
        }
        Err(TrainError::CheckpointMismatch)
    }

    fn list_alternatives(&self) -> Vec<RoleOptions> {
        let index_columns = self.dataset.roles().with_role(Role::LeftOut(ExclusionReason::RowIndex));
        let index_numbers: Vec<String> = index_columns.map(|column| (column + 1).to_string()).collect();
        let mut inclusions: Vec<&[String]> = vec![&[]];
        inclusions.extend(index_numbers.chunks(1).take(MAX_INDEX_COLUMN_COUNT));
        inclusions.extend((index_numbers.len() > 1).then_some(&index_numbers[..]));
        let other_task = if self.dataset.classes().is_some() { Task::Regress } else { Task::Classify };
        let tasks = [Some(self.roles.task), (self.roles.task == Task::Auto).then_some(other_task)];

        let mut alternatives = Vec::new();
        for task in tasks.into_iter().flatten() {
            for &included in &inclusions {
                let include = [&self.roles.include, included].concat();
                alternatives.push(RoleOptions { task, include, scaling: Scaling::Standard, ..self.roles.clone() });
            }
        }
        alternatives
    }
}
