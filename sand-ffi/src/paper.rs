//! The MiND paper's calls. The process has one net and one table; each thread applies them on a board of its own, so
//! threads neither wait for each other nor see each other's results.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use libc::c_int;
use sand_driver::{AnyBus, BoardOptions, Curve, Device, DeviceFactory, Error, NetKind, Precision, Program, Results};
use sand_net::{Mlp, Net};

use crate::arguments::{to_count, to_slice, to_slice_mut};
use crate::float_nets::{self, Function};
use crate::status::{Failure, SAND_ERROR_STATE, guard};

/// The net and table that all threads share.
struct Shared {
    factory: Option<DeviceFactory>,
    curve: Option<Curve>,
    /// Kept so that the table can be replaced.
    mlp: Option<Mlp>,
    program: Option<Program>,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared { factory: None, curve: None, mlp: None, program: None });
/// Counts the changes to the shared program, so that Apply needs no lock to see that there are none.
static REVISION: AtomicU64 = AtomicU64::new(1);
/// For a thread that has applied nothing itself.
static LAST_CYCLES: AtomicU64 = AtomicU64::new(0);

/// One thread's board.
struct Local {
    device: Option<Box<Device<AnyBus>>>,
    /// Of the program on the device.
    revision: u64,
    /// The last Apply succeeded.
    is_applied: bool,
    cycles: Option<u64>,
    /// Of the last results that were read.
    imprecise_count: u64,
}

thread_local! {
    static LOCAL: RefCell<Local> = const { RefCell::new(Local { device: None, revision: 0, is_applied: false, cycles: None, imprecise_count: 0 }) };
}

#[inline(always)]
fn with_local(call: impl FnOnce(&mut Local) -> Result<c_int, Failure>) -> c_int {
    let on_exit = |_| Failure::new(SAND_ERROR_STATE, "the thread is exiting, and its board is closed");
    guard(|| LOCAL.try_with(|local| call(&mut local.borrow_mut())).map_err(on_exit)?)
}

fn lock() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child has only the thread that forked, and would wait for ever if another held the lock.
fn hold_lock_across_forks() {
    thread_local!(static HELD: Cell<Option<MutexGuard<'static, Shared>>> = const { Cell::new(None) });
    extern "C" fn hold() {
        let _ = HELD.try_with(|held| held.set(Some(lock())));
    }
    extern "C" fn release() {
        let _ = HELD.try_with(Cell::take);
    }
    // SAFETY: the handlers take no arguments and do not unwind.
    unsafe { libc::pthread_atfork(Some(hold), Some(release), Some(release)) };
}

/// Locks the shared state. The first call reads the board's options from the environment.
fn lock_initialised() -> Result<MutexGuard<'static, Shared>, Failure> {
    static FIRST_CALL: Once = Once::new();
    FIRST_CALL.call_once(hold_lock_across_forks);
    let mut shared = lock();
    if shared.factory.is_none() {
        let options = BoardOptions::from_environment().map_err(Error::from)?;
        shared.factory = Some(DeviceFactory::from_environment(&options)?);
    }
    Ok(shared)
}

impl Shared {
    fn publish(&mut self, program: Option<Program>) -> Result<c_int, Failure> {
        self.program = program;
        REVISION.fetch_add(1, Ordering::Release);
        Ok(0)
    }
}

fn compile(mlp: &Mlp, curve: &Curve) -> Result<Program, Error> {
    Ok(Program::with_curves(mlp, &vec![curve; mlp.layers().len()], &Precision::Default)?)
}

fn load_with_centres(net: impl Into<Net>) -> Result<c_int, Failure> {
    let program = Program::compile(&net.into(), &Precision::Default)?;
    let mut shared = lock_initialised()?;
    shared.mlp = None;
    shared.publish(Some(program))
}

