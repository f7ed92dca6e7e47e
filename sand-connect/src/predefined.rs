//! The simulators that come with the library.

use crate::{Error, Simulator, Source};

/// A network and its run script, as text.
#[derive(Clone, Copy, Debug)]
pub struct Predefined {
    /// Its name, which is also the stem of its two file names.
    pub name: &'static str,
    /// The CONNECT source.
    pub source: &'static str,
    /// The run script.
    pub script: &'static str,
}

macro_rules! predefined {
    ($($name:literal),*) => {
        [$(Predefined {
            name: $name,
            source: include_str!(concat!("../simulators/", $name, ".connect")),
            script: include_str!(concat!("../simulators/", $name, ".run")),
        }),*]
    };
}

/// The simulators that come with the library.
pub const PREDEFINED: [Predefined; 6] = predefined!("backprop", "rbf", "kohonen", "lvq", "hopfield", "oja");

impl Predefined {
    /// Returns the simulator with `name`, ignoring ASCII case.
    pub fn find(name: &str) -> Option<Self> {
        PREDEFINED.into_iter().find(|predefined| predefined.name.eq_ignore_ascii_case(name))
    }

    /// The source and the script, under their file names.
    pub fn sources(&self) -> [Source; 2] {
        [("connect", self.source), ("run", self.script)]
            .map(|(ending, text)| Source::new(format!("{}.{ending}", self.name), text))
    }

    /// Compiles the source and the script.
    ///
    /// # Errors
    /// Those of [`Simulator::compile`].
    pub fn compile(&self) -> Result<Simulator, Error> {
        let [source, script] = self.sources();
        Simulator::compile(source, script)
    }
}
