//! Tables without a file: built from columns, projected for another host, and encoded compactly.

use sand_data::{Cells, DataErrorKind, Dataset, Projection, RoleOptions, Table, TableColumn};

use crate::training::create_dataset;
use crate::{assert_mentions, to_strings};

fn create_numeric_column(name: &str, values: &[f64]) -> TableColumn {
    TableColumn::new(name, Cells::Numbers(values.iter().copied().collect()))
}

#[test]
fn a_table_built_from_columns_is_fitted_like_the_same_table_in_a_file() {
    let labels = TableColumn::new("y", Cells::Labels([Some("q"), Some("p"), None].into_iter().collect()));
    let table = Table::from_columns("t", vec![create_numeric_column("x", &[1.5, f64::NAN, 4.0]), labels]).unwrap();
    let actual = Dataset::new(table, &RoleOptions::default()).unwrap();
    let expected = create_dataset("x,y\n1.5,q\n,p\n4,\n", &RoleOptions::default());
    assert_eq!(actual.rows(), expected.rows());
    assert_eq!(actual.fit(&[0, 1]), expected.fit(&[0, 1]));
}

#[test]
fn columns_of_different_lengths_and_infinite_values_are_refused() {
    let get_message = |values: &[f64]| {
        let columns = vec![create_numeric_column("a", &[1.0, 2.0]), create_numeric_column("b", values)];
        Table::from_columns("t", columns).unwrap_err().to_string()
    };
    assert_mentions(&get_message(&[1.0]), &["\"b\"", "1 row", "expected 2"]);
    assert_mentions(&get_message(&[1.0, f64::INFINITY]), &["line 2", "\"b\"", "infinite"]);
}

#[test]
fn a_projection_gives_the_same_examples_and_holds_no_unused_cell() {
    let format_row = |row: u32| {
        let x = if row == 9 { 1e9 } else { f64::from(row % 13) / 10.0 };
        format!("secret{},{x},k{},{},c{}\n", row % 3, row % 5, 1 + row % 2, row % 2)
    };
    let text = format!("patient,x,k,w,y\n{}secret,0.125,k0,1,\n", String::from_iter((0..60).map(format_row)));
    let options = RoleOptions { ignore: to_strings(&["patient"]), weight: Some("w".into()), ..Default::default() };
    let original = create_dataset(&text, &options);
    let message = postcard::to_stdvec(&original.project()).unwrap();
    for private in [&b"secret"[..], b"patient", &0.125f32.to_le_bytes()] {
        assert!(!message.windows(private.len()).any(|window| window == private), "{private:?}");
    }
    let received = postcard::from_bytes::<Projection>(&message).unwrap().into_dataset().unwrap();
    let prepare = |dataset: &Dataset| dataset.transform(&dataset.fit(&dataset.rows()[..40]).unwrap(), dataset.rows());
    assert_eq!(prepare(&received), prepare(&original));
    assert_eq!(received.folds(received.rows(), 5, 1), original.folds(original.rows(), 5, 1));
}

#[test]
fn an_inconsistent_projection_is_refused() {
    let json = serde_json::to_string(&create_dataset("k,y\na,p\nb,q\n", &RoleOptions::default()).project()).unwrap();
    for key in ["codes", "rows", "of_row"] {
        let damaged = json.replace(&format!("\"{key}\":[0,1]"), &format!("\"{key}\":[0,2]"));
        let error = serde_json::from_str::<Projection>(&damaged).unwrap().into_dataset().unwrap_err();
        assert_eq!(error.kind, DataErrorKind::Malformed, "{key}");
    }
}

#[test]
fn compact_rows_expand_to_one_hot_features() {
    let dataset = create_dataset("k,x,y\nb,1,p\n?,3,q\na,2,p\n", &RoleOptions::default());
    let examples = dataset.transform_compact(&dataset.fit(&[0, 1]).unwrap(), &[1, 0]).unwrap();
    let mut features = [7.0; 2];
    examples.expand_row(0, &mut features);
    assert_eq!(features, [0.0, 1.0]);
    examples.expand_row(1, &mut features);
    assert_eq!(features, [1.0, -1.0]);
}
