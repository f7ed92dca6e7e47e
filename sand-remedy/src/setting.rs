//! The options that messages can name, and the front end's way of writing them.

use std::fmt;
use std::sync::{PoisonError, RwLock};

macro_rules! define_settings {
    ($($variant:ident => $name:literal,)*) => {
        /// An option that a user can set. `Display` writes it with the installed [`SettingFormatter`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Setting {
            $(#[doc = concat!("The `", $name, "` option.")] $variant,)*
        }

        impl Setting {
            /// Every setting.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The option's name in snake case, such as `secret_file`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

define_settings! {
    Activation => "activation",
    AssumeUnseen => "assume_unseen",
    Batch => "batch",
    Boards => "boards",
    Checkpoint => "checkpoint",
    Chips => "chips",
    Classes => "classes",
    Decimal => "decimal",
    Delimiter => "delimiter",
    Engine => "engine",
    Epochs => "epochs",
    Folds => "folds",
    Format => "format",
    From => "from",
    Header => "header",
    Hidden => "hidden",
    Hub => "hub",
    Ignore => "ignore",
    Include => "include",
    Keep => "keep",
    LearningRate => "learning_rate",
    Loss => "loss",
    Machine => "machine",
    Momentum => "momentum",
    Net => "net",
    NoSecret => "no_secret",
    Nominal => "nominal",
    Optimizer => "optimizer",
    Output => "output",
    Patience => "patience",
    Port => "port",
    Precision => "precision",
    Resume => "resume",
    Rows => "rows",
    Scaling => "scaling",
    SecretFile => "secret_file",
    Signal => "signal",
    Split => "split",
    StopError => "stop_error",
    Target => "target",
    Task => "task",
    Validation => "validation",
    WeightDecay => "weight_decay",
    Window => "window",
}

/// A setting as a message mentions it, with the value to give it if there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingReference {
    /// The option.
    pub setting: Setting,
    /// The suggested value.
    pub value: Option<String>,
}

/// Writes a setting in a front end's terms: as a flag, a control or a parameter.
pub type SettingFormatter = fn(&SettingReference, &mut fmt::Formatter<'_>) -> fmt::Result;

static FORMATTER: RwLock<SettingFormatter> = RwLock::new(format_as_parameter);

/// Chooses how every setting is displayed in this process. A front end calls it once, at start-up. The default
/// writes a parameter: `` `task=regress` ``.
pub fn set_setting_formatter(formatter: SettingFormatter) {
    *FORMATTER.write().unwrap_or_else(PoisonError::into_inner) = formatter;
}

fn format_as_parameter(reference: &SettingReference, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    match &reference.value {
        Some(value) => write!(out, "`{}={value}`", reference.setting.name()),
        None => write!(out, "`{}`", reference.setting.name()),
    }
}

impl Setting {
    /// Refers to this setting with a suggested `value`.
    pub fn with_value(self, value: impl fmt::Display) -> SettingReference {
        SettingReference { setting: self, value: Some(value.to_string()) }
    }
}

impl From<Setting> for SettingReference {
    fn from(setting: Setting) -> Self {
        Self { setting, value: None }
    }
}

impl fmt::Display for SettingReference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let formatter = *FORMATTER.read().unwrap_or_else(PoisonError::into_inner);
        formatter(self, out)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        SettingReference::from(*self).fmt(out)
    }
}
