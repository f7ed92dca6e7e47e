//! Weka's ARFF.

use sand_data::Cells;

use crate::{assert_mentions, get_error_message, load_table, open_reader, read_rows};

const HEADER: &str =
    "% beams\n@RELATION 'b 1'\n@attribute 'dose rate' REAL\n@attribute\tside{ left , 'top, far' }\n@data\n";

#[test]
fn dense_rows_may_have_quotes_comments_and_any_separator() {
    let rows = "1.5, left % first\n\n% none\n?,\"top, far\",\n2\t' left'\n3,?";
    assert_eq!(
        read_rows(format!("{HEADER}{rows}")),
        ["dose rate|side", "1.5|'left'", "?|'top, far'", "2|'left'", "3|?"]
    );
}

#[test]
fn what_a_sparse_row_omits_is_zero_or_the_first_category() {
    assert_eq!(
        read_rows(format!("{HEADER}{{}}\n{{1 'top, far'}}\n{{0 ?, 1 ?}}"))[1..],
        ["0|'left'", "0|'top, far'", "?|?"]
    );
}

#[test]
fn rows_carry_their_weights() {
    let mut reader = open_reader(format!("{HEADER}1,left,{{2.5}}\n2,left\n{{0 3}}, {{0.5}}\n"));
    assert_eq!(reader.next_batch().unwrap().unwrap().weights(), [2.5, 1.0, 0.5]);
}

#[test]
fn dates_follow_their_pattern_and_strings_their_escapes() {
    let text = "@relation r\n@attribute a date\n@attribute b date \"dd/MM/yyyy 'at' HH:mm\"\n@attribute c date yyyyMMdd\n\
                @attribute d string\n@data\n1970-01-02T00:00:01,'01/02/1970 at 00:01',19700103,'it\\'s 5%'\n";
    assert_eq!(read_rows(text)[1], "86401|2678460|172800|'it's 5%'");
}

#[test]
fn broken_files_report_the_location_and_the_cause() {
    let with = |row: &str| get_error_message(format!("{HEADER}{row}"));
    assert_mentions(&with("1,right"), &["line 6", "\"side\"", "\"right\"", "declared"]);
    assert_mentions(&with("x,left"), &["line 6", "\"dose rate\"", "not a number"]);
    assert_mentions(&with("1"), &["line 6", "1 value", "2 attributes"]);
    assert_mentions(&with("{2 1}"), &["line 6", "index"]);
    assert_mentions(&with("{1}"), &["line 6", "index 1 has no value"]);
    assert_mentions(&with("1,left,2"), &["line 6", "3 values"]);
    assert_mentions(&with("{0 1"), &["line 6", "closing"]);
    assert_mentions(&with("1,left,{-1}"), &["line 6", "weight"]);
    assert_mentions(&get_error_message(HEADER.replace("@data", "")), &["@data"]);
    assert_mentions(&get_error_message(HEADER.replace("REAL", "relational")), &["line 3", "relational"]);
}

#[test]
fn commas_and_white_space_separate_values_in_any_mixture() {
    let header = "@relation r\n@attribute a real\n@attribute b {x,'y, z'}\n@attribute c real\n@data,,\n,,,\n";
    let rows = [
        "1\t'y, z'\t2",
        "1 'y, z' 2",
        "1,'y, z',2,,,",
        "{0,1,1,'y, z',2,2}",
        "1 'y, z',2",
        "1\tx\t2, {3}",
        "1 x 2,{3}",
        "1,x\t2",
    ];
    // Enough lines follow for the fast path to take the first.
    for row in rows {
        let table = read_rows(format!("{header}{}", format!("{row}\n").repeat(20)));
        assert_eq!(table[1..], [if row.contains('x') { "1|'x'|2" } else { "1|'y, z'|2" }; 20], "{row}");
    }
}

