//! A quick, seeded version of each fuzz target: its seeds are accepted, and damaged copies of them do no harm.

use std::panic::catch_unwind;
use std::path::Path;
use std::{env, fs};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const MARKS: &[u8] = b"\n\r\t ,;:\"'{}()[]#%?-.019e\\\0\x7f\xff";

fn damage(seeds: &[Vec<u8>], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = seeds.choose(random).unwrap().clone();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..bytes.len());
        let other = seeds.choose(random).unwrap();
        let (removed, inserted) = match random.random_range(0..4) {
            0 => (1, vec![random.random()]),
            1 => (1, vec![*MARKS.choose(random).unwrap()]),
            2 => (random.random_range(0..16), vec![*MARKS.choose(random).unwrap()]),
            _ => (0, other[random.random_range(0..other.len())..].iter().take(24).copied().collect()),
        };
        bytes.splice(start..bytes.len().min(start + removed), inserted);
    }
    bytes
}

fn survives(target: &str, accepts: fn(&[u8]) -> bool, cases: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let seeds: Vec<Vec<u8>> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    for (seed, path) in seeds.iter().zip(&paths) {
        assert!(accepts(seed), "{} is refused", path.display());
    }
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..cases {
        let bytes = damage(&seeds, &mut random);
        if catch_unwind(|| accepts(&bytes)).is_err() {
            let kept = env::temp_dir().join(format!("sand-fuzz-{target}"));
            fs::write(&kept, bytes).unwrap();
            panic!("the input is in {}", kept.display());
        }
    }
}

macro_rules! targets {
    ($($name:ident: $function:ident, $cases:expr;)*) => {$(
        #[test]
        fn $name() {
            survives(stringify!($name), sand_fuzz::$function, $cases);
        }
    )*};
}

targets! {
    arff: table, 3000;
    board: board, 1500;
    connect: connect, 1500;
    fann: fann, 1000;
    guest: guest, 1000;
    message: message, 3000;
    model_file: model, 1500;
    onnx: model, 1500;
    table: table, 8000;
}
