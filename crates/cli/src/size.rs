//! Sizes in PostgreSQL's units, which are binary.

const UNITS: [&str; 5] = ["B", "kB", "MB", "GB", "TB"];

pub fn parse(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let power = UNITS.iter().position(|known| known.eq_ignore_ascii_case(unit.trim_start()));
    match (number.parse::<f64>(), power) {
        (Ok(number), Some(power)) => Ok((number * (1u64 << (10 * power)) as f64) as u64),
        (Ok(0.0), None) if unit.is_empty() => Ok(0),
        _ => Err("write a number and one of the units B, kB, MB, GB and TB, as in 64MB".into()),
    }
}

/// At most three or four digits.
pub fn show(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    let number = bytes as f64 / (1u64 << (10 * power)) as f64;
    let places = usize::from(number < 100.0 && number.fract() != 0.0);
    format!("{number:.places$} {}", UNITS[power])
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_need_a_unit_in_any_case() {
        assert_eq!(
            ["8GB", "64mb", "128 KB", "1.5Gb", "0B"].map(super::parse),
            [8 << 30, 64 << 20, 128 << 10, 3 << 29, 0].map(Ok)
        );
        assert!(
            ["8", "GB", "8G", "-1MB", "1,5GB", "1.2.3MB"]
                .map(super::parse)
                .iter()
                .all(Result::is_err)
        );
        assert_eq!(
            [0, 8192, 1536 << 10, 700 << 20].map(super::show),
            ["0 B", "8 kB", "1.5 MB", "700 MB"]
        );
    }
}
