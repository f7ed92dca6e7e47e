//! Output CSV.

use proptest::prelude::*;
use sand_data::CsvWriter;

use crate::create_seeded_config;

fn format_row(fill: impl FnOnce(&mut CsvWriter<Vec<u8>>)) -> String {
    let mut csv = CsvWriter::new(Vec::new());
    fill(&mut csv);
    csv.end_row().unwrap();
    String::from_utf8(csv.finish().unwrap()).unwrap()
}

#[test]
fn formulas_become_text_and_numbers_stay() {
    let cases = [
        ("=1+1", "'=1+1"),
        (" @x", "' @x"),
        ("-2+3", "'-2+3"),
        ("-inf", "'-inf"),
        ("+a,\"b\"", "\"'+a,\"\"b\"\"\""),
        ("a;b", "\"a;b\""),
        ("-5", "-5"),
        ("+1.5e3", "+1.5e3"),
        ("", "\"\""),
    ];
    for (text, cell) in cases {
        assert_eq!(format_row(|csv| csv.push_text(text)), format!("{cell}\n"));
    }
}

proptest! {
    #![proptest_config(create_seeded_config(2000))]

    #[test]
    fn floats_read_back_exactly(single: f32, double_value: f64) {
        let row = format_row(|csv| { csv.push_floats(&[single]); csv.push_double(double_value) });
        let (first, second) = row.trim_end().split_once(',').unwrap();
        prop_assert_eq!((first.parse(), second.parse()), (Ok(single), Ok(double_value)));
    }
}
