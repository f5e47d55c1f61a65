//! Statements, and of those `SELECT` in all its forms.

use pgsluice_base::Result;
use pgsluice_tree::*;

use super::expression::uncast;
use super::{Deparser, Scope, malformed, numbered};
use crate::quote::{around, identifier, identifiers, string, try_list, when};

/// Deeper queries are indented no further, so that the text does not grow with the square of the depth.
const MAX_INDENT: usize = 10;

impl Deparser<'_> {
    pub(crate) fn query(&self, query: &Query) -> Result<String> {
        let attempt = |keeps_namesakes: bool| {
            let scope =
                Scope::new(self.scope, Some(query), self.name_entries(query, keeps_namesakes)?);
            with_stack(|| self.within(&scope).statement(query))
                .map(|text| (text, scope.is_ambiguous.get()))
        };
        // A whole row shows its columns' names, as in JSON. So two of one name keep it if they can.
        match attempt(true)? {
            (_, true) => Ok(attempt(false)?.0),
            (text, false) => Ok(text),
        }
    }

    pub(super) fn nested(&self, query: &Query) -> Result<String> {
        Ok(format!("({})", self.query(query)?))
    }

    /// What begins a clause's line.
    pub(super) fn line(&self, words: &str) -> String {
        format!("\n{}{words}", "    ".repeat(self.scopes().take(MAX_INDENT).count()))
    }

    /// Nothing if there is no expression.
    pub(super) fn clause(&self, before: &str, expr: Option<&Expr>, after: &str) -> Result<String> {
        expr.map_or(Ok(String::new()), |expr| Ok(format!("{before}{}{after}", self.value(expr)?)))
    }

    fn statement(&self, query: &Query) -> Result<String> {
        let with = try_list(query.ctes.iter().map(|cte| self.common_table(cte)))?;
        let with = around(
            if query.is_recursive { "WITH RECURSIVE " } else { "WITH " },
            &with,
            &self.line(""),
        );
        let body = match (query.command, &query.utility) {
            (Command::Select, _) if query.is_return => {
                format!("RETURN {}", self.operand(&numbered(&query.targets, 1)?.expr)?)
            }
            (Command::Select, _) => self.select(query)?,
            (Command::Insert, _) => self.insert(query)?,
            (Command::Update, _) => self.update(query)?,
            (Command::Delete, _) => self.delete(query)?,
            (Command::Merge, _) => self.merge(query)?,
            (Command::Nothing, _) => "NOTHING".into(),
            (Command::Utility, Some(Utility::Notify(it))) => {
                let payload = it.payload.as_ref().map(|text| format!(", {}", string(text)));
                format!("NOTIFY {}{}", identifier(&it.channel), payload.unwrap_or_default())
            }
            (Command::Utility, None) => return Err(malformed("a statement is missing")),
        };
        Ok(with + &body)
    }

    fn common_table(&self, cte: &CommonTableExpr) -> Result<String> {
        let (name, columns) = (identifier(&cte.name), around("(", &identifiers(&cte.columns), ")"));
        let kept = ["", "MATERIALIZED ", "NOT MATERIALIZED "][cte.materialize as usize];
        let mut text = format!("{name}{columns} AS {kept}{}", self.nested(&cte.query)?);
        if let Some(search) = &cte.search {
            let (way, by) = (
                if search.is_breadth_first { "BREADTH" } else { "DEPTH" },
                identifiers(&search.columns),
            );
            text += &format!(" SEARCH {way} FIRST BY {by} SET {}", identifier(&search.sequence));
        }
        if let Some(cycle) = &cte.cycle {
            // The grammar takes no cast here, but a type before its string.
            let mark = |value: &Expr| match uncast(value) {
                Expr::Const(it) if it.datum.is_none() => Ok("NULL".into()),
                Expr::Const(it) => {
                    Ok(format!("{} {}", self.model.type_name(it.ty, -1)?, self.bare_constant(it)?))
                }
                _ => Err(malformed("a cycle's mark is no constant")),
            };
            let (by, column, path) =
                (identifiers(&cycle.columns), identifier(&cycle.mark), identifier(&cycle.path));
            let (marked, unmarked): (String, String) =
                (mark(&cycle.marked)?, mark(&cycle.unmarked)?);
            text +=
                &format!(" CYCLE {by} SET {column} TO {marked} DEFAULT {unmarked} USING {path}");
        }
        Ok(text)
    }

    fn select(&self, query: &Query) -> Result<String> {
        let mut text = match (&query.set_operation, query.rows()) {
            (Some(operation), _) => self.set_operand(query, operation)?,
            (None, Some(rows)) => self.values(rows)?,
            (None, None) => self.simple_select(query)?,
        };
        text +=
            &around(&self.line("ORDER BY "), &self.order(&query.order, &query.targets, true)?, "");
        text += &self.clause(&self.line("OFFSET "), query.offset.as_ref(), "")?;
        text += &match query.limit_kind {
            LimitKind::WithTies => {
                self.clause(&self.line("FETCH FIRST ("), query.limit.as_ref(), ") ROWS WITH TIES")?
            }
            _ => self.clause(&self.line("LIMIT "), query.limit.as_ref(), "")?,
        };
        for lock in query.locks.iter().filter(|lock| !lock.is_pushed_down) {
            let strength =
                ["KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"][lock.strength as usize];
            let wait = ["", " SKIP LOCKED", " NOWAIT"][lock.wait as usize];
            text += &self.line(&format!("FOR {strength} OF {}{wait}", self.alias(lock.entry)?));
        }
        Ok(text)
    }

    pub(super) fn values(&self, rows: &[Vec<Expr>]) -> Result<String> {
        let row =
            |row: &Vec<Expr>| Ok(format!("({})", try_list(row.iter().map(|it| self.value(it)))?));
        Ok(format!("VALUES {}", try_list(rows.iter().map(row))?))
    }

    fn set_operand(&self, query: &Query, operand: &SetOperand) -> Result<String> {
        let operation = match operand {
            SetOperand::Operation(operation) => operation,
            SetOperand::Leaf(leaf) => {
                let EntrySource::Subquery(leaf) = &numbered(&query.range_table, leaf.entry)?.source
                else {
                    return Err(malformed("a side of a set operation is no query"));
                };
                let is_simple = leaf.is_simple_select();
                return if is_simple { self.query(leaf) } else { self.nested(leaf) };
            }
        };
        let side = |side: &SetOperand, is_left: bool| {
            let text = with_stack(|| self.set_operand(query, side))?;
            Ok::<_, pgsluice_base::Error>(match side {
                SetOperand::Operation(inner)
                    if !is_left || inner.operator != operation.operator =>
                {
                    format!("({text})")
                }
                _ => text,
            })
        };
        let word = self.line(["UNION", "INTERSECT", "EXCEPT"][operation.operator as usize]);
        let (left, right) = (side(&operation.left, true)?, side(&operation.right, false)?);
        Ok(format!("{left}{word}{}{}{right}", when(operation.is_all, " ALL"), self.line("")))
    }

    fn simple_select(&self, query: &Query) -> Result<String> {
        let keys = |keys: &[SortGroupClause]| {
            try_list(keys.iter().map(|key| self.key(key.label, &query.targets, true)))
        };
        let distinct = match query.is_distinct_on {
            true => format!(" DISTINCT ON ({})", keys(&query.distinct)?),
            false => when(!query.distinct.is_empty(), " DISTINCT").into(),
        };
        let mut text = format!("SELECT{distinct} {}", self.outputs(&query.targets)?);
        text +=
            &(around(&self.line("FROM "), &self.sources(query)?, "") + &self.condition(query)?);
        let groups = match &query.grouping_sets[..] {
            [] => keys(&query.group)?,
            sets => self.grouping_sets(sets, query)?,
        };
        text += &around(
            &self.line(if query.has_distinct_groups { "GROUP BY DISTINCT " } else { "GROUP BY " }),
            &groups,
            "",
        );
        text += &self.clause(&self.line("HAVING "), query.having.as_ref(), "")?;
        let named = query.windows.iter().filter_map(|window| Some((window.name.as_ref()?, window)));
        let windows = try_list(named.map(|(name, window)| {
            Ok(format!("{} AS {}", identifier(name), self.window(window)?))
        }))?;
        Ok(text + &around(&self.line("WINDOW "), &windows, ""))
    }

    pub(super) fn condition(&self, query: &Query) -> Result<String> {
        self.clause(
            &self.line("WHERE "),
            query.from.as_ref().and_then(|from| from.condition.as_ref()),
            "",
        )
    }

    pub(super) fn outputs(&self, targets: &[TargetEntry]) -> Result<String> {
        try_list(targets.iter().filter(|target| !target.is_junk).map(|target| {
            let (text, name) = (
                self.operand(&target.expr)?,
                identifier(target.name.as_deref().unwrap_or("?column?")),
            );
            let is_column = matches!(&target.expr, Expr::Var(var) if var.column != 0);
            let has_name =
                is_column && text.strip_suffix(&name).is_some_and(|rest| rest.ends_with('.'));
            Ok(if has_name { text } else { format!("{text} AS {name}") })
        }))
    }

    fn grouping_sets(&self, sets: &[GroupingSet], query: &Query) -> Result<String> {
        try_list(sets.iter().map(|set| match set {
            GroupingSet::Simple(labels) => Ok(format!(
                "({})",
                try_list(labels.iter().map(|label| self.key(*label, &query.targets, true)))?
            )),
            GroupingSet::Of(kind, sets) => {
                let word = match kind {
                    GroupingSetKind::Rollup => "ROLLUP",
                    GroupingSetKind::Cube => "CUBE",
                    _ => "GROUPING SETS",
                };
                Ok(format!("{word} ({})", with_stack(|| self.grouping_sets(sets, query))?))
            }
        }))
    }
}
