//! Measures the latency and bandwidth between two nodes of a pool.

use std::sync::Arc;

use sand_train::pool::{AlignedBuffer, Job, Pool, PoolError, Round, Worker};

use crate::timing::measure_median_seconds;

/// The size of the message from which the bandwidth is derived.
const LARGE_MESSAGE_BYTES: usize = 256 << 10;

/// The cost of a message between two nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkSpeed {
    /// The one-way time of an empty message, in microseconds.
    pub latency_us: f64,
    /// The bandwidth in each direction.
    pub megabytes_per_second: f64,
    /// What was measured, such as `between two threads`.
    pub source: &'static str,
}

impl LinkSpeed {
    /// Times round trips between the first two nodes of `pool`, which `source` describes. It takes about a second.
    ///
    /// # Errors
    /// If `pool` cannot open a group of two nodes, or one of them fails.
    pub fn measure(pool: &dyn Pool, source: &'static str) -> Result<Self, PoolError> {
        let mut group = pool.open_group(Arc::new(EchoJob), 2)?;
        let mut requests = vec![Round::default(); 2];
        let mut replies = vec![AlignedBuffer::default(); 2];
        let empty_seconds = measure_median_seconds(|| group.exchange(&mut requests, &mut replies))? / 2.0;
        requests[1].payload.assign(&vec![1; LARGE_MESSAGE_BYTES]);
        let large_seconds = measure_median_seconds(|| group.exchange(&mut requests, &mut replies))? / 2.0;
        // The floor keeps the rate finite on a loaded host, where the empty message may be no faster.
        let transfer_seconds = (large_seconds - empty_seconds).max(large_seconds / 10.0);
        let megabytes_per_second = LARGE_MESSAGE_BYTES as f64 / transfer_seconds / 1e6;
        Ok(Self { latency_us: empty_seconds * 1e6, megabytes_per_second, source })
    }
}

/// A job whose result is a copy of the round's payload.
#[derive(Clone, Copy, Debug)]
pub struct EchoJob;

impl EchoJob {
    /// The value of [`Job::kind`].
    pub const KIND: &str = "echo/1";
}

impl Job for EchoJob {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        Ok(Vec::new())
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(Self))
    }

    fn validate_result(&self, _task: usize, _result: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(())
    }
}

impl Worker for EchoJob {
    fn run(&mut self, round: &Round, _task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        result.assign(&round.payload);
        Ok(())
    }
}
