//! The `sand` command. Each subcommand is a module that turns its arguments into a job and prints the report.

mod board_flags;
mod connect;
mod console;
mod cv;
mod data;
mod export;
mod formatting;
mod generate;
mod host_flags;
mod hosts;
mod input_flags;
mod learning_flags;
mod manual;
mod mind;
mod progress;
mod recipe_flags;
mod run;
mod scale;
mod score_tables;
mod setting_flags;
mod shares;
mod split_flag;
mod sweep;
mod table_flags;
mod trace_flags;
mod train;
mod vectors;
#[cfg(target_os = "linux")]
mod vfio_user;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use console::Console;
use sand_jobs::JobError;

/// Run and train neural nets on an emulated SAND board
#[derive(Parser)]
#[command(name = "sand", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the report as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "only one value exists")]
enum Command {
    /// Run a model on the emulated board, and report its results, the cost of 16 bits and the time
    Run(run::Arguments),
    /// Run the handwritten-digits example, which needs no files
    Demo(run::RunFlags),
    /// Time a model on many boards and batch sizes
    Sweep(sweep::Arguments),
    /// Train a net on a table, and write the model
    Train(train::Arguments),
    /// Cross-validate a net's settings on a table, or rank several
    Cv(cv::Arguments),
    /// Check, run or emit a network and learning rule written in CONNECT
    #[command(subcommand)]
    Connect(connect::Command),
    /// Start a hub, the message broker between clients and workers
    Hub(hosts::HubArguments),
    /// Run the jobs of a hub's clients on this host's cores
    Worker(hosts::WorkerArguments),
    /// List a hub's workers and their speed
    Hosts(hosts::HostsArguments),
    /// Simulate a job on a network of nodes, and report the speedup for each node count
    Scale(scale::Arguments),
    /// Open the MiND manager in the browser
    Mind(mind::Arguments),
    /// Write a model as ONNX, with its preprocessing and labels
    Export(export::Arguments),
    /// Show how a table is parsed: its columns, target and classes, and every assumption made
    Data(data::Arguments),
    /// Write a synthetic table
    Generate(generate::Arguments),
    /// Write test vectors for a model and a table, with a Verilog testbench that checks them
    Vectors(vectors::Arguments),
    /// Serve the board to QEMU as a PCI device
    #[cfg(target_os = "linux")]
    VfioUser(vfio_user::Arguments),
    /// Print a script that completes commands and flags in a shell
    Completions(manual::CompletionsArguments),
    /// Print the manual page, or write one for every command
    Man(manual::ManArguments),
}

fn main() -> ExitCode {
    sand_remedy::set_setting_formatter(setting_flags::format_as_flag);
    let Arguments { command, json } = Arguments::parse();
    let console = Console::new(json);
    let outcome = match command {
        Command::Run(arguments) => run::run(arguments, &console),
        Command::Demo(flags) => run::demo(flags, &console),
        Command::Sweep(arguments) => sweep::run(arguments, &console),
        Command::Train(arguments) => train::run(arguments, &console),
        Command::Cv(arguments) => cv::run(arguments, &console),
        Command::Connect(command) => connect::run(command, &console),
        Command::Hub(arguments) => hosts::run_hub(arguments, &console),
        Command::Worker(arguments) => hosts::run_worker(arguments),
        Command::Hosts(arguments) => hosts::list_workers(arguments, &console),
        Command::Scale(arguments) => scale::run(arguments, &console),
        Command::Mind(arguments) => mind::run(arguments, &console),
        Command::Export(arguments) => export::run(arguments, &console),
        Command::Data(arguments) => data::run(arguments, &console),
        Command::Vectors(arguments) => vectors::run(arguments, &console),
        #[cfg(target_os = "linux")]
        Command::VfioUser(arguments) => vfio_user::run(arguments),
        Command::Generate(arguments) => generate::run(arguments, &console),
        Command::Completions(arguments) => manual::completions(arguments),
        Command::Man(arguments) => manual::man(arguments),
    };
    match outcome {
        Err(error) if !error.is_closed_pipe() => {
            console.print_error(&error);
            ExitCode::from(if matches!(error, JobError::Usage(_)) { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}
