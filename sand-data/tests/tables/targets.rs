//! Whether a target is classes or numbers.

use sand_data::{DataError, Dataset, RoleOptions, Task};

use crate::{assert_mentions, open_reader, to_strings};

/// Returns the class labels of a target `name` in which each value occurs as often as `frequencies` says.
fn infer_labels(name: &str, frequencies: &[(&str, usize)], task: Task) -> Option<Vec<String>> {
    let rows: String = frequencies.iter().map(|(value, count)| format!("0.5,{value}\n").repeat(*count)).collect();
    let options = RoleOptions { task, ..Default::default() };
    let dataset = Dataset::load(open_reader(format!("x,{name}\n{rows}")), &options, |_| {}).unwrap();
    dataset.classes().map(|classes| classes.labels.clone())
}

#[test]
fn a_count_is_a_number_and_codes_are_classes() {
    let skewed = [("0", 30), ("1", 38), ("2", 20), ("3", 9), ("4", 3)];
    let balanced = [("0", 20), ("1", 22), ("2", 19), ("3", 21)];
    assert_eq!(infer_labels("claims", &skewed, Task::Auto), None);
    assert_eq!(infer_labels("n_rooms", &balanced, Task::Auto), None);
    assert!(infer_labels("claims", &skewed, Task::Classify).is_some());
    assert!(infer_labels("class", &skewed, Task::Auto).is_some());
    assert!(infer_labels("season", &balanced, Task::Auto).is_some());
}

#[test]
fn versions_are_classes_that_differ_in_trailing_zeros() {
    let versions = [("3.1", 8), ("3.10", 8), ("4.0", 8)];
    let expected = Some(to_strings(&["3.1", "3.10", "4.0"]));
    assert_eq!(infer_labels("class", &versions, Task::Auto), expected);
    assert_eq!(infer_labels("y", &versions, Task::Classify), expected);
    assert_eq!(infer_labels("class", &versions, Task::Regress), None);
    assert_eq!(infer_labels("y", &versions, Task::Auto), None);
    assert_eq!(infer_labels("class", &[("1.1", 8), ("1.2", 8)], Task::Auto), Some(to_strings(&["1.1", "1.2"])));
}

#[test]
fn several_targets_are_classes_only_if_every_row_is_one_hot() {
    let load_classes = |last_row: &str| {
        let options = RoleOptions { target: to_strings(&["a,b,c"]), task: Task::Classify, ..Default::default() };
        let dataset = Dataset::load(open_reader(format!("x,a,b,c\n5,0,0,1\n6,{last_row}\n")), &options, |_| {})?;
        Ok::<_, DataError>(dataset.classes().unwrap().of_row.clone())
    };
    for row in ["0,1,0", "-1,1,-1", "0.1,0.9,0.1"] {
        assert_eq!(load_classes(row), Ok(vec![2, 1]));
    }
    for row in ["1,1,0", "0,0,0", "1,1,1", "0,5,0", "0.2,0.5,0.3"] {
        assert_mentions(&load_classes(row).unwrap_err().to_string(), &["line 3", "not one-hot", "`task=regress`"]);
    }
}
