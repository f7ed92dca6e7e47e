//! Writes the settings that library messages name as command-line flags.

use std::fmt;

use sand_remedy::SettingReference;

/// Writes `--secret-file`, or `--task classify` if a value is suggested.
pub fn format_as_flag(reference: &SettingReference, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(out, "--{}", reference.setting.name().replace('_', "-"))?;
    reference.value.iter().try_for_each(|value| write!(out, " {value}"))
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};
    use sand_remedy::{Setting, set_setting_formatter};

    fn has_flag(command: &Command, flag: &str) -> bool {
        command.get_arguments().any(|argument| argument.get_long() == flag.strip_prefix("--"))
            || command.get_subcommands().any(|subcommand| has_flag(subcommand, flag))
    }

    #[test]
    fn every_setting_is_written_as_an_existing_flag() {
        set_setting_formatter(super::format_as_flag);
        assert_eq!(Setting::SecretFile.with_value("hub.secret").to_string(), "--secret-file hub.secret");
        let command = crate::Arguments::command();
        for flag in Setting::ALL.iter().map(Setting::to_string) {
            assert!(flag.starts_with("--") && has_flag(&command, &flag), "no subcommand takes {flag}");
        }
    }
}
