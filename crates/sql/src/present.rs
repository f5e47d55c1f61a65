//! The last step of a plan: its columns in the form in which they are handed out.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use pgsluice_catalog::{Catalog, TypeResolver};
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::{Oid, type_oid};
use pgsluice_values::Type;
use pgsluice_values::carrier::Carried;

use crate::Failure;
use crate::conform::Scope;
use crate::error::external;
use crate::scan::{Form, Provider};
use crate::syntax::{is_generated, shown_name};
use crate::values::numeric::UNBOUNDED;
use crate::values::{Kind, SYSTEM_COLUMNS, may_not_fit, type_oid_of};

/// What will be made of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Text,
    Json,
    /// The wire's binary forms.
    Typed,
    /// Arrow or Parquet.
    Columnar,
}

#[derive(Clone, Debug)]
pub struct OutputColumn {
    pub name: String,
    pub type_oid: u32,
    pub modifier: i32,
    pub carried: Carried,
}

impl OutputColumn {
    pub(crate) fn text(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            type_oid: type_oid::TEXT,
            modifier: -1,
            carried: Carried::AsArrow,
        }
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

pub(crate) fn present(
    catalog: &Catalog,
    plan: LogicalPlan,
    destination: Destination,
) -> Result<(LogicalPlan, Vec<OutputColumn>)> {
    if destination == Destination::Json {
        warn_of_json_casts(catalog, &plan)?;
    }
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
        let declared = tag.as_ref().filter(|tag| {
            matches!(data_type, DataType::Utf8 | DataType::UInt32)
                && tag.oid < FIRST_USER_OID.0
                && tag.kind != Kind::Unknown
        });
        let (type_oid, modifier) =
            declared.map_or((type_oid_of(data_type), -1), |tag| (tag.oid, tag.modifier));
        let is_exact_in_arrow =
            !matches!(kind, Kind::Padded | Kind::Enum | Kind::Tid) && *data_type != UNBOUNDED;
        let may_not_fit = may_not_fit(data_type);
        let has_twin = may_not_fit || kind == Kind::Opaque;
        let twin = match (destination, &tag) {
            (Destination::Json, _) if has_twin || data_type == &DataType::UInt32 => {
                scope.twin(&expr, Form::Json).map(|twin| (twin, Carried::AsText(Type::Json)))
            }
            (Destination::Columnar, Some(tag)) if has_twin && !data_type.is_decimal() => {
                let ty = TypeResolver::new(catalog).resolve(Oid(tag.oid), tag.modifier);
                let carried = Carried::AsStored(ty.map_err(external)?, catalog.encoding);
                scope.twin(&expr, Form::Stored).map(|twin| (twin, carried))
            }
            _ => None,
        };
        let is_json = [type_oid::JSON, type_oid::JSONB].contains(&type_oid)
            || destination == Destination::Json && *data_type == UNBOUNDED;
        let carried = match type_oid {
            _ if is_json => Carried::AsText(Type::Json),
            type_oid::UUID => Carried::AsText(Type::Uuid),
            _ => Carried::AsArrow,
        };
        let (shown, carried) = match twin {
            Some(twin) => twin,
            None if !is_exact_in_arrow || may_not_fit && destination == Destination::Text => {
                (scope.text(expr)?, carried)
            }
            None => (expr, carried),
        };
        exprs.push(shown.alias(format!("column_{}", exprs.len())));
        columns.push(OutputColumn {
            name: shown_name(field.name()).to_owned(),
            type_oid,
            modifier,
            carried,
        });
    }
    let input = scope.into_inputs().remove(0);
    Ok((LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(input))?), columns))
}

/// For a plan whose rows become JSON.
fn warn_of_json_casts(catalog: &Catalog, plan: &LogicalPlan) -> Result<(), Failure> {
    let scope = Scope::over(vec![plan.clone()]);
    for column in plan.schema().columns() {
        let name = format!("column {}", shown_name(&column.name));
        if let Some(tag) = scope.tag(&Expr::Column(column))
            && let Some(note) = catalog.note_on_json_cast(name, Oid(tag.oid))?
        {
            tracing::warn!("{note}");
        }
    }
    Ok(())
}
