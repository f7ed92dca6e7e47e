//! Endpoints that describe a table's columns and return its cells, or preview its text if it cannot be read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use sand_data::{Reader, Table};
use sand_jobs::JobError;
use sand_jobs::data::{Content, DataReport};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::AppState;
use crate::command_line::CommandLine;
use crate::error::{Result, reject};
use crate::table_options::TableOptions;

/// The limit on the cells of one request.
const MAX_CELL_COUNT: usize = 20_000;
/// The page names this many of a column's categories, and counts the others.
const MAX_LISTED_CATEGORY_COUNT: usize = 12;
/// A preview has the first lines of the file, and the lines on each side of the one at fault.
const PREVIEW_HEAD_LINE_COUNT: u64 = 12;
const PREVIEW_CONTEXT_LINE_COUNT: u64 = 2;
const MAX_PREVIEW_LINE_BYTES: u64 = 1000;

/// Loads the table of `options`, or returns it from the cache.
fn load_table(state: &AppState, options: &TableOptions) -> Result<Arc<Table>, JobError> {
    let source = options.to_source(&state.workspace)?;
    let key = format!("{options:?} {:?}", state.workspace.get_stamp(&options.name)?);
    state.table_cache.get_or_compute(key, || {
        Ok(Table::load_for_roles(Reader::open(&source.path, &source.read)?, &source.roles, |_| {})?)
    })
}

/// Returns the report of `sand data` on the table of `options`.
pub(super) fn compute_report(state: &AppState, options: &TableOptions) -> Result<DataReport, JobError> {
    sand_jobs::data::describe_table(&*load_table(state, options)?, &options.to_role_options())
}

/// Returns the table's report. If its contents cannot be read, returns the error with a preview of its text instead.
pub fn describe_table(state: &AppState, options: TableOptions) -> Result<Value> {
    let command = options.append_cli_arguments(CommandLine::new("data"));
    let mut report = match compute_report(state, &options) {
        Ok(report) => report,
        Err(JobError::Data(error)) => {
            let path = state.workspace.resolve_path(&options.name)?;
            let reader = Reader::open(&path, &options.to_read_options()).ok();
            return Ok(json!({
                "command": command,
                "failure": {
                    "message": state.workspace.relativize_paths(&error.to_string()),
                    "line": error.line,
                    "preview": read_preview(File::open(path)?, error.line)?,
                    "column_names": Vec::from_iter(reader.iter().flat_map(Reader::columns).map(|column| &column.name)),
                },
            }));
        }
        Err(error) => return Err(error.into()),
    };
    let mut category_counts = vec![0; report.column_details.len()];
    for (column, count) in report.column_details.iter_mut().zip(&mut category_counts) {
        if let Content::Nominal { categories } = &mut column.content {
            *count = categories.len();
            categories.truncate(MAX_LISTED_CATEGORY_COUNT);
        }
    }
    report.class_counts.truncate(MAX_LISTED_CATEGORY_COUNT);
    report.notes.iter_mut().for_each(|note| *note = state.workspace.relativize_paths(note));
    Ok(json!({ "command": command, "report": report, "category_counts": category_counts }))
}

#[derive(Serialize)]
struct PreviewLine {
    /// From 1.
    number: u64,
    text: String,
}

/// Reads the first lines of `file`, and those around `faulty_line`, each cut to [`MAX_PREVIEW_LINE_BYTES`].
fn read_preview(file: File, faulty_line: Option<u64>) -> Result<Vec<PreviewLine>> {
    let last_number = PREVIEW_HEAD_LINE_COUNT.max(faulty_line.unwrap_or(0) + PREVIEW_CONTEXT_LINE_COUNT);
    let mut reader = BufReader::new(file);
    let mut lines = Vec::new();
    let mut bytes = Vec::new();
    for number in 1..=last_number {
        bytes.clear();
        if reader.by_ref().take(MAX_PREVIEW_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if !bytes.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        if number <= PREVIEW_HEAD_LINE_COUNT
            || faulty_line.is_some_and(|line| line.abs_diff(number) <= PREVIEW_CONTEXT_LINE_COUNT)
        {
            // Without its NUL bytes, the ASCII part of UTF-16 text is legible.
            let text = String::from_utf8_lossy(&bytes).replace('\0', "").trim_end_matches(['\r', '\n']).to_owned();
            lines.push(PreviewLine { number, text });
        }
    }
    Ok(lines)
}

#[derive(Deserialize)]
pub struct CellsRequest {
    table: TableOptions,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// Returns a rectangle of the table's cells, row by row. A missing cell is `None`.
pub fn read_cells(
    state: &AppState,
    CellsRequest { table, rows, columns }: CellsRequest,
) -> Result<Vec<Vec<Option<String>>>> {
    if rows.len().saturating_mul(columns.len().max(1)) > MAX_CELL_COUNT {
        return reject(format!("at most {MAX_CELL_COUNT} cells can be read at once"));
    }
    Ok(sand_jobs::cells::format_cells(&*load_table(state, &table)?, rows, columns))
}
