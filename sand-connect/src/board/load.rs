//! Builds the float net of a mapped procedure from the network's current weights.

use std::error::Error;

use sand_net::{Activation, Kohonen, Layer, Mlp, Net, Rbf, Term};

use super::mapping::{DenseLayer, NetShape, WeightField};
use crate::lowered::{Expr, LoweredProgram, Op};
use crate::machine::State;

type LoadResult<T> = Result<T, Box<dyn Error>>;

struct Loader<'a> {
    program: &'a LoweredProgram,
    state: &'a mut State,
}

pub fn build_net(program: &LoweredProgram, state: &mut State, shape: &NetShape) -> LoadResult<Net> {
    for connection in shape.list_connections() {
        if !state.wirings[connection.port]
            .is_fully_connected(connection.sender, state.layers[program.ports[connection.sender].layer].unit_count())
        {
            let port = program.get_port_path(connection.port);
            let sender = program.get_port_path(connection.sender);
            return Err(format!("`{port}` is not connected to all of `{sender}` and nothing else").into());
        }
    }
    let mut loader = Loader { program, state };
    Ok(match shape {
        NetShape::Mlp(layers) => {
            Mlp::new(layers.iter().map(|dense| loader.build_layer(dense)).collect::<LoadResult<_>>()?)?.into()
        }
        NetShape::Rbf { centres, rate, output } => {
            let widths =
                loader.evaluate_for_units(centres, rate).into_iter().map(|rate| (-1.0 / rate).sqrt() as f32).collect();
            let output = loader.build_layer(output)?;
            Rbf::new(loader.build_matrix(centres, None)?, widths, output.weights().clone(), output.biases().to_vec())?
                .into()
        }
        NetShape::Distances(centres) | NetShape::Winner { centres, .. } => {
            Kohonen::new(loader.build_matrix(centres, None)?).into()
        }
    })
}

impl Loader<'_> {
    fn evaluate_for_units(&mut self, matrix: &WeightField, value: &Expr) -> Vec<f64> {
        self.state.evaluate_for_layer(self.program, self.program.fields[matrix.field].layer, value)
    }

    fn build_matrix(&mut self, matrix: &WeightField, scale: Option<&Expr>) -> LoadResult<sand_net::Matrix> {
        let scales = scale.map(|scale| self.evaluate_for_units(matrix, scale));
        let wiring = &self.state.wirings[matrix.connection.port];
        let width = wiring.width.unwrap_or(0);
        let scaled =
            |(index, weight): (usize, &f64)| (weight * scales.as_ref().map_or(1.0, |all| all[index / width])) as f32;
        let values = self.state.values[matrix.field].iter().enumerate().map(scaled).collect();
        Ok(sand_net::Matrix::new(wiring.row_starts.len() - 1, width, values)?)
    }

    fn build_layer(&mut self, DenseLayer { weights, scale, bias, activation }: &DenseLayer) -> LoadResult<Layer> {
        let biases = self.evaluate_for_units(weights, bias).into_iter().map(|bias| bias as f32).collect();
        Ok(Layer::new(
            self.build_matrix(weights, Some(scale))?,
            biases,
            Activation::try_from(self.build_term(activation))?,
        )?)
    }

    fn build_term(&self, Expr { op, args, .. }: &Expr) -> Term {
        let arg = |index: usize| self.build_term(&args[index]);
        match *op {
            Op::Const(value) => value.into(),
            Op::Global(global) => self.state.globals[global].as_number().into(),
            Op::Unary(function) => arg(0).unary(function),
            Op::Binary(operator) => arg(0).binary(operator, arg(1)),
            Op::If => arg(0).select(arg(1), arg(2)),
            Op::Convert => arg(0),
            _ => Term::input(),
        }
    }
}
