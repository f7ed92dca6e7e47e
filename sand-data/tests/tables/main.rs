//! Tests of the public interface, and the functions with which they read a table.

mod arff;
mod binder;
mod csv_writer;
mod delimited;
mod fann;
mod folds;
mod notation;
mod npy;
mod outliers;
mod projection;
mod row_index;
mod targets;
mod training;
mod waveform;

use std::io::Cursor;

use proptest::test_runner::{Config, RngSeed};
use sand_data::{DataError, Kind, ReadOptions, Reader, Table};

fn open_reader_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reader, DataError> {
    Reader::from_stream("t", Cursor::new(bytes.as_ref().to_vec()), options)
}

fn open_reader(bytes: impl AsRef<[u8]>) -> Reader {
    open_reader_with(bytes, &ReadOptions::default()).unwrap()
}

fn load_table(bytes: impl AsRef<[u8]>) -> Result<Table, DataError> {
    Table::load(open_reader_with(bytes, &ReadOptions::default())?, |_| {})
}

fn get_error_message(bytes: impl AsRef<[u8]>) -> String {
    load_table(bytes).expect_err("the table should be refused").to_string()
}

/// Returns the names and then each row, with `|` between cells, `?` for a missing one, and text in quotes.
fn format_rows(mut reader: Reader) -> Vec<String> {
    let columns = reader.columns().to_vec();
    let mut lines = vec![columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join("|")];
    while let Some(batch) = reader.next_batch().unwrap() {
        for row in 0..batch.row_count() {
            let cell = |(column, value): (usize, &f64)| match batch.label(row, column) {
                None => "?".to_owned(),
                Some(label) if columns[column].kind == Kind::Text => format!("'{label}'"),
                Some(_) => value.to_string(),
            };
            lines.push(batch.row(row).iter().enumerate().map(cell).collect::<Vec<_>>().join("|"));
        }
    }
    lines
}

fn read_rows(bytes: impl AsRef<[u8]>) -> Vec<String> {
    format_rows(open_reader(bytes))
}

#[track_caller]
fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

fn to_strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
