//! The conditions and orders that mean the same for a column's stored bytes.

use std::ops::Bound::{Excluded, Included, Unbounded};

use pgsluice_access::ScanKey;
use pgsluice_cluster::{ColumnInternals, Table};
use pgsluice_datum::{Datum, Env, Purpose, Repr, Shape, Strategy};
use pgsluice_format::{Oid, Tid, read_at, type_oid};
use pgsluice_plan::{Kind, Scalar, Scan};
use pgsluice_values::Type;
use pgsluice_values::key::without_padding;

use super::{Filter, SortKey, SystemColumn};

/// The column's name and stored type, if [`pgsluice_values::key::compare`] compares as `value` does.
fn column_of<'a>(
    env: &Env,
    scan: &Scan,
    table: &'a Table,
    value: &Scalar,
    collation: Oid,
    purpose: Purpose,
) -> Option<(&'a str, &'a Type)> {
    use Type::*;
    let (column, number) =
        scan.columns.iter().find(|(column, _)| value.as_column() == Some(column))?;
    if SystemColumn::of(*number) == Some(SystemColumn::Tid) {
        return Some(("ctid", &Tid));
    }
    let stored = table.columns().iter().find(|it| it.number() == *number)?;
    let is_same_type = value.ty.base() == column.ty.base();
    let fits = match stored.ty() {
        Text | Name | PaddedText => {
            let compares_alike = value.ty.is_plain_text() && column.ty.is_plain_text()
                || is_same_type && value.ty.is(type_oid::BPCHAR);
            // Outside UTF-8, the order of a text's stored bytes is not that of the bytes that we see.
            compares_alike
                && env.is_own_key(collation, purpose).ok()?
                && (purpose == Purpose::Equality || env.definitions.catalog.encoding.is_passed_on())
        }
        UInt4 => value.ty.repr == Repr::U32 && !matches!(value.ty.base().shape, Shape::Enum(_)),
        Bool
        | Int2
        | Int4
        | Int8
        | Float4
        | Float8
        | Numeric(_)
        | Bytea
        | Date
        | Time
        | TimeTz
        | Timestamp
        | TimestampTz
        | Interval { .. }
        | Uuid
        | Enum(_) => is_same_type,
        _ => false,
    };
    fits.then_some((stored.name(), stored.ty()))
}

/// None if the column's type has no such value.
fn stored(env: &Env, ty: &Type, repr: Repr, value: &Datum) -> Option<Vec<u8>> {
    match (ty, value) {
        (_, Datum::Null) => None,
        (Type::Int2, Datum::Int(number)) => Some(i16::try_from(*number).ok()?.to_le_bytes().into()),
        (Type::Int4, Datum::Int(number)) => Some(i32::try_from(*number).ok()?.to_le_bytes().into()),
        (Type::Float4, Datum::Float(number)) if f64::from(*number as f32) != *number => None,
        (Type::Text | Type::Name, text) => {
            env.definitions.catalog.encoding.encode(text.str().ok()?)
        }
        (Type::PaddedText, text) => Some(
            without_padding(&env.definitions.catalog.encoding.encode(text.str().ok()?)?).into(),
        ),
        (Type::Tid, tid) => {
            Some(read_at::<Tid>(tid.bytes().ok()?, 0, "a tid").ok()?.number().to_le_bytes().into())
        }
        _ => Some(value.with_stored(repr, <[u8]>::to_vec)),
    }
}

pub(crate) fn filter_of(
    env: &Env,
    scan: &Scan,
    table: &Table,
    condition: &Scalar,
) -> Option<Filter> {
    let column = |value: &Scalar, collation: Oid, purpose: Purpose| {
        column_of(env, scan, table, value, collation, purpose)
    };
    let any_column = |test: &Scalar| {
        column(&test.args[0], test.args[0].collation, Purpose::Equality)
            .filter(|(_, ty)| **ty != Type::Tid)
    };
    let (name, key) = match (&condition.kind, &condition.args[..]) {
        (Kind::IsNull, _) => (any_column(condition)?.0, ScanKey::Null),
        (Kind::Not, [test]) if test.kind == Kind::IsNull => {
            (any_column(test)?.0, ScanKey::Range(Unbounded, Unbounded))
        }
        (Kind::In(list), [value]) => {
            let (name, ty) = column(value, list.collation, Purpose::Equality)?;
            (
                name,
                ScanKey::OneOf(
                    list.values
                        .iter()
                        .map(|item| stored(env, ty, value.ty.repr, item))
                        .collect::<Option<_>>()?,
                ),
            )
        }
        (Kind::Or, [first, rest @ ..]) => {
            let Filter { column, key: ScanKey::OneOf(mut all) } =
                filter_of(env, scan, table, first)?
            else {
                return None;
            };
            for branch in rest {
                let ScanKey::OneOf(more) =
                    filter_of(env, scan, table, branch).filter(|it| it.column == column)?.key
                else {
                    return None;
                };
                all.extend(more);
            }
            return Some(Filter { column, key: ScanKey::OneOf(all) });
        }
        (Kind::Compare(strategy, collation), [a, b]) => {
            let (strategy, value, constant) = if a.as_constant().is_some() {
                (strategy.commuted(), b, a)
            } else {
                (*strategy, a, b)
            };
            let (name, ty) = column(
                value,
                *collation,
                if strategy.is_about_order() { Purpose::Order } else { Purpose::Equality },
            )?;
            let edge = stored(env, ty, value.ty.repr, constant.as_constant()?)?;
            let key = match strategy {
                Strategy::Equal => ScanKey::OneOf(vec![edge]),
                Strategy::Less => ScanKey::Range(Unbounded, Excluded(edge)),
                Strategy::LessOrEqual => ScanKey::Range(Unbounded, Included(edge)),
                Strategy::Greater => ScanKey::Range(Excluded(edge), Unbounded),
                Strategy::GreaterOrEqual => ScanKey::Range(Included(edge), Unbounded),
                Strategy::NotEqual => return None,
            };
            (name, key)
        }
        _ => return None,
    };
    Some(Filter { column: name.into(), key })
}

pub(crate) fn sort_key_of(
    env: &Env,
    scan: &Scan,
    table: &Table,
    key: &pgsluice_plan::SortKey,
) -> Option<SortKey> {
    let (name, _) = column_of(env, scan, table, &key.value, key.order.collation, Purpose::Order)?;
    Some(SortKey {
        column: name.into(),
        is_descending: key.order.is_descending,
        has_nulls_first: key.order.has_nulls_first,
    })
}