impl Local {
    #[cold]
    fn sync_loaded_net(&mut self) -> Result<(), Failure> {
        let shared = lock_initialised()?;
        let factory = shared.factory.clone().unwrap_or_default();
        let revision = REVISION.load(Ordering::Acquire);
        let program = match (&shared.program, &shared.mlp) {
            (Some(program), _) => program.clone(),
            (None, None) => return Err(Failure::from(Error::NoNet).with_earlier()),
            (None, Some(_)) => {
                return Err(Failure::new(SAND_ERROR_STATE, "an MLP needs a table; call SAND_Load_LUT").with_earlier());
            }
        };
        drop(shared);
        let device = match &mut self.device {
            Some(device) => device,
            none => none.insert(Box::new(factory.open_device()?)),
        };
        device.load(&program)?;
        self.revision = revision;
        Ok(())
    }

    /// `results` gets the number of patterns and of outputs.
    #[inline(always)]
    fn read<'a>(
        &mut self,
        kind: NetKind,
        results: impl FnOnce(usize, usize) -> Result<Results<'a>, Failure>,
    ) -> Result<c_int, Failure> {
        let Some(device) = self.device.as_mut().filter(|_| self.is_applied) else {
            return Err(Failure::from(Error::NothingApplied).with_earlier());
        };
        let program = device.program().expect("a net was applied");
        if program.kind() != kind {
            return Err(describe_wrong_kind(program.kind()));
        }
        let Some(counters) = device.poll(results(device.submitted().unwrap_or(0), program.outputs())?)? else {
            return Ok(0);
        };
        self.cycles = Some(counters.cycles);
        self.imprecise_count = counters.imprecise;
        // Threads that repeat one job then only read this line of memory.
        if LAST_CYCLES.load(Ordering::Relaxed) != counters.cycles {
            LAST_CYCLES.store(counters.cycles, Ordering::Relaxed);
        }
        Ok(1)
    }
}

#[cold]
fn describe_wrong_kind(applied: NetKind) -> Failure {
    let (net, call) = match applied {
        NetKind::Mlp => ("an MLP", "SAND_Read_MLP"),
        NetKind::Rbf => ("an RBF net", "SAND_Read_RBF"),
        NetKind::Kohonen => ("a Kohonen map", "SAND_Read_Kohonen"),
    };
    Failure::new(SAND_ERROR_STATE, format_args!("the net that was applied is {net}; read its results with {call}"))
}

/// Fits the lookup table to `f`, the function of every layer of an MLP. It may come before or after the net.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Load_LUT(f: Function) -> c_int {
    guard(|| {
        // SAFETY: the caller guarantees the function.
        let curve = unsafe { float_nets::fit_curve("f", f, &Precision::Default) }?;
        let mut shared = lock_initialised()?;
        let program = shared.mlp.as_ref().map(|mlp| compile(mlp, &curve)).transpose()?;
        shared.curve = Some(curve);
        program.map_or(Ok(0), |program| shared.publish(Some(program)))
    })
}

/// Loads an MLP with `i` inputs, `h` hidden units and `o` outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Load_MLP1(
    i: c_int,
    h: c_int,
    o: c_int,
    ws_h: *const f32,
    ws_o: *const f32,
    bs_h: *const f32,
    bs_o: *const f32,
) -> c_int {
    // SAFETY: the caller guarantees the arrays.
    unsafe { SAND_Load_MLP(2, [i, h, o].as_ptr(), [ws_h, ws_o].as_ptr(), [bs_h, bs_o].as_ptr()) }
}

/// Loads an MLP of `layers` weight layers, each `f(W x + b)`. `sizes` has `layers + 1` entries, inputs first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Load_MLP(
    layers: c_int,
    sizes: *const c_int,
    ws: *const *const f32,
    bs: *const *const f32,
) -> c_int {
    guard(|| {
        // SAFETY: the caller guarantees the arrays.
        let mlp = unsafe { float_nets::read_mlp(layers, sizes, ws, bs) }?;
        let mut shared = lock_initialised()?;
        let program = shared.curve.as_ref().map(|curve| compile(&mlp, curve)).transpose()?;
        shared.mlp = Some(mlp);
        shared.publish(program)
    })
}

