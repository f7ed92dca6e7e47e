//! A compiled net.

use std::sync::Arc;

use crate::chain::Chain;
use crate::multiword::MultiwordNet;
use crate::precision::LayerMethod;

/// The kinds of net that the board runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NetKind {
    /// A multilayer perceptron.
    Mlp,
    /// A radial basis function net.
    Rbf,
    /// A Kohonen map.
    Kohonen,
}

/// The layers of a [`Program`], in the form that a driver runs.
#[derive(Clone, Debug)]
pub enum ProgramBody {
    /// One word per value; all layers run on the board in one command.
    Chain(Arc<Chain>),
    /// Several words per value; the host works between the layers.
    Multiword(Arc<MultiwordNet>),
}

/// A net as words and scales. It gives the same bits on a board of any size, and is cheap to clone and share.
#[derive(Clone, Debug)]
pub struct Program {
    kind: NetKind,
    input_count: usize,
    output_count: usize,
    pub(crate) body: ProgramBody,
}

impl Program {
    /// A program of layers that are already [lowered](crate::lower).
    pub fn from_chain(kind: NetKind, chain: Chain) -> Self {
        let output_count = chain.last_layer().output_count();
        Self { kind, input_count: chain.input_count(), output_count, body: ProgramBody::Chain(Arc::new(chain)) }
    }

    pub(crate) fn from_multiword(kind: NetKind, net: MultiwordNet) -> Self {
        let input_count = net.layers[0].input_count();
        let output_count = net.layers[net.layers.len() - 1].output_count();
        Self { kind, input_count, output_count, body: ProgramBody::Multiword(Arc::new(net)) }
    }

    /// The kind of net.
    #[inline]
    pub fn kind(&self) -> NetKind {
        self.kind
    }

    /// The length of a pattern.
    #[inline]
    pub fn inputs(&self) -> usize {
        self.input_count
    }

    /// The length of a result. A Kohonen map has two: the winner's index and its distance.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.output_count
    }

    /// The layers, in the form that a driver runs.
    #[inline(always)]
    pub fn body(&self) -> &ProgramBody {
        &self.body
    }

    /// Whether the net has several words per value.
    pub fn is_multiword(&self) -> bool {
        matches!(self.body, ProgramBody::Multiword(_))
    }

    /// The method that the compiler chose for each layer of the net.
    pub fn layer_methods(&self) -> Vec<LayerMethod> {
        match &self.body {
            ProgramBody::Chain(chain) => chain.layers.iter().map(|layer| layer.method).collect(),
            ProgramBody::Multiword(net) => net.layers.iter().map(|layer| layer.method()).collect(),
        }
    }

    /// For each layer, the number of weights and biases that did not fit its static format.
    pub fn clipped_weights(&self) -> Vec<u64> {
        match &self.body {
            ProgramBody::Chain(chain) => chain.layers.iter().map(|layer| layer.clipped_count).collect(),
            ProgramBody::Multiword(net) => vec![0; net.layers.len()],
        }
    }

    /// Phrases that give the range of each function that is not known for every argument.
    pub fn describe_function_ranges(&self) -> Vec<String> {
        let mut ranges: Vec<String> = match &self.body {
            ProgramBody::Chain(chain) => chain.layers.iter().filter_map(|layer| layer.fitted_range.clone()).collect(),
            ProgramBody::Multiword(net) => net.layers.iter().filter_map(|layer| layer.describe_domain()).collect(),
        };
        ranges.dedup();
        ranges
    }
}
