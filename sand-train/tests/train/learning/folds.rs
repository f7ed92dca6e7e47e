//! Cross-validation, mostly with a learner whose answers can be worked out by hand.

use std::sync::{Arc, Mutex};

use sand_data::{Encoding, Preprocessor};
use sand_train::checkpoint::Checkpoint;
use sand_train::cv::{CrossValidation, HeldOutFold, Plan, Ranking, TableSource, rebuild};
use sand_train::pool::{Job, Pool, PoolError, PoolSession};
use sand_train::{Description, Learner, Predictor, Scores};

use super::*;

/// Predicts the mean of its rows' targets, and records its training sets.
#[derive(Default)]
struct RecordingLearner(Mutex<Vec<(Vec<usize>, Preprocessor)>>);
struct MeanPredictor(Preprocessor);

impl Learner for RecordingLearner {
    fn description(&self) -> Description {
        Description::new("mean", &())
    }

    fn learn(&self, set: &TrainingSet, _: &Context) -> Result<Box<dyn Predictor>, TrainError> {
        let (preprocessor, _) = set.prepare()?;
        self.0.lock().unwrap().push((set.rows().to_vec(), preprocessor.clone()));
        Ok(Box::new(MeanPredictor(preprocessor)))
    }
}

impl Predictor for MeanPredictor {
    fn preprocessor(&self) -> &Preprocessor {
        &self.0
    }

    fn predict(&mut self, features: &[f32]) -> Result<Targets, TrainError> {
        Ok(Targets::Values(vec![0.0; features.len() / self.0.width()]))
    }
}

fn create_folds(dataset: Dataset, learners: Vec<Arc<dyn Learner>>, folds: usize, repeats: usize) -> CrossValidation {
    CrossValidation::new(Arc::new(dataset), None, learners, Plan { folds, repeats }, &Context::default()).unwrap()
}

fn run_folds(mut folds: CrossValidation, pool: &dyn Pool) -> CrossValidation {
    folds.run(pool, |_| Ok(())).unwrap();
    folds
}

fn create_mlp_learner(hidden: &[usize]) -> Arc<dyn Learner> {
    Arc::new(Recipe { hidden: Some(hidden.to_vec()), ..Recipe::default() })
}

#[test]
fn nothing_of_a_held_out_row_reaches_its_folds_preprocessing() {
    let csv = "x,colour,y\n1.5,red,1.5\n2.5,red,2.5\n3.5,red,3.5\n1000.5,blue,10.5\n";
    let recorder = Arc::new(RecordingLearner::default());
    let done = run_folds(
        create_folds(parse_table(csv.into(), &RoleOptions::default()), vec![recorder.clone()], 4, 1),
        &Threads::ONE,
    );

    let shown = recorder.0.lock().unwrap();
    let (_, fitted) = shown.iter().find(|(rows, _)| rows == &[0, 1, 2]).unwrap();
    assert!(matches!(fitted.inputs[0].encoding, Encoding::Numeric { offset: 2.5, fill: Some(2.5), scale: ..1.0, .. }));
    assert_eq!(fitted.inputs[1].encoding.width(), 1);
    for HeldOutFold { rows, predictions, .. } in done.list_folds(0) {
        assert!((predictions.values[0] - (18.0 - [1.5, 2.5, 3.5, 10.5][rows[0]]) / 3.0).abs() < 1e-9);
    }
    // Leaving one of n rows out makes each error n / (n - 1) times its deviation from the mean.
    let Scores::Numbers { mean, .. } = done.summary(0).scores else { panic!("the target holds numbers") };
    assert!((mean.r2.unwrap() - (1.0 - 16.0 / 9.0)).abs() < 1e-9 && (mean.mae.unwrap() - 4.0).abs() < 1e-9);
}

#[test]
fn classes_that_are_noise_are_not_predicted() {
    let rows: Vec<_> = Waveform::new(1).take(200).map(|(row, _)| row).collect();
    let noise = dataset_from_arrays(21, rows.as_flattened(), &Targets::Classes([0, 1].repeat(100))).unwrap();
    let overfitting = Recipe { epochs: Some(150), weight_decay: Some(0.0), ..Recipe::default() };
    assert!(compute_score(&train(&noise, &overfitting).unwrap(), &noise, noise.rows()) > 0.99);
    let done = run_folds(create_folds(noise, vec![Arc::new(overfitting)], 4, 1), &Threads::ONE);
    assert!(done.summary(0).scores.headline() < Some(0.62));
}

