//! Copies nets out of C's arrays. Sizes are checked before any array is read.

use libc::c_int;
use sand_driver::{Curve, Precision};
use sand_net::{Activation, Kohonen, Layer, MAX_CONNECTIONS, MAX_LAYERS, Matrix, Mlp, NetError, Rbf};

use crate::arguments::{null_error, to_count, to_slice};
use crate::status::{Failure, SAND_ERROR_ARGUMENT};

/// An activation function. It is sampled during the call that takes it, and never called afterwards.
pub type Function = Option<unsafe extern "C" fn(z: f32) -> f32>;

/// `function` must be NULL or safe to call with any finite float.
pub(crate) unsafe fn fit_curve(name: &str, function: Function, precision: &Precision) -> Result<Curve, Failure> {
    let function = function.ok_or_else(|| null_error(name))?;
    // SAFETY: the caller guarantees it.
    Ok(Curve::fit(name, |z| unsafe { function(z as f32) }.into(), precision)?)
}

/// Each layer's units and inputs. `sizes` must be NULL or have `layers + 1` entries.
pub(crate) unsafe fn read_shapes(layers: c_int, sizes: *const c_int) -> Result<Vec<(usize, usize)>, Failure> {
    let layers = to_count("the number of layers", layers)?;
    if !(1..=MAX_LAYERS).contains(&layers) {
        return Err(NetError::Depth(layers).into());
    }
    let mut shapes = Vec::new();
    let mut connection_count = 0;
    // SAFETY: the caller guarantees it.
    for pair in unsafe { to_slice("sizes", sizes, layers + 1, 1) }?.windows(2) {
        let inputs = to_count("a layer's size", pair[0])?;
        let units = to_count("a layer's size", pair[1])?;
        connection_count += Matrix::checked_len(units, inputs)?;
        if connection_count > MAX_CONNECTIONS {
            return Err(NetError::TooLarge(connection_count as u64).into());
        }
        shapes.push((units, inputs));
    }
    Ok(shapes)
}

/// Each layer's weights and biases. Each pointer must be NULL or valid for its shape.
pub(crate) unsafe fn to_layer_slices<'a, T>(
    shapes: &[(usize, usize)],
    ws: *const *const T,
    bs: *const *const T,
) -> Result<Vec<[&'a [T]; 2]>, Failure> {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        let ws = to_slice("ws", ws, shapes.len(), 1)?;
        let bs = to_slice("bs", bs, shapes.len(), 1)?;
        let get_layer_arrays = |(index, &(units, inputs)): (usize, _)| {
            let name = |what| format!("the array of layer {}'s {what}", index + 1);
            Ok([to_slice(&name("weights"), ws[index], units, inputs)?, to_slice(&name("biases"), bs[index], units, 1)?])
        };
        shapes.iter().enumerate().map(get_layer_arrays).collect()
    }
}

/// An MLP whose functions are yet to be given. Each pointer must be NULL or valid for `sizes`.
pub(crate) unsafe fn read_mlp(
    layers: c_int,
    sizes: *const c_int,
    ws: *const *const f32,
    bs: *const *const f32,
) -> Result<Mlp, Failure> {
    // SAFETY: the caller guarantees every pointer.
    let shapes = unsafe { read_shapes(layers, sizes) }?;
    // SAFETY: as above.
    let arrays = unsafe { to_layer_slices(&shapes, ws, bs) }?;
    let layer = |(index, ((units, inputs), [weights, biases])): (usize, (_, [&[f32]; 2]))| {
        let layer = Matrix::new(units, inputs, weights.to_vec())
            .and_then(|matrix| Layer::new(matrix, biases.to_vec(), Activation::Identity));
        layer.map_err(|error| Failure::new(SAND_ERROR_ARGUMENT, format!("in layer {}, {error}", index + 1)))
    };
    Ok(Mlp::new(shapes.into_iter().zip(arrays).enumerate().map(layer).collect::<Result<_, _>>()?)?)
}

/// `pointer` must be NULL or valid for the shape.
unsafe fn read_matrix(name: &str, pointer: *const f32, (rows, columns): (usize, usize)) -> Result<Matrix, Failure> {
    // SAFETY: the caller guarantees it.
    Ok(Matrix::new(rows, columns, unsafe { to_slice(name, pointer, rows, columns) }?.to_vec())?)
}

/// Each pointer must be NULL or valid for `sizes`.
pub(crate) unsafe fn read_rbf(
    sizes: [c_int; 3],
    [centres, widths, ws_o, bs_o]: [*const f32; 4],
) -> Result<Rbf, Failure> {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        let shapes = read_shapes(2, sizes.as_ptr())?;
        let centres = read_matrix("centres", centres, shapes[0])?;
        let widths = to_slice("widths", widths, shapes[0].0, 1)?;
        let weights = read_matrix("ws_o", ws_o, shapes[1])?;
        let biases = to_slice("bs_o", bs_o, shapes[1].0, 1)?;
        Ok(Rbf::new(centres, widths.to_vec(), weights, biases.to_vec())?)
    }
}

/// `centres` must be NULL or valid for `sizes`.
pub(crate) unsafe fn read_kohonen(sizes: [c_int; 2], centres: *const f32) -> Result<Kohonen, Failure> {
    // SAFETY: the caller guarantees the pointer.
    unsafe { Ok(Kohonen::new(read_matrix("centres", centres, read_shapes(1, sizes.as_ptr())?[0])?)) }
}
