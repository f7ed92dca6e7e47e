//! Corners of the operator specification, and what changed from one opset to another.

use prost::Message;
use sand_model::Model;

use crate::graphs::{Graph, parse_node};
use crate::proto::{
    Attribute, FunctionProto, GraphProto, ModelProto, OperatorSetId, TensorProto, ValueInfo, data_type,
};
use crate::{assert_close, assert_refused};

/// The results for (1, 1), which `w` turns into (4, 6).
fn evaluate_on_ones(graph: &Graph) -> Vec<f64> {
    graph.import().unwrap().evaluate(&[1.0, 1.0])
}

fn build_branch(name: &str, nodes: &[&str], result: &str) -> Attribute {
    let output = vec![ValueInfo { name: result.into(), kind: None }];
    let graph = GraphProto { node: nodes.iter().map(|line| parse_node(line)).collect(), output, ..Default::default() };
    Attribute { name: name.into(), g: Some(graph), ..Default::default() }
}

#[test]
fn a_reduction_over_no_axes_may_change_nothing() {
    let build_graph = |reduction| Graph::new(&[2], &["z = MatMul x w", "n = Neg z", reduction, "y = Div z s"]);
    assert_close(&evaluate_on_ones(&build_graph("s = ReduceSum z noop_with_empty_axes=1")), &[1.0, 1.0]);
    assert_close(&evaluate_on_ones(&build_graph("s = ReduceL2 n noop_with_empty_axes=1")), &[1.0, 1.0]);
    assert_close(&evaluate_on_ones(&build_graph("s = ReduceSum z")), &[0.4, 0.6]);
    assert_eq!(
        evaluate_on_ones(&Graph::from_nodes(&["p = ReduceProd b noop_with_empty_axes=1", "y = Gemm x w p"])),
        [14.0, 26.0]
    );
}

#[test]
fn a_lower_bound_on_a_sum_is_dropped_only_if_the_sum_cannot_be_negative() {
    let build_graph = |function| {
        let tail = ["s = ReduceSum a axes=1", "c = Clip s min=1e-12 max=3.4028235e38", "y = Div a c"];
        Graph::from_nodes(&[&["z = MatMul x w", function], &tail[..]].concat()).with_opset(10)
    };
    assert_close(&evaluate_on_ones(&build_graph("a = Relu z")), &[0.4, 0.6]);
    assert_refused(
        build_graph("a = Tanh z").import(),
        "(Clip): the operator is not supported on a reduction over a row",
    );
}

#[test]
fn a_reduction_without_keepdims_broadcasts_along_the_columns() {
    let build_graph = |next| {
        Graph::new(&[2, 2], &["z = MatMul x w", "s = ReduceSum z axes=1 keepdims=0", next, "y = Div z t"])
            .with_opset(11)
    };
    assert_close(&evaluate_on_ones(&build_graph("t = Unsqueeze s axes=1")), &[0.4, 0.6]);
    assert_refused(build_graph("t = Identity s").import(), "(Div): it mixes the rows of a batch");
}

#[test]
fn casts_and_powers_keep_to_their_types() {
    let bias = |nodes: &[&str], value| {
        let graph = Graph::from_nodes(&[nodes, &["f = Cast c to=1", "y = Gemm x w f"]].concat());
        evaluate_on_ones(&graph.with_tensor("v", &[], &[value]))[0] - 4.0
    };
    assert_eq!(bias(&["i = Cast v to=5", "c = Cast i to=3"], 200.0), -56.0);
    assert_eq!(bias(&["i = Cast v to=7", "c = Cast i to=2"], -1.0), 255.0);
    assert_eq!(bias(&["t = Less b b", "c = CastLike v t"], 0.5), 1.0);
    assert_eq!(bias(&["i = Constant value_int=2", "c = Pow i v"], 1.5), 2.0);
    assert_eq!(bias(&["c = Cast v to='INT32"], 2.5), 2.0);
}

#[test]
fn a_split_counts_results_that_have_no_name() {
    let mut graph = Graph::from_nodes(&["z = MatMul x w", "y = Split z axis=1"]);
    graph.graph.node[1].output.push(String::new());
    assert_eq!(evaluate_on_ones(&graph), [4.0]);
}

#[test]
fn selu_had_shorter_constants_before_opset_6() {
    let floor = |opset| {
        Graph::from_nodes(&["z = MatMul x w", "y = Selu z"]).with_opset(opset).import().unwrap().evaluate(&[-99.0, 0.0])
            [0]
    };
    assert_close(&[floor(5), floor(6)], &[-1.758_031, -1.758_099]);
}

