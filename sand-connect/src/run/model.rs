//! A network with the preprocessing of the table that it learned from.

use std::collections::BTreeMap;
use std::ops::Range;

use sand_data::{Encoding, LabelIndex, Preprocessor, Target, Targets};
use sand_driver::BoardOptions;
use sand_remedy::{Message, Setting, remedy};
use sand_train::TrainingSet;
use serde::{Deserialize, Serialize};

use super::simulator::Simulator;
use crate::diagnostic::{Error, RawDiagnostic, Span, suggest_name};
use crate::interface::Monitor;
use crate::lowered::{Body, Expr, Op, RoutineKind, Stmt};
use crate::machine::RuntimeValue;
use crate::network::LoadedBoard;
use crate::run_plan::{OutputKind, TABLE_GLOBALS};
use crate::{Network, Options, Placement, StateError};

/// The JSON that follows the network's records in a state file. It may only gain optional fields.
#[derive(Serialize, Deserialize)]
struct ModelMetadata {
    preprocessor: Preprocessor,
    parameters: BTreeMap<String, f64>,
    #[serde(rename = "rows")]
    row_count: usize,
}

/// Refuses another value for a parameter that `create` reads, because a loaded network is not created again.
fn check_constructor_parameters(simulator: &Simulator, saved: &BTreeMap<String, f64>) -> Result<(), Error> {
    let program = &simulator.program.lowered;
    let Body::Statements(create) = &program.routines[simulator.plan.create].body else { return Ok(()) };
    for (index, (overridden, declared)) in
        simulator.parameter_overrides.iter().zip(&simulator.plan.parameters).enumerate()
    {
        let name = &declared.name;
        let global = Op::Global(program.network_global_count + TABLE_GLOBALS.len() + index);
        if let (Some(new), Some(old)) = (overridden, saved.get(name))
            && new != old
            && Stmt::walk_expressions(create).any(|node| node.op == global)
        {
            let cause = format!("the saved network was created with {name}={old}, so `{name}` cannot become {new}");
            return Err(Error::request_with_remedy(cause, "train a new network for that value"));
        }
    }
    Ok(())
}

/// A simulator's network, with the preprocessing that turns a table's rows into its inputs.
pub struct Model {
    pub(super) simulator: Simulator,
    pub(super) network: Network,
    preprocessor: Preprocessor,
    row_count: usize,
    /// The features of each of the script's column groups.
    column_groups: Vec<Vec<Range<usize>>>,
    pub(super) board: Option<LoadedBoard>,
    pub(super) cycles: u64,
}

impl Model {
    /// Fits the preprocessing on `set`, and builds the network as the script's `create` says.
    pub(super) fn create(simulator: &Simulator, set: &TrainingSet, options: &Options) -> Result<Self, Error> {
        let mut preprocessor = set.fit()?;
        for input in preprocessor.inputs.iter_mut().filter(|_| simulator.plan.has_raw_inputs) {
            if let Encoding::Numeric { offset, scale, valid_range, .. } = &mut input.encoding {
                *valid_range = None;
                *offset = 0.0;
                *scale = 1.0;
            }
        }
        let network = Network::new_unallocated(&simulator.program, options);
        let mut model = Self::new(simulator.clone(), network, preprocessor, set.rows().len())?;
        model.network.run_routine(simulator.plan.create, [])?;
        Ok(model)
    }

    fn new(
        simulator: Simulator,
        network: Network,
        preprocessor: Preprocessor,
        row_count: usize,
    ) -> Result<Self, Error> {
        if simulator.output_kind() == OutputKind::Class && !matches!(preprocessor.target, Some(Target::Classes { .. }))
        {
            let remedy = remedy!("use {} or {}", Setting::Target, Setting::Task.with_value("classify"));
            let message = Message::new("this simulator predicts classes, and the target holds numbers");
            return Err(Error::Request(message.with_remedy(remedy)));
        }
        let names: Vec<&str> = preprocessor.inputs.iter().map(|input| input.name.as_str()).collect();
        let index = LabelIndex::new(&names);
        let features_of = |span: Span, name: &String| {
            // Short labels keep their case, and column names do not.
            let find_ignoring_case = || names.iter().position(|known| known.eq_ignore_ascii_case(name));
            let Some(column) = index.find(name).or_else(find_ignoring_case) else {
                let hint = suggest_name(name, names.iter().copied(), "name one of the table's input columns");
                return Err(simulator.program.to_error(RawDiagnostic {
                    span,
                    message: format!("no input column is named {name:?}"),
                    hint,
                }));
            };
            let first: usize = preprocessor.inputs[..column].iter().map(|input| input.encoding.width()).sum();
            Ok(first..first + preprocessor.inputs[column].encoding.width())
        };
        let groups = simulator
            .plan
            .column_groups
            .iter()
            .map(|(span, names)| names.iter().map(|name| features_of(*span, name)).collect());
        let groups = groups.collect::<Result<_, Error>>()?;
        let mut model =
            Self { simulator, network, preprocessor, row_count, column_groups: groups, board: None, cycles: 0 };
        model.set_script_globals(row_count);
        Ok(model)
    }

