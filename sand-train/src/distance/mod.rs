//! Training of nets whose first layer measures distances: RBF nets and Kohonen maps.
//!
//! Boards compute the distances and winners of a shard's rows, and the host accumulates the shard's statistics. The
//! shards are added in index order, so the results are the same on any pool.

mod centre_gradient;
mod kohonen;
mod map_quality;
mod neighbourhood;
mod online_map;
mod pattern_set;
mod rbf;
mod rbf_initialisation;
mod reductions;
mod shards;

pub(crate) use kohonen::MapTraining;
pub(crate) use map_quality::label_map_nodes;
pub use map_quality::{MapQuality, compute_u_matrix};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
pub(crate) use rbf::RbfTraining;
use sand_kernels::{LANES, Simd};
pub use shards::{JOB_KIND, rebuild};

/// The random stream that selects the initial centres. Epoch `n` uses stream `n`.
const INITIALISATION_STREAM: u64 = u64::MAX;

/// Returns a permutation of `0..row_count` that depends only on `seed` and `stream`.
fn shuffle_rows(row_count: usize, seed: u64, stream: u64) -> Vec<u32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(stream);
    let mut order = Vec::from_iter(0..row_count as u32);
    order.shuffle(&mut random);
    order
}

/// Computes `sums += factor * values` without fused operations, which gives the same bits on every instruction set.
#[inline(always)]
fn add_scaled<S: Simd>(simd: S, sums: &mut [f32], factor: f32, values: &[f32]) {
    let (sum_vectors, sum_tail) = sums.as_chunks_mut::<LANES>();
    let (value_vectors, value_tail) = values.as_chunks::<LANES>();
    for (sums, values) in sum_vectors.iter_mut().zip(value_vectors) {
        let scaled = simd.mul_f32(simd.splat_f32(factor), simd.load_f32(values));
        simd.store_f32(simd.add_f32(simd.load_f32(sums), scaled), sums);
    }
    sum_tail.iter_mut().zip(value_tail).for_each(|(sum, value)| *sum += factor * value);
}
