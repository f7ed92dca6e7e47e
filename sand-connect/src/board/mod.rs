//! Finds the network procedures that the board can run, by what they compute, and runs them there.
//!
//! [`trace`] executes a procedure symbolically. [`shapes`] matches the result against the kinds of net that the board
//! supports. Any further computation on the last layer's values stays on the host.

mod algebra;
mod load;
mod mapping;
mod shapes;
mod trace;

pub use load::build_net;
pub use mapping::{BoardMapping, BoardMappings, DenseLayer, MappingFailure, NetShape, WeightField};
use serde::Serialize;

use crate::lowered::{Body, Frame, LoweredProgram, Routine, RoutineId, RoutineKind, Type, Variable};

/// Where one of the network's procedures runs when the board is in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Placement {
    /// The procedure's name.
    pub procedure: String,
    /// Whether the board can run it.
    pub on_board: bool,
    /// What it maps to, or why it does not.
    pub explanation: String,
}

/// Adds a routine to `program` for the host's part of each procedure that maps.
pub fn map_procedures(program: &mut LoweredProgram) -> BoardMappings {
    let methods: Vec<RoutineId> = program.methods().map(|(id, _)| id).collect();
    let map = |id: RoutineId| {
        let mapping = trace::trace_procedure(program, id).and_then(|trace| shapes::match_net_shape(&trace)).map(
            |(shape, value)| {
                let Routine { frame, result, .. } = &program.routines[id];
                let locals = vec![Variable { name: "outputs".into(), ty: Type::Vector }];
                let frame =
                    Frame { name: format!("finish_{}", frame.name), span: frame.span, parameter_count: 1, locals };
                let kind = RoutineKind::Internal;
                let body = Body::Value(value);
                program.routines.push(Routine { frame, kind, result: *result, body, reduction: None });
                BoardMapping { shape, epilogue: program.routines.len() - 1 }
            },
        );
        (id, mapping)
    };
    methods.into_iter().map(map).collect()
}

pub fn describe_placement(
    program: &LoweredProgram,
    (routine, mapping): &(RoutineId, Result<BoardMapping, MappingFailure>),
) -> Placement {
    let layer = |matrix: &WeightField| &program.layers[program.fields[matrix.field].layer].name;
    let product = |dense: &DenseLayer| {
        let function = if dense.activation.args.is_empty() { "" } else { " with an activation" };
        format!("{} is a fully connected product{function}", layer(&dense.weights))
    };
    let explanation = match mapping.as_ref().map(|mapping| &mapping.shape) {
        Ok(NetShape::Mlp(layers)) => layers.iter().map(product).collect::<Vec<_>>().join(", "),
        Ok(NetShape::Rbf { centres, output, .. }) => {
            format!("{} is a distance layer with a Gaussian, {}", layer(centres), product(output))
        }
        Ok(NetShape::Distances(centres)) => format!("{} is a distance layer", layer(centres)),
        Ok(NetShape::Winner { centres, .. }) => format!("{} is a distance layer with a winner search", layer(centres)),
        Err(MappingFailure(span, reason)) => format!("{reason} (line {})", span.line),
    };
    Placement { procedure: program.routines[*routine].frame.name.clone(), on_board: mapping.is_ok(), explanation }
}
