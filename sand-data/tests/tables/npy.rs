//! NumPy's arrays.

use sand_data::{ReadOptions, Reader};

use crate::{assert_mentions, format_rows, get_error_message, read_rows};

pub fn encode_array(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn every_real_type_is_read_in_either_byte_order() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("<f4", &(-1.5f32).to_le_bytes(), "-1.5"),
        (">f8", &0.1f64.to_be_bytes(), "0.1"),
        ("<f8", &f64::NAN.to_le_bytes(), "?"),
        ("<f2", &[0x00, 0x3e], "1.5"),
        (">i2", &(-300i16).to_be_bytes(), "-300"),
        ("<i8", &(-7i64).to_le_bytes(), "-7"),
        ("|u1", &[200], "200"),
        ("|b1", &[1], "1"),
    ];
    for (dtype, data, value) in cases {
        assert_eq!(read_rows(encode_array(dtype, "False", "(1,)", data))[1..], [value], "{dtype}");
    }
}

#[test]
fn later_axes_are_flattened() {
    assert_eq!(
        read_rows(encode_array("|u1", "False", "(2, 2, 2)", &[1, 2, 3, 4, 5, 6, 7, 8]))[1..],
        ["1|2|3|4", "5|6|7|8"]
    );
}

#[test]
fn a_column_major_array_gives_rows_from_a_stream_and_from_a_file() {
    // More than one block of rows.
    let rows = 270_000;
    let data: Vec<u8> = (0..2 * rows as i64).flat_map(i64::to_le_bytes).collect();
    let bytes = encode_array("<i8", "True", &format!("({rows}, 2)"), &data);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &bytes).unwrap();
    let expected: Vec<String> = (0..rows).map(|row| format!("{row}|{}", rows + row)).collect();
    assert!(read_rows(bytes)[1..] == expected);
    assert!(format_rows(Reader::open(&file, &ReadOptions::default()).unwrap())[1..] == expected);
}

#[test]
fn arrays_that_are_no_tables_are_refused() {
    assert_mentions(&get_error_message(encode_array("|u1", "False", "(3, 2)", &[1, 2, 3])), &["cut short", "3 rows"]);
    assert_mentions(&get_error_message(encode_array("<c8", "False", "(1,)", &[0; 8])), &["<c8", "astype"]);
    assert_mentions(&get_error_message(encode_array("|u1", "False", "(1, 99999999999)", &[])), &["limit"]);
    assert_mentions(&get_error_message(encode_array("|u1", "False", "(99999999999, 99999999999)", &[])), &["damaged"]);
    assert_mentions(
        &get_error_message(encode_array("<f4", "False", "(1,)", &f32::INFINITY.to_le_bytes())),
        &["infinite"],
    );
}

#[test]
fn a_shape_written_by_python_2_is_read() {
    assert_eq!(read_rows(encode_array("|u1", "False", "(2L, 1L)", &[7, 8]))[1..], ["7", "8"]);
}
