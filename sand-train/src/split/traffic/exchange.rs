//! One scatter-gather round of a job, as the planner simulates it.

use super::work::Work;

/// One node's messages and computation in a round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NodeWork {
    /// The size of the request that it receives.
    pub request_bytes: usize,
    /// The number of tasks that it then runs, one after another.
    pub task_count: usize,
    /// The computation of each task.
    pub work_per_task: Work,
    /// The size of the reply that it sends after each task.
    pub reply_bytes: usize,
}

/// A round: the root sends the requests, runs its own tasks, waits for all replies, and does the serial work.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// The number of such rounds in the job.
    pub repeat_count: f64,
    /// The participating nodes, the root first. The root's own messages do not use the network.
    pub nodes: Vec<NodeWork>,
    /// The computation that only the root can do.
    pub serial_work: Work,
}

impl Exchange {
    /// The computation of all nodes in all repetitions.
    pub fn total_work(&self) -> Work {
        let parallel_work: Work = self.nodes.iter().map(|node| node.work_per_task * node.task_count as f64).sum();
        (parallel_work + self.serial_work) * self.repeat_count
    }

    /// The bytes that cross the network in all repetitions.
    pub fn total_bytes(&self) -> f64 {
        let node_bytes = self.nodes.iter().skip(1).map(|node| node.request_bytes + node.task_count * node.reply_bytes);
        self.repeat_count * node_bytes.sum::<usize>() as f64
    }
}

/// Divides the tasks of `all_tasks` among up to `node_count` nodes, as a pool does with tasks of equal duration.
pub(super) fn distribute_round_robin(all_tasks: NodeWork, node_count: usize) -> Vec<NodeWork> {
    let assign = |node_index: usize| NodeWork {
        task_count: (all_tasks.task_count - node_index).div_ceil(node_count),
        ..all_tasks
    };
    (0..node_count.min(all_tasks.task_count)).map(assign).collect()
}
