//! Writes the class's data, and the code that allocates, saves and loads it.

use super::emitter::{Emitter, get_storage_type};
use super::expressions::{format_string_literal, join_with_commas};
use crate::lowered::{FieldId, LayerId, Role, Storage, Type};

/// Returns the minimum and the maximum of an integer or Boolean type as C++ arguments; they are equal for a real.
fn format_type_range(ty: Type) -> &'static str {
    match ty {
        Type::Int => "-2147483648.0, 2147483647",
        Type::Nat => "0, 2147483647",
        Type::Bool => "0, 1",
        Type::Real | Type::Vector => "0, 0",
    }
}

impl Emitter<'_> {
    fn list_layer_fields(&self, layer: LayerId) -> Vec<FieldId> {
        (0..self.program.fields.len()).filter(|&field| self.program.fields[field].layer == layer).collect()
    }

    pub(super) fn emit_data_members(&mut self) {
        let program = self.program;
        for (global, name) in program.globals.iter().zip(&self.names.globals) {
            self.write_line(format!("{} {name}{{}};", get_storage_type(global.ty)));
        }
        for (id, layer) in program.layers.iter().enumerate() {
            self.write_line("");
            self.write_line(format!("/// Units of type {}. Each member has an entry for each unit.", layer.unit));
            self.open_block("struct");
            let names = self.names;
            let fields = self.list_layer_fields(id);
            let path = |field: FieldId| names.fields[field].split_once('.').unwrap_or(("", &names.fields[field]));
            for group in fields.chunk_by(|&a, &b| path(a).0 == path(b).0) {
                let holder = path(group[0]).0;
                if !holder.is_empty() {
                    self.open_block("struct");
                }
                for &field in group {
                    let ty = match (program.fields[field].storage(), program.fields[field].role) {
                        (Storage::Column, _) => "std::vector<double>",
                        (Storage::Vectors, _) => "std::vector<std::vector<double>>",
                        (_, Role::Input) => "rt::Input",
                        _ => "rt::Rows",
                    };
                    self.write_line(format!("{ty} {};", path(field).1));
                }
                if !holder.is_empty() {
                    self.close_block(&format!(" {holder};"));
                }
            }
            self.write_line("rt::Layer units_;");
            self.close_block(&format!(" {};", self.names.layers[id]));
        }
    }

    pub(super) fn emit_save_and_load(&mut self) {
        let class = &self.names.class;
        let network = format_string_literal(&self.program.name);
        self.write_line(format!(
            r#"
/// Writes the whole state to a binary stream.
void save(std::ostream& out_) const {{
    rt::Writer writer_;
    transfer_(*this, writer_);
    writer_.write_file(out_, {network});
    if (!out_.flush()) throw rt::Error("the saved state", "it cannot be written");
}}

/// Writes the whole state to a file, which appears whole or not at all.
void save(const std::string& path_) const {{
    const std::string partial_ = path_ + ".partial";
    {{
        std::ofstream out_(partial_, std::ios::binary);
        save(out_);
    }}
    if (std::rename(partial_.c_str(), path_.c_str()) != 0) throw rt::Error(path_.c_str(), "it cannot be written");
}}

/// Replaces the whole state, sizes included. If that fails, nothing changes.
void load(std::istream& in_) {{
    {class} loaded_(*this);
    rt::Reader reader_(in_, {network});
    transfer_(loaded_, reader_);
    *this = std::move(loaded_);
}}

void load(const std::string& path_) {{
    std::ifstream in_(path_, std::ios::binary);
    if (!in_) throw rt::Error(path_.c_str(), "it cannot be opened");
    load(in_);
}}"#
        ));
    }

    pub(super) fn emit_allocators(&mut self) {
        self.locals.clear();
        for (id, layer) in self.program.layers.iter().enumerate() {
            self.write_line("");
            self.open_block(format!("void allocate_{}_()", layer.name));
            for field in self.list_layer_fields(id) {
                let name = self.format_field(field);
                let units = format!("{}.size()", self.format_layer(id));
                self.write_line(match self.program.fields[field].storage() {
                    Storage::Column => format!("{name}.assign({units}, 0.0);"),
                    Storage::Rows(_) => format!("{name}.reset({units});"),
                    Storage::Vectors => format!("{name}.assign({units}, std::vector<double>());"),
                });
            }
            self.close_block("");
        }
    }

    pub(super) fn emit_transfer(&mut self) {
        let program = self.program;
        self.locals.clear();
        self.write_line("");
        self.open_block("template <class Net_, class Archive_> static void transfer_(Net_& net_, Archive_& archive_)");
        self.write_line("archive_.random(net_.seed_, net_.draws_);");
        for (global, name) in program.globals.iter().zip(&self.names.globals) {
            self.write_line(match global.ty {
                Type::Vector => format!("archive_.values({}, net_.{name});", format_string_literal(&global.name)),
                ty => format!(
                    "archive_.number({}, net_.{name}, {});",
                    format_string_literal(&global.name),
                    format_type_range(ty)
                ),
            });
        }
        for (id, layer) in program.layers.iter().enumerate() {
            self.write_line(format!(
                "archive_.layer({}, net_.{});",
                format_string_literal(&layer.name),
                self.format_layer(id)
            ));
            self.write_line(format!("if constexpr (Archive_::loads) net_.allocate_{}_();", layer.name));
        }
        for port in program.wired_ports() {
            let rows =
                join_with_commas(program.list_row_fields(port).map(|row| format!("net_.{}", self.format_field(row))));
            self.write_line(format!("archive_.port({}, {rows});", format_string_literal(&program.get_port_path(port))));
        }
        for id in program.saved_fields() {
            let path = format_string_literal(&program.get_field_path(id));
            let name = self.format_field(id);
            let field = &program.fields[id];
            self.write_line(match field.storage() {
                Storage::Vectors => format!("for (auto& vector_ : net_.{name}) archive_.values({path}, vector_);"),
                _ => format!(
                    "archive_.column({path}, net_.{}, {});",
                    self.format_all_units(id),
                    format_type_range(field.ty)
                ),
            });
        }
        self.close_block("");
    }
}
