//! Times as people type them. One that could mean two instants is refused.

use std::time::SystemTime;

use jiff::civil::{Date, DateTime, DateTimeRound};
use jiff::tz::{Offset, TimeZone};
use jiff::{RoundMode, Timestamp, Unit};

const FORM: &str = "write a date, a time and a zone, as in '2030-01-31 14:05 UTC', '2030-01-31T14:05:59+01' or '2030-01-31 14:05 Europe/Berlin'";

pub fn parse(text: &str) -> Result<SystemTime, String> {
    parse_in(text, &TimeZone::system()).map(SystemTime::from)
}

fn parse_in(text: &str, local: &TimeZone) -> Result<Timestamp, String> {
    let (civil, zone) = date_and_time(text.trim()).ok_or(FORM)?;
    if zone.is_empty() {
        let spelled = spell(civil);
        let offset = civil.to_zoned(local.clone()).map_err(|_| FORM)?.strftime("%:z").to_string();
        return Err(format!(
            "it has no time zone; write '{spelled}Z' for UTC, or '{spelled}{offset}' for this machine's local time"
        ));
    }
    if !zone.starts_with(['+', '-']) {
        return in_named_zone(civil, zone, local);
    }
    let (digits, name) = zone.split_at(zone.find([' ', '[']).unwrap_or(zone.len()));
    let (offset, name) = (offset(digits).ok_or(FORM)?, name.trim());
    let time = offset.to_timestamp(civil).map_err(|_| FORM)?;
    // RFC 9557 and Go print the zone's name too. An offset can tell apart what the name cannot.
    let has_offset = |zone: TimeZone| name.contains('/') && zone.to_offset(time) == offset;
    if name.is_empty()
        || TimeZone::get(without_brackets(name)).is_ok_and(has_offset)
        || in_named_zone(civil, name, local) == Ok(time)
    {
        return Ok(time);
    }
    Err(format!("{name:?} follows the offset {digits}, and is not a zone that has it; {FORM}"))
}

/// Returns the rest of the text too.
fn date_and_time(text: &str) -> Option<(DateTime, &str)> {
    let (date, rest) = text.split_at_checked(10)?;
    // Without a space, the `-05` of `2030-01-31-05` could as well be the hour.
    if !has_shape(date, "0000-00-00") || rest.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    {
        return None;
    }
    let date = date.parse::<Date>().ok().filter(|date| date.year() > 0)?;
    let is_digit = |c: char| c.is_ascii_digit();
    let rest = rest.strip_prefix(['T', 't']).filter(|it| it.starts_with(is_digit)).unwrap_or(rest);
    let rest = rest.trim_start();
    let (time, zone) = rest
        .split_at(rest.find(|c: char| !is_digit(c) && !":.,".contains(c)).unwrap_or(rest.len()));
    if time.is_empty() {
        return Some((date.at(0, 0, 0, 0), zone));
    }
    let (clock, fraction) = time.split_at(time.find(['.', ',']).unwrap_or(time.len()));
    let has_any = |shapes: [&str; 3]| shapes.iter().any(|shape| has_shape(clock, shape));
    // An hour alone is no time: `14-05` and `14.05` are more likely meant as 14:05.
    let is_whole = has_any(["00:00:00", "0:00:00", "000000"]) && !clock.ends_with("60")
        || has_any(["00:00", "0:00", "0000"]) && fraction.is_empty();
    let padding = if clock.find(':') == Some(1) { "0" } else { "" };
    let civil: DateTime = format!("{date}T{padding}{time}").parse().ok().filter(|_| is_whole)?;
    let as_a_server = DateTimeRound::new().smallest(Unit::Microsecond).mode(RoundMode::HalfEven);
    Some((civil.round(as_a_server).ok()?, zone.trim()))
}

/// In `shape`, 0 stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}

fn spell(civil: DateTime) -> String {
    format!("{} {}", civil.date(), civil.time())
}

fn without_brackets(name: &str) -> &str {
    name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)
}