    /// Assigns the script's globals: the table's dimensions and the parameters.
    pub(super) fn set_script_globals(&mut self, row_count: usize) {
        self.row_count = row_count;
        let table_globals =
            [self.preprocessor.width(), self.preprocessor.target.as_ref().map_or(0, Target::width), row_count];
        let values = table_globals
            .map(|value| value as f64)
            .into_iter()
            .chain(self.simulator.parameters().into_iter().map(|parameter| parameter.value));
        let globals = &mut self.network.state.globals[self.simulator.program.lowered.network_global_count..];
        globals.iter_mut().zip(values).for_each(|(global, value)| *global = RuntimeValue::Number(value));
    }

    /// The network's state, followed by the preprocessing and the parameters.
    pub fn save(&self) -> Vec<u8> {
        let parameters =
            self.simulator.parameters().into_iter().map(|parameter| (parameter.name, parameter.value)).collect();
        let stored = ModelMetadata { preprocessor: self.preprocessor.clone(), parameters, row_count: self.row_count };
        self.network.save_with_attachment(&serde_json::to_vec(&stored).expect("its keys are text"))
    }

    /// Loads what [`save`](Self::save) wrote. Parameters keep their saved values unless `simulator` overrides them.
    ///
    /// # Errors
    /// [`Error::State`] if the state is damaged or of another network, and [`Error::Request`] if `simulator` overrides
    /// a parameter from which the network was created.
    pub fn load(simulator: &Simulator, bytes: &[u8], options: &Options) -> Result<Self, Error> {
        let (network, attachment) = Network::load_with_attachment(&simulator.program, bytes, options)?;
        let ModelMetadata { preprocessor, parameters, row_count } =
            serde_json::from_slice(attachment).map_err(|_| {
                Error::State(match attachment {
                    [] => StateError::NoPreprocessor,
                    _ => StateError::InvalidRecord { record: "preprocessor".into() },
                })
            })?;
        preprocessor.validate().map_err(|error| Error::State(StateError::Invalid(error.to_string())))?;
        check_constructor_parameters(simulator, &parameters)?;
        let mut simulator = simulator.clone();
        for (overridden, declared) in simulator.parameter_overrides.iter_mut().zip(&simulator.plan.parameters) {
            *overridden = overridden
                .or(parameters.get(&declared.name).copied().filter(|&value| declared.ty.can_represent(value)));
        }
        Self::new(simulator, network, preprocessor, row_count)
    }

    /// The network, to read its variables and layers.
    pub fn network(&mut self) -> &mut Network {
        &mut self.network
    }

    /// How a table's rows become features, and what the targets mean.
    pub fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    /// The simulator, with the parameters that are in use.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// `x` and the column groups of one row.
    pub(super) fn build_row_arguments(groups: &[Vec<Range<usize>>], row: &[f32]) -> impl Iterator<Item = RuntimeValue> {
        let group = |parts: &Vec<Range<usize>>| {
            RuntimeValue::from_floats(&parts.iter().flat_map(|part| &row[part.clone()]).copied().collect::<Vec<_>>())
        };
        [RuntimeValue::from_floats(row)].into_iter().chain(groups.iter().map(group))
    }

    /// Runs a routine of the script with a row's features and `extra_arguments`.
    pub(super) fn run_on_row(
        &mut self,
        routine: usize,
        row: &[f32],
        extra_arguments: impl IntoIterator<Item = RuntimeValue>,
    ) -> Result<RuntimeValue, Error> {
        self.network.run_routine(routine, Self::build_row_arguments(&self.column_groups, row).chain(extra_arguments))
    }

    /// Loads the current weights onto a board, which then applies the network until it is trained again. Returns where
    /// each procedure runs. If the script's `apply` cannot be mapped, it stays on the host.
    pub fn use_board(&mut self, options: &BoardOptions) -> Vec<Placement> {
        let mut placements = self.simulator.program.placements();
        let program = self.simulator.program.lowered.clone();
        let Body::Statements(body) = &program.routines[self.simulator.plan.apply].body else { return placements };
        let mut applied = body[0].expressions()[0];
        while let (Op::Convert | Op::Join, [inner]) = (applied.op, &applied.args[..]) {
            applied = inner;
        }
        let name = match (applied.op, &applied.args[..]) {
            (Op::Call(id), [Expr { op: Op::Local(0), .. }]) if program.routines[id].kind == RoutineKind::Method => {
                program.routines[id].frame.name.as_str()
            }
            _ => "",
        };
        for placement in placements.iter_mut().filter(|placement| placement.on_board) {
            let loaded = match placement.procedure == name {
                true => self.network.load_board(name, options).map_err(|error| error.to_string()),
                false => Err(format!("it maps, but the run script does not say `apply {}(x)`", placement.procedure)),
            };
            match loaded {
                Ok(board) if board.input_count == self.preprocessor.width() => self.board = Some(board),
                Ok(_) => {
                    (placement.on_board, placement.explanation) = (false, "its input layer does not fit `x`".into())
                }
                Err(cause) => (placement.on_board, placement.explanation) = (false, cause),
            }
        }
        placements
    }

