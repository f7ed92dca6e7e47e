//! Machine files.

use sand_planner::Machine;

const MINIMAL_FILE: &str = "mcps = 2\nlatency_us = 0\nmegabytes_per_second = 1.5\n";

#[test]
fn every_built_in_parameter_has_a_source() {
    for machine in Machine::list_built_in_names().map(|name| Machine::shipped(name).unwrap()) {
        assert!(machine.list_parameters().iter().all(|(name, _)| machine.sources[*name] != "assumed"), "{machine:?}");
    }
}

#[test]
fn comments_spacing_and_line_endings_do_not_change_a_machine() {
    let text = "\u{feff}# mine\r\n  megabytes_per_second=15e-1\r\n\"mcps\"\t= 2.0 # fast\r\nlatency_us = 0.0";
    assert_eq!(Machine::parse(text).unwrap(), Machine::parse(MINIMAL_FILE).unwrap());
    assert_eq!(Machine::parse(MINIMAL_FILE).unwrap().sources["mcps"], "assumed");
}

#[test]
fn an_invalid_file_is_rejected_with_the_cause() {
    let cases = [
        (String::new(), "missing field `mcps`"),
        (MINIMAL_FILE.replace("latency_us", "latency"), "line 2: unknown field `latency`"),
        (MINIMAL_FILE.replace("1.5", "\"1.5 MB/s\""), "line 3: invalid type"),
        (MINIMAL_FILE.replace("1.5", "1,5"), "line 3"),
        (MINIMAL_FILE.replace("2", "0"), "mcps must be from"),
        (MINIMAL_FILE.replace("0", "-1"), "latency_us must be from"),
        (MINIMAL_FILE.replace("1.5", "nan"), "not NaN"),
        (format!("{MINIMAL_FILE}[sources]\nspeed = \"mine\""), "\"speed\", which is not a parameter"),
    ];
    for (text, cause) in cases {
        let error = Machine::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
