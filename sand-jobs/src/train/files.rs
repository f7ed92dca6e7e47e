//! The files that training writes, besides the checkpoint.

use std::io::{self, Write};
use std::path::Path;

use sand_data::CsvWriter;
use sand_model::Model;
use sand_train::distance::compute_u_matrix;
use sand_train::{Epoch, Trained};

use super::TrainOptions;
use crate::output::{check_distinct, check_kind, resolve_path};
use crate::plot::{self, Axis, Chart, HeatMap, Mark, Panel, Series};
use crate::{FileKind, JobError, OutputFile};

/// Checks, before any work is done, that each of `outputs` is writable and is no other file of the job.
///
/// The files are reopened at the end, because one that stayed open would be left behind if the job were killed.
pub(crate) fn check_outputs(
    outputs: &[(&Path, FileKind)],
    checkpoint: &Path,
    inputs: &[&Path],
) -> Result<(), JobError> {
    let resolved_checkpoint = resolve_path(checkpoint);
    if resolved_checkpoint.is_some() && inputs.iter().any(|input| resolve_path(input) == resolved_checkpoint) {
        return Err(JobError::OverwritesInput(checkpoint.to_owned()));
    }
    check_distinct(outputs.iter().map(|&(path, _)| path).chain([checkpoint]))?;
    check_kind(checkpoint, FileKind::Checkpoint)?;
    for &(path, kind) in outputs.iter().filter(|(path, _)| can_open_twice(path)) {
        OutputFile::create(path, kind, inputs)?;
    }
    Ok(())
}

/// Returns false for a pipe, whose reader sees the end of the file when it is first closed.
fn can_open_twice(path: &Path) -> bool {
    path.is_file() || path.is_dir() || !path.exists()
}

pub(super) fn check_training_outputs(
    options: &TrainOptions,
    checkpoint: &Path,
    inputs: &[&Path],
) -> Result<(), JobError> {
    let mut outputs = vec![(options.output.as_path(), FileKind::Model)];
    if let Some(path) = &options.curve {
        outputs.push((path, select_curve_kind(path)?));
    }
    outputs.extend(options.u_matrix.as_deref().map(|path| (path, FileKind::Plot)));
    check_outputs(&outputs, checkpoint, inputs)?;
    options.u_matrix.iter().filter(|path| can_open_twice(path)).try_for_each(|path| plot::create(path, &[]).map(drop))
}

pub(super) fn write_training_outputs(options: &TrainOptions, trained: &Trained) -> Result<(), JobError> {
    // A closed pipe counts as success, so it must not prevent the model from being written.
    let ignore_closed_pipe = |error: JobError| if error.is_closed_pipe() { Ok(()) } else { Err(error) };
    options.curve.iter().try_for_each(|path| write_curve(path, trained)).or_else(ignore_closed_pipe)?;
    options.u_matrix.iter().try_for_each(|path| write_u_matrix(path, &trained.model)).or_else(ignore_closed_pipe)?;
    let bytes =
        if has_extension(&options.output, "onnx") { trained.model.to_onnx() } else { trained.model.to_bytes()? };
    OutputFile::write_with(&options.output, FileKind::Model, &[], |file| file.write_all(&bytes))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

fn select_curve_kind(path: &Path) -> Result<FileKind, JobError> {
    if has_extension(path, "svg") {
        Ok(FileKind::Plot)
    } else if has_extension(path, "csv") || path.extension().is_none() {
        Ok(FileKind::Table)
    } else {
        Err(JobError::usage(format!("{} must end in .csv or .svg to hold a learning curve", path.display())))
    }
}

fn write_curve(path: &Path, trained: &Trained) -> Result<(), JobError> {
    if select_curve_kind(path)? == FileKind::Table {
        return OutputFile::write_with(path, FileKind::Table, &[], |file| {
            write_curve_table(CsvWriter::new(file), &trained.curve)
        });
    }
    let build_series = |name: &str, get_loss: fn(&Epoch) -> Option<f64>| {
        let points: Vec<_> =
            trained.curve.iter().filter_map(|point| Some((point.epoch as f64, get_loss(point)?))).collect();
        let mark = if points.len() > 1 { Mark::Line } else { Mark::Points };
        (!points.is_empty()).then(|| Series::new(name, mark, points))
    };
    let series =
        [build_series("training", |point| Some(point.loss)), build_series("validation", |point| point.validation_loss)];
    let chart = Chart {
        title: "Learning curve".into(),
        x: Axis::counting("epoch"),
        y: Axis::logarithmic("loss"),
        series: series.into_iter().flatten().collect(),
    };
    write_panel(path, chart.into())
}

fn write_curve_table(mut csv: CsvWriter<&mut OutputFile>, curve: &[Epoch]) -> io::Result<()> {
    let has_validation = curve.iter().any(|point| point.validation_loss.is_some());
    csv.write_text_row(["epoch", "loss"].into_iter().chain(has_validation.then_some("validation_loss")))?;
    for point in curve {
        csv.push_integer(point.epoch);
        [point.loss].into_iter().chain(point.validation_loss).for_each(|loss| csv.push_double(loss));
        csv.end_row()?;
    }
    csv.finish().map(drop)
}

fn write_u_matrix(path: &Path, model: &Model) -> Result<(), JobError> {
    let Some((grid, values)) = model.grid().zip(compute_u_matrix(model)) else { return Ok(()) };
    let list_indices = |count: usize| (0..count).map(|index| index.to_string()).collect();
    let map = HeatMap {
        title: "U-matrix: distance to the neighbours".into(),
        x_title: "column".into(),
        y_title: "row".into(),
        columns: list_indices(grid.columns),
        rows: list_indices(grid.rows),
        values,
    };
    write_panel(path, map.into())
}

fn write_panel(path: &Path, panel: Panel) -> Result<(), JobError> {
    plot::write(plot::create(path, &[])?, &[panel])
}
