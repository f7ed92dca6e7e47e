//! How messages name a setting: as `⟦name⟧` or `⟦name=value⟧`, which the page replaces with a link to its control.
//!
//! `web/app/controls.js` maps each name to its control.

use std::fmt;

use sand_remedy::{Setting, SettingReference};

/// The [`sand_remedy::SettingFormatter`] of a manager that is serving.
pub fn format_link(reference: &SettingReference, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    let name = reference.setting.name();
    match &reference.value {
        Some(value) => write!(formatter, "⟦{name}={value}⟧"),
        None => write!(formatter, "⟦{name}⟧"),
    }
}

/// Replaces each command-line flag in `message`, such as `--target`, with its link. Version 1 records hold flags.
pub fn replace_flags_with_links(message: &str) -> String {
    Setting::ALL.iter().map(|setting| setting.name()).fold(message.to_owned(), |message, name| {
        message.replace(&format!(" --{}", name.replace('_', "-")), &format!(" ⟦{name}⟧"))
    })
}
