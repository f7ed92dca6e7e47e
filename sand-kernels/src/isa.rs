//! Chooses an instruction set at run time.

use std::fmt;
use std::str::FromStr;

#[cfg(target_arch = "aarch64")]
use crate::simd::Neon;
#[cfg(target_arch = "x86_64")]
use crate::simd::{Avx2, Avx512};
use crate::simd::{Portable, Simd};

/// Work that can be compiled for each instruction set. Mark `run`, and all that it calls, `#[inline(always)]`.
pub trait Task {
    /// What the work gives.
    type Output;

    /// Does the work.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this processor has. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Token);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

/// A name that is not one of [`Isa::available`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this processor has no instruction set named {0:?}; it has {names}", names = available_names())]
pub struct IsaError(String);

fn available_names() -> String {
    Isa::available().map(Isa::name).collect::<Vec<_>>().join(", ")
}

impl Isa {
    /// Plain Rust, for any processor.
    pub const PORTABLE: Self = Self(Token::Portable);

    /// Those that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            Some(Token::Neon),
            Some(Token::Portable),
        ];
        tokens.into_iter().flatten().map(Self)
    }

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::Neon => "neon",
            Token::Portable => "portable",
        }
    }

    /// Runs `task`, compiled for this instruction set.
    #[inline(always)]
    pub fn run<T: Task>(self, task: T) -> T::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => simd.run(task),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => simd.run(task),
            #[cfg(target_arch = "aarch64")]
            Token::Neon => Neon.run(task),
            Token::Portable => Portable.run(task),
        }
    }
}

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(name: &str) -> Result<Self, IsaError> {
        Self::available().find(|isa| isa.name().eq_ignore_ascii_case(name)).ok_or_else(|| IsaError(name.into()))
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
