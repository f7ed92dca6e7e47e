//! The waveform data of Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees" (1984).

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The number of attributes in a row of waveform data.
pub const WAVEFORM_ATTRIBUTES: usize = 21;

/// For each class, the attributes (from 1) at which its two triangular waves peak.
const PEAKS: [[f64; 2]; 3] = [[7.0, 15.0], [7.0, 11.0], [15.0, 11.0]];

/// An endless, seeded source of rows and their classes (0, 1 or 2). A row is a random mixture of its class's two
/// waves, plus standard normal noise, to two decimals. A seed gives the same rows on every platform.
#[derive(Clone, Debug)]
pub struct Waveform(ChaCha8Rng);

impl Waveform {
    /// Creates the generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// From 0 up to, but not including, 1.
    fn sample_uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Box and Muller's method, on `libm` because the platform's functions differ in their last bits.
    fn sample_normal(&mut self) -> f64 {
        (-2.0 * libm::log(1.0 - self.sample_uniform())).sqrt()
            * libm::cos(std::f64::consts::TAU * self.sample_uniform())
    }
}

impl Iterator for Waveform {
    type Item = ([f32; WAVEFORM_ATTRIBUTES], usize);

    fn next(&mut self) -> Option<Self::Item> {
        let class = (3.0 * self.sample_uniform()) as usize;
        let mixture = self.sample_uniform();
        let row = std::array::from_fn(|attribute| {
            let [first, second] = PEAKS[class].map(|peak| (6.0 - (attribute as f64 + 1.0 - peak).abs()).max(0.0));
            let value = mixture * first + (1.0 - mixture) * second + self.sample_normal();
            ((100.0 * value).round() / 100.0 + 0.0) as f32
        });
        Some((row, class))
    }
}
