//! Dates and times within paths: how they are read, converted, compared and shown.

use std::cmp::Ordering;

use pgsluice_datum::Purpose;
use pgsluice_datum::prelude::*;
use pgsluice_values::stored::{MICROS_PER_DAY, MICROS_PER_SECOND};
use type_oid::{DATE, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ};

use super::executor::{Failure, Outcome, Search, fail};
use super::items::Item;
use super::methods::integer_argument;
use super::steps::{Chain, Op, Step};
use crate::documents::jsonb::Jsonb;
use crate::documents::{attempt, utf8};
use crate::times::{parse_by_template, xsd};

const MAX_PRECISION: i32 = 6;

/// Tried in turn where no template is given.
const ISO_TEMPLATES: [&str; 13] = [
    "yyyy-mm-dd",
    "HH24:MI:SS.USTZ",
    "HH24:MI:SSTZ",
    "HH24:MI:SS.US",
    "HH24:MI:SS",
    "yyyy-mm-dd HH24:MI:SS.USTZ",
    "yyyy-mm-dd HH24:MI:SSTZ",
    "yyyy-mm-dd\"T\"HH24:MI:SS.USTZ",
    "yyyy-mm-dd\"T\"HH24:MI:SSTZ",
    "yyyy-mm-dd HH24:MI:SS.US",
    "yyyy-mm-dd HH24:MI:SS",
    "yyyy-mm-dd\"T\"HH24:MI:SS.US",
    "yyyy-mm-dd\"T\"HH24:MI:SS",
];

#[derive(Clone)]
pub(in crate::documents) struct Datetime {
    pub ty: u32,
    pub value: Datum,
    /// The offset in which a `timestamptz` is shown.
    pub(super) seconds_east: i64,
}

impl Datetime {
    fn parse(env: &Env, text: &str, template: &str) -> Result<Self> {
        let parsed = parse_by_template(env, text, template)?;
        Ok(Self { ty: parsed.ty, value: parsed.value, seconds_east: parsed.offset.unwrap_or(0) })
    }

    pub(super) fn to_text(&self, env: &Env) -> Result<String> {
        xsd(env, &self.value, self.ty, Some(self.seconds_east))
    }

    /// Of a date or a timestamp, as its clock shows it.
    fn micros(&self) -> Result<i128> {
        Ok(match (self.ty, self.value.int()?) {
            (DATE, 0x7FFF_FFFF) | (_, i64::MAX) => i128::MAX,
            (DATE, -0x8000_0000) | (_, i64::MIN) => -i128::MAX,
            (DATE, days) => i128::from(days) * i128::from(MICROS_PER_DAY),
            (_, micros) => micros.into(),
        })
    }

    fn is_time(&self) -> bool {
        matches!(self.ty, TIME | TIMETZ)
    }
}

fn short_name(ty: u32) -> &'static str {
    match ty {
        DATE => "date",
        TIME => "time",
        TIMETZ => "timetz",
        TIMESTAMP => "timestamp",
        _ => "timestamptz",
    }
}

impl Search<'_> {
    pub(super) fn datetime(
        &self,
        op: Op,
        argument: Option<&Chain>,
        item: &Item<'_>,
    ) -> Outcome<Datetime> {
        let name = op.name();
        let Item::Json(Jsonb::String(text)) = item else {
            return fail!(
                "22031",
                "jsonpath item method .{name}() can only be applied to a string"
            );
        };
        let text = utf8(text)?;
        if let Some([Step::Text(_, template)]) = argument.map(|it| &it[..]) {
            return Datetime::parse(self.env, text, utf8(template)?).map_err(Failure::of_data);
        }
        let precision = argument.map(integer_argument).transpose()?;
        if precision == Some(None) {
            return fail!(
                "22031",
                "time precision of jsonpath item method .{name}() is out of range for type integer"
            );
        }
        let unrecognized = || fail!("22031", "{name} format is not recognized: \"{text}\"");
        let parse = |template| attempt(Datetime::parse(self.env, text, template)).transpose();
        let Some(parsed) = ISO_TEMPLATES.into_iter().find_map(parse).transpose()? else {
            return unrecognized();
        };
        let (target, scale) = match (op, parsed.ty) {
            (Op::Datetime, _) => return Ok(parsed),
            (Op::Date, DATE | TIMESTAMP | TIMESTAMPTZ) => return Ok(self.cast(&parsed, DATE)?),
            (Op::Time, TIME | TIMETZ | TIMESTAMP | TIMESTAMPTZ) => (TIME, "time_scale"),
            (Op::TimeTz, TIME | TIMETZ | TIMESTAMPTZ) => (TIMETZ, "timetz_scale"),
            (Op::Timestamp, DATE | TIMESTAMP | TIMESTAMPTZ) => (TIMESTAMP, "timestamp_scale"),
            (Op::TimestampTz, DATE | TIMESTAMP | TIMESTAMPTZ) => (TIMESTAMPTZ, "timestamptz_scale"),
            _ => return unrecognized(),
        };
        let mut datetime = self.cast(&parsed, target)?;
        if let Some(precision) = precision.flatten().filter(|it| *it < MAX_PRECISION) {
            datetime.value =
                self.env.invoke(scale, &[datetime.value, Datum::Int(precision.into())])?;
        }
        Ok(datetime)
    }

    fn check_zone(&self, from: u32, to: u32) -> Result<()> {
        let has_zone = |ty| matches!(ty, TIMETZ | TIMESTAMPTZ);
        if has_zone(from) == has_zone(to) || self.uses_zone {
            return Ok(());
        }
        let (from, to) = (short_name(from), short_name(to));
        Err(error!("0A000", "cannot convert value from {from} to {to} without time zone usage")
            .with_hint("Use *_tz() function for time zone support."))
    }

    fn cast(&self, datetime: &Datetime, ty: u32) -> Result<Datetime> {
        if datetime.ty == ty {
            return Ok(datetime.clone());
        }
        self.check_zone(datetime.ty, ty)?;
        let kernel = format!("{}_{}", short_name(datetime.ty), short_name(ty));
        let value = self.env.invoke(&kernel, std::slice::from_ref(&datetime.value))?;
        let mut cast = Datetime { ty, value, seconds_east: 0 };
        if ty == TIMESTAMPTZ {
            cast.seconds_east = (datetime.micros()? - cast.micros()?) as i64 / MICROS_PER_SECOND;
        }
        Ok(cast)
    }

    /// None between a time and what has a date.
    pub(super) fn compare_datetimes(&self, a: &Datetime, b: &Datetime) -> Result<Option<Ordering>> {
        let either_is = |ty| a.ty == ty || b.ty == ty;
        if a.is_time() != b.is_time() {
            return Ok(None);
        } else if either_is(TIMETZ) {
            let (ty, a, b) = (self.env.ty(TIMETZ)?, self.cast(a, TIMETZ)?, self.cast(b, TIMETZ)?);
            return self.env.compare(&ty, Oid(0), Purpose::Order, &a.value, &b.value).map(Some);
        }
        let instant = |it: &Datetime| match either_is(TIMESTAMPTZ) {
            // One that no `timestamptz` can hold is beyond them all in any zone.
            true => attempt(self.cast(it, TIMESTAMPTZ))?.as_ref().unwrap_or(it).micros(),
            false => it.micros(),
        };
        Ok(Some(instant(a)?.cmp(&instant(b)?)))
    }
}
