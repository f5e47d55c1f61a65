//! The names of types, where DataFusion takes them otherwise than PostgreSQL.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::{DataType as Sql, ExactNumberInfo, TimezoneInfo};

use crate::values::numeric::UNBOUNDED;
use crate::values::{TIME, TIMESTAMP, timestamptz};

/// Each type's OID, that of its array, and its name.
const NAMES: [(u32, u32, &str); 13] = [
    (16, 1000, "boolean"),
    (17, 1001, "bytea"),
    (20, 1016, "bigint"),
    (21, 1005, "smallint"),
    (23, 1007, "integer"),
    (700, 1021, "real"),
    (701, 1022, "double precision"),
    (1082, 1182, "date"),
    (1083, 1183, "time"),
    (1114, 1115, "timestamp"),
    (1184, 1185, "timestamptz"),
    (1186, 1187, "interval"),
    (1700, 1231, "numeric"),
];

/// None for a type that is held as text. Its literal then takes the type of what it meets.
pub(crate) fn sql_name(oid: u32) -> Option<String> {
    NAMES
        .iter()
        .find(|(plain, array, _)| [*plain, *array].contains(&oid))
        .map(|(plain, _, name)| format!("{name}{}", if *plain == oid { "" } else { "[]" }))
}

#[derive(Debug)]
pub(crate) struct Types;

impl TypePlanner for Types {
    fn plan_type_field(&self, sql: &Sql) -> Result<Option<FieldRef>> {
        let data_type = match sql {
            Sql::Numeric(ExactNumberInfo::None) | Sql::Decimal(ExactNumberInfo::None) => UNBOUNDED,
            Sql::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(25..)) => {
                DataType::Float64
            }
            Sql::Timestamp(None | Some(6), TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => {
                timestamptz()
            }
            Sql::Timestamp(None | Some(6), _) => TIMESTAMP,
            Sql::Time(None, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => TIME,
            Sql::CharacterVarying(None) => DataType::Utf8,
            Sql::Timestamp(Some(_), _) => {
                return Err(crate::Failure::unsupported("a timestamp cannot be rounded by a cast")
                    .with_hint("use date_trunc")
                    .into());
            }
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", data_type, true))))
    }
}