#[test]
fn old_opsets_say_training_with_is_test() {
    let build_graph = |last| Graph::from_nodes(&["z = MatMul x w", last]).with_opset(6);
    for training in ["y = Dropout z is_test=0", "y m v = BatchNormalization z b b b b"] {
        assert_refused(build_graph(training).import(), "training mode");
    }
    assert_eq!(evaluate_on_ones(&build_graph("y = Dropout z is_test=1")), [4.0, 6.0]);
    assert!(build_graph("y m v = BatchNormalization z b b b b is_test=1").import().is_ok());
}

#[test]
fn the_highest_of_several_opsets_counts() {
    // Up to opset 6 the slopes would lie along axis 1.
    let graph = Graph::new(&[0, 2, 2], &["p = PRelu x b", "f = Flatten p", "y = MatMul f second"]).with_opset(6);
    let mut graph = graph.with_tensor("second", &[4], &[0.0, 1.0, 0.0, 0.0]);
    graph.file.opset_import.push(OperatorSetId { domain: "ai.onnx".into(), version: 9 });
    assert_close(&graph.import().unwrap().evaluate(&[-1.0; 4]), &[-20.0]);
}

#[test]
fn a_branch_has_its_own_scope() {
    let nodes = ["z = MatMul x w", "c = Constant value_int=1", "r = If c", "t = Add b b", "y = Add r t"];
    let mut graph = Graph::from_nodes(&nodes);
    graph.graph.node[2].attribute =
        vec![build_branch("then_branch", &["t = Neg z"], "t"), build_branch("else_branch", &["u = Relu z"], "u")];
    assert_eq!(evaluate_on_ones(&graph), [16.0, 34.0]);
}

#[test]
fn a_function_forwards_an_omitted_operand() {
    let mut graph = Graph::from_nodes(&["y = Linear x w"]);
    graph.file.functions.push(FunctionProto {
        name: "Linear".into(),
        input: ["i", "weights", "biases"].map(String::from).into(),
        output: vec!["o".into()],
        node: vec![parse_node("o = Gemm i weights biases")],
        ..Default::default()
    });
    assert_eq!(evaluate_on_ones(&graph), [4.0, 6.0]);
}

#[test]
fn a_label_encoder_is_read_in_each_of_its_versions() {
    let build_graph = |encoder| Graph::from_nodes(&["z = MatMul x w", "i = ArgMax z axis=1", encoder]);
    let labels = |graph: Graph| graph.import().unwrap().labels().unwrap().to_vec();
    assert_eq!(labels(build_graph("y = LabelEncoder i classes_strings='a,'b")), ["a", "b"]);
    assert_eq!(
        labels(build_graph("y = LabelEncoder i keys_int64s=1 values_strings='b default_string='rest")),
        ["rest", "b"]
    );
    assert_eq!(labels(build_graph("y = LabelEncoder i keys_int64s=0 values_int64s=7")), ["7", "-1"]);

    let mut graph = build_graph("y = LabelEncoder i keys_int64s=1,0");
    let tensor =
        TensorProto { dims: vec![2], data_type: data_type::INT16, int32_data: vec![8, 9], ..Default::default() };
    graph.graph.node[2].attribute.push(Attribute {
        name: "values_tensor".into(),
        t: Some(tensor),
        ..Default::default()
    });
    assert_eq!(labels(graph), ["9", "8"]);
}

fn export_graph(graph: &Graph) -> GraphProto {
    ModelProto::decode(&graph.import().unwrap().to_onnx()[..]).unwrap().graph.unwrap()
}

#[test]
fn an_export_keeps_the_class_of_a_score_on_the_threshold() {
    let graph = Graph::from_nodes(&["z = MatMul x b", "y = GreaterOrEqual z ten"]).with_tensor("ten", &[], &[10.0]);
    let reimported = Model::from_bytes(&graph.import().unwrap().to_onnx()).unwrap();
    assert_eq!([reimported.label(&[10.0]), reimported.label(&[10_f32.next_down()])], [Some("1"), Some("0")]);
}

#[test]
fn an_export_does_not_divide_by_a_largest_value_of_zero() {
    let graph = export_graph(&Graph::from_nodes(&["z = MatMul x w", "r = Relu z", "y = Normalizer r norm='MAX"]));
    assert!(graph.node.iter().map(|node| &node.op_type).eq(["Gemm", "Relu", "Normalizer", "Identity"]));
}

#[test]
fn labels_beyond_32_bits_are_exported_as_numbers() {
    let graph =
        Graph::from_nodes(&["y = LinearClassifier x coefficients=1.0,0.0,0.0,1.0 classlabels_ints=1,5000000000"]);
    let label = export_graph(&graph).output.pop().unwrap();
    assert_eq!(label.kind.unwrap().tensor_type.unwrap().elem_type, data_type::INT64);
}
