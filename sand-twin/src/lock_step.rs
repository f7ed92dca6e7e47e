//! Replays recorded steps on the cycle engine and the twin, and compares them in every cycle.

use std::fmt;

use board_sim::{Board, Datapath, Engine, Isa};
use sand_jobs::vectors::{MemoryBlock, VectorStep};
use sand_rtl_model::Signal;
use sand_spec::{BoardConfig, Memory};
use zerocopy::IntoBytes;

use crate::register_list::find_unlisted_registers;
use crate::{Twin, host};

/// The first signal in which the twin and the model differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Counted over all commands.
    pub cycle: u64,
    /// A register, a counter or a word of activity memory.
    pub signal: String,
    /// The model's value.
    pub model: i64,
    /// The twin's value.
    pub twin: i64,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { cycle, signal, model, twin } = self;
        write!(formatter, "in cycle {cycle}, {signal} is {model} in the model and {twin} in the twin")
    }
}

/// Runs `steps` on a [probed](crate::Build::probed) twin and on a new board, and returns the board if they agree in
/// every register and counter in every cycle, and in all of activity memory at the end.
///
/// # Panics
/// If the model has a register that [`Signal::all`] does not list, and that would therefore go unchecked.
pub fn lock_step(mut twin: Twin, config: &BoardConfig, isa: Isa, steps: &[VectorStep]) -> Result<Board, Mismatch> {
    let unlisted = find_unlisted_registers(&Datapath::new(&BoardConfig { wide_entries: 0, ..*config }));
    assert!(unlisted.is_empty(), "add these registers to sand-rtl-model/src/signals.rs: {unlisted:?}");
    let mut board = host::open(*config, Engine::Cycle, isa);
    let signals: Vec<&Signal> = Signal::all(config.chips as usize).collect();
    let mut state = vec![0; signals.len() + Twin::COUNTERS.len()];
    let power_on = board.memory(Memory::Activities).to_vec();
    twin.load(&MemoryBlock { memory: Memory::Activities, address: 0, words: power_on });
    for step in steps {
        match step {
            VectorStep::Load(block) => {
                host::upload(&mut board, block.memory, block.address, block.words.as_bytes());
                twin.load(block);
            }
            VectorStep::Run(job, _) => {
                host::start_job(&mut board, job);
                assert_eq!(host::take_fault(&mut board), None, "the board refuses {job:?}");
                twin.run(job);
                loop {
                    twin.next_state(&mut state);
                    compare_state(&board, &signals, &state)?;
                    if !board.is_busy() {
                        break;
                    }
                    board.wait(1);
                }
            }
            VectorStep::Expect(block) => compare_words(&board, &mut twin, block.address, block.words.len())?,
        }
    }
    compare_words(&board, &mut twin, 0, config.activity_words as usize)?;
    Ok(board)
}

fn compare_state(board: &Board, signals: &[&Signal], state: &[u64]) -> Result<(), Mismatch> {
    let datapath = board.datapath().expect("the cycle engine");
    let (probes, counts) = state.split_at(signals.len());
    for (signal, &bits) in signals.iter().zip(probes) {
        compare(board, || signal.name.clone(), signal.value(datapath), signal.value_of_bits(bits))?;
    }
    let mut counters = Twin::COUNTERS.iter().zip(board.counters().to_array()).zip(counts);
    counters.try_for_each(|((&name, model), &twin)| compare(board, || name.to_owned(), model as i64, twin as i64))
}

fn compare_words(board: &Board, twin: &mut Twin, first: u32, count: usize) -> Result<(), Mismatch> {
    let mut words =
        (first..).zip(&board.memory(Memory::Activities)[first as usize..]).zip(twin.activities(first, count));
    words.try_for_each(|((address, &model), twin)| {
        compare(board, || format!("activity word {address}"), model.into(), twin.into())
    })
}

fn compare(board: &Board, name: impl Fn() -> String, model: i64, twin: i64) -> Result<(), Mismatch> {
    if model == twin { Ok(()) } else { Err(Mismatch { cycle: board.counters().cycles, signal: name(), model, twin }) }
}
