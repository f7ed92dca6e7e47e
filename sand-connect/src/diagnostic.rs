//! Source files, spans within them, and the errors that refer to those spans.

use std::fmt;

use sand_remedy::{Message, remedy};
use serde::{Deserialize, Serialize};

/// The text of a network or of a run script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The name that diagnostics show, usually a path.
    pub name: String,
    /// The source code.
    pub text: String,
}

impl Source {
    /// Creates a source with the `name` that diagnostics show.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Returns the column number, from 1, of each byte offset and of the end of the text.
    pub(crate) fn compute_columns(&self) -> Vec<u32> {
        let mut columns = Vec::new();
        let mut column = 1;
        for character in self.text.chars().chain(['\n']) {
            columns.extend(std::iter::repeat_n(column, character.len_utf8()));
            column = if character == '\n' { 1 } else { column + u32::from(character != '\u{feff}') };
        }
        columns
    }
}

/// A range of bytes in one of a program's sources, with the line on which it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: u8,
    pub start: u32,
    pub end: u32,
    pub line: u32,
}

impl Span {
    pub fn extend_to(self, last: Self) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }

    pub fn get_text(self, sources: &[Source]) -> &str {
        &sources[usize::from(self.file)].text[self.start as usize..self.end as usize]
    }

    /// Splits the span's first line into the text before the span and the text from its start.
    fn split_line(self, sources: &[Source]) -> (&str, &str) {
        let (before, after) = sources[usize::from(self.file)].text.split_at(self.start as usize);
        let before = before.rsplit('\n').next().unwrap_or_default();
        (before.trim_start_matches('\u{feff}'), after.lines().next().unwrap_or_default())
    }

    pub fn get_column(self, sources: &[Source]) -> usize {
        self.split_line(sources).0.chars().count() + 1
    }
}

/// A diagnostic whose span has not been resolved to a file name and a column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RawDiagnostic {
    pub span: Span,
    pub message: String,
    pub hint: String,
}

pub(crate) type DiagnosticResult<T> = Result<T, Box<RawDiagnostic>>;

#[cold]
pub(crate) fn fail_at<T>(span: Span, message: impl Into<String>, hint: impl Into<String>) -> DiagnosticResult<T> {
    Err(Box::new(RawDiagnostic { span, message: message.into(), hint: hint.into() }))
}

impl RawDiagnostic {
    pub fn into_diagnostic(self, sources: &[Source]) -> Diagnostic {
        let Self { span, message, hint } = self;
        let (before, after) = span.split_line(sources);
        Diagnostic {
            file: sources[usize::from(span.file)].name.clone(),
            line: span.line as usize,
            column: span.get_column(sources),
            length: span.get_text(sources).lines().next().unwrap_or_default().chars().count().max(1),
            message,
            hint,
            source_line: format!("{before}{after}"),
        }
    }
}

/// An error at a position in a source. It is displayed with the source line, a caret and the hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// The source's name.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The first character on that line, from 1.
    pub column: usize,
    /// The number of characters that the caret marks.
    pub length: usize,
    /// The cause of the error.
    pub message: String,
    /// The remedy.
    pub hint: String,
    /// The text of the line.
    pub source_line: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const CONTEXT_CHARACTERS: usize = 100;
        let Self { file, line, column, message, hint, .. } = self;
        let skipped_count = column.saturating_sub(1 + CONTEXT_CHARACTERS);
        // A tab becomes one space, so that the caret is aligned on any terminal.
        let visible_text = self.source_line.chars().skip(skipped_count).take(2 * CONTEXT_CHARACTERS);
        let visible_text: String =
            visible_text.map(|character| if character.is_control() { ' ' } else { character }).collect();
        let margin = " ".repeat(line.to_string().len());
        let carets =
            " ".repeat(column.saturating_sub(1 + skipped_count)) + &"^".repeat(self.length.min(CONTEXT_CHARACTERS));
        write!(
            out,
            "{file}:{line}:{column}: {message}\n {line} | {visible_text}\n {margin} | {carets}\n {margin} = hint: {hint}"
        )
    }
}

/// Why something cannot be compiled or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Compile errors in source order, or the one run-time error that stopped a call.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))]
    Source(Vec<Diagnostic>),
    /// A name, an argument or a setting is not valid for the program.
    #[error("{0}")]
    Request(Message),
    /// A saved state cannot be loaded.
    #[error("the saved state cannot be used: {0}")]
    State(crate::StateError),
    /// The network cannot be mapped to the board, or the board failed.
    #[error("the board cannot run this: {0}")]
    Board(String),
    /// A table cannot be read or used.
    #[error(transparent)]
    Data(#[from] sand_data::DataError),
}

impl Error {
    pub(crate) fn request(cause: impl Into<String>) -> Self {
        Self::Request(Message::new(cause))
    }

    pub(crate) fn request_with_remedy(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Request(Message::new(cause).with_remedy(remedy!("{}", remedy.into())))
    }

    /// Returns the diagnostics of a [`Source`](Self::Source) error, and an empty slice for any other.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Source(diagnostics) => diagnostics,
            _ => &[],
        }
    }

    pub(crate) fn from_raw_diagnostics(mut diagnostics: Vec<RawDiagnostic>, sources: &[Source]) -> Self {
        const MAX_DIAGNOSTICS: usize = 50;
        diagnostics.sort();
        // A unit type is checked once for each of its layers.
        diagnostics.dedup_by_key(|diagnostic| diagnostic.span);
        Self::Source(
            diagnostics
                .into_iter()
                .take(MAX_DIAGNOSTICS)
                .map(|diagnostic| diagnostic.into_diagnostic(sources))
                .collect(),
        )
    }
}

/// Returns a hint that names the closest of `candidates`, or `fallback_hint` if none is close to `name`.
pub(crate) fn suggest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    fallback_hint: &str,
) -> String {
    let name = name.to_lowercase();
    let distances =
        candidates.into_iter().map(|candidates| (strsim::osa_distance(&name, &candidates.to_lowercase()), candidates));
    match distances.min() {
        Some((distance, candidates)) if distance <= name.len() / 3 => format!("did you mean `{candidates}`?"),
        _ => fallback_hint.to_owned(),
    }
}
