//! Delimited text as people save it.

use proptest::prelude::*;
use sand_data::{Cells, ReadOptions};

use crate::{
    assert_mentions, create_seeded_config, format_rows, get_error_message, load_table, open_reader, open_reader_with,
    read_rows, to_strings,
};

const CLEAN: &str = "size,mass,kind\n1.5,-20,red one\n2.25,1300.5,blue\n0.5,?,red one\n";
const EXPECTED: [&str; 4] = ["size|mass|kind", "1.5|-20|'red one'", "2.25|1300.5|'blue'", "0.5|?|'red one'"];

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let below_header = |row: &str| CLEAN.replacen('\n', &format!("\n{row}\n"), 1);
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let variants = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "   ").replace("red one", "\"red one\"").replace('\n', " \n  "),
        CLEAN.replace("red one", "'red one'"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        CLEAN.replace("1300.5", "\"1,300.5\""),
        CLEAN.replace("-20", "(20)"),
        CLEAN.replace("-20", "−２０"),
        CLEAN.replace("-20", "-$20").replace("1300", "$1300"),
        european.replace("1300", "1.300"),
        european.replace("1300", "1 300"),
        european.replace(';', "\t"),
        format!("sep=;\n{european}"),
        format!("\u{feff}{CLEAN}"),
        format!("Parts, by size\n\n{CLEAN}"),
        format!("Parts,,\nCount,3,\n,,\n{CLEAN}"),
        format!("Measured,,Seen\n{CLEAN}"),
        format!("# logger 2\n# {CLEAN}# end\n"),
        format!("{CLEAN}Total,1280.5,\n"),
        below_header("cm,g,"),
        below_header("----,----,----"),
    ];
    for variant in variants {
        assert_eq!(read_rows(&variant), EXPECTED, "{variant:?}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_rows(utf16), EXPECTED);
}

#[test]
fn the_common_spellings_of_a_missing_number_are_missing() {
    for spelling in ["", "NA", "n/a", "NaN", "-nan", "NULL", "None", "#N/A", "-", "."] {
        assert_eq!(read_rows(CLEAN.replace('?', spelling)), EXPECTED, "{spelling:?}");
    }
    assert_eq!(read_rows("x,k\n1,none\n2,Na\n3,NA\n4,K\n")[1..], ["1|'none'", "2|'Na'", "3|?", "4|'K'"]);
}

#[test]
fn a_header_is_distinguished_from_a_first_row() {
    assert_eq!(read_rows("1,2,a\n3,4,b\n")[..2], ["column 1|column 2|column 3", "1|2|'a'"]);
    assert_eq!(read_rows("0,1,2\n0.5,1.5,2.5\n1.5,0.5,3.5\n").len(), 3, "pandas numbers its columns");
    assert_eq!(read_rows("0,1,2\n3,1,2\n").len(), 3, "whole numbers above whole numbers are a row");
    assert_eq!(read_rows("town,2019,2020,2021\na,5,6,9\nb,3,1,4\na,1,5,9\nb,2,6,5\n")[0], "town|2019|2020|2021");
    assert_eq!(read_rows("sky,play\nsun,yes\nrain,no\nsun,no\n")[0], "sky|play");
    assert_eq!(read_rows("sun,yes\nrain,no\nsun,no\n")[1], "'sun'|'yes'");
    assert_eq!(
        read_rows("\"a\" \"b\"\n\"1\" 0.5 7\n\"2\" 0.25 8\n")[..2],
        ["column 1|a|b", "1|0.5|7"],
        "R's row names"
    );
    assert_eq!(read_rows(",x,x\n0,5,6\n")[0], "column 1|x|x (3)");
    assert_eq!(read_rows("value\n1\n2\n"), ["value", "1", "2"]);
}

#[test]
fn options_override_what_is_detected() {
    let options = ReadOptions {
        header: Some(true),
        nominal: to_strings(&["2"]),
        delimiter: Some(b':'),
        decimal_comma: Some(true),
    };
    assert_eq!(format_rows(open_reader_with("7:8\n1,250:007\n", &options).unwrap()), ["7|8", "1.25|'007'"]);
}

#[test]
fn quoted_cells_hold_delimiters_quotes_and_line_ends() {
    let text = "x,note\n1,\"a, \"\"b\"\"\nc\"\n2,5\" disk\n";
    assert_eq!(read_rows(text)[1..], ["1|'a, \"b\"\nc'", "2|'5\" disk'"]);
    assert_eq!(open_reader(text).next_batch().unwrap().unwrap().lines(), [2, 4]);
}

#[test]
fn a_word_among_numbers_is_an_error_in_any_row() {
    for row in [0, 1, 500, 2999] {
        let rows: String = (0..3000).map(|n| if n == row { "1,oops\n".into() } else { format!("1,{n}\n") }).collect();
        assert_mentions(
            &get_error_message(format!("a,b\n{rows}")),
            &[&format!("line {}, column \"b\"", row + 2), "\"oops\""],
        );
        assert_mentions(&get_error_message(rows), &[&format!("line {}, column \"column 2\"", row + 1)]);
    }
    assert_mentions(&get_error_message("oops,up\n1.5,up\n2.5,down\n"), &["line 1", "\"oops\""]);
    assert_mentions(&get_error_message("a,b\n1,2\n3,inf\n5,6\n"), &["line 3", "finite"]);
}

#[test]
fn broken_files_report_the_location_and_the_cause() {
    assert_mentions(&get_error_message(" \n"), &["empty"]);
    assert_mentions(&get_error_message("a,b\n"), &["no rows"]);
    assert_mentions(&get_error_message("a,b,c\n1,2,3\n4,5,6\n7,8"), &["line 4", "2 cells", "3 columns", "cut short"]);
    assert_mentions(&get_error_message("a,b\n1,2\n3,4,5\n6,7\n"), &["line 3", "3 cells"]);
    assert_mentions(&get_error_message("1,2\n3,4,5\n6,7,8\n"), &["line 1", "2 cells"]);
    assert_mentions(&get_error_message("a,b\n1.5,2,3\n4.5,5,6\n"), &["line 1", "2 names", "3 cells"]);
    assert_mentions(&get_error_message("x\n1,5\n2,5\n"), &["line 1", "`delimiter`"]);
    assert_mentions(&get_error_message("a,b\n1,x\n2,\"y\n3,z\n"), &["line 3", "never closed"]);
    assert_mentions(&get_error_message("a\tb\n1,234\t5\n"), &["line 2", "`decimal=point`"]);
    assert_mentions(&get_error_message(b"a,b\n1,caf\xe9\n"), &["line 2", "UTF-8"]);
    assert_mentions(&get_error_message(b"PK\x03\x04...."), &["workbook"]);
}

#[test]
fn a_late_number_in_another_style_is_not_guessed_at() {
    assert_mentions(
        &get_error_message(format!("a;b\n{}1,234;5\n", "1;2\n".repeat(2000))),
        &["line 2002", "`decimal=point`"],
    );
}

#[test]
fn each_column_keeps_to_its_own_decimal_mark() {
    let table = |odd: &str| format!("a;b\n{}{odd}\n{}", "1,5;2.5\n".repeat(2000), "1,5;2.5\n".repeat(50));
    assert_eq!(read_rows(table("-0,25;1.125"))[2000..2002], ["1.5|2.5", "-0.25|1.125"]);
    assert_mentions(&get_error_message(table("1.500;2.5")), &["line 2002", "\"a\"", "`decimal=point`"]);
    assert_mentions(&get_error_message(table("1,5;2,500")), &["line 2002", "\"b\"", "`decimal=point`"]);
}

#[test]
fn dates_are_seconds_since_1970_in_any_unambiguous_spelling() {
    // `date -u -d 2001-09-13 +%s`
    for day in ["2001-09-13", "13.09.2001", "13/9/2001", "09/13/2001", "13 Sep 2001", "2001-09-13T02:00:00+02:00"] {
        assert_eq!(read_rows(format!("day,y\n{day},1\n"))[1], "1000339200|1", "{day}");
    }
    assert_eq!(read_rows("day,y\n2001-09-13 00:01:01.5,1\n")[1], "1000339261.5|1");
    assert_mentions(&open_reader("day,y\n01/02/2024,1\n").notes().concat(), &["day/month/year or month/day/year"]);
}

#[test]
fn a_column_whose_first_value_comes_late_takes_its_kind() {
    let table = load_table(format!("a,b,c\n{}1,2.5,x\n", "1,none,none\n".repeat(50_000))).unwrap();
    assert!(matches!(&table.columns()[1].cells, Cells::Numbers(numbers) if numbers.get(50_000) == 2.5));
    assert!(matches!(&table.columns()[2].cells, Cells::Labels(labels) if labels.counts() == [50_000, 1]));
    assert_eq!(table.columns()[1].cells.missing_count(), 50_000);
}

#[test]
fn a_long_stream_comes_in_bounded_batches_with_its_line_numbers() {
    let text = format!("a,b\r\n{}", (0..200_000).map(|n| format!("{n},0.5\r\n")).collect::<String>());
    let mut reader = open_reader(&text);
    let mut row_count = 0;
    assert!(reader.progress().bytes < 1 << 20);
    while let Some(batch) = reader.next_batch().unwrap() {
        assert!(batch.row_count() < 50_000);
        assert!((0..batch.row_count()).all(|row| batch.row(row) == [batch.lines()[row] as f64 - 2.0, 0.5]));
        row_count += batch.row_count();
    }
    assert_eq!((row_count, reader.progress().bytes), (200_000, text.len() as u64));
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn numbers_are_read_to_the_bit(
        cells in prop::collection::vec(r"-?[0-9]{1,9}(\.[0-9]{1,20})?(e[+-][0-2][0-9])?", 60),
        delimiter in prop::sample::select(vec![",", ", ", "\t", ";", "; ", "  "]),
        comma in any::<bool>(),
    ) {
        let header: Vec<String> = (0..20).map(|column| format!("x{column}")).collect();
        let lines: Vec<String> = [&header[..]].into_iter().chain(cells.chunks(20)).map(|row| row.join(delimiter)).collect();
        let mark = if comma && !delimiter.contains(',') { "," } else { "." };
        let mut reader = open_reader(lines.join("\n").replace('.', mark));
        let batch = reader.next_batch().unwrap().unwrap();
        let values: Vec<f64> = (0..batch.row_count()).flat_map(|row| batch.row(row).to_vec()).collect();
        prop_assert_eq!(values, cells.iter().map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>());
    }
}

#[test]
fn short_dates_months_and_times_of_day_are_dates() {
    // `date -u -d 2001-09-13 +%s`, and the same for 2001-09-01 and 1955-09-13.
    let cases = [
        ("9/13/01", "1000339200"),
        ("13.09.01", "1000339200"),
        ("13-Sep-01", "1000339200"),
        ("13/9/55", "-451353600"),
        ("2001-09", "999302400"),
        ("Sep 2001", "999302400"),
        ("01:01", "3660"),
        ("1:00 PM", "46800"),
    ];
    for (cell, seconds) in cases {
        assert_eq!(read_rows(format!("t,y\n{cell},1\n"))[1], format!("{seconds}|1"), "{cell}");
    }
    for code in ["1.2.10", "1/2/3", "1:5", "1001-05"] {
        assert_eq!(read_rows(format!("t,y\n{code},1\n"))[1], format!("'{code}'|1"));
    }
    assert_eq!(read_rows("2001-08,2001-09\n1,2\n3,4\n")[0], "2001-08|2001-09");
}

#[test]
fn years_and_wavelengths_are_column_names() {
    for header in ["2019,2020,2021", "2021,2020,2019", "2000,2005,2019", "400,410,420"] {
        assert_eq!(read_rows(format!("{header}\n{}", "0.5,1.5,2.5\n".repeat(10)))[0], header.replace(',', "|"));
    }
    assert_eq!(read_rows(format!("2019,2020,2021\n{}", "15,4000,7\n".repeat(3))).len(), 4);
    assert_eq!(read_rows(format!("2019,2020,2021\n{}", "1999,2004,2010\n".repeat(10))).len(), 12, "a row of years");
}

#[test]
fn a_units_row_with_one_unit_is_skipped() {
    assert_eq!(read_rows(CLEAN.replacen('\n', "\n,g,\n", 1)), EXPECTED);
}

#[test]
fn a_quoted_na_is_a_label_only_where_quotes_mark_text() {
    assert_eq!(read_rows("\"x\",\"k\"\n1,\"EU\"\n2,\"NA\"\n3,NA\n4,\"\"\n")[2..], ["2|'NA'", "3|?", "4|?"]);
    assert_eq!(read_rows("\"x\",\"k\"\n\"1\",\"EU\"\n\"2\",\"NA\"\n")[2], "2|?");
}

#[test]
fn ignored_columns_are_not_parsed() {
    let arff = "@relation r\n@attribute x real\n@attribute z {a}\n@attribute y real\n@data\n1,a,2.5\n2,b,3.5\n";
    let tables: [&[u8]; 5] = [
        b"x,z,y\n1,5,2.5\n2,oops,3.5\n",
        b"x,z,y\n1,a,2.5\n2,caf\xe9,3.5\n",
        b"x\tz\ty\n1\t1,234\t25\n2\t5\t35\n",
        b"2 2 1\n1 5\n2.5\n2 oops\n3.5\n",
        arff.as_bytes(),
    ];
    for table in tables {
        assert!(load_table(table).is_err());
        let options = sand_data::RoleOptions { ignore: to_strings(&["2"]), ..Default::default() };
        assert_eq!(sand_data::Dataset::load(open_reader(table), &options, |_| {}).unwrap().rows(), [0, 1]);
    }
}

#[test]
fn an_error_has_its_kind_location_and_remedy_as_data() {
    let error = load_table("a\tb\n1,234\t5\n").unwrap_err();
    assert_eq!((error.kind, error.line), (sand_data::DataErrorKind::Ambiguous, Some(2)));
    let expected = ["comma", "point"].map(|mark| sand_remedy::Setting::Decimal.with_value(mark));
    assert!(error.remedy.unwrap().settings().eq(&expected));
}
