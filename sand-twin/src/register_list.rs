//! Checks the hand-written list of signals against the model's fields, which its derived `Debug` output enumerates.

use std::collections::BTreeMap;
use std::fmt::Debug;

use sand_rtl_model::Signal;
use sand_spec::MAX_CHIPS;

/// The fields that lock-step does not compare as signals: memories, counters, parameters and unused bits.
const NON_REGISTERS: [&str; 7] =
    ["wide", "patterns", "counters", "pes", "chips.padding", "sequencer.layer.reserved", "lane.sum.record.reserved"];

/// The number of scalars under each dotted path of field names in `model`. Arrays add nothing to a path.
fn count_scalars(model: &impl Debug) -> BTreeMap<String, usize> {
    let text = format!("{model:#?}");
    let mut scopes: Vec<Option<&str>> = Vec::new();
    let mut counts = BTreeMap::new();
    for line in text.lines().map(str::trim) {
        let field = line.split_once(": ").map(|(name, _)| name);
        if line.ends_with(['{', '[', '(']) {
            scopes.push(field);
        } else if line.starts_with(['}', ']', ')']) {
            scopes.pop();
        } else {
            let path: Vec<&str> = scopes.iter().flatten().copied().chain(field).collect();
            *counts.entry(path.join(".")).or_default() += 1;
        }
    }
    counts
}

/// The path of the field that holds a signal: `chip0.pe2.accumulator1` is in `chips.accumulator`.
fn get_field_path(signal: &Signal) -> String {
    let steps = signal.name.split('.').map(|step| step.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    let steps = steps.filter(|&step| step != "pe").map(|step| if step == "chip" { "chips" } else { step });
    steps.collect::<Vec<_>>().join(".")
}

/// The paths of the fields of `model` that have more scalars than the list has signals for them.
pub(crate) fn find_unlisted_registers(model: &impl Debug) -> Vec<String> {
    let listed: Vec<String> = Signal::all(MAX_CHIPS).map(get_field_path).collect();
    let is_register =
        |path: &str| !NON_REGISTERS.iter().any(|name| path == *name || path.starts_with(&format!("{name}.")));
    let is_listed = |path: &str, count| listed.iter().filter(|other| *other == path).count() >= count;
    let fields = count_scalars(model).into_iter();
    fields.filter(|(path, count)| is_register(path) && !is_listed(path, *count)).map(|(path, _)| path).collect()
}

#[cfg(test)]
#[allow(dead_code, reason = "only `Debug` reads the fields")]
mod tests {
    use sand_rtl_model::Datapath;
    use sand_spec::BoardConfig;

    use super::*;

    #[test]
    fn every_register_of_the_model_is_listed() {
        let datapath = Datapath::new(&BoardConfig { wide_entries: 1, ..BoardConfig::default() });
        assert_eq!(find_unlisted_registers(&datapath), [""; 0]);
    }

    #[test]
    fn a_new_field_or_a_longer_array_is_reported() {
        #[derive(Debug)]
        struct ReadOut {
            active: bool,
            carry: bool,
            partial: [i64; 65],
        }
        #[derive(Debug)]
        struct Model {
            read_out: ReadOut,
        }
        let model = Model { read_out: ReadOut { active: false, carry: false, partial: [0; 65] } };
        assert_eq!(find_unlisted_registers(&model), ["read_out.carry", "read_out.partial"]);
    }
}
