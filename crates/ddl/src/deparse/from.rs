//! What a query reads: tables, joins, subqueries and functions.

use pgsluice_base::Result;
use pgsluice_tree::*;

use super::aliases::Naming;
use super::expression::{conversion, uncast};
use super::{Deparser, malformed, numbered};
use crate::quote::{around, identifier, identifiers, try_list, when};

impl Deparser<'_> {
    pub(super) fn naming(&self, entry: usize) -> Result<&Naming> {
        numbered(self.scope.map_or(&[], |scope| &scope.entries), entry)
    }

    pub(super) fn alias(&self, entry: usize) -> Result<String> {
        self.naming(entry)?
            .alias
            .as_deref()
            .map(identifier)
            .ok_or_else(|| malformed("a join is out of place"))
    }

    /// Without the table that the statement changes, and the two of a rule.
    pub(super) fn sources(&self, query: &Query) -> Result<String> {
        let is_written = |item: &&FromItem| match item {
            FromItem::Entry(it) => {
                it.entry != query.result_entry
                    && numbered(&query.range_table, it.entry).map_or(true, |it| it.is_in_from)
            }
            FromItem::Join(_) => true,
        };
        try_list(
            query
                .from
                .iter()
                .flat_map(|from| &from.items)
                .filter(is_written)
                .map(|item| self.source(query, item)),
        )
    }

    fn source(&self, query: &Query, item: &FromItem) -> Result<String> {
        match item {
            FromItem::Entry(it) => self.entry(numbered(&query.range_table, it.entry)?, it.entry),
            FromItem::Join(join) => with_stack(|| self.join(query, join)),
        }
    }

    fn join(&self, query: &Query, join: &JoinExpr) -> Result<String> {
        let naming = self.naming(join.entry)?;
        let (mut word, mut condition) = (
            ["JOIN ", "LEFT JOIN ", "FULL JOIN ", "RIGHT JOIN "][join.kind as usize],
            String::new(),
        );
        match &join.condition {
            Some(equalities) if !join.using.is_empty() => {
                condition = self.using(query, join, equalities)?
            }
            Some(on) => condition = format!(" ON {}", self.value(on)?),
            None if join.kind == JoinKind::Inner => word = "CROSS JOIN ",
            // A natural join of tables that had no column in common.
            None => condition += " ON true",
        }
        let (left, right) = (self.source(query, &join.left)?, self.source(query, &join.right)?);
        let alias = naming
            .alias
            .as_ref()
            .map(|alias| format!(" {}{}", identifier(alias), column_aliases(naming)));
        Ok(format!("({left}{}{right}{condition}){}", self.line(word), alias.unwrap_or_default()))
    }

    fn using(&self, query: &Query, join: &JoinExpr, equalities: &Expr) -> Result<String> {
        let tests = if let Expr::Bool(all) = equalities {
            &all.args[..]
        } else {
            std::slice::from_ref(equalities)
        };
        for test in tests {
            if let Expr::Op(test) = uncast(test) {
                self.put_on_path(test.operator)?;
            }
        }
        let EntrySource::Join(columns) = &numbered(&query.range_table, join.entry)?.source else {
            return Err(malformed("a join has no columns"));
        };
        let left = self.naming(join.left.entry())?;
        let names = columns
            .left_columns
            .iter()
            .take(columns.merged_count)
            .map(|number| left.column(*number));
        let alias =
            join.using_alias.as_ref().map(|alias| format!(" AS {}", identifier(&alias.name)));
        Ok(format!(
            " USING ({}){}",
            identifiers(names.collect::<Result<Vec<_>>>()?),
            alias.unwrap_or_default()
        ))
    }

    pub(super) fn entry(&self, entry: &RangeTblEntry, number: usize) -> Result<String> {
        let (naming, alias) = (self.naming(number)?, self.alias(number)?);
        let aliases = format!(" AS {alias}{}", column_aliases(naming));
        let unless_plain = |name: &str| {
            when(
                entry.alias.is_some() || naming.renames_columns || alias != identifier(name),
                &aliases,
            )
        };
        let lateral = when(entry.is_lateral, "LATERAL ");
        Ok(match &entry.source {
            EntrySource::Relation(it) => {
                let (name, aliases) = (
                    self.model.relation_name(it.relation)?,
                    unless_plain(&self.model.classes.get(it.relation)?.relname),
                );
                let sample = it.sample.as_ref().map(|sample| self.sample(sample)).transpose()?;
                format!(
                    "{}{name}{aliases}{}",
                    when(!it.has_children, "ONLY "),
                    sample.unwrap_or_default()
                )
            }
            EntrySource::Cte(it) => identifier(&it.name) + unless_plain(&it.name),
            EntrySource::Subquery(query) => format!("{lateral}{}{aliases}", self.nested(query)?),
            EntrySource::TableFunc(table) => format!(
                "{lateral}{}{}",
                self.table_function(table)?,
                unless_plain(&entry.names.name)
            ),
            EntrySource::Functions(functions) => {
                format!("{lateral}{}", self.functions(functions, naming, &alias)?)
            }
            EntrySource::Values(_) | EntrySource::Join(_) => {
                return Err(malformed("an entry is out of place"));
            }
        })
    }

    fn sample(&self, sample: &TableSampleClause) -> Result<String> {
        let args = try_list(sample.args.iter().map(|arg| self.value(arg)))?;
        let seed = self.clause(" REPEATABLE (", sample.seed.as_ref(), ")")?;
        Ok(format!(" TABLESAMPLE {} ({args}){seed}", self.model.function_name(sample.method)?))
    }

    fn functions(&self, entry: &FunctionEntry, naming: &Naming, alias: &str) -> Result<String> {
        let names: Vec<_> = naming.columns.iter().map(|slot| slot.name.clone()).collect();
        let (ordinality, columns) = (
            when(entry.has_ordinality, " WITH ORDINALITY"),
            around("(", &identifiers(&names), ")"),
        );
        let call = |it: &RangeTblFunction| match &it.call {
            Expr::Func(call) if call.form == CoercionForm::Call => self.function(call),
            call => self.function_like(call),
        };
        Ok(match &entry.calls[..] {
            [only] if only.names.is_empty() => {
                format!("{}{ordinality} AS {alias}{columns}", call(only)?)
            }
            [only] if !entry.has_ordinality => {
                format!("{} AS {alias}({})", call(only)?, self.definitions(only, &names)?)
            }
            calls => {
                let each = calls.iter().map(|it| {
                    Ok(call(it)? + &around(" AS (", &self.definitions(it, &it.names)?, ")"))
                });
                format!("ROWS FROM ({}){ordinality} AS {alias}{columns}", try_list(each)?)
            }
        })
    }

    /// `FROM` takes only what looks like a call, and a cast to its own type changes nothing.
    fn function_like(&self, expr: &Expr) -> Result<String> {
        let text = self.operand(expr)?;
        let modifier = match expr {
            Expr::Coalesce(_)
            | Expr::MinMax(_)
            | Expr::NullIf(_)
            | Expr::SqlValue(_)
            | Expr::Json(_) => return Ok(text),
            Expr::Const(it) => it.modifier,
            Expr::Var(it) => it.modifier,
            _ => conversion(expr).map_or(-1, |cast| cast.modifier),
        };
        Ok(format!("CAST({text} AS {})", self.model.type_name(self.type_of(expr)?, modifier)?))
    }

    fn definitions(&self, call: &RangeTblFunction, names: &[String]) -> Result<String> {
        let types = call.types.iter().zip(&call.modifiers).zip(&call.collations);
        try_list(names.iter().zip(types).map(|(name, ((ty, modifier), collation))| {
            let collate = self.model.collate_clause(*collation, *ty)?;
            Ok(format!("{} {}{collate}", identifier(name), self.model.type_name(*ty, *modifier)?))
        }))
    }
}

fn column_aliases(naming: &Naming) -> String {
    let names = naming.columns.iter().filter(|_| naming.renames_columns).map(|slot| &slot.name);
    around("(", &identifiers(names), ")")
}
