//! Graphs that the board cannot run, damaged files, and the limits.

use std::fs;

use sand_model::Model;

use crate::graphs::{Graph, parse_node};
use crate::proto::{Entry, FunctionProto, NodeProto, TensorProto, data_type};
use crate::{assert_refused, samples};

#[test]
fn what_the_board_cannot_run_is_named() {
    let cases: [(&[&str], &str); 9] = [
        (&["y = Conv x w"], r#"node "makes y" (Conv): the board cannot run"#),
        (&["z = MatMul x w", "y = Add z x"], r#"node "makes y" (Add): it combines values from different layers"#),
        (&["y = MatMul x x"], "(MatMul): it multiplies two computed tensors"),
        (&["s = Softmax x", "y = MatMul s w"], r#"node "makes s" (Softmax): it works on a whole row"#),
        (&["z = MatMul x w", "y = Softmax z axis=0"], "(Softmax): it mixes the rows of a batch"),
        (&["y = BatchNormalization x b b b b training_mode=1"], "training mode"),
        (&["y = Imputer x imputed_value_floats=1.0 replaced_value_float=-999.0"], "(Imputer)"),
        (&["y = Relu x"], "no dense layer"),
        (&["y = Relu z", "z = Relu y"], "depends on its own result"),
    ];
    for (nodes, expected_text) in cases {
        assert_refused(Graph::from_nodes(nodes).import(), expected_text);
    }
}

#[test]
fn a_fixed_batch_must_treat_its_rows_alike() {
    let graph = Graph::new(&[2, 2], &["z = MatMul x w", "y = Add z w"]);
    assert_refused(graph.import(), "(Add): it mixes the rows of a batch or treats them differently");
}

#[test]
fn weights_must_be_finite_and_complete() {
    let import_with =
        |shape: &[i64], values: &[f32]| Graph::from_nodes(&["y = MatMul x v"]).with_tensor("v", shape, values).import();
    assert_refused(import_with(&[2], &[1.0, f32::NAN]), "NaN or infinity");
    assert_refused(import_with(&[2, 1 << 29], &[1.0]), "holds 1 values");
    assert_refused(import_with(&[1 << 40, 1 << 40], &[]), "beyond the limit");
    assert_refused(import_with(&[-2], &[]), "negative size");
}

#[test]
fn a_small_file_cannot_exceed_the_resource_limits() {
    let huge = Graph::from_nodes(&["s = Constant value_ints=40000,40000", "v = ConstantOfShape s", "y = MatMul x v"]);
    assert_refused(huge.import(), "(ConstantOfShape): the model unfolds beyond the limit");

    let mut endless = Graph::from_nodes(&["y = Again x"]);
    let input = vec!["x".into()];
    let output = vec!["y".into()];
    let body = vec![parse_node("y = Again x")];
    endless.file.functions.push(FunctionProto {
        name: "Again".into(),
        input,
        output,
        node: body,
        ..Default::default()
    });
    assert_refused(endless.import(), "more than 16 deep");

    let mut crowded = Graph::from_nodes(&[]);
    crowded.graph.node.push(NodeProto { input: vec![String::new(); 1 << 21], ..Default::default() });
    assert_refused(crowded.import(), "more than 2097152 nodes, attributes and names");
}

#[test]
fn a_truncated_file_is_refused_and_a_changed_byte_causes_no_panic() {
    let bytes = samples::build_all()[1].1.to_onnx();
    for offset in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..offset]).is_err(), "cut at {offset}");
        let mut changed = bytes.clone();
        changed[offset] ^= 1 << (offset % 8);
        if let Ok(model) = Model::from_bytes(&changed) {
            assert_eq!(model.evaluate(&vec![0.5; model.input_count()]).len(), model.output_count());
        }
    }
}

#[test]
fn external_weights_are_read_only_from_the_models_directory() {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join("model");
    let outside = root.path().join("outside.bin");
    let weights = [9.0_f32, 2.0, 3.0].map(f32::to_le_bytes).concat();
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("inside.bin"), &weights).unwrap();
    fs::write(&outside, &weights).unwrap();
    let load = |location: &str, offset: &str| {
        let entries = [("location", location), ("offset", offset)];
        let external_data = entries.map(|(key, value)| Entry { key: key.into(), value: value.into() }).to_vec();
        let tensor = TensorProto { dims: vec![2], data_type: data_type::FLOAT, ..Default::default() };
        let graph = Graph::from_nodes(&["y = MatMul x v"])
            .with_initializer("v", TensorProto { external_data, data_location: 1, ..tensor });
        assert_refused(graph.import(), "load the model by its path");
        fs::write(directory.join("net.onnx"), graph.to_bytes()).unwrap();
        Model::load(directory.join("net.onnx"))
    };
    assert_eq!(load("inside.bin", "4").unwrap().evaluate(&[10.0, 1.0]), [23.0]);
    assert!(
        load("inside.bin", "4").unwrap().external_files().eq([directory.join("inside.bin").canonicalize().unwrap()])
    );
    assert_refused(load("inside.bin", "8"), "truncated");
    assert_refused(load("absent.bin", "0"), "belongs beside the model");
    assert_refused(load("../outside.bin", "0"), "outside the model's directory");
    assert_refused(load(outside.to_str().unwrap(), "0"), "outside the model's directory");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, directory.join("link.bin")).unwrap();
        assert_refused(load("link.bin", "0"), "outside the model's directory");
    }
}
