//! Column names: resolves those that a user gives, and recognises those that state a column's purpose.

use sand_remedy::remedy;

use crate::error::DataErrorKind::{InvalidOption, ModelMismatch};
use crate::error::Result;
use crate::label_index::LabelIndex;
use crate::wording::{format_count, quote, quote_list};

/// Returns the indices in `names` of `selectors`: names, or numbers from 1. One selector may list several, with commas.
pub(crate) fn select_columns<T: AsRef<str>>(names: &[&str], selectors: &[T]) -> Result<Vec<usize>> {
    if selectors.is_empty() {
        return Ok(Vec::new());
    }
    let index = LabelIndex::of_columns(names);
    let find_column = |selector: &str| {
        let by_number = || selector.trim().parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < names.len());
        index.find(selector).or_else(by_number).ok_or_else(|| {
            let remedy = remedy!("give a number from 1 to {} or one of {}", names.len().to_string(), quote_list(names));
            InvalidOption.with_cause(format!("there is no column {}", quote(selector))).with_remedy(remedy)
        })
    };
    let mut columns = Vec::new();
    for selector in selectors.iter().map(AsRef::as_ref) {
        let split_list = |_| selector.split(',').map(find_column).collect();
        for column in find_column(selector).map(|column| vec![column]).or_else(split_list)? {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
    }
    Ok(columns)
}

/// Returns the index of the single column that `selector` names, if a selector is given.
pub(crate) fn select_column(names: &[&str], selector: Option<&str>) -> Result<Option<usize>> {
    match select_columns(names, selector.as_slice())?[..] {
        [] => Ok(None),
        [column] => Ok(Some(column)),
        _ => {
            let cause = format!("{} names several columns", quote(selector.unwrap_or_default()));
            Err(InvalidOption.with_cause(cause).with_remedy(remedy!("give one")))
        }
    }
}

/// Returns the index in `names` of each of a model's `input_names`, or an error that lists the absent ones.
pub(crate) fn find_model_inputs(names: &[&str], input_names: &[&str]) -> Result<Vec<usize>> {
    LabelIndex::of_columns(names).find_all(input_names).map_err(|absent| {
        ModelMismatch.with_cause(format!(
            "the model needs {} that the table lacks: {}; the table has {}",
            format_count(absent.len(), "column"),
            quote_list(absent),
            quote_list(names)
        ))
    })
}

/// Returns the name given to an unnamed column; `index` counts from 0.
pub(crate) fn format_placeholder(index: usize) -> String {
    format!("column {}", index + 1)
}

/// Whether `name` has the form that readers give to unnamed columns.
pub(crate) fn is_placeholder(name: &str) -> bool {
    matches!(name.split_once(' '), Some(("column" | "input" | "output", number)) if number.parse::<usize>().is_ok())
}

/// Splits `name` into lowercase words, at punctuation, digits and camel-case boundaries.
fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn contains_word(name: &str, words: &[&str]) -> bool {
    split_words(name).iter().any(|word| words.contains(&word.as_str()))
}

/// Whether `name` states that the column identifies rows: `id`, `PassengerId`, `no.`, pandas' `Unnamed: 0`.
pub(crate) fn is_identifier_name(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    let mut words = lowercase.split(|c: char| !c.is_alphanumeric());
    let has_camel_case_suffix =
        name.strip_suffix("Id").or(name.strip_suffix("ID")).is_some_and(|stem| stem.ends_with(char::is_lowercase));
    has_camel_case_suffix
        || is_generated_index_name(name)
        || words.any(|word| matches!(word, "id" | "uid" | "unnamed" | "rownames" | "rowid"))
        || matches!(&*lowercase, "index" | "idx" | "row" | "key" | "no" | "no." | "nr" | "#" | "event" | "serial")
}

/// Whether `name` is one that pandas, Arrow or R generates for a row index.
pub(crate) fn is_generated_index_name(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    ["unnamed: 0", "unnamed..0", "__index_level_"].iter().any(|prefix| lowercase.starts_with(prefix))
        || matches!(&*lowercase, "...1" | "rownames" | "row.names" | "row_names")
}

/// Whether `name` is common for a row number but also for other values, so that only the values can decide.
pub(crate) fn is_possible_index_name(name: &str) -> bool {
    const WORDS: [&str; 28] = [
        "row",
        "rownum",
        "record",
        "obs",
        "observation",
        "sample",
        "case",
        "entry",
        "instance",
        "line",
        "seq",
        "index",
        "idx",
        "original",
        "orig",
        "old",
        "df",
        "level",
        "s",
        "sr",
        "sl",
        "sno",
        "serial",
        "no",
        "nr",
        "num",
        "number",
        "key",
    ];
    let words = split_words(name);
    let is_ordinary_word = matches!(&*name.to_lowercase(), "s" | "level" | "df" | "old" | "original");
    (!words.is_empty() && !is_ordinary_word && words.iter().all(|word| WORDS.contains(&word.as_str())))
        || name.to_lowercase().ends_with("id")
}

/// Whether `name` states that the column holds classes.
pub(crate) fn is_class_name(name: &str) -> bool {
    is_category_name(name) || contains_word(name, &["label"])
}

/// Whether `name` states that even fractional values are categories. A `label` may be any target.
pub(crate) fn is_category_name(name: &str) -> bool {
    contains_word(name, &["class", "category", "type", "digit", "species", "cluster", "version"])
}

/// Whether `name` states that the column holds a count: `count`, `n_visits`, `number of rooms`.
pub(crate) fn is_count_name(name: &str) -> bool {
    contains_word(name, &["count", "counts", "cnt", "total", "quantity", "qty"])
        || matches!(&split_words(name)[..], [first, _, ..] if ["n", "num", "number", "nb"].contains(&first.as_str()))
}

/// Whether `name` is a generic name for a target, which says nothing about its values.
pub(crate) fn is_generic_target_name(name: &str) -> bool {
    let generic = ["y", "target", "output", "outcome", "result", "response", "column"];
    split_words(name).iter().all(|word| generic.contains(&word.as_str()))
}
