//! Matching a table to a model's inputs.

use sand_data::{BindOptions, Binder, DataError, LabelIndex, ModelInputs, RoleOptions, Task};

use crate::training::{create_dataset, fit_table};
use crate::{assert_mentions, open_reader, to_strings};

const TRAINED_ON: &str = "id,y,x,colour\n1,p,1,red\n2,q,3,blue\n3,p,1,red\n4,q,3,red\n";

/// Each row as `features label kept`.
fn bind_rows_with(text: &str, model: ModelInputs, options: &BindOptions) -> Result<Vec<String>, DataError> {
    let mut binder = Binder::new(open_reader(text), model, options)?;
    let width = binder.width();
    let mut rows = Vec::new();
    while let Some(batch) = binder.next_batch()? {
        for (row, features) in batch.features.chunks(width).enumerate() {
            let words: Vec<&str> = batch.label(row).into_iter().chain(batch.kept(row)).collect();
            rows.push(format!("{features:?} {}", words.join(" ")).trim_end().replace(".0", ""));
        }
    }
    Ok(rows)
}

fn bind_rows(text: &str, model: ModelInputs) -> Vec<String> {
    bind_rows_with(text, model, &BindOptions::default()).unwrap()
}

fn get_error_message(text: &str, model: ModelInputs) -> String {
    bind_rows_with(text, model, &BindOptions::default()).unwrap_err().to_string()
}

fn fit_training_table() -> sand_data::Preprocessor {
    create_dataset(TRAINED_ON, &RoleOptions { target: to_strings(&["y"]), ..Default::default() })
        .fit(&[0, 1, 2, 3])
        .unwrap()
}

#[test]
fn columns_are_matched_by_name_in_any_order_and_spelling() {
    let text = "Colour,junk,X,y\nblue,1,5,q\nRED,oops,?,p\nred,3,2,?\n";
    assert_eq!(
        bind_rows(text, ModelInputs::Fitted(&fit_training_table())),
        ["[3, 1, 0] q", "[0, 0, 1] p", "[0, 0, 1]"]
    );
    assert_eq!(bind_rows("b,k,a\n1,u,2\n", ModelInputs::Named(&to_strings(&["a", "b"]))), ["[2, 1] u"]);
}

#[test]
fn absent_columns_are_named() {
    assert_mentions(
        &get_error_message("y,size\np,1\n", ModelInputs::Fitted(&fit_training_table())),
        &["lacks: \"x\", \"colour\""],
    );
    assert_mentions(&get_error_message("x,z\n1,2\n", ModelInputs::Named(&to_strings(&["x", "X"]))), &["lacks: \"X\""]);
}

#[test]
fn a_table_without_a_header_is_matched_by_its_layout() {
    for (text, expected) in [("9,q,5,blue\n", "[3, 1, 0] q"), ("9,5,blue\n", "[3, 1, 0]"), ("5,blue\n", "[3, 1, 0]")] {
        assert_eq!(bind_rows(text, ModelInputs::Fitted(&fit_training_table())), [expected]);
    }
    assert_eq!(bind_rows("a,b\n5,p\n", ModelInputs::Fitted(&fit_table("1,p\n3,q\n"))), ["[3] p"]);
}

#[test]
fn unseen_categories_are_counted() {
    let table = open_reader("x,colour\n2,green\n2,green\n2,red\n");
    let mut binder = Binder::new(table, ModelInputs::Fitted(&fit_training_table()), &BindOptions::default()).unwrap();
    assert_eq!(binder.next_batch().unwrap().unwrap().features[..3], [0.0; 3]);
    assert_eq!(binder.unseen_cell_count(), 2);
    assert_mentions(&binder.notes().concat(), &["\"colour\"", "2 cells", "\"green\""]);
}

#[test]
fn categories_that_look_like_numbers_stay_categories() {
    let preprocessor = fit_table("doors,y\n2,p\nmany,q\nfew,p\n");
    assert_eq!(bind_rows("doors\n2.0\n", ModelInputs::Fitted(&preprocessor)), ["[1, 0, 0]"]);
    assert_eq!(LabelIndex::new(["-5", "1"]).find("1.0"), Some(1));
}

#[test]
fn a_model_without_names_takes_all_columns_or_one_extra_as_the_target() {
    let two = ModelInputs::Width(2);
    assert_eq!(bind_rows("1,2\n", two), ["[1, 2]"]);
    assert_eq!(bind_rows("1,2,7\n", two), ["[1, 2] 7"]);
    assert_eq!(bind_rows("k,a,b\nu,1,2\n", two), ["[1, 2] u"]);
    assert_eq!(bind_rows(",a,b\n0,1,2\n", two), ["[1, 2]"], "pandas' index is no feature");
    assert_eq!(bind_rows("1 2 3\n1 2\n0 0 1\n", two), ["[1, 2] output 3"]);
}

#[test]
fn a_wrong_width_or_a_missing_cell_is_an_error() {
    let two = ModelInputs::Width(2);
    assert_mentions(&get_error_message("1,2,3,4\n", two), &["takes 2 inputs", "4 columns", "`keep`"]);
    assert_mentions(&get_error_message("1 1 1\n5\n0\n", two), &["takes 2 inputs", "1 column"]);
    assert_mentions(&get_error_message("a,k\n1,u\n", two), &["\"k\"", "text"]);
    assert_mentions(&get_error_message("a,b\n1,2\n3,\n", two), &["line 3", "\"b\"", "missing"]);
    assert_mentions(&get_error_message("a,b\n1,1e39\n", two), &["line 2", "too large"]);
}

