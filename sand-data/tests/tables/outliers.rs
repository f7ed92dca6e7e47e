//! Robust scaling: isolated extreme values count as missing, and other columns are scaled as without it.

use proptest::prelude::*;
use sand_data::{BindOptions, Binder, Dataset, Encoding, ModelInputs, RoleOptions, Scaling};

use crate::training::create_dataset;
use crate::{assert_mentions, create_seeded_config, open_reader};

/// A table of 200 rows in which `x` alternates -1.5, -0.5, 0.5 and 1.5, except in the `replaced` rows.
fn format_table(replaced: &[(usize, &str)]) -> String {
    let format_row = |row: usize| match replaced.iter().find(|(index, _)| *index == row) {
        Some((_, text)) => format!("{text}\n"),
        None => format!("{},{}\n", (row % 4) as f64 - 1.5, ["p", "q"][row % 2]),
    };
    format!("x,y\n{}", String::from_iter((0..200).map(format_row)))
}

fn fit_scale(dataset: &Dataset) -> f64 {
    let Encoding::Numeric { scale, .. } = dataset.fit(dataset.rows()).unwrap().inputs[0].encoding else { panic!() };
    scale
}

#[test]
fn outliers_count_as_missing_in_training_and_prediction_and_their_lines_are_named() {
    let text = format_table(&[(4, "999999,p"), (5, "\n\n-9999,q")]);
    let dataset = create_dataset(&text, &RoleOptions::default());
    assert!((fit_scale(&dataset) - 1.25f64.sqrt()).abs() < 0.01);
    assert_mentions(&dataset.notes().concat(), &["2 outliers", "999999 on line 6", "-9999 on line 9"]);
    // Held-out outliers are replaced too.
    let preprocessor = dataset.fit(&Vec::from_iter(8..200)).unwrap();
    assert_eq!(dataset.transform(&preprocessor, &[4, 5]).unwrap().features, [0.0, 0.0]);

    let stored = serde_json::from_str(&serde_json::to_string(&preprocessor).unwrap()).unwrap();
    let table = open_reader("x\n11.180339887\n999999\n");
    let mut binder = Binder::new(table, ModelInputs::Fitted(&stored), &BindOptions::default()).unwrap();
    assert_eq!(binder.next_batch().unwrap().unwrap().features, [10.0, 0.0], "ten deviations are still valid");
    assert_mentions(&binder.notes().concat(), &["outliers", "line 3"]);
}

#[test]
fn standard_scaling_keeps_outliers() {
    let text = format_table(&[(4, "999999,p")]);
    assert!(fit_scale(&create_dataset(&text, &RoleOptions { scaling: Scaling::Standard, ..Default::default() })) > 7e4);
    assert!(fit_scale(&create_dataset(&text, &RoleOptions::default()).with_scaling(Scaling::Standard)) > 7e4);
}

#[test]
fn extreme_values_that_predict_the_target_are_kept() {
    let rare_class = format_table(&[(0, "5000,rare"), (50, "7000,rare"), (90, "6000,rare")]);
    assert!(!create_dataset(&rare_class, &RoleOptions::default()).has_outliers());
    let rows: String = (0..100).chain([50_000]).map(|x| format!("{x}.5,{}\n", 2 * x)).collect();
    let proportional = create_dataset(&format!("x,y\n{rows}"), &RoleOptions::default());
    assert!(!proportional.has_outliers());
    assert_mentions(&proportional.notes().concat(), &["the target \"y\" has 1 outlier", "line 102"]);
}

proptest! {
    #![proptest_config(create_seeded_config(100))]

    #[test]
    fn uniform_skewed_sparse_and_binary_columns_have_no_outliers(samples in prop::collection::vec(0.0001..1f64, 30..400)) {
        let format_row = |(row, u): (usize, &f64)| {
            let sparse = if *u < 0.2 { 1.0 + 500.0 * u } else { 0.0 };
            format!("{u},{},{sparse},{},k{}\n", -u.ln(), u8::from(*u < 0.05), row % 2)
        };
        let text = format!("a,b,c,d,y\n{}", String::from_iter(samples.iter().enumerate().map(format_row)));
        prop_assert!(!create_dataset(&text, &RoleOptions::default()).has_outliers());
    }
}
