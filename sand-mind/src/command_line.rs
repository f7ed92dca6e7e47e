//! Builds the shell command that has the same effect as an action of the page, when run in the manager's directory.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A command line, quoted for a POSIX shell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommandLine(String);

/// An option's name without the leading dashes, and its value as the command line takes it.
pub type NamedValue = (String, String);

impl CommandLine {
    /// Starts with `sand` and `subcommand`, which is not quoted.
    pub fn new(subcommand: &str) -> Self {
        Self(format!("sand {subcommand}"))
    }

    fn append_unquoted(self, word: &str) -> Self {
        Self(format!("{} {word}", self.0))
    }

    fn append_quoted(self, word: &str) -> Self {
        // Only a NUL cannot be quoted, and no shell could pass one on.
        self.append_unquoted(&shlex::try_quote(word).unwrap_or_default())
    }

    /// Appends a positional file `name`, so that it cannot be taken for a flag.
    pub fn with_file(self, name: &str) -> Self {
        if name.starts_with('-') { self.append_quoted(&format!("./{name}")) } else { self.append_quoted(name) }
    }

    /// Appends `flag`, which takes no value.
    pub fn with_switch(self, flag: &str) -> Self {
        self.append_unquoted(flag)
    }

    /// Appends `flag` once for each of `values`, which may be an `Option`.
    pub fn with_flag(self, flag: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || ",=._".contains(character);
        values.into_iter().map(|value| value.to_string()).fold(self, |command, value| {
            if value.starts_with('-') {
                command.append_quoted(&format!("{flag}={value}"))
            } else if !value.is_empty() && value.chars().all(is_plain) {
                command.append_unquoted(flag).append_unquoted(&value)
            } else {
                command.append_unquoted(flag).append_quoted(&value)
            }
        })
    }

    /// Appends `--NAME VALUE` for each of `options`.
    pub fn with_options(self, options: impl IntoIterator<Item = NamedValue>) -> Self {
        options.into_iter().fold(self, |command, (name, value)| command.with_flag(&format!("--{name}"), [value]))
    }
}

/// Pairs `name` with each of `values`, which may be an `Option`.
pub fn name_values(name: &str, values: impl IntoIterator<Item = impl Display>) -> Vec<NamedValue> {
    values.into_iter().map(|value| (name.to_owned(), value.to_string())).collect()
}

/// Returns the serialised name of an enum's unit `variant` in kebab case, or `None` for `None`.
pub fn get_variant_name(variant: impl Serialize) -> Option<String> {
    serde_json::to_value(variant).ok()?.as_str().map(|name| name.replace('_', "-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_parses_each_value_as_one_argument() {
        let command =
            CommandLine::new("data").with_file("-a b.csv").with_flag("--target", ["$(x); 'y'", "-z", "64,32"]);
        let expected = ["sand", "data", "./-a b.csv", "--target", "$(x); 'y'", "--target=-z", "--target", "64,32"];
        assert_eq!(shlex::split(&command.0).unwrap(), expected);
    }
}
