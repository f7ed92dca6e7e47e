//! The messages that the planner predicts equal those of a real run.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use sand_driver::{BoardOptions, Precision, Program};
use sand_train::backprop::{Batch, Optimizer, Settings, Trainer};
use sand_train::pool::{AlignedBuffer, Job, Pool, PoolError, PoolSession, Round, Threads, Worker, WorkerGroup};
use sand_train::split::SplitNet;
use sand_train::split::traffic::{Phase, Traffic, Way, Workload};

use super::problem::{Problem, ProblemSpec};

/// How often each task, or node, had a request and a reply of these sizes.
type MessageCounts = BTreeMap<(usize, usize, usize), usize>;

/// A pool of threads, or a job or worker on it, that counts the messages that pass through it.
struct Recording<T>(T, Arc<Mutex<MessageCounts>>);

impl<T> Recording<T> {
    fn take(&self) -> MessageCounts {
        std::mem::take(&mut self.1.lock().unwrap())
    }
}

impl Pool for Recording<Threads> {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        self.0.open(Arc::new(Recording(job, self.1.clone())))
    }

    fn max_node_count(&self) -> usize {
        self.0.max_node_count()
    }

    fn open_group(&self, job: Arc<dyn Job>, nodes: usize) -> Result<Box<dyn WorkerGroup>, PoolError> {
        self.0.open_group(Arc::new(Recording(job, self.1.clone())), nodes)
    }
}

impl Job for Recording<Arc<dyn Job>> {
    fn kind(&self) -> &'static str {
        self.0.kind()
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        self.0.encode_setup()
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(Recording(self.0.clone().create_worker()?, self.1.clone())))
    }

    fn validate_result(&self, task: usize, result: &AlignedBuffer) -> Result<(), PoolError> {
        self.0.validate_result(task, result)
    }
}

impl Worker for Recording<Box<dyn Worker>> {
    fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        self.0.run(round, task, result)?;
        *self.1.lock().unwrap().entry((task, round.payload.len(), result.len())).or_default() += 1;
        Ok(())
    }
}

fn predict_messages(workload: &Workload, nodes: usize) -> MessageCounts {
    let mut counts = MessageCounts::new();
    for exchange in Traffic::new(workload).unwrap().list_exchanges(nodes) {
        for (node, node_work) in exchange.nodes.iter().enumerate() {
            *counts.entry((node, node_work.request_bytes, node_work.reply_bytes)).or_default() +=
                exchange.repeat_count as usize * node_work.task_count;
        }
    }
    counts
}

fn create_workload(split: Way, phase: Phase, optimizer: Optimizer, rows: usize, batch: usize) -> (Workload, Problem) {
    let workload = Workload { sizes: vec![300, 3, 4], split, phase, optimizer, rows, batch, epochs: 1, folds: 2 };
    let mut problem = ProblemSpec::relu_classifier(&workload.sizes, rows).build();
    problem.settings = Settings { optimizer, batch: Batch::Rows(batch), learning_rate: 0.01, ..problem.settings };
    (workload, problem)
}

#[test]
fn split_training_sends_the_predicted_messages() {
    let board = BoardOptions::default();
    for (rows, batch) in [(5, 1), (50, 20), (1300, 1000)] {
        for (optimizer, nodes) in [Optimizer::Adam, Optimizer::Parker].into_iter().flat_map(|o| [(o, 2), (o, 6)]) {
            let (workload, Problem { net, examples, settings }) =
                create_workload(Way::Layer, Phase::Train, optimizer, rows, batch);
            let pool = Recording(Threads::new(nodes).unwrap(), Arc::default());
            let mut trainer = Trainer::new(&net, &settings, &examples, &Threads::ONE, &board.into()).unwrap();
            trainer.split_layer(&pool, &board.into()).unwrap();
            let [_with_the_first_weights, later] = [(); 2].map(|()| trainer.run_epoch().map(|_| pool.take()).unwrap());
            assert_eq!(later, predict_messages(&workload, nodes), "{workload:?} on {nodes} nodes");
        }
    }
}

#[test]
fn split_inference_sends_the_predicted_messages() {
    for (rows, batch, nodes) in [(3, 1, 2), (100, 70, 3), (100, 100, 7)] {
        let (workload, Problem { net, examples, .. }) =
            create_workload(Way::Layer, Phase::Apply, Optimizer::Adam, rows, batch);
        let pool = Recording(Threads::new(nodes).unwrap(), Arc::default());
        let program = Program::compile(&net.into(), &Precision::Default).unwrap();
        let mut split = SplitNet::new(&program, &pool, &Default::default()).unwrap();
        pool.take();
        for patterns in examples.features.chunks(300 * batch) {
            split.apply(patterns, &mut vec![0.0; patterns.len() / 300 * 4]).unwrap();
        }
        assert_eq!(pool.take(), predict_messages(&workload, nodes), "{workload:?} on {nodes} nodes");
    }
}

#[test]
fn data_parallel_training_sends_the_predicted_messages() {
    for (optimizer, batch) in [(Optimizer::Adam, 1000), (Optimizer::Parker, 2000)] {
        let (workload, Problem { net, examples, settings }) =
            create_workload(Way::Batch, Phase::Train, optimizer, 2000, batch);
        let pool = Recording(Threads::new(2).unwrap(), Arc::default());
        Trainer::new(&net, &settings, &examples, &pool, &Default::default()).unwrap().run_epoch().unwrap();
        // With nodes to spare, each shard has its own.
        assert_eq!(pool.take(), predict_messages(&workload, 64), "{workload:?}");
    }
}