fn in_named_zone(civil: DateTime, name: &str, local: &TimeZone) -> Result<Timestamp, String> {
    let name = without_brackets(name);
    let in_zone = |zone: &TimeZone| {
        zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| {
            format!(
                "{} occurs twice or not at all there, as the clocks change; give an offset such as +01",
                spell(civil)
            )
        })
    };
    // `CET` is one hour ahead of UTC to PostgreSQL all year, and a zone with summer time to the system.
    let abbreviates = |candidate: &TimeZone| {
        in_zone(candidate).ok().filter(|time| {
            candidate.to_offset_info(*time).abbreviation().eq_ignore_ascii_case(name)
        })
    };
    if ["Z", "UTC", "GMT"].iter().any(|utc| utc.eq_ignore_ascii_case(name)) {
        in_zone(&TimeZone::UTC)
    } else if name.contains('/') {
        in_zone(&TimeZone::get(name).map_err(|_| format!("there is no time zone {name}; {FORM}"))?)
    } else {
        (abbreviates(local).or_else(|| abbreviates(&TimeZone::get(name).ok()?)))
            .ok_or_else(|| format!("{name} does not tell the offset for certain; {FORM}"))
    }
}

/// `+1`, `+01`, `+0130` or `+01:30`, up to PostgreSQL's limit of 15:59.
fn offset(text: &str) -> Option<Offset> {
    let (sign, digits) = text.split_at(1);
    let has_any = |shapes: &[&str]| shapes.iter().any(|shape| has_shape(digits, shape));
    let (hours, minutes) = match () {
        () if has_any(&["0", "00"]) => (digits, "0"),
        () if has_any(&["0000"]) => digits.split_at(2),
        () if has_any(&["0:00", "00:00"]) => digits.split_once(':')?,
        () => return None,
    };
    let below =
        |limit: i32, number: &str| number.parse::<i32>().ok().filter(|number| *number < limit);
    let seconds = below(16, hours)? * 3600 + below(60, minutes)? * 60;
    Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok()
}

#[cfg(test)]
mod tests {
    use pgsluice_testkit::{Postgres, Server};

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
            "2030-07-01 09:05:00 +0200 CEST",
            "2030-07-01T09:05:00,000000000+02:00",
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
            "2030-07-01 09:05 +01 UTC",
            "2030-07-01T09:05:00+01:00[Europe/Berlin]",
            "yesterday",
            "2030-13-01 00:00Z",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_time_is_refused_or_is_what_a_server_makes_of_it() {
        let times = "|T| 14| 14-05| 14.05| 14:05| 2:05|T14:05|14:05| 1405| 140559| 14:05.5| 14:05:59.25\
            | 14:05:59.9999996| 23:59:60| 24:00| 14:60| 14:05:| 145";
        let zones = "Z| utc|-05| -05|+1|+0530|+05:30|+16|++1|+1:+5|+01:30:15|+01 PM|+01 BC|+01 tomorrow\
            |+01 +02|+01[|-05-06| UTC+2| UTC PM| PM UTC| CET| EST| Europe/Berlin| Europe/Berlin BC| Etc/GMT+2";
        let mut texts = Vec::new();
        for date in ["2030-01-31", "2030-07-01", "0000-01-01"] {
            for time in times.split('|') {
                texts.extend(zones.split('|').map(|zone| format!("{date}{time}{zone}")));
            }
        }
        let server = Server::new(&Postgres::newest());
        let theirs = server.sql(&format!(
            "create function micros(t text) returns text language plpgsql as $$ begin
                 return (extract(epoch from t::timestamptz) * 1000000)::bigint;
             exception when others then return 'refused'; end $$;
             select micros(t) from unnest(array['{}']) t",
            texts.join("','")
        ));
        assert_eq!(theirs.lines().count(), texts.len());
        let (mut accepted, mut wrong) = (0, Vec::new());
        for (text, theirs) in texts.iter().zip(theirs.lines()) {
            if let Ok(ours) = parse_in(text, &TimeZone::UTC) {
                accepted += 1;
                wrong.extend(
                    (ours.as_microsecond().to_string() != theirs).then_some((text, theirs)),
                );
            }
        }
        assert_eq!(wrong, []);
        assert!(accepted > 150, "{accepted}");
    }
}
