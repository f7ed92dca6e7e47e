//! Regular expressions for the cells that [`LabelIndex`] maps to each category. ONNX has no operator that trims text.
//!
//! Whether a kind of variant, such as another letter case, belongs to a category is decided by looking one example up
//! in the index. The syntax is the common subset of RE2, which ONNX specifies, and Python's `re`.

use sand_data::{FALSE_SPELLINGS, LabelIndex, MISSING_LABELS, TRUE_SPELLINGS};
use unicode_normalization::UnicodeNormalization;

/// The characters that `str::trim` removes.
const WHITESPACE: &str = "[\\t-\\r \u{85}\u{a0}\u{1680}\u{2000}-\u{200a}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}]";
/// Matches no string.
const EMPTY_LANGUAGE: &str = "[^\\s\\S]";

/// Returns a pattern for each of `categories`. That of the category `fill` also matches a missing cell.
pub(super) fn build_category_patterns(categories: &[String], fill: Option<usize>) -> Vec<String> {
    let index = LabelIndex::new(categories);
    let list_spellings = |(category_index, category): (usize, &String)| {
        list_spelling_patterns(category.trim(), |cell| index.find(cell) == Some(category_index))
    };
    let mut alternatives: Vec<Vec<String>> = categories.iter().enumerate().map(list_spellings).collect();
    for spelling in TRUE_SPELLINGS.into_iter().chain(FALSE_SPELLINGS) {
        if let Some(category_index) =
            index.find(spelling).filter(|&found| index.find(&spelling.to_uppercase()) == Some(found))
        {
            alternatives[category_index].push(format!("(?i:{})", escape_literal(spelling)));
        }
    }
    if let Some(fill) = fill {
        // A category that is spelled like a missing cell is still that category.
        let missing_labels = MISSING_LABELS.into_iter().filter(|label| label.is_empty() || index.find(label).is_none());
        alternatives[fill].extend(missing_labels.map(escape_literal));
    }
    let join_alternatives = |alternatives: Vec<String>| match alternatives.is_empty() {
        true => EMPTY_LANGUAGE.into(),
        false => format!("{WHITESPACE}*(?:{}){WHITESPACE}*", alternatives.join("|")),
    };
    alternatives.into_iter().map(join_alternatives).collect()
}

/// Returns patterns for `category` and its variants. `is_match` tells whether a cell is mapped to it.
fn list_spelling_patterns(category: &str, is_match: impl Fn(&str) -> bool) -> Vec<String> {
    if category.is_empty() || !is_match(category) {
        return Vec::new();
    }
    let mut patterns = vec![escape_literal(category)];
    if let Some(number) = category.replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite()) {
        let sign = if number < 0.0 { "-" } else { "+" };
        if is_match(&format!("{sign}00{}", number.abs())) {
            patterns.push(build_number_pattern(number));
        }
        return patterns;
    }
    let stem = category.strip_suffix('.').unwrap_or(category);
    if !stem.is_empty() && is_match(stem) && is_match(&format!("{stem}.")) {
        let mut forms: Vec<String> =
            vec![stem.into(), stem.nfc().collect(), stem.nfd().collect(), stem.nfkc().collect()];
        forms.sort();
        forms.dedup();
        let to_pattern =
            |form: &String| Vec::from_iter(form.split_whitespace().map(escape_literal)).join(&format!("{WHITESPACE}+"));
        let flags = if is_match(&stem.to_uppercase()) && is_match(&stem.to_lowercase()) { "i" } else { "" };
        patterns.push(format!("(?{flags}:{})\\.?", Vec::from_iter(forms.iter().map(to_pattern)).join("|")));
    }
    patterns
}

/// Returns a pattern for `number` in positional notation, with either decimal mark and any padding with zeros.
fn build_number_pattern(number: f64) -> String {
    let magnitude = number.abs().to_string();
    let sign = match number {
        0.0 => "[+-]?",
        ..0.0 => "-",
        _ => "\\+?",
    };
    match magnitude.split_once('.') {
        Some((integer_part, fraction)) => format!("{sign}0*{}[.,]{fraction}0*", integer_part.trim_start_matches('0')),
        None => format!("{sign}0*{magnitude}(?:[.,]0*)?"),
    }
}

fn escape_literal(text: &str) -> String {
    let escape_character =
        |character: char| character.is_ascii_punctuation().then_some('\\').into_iter().chain([character]);
    text.chars().flat_map(escape_character).collect()
}
