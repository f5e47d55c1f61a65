//! `COPY`, and the lists of options that it shares with `EXPLAIN`.

use pgsluice_base::Result;

use super::Parser;
use crate::ast::{Expr, ExprKind, FromItem, Select, Source, Statement};

type Options = Vec<(String, Vec<String>)>;

impl Parser<'_> {
    pub(super) fn copy(&mut self) -> Result<Statement> {
        let mut options = Options::new();
        let query = if self.is("(") {
            self.parenthesized(Self::select)?
        } else {
            if self.take("binary") {
                options.push(("format".into(), vec!["binary".into()]));
            }
            self.copied_table()?
        };
        if self.is("from")
            || self.is("to") && !matches!(self.word(1), "stdout" | "stdin" | "" | ";")
            || self.is("to") && self.peek(1).kind == crate::lexer::Kind::String
        {
            return Err(self.found_write("copy"));
        }
        self.expect("to")?;
        self.expect_choice(&[("stdout", ()), ("stdin", ())])?;
        if self.take_any(&["using delimiters", "delimiters"]) {
            options.push(("delimiter".into(), vec![self.string()?]));
        }
        self.take("with");
        if self.is("(") {
            options.extend(self.options()?);
        } else {
            while !self.is_at_end() {
                options.push(self.old_option()?);
            }
        }
        Ok(Statement::CopyTo { query, options })
    }

    fn copied_table(&mut self) -> Result<Select> {
        let at = self.at();
        let (name, listed) = (self.dotted_name()?, self.optional_list(Self::name)?);
        let column = |name: &String| Expr::new(ExprKind::Column(vec![name.clone()]), at);
        let mut columns: Vec<_> = listed.iter().map(column).collect();
        let source = Source::Copied { name, listed };
        if columns.is_empty() {
            columns.push(Expr::new(ExprKind::Star(Vec::new()), at));
        }
        Ok(Select::of(columns, FromItem { source, alias: None, is_lateral: false, at }, at))
    }

    pub(super) fn options(&mut self) -> Result<Options> {
        self.parenthesized_list(|this| {
            let name = this.label()?;
            let values = match this.word(0) {
                "," | ")" => Vec::new(),
                "(" => this.parenthesized_list(Self::setting_value)?,
                "*" | "default" => vec![this.advance()],
                _ => vec![this.setting_value()?],
            };
            Ok((name, values))
        })
    }

    fn old_option(&mut self) -> Result<(String, Vec<String>)> {
        let of_columns = [
            ("force quote", "force_quote"),
            ("force not null", "force_not_null"),
            ("force null", "force_null"),
        ];
        if let Some(name) = self.choose(&of_columns) {
            return Ok((
                name.into(),
                if self.is("*") { vec![self.advance()] } else { self.list(Self::name)? },
            ));
        }
        match self.word(0) {
            "binary" | "csv" => Ok(("format".into(), vec![self.advance()])),
            "freeze" | "header" => Ok((self.advance(), Vec::new())),
            "delimiter" | "null" | "quote" | "escape" | "encoding" => {
                let name = self.advance();
                self.take("as");
                Ok((name, vec![self.string()?]))
            }
            _ => Err(self.unexpected()),
        }
    }
}
