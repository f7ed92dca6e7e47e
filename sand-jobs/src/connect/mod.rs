//! The `connect` jobs: check a CONNECT source, emit it as C++, and train or apply it on a table.

mod results;
mod run;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use run::{ConnectOptions, ConnectReport, run, run_driven};
use sand_connect::{ConnectLearner, Outline, Parameter, Placement, Predefined, Program, Simulator, Source, limits};
use sand_remedy::{Message, remedy};
use serde::Serialize;

use crate::cv::Candidate;
use crate::{FileKind, JobError, OutputFile};

/// The simulator that a job uses.
#[derive(Clone, Debug, Default)]
pub struct SimulatorOptions {
    /// A CONNECT source, or the name of a predefined simulator if there is no such file.
    pub source: PathBuf,
    /// The run script. The default is the source's path with the ending `.run`.
    pub script: Option<PathBuf>,
    /// Values for the script's parameters, each like `hidden=20`.
    pub settings: Vec<String>,
}

fn read_source(path: &Path) -> Result<Source, JobError> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the compiler to refuse it.
    let read = File::open(path).and_then(|file| file.take(limits::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| JobError::input(format!("cannot read {}: {error}", path.display())))?;
    Ok(Source::new(path.display().to_string(), String::from_utf8_lossy(&bytes)))
}

impl SimulatorOptions {
    fn find_predefined(&self) -> Option<Predefined> {
        Predefined::find(self.source.to_str()?).filter(|_| !self.source.is_file())
    }

    fn script_path(&self) -> PathBuf {
        self.script.clone().unwrap_or_else(|| self.source.with_extension("run"))
    }

    fn read_network(&self) -> Result<Source, JobError> {
        self.find_predefined()
            .map_or_else(|| read_source(&self.source), |predefined| Ok(predefined.sources()[0].clone()))
    }

    fn read_script(&self) -> Result<Option<Source>, JobError> {
        match (&self.script, self.find_predefined()) {
            (None, Some(predefined)) => Ok(Some(predefined.sources()[1].clone())),
            (None, None) if !self.script_path().exists() => Ok(None),
            _ => read_source(&self.script_path()).map(Some),
        }
    }

    /// Compiles the network and its script, and sets the parameters.
    ///
    /// # Errors
    /// If a file cannot be read or does not compile, or a setting is invalid.
    pub fn open(&self) -> Result<Simulator, JobError> {
        let source = self.read_network()?;
        let Some(script) = self.read_script()? else {
            let cause =
                format!("there is no run script {} to specify how the network learns", self.script_path().display());
            let remedy = remedy!("write one, starting from a copy of a predefined simulator such as rbf");
            return Err(JobError::input(Message::new(cause).with_remedy(remedy)));
        };
        let mut simulator = Simulator::compile(source, script)?;
        let assigned = self.settings.iter().try_for_each(|setting| simulator.assign(setting));
        assigned.map_err(|error| JobError::usage(error.to_string()))?;
        Ok(simulator)
    }

    /// Returns the simulator as a candidate for cross-validation, limited to `step_limit` steps in each call.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), and if the simulator predicts no target.
    pub fn to_candidate(&self, name: &str, step_limit: u64) -> Result<Candidate, JobError> {
        let learner = Arc::new(ConnectLearner::new(self.open()?, step_limit)?);
        Ok(Candidate {
            name: name.to_owned(),
            learner,
            files: vec![self.source.clone(), self.script_path()],
            preprocessor: None,
        })
    }
}

/// The result of checking a source that has no errors.
#[derive(Clone, Debug, Serialize)]
pub struct CheckReport {
    /// The network's public interface.
    #[serde(flatten)]
    pub outline: Outline,
    /// Which procedures the board can run.
    pub board: Vec<Placement>,
    /// The run script's parameters; `None` if there is no script.
    pub script_parameters: Option<Vec<Parameter>>,
}

/// Checks a source, and its run script if it has one.
///
/// # Errors
/// If a file cannot be read or does not compile.
pub fn check(options: &SimulatorOptions) -> Result<CheckReport, JobError> {
    let source = options.read_network()?;
    let (program, script_parameters) = match options.read_script()? {
        Some(script) => Simulator::compile(source, script)
            .map(|simulator| (simulator.program().clone(), Some(simulator.parameters())))?,
        None => (Program::compile(source)?, None),
    };
    Ok(CheckReport { outline: program.outline(), board: program.placements(), script_parameters })
}

/// Files that a job wrote.
#[derive(Clone, Debug, Serialize)]
pub struct WrittenReport {
    /// Their paths.
    pub files: Vec<String>,
    /// Where each procedure runs, if the board was asked for.
    pub board: Vec<Placement>,
}

fn write_to_directory(directory: &Path, name: &str, text: &str, input: &Path) -> Result<String, JobError> {
    fs::create_dir_all(directory)
        .map_err(|source| JobError::Write { name: directory.display().to_string(), source })?;
    let path = directory.join(name);
    // A copied source is always a new file, so only a header can replace anything.
    OutputFile::write_with(&path, FileKind::EmittedHeader, &[input], |file| file.write_all(text.as_bytes()))?;
    Ok(path.display().to_string())
}

/// Writes the network as `<Network>.hpp` in `directory`. With `board`, the class uses libsand where it can.
///
/// # Errors
/// If `source` cannot be read or does not compile, or the header cannot be written.
pub fn emit(source: &Path, directory: &Path, board: bool) -> Result<WrittenReport, JobError> {
    let program = Program::compile(SimulatorOptions { source: source.into(), ..Default::default() }.read_network()?)?;
    let header = write_to_directory(directory, &format!("{}.hpp", program.name()), &program.emit(board), source)?;
    Ok(WrittenReport { files: vec![header], board: if board { program.placements() } else { Vec::new() } })
}

/// Writes a predefined simulator's source and script to `directory`.
///
/// # Errors
/// If either file exists or cannot be written.
pub fn copy(predefined: &Predefined, directory: &Path) -> Result<WrittenReport, JobError> {
    let sources = predefined.sources();
    if let Some(path) = sources.iter().map(|source| directory.join(&source.name)).find(|path| path.exists()) {
        return Err(JobError::input(format!(
            "{} exists already; move it, or choose another directory",
            path.display()
        )));
    }
    let files = sources.iter().map(|source| write_to_directory(directory, &source.name, &source.text, directory));
    Ok(WrittenReport { files: files.collect::<Result<_, _>>()?, board: Vec::new() })
}
