//! The text of labels: short numbers, and names shortened to a width so that they stay distinguishable.

use unicode_width::UnicodeWidthStr;

/// The default size of text, in pixels.
pub(super) const FONT_SIZE: f64 = 12.0;
/// The mean width of a character at [`FONT_SIZE`], in pixels, in the widest common sans-serif fonts.
const CHARACTER_WIDTH: f64 = 7.5;

/// The width of `text` at the default font size, in pixels, estimated without a font.
pub fn estimate_text_width(text: &str) -> f64 {
    text.width() as f64 * CHARACTER_WIDTH
}

/// The width of the widest of `labels`, in pixels.
pub(super) fn estimate_max_width(labels: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
    labels.into_iter().map(|label| estimate_text_width(label.as_ref())).fold(0.0, f64::max)
}

/// Replaces the middle of `label` with an ellipsis if it is wider than `max_width` pixels.
pub(super) fn shorten_label(label: &str, max_width: f64) -> String {
    // The margin keeps rounding errors from shortening a label that was given exactly its own width.
    let width_ratio = (max_width + 0.01) / estimate_text_width(label);
    let characters: Vec<char> = label.chars().collect();
    if width_ratio >= 1.0 || characters.len() <= 2 {
        return label.to_owned();
    }
    let kept_count = ((characters.len() as f64 * width_ratio) as usize).saturating_sub(1).max(1);
    let head = &characters[..kept_count.div_ceil(2)];
    let tail = &characters[characters.len() - kept_count / 2..];
    head.iter().chain(&['…']).chain(tail).collect()
}

/// Shortens `labels` to `max_width` pixels each. Words that all of them start or end with are dropped first.
pub fn shorten_labels(labels: &[impl AsRef<str>], max_width: f64) -> Vec<String> {
    let mut labels: Vec<&str> = labels.iter().map(AsRef::as_ref).collect();
    let is_separator = |character: char| !character.is_alphanumeric();
    let is_too_wide = |labels: &[&str], marks: &str| {
        labels.len() > 1 && estimate_max_width(labels) + estimate_text_width(marks) > max_width + 0.01
    };
    let mut leading_mark = "";
    while is_too_wide(&labels, leading_mark)
        && let Some(word) = labels[0].split_inclusive(is_separator).next().filter(|word| word.ends_with(is_separator))
        && labels.iter().all(|label| label.len() > word.len() && label.starts_with(word))
    {
        labels.iter_mut().for_each(|label| *label = &label[word.len()..]);
        leading_mark = "…";
    }
    let mut trailing_mark = "";
    while is_too_wide(&labels, &[leading_mark, trailing_mark].concat())
        && let Some(word) = labels[0].rfind(is_separator).map(|offset| &labels[0][offset..])
        && labels.iter().all(|label| label.len() > word.len() && label.ends_with(word))
    {
        labels.iter_mut().for_each(|label| *label = &label[..label.len() - word.len()]);
        trailing_mark = "…";
    }
    let shorten = |label: &&str| match [leading_mark, label, trailing_mark].concat() {
        marked if estimate_text_width(&marked) <= max_width + 0.01 => marked,
        _ => shorten_label(label, max_width),
    };
    labels.iter().map(shorten).collect()
}

/// Formats `value` with at most `digit_count` significant digits, in scientific notation if that is much shorter.
pub fn format_significant(value: f64, digit_count: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digit_count - 1).parse().unwrap_or(value);
    let plain = rounded.to_string();
    let scientific = format!("{rounded:e}");
    if plain.trim_start_matches('-').len() <= 6.max(scientific.len()) { plain } else { scientific }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_labels_keep_the_words_that_differ() {
        let width = 9.0 * CHARACTER_WIDTH;
        assert_eq!(shorten_labels(&["cat", "dog"], width), ["cat", "dog"]);
        assert_eq!(shorten_labels(&["Treatment group A", "Treatment group B"], width), ["…group A", "…group B"]);
        assert_eq!(shorten_labels(&["dose low per day", "dose high per day"], width), ["…low…", "…high…"]);
        assert_eq!(shorten_labels(&["Hypothyroidism", "Hyperthyroidism"], width), ["Hypo…dism", "Hype…dism"]);
    }
}
