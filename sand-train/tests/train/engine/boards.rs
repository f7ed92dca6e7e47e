//! The result is the same bits on any boards, on any vector path, and after a resume.

use std::sync::Arc;

use proptest::prelude::*;
use sand_driver::{BoardConfig, BoardOptions, Engine, Isa};
use sand_train::backprop::{Batch, JOB_KIND, Optimizer, Settings, Trainer, job_from_setup};
use sand_train::pool::{
    AlignedBuffer, Job, Pool, PoolError, PoolSession, ResultHandler, ResultOrder, Round, Threads, Worker,
};

use super::problem::{Problem, ProblemSpec, create_seeded_config, generate_specs, train_and_get_bits};

fn train_on_pool(problem: &Problem, pool: &dyn Pool, board: BoardOptions) -> Vec<u64> {
    train_and_get_bits(
        &mut Trainer::new(&problem.net, &problem.settings, &problem.examples, pool, &board.into()).unwrap(),
        2,
    )
}

/// Simulates another host: it has only the job's bytes, and runs the tasks last to first.
struct RemotePool;
struct RemoteSession(Box<dyn Worker>);

impl Pool for RemotePool {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        let setup = job.encode_setup()?;
        let options = sand_driver::DeviceFactory::default();
        assert_eq!(job.kind(), JOB_KIND);
        for length in [0, 20, setup.len() - 1, setup.len() - 4] {
            assert!(job_from_setup(&setup[..length], &options).is_err());
        }
        assert!(job.validate_result(0, &AlignedBuffer::from(&[0; 128][..])).is_err());
        Ok(Box::new(RemoteSession(job_from_setup(&setup, &options)?.create_worker()?)))
    }
}

impl PoolSession for RemoteSession {
    fn run(
        &mut self,
        round: &Arc<Round>,
        tasks: &[usize],
        _: ResultOrder,
        receive: &mut ResultHandler,
    ) -> Result<(), PoolError> {
        let mut results = vec![AlignedBuffer::default(); tasks.len()];
        // What a damaged message might hold must neither panic nor affect later results.
        let length = round.payload.len();
        for (bytes, task) in [(vec![], 0), (vec![0xff; length], 0), (round.payload.to_vec(), tasks.len())] {
            assert!(self.0.run(&Round { number: 0, payload: bytes[..].into() }, task, &mut results[0]).is_err());
        }
        let mut noise = round.payload.clone();
        noise[..4096].iter_mut().enumerate().for_each(|(index, byte)| *byte = (index * index / 7) as u8);
        self.0.run(&Round { number: 0, payload: noise }, 0, &mut results[0])?;

        for &task in tasks.iter().rev() {
            self.0.run(round, task, &mut results[task])?;
        }
        tasks.iter().try_for_each(|&task| receive(task, &results[task]))
    }

    fn remote_worker_count(&self) -> usize {
        1
    }
}

#[test]
fn uneven_shards_give_the_same_bits_on_any_number_of_boards_and_on_another_host() {
    let rules = [Optimizer::Adam, Optimizer::Parker];
    for (optimizer, batch) in rules.into_iter().flat_map(|rule| [(rule, Batch::All), (rule, Batch::Rows(1100))]) {
        let mut problem = ProblemSpec::relu_classifier(&[60, 120, 7], 2777).build();
        problem.settings = Settings { optimizer, batch, ..problem.settings };
        let board = BoardOptions::default();
        let expected = train_and_get_bits(&mut problem.create_trainer(), 2);
        for boards in [2, 3, 16] {
            assert!(train_on_pool(&problem, &Threads::new(boards).unwrap(), board) == expected, "{boards} boards");
        }
        assert!(train_on_pool(&problem, &RemotePool, board) == expected);
    }
}

#[test]
fn more_boards_than_rows_give_the_same_bits() {
    let problem = ProblemSpec::relu_classifier(&[4, 5, 2], 3).build();
    assert_eq!(
        train_on_pool(&problem, &Threads::new(8).unwrap(), BoardOptions::default()),
        train_and_get_bits(&mut problem.create_trainer(), 2)
    );
}

