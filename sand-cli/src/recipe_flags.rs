//! The flags that select a net and its training. `sand_train::options` defines their values.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use sand_train::backprop::{Batch, Loss, Optimizer};
use sand_train::options::{HiddenActivation, parse_layer_sizes, parse_positive_number};
use sand_train::{ClassWeights, Family, Recipe};
use strum::{EnumMessage, VariantArray};

/// The value of `--hidden`. The alias stops clap from treating the flag as repeatable.
type LayerSizes = Vec<usize>;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "The net and its training (each default depends on the table)")]
pub struct RecipeFlags {
    /// The kind of net [default: mlp]
    #[arg(long, ignore_case = true, value_parser = build_choice_parser::<Family>())]
    net: Option<Family>,
    /// Hidden layers, as in 64,32, or "none"; an RBF net's units; a map's nodes, or its grid, as in 10x15
    #[arg(long, value_name = "SIZES", visible_alias = "grid", value_parser = parse_layer_sizes)]
    hidden: Option<LayerSizes>,
    /// The hidden layers' activation function [default: relu]
    #[arg(long, ignore_case = true, value_parser = build_choice_parser::<HiddenActivation>())]
    activation: Option<HiddenActivation>,
    /// The initial model: SAND's own, ONNX or FANN
    #[arg(long, value_name = "MODEL")]
    pub from: Option<PathBuf>,
    /// State that the --from model has learned from none of the table's rows, so that any of them can be held out
    #[arg(long)]
    pub assume_unseen: bool,
    /// The weight update rule [default: adam; rprop for an RBF net]
    #[arg(long, ignore_case = true, alias = "optimiser", value_parser = build_choice_parser::<Optimizer>())]
    optimizer: Option<Optimizer>,
    /// The initial step size
    #[arg(long, value_name = "RATE", visible_alias = "lr", value_parser = parse_positive_number)]
    learning_rate: Option<f32>,
    /// The momentum of sgd and parker [default: 0.9]
    #[arg(long, value_name = "FRACTION")]
    momentum: Option<f32>,
    /// The L2 penalty: FACTOR times each weight is added to its mean gradient
    #[arg(long, value_name = "FACTOR")]
    weight_decay: Option<f32>,
    /// The rows per step: 1 is pattern mode, or an online map
    #[arg(long, value_name = "N|all")]
    batch: Option<Batch>,
    /// The loss function [default: cross-entropy for classes]
    #[arg(long, ignore_case = true, value_parser = build_choice_parser::<Loss>())]
    loss: Option<Loss>,
    /// Run exactly N epochs on all the rows [default: stop when the validation loss stops improving]
    #[arg(long, value_name = "N")]
    epochs: Option<u64>,
    /// Minimise squared error on all the rows, and stop once its sum over rows and outputs is below SUM; --epochs is then the maximum
    #[arg(long, value_name = "SUM")]
    stop_error: Option<f64>,
    /// The fraction of the rows that is held out for validation, from 0 to 0.9
    #[arg(long, value_name = "FRACTION")]
    validation: Option<f64>,
    /// The epochs without improvement after which the step size is reduced; the third time, training ends
    #[arg(long, value_name = "N")]
    patience: Option<u64>,
    /// "balanced", or factors for some classes, as in sick=5,unsure=2
    #[arg(long, value_name = "WEIGHTS", alias = "class-weight")]
    class_weights: Option<ClassWeights>,
}

/// Builds a parser for an enum whose names and aliases are defined with `strum`. Help and completions list the names.
pub fn build_choice_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: Copy
        + Send
        + Sync
        + VariantArray
        + EnumMessage
        + Into<&'static str>
        + std::str::FromStr<Err = strum::ParseError>,
{
    let describe_choice = |&choice: &T| PossibleValue::new(choice.into()).aliases(choice.get_serializations());
    PossibleValuesParser::new(T::VARIANTS.iter().map(describe_choice)).try_map(|name| name.parse::<T>())
}

impl From<RecipeFlags> for Recipe {
    fn from(flags: RecipeFlags) -> Self {
        Self {
            net: flags.net,
            hidden: flags.hidden,
            activation: flags.activation.map(Into::into),
            optimizer: flags.optimizer,
            learning_rate: flags.learning_rate,
            momentum: flags.momentum,
            weight_decay: flags.weight_decay,
            batch: flags.batch,
            loss: flags.loss,
            epochs: flags.epochs,
            stop_error: flags.stop_error,
            validation: flags.validation,
            patience: flags.patience,
            class_weights: flags.class_weights,
            start: None,
            assume_unseen: flags.assume_unseen,
        }
    }
}
