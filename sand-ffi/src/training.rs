//! Training from C: on arrays or on a table's file, and saving the result.

use libc::{c_char, c_int};
use sand_data::{Dataset, RoleOptions, Targets, Task};
use sand_driver::{BoardOptions, DeviceFactory, Precision};
use sand_model::Model;
use sand_train::cv::TableSource;
use sand_train::pool::Threads;
use sand_train::{Context, Family, Recipe, TrainError, Training, TrainingSet, dataset_from_arrays};

use crate::arguments::{create_handle, to_count, to_reference, to_slice, to_str};
use crate::net::NetHandle;
use crate::sized::{Growable, read_struct, write_struct};
use crate::status::{Failure, SAND_ERROR_ARGUMENT, SAND_ERROR_FILE, SAND_ERROR_INTERNAL, guard};
use crate::training_options::{TrainingOptions, TrainingReport};

impl From<TrainError> for Failure {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Net(error) => error.into(),
            TrainError::Driver(error) => error.into(),
            TrainError::Pool(_) => Self::new(SAND_ERROR_INTERNAL, error),
            _ => Self::new(SAND_ERROR_ARGUMENT, error),
        }
    }
}

/// Every pointer must be NULL or valid, and the structs must have the given sizes.
unsafe fn train(
    create_dataset: impl FnOnce(&Recipe) -> Result<Dataset, Failure>,
    options: *const TrainingOptions,
    options_size: usize,
    report: *mut TrainingReport,
    report_size: usize,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees the pointers, and the report has no padding.
    guard(|| unsafe {
        create_handle(net, || {
            let options = read_struct("options", options, options_size)?;
            let recipe = options.to_recipe()?;
            let pool = match to_count("boards", options.boards)? {
                0 => Threads::default(),
                board_count => Threads::new(board_count).map_err(TrainError::from)?,
            };
            let board = BoardOptions::from_environment().map_err(sand_driver::Error::from)?;
            let devices = DeviceFactory::from_environment(&board)?;
            let context = Context { seed: options.seed.max(1), devices, ..Context::default() };
            let dataset = create_dataset(&recipe)?;
            let trained = Training::new(&TrainingSet::whole(&dataset), &recipe, &pool, &context)?.run()?;
            if !report.is_null() {
                let scores = trained.score_rows(&dataset, &trained.validation_rows, &context.devices)?;
                let validation_score = scores.and_then(|scores| scores.headline()).unwrap_or(f64::NAN);
                let values = TrainingReport {
                    epochs: trained.epochs,
                    cycles: trained.cycles,
                    loss: trained.loss,
                    validation_score,
                };
                write_struct("report", report, report_size, values)?;
            }
            NetHandle::from_model(trained.model, &Precision::Default)
        })
    })
}

/// Trains a classifier on `x[n][inputs]`, in which NaN is a missing cell. `classes[n]` count from 0, with none unused.
///
/// `options` and `report` may be NULL. The net takes patterns in the same units as `x`. For a Kohonen map `classes`
/// may be NULL too; if it is not, it labels the nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_classes(
    n: c_int,
    inputs: c_int,
    x: *const f32,
    classes: *const c_int,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        sand_train_classes_sized(
            TrainingOptions::BASE_SIZE,
            TrainingReport::BASE_SIZE,
            n,
            inputs,
            x,
            classes,
            options,
            report,
            net,
        )
    }
}

/// `sand_train_classes` for structs of the given sizes, in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_classes_sized(
    options_size: usize,
    report_size: usize,
    n: c_int,
    inputs: c_int,
    x: *const f32,
    classes: *const c_int,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        let create_dataset = |recipe: &Recipe| {
            let n = to_count("n", n)?;
            let inputs = to_count("inputs", inputs)?;
            let targets = if classes.is_null() && recipe.net == Some(Family::Kohonen) {
                Targets::None
            } else {
                let indices =
                    to_slice("classes", classes, n, 1)?.iter().map(|&class| Ok(to_count("a class", class)? as u32));
                Targets::Classes(indices.collect::<Result<_, Failure>>()?)
            };
            Ok(dataset_from_arrays(inputs, to_slice("x", x, n, inputs)?, &targets)?)
        };
        train(create_dataset, options, options_size, report, report_size, net)
    }
}

/// Trains a net to give `y[n][outputs]`, in its own units, for `x[n][inputs]`. A row with NaN in `y` is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_values(
    n: c_int,
    inputs: c_int,
    x: *const f32,
    outputs: c_int,
    y: *const f32,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        sand_train_values_sized(
            TrainingOptions::BASE_SIZE,
            TrainingReport::BASE_SIZE,
            n,
            inputs,
            x,
            outputs,
            y,
            options,
            report,
            net,
        )
    }
}

/// `sand_train_values` for structs of the given sizes, in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_values_sized(
    options_size: usize,
    report_size: usize,
    n: c_int,
    inputs: c_int,
    x: *const f32,
    outputs: c_int,
    y: *const f32,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        let create_dataset = |_: &Recipe| {
            let n = to_count("n", n)?;
            let inputs = to_count("inputs", inputs)?;
            let targets = Targets::Values(to_slice("y", y, n, to_count("outputs", outputs)?)?.to_vec());
            Ok(dataset_from_arrays(inputs, to_slice("x", x, n, inputs)?, &targets)?)
        };
        train(create_dataset, options, options_size, report, report_size, net)
    }
}

/// Trains on a table's file, to the same net as `sand train` does. `target` is NULL for the last column, or else names
/// or numbers from 1, with commas between.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_table(
    path: *const c_char,
    target: *const c_char,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        sand_train_table_sized(
            TrainingOptions::BASE_SIZE,
            TrainingReport::BASE_SIZE,
            path,
            target,
            options,
            report,
            net,
        )
    }
}

/// `sand_train_table` for structs of the given sizes, in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_train_table_sized(
    options_size: usize,
    report_size: usize,
    path: *const c_char,
    target: *const c_char,
    options: *const TrainingOptions,
    report: *mut TrainingReport,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        let create_dataset = |recipe: &Recipe| {
            let target = (!target.is_null()).then(|| to_str("target", target).map(str::to_owned)).transpose()?;
            let task = if recipe.net == Some(Family::Kohonen) { Task::Unsupervised } else { Task::Auto };
            let roles = RoleOptions { target: Vec::from_iter(target), task, ..RoleOptions::default() };
            let source = TableSource { path: to_str("path", path)?.into(), roles, ..TableSource::default() };
            let initial_model = recipe.start.as_deref().map(Model::from_bytes).transpose()?;
            source
                .open_as_trained(initial_model.as_ref().and_then(Model::preprocessor), |_| {})
                .map_err(|error| Failure::new(SAND_ERROR_FILE, error))
        };
        train(create_dataset, options, options_size, report, report_size, net)
    }
}

/// Writes a net from training or from a file as a SAND model file. If it fails, any file at `path` stays as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_save(net: *const NetHandle, path: *const c_char) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    guard(|| unsafe { Ok(to_reference("net", net)?.require_model()?.save(to_str("path", path)?).map(|()| 0)?) })
}
