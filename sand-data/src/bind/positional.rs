//! Matches a table's columns to a model's inputs by position, when one of the two has no names.

use sand_remedy::{Setting, remedy};

use super::options::ColumnMatch;
use crate::error::DataErrorKind::{Ambiguous, ModelMismatch};
use crate::error::{DataError, Result};
use crate::names::{is_generated_index_name, is_identifier_name, is_placeholder};
use crate::read::{Column, Kind, Reader};
use crate::wording::{format_count, quote, quote_list};

impl ColumnMatch {
    /// Returns the columns that have no role yet.
    pub fn list_unassigned(&self, reader: &Reader) -> Vec<usize> {
        let mut is_assigned = vec![false; reader.columns().len()];
        let assigned = self.inputs.iter().chain(&self.targets).chain(&self.weight).chain(&self.kept);
        assigned.chain(&self.ignored).for_each(|&column| is_assigned[column] = true);
        (0..is_assigned.len()).filter(|&column| !is_assigned[column]).collect()
    }

    pub fn assume_target(&mut self, reader: &Reader, column: usize) {
        let name = quote(&reader.columns()[column].name);
        self.notes.push(format!("the spare column, {name}, is the target; {} picks another", Setting::Target));
        self.targets.push(column);
    }

    /// Takes `input_count` columns in order. If `is_numeric`, the model accepts no text.
    pub fn match_by_position(&mut self, reader: &Reader, input_count: usize, is_numeric: bool) -> Result<()> {
        let columns = reader.columns();
        let is_text = |&index: &usize| is_numeric && columns[index].kind == Kind::Text;
        let mut candidates = self.list_unassigned(reader);
        candidates.extend(self.find_kept_inputs(reader, &candidates, input_count, is_numeric)?);
        candidates.sort_unstable();
        let mut excess_count = candidates.len().saturating_sub(input_count);
        candidates.retain(|&index| {
            let is_excluded = is_row_index(&columns[index]) || (excess_count > 0 && is_dispensable(reader, index));
            if is_excluded {
                excess_count = excess_count.saturating_sub(1);
                let name = quote(&columns[index].name);
                self.notes.push(format!("{name} is left out: it is empty, or it numbers the rows"));
            }
            !is_excluded
        });
        if candidates.len() == input_count + 1 && self.targets.is_empty() {
            if input_count > 1 && columns[candidates[0]].has_row_numbers && !candidates.iter().any(is_text) {
                return Err(create_ambiguous_index_error(input_count));
            }
            let position = candidates.iter().rposition(is_text).unwrap_or(input_count);
            self.assume_target(reader, candidates.remove(position));
        }
        if candidates.len() != input_count {
            return Err(create_width_error(reader, &candidates, input_count));
        }
        let is_unusable = |&&index: &&usize| {
            is_text(&index) && !columns[index].traits.is_forced_nominal && !columns[index].has_boolean_words
        };
        if let Some(&index) = candidates.iter().find(is_unusable) {
            let cause =
                format!("holds text, but the model takes {} and no categories", format_count(input_count, "number"));
            return Err(ModelMismatch.with_cause(cause).in_column(&columns[index].name));
        }
        if reader.has_names() {
            let names = quote_list(candidates.iter().map(|&index| &columns[index].name));
            self.notes.push(format!("the model has no column names, so its inputs are taken by position: {names}"));
        }
        self.inputs = candidates;
        Ok(())
    }

    /// Returns those of the kept columns that are inputs too, in addition to the `unassigned` ones.
    fn find_kept_inputs(
        &mut self,
        reader: &Reader,
        unassigned: &[usize],
        input_count: usize,
        is_numeric: bool,
    ) -> Result<Vec<usize>> {
        let is_text = |column: usize| is_numeric && reader.columns()[column].kind == Kind::Text;
        let has_role =
            |column| self.targets.iter().chain(&self.ignored).chain(&self.weight).any(|&other| other == column);
        let mut kept: Vec<usize> =
            self.kept.iter().copied().filter(|&column| !is_text(column) && !has_role(column)).collect();
        let mut numeric: Vec<usize> = unassigned.iter().copied().filter(|&column| !is_text(column)).collect();
        if numeric.len() + kept.len() > input_count {
            kept.retain(|&column| !is_dispensable(reader, column));
        }
        if numeric.len() + kept.len() > input_count {
            numeric.retain(|&column| !is_dispensable(reader, column));
        }
        if kept.is_empty() || numeric.len() + kept.len() == input_count {
            return Ok(kept);
        }
        let kept_names = quote_list(kept.iter().map(|&column| &reader.columns()[column].name));
        let has_target = !self.targets.is_empty()
            || unassigned.iter().any(|&column| is_text(column) && !is_dispensable(reader, column));
        let lacks_target = !has_target && numeric.len() == input_count;
        let could_displace_input = lacks_target && kept.iter().any(|column| Some(column) < numeric.last());
        if (numeric.len() < input_count && numeric.len() + kept.len() > input_count) || could_displace_input {
            let cause = format!(
                "the model takes {} but has no names for them, so it is unclear whether the kept {kept_names} is among them",
                format_count(input_count, "input")
            );
            return Err(Ambiguous.with_cause(cause).with_remedy(remedy!(
                "name the target with {}, and any kept column that is no input with {} too",
                Setting::Target,
                Setting::Ignore
            )));
        }
        self.notes.push(format!("the kept columns are not inputs: {kept_names}"));
        if lacks_target && kept == [reader.columns().len() - 1] {
            self.assume_target(reader, kept[0]);
        }
        Ok(Vec::new())
    }
}

/// Whether the header marks `column` as a data frame's index, which is never an input.
fn is_row_index(column: &Column) -> bool {
    column.traits.is_unnamed_prefix || is_generated_index_name(&column.name)
}

/// Whether a column is empty, unnamed or an identifier, so that a table that is too wide can do without it.
fn is_dispensable(reader: &Reader, index: usize) -> bool {
    let column = &reader.columns()[index];
    (reader.has_names() && is_placeholder(&column.name))
        || is_identifier_name(&column.name)
        || column.kind == Kind::Empty
}

fn create_ambiguous_index_error(input_count: usize) -> DataError {
    let cause = format!(
        "the model takes {input_count} inputs and the table has one more column, but it is unclear whether the first \
         is a row index or the last is the target"
    );
    let remedy = remedy!("give {} or {}", Setting::Ignore.with_value(1), Setting::Target.with_value(input_count + 1));
    Ambiguous.with_cause(cause).with_remedy(remedy)
}

fn create_width_error(reader: &Reader, candidates: &[usize], input_count: usize) -> DataError {
    let cause = format!(
        "the model takes {}, but the table offers {} ({})",
        format_count(input_count, "input"),
        format_count(candidates.len(), "column"),
        quote_list(candidates.iter().map(|&index| &reader.columns()[index].name))
    );
    ModelMismatch.with_cause(cause).with_remedy(if candidates.len() > input_count && reader.output_count() == 0 {
        remedy!("name the others with {}, {} or {}", Setting::Target, Setting::Keep, Setting::Ignore)
    } else {
        remedy!("check that this is the model's table; `sand data` shows how it was read")
    })
}
