//! Formats users' text, lists and counts for notes and error messages.

use std::fmt::Display;

const MAX_QUOTED_CHARACTERS: usize = 60;
const MAX_LISTED_ITEMS: usize = 12;

/// Returns `text` in quotes, escaped, and truncated if it is long.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(text.as_ref());
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Returns the first of `names`, each in quotes, and the number of those that are omitted.
pub(crate) fn quote_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(MAX_LISTED_ITEMS).map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        omitted_count => format!("{shown} and {omitted_count} more"),
    }
}

/// Returns "1 row" or "2 rows".
pub(crate) fn format_count(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
