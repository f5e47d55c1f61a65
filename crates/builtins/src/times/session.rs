//! The settings `DateStyle`, `IntervalStyle` and `TimeZone`.

use std::sync::Arc;

use pgsluice_datum::prelude::*;

use super::calendar::{Local, SECOND};
use super::input;
use super::scanner::{Scanner, is_space};
use super::values::{Interval, Span};
use super::zone::{Designation, Zone};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateStyle {
    Iso,
    Sql,
    Postgres,
    German,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateOrder {
    Mdy,
    Dmy,
    Ymd,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum IntervalStyle {
    Postgres,
    Verbose,
    SqlStandard,
    Iso8601,
}

const DEFAULT_DATE_STYLE: (DateStyle, DateOrder) = (DateStyle::Iso, DateOrder::Mdy);
const INTERVAL_STYLES: [(&str, IntervalStyle); 4] = [
    ("postgres", IntervalStyle::Postgres),
    ("postgres_verbose", IntervalStyle::Verbose),
    ("sql_standard", IntervalStyle::SqlStandard),
    ("iso_8601", IntervalStyle::Iso8601),
];

pub(super) struct Session {
    pub style: DateStyle,
    pub order: DateOrder,
    pub interval_style: IntervalStyle,
    pub zone: Arc<Zone>,
}

impl Session {
    pub fn of(env: &Env) -> Result<Arc<Self>> {
        env.cached(|| {
            let (style, order) = date_style(env.setting("datestyle"), DEFAULT_DATE_STYLE)?;
            let interval_style = interval_style(env.setting("intervalstyle"))?.1;
            let name = env.setting("timezone");
            let zone = Zone::named(name).ok_or_else(|| invalid("TimeZone", name))?;
            Ok(Self { style, order, interval_style, zone })
        })
    }

    pub fn now(&self, env: &Env) -> Local {
        self.zone.local(env.transaction_start)
    }

    pub fn abbreviation(&self, env: &Env, word: &str) -> Option<Designation> {
        Designation::abbreviated(env, &self.zone, word)
    }

    /// An abbreviation goes before a zone of the same name.
    pub fn designation(&self, env: &Env, name: &str) -> Result<Designation> {
        let found =
            self.abbreviation(env, name).or_else(|| Zone::named(name).map(Designation::Zone));
        found.ok_or_else(|| unknown_zone(name))
    }
}

pub(super) fn unknown_zone(name: &str) -> Error {
    error!("22023", "time zone \"{name}\" not recognized")
}

pub(super) fn session_zone(env: &Env) -> Result<Arc<Zone>> {
    Ok(Session::of(env)?.zone.clone())
}

/// Of a function's argument.
pub(super) fn designation(call: &Call<'_>, name: &Datum) -> Result<Arc<Designation>> {
    call.memo(std::slice::from_ref(name), || Session::of(call)?.designation(call, name.str()?))
}

/// That of a function's argument, or the session's if it has none.
pub(super) fn zone_argument(call: &Call<'_>, name: Option<&Datum>) -> Result<Arc<Zone>> {
    let Some(name) = name else { return session_zone(call) };
    match &*designation(call, name)? {
        Designation::Abbreviation(_, zone) | Designation::Zone(zone) => Ok(zone.clone()),
        Designation::Offset { offset, .. } => {
            Zone::with_offset(*offset).ok_or_else(|| unknown_zone(name.str().unwrap_or_default()))
        }
    }
}

fn invalid(setting: &str, value: &str) -> Error {
    error!("22023", "invalid value for parameter \"{setting}\": \"{value}\"")
}

fn date_style(value: &str, mut old: (DateStyle, DateOrder)) -> Result<(DateStyle, DateOrder)> {
    fn agrees<T: PartialEq + Copy>(slot: &mut Option<T>, new: T) -> bool {
        *slot.get_or_insert(new) == new
    }
    let (mut style, mut order) = (None, None);
    let words = value.split(',').filter(|_| !value.trim_matches(is_space).is_empty());
    for word in words.map(|word| word.trim_matches(is_space).trim_matches('"').to_ascii_lowercase())
    {
        let is_sound = match &word[..] {
            "iso" => agrees(&mut style, DateStyle::Iso),
            "sql" => agrees(&mut style, DateStyle::Sql),
            "german" => {
                old.1 = DateOrder::Dmy;
                agrees(&mut style, DateStyle::German)
            }
            "ymd" => agrees(&mut order, DateOrder::Ymd),
            "dmy" => agrees(&mut order, DateOrder::Dmy),
            "mdy" | "us" => agrees(&mut order, DateOrder::Mdy),
            "default" => {
                old = DEFAULT_DATE_STYLE;
                true
            }
            _ if word.contains(is_space) => false,
            _ if word.starts_with("postgres") => agrees(&mut style, DateStyle::Postgres),
            _ if word.starts_with("euro") => agrees(&mut order, DateOrder::Dmy),
            _ => word.starts_with("noneuro") && agrees(&mut order, DateOrder::Mdy),
        };
        if !is_sound {
            return Err(invalid("DateStyle", value));
        }
    }
    Ok((style.unwrap_or(old.0), order.unwrap_or(old.1)))
}

fn check_date_style(env: &Env, value: &str) -> Result<String> {
    let (style, order) =
        date_style(value, date_style(env.setting("datestyle"), DEFAULT_DATE_STYLE)?)?;
    let style = ["ISO", "SQL", "Postgres", "German"][style as usize];
    Ok(format!("{style}, {}", ["MDY", "DMY", "YMD"][order as usize]))
}

fn interval_style(value: &str) -> Result<(&'static str, IntervalStyle)> {
    let found = INTERVAL_STYLES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
    found.ok_or_else(|| {
        invalid("IntervalStyle", value)
            .with_hint("Available values: postgres, postgres_verbose, sql_standard, iso_8601.")
    })
}

/// It may also be a number of hours, or `INTERVAL '...'`.
fn check_time_zone(env: &Env, value: &str) -> Result<String> {
    let mut text = Scanner(value);
    let zone = if text.eat_in_any_case("interval") {
        let quoted = text
            .0
            .trim_start_matches(is_space)
            .strip_prefix('\'')
            .and_then(|it| it.strip_suffix('\''));
        match quoted.map(|quoted| input::interval(env, quoted, -1)).transpose()? {
            Some(Interval::Finite(Span { months: 0, days: 0, micros })) => {
                Zone::with_offset(micros / SECOND)
            }
            _ => None,
        }
    } else if let Ok(hours) = value.trim_start_matches(is_space).parse::<f64>() {
        Zone::with_offset((hours * 3600.0) as i64).filter(|_| hours.is_finite())
    } else {
        Zone::named(value)
    };
    zone.map(|zone| zone.name.clone()).ok_or_else(|| invalid("TimeZone", value))
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "check:datestyle" (value: &str) => check_date_style(call, value);
        "check:intervalstyle" (value: &str) => interval_style(value)?.0;
        "check:timezone" (value: &str) => check_time_zone(call, value);
    }
}
