//! Rows from and to their text and binary forms, and the comparison of their images.

use std::cmp::Ordering;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Field, Purpose, Record, Repr};
use pgsluice_format::catalog::FIRST_USER_OID;

use super::members::{self, Message, Scanner};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "record_in" (text: &str, ty: Oid, modifier: i32) => parse(call, row_type(call, ty, modifier)?, text);
        "record_out" (row: Record) => show(call, &row);
        "record_recv" (bytes: &[u8], ty: Oid, modifier: i32) => receive(call, row_type(call, ty, modifier)?, bytes);
        "record_send" (row: Record) => send(call, &row);
        "record_image_eq" (a: Record, b: Record) => compare_images(&a, &b)?.is_eq();
        "record_image_ne" (a: Record, b: Record) => compare_images(&a, &b)?.is_ne();
        "record_image_lt" (a: Record, b: Record) => compare_images(&a, &b)?.is_lt();
        "record_image_le" (a: Record, b: Record) => compare_images(&a, &b)?.is_le();
        "record_image_gt" (a: Record, b: Record) => compare_images(&a, &b)?.is_gt();
        "record_image_ge" (a: Record, b: Record) => compare_images(&a, &b)?.is_ge();
        "btrecordimagecmp" (a: Record, b: Record) => compare_images(&a, &b)? as i32;
        "btrecordcmp" (a: Record, b: Record) =>
            compare(&a, &b, |field, x, y| call.compare(&field.ty, field.collation, Purpose::Order, x, y))? as i32;
        "btarraycmp" | "enum_cmp" | "range_cmp" | "multirange_cmp" (a: &Datum, b: &Datum) =>
            call.compare(call.argument_type(0)?, call.collation_oid(), Purpose::Order, a, b)? as i32;
        "pg_num_nulls" (values: &[Datum]) => count(call, values, true);
        "pg_num_nonnulls" (values: &[Datum]) => count(call, values, false);
    }
}

fn count(call: &Call<'_>, values: &[Datum], wants_nulls: bool) -> Result<Option<i32>> {
    let values = call.variadic(values, 0)?;
    Ok(values.map(|all| all.iter().filter(|(_, it)| it.is_null() == wants_nulls).count() as i32))
}

fn row_type(call: &Call<'_>, named: Oid, modifier: i32) -> Result<Ty> {
    let result = call.site.result.base();
    let ty = if result.fields().is_some() {
        result.clone()
    } else {
        call.definitions.ty_with(named, modifier)?
    };
    match ty.fields() {
        Some(_) => Ok(ty.base().clone()),
        None if ty.is_row() => {
            Err(error!("0A000", "input of anonymous composite types is not implemented"))
        }
        None => Err(error!("42809", "type {ty} is not composite")),
    }
}

fn build(ty: Ty, mut value_of: impl FnMut(&Field) -> Result<Datum>) -> Result<Record> {
    let fields = ty.fields().unwrap_or_default().iter();
    let values =
        fields.map(|field| if field.is_dropped { Ok(Datum::Null) } else { value_of(field) });
    Ok(Record { values: values.collect::<Result<_>>()?, ty })
}

fn parse(env: &Env, ty: Ty, text: &str) -> Result<Record> {
    let malformed = || error!("22P02", "malformed record literal: \"{text}\"");
    let (mut rest, mut is_first) = (Scanner(text), true);
    if !rest.past_space().eat('(') {
        return Err(malformed());
    }
    let row = build(ty, |field| {
        let follows = std::mem::take(&mut is_first) || rest.eat(',');
        let member = rest.member(&[',', ')']).filter(|_| follows).ok_or_else(malformed)?;
        members::input(env, &field.ty, member.as_deref(), field.modifier)
    })?;
    if rest.eat(')') && rest.past_space().peek().is_none() { Ok(row) } else { Err(malformed()) }
}

fn show(env: &Env, row: &Record) -> Result<String> {
    let mut out = String::from("(");
    for (index, (field, value)) in row.fields().enumerate() {
        out.extend((index > 0).then_some(','));
        if !value.is_null() {
            members::push_member(&env.output(&field.ty, value)?, "\"\\(),", &mut out)?;
        }
    }
    Ok(out + ")")
}

fn send(env: &Env, row: &Record) -> Result<Vec<u8>> {
    let mut out = (row.fields().count() as i32).to_be_bytes().to_vec();
    for (field, value) in row.fields() {
        out.extend(field.ty.oid.0.to_be_bytes());
        members::send(env, &field.ty, value, &mut out)?;
    }
    Ok(out)
}

fn receive(env: &Env, ty: Ty, bytes: &[u8]) -> Result<Record> {
    let mut message = Message(bytes);
    let expected = ty.fields().unwrap_or_default().iter().filter(|it| !it.is_dropped).count();
    let count = message.int()?;
    if count != expected as i32 {
        return Err(error!("42804", "wrong number of columns: {count}, expected {expected}"));
    }
    let row = build(ty, |Field { ty, modifier, .. }| {
        let sent = Oid(message.number(4)?);
        if sent != ty.oid && sent.max(ty.oid) < FIRST_USER_OID {
            return Err(error!(
                "42804",
                "binary data has type {} instead of expected {} ({ty})", sent.0, ty.oid.0
            ));
        }
        message.member(env, ty, *modifier)
    })?;
    message.finish(row)
}

fn compare_images(a: &Record, b: &Record) -> Result<Ordering> {
    compare(a, b, |Field { ty, .. }, x, y| match (x, y) {
        // The header of a row within a row is not the one that a server would make.
        _ if ty.is_row() && x != y => {
            Err(error!("0A000", "comparing the images of nested rows is not supported"))
        }
        (Datum::Bytes(x), Datum::Bytes(y)) => Ok(x.cmp(y)),
        _ => Ok(word(ty.repr, x).cmp(&word(ty.repr, y))),
    })
}

fn compare(
    a: &Record,
    b: &Record,
    values: impl Fn(&Field, &Datum, &Datum) -> Result<Ordering>,
) -> Result<Ordering> {
    for (index, ((left, x), (right, y))) in a.fields().zip(b.fields()).enumerate() {
        let (ty, other, column) = (&left.ty, &right.ty, index + 1);
        if ty.oid != other.oid {
            return Err(error!(
                "42804",
                "cannot compare dissimilar column types {ty} and {other} at record column {column}"
            ));
        }
        let order = match (x, y) {
            (Datum::Null, _) | (_, Datum::Null) => x.is_null().cmp(&y.is_null()),
            _ => values(left, x, y)?,
        };
        if order.is_ne() {
            return Ok(order);
        }
    }
    if a.fields().count() != b.fields().count() {
        return Err(error!(
            "42804",
            "cannot compare record types with different numbers of columns"
        ));
    }
    Ok(Ordering::Equal)
}

/// What is passed by value compares as a number with no sign.
fn word(repr: Repr, value: &Datum) -> u64 {
    value.with_stored(repr, |bytes| bytes.iter().rfold(0, |all, byte| all << 8 | u64::from(*byte)))
}