#[test]
fn kept_cells_stay_as_written_and_weights_are_read() {
    let text = "code,w,a,b\n007,0.5,1.50,2\n";
    let code = to_strings(&["code"]);
    let options = BindOptions { keep: code.clone(), ignore: code, weight: Some("w".into()), ..Default::default() };
    assert_eq!(bind_rows_with(text, ModelInputs::Width(2), &options).unwrap(), ["[1.5, 2] 007"]);
    let mut binder = Binder::new(open_reader(text), ModelInputs::Width(2), &options).unwrap();
    assert_eq!(binder.next_batch().unwrap().unwrap().weights, [0.5]);
    let options = BindOptions { keep: to_strings(&["code,a"]), ignore: Vec::new(), ..options };
    assert!(bind_rows_with(text, ModelInputs::Width(2), &options).is_err(), "either kept column could be the input");
    assert_eq!(
        bind_rows_with(&text.replace("007", "A7"), ModelInputs::Width(2), &options).unwrap(),
        ["[1.5, 2] A7 1.50"]
    );
}

#[test]
fn running_gives_the_features_that_training_saw() {
    let rows: String =
        (0..200).map(|n| format!("{},{},{},{}\n", 0.37 * f64::from(n), 1_700_000_000 + n, n % 7, n % 3)).collect();
    let text = format!("a,t,b,y\n{rows}");
    let dataset = create_dataset(&text, &RoleOptions { task: Task::Classify, ..Default::default() });
    let preprocessor = dataset.fit(dataset.rows()).unwrap();
    let mut binder =
        Binder::new(open_reader(&text), ModelInputs::Fitted(&preprocessor), &BindOptions::default()).unwrap();
    let expected = dataset.transform(&preprocessor, dataset.rows()).unwrap().features;
    let actual = binder.next_batch().unwrap().unwrap().features;
    assert_eq!(expected.len(), actual.len());
    assert!(expected.iter().zip(actual).all(|(a, b)| (a - b).abs() < 1e-6));
}

#[test]
fn a_kept_column_never_makes_the_target_an_input() {
    let bind_keeping = |text: &str, keep: &str, target: &[&str], ignore: &[&str]| {
        let options = BindOptions {
            keep: to_strings(&[keep]),
            target: to_strings(target),
            ignore: to_strings(ignore),
            weight: None,
        };
        bind_rows_with(text, ModelInputs::Width(2), &options).map_err(|error| error.to_string())
    };
    for text in ["a,b,y\n1,2,3\n", "id,a,b,y\n7,1,2,3\n"] {
        assert_mentions(&bind_keeping(text, "a", &[], &[]).unwrap_err(), &["unclear", "`target`", "`ignore`"]);
        assert_eq!(bind_keeping(text, "a", &["y"], &[]).unwrap(), ["[1, 2] 3 1"]);
        assert_eq!(bind_keeping(text, "a", &[], &["a"]).unwrap(), ["[2, 3] 1"]);
        assert_eq!(bind_keeping(text, "y", &[], &[]).unwrap(), ["[1, 2] 3 3"]);
    }
    assert_eq!(bind_keeping("id,a,b\n7,1,2\n", "id", &[], &[]).unwrap(), ["[1, 2] 7"]);
    assert_eq!(bind_keeping("id,a,b,y\n7,1,2,p\n", "id,a", &[], &[]).unwrap(), ["[1, 2] p 7 1"]);
}

#[test]
fn names_whose_punctuation_an_exporter_replaced_are_found_unless_two_would_fit() {
    let input_names = to_strings(&["sepal_length__cm_", "od280_od315"]);
    assert_eq!(bind_rows("OD280/OD315,sepal length (cm)\n1,2\n", ModelInputs::Named(&input_names)), ["[2, 1]"]);
    assert_mentions(&get_error_message("q+,q*\n1,2\n", ModelInputs::Named(&to_strings(&["q_"]))), &["lacks"]);
}

#[test]
fn a_model_without_names_says_that_it_takes_columns_by_position() {
    let get_notes =
        |text| Binder::new(open_reader(text), ModelInputs::Width(2), &BindOptions::default()).unwrap().notes();
    assert_mentions(&get_notes("b,a\n1,2\n").concat(), &["by position", "\"b\", \"a\""]);
    assert!(get_notes("1,2\n").is_empty());
}

#[test]
fn a_row_index_never_takes_the_position_of_an_input() {
    for header in [",a", "Unnamed: 0,a"] {
        assert_mentions(&get_error_message(&format!("{header}\n7,1.5\n"), ModelInputs::Width(2)), &["offers 1 column"]);
    }
    let rows: String = (0..30).map(|row| format!("{},0.5,1.5\n", 2 * row)).collect();
    assert_mentions(&get_error_message(&rows, ModelInputs::Width(2)), &["row index", "`ignore=1`", "`target=3`"]);
    assert_eq!(bind_rows(",a,b\n7,5,2\n", ModelInputs::Fitted(&fit_table("1,1,p\n3,3,q\n"))), ["[3, 0]"]);
}