    /// The board cycles that applying the network has taken.
    pub fn board_cycles(&self) -> u64 {
        self.cycles
    }

    /// Applies the network to each row of `features`, and passes each result to `receive`.
    ///
    /// # Errors
    /// [`Error::Source`] for a run-time error, or a result that is not finite or does not match the target.
    pub fn apply(&mut self, features: &[f32], mut receive: impl FnMut(&[f64])) -> Result<(), Error> {
        let program = self.simulator.program.clone();
        let plan = self.simulator.plan.clone();
        let targets = self.preprocessor.target.as_ref().map_or(0, Target::width);
        let mut check = |result: RuntimeValue| {
            let (message, hint) = match (result.as_slice(), plan.output_kind) {
                (values, _) if values.iter().any(|value| !value.is_finite()) => (
                    "the result is not a finite number".to_owned(),
                    "training has diverged, or the net divides by zero; try a smaller learning rate".to_owned(),
                ),
                (values, OutputKind::Targets) if values.len() != targets => (
                    format!("the result has {} values, and the table {targets} classes or targets", values.len()),
                    "give the last layer `outputs` units".to_owned(),
                ),
                (&[class], OutputKind::Class) if class.fract() != 0.0 || !(0.0..targets as f64).contains(&class) => (
                    format!("the result {class} is not the number of a class"),
                    "classes run from 0 to `outputs` - 1".to_owned(),
                ),
                (values, _) => {
                    receive(values);
                    return Ok(());
                }
            };
            Err(program.to_error(RawDiagnostic {
                span: program.lowered.routines[plan.apply].frame.span,
                message,
                hint,
            }))
        };
        if let Some(board) = &mut self.board {
            self.cycles += board.apply(&mut self.network, features, check)?;
            return Ok(());
        }
        features
            .chunks_exact(self.preprocessor.width())
            .try_for_each(|row| check(self.run_on_row(plan.apply, row, [])?))
    }

    /// The class that a result of [`apply`](Self::apply) stands for, if the target has classes.
    pub fn select_class(gives: OutputKind, target: Option<&Target>, result: &[f64]) -> Option<usize> {
        let find_argmax = || (0..result.len()).rev().max_by(|&a, &b| result[a].total_cmp(&result[b]));
        match (gives, target?) {
            (OutputKind::Class, _) => Some(result[0] as usize),
            (OutputKind::Targets, Target::Classes { .. }) => find_argmax(),
            _ => None,
        }
    }

    /// Returns a class, or the standardised target values, for each row of `features`.
    ///
    /// # Errors
    /// Those of [`apply`](Self::apply).
    pub fn predict(&mut self, features: &[f32]) -> Result<Targets, Error> {
        let gives = self.simulator.output_kind();
        let target = self.preprocessor.target.clone();
        let mut classes = Vec::new();
        let mut values = Vec::new();
        self.apply(features, |result| match Self::select_class(gives, target.as_ref(), result) {
            Some(class) => classes.push(class as u32),
            None => values.extend(result.iter().map(|&value| value as f32)),
        })?;
        Ok(match target.filter(|_| gives != OutputKind::Values) {
            None => Targets::None,
            Some(Target::Classes { .. }) => Targets::Classes(classes),
            Some(Target::Numeric { .. }) => Targets::Values(values),
        })
    }

    /// Evaluates the expression of `monitor` with `row` as `x`. Returns `None` if it has no expression.
    ///
    /// # Errors
    /// [`Error::Source`] for a run-time error.
    pub fn evaluate_monitor(&mut self, monitor: &Monitor, row: &[f32]) -> Result<Option<Vec<f64>>, Error> {
        monitor.expression.map(|routine| Ok(self.run_on_row(routine, row, [])?.as_slice().to_vec())).transpose()
    }

    /// Runs the menu action with `title`.
    ///
    /// # Errors
    /// [`Error::Request`] if there is none, and [`Error::Source`] for a run-time error.
    pub fn run_action(&mut self, title: &str) -> Result<(), Error> {
        let items = self.simulator.interface().menus.iter().flat_map(|menu| &menu.items);
        let action = items.filter(|item| item.title == title).find_map(|item| item.action);
        let action = action.ok_or_else(|| Error::request(format!("the run script has no action {title:?}")))?;
        self.board = None;
        self.network.run_routine(action, []).map(drop)
    }
}