#[test]
fn runs_of_numbers_end_at_labels_comments_and_weights() {
    let header = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {1,2}\n@attribute d real\n@data\n";
    let mut reader = open_reader(format!("{header}{}", "1.5, -2e3,1,4 % 5,6\n?,7,2,8,{9}\n".repeat(20)));
    assert_eq!(reader.next_batch().unwrap().unwrap().weights(), [1.0, 9.0].repeat(20));
    let table = read_rows(format!("{header}{}", "1.5, -2e3,1,4 % 5,6\n?,7,2,8,{9}\n".repeat(20)));
    assert_eq!(table[1..], ["1.5|-2000|'1'|4", "?|7|'2'|8"].repeat(20));
}

#[test]
fn escapes_are_javas() {
    let text = r"@relation r|@attribute s string|@data|'caf\351 \101\477 a\bb\fc\\d\%'".replace('|', "\n");
    assert_eq!(read_rows(text)[1], "'café A'7 a\u{8}b\u{c}c\\d%'");
}

#[test]
fn strings_keep_their_case_and_merged_categories_get_a_note() {
    let table =
        load_table("@relation r\n@attribute s string\n@attribute k {a,' a'}\n@data\nPolish,a\npolish,' a'\n").unwrap();
    assert!(matches!(&table.columns()[0].cells, Cells::Labels(labels) if labels.categories() == ["Polish", "polish"]));
    assert_mentions(&table.notes().concat(), &["\"k\"", "spaces around"]);
}

#[test]
fn date_patterns_mean_what_they_do_in_java() {
    let file = |pattern: &str, cell: &str| format!("@relation r\n@attribute t date \"{pattern}\"\n@data\n\"{cell}\"\n");
    // From `SimpleDateFormat` in UTC.
    let cases = [
        ("mm:ss", "01:30", "90"),
        ("ss.S", "1.500", "1.5"),
        ("s.S", "0.5", "0.005"),
        ("hh:mm", "12:30", "1800"),
        ("h:mm a", "12:30 pm", "45000"),
        ("K:mm a", "1:00 PM", "46800"),
        ("kk:mm", "24:10", "600"),
        ("dd.MM.yy", "01.01.55", "-473385600"),
        ("M/d/yy", "1/2/2001", "978393600"),
        ("yyMMdd", "010913", "1000339200"),
        ("yyyy-DDD", "2001-256", "1000339200"),
        ("d MMM yyyy", "13 September 2001", "1000339200"),
        ("yyyy-MM-dd'T'HH:mmXXX", "2001-09-13T00:00Z", "1000339200"),
        ("yyyyMMddHHX", "2001091302+02", "1000339200"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Thu Sep 13 05:30:00 GMT+05:30 2001", "1000339200"),
        ("HH 'o''clock' Z", "01 o'clock -0100", "7200"),
        ("yyyy-MM-dd", "2001-09-13 10:00", "1000339200"),
    ];
    for (pattern, cell, seconds) in cases {
        assert_eq!(read_rows(file(pattern, cell))[1], seconds, "{pattern}");
    }
    for (pattern, cell) in [("yyyy-MM-dd", "2023-02-29"), ("HH:mm", "24:00"), ("HH:mm z", "10:00 CST")] {
        assert_mentions(&get_error_message(file(pattern, cell)), &["line 4", "not a date", pattern]);
    }
    assert_mentions(&get_error_message(file("YYYY-ww", "2024-10")), &["line 2", "not supported"]);
}

#[test]
fn rows_that_weka_accepts_are_read_as_weka_reads_them() {
    let header = "@relation r\n@attribute p {u,v}\n@attribute q {u,v}\n@attribute x real\n@data";
    for rows in
        ["\nu,v,1.5\n\u{1a}", "\nu,v,1.5\u{1a}\n", " u,v,1.5\n", "\nu,,v,1.5", "\nu v,1.5", "\nu,v,1.5f", "\nu,v,1.5D"]
    {
        assert_eq!(read_rows(format!("{header}{rows}"))[1..], ["'u'|'v'|1.5"], "{rows:?}");
    }
    assert_eq!(read_rows(format!("{header}\nu,,1.5"))[1], "'u'|?|1.5");
}
