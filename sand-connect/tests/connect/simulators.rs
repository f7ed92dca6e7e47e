//! Run scripts: each predefined simulator learns, and training can be paused, saved and resumed.

use sand_connect::{ConnectLearner, Model, Options, Predefined, Simulator, Source, Training, limits};
use sand_data::{Dataset, ReadOptions, Reader, RoleOptions, Table, Task, Waveform};
use sand_train::{Context, Learner, Predictions, Scores, TrainingSet};

use crate::{assert_close, generate_pattern};

fn compile_simulator(name: &str) -> Simulator {
    Predefined::find(name).unwrap().compile().unwrap_or_else(|error| panic!("{error}"))
}

fn parse_dataset(csv: String, roles: RoleOptions) -> Dataset {
    let reader = Reader::from_stream("test.csv", std::io::Cursor::new(csv), &ReadOptions::default()).unwrap();
    Dataset::new(Table::load(reader, |_| {}).unwrap(), &roles).unwrap()
}

fn build_dataset(rows: impl IntoIterator<Item = (Vec<f64>, String)>, task: Task) -> Dataset {
    let rows: Vec<_> = rows.into_iter().collect();
    let header: String = (0..rows[0].0.len()).map(|column| format!("x{column},")).collect();
    let line = |(x, last): &(Vec<f64>, String)| x.iter().map(|x| format!("{x},")).collect::<String>() + last + "\n";
    parse_dataset(
        header + "target\n" + &rows.iter().map(line).collect::<String>(),
        RoleOptions { task, ..Default::default() },
    )
}

fn generate_waveforms(rows: usize) -> Dataset {
    build_dataset(
        Waveform::new(1).take(rows).map(|(x, class)| (x.map(f64::from).into(), format!("c{class}"))),
        Task::Auto,
    )
}

fn train_model(simulator: &Simulator, dataset: &Dataset) -> Model {
    let trained =
        Training::new(simulator, &TrainingSet::whole(dataset), &Options::default()).and_then(Training::finish);
    trained.unwrap_or_else(|error| panic!("{error}"))
}

fn apply_model(model: &mut Model, features: &[f32]) -> Vec<Vec<f64>> {
    let mut results = Vec::new();
    model.apply(features, |result| results.push(result.to_vec())).unwrap();
    results
}

/// The accuracy or R² on the last third of the rows, of a learner that was rebuilt from its description.
fn compute_held_out_score(name: &str, dataset: &Dataset) -> f64 {
    let (training_rows, held_out_rows) = dataset.rows().split_at(dataset.rows().len() * 2 / 3);
    let learner = ConnectLearner::from_description(
        &ConnectLearner::new(compile_simulator(name), limits::DEFAULT_STEP_LIMIT).unwrap().description(),
    );
    let mut predictor =
        learner.unwrap().learn(&TrainingSet::new(dataset, training_rows.to_vec()), &Context::default()).unwrap();
    Scores::of(dataset, held_out_rows, &Predictions::of(&mut *predictor, dataset, held_out_rows).unwrap())
        .headline()
        .unwrap()
}

#[test]
fn the_classifiers_come_near_the_bayes_rate_of_86_percent_on_waveforms() {
    let dataset = generate_waveforms(1500);
    for name in ["backprop", "rbf", "lvq"] {
        let accuracy = compute_held_out_score(name, &dataset);
        assert!(accuracy > 0.8, "{name}: {accuracy}");
    }
}

#[test]
fn the_classifiers_learn_classes_that_are_not_linearly_separable() {
    let quadrants = (0..600).map(|n| generate_pattern(2, n)).map(|x| (x.clone(), format!("c{}", x[0] * x[1] > 0.0)));
    let dataset = build_dataset(quadrants, Task::Auto);
    for name in ["backprop", "rbf", "lvq"] {
        let accuracy = compute_held_out_score(name, &dataset);
        assert!(accuracy > 0.88, "{name}: {accuracy}");
    }
}

#[test]
fn backpropagation_and_rbf_fit_a_curved_surface() {
    let surface =
        (0..600).map(|n| generate_pattern(2, n)).map(|x| (x.clone(), (500.0 + 40.0 * x[0] * x[1]).to_string()));
    let dataset = build_dataset(surface, Task::Regress);
    for name in ["backprop", "rbf"] {
        let r2 = compute_held_out_score(name, &dataset);
        assert!(r2 > 0.95, "{name}: {r2}");
    }
}

#[test]
fn a_map_of_one_row_orders_itself_along_a_line() {
    let mut simulator = compile_simulator("kohonen");
    simulator.assign("height = 1").unwrap();
    let line = build_dataset((0..300).map(|n| (vec![f64::from(n * 7 % 300) / 3.0], "a".into())), Task::Unsupervised);
    let centres = train_model(&simulator, &line).network().array("Map.I.centre").unwrap().values;
    assert!(centres.is_sorted() || centres.iter().rev().is_sorted(), "{centres:?}");
    assert!((centres[0] - centres[7]).abs() > 2.5, "{centres:?}");
}

