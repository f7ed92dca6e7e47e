//! Splits a stream into numbered lines, with any line terminator, in memory that does not grow with the stream.

use std::io::Read;

use sand_remedy::remedy;

use crate::error::DataErrorKind::LimitExceeded;
use crate::error::Result;

const CHUNK_BYTES: usize = 128 << 10;
const HEAD_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 64 << 20;
/// Ctrl-Z, with which DOS programs end a text file.
const END_OF_FILE_MARK: u8 = 0x1a;

pub(super) struct Lines {
    stream: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The current line is `buffer[start..end]`, and the next begins at `next`.
    start: usize,
    end: usize,
    next: usize,
    is_exhausted: bool,
    /// The numbers of the first and last physical lines that make up the current line.
    first_number: u64,
    last_number: u64,
}

/// Buffered bytes that follow the current line.
#[derive(Clone, Copy)]
pub(super) struct Lookahead<'a> {
    pub bytes: &'a [u8],
    /// Whether the stream ends with them.
    pub reaches_end: bool,
}

impl Lines {
    pub fn new(stream: Box<dyn Read + Send>) -> Self {
        Self {
            stream,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            next: 0,
            is_exhausted: false,
            first_number: 0,
            last_number: 0,
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self { buffer: bytes.to_vec(), is_exhausted: true, ..Self::new(Box::new(std::io::empty())) }
    }

    /// The current line, without its terminator.
    pub fn line(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// All buffered bytes, for a parser that loads whole machine words around a cell.
    pub fn buffer(&self) -> &[u8] {
        &self.buffer
    }

    /// The offset of the current line in [`buffer`](Self::buffer).
    pub fn line_offset(&self) -> usize {
        self.start
    }

    /// The current line's number, from 1.
    pub fn line_number(&self) -> u64 {
        self.first_number
    }

    /// Moves to the next line. Returns `false` at the end of the stream.
    pub fn advance(&mut self) -> Result<bool> {
        self.start = self.next;
        self.end = self.next;
        self.first_number = self.last_number + 1;
        self.append_next_line()
    }

    /// Joins the next line to the current one. Returns `false` at the end of the stream.
    pub fn append_next_line(&mut self) -> Result<bool> {
        let mut searched_bytes = 0;
        loop {
            let remaining = &self.buffer[self.next..];
            let terminator = memchr::memchr2(b'\n', b'\r', &remaining[searched_bytes..]);
            let (length, terminator_length) = match terminator.map(|offset| offset + searched_bytes) {
                Some(offset) if remaining[offset..].starts_with(b"\r\n") => (offset, 2),
                Some(offset) if offset + 1 < remaining.len() || self.is_exhausted => (offset, 1),
                None if self.is_exhausted && remaining.is_empty() => return Ok(false),
                None if self.is_exhausted => (remaining.len(), 0),
                _ if self.buffer.len() - self.start > MAX_LINE_BYTES => {
                    return Err(LimitExceeded
                        .with_cause("the row is longer than the limit of 64 MiB")
                        .with_remedy(remedy!("look for a quote that is never closed"))
                        .at_line(self.first_number));
                }
                _ => {
                    // The last byte may be the first half of a line terminator.
                    searched_bytes = remaining.len().saturating_sub(1);
                    self.refill()?;
                    searched_bytes = searched_bytes.min(self.buffer.len() - self.next);
                    continue;
                }
            };
            self.end = self.next + length;
            self.next = self.end + terminator_length;
            self.last_number += 1;
            return Ok(true);
        }
    }

    /// Returns at least `byte_count` bytes after the current line, or all that remain.
    pub fn peek(&mut self, byte_count: usize) -> Result<Lookahead<'_>> {
        while self.buffer.len() - self.next < byte_count && !self.is_exhausted {
            self.refill()?;
        }
        Ok(Lookahead { bytes: &self.buffer[self.next..], reaches_end: self.is_exhausted })
    }

    /// Returns enough whole lines after the current one to detect a table's layout.
    pub fn peek_head(&mut self) -> Result<Lookahead<'_>> {
        let mut byte_count = HEAD_BYTES;
        while byte_count < MAX_LINE_BYTES && split_nonblank_lines(self.peek(byte_count)?.bytes).nth(3).is_none() {
            byte_count *= 2;
        }
        let Lookahead { bytes, reaches_end } = self.peek(byte_count)?;
        let last_terminator = if reaches_end { None } else { memchr::memrchr2(b'\n', b'\r', bytes) };
        Ok(Lookahead { bytes: &bytes[..last_terminator.unwrap_or(bytes.len())], reaches_end })
    }

    fn refill(&mut self) -> Result<()> {
        self.buffer.drain(..self.start);
        self.end -= self.start;
        self.next -= self.start;
        self.start = 0;
        self.buffer.reserve(CHUNK_BYTES);
        let byte_count = self.stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.buffer)?;
        self.is_exhausted = byte_count < CHUNK_BYTES;
        if self.is_exhausted
            && let [content @ .., END_OF_FILE_MARK] = self.buffer[self.next..].trim_ascii_end()
        {
            self.buffer.truncate(self.next + content.len());
        }
        Ok(())
    }
}

/// The lines of `text` that hold more than white space, trimmed.
pub(super) fn split_nonblank_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}
