//! What graphs become. The Python tests compare many more operators with ONNX Runtime.

use sand_data::Encoding;
use sand_model::{Model, Stage};
use sand_net::{Mlp, Net, Standardiser};

use crate::assert_close;
use crate::graphs::Graph;
use crate::proto::{TensorProto, data_type};
use crate::samples::{self, generate_numbers, to_strings};

fn get_mlp(model: &Model) -> &Mlp {
    let Net::Mlp(mlp) = model.net() else { panic!("a graph becomes an MLP") };
    mlp
}

fn list_activations(model: &Model) -> Vec<String> {
    get_mlp(model).layers().iter().map(|layer| layer.activation().name()).collect()
}

#[test]
fn gemm_follows_all_its_attributes() {
    let graph = Graph::from_nodes(&["t = Transpose x", "y = Gemm t w b transA=1 transB=1 alpha=2.0 beta=0.5"]);
    assert_eq!(graph.import().unwrap().evaluate(&[1.0, 1.0]), [11.0, 24.0]);
}

#[test]
fn a_scaler_in_front_becomes_the_standardiser() {
    let model = Graph::from_nodes(&["s = Scaler x offset=1e6,3.0 scale=0.5,0.1", "y = MatMul s w"]).import().unwrap();
    assert_eq!(get_mlp(&model).standardiser(), Some(&Standardiser { offsets: vec![1e6, 3.0], scales: vec![0.5, 0.1] }));
    assert_eq!(get_mlp(&model).layers()[0].weights().values(), [1.0, 3.0, 2.0, 4.0]);
}

#[test]
fn an_offset_that_f32_cannot_hold_loses_nothing() {
    let graph = Graph::from_nodes(&["s = Mul x three", "t = Sub s far", "y = MatMul t w"]);
    let model = graph.with_tensor("three", &[], &[3.0]).with_tensor("far", &[], &[1e7]).import().unwrap();
    assert_close(&model.evaluate(&[3_333_334.0, 3_333_333.0]), &[-1.0, 0.0]);
}

#[test]
fn batch_normalisation_folds_into_the_layer_on_either_side_of_an_activation() {
    let normalise = |from: &str, to: &str| format!("{to} = BatchNormalization {from} b b b variance epsilon=1.0");
    let nodes = ["z = MatMul x w", &normalise("z", "n"), "r = Relu n", &normalise("r", "m"), "y = MatMul m w"];
    let model = Graph::from_nodes(&nodes).with_tensor("variance", &[2], &[99.0, 99.0]).import().unwrap();
    // The normalisation is (v, 2v - 20): (4, 6) becomes (4, -8), (4, 0) and (4, -20).
    assert_close(&model.evaluate(&[1.0, 1.0]), &[-56.0, -72.0]);
    assert_eq!(list_activations(&model), ["relu", "identity"]);
}

#[test]
fn an_activation_written_as_several_nodes_is_one_named_function() {
    let nodes = ["z = Gemm x w same", "s = Sigmoid z", "y = Mul z s"];
    let model = Graph::from_nodes(&nodes).with_tensor("same", &[2], &[1.0, 1.0]).import().unwrap();
    assert_eq!(
        (list_activations(&model), get_mlp(&model).layers()[0].biases()),
        (to_strings(&["silu"]), &[1.0, 1.0][..])
    );
}

#[test]
fn a_final_scaling_is_left_to_the_host() {
    let model = Graph::from_nodes(&["z = Gemm x w b", "s = Mul z b", "y = Add s b"]).import().unwrap();
    assert_eq!(model.net().evaluate(&[1.0, 0.0]), [11.0, 22.0]);
    assert_eq!(model.head().stages(), [Stage::affine([(10.0, 10.0), (20.0, 20.0)])]);
}

#[test]
fn a_binary_classifier_is_widened_only_where_the_graph_widens_it() {
    let graph = |output| {
        let tail = ["q = Sub one p", "y = Concat q p axis=1", "i = ArgMax y axis=1", "label = Gather b i"];
        let nodes = [&["z = MatMul x v", "p = Sigmoid z"], &tail[..]].concat();
        Graph::from_nodes(&nodes)
            .with_tensor("v", &[2, 1], &[1.0, 0.0])
            .with_tensor("one", &[], &[1.0])
            .with_outputs(&["label", output])
    };
    let wide = graph("y").import().unwrap();
    let narrow = graph("p").import().unwrap();
    assert_close(&wide.evaluate(&[3_f32.ln(), 0.0]), &[0.25, 0.75]);
    assert_close(&narrow.evaluate(&[3_f32.ln(), 0.0]), &[0.75]);
    assert_eq!([wide.label(&[0.4]), narrow.label(&[0.6])], [Some("10"), Some("20")]);
}

