//! The functions that SQL gives a syntax of their own.

use pgsluice_base::Result;
use pgsluice_tree::{Extreme, SqlValueKind};

use super::Parser;
use super::call::{plain_call, sql_call};
use super::types::built_in_type;
use crate::ast::{Argument, Call, Expr, ExprKind};
use crate::keywords::Class;
use crate::lexer::Kind;

impl Parser<'_> {
    /// None if no such function is next.
    pub(super) fn special_call(&mut self) -> Result<Option<Expr>> {
        let at = self.at();
        if self.class(0).is_none_or(|it| it == Class::Unreserved) {
            return Ok(None);
        }
        if let Some(kind) = self.sql_value()? {
            return Ok(Some(Expr::new(kind, at)));
        }
        if self.take("system_user") {
            return Ok(Some(sql_call("system_user", Vec::new(), at)));
        }
        if self.take("collation for") {
            return Ok(Some(sql_call(
                "pg_collation_for",
                vec![self.parenthesized(Self::expr)?],
                at,
            )));
        }
        let read: fn(&mut Self, &str, usize) -> Result<Expr> = match self.word(0) {
            _ if self.word(1) != "(" => return Ok(None),
            "cast" | "treat" => Self::cast,
            "coalesce" | "greatest" | "least" | "nullif" | "merge_action" => Self::conditional,
            "extract" => Self::extract,
            "normalize" => Self::normalize,
            "overlay" | "substring" => Self::substring,
            "position" => Self::position,
            "trim" => Self::trim,
            "json" | "json_array" | "json_exists" | "json_object" | "json_query"
            | "json_scalar" | "json_serialize" | "json_value" => Self::json_function,
            "json_arrayagg" | "json_objectagg" => return self.json_aggregate().map(Some),
            "xmlconcat" | "xmlelement" | "xmlexists" | "xmlforest" | "xmlparse" | "xmlpi"
            | "xmlroot" | "xmlserialize" => {
                let kind = ExprKind::Xml(self.advance());
                return self.skip_parentheses().map(|()| Some(Expr::new(kind, at)));
            }
            _ => return Ok(None),
        };
        let word = self.advance();
        self.parenthesized(|this| read(this, &word, at)).map(Some)
    }

    fn sql_value(&mut self) -> Result<Option<ExprKind>> {
        use SqlValueKind::*;
        let (kind, with_precision) = match self.word(0) {
            "current_date" => (CurrentDate, None),
            "current_time" => (CurrentTime, Some(CurrentTimeN)),
            "current_timestamp" => (CurrentTimestamp, Some(CurrentTimestampN)),
            "localtime" => (LocalTime, Some(LocalTimeN)),
            "localtimestamp" => (LocalTimestamp, Some(LocalTimestampN)),
            "current_role" => (CurrentRole, None),
            "current_user" => (CurrentUser, None),
            "user" => (User, None),
            "session_user" => (SessionUser, None),
            "current_catalog" => (CurrentCatalog, None),
            "current_schema" if self.word(1) != "(" => (CurrentSchema, None),
            _ => return Ok(None),
        };
        self.next += 1;
        Ok(Some(match with_precision.filter(|_| self.is("(")) {
            Some(kind) => ExprKind::SqlValue(kind, Some(self.parenthesized(Self::integer)?)),
            None => ExprKind::SqlValue(kind, None),
        }))
    }

    fn cast(&mut self, word: &str, at: usize) -> Result<Expr> {
        let arg = self.expr()?;
        self.expect("as")?;
        let ty = self.type_name()?;
        Ok(match ty.name.last().filter(|_| word == "treat") {
            Some(name) => plain_call(name, vec![arg], at),
            None => Expr::new(ExprKind::Cast { arg, ty }, at),
        })
    }

    fn conditional(&mut self, word: &str, at: usize) -> Result<Expr> {
        let kind = match word {
            "coalesce" => ExprKind::Coalesce(self.list(Self::expr)?),
            "greatest" => ExprKind::MinMax(Extreme::Greatest, self.list(Self::expr)?),
            "least" => ExprKind::MinMax(Extreme::Least, self.list(Self::expr)?),
            "nullif" => ExprKind::NullIf(self.expr()?, self.expr_after(",")?),
            _ => ExprKind::MergeAction,
        };
        Ok(Expr::new(kind, at))
    }

    pub(super) fn expr_after(&mut self, words: &str) -> Result<Expr> {
        self.expect(words)?;
        self.expr()
    }

    fn extract(&mut self, _: &str, at: usize) -> Result<Expr> {
        let field_at = self.at();
        let field = self
            .advance_if(self.kind() == Kind::String || self.class(0) == Some(Class::Unreserved))?;
        Ok(sql_call(
            "extract",
            vec![Expr::new(ExprKind::String(field), field_at), self.expr_after("from")?],
            at,
        ))
    }

    pub(super) fn normal_form(&mut self) -> Option<Expr> {
        let at = self.at();
        matches!(self.word(0), "nfc" | "nfd" | "nfkc" | "nfkd")
            .then(|| Expr::new(ExprKind::String(self.advance().to_ascii_uppercase()), at))
    }

    fn normalize(&mut self, _: &str, at: usize) -> Result<Expr> {
        let mut args = vec![self.expr()?];
        args.extend(self.after(",", |this| this.normal_form().ok_or_else(|| this.unexpected()))?);
        Ok(sql_call("normalize", args, at))
    }

    /// `SUBSTRING` and `OVERLAY`, which may also be called as any function is.
    fn substring(&mut self, word: &str, at: usize) -> Result<Expr> {
        let mut call = Call { name: vec![word.into()], ..Call::default() };
        if self.is(")") {
            return Ok(Expr::new(ExprKind::Call(call), at));
        }
        let first = self.argument()?;
        if first.name.is_some() || self.is(",") || self.is(")") {
            call.args = self.more_arguments(first)?;
            return Ok(Expr::new(ExprKind::Call(call), at));
        }
        let mut args = vec![first.value];
        if word == "overlay" {
            args.extend([self.expr_after("placing")?, self.expr_after("from")?]);
            args.extend(self.after("for", Self::expr)?);
        } else if self.take("similar") {
            args.extend([self.expr()?, self.expr_after("escape")?]);
        } else if let Some(count) = self.after("for", Self::expr)? {
            args.extend(match self.after("from", Self::expr)? {
                Some(start) => [start, count],
                None => {
                    let count = ExprKind::Cast { arg: count, ty: built_in_type("int4", &[], at) };
                    [Expr::new(ExprKind::Integer(1), at), Expr::new(count, at)]
                }
            });
        } else {
            args.push(self.expr_after("from")?);
            args.extend(self.after("for", Self::expr)?);
        }
        Ok(sql_call(word, args, at))
    }

    pub(super) fn more_arguments(&mut self, first: Argument) -> Result<Vec<Argument>> {
        Ok([first].into_iter().chain(self.list_after(",", Self::argument)?).collect())
    }

    fn position(&mut self, _: &str, at: usize) -> Result<Expr> {
        let part = self.restricted_expr()?;
        self.expect("in")?;
        Ok(sql_call("position", vec![self.restricted_expr()?, part], at))
    }

    fn trim(&mut self, _: &str, at: usize) -> Result<Expr> {
        let name = self.choose(&[("both", "btrim"), ("leading", "ltrim"), ("trailing", "rtrim")]);
        let first = if self.is("from") { None } else { Some(self.expr()?) };
        let args = if self.take("from") {
            self.list(Self::expr)?.into_iter().chain(first).collect()
        } else {
            first.into_iter().chain(self.list_after(",", Self::expr)?).collect()
        };
        Ok(sql_call(name.unwrap_or("btrim"), args, at))
    }
}
