//! The names of types, where DataFusion takes them otherwise than PostgreSQL.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::{DataType as Sql, ExactNumberInfo, TimezoneInfo};

use crate::values::numeric::UNBOUNDED;
use crate::values::{TIME, TIMESTAMP, timestamptz};
use pgsluice_format::type_oid;

const NAMES: [(u32, &str); 13] = [
    (type_oid::BOOL, "boolean"),
    (type_oid::BYTEA, "bytea"),
    (type_oid::INT8, "bigint"),
    (type_oid::INT2, "smallint"),
    (type_oid::INT4, "integer"),
    (type_oid::FLOAT4, "real"),
    (type_oid::FLOAT8, "double precision"),
    (type_oid::DATE, "date"),
    (type_oid::TIME, "time"),
    (type_oid::TIMESTAMP, "timestamp"),
    (type_oid::TIMESTAMPTZ, "timestamptz"),
    (type_oid::INTERVAL, "interval"),
    (type_oid::NUMERIC, "numeric"),
];

/// None for a type that is held as text. Its literal then takes the type of what it meets.
pub(crate) fn sql_name(oid: u32) -> Option<String> {
    let name = |(plain, name): &(u32, &str)| match oid {
        _ if oid == *plain => Some(name.to_string()),
        _ => (type_oid::array_of(*plain) == Some(oid)).then(|| format!("{name}[]")),
    };
    NAMES.iter().find_map(name)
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
