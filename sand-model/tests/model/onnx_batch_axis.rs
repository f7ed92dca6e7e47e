//! The importer follows the batch axis, and refuses by name each node that makes one row depend on another.

use crate::graphs::Graph;
use crate::{assert_close, assert_refused};

#[test]
fn a_node_that_mixes_rows_is_named_whatever_the_batch_size() {
    // `z` has one column, so with a batch of one row each of these looks like an operation on a whole row.
    let cases: [(&[&str], &str); 13] = [
        (&["y = Softmax z axis=0"], "Softmax"),
        (&["y = LpNormalization z axis=0"], "LpNormalization"),
        (&["y = ArgMax z"], "ArgMax"),
        (&["y = ReduceSum z axes=0"], "ReduceSum"),
        (&["y = ReduceMax z"], "ReduceMax"),
        (&["t = Transpose z", "y = Softmax t axis=1"], "Softmax"),
        (&["t = Reshape z shape=1,-1", "y = Normalizer t"], "Normalizer"),
        (&["t = Squeeze z", "y = LogSoftmax t"], "LogSoftmax"),
        (&["t = Transpose z", "y = Add z t"], "Add"),
        (&["i = Constant value_ints=0", "y = Gather z i"], "Gather"),
        (&["y = Slice z starts=1 ends=1000000 axes=0"], "Slice"),
        (&["y = Slice z starts=-1 ends=-1000000 axes=0 steps=-1"], "Slice"),
        (&["y = Concat z z axis=0"], "Concat"),
    ];
    for (nodes, operator) in cases {
        for batch_size in [0, 3, 1000] {
            let graph = Graph::new(&[batch_size, 2], &[&["z = MatMul x v"], nodes].concat());
            let expected = format!("node \"makes y\" ({operator}): it mixes the rows of a batch");
            assert_refused(graph.with_tensor("v", &[2, 1], &[1.0, 1.0]).import(), &expected);
        }
    }
}

#[test]
fn a_result_that_depends_on_the_batch_size_is_refused_unless_that_is_fixed() {
    let nodes = ["z = MatMul x w", "s = Shape x end=1", "n = Cast s to=1", "y = Div z n"];
    assert_refused(
        Graph::from_nodes(&nodes).import(),
        "node \"makes y\" (Div): its result depends on the number of rows",
    );
    assert_close(&Graph::new(&[1000, 2], &nodes).import().unwrap().evaluate(&[1.0, 1.0]), &[0.004, 0.006]);
}

#[test]
fn the_batch_axis_may_come_last() {
    let graph = Graph::new(&[2, 0], &["z = MatMul w x", "y = Softmax z axis=0"]);
    assert_close(&graph.import().unwrap().evaluate(&[0.5 * 3_f32.ln(), 0.0]), &[0.25, 0.75]);
    assert_refused(Graph::new(&[2, 0], &["z = MatMul w x", "y = Softmax z axis=1"]).import(), "mixes the rows");
}

#[test]
fn a_free_batch_that_is_reshaped_to_one_row_imports() {
    let graph = Graph::from_nodes(&["r = Reshape x shape=1,-1", "y = Gemm r w b"]);
    assert_eq!(graph.import().unwrap().evaluate(&[1.0, 1.0]), [14.0, 26.0]);
}

#[test]
fn a_large_fixed_batch_costs_no_more_than_a_free_one() {
    let graph = Graph::new(&[500_000_000, 1, 2], &["r = Reshape x shape=500000000,2", "y = Gemm r w b"]);
    assert_eq!(graph.import().unwrap().evaluate(&[1.0, 1.0]), [14.0, 26.0]);
}

#[test]
fn an_empty_slice_adds_nothing_to_a_concatenation() {
    let nodes = ["s = Mul x b", "e = Slice x starts=2 ends=99 axes=1", "c = Concat e s e axis=1", "y = MatMul c w"];
    assert_eq!(Graph::from_nodes(&nodes).import().unwrap().evaluate(&[1.0, 1.0]), [70.0, 100.0]);
}
