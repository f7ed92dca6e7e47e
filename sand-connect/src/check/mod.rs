//! The checker, which resolves names, checks types and lowers the syntax tree in one pass.

mod builtins;
mod checker;
mod expressions;
mod file;
mod functions;
mod interface;
mod names;
mod network;
mod script;
mod statements;
mod symbols;
mod units;
mod wiring;

use checker::Checker;

use crate::diagnostic::{Error, Source};
use crate::lowered::LoweredProgram;
use crate::run_plan::RunPlan;
use crate::{schedule, syntax};

/// Compiles a network's source and, if a second source follows, its run script.
pub fn compile(sources: Vec<Source>) -> Result<(LoweredProgram, Option<RunPlan>), Error> {
    let to_error = |diagnostics| Error::from_raw_diagnostics(diagnostics, &sources);
    let file = syntax::parse_file(&sources[0].text).map_err(to_error)?;
    let script =
        sources.get(1).map(|source| syntax::script::parse_script(&source.text)).transpose().map_err(to_error)?;
    let mut checker = Checker::default();
    checker.check_file(&file);
    let plan =
        script.as_ref().filter(|_| checker.diagnostics.is_empty()).and_then(|script| checker.check_script(script));
    let Checker { mut program, mut diagnostics, folds, .. } = checker;
    if !diagnostics.is_empty() {
        diagnostics.retain(|diagnostic| !diagnostic.message.is_empty());
        return Err(to_error(diagnostics));
    }
    schedule::schedule_program(&mut program, &folds);
    Ok((LoweredProgram { sources, ..program }, plan))
}
