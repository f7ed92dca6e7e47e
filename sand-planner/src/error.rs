//! The planner's error type.

use sand_remedy::Message;

/// Why a job cannot be planned. Messages number nodes from 1.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The wiring is invalid, or its failures partition the network.
    #[error("{0}")]
    Network(Message),
    /// A machine file is invalid.
    #[error("{0}")]
    Machine(Message),
    /// Messages wait for each other's buffers. [`BufferPolicy::ByHopCount`](crate::BufferPolicy) prevents this.
    #[error("{message_count} messages are deadlocked")]
    Deadlock {
        /// The number of messages that were not delivered.
        message_count: usize,
    },
    /// The workload is invalid, or failed while it was measured.
    #[error(transparent)]
    Train(#[from] sand_train::TrainError),
}
