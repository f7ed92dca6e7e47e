//! Writes a directory with recorded steps as `$readmemh` files, the Verilog twin and its testbench.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sand_remedy::{Message, Setting, remedy};
use sand_rtl_model::verilog;
use sand_spec::BoardConfig;

use super::VectorStep;
use super::layout::{Instruction, TestbenchData, WORD_FILE_NAMES};
use crate::output::check_not_input;
use crate::{JobError, OutputFile};

/// The shell command that builds and runs the testbench, in its directory.
pub const RUN_COMMAND: &str = "verilator --binary -f sources.f && obj_dir/Vsand_testbench";

/// The testbench's file name and source.
const TESTBENCH: (&str, &str) = ("sand_testbench.sv", include_str!("sand_testbench.sv"));

/// Whether `directory` holds an earlier set of vectors, and no README other than theirs.
fn holds_vectors(directory: &Path) -> bool {
    let title = include_str!("README.template").lines().next().unwrap_or_default();
    let readme = directory.join("README.md");
    ["steps.hex", "sizes.svh"].iter().all(|name| directory.join(name).is_file())
        && (!readme.is_file() || fs::read(readme).is_ok_and(|text| text.starts_with(title.as_bytes())))
}

/// Writes the vectors for `steps` into `directory`, which is created if it does not exist. No file is committed until
/// all are complete.
///
/// # Errors
/// If a file cannot be written, is one of `input_paths`, or exists and is not part of an earlier set of vectors.
pub fn write_directory(
    directory: &Path,
    steps: &[VectorStep],
    config: &BoardConfig,
    input_paths: &[&Path],
) -> Result<(), JobError> {
    fs::create_dir_all(directory)
        .map_err(|source| JobError::Write { name: directory.display().to_string(), source })?;
    let may_replace = holds_vectors(directory);
    let mut finished_files = Vec::new();
    let mut write_file = |name: &str, write_content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let path = directory.join(name);
        if !may_replace && path.symlink_metadata().is_ok() {
            let cause =
                format!("cannot write {}: it exists, and is not from an earlier set of vectors", path.display());
            let remedy = remedy!("move it, or give {} a new directory", Setting::Output);
            return Err(JobError::Input(Message::new(cause).with_remedy(remedy)));
        }
        check_not_input(&path, input_paths)?;
        let mut writer = BufWriter::new(OutputFile::open_unchecked(&path)?);
        write_content(&mut writer).and_then(|()| writer.flush()).map_err(writer.get_ref().error_mapper())?;
        finished_files.push(writer.into_parts().0);
        Ok(())
    };

    let data = TestbenchData::new(steps);
    write_file("steps.hex", &|writer| data.instructions.iter().try_for_each(|line| write_instruction(writer, line)))?;
    for (name, file) in WORD_FILE_NAMES.iter().zip(&data.word_files) {
        write_file(&format!("{name}.hex"), &|writer| {
            file.words.iter().try_for_each(|word| writeln!(writer, "{word:04x}"))
        })?;
    }
    write_file("sizes.svh", &|writer| write_sizes(writer, config, &data))?;
    let sources = || verilog::SOURCES.iter().chain([&TESTBENCH]);
    sources().try_for_each(|(name, text)| write_file(name, &|writer| writer.write_all(text.as_bytes())))?;
    write_file("sources.f", &|writer| {
        writeln!(writer, "--top-module sand_testbench")?;
        sources().try_for_each(|(name, _)| writeln!(writer, "{name}"))
    })?;
    write_file("README.md", &|writer| write!(writer, include_str!("README.template"), RUN_COMMAND = RUN_COMMAND))?;
    finished_files.into_iter().try_for_each(OutputFile::commit)
}

fn write_instruction(writer: &mut dyn Write, instruction: &Instruction) -> io::Result<()> {
    [instruction.opcode].iter().chain(&instruction.operands).try_for_each(|field| write!(writer, "{field:08x} "))?;
    writeln!(writer, "// {}", instruction.comment)
}

/// Writes the board's parameters and the lengths of the files as SystemVerilog constants.
fn write_sizes(writer: &mut dyn Write, config: &BoardConfig, data: &TestbenchData) -> io::Result<()> {
    let mut write_constant = |name: &str, value: usize| writeln!(writer, "localparam int {name} = {value};");
    verilog::parameters(config).iter().try_for_each(|&(name, value)| write_constant(name, value as usize))?;
    write_constant("STEPS", data.instructions.len())?;
    let mut files = WORD_FILE_NAMES.iter().zip(&data.word_files);
    files.try_for_each(|(name, file)| write_constant(&format!("{}_LENGTH", name.to_uppercase()), file.words.len()))
}
