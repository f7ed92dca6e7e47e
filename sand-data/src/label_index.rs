//! Looks up labels and column names, tolerating differences of spelling.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// Finds a label's index. An exact match has priority. Otherwise a label matches that differs only in spelling
/// (`YES` for `yes`, `5.0` for `5`) if it is the only one, and booleans match across notations (`1` for `True`).
#[derive(Clone, Debug)]
pub struct LabelIndex {
    exact: HashMap<String, usize>,
    /// By normalised spelling; `None` where several labels share one.
    normalised: HashMap<String, Option<usize>>,
    normalise: fn(&str) -> String,
    /// The indices of false and of true, if the labels are booleans.
    booleans: [Option<usize>; 2],
    /// For column names: an index that also disregards punctuation.
    alphanumeric: Option<Box<Self>>,
}

impl LabelIndex {
    /// Indexes class labels or categories.
    pub fn new<T: AsRef<str>>(labels: impl IntoIterator<Item = T>) -> Self {
        let labels: Vec<T> = labels.into_iter().collect();
        let index = Self::with_normaliser(&labels, |label| match label.replace(',', ".").parse::<f64>() {
            Ok(number) if number.is_finite() => (number + 0.0).to_string(),
            _ => normalise_label(label),
        });
        Self { booleans: index_booleans(&labels), ..index }
    }

    /// Indexes column names, in which letter case, spaces and separators between words are not significant. As a last
    /// resort nor is any punctuation, which skl2onnx replaces: `length (cm)` becomes `length__cm_`.
    pub(crate) fn of_columns<T: AsRef<str>>(names: &[T]) -> Self {
        fn fold_case(name: &str) -> String {
            name.nfkc().collect::<String>().to_lowercase()
        }
        let keep_alphanumeric = |name: &str| fold_case(name).replace(|c: char| !c.is_alphanumeric(), "");
        let remove_separators =
            |name: &str| fold_case(name).replace(|c: char| c.is_whitespace() || "_-.".contains(c), "");
        let alphanumeric = Some(Box::new(Self::with_normaliser(names, keep_alphanumeric)));
        Self { alphanumeric, ..Self::with_normaliser(names, remove_separators) }
    }

    fn with_normaliser<T: AsRef<str>>(labels: &[T], normalise: fn(&str) -> String) -> Self {
        let mut exact = HashMap::new();
        let mut normalised = HashMap::new();
        for (index, label) in labels.iter().enumerate() {
            let label = label.as_ref().trim();
            exact.entry(label.to_owned()).or_insert(index);
            normalised.entry(normalise(label)).and_modify(|shared| *shared = None).or_insert(Some(index));
        }
        Self { exact, normalised, normalise, booleans: [None; 2], alphanumeric: None }
    }

    /// Returns the index of `label`, if it matches exactly one.
    pub fn find(&self, label: &str) -> Option<usize> {
        let label = label.trim();
        // Punctuation that a user types is significant: `a+` is not `a-`, and `a,b` lists two columns.
        let is_sanitised = || label.chars().all(|c| c.is_alphanumeric() || c == '_') && label.contains('_');
        self.exact
            .get(label)
            .copied()
            .or_else(|| *self.normalised.get(&(self.normalise)(label))?)
            .or_else(|| self.booleans[usize::from(parse_boolean(label)?)])
            .or_else(|| self.alphanumeric.as_ref().filter(|_| is_sanitised())?.find(label))
    }

    /// Returns the index of each of `names`, or the names that are absent. No index is returned twice.
    pub(crate) fn find_all<'a>(&self, names: &[&'a str]) -> Result<Vec<usize>, Vec<&'a str>> {
        let mut name_of_index: HashMap<usize, &str> =
            names.iter().filter_map(|&name| Some((*self.exact.get(name.trim())?, name))).collect();
        let mut indices = Vec::new();
        let mut absent = Vec::new();
        for &name in names {
            match self.find(name) {
                Some(index) if *name_of_index.entry(index).or_insert(name) == name => indices.push(index),
                _ => absent.push(name),
            }
        }
        if absent.is_empty() { Ok(indices) } else { Err(absent) }
    }
}

/// The spellings of true, in lower case.
pub const TRUE_SPELLINGS: [&str; 6] = ["true", "yes", "t", "y", "1", "1.0"];
/// The spellings of false, in lower case.
pub const FALSE_SPELLINGS: [&str; 6] = ["false", "no", "f", "n", "0", "0.0"];

/// Parses one of [`TRUE_SPELLINGS`] or [`FALSE_SPELLINGS`], in any letter case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let is_any_of = |spellings: [&str; 6]| spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text));
    let is_true = is_any_of(TRUE_SPELLINGS);
    (is_true || is_any_of(FALSE_SPELLINGS)).then_some(is_true)
}

/// Parses `true`, `false`, `yes` or `no`. A single letter or digit may be any code, such as `F` for female.
pub(crate) fn parse_boolean_word(text: &[u8]) -> Option<bool> {
    let is_word = text.len() > 1 && text[0].is_ascii_alphabetic();
    parse_boolean(str::from_utf8(text).ok().filter(|_| is_word)?)
}

/// Returns the indices of false and of true, if `labels` are a pair of booleans or one boolean word.
pub(crate) fn index_booleans<T: AsRef<str>>(labels: &[T]) -> [Option<usize>; 2] {
    let values = match labels {
        [only] => [parse_boolean_word(only.as_ref().as_bytes()), None],
        [first, second] => {
            let pair = parse_boolean(first.as_ref()).zip(parse_boolean(second.as_ref()));
            pair.filter(|(first, second)| first != second).map_or([None; 2], |pair| [Some(pair.0), Some(pair.1)])
        }
        _ => [None; 2],
    };
    [false, true].map(|boolean| values.iter().position(|&value| value == Some(boolean)))
}

/// Removes differences of letter case, Unicode form, repeated spaces and a final full stop from `label`.
/// Codes of one or two letters keep their case: `Aa` and `aa` are two genotypes.
pub(crate) fn normalise_label(label: &str) -> String {
    let label: String = label.strip_suffix('.').unwrap_or(label).nfkc().collect();
    let label = label.split_whitespace().collect::<Vec<_>>().join(" ");
    let lowercase = label.to_lowercase();
    if label.chars().filter(|c| c.is_alphabetic()).count() > 2 || lowercase == "no" { lowercase } else { label }
}
