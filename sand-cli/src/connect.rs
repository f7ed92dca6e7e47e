//! `sand connect`: checks, runs and emits networks written in CONNECT.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sand_connect::{Options, PREDEFINED, Placement, Predefined, limits};
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::connect::{self, CheckReport, ConnectOptions, ConnectReport, SimulatorOptions, WrittenReport};
use sand_jobs::cv::Candidate;
use sand_train::cv::TableSource;
use serde_json::{Value, json};

use crate::console::{Console, render_table};
use crate::formatting::{format_count, format_duration, format_integer, format_percent, format_significant};
use crate::table_flags::{ReadFlags, RoleFlags};

#[derive(Subcommand)]
pub enum Command {
    /// Check a source and its run script, and show which procedures the board can run
    Check {
        /// A CONNECT source, or the name of a predefined simulator
        file: PathBuf,
        /// The run script [default: FILE with the ending .run, if there is one]
        #[arg(long, value_name = "FILE")]
        script: Option<PathBuf>,
    },
    /// Train a network on a table as its run script says, or load its state, and apply it to the table
    Run(Box<RunArguments>),
    /// Write a network as a C++17 class
    Emit {
        /// A CONNECT source, or the name of a predefined simulator
        file: PathBuf,
        /// The directory for the header, which is named as the network
        #[arg(short, long, value_name = "DIR", default_value = ".")]
        output: PathBuf,
        /// Let the class use libsand for the procedures that the board can run
        #[arg(long)]
        board: bool,
    },
    /// List the predefined simulators and their parameters
    List,
    /// Write a predefined simulator's source and run script, to start your own from
    Copy {
        /// Its name
        #[arg(value_parser = parse_predefined)]
        name: Predefined,
        /// The directory for the two files
        #[arg(short, long, value_name = "DIR", default_value = ".")]
        output: PathBuf,
    },
}

fn parse_predefined(name: &str) -> Result<Predefined, String> {
    Predefined::find(name).ok_or_else(|| format!("give one of {}", PREDEFINED.map(|entry| entry.name).join(", ")))
}

#[derive(Args)]
pub struct RunArguments {
    /// A CONNECT source, or the name of a predefined simulator
    file: PathBuf,
    /// The table, or - for standard input
    data: PathBuf,
    /// Write each row's result, as CSV; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save the network's state
    #[arg(long, value_name = "STATE")]
    save: Option<PathBuf>,
    /// Load a saved state, and apply it without training
    #[arg(long, value_name = "STATE")]
    load: Option<PathBuf>,
    /// Train the loaded state further
    #[arg(long, requires = "load")]
    train: bool,
    /// Apply the network on the emulated board, which SAND_ENGINE and SAND_CHIPS configure
    #[arg(long)]
    board: bool,
    /// The same table, flags and seed give the same bytes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    script: ScriptFlags,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "A CONNECT network")]
struct ScriptFlags {
    /// The run script [default: the source's name with the ending .run]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Parameters of the run script, as in hidden=20,rate=0.1
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    set: Vec<String>,
    /// The steps after which one call of the network is stopped [default: 500000000]
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
}

impl ScriptFlags {
    fn with_source(self, source: PathBuf) -> (SimulatorOptions, u64) {
        (
            SimulatorOptions { source, script: self.script, settings: self.set },
            self.step_limit.unwrap_or(limits::DEFAULT_STEP_LIMIT),
        )
    }
}

/// The flags with which `sand cv` takes a CONNECT network.
#[derive(Args, Clone, Default)]
pub struct LearnerFlags {
    /// A CONNECT source, or the name of a predefined simulator, to use in place of a built-in net
    #[arg(long, value_name = "FILE", help_heading = "A CONNECT network")]
    connect: Option<PathBuf>,
    #[command(flatten)]
    script: ScriptFlags,
}

impl LearnerFlags {
    /// A candidate's own `--set` adds to the one that all candidates share.
    pub fn with_shared_settings(mut self, shared: &Self) -> Self {
        self.script.set.splice(..0, shared.script.set.iter().cloned());
        self
    }

