//! Formats numbers for reports, with few digits, thousands separators and units.

/// Formats `value` as `1,234,567`.
pub fn format_integer(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Formats `count` with a singular or plural `noun`: `1 row`, `1,200 rows`.
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", format_integer(count), if count == 1 { "" } else { "s" })
}

/// Formats `value` with `digits` significant digits, but keeps every digit before the decimal point.
pub fn format_significant(value: f64, digits: i32) -> String {
    // The magnitude is taken after rounding, since 9.996 gains a digit before the point.
    let rounded: f64 = format!("{value:.*e}", digits as usize - 1).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        magnitude @ 1e-3..1e3 => format!("{value:.*}", (digits - 1 - magnitude.log10().floor() as i32).max(0) as usize),
        1e3..1e12 => format!("{}{}", if value < 0.0 { "-" } else { "" }, format_integer(value.abs().round() as u64)),
        _ => format!("{value:.*e}", digits as usize - 1),
    }
}

/// Formats `seconds` as `3.52 ms`.
pub fn format_duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit_seconds, symbol) = units.into_iter().find(|&(size, _)| seconds >= size).unwrap_or((1e-9, "ns"));
    format!("{} {symbol}", format_significant(seconds / unit_seconds, 3))
}

/// Formats a `fraction` from 0 to 1 as `97.8%`.
pub fn format_percent(fraction: f64, decimals: usize) -> String {
    format!("{:.decimals$}%", 100.0 * fraction)
}

/// Formats a net's layer sizes as `64-64-10`.
pub fn format_shape(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_magnitude_are_formatted_briefly() {
        let values = [0.0, -0.012345, 9.996, -1234.5678, 1.2345e-7, 1.2345e20];
        let actual = values.map(|value| format_significant(value, 3));
        assert_eq!(actual, ["0", "-0.0123", "10.0", "-1,235", "1.23e-7", "1.23e20"]);
        assert_eq!([2.5e-8, 0.00352, 4000.0].map(format_duration), ["25.0 ns", "3.52 ms", "4,000 s"]);
    }
}
