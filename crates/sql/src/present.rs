//! The last step of a plan: its columns in the form in which they are handed out.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::type_oid;

use crate::conform::Scope;
use crate::scan::{Form, Provider};
use crate::syntax::{is_generated, shown_name};
use crate::values::numeric::UNBOUNDED;
use crate::values::{Kind, SYSTEM_COLUMNS, may_not_fit, type_oid_of};

/// What will be made of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Text,
    Json,
    /// Arrow, Parquet, or the wire's binary forms.
    Typed,
}

#[derive(Clone, Debug)]
pub struct OutputColumn {
    pub name: String,
    pub type_oid: u32,
    pub modifier: i32,
    /// Its values are text that is JSON already.
    pub is_json: bool,
}

impl OutputColumn {
    pub(crate) fn text(name: &str) -> Self {
        Self { name: name.to_owned(), type_oid: type_oid::TEXT, modifier: -1, is_json: false }
    }

    pub fn is_number(&self) -> bool {
        [
            type_oid::INT8,
            type_oid::INT2,
            type_oid::INT4,
            type_oid::OID,
            type_oid::XID,
            type_oid::CID,
            type_oid::FLOAT4,
            type_oid::FLOAT8,
            type_oid::MONEY,
            type_oid::NUMERIC,
        ]
        .contains(&self.type_oid)
    }
}

/// Whether `*` gave this column of the plan, which is only there because it was named elsewhere.
fn is_stray(plan: &LogicalPlan, index: usize) -> bool {
    let column = Expr::Column(plan.schema().qualified_field(index).into());
    let below = |expr: &Expr| {
        let found = plan.inputs().into_iter().find_map(|input| {
            Some((input, input.schema().maybe_index_of_column(expr.try_as_col()?)?))
        });
        found.is_some_and(|(input, index)| is_stray(input, index))
    };
    match plan {
        LogicalPlan::TableScan(scan) => {
            Provider::of(scan).is_some_and(|provider| provider.is_system_column(index))
        }
        LogicalPlan::SubqueryAlias(alias) => {
            !matches!(*alias.input, LogicalPlan::Projection(_)) && is_stray(&alias.input, index)
        }
        LogicalPlan::Projection(projection) => below(&projection.expr[index]),
        _ => below(&column),
    }
}

pub(crate) fn present(plan: LogicalPlan, sink: Sink) -> Result<(LogicalPlan, Vec<OutputColumn>)> {
    let schema = plan.schema().clone();
    let is_shown = |index: &usize| {
        let name = schema.field(*index).name();
        is_generated(name) || !SYSTEM_COLUMNS.contains(&name.as_str()) || !is_stray(&plan, *index)
    };
    let shown: Vec<_> = (0..schema.fields().len()).filter(is_shown).collect();
    let (scope, mut exprs, mut columns) = (Scope::over(vec![plan]), Vec::new(), Vec::new());
    for index in shown {
        let (expr, field) =
            (Expr::Column(schema.qualified_field(index).into()), schema.field(index));
        let (data_type, tag) = (field.data_type(), scope.tag(&expr));
        let kind = tag.as_ref().map_or(Kind::Native, |tag| tag.kind);
        // A type of the database's own is unknown to a client, which then takes its text.
        let declared = tag.filter(|tag| {
            matches!(data_type, DataType::Utf8 | DataType::UInt32)
                && tag.oid < FIRST_USER_OID.0
                && tag.kind != Kind::Unknown
        });
        let (type_oid, modifier) =
            declared.map_or((type_oid_of(data_type), -1), |tag| (tag.oid, tag.modifier));
        let is_exact_in_arrow =
            !matches!(kind, Kind::Padded | Kind::Enum | Kind::Tid) && *data_type != UNBOUNDED;
        let may_not_fit = may_not_fit(data_type);
        let json = (sink == Sink::Json
            && (may_not_fit || kind == Kind::Opaque || data_type == &DataType::UInt32))
            .then(|| scope.twin(&expr, Form::Json))
            .flatten();
        let is_json = json.is_some()
            || sink == Sink::Json
                && (*data_type == UNBOUNDED
                    || [type_oid::JSON, type_oid::JSONB].contains(&type_oid));
        let shown = match json {
            Some(json) => json,
            None if !is_exact_in_arrow || may_not_fit && sink == Sink::Text => scope.text(expr)?,
            None => expr,
        };
        exprs.push(shown.alias(format!("column_{}", exprs.len())));
        columns.push(OutputColumn {
            name: shown_name(field.name()).to_owned(),
            type_oid,
            modifier,
            is_json,
        });
    }
    let input = scope.into_inputs().remove(0);
    Ok((LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?), columns))
}
