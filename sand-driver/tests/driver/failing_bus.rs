//! The driver on a transport that fails: every failure is an error or is recovered from, and no call hangs.

use std::time::Duration;

use sand_driver::split::SumBoard;
use sand_driver::{
    Board, BoardConfig, BoardOptions, Counters, Device, DeviceFactory, Engine, Error, Isa, Precision, Program,
};
use sand_kernels::training::Shape;
use sand_spec::registers::{self, Status};
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, Fault, Line, RegisterOffset};

use crate::nets::{NetGenerator, apply_program};

#[derive(Clone, Copy, PartialEq)]
enum Failure {
    None,
    /// Every access after this many fails with `BusError::Timeout`.
    ErrorAfter(usize),
    /// After this many accesses, reads return all ones and writes are dropped.
    RemovedAfter(usize),
    LostInterrupt,
    /// The clock stops.
    Stall,
    /// The board stays busy while its cycle counter runs.
    Livelock,
    /// `PATTERNS` is written as zero.
    CorruptWrite,
    SmallHostMemory,
}

struct FailingBus {
    board: Board,
    failure: Failure,
    access_count: usize,
}

impl FailingBus {
    fn new(failure: Failure) -> Self {
        let board = Board::new(&BoardOptions { engine: Engine::Cycle, ..BoardOptions::default() }).unwrap();
        Self { board, failure, access_count: 0 }
    }

    fn access<T>(&mut self, if_removed: T, operation: impl FnOnce(&mut Board) -> T) -> Result<T, BusError> {
        self.access_count += 1;
        match self.failure {
            Failure::ErrorAfter(count) if self.access_count > count => Err(BusError::Timeout),
            Failure::RemovedAfter(count) if self.access_count > count => Ok(if_removed),
            _ => Ok(operation(&mut self.board)),
        }
    }
}

impl Bus for FailingBus {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        self.access(u32::MAX, |board| board.read_config(offset))
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        self.access((), |board| board.write_config(offset, value))
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        match (self.failure, offset) {
            (Failure::Livelock, registers::STATUS) => Ok(Status::BUSY.bits()),
            (Failure::Livelock, registers::CYCLES_LOW) => Ok(self.access_count as u32 * 10_000),
            _ => self.access(u32::MAX, |board| board.read(offset)),
        }
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        let is_corrupt = self.failure == Failure::CorruptWrite && offset == registers::PATTERNS;
        self.access((), |board| board.write(offset, if is_corrupt { 0 } else { value }))
    }

    fn host_memory(&mut self) -> &mut [Line] {
        let memory = self.board.host_memory();
        if self.failure == Failure::SmallHostMemory { &mut memory[..16] } else { memory }
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        let limit = if self.failure == Failure::Stall { Cycles::ZERO } else { limit };
        Ok(self.access(false, |board| board.wait(limit))? && self.failure != Failure::LostInterrupt)
    }
}

const PATTERNS: [f32; 6] = [0.5, -1.0, 0.25, 2.0, 0.0, -0.75];

fn compile_program() -> Program {
    Program::compile(&NetGenerator::new(1).net(0, [3, 5, 2]), &Precision::Default).unwrap()
}

fn open_loaded_device(failure: Failure, program: &Program) -> Result<Device<FailingBus>, Error> {
    let mut device = Device::open(FailingBus::new(failure), Isa::best())?;
    device.set_timeout(Duration::from_millis(10));
    device.load(program)?;
    Ok(device)
}

fn apply_patterns(device: &mut Device<impl Bus>) -> Result<(Vec<f32>, Counters), Error> {
    let mut results = vec![0.0; 4];
    let counters = device.apply(&PATTERNS, &mut results)?;
    Ok((results, counters))
}

fn submit_and_poll(device: &mut Device<impl Bus>) -> Result<(Vec<f32>, Counters), Error> {
    let mut results = vec![0.0; 4];
    device.submit(&PATTERNS)?;
    loop {
        if let Some(counters) = device.poll(&mut results)? {
            return Ok((results, counters));
        }
    }
}

