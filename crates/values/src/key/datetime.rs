//! Dates, times and intervals from their ISO text, over the whole of PostgreSQL's range.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::stored::{MICROS_PER_DAY, MICROS_PER_SECOND};

const DATE: &str = r"(?<year>\d{4,7})-(?<month>\d\d?)-(?<day>\d\d?)";
const CLOCK: &str =
    r"(?<hour>\d{1,10}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:\.(?<fraction>\d{1,6}))?)?";
const ZONE: &str =
    r" ?(?<zone>z|utc|(?<sign>[+-])(?<zh>[01]?\d)(?::?(?<zm>[0-5]\d))?(?::(?<zs>[0-5]\d))?)";

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("(?i)^{pattern}$")).expect("the pattern is valid")
}

static TIMESTAMP: LazyLock<Regex> =
    LazyLock::new(|| whole(&format!("{DATE}(?:[ t]{CLOCK}(?:{ZONE})?)?(?<bc> bc)?")));
static TIME: LazyLock<Regex> = LazyLock::new(|| whole(&format!("{CLOCK}(?:{ZONE})?")));
static INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [("years", "years?"), ("months", "(?:mon|month)s?"), ("days", "days?")];
    let parts = parts.map(|(name, unit)| format!(r"(?:(?<{name}>[+-]?\d{{1,10}}) {unit} ?)?"));
    whole(&format!("{}(?:(?<sign>[+-])?{CLOCK})?", parts.concat()))
});

/// The patterns bound the digits, so every field fits.
fn field(found: &Captures<'_>, name: &str) -> i64 {
    found.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

fn sign(found: &Captures<'_>) -> i64 {
    if found.name("sign").is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 }
}

fn infinity<T>(word: &str, negative: T, positive: T) -> Option<T> {
    match word.to_ascii_lowercase().as_str() {
        "-infinity" => Some(negative),
        "infinity" | "+infinity" => Some(positive),
        _ => None,
    }
}

/// Counts in years that begin on 1 March, so that the leap day comes last.
fn days_from_2000(found: &Captures<'_>) -> Option<i64> {
    let [written_year, month, day] = ["year", "month", "day"].map(|name| field(found, name));
    let year = if found.name("bc").is_some() { 1 - written_year } else { written_year };
    let first_of = |month: i64| {
        let (year, from_march) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * from_march + 2) / 5 - 730_425
    };
    let days = first_of(month) + day - 1;
    (written_year > 0 && (1..=12).contains(&month) && day > 0 && days < first_of(month + 1))
        .then_some(days)
}

fn clock_micros(found: &Captures<'_>) -> i128 {
    let seconds =
        field(found, "hour") * 3600 + field(found, "minute") * 60 + field(found, "second");
    let places = found.name("fraction").map_or(0, |fraction| fraction.len() as u32);
    i128::from(seconds) * i128::from(MICROS_PER_SECOND)
        + i128::from(field(found, "fraction") * 10i64.pow(6 - places))
}

fn time_of_day(found: &Captures<'_>) -> Option<i64> {
    i64::try_from(clock_micros(found)).ok().filter(|micros| *micros <= MICROS_PER_DAY)
}

fn seconds_east(found: &Captures<'_>) -> i64 {
    sign(found) * (field(found, "zh") * 3600 + field(found, "zm") * 60 + field(found, "zs"))
}

pub(super) fn date(word: &str) -> Option<Vec<u8>> {
    let finite = || {
        let found = TIMESTAMP.captures(word).filter(|found| found.name("hour").is_none())?;
        i32::try_from(days_from_2000(&found)?).ok()
    };
    Some(infinity(word, i32::MIN, i32::MAX).or_else(finite)?.to_le_bytes().into())
}

/// Without a zone, a `timestamptz` is in UTC.
pub(super) fn timestamp(word: &str, takes_zone: bool) -> Option<Vec<u8>> {
    let finite = || {
        let found =
            TIMESTAMP.captures(word).filter(|found| takes_zone || found.name("zone").is_none())?;
        let from_midnight = time_of_day(&found)? - seconds_east(&found) * MICROS_PER_SECOND;
        days_from_2000(&found)?.checked_mul(MICROS_PER_DAY)?.checked_add(from_midnight)
    };
    Some(infinity(word, i64::MIN, i64::MAX).or_else(finite)?.to_le_bytes().into())
}

pub(super) fn time(word: &str) -> Option<Vec<u8>> {
    let found = TIME.captures(word).filter(|found| found.name("zone").is_none())?;
    Some(time_of_day(&found)?.to_le_bytes().into())
}

pub(super) fn time_with_zone(word: &str) -> Option<Vec<u8>> {
    let found = TIME.captures(word)?;
    let seconds_west = -seconds_east(&found) as i32;
    Some([&time_of_day(&found)?.to_le_bytes()[..], &seconds_west.to_le_bytes()].concat())
}

pub(super) fn interval(word: &str, has_infinity: bool) -> Option<Vec<u8>> {
    let finite = || {
        let found = INTERVAL.captures(word).filter(|_| !word.is_empty())?;
        Some((
            i64::try_from(i128::from(sign(&found)) * clock_micros(&found)).ok()?,
            i32::try_from(field(&found, "days")).ok()?,
            i32::try_from(field(&found, "years") * 12 + field(&found, "months")).ok()?,
        ))
    };
    let infinite = infinity(word, (i64::MIN, i32::MIN, i32::MIN), (i64::MAX, i32::MAX, i32::MAX));
    let (micros, days, months) = infinite.filter(|_| has_infinity).or_else(finite)?;
    Some([&micros.to_le_bytes()[..], &days.to_le_bytes(), &months.to_le_bytes()].concat())
}