/// Loads an RBF net: `h` units `exp(-d * d / (width * width))` and `o` linear outputs. The table stays as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Load_RBF(
    i: c_int,
    h: c_int,
    o: c_int,
    centres: *const f32,
    widths: *const f32,
    ws_o: *const f32,
    bs_o: *const f32,
) -> c_int {
    // SAFETY: the caller guarantees the arrays.
    guard(|| load_with_centres(unsafe { float_nets::read_rbf([i, h, o], [centres, widths, ws_o, bs_o]) }?))
}

/// Loads a Kohonen map of `nodes` centres with `i` inputs each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Load_Kohonen(i: c_int, nodes: c_int, centres: *const f32) -> c_int {
    // SAFETY: the caller guarantees the array.
    guard(|| load_with_centres(unsafe { float_nets::read_kohonen([i, nodes], centres) }?))
}

/// Starts the loaded net on `n` patterns, and is done with `x` when it returns. The results belong to this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Apply_Net(n: c_int, x: *const f32) -> c_int {
    with_local(|local| {
        local.is_applied = false;
        if local.revision != REVISION.load(Ordering::Acquire) {
            local.sync_loaded_net()?;
        }
        let device = local.device.as_mut().expect("sync_loaded_net opened the device");
        let inputs = device.program().map_or(0, Program::inputs);
        // SAFETY: the caller guarantees the array.
        device.submit(unsafe { to_slice("x", x, to_count("n", n)?, inputs) }?)?;
        local.is_applied = true;
        Ok(0)
    })
}

/// `y` must be NULL or be large enough for the results.
unsafe fn read_floats(kind: NetKind, y: *mut f32) -> c_int {
    // SAFETY: the caller guarantees the array.
    with_local(|local| local.read(kind, |n, outputs| Ok(unsafe { to_slice_mut("y", y, n, outputs) }?.into())))
}

/// Returns 0 while the board is busy, 1 once an MLP's results are in `y`, and a negative code on error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Read_MLP(y: *mut f32) -> c_int {
    // SAFETY: the caller guarantees the array.
    unsafe { read_floats(NetKind::Mlp, y) }
}

/// The same for an RBF net.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Read_RBF(y: *mut f32) -> c_int {
    // SAFETY: the caller guarantees the array.
    unsafe { read_floats(NetKind::Rbf, y) }
}

/// The same for a Kohonen map: each pattern's nearest node, the lowest on a tie, and its Euclidean distance.
/// `distances` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn SAND_Read_Kohonen(winners: *mut c_int, distances: *mut f32) -> c_int {
    with_local(|local| {
        // SAFETY: the caller guarantees the arrays. A node's index is the same as an `int` and as a `u32`.
        local.read(NetKind::Kohonen, |n, _| unsafe {
            let distances = (!distances.is_null()).then(|| to_slice_mut("distances", distances, n, 1)).transpose()?;
            Ok(Results::Winners(to_slice_mut("winners", winners.cast(), n, 1)?, distances))
        })
    })
}

/// The board clock cycles of this thread's last completed Apply, or if it has none, of any thread's. Bus transfers are
/// not among them.
#[unsafe(no_mangle)]
pub extern "C" fn SAND_Cycles() -> u64 {
    let local_cycles = LOCAL.try_with(|local| {
        let local = &mut *local.try_borrow_mut().ok()?;
        // The board may have finished an Apply that has not been read yet.
        let finished = local.device.as_mut().filter(|_| local.is_applied).and_then(|device| device.finished());
        local.cycles = finished.map(|counters| counters.cycles).or(local.cycles);
        local.cycles
    });
    local_cycles.ok().flatten().unwrap_or_else(|| LAST_CYCLES.load(Ordering::Relaxed))
}

/// How many patterns of the results that this thread last read have an estimated rounding error above 1% of their
/// result: 16-bit words cannot hold the net for them.
#[unsafe(no_mangle)]
pub extern "C" fn SAND_Imprecise() -> u64 {
    LOCAL.try_with(|local| local.try_borrow().map_or(0, |local| local.imprecise_count)).unwrap_or(0)
}
