//! The names and text forms of a [`Recipe`]'s options, shared by the command line, C, the manager and bindings.

use std::fmt;
use std::str::FromStr;

use sand_net::Activation;
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::backprop::Batch;
use crate::{ClassWeights, Recipe};

/// A field of [`Recipe`] that has a text form. `Display` and `FromStr` use its name in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant is documented as a field of `Recipe`")]
pub enum RecipeOption {
    Net,
    Hidden,
    Activation,
    Optimizer,
    LearningRate,
    Momentum,
    WeightDecay,
    Batch,
    Loss,
    Epochs,
    StopError,
    Validation,
    Patience,
    ClassWeights,
}

/// The activation functions that can be selected by name for an MLP's hidden layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum HiddenActivation {
    /// `max(z, 0)`
    Relu,
    /// `1 / (1 + exp(-z))`
    Sigmoid,
    /// `tanh(z)`
    Tanh,
}

impl From<HiddenActivation> for Activation {
    fn from(activation: HiddenActivation) -> Self {
        match activation {
            HiddenActivation::Relu => Self::Relu,
            HiddenActivation::Sigmoid => Self::Sigmoid,
            HiddenActivation::Tanh => Self::Tanh,
        }
    }
}

/// Text that is not a valid value. The message states the accepted forms.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}")]
pub struct ParseValueError {
    /// The accepted forms, as a noun phrase.
    pub expected: String,
}

impl ParseValueError {
    fn new(expected: impl Into<String>) -> Self {
        Self { expected: expected.into() }
    }
}

/// Text that is not a valid value of `option`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{option} is {text:?}; {cause}")]
pub struct ParseOptionError {
    /// The option that was being set.
    pub option: RecipeOption,
    /// The rejected text.
    pub text: String,
    /// The accepted forms.
    pub cause: ParseValueError,
}

impl Recipe {
    /// Sets `option` from its text form, such as `"64,32"` or `"rprop"`. Names are case-insensitive.
    ///
    /// # Errors
    /// If `text` is not a valid value; the recipe is then unchanged. [`Recipe::check`] validates combinations.
    pub fn set_option(&mut self, option: RecipeOption, text: &str) -> Result<(), ParseOptionError> {
        self.parse_into_field(option, text).map_err(|cause| ParseOptionError { option, text: text.to_owned(), cause })
    }

    fn parse_into_field(&mut self, option: RecipeOption, text: &str) -> Result<(), ParseValueError> {
        match option {
            RecipeOption::Net => self.net = Some(parse_choice(text)?),
            RecipeOption::Hidden => self.hidden = Some(parse_layer_sizes(text)?),
            RecipeOption::Activation => self.activation = Some(parse_choice::<HiddenActivation>(text)?.into()),
            RecipeOption::Optimizer => self.optimizer = Some(parse_choice(text)?),
            RecipeOption::LearningRate => self.learning_rate = Some(parse_positive_number(text)?),
            RecipeOption::Momentum => self.momentum = Some(parse_number(text, "a number")?),
            RecipeOption::WeightDecay => self.weight_decay = Some(parse_number(text, "a number")?),
            RecipeOption::Batch => self.batch = Some(text.parse()?),
            RecipeOption::Loss => self.loss = Some(parse_choice(text)?),
            RecipeOption::Epochs => self.epochs = Some(parse_number(text, "an integer")?),
            RecipeOption::StopError => self.stop_error = Some(parse_number(text, "a number")?),
            RecipeOption::Validation => self.validation = Some(parse_number(text, "a number")?),
            RecipeOption::Patience => self.patience = Some(parse_number(text, "an integer")?),
            RecipeOption::ClassWeights => self.class_weights = Some(text.parse()?),
        }
        Ok(())
    }

