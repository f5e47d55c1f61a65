//! Constants, and the bounds of a partition.

use pgsluice_base::Result;
use pgsluice_format::type_oid::{BOOL, INT4, NUMERIC, UNKNOWN};
use pgsluice_tree::{BoundKind, Const, PartitionBoundSpec, PartitionRangeDatum};

use super::{Deparser, malformed};
use crate::quote::{string, try_list};

impl Deparser<'_> {
    pub(super) fn constant(&self, constant: &Const) -> Result<String> {
        let text = self.model.constant_text(constant)?;
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_decimal =
            |text: &str| text.split_once('.').is_some_and(|(whole, _)| is_digits(whole));
        let literal = match (constant.ty.0, text) {
            (BOOL, Some(text)) => return Ok(if text == "t" { "true" } else { "false" }.into()),
            (INT4, Some(text)) if is_digits(&text) => return Ok(text),
            (NUMERIC, Some(text)) if is_decimal(&text) && constant.modifier < 0 => return Ok(text),
            (_, text) => text.map_or_else(|| "NULL".into(), |text| string(&text)),
        };
        match constant.ty.0 {
            UNKNOWN => Ok(literal),
            _ => {
                Ok(format!("{literal}::{}", self.model.type_name(constant.ty, constant.modifier)?))
            }
        }
    }

    /// For the places that take a string and no expression.
    pub(super) fn bare_constant(&self, constant: &Const) -> Result<String> {
        Ok(self.model.constant_text(constant)?.map_or_else(|| "NULL".into(), |text| string(&text)))
    }

    pub(crate) fn partition_bound(&self, bound: &PartitionBoundSpec) -> Result<String> {
        let end = |datums: &[PartitionRangeDatum]| {
            try_list(datums.iter().map(|datum| match (datum.kind, &datum.value) {
                (BoundKind::MinValue, _) => Ok("MINVALUE".into()),
                (BoundKind::MaxValue, _) => Ok("MAXVALUE".into()),
                (_, value) => self.bare_constant(
                    value.as_ref().ok_or_else(|| malformed("a bound has no value"))?,
                ),
            }))
        };
        Ok(match bound.strategy {
            _ if bound.is_default => "DEFAULT".into(),
            Some('h') => format!(
                "FOR VALUES WITH (MODULUS {}, REMAINDER {})",
                bound.modulus, bound.remainder
            ),
            Some('l') => format!(
                "FOR VALUES IN ({})",
                try_list(bound.list.iter().map(|it| self.bare_constant(it)))?
            ),
            Some('r') => {
                format!("FOR VALUES FROM ({}) TO ({})", end(&bound.lower)?, end(&bound.upper)?)
            }
            _ => return Err(malformed("a partition has no strategy")),
        })
    }
}
