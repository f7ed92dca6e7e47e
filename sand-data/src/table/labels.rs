//! A nominal column in memory: its categories, and a code for each row.

use std::collections::HashMap;

use crate::label_index::normalise_label;

/// A column of a file with more distinct labels is free text, and is not stored.
pub(crate) const MAX_CATEGORIES: usize = 10_000;
const MISSING: u32 = u32::MAX;

/// The values of a nominal column. Collecting `Option<&str>` builds one, in which `None` is a missing cell.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    categories: Vec<String>,
    counts: Vec<usize>,
    codes: Vec<u32>,
    code_of_label: HashMap<String, u32>,
}

/// Whether labels that differ only in letter case, spacing or Unicode form are one category.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SpellingPolicy {
    Exact,
    Merge,
}

impl Labels {
    /// The categories that occur: in the declared order for ARFF, and otherwise sorted.
    pub fn categories(&self) -> &[String] {
        &self.categories
    }

    /// The number of rows of each category.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// Returns the index of a row's category; `None` if it is missing.
    pub fn get(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != MISSING).map(|code| code as usize)
    }

    /// Each row's category index, or `u32::MAX` if it is missing.
    pub(crate) fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The inverse of [`categories`](Self::categories) and [`codes`](Self::codes); `None` if a code is out of range.
    pub(crate) fn from_codes(categories: Vec<String>, codes: Vec<u32>) -> Option<Self> {
        let mut counts = vec![0; categories.len()];
        for &code in codes.iter().filter(|&&code| code != MISSING) {
            *counts.get_mut(code as usize)? += 1;
        }
        let code_of_label = categories.iter().cloned().zip(0..).collect();
        Some(Self { categories, counts, codes, code_of_label })
    }

    pub(super) fn missing_count(&self) -> usize {
        self.codes.len() - self.counts.iter().sum::<usize>()
    }

    pub(super) fn push(&mut self, label: Option<&str>) {
        let code = label.map_or(MISSING, |label| {
            let code = self.code_of_label.get(label).copied().unwrap_or_else(|| self.add_category(label));
            self.counts[code as usize] += 1;
            code
        });
        self.codes.push(code);
    }

    fn add_category(&mut self, label: &str) -> u32 {
        let code = self.categories.len() as u32;
        self.code_of_label.insert(label.to_owned(), code);
        self.categories.push(label.to_owned());
        self.counts.push(0);
        code
    }

    /// Puts the categories in an order that is independent of the rows': that of `declared`, or else by numeric value
    /// and then alphabetically. Merged spellings become the most frequent one; returns those that were replaced.
    pub(super) fn sort_categories(&mut self, declared: &[String], policy: SpellingPolicy) -> Vec<String> {
        let Self { categories, counts, mut codes, .. } = std::mem::take(self);
        let normalise = if policy == SpellingPolicy::Exact { str::to_owned } else { normalise_label };
        let mut by_frequency: Vec<usize> = (0..categories.len()).collect();
        by_frequency.sort_by_key(|&code| (std::cmp::Reverse(counts[code]), &categories[code]));
        let mut code_of_spelling = HashMap::new();
        let mut merged_into = vec![0; categories.len()];
        for &code in &by_frequency {
            merged_into[code] = *code_of_spelling.entry(normalise(&categories[code])).or_insert(code);
        }

        let (mut kept, merged): (Vec<usize>, Vec<usize>) =
            by_frequency.iter().partition(|&&code| merged_into[code] == code);
        let declared_index: HashMap<&String, usize> = declared.iter().zip(0..).collect();
        let rank = |code: usize| {
            let label = &categories[code];
            declared_index.get(label).map(|&index| index as f64).or(label.parse().ok()).unwrap_or(f64::INFINITY)
        };
        kept.sort_by(|&a, &b| rank(a).total_cmp(&rank(b)).then_with(|| categories[a].cmp(&categories[b])));
        let mut new_code = vec![0; categories.len()];
        for code in kept {
            new_code[code] = self.add_category(&categories[code]);
        }
        for code in codes.iter_mut().filter(|code| **code != MISSING) {
            *code = new_code[merged_into[*code as usize]];
            self.counts[*code as usize] += 1;
        }
        self.codes = codes;
        merged.into_iter().map(|code| categories[code].clone()).collect()
    }
}

impl<'a> FromIterator<Option<&'a str>> for Labels {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(cells: I) -> Self {
        let mut labels = Self::default();
        cells.into_iter().for_each(|cell| labels.push(cell));
        labels.sort_categories(&[], SpellingPolicy::Exact);
        labels
    }
}
