//! A board that threads share, and the rule that submitted results go only to the thread that submitted them.
//!
//! `sand_board_poll` has no length argument: the caller sized its buffer for its own last submit. So before another
//! call uses the device, an unread submission is completed and its results are buffered for their thread.

use std::mem::replace;

use libc::c_int;
use sand_driver::{AnyBus, Counters, Device, Error};
use sand_runtime::Session;

use crate::arguments::{to_count, to_slice, to_slice_mut};
use crate::net::NetHandle;
use crate::status::{Failure, SAND_ERROR_STATE};
use crate::thread_token::ThreadToken;

/// The state of the submission on the device.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Submission {
    None,
    Unread,
    /// Its thread may read it again, until another call uses the device.
    Read,
}

/// A submission that another call displaced from the device.
struct BufferedResults {
    thread: ThreadToken,
    result: Result<(Vec<f32>, Counters), Failure>,
}

pub(crate) struct BoardState {
    session: Session<Device<AnyBus>>,
    net: Option<NetHandle>,
    /// Of the last call that returned results.
    pub counters: Counters,
    submission: Submission,
    /// The thread of `submission`.
    submitter: ThreadToken,
    /// At most one entry for each thread.
    buffered: Vec<BufferedResults>,
}

impl BoardState {
    pub fn new(device: Device<AnyBus>) -> Self {
        Self {
            session: Session::without_model(device),
            net: None,
            counters: Counters::default(),
            submission: Submission::None,
            submitter: ThreadToken::default(),
            buffered: Vec::new(),
        }
    }

    /// The device, for reading registers and stepping the clock.
    pub fn device_mut(&mut self) -> &mut Device<AnyBus> {
        self.session.executor_mut()
    }

    /// A copy, with the calling thread's submission and no other's.
    pub fn try_clone(&self) -> Result<Self, Failure> {
        let buffered = self.buffered.iter().filter(|entry| entry.thread.is_current());
        let buffered =
            buffered.map(|entry| BufferedResults { thread: entry.thread.clone(), result: entry.result.clone() });
        Ok(Self {
            net: self.net.clone(),
            counters: self.counters,
            submission: if self.submitter.is_current() { self.submission } else { Submission::None },
            submitter: self.submitter.clone(),
            buffered: buffered.collect(),
            session: self.session.try_clone()?,
        })
    }

    /// Becomes `copy`. Its submission is dropped if the calling thread awaits results of another size.
    pub fn restore(&mut self, mut copy: Self) {
        if self.get_unread_length().is_some_and(|length| copy.get_readable_length() != Some(length)) {
            copy.drop_submissions();
        }
        *self = copy;
    }

    /// The number of floats that a poll by the calling thread would write.
    fn get_readable_length(&self) -> Option<usize> {
        if self.submission != Submission::None && self.submitter.is_current() {
            return Some(self.session.executor().submitted()? * self.get_output_count());
        }
        let entry = self.buffered.iter().find(|entry| entry.thread.is_current())?;
        entry.result.as_ref().ok().map(|(outputs, _)| outputs.len())
    }

    /// The same, unless the thread has read those results already.
    fn get_unread_length(&self) -> Option<usize> {
        self.get_readable_length().filter(|_| self.submission != Submission::Read || !self.submitter.is_current())
    }

    fn drop_submissions(&mut self) {
        self.submission = Submission::None;
        self.buffered.clear();
    }

    pub fn load(&mut self, net: &NetHandle) -> Result<(), Failure> {
        self.session.load(&net.program, net.model.clone())?;
        self.net = Some(net.clone());
        self.drop_submissions();
        Ok(())
    }

    /// Frees the device for another call, and keeps any unread results for their thread.
    #[inline]
    pub fn release_device(&mut self) {
        if replace(&mut self.submission, Submission::None) == Submission::Unread {
            self.buffer_results();
        }
    }

    /// The same, unless the submission is the calling thread's.
    pub fn release_device_from_other_threads(&mut self) {
        if !self.submitter.is_current() {
            self.release_device();
        }
    }

    #[cold]
    fn buffer_results(&mut self) {
        let result = self.collect_results();
        self.buffered.push(BufferedResults { thread: self.submitter.clone(), result });
        self.buffered.retain(|entry| !entry.thread.has_exited());
    }

    fn collect_results(&mut self) -> Result<(Vec<f32>, Counters), Failure> {
        let pattern_count = self.session.executor().submitted().ok_or(Error::NothingApplied)?;
        let length = pattern_count * self.get_output_count();
        let mut outputs = Vec::new();
        outputs.try_reserve_exact(length).map_err(|_| Error::OutOfMemory(pattern_count))?;
        outputs.resize(length, 0.0);
        let counters = self.wait_for_outputs(&mut outputs)?;
        Ok((outputs, counters))
    }

