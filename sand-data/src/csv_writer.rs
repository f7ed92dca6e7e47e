//! Writes CSV in which text stays text in a spreadsheet, and numbers read back exactly.

use std::io::{self, Write};

const FLUSH_BYTES: usize = 64 << 10;

/// Writes CSV a cell at a time. It buffers, so [`finish`](Self::finish) must be called.
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    out: W,
    /// Every cell is followed by a comma, which the end of the row replaces.
    buffer: Vec<u8>,
    row_start: usize,
}

impl<W: Write> CsvWriter<W> {
    /// Starts a table on `out`.
    pub fn new(out: W) -> Self {
        Self { out, buffer: Vec::with_capacity(2 * FLUSH_BYTES), row_start: 0 }
    }

    /// Adds a cell of text. What a spreadsheet would run as a formula gets an apostrophe in front; a number such
    /// as `-5` does not.
    pub fn push_text(&mut self, text: &str) {
        let is_number = || text.trim().parse::<f64>().is_ok_and(f64::is_finite);
        let starts_formula = |part: &str| part.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        let needs_quotes = text.contains([',', '"', '\n', '\r', ';', '\t']);
        self.buffer.extend(needs_quotes.then_some(b'"'));
        if (starts_formula(text) || text.starts_with(['\t', '\r'])) && !is_number() {
            self.buffer.push(b'\'');
        }
        if needs_quotes {
            self.buffer.extend(text.replace('"', "\"\"").as_bytes());
            self.buffer.push(b'"');
        } else {
            self.buffer.extend(text.as_bytes());
        }
        self.buffer.push(b',');
    }

    /// Adds a cell for each value, with the fewest digits that read back as the same `f32`.
    pub fn push_floats(&mut self, values: &[f32]) {
        values.iter().for_each(|&value| self.push_number(ryu::Buffer::new().format(value)));
    }

    /// Adds a cell with the fewest digits that read back as the same `f64`.
    pub fn push_double(&mut self, value: f64) {
        self.push_number(ryu::Buffer::new().format(value));
    }

    /// Adds a cell with an integer.
    pub fn push_integer(&mut self, value: u64) {
        self.push_number(&value.to_string());
    }

    fn push_number(&mut self, digits: &str) {
        self.buffer.extend_from_slice(digits.as_bytes());
        self.buffer.push(b',');
    }

    /// Ends the row.
    ///
    /// # Errors
    /// If the buffer is full and writing it fails.
    pub fn end_row(&mut self) -> io::Result<()> {
        match self.buffer.len() - self.row_start {
            // An empty line would be no row at all.
            0 | 1 => drop(self.buffer.splice(self.row_start.., *b"\"\"")),
            _ => drop(self.buffer.pop()),
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= FLUSH_BYTES {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        self.row_start = self.buffer.len();
        Ok(())
    }

    /// Writes a whole row of text, such as the header.
    ///
    /// # Errors
    /// Those of [`end_row`](Self::end_row).
    pub fn write_text_row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) -> io::Result<()> {
        cells.into_iter().for_each(|cell| self.push_text(cell.as_ref()));
        self.end_row()
    }

    /// Writes out the rows that have been ended, and returns the stream.
    ///
    /// # Errors
    /// If writing or flushing fails.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(&self.buffer[..self.row_start])?;
        self.out.flush()?;
        Ok(self.out)
    }
}
