//! Defaults, stopping, checkpoints and bad input.

use sand_driver::{BoardOptions, Isa};
use sand_net::Activation;
use sand_train::backprop::{Batch, Optimizer, Trainer, create_initial_net};
use sand_train::checkpoint::Checkpoint;
use sand_train::{ClassWeights, Family, Scores};

use super::*;

/// Every kind of net, in whole-set and in small batches.
fn list_recipes() -> Vec<Recipe> {
    let recipe =
        |net, batch| Recipe { net: Some(net), hidden: Some(vec![12]), batch: Some(batch), ..Recipe::default() };
    let nets = [Family::Mlp, Family::Rbf, Family::Kohonen];
    nets.into_iter().flat_map(|net| [recipe(net, Batch::All), recipe(net, Batch::Rows(700))]).collect()
}

#[test]
fn defaults_learn_classes_and_several_numbers() {
    for net in [Family::Mlp, Family::Rbf] {
        for (dataset, min_score) in [(generate_waveform(2000), 0.8), (generate_surfaces(600), 0.98)] {
            let trained = train(&dataset, &Recipe { net: Some(net), ..Recipe::default() }).unwrap();
            let actual = compute_score(&trained, &dataset, &trained.validation_rows);
            assert!(actual > min_score && trained.cycles > 0, "{net:?}: {actual}");
        }
    }
}

#[test]
fn the_model_has_the_weights_of_the_best_epoch() {
    let dataset = generate_waveform(300);
    let recipe = Recipe { weight_decay: Some(0.0), validation: Some(0.3), ..Recipe::default() };
    let trained = train(&dataset, &recipe).unwrap();
    let model = &trained.model;
    let rows = &trained.validation_rows;
    let examples = dataset.transform(model.preprocessor().unwrap(), rows).unwrap();
    let classes = rows.iter().map(|&row| dataset.classes().unwrap().of_row[row] as usize);
    let loss: f64 = examples.features.chunks(21).zip(classes).map(|(x, class)| -model.evaluate(x)[class].ln()).sum();

    let of_epoch = |epoch: u64| trained.curve[epoch as usize - 1].validation_loss.unwrap();
    assert_eq!(rows.len(), 90);
    assert!((loss / 90.0 - of_epoch(trained.best_epoch)).abs() < 2e-3);
    assert!(of_epoch(trained.epochs) > of_epoch(trained.best_epoch) + 0.02);
}

#[test]
fn a_table_that_is_prepared_in_chunks_gives_the_net_of_its_rows_at_once() {
    let dataset = generate_waveform(26_000);
    let class_weights = Some(ClassWeights::Given(vec![("1".into(), 3.0)]));
    let trained =
        train(&dataset, &Recipe { hidden: Some(vec![4]), epochs: Some(1), class_weights, ..Recipe::default() })
            .unwrap();

    let settings = trained.settings.unwrap();
    let mut examples = TrainingSet::whole(&dataset).prepare().unwrap().1;
    examples.weights =
        Some(dataset.classes().unwrap().of_row.iter().map(|&class| [1.0, 3.0, 1.0][class as usize]).collect());
    let first = create_initial_net(&[21, 4, 3], &Activation::Relu, &Activation::Identity, settings.seed).unwrap();
    let mut trainer = Trainer::new(&first, &settings, &examples, &Threads::ONE, &Default::default()).unwrap();
    trainer.run_epoch().unwrap();
    assert_eq!(trained.model.net(), &trainer.build_net().unwrap().into());
}

#[test]
fn the_bytes_are_the_same_on_any_boards_and_instruction_set() {
    let dataset = generate_waveform(8500);
    for recipe in list_recipes().into_iter().map(|recipe| Recipe { epochs: Some(2), ..recipe }) {
        let expected = train(&dataset, &recipe).unwrap();
        for (isa, boards) in Isa::available().zip([3, 2, 7]) {
            let context = Context { devices: BoardOptions { isa, ..Default::default() }.into(), ..Context::default() };
            let training =
                Training::new(&TrainingSet::whole(&dataset), &recipe, &Threads::new(boards).unwrap(), &context);
            let actual = training.unwrap().run().unwrap();
            assert!(actual.model.to_bytes().unwrap() == expected.model.to_bytes().unwrap(), "{isa} {recipe:?}");
            assert_eq!(actual.cycles, expected.cycles);
        }
    }
}

