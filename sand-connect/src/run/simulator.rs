//! A checked network with its run script and the values of the script's parameters.

use std::sync::Arc;

use crate::diagnostic::{Error, Source, suggest_name};
use crate::interface::Interface;
use crate::program::Program;
use crate::run_plan::{OutputKind, Parameter, RunPlan};

/// A network, its run script and the script's settings. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Simulator {
    pub(super) program: Program,
    pub(super) plan: Arc<RunPlan>,
    /// The value that the user has set for each parameter, if any.
    pub(super) parameter_overrides: Vec<Option<f64>>,
}

impl Simulator {
    /// Checks and lowers a network's `source` and its run `script`.
    ///
    /// # Errors
    /// [`Error::Source`] with up to 50 diagnostics.
    pub fn compile(source: Source, script: Source) -> Result<Self, Error> {
        let (program, plan) = Program::compile_with_script(vec![source, script])?;
        let plan = plan.expect("a script without errors has a plan");
        Ok(Self { program, parameter_overrides: vec![None; plan.parameters.len()], plan: Arc::new(plan) })
    }

    /// The network.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The script's `title`.
    pub fn title(&self) -> &str {
        &self.plan.title
    }

    /// What the manager shows for it.
    pub fn interface(&self) -> &Interface {
        &self.plan.interface
    }

    /// The meaning of the result of the script's `apply`.
    pub fn output_kind(&self) -> OutputKind {
        self.plan.output_kind
    }

    /// Returns the task for which a table is read: `requested`, unless the simulator needs no target.
    pub fn select_task(&self, requested: sand_data::Task) -> sand_data::Task {
        match (self.output_kind(), requested) {
            (OutputKind::Values, _) => sand_data::Task::Unsupervised,
            _ => requested,
        }
    }

    /// The script's parameters.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameters = self.plan.parameters.iter().zip(&self.parameter_overrides);
        parameters
            .map(|(declared, overridden)| Parameter { value: overridden.unwrap_or(declared.value), ..declared.clone() })
            .collect()
    }

    /// Sets the script's parameter `name`.
    ///
    /// # Errors
    /// [`Error::Request`] if there is no such parameter, or its type cannot represent `value`.
    pub fn set(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let names = || self.plan.parameters.iter().map(|parameter| parameter.name.as_str());
        let Some(index) = names().position(|known| known == name) else {
            let hint = suggest_name(name, names(), &format!("it has: {}", names().collect::<Vec<_>>().join(", ")));
            return Err(Error::request_with_remedy(format!("the run script has no parameter `{name}`"), hint));
        };
        let ty = self.plan.parameters[index].ty;
        if !ty.can_represent(value) || !value.is_finite() {
            return Err(Error::request(format!("the parameter `{name}` is of type {ty}, so it cannot be {value}")));
        }
        self.parameter_overrides[index] = Some(value);
        Ok(())
    }

    /// Sets a parameter from text such as `hidden=20` or `bias=false`.
    ///
    /// # Errors
    /// [`Error::Request`] if the text has no value, and those of [`set`](Self::set).
    pub fn assign(&mut self, assignment: &str) -> Result<(), Error> {
        let (name, text) = assignment.split_once('=').unwrap_or((assignment, ""));
        let value = text.trim().to_lowercase().parse::<bool>().map(f64::from).or_else(|_| text.trim().parse());
        let to_error = |_| {
            Error::request_with_remedy(format!("{assignment:?} sets no number"), "write it like hidden=20 or rate=0.05")
        };
        self.set(name.trim(), value.map_err(to_error)?)
    }
}
