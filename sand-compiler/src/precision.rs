//! How floats become words: by scales that the compiler picks, or in formats that the caller gives.

use std::fmt;
use std::str::FromStr;

use crate::error::CompileError;

/// How a net's numbers are put into 16 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// The compiler picks every scale, and the cheapest [`LayerMethod`] that keeps each layer accurate.
    #[default]
    Default,
    /// The same, with at least [`LayerMethod::Full`] in every layer.
    Full,
    /// Static formats, as simple hardware has. What does not fit saturates, and is counted.
    Fixed(Formats),
}

impl FromStr for Precision {
    type Err = CompileError;

    /// Reads `default`, `full`, or [`Formats`].
    fn from_str(text: &str) -> Result<Self, CompileError> {
        match text.trim().to_ascii_lowercase().as_str() {
            "default" => Ok(Self::Default),
            "full" => Ok(Self::Full),
            other if other.starts_with('q') => text.parse().map(Self::Fixed),
            _ => Err(CompileError::Format(format!(
                "the precision is default, full, or formats like Q4.12, not {text:?}"
            ))),
        }
    }
}

/// How the compiler represents one layer's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayerMethod {
    /// One word per value, with norms low enough for the fastest kernel, and a coarse table where one fits.
    Default,
    /// One word per value over the words' full range, and a fine table.
    Full,
    /// The caller's static formats.
    Static,
    /// Several words per value. The board computes exact products in several passes, and the host the function.
    Multiword {
        /// Words for each input value.
        input_words: usize,
        /// Words for each weight.
        weight_words: usize,
    },
}

impl fmt::Display for LayerMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Default => formatter.write_str("default"),
            Self::Full => formatter.write_str("full"),
            Self::Static => formatter.write_str("static"),
            Self::Multiword { input_words, weight_words } => write!(formatter, "{input_words}x{weight_words} words"),
        }
    }
}

/// A 16-bit fixed-point format, such as `Q4.12`: four integer bits, the sign among them, and twelve of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(i8);

impl Format {
    /// The fraction bits that a format may have.
    pub const FRACTION_BITS: std::ops::RangeInclusive<i32> = -32..=48;

    /// The format in which a word `w` stands for `w / 2^fraction_bits`.
    ///
    /// # Errors
    ///
    /// If `fraction_bits` is outside [`FRACTION_BITS`](Self::FRACTION_BITS).
    pub fn new(fraction_bits: i32) -> Result<Self, CompileError> {
        let (min, max) = Self::FRACTION_BITS.into_inner();
        match Self::FRACTION_BITS.contains(&fraction_bits) {
            true => Ok(Self(fraction_bits as i8)),
            false => {
                Err(CompileError::Format(format!("a format has {min} to {max} fraction bits, not {fraction_bits}")))
            }
        }
    }

    /// The finest format that holds every value up to the magnitude `largest`.
    pub fn holding(largest: f64) -> Self {
        let fits = |&bits: &i32| libm::ldexp(largest.abs(), bits) < 32767.5;
        Self(Self::FRACTION_BITS.rev().find(fits).unwrap_or(*Self::FRACTION_BITS.start()) as i8)
    }

    /// The bits after the point.
    pub fn fraction_bits(self) -> i32 {
        self.0.into()
    }

    /// What a word stands for. It is exact.
    pub fn value(self, word: i16) -> f32 {
        libm::ldexpf(word.into(), -self.fraction_bits())
    }

    /// The word for `value`, and whether it saturated.
    pub fn word(self, value: f64, rounding: Rounding) -> (i16, bool) {
        let half = if rounding == Rounding::Nearest { 0.5 } else { 0.0 };
        let exact = (libm::ldexp(value, self.fraction_bits()) + half).floor();
        (exact as i16, f64::from(exact as i16) != exact)
    }
}

impl FromStr for Format {
    type Err = CompileError;

