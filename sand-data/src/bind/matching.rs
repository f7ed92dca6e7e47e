//! Determines which of a table's columns are a model's inputs and target: by name where both have names.

use super::options::{BindOptions, ColumnMatch, ModelInputs};
use crate::error::DataErrorKind::InvalidOption;
use crate::error::Result;
use crate::label_index::LabelIndex;
use crate::names::{find_model_inputs, is_identifier_name, is_placeholder, select_column, select_columns};
use crate::preprocessor::{Encoding, Preprocessor, Target};
use crate::read::Reader;

impl ColumnMatch {
    pub fn find(reader: &Reader, model: ModelInputs, options: &BindOptions) -> Result<Self> {
        let names = reader.column_names();
        let mut columns = Self {
            targets: select_columns(&names, &options.target)?,
            weight: select_column(&names, options.weight.as_deref())?,
            kept: select_columns(&names, &options.keep)?,
            ignored: select_columns(&names, &options.ignore)?,
            ..Self::default()
        };
        if columns.targets.is_empty() {
            columns.targets = (names.len() - reader.output_count()..names.len()).collect();
        }
        match model {
            ModelInputs::Fitted(preprocessor) => columns.match_preprocessor(reader, preprocessor)?,
            ModelInputs::Named(input_names) if reader.has_names() => {
                columns.inputs = find_model_inputs(&names, &Vec::from_iter(input_names.iter().map(String::as_str)))?;
                if let (&[unassigned], []) = (&columns.list_unassigned(reader)[..], &columns.targets[..])
                    && !is_identifier_name(names[unassigned])
                    && !reader.columns()[unassigned].traits.is_unnamed_prefix
                {
                    columns.assume_target(reader, unassigned);
                }
            }
            ModelInputs::Named(input_names) => columns.match_by_position(reader, input_names.len(), true)?,
            ModelInputs::Width(input_count) => columns.match_by_position(reader, input_count, true)?,
        }
        let has_other_role = |column: &&usize| columns.targets.contains(column) || columns.ignored.contains(column);
        if let Some(&column) = columns.inputs.iter().find(has_other_role) {
            let cause = "is one of the model's inputs, so it cannot be the target or be ignored";
            return Err(InvalidOption.with_cause(cause).in_column(names[column]));
        }
        Ok(columns)
    }

    fn match_preprocessor(&mut self, reader: &Reader, preprocessor: &Preprocessor) -> Result<()> {
        let input_names = preprocessor.input_names();
        let target_names = match &preprocessor.target {
            // One-hot columns are the labels, and the target's name is theirs joined.
            Some(Target::Classes { name, labels }) if *name == labels.join(",") => {
                labels.iter().map(String::as_str).collect()
            }
            target => target.as_ref().map(Target::names).unwrap_or_default(),
        };
        let mut names = reader.column_names();
        if !reader.has_names() || input_names.iter().all(|name| is_placeholder(name)) {
            // Without names on both sides, a table as wide as the training table is assumed to have its layout.
            let training_layout: Vec<&str> = preprocessor.table_columns.iter().map(String::as_str).collect();
            let without_targets = training_layout.iter().copied().filter(|name| !target_names.contains(name)).collect();
            let layouts = [training_layout, without_targets, [&input_names[..], &target_names].concat()];
            let is_match = |layout: &Vec<&str>| layout.len() == names.len() && reader.output_count() == 0;
            let has_index = reader.columns()[0].traits.is_unnamed_prefix;
            // A row index must not take the position of an input.
            let spares_index = |layout: &Vec<&str>| !has_index || !input_names.contains(&layout[0]);
            let Some(layout) = layouts.into_iter().find(|layout| is_match(layout) && spares_index(layout)) else {
                let is_numeric =
                    preprocessor.inputs.iter().all(|input| matches!(input.encoding, Encoding::Numeric { .. }));
                return self.match_by_position(reader, input_names.len(), is_numeric);
            };
            self.notes.push("the columns are matched to the model's by position".to_owned());
            names = layout;
        }
        self.inputs = find_model_inputs(&names, &input_names)?;
        if self.targets.is_empty() {
            self.targets = LabelIndex::of_columns(&names).find_all(&target_names).unwrap_or_default();
            self.targets.retain(|column| !self.inputs.contains(column) && !self.ignored.contains(column));
        }
        Ok(())
    }
}
