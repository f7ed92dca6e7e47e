//! Selects signals by name, scope or pattern.

use sand_remedy::{Message, remedy};
use sand_rtl_model::Signal;
use sand_spec::MAX_CHIPS;
use wildmatch::WildMatch;

use crate::JobError;

/// The number of similar names that an error lists.
const SUGGESTION_COUNT: usize = 3;

/// Returns the signals that match any of `pattern_lists`, in the order of the patterns and without duplicates. Each
/// entry is a comma-separated list.
pub(super) fn select_signals(
    pattern_lists: &[impl AsRef<str>],
    chip_count: usize,
) -> Result<Vec<&'static Signal>, JobError> {
    let patterns = pattern_lists.iter().flat_map(|list| list.as_ref().split(',')).map(str::trim);
    let mut selected: Vec<&Signal> = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        let matches = find_matches(pattern, chip_count);
        if matches.is_empty() {
            return Err(JobError::Usage(describe_unmatched(pattern, chip_count)));
        }
        for signal in matches {
            if !selected.iter().any(|earlier| earlier.name == signal.name) {
                selected.push(signal);
            }
        }
    }
    if selected.is_empty() {
        return Err(JobError::Usage(
            Message::new("the list of signals is empty").with_remedy(remedy!("\"*\" selects all")),
        ));
    }
    Ok(selected)
}

/// A name may also be spelt as in the Verilog, with indices in brackets.
fn find_matches(pattern: &str, chip_count: usize) -> Vec<&'static Signal> {
    let pattern = pattern.to_lowercase().replace(['[', ']'], "");
    let name_matcher = WildMatch::new(&pattern);
    let scope_matcher = WildMatch::new(&format!("{pattern}.*"));
    Signal::all(chip_count)
        .filter(|signal| name_matcher.matches(&signal.name) || scope_matcher.matches(&signal.name))
        .collect()
}

fn describe_unmatched(pattern: &str, chip_count: usize) -> Message {
    if !find_matches(pattern, MAX_CHIPS).is_empty() {
        let cause = format!("the signal {pattern:?} needs more chips than this board's {chip_count}");
        return Message::new(cause).with_remedy(remedy!("chips are numbered from 0"));
    }
    // A name is often given without its scopes, so each of its suffixes is compared too.
    let lowercase_pattern = pattern.to_lowercase();
    let get_edit_distance = |name: &str| {
        let suffixes = name.match_indices('.').map(|(index, _)| &name[index + 1..]);
        suffixes.chain([name]).map(|suffix| strsim::damerau_levenshtein(&lowercase_pattern, suffix)).min()
    };
    let mut names: Vec<&str> = Signal::all(chip_count).map(|signal| signal.name.as_str()).collect();
    names.sort_by_cached_key(|name| get_edit_distance(name));
    Message::new(format!("no signal is named {pattern:?}")).with_remedy(remedy!(
        "the nearest are {}. A scope such as chip0.pe1, or a pattern such as \"*.product\", selects several",
        names[..SUGGESTION_COUNT].join(", ")
    ))
}
