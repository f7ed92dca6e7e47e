//! The compiler's entry points.

use sand_net::{Activation, Kohonen, Layer, Matrix, Mlp, Net, NetError, Rbf};

use crate::curve::Curve;
use crate::error::CompileError;
use crate::lower::WordPrecision;
use crate::lower::distance::{CentreGrid, lower_rbf, lower_winner_search};
use crate::lower::fixed::lower_fixed_mlp;
use crate::precision::{Formats, LayerFormats, Precision};
use crate::program::{NetKind, Program};
use crate::select;

/// An RBF unit in training whose width spans fewer steps than this has no shape left.
const MIN_TRAINING_WIDTH_STEPS: f64 = 4.0;

/// One layer as raw words, in its weights' format.
#[derive(Clone, Copy, Debug)]
pub struct WordLayer<'a> {
    /// A row for each unit.
    pub weights: &'a [i16],
    /// One for each unit.
    pub biases: &'a [i16],
    /// The layer's function, fitted for [`Precision::Fixed`].
    pub curve: &'a Curve,
}

impl Program {
    /// Compiles any net. Unless the formats are static, each layer gets the cheapest method that keeps it accurate.
    ///
    /// # Errors
    ///
    /// If a function cannot be fitted, static formats do not suit the net, or no method can hold the net.
    pub fn compile(net: &Net, precision: &Precision) -> Result<Self, CompileError> {
        match net {
            Net::Mlp(mlp) => {
                let mut curves: Vec<Curve> = Vec::new();
                for (index, layer) in mlp.layers().iter().enumerate() {
                    let same = mlp.layers()[..index].iter().position(|other| other.activation() == layer.activation());
                    curves.push(match same {
                        Some(earlier) => curves[earlier].clone(),
                        None => Curve::of(layer.activation(), precision)?,
                    });
                }
                Self::with_curves(mlp, &curves.iter().collect::<Vec<_>>(), precision)
            }
            Net::Rbf(rbf) => select::compile_rbf(rbf, to_word_precision(precision)?),
            Net::Kohonen(map) => select::compile_kohonen(map.centres(), to_word_precision(precision)?),
        }
    }

    /// Compiles an MLP with one of `curves` for each layer, in place of the layers' own functions. The curves must
    /// have been fitted for this `precision`.
    ///
    /// # Errors
    ///
    /// If the number of curves is not the number of layers, and as [`compile`](Self::compile).
    pub fn with_curves(mlp: &Mlp, curves: &[&Curve], precision: &Precision) -> Result<Self, CompileError> {
        let expected = mlp.layers().len();
        if curves.len() != expected {
            return Err(NetError::Length { what: "functions", actual: curves.len(), expected }.into());
        }
        match precision {
            Precision::Fixed(formats) => Ok(Self::from_chain(NetKind::Mlp, lower_fixed_mlp(mlp, curves, formats)?)),
            _ => select::compile_mlp(mlp, curves, to_word_precision(precision)?),
        }
    }

    /// An MLP of `input_count` inputs whose weights are already words. The board gets exactly these.
    ///
    /// # Errors
    ///
    /// If the sizes of `layers` or `formats` do not match, or a curve was not fitted for static formats.
    pub fn from_words(input_count: usize, layers: &[WordLayer], formats: &Formats) -> Result<Self, CompileError> {
        let mut float_layers: Vec<Layer> = Vec::new();
        for (layer, LayerFormats { weights: format, .. }) in layers.iter().zip(formats.expand_layers(layers.len())?) {
            let to_floats = |words: &[i16]| words.iter().map(|&word| format.value(word)).collect();
            let column_count = float_layers.last().map_or(input_count, Layer::outputs);
            let weights = Matrix::new(layer.biases.len(), column_count, to_floats(layer.weights))?;
            float_layers.push(Layer::new(weights, to_floats(layer.biases), Activation::Identity)?);
        }
        let curves: Vec<&Curve> = layers.iter().map(|layer| layer.curve).collect();
        Self::with_curves(&Mlp::new(float_layers)?, &curves, &Precision::Fixed(formats.clone()))
    }

    /// Compiles a bare distance layer, whose outputs are a pattern's squared distances from `centres`. They share one
    /// exponent, so the largest has 15 bits.
    ///
    /// # Errors
    ///
    /// If `precision` has static formats.
    pub fn distances(centres: &Matrix, precision: &Precision) -> Result<Self, CompileError> {
        select::compile_distances(centres, to_word_precision(precision)?)
    }

    /// Compiles a map in training, always with one word per value, for patterns up to `radius` from the mean of its
    /// centres. Such patterns then stay on the fast kernel even while the centres are close together.
    pub fn compile_training_map(map: &Kohonen, radius: f64) -> Self {
        let grid = CentreGrid::new(map.centres(), &[], WordPrecision::Default).cover_radius(radius);
        Self::from_chain(NetKind::Kohonen, lower_winner_search(map.centres(), &grid))
    }

    /// Compiles an RBF net in training, always with one word per value, since gradient descent tolerates the error.
    ///
    /// # Errors
    ///
    /// If a unit is under four steps wide.
    pub fn compile_training_rbf(rbf: &Rbf) -> Result<Self, CompileError> {
        let grid = CentreGrid::new(rbf.centres(), rbf.widths(), WordPrecision::Default);
        select::check_widths(rbf, MIN_TRAINING_WIDTH_STEPS * grid.step())?;
        let lowered = lower_rbf(rbf, &[WordPrecision::Default; 2], &vec![0.0; rbf.output().outputs()]);
        Ok(Self::from_chain(NetKind::Rbf, lowered.chain))
    }
}

/// The minimum precision of each layer. It fails for static formats, which only an MLP can have.
fn to_word_precision(precision: &Precision) -> Result<WordPrecision, CompileError> {
    match precision {
        Precision::Default => Ok(WordPrecision::Default),
        Precision::Full => Ok(WordPrecision::Full),
        Precision::Fixed(_) => Err(CompileError::WrongKind(
            "static formats are for MLPs; RBF nets and Kohonen maps take one scale from their centres",
        )),
    }
}
