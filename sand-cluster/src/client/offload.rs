//! Decides from measured round times whether sending a job's tasks to workers saves time.

/// A round shorter than this would end before a worker's result arrives.
const MIN_ROUND_SECONDS: f64 = 1e-3;
/// Consecutive long rounds required before a job is offered. A single one may have been delayed by other load.
const MIN_CONSECUTIVE_LONG_ROUNDS: u32 = 3;
/// Seconds that offloading may lose before it is paused. The tolerance is one local round if that is longer.
const SLOWDOWN_TOLERANCE: f64 = 0.01;
/// The first pause, as a multiple of the time lost. It is short because the loss may have been noise.
const FIRST_PAUSE_FACTOR: f64 = 5.0;
/// Each later pause, as a multiple of the time lost, so that retrying costs at most 1%.
const BACKOFF_PAUSE_FACTOR: f64 = 100.0;
/// Cap on accumulated time savings, as a multiple of the tolerance.
const MAX_CREDIT_FACTOR: f64 = 20.0;

/// The measurements of one completed round.
#[derive(Clone, Copy, Debug)]
pub(super) struct RoundTiming {
    pub task_count: usize,
    /// The number of local threads.
    pub thread_count: usize,
    pub elapsed_seconds: f64,
    /// The mean duration of a task on a local thread.
    pub mean_task_seconds: f64,
    pub was_offloaded: bool,
}

#[derive(Debug, Default)]
pub(super) struct OffloadPolicy {
    round_count: u32,
    consecutive_long_rounds: u32,
    /// Moving average of elapsed seconds per task, over the rounds that were not offloaded.
    local_seconds_per_task: Option<f64>,
    /// Seconds saved since the last pause, capped by [`MAX_CREDIT_FACTOR`]; negative for a loss.
    credit_seconds: f64,
    /// Seconds of local work that remain before offloading is retried.
    pause_seconds: f64,
    has_offloaded: bool,
    /// Whether there was a pause, and offloading has not saved substantial time since.
    is_backing_off: bool,
}

impl OffloadPolicy {
    /// Updates the policy, and returns the estimated seconds that offloading saved in this round.
    pub fn record_round(&mut self, timing: RoundTiming) -> f64 {
        let RoundTiming { task_count, thread_count, elapsed_seconds, mean_task_seconds, was_offloaded } = timing;
        self.round_count = self.round_count.saturating_add(1);
        let is_long = elapsed_seconds >= MIN_ROUND_SECONDS && task_count > thread_count;
        self.consecutive_long_rounds = if is_long { self.consecutive_long_rounds.saturating_add(1) } else { 0 };
        if !was_offloaded {
            let sample = elapsed_seconds / task_count.max(1) as f64;
            self.local_seconds_per_task =
                Some(self.local_seconds_per_task.map_or(sample, |mean| (mean + sample) / 2.0));
            self.pause_seconds -= elapsed_seconds;
            return 0.0;
        }
        // Both estimates of the local duration err upwards: this one because messages interrupt the threads, and the
        // moving average if the host was busier earlier.
        let current_estimate = mean_task_seconds * task_count.div_ceil(thread_count) as f64;
        let local_seconds =
            self.local_seconds_per_task.map_or(current_estimate, |mean| current_estimate.min(mean * task_count as f64));
        let saved_seconds = local_seconds - elapsed_seconds;
        // The first offloaded round is not representative: the workers create their boards in it.
        if std::mem::replace(&mut self.has_offloaded, true) {
            self.update_credit(saved_seconds, SLOWDOWN_TOLERANCE.max(local_seconds));
        }
        saved_seconds
    }

    fn update_credit(&mut self, saved_seconds: f64, tolerance_seconds: f64) {
        let max_credit_seconds = MAX_CREDIT_FACTOR * tolerance_seconds;
        self.credit_seconds = (self.credit_seconds + saved_seconds).min(max_credit_seconds);
        if self.credit_seconds < -tolerance_seconds {
            let factor = if self.is_backing_off { BACKOFF_PAUSE_FACTOR } else { FIRST_PAUSE_FACTOR };
            self.pause_seconds = -self.credit_seconds * factor;
            self.credit_seconds = 0.0;
            self.is_backing_off = true;
        } else if self.credit_seconds > max_credit_seconds / 4.0 {
            self.is_backing_off = false;
        }
    }

    /// Whether rounds are long enough to justify sending the job's setup to workers.
    pub fn has_long_rounds(&self) -> bool {
        self.consecutive_long_rounds >= MIN_CONSECUTIVE_LONG_ROUNDS
    }

    /// Whether rounds have run, but too few for [`has_long_rounds`](Self::has_long_rounds) to be true.
    pub fn is_undecided(&self) -> bool {
        (1..MIN_CONSECUTIVE_LONG_ROUNDS).contains(&self.round_count)
    }

    pub fn is_paused(&self) -> bool {
        self.pause_seconds > 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUND_COUNT: u32 = 20_000;
    const LOCAL_ROUND_SECONDS: f64 = 0.004;
    const LOCAL_JOB_SECONDS: f64 = ROUND_COUNT as f64 * LOCAL_ROUND_SECONDS;

    #[derive(Default)]
    struct JobTiming {
        elapsed_seconds: f64,
        saved_seconds: f64,
    }

    /// Simulates a job in which an offloaded round takes `offloaded_seconds(round_index)`.
    fn simulate_job(offloaded_seconds: impl Fn(u32) -> f64) -> JobTiming {
        let mut policy = OffloadPolicy::default();
        let mut job = JobTiming::default();
        for round_index in 0..ROUND_COUNT {
            let was_offloaded = round_index > 5 && !policy.is_paused();
            let elapsed_seconds = if was_offloaded { offloaded_seconds(round_index) } else { LOCAL_ROUND_SECONDS };
            let mean_task_seconds = elapsed_seconds.max(LOCAL_ROUND_SECONDS) / 8.0;
            let timing =
                RoundTiming { task_count: 8, thread_count: 1, elapsed_seconds, mean_task_seconds, was_offloaded };
            job.saved_seconds += policy.record_round(timing);
            job.elapsed_seconds += elapsed_seconds;
        }
        job
    }

    #[test]
    fn unprofitable_offloading_costs_about_one_percent() {
        for seconds in [0.0041, 0.006, 0.05] {
            assert!(simulate_job(|_| seconds).elapsed_seconds < LOCAL_JOB_SECONDS * 1.012, "{seconds}");
        }
    }

    #[test]
    fn profitable_offloading_tolerates_slow_rounds_and_reports_its_savings() {
        let job = simulate_job(|round_index| if round_index % 100 == 99 { 0.03 } else { 0.002 });
        assert!(job.elapsed_seconds < 46.0);
        assert!((job.elapsed_seconds + job.saved_seconds - LOCAL_JOB_SECONDS).abs() < 1e-6);
    }

    #[test]
    fn offloading_resumes_when_the_network_recovers() {
        assert!(simulate_job(|round_index| if round_index < 2000 { 0.02 } else { 0.002 }).elapsed_seconds < 46.0);
    }

    #[test]
    fn isolated_long_rounds_do_not_trigger_offloading() {
        let mut policy = OffloadPolicy::default();
        for elapsed_seconds in [0.02, 1e-4, 0.02, 0.02, 1e-4] {
            let mean_task_seconds = elapsed_seconds / 4.0;
            let was_offloaded = false;
            policy.record_round(RoundTiming {
                task_count: 4,
                thread_count: 1,
                elapsed_seconds,
                mean_task_seconds,
                was_offloaded,
            });
            assert!(!policy.has_long_rounds());
        }
    }
}
