//! A machine model: the compute rate of a node, and the latency and bandwidth of a link.

use std::collections::BTreeMap;

use sand_remedy::{Message, remedy};
use sand_train::split::traffic::Work;
use serde::{Deserialize, Serialize};

use crate::error::PlanError;

/// The name and the TOML text of each built-in machine.
const BUILT_IN_MACHINES: [(&str, &str); 5] = [
    ("transputer", include_str!("../machines/transputer.toml")),
    ("ipsc2", include_str!("../machines/ipsc2.toml")),
    ("ethernet-10m", include_str!("../machines/ethernet-10m.toml")),
    ("ethernet-10g", include_str!("../machines/ethernet-10g.toml")),
    ("infiniband", include_str!("../machines/infiniband.toml")),
];
/// The bounds of every parameter, which keep simulated times finite. Only `latency_us` may also be 0.
const MIN_PARAMETER: f64 = 1e-6;
const MAX_PARAMETER: f64 = 1e12;

/// The contents of a machine file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    /// A one-line description for reports.
    #[serde(default)]
    pub description: String,
    /// A node's rate, in millions of multiply-adds per second.
    pub mcps: f64,
    /// Its rate for [`Work::updates`], if that differs from `mcps`.
    pub update_mcps: Option<f64>,
    /// The factor by which computation takes longer when a layer is split; by default 1.
    pub split_slowdown: Option<f64>,
    /// The time of an empty message between neighbours, in microseconds. Sender and receiver each spend half of it.
    pub latency_us: f64,
    /// The bandwidth of a link in each direction.
    pub megabytes_per_second: f64,
    /// The origin of each parameter's value, by key. [`parse`](Self::parse) fills a missing entry with `assumed`.
    #[serde(default)]
    pub sources: BTreeMap<String, String>,
}

impl Machine {
    /// Lists the names that [`shipped`](Self::shipped) accepts.
    pub fn list_built_in_names() -> [&'static str; 5] {
        BUILT_IN_MACHINES.map(|(name, _)| name)
    }

    /// Returns the built-in machine called `name`, ignoring case.
    pub fn shipped(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN_MACHINES.iter().find(|(candidate, _)| candidate.eq_ignore_ascii_case(name))?;
        Some(Self::parse(text).expect("the built-in machine files are valid"))
    }

    /// Parses the TOML `text` of a machine file.
    ///
    /// # Errors
    /// [`PlanError::Machine`] for invalid TOML, a missing or unknown key, or a value outside 10⁻⁶ to 10¹².
    pub fn parse(text: &str) -> Result<Self, PlanError> {
        let mut machine: Self = toml::from_str(text).map_err(|error| {
            let span = error.span().filter(|_| !error.message().starts_with("missing field"));
            let line = span.map(|span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
            let location = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            let remedy = remedy!("give plain numbers for mcps, latency_us and megabytes_per_second");
            PlanError::Machine(Message::new(format!("{location}{}", error.message().trim())).with_remedy(remedy))
        })?;
        let parameters = machine.list_parameters();
        for &(key, value) in &parameters {
            if !((MIN_PARAMETER..=MAX_PARAMETER).contains(&value) || (key == "latency_us" && value == 0.0)) {
                let cause = format!("{key} must be from {MIN_PARAMETER:e} to {MAX_PARAMETER:e}, not {value}");
                return Err(PlanError::Machine(cause.into()));
            }
            machine.sources.entry(key.to_owned()).or_insert_with(|| "assumed".to_owned());
        }
        match machine.sources.keys().find(|&source_key| parameters.iter().all(|(key, _)| key != source_key)) {
            Some(key) => Err(PlanError::Machine(
                format!("[sources] has {key:?}, which is not a parameter of this machine").into(),
            )),
            None => Ok(machine),
        }
    }

    /// Lists the key and value of each parameter that is set.
    pub fn list_parameters(&self) -> Vec<(&'static str, f64)> {
        let parameters = [
            ("mcps", Some(self.mcps)),
            ("update_mcps", self.update_mcps),
            ("split_slowdown", self.split_slowdown),
            ("latency_us", Some(self.latency_us)),
            ("megabytes_per_second", Some(self.megabytes_per_second)),
        ];
        parameters.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// Returns the seconds that one node takes for `work`.
    pub fn estimate_seconds(&self, work: Work) -> f64 {
        (work.products / self.mcps + work.updates / self.update_mcps.unwrap_or(self.mcps)) / 1e6
    }

    pub(crate) fn latency_seconds(&self) -> f64 {
        self.latency_us / 1e6
    }

    /// Returns the seconds for which a message of `byte_count` bytes occupies a link.
    pub(crate) fn estimate_transfer_seconds(&self, byte_count: usize) -> f64 {
        byte_count as f64 / self.megabytes_per_second / 1e6
    }
}
