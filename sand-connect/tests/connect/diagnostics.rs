//! Compile errors: their locations, messages and hints.

use rand::{Rng, SeedableRng};
use sand_connect::{Diagnostic, Network, Options, PREDEFINED, Predefined, Program, Simulator, Source};

fn collect_errors(text: &str) -> Vec<Diagnostic> {
    Program::compile(Source::new("net.connect", text))
        .err()
        .map(|error| error.diagnostics().to_vec())
        .unwrap_or_default()
}

fn get_marked_text(error: &Diagnostic) -> String {
    error.source_line.chars().skip(error.column - 1).take(error.length).collect()
}

#[test]
fn an_error_shows_its_line_a_caret_and_a_hint() {
    let errors =
        collect_errors("\u{feff}network N is\r\n\tvar speed : real;\r\nbegin /* é */ speed := sped + 1;\r\nend;");
    let expected = "net.connect:3:24: `sped` is not declared
 3 | begin /* é */ speed := sped + 1;
   |                        ^^^^
   = hint: did you mean `speed`?";
    assert_eq!(errors.iter().map(ToString::to_string).collect::<Vec<_>>(), [expected]);
}

#[test]
fn each_error_gets_one_diagnostic_at_its_location() {
    // The location of the invalid code, the code, the text that the caret marks, and a part of the message or hint.
    let cases = [
        ("unit", "y := I.x;", "I.x", "expected real, found vector"),
        ("unit", "I.x := 0;", "I.x", "input vector cannot be assigned"),
        ("unit", "y := w * I.x;", "w", "write `I.w`"),
        ("unit", "y := rate;", "rate", "`rt` parameter"),
        ("unit", "eta := 1;", "eta", "read-only"),
        ("unit", "P();", "P()", "calls itself"),
        ("unit", "y := index(1);", "1", "not a dimension"),
        ("unit", "y = 1;", "=", "`=` compares"),
        ("net", "L.Q();", "Q", "no member `Q`"),
        ("net", "L.P(1);", "L.P(1)", "takes 0 arguments"),
        ("net", "L[1.5].y := 0;", "1.5", "round(x)"),
        ("net", "L[1, 2].y := 0;", "L[1, 2]", "2 indices"),
        ("net", "if rate then end;", "rate", "expected bool"),
        ("net", "connect L.y with L.y;", "connect L.y with L.y", "no signal can pass"),
        ("net", "connect L.I with L.y using Ful;", "Ful", "did you mean `Full`"),
        ("net", "break;", "break", "outside any loop"),
        ("net", "return 1;", "1", "no result"),
        ("net", "rate := L;", "L", "a layer, not a value"),
        ("net", "rate := 1 & 2;", "&", "`and`"),
        ("net", "rate := (1 + 2;", ";", "expected `)`"),
        ("net", "n := 2;", "n", "read-only"),
        ("file", "function f : real -> real; f(<x>) = x;", "<x>", "not a pattern for real"),
        ("file", "function f : real -> real; f(x) = uniform(0, x);", "uniform(0, x)", "random"),
        ("file", "relation Full; a Full b;", "Full", "declared twice"),
        ("file", "unit V is fanout y : int; end;", "y", "one real"),
        ("file", "unit V is end W;", "W", "closes `V`"),
        ("file", "procedure R : real is end;", "R", "never returns"),
    ];
    for (location, invalid_code, caret, expected_text) in cases {
        let at = |slot| if location == slot { invalid_code } else { "" };
        let text = format!(
            "relation Full; a Full b;\n{}\nunit U(rt eta : real) is fanout y : real;
             port I is input x : vector of real; var w : vector of real; end I; procedure P is\n{}\nend P; end U;
             network N(n : nat) is var rate : real; layer L, M : array[n] of U(rate); begin\n{}\nend N;",
            at("file"),
            at("unit"),
            at("net")
        );
        let errors = collect_errors(&text);
        assert!(errors.len() == 1 && errors[0].to_string().contains(expected_text), "{invalid_code}: {errors:#?}");
        assert_eq!((errors[0].source_line.as_str(), get_marked_text(&errors[0]).as_str()), (invalid_code, caret));
    }
}

#[test]
fn all_errors_are_reported_in_their_order() {
    let lines = |text| collect_errors(text).iter().map(|error| error.line).collect::<Vec<_>>();
    assert_eq!(
        lines("network N is begin\na := 1;\nif b then\nc := 1; end; end;\nfunction f : real -> real; f(x) = y;"),
        [2, 3, 4, 5]
    );
    assert_eq!(lines("network N is var a : real; begin\na := 1\na := * 2;\na := 3; end;"), [2, 3]);
}

#[test]
fn nesting_and_inlining_past_the_limits_are_refused() {
    let deep = ["(".repeat(50_000), "1 + ".repeat(50_000), "-".repeat(50_000), "if true then 1 else ".repeat(5000)];
    for expression in deep {
        assert!(
            collect_errors(&format!("network N is var a : real := {expression}1; end;"))[0].message.contains("nested")
        );
    }
    for opening in ["if true then ", "while true do ", "if true then elsif true then "] {
        let open = opening.repeat(10_000);
        let close = "end; ".repeat(10_000);
        assert!(collect_errors(&format!("network N is begin {open}{close} end;"))[0].message.contains("nested"));
    }
    assert!(collect_errors(&" ".repeat((1 << 20) + 1))[0].message.contains("1 MiB"));
    let doubling: String = (0..40).map(|n| format!("procedure P{n} is P{0}(); P{0}(); end;\n", n + 1)).collect();
    assert!(
        collect_errors(&format!("{doubling} procedure P40 is end; network N is end;"))[0]
            .message
            .contains("grows past")
    );
}

#[test]
fn a_run_script_is_checked_against_its_network() {
    let [source, script] = Predefined::find("backprop").unwrap().sources();
    let cases = [
        ("Learn(x, t)", "Learn(x)", "takes 2"),
        ("Apply(x)", "t", "`t` is not declared"),
        ("create Backprop", "create Net", "defines"),
    ];
    for (original, replacement, expected_text) in cases {
        let error =
            Simulator::compile(source.clone(), Source::new("my.run", script.text.replace(original, replacement)))
                .unwrap_err();
        assert!(error.diagnostics()[0].file == "my.run" && error.to_string().contains(expected_text), "{error}");
    }
}

#[test]
fn damaged_sources_never_crash_the_compiler_or_the_interpreter() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut accepted = 0;
    for text in PREDEFINED.iter().map(|item| item.source).chain([crate::language::TOUR]).cycle().take(7000) {
        let mut tokens: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let to = rng.random_range(0..tokens.len());
        let from = rng.random_range(0..tokens.len());
        tokens[to] = tokens[from];
        let Ok(program) = Program::compile(Source::new("damaged", tokens.concat())) else { continue };
        accepted += 1;
        let arguments = |parameters: &[sand_connect::Variable]| {
            let argument = |ty| if ty == sand_connect::Type::Vector { [0.5; 2].into() } else { 2.into() };
            parameters.iter().map(|parameter| argument(parameter.ty)).collect::<Vec<_>>()
        };
        let outline = program.outline();
        let options = Options { step_limit: 20_000, ..Options::default() };
        if let Ok(mut network) = Network::new(&program, &arguments(&outline.parameters), &options) {
            outline.procedures.iter().for_each(|item| drop(network.call(&item.name, &arguments(&item.parameters))));
        }
    }
    assert!(accepted > 500, "{accepted}");
}
