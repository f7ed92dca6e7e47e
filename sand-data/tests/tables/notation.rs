//! What a model remembers of how its training table was written.

use sand_data::{BindOptions, Binder, DataError, Encoding, ModelInputs, RoleOptions, Task};

use crate::training::{create_dataset, fit_table};
use crate::{assert_mentions, open_reader};

/// The first input of `text`, in its own units, for a model that learned from `trained_on`.
fn read_first_input(trained_on: &str, text: &str) -> Result<f32, DataError> {
    let json = serde_json::to_string(&fit_table(trained_on)).unwrap();
    let preprocessor: sand_data::Preprocessor = serde_json::from_str(&json).unwrap();
    let mut binder = Binder::new(open_reader(text), ModelInputs::Fitted(&preprocessor), &BindOptions::default())?;
    let Encoding::Numeric { offset, scale, .. } = preprocessor.inputs[0].encoding else { panic!("it is nominal") };
    let value = f64::from(binder.next_batch()?.unwrap().features[0]) * scale + offset;
    // Undoes the rounding of the feature, for values of up to five significant digits.
    Ok(format!("{value:.4e}").parse().unwrap())
}

#[test]
fn training_determines_only_a_decimal_mark_that_is_ambiguous_in_the_table() {
    let grouped = "x;c\n1.919;a\n2.583,5;b\n";
    assert_eq!(read_first_input(grouped, "x;c\n9.000;a\n"), Ok(9000.0));
    assert_eq!(read_first_input(grouped, "x;c\n900.5;a\n"), Ok(900.5));
    assert_eq!(read_first_input("x;c\n1,234.5;a\n2.5;b\n", "x;c\n1,500;a\n"), Ok(1500.0));
    assert_mentions(
        &read_first_input("x;c\n1,5;a\n2,5;b\n", "x;c\n1.500;a\n").unwrap_err().to_string(),
        &["`decimal=point`"],
    );
}

#[test]
fn another_unit_is_refused() {
    let kilograms = "x,c\n1.5 kg,a\n2.5 kg,b\n";
    assert_eq!(read_first_input(kilograms, "x,c\n3.5,a\n"), Ok(3.5));
    assert_mentions(&read_first_input(kilograms, "x,c\n3.5 g,a\n").unwrap_err().cause, &["\"g\"", "\"kg\""]);
}

#[test]
fn training_determines_the_order_of_day_and_month() {
    let read_after_training_on =
        |day: &str| read_first_input(&format!("d,c\n{day},a\n01/01/1970,b\n"), "d,c\n01/07/1970,a\n");
    assert_eq!(read_after_training_on("31/03/1970"), Ok(15_638_000.0), "181 days");
    assert_eq!(read_after_training_on("03/31/1970"), Ok(518_400.0), "6 days");
    assert_mentions(
        &read_first_input("d,c\n2024-03-31,a\n2024-04-30,b\n", "d,c\n01/07/1970,a\n").unwrap_err().cause,
        &["day first or month first"],
    );
}

#[test]
fn plain_columns_add_nothing_to_the_stored_form() {
    assert!(!serde_json::to_string(&fit_table("x,c\n1.5,a\n2.5,b\n")).unwrap().contains("notations"));
}

#[test]
fn classes_keep_their_leading_zeros() {
    let options = RoleOptions { task: Task::Classify, ..Default::default() };
    let dataset = create_dataset("x,c\n1.5,02134\n2.5,10001\n3.5,00501\n", &options);
    assert_eq!(dataset.classes().unwrap().labels, ["00501", "02134", "10001"]);
}

const DATES: &str = "d,c\n2023-01-01,a\n2023-03-01,b\n";

#[test]
fn a_model_of_dates_takes_seconds_since_1970_and_refuses_other_numbers() {
    // `date -u -d 2023-02-01 +%s` is 1675209600.
    for cell in ["2023-02-01", "1 Feb 2023", "01-Feb-23", "1675209600"] {
        assert_eq!(read_first_input(DATES, &format!("d,c\n{cell},a\n")), Ok(1.6752e9), "{cell}");
    }
    for cell in ["44958", "20230201", "1675209600000"] {
        let error = read_first_input(DATES, &format!("d,c\n{cell},a\n")).unwrap_err();
        assert_mentions(&error.to_string(), &["line 2", "\"d\"", "learned dates", cell]);
    }
    assert_mentions(&read_first_input(DATES, "d,c\n10:30,a\n").unwrap_err().cause, &["times of day", "dates"]);
}

