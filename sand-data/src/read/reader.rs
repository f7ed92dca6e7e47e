//! Streams a table of any format in batches of rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::batch::Batch;
use super::column::{Column, Kind, make_names_distinct};
use super::detect::open_table;
use super::options::{Format, ReadOptions};
use super::source::{OpenedTable, RowSource};
use super::trained::LearnedColumn;
use crate::error::Result;
use crate::label_index::LabelIndex;
use crate::names::select_columns;
use crate::preprocessor::{Encoding, Notation, NumericTarget, Preprocessor, Target};
use crate::wording::quote_list;

/// How much of a file has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Bytes read so far.
    pub bytes: u64,
    /// The file's size in bytes; `None` for a pipe.
    pub total: Option<u64>,
}

/// Reads a table a batch of rows at a time, in memory that does not grow with the table.
pub struct Reader {
    name: String,
    format: Format,
    source: Box<dyn RowSource>,
    batch: Batch,
    has_names: bool,
    output_count: usize,
    notes: Vec<String>,
    bytes_read: Arc<AtomicU64>,
    total_bytes: Option<u64>,
    max_batch_rows: usize,
    is_finished: bool,
}

/// Counts the bytes that are read from `stream`.
struct CountingStream<R> {
    stream: R,
    bytes_read: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingStream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.stream.read(buffer)?;
        self.bytes_read.fetch_add(byte_count as u64, Ordering::Relaxed);
        Ok(byte_count)
    }
}

