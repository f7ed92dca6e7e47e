//! Gives every name of a program a C++ spelling that collides with nothing.
//!
//! The emitter's own names end in one `_`. A user's name gains a `_` if C++ has a use for it, and again if it
//! already ends in one, so the two never meet.

use std::collections::HashMap;

use crate::lowered::{FieldId, Frame, LoweredProgram, Role, RoutineKind};

const RESERVED: &str = "alignas alignof and_eq asm auto bitand bitor case catch char char8_t char16_t char32_t class \
    compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default \
    delete double dynamic_cast enum explicit export extern float friend goto inline int bool long mutable namespace new \
    noexcept not_eq nullptr operator or_eq private protected public register reinterpret_cast requires short signed \
    sizeof static static_assert static_cast struct switch template this thread_local throw try typedef typeid typename \
    typeof union unsigned virtual void volatile wchar_t xor xor_eq std sand_connect assert errno offsetof alloca linux \
    unix i386 stdin stdout stderr math_errhandling sched_priority strdupa strndupa issubnormal L_tmpnam L_ctermid \
    L_cuserid P_tmpdir NULL EOF WEOF NAN INFINITY BUFSIZ NFDBITS MAXFLOAT SNAN SNANF SNANL CSIGNAL";

/// How the standard headers' families of macros begin and end.
const MACRO_PREFIXES: &str = "M_ FP_ FLT_ DBL_ LDBL_ HUGE_ MATH_ SEEK_ EXIT_ LC_ CLOCK CLONE_ CPU_ SCHED_ PTHREAD_ ATOMIC_ \
    TIME_ TIMER_ ADJ_ MOD_ STA_ FD_ RENAME_ SAND_ DECIMAL_ WNO WEXIT WIF WSTOP WTERM WUNTR WCONT htobe htole";
const MACRO_SUFFIXES: &str = "_MAX _MIN _WIDTH _ENDIAN _ORDER _C _BIT toh";

/// The names of `<cerrno>`, which are too many to list and all look like `EDOM`.
fn looks_like_errno(name: &str) -> bool {
    let is_upper = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    is_upper && name.len() >= 3 && name.starts_with('E') && !["ETA", "EPS", "EPOCHS", "EPSILON"].contains(&name)
}

fn escape_name(name: &str) -> String {
    let is_macro = MACRO_PREFIXES.split(' ').any(|start| name.starts_with(start))
        || MACRO_SUFFIXES.split(' ').any(|end| name.ends_with(end) && name.len() > 5)
        || looks_like_errno(name);
    let is_taken = is_macro || name.ends_with('_') || RESERVED.split(' ').any(|reserved| reserved == name);
    if is_taken { format!("{name}_") } else { name.to_owned() }
}

/// The names that are allocated in one C++ scope, each with the last numeric suffix that was appended to it.
struct NameAllocator(HashMap<String, usize>);

impl NameAllocator {
    fn new(names: &[&str]) -> Self {
        Self(names.iter().map(|&name| (name.to_owned(), 1)).collect())
    }

    fn allocate(&mut self, name: &str) -> String {
        let plain = escape_name(name);
        let mut number = 1;
        let mut candidate = plain.clone();
        while let Some(&last) = self.0.get(&candidate) {
            number = if candidate == plain { last } else { number } + 1;
            candidate = format!("{name}_{number}");
        }
        self.0.extend([(candidate.clone(), 1), (plain, number)]);
        candidate
    }
}

pub struct CppNames {
    pub class: String,
    pub globals: Vec<String>,
    pub layers: Vec<String>,
    pub routines: Vec<String>,
    /// By routine: the name of a mapped procedure's method for many patterns.
    pub batches: Vec<String>,
    /// By field: the path from its layer.
    pub fields: Vec<String>,
}

impl CppNames {
    pub fn new(program: &LoweredProgram) -> Self {
        let is_member = ["save", "load", "board_cycles"].contains(&program.name.as_str());
        let class = if is_member { format!("{}_", program.name) } else { escape_name(&program.name) };
        let mut members = NameAllocator::new(&["save", "load", "board_cycles", &class]);
        let mut allocate_member = |name: &str| members.allocate(name);
        let layers = program.layers.iter().map(|layer| allocate_member(&layer.name)).collect();
        let routines = program.routines.iter().enumerate().map(|(id, routine)| match routine.kind {
            RoutineKind::Method => allocate_member(&routine.frame.name),
            RoutineKind::Function => escape_name(&routine.frame.name),
            RoutineKind::Internal => format!("{}_{id}_", routine.frame.name),
        });
        let routines = routines.collect();
        let globals = program.globals[..program.network_global_count].iter();
        let globals = globals.map(|global| allocate_member(&global.name.replace('.', "_"))).collect();
        let batches = program.routines.iter().map(|routine| match routine.kind {
            RoutineKind::Method => allocate_member(&format!("{}_batch", routine.frame.name)),
            _ => String::new(),
        });
        let batches = batches.collect();
        let fields = (0..program.fields.len()).map(|id| format_field_path(program, id)).collect();
        Self { class, globals, layers, routines, batches, fields }
    }

    pub fn allocate_locals(&self, frame: &Frame) -> Vec<String> {
        let mut allocator = NameAllocator::new(&[&self.class]);
        frame.locals.iter().map(|local| allocator.allocate(&local.name)).collect()
    }
}

fn format_field_path(program: &LoweredProgram, id: FieldId) -> String {
    let field = &program.fields[id];
    match field.port.map(|port| &program.ports[port]) {
        _ if field.role == Role::Scratch => {
            format!("scratch_.{}_{id}", if field.name.is_empty() { "step" } else { &field.name })
        }
        Some(port) if !port.is_bare => format!("{}.{}", escape_name(&port.name), escape_name(&field.name)),
        _ => escape_name(&field.name),
    }
}
