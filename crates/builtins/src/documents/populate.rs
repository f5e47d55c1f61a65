//! Values of any type from documents: rows from objects, arrays from arrays, the rest from text.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Dimension, Record, Shape};

use super::document::{Document, Kind};
use super::json::Json;
use super::jsonb::Jsonb;
use super::{attempt, nested, utf8};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "json_populate_record" (base: &Datum, json: Option<&[u8]>) => {
            Template::of_argument(call, base, "json_populate_record")?.row(call, json.map(trimmed))
        };
        "jsonb_populate_record" (base: &Datum, value: Option<Jsonb>) => {
            Template::of_argument(call, base, "jsonb_populate_record")?.row(call, value)
        };
        "jsonb_populate_record_valid" (base: &Datum, value: Option<Jsonb>) => {
            attempt(Template::of_argument(call, base, "jsonb_populate_record")?.row(call, value))?.is_some()
        };
        "json_to_record" (json: &[u8]) => Template::of_query(call, "json_to_record")?.row(call, Some(trimmed(json)));
        "jsonb_to_record" (value: Jsonb) => Template::of_query(call, "jsonb_to_record")?.row(call, Some(value));
    }
    set_kernels! { kernels, call;
        "json_populate_recordset" (base: &Datum, json: Option<&[u8]>) => {
            Template::of_argument(call, base, "json_populate_recordset")?.rows(call, json.map(trimmed))?
        };
        "jsonb_populate_recordset" (base: &Datum, value: Option<Jsonb>) => {
            Template::of_argument(call, base, "jsonb_populate_recordset")?.rows(call, value)?
        };
        "json_to_recordset" (json: Option<&[u8]>) => {
            Template::of_query(call, "json_to_recordset")?.rows(call, json.map(trimmed))?
        };
        "jsonb_to_recordset" (value: Option<Jsonb>) => Template::of_query(call, "jsonb_to_recordset")?.rows(call, value)?;
    }
}

fn trimmed(json: &[u8]) -> Json<'_> {
    Json(json.trim_ascii())
}

/// The type of the rows to be made, and the row that has the fields which an object lacks.
struct Template {
    function: &'static str,
    ty: Ty,
    base: Datum,
}

impl Template {
    fn of_query(call: &Call<'_>, function: &'static str) -> Result<Self> {
        if call.site.result.fields().is_none() {
            return Err(error!("0A000", "could not determine row type for result of {function}").with_hint(
                "Provide a non-null record argument, or call the function in the FROM clause using a column definition list.",
            ));
        }
        Ok(Self { function, ty: call.site.result.clone(), base: Datum::Null })
    }

    fn of_argument(call: &Call<'_>, base: &Datum, function: &'static str) -> Result<Self> {
        let ty = match call.argument_type(0)? {
            ty if !ty.is_row() => {
                return Err(error!("42804", "first argument of {function} must be a row type"));
            }
            ty if !ty.is(type_oid::RECORD) => ty.clone(),
            _ if base.is_null() => return Self::of_query(call, function),
            _ => Record::read(call, base)?.ty,
        };
        Ok(Self { function, ty, base: base.clone() })
    }

    fn row<'a>(&self, env: &Env, object: Option<impl Document<'a>>) -> Result<Datum> {
        let Some(object) = object else { return Ok(self.base.clone()) };
        through_domains(env, &self.ty, -1, &|ty, _| populate_row(env, ty, &object, &self.base))
    }

    fn rows<'a>(&self, env: &Env, array: Option<impl Document<'a>>) -> Result<Vec<Result<Datum>>> {
        let (Some(array), function) = (array, self.function) else { return Ok(Vec::new()) };
        if array.kind() != Kind::Array {
            return Err(error!("22023", "cannot call {function} on a non-array"));
        }
        let row = |object| match Document::kind(&object) {
            Kind::Object => {
                env.check_cancelled().and_then(|()| self.row(env, Some(object))).map(Ok)
            }
            _ => Err(error!("22023", "argument of {function} must be an array of objects")),
        };
        array.elements()?.into_iter().map(row).collect()
    }
}