impl Reader {
    /// Opens a file, or standard input if `path` is `-`, and parses its header.
    ///
    /// # Errors
    /// If the file cannot be read, is in no supported format or has an invalid header, or `options` name no column of it.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::from_stream("standard input", io::stdin(), options);
        }
        let name = path.display().to_string();
        let open_file = || {
            let file = File::open(path)?;
            let seekable = if file.metadata()?.is_file() { Some(file.try_clone()?) } else { None };
            Self::new(&name, file, seekable, options)
        };
        open_file().map_err(|error| error.in_file(&name))
    }

    /// Reads any stream. Messages call it `name`.
    ///
    /// # Errors
    /// Those of [`open`](Self::open).
    pub fn from_stream(name: &str, stream: impl Read + Send + 'static, options: &ReadOptions) -> Result<Self> {
        Self::new(name, stream, None, options).map_err(|error| error.in_file(name))
    }

    fn new(name: &str, stream: impl Read + Send + 'static, file: Option<File>, options: &ReadOptions) -> Result<Self> {
        let total_bytes = file.as_ref().map(File::metadata).transpose()?.map(|metadata| metadata.len());
        let bytes_read = Arc::new(AtomicU64::new(0));
        let stream = CountingStream { stream, bytes_read: Arc::clone(&bytes_read) };
        let OpenedTable { format, source, mut columns, has_names, output_count, mut notes } =
            open_table(name, stream, file, &bytes_read, options)?;
        notes.extend(make_names_distinct(columns.iter_mut().map(|column| &mut column.name)));
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        for index in select_columns(&names, &options.nominal)? {
            columns[index].kind = Kind::Text;
            columns[index].check = None;
            columns[index].traits.is_forced_nominal = true;
        }
        Ok(Self {
            name: name.to_owned(),
            format,
            source,
            batch: Batch::new(columns),
            has_names,
            output_count,
            notes,
            bytes_read,
            total_bytes,
            max_batch_rows: usize::MAX,
            is_finished: false,
        })
    }

    /// The name that messages give the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's format, which is detected from its content.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The columns, in the file's order.
    pub fn columns(&self) -> &[Column] {
        self.batch.columns()
    }

    /// Whether the columns' names come from the file. If not, they are `column 1` and so on.
    pub fn has_names(&self) -> bool {
        self.has_names
    }

    /// The number of last columns that the file declares as outputs. Only FANN data has any.
    pub fn output_count(&self) -> usize {
        self.output_count
    }

    /// How many bytes have been read.
    pub fn progress(&self) -> Progress {
        Progress { bytes: self.bytes_read.load(Ordering::Relaxed), total: self.total_bytes }
    }

    /// Every assumption made so far, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = [self.notes.clone(), self.source.notes()].concat();
        if !self.batch.missing_spellings.is_empty() {
            notes.push(format!("cells that say {} are missing values", quote_list(&self.batch.missing_spellings)));
        }
        notes
    }

    /// The [`notes`](Self::notes), without those that hold for every plain CSV file.
    pub fn unusual_notes(&self) -> Vec<String> {
        let mut notes = self.notes();
        notes.retain(|note| !matches!(note.as_str(), "cells are separated by commas" | "line 1 is the header"));
        notes
    }

    /// Keeps the text of the column at index `column` beside its numbers, from the next batch on.
    pub fn keep_text(&mut self, column: usize) {
        self.batch.columns[column].keeps_text = true;
    }

    /// Reads the columns that `preprocessor` names in the notations that it learned, to continue training a model on
    /// this table. Its inputs stay inputs even if they look like identifiers. Call it before the first batch.
    ///
    /// # Errors
    /// If a column's unit or type differs from the learned one and cannot be converted.
    pub fn read_as_trained(&mut self, preprocessor: &Preprocessor) -> Result<()> {
        let index = LabelIndex::of_columns(&self.column_names());
        for input in &preprocessor.inputs {
            let Some(column) = index.find(&input.name) else { continue };
            self.read_input_as_trained(column, &input.encoding, preprocessor.notations.get(&input.name))?;
            self.batch.columns[column].traits.is_model_input = true;
        }
        if let Some(Target::Numeric { columns: targets }) = &preprocessor.target {
            for target in targets {
                let Some(column) = index.find(&target.name) else { continue };
                self.read_target_as_trained(column, target, preprocessor.notations.get(&target.name))?;
            }
        }
        Ok(())
    }

    /// Returns the next rows, or `None` at the end. After an error there are no more.
    ///
    /// # Errors
    /// If the file cannot be read, a row is malformed, or a cell of a parsed column is invalid or ambiguous.
    pub fn next_batch(&mut self) -> Result<Option<&Batch>> {
        self.batch.clear();
        let is_parsed = |column: &&Column| !column.traits.is_skipped && column.kind != Kind::Text;
        let deferred_error = self.columns().iter().filter(is_parsed).find_map(|column| column.deferred_error.clone());
        if let Some(error) = deferred_error.filter(|_| !self.is_finished) {
            self.is_finished = true;
            return Err(error.in_file(&self.name));
        }
        while !self.is_finished && !self.batch.is_full() && self.batch.row_count() < self.max_batch_rows {
            let outcome = self.source.read_row(&mut self.batch);
            self.is_finished = !matches!(outcome, Ok(true));
            outcome.map_err(|error| error.in_file(&self.name))?;
        }
        Ok((self.batch.row_count() > 0).then_some(&self.batch))
    }

    pub(crate) fn batch(&self) -> &Batch {
        &self.batch
    }

    pub(crate) fn column_names(&self) -> Vec<&str> {
        self.columns().iter().map(|column| column.name.as_str()).collect()
    }

    pub(crate) fn read_input_as_trained(
        &mut self,
        column: usize,
        encoding: &Encoding,
        notation: Option<&Notation>,
    ) -> Result<()> {
        match *encoding {
            Encoding::Numeric { offset, scale, .. } => {
                self.adopt_notation(column, LearnedColumn { notation, offset, scale })
            }
            Encoding::Nominal { ref categories, .. } => {
                self.batch.columns[column].adopt_categories(categories);
                Ok(())
            }
        }
    }

    pub(crate) fn read_target_as_trained(
        &mut self,
        column: usize,
        target: &NumericTarget,
        notation: Option<&Notation>,
    ) -> Result<()> {
        self.adopt_notation(column, LearnedColumn { notation, offset: target.offset, scale: target.scale })
    }

    fn adopt_notation(&mut self, index: usize, learned: LearnedColumn) -> Result<()> {
        let column = &mut self.batch.columns[index];
        let outcome = column.adopt_notation(learned, &mut self.notes);
        outcome.map_err(|error| error.in_file(&self.name).in_column(&column.name))
    }

    /// Reads a column as `kind` whatever it looked like. Dates count as numbers.
    pub(crate) fn set_kind(&mut self, column: usize, kind: Kind) {
        let column = &mut self.batch.columns[column];
        if !(column.kind == Kind::Date && kind == Kind::Number) {
            column.kind = kind;
            column.check = None;
        }
    }

    /// Chooses whether `1.1` and `1.10`, if the column has such a pair, are two labels or one number.
    pub(crate) fn set_trailing_zeros_significant(&mut self, column: usize, are_significant: bool) {
        let column = &mut self.batch.columns[column];
        if column.has_trailing_zero_variants && !column.traits.is_forced_nominal {
            column.kind = if are_significant { Kind::Text } else { Kind::Number };
        }
    }

    /// Limits the batch size, for a caller that makes many features of few cells.
    pub(crate) fn set_max_batch_rows(&mut self, row_count: usize) {
        self.max_batch_rows = row_count;
    }

    /// Leaves a column's cells unparsed, so that an invalid one is no error.
    pub(crate) fn skip_column(&mut self, column: usize) {
        self.batch.columns[column].traits.is_skipped = true;
    }
}
