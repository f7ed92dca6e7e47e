//! The emitter's state, and its methods for writing indented text.

use super::names::CppNames;
use crate::board::BoardMapping;
use crate::diagnostic::Span;
use crate::lowered::{LayerId, LoweredProgram, RoutineId, Type};

pub struct Emitter<'a> {
    pub program: &'a LoweredProgram,
    pub names: &'a CppNames,
    pub mappings: Vec<(RoutineId, &'a BoardMapping)>,
    /// The source's file name without its directory.
    pub file_name: &'a str,
    /// By byte of the source: its column.
    pub columns: Vec<u32>,
    pub is_recursive: Vec<bool>,
    /// The C++ names of the locals of the code that is being written.
    pub locals: Vec<String>,
    pub running_layer: Option<LayerId>,
    pub text: String,
    pub indent_level: usize,
}

/// Returns the C++ type of a temporary value, which for a vector may be a view.
pub fn get_value_type(ty: Type) -> &'static str {
    match ty {
        Type::Real => "double",
        Type::Int | Type::Nat => "int",
        Type::Bool => "bool",
        Type::Vector => "rt::Vec",
    }
}

pub fn get_storage_type(ty: Type) -> &'static str {
    if ty == Type::Vector { "std::vector<double>" } else { get_value_type(ty) }
}

/// `text` on one line, with nothing that could end or continue a comment.
pub fn sanitise_comment(text: &str) -> String {
    let is_safe = |character: char| character.is_ascii_graphic() && !"\\?".contains(character);
    text.split(|character| !is_safe(character)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Emitter<'_> {
    pub fn write_line(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().split('\n') {
            self.text += &"    ".repeat(if line.is_empty() { 0 } else { self.indent_level });
            self.text += line;
            self.text.push('\n');
        }
    }

    pub fn open_block(&mut self, heading: impl AsRef<str>) {
        self.write_line(format!("{} {{", heading.as_ref()).trim_start());
        self.indent_level += 1;
    }

    pub fn close_block(&mut self, after: &str) {
        self.indent_level -= 1;
        self.write_line(format!("}}{after}"));
    }

    /// The CONNECT source of the code that follows.
    pub fn write_source_comment(&mut self, span: Span) {
        self.write_line(format!("// {}", sanitise_comment(span.get_text(&self.program.sources))));
    }

    /// The method that runs a routine on the host.
    pub fn get_host_name(&self, id: RoutineId) -> String {
        let name = &self.names.routines[id];
        if self.mappings.iter().any(|mapping| mapping.0 == id) { format!("{name}_on_host_") } else { name.clone() }
    }
}
