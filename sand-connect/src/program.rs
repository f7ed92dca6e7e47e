//! A checked network, ready to be run or emitted.

use std::sync::Arc;

use serde::Serialize;

use crate::board::{self, BoardMappings, Placement};
use crate::diagnostic::{Error, RawDiagnostic, Source};
use crate::lowered::{LoweredProgram, Role, Type, Variable};
use crate::run_plan::RunPlan;
use crate::{check, cpp};

/// A network's source, checked and lowered. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) lowered: Arc<LoweredProgram>,
    pub(crate) mappings: Arc<BoardMappings>,
}

/// A network's public interface.
#[derive(Clone, Debug, Serialize)]
pub struct Outline {
    /// The network's name.
    pub network: String,
    /// The constructor's parameters.
    pub parameters: Vec<Variable>,
    /// The network's variables.
    pub variables: Vec<Variable>,
    /// Its layers.
    pub layers: Vec<LayerOutline>,
    /// Its procedures.
    pub procedures: Vec<Signature>,
}

/// A layer of a network.
#[derive(Clone, Debug, Serialize)]
pub struct LayerOutline {
    /// Its name.
    pub name: String,
    /// The name of its unit type.
    pub unit: String,
    /// Its units' signals and variables, by the paths that [`Network::array`](crate::Network::array) takes.
    pub members: Vec<Variable>,
}

/// A procedure of a network.
#[derive(Clone, Debug, Serialize)]
pub struct Signature {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub parameters: Vec<Variable>,
    /// The type of its result.
    pub result: Option<Type>,
}

impl Program {
    /// Checks and lowers `source`.
    ///
    /// # Errors
    /// [`Error::Source`] with up to 50 diagnostics.
    pub fn compile(source: Source) -> Result<Self, Error> {
        Ok(Self::compile_with_script(vec![source])?.0)
    }

    pub(crate) fn compile_with_script(sources: Vec<Source>) -> Result<(Self, Option<RunPlan>), Error> {
        let (mut lowered, plan) = check::compile(sources)?;
        let mappings = Arc::new(board::map_procedures(&mut lowered));
        Ok((Self { lowered: Arc::new(lowered), mappings }, plan))
    }

    /// The network's name.
    pub fn name(&self) -> &str {
        &self.lowered.name
    }

    /// The network's parameters, variables, layers and procedures.
    pub fn outline(&self) -> Outline {
        let program = &*self.lowered;
        let parameters = program.routines[program.constructor].frame.parameters().to_vec();
        let variables = program.globals[parameters.len()..program.network_global_count].iter();
        let layers = program.layers.iter().enumerate().map(|(id, layer)| {
            let fields = program.fields.iter().enumerate();
            let members = fields.filter(|(_, field)| field.layer == id && field.role != Role::Scratch);
            let members =
                members.map(|(id, field)| Variable { name: program.get_field_path(id), ty: field.ty }).collect();
            LayerOutline { name: layer.name.clone(), unit: layer.unit.clone(), members }
        });
        let procedures = program.methods().map(|(_, method)| Signature {
            name: method.frame.name.clone(),
            parameters: method.frame.parameters().to_vec(),
            result: method.result,
        });
        Outline {
            network: program.name.clone(),
            variables: variables.filter(|variable| !variable.name.contains('.')).cloned().collect(),
            parameters,
            layers: layers.collect(),
            procedures: procedures.collect(),
        }
    }

    /// Which procedures the board can run, and why it cannot run the others.
    pub fn placements(&self) -> Vec<Placement> {
        self.mappings.iter().map(|mapping| board::describe_placement(&self.lowered, mapping)).collect()
    }

    /// The network as a C++17 header. With `board`, the procedures that map run through libsand.
    pub fn emit(&self, board: bool) -> String {
        cpp::emit_header(&self.lowered, if board { &self.mappings } else { &[] })
    }

    pub(crate) fn to_error(&self, diagnostic: RawDiagnostic) -> Error {
        Error::from_raw_diagnostics(vec![diagnostic], &self.lowered.sources)
    }
}
