//! Names of types, and constants that follow one.

use pgsluice_base::Result;

use super::{Parser, built_in};
use crate::ast::interval_fields::{ALL, DAY, HOUR, MINUTE, MONTH, SECOND, YEAR};
use crate::ast::{Expr, ExprKind, TypeName};
use crate::errors::{BAD_VALUE, fail};
use crate::lexer::Kind;

const PLAIN_TYPES: [(&str, &str); 8] = [
    ("int", "int4"),
    ("integer", "int4"),
    ("smallint", "int2"),
    ("bigint", "int8"),
    ("real", "float4"),
    ("double precision", "float8"),
    ("boolean", "bool"),
    ("json", "json"),
];

pub(super) fn built_in_type(name: &str, modifiers: &[i32], at: usize) -> TypeName {
    let modifiers = modifiers.iter().map(|it| Expr::new(ExprKind::Integer(*it), at)).collect();
    TypeName { name: built_in(name), modifiers, is_array: false, is_set: false, at }
}

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        let is_set = self.take("setof");
        let mut ty = TypeName { is_set, ..self.element_type(true)? };
        if self.take("array") {
            ty.is_array = true;
            self.after("[", |this| this.integer().and_then(|_| this.expect("]")))?;
            return Ok(ty);
        }
        while self.take("[") {
            ty.is_array = true;
            self.next += usize::from(matches!(self.kind(), Kind::Integer(_)));
            self.expect("]")?;
        }
        Ok(ty)
    }

    fn precision(&mut self) -> Result<Option<i32>> {
        if self.is("(") { self.parenthesized(Self::integer).map(Some) } else { Ok(None) }
    }

    /// `char` and `bit` have a length of 1 unless they stand before a constant.
    fn element_type(&mut self, has_default_length: bool) -> Result<TypeName> {
        let at = self.at();
        let with = |name, modifier: Option<i32>| built_in_type(name, modifier.as_slice(), at);
        if let Some(name) = self.choose(&PLAIN_TYPES) {
            return Ok(with(name, None));
        }
        let default_length = has_default_length.then_some(1);
        if self.take_any(&["character", "char", "nchar", "national character", "national char"]) {
            return Ok(match (self.take("varying"), self.precision()?) {
                (true, length) => with("varchar", length),
                (false, length) => with("bpchar", length.or(default_length)),
            });
        }
        let mut ty = if self.take("varchar") {
            return Ok(with("varchar", self.precision()?));
        } else if self.take("float") {
            return match self.precision()? {
                Some(..=0) => {
                    fail!(at, BAD_VALUE, "precision for type float must be at least 1 bit")
                }
                Some(1..=24) => Ok(with("float4", None)),
                Some(25..=53) | None => Ok(with("float8", None)),
                Some(_) => {
                    fail!(at, BAD_VALUE, "precision for type float must be less than 54 bits")
                }
            };
        } else if let Some([plain, zoned]) = self
            .choose(&[("time", ["time", "timetz"]), ("timestamp", ["timestamp", "timestamptz"])])
        {
            let precision = self.precision()?;
            let has_zone = self.choose(&[("with time zone", true), ("without time zone", false)]);
            return Ok(with(if has_zone == Some(true) { zoned } else { plain }, precision));
        } else if self.take("interval") {
            return match self.precision()? {
                Some(precision) => Ok(built_in_type("interval", &[ALL, precision], at)),
                None => self.interval_type(at),
            };
        } else if self.take_any(&["numeric", "decimal", "dec"]) {
            with("numeric", None)
        } else if self.take("bit varying") {
            with("varbit", None)
        } else if self.take("bit") {
            with("bit", default_length)
        } else {
            let first = self.advance_if(self.is_function_name(0))?;
            TypeName { name: self.dotted_from(first)?, ..with("", None) }
        };
        if self.is("(") {
            ty.modifiers = self.parenthesized_list(Self::expr)?;
        }
        Ok(ty)
    }

    /// With the fields that come next, if any do.
    pub(super) fn interval_type(&mut self, at: usize) -> Result<TypeName> {
        let fields = self.choose(&[
            ("year to month", YEAR | MONTH),
            ("day to hour", DAY | HOUR),
            ("day to minute", DAY | HOUR | MINUTE),
            ("day to second", DAY | HOUR | MINUTE | SECOND),
            ("hour to minute", HOUR | MINUTE),
            ("hour to second", HOUR | MINUTE | SECOND),
            ("minute to second", MINUTE | SECOND),
            ("year", YEAR),
            ("month", MONTH),
            ("day", DAY),
            ("hour", HOUR),
            ("minute", MINUTE),
            ("second", SECOND),
        ]);
        let precision =
            if fields.is_some_and(|it| it & SECOND != 0) { self.precision()? } else { None };
        Ok(built_in_type("interval", &[fields.as_slice(), precision.as_slice()].concat(), at))
    }

    /// Whether a keyword for a type is next, and is no column's name.
    pub(super) fn is_typed_constant(&self) -> bool {
        let is_string = self.peek(1).kind == Kind::String;
        match (self.word(0), self.word(1)) {
            ("double", "precision")
            | ("national", "character" | "char")
            | ("character" | "char" | "nchar" | "bit", "varying") => true,
            ("time" | "timestamp", "with" | "without") => self.word(2) == "time",
            ("int" | "integer" | "smallint" | "bigint" | "real" | "boolean" | "json", _) => {
                is_string
            }
            (
                "character" | "char" | "nchar" | "varchar" | "bit" | "float" | "time" | "timestamp"
                | "interval" | "numeric" | "decimal" | "dec",
                next,
            ) => is_string || next == "(",
            _ => false,
        }
    }

    pub(super) fn typed_constant(&mut self) -> Result<Expr> {
        let at = self.at();
        let fields_may_follow = self.is("interval") && !self.is("interval (");
        let ty = self.element_type(false)?;
        let arg = self.string_constant()?;
        let ty = if fields_may_follow { self.interval_type(at)? } else { ty };
        Ok(Expr::new(ExprKind::Cast { arg, ty }, at))
    }
}