#[test]
fn each_repeat_holds_every_row_out_once_in_other_folds() {
    let done = run_folds(create_folds(generate_surfaces(23), vec![create_mlp_learner(&[2])], 5, 2), &Threads::ONE);
    let list_rows =
        |repeat| done.list_folds(0).filter(|fold| fold.repeat == repeat).flat_map(|fold| fold.rows).collect::<Vec<_>>();
    assert_ne!(list_rows(0), list_rows(1));
    for mut rows in [list_rows(0), list_rows(1)] {
        rows.sort_unstable();
        assert_eq!(rows, Vec::from_iter(0..23));
    }
    assert_eq!(done.fold_sizes(), [5, 5, 5, 4, 4]);
}

#[test]
fn a_net_beats_a_line_on_a_curved_surface_but_not_itself() {
    let done = run_folds(
        create_folds(
            generate_surfaces(300),
            vec![create_mlp_learner(&[]), create_mlp_learner(&[24]), create_mlp_learner(&[24])],
            5,
            1,
        ),
        &Threads::default(),
    );
    let Ranking { order, comparisons: pairs } = done.rank_learners(&[0, 1, 2].map(|learner| done.summary(learner)));
    assert_eq!(order, [1, 2, 0]);
    let outcomes: Vec<_> = pairs.iter().map(|pair| (pair.better, pair.worse, pair.significant)).collect();
    assert_eq!(outcomes, [(1, 2, false), (1, 0, true), (2, 0, true)]);
}

#[test]
fn finished_folds_survive_an_interruption_and_threads_change_nothing() {
    let new = || create_folds(generate_waveform(200), vec![create_mlp_learner(&[6])], 6, 1);
    let mut first = new();
    let mut second = new();
    let mut later_folds = 0;
    let outcome =
        first.run(
            &Threads::ONE,
            |folds| if folds.count_finished_tasks() == 2 { Err(TrainError::Interrupted) } else { Ok(()) },
        );
    assert!(matches!(outcome, Err(TrainError::Interrupted)));
    second.resume(&Checkpoint::parse(&first.save_checkpoint()).unwrap()).unwrap();
    let count = |_: &CrossValidation| {
        later_folds += 1;
        Ok(())
    };
    second.run(&Threads::new(3).unwrap(), count).unwrap();
    assert_eq!((later_folds, second.summary(0)), (4, run_folds(new(), &Threads::ONE).summary(0)));
    assert!(
        create_folds(generate_waveform(200), vec![create_mlp_learner(&[7])], 6, 1)
            .resume(&Checkpoint::parse(&first.save_checkpoint()).unwrap())
            .is_err()
    );
}

/// Runs only what it can rebuild from a job's bytes, as another host must.
struct RemotePool;

impl Pool for RemotePool {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        let recipe = |description: &Description| Ok(Arc::new(description.settings::<Recipe>()?) as Arc<dyn Learner>);
        Threads::ONE.open(match job.kind() {
            sand_train::cv::JOB_KIND => {
                rebuild(&job.encode_setup()?, &Context { seed: 99, ..Context::default() }, &recipe)?
            }
            _ => sand_train::distance::rebuild(&job.encode_setup()?, &Default::default())?,
        })
    }
}

#[test]
fn jobs_that_are_rebuilt_from_their_bytes_give_the_same_results() {
    let directory = tempfile::tempdir().unwrap();
    let roles = RoleOptions { target: vec!["y".into()], weight: Some("w".into()), ..RoleOptions::default() };
    let source = TableSource { path: directory.path().join("table.csv"), roles, ..TableSource::default() };
    let rows = String::from_iter(sample_unit_square(60).iter().map(|[a, b]| format!("{},{a},{}\n", a * a, b + 1.0)));
    std::fs::write(&source.path, format!("y,x,w\n{rows}")).unwrap();
    let dataset = Arc::new(source.open(|_| {}).unwrap());
    let context = Context::default();
    let new = || {
        CrossValidation::new(
            dataset.clone(),
            Some(source.clone()),
            vec![create_mlp_learner(&[4])],
            Plan::default(),
            &context,
        )
    };
    assert_eq!(run_folds(new().unwrap(), &RemotePool).summary(0), run_folds(new().unwrap(), &Threads::ONE).summary(0));

    let rbf = Recipe { net: Some(sand_train::Family::Rbf), epochs: Some(3), ..Recipe::default() };
    let remote = Training::new(&TrainingSet::whole(&dataset), &rbf, &RemotePool, &context).unwrap().run().unwrap();
    assert_eq!(remote.model, train(&dataset, &rbf).unwrap().model);

    // The loaded columns are sent, so the file is not read again.
    std::fs::remove_file(&source.path).unwrap();
    assert_eq!(run_folds(new().unwrap(), &RemotePool).summary(0), run_folds(new().unwrap(), &Threads::ONE).summary(0));
}
