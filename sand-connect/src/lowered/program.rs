//! A lowered program: its layers, ports and fields, and the code that runs on them.

use super::ids::{FieldId, LayerId, PortId, RoutineId};
use super::routines::{Routine, RoutineKind, Sweep};
use super::types::{Type, Variable};
use crate::diagnostic::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Variable,
    Fanout,
    Input,
    Output,
    /// A local of a unit procedure, or a value between two steps. It is not saved.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// A number for each unit.
    Column,
    /// A number for each connection of the port, grouped by unit.
    Rows(PortId),
    /// A vector of any length for each unit.
    Vectors,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub layer: LayerId,
    pub port: Option<PortId>,
    pub role: Role,
    pub ty: Type,
    /// For an input: each port that may be connected, and the signal that it sends here.
    pub sources: Vec<(PortId, FieldId)>,
}

impl Field {
    pub fn scratch(name: &str, layer: LayerId, ty: Type) -> Self {
        Self { name: name.to_owned(), layer, port: None, role: Role::Scratch, ty, sources: Vec::new() }
    }

    pub fn storage(&self) -> Storage {
        match (self.ty, self.port) {
            (Type::Vector, Some(port)) => Storage::Rows(port),
            (Type::Vector, None) => Storage::Vectors,
            _ => Storage::Column,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub name: String,
    pub layer: LayerId,
    /// Whether it is a signal declared outside any port, which is a port by itself.
    pub is_bare: bool,
    pub fields: Vec<FieldId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub name: String,
    pub unit: String,
    pub rank: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LoweredProgram {
    pub sources: Vec<Source>,
    pub name: String,
    /// The network's parameters, its variables, its layers' fixed arguments, then those of the run script.
    pub globals: Vec<Variable>,
    /// The number of leading `globals` that belong to the network.
    pub network_global_count: usize,
    pub layers: Vec<Layer>,
    pub ports: Vec<Port>,
    pub fields: Vec<Field>,
    pub routines: Vec<Routine>,
    pub sweeps: Vec<Sweep>,
    pub constructor: RoutineId,
    /// The routines through which the network reads input vectors.
    pub input_readers: Vec<RoutineId>,
}

impl LoweredProgram {
    /// Returns the path by which the network's procedures name `field`, such as `Hid.I.c`.
    pub fn get_field_path(&self, field: FieldId) -> String {
        let Field { name, layer, port, .. } = &self.fields[field];
        match port.filter(|&port| !self.ports[port].is_bare) {
            Some(port) => format!("{}.{name}", self.get_port_path(port)),
            None => format!("{}.{name}", self.layers[*layer].name),
        }
    }

    pub fn get_port_path(&self, port: PortId) -> String {
        format!("{}.{}", self.layers[self.ports[port].layer].name, self.ports[port].name)
    }

    /// Returns the port's vector fields. A port without any does not store its connections.
    pub fn list_row_fields(&self, port: PortId) -> impl Iterator<Item = FieldId> {
        self.ports[port].fields.iter().copied().filter(|&field| self.fields[field].ty == Type::Vector)
    }

    pub fn wired_ports(&self) -> impl Iterator<Item = PortId> {
        (0..self.ports.len()).filter(|&port| self.list_row_fields(port).next().is_some())
    }

    /// The port of a field that is stored as rows.
    pub fn get_port(&self, row: FieldId) -> PortId {
        self.fields[row].port.expect("rows belong to a port")
    }

    /// The fields that are a part of the saved state.
    pub fn saved_fields(&self) -> impl Iterator<Item = FieldId> {
        (0..self.fields.len()).filter(|&field| !matches!(self.fields[field].role, Role::Input | Role::Scratch))
    }

    pub fn methods(&self) -> impl Iterator<Item = (RoutineId, &Routine)> {
        self.routines.iter().enumerate().filter(|(_, routine)| routine.kind == RoutineKind::Method)
    }
}
