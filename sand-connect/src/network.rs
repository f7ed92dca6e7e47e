//! One instance of a network in the interpreter.

use sand_driver::{Board, BoardOptions, Device, Precision};
use sand_net::Net;
use serde::Serialize;

use crate::board::{self, BoardMapping, NetShape};
use crate::diagnostic::{Error, suggest_name};
use crate::lowered::{Role, RoutineId, Type, Variable};
use crate::machine::{RuntimeValue, State};
use crate::state_file::{decode_state_file, encode_state_file};
use crate::{Program, limits};

/// An argument, a result or a variable. An integer is a `Number` without a fraction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// A `real`, `int` or `nat`.
    Number(f64),
    /// A `bool`.
    Bool(bool),
    /// A `vector of real`.
    Vector(Vec<f64>),
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(f64 => Number, i32 => Number, bool => Bool, Vec<f64> => Vector, &[f64] => Vector);

impl<const N: usize> From<[f64; N]> for Value {
    fn from(elements: [f64; N]) -> Self {
        Self::Vector(elements.into())
    }
}

impl Value {
    fn from_runtime_value(value: &RuntimeValue, ty: Type) -> Self {
        match ty {
            Type::Vector => value.as_slice().into(),
            Type::Bool => Self::Bool(value.as_number() != 0.0),
            _ => Self::Number(value.as_number()),
        }
    }

    fn to_runtime_value(&self, Variable { name, ty }: &Variable) -> Result<RuntimeValue, Error> {
        match (self, ty) {
            (Self::Vector(elements), Type::Vector) => Ok(RuntimeValue::Vector(elements.clone().into())),
            (&Self::Bool(flag), Type::Bool) => Ok(RuntimeValue::Number(flag.into())),
            (&Self::Number(number), _) if *ty != Type::Bool && ty.can_represent(number) => {
                Ok(RuntimeValue::Number(number))
            }
            _ => Err(Error::request(format!("`{name}` takes a value of type {ty}"))),
        }
    }
}

/// A signal or variable of all of a layer's units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Array {
    /// The layer's size in each dimension.
    pub extents: Vec<usize>,
    /// The number of values of each unit: 1, or the length of its vector.
    pub lengths: Vec<usize>,
    /// The values of all units, concatenated.
    pub values: Vec<f64>,
}

/// The seed and the step limit of a network.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The seed of the random number streams.
    pub seed: u64,
    /// The maximum number of interpreter steps in one call.
    pub step_limit: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 1, step_limit: limits::DEFAULT_STEP_LIMIT }
    }
}

/// A network with its units, connections and values. A call that fails does not undo its earlier assignments.
#[derive(Clone, Debug)]
pub struct Network {
    pub(crate) program: Program,
    pub(crate) state: State,
}

fn unknown_name_error<'a>(item_kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    Error::request_with_remedy(
        format!("the network has no {item_kind} `{name}`"),
        suggest_name(name, known, "check its source"),
    )
}

impl Network {
    /// Allocates the layers and runs the initialisation part with the constructor's `arguments`.
    ///
    /// # Errors
    /// [`Error::Request`] if `arguments` do not match the parameters, and [`Error::Source`] for a run-time error.
    pub fn new(program: &Program, arguments: &[Value], options: &Options) -> Result<Self, Error> {
        let mut network = Self::new_unallocated(program, options);
        network.call_checked(program.lowered.constructor, arguments)?;
        Ok(network)
    }

    pub(crate) fn new_unallocated(program: &Program, options: &Options) -> Self {
        Self { program: program.clone(), state: State::new(&program.lowered, options.seed, options.step_limit) }
    }

    /// Serialises the state in the format that the emitted C++ class also reads.
    pub fn save(&self) -> Vec<u8> {
        self.save_with_attachment(&[])
    }

    /// Saves the state with `attachment` after its records, where the checksum covers it.
    pub(crate) fn save_with_attachment(&self, attachment: &[u8]) -> Vec<u8> {
        let mut payload = self.state.encode_records(&self.program.lowered);
        payload.extend_from_slice(attachment);
        encode_state_file(self.program.name(), &payload)
    }

    /// Loads a state that [`save`](Self::save), [`Model::save`](crate::Model::save) or the emitted class wrote. The
    /// saved seed replaces `options.seed`.
    ///
    /// # Errors
    /// [`Error::State`] if the state is damaged or does not match `program`.
    pub fn load(program: &Program, bytes: &[u8], options: &Options) -> Result<Self, Error> {
        Ok(Self::load_with_attachment(program, bytes, options)?.0)
    }

