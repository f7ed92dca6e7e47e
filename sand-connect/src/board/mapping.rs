//! The kinds of net to which a procedure can be mapped.

use crate::diagnostic::Span;
use crate::lowered::{Expr, FieldId, PortId, RoutineId};

/// A port that must, when the procedure runs, be connected to every unit of `sender` and to nothing else.
#[derive(Clone, Copy, Debug)]
pub struct FullConnection {
    pub port: PortId,
    pub sender: PortId,
}

/// A layer's weights or centres.
#[derive(Clone, Debug)]
pub struct WeightField {
    pub connection: FullConnection,
    pub field: FieldId,
}

/// `activation(scale * (weights * x) + bias)`. The scale and the bias are expressions of one unit.
#[derive(Clone, Debug)]
pub struct DenseLayer {
    pub weights: WeightField,
    pub scale: Expr,
    pub bias: Expr,
    /// Of local 0 and the network's variables.
    pub activation: Expr,
}

#[derive(Clone, Debug)]
pub enum NetShape {
    Mlp(Vec<DenseLayer>),
    /// Each hidden unit gives `exp(rate * d²)`.
    Rbf {
        centres: WeightField,
        rate: Expr,
        output: Box<DenseLayer>,
    },
    /// Its outputs are the squared distances from the centres.
    Distances(WeightField),
    /// Its outputs are the nearest unit's index and distance. Units that determine the winner among themselves do so
    /// through `competitors`.
    Winner {
        centres: WeightField,
        competitors: Option<FullConnection>,
    },
}

#[derive(Clone, Debug)]
pub struct BoardMapping {
    pub shape: NetShape,
    /// Turns the board's outputs into the procedure's result.
    pub epilogue: RoutineId,
}

/// Why a procedure stays on the host.
#[derive(Clone, Debug)]
pub struct MappingFailure(pub Span, pub String);

pub type BoardMappings = Vec<(RoutineId, Result<BoardMapping, MappingFailure>)>;

impl NetShape {
    pub fn list_connections(&self) -> Vec<FullConnection> {
        match self {
            Self::Mlp(layers) => layers.iter().map(|dense| dense.weights.connection).collect(),
            Self::Rbf { centres, output, .. } => vec![centres.connection, output.weights.connection],
            Self::Distances(centres) => vec![centres.connection],
            Self::Winner { centres, competitors: rivals } => [centres.connection].into_iter().chain(*rivals).collect(),
        }
    }
}