    /// Returns the text form of `option`, which [`set_option`](Self::set_option) accepts, or `None` if it is unset.
    pub fn get_option(&self, option: RecipeOption) -> Option<String> {
        fn format_value(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        match option {
            RecipeOption::Net => format_value(self.net),
            RecipeOption::Hidden => self.hidden.as_deref().map(format_layer_sizes),
            RecipeOption::Activation => self.activation.as_ref().map(Activation::name),
            RecipeOption::Optimizer => format_value(self.optimizer),
            RecipeOption::LearningRate => format_value(self.learning_rate),
            RecipeOption::Momentum => format_value(self.momentum),
            RecipeOption::WeightDecay => format_value(self.weight_decay),
            RecipeOption::Batch => format_value(self.batch),
            RecipeOption::Loss => format_value(self.loss),
            RecipeOption::Epochs => format_value(self.epochs),
            RecipeOption::StopError => format_value(self.stop_error),
            RecipeOption::Validation => format_value(self.validation),
            RecipeOption::Patience => format_value(self.patience),
            RecipeOption::ClassWeights => format_value(self.class_weights.as_ref()),
        }
    }

    /// Returns every option that is set, with its text form, in the order of [`RecipeOption`].
    pub fn list_options(&self) -> Vec<(RecipeOption, String)> {
        RecipeOption::VARIANTS.iter().filter_map(|&option| Some((option, self.get_option(option)?))).collect()
    }
}

fn parse_choice<T: FromStr + VariantArray + fmt::Display>(text: &str) -> Result<T, ParseValueError> {
    text.parse().map_err(|_| {
        let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
        ParseValueError::new(format!("one of {}", names.join(", ")))
    })
}

fn parse_number<T: FromStr>(text: &str, expected: &str) -> Result<T, ParseValueError> {
    text.parse().map_err(|_| ParseValueError::new(expected))
}

/// Parses a finite number above 0.
///
/// # Errors
/// If `text` is anything else.
pub fn parse_positive_number(text: &str) -> Result<f32, ParseValueError> {
    let number = text.parse().ok().filter(|&number: &f32| number > 0.0 && number.is_finite());
    number.ok_or_else(|| ParseValueError::new("a number above 0, as in 0.001"))
}

/// Parses unit counts such as `64,32` or `10x15`. `none` and `0` give an empty list.
///
/// # Errors
/// If an entry is not an integer above 0.
pub fn parse_layer_sizes(text: &str) -> Result<Vec<usize>, ParseValueError> {
    if text.eq_ignore_ascii_case("none") || text == "0" {
        return Ok(Vec::new());
    }
    let sizes = text.split([',', 'x', 'X']).map(|size| size.trim().parse().ok().filter(|&size| size > 0));
    sizes.collect::<Option<_>>().ok_or_else(|| ParseValueError::new("comma-separated integers above 0, as in 64,32"))
}

fn format_layer_sizes(sizes: &[usize]) -> String {
    if sizes.is_empty() { "none".to_owned() } else { Vec::from_iter(sizes.iter().map(usize::to_string)).join(",") }
}

impl FromStr for Batch {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(row_count @ 1..) => Ok(Self::Rows(row_count)),
            _ if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            _ => Err(ParseValueError::new("an integer above 0, or \"all\"")),
        }
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(row_count) => row_count.fmt(formatter),
            Self::All => formatter.pad("all"),
        }
    }
}

impl FromStr for ClassWeights {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "\"balanced\", or comma-separated LABEL=FACTOR pairs with each factor above 0";
        if text.eq_ignore_ascii_case("balanced") {
            return Ok(Self::Balanced);
        }
        let parse_pair = |pair: &str| {
            let (label, factor) = pair.rsplit_once('=')?;
            Some((label.trim().to_owned(), parse_positive_number(factor.trim()).ok()?))
        };
        let pairs = text.split(',').map(parse_pair).collect::<Option<_>>();
        pairs.map(Self::Given).ok_or_else(|| ParseValueError::new(EXPECTED))
    }
}

impl fmt::Display for ClassWeights {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Given(pairs) = self else { return formatter.pad("balanced") };
        let pairs: Vec<String> = pairs.iter().map(|(label, factor)| format!("{label}={factor}")).collect();
        formatter.pad(&pairs.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_round_trips_through_text_and_has_the_name_of_its_json_key() {
        let texts = [
            "kohonen",
            "64,32",
            "tanh",
            "rprop",
            "0.25",
            "0.5",
            "0.001",
            "all",
            "squared-error",
            "7",
            "1.5",
            "0.2",
            "3",
            "a=2,b=0.5",
        ];
        let expected: Vec<_> = RecipeOption::VARIANTS.iter().copied().zip(texts.map(String::from)).collect();
        let mut recipe = Recipe::default();
        for (option, text) in &expected {
            recipe.set_option(*option, text).unwrap();
            let json = serde_json::to_value(&recipe).unwrap();
            assert!(!json[option.to_string().replace('-', "_")].is_null(), "{option}");
        }
        assert_eq!(recipe.list_options(), expected);
        assert_eq!(expected.len(), RecipeOption::VARIANTS.len());
    }

    #[test]
    fn names_ignore_case_and_an_unknown_name_is_rejected_with_the_valid_ones() {
        let mut recipe = Recipe::default();
        recipe.set_option(RecipeOption::Net, "SOM").unwrap();
        let error = recipe.set_option(RecipeOption::Optimizer, "newton").unwrap_err();
        assert_eq!(error.to_string(), "optimizer is \"newton\"; expected one of adam, sgd, rprop, parker");
        assert_eq!(recipe, Recipe { net: Some(crate::Family::Kohonen), ..Recipe::default() });
    }
}