#[test]
fn the_hopfield_net_repairs_damaged_patterns() {
    let stored: Vec<Vec<f64>> =
        (0..3).map(|n| generate_pattern(64, n).into_iter().map(f64::signum).collect()).collect();
    let mut model = train_model(
        &compile_simulator("hopfield"),
        &build_dataset(stored.iter().map(|x| (x.clone(), "a".into())), Task::Unsupervised),
    );
    let flipped =
        |x: &Vec<f64>| x.iter().enumerate().map(|(k, &x)| if k % 8 == 0 { -x } else { x } as f32).collect::<Vec<_>>();
    assert_eq!(apply_model(&mut model, &stored.iter().flat_map(flipped).collect::<Vec<_>>()), stored);
}

#[test]
fn ojas_rule_finds_the_first_principal_component() {
    let cloud = (0..400).map(|n| generate_pattern(3, n)).map(|x| (vec![x[0], 0.2 * x[1] - x[0], x[2]], "a".into()));
    let w = train_model(&compile_simulator("oja"), &build_dataset(cloud, Task::Unsupervised))
        .network()
        .array("Out.I.w")
        .unwrap()
        .values;
    let oriented: Vec<f64> = w.iter().map(|weight| weight * w[0].signum()).collect();
    assert_close(&oriented, &[0.5_f64.sqrt(), -(0.5_f64.sqrt()), 0.0], 0.1, "");
}

#[test]
fn pausing_and_inspecting_do_not_change_the_result() {
    let simulator = compile_simulator("rbf");
    let dataset = generate_waveforms(60);
    let mut training = Training::new(&simulator, &TrainingSet::whole(&dataset), &Options::default()).unwrap();
    while !training.is_finished() {
        training.model().network().array("Hid.I.x").unwrap();
        training.step(17).unwrap();
    }
    assert_eq!((training.progress().epochs, training.progress().done), (40, 30 + 1000 + 1 + 40 * 60));
    assert_eq!(training.model().save(), train_model(&simulator, &dataset).save());
}

#[test]
fn a_saved_model_keeps_its_parameters_and_resumes_without_initialising_again() {
    let mut configured = compile_simulator("lvq");
    let dataset = generate_waveforms(60);
    configured.set("rate", 0.0).unwrap();
    let mut first = train_model(&configured, &dataset);
    let loaded = Model::load(&compile_simulator("lvq"), &first.save(), &Options::default()).unwrap();
    let mut second = Training::resume(loaded, &TrainingSet::whole(&dataset), 99).unwrap().finish().unwrap();
    assert_eq!(second.network().array("Book.I.centre").unwrap(), first.network().array("Book.I.centre").unwrap());
}

#[test]
fn a_script_passes_named_columns_and_presents_rows_by_their_weight() {
    let source = Source::new("sum.connect", "network Sum is var total : array[3] of real; end;");
    let script = "raw inputs; columns some = \"colour\", \"A\"; create Sum;
        phase Add for 2 epochs do total := total + some; end; apply total gives values;";
    let simulator = Simulator::compile(source, Source::new("sum.run", script)).unwrap();
    let roles = RoleOptions { task: Task::Unsupervised, weight: Some("w".into()), ..Default::default() };
    let dataset = parse_dataset(
        "a,colour,b,w\n1.5,red,0.5,1\n10.5,blue,0.25,0.5\n10.5,blue,0.75,0.5\n100.5,red,0.1,2\n".into(),
        roles,
    );
    assert_eq!(train_model(&simulator, &dataset).network().get("total").unwrap(), [2.0, 6.0, 426.0].into());
}

#[test]
fn a_net_that_has_diverged_gives_an_error_and_no_prediction() {
    let mut simulator = compile_simulator("backprop");
    simulator.set("rate", 1e6).unwrap();
    assert!(
        train_model(&simulator, &generate_waveforms(60))
            .predict(&[0.0; 21])
            .unwrap_err()
            .to_string()
            .contains("smaller learning rate")
    );
}

#[test]
fn a_saved_model_refuses_to_change_its_constructor_parameters() {
    let saved = train_model(&compile_simulator("backprop"), &generate_waveforms(20)).save();
    let load = |assignment| {
        let mut configured = compile_simulator("backprop");
        configured.assign(assignment).unwrap();
        Model::load(&configured, &saved, &Options::default()).map(drop)
    };
    assert!(load("hidden=3").unwrap_err().to_string().contains("created with hidden=24"));
    load("hidden=24").and(load("rate=0.1")).unwrap();
}
