//! Splits one line of ARFF into values.

use std::borrow::Cow;

use crate::error::DataErrorKind::Malformed;
use crate::error::Result;

pub(super) struct Value<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub is_quoted: bool,
}

impl Value<'_> {
    /// Whether nothing at all was written.
    pub fn is_absent(&self) -> bool {
        !self.is_quoted && self.bytes.is_empty()
    }
}

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    line: &'a [u8],
    remaining: &'a [u8],
    /// Whether commas separate the line's values, computed on first use.
    has_commas: Option<bool>,
}

impl<'a> Scanner<'a> {
    pub fn new(line: &'a [u8]) -> Self {
        Self { line, remaining: line, has_commas: None }
    }

    /// How many bytes of the line have been consumed.
    pub fn position(&self) -> usize {
        self.line.len() - self.remaining.len()
    }

    pub fn seek(&mut self, position: usize) {
        self.remaining = self.line.get(position..).unwrap_or_default();
    }

    /// Skips commas, which to Weka are white space, and returns whether the line ends there.
    pub fn skip_commas_to_end(&mut self) -> bool {
        while self.consume(b',') {}
        self.peek().is_none()
    }

    /// The next byte that is not white space; `None` at the end of the line or at a comment.
    pub fn peek(&mut self) -> Option<u8> {
        self.remaining = self.remaining.trim_ascii_start();
        self.remaining.first().copied().filter(|&byte| byte != b'%')
    }

    /// Consumes `byte` if it comes next.
    pub fn consume(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.remaining = &self.remaining[usize::from(is_next)..];
        is_next
    }

    /// Reads a value that ends at white space, unless it is quoted.
    pub fn read_word(&mut self) -> Result<Value<'a>> {
        self.read_value(|_| false)
    }

    /// Reads a value of a list, and the comma after it. Weka requires quotes around a value with spaces; one that
    /// `may_have_spaces` can do without them between commas.
    pub fn read_item(&mut self, may_have_spaces: bool) -> Result<Value<'a>> {
        let value = self.read_value(|scanner| may_have_spaces && scanner.has_commas())?;
        self.consume(b',');
        Ok(value)
    }

    /// Reads the remainder of the line, without quotes.
    pub fn read_remainder(&mut self) -> Result<Value<'a>> {
        self.read_value(|_| true)
    }

    /// A comma in quotes, at the end or before a row's weight does not count.
    fn has_commas(&mut self) -> bool {
        let mut scanner = Self::new(self.line);
        *self.has_commas.get_or_insert_with(|| {
            while scanner.peek().is_some() {
                if scanner.consume(b',') {
                    if !matches!(scanner.peek(), None | Some(b'{' | b',')) {
                        return true;
                    }
                } else if !(scanner.consume(b'{') || scanner.consume(b'}') || scanner.read_word().is_ok()) {
                    break;
                }
            }
            false
        })
    }

    fn read_value(&mut self, allows_spaces: impl Fn(&mut Self) -> bool) -> Result<Value<'a>> {
        if let Some(quote @ (b'\'' | b'"')) = self.peek() {
            return self.read_quoted_value(quote);
        }
        let text = self.remaining;
        let ends_value = |&byte: &u8| match byte {
            b',' | b'{' | b'}' | b'%' => true,
            b' ' => !allows_spaces(self),
            _ => byte.is_ascii_whitespace(),
        };
        let (value, remaining) = text.split_at(text.iter().position(ends_value).unwrap_or(text.len()));
        self.remaining = remaining;
        Ok(Value { bytes: Cow::Borrowed(value.trim_ascii_end()), is_quoted: false })
    }

    fn read_quoted_value(&mut self, quote: u8) -> Result<Value<'a>> {
        let mut bytes = Vec::new();
        let mut remaining = &self.remaining[1..];
        while let Some(&byte) = remaining.split_off_first() {
            if byte == quote {
                self.remaining = remaining;
                return Ok(Value { bytes: Cow::Owned(bytes.trim_ascii().to_vec()), is_quoted: true });
            } else if byte == b'\\' {
                unescape(&mut remaining, &mut bytes);
            } else {
                bytes.push(byte);
            }
        }
        Err(Malformed.with_cause("a quote is never closed"))
    }
}

/// Moves what follows a backslash from `remaining` to `bytes`, by the rules of Java's `StreamTokenizer`.
fn unescape(remaining: &mut &[u8], bytes: &mut Vec<u8>) {
    let Some(&first) = remaining.split_off_first() else { return };
    if (b'0'..=b'7').contains(&first) {
        // Up to three octal digits, for a character below 256.
        let mut code = first - b'0';
        for _ in 0..if code < 4 { 2 } else { 1 } {
            let &[digit @ b'0'..=b'7', ref after @ ..] = *remaining else { break };
            code = 8 * code + (digit - b'0');
            *remaining = after;
        }
        return bytes.extend(char::from(code).encode_utf8(&mut [0; 2]).bytes());
    }
    // These are the characters from 7 on.
    bytes.push(b"abtnvfr".iter().position(|&letter| letter == first).map_or(first, |index| 7 + index as u8));
}
