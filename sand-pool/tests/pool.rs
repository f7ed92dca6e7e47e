//! The pool delivers each result exactly once, also when workers fail or never reply.

use std::sync::{Arc, Barrier};

use sand_pool::{
    AlignedBuffer, Job, PoolError, PoolSession, RemoteWorker, ResultOrder, Round, ThreadSession, Threads, Worker,
};

const REMOTE_WORKER: RemoteWorker = RemoteWorker { id: 1, expected_latency: None };
const FAILING_TASK: usize = 100;
const PANICKING_TASK: usize = 101;
/// Tasks from this index wait at the barrier.
const FIRST_BARRIER_TASK: usize = 200;

/// Adds the task index to the first payload byte.
struct AddJob(Barrier);
struct AddWorker(Arc<AddJob>);

impl Job for AddJob {
    fn kind(&self) -> &'static str {
        "add"
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        panic!("a local pool must not serialize the job")
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(AddWorker(self)))
    }

    fn validate_result(&self, _: usize, _: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(())
    }
}

impl Worker for AddWorker {
    fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        match task {
            FAILING_TASK => return Err(PoolError::Job("injected failure".into())),
            PANICKING_TASK => panic!("injected panic"),
            FIRST_BARRIER_TASK.. => _ = self.0.0.wait(),
            _ => {}
        }
        result.assign(&[round.payload[0] + task as u8]);
        Ok(())
    }
}

fn open_session(thread_count: usize) -> ThreadSession {
    ThreadSession::new(Threads::new(thread_count).unwrap(), Arc::new(AddJob(Barrier::new(thread_count))))
}

fn create_round(byte: u8) -> Arc<Round> {
    Arc::new(Round { number: byte.into(), payload: [byte][..].into() })
}

fn run_round(session: &mut ThreadSession, byte: u8, tasks: &[usize], order: ResultOrder) -> Result<Vec<u8>, String> {
    let mut results = Vec::new();
    let outcome = session.run(&create_round(byte), tasks, order, &mut |_, result| {
        results.push(result[0]);
        Ok(())
    });
    outcome.map(|()| results).map_err(|error| error.to_string())
}

#[test]
fn results_are_delivered_in_submission_order_in_every_round() {
    let mut session = open_session(4);
    for byte in 0..200 {
        let actual = run_round(&mut session, byte, &[7, 0, 3, 9, 4], ResultOrder::Submission).unwrap();
        assert_eq!(actual, [7, 0, 3, 9, 4].map(|task| task + byte));
    }
    assert_eq!(run_round(&mut session, 0, &[], ResultOrder::Submission), Ok(vec![]));
}

#[test]
fn tasks_run_concurrently() {
    let mut actual = run_round(&mut open_session(3), 1, &[200, 201, 202], ResultOrder::Completion).unwrap();
    actual.sort();
    assert_eq!(actual, [201, 202, 203]);
}

#[test]
fn an_error_or_panic_ends_the_round_but_not_the_session() {
    let mut session = open_session(3);
    let mut run_tasks = |tasks: &[usize]| run_round(&mut session, 5, tasks, ResultOrder::Submission);
    assert_eq!(run_tasks(&[1, FAILING_TASK, PANICKING_TASK]), Err("injected failure".into()));
    assert_eq!(run_tasks(&[1, PANICKING_TASK, 2]), Err("task 101 panicked".into()));
    assert_eq!(run_tasks(&[1, 2]), Ok(vec![6, 7]));
}

#[test]
fn an_unanswered_lease_runs_locally_and_late_results_are_discarded() {
    let mut session = open_session(1);
    let queue = session.queue().clone();
    let mut unanswered = None;
    let mut actual = Vec::new();
    let mut on_result = |task, result: &AlignedBuffer| {
        actual.push(result[0]);
        if task == 0 {
            unanswered = queue.lease_task(REMOTE_WORKER);
            let answered = queue.lease_task(REMOTE_WORKER).unwrap();
            assert!(queue.complete_remote_task(answered.clone(), [77][..].into()));
            assert!(!queue.complete_remote_task(answered, [88][..].into()));
        }
        Ok(())
    };
    session.run(&create_round(10), &[0, 1, 2, 3, 4], ResultOrder::Submission, &mut on_result).unwrap();
    assert_eq!(actual, [10, 11, 77, 13, 14]);
    assert!(!queue.complete_remote_task(unanswered.unwrap(), AlignedBuffer::default()));
    assert!(queue.lease_task(REMOTE_WORKER).is_none());
}