#[test]
fn a_run_that_is_resumed_repeatedly_ends_as_an_uninterrupted_one() {
    let dataset = generate_waveform(900);
    for recipe in list_recipes() {
        let new = || Training::new(&TrainingSet::whole(&dataset), &recipe, &Threads::ONE, &Context::default()).unwrap();
        let mut training = new();
        while let Some(point) = training.run_epoch().unwrap() {
            if point.epoch % 13 == 1 {
                let checkpoint = training.save_checkpoint();
                let checkpoint = Checkpoint::parse(&checkpoint).unwrap();
                let set = TrainingSet::whole(&dataset);
                training = Training::resume(&set, &recipe, &Threads::ONE, &Context::default(), &checkpoint).unwrap();
            }
        }
        let actual = training.run().unwrap();
        let expected = new().run().unwrap();
        assert!(actual.model.to_bytes().unwrap() == expected.model.to_bytes().unwrap(), "{recipe:?}");
        assert_eq!((actual.curve, actual.cycles), (expected.curve, expected.cycles));
    }
}

#[test]
fn a_checkpoint_that_is_damaged_or_of_another_job_is_refused() {
    let dataset = generate_waveform(100);
    let set = TrainingSet::whole(&dataset);
    let recipe = Recipe::default();
    let mut bytes = Training::new(&set, &recipe, &Threads::ONE, &Context::default()).unwrap().save_checkpoint();
    let checkpoint = Checkpoint::parse(&bytes).unwrap();
    Training::check_checkpoint(&set, &recipe, 0, &checkpoint).unwrap();
    for outcome in [
        Training::check_checkpoint(&TrainingSet::whole(&generate_waveform(101)), &recipe, 0, &checkpoint),
        Training::check_checkpoint(&set, &Recipe { hidden: Some(vec![5]), ..Recipe::default() }, 0, &checkpoint),
        Training::check_checkpoint(&set, &recipe, 1, &checkpoint),
    ] {
        assert!(matches!(outcome, Err(TrainError::CheckpointMismatch)));
    }
    bytes[500] ^= 1;
    for damaged in [&bytes[..], &bytes[..400], &[]] {
        assert!(matches!(Checkpoint::parse(damaged), Err(TrainError::Malformed(_))));
    }
}

#[test]
fn class_weights_change_which_class_wins_where_two_overlap() {
    // Everywhere one row in five is rare, so only weights can make it the answer.
    let rows = (0..500).map(|row| format!("{},{}\n", row % 2, if row % 5 == 0 { "rare" } else { "usual" }));
    let dataset = parse_table(format!("x,class\n{}", String::from_iter(rows)), &RoleOptions::default());
    let predict_rare_probability = |class_weights| {
        let recipe = Recipe { class_weights, epochs: Some(300), batch: Some(Batch::All), ..Recipe::default() };
        train(&dataset, &recipe).unwrap().model.evaluate(&[1.0])[0]
    };
    let given = ClassWeights::Given(vec![("Rare".into(), 16.0)]);
    for (weights, expected) in [(None, 0.2), (Some(ClassWeights::Balanced), 0.5), (Some(given), 0.8)] {
        assert!((predict_rare_probability(weights) - expected).abs() < 0.01);
    }
}

#[test]
fn a_single_row_class_stays_in_training_despite_constant_columns_and_missing_targets() {
    let class = |row| match row {
        0..20 => format!("lone {row}"),
        20..30 => String::new(),
        _ => format!("default_board {}", row / 100),
    };
    let rows = (0..200).map(|row| format!("{}.5,7,{}\n", row + 1000 * (row / 100), class(row)));
    let dataset = parse_table(format!("x,constant,class\n{}", String::from_iter(rows)), &RoleOptions::default());
    let trained = train(&dataset, &Recipe { validation: Some(0.5), ..Recipe::default() }).unwrap();
    assert!(trained.validation_rows.len() > 80 && trained.validation_rows.iter().all(|&row| row >= 30));
    let scores = trained.score_rows(&dataset, &trained.validation_rows, &Default::default()).unwrap();
    assert!(matches!(scores, Some(Scores::Classes { accuracy: Some(0.95..), .. })), "{scores:?}");
}

#[test]
fn a_step_size_that_is_far_too_large_is_named() {
    for (net, optimizer) in
        [(Family::Mlp, Optimizer::Sgd), (Family::Mlp, Optimizer::Adam), (Family::Rbf, Optimizer::Sgd)]
    {
        for epochs in [None, Some(5)] {
            let net = Some(net);
            let optimizer = Some(optimizer);
            let recipe = Recipe { net, optimizer, epochs, learning_rate: Some(1e3), ..Recipe::default() };
            let outcome = train(&generate_surfaces(300), &recipe).map(|trained| trained.loss);
            assert!(matches!(outcome, Err(TrainError::Diverged { learning_rate: 1e3, .. })), "{recipe:?} {outcome:?}");
        }
    }
}
