//! FANN's training data.

use sand_data::Format;

use crate::{assert_mentions, get_error_message, open_reader, read_rows};

#[test]
fn rows_may_take_two_lines_or_one_and_either_decimal_mark() {
    for text in ["2 2 1\n0.5 1 \n-1\n0 2\n1\n", "2 2 1\r\n0,5 1\r\n-1\r\n\r\n0 2\r\n1", "2 2 1\n0.5 1 -1\n0 2 1\n"] {
        assert_eq!(read_rows(text), ["input 1|input 2|output 1", "0.5|1|-1", "0|2|1"], "{text:?}");
    }
}

#[test]
fn a_table_of_three_whole_numbers_is_not_taken_for_it() {
    assert_eq!(open_reader("4 2 1\n5 6 7\n8 9 1\n").format(), Format::Delimited);
}

#[test]
fn data_that_contradicts_its_declared_counts_is_refused() {
    assert_mentions(&get_error_message("3 2 1\n0 1\n1\n1 1\n"), &["ends after 1 whole row", "3 rows"]);
    assert_mentions(&get_error_message("1 2 1\n0 1\n1\n1 1\n0\n"), &["line 4", "goes on"]);
    assert_mentions(&get_error_message("3 2 1\n0 1\n1\n1\n0\n1 1\n0\n"), &["line 4", "1 value"]);
    assert_mentions(&get_error_message("1 2 1\n0 x\n1\n"), &["line 2", "\"input 2\""]);
}

#[test]
fn three_inputs_and_three_outputs_are_recognised_in_a_file_longer_than_the_sample() {
    let rows = "0.453629 -0.517328 0.343174\n".repeat(40_000);
    let table = crate::load_table(format!("20000 3 3\n{rows}")).unwrap();
    assert_eq!((table.row_count(), table.columns().len()), (20_000, 6));
    assert_mentions(&get_error_message(format!("20000 3 3\n{}", &rows[..2800])), &["ends after 50 whole rows"]);
    assert_eq!(open_reader("900001 1 2\n".repeat(100_000)).format(), Format::Delimited);
}