#[test]
fn a_transport_error_or_removal_at_any_access_is_reported() {
    let program = compile_program();
    let run_calls = |failure| {
        let mut device = open_loaded_device(failure, &program)?;
        apply_patterns(&mut device)?;
        submit_and_poll(&mut device)?;
        Ok(device.bus().access_count)
    };
    for count in 0..run_calls(Failure::None).unwrap() {
        let result = run_calls(Failure::ErrorAfter(count));
        assert!(matches!(result, Err(Error::Bus(BusError::Timeout))), "access {count}: {result:?}");
        let result = run_calls(Failure::RemovedAfter(count));
        assert!(matches!(result, Err(Error::Bus(BusError::Disconnected))), "access {count}: {result:?}");
    }
}

#[test]
fn a_lost_interrupt_changes_no_result() {
    let program = compile_program();
    let expected = apply_program(&BoardOptions::default(), &program, &PATTERNS);
    let mut device = open_loaded_device(Failure::LostInterrupt, &program).unwrap();
    assert_eq!(apply_patterns(&mut device).unwrap(), expected);
    assert_eq!(submit_and_poll(&mut device).unwrap(), expected);
}

#[test]
fn a_hung_or_faulty_command_is_an_error_and_the_next_call_succeeds() {
    let program = compile_program();
    let expected = apply_program(&BoardOptions::default(), &program, &PATTERNS);
    let fault = Error::Fault { fault: Fault::BadValue, detail: registers::PATTERNS.0 }.to_string();
    for (failure, message) in [
        (Failure::Stall, "made no progress for 10ms"),
        (Failure::Livelock, "did not end within its limit"),
        (Failure::CorruptWrite, &fault),
    ] {
        for call in [apply_patterns, submit_and_poll] {
            let mut device = open_loaded_device(Failure::None, &program).unwrap();
            device.bus_mut().failure = failure;
            let error = call(&mut device).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
            device.bus_mut().failure = Failure::None;
            assert_eq!(call(&mut device).unwrap(), expected);
        }
    }
}

#[test]
fn a_command_that_makes_progress_never_times_out() {
    let program = Program::compile(&NetGenerator::new(1).net(0, [300, 300, 2]), &Precision::Default).unwrap();
    let mut device = open_loaded_device(Failure::None, &program).unwrap();
    device.set_timeout(Duration::ZERO);
    device.submit(&[0.5; 300]).unwrap();
    let polls = std::iter::repeat_with(|| device.poll(&mut [0.0; 2]).unwrap());
    assert!(polls.take_while(Option::is_none).count() > 2);
}

#[test]
fn too_little_host_memory_is_refused_at_open() {
    let result = Device::open(FailingBus::new(Failure::SmallHostMemory), Isa::best());
    assert!(matches!(result, Err(Error::HostMemorySize(1024))));
}

#[test]
fn a_factory_opens_boards_on_an_external_bus() {
    let program = compile_program();
    let factory = DeviceFactory::external(Isa::best(), || Ok(FailingBus::new(Failure::None))).unwrap();
    let mut device = factory.open_device().unwrap();
    device.load(&program).unwrap();
    assert_eq!(apply_patterns(&mut device).unwrap(), apply_program(&BoardOptions::default(), &program, &PATTERNS));
}

#[test]
fn only_an_emulated_board_is_enlarged_for_a_part() {
    let options =
        BoardOptions { config: BoardConfig { weight_words: 256, ..Default::default() }, ..Default::default() };
    let shape = Shape { inputs: 64, units: 64 };
    assert!(SumBoard::open(&DeviceFactory::emulated(&options), shape, 1, 1).is_ok());
    let external = DeviceFactory::external(options.isa, move || Ok(Board::new(&options)?)).unwrap();
    assert!(matches!(SumBoard::open(&external, shape, 1, 1), Err(Error::BoardTooSmall { actual: 256, .. })));
}
