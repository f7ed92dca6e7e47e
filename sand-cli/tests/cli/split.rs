//! `--split layer`

use std::fs;

use crate::scratch::Scratch;

fn with_silhouettes() -> Scratch {
    let scratch = Scratch::new();
    scratch.run_ok("generate silhouettes --rows 60 -o shapes.csv");
    scratch
}

#[test]
fn the_papers_experiment_gives_the_same_files_on_any_number_of_boards() {
    let scratch = with_silhouettes();
    let files = |how: &str| {
        scratch.run_ok(&format!(
            "train shapes.csv -o net.sand --hidden 4 --activation sigmoid --optimizer parker --batch 1 --epochs 2 {how}"
        ));
        [
            fs::read(scratch.path("net.sand")).unwrap(),
            scratch.run_ok(&format!("run net.sand shapes.csv -o - {how}")).into(),
        ]
    };
    let alone = files("--boards 1");
    for boards in [3, 9] {
        assert!(files(&format!("--boards {boards} --split layer")) == alone, "{boards} boards");
    }
}

#[test]
fn training_that_stops_by_itself_gives_the_same_model() {
    let scratch = with_silhouettes();
    scratch.run_ok("train shapes.csv -o alone.sand --hidden 8,5");
    scratch.run_ok("train shapes.csv -o split.sand --hidden 8,5 --split layer --boards 2");
    assert!(fs::read(scratch.path("alone.sand")).unwrap() == fs::read(scratch.path("split.sand")).unwrap());
}

#[test]
fn what_cannot_be_split_is_refused() {
    let scratch = with_silhouettes();
    let rbf = "train shapes.csv -o rbf.sand --net rbf --hidden 4 --epochs 1";
    assert!(scratch.run_failing(1, &format!("{rbf} --split layer")).contains("only an MLP"));
    scratch.run_ok(rbf);
    assert!(scratch.run_failing(1, "run rbf.sand shapes.csv --split layer").contains("only an MLP"));
    assert!(scratch.run_failing(2, "run rbf.sand shapes.csv --mpi").contains("--split layer"));
    assert!(scratch.run_failing(2, "demo --split layer --vcd out.vcd").contains("one board"));
}
