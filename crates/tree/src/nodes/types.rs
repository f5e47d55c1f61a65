//! The type of each kind of expression.

use pgsluice_format::{Oid, type_oid};

use super::{Expr, SubLinkKind, XmlOperation};

impl Expr {
    /// None for `ARRAY(subquery)`, whose type only the catalogs know.
    pub fn ty(&self) -> Option<Oid> {
        const BOOL: Oid = Oid(type_oid::BOOL);
        Some(match self {
            Self::Aggref(it) => it.ty,
            Self::Array(it) => it.ty,
            Self::ArrayCoerce(it) => it.ty,
            Self::Case(it) => it.ty,
            Self::CaseTest(it) | Self::Default(it) | Self::DomainValue(it) => it.ty,
            Self::Coalesce(it) => it.ty,
            Self::CoerceToDomain(it) => it.ty,
            Self::CoerceViaIo(it) => it.ty,
            Self::Const(it) => it.ty,
            Self::ConvertRowtype(it) => it.ty,
            Self::FieldSelect(it) => it.ty,
            Self::FieldStore(it) => it.ty,
            Self::Func(it) => it.ty,
            Self::Json(it) => it.returning.ty,
            Self::JsonConstructor(it) => it.returning.ty,
            Self::MergeAction(it) => it.ty,
            Self::MinMax(it) => it.ty,
            Self::Distinct(it) | Self::NullIf(it) | Self::Op(it) => it.ty,
            Self::Param(it) => it.ty,
            Self::Relabel(it) => it.ty,
            Self::Row(it) => it.ty,
            Self::SqlValue(it) => it.ty,
            Self::Subscript(it) => it.ty,
            Self::Var(it) => it.ty,
            Self::Window(it) => it.ty,
            Self::Bool(_)
            | Self::BooleanTest(_)
            | Self::JsonIs(_)
            | Self::NullTest(_)
            | Self::RowCompare(_)
            | Self::ScalarArrayOp(_) => BOOL,
            Self::Grouping(_) => Oid(type_oid::INT4),
            Self::Collate(it) => return it.arg.ty(),
            Self::NamedArg(it) => return it.arg.ty(),
            Self::JsonValue(it) => return it.formatted.as_ref().unwrap_or(&it.raw).ty(),
            Self::SubLink(it) => match it.kind {
                SubLinkKind::Scalar => return it.query.targets.first()?.expr.ty(),
                SubLinkKind::Array | SubLinkKind::MultiExpr => return None,
                _ => BOOL,
            },
            Self::Xml(it) => match it.operation {
                XmlOperation::IsDocument => BOOL,
                XmlOperation::Serialize => Oid(type_oid::TEXT),
                _ => Oid(type_oid::XML),
            },
        })
    }
}
