//! A cause and its remedy, kept apart until they are displayed.

use std::fmt;

use crate::setting::{Setting, SettingReference};

/// What went wrong, and what the user can do about it. It is displayed as `cause; remedy`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// What went wrong.
    pub cause: String,
    /// What to do about it.
    pub remedy: Option<Remedy>,
}

/// An instruction to the user, in which settings remain data. [`remedy!`](crate::remedy) builds one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy(Box<[Fragment]>);

/// A part of a [`Remedy`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fragment {
    /// Text that is displayed unchanged.
    Text(String),
    /// A setting, which the front end formats.
    Setting(SettingReference),
}

/// Builds a [`Remedy`] from a literal template in which each `{}` takes the next argument: a [`Setting`], a
/// [`SettingReference`] or text.
#[macro_export]
macro_rules! remedy {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        // Makes a wrong number of arguments a compile-time error.
        let _ = format_args!($template $(, stringify!($argument))*);
        $crate::Remedy::from_template($template, vec![$($crate::Fragment::from($argument)),*])
    }};
}

impl Message {
    /// Creates a message without a remedy.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: None }
    }

    /// Sets the remedy.
    pub fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

impl Remedy {
    /// Replaces each `{}` in `template` with the next of `arguments`.
    pub fn from_template(template: &str, arguments: Vec<Fragment>) -> Self {
        let mut arguments = arguments.into_iter();
        let fragments = template.split("{}").flat_map(|text| [Some(text.into()), arguments.next()]);
        Self(fragments.flatten().collect())
    }

    /// The text and the settings, in order.
    pub fn fragments(&self) -> &[Fragment] {
        &self.0
    }

    /// The settings that it names, in order.
    pub fn settings(&self) -> impl Iterator<Item = &SettingReference> {
        self.0.iter().filter_map(|fragment| match fragment {
            Fragment::Setting(reference) => Some(reference),
            Fragment::Text(_) => None,
        })
    }
}

impl From<String> for Message {
    fn from(cause: String) -> Self {
        Self::new(cause)
    }
}

impl From<&str> for Message {
    fn from(cause: &str) -> Self {
        Self::new(cause)
    }
}

impl From<String> for Fragment {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Fragment {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Setting> for Fragment {
    fn from(setting: Setting) -> Self {
        Self::Setting(setting.into())
    }
}

impl From<SettingReference> for Fragment {
    fn from(reference: SettingReference) -> Self {
        Self::Setting(reference)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|fragment| match fragment {
            Fragment::Text(text) => out.write_str(text),
            Fragment::Setting(reference) => reference.fmt(out),
        })
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)?;
        self.remedy.iter().try_for_each(|remedy| write!(out, "; {remedy}"))
    }
}

impl std::error::Error for Message {}

#[cfg(test)]
mod tests {
    use crate::{Setting, SettingReference};

    #[test]
    fn a_remedy_keeps_its_settings_as_data_and_its_text_arguments_unchanged() {
        let remedy = remedy!("add {} to resume from {}, or {}", Setting::Resume, "{}.a", Setting::Rows.with_value(5));
        let expected: [SettingReference; 2] = [Setting::Resume.into(), Setting::Rows.with_value("5")];
        assert!(remedy.settings().eq(&expected));
        assert_eq!(remedy.to_string(), "add `resume` to resume from {}.a, or `rows=5`");
    }
}
