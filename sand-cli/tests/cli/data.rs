//! `sand data`.

use std::fs::File;

use serde_json::{Value, json};

use crate::scratch::Scratch;

fn with_parts() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("parts.csv", "id;size;kind\n1;1,5;bolt\n2;NA;nut\n3;4;bolt\n");
    scratch
}

#[test]
fn json_has_the_counts() {
    let scratch = with_parts();
    let counts = |report: Value| json!([report["rows"], report["columns"], report["missing"], report["classes"]]);
    assert_eq!(counts(scratch.run_json("data parts.csv")), json!([3, 3, 1, 2]));
    assert_eq!(counts(scratch.run_json("data parts.csv --target 2")), json!([3, 3, 1, null]));
    let piped =
        scratch.command("data - --json").stdin(File::open(scratch.path("parts.csv")).unwrap()).output().unwrap();
    assert_eq!(counts(serde_json::from_slice(&piped.stdout).unwrap()), json!([3, 3, 1, 2]));
}

#[test]
fn the_report_shows_the_columns_and_the_notes_go_to_standard_error() {
    let output = with_parts().command("data parts.csv").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["id numeric left out", "size numeric input 1 1.5 to 4", "Target: kind", "bolt 2 nut 1"] {
        assert!(report.contains(part), "{report}");
    }
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(
        ["semicolons", "decimal mark", "\"NA\"", "\"id\" is left out"].iter().all(|part| notes.contains(part)),
        "{notes}"
    );
}

#[test]
fn bad_input_exits_with_1_and_a_wrong_call_with_2() {
    let scratch = with_parts();
    scratch.write("slip.csv", "a,b\n1,2\n3,x\n5,6\n");
    assert!(
        scratch
            .run_failing(1, "data slip.csv --json")
            .starts_with("error: slip.csv line 3, column \"b\": \"x\" is not a number")
    );
    assert!(scratch.run_failing(1, "data absent.csv").contains("absent.csv"));
    assert!(scratch.run_failing(1, "data parts.csv --target 4").contains("from 1 to 3"));
    assert!(scratch.run_failing(2, "data parts.csv --delimiter xy").contains("--delimiter"));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("odd.csv", "x,\u{1b}[2Jk\n1,\u{9b}a\n2,b\u{7}\n");
    for arguments in ["data odd.csv", "data odd.csv --json", "data odd.csv --target \u{1b}", "data \u{1b}.csv"] {
        let output = scratch.command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!printed.is_empty() && printed.chars().all(|c| c == '\n' || !c.is_control()), "{printed:?}");
    }
    assert_eq!(scratch.run_json("data odd.csv")["class_counts"][1]["label"], "\u{9b}a");
}
