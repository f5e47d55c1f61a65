//! What `FROM` lists.

use pgsluice_base::Result;
use pgsluice_tree::{Alias, JoinKind};

use super::Parser;
use crate::ast::{
    ColumnDefinition, Expr, ExprKind, FromItem, Functions, Join, JoinCondition, Sample, Source,
};
use crate::errors::{SYNTAX, fail};

impl Parser<'_> {
    pub(super) fn joined_table(&mut self) -> Result<FromItem> {
        let mut left = self.table()?;
        while self.is_join() {
            left = self.nested(|this| this.join(left))?;
        }
        Ok(left)
    }

    fn is_join(&self) -> bool {
        matches!(self.word(0), "join" | "cross" | "natural" | "inner" | "left" | "right" | "full")
    }

    fn join(&mut self, left: FromItem) -> Result<FromItem> {
        self.count_join()?;
        let at = self.at();
        let is_cross = self.take("cross");
        let is_natural = !is_cross && self.take("natural");
        let kinds = [
            ("inner", JoinKind::Inner),
            ("left", JoinKind::Left),
            ("right", JoinKind::Right),
            ("full", JoinKind::Full),
        ];
        let kind = if is_cross { None } else { self.choose(&kinds) }.unwrap_or(JoinKind::Inner);
        if kind != JoinKind::Inner {
            self.take("outer");
        }
        self.expect("join")?;
        // Joins that come before this one's condition lie within its right side.
        let right = if is_cross || is_natural { self.table()? } else { self.joined_table()? };
        let condition = if is_cross {
            JoinCondition::Cross
        } else if is_natural {
            JoinCondition::Natural
        } else if self.take("using") {
            JoinCondition::Using {
                columns: self.parenthesized_list(Self::name)?,
                alias: self.after("as", Self::name)?,
            }
        } else {
            JoinCondition::On(self.expr_after("on")?)
        };
        let source = Source::Join(Box::new(Join { kind, left, right, condition }));
        Ok(FromItem { source, alias: None, is_lateral: false, at })
    }

    fn table(&mut self) -> Result<FromItem> {
        let is_lateral = self.take("lateral");
        let at = self.at();
        let source = if self.is_subquery(0) {
            Source::Subquery(Box::new(self.parenthesized(Self::select)?))
        } else if self.is("(") && !is_lateral {
            self.parenthesized(|this| match this.joined_table()? {
                FromItem { source: source @ Source::Join(_), alias: None, .. } => Ok(source),
                _ => Err(this.unexpected()),
            })?
        } else if self.is("xmltable (") {
            self.next += 1;
            self.skip_parentheses().map(|()| Source::XmlTable)?
        } else if self.is("json_table (") {
            self.next += 1;
            Source::JsonTable(Box::new(self.parenthesized(Self::json_table)?))
        } else if is_lateral || self.is_table_function() {
            return self.functions(is_lateral);
        } else {
            let mut item = self.relation()?;
            item.alias = self.alias()?;
            if let Source::Relation { sample, .. } = &mut item.source {
                *sample = self.after("tablesample", Self::sample)?.map(Box::new);
            }
            return Ok(item);
        };
        Ok(FromItem { source, alias: self.alias()?, is_lateral, at })
    }

    fn is_table_function(&self) -> bool {
        if !self.is_name(0) {
            return !self.is("only");
        }
        let mut ahead = 1;
        while self.word(ahead) == "." {
            ahead += 2;
        }
        self.word(ahead) == "(" || self.is("rows from")
    }

    pub(super) fn relation(&mut self) -> Result<FromItem> {
        let has_children = !self.take("only");
        let at = self.at();
        let name = if !has_children && self.is("(") {
            self.parenthesized(Self::dotted_name)?
        } else {
            self.dotted_name()?
        };
        if name.len() > 3 {
            fail!(
                at,
                SYNTAX,
                "improper qualified name (too many dotted names): {}",
                name.join(".")
            );
        }
        if has_children {
            self.take("*");
        }
        Ok(FromItem {
            source: Source::Relation { name, has_children, sample: None },
            alias: None,
            is_lateral: false,
            at,
        })
    }

    fn alias(&mut self) -> Result<Option<Alias>> {
        if !self.take("as") && !self.is_name(0) {
            return Ok(None);
        }
        Ok(Some(Alias { name: self.name()?, columns: self.optional_list(Self::name)? }))
    }

    fn sample(&mut self) -> Result<Sample> {
        let (at, method, args) =
            (self.at(), self.function_name()?, self.parenthesized_list(Self::expr)?);
        Ok(Sample {
            method,
            args,
            seed: self.after("repeatable", |this| this.parenthesized(Self::expr))?,
            at,
        })
    }

    fn functions(&mut self, is_lateral: bool) -> Result<FromItem> {
        let at = self.at();
        let is_rows_from = self.take("rows from");
        let calls = if is_rows_from {
            self.parenthesized_list(|this| {
                Ok((
                    this.table_function()?,
                    this.after("as", Self::column_definitions)?.unwrap_or_default(),
                ))
            })?
        } else {
            vec![(self.table_function()?, Vec::new())]
        };
        let has_ordinality = self.take("with ordinality");
        let (mut alias, mut columns) = (None, Vec::new());
        let has_as = self.take("as");
        if has_as && self.is("(") {
            columns = self.column_definitions()?;
        } else if has_as || self.is_name(0) {
            let name = self.name()?;
            if self.is("(") && !matches!(self.word(2), "," | ")") {
                columns = self.column_definitions()?;
                alias = Some(Alias { name, columns: Vec::new() });
            } else {
                alias = Some(Alias { name, columns: self.optional_list(Self::name)? });
            }
        }
        let source = Source::Functions(Functions { calls, columns, is_rows_from, has_ordinality });
        Ok(FromItem { source, alias, is_lateral, at })
    }

    fn table_function(&mut self) -> Result<Expr> {
        if let Some(call) = self.special_call()? {
            return Ok(call);
        }
        let (at, name) = (self.at(), self.function_name()?);
        Ok(Expr::new(ExprKind::Call(self.arguments(name)?), at))
    }

    fn column_definitions(&mut self) -> Result<Vec<ColumnDefinition>> {
        self.parenthesized_list(|this| {
            Ok(ColumnDefinition {
                name: this.name()?,
                ty: this.type_name()?,
                collation: this.after("collate", Self::dotted_name)?,
            })
        })
    }
}
