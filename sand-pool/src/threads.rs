//! The local pool: one worker on each thread.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use crate::MAX_THREADS;
use crate::error::PoolError;
use crate::group::{ThreadGroup, WorkerGroup};
use crate::job::{Job, ResultOrder, Round, Worker, run_task};
use crate::pool::{Pool, PoolSession, ResultHandler};
use crate::queue::TaskQueue;

/// A pool of threads in this process. The calling thread is one of them; the others are spawned on demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads(usize);

impl Threads {
    /// The calling thread alone.
    pub const ONE: Self = Self(1);

    /// A pool of at most `count` threads.
    ///
    /// # Errors
    /// [`PoolError::ThreadCount`] unless `count` is from 1 to [`MAX_THREADS`].
    pub fn new(count: usize) -> Result<Self, PoolError> {
        if (1..=MAX_THREADS).contains(&count) { Ok(Self(count)) } else { Err(PoolError::ThreadCount(count)) }
    }

    /// The maximum number of threads that a session uses.
    pub fn count(self) -> usize {
        self.0
    }
}

impl Default for Threads {
    /// One thread for each core that this process may use.
    fn default() -> Self {
        Self(thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS))
    }
}

impl Pool for Threads {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        Ok(Box::new(ThreadSession::new(*self, job)))
    }

    fn max_node_count(&self) -> usize {
        self.0
    }

    fn open_group(&self, job: Arc<dyn Job>, node_count: usize) -> Result<Box<dyn WorkerGroup>, PoolError> {
        Ok(Box::new(ThreadGroup::new(job, node_count)?))
    }
}

/// The state with which one thread runs a session's tasks.
struct Executor {
    job: Arc<dyn Job>,
    queue: Arc<TaskQueue>,
    worker: Option<Box<dyn Worker>>,
}

impl Executor {
    /// Runs one task. Returns `false` if none is available.
    fn run_next_task(&mut self) -> bool {
        let Some((assignment, mut result)) = self.queue.take_local_task() else { return false };
        let start = Instant::now();
        let outcome = run_task(&self.job, &mut self.worker, &assignment.round, assignment.task, &mut result);
        self.queue.complete_local_task(assignment, outcome.map(|()| result), start.elapsed());
        true
    }

    fn run_until_closed(mut self) {
        loop {
            let revision = self.queue.revision();
            if !self.run_next_task() && !self.queue.wait_for_change(revision) {
                break;
            }
        }
    }
}

/// A job that is open on [`Threads`].
pub struct ThreadSession {
    /// The executor of the calling thread.
    executor: Executor,
    threads: Threads,
    running_thread_count: usize,
}

impl ThreadSession {
    /// Opens `job` without spawning a thread.
    pub fn new(threads: Threads, job: Arc<dyn Job>) -> Self {
        let queue = Arc::new(TaskQueue::new(threads.count()));
        Self { executor: Executor { job, queue, worker: None }, threads, running_thread_count: 1 }
    }

    /// The queue from which a network pool leases tasks to remote workers.
    pub fn queue(&self) -> &Arc<TaskQueue> {
        &self.executor.queue
    }

    /// Like [`PoolSession::run`], and calls `on_start` as soon as `tasks` are in the queue.
    ///
    /// # Errors
    /// Those of [`PoolSession::run`].
    pub fn run_with_start_hook(
        &mut self,
        round: &Arc<Round>,
        tasks: &[usize],
        order: ResultOrder,
        on_start: impl FnOnce(),
        on_result: &mut ResultHandler,
    ) -> Result<(), PoolError> {
        self.queue().start_round(round, tasks, order);
        on_start();
        // If a thread cannot be spawned, the running ones execute its tasks.
        while self.running_thread_count < self.threads.count().min(tasks.len()) && self.spawn_thread().is_ok() {
            self.running_thread_count += 1;
        }
        let outcome = self.collect_results(tasks.len(), on_result);
        self.queue().end_round();
        outcome
    }

    fn spawn_thread(&self) -> std::io::Result<()> {
        let executor = Executor { job: self.executor.job.clone(), queue: self.queue().clone(), worker: None };
        thread::Builder::new().name("sand board".into()).spawn(|| executor.run_until_closed()).map(drop)
    }

    fn collect_results(&mut self, mut remaining_count: usize, on_result: &mut ResultHandler) -> Result<(), PoolError> {
        while remaining_count > 0 {
            let revision = self.queue().revision();
            if let Some((task, outcome)) = self.queue().take_next_outcome() {
                let result = outcome?;
                on_result(task, &result)?;
                self.queue().recycle_buffer(result);
                remaining_count -= 1;
            } else if !self.executor.run_next_task() {
                self.executor.job.check_stop()?;
                self.queue().wait_for_change(revision);
            }
        }
        Ok(())
    }
}

impl PoolSession for ThreadSession {
    fn run(
        &mut self,
        round: &Arc<Round>,
        tasks: &[usize],
        order: ResultOrder,
        on_result: &mut ResultHandler,
    ) -> Result<(), PoolError> {
        self.run_with_start_hook(round, tasks, order, || {}, on_result)
    }

    fn remote_worker_count(&self) -> usize {
        0
    }
}

impl Drop for ThreadSession {
    /// Each thread exits after its current task. They are not joined, so that an interrupt takes effect promptly.
    fn drop(&mut self) {
        self.queue().end_round();
        self.queue().close();
    }
}
