//! `sand vectors`. The testbench itself is run by the tests of `sand-twin`.

use crate::scratch::Scratch;

/// Two inputs and one linear unit: `x - 2 y + 0.5`.
fn create_linear_scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "line.net",
        "FANN_FLO_2.1\nnum_layers=2\nconnection_rate=1\nnetwork_type=0\nlayer_sizes=3 2\nscale_included=0\n\
         neurons (num_inputs, activation_function, activation_steepness)=(0, 0, 0) (0, 0, 0) (0, 0, 0) (3, 0, 1) \
         (0, 0, 1)\nconnections (connected_to_neuron, weight)=(0, 1) (1, -2) (2, 0.5)\n",
    );
    scratch.write("points.csv", "x,y\n1.5,0.25\n-1,1\n3,3\n");
    scratch
}

#[test]
fn static_formats_give_the_words_computed_by_hand() {
    let scratch = create_linear_scratch();
    let report = scratch.run_json("vectors line.net points.csv -o new/directory --format Q4.12 --chips 1 --rows 2");
    assert_eq!(report["rows"], 2);
    assert!(report["notes"].to_string().contains("first 2 rows"));
    let assert_has_words = |name: &str, words: [&str; 2]| {
        let text = scratch.read(&format!("new/directory/{name}.hex"));
        assert!(words.iter().all(|word| text.lines().any(|line| line == *word)), "{name}: {text}");
    };
    assert_has_words("weights", ["1000", "e000"]);
    assert_has_words("stimulus", ["0400", "f000"]);
    assert_has_words("expected", ["1800", "d800"]);
    assert!(scratch.read("new/directory/sizes.svh").contains("CHIPS = 1;"));
    assert!(
        scratch
            .read("new/directory/sources.f")
            .lines()
            .skip(1)
            .all(|name| scratch.path("new/directory").join(name).exists())
    );
}

#[test]
fn invalid_input_leaves_no_directory_and_an_unwritable_directory_is_named() {
    let scratch = create_linear_scratch();
    scratch.write("narrow.csv", "x\n1\n");
    scratch.run_failing(1, "vectors line.net narrow.csv -o out");
    scratch.run_failing(2, "vectors line.net points.csv -o out --rows 0");
    assert!(!scratch.path("out").exists());
    assert!(
        scratch.run_failing(1, "vectors line.net points.csv -o narrow.csv/out").contains("cannot write narrow.csv/out")
    );
    assert!(scratch.run_failing(2, "vectors line.net points.csv -o -").contains("needs a directory"));
}

#[test]
fn only_an_earlier_set_of_vectors_is_replaced() {
    let scratch = create_linear_scratch();
    scratch.run_ok("vectors line.net points.csv -o out");
    scratch.run_ok("vectors line.net points.csv -o out --rows 1");
    scratch.write("README.md", "mine");
    assert!(scratch.run_failing(1, "vectors line.net points.csv -o .").contains("README.md: it exists"));
    assert_eq!(scratch.read("README.md"), "mine");
    assert!(!scratch.path("steps.hex").exists());
}