    fn from_str(text: &str) -> Result<Self, CompileError> {
        let parts = text.trim().strip_prefix(['Q', 'q']).and_then(|digits| digits.split_once('.'));
        match parts.and_then(|(whole, fraction)| Some((whole.parse::<i16>().ok()?, fraction.parse::<i16>().ok()?))) {
            Some((whole, fraction)) if whole.checked_add(fraction) == Some(16) => Self::new(fraction.into()),
            Some(_) => {
                Err(CompileError::Format(format!("the bits of {text:?} must add up to 16, sign included, as in Q4.12")))
            }
            None => Err(CompileError::Format(format!("{text:?} is not a format; write one like Q4.12"))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Q{}.{}", 16 - self.0, self.0)
    }
}

/// How a value is rounded to a format's fraction bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest word, ties up.
    #[default]
    Nearest,
    /// The excess bits are dropped, which rounds down.
    Truncate,
}

/// One layer's formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayerFormats {
    /// The format of the weights and biases.
    pub weights: Format,
    /// The format of the outputs.
    pub outputs: Format,
}

/// Static formats for an MLP.
///
/// As text: one entry for all layers, or one for each, with commas between. An entry is a format, or
/// `WEIGHTS/OUTPUTS`; the first may be `INPUTS/WEIGHTS/OUTPUTS`, and otherwise its first format is the inputs' too.
/// `:truncate` at the end rounds down. For example: `Q4.12`, or `Q6.10/Q2.14/Q5.11,Q3.13/Q7.9:truncate`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formats {
    /// The format of the patterns, after the net's standardiser.
    pub inputs: Format,
    /// One entry for all layers, or one for each.
    pub layers: Vec<LayerFormats>,
    /// The rounding of every conversion.
    pub rounding: Rounding,
}

impl Formats {
    /// Returns an entry for each of `layer_count` layers.
    pub(crate) fn expand_layers(&self, layer_count: usize) -> Result<Vec<LayerFormats>, CompileError> {
        match self.layers[..] {
            [all] => Ok(vec![all; layer_count]),
            _ if self.layers.len() == layer_count => Ok(self.layers.clone()),
            _ => Err(CompileError::Format(format!(
                "there are formats for {} layers, but the net has {layer_count}; give one for all layers or one for each",
                self.layers.len()
            ))),
        }
    }
}

impl FromStr for Formats {
    type Err = CompileError;

    fn from_str(text: &str) -> Result<Self, CompileError> {
        let (list, mode) = text.split_once(':').unwrap_or((text, "round"));
        let rounding = match mode.trim().to_ascii_lowercase().as_str() {
            "round" => Rounding::Nearest,
            "truncate" => Rounding::Truncate,
            _ => return Err(CompileError::Format(format!("formats end in :round or :truncate, not {mode:?}"))),
        };
        let mut inputs = None;
        let mut layers = Vec::new();
        for entry in list.split(',') {
            let formats = entry.split('/').map(str::parse).collect::<Result<Vec<Format>, _>>()?;
            layers.push(match formats[..] {
                [both] => LayerFormats { weights: both, outputs: both },
                [weights, outputs] => LayerFormats { weights, outputs },
                [_, weights, outputs] if inputs.is_none() => LayerFormats { weights, outputs },
                _ => {
                    return Err(CompileError::Format(format!(
                        "{entry:?} has too many formats; a layer has WEIGHTS/OUTPUTS"
                    )));
                }
            });
            inputs.get_or_insert(formats[0]);
        }
        Ok(Self { inputs: inputs.expect("split gives at least one entry"), layers, rounding })
    }
}

impl fmt::Display for Formats {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (index, LayerFormats { weights, outputs }) in self.layers.iter().enumerate() {
            let names_inputs = index == 0 && self.inputs != *weights;
            match index {
                0 if names_inputs => write!(formatter, "{}/{weights}", self.inputs)?,
                0 => write!(formatter, "{weights}")?,
                _ => write!(formatter, ",{weights}")?,
            }
            if names_inputs || outputs != weights {
                write!(formatter, "/{outputs}")?;
            }
        }
        formatter.write_str(if self.rounding == Rounding::Truncate { ":truncate" } else { "" })
    }
}