#[test]
fn fewer_chips_and_small_memories_change_only_the_cycles() {
    let problem = ProblemSpec::relu_classifier(&[40, 50, 3], 100).build();
    let config = BoardConfig {
        weight_words: 256,
        activity_words: 256,
        control_words: 256,
        wide_entries: 256,
        ..BoardConfig::with_chips(1)
    };
    let mut small = train_on_pool(&problem, &Threads::ONE, BoardOptions { config, ..BoardOptions::default() });
    let mut large = train_and_get_bits(&mut problem.create_trainer(), 2);
    // Each PE makes at most one product a cycle.
    assert!(small.pop().unwrap() >= 2 * 100 * (40 * 50 + 50 * 3) / 4);
    assert!(large.pop().unwrap() < 2 * 100 * (40 * 50 + 50 * 3) / 8);
    assert!(small == large);
}

fn generate_cases(spec: impl Strategy<Value = ProblemSpec>) -> impl Strategy<Value = (ProblemSpec, Optimizer, usize)> {
    (
        spec,
        prop::sample::select(vec![Optimizer::Sgd, Optimizer::Adam, Optimizer::Rprop, Optimizer::Parker]),
        1..400usize,
    )
}

fn build_problem((spec, optimizer, batch): (ProblemSpec, Optimizer, usize)) -> Problem {
    let problem = spec.build();
    let settings =
        Settings { optimizer, batch: Batch::Rows(batch), weight_decay: 1e-3, learning_rate: 0.005, ..problem.settings };
    Problem { settings, ..problem }
}

proptest! {
    #![proptest_config(create_seeded_config(32))]

    #[test]
    fn every_vector_path_and_the_cycle_engine_give_the_same_bits(case in generate_cases(generate_specs(1..50, 1..400))) {
        let problem = build_problem(case);
        let default_board = BoardOptions::default();
        let expected = train_on_pool(&problem, &Threads::ONE, BoardOptions { engine: Engine::Cycle, ..default_board });
        for isa in Isa::available() {
            let actual = train_on_pool(&problem, &Threads::ONE, BoardOptions { isa, ..default_board });
            prop_assert!(actual == expected, "{isa}");
        }
    }

    #[test]
    fn a_resumed_run_ends_in_the_same_bits(case in generate_cases(generate_specs(1..50, 1..400))) {
        let problem = build_problem(case);
        let mut unbroken = problem.create_trainer();
        let mut resumed = problem.create_trainer();
        train_and_get_bits(&mut unbroken, 3);
        unbroken.set_learning_rate(0.002).unwrap();
        resumed.restore_state(&unbroken.save_state()).unwrap();
        prop_assert!(train_and_get_bits(&mut unbroken, 2) == train_and_get_bits(&mut resumed, 2));
        prop_assert_eq!(resumed.epoch_count(), 5);
    }
}

#[test]
fn saved_weights_are_restored_and_damaged_bytes_change_nothing() {
    let mut trainer = ProblemSpec::relu_classifier(&[5, 9, 3], 40).build().create_trainer();
    let rows = trainer.training_rows();
    let net = trainer.build_net().unwrap();
    let loss = trainer.compute_loss(&rows).unwrap();
    let snapshot = trainer.save_weights();
    trainer.run_epoch().unwrap();
    assert_ne!(trainer.build_net().unwrap(), net);
    trainer.restore_weights(&snapshot).unwrap();

    let state = trainer.save_state();
    let length = snapshot.len();
    assert!(trainer.restore_weights(&vec![0xff; length]).is_err());
    assert!(trainer.restore_weights(&vec![0; length - 64]).is_err());
    assert!(
        trainer.restore_state(&state[..state.len() - 1]).is_err()
            && trainer.restore_state(&vec![0; state.len()]).is_err()
    );
    assert_eq!((trainer.build_net().unwrap(), trainer.compute_loss(&rows).unwrap()), (net, loss));
}