    /// `None` if no network was named. `has_recipe` says whether flags for a built-in net were given.
    pub fn into_candidate(self, name: &str, has_recipe: bool) -> Result<Option<Candidate>, JobError> {
        let usage_error = |cause: &str| Err(JobError::Usage(cause.into()));
        match self.connect {
            None if self.script == ScriptFlags::default() => Ok(None),
            None => usage_error("--script, --set and --step-limit need --connect"),
            Some(_) if has_recipe => {
                usage_error("a CONNECT network takes its settings from --set, as in --set hidden=20")
            }
            Some(source) => {
                let (options, step_limit) = self.script.with_source(source);
                options.to_candidate(name, step_limit).map(Some)
            }
        }
    }
}

pub fn run(command: Command, console: &Console) -> Result<(), JobError> {
    match command {
        Command::Check { file, script } => {
            let result = connect::check(&SimulatorOptions { source: file, script, settings: Vec::new() });
            if let Err(JobError::Connect(error)) = &result {
                console.print_report(&json!({ "errors": error.diagnostics() }), |_| String::new())?;
            }
            console.print_report(&result?, render_check)
        }
        Command::Run(arguments) => train_and_apply(*arguments, console),
        Command::Emit { file, output, board } => {
            console.print_report(&connect::emit(&file, &output, board)?, render_written)
        }
        Command::Copy { name, output } => console.print_report(&connect::copy(&name, &output)?, render_written),
        Command::List => list_simulators(console),
    }
}

fn train_and_apply(arguments: RunArguments, console: &Console) -> Result<(), JobError> {
    let RunArguments { file, data, output, save, load, train, board, seed, script, roles, read } = arguments;
    let is_piped = console.is_stdout_taken_by(output.iter().chain(&save))?;
    let (simulator, step_limit) = script.with_source(file);
    let table = TableSource { path: data, read: read.into(), roles: roles.into() };
    let machine = Options { seed, step_limit };
    let board = board.then(BoardRequest::default);
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let options = ConnectOptions { simulator, table, machine, load, train, save, output, board };
    let report = connect::run(&options, move |progress| {
        bar.set_length(progress.total);
        bar.set_position(progress.done);
        bar.set_message(progress.phase.clone());
    })?;
    console.print_notes(&report.notes);
    if is_piped {
        console.print_notes(&Vec::from_iter(render_placements(&report.board).lines().map(str::to_owned)));
        return Ok(());
    }
    console.print_report(&report, render_run)
}

fn list_simulators(console: &Console) -> Result<(), JobError> {
    let mut entries = Vec::<Value>::new();
    let mut rows = Vec::new();
    for predefined in PREDEFINED {
        let simulator = predefined.compile()?;
        let name = predefined.name;
        let title = simulator.title();
        let parameters = simulator.parameters();
        let defaults: Vec<String> = parameters.iter().map(|entry| format!("{}={}", entry.name, entry.value)).collect();
        rows.push(vec![name.to_owned(), title.to_owned(), defaults.join(",")]);
        entries
            .push(json!({ "name": name, "title": title, "gives": simulator.output_kind(), "parameters": parameters }));
    }
    console.print_report(&json!({ "simulators": entries }), |_| {
        render_table(&["name", "simulator", "parameters"], &[], rows)
    })
}

fn render_placements(placements: &[Placement]) -> String {
    let render_line = |Placement { procedure, on_board, explanation }: &Placement| {
        format!("{procedure}: {}; {explanation}\n", if *on_board { "on the board" } else { "on the host" })
    };
    placements.iter().map(render_line).collect()
}

fn render_check(report: &CheckReport) -> String {
    let script = if report.script_parameters.is_some() { " or its run script" } else { "" };
    format!("No errors in {}{script}. With --board:\n{}", report.outline.network, render_placements(&report.board))
}

fn render_written(report: &WrittenReport) -> String {
    format!("Wrote {}\n{}", report.files.join(" and "), render_placements(&report.board))
}

fn render_run(report: &ConnectReport) -> String {
    let mut text = format!("{}: applied to {}", report.network, format_count(report.rows, "row"));
    if report.epochs > 0 {
        text +=
            &format!(", after {} on them in {}", format_count(report.epochs, "epoch"), format_duration(report.seconds));
    }
    text.extend(report.accuracy.map(|accuracy| format!("\nAccuracy: {}", format_percent(accuracy, 1))));
    text.extend(report.r2.map(|r2| format!("\nR²: {}", format_significant(r2, 4))));
    text.extend((report.cycles > 0).then(|| format!("\nBoard cycles: {}", format_integer(report.cycles))));
    text + "\n" + &render_placements(&report.board)
}