#[test]
fn a_linear_classifier_decides_before_its_probabilities_saturate() {
    let node =
        "label y = LinearClassifier x coefficients=1.0,0.0,0.0,1.0 classlabels_strings='a,'b post_transform='LOGISTIC";
    let model = Graph::from_nodes(&[node]).with_outputs(&["label", "y"]).import().unwrap();
    assert_eq!(model.evaluate(&[50.0, 60.0]), [1.0, 1.0]);
    assert_eq!(model.label(&model.net().evaluate(&[50.0, 60.0])), Some("b"));
}

#[test]
fn an_imputer_fills_missing_inputs() {
    let nodes = ["f = Imputer x imputed_value_floats=5.0,7.0 replaced_value_float=NaN", "y = MatMul f w"];
    let model = Graph::from_nodes(&nodes).import().unwrap();
    let mut rows = [1.0, f32::NAN, f32::NAN, 2.0];
    model.fill_missing(&mut rows);
    assert_eq!(rows, [1.0, 7.0, 5.0, 2.0]);
}

#[test]
fn an_encoded_text_input_becomes_a_nominal_column() {
    let nodes = [
        "h = OneHotEncoder coat cats_strings='long,'short",
        "f = Flatten h",
        "c = Concat f x axis=1",
        "y = MatMul c v",
    ];
    let graph = Graph::new(&[0, 1], &nodes).with_input("coat", data_type::STRING, &[0, 1]);
    let graph = graph.with_input("unused", data_type::STRING, &[0, 1]);
    let model = graph.with_tensor("v", &[3], &[100.0, 10.0, 1.0]).import().unwrap();
    let coat = &model.preprocessor().unwrap().inputs[1];
    assert_eq!(
        (&*coat.name, &coat.encoding),
        ("coat", &Encoding::Nominal { categories: to_strings(&["long", "short"]), fill: None })
    );
    assert_eq!(model.evaluate(&[7.0, 0.0, 1.0]), [17.0]);
}

#[test]
fn the_batch_may_be_free_fixed_or_absent() {
    for shape in [&[0, 2][..], &[32, 2], &[2], &[0, 0], &[1, 0], &[1, 1, 2]] {
        assert_eq!(Graph::new(shape, &["y = MatMul x w"]).import().unwrap().evaluate(&[1.0, 1.0]), [4.0, 6.0]);
    }
    assert_eq!(Graph::new(&[2, 1], &["y = MatMul w x"]).import().unwrap().evaluate(&[1.0, 1.0]), [3.0, 7.0]);
}

#[test]
fn old_opsets_keep_their_own_meanings() {
    let nodes = ["s = Add x b broadcast=1 axis=1", "r = Reshape s shape=0,-1", "z = MatMul r v", "y = Clip z max=50.0"];
    let model = Graph::new(&[0, 2, 2], &nodes).with_opset(4).with_tensor(
        "v",
        &[4, 2],
        &[0.0, 9.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    );
    assert_eq!(model.import().unwrap().evaluate(&[0.0; 4]), [10.0, 50.0]);
}

#[test]
fn float16_is_read_from_either_field() {
    let half = TensorProto { dims: vec![2], data_type: data_type::FLOAT16, ..Default::default() };
    let as_words = TensorProto { int32_data: vec![0x3c00, 0xc000], ..half.clone() };
    for tensor in [as_words, TensorProto { raw_data: vec![0x00, 0x3c, 0x00, 0xc0], ..half }] {
        assert_eq!(
            Graph::from_nodes(&["y = MatMul x v"])
                .with_initializer("v", tensor)
                .import()
                .unwrap()
                .evaluate(&[5.0, 1.0]),
            [3.0]
        );
    }
}

#[test]
fn nodes_may_be_unsorted_or_unused() {
    let model = Graph::from_nodes(&["y = Relu z", "spare = Conv x w", "z = MatMul x w"]).import().unwrap();
    assert_eq!(model.evaluate(&[-3.5, 1.5]), [1.0, 0.0]);
}

#[test]
fn an_output_that_is_left_out_gets_a_note() {
    let model = Graph::from_nodes(&["z = MatMul x w", "y = Softmax z"]).with_outputs(&["z", "y"]).import().unwrap();
    assert_eq!(model.notes(), [r#"of the outputs ["z", "y"], only "y" is given"#]);
}

#[test]
fn an_exported_mlp_imports_with_the_same_results_and_names() {
    for (name, model) in samples::build_all().into_iter().filter(|(_, model)| matches!(model.net(), Net::Mlp(_))) {
        let reimported = Model::from_bytes(&model.to_onnx()).unwrap();
        let names = |model: &Model| format!("{:?}", (model.preprocessor(), model.labels(), model.fills()));
        assert_eq!(names(&reimported), names(&model), "{name}");
        for pattern in generate_numbers(9, 40 * model.input_count()).chunks(model.input_count()) {
            assert_close(&reimported.evaluate(pattern), &model.evaluate(pattern));
            assert_eq!(
                reimported.label(&reimported.net().evaluate(pattern)),
                model.label(&model.net().evaluate(pattern))
            );
        }
    }
}
