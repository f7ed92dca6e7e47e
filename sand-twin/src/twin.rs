//! A running twin: the other end of `harness/harness.cpp`.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use sand_jobs::vectors::MemoryBlock;
use sand_spec::{Job, Layout, Memory};
use zerocopy::IntoBytes;

const LOAD: u32 = 0;
const READ: u32 = 1;
const RUN: u32 = 2;
const STOPPED: &str = "the twin has stopped";

/// The Verilated twin, in a process of its own.
pub struct Twin {
    process: Child,
    requests: ChildStdin,
    responses: BufReader<ChildStdout>,
}

impl Twin {
    /// The counters that end each [state](Self::next_state).
    pub const COUNTERS: [&str; 4] = ["cycles", "busy_cycles", "saturations", "unfitted"];

    /// Starts a program from [`Build::compile`](crate::Build::compile), and resets it.
    pub fn start(program: &Path) -> Self {
        let mut process = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let requests = process.stdin.take().unwrap();
        let responses = process.stdout.take().unwrap();
        Self { process, requests, responses: BufReader::with_capacity(1 << 16, responses) }
    }

    fn request(&mut self, fields: [u32; 5]) {
        self.requests.write_all(fields.as_bytes()).expect(STOPPED);
    }

    /// Writes words through the host port.
    pub fn load(&mut self, MemoryBlock { memory, address, words }: &MemoryBlock) {
        self.request([LOAD, *memory as u32, *address, words.len() as u32, 0]);
        self.requests.write_all(words.as_bytes()).expect(STOPPED);
    }

    /// Reads activity memory through the host port.
    pub fn activities(&mut self, address: u32, count: usize) -> Vec<i16> {
        self.request([READ, Memory::Activities as u32, address, count as u32, 0]);
        let mut words = vec![0; count];
        self.responses.read_exact(words.as_mut_bytes()).expect(STOPPED);
        words
    }

    /// Starts a command. A probed twin then has a state for each cycle; every twin has one for the end.
    pub fn run(&mut self, job: &Job) {
        self.request([RUN, job.first_layer, job.layers, job.patterns, (job.layout == Layout::Interleaved).into()]);
    }

    /// Waits for the bits of each probed register, and then the counters.
    pub fn next_state(&mut self, state: &mut [u64]) {
        self.responses.read_exact(state.as_mut_bytes()).expect(STOPPED);
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        // A faulty twin may never end its command. One that has stopped already needs nothing more.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
