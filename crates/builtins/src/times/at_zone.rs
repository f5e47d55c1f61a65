//! `AT TIME ZONE`, and the lists of zones and abbreviations.

use pgsluice_datum::prelude::*;

use super::calendar::{DAY, Local, SECOND};
use super::casts::if_finite;
use super::output;
use super::session::{Session, designation, session_zone};
use super::values::{Interval, Span, TimeTz, is_finite};
use super::zone::{Designation, Zone, default_abbreviations};

fn by_interval(env: &Env, zone: Interval) -> Result<Designation> {
    let fault = match zone {
        Interval::Finite(Span { months: 0, days: 0, micros }) => {
            return Ok(Designation::offset(((micros / SECOND) as i32).into()));
        }
        Interval::Finite(_) => "not include months or days",
        Interval::Infinite(_) => "be finite",
    };
    Err(error!("22023", "interval time zone \"{}\" must {fault}", output::interval(env, zone)?))
}

fn from_zone(value: i64, zone: &Designation) -> Result<i64> {
    let local = Local::of(value, 0);
    if_finite(value, |_| local.instant(zone.offset_of(local)))
}

fn to_zone(value: i64, zone: &Designation) -> Result<i64> {
    if_finite(value, |value| Local::of(value, zone.offset_at(value).0).instant(0))
}

/// With no date, the zone's offset is that of the present.
fn time_to_zone(env: &Env, value: TimeTz, zone: &Designation) -> TimeTz {
    let (offset, _) = zone.offset_at(env.transaction_start);
    TimeTz { time: (value.in_utc() + offset * SECOND).rem_euclid(DAY), offset }
}

fn row(call: &Call<'_>, names: &[&str], (offset, is_dst): (i64, bool)) -> Result<Datum> {
    let rest = [Span::of_time(offset * SECOND).stored(), Datum::Bool(is_dst)];
    call.row(names.iter().map(|name| Datum::text(*name)).chain(rest).collect())
}

fn own_abbreviations(call: &Call<'_>) -> Result<Vec<Result<Datum>>> {
    let (zone, mut words) = (session_zone(call)?, Vec::new());
    for word in zone.periods.iter().map(|period| &period.abbreviation[..]) {
        if word.chars().all(|letter| letter.is_ascii_uppercase()) && !words.contains(&word) {
            words.push(word);
        }
    }
    let periods =
        words.iter().filter_map(|word| zone.period_called(word, call.transaction_start / SECOND));
    Ok(periods.map(|it| row(call, &[&it.abbreviation], (it.offset, it.is_dst))).collect())
}

pub(super) fn register(kernels: &mut Kernels) {
    // The zone of an infinite value is not looked at.
    kernels! { kernels, call;
        "timestamp_zone" (zone: &Datum, value: i64) =>
            if is_finite(value) { from_zone(value, &*designation(call, zone)?)? } else { value };
        "timestamp_izone" (zone: Interval, value: i64) =>
            if is_finite(value) { from_zone(value, &by_interval(call, zone)?)? } else { value };
        "timestamptz_zone" (zone: &Datum, value: i64) =>
            if is_finite(value) { to_zone(value, &*designation(call, zone)?)? } else { value };
        "timestamptz_izone" (zone: Interval, value: i64) =>
            if is_finite(value) { to_zone(value, &by_interval(call, zone)?)? } else { value };
        "timetz_zone" (zone: &Datum, value: TimeTz) => time_to_zone(call, value, &*designation(call, zone)?);
        "timetz_izone" (zone: Interval, value: TimeTz) => time_to_zone(call, value, &by_interval(call, zone)?);
        "timetz_at_local" (value: TimeTz) => {
            let session = Session::of(call)?;
            time_to_zone(call, value, &session.designation(call, &session.zone.name)?)
        };
    }
    set_kernels! { kernels, call;
        "pg_timezone_names" () => Zone::all_at(call.transaction_start)
            .iter()
            .map(|(name, it)| row(call, &[name, &it.abbreviation], (it.offset, it.is_dst)))
            .collect::<Vec<_>>();
        "pg_timezone_abbrevs" | "pg_timezone_abbrevs_abbrevs" () => default_abbreviations()
            .map(|(word, meaning)| row(call, &[word], meaning.offset_at(call.transaction_start)))
            .collect::<Vec<_>>();
        "pg_timezone_abbrevs_zone" () => own_abbreviations(call)?;
    }
}
