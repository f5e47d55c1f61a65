//! Times as people type them. One that could mean two instants is refused.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

const FORM: &str = "write a date, a time and a zone, as in '2030-01-31 14:05 UTC', '2030-01-31T14:05:59+01' or '2030-01-31 14:05 Europe/Berlin'";

pub fn parse(text: &str) -> Result<SystemTime, String> {
    parse_in(text, &TimeZone::system()).map(SystemTime::from)
}

fn parse_in(text: &str, local: &TimeZone) -> Result<Timestamp, String> {
    let (date, rest) = text.trim().split_at_checked(10).ok_or(FORM)?;
    let rest = rest.strip_prefix(['T', 't']).unwrap_or(rest).trim_start();
    let (time, zone) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(rest.len()),
    );
    let padding = if time.find(':') == Some(1) { "0" } else { "" };
    let civil: DateTime =
        format!("{date}T{padding}{}", if time.is_empty() { "00:00" } else { time })
            .parse()
            .map_err(|_| FORM)?;
    let spelled = format!("{date} {}", civil.time());
    let zone = zone.trim().trim_start_matches('[').trim_end_matches(']');
    let in_zone = |zone: &TimeZone| {
        let refusal = format!(
            "{spelled} occurs twice or not at all there, as the clocks change; give an offset such as +01"
        );
        zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| refusal)
    };
    // `CET` is one hour ahead of UTC to PostgreSQL all year, and a zone with summer time to the system.
    let abbreviates = |candidate: &TimeZone| {
        in_zone(candidate).ok().filter(|time| {
            candidate.to_offset_info(*time).abbreviation().eq_ignore_ascii_case(zone)
        })
    };
    match zone {
        "" => {
            let offset =
                civil.to_zoned(local.clone()).map_err(|_| FORM)?.strftime("%:z").to_string();
            Err(format!(
                "it has no time zone; write '{spelled}Z' for UTC, or '{spelled}{offset}' for this machine's local time"
            ))
        }
        _ if ["Z", "UTC", "GMT"].iter().any(|name| name.eq_ignore_ascii_case(zone)) => {
            in_zone(&TimeZone::UTC)
        }
        _ if zone.starts_with(['+', '-']) => in_zone(&TimeZone::fixed(offset(zone).ok_or(FORM)?)),
        _ if zone.contains('/') => in_zone(
            &TimeZone::get(zone).map_err(|_| format!("there is no time zone {zone}; {FORM}"))?,
        ),
        _ => (abbreviates(local).or_else(|| abbreviates(&TimeZone::get(zone).ok()?)))
            .ok_or_else(|| format!("{zone} does not tell the offset for certain; {FORM}")),
    }
}

/// `+1`, `+01`, `+0130` or `+01:30`, perhaps with a zone's name after it.
fn offset(text: &str) -> Option<Offset> {
    let digits = text[1..].split([' ', '[']).next()?;
    let (hours, minutes) = digits
        .split_once(':')
        .or(digits.split_at_checked(2).filter(|_| digits.len() == 4))
        .unwrap_or((digits, "0"));
    let minutes = i32::from(hours.parse::<u8>().ok()?) * 60
        + i32::from(minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?);
    Offset::from_seconds(if text.starts_with('-') { -60 * minutes } else { 60 * minutes }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instant_has_many_spellings_and_a_doubtful_one_is_refused() {
        let parse = |text| parse_in(text, &TimeZone::get("Europe/Berlin").unwrap());
        for text in [
            "2030-07-01 07:05Z",
            "2030-07-01T07:05:00.000+00:00",
            " 2030-07-01 7:05 utc",
            "2030-07-01 09:05+02",
            "2030-07-01 12:35:00 +0530",
            "2030-07-01 03:05 -4",
            "2030-07-01 09:05 Europe/Berlin",
            "2030-07-01T09:05:00+02:00[Europe/Berlin]",
            "2030-07-01 09:05:00 CEST",
        ] {
            assert_eq!(parse(text), Ok("2030-07-01T07:05:00Z".parse().unwrap()), "{text}");
        }
        let refusal = parse("2030-07-01 09:05").unwrap_err();
        assert!(
            refusal.contains("'2030-07-01 09:05:00Z'")
                && refusal.contains("'2030-07-01 09:05:00+02:00'")
        );
        for text in [
            "2030-07-01 09:05 CET",
            "2030-10-27 02:30 Europe/Berlin",
            "2030-07-01 09:05 PM",
            "yesterday",
            "2030-13-01 00:00Z",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
