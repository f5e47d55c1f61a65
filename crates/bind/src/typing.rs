//! Types: what the catalogs say of them, and the manual's "Type Conversion".

mod candidates;
mod coerce;
mod common;
mod names;
mod ordering;
mod pathway;
mod polymorphism;
mod records;

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_catalog::records::Type;
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_format::catalog::ARRAY_SUBSCRIPT_HANDLER;
use pgsluice_tree::{CoercionForm, Expr, SubLinkKind, with_stack};

pub(crate) use self::candidates::Choice;
use self::oids::{INT4, RECORD, UNKNOWN};
pub(crate) use self::ordering::SortOperators;
pub(crate) use self::pathway::{Context, Pathway};
pub(crate) use self::polymorphism::is_polymorphic;
pub(crate) use self::records::{input_names, output_parameters};
use crate::binder::Binder;
use crate::errors::{NO_OBJECT, fail};

pub(crate) mod oids {
    use pgsluice_format::{Oid, type_oid};

    macro_rules! oids {
        ($($name:ident)*) => { $(pub const $name: Oid = Oid(type_oid::$name);)* };
    }

    oids! {
        BIT BOOL BYTEA CSTRING DATE
        FLOAT4 FLOAT8 INT2 INT2VECTOR INT4 INT8 INTERNAL INTERVAL JSON JSONB JSONPATH NAME NUMERIC
        OIDVECTOR RECORD TEXT TIME TIMESTAMP TIMESTAMPTZ TIMETZ UNKNOWN VARCHAR VOID
    }

    pub const ANY: Oid = Oid(2276);
    pub const ANYARRAY: Oid = Oid(2277);
    pub const ANYELEMENT: Oid = Oid(2283);
    pub const ANYNONARRAY: Oid = Oid(2776);
    pub const ANYENUM: Oid = Oid(3500);
    pub const ANYRANGE: Oid = Oid(3831);
    pub const ANYMULTIRANGE: Oid = Oid(4537);
    pub const ANYCOMPATIBLEMULTIRANGE: Oid = Oid(4538);
    pub const ANYCOMPATIBLE: Oid = Oid(5077);
    pub const ANYCOMPATIBLEARRAY: Oid = Oid(5078);
    pub const ANYCOMPATIBLENONARRAY: Oid = Oid(5079);
    pub const ANYCOMPATIBLERANGE: Oid = Oid(5080);
    pub const RECORD_ARRAY: Oid = Oid(2287);
}

const STRING_CATEGORY: u8 = b'S';

impl Binder<'_> {
    pub fn type_row(&self, ty: Oid) -> Result<Arc<Type>> {
        self.env.definitions.type_row(ty)
    }

    /// Its name in a message.
    pub fn shown(&self, ty: Oid) -> String {
        self.env.definitions.ty(ty).map_or_else(|_| ty.to_string(), |it| it.to_string())
    }

    pub fn shown_with(&self, ty: Oid, modifier: i32) -> String {
        let name =
            self.env.invoke("format_type", &[Datum::Int(ty.0.into()), Datum::Int(modifier.into())]);
        name.and_then(|it| Ok(it.str()?.to_owned())).unwrap_or_else(|_| self.shown(ty))
    }

    /// What lies under any domains, with the modifier that the last of them gives.
    pub fn base_with(&self, mut ty: Oid, mut modifier: i32) -> Result<(Oid, i32)> {
        let mut row = self.type_row(ty)?;
        if row.typtype == b'd' {
            // This refuses a cycle.
            self.env.definitions.ty(ty)?;
        }
        while row.typtype == b'd' {
            (ty, modifier) = (row.typbasetype, row.typtypmod);
            row = self.type_row(ty)?;
        }
        Ok((ty, modifier))
    }

    pub fn base(&self, ty: Oid) -> Result<Oid> {
        Ok(self.base_with(ty, -1)?.0)
    }

    /// Of an array, and not of a domain over one.
    pub fn element(&self, ty: Oid) -> Result<Option<Oid>> {
        let row = self.type_row(ty)?;
        Ok((row.typsubscript == ARRAY_SUBSCRIPT_HANDLER && row.typelem != Oid(0))
            .then_some(row.typelem))
    }

    pub fn base_element(&self, ty: Oid) -> Result<Option<Oid>> {
        self.element(self.base(ty)?)
    }

    pub fn array_of(&self, element: Oid, at: usize) -> Result<Oid> {
        match self.type_row(element)?.typarray {
            Oid(0) => fail!(
                at,
                NO_OBJECT,
                "could not find array type for data type {}",
                self.shown(element)
            ),
            array => Ok(array),
        }
    }

    /// The relation that gives the fields of a composite type, or of a domain over one.
    pub fn relation_of(&self, ty: Oid) -> Result<Option<Oid>> {
        Ok(Some(self.type_row(self.base(ty)?)?.typrelid).filter(|it| *it != Oid(0)))
    }

    pub fn is_row(&self, ty: Oid) -> Result<bool> {
        Ok(ty == RECORD || self.relation_of(ty)?.is_some())
    }

    pub fn is_string(&self, ty: Oid) -> Result<bool> {
        Ok(self.type_row(ty)?.typcategory == STRING_CATEGORY)
    }

    pub fn type_of(&self, expr: &Expr) -> Result<Oid> {
        match (expr.ty(), expr) {
            (Some(ty), _) => Ok(ty),
            (_, Expr::Collate(it)) => self.type_of(&it.arg),
            (_, Expr::NamedArg(it)) => self.type_of(&it.arg),
            (_, Expr::JsonValue(it)) => self.type_of(it.formatted.as_ref().unwrap_or(&it.raw)),
            (_, Expr::SubLink(it)) => {
                let first = it
                    .query
                    .targets
                    .first()
                    .map_or(Ok(UNKNOWN), |it| with_stack(|| self.type_of(&it.expr)))?;
                match it.kind {
                    SubLinkKind::MultiExpr => Ok(RECORD),
                    SubLinkKind::Array
                        if self.element(first)?.is_none()
                            || self.type_row(first)?.typarray != Oid(0) =>
                    {
                        self.array_of(first, 0)
                    }
                    _ => Ok(first),
                }
            }
            _ => Ok(UNKNOWN),
        }
    }
}