    /// Replaces the calling thread's submission. `x` must be NULL or hold `n` patterns.
    pub unsafe fn submit(&mut self, n: c_int, x: *const f32) -> Result<(), Failure> {
        if !self.submitter.is_current() {
            self.release_device();
            self.submitter = ThreadToken::current()?;
        }
        self.submission = Submission::None;
        self.buffered.retain(|entry| !entry.thread.is_current());
        // SAFETY: the caller guarantees the array.
        unsafe { self.submit_to_device(n, x) }?;
        self.submission = Submission::Unread;
        // The first step of the clock is then the sequencer's first cycle.
        if self.session.executor().bus().as_emulated().is_some_and(|board| board.is_busy())
            && let AnyBus::Emulated(board) = self.device_mut().bus_mut()
        {
            board.finish_transfer(u64::MAX);
        }
        Ok(())
    }

    /// Returns whether the calling thread's results were written. `y` must be NULL or be large enough for them.
    pub unsafe fn poll(&mut self, y: *mut f32) -> Result<bool, Failure> {
        if self.submission != Submission::None && self.submitter.is_current() {
            let pattern_count = self.session.executor().submitted().ok_or(Error::NothingApplied)?;
            // SAFETY: the caller sized it for the results of its own submission, which these are.
            let y = unsafe { to_slice_mut("y", y, pattern_count, self.get_output_count()) }?;
            let Some(counters) = self.session.poll_outputs(y)? else { return Ok(false) };
            self.counters = counters;
            self.submission = Submission::Read;
            return Ok(true);
        }
        let index = self.buffered.iter().position(|entry| entry.thread.is_current()).ok_or_else(|| {
            let cause = "results belong to the thread that submitted them, and a load or restore drops them";
            Failure::new(SAND_ERROR_STATE, format!("{}: {cause}", Error::NothingApplied))
        })?;
        let (outputs, counters) = self.buffered[index].result.as_ref().map_err(Failure::clone)?;
        // SAFETY: as above.
        unsafe { to_slice_mut("y", y, outputs.len(), 1) }?.copy_from_slice(outputs);
        self.counters = *counters;
        self.buffered.swap_remove(index);
        Ok(true)
    }

    /// Runs `n` patterns and waits. `x` and `y` must be NULL or have `n` rows.
    pub unsafe fn apply(&mut self, n: c_int, x: *const f32, y: *mut f32) -> Result<(), Failure> {
        self.release_device();
        // SAFETY: the caller guarantees the array. It is not read afterwards, so `y` may overlap it.
        unsafe { self.submit_to_device(n, x) }?;
        // SAFETY: the caller guarantees the array.
        let y = unsafe { to_slice_mut("y", y, to_count("n", n)?, self.get_output_count()) }?;
        self.counters = self.wait_for_outputs(y)?;
        Ok(())
    }

    /// The same, and also writes `n` classes. `y` is skipped if it is NULL.
    pub unsafe fn classify(
        &mut self,
        n: c_int,
        x: *const f32,
        y: *mut f32,
        classes: *mut c_int,
    ) -> Result<(), Failure> {
        self.release_device();
        // SAFETY: as for `apply`.
        unsafe { self.submit_to_device(n, x) }?;
        let pattern_count = to_count("n", n)?;
        // SAFETY: the caller guarantees the array.
        let y = (!y.is_null())
            .then(|| unsafe { to_slice_mut("y", y, pattern_count, self.get_output_count()) })
            .transpose()?;
        // SAFETY: the caller guarantees the array.
        let classes = unsafe { to_slice_mut("classes", classes, pattern_count, 1) }?;
        loop {
            if let Some(predictions) = self.session.poll()? {
                y.into_iter().for_each(|y| predictions.write_outputs(y));
                classes.iter_mut().zip(predictions.classes()).for_each(|(entry, class)| *entry = class as c_int);
                self.counters = predictions.counters();
                return Ok(());
            }
        }
    }

    #[inline]
    fn wait_for_outputs(&mut self, outputs: &mut [f32]) -> Result<Counters, Failure> {
        loop {
            if let Some(counters) = self.session.poll_outputs(outputs)? {
                return Ok(counters);
            }
        }
    }

    fn get_output_count(&self) -> usize {
        self.net.as_ref().map_or(0, NetHandle::output_count)
    }

    /// `x` must be NULL or hold `n` patterns.
    #[inline]
    unsafe fn submit_to_device(&mut self, n: c_int, x: *const f32) -> Result<(), Failure> {
        let column_count = self.net.as_ref().ok_or(Error::NoNet)?.input_count();
        // SAFETY: the caller guarantees the array.
        Ok(self.session.submit(unsafe { to_slice("x", x, to_count("n", n)?, column_count) }?)?)
    }
}
