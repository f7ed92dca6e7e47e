//! Random numbers. The network and each unit have a stream, whose n-th number is a hash of the seed, the stream
//! and n. The emitted C++ computes the same, and no draw depends on the order in which units run.

use super::interpreter::Interpreter;

/// The finaliser and the increment of SplitMix64.
fn mix_bits(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Interpreter<'_> {
    /// Draws a number from the interval [0, 1).
    fn draw_unit_interval(&mut self) -> f64 {
        let (stream, draws) = match self.unit {
            Some((layer, unit)) => {
                ((layer as u64 + 1) << 32 | unit as u64, &mut self.state.layers[layer].draw_counts[unit])
            }
            None => (0, &mut self.state.draw_count),
        };
        *draws = draws.wrapping_add(1);
        (mix_bits(mix_bits(mix_bits(self.state.seed) ^ stream) ^ *draws) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub(super) fn draw_uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.draw_unit_interval()
    }

    /// By the Box-Muller transform.
    pub(super) fn draw_normal(&mut self, mean: f64, deviation: f64) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.draw_unit_interval())).sqrt();
        mean + deviation * (radius * libm::cos(std::f64::consts::TAU * self.draw_unit_interval()))
    }
}
