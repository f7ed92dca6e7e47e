//! An activation function, with its forms for the board and the host and the properties that select among them.

mod board_function;
mod fit;
mod profile;
mod table;

use std::sync::{Arc, OnceLock};

pub(crate) use board_function::{BoardFunction, TableChoice};
use profile::FunctionProfile;
use sand_net::Activation;
use sand_spec::cut::SLOPE_ONE;
use sand_spec::table::{Segment, TableKind};

use crate::error::CompileError;
use crate::precision::Precision;

/// An activation function, sampled and fitted for the board. Clones share their tables.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The exact function, if the host can evaluate it.
    activation: Option<Activation>,
    /// The form for the precision that the curve was fitted at.
    default_form: Arc<BoardFunction>,
    /// The form with a fine table, where `default_form` has a coarse one. It is fitted on demand from `activation`.
    fine_form: Arc<OnceLock<Option<BoardFunction>>>,
    /// An estimate of the maximum slope.
    pub(crate) max_slope: f64,
    /// Half the range of values; infinite if the function has a ramp.
    pub(crate) amplitude: f64,
    pub(crate) is_discontinuous: bool,
}

impl Curve {
    /// Samples `function` over the octaves of both signs, up to 2⁶⁰, and fits it.
    ///
    /// The fit is verified between its samples, to 5e-4 of the function's magnitude. Where it fails, as `exp` and
    /// `sin` do far from zero, the table is marked unfitted, and a call with a sum in that range fails. `function` is
    /// not called after this returns.
    ///
    /// # Errors
    ///
    /// If no segment of the table can be fitted.
    pub fn fit(name: &str, function: impl Fn(f64) -> f64, precision: &Precision) -> Result<Self, CompileError> {
        let profile = FunctionProfile::new(&function);
        let is_same = |activation: &Activation| profile.matches(|z| activation.evaluate(z));
        let activation = [Activation::Sigmoid, Activation::Tanh].into_iter().find(is_same);
        let curve = Self::fit_profiled(name, &function, &profile, activation, precision)?;
        if curve.activation.is_none() && *precision == Precision::Default && curve.has_coarse_table() {
            curve.fine_form.get_or_init(|| BoardFunction::fit(name, &function, TableChoice::Fine).ok());
        }
        Ok(curve)
    }

    /// Fits one of `sand-net`'s functions. Where no table holds it, the host evaluates it.
    ///
    /// # Errors
    ///
    /// If no segment of the table can be fitted.
    pub fn of(activation: &Activation, precision: &Precision) -> Result<Self, CompileError> {
        let negative_slope = match activation {
            Activation::Identity => return Ok(Self::identity()),
            Activation::Relu => 0.0,
            _ => {
                let function = |z| activation.evaluate(z);
                let profile = FunctionProfile::new(&function);
                return Self::fit_profiled(
                    &activation.name(),
                    &function,
                    &profile,
                    Some(activation.clone()),
                    precision,
                );
            }
        };
        Ok(Self::from_ramp(activation.clone(), negative_slope))
    }

    pub(crate) fn identity() -> Self {
        Self::from_ramp(Activation::Identity, 1.0)
    }

    fn from_ramp(activation: Activation, negative_slope: f64) -> Self {
        Self {
            default_form: Arc::new(BoardFunction::from_slopes(&activation.name(), [negative_slope, 1.0])),
            activation: Some(activation),
            fine_form: Arc::default(),
            max_slope: 1.0,
            amplitude: f64::INFINITY,
            is_discontinuous: false,
        }
    }

    fn fit_profiled(
        name: &str,
        function: &dyn Fn(f64) -> f64,
        profile: &FunctionProfile,
        activation: Option<Activation>,
        precision: &Precision,
    ) -> Result<Self, CompileError> {
        let choice = match precision {
            Precision::Default => TableChoice::CentredCoarse,
            Precision::Full => TableChoice::Fine,
            // Static formats have nowhere to add an offset.
            Precision::Fixed(_) => TableChoice::Coarse,
        };
        let form = BoardFunction::fit_profiled(name, function, profile, choice)?;
        let is_step_formula = matches!(&activation, Some(Activation::Formula(formula)) if formula.is_staircase());
        Ok(Self {
            is_discontinuous: is_step_formula || form.has_jump(profile),
            activation,
            default_form: Arc::new(form),
            fine_form: Arc::default(),
            max_slope: profile.estimate_slope(),
            amplitude: profile.measure_amplitude(),
        })
    }

    /// The name given when it was fitted.
    pub fn name(&self) -> &str {
        &self.default_form.name
    }

    fn has_coarse_table(&self) -> bool {
        self.default_form.table.as_ref().is_some_and(|table| table.kind == TableKind::Coarse)
    }

    pub(crate) fn default_form(&self) -> &BoardFunction {
        &self.default_form
    }

    pub(crate) fn fine_form(&self) -> &BoardFunction {
        let fit = || {
            let activation = self.activation.as_ref().filter(|_| self.has_coarse_table())?;
            BoardFunction::fit(self.name(), &|z| activation.evaluate(z), TableChoice::Fine).ok()
        };
        self.fine_form.get_or_init(fit).as_ref().unwrap_or(&self.default_form)
    }

    /// The value at `z` in `f64`; NaN where the function is undefined or unknown.
    pub fn evaluate(&self, z: f64) -> f64 {
        self.activation.as_ref().map_or_else(|| self.fine_form().evaluate(z), |activation| activation.evaluate(z))
    }

    /// The standard deviation of the value if that of the argument is `deviation`, in the steepest part.
    pub(crate) fn propagate_deviation(&self, deviation: f64) -> f64 {
        (deviation * self.max_slope).min(self.amplitude)
    }

    pub(crate) fn is_identity(&self) -> bool {
        let form = self.default_form();
        form.table.is_none() && form.slopes == [SLOPE_ONE; 2] && form.gain == 0
    }

    /// Whether this is the logistic sigmoid.
    pub fn is_sigmoid(&self) -> bool {
        self.activation == Some(Activation::Sigmoid)
    }

    /// Whether the host can evaluate the function at arguments where the table is unfitted.
    pub(crate) fn exceeds_table(&self) -> bool {
        self.activation.is_some() && self.default_form.segments().contains(&Segment::UNFITTED)
    }

    /// A phrase that says where [`evaluate`](Self::evaluate) has a finite value, if it may lack one.
    pub(crate) fn describe_domain(&self) -> Option<String> {
        match self.exceeds_table() {
            true => Some(format!("{} has no finite value there", self.name())),
            false => self.default_form.describe_fitted_range(),
        }
    }
}
