//! Noisy binary pictures of four shapes, of the size that Szu and others used in "Speed up Performances on MIMD Machines".

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// For each shape a line with its name, and then its pixels; an empty line lies between shapes.
const DRAWINGS: &str = include_str!("silhouettes.txt");

/// A picture of one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Silhouette {
    /// The shape's name.
    pub name: &'static str,
    /// Row after row, from the top left.
    pub pixels: Vec<bool>,
}

impl Silhouette {
    /// The width in pixels.
    pub const WIDTH: usize = 58;
    /// The height in pixels.
    pub const HEIGHT: usize = 16;

    /// The four shapes, without noise.
    pub fn shapes() -> Vec<Self> {
        let lines: Vec<&str> = DRAWINGS.lines().collect();
        let parse_shape = |lines: &[&'static str]| Self {
            name: lines[0],
            pixels: lines[1..].concat().bytes().map(|pixel| pixel == b'#').collect(),
        };
        lines.split(|line| line.is_empty()).map(parse_shape).collect()
    }

    /// The shapes in turn, without end, each pixel flipped with the probability `noise`. A seed gives the same pictures on
    /// every platform.
    pub fn noisy(noise: f64, seed: u64) -> impl Iterator<Item = Self> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let flip_threshold = (noise * (1u64 << 32) as f64) as u64;
        Self::shapes().into_iter().cycle().map(move |mut picture| {
            picture.pixels.iter_mut().for_each(|pixel| *pixel ^= u64::from(random.next_u32()) < flip_threshold);
            picture
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_noise_is_the_fraction_of_pixels_that_differ_from_the_shape() {
        let shapes = Silhouette::shapes();
        assert_eq!(Vec::from_iter(shapes.iter().map(|shape| shape.pixels.len())), [928; 4]);
        for noise in [0.0, 0.1, 0.5] {
            let pairs = Silhouette::noisy(noise, 1).zip(shapes.iter().cycle()).take(100);
            let flips: usize = pairs.map(|(a, b)| a.pixels.iter().zip(&b.pixels).filter(|(a, b)| a != b).count()).sum();
            assert!((flips as f64 / 92_800.0 - noise).abs() <= 0.04 * noise, "{flips} at {noise}");
        }
    }
}