    pub(crate) fn load_with_attachment<'a>(
        program: &Program,
        bytes: &'a [u8],
        options: &Options,
    ) -> Result<(Self, &'a [u8]), Error> {
        let payload = decode_state_file(program.name(), bytes).map_err(Error::State)?;
        let (state, attachment) =
            State::decode_records(&program.lowered, payload, options.step_limit).map_err(Error::State)?;
        Ok((Self { program: program.clone(), state }, attachment))
    }

    /// Calls the network's `procedure`, and returns its result if it has one.
    ///
    /// # Errors
    /// [`Error::Request`] for an unknown name or mismatched `arguments`, and [`Error::Source`] for a run-time error.
    pub fn call(&mut self, procedure: &str, arguments: &[Value]) -> Result<Option<Value>, Error> {
        self.call_checked(self.find_method(procedure)?, arguments)
    }

    fn find_method(&self, name: &str) -> Result<RoutineId, Error> {
        let names = || self.program.lowered.methods().map(|(id, method)| (id, method.frame.name.as_str()));
        let found = names().find(|method| method.1 == name).map(|method| method.0);
        found.ok_or_else(|| unknown_name_error("procedure", name, names().map(|method| method.1)))
    }

    fn call_checked(&mut self, id: RoutineId, arguments: &[Value]) -> Result<Option<Value>, Error> {
        let routine = &self.program.lowered.routines[id];
        let parameters = routine.frame.parameters();
        let result = routine.result;
        if arguments.len() != parameters.len() {
            let name = &routine.frame.name;
            let expected_count = parameters.len();
            let actual_count = arguments.len();
            return Err(Error::request(format!("`{name}` takes {expected_count} arguments, not {actual_count}")));
        }
        let values = arguments.iter().zip(parameters).map(|(argument, parameter)| argument.to_runtime_value(parameter));
        let value = self.run_routine(id, values.collect::<Result<Vec<_>, _>>()?)?;
        Ok(result.map(|ty| Value::from_runtime_value(&value, ty)))
    }

    pub(crate) fn run_routine(
        &mut self,
        routine: RoutineId,
        arguments: impl IntoIterator<Item = RuntimeValue>,
    ) -> Result<RuntimeValue, Error> {
        self.state
            .call(&self.program.lowered, routine, arguments)
            .map_err(|diagnostic| self.program.to_error(*diagnostic))
    }

    fn find_global(&self, name: &str) -> Result<usize, Error> {
        let program = &self.program.lowered;
        let names = || program.globals[..program.network_global_count].iter().map(|global| global.name.as_str());
        names().position(|known| known == name).ok_or_else(|| unknown_name_error("variable", name, names()))
    }

    /// Returns the value of a parameter or variable of the network.
    ///
    /// # Errors
    /// [`Error::Request`] if there is none named `variable`.
    pub fn get(&self, variable: &str) -> Result<Value, Error> {
        self.find_global(variable).map(|global| {
            Value::from_runtime_value(&self.state.globals[global], self.program.lowered.globals[global].ty)
        })
    }

    /// Sets a variable of the network.
    ///
    /// # Errors
    /// [`Error::Request`] if `variable` is unknown or a parameter, or if `value` has another type.
    pub fn set(&mut self, variable: &str, value: impl Into<Value>) -> Result<(), Error> {
        let global = self.find_global(variable)?;
        let program = &self.program.lowered;
        if global < program.routines[program.constructor].frame.parameter_count {
            return Err(Error::request_with_remedy(
                format!("`{variable}` is a parameter"),
                "build a new network to change it",
            ));
        }
        self.state.globals[global] = value.into().to_runtime_value(&program.globals[global])?;
        Ok(())
    }

    /// Returns the member at `path`, such as `Hid.w` or `Hid.I.c`, for all units of its layer.
    ///
    /// # Errors
    /// [`Error::Request`] if there is no such member.
    pub fn array(&mut self, path: &str) -> Result<Array, Error> {
        let program = &*self.program.lowered;
        let members = (0..program.fields.len()).filter(|&field| program.fields[field].role != Role::Scratch);
        let members: Vec<_> = members.map(|field| (field, program.get_field_path(field))).collect();
        let Some(&(field, _)) = members.iter().find(|member| member.1 == path) else {
            return Err(unknown_name_error("member", path, members.iter().map(|member| member.1.as_str())));
        };
        let layer = &self.state.layers[program.fields[field].layer];
        let extents = layer.extents.clone();
        let units = 0..layer.unit_count();
        if program.fields[field].role == Role::Input {
            self.state.sample_input(program, field, units.clone());
        }
        let rows = units.map(|unit| self.state.get_unit_values(program, field, unit));
        Ok(Array {
            extents,
            lengths: rows.clone().map(<[f64]>::len).collect(),
            values: rows.flatten().copied().collect(),
        })
    }

    fn get_mapping(&self, method: RoutineId) -> Result<BoardMapping, Error> {
        let mapping = self.program.mappings.iter().find(|mapping| mapping.0 == method).expect("each method has one");
        mapping
            .1
            .clone()
            .map_err(|_| Error::Board(board::describe_placement(&self.program.lowered, mapping).explanation))
    }

    /// Returns the part of `procedure` that the board runs, with the current weights. A distance layer without a winner
    /// search is returned as the Kohonen map with its centres.
    ///
    /// # Errors
    /// [`Error::Request`] for an unknown name, and [`Error::Board`] if the procedure cannot be mapped.
    pub fn net(&mut self, procedure: &str) -> Result<Net, Error> {
        let shape = self.get_mapping(self.find_method(procedure)?)?.shape;
        board::build_net(&self.program.lowered, &mut self.state, &shape)
            .map_err(|cause| Error::Board(cause.to_string()))
    }

    /// Runs `procedure` on an emulated board for the row-major `patterns`. Returns each pattern's result and the
    /// board's clock cycles. The units' signals are unchanged.
    ///
    /// # Errors
    /// Those of [`net`](Self::net), and [`Error::Board`] if the board fails.
    pub fn call_on_board(
        &mut self,
        procedure: &str,
        patterns: &[f32],
        options: &BoardOptions,
    ) -> Result<(Vec<Value>, u64), Error> {
        let mut loaded = self.load_board(procedure, options)?;
        let ty = self.program.lowered.routines[loaded.epilogue].result.unwrap_or(Type::Vector);
        let mut results = Vec::new();
        let cycles = loaded.apply(self, patterns, |value| {
            results.push(Value::from_runtime_value(&value, ty));
            Ok(())
        })?;
        Ok((results, cycles))
    }

    pub(crate) fn load_board(&mut self, procedure: &str, options: &BoardOptions) -> Result<LoadedBoard, Error> {
        let net = self.net(procedure)?;
        let BoardMapping { shape, epilogue: finish } = self.get_mapping(self.find_method(procedure)?)?;
        let compiled = match (&net, shape) {
            (Net::Kohonen(map), NetShape::Distances(_)) => {
                sand_driver::Program::distances(map.centres(), &Precision::Default)
            }
            _ => sand_driver::Program::compile(&net, &Precision::Default),
        }?;
        let mut device = Device::emulated(options)?;
        device.load(&compiled)?;
        Ok(LoadedBoard { device, input_count: compiled.inputs(), output_count: compiled.outputs(), epilogue: finish })
    }
}

impl From<sand_driver::Error> for Error {
    fn from(error: sand_driver::Error) -> Self {
        Self::Board(error.to_string())
    }
}

/// A board that holds a procedure's net.
pub(crate) struct LoadedBoard {
    device: Device<Board>,
    pub input_count: usize,
    output_count: usize,
    epilogue: RoutineId,
}

impl LoadedBoard {
    /// Passes each pattern's result to `receive`, and returns the board's clock cycles.
    pub fn apply(
        &mut self,
        network: &mut Network,
        patterns: &[f32],
        mut receive: impl FnMut(RuntimeValue) -> Result<(), Error>,
    ) -> Result<u64, Error> {
        let mut outputs = vec![0.0_f32; patterns.len() / self.input_count * self.output_count];
        let counters = self.device.apply(patterns, &mut outputs[..])?;
        for outputs in outputs.chunks_exact(self.output_count) {
            receive(network.run_routine(self.epilogue, [RuntimeValue::from_floats(outputs)])?)?;
        }
        Ok(counters.cycles)
    }
}

impl From<sand_driver::CompileError> for Error {
    fn from(error: sand_driver::CompileError) -> Self {
        sand_driver::Error::from(error).into()
    }
}
