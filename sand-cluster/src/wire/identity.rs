//! The sender's address and version, which every frame header carries.

use std::fmt;

/// The address of a client or a worker: a random number under NATS, and the rank under MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    /// The broadcast address of all workers.
    pub const WORKERS: Self = Self(u64::MAX);
}

/// The protocol number, then the major, minor and patch numbers of the release.
///
/// Peers must agree on all four, because another release may round differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub [u16; 4]);

const PROTOCOL_NUMBER: u16 = 2;

impl Version {
    /// The version of this build.
    pub const CURRENT: Self = Self([
        PROTOCOL_NUMBER,
        parse_component(env!("CARGO_PKG_VERSION_MAJOR")),
        parse_component(env!("CARGO_PKG_VERSION_MINOR")),
        parse_component(env!("CARGO_PKG_VERSION_PATCH")),
    ]);

    /// The note that tells a client's user about a worker of this version.
    pub(crate) fn describe_incompatible_worker(self) -> String {
        format!("a worker runs version {self} and is excluded, because this host runs {}", Self::CURRENT)
    }
}

const fn parse_component(digits: &str) -> u16 {
    match u16::from_str_radix(digits, 10) {
        Ok(component) => component,
        Err(_) => panic!("a component of the package version exceeds 65535"),
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [protocol, major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch} (protocol {protocol})")
    }
}
