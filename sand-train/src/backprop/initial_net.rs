//! Random weight initialisation.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_net::{Activation, Layer, Matrix, Mlp};

use crate::TrainError;

/// Creates an MLP with Glorot uniform weights and zero biases. `sizes` is the input count, then each layer's unit count.
///
/// # Errors
/// If `sizes` has no layer, a zero, or exceeds the limits in `docs/limits.md`.
pub fn create_initial_net(
    sizes: &[usize],
    hidden_activation: &Activation,
    output_activation: &Activation,
    seed: u64,
) -> Result<Mlp, TrainError> {
    sand_driver::training::check_sizes(sizes)?;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut layers = Vec::new();
    for (index, &unit_count) in sizes.iter().enumerate().skip(1) {
        let input_count = sizes[index - 1];
        let bound = (6.0 / (input_count + unit_count) as f32).sqrt();
        let weight_count = Matrix::checked_len(unit_count, input_count)?;
        let weights = (0..weight_count).map(|_| (2.0 * random.random::<f32>() - 1.0) * bound).collect();
        let activation = if index + 1 == sizes.len() { output_activation } else { hidden_activation };
        let weights = Matrix::new(unit_count, input_count, weights)?;
        layers.push(Layer::new(weights, vec![0.0; unit_count], activation.clone())?);
    }
    Ok(Mlp::new(layers)?)
}
