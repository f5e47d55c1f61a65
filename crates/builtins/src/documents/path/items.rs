//! What a path yields, and the variables that it is given.

use pgsluice_datum::prelude::*;

use super::datetime::Datetime;
use crate::documents::json::parse_jsonb;
use crate::documents::jsonb::{Container, Jsonb};
use crate::numbers::Numeric;

/// An object's `id` is its document's number times this, plus its position there.
pub(super) const DOCUMENT_STRIDE: u64 = 10_000_000_000;

#[derive(Clone)]
pub(in crate::documents) enum Item<'a> {
    Json(Jsonb<'a>),
    Datetime(Datetime),
}

pub(in crate::documents) enum Variables<'a> {
    Object(Container<'a>),
    /// Of `PASSING`: each with its name and type.
    Passed(&'a [(&'a [u8], &'a Ty, &'a Datum)]),
}

impl<'a> Item<'a> {
    pub fn into_jsonb(self, env: &Env) -> Result<Jsonb<'a>> {
        match self {
            Self::Json(value) => Ok(value),
            Self::Datetime(datetime) => datetime.to_text(env).map(Jsonb::string),
        }
    }

    pub fn wrap(env: &Env, items: Vec<Self>) -> Result<Jsonb<'static>> {
        Jsonb::array(&items.into_iter().map(|it| it.into_jsonb(env)).collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn number(&self) -> Result<Option<Numeric>> {
        let Self::Json(Jsonb::Number(stored)) = self else { return Ok(None) };
        Numeric::from_stored(stored).map(Some)
    }

    pub(super) fn array(&self) -> Option<&Container<'a>> {
        if let Self::Json(Jsonb::Array(array)) = self { Some(array) } else { None }
    }

    fn of_datum(env: &Env, ty: &Ty, value: &'a Datum) -> Result<Self> {
        use type_oid::*;
        let number = |stored: Datum| Ok::<_, Error>(Jsonb::Number(stored.bytes()?.to_vec().into()));
        Ok(Self::Json(match ty.oid.0 {
            _ if value.is_null() => Jsonb::Null,
            BOOL => Jsonb::Bool(value.bool()?),
            INT2 | INT4 | INT8 => Jsonb::integer(value.int()?),
            NUMERIC => number(value.clone())?,
            FLOAT4 => number(env.invoke("float4_numeric", std::slice::from_ref(value))?)?,
            FLOAT8 => Jsonb::numeric(&Numeric::from_f64(value.float()?)),
            TEXT | VARCHAR => Jsonb::String(value.bytes()?[..].into()),
            JSONB => Jsonb::read(value.bytes()?)?,
            JSON => parse_jsonb(value.bytes()?)?,
            ty @ (DATE | TIME | TIMETZ | TIMESTAMP | TIMESTAMPTZ) => {
                return Ok(Self::Datetime(Datetime { ty, value: value.clone(), seconds_east: 0 }));
            }
            _ => return Err(error!("22023", "could not convert value of type {ty} to jsonpath")),
        }))
    }
}

impl<'a> Variables<'a> {
    pub(super) fn of_object(mut object: Container<'a>) -> Self {
        object.position = DOCUMENT_STRIDE;
        Self::Object(object)
    }

    pub(super) fn get(&self, env: &Env, name: &[u8]) -> Result<Item<'a>> {
        let found = match self {
            Self::Object(object) => object.find(name)?.map(Item::Json),
            Self::Passed(passed) => match (1..).zip(*passed).find(|(_, it)| it.0 == name) {
                Some((number, (_, ty, value))) => Some(match Item::of_datum(env, ty, value)? {
                    Item::Json(value) => Item::Json(value.at(number * DOCUMENT_STRIDE)),
                    other => other,
                }),
                None => None,
            },
        };
        let name = String::from_utf8_lossy(name);
        found.ok_or_else(|| error!("42704", "could not find jsonpath variable \"{name}\""))
    }
}
