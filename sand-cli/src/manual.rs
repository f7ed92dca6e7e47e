//! `sand completions` and `sand man`, both generated from the argument definitions.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use sand_jobs::{FileKind, JobError, OutputFile};

#[derive(clap::Args)]
pub struct CompletionsArguments {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManArguments {
    /// Write a page for every command into this directory, instead of printing the main page
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(arguments: CompletionsArguments) -> Result<(), JobError> {
    // The generator panics if a write fails, so it writes to a buffer and not to the pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Arguments::command(), "sand", &mut script);
    io::stdout().write_all(&script).map_err(map_write_error("standard output"))
}

pub fn man(arguments: ManArguments) -> Result<(), JobError> {
    let mut command = crate::Arguments::command().disable_help_subcommand(true);
    let Some(directory) = arguments.output else {
        return Man::new(command).render(&mut io::stdout()).map_err(map_write_error("standard output"));
    };
    fs::create_dir_all(&directory).map_err(map_write_error(directory.display()))?;
    command.build();
    write_pages(&command, &directory)
}

/// Writes the page of `command` and those of its subcommands into `directory`.
fn write_pages(command: &Command, directory: &Path) -> Result<(), JobError> {
    let page = Man::new(command.clone());
    OutputFile::write_with(&directory.join(page.get_filename()), FileKind::ManualPage, &[], |file| page.render(file))?;
    command.get_subcommands().try_for_each(|subcommand| write_pages(subcommand, directory))
}

fn map_write_error(name: impl ToString) -> impl FnOnce(io::Error) -> JobError {
    move |source| JobError::Write { name: name.to_string(), source }
}