pub(crate) fn modifier_of(expr: &Expr) -> i32 {
    with_stack(|| match expr {
        Expr::Array(it) => common_modifier(&it.elements, it.elements.first().and_then(Expr::ty)),
        Expr::ArrayCoerce(it) => it.modifier,
        Expr::Case(it) => common_modifier(
            [&it.otherwise].into_iter().chain(it.arms.iter().map(|it| &it.result)),
            Some(it.ty),
        ),
        Expr::CaseTest(it) | Expr::Default(it) | Expr::DomainValue(it) => it.modifier,
        Expr::Coalesce(it) => common_modifier(&it.args, Some(it.ty)),
        Expr::CoerceToDomain(it) => it.modifier,
        Expr::Collate(it) => modifier_of(&it.arg),
        Expr::Const(it) => it.modifier,
        Expr::FieldSelect(it) => it.modifier,
        Expr::Func(it)
            if matches!(it.form, CoercionForm::ExplicitCast | CoercionForm::ImplicitCast) =>
        {
            match &it.args[..] {
                [_, Expr::Const(length)] | [_, Expr::Const(length), _] if length.ty == INT4 => {
                    length
                        .datum
                        .as_ref()
                        .and_then(|it| it.first_chunk())
                        .map_or(-1, |it| i32::from_le_bytes(*it))
                }
                _ => -1,
            }
        }
        Expr::Json(it) => it.returning.modifier,
        Expr::JsonConstructor(it) => it.returning.modifier,
        Expr::JsonValue(it) => it.formatted.as_ref().map_or(-1, modifier_of),
        Expr::MinMax(it) => common_modifier(&it.args, Some(it.ty)),
        Expr::NamedArg(it) => modifier_of(&it.arg),
        Expr::NullIf(it) => it.args.first().map_or(-1, modifier_of),
        Expr::Param(it) => it.modifier,
        Expr::Relabel(it) => it.modifier,
        Expr::SqlValue(it) => it.modifier,
        Expr::SubLink(it) if matches!(it.kind, SubLinkKind::Scalar | SubLinkKind::Array) => {
            it.query.targets.first().map_or(-1, |it| modifier_of(&it.expr))
        }
        Expr::Subscript(it) => it.modifier,
        Expr::Var(it) => it.modifier,
        _ => -1,
    })
}

/// The one that all have, if they all have this type too.
pub(crate) fn common_modifier<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    ty: Option<Oid>,
) -> i32 {
    let mut modifiers = exprs
        .into_iter()
        .map(|it| if it.ty().is_none_or(|it| Some(it) == ty) { modifier_of(it) } else { -1 });
    modifiers.next().filter(|first| *first >= 0 && modifiers.all(|it| it == *first)).unwrap_or(-1)
}
