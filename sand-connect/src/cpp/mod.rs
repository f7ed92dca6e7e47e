//! Emits a program as one self-contained C++17 header.

mod emitter;
mod expressions;
mod members;
mod names;
mod on_board;
mod routines;
mod statements;

use emitter::{Emitter, sanitise_comment};
use names::CppNames;

use crate::board::{BoardMapping, MappingFailure};
use crate::lowered::{LoweredProgram, RoutineId, RoutineKind};

const INCLUDES: &str = "algorithm array cfloat cmath cstddef cstdint cstdio cstring fstream initializer_list iterator \
    memory optional sstream stdexcept string tuple utility vector";
const RUNTIME: [&str; 3] = [include_str!("values.hpp"), include_str!("layers.hpp"), include_str!("archives.hpp")];
const BOARD_RUNTIME: &str = include_str!("board.hpp");

/// The procedures that `mappings` map run on the board.
pub fn emit_header(program: &LoweredProgram, mappings: &[(RoutineId, Result<BoardMapping, MappingFailure>)]) -> String {
    let names = CppNames::new(program);
    let source = &program.sources[0].name;
    let mapped = mappings.iter().filter_map(|(id, mapped)| Some((*id, mapped.as_ref().ok()?))).collect();
    let file_name = source.rsplit(['/', '\\']).next().unwrap_or(source);
    let columns = program.sources[0].compute_columns();
    let is_recursive = routines::find_recursive_routines(&program.routines);
    let mut emitter = Emitter {
        program,
        names: &names,
        mappings: mapped,
        file_name,
        columns,
        is_recursive,
        locals: Vec::new(),
        running_layer: None,
        text: String::new(),
        indent_level: 0,
    };
    emitter.emit_file();
    emitter.text
}

impl Emitter<'_> {
    fn emit_runtime(&mut self, guard: &str, parts: &[&str]) {
        self.write_line(format!("\n#ifndef {guard}\n#define {guard}\nnamespace sand_connect {{\n"));
        parts.iter().for_each(|part| self.write_line(part));
        self.write_line("}  // namespace sand_connect\n#endif");
    }

    fn emit_recursion_pragma(&mut self, text: &str) {
        if self.is_recursive.contains(&true) {
            self.write_line(format!("#if defined(__clang__) || __GNUC__ >= 12\n#pragma GCC diagnostic {text}\n#endif"));
        }
    }

    fn emit_file(&mut self) {
        let class = &self.names.class;
        let network = &self.program.name;
        self.write_line(format!(
            "// The class {class}, emitted by `sand connect emit` from {}.",
            sanitise_comment(self.file_name)
        ));
        self.write_line("// It stands at the end, after the support code that all emitted classes share.");
        self.write_line(format!("\n#ifndef SAND_CONNECT_CLASS_{network}\n#define SAND_CONNECT_CLASS_{network}\n"));
        INCLUDES.split(' ').for_each(|header| self.write_line(format!("#include <{header}>")));
        self.emit_runtime("SAND_CONNECT_RUNTIME_1", &RUNTIME);
        if !self.mappings.is_empty() {
            self.write_line("\n#include <sand.h>");
            self.emit_runtime("SAND_CONNECT_BOARD_1", &[BOARD_RUNTIME]);
        }
        self.write_line(format!("\nnamespace sand_connect::emitted_{network} {{\nnamespace rt = ::sand_connect;\n"));
        // Endless recursion is an error when it runs, in C++ as in the interpreter.
        self.emit_recursion_pragma("push\n#pragma GCC diagnostic ignored \"-Winfinite-recursion\"");
        self.emit_class();
        self.emit_recursion_pragma("pop");
        self.write_line(format!("\n}}\n\nusing sand_connect::emitted_{network}::{class};\n\n#endif"));
    }

    fn emit_class(&mut self) {
        let program = self.program;
        let mapped = self.mappings.clone();
        let of_kind = |kind| (0..program.routines.len()).filter(move |&id| program.routines[id].kind == kind);
        let is_mapped = |id: &RoutineId| mapped.iter().any(|mapped| mapped.0 == *id);
        self.write_line(format!("class {} {{\npublic:", self.names.class));
        self.indent_level = 1;
        self.emit_data_members();
        if !mapped.is_empty() {
            self.write_line(
                "\n/// The clock cycles that the board has spent on this network.\nstd::uint64_t board_cycles = 0;",
            );
        }
        self.emit_routine(program.constructor);
        of_kind(RoutineKind::Method).filter(|id| !is_mapped(id)).for_each(|id| self.emit_routine(id));
        mapped.iter().for_each(|&(id, mapped)| self.emit_board_methods(id, mapped));
        self.emit_save_and_load();

        self.text += "\nprivate:\n";
        self.write_line("std::uint64_t seed_, draws_ = 0;\nrt::Stream stream_() { return {seed_, 0, draws_}; }");
        mapped.iter().for_each(|(id, _)| self.write_line(format!("rt::Board board{id}_;")));
        self.write_line("");
        self.open_block("struct functions_");
        of_kind(RoutineKind::Function).for_each(|id| self.emit_routine(id));
        self.close_block(";");
        (0..program.sweeps.len()).for_each(|id| self.emit_sweep(id));
        for &(id, BoardMapping { epilogue: finish, .. }) in &mapped {
            self.emit_routine(id);
            self.emit_routine(*finish);
        }
        program.input_readers.iter().for_each(|&id| self.emit_routine(id));
        self.emit_allocators();
        self.emit_transfer();
        self.close_block(";");
    }
}
