//! Compiles the twin with Verilator, and keeps the program for as long as nothing that went into it changes.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use sand_rtl_model::{Signal, verilog};
use sand_spec::BoardConfig;

const HARNESS: (&str, &str) = ("harness.cpp", include_str!("../harness/harness.cpp"));
const FAST_BUILD_FLAGS: &[&str] = &["-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0"];

/// Runs a tool, and returns what it printed.
///
/// # Panics
/// If the tool is absent or fails.
pub fn run_tool(command: &mut Command) -> String {
    let advice = "on Debian, `apt-get install verilator yosys g++ make` gives all that these tests need";
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; {advice}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

/// Writes the twin's sources, and returns their names in reading order.
pub fn write_sources(directory: &Path) -> Vec<&'static str> {
    let write = |&(name, text)| fs::write(directory.join(name), text).map(|()| name).unwrap();
    verilog::SOURCES.iter().map(write).collect()
}

/// All that goes into a program for [`Twin`](crate::Twin).
#[derive(Clone, Debug, Hash)]
pub struct Build {
    /// Those whose names end in `.svh` are included by the others.
    files: Vec<(&'static str, String)>,
    flags: Vec<String>,
}

impl Build {
    /// With these of Verilator's flags, and no probes to slow it.
    pub fn plain(config: BoardConfig, flags: &[&str]) -> Self {
        Self::new(config, &[&["--top-module", "sand_datapath"], flags].concat())
    }

    /// With every register on a port. Registers and memories start with noise, so reset has to do its work.
    pub fn probed(config: BoardConfig) -> Self {
        let flags = [&["--top-module", "sand_probed", "-CFLAGS", "-DPROBED"], FAST_BUILD_FLAGS].concat();
        let mut build = Self::new(config, &flags);
        let signals = Signal::all(config.chips as usize);
        build.flags.push(format!("-GPROBES={}", signals.clone().count()));
        let probe = |(index, signal): (usize, &Signal)| {
            format!("`PROBE({index}, {}, {})\n", verilog::path(&signal.name), signal.width)
        };
        build.files.push(("probes.svh", signals.enumerate().map(probe).collect()));
        build.files.push(("sand_probed.sv", include_str!("../harness/sand_probed.sv").to_owned()));
        build
    }

    /// From a synthesis tool's netlist of the twin, which has no parameters left and is not held to the lint.
    pub fn of_netlist(netlist: String) -> Self {
        let flags = [&["--top-module", "sand_datapath", "-Wno-fatal"], FAST_BUILD_FLAGS].concat();
        Self {
            files: vec![("netlist.v", netlist), (HARNESS.0, HARNESS.1.to_owned())],
            flags: flags.into_iter().map(str::to_owned).collect(),
        }
    }

    fn new(config: BoardConfig, flags: &[&str]) -> Self {
        let files = verilog::SOURCES.iter().chain(&[HARNESS]);
        let parameters = verilog::parameters(&config).map(|(name, value)| format!("-G{name}={value}"));
        Self {
            files: files.map(|&(name, text)| (name, text.to_owned())).collect(),
            flags: flags.iter().map(|&flag| flag.to_owned()).chain(parameters).collect(),
        }
    }

    /// Injects a fault into the sources.
    ///
    /// # Panics
    /// Unless `original` is in the sources exactly once.
    pub fn replacing(mut self, original: &str, replacement: &str) -> Self {
        assert_eq!(self.files.iter().map(|(_, text)| text.matches(original).count()).sum::<usize>(), 1, "{original}");
        self.files.iter_mut().for_each(|(_, text)| *text = text.replace(original, replacement));
        self
    }

    /// Returns the program's path, under `cache`.
    pub fn compile(&self, cache: &Path) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (self, run_tool(Command::new("verilator").arg("--version"))).hash(&mut hasher);
        let directory = cache.join(format!("twin-{:016x}", hasher.finish()));
        fs::create_dir_all(&directory).unwrap();
        // Tests that want the same program wait here for the first.
        let lock = File::create(directory.join("lock")).unwrap();
        lock.lock().unwrap();

        let program = directory.join("twin");
        if !program.exists() {
            self.files.iter().for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
            let names = self.files.iter().map(|(name, _)| name).filter(|name| !name.ends_with(".svh"));
            let mut verilator = Command::new("verilator");
            verilator.current_dir(&directory).args(["--cc", "--exe", "--build", "-j", "2", "--prefix", "Vtwin"]);
            run_tool(verilator.args(&self.flags).args(names));
            fs::rename(directory.join("obj_dir/Vtwin"), &program).unwrap();
        }
        program
    }
}
