//! Stratified folds.

use proptest::prelude::*;
use sand_data::Folds;

use crate::{assert_mentions, create_seeded_config};

fn compute_range(counts: impl Iterator<Item = usize> + Clone) -> usize {
    counts.clone().max().unwrap() - counts.min().unwrap()
}

#[test]
fn the_seed_determines_the_folds() {
    let rows: Vec<usize> = (0..50).collect();
    let folds = |seed| Folds::stratified(&rows, |_| 0, 5, seed).unwrap();
    assert_eq!(folds(1), folds(1));
    assert_ne!(folds(1), folds(2));
}

#[test]
fn more_folds_than_rows_are_refused() {
    assert_mentions(&Folds::stratified(&[0, 1, 2], |_| 0, 4, 1).unwrap_err().to_string(), &["4 folds", "3 rows"]);
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn folds_are_even_overall_and_in_each_class(classes in prop::collection::vec(0..4u32, 2..100), count in 2..40usize) {
        let rows: Vec<usize> = (0..classes.len()).map(|index| 3 * index).collect();
        let count = count.min(classes.len());
        let folds = Folds::stratified(&rows, |row| classes[row / 3], count, 7).unwrap();
        let held_out: Vec<_> = (0..count).map(|fold| folds.held_out(fold)).collect();
        prop_assert_eq!(folds.sizes(), held_out.iter().map(Vec::len).collect::<Vec<_>>());
        prop_assert!(compute_range(held_out.iter().map(Vec::len)) <= 1);
        for class in 0..4 {
            let class_counts = held_out.iter().map(|fold| fold.iter().filter(|&row| classes[row / 3] == class).count());
            prop_assert!(compute_range(class_counts) <= 1);
        }
        for mut all in [held_out.concat(), [folds.training(1), folds.held_out(1)].concat()] {
            all.sort_unstable();
            prop_assert_eq!(&all, &rows);
        }
    }
}
