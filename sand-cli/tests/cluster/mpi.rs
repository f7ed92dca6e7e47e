//! `--mpi`, under Open MPI on this host.

use crate::privacy::{IGNORE_FLAGS, write_private_and_public_tables};
use crate::sandbox::{
    CV_JOB, Client, LOCAL_CV, LOCAL_TRAIN, SAND, Sandbox, TRAIN_JOB, repeat_until, run_until_worker_contributes,
};

fn format_launcher(sandbox: &Sandbox, rank_count: usize) -> String {
    format!(
        "mpirun -n {rank_count} --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl tcp,self \
         --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 \
         --mca orte_tmpdir_base {}",
        sandbox.path("").display()
    )
}

fn start_mpi_job(sandbox: &Sandbox, rank_count: usize, job: &str) -> Client {
    let launcher = format_launcher(sandbox, rank_count);
    sandbox.start_job(&Vec::from_iter(launcher.split_whitespace()), &format!("{job} --mpi"))
}

#[test]
fn folds_on_any_number_of_ranks_give_the_local_bytes() {
    let sandbox = Sandbox::new();
    for rank_count in [1, 4] {
        repeat_until("every rank contributes", || {
            start_mpi_job(&sandbox, rank_count, CV_JOB).assert_result(&LOCAL_CV)["workers"] == rank_count - 1
        });
    }
}

#[test]
fn training_on_three_ranks_gives_the_local_bytes() {
    let sandbox = Sandbox::new();
    run_until_worker_contributes(&LOCAL_TRAIN, || start_mpi_job(&sandbox, 3, TRAIN_JOB));
}

#[test]
fn an_error_on_rank_0_is_reported_once_and_ends_all_ranks() {
    let sandbox = Sandbox::new();
    assert_eq!(start_mpi_job(&sandbox, 3, "cv absent.csv").process.wait_for_error().matches("absent.csv").count(), 1);
}

#[test]
fn unused_columns_add_no_bytes_to_what_ranks_receive() {
    let sandbox = Sandbox::new();
    write_private_and_public_tables(&sandbox);
    for job in ["cv TABLE --folds 40 --hidden 32 --epochs 30", "train TABLE --hidden 256,256 --batch all --epochs 60"] {
        let measure_data_bytes = |table: &str| {
            let job = job.replace("TABLE", table);
            run_until_worker_contributes(&sandbox.run_locally(&job), || start_mpi_job(&sandbox, 2, &job))["data_bytes"]
                .take()
        };
        // A chunk that is retransmitted is counted twice.
        repeat_until("both tables are sent as equally many bytes", || {
            measure_data_bytes(&format!("private/table.csv {IGNORE_FLAGS}")) == measure_data_bytes("public/table.csv")
        });
    }
}

#[test]
fn a_layer_split_by_units_or_by_inputs_gives_the_local_bytes() {
    let sandbox = Sandbox::new();
    sandbox.spawn_sand("generate silhouettes --rows 24 -o shapes.csv").wait_for_exit(0);
    let train_and_run = |program: &[&str], flags: &str, expected_worker_count: usize| {
        let job = "train shapes.csv -o net.sand --hidden 2 --optimizer parker --batch 4 --epochs 2 --json";
        assert_eq!(
            sandbox.spawn(program, &format!("{job} {flags}")).wait_for_report()["workers"],
            expected_worker_count
        );
        sandbox.spawn(program, &format!("run net.sand shapes.csv -o results.csv {flags}")).wait_for_exit(0);
        ["net.sand", "results.csv"].map(|name| std::fs::read(sandbox.path(name)).unwrap())
    };
    let expected = train_and_run(&[SAND], "", 0);
    for rank_count in [2, 3] {
        let launcher = format_launcher(&sandbox, rank_count);
        let program = Vec::from_iter(launcher.split_whitespace().chain([SAND]));
        assert!(train_and_run(&program, "--split layer --mpi", rank_count - 1) == expected, "{rank_count} ranks");
    }
}
