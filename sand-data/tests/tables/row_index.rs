//! A row index is not an input, however its rows were filtered, shuffled or repeated.

use sand_data::{Role, RoleOptions, Roles};

use crate::{load_table, to_strings};

/// Returns the role of the first column, which holds `values`, in a table under `header`.
fn get_first_role<T: std::fmt::Display>(header: &str, values: impl IntoIterator<Item = T>, include: &[&str]) -> Role {
    let rows: String =
        values.into_iter().enumerate().map(|(row, value)| format!("{value},{}.5,k{}\n", row % 7, row % 2)).collect();
    let options = RoleOptions { include: to_strings(include), ..Default::default() };
    Roles::choose(&load_table(format!("{header}{rows}")).unwrap(), &options).unwrap().columns[0]
}

#[test]
fn a_filtered_or_shuffled_index_is_excluded_under_any_of_its_names() {
    let filtered: Vec<u32> = (0..2000).filter(|row| row % 31 == 3 || row % 97 == 0).collect();
    let shuffled: Vec<u32> = (0..150).map(|row| row * 37 % 211).collect();
    for header in [",a,y\n", "Unnamed: 0,a,y\n", "index,a,y\n", "X,a,y\n", "Row Number,a,y\n", "S.No,a,y\n", ""] {
        for values in [&filtered, &shuffled] {
            assert!(matches!(get_first_role(header, values, &[]), Role::LeftOut(_)), "{header:?} {values:?}");
            assert_eq!(get_first_role(header, values, &["1"]), Role::Input);
        }
    }
}

#[test]
fn an_exported_index_is_excluded_even_if_it_repeats_or_is_not_a_number() {
    for header in [",a,y\n", "Unnamed: 0,a,y\n", "index,a,y\n"] {
        assert!(matches!(get_first_role(header, (0..120).map(|row| row % 40), &[]), Role::LeftOut(_)), "{header:?}");
    }
    let dates = (1..=28).map(|day| format!("2024-02-{day:02}"));
    assert!(matches!(get_first_role(",a,y\n", dates, &[]), Role::LeftOut(_)));
}

#[test]
fn integer_measurements_stay_inputs() {
    assert_eq!(get_first_role("", (0..100).map(|row| 20 + row * row % 47), &[]), Role::Input);
    assert_eq!(get_first_role("", (0..25).map(|row| row * 397 % 991), &[]), Role::Input);
    assert_eq!(get_first_role("step,a,y\n", 0..100, &[]), Role::Input);
    assert_eq!(get_first_role("X,Y,y\n", 0..100, &[]), Role::Input);
    assert_eq!(get_first_role("index,a,y\n", (0..100).map(|row| row % 11), &[]), Role::Input);
}
