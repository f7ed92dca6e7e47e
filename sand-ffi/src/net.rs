//! `sand_net`: a compiled net, which any number of boards and threads may share.

use std::ffi::CString;
use std::ptr::null;
use std::sync::Arc;

use libc::{c_char, c_int};
use sand_driver::{Curve, Precision, Program, WordLayer};
use sand_model::Model;
use sand_net::Net;

use crate::arguments::{create_handle, free_handle, to_reference, to_slice, to_str};
use crate::float_nets::{self, Function};
use crate::status::{Failure, SAND_ERROR_STATE, guard};

/// A compiled net. It never changes, so boards and threads may share it.
#[derive(Clone)]
pub struct NetHandle {
    pub(crate) program: Program,
    /// The preprocessing, head and labels, for a net from a file or from training.
    pub(crate) model: Option<Arc<Model>>,
    labels: Arc<[CString]>,
}

impl NetHandle {
    fn from_program(program: Program) -> Self {
        Self { program, model: None, labels: Arc::default() }
    }

    pub(crate) fn from_model(model: Model, precision: &Precision) -> Result<Self, Failure> {
        let labels = model.labels().unwrap_or_default().iter();
        let labels = labels.map(|label| CString::new(label.replace('\0', " ")).unwrap_or_default()).collect();
        Ok(Self { program: Program::compile(model.net(), precision)?, model: Some(Arc::new(model)), labels })
    }

    pub(crate) fn require_model(&self) -> Result<&Model, Failure> {
        let message = "the net must come from a file or from training";
        self.model.as_deref().ok_or_else(|| Failure::new(SAND_ERROR_STATE, message))
    }

    pub(crate) fn input_count(&self) -> usize {
        self.model.as_ref().map_or(self.program.inputs(), |model| model.cell_count())
    }

    pub(crate) fn output_count(&self) -> usize {
        self.model.as_ref().map_or(self.program.outputs(), |model| model.output_count())
    }
}

/// `name` must be NULL or a C string.
pub(crate) unsafe fn parse_precision(name: *const c_char) -> Result<Precision, Failure> {
    // SAFETY: the caller guarantees it.
    Ok(if name.is_null() { Precision::Default } else { unsafe { to_str("precision", name) }?.parse()? })
}

/// `functions` must be NULL or have `count` entries.
unsafe fn fit_curves(functions: *const Function, count: usize, precision: &Precision) -> Result<Vec<Curve>, Failure> {
    // SAFETY: the caller guarantees the array and its functions.
    unsafe {
        let fit = |(index, &function)| float_nets::fit_curve(&format!("fs[{index}]"), function, precision);
        to_slice("fs", functions, count, 1)?.iter().enumerate().map(fit).collect()
    }
}

/// Compiles an MLP with a function for each layer. The arrays are as for `SAND_Load_MLP`.
///
/// `precision` is NULL or "default", "full", or static formats such as "Q4.12" or "Q4.12,Q2.14/Q6.10:truncate".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_mlp(
    layers: c_int,
    sizes: *const c_int,
    ws: *const *const f32,
    bs: *const *const f32,
    fs: *const Function,
    precision: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    guard(|| unsafe {
        create_handle(net, || {
            let mlp = float_nets::read_mlp(layers, sizes, ws, bs)?;
            let precision = parse_precision(precision)?;
            let curves = fit_curves(fs, mlp.layers().len(), &precision)?;
            Ok(NetHandle::from_program(Program::with_curves(&mlp, &curves.iter().collect::<Vec<_>>(), &precision)?))
        })
    })
}

/// Compiles an MLP whose weights and biases are raw words in the static `formats`. The board gets exactly these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_words(
    layers: c_int,
    sizes: *const c_int,
    ws: *const *const i16,
    bs: *const *const i16,
    fs: *const Function,
    formats: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    guard(|| unsafe {
        create_handle(net, || {
            let shapes = float_nets::read_shapes(layers, sizes)?;
            let formats = to_str("formats", formats)?.parse()?;
            let arrays = float_nets::to_layer_slices(&shapes, ws, bs)?;
            let curves = fit_curves(fs, shapes.len(), &Precision::Fixed(Clone::clone(&formats)))?;
            let layers =
                arrays.into_iter().zip(&curves).map(|([weights, biases], curve)| WordLayer { weights, biases, curve });
            Ok(NetHandle::from_program(Program::from_words(shapes[0].1, &layers.collect::<Vec<_>>(), &formats)?))
        })
    })
}

/// `precision` must be NULL or a C string, and `handle` NULL or valid.
unsafe fn compile(
    create_net: impl FnOnce() -> Result<Net, Failure>,
    precision: *const c_char,
    handle: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees both.
    guard(|| unsafe {
        create_handle(handle, || {
            Ok(NetHandle::from_program(Program::compile(&create_net()?, &parse_precision(precision)?)?))
        })
    })
}

/// Compiles an RBF net. The arrays are as for `SAND_Load_RBF`; `precision` is NULL, "default" or "full".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_rbf(
    i: c_int,
    h: c_int,
    o: c_int,
    centres: *const f32,
    widths: *const f32,
    ws_o: *const f32,
    bs_o: *const f32,
    precision: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { compile(|| Ok(float_nets::read_rbf([i, h, o], [centres, widths, ws_o, bs_o])?.into()), precision, net) }
}

/// Compiles a Kohonen map. Its two outputs are the nearest node's index and its distance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_kohonen(
    i: c_int,
    nodes: c_int,
    centres: *const f32,
    precision: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { compile(|| Ok(float_nets::read_kohonen([i, nodes], centres)?.into()), precision, net) }
}

/// Compiles a bare distance layer. Its outputs are the squared distances from the centres.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_distances(
    i: c_int,
    nodes: c_int,
    centres: *const f32,
    precision: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    guard(|| unsafe {
        create_handle(net, || {
            let map = float_nets::read_kohonen([i, nodes], centres)?;
            Ok(NetHandle::from_program(Program::distances(map.centres(), &parse_precision(precision)?)?))
        })
    })
}

/// Reads and compiles a SAND model file, an ONNX file or a FANN net, with its preprocessing, softmax and labels.
///
/// Its inputs are the columns that it uses, in their own units. A nominal column takes the index of its category, and
/// NaN is a missing cell if the model has a value to fill it with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_open(
    path: *const c_char,
    precision: *const c_char,
    net: *mut *mut NetHandle,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    guard(|| unsafe {
        create_handle(net, || NetHandle::from_model(Model::load(to_str("path", path)?)?, &parse_precision(precision)?))
    })
}

/// The number of floats in a pattern, or a negative code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_inputs(net: *const NetHandle) -> c_int {
    // SAFETY: the caller guarantees the handle.
    guard(|| Ok(unsafe { to_reference("net", net) }?.input_count() as c_int))
}

/// The number of floats in a result, or a negative code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_outputs(net: *const NetHandle) -> c_int {
    // SAFETY: the caller guarantees the handle.
    guard(|| Ok(unsafe { to_reference("net", net) }?.output_count() as c_int))
}

/// The label of a class, valid until the net is freed; NULL if there is no such class or the net has no labels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_label(net: *const NetHandle, index: c_int) -> *const c_char {
    // SAFETY: the caller guarantees the handle.
    let label = unsafe { net.as_ref() }.and_then(|net| net.labels.get(usize::try_from(index).ok()?));
    label.map_or(null(), |label| label.as_ptr())
}

/// Frees a net, which may be NULL. Boards on which it is loaded keep their copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_net_free(net: *mut NetHandle) {
    // SAFETY: the caller guarantees the handle.
    unsafe { free_handle(net) }
}
