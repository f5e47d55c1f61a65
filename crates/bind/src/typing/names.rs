//! Types and collations by their names, and the modifiers of types.

use pgsluice_base::{ErrorInternals, Result};
use pgsluice_catalog::records::{Collation, Database};
use pgsluice_format::Oid;

use crate::ast::interval_fields::{ALL, DAY, HOUR, MINUTE, MONTH, SECOND, YEAR};
use crate::ast::{ExprKind, TypeName};
use crate::binder::Binder;
use crate::errors::{BAD_VALUE, NO_OBJECT, SYNTAX, UNSUPPORTED, fail};
use crate::typing::oids::INT4;

const MAX_CHARACTERS: i32 = 10 << 20;
const MAX_TIME_PRECISION: i32 = 6;
const MAX_NUMERIC_PRECISION: i32 = 1000;
/// The modifiers of `numeric` and of strings count a header.
const HEADER: i32 = 4;

impl Binder<'_> {
    pub fn find_type(&self, name: &[String], at: usize) -> Result<Option<Oid>> {
        let (schemas, name) = self.search(name, at)?;
        let types = self.env.definitions.types_named(name)?;
        Ok(schemas
            .iter()
            .find_map(|schema| types.iter().find(|it| it.typnamespace == *schema))
            .map(|it| it.oid))
    }

    pub fn type_name(&self, name: &TypeName) -> Result<(Oid, i32)> {
        let at = name.at;
        let shown = || format!("{}{}", name.name.join("."), if name.is_array { "[]" } else { "" });
        let ty = match self.find_type(&name.name, at)? {
            Some(element) if name.is_array => self.type_row(element)?.typarray,
            found => found.unwrap_or_default(),
        };
        let Some(row) = self.env.definitions.find_type_row(ty)? else {
            fail!(at, NO_OBJECT, "type \"{}\" does not exist", shown());
        };
        if !row.typisdefined {
            fail!(at, NO_OBJECT, "type \"{}\" is only a shell", shown());
        } else if name.modifiers.is_empty() {
            return Ok((ty, -1));
        } else if row.typmodin == Oid(0) {
            fail!(at, SYNTAX, "type modifier is not allowed for type \"{}\"", shown());
        }
        let numbers = name
            .modifiers
            .iter()
            .map(|it| self.modifier_number(&it.kind, at))
            .collect::<Result<Vec<_>>>()?;
        let modifier = match self.env.definitions.function(row.typmodin)?.prosrc.as_str() {
            "bpchartypmodin" => length("char", &numbers, MAX_CHARACTERS, at)? + HEADER,
            "varchartypmodin" => length("varchar", &numbers, MAX_CHARACTERS, at)? + HEADER,
            "bittypmodin" => length("bit", &numbers, 8 * MAX_CHARACTERS, at)?,
            "varbittypmodin" => length("varbit", &numbers, 8 * MAX_CHARACTERS, at)?,
            "vector_typmod_in" | "halfvec_typmod_in" => length(&shown(), &numbers, 16_000, at)?,
            "sparsevec_typmod_in" => length("sparsevec", &numbers, 1_000_000_000, at)?,
            "numerictypmodin" => self.numeric_modifier(&numbers, at)?,
            "timetypmodin" => self.time_precision("TIME", "", &numbers, at)?,
            "timetztypmodin" => self.time_precision("TIME", " WITH TIME ZONE", &numbers, at)?,
            "timestamptypmodin" => self.time_precision("TIMESTAMP", "", &numbers, at)?,
            "timestamptztypmodin" => {
                self.time_precision("TIMESTAMP", " WITH TIME ZONE", &numbers, at)?
            }
            "intervaltypmodin" => self.interval_modifier(&numbers, at)?,
            _ => fail!(at, UNSUPPORTED, "a modifier of type {} is not supported", shown()),
        };
        Ok((ty, modifier))
    }

    fn modifier_number(&self, modifier: &ExprKind, at: usize) -> Result<i32> {
        let text = match modifier {
            ExprKind::Integer(number) => return Ok(*number),
            ExprKind::Number(text) | ExprKind::String(text) => text,
            ExprKind::Column(name) if name.len() == 1 => &name[0],
            _ => fail!(at, SYNTAX, "type modifiers must be simple constants or identifiers"),
        };
        let number = self.env.input(&self.env.definitions.ty(INT4)?, text, -1);
        Ok(number.map_err(|it| it.at_position(at))?.int()? as i32)
    }

    fn numeric_modifier(&self, numbers: &[i32], at: usize) -> Result<i32> {
        let (precision, scale) = match *numbers {
            [precision] => (precision, 0),
            [precision, scale] => (precision, scale),
            _ => fail!(at, BAD_VALUE, "invalid NUMERIC type modifier"),
        };
        let most = MAX_NUMERIC_PRECISION;
        if !(1..=most).contains(&precision) {
            fail!(at, BAD_VALUE, "NUMERIC precision {precision} must be between 1 and {most}");
        } else if !(-most..=most).contains(&scale) {
            fail!(at, BAD_VALUE, "NUMERIC scale {scale} must be between -{most} and {most}");
        }
        Ok((precision << 16 | scale & 0x7FF) + HEADER)
    }

    pub fn time_precision(
        &self,
        name: &str,
        suffix: &str,
        numbers: &[i32],
        at: usize,
    ) -> Result<i32> {
        let [precision] = *numbers else { fail!(at, BAD_VALUE, "invalid type modifier") };
        if precision < 0 {
            fail!(at, BAD_VALUE, "{name}({precision}){suffix} precision must not be negative");
        } else if precision > MAX_TIME_PRECISION {
            self.env.host.warn(&format!("{name}({precision}){suffix} precision reduced to maximum allowed, {MAX_TIME_PRECISION}"));
        }
        Ok(precision.min(MAX_TIME_PRECISION))
    }

    fn interval_modifier(&self, numbers: &[i32], at: usize) -> Result<i32> {
        let is_span = |fields: i32| {
            let runs = [&[YEAR, MONTH][..], &[DAY, HOUR, MINUTE, SECOND]];
            let mut spans =
                runs.into_iter().flat_map(|run| (1..=run.len()).flat_map(|len| run.windows(len)));
            fields == ALL || spans.any(|span| span.iter().sum::<i32>() == fields)
        };
        match *numbers {
            [ALL] => Ok(-1),
            [fields] if is_span(fields) => Ok(fields << 16 | 0xFFFF),
            [fields, precision] if is_span(fields) => {
                Ok(fields << 16 | self.time_precision("INTERVAL", "", &[precision], at)?)
            }
            _ => fail!(at, BAD_VALUE, "invalid INTERVAL type modifier"),
        }
    }

    pub fn collation_named(&self, name: &[String], at: usize) -> Result<Oid> {
        let (definitions, (schemas, last)) = (&self.env.definitions, self.search(name, at)?);
        let encoding =
            definitions.records::<Database>()?.get(definitions.catalog.database.oid)?.encoding;
        let all = definitions.records::<Collation>()?;
        let find = |(schema, encoding)| {
            all.iter().find(|it| {
                (it.collnamespace, it.collencoding) == (schema, encoding) && it.collname == last
            })
        };
        match schemas.iter().flat_map(|it| [(*it, encoding), (*it, -1)]).find_map(find) {
            Some(found) => Ok(found.oid),
            None => fail!(
                at,
                NO_OBJECT,
                "collation \"{}\" for encoding \"{}\" does not exist",
                name.join("."),
                definitions.catalog.encoding.name()
            ),
        }
    }
}

fn length(name: &str, numbers: &[i32], most: i32, at: usize) -> Result<i32> {
    match *numbers {
        [..=0] => fail!(at, BAD_VALUE, "length for type {name} must be at least 1"),
        [length] if length > most => {
            fail!(at, BAD_VALUE, "length for type {name} cannot exceed {most}")
        }
        [length] => Ok(length),
        _ => fail!(at, BAD_VALUE, "invalid type modifier"),
    }
}
