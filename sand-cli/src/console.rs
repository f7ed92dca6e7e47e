//! All printing: reports to standard output; errors, notes and progress to standard error.
//!
//! Nothing here panics on a closed pipe, and no control character in users' text reaches the terminal.

use std::io::{self, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sand_data::Progress;
use sand_jobs::JobError;
use serde::Serialize;

/// The terminal, or the pipes that replace it.
pub struct Console {
    /// Whether reports are printed as JSON.
    json: bool,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a job's report: as JSON if that was requested, and otherwise as the text from `render`.
    pub fn print_report<R: Serialize>(&self, report: &R, render: impl FnOnce(&R) -> String) -> Result<(), JobError> {
        let write = || {
            let text = if self.json { serde_json::to_string(report)? } else { render(report) };
            let mut stdout = io::stdout().lock();
            text.split_terminator('\n').try_for_each(|line| writeln!(stdout, "{}", escape_control_characters(line)))?;
            stdout.flush()
        };
        write().map_err(|source| JobError::Write { name: "standard output".to_owned(), source })
    }

    /// Whether one of `outputs` is standard output, which then cannot take the report too. It is a usage
    /// error if several are, or if the report is JSON.
    pub fn is_stdout_taken_by(&self, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<bool, JobError> {
        match outputs.into_iter().filter(|output| output.as_ref() == Path::new("-")).count() {
            0 => Ok(false),
            _ if self.json => Err(JobError::Usage("--json needs standard output; give a file instead of -".into())),
            1 => Ok(true),
            _ => Err(JobError::Usage("standard output is named for two outputs; give each its own".into())),
        }
    }

    /// Prints each note on a line of standard error.
    pub fn print_notes(&self, notes: &[String]) {
        notes.iter().for_each(|note| print_to_stderr("note", note));
    }

    /// Prints `error` to standard error, with the source lines of a CONNECT diagnostic.
    pub fn print_error(&self, error: &JobError) {
        match error {
            JobError::Connect(sand_connect::Error::Source(diagnostics)) => {
                for diagnostic in diagnostics {
                    let lines: Vec<String> = diagnostic.to_string().lines().map(escape_control_characters).collect();
                    let _ = writeln!(io::stderr(), "error: {}\n", lines.join("\n"));
                }
            }
            _ => print_to_stderr("error", &error.to_string()),
        }
    }

    /// Returns a callback that shows how much of a file has been read. It draws only on a terminal, until it is dropped.
    pub fn create_read_progress(&self) -> impl FnMut(Progress) + use<> {
        let mut bar = None;
        move |Progress { bytes, total }| {
            let bar = bar.get_or_insert_with(|| {
                let template =
                    if total.is_some() { "{wide_bar} {bytes}/{total_bytes}, {eta} left" } else { "{bytes} read" };
                let style = ProgressStyle::with_template(template).expect("the template is valid");
                ProgressBar::new(total.unwrap_or(0)).with_style(style).with_finish(ProgressFinish::AndClear)
            });
            bar.set_position(bytes);
        }
    }
}

/// Writes a line of a daemon's log to standard error, prefixed with the time.
pub fn print_log_line(line: &str) {
    print_to_stderr(&humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(), line);
}

fn print_to_stderr(prefix: &str, message: &str) {
    // If standard error is closed, the failure cannot be reported.
    let _ = writeln!(io::stderr(), "{prefix}: {}", escape_control_characters(message));
}

/// Replaces control characters and bidirectional overrides with escapes that are also valid in JSON.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Renders `rows` under `header`. `right_aligned` lists the indices of the right-aligned columns.
pub fn render_table(header: &[&str], right_aligned: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_preset(comfy_table::presets::NOTHING)
        .set_header(header.iter().map(|name| escape_control_characters(name)));
    for row in rows {
        table.add_row(row.iter().map(|cell| escape_control_characters(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if right_aligned.contains(&index) {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
