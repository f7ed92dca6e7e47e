//! The `generate` job: writes a synthetic table.

use std::io::{self, Write};
use std::path::PathBuf;

use sand_data::{CsvWriter, Silhouette, WAVEFORM_ATTRIBUTES, Waveform};
use serde::Serialize;

use crate::output::check_distinct;
use crate::{FileKind, JobError, OutputFile, plot};

/// The default probability that a silhouette's pixel is flipped.
pub const DEFAULT_NOISE: f64 = 0.1;
/// The number of rows that the SVG file shows, below the noiseless shapes.
const GALLERY_ROW_COUNT: usize = 12;

/// A kind of synthetic data.
#[derive(Clone, Debug, PartialEq)]
pub enum Generator {
    /// Breiman's waveforms: 21 noisy attributes and three classes.
    Waveform,
    /// Binary pictures of four shapes, 58 pixels by 16.
    Silhouettes {
        /// The probability that a pixel is flipped, from 0 to 0.5.
        noise: f64,
        /// An SVG file to show the shapes and the first rows.
        picture: Option<PathBuf>,
    },
}

/// What to generate.
#[derive(Clone, Debug)]
pub struct GenerateOptions {
    /// The kind of data.
    pub generator: Generator,
    /// The number of rows.
    pub rows: usize,
    /// The same seed gives the same bytes.
    pub seed: u64,
    /// The CSV file to write, or `-` for standard output.
    pub output: PathBuf,
}

/// What was written.
#[derive(Clone, Debug, Serialize)]
pub struct GenerateReport {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns, the class included.
    pub columns: usize,
    /// The seed.
    pub seed: u64,
}

/// Writes the table.
///
/// # Errors
/// If `noise` is outside 0 to 0.5, or an output cannot be written.
pub fn generate(options: &GenerateOptions) -> Result<GenerateReport, JobError> {
    let mut output = OutputFile::create(&options.output, FileKind::Table, &[])?;
    let written = match &options.generator {
        Generator::Silhouettes { noise, picture } => {
            if !(0.0..=0.5).contains(noise) {
                return Err(JobError::usage(format!(
                    "the noise is the fraction of flipped pixels, from 0 to 0.5, not {noise}"
                )));
            }
            let rows = || Silhouette::noisy(*noise, options.seed).take(options.rows);
            if let Some(path) = picture {
                check_distinct([path, &options.output])?;
                let shown = Vec::from_iter(Silhouette::shapes().into_iter().chain(rows().take(GALLERY_ROW_COUNT)));
                let mut file = plot::create(path, &[])?;
                file.write_all(plot::gallery(&shown).as_bytes()).map_err(file.error_mapper())?;
                file.commit()?;
            }
            write_silhouettes(CsvWriter::new(&mut output), rows())
        }
        Generator::Waveform => write_waveform(CsvWriter::new(&mut output), options),
    };
    let columns = written.map_err(output.error_mapper())?;
    output.commit()?;
    Ok(GenerateReport { rows: options.rows, columns, seed: options.seed })
}

/// Returns the number of columns.
fn write_waveform(mut csv: CsvWriter<&mut OutputFile>, options: &GenerateOptions) -> io::Result<usize> {
    csv.write_text_row((1..=WAVEFORM_ATTRIBUTES).map(|number| format!("x{number}")).chain(["class".to_owned()]))?;
    for (attributes, class) in Waveform::new(options.seed).take(options.rows) {
        csv.push_floats(&attributes);
        // Words, so that every tool takes them as classes.
        csv.push_text(["wave0", "wave1", "wave2"][class]);
        csv.end_row()?;
    }
    csv.finish()?;
    Ok(WAVEFORM_ATTRIBUTES + 1)
}

/// Returns the number of columns.
fn write_silhouettes(mut csv: CsvWriter<&mut OutputFile>, rows: impl Iterator<Item = Silhouette>) -> io::Result<usize> {
    let width = Silhouette::WIDTH;
    let pixel_count = width * Silhouette::HEIGHT;
    let format_name = |pixel: usize| format!("r{}c{}", pixel / width + 1, pixel % width + 1);
    csv.write_text_row((0..pixel_count).map(format_name).chain(["class".to_owned()]))?;
    for row in rows {
        row.pixels.iter().for_each(|&pixel| csv.push_integer(pixel.into()));
        csv.push_text(row.name);
        csv.end_row()?;
    }
    csv.finish()?;
    Ok(pixel_count + 1)
}
