//! Drafts: the unsaved edits of a simulator, which the editor stores at each change.

use serde::{Deserialize, Serialize};

use super::companions::CompanionKind;
use super::{Digest, SimulatorTexts, TrashEntry, Workspace, versioned};
use crate::error::Result;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// The texts in the editor.
    pub texts: SimulatorTexts,
    /// The saved texts that the edits started from.
    pub base_texts: SimulatorTexts,
}

impl Draft {
    /// Identifies the draft's contents, so that a tab can show which draft its edits continue.
    pub fn compute_revision(&self) -> Digest {
        Digest::from_bytes([self.texts.join("\0"), self.base_texts.join("\0")].join("\0").as_bytes())
    }

    /// Whether the draft differs from the texts that it started from.
    pub fn has_edits(&self) -> bool {
        self.texts != self.base_texts
    }
}

impl Workspace {
    /// Returns the draft of the user's simulator `id`, if it has one.
    pub fn read_draft(&self, id: &str) -> Result<Option<Draft>> {
        versioned::read_optional(&self.resolve_companion_path(CompanionKind::Draft, id)?, FORMAT_VERSION)
    }

    /// Stores `draft` for the simulator `id`; a draft without edits removes the stored one.
    ///
    /// `known_revision` is that of the draft which the caller last read or wrote. If another tab has stored a draft
    /// since, that one is moved to the trash, and its entry is returned.
    pub fn write_draft(&self, id: &str, draft: &Draft, known_revision: Option<&Digest>) -> Result<Option<TrashEntry>> {
        let _lock = self.lock_for_writing();
        let path = self.resolve_companion_path(CompanionKind::Draft, id)?;
        let is_foreign = |stored: &Draft| Some(&stored.compute_revision()) != known_revision && stored != draft;
        let displaced = self.read_draft(id)?.filter(is_foreign).map(|_| self.discard_draft(id)).transpose()?;
        if draft.has_edits() {
            versioned::write(&path, draft, FORMAT_VERSION)?;
        } else if path.exists() {
            std::fs::remove_file(path)?;
        }
        Ok(displaced)
    }

    /// Moves the draft of the simulator `id` to the trash.
    pub fn discard_draft(&self, id: &str) -> Result<TrashEntry> {
        self.move_to_trash(&[self.resolve_companion_path(CompanionKind::Draft, id)?])
    }

    /// Removes the draft of the simulator `id` if it holds exactly `saved_texts`.
    pub(super) fn remove_saved_draft(&self, id: &str, saved_texts: &SimulatorTexts) -> Result<()> {
        if self.read_draft(id)?.is_some_and(|draft| draft.texts == *saved_texts) {
            std::fs::remove_file(self.resolve_companion_path(CompanionKind::Draft, id)?)?;
        }
        Ok(())
    }
}
