//! Tables with many categories, whose rows are stored sparsely.

use sand_data::Examples;
use sand_net::Activation;
use sand_train::backprop::{ExampleSource, Settings, Trainer, create_initial_net};

use super::*;

/// Reports a dense sample, so that its rows are stored densely.
struct DenseSource<'a>(&'a Examples);

impl ExampleSource for DenseSource<'_> {
    fn row_count(&self) -> usize {
        self.0.row_count()
    }

    fn has_classes(&self) -> bool {
        true
    }

    fn sample_features(&self, _step: usize) -> Result<Vec<f32>, TrainError> {
        Ok(vec![1.0; self.0.width])
    }

    fn for_each_chunk(&self, consume: &mut dyn FnMut(&Examples) -> Result<(), TrainError>) -> Result<(), TrainError> {
        consume(self.0)
    }
}

#[test]
fn sparse_rows_train_to_the_same_weights_as_dense_rows() {
    let rows = (0..9000).map(|row| format!("a{},b{},{}\n", row % 301, row % 199, ["even", "odd"][row % 301 % 2]));
    let dataset = parse_table(format!("a,b,class\n{}", String::from_iter(rows)), &RoleOptions::default());
    let mut examples = TrainingSet::whole(&dataset).prepare().unwrap().1;
    examples.weights = Some((0..9000).map(|row| (row % 3) as f32).collect());
    let net = create_initial_net(&[500, 2, 2], &Activation::Tanh, &Activation::Identity, 1).unwrap();
    let train_one_epoch = |source: &dyn ExampleSource, node_count: Option<usize>| {
        let mut trainer = Trainer::new(&net, &Settings::default(), source, &Threads::ONE, &Default::default()).unwrap();
        if let Some(node_count) = node_count {
            trainer.split_layer(&Threads::new(node_count).unwrap(), &Default::default()).unwrap();
        }
        trainer.run_epoch().unwrap();
        trainer.build_net().unwrap()
    };
    let expected = train_one_epoch(&DenseSource(&examples), None);
    assert!(expected != net && train_one_epoch(&examples, None) == expected);
    assert!(train_one_epoch(&examples, Some(4)) == expected);
}