#[test]
fn a_model_of_plain_numbers_refuses_dates_unless_it_learned_timestamps() {
    let dates = "d,c\n2023-02-01,a\n";
    let error = read_first_input("d,c\n44927,a\n44986,b\n", dates).unwrap_err();
    assert_mentions(&error.cause, &["holds dates", "plain numbers"]);
    assert_eq!(read_first_input("d,c\n1672531200,a\n1677628800,b\n", dates), Ok(1.6752e9));
}

#[test]
fn temporal_notations_can_be_removed_from_the_stored_form() {
    let preprocessor = fit_table(DATES);
    assert_mentions(&serde_json::to_string(&preprocessor).unwrap(), &[r#""temporal":"date""#]);
    assert!(preprocessor.without_temporal_notations().notations.is_empty());
}

#[test]
fn percentages_and_fractions_are_converted_or_refused() {
    let percentages = "r,c\n10%,a\n30%,b\n";
    assert_eq!(read_first_input(percentages, "r,c\n0.5%,a\n"), Ok(0.5));
    assert_eq!(read_first_input(percentages, "r,c\n0.5,a\n25,b\n"), Ok(0.5));
    assert_mentions(&read_first_input(percentages, "r,c\n0.25,a\n").unwrap_err().cause, &["0.25", "fraction"]);
    let fractions = "r,c\n0.1,a\n0.3,b\n";
    assert_eq!(read_first_input(fractions, "r,c\n25%,a\n"), Ok(0.25));
    assert_mentions(&read_first_input(fractions, "r,c\n0.2%,a\n").unwrap_err().cause, &["fractions"]);
    assert_eq!(read_first_input("r,c\n10,a\n30,b\n", "r,c\n25%,a\n"), Ok(25.0));
    assert_mentions(&crate::get_error_message("r,c\n10%,a\n30%,b\n0.2,a\n"), &["line 4", "fraction"]);
}

#[test]
fn booleans_match_across_notations() {
    let preprocessor = fit_table("b,x,y\nTrue,1,2.5\nFalse,1,3.5\n");
    let encode_cell = |cell: &str| {
        let table = open_reader(format!("b,x\n{cell},1\n"));
        let mut binder = Binder::new(table, ModelInputs::Fitted(&preprocessor), &BindOptions::default())?;
        Ok::<_, DataError>(binder.next_batch()?.unwrap().features[..2].to_vec())
    };
    for (true_cell, false_cell) in [("1", "0"), ("1.0", "0.0"), ("yes", "No"), ("T", "F"), ("TRUE", "false")] {
        assert_eq!([encode_cell(true_cell), encode_cell(false_cell)], [Ok(vec![0.0, 1.0]), Ok(vec![1.0, 0.0])]);
    }
    assert_mentions(&encode_cell("2").unwrap_err().cause, &["neither 1 nor 0"]);
    assert_eq!(read_first_input("b,c\n1,a\n0,b\n0,a\n", "b,c\nTrue,a\n"), Ok(1.0));
    assert!(read_first_input("b,c\n1,a\n2,b\n", "b,c\nTrue,a\n").is_err(), "1 and 2 are some other code");
}

#[test]
fn further_training_reads_the_table_in_the_learned_notations() {
    let preprocessor = fit_table("r,b,y\n0.25,True,1.5\n0.75,False,2.5\n");
    let load_features = |text: &str| {
        let mut reader = open_reader(text);
        reader.read_as_trained(&preprocessor)?;
        let dataset = sand_data::Dataset::load(reader, &RoleOptions::default(), |_| {})?;
        Ok::<_, DataError>(dataset.transform(&preprocessor, dataset.rows())?.features)
    };
    assert_eq!(load_features("r,b,y\n75%,1,1.5\n25%,0,2.5\n"), Ok(vec![1.0, 0.0, 1.0, -1.0, 1.0, 0.0]));
    assert!(load_features("r,b,y\n2023-01-01,1,1.5\n").is_err());
}
