//! `sand data`: shows how a table is understood.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::data::{ColumnReport, Content, DataOptions, DataReport, describe};

use crate::console::{Console, escape_control_characters, render_table};
use crate::table_flags::{ReadFlags, RoleFlags};

/// The most classes that are printed. The JSON report lists them all.
const MAX_SHOWN_CLASSES: usize = 50;
const MAX_SHOWN_CATEGORIES: usize = 4;

#[derive(Args)]
pub struct Arguments {
    /// CSV or other delimited text, ARFF, FANN data or .npy; - for standard input
    file: PathBuf,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(Arguments { file, roles, read }: Arguments, console: &Console) -> Result<(), JobError> {
    let options = DataOptions { path: file, read: read.into(), roles: roles.into() };
    let report = describe(&options, console.create_read_progress())?;
    console.print_report(&report, render_report)?;
    console.print_notes(&report.notes);
    Ok(())
}

fn render_report(report: &DataReport) -> String {
    let mut text =
        format!("Rows: {}   Columns: {}   Missing cells: {}\n\n", report.rows, report.columns, report.missing);
    let rows = report.column_details.iter().enumerate().map(|(index, column)| format_column_row(index + 1, column));
    text += &render_table(&["#", "column", "type", "role", "missing", "values"], &[0, 4], rows);
    text += &format!("\n\nTarget: {}", escape_control_characters(&report.target.join(", ")));
    if let Some(classes) = report.classes {
        let shown = report.class_counts.iter().take(MAX_SHOWN_CLASSES);
        text += &format!("   Classes: {classes}\n\n");
        text += &render_table(
            &["class", "rows"],
            &[1],
            shown.map(|class| vec![class.label.clone(), class.rows.to_string()]),
        );
        if classes > MAX_SHOWN_CLASSES {
            text += &format!("\nand {} more", classes - MAX_SHOWN_CLASSES);
        }
    }
    text
}

fn format_column_row(number: usize, column: &ColumnReport) -> Vec<String> {
    let (kind, values) = match &column.content {
        Content::Numeric { min, max } => ("numeric", format!("{} to {}", format_number(*min), format_number(*max))),
        Content::Date { min, max } => ("date", format!("{min} to {max}")),
        Content::Nominal { categories } => {
            let shown: Vec<_> =
                categories.iter().take(MAX_SHOWN_CATEGORIES).map(|category| truncate_text(&category.label)).collect();
            match categories.len() - shown.len() {
                0 => ("nominal", shown.join(", ")),
                omitted_count => ("nominal", format!("{} and {omitted_count} more", shown.join(", "))),
            }
        }
        Content::Text => ("text", String::new()),
        Content::Empty => ("empty", String::new()),
        Content::Unparsed => ("unparsed", String::new()),
    };
    vec![
        number.to_string(),
        truncate_text(&column.name),
        kind.into(),
        column.role.into(),
        column.missing.to_string(),
        values,
    ]
}

/// Formats large integers in full, and other numbers with the digits of an `f32`.
fn format_number(value: f64) -> String {
    match value.abs() {
        0.0 | 1e6..1e15 => value.to_string(),
        1e-4..1e6 => (value as f32).to_string(),
        _ => format!("{value:.4e}"),
    }
}

fn truncate_text(text: &str) -> String {
    text.char_indices().nth(40).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
