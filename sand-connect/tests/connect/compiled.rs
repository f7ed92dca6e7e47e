//! The emitted classes, compiled together in one program, against the interpreter.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use sand_connect::{Network, Options, Program, Source, Value};

use crate::language::{TOUR, list_tour_failures, list_tour_results};
use crate::{
    assert_close, build_network, compile_predefined, compile_source, dump_state, generate_pattern, generated,
    to_numbers,
};

type Call = (&'static str, Vec<Value>);

struct Case {
    program: Program,
    sizes: Vec<i32>,
    calls: Vec<Call>,
}

/// Loads a released state, and exits with 1 unless a changed weight in its new version is reported as damage.
const STATE_FILE_CHECKS: &str = r#"
Backprop released{1, 1, 1};
released.load("version-1.state");
if (released.inputs != 9) return 1;
std::stringstream saved;
released.save(saved);
std::string bytes = saved.str();
bytes[bytes.size() - 8] ^= 1;
std::stringstream damaged(bytes);
try {
    released.load(damaged);
    return 1;
} catch (const std::exception& error) {
    if (std::string(error.what()).find("checksum") == std::string::npos) return 1;
}
"#;

const PRELUDE: &str = r#"
#include <cstdio>
#include <sstream>
void print(double x) { std::printf("%.17g ", x); }
void print(const std::vector<double>& v) { for (double x : v) print(x); }
template <class F> void show(F call) {
    try {
        if constexpr (std::is_void_v<decltype(call())>) call(); else print(call());
    } catch (const sand_connect::Error& error) { std::printf("! %s", error.what()); }
    std::puts("");
}
int main() {
"#;

fn list_cases() -> Vec<Case> {
    let x = |n| Value::from(generate_pattern(11, n));
    let repeated =
        |name, arguments: &dyn Fn(usize) -> Vec<Value>| (0..12).map(|n| (name, arguments(n))).collect::<Vec<Call>>();
    let supervised = |n| vec![x(n), generate_pattern(3, n + 50).into()];
    let placed = |n| vec![(n as i32).into(), x(n + 20)];
    let labelled = |arguments: Vec<Value>, n| [arguments, vec![(n as i32 % 3).into()]].concat();
    let shown = |name| repeated(name, &|n| vec![x(n)]);
    let widths = vec![("Set_Widths", vec![2.into()])];
    let shipped = [
        ("backprop", vec![11, 9, 3], vec![repeated("Learn", &supervised), shown("Apply")]),
        (
            "rbf",
            vec![11, 12, 3],
            vec![repeated("Place", &placed), shown("Compete"), widths, repeated("Learn", &supervised), shown("Apply")],
        ),
        ("kohonen", vec![11, 3, 4], vec![repeated("Place", &placed), shown("Learn"), shown("Locate")]),
        (
            "lvq",
            vec![11, 12],
            vec![
                repeated("Place", &|n| labelled(placed(n), n)),
                repeated("Learn", &|n| labelled(vec![x(n)], n)),
                shown("Classify"),
            ],
        ),
        ("hopfield", vec![11], vec![shown("Store")[..3].to_vec(), shown("Recall")]),
        ("oja", vec![11], vec![shown("Learn"), shown("Project")]),
    ];
    let mut cases = Vec::from(shipped.map(|(name, sizes, calls)| Case {
        program: compile_predefined(name),
        sizes,
        calls: calls.concat(),
    }));

    // The file's name goes into comments and strings, where it must stay text.
    let program = Program::compile(Source::new("a\"b??=\n#error", TOUR)).unwrap();
    let calls = list_tour_results().into_iter().map(|(name, arguments, _)| (name, arguments));
    let calls = calls.chain(list_tour_failures().into_iter().map(|(name, _)| (name, Vec::new()))).collect();
    cases.push(Case { program, sizes: vec![3], calls });
    let random = |seed| Case {
        program: compile_source(&generated::generate_source(seed, false)),
        sizes: Vec::new(),
        calls: generated::list_calls(),
    };
    cases.extend((1000..1012).map(random));
    cases
}

fn format_arguments(values: &[Value]) -> String {
    let text = |value: &Value| match value {
        Value::Number(number) => number.to_string(),
        Value::Bool(truth) => truth.to_string(),
        Value::Vector(elements) => format!("{elements:?}").replace('[', "{").replace(']', "}"),
    };
    values.iter().map(text).collect::<Vec<_>>().join(", ")
}

/// Each class makes half of its calls, hands its state to a second instance, and makes the rest there. At the end
/// it saves its state, loads the interpreter's, and repeats its first call.
#[test]
fn emitted_classes_compile_cleanly_and_agree_with_the_interpreter() {
    let directory = tempfile::tempdir().unwrap();
    let cases = list_cases();
    let mut includes = String::new();
    let mut main = String::new();
    let mut expected = Vec::new();
    let mut networks = Vec::new();
    for Case { program, sizes, calls } in &cases {
        let class = program.name();
        let mut network = build_network(program, sizes);
        fs::write(directory.path().join(format!("{class}.hpp")), program.emit(false)).unwrap();
        writeln!(includes, "#include \"{class}.hpp\"").unwrap();
        let sizes = format_arguments(&sizes.iter().map(|&size| size.into()).collect::<Vec<_>>());
        writeln!(main, "{{ {class} net{{{sizes}}}, other(net);").unwrap();
        for (index, (name, values)) in calls.iter().chain([&calls[0]]).enumerate() {
            if index == calls.len() / 2 {
                main += "std::stringstream state; net.save(state); other.load(state); net = other;\n";
            } else if index == calls.len() {
                fs::write(directory.path().join(format!("{class}.interpreted")), network.save()).unwrap();
                networks.push(network.clone());
                writeln!(main, "net.save(\"{class}.compiled\"); net.load(\"{class}.interpreted\");").unwrap();
            }
            let method = if *name == "delete" { "delete_" } else { name };
            writeln!(main, "show([&] {{ return net.{method}({}); }});", format_arguments(values)).unwrap();
            expected.push((format!("{class}.{name}"), network.call(name, values)));
        }
        main += "}\n";
    }
    fs::write(directory.path().join("version-1.state"), crate::saved_states::VERSION_1_STATE).unwrap();
    main += STATE_FILE_CHECKS;
    fs::write(directory.path().join("main.cpp"), format!("{includes}{PRELUDE}{main}}}")).unwrap();

    let run = |program: &std::path::Path, arguments: &str| {
        let output = Command::new(program).args(arguments.split_whitespace()).current_dir(&directory).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run(
        "g++".as_ref(),
        "-std=c++17 -Wall -Wextra -Wpedantic -Werror -fmax-errors=5 -D_GLIBCXX_ASSERTIONS main.cpp -o main",
    );
    let printed = run(&directory.path().join("main"), "").replace("\n#error", "");

    assert_eq!(printed.lines().count(), expected.len());
    for (line, (call, expected)) in printed.lines().zip(expected) {
        match expected {
            Ok(value) => {
                let parse = |number: &str| number.parse().unwrap_or_else(|_| panic!("{call}: {line}"));
                assert_close(&line.split_whitespace().map(parse).collect::<Vec<_>>(), &to_numbers(value), 1e-9, &call);
            }
            Err(error) => assert!(line.contains(&format!(":{}:", error.diagnostics()[0].line)), "{call}: {line}"),
        }
    }
    for (Case { program, .. }, mut interpreted) in cases.iter().zip(networks) {
        let saved = fs::read(directory.path().join(format!("{}.compiled", program.name()))).unwrap();
        let mut compiled = Network::load(program, &saved, &Options::default()).unwrap();
        assert_close(&dump_state(program, &mut compiled), &dump_state(program, &mut interpreted), 1e-9, program.name());
    }
}