/// Makes a value of the base type and its modifier, and checks it against the domains above.
pub(super) fn through_domains(
    env: &Env,
    ty: &Ty,
    modifier: i32,
    make: &dyn Fn(&Ty, i32) -> Result<Datum>,
) -> Result<Datum> {
    let Shape::Domain(below) = &ty.shape else { return make(ty, modifier) };
    let value = through_domains(env, below, ty.typtypmod, make)?;
    env.host.check_domain(env, ty, &value).map(|()| value)
}

fn populate<'a>(
    env: &Env,
    ty: &Ty,
    modifier: i32,
    value: Option<&impl Document<'a>>,
    base: &Datum,
) -> Result<Datum> {
    through_domains(env, ty, modifier, &|ty, modifier| match value {
        None => Ok(Datum::Null),
        Some(value) => match value.kind() {
            Kind::Null => Ok(Datum::Null),
            Kind::String if !ty.is(type_oid::JSON) && !ty.is(type_oid::JSONB) => {
                env.input(ty, utf8(&value.unquoted()?)?, modifier)
            }
            _ => nested(|| populate_whole(env, ty, modifier, value, base)),
        },
    })
}

/// The type is no domain. A string keeps its quotes, and JSON's null is a value.
pub(super) fn populate_whole<'a>(
    env: &Env,
    ty: &Ty,
    modifier: i32,
    value: &impl Document<'a>,
    base: &Datum,
) -> Result<Datum> {
    match &ty.shape {
        Shape::Array(element) => populate_array(env, element, modifier, value),
        Shape::Composite(_) | Shape::Record => populate_row(env, ty, value, base),
        _ => env.input(ty, utf8(&value.quoted()?)?, modifier),
    }
}

fn populate_row<'a>(env: &Env, ty: &Ty, object: &impl Document<'a>, base: &Datum) -> Result<Datum> {
    let fields =
        ty.fields().ok_or_else(|| error!("42809", "record type has not been registered"))?;
    object.kind().require_object("populate_composite")?;
    let members = object.members()?;
    let mut values = match base {
        Datum::Null => vec![Datum::Null; fields.len()],
        base => Record::read(env, base)?.values,
    };
    for (field, value) in fields.iter().zip(&mut values).filter(|(field, _)| !field.is_dropped) {
        let member = members.iter().rfind(|(key, _)| *key == field.name.as_bytes());
        if member.is_some() || base.is_null() {
            *value = populate(env, &field.ty, field.modifier, member.map(|it| &it.1), value)?;
        }
    }
    Record { ty: ty.clone(), values }.to_datum()
}

/// Level by level. The first element of each tells whether there is another dimension.
fn populate_array<'a>(
    env: &Env,
    element: &Ty,
    modifier: i32,
    array: &impl Document<'a>,
) -> Result<Datum> {
    fn elements<'a, D: Document<'a>>(array: &D) -> Result<Vec<D>> {
        match array.kind() {
            Kind::Array => array.elements(),
            _ => Err(error!("22P02", "expected JSON array")),
        }
    }
    let mut level = elements(array)?;
    let mut lengths = vec![level.len()];
    while level.first().is_some_and(|first| first.kind() == Kind::Array) {
        let rows = level.iter().map(elements).collect::<Result<Vec<_>>>()?;
        if rows.iter().any(|row| row.len() != rows[0].len()) {
            return Err(error!("22P02", "malformed JSON array"));
        }
        lengths.push(rows[0].len());
        level = rows.into_iter().flatten().collect();
    }
    let items = level.iter().map(|item| populate(env, element, modifier, Some(item), &Datum::Null));
    let dimensions = lengths.iter().map(|len| Dimension { lower: 1, len: *len as i32 }).collect();
    Array { element: element.clone(), dimensions, items: items.collect::<Result<_>>()? }.to_datum()
}
