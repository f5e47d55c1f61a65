//! Statements, and of those `SELECT` in all its forms.

use pgsluice_datum::prelude::*;
use pgsluice_tree::*;

use super::calls::{key, order};
use super::columns::item;
use super::pieces::*;
use super::{Outputs, STEP, Scope, Writer, malformed, numbered};
use crate::catalogs::keywords::literal;
use crate::catalogs::when;

impl<'t> Writer<'t> {
    pub(in crate::catalogs) fn query(
        &mut self,
        query: &'t Query,
        mut outputs: Outputs,
    ) -> Result<()> {
        let has_prefixes =
            !self.scopes.is_empty() || self.function.is_some() || query.range_table.len() != 1;
        if query.command != Command::Select {
            outputs.names.clear();
        }
        let (entries, indent) = (self.name_entries(query)?, self.indent);
        self.scopes.push(Scope {
            query: Some(query),
            entries,
            outputs,
            has_prefixes,
            is_grouping: false,
        });
        with_stack(|| self.statement(query))?;
        self.scopes.pop();
        self.indent = indent;
        Ok(())
    }

    fn statement(&mut self, query: &'t Query) -> Result<()> {
        if !query.ctes.is_empty() {
            let ctes = commas(query.ctes.iter().map(|cte| with(|writer| writer.common_table(cte))));
            let end = (Shift(-STEP), Line(when(!self.style.breaks_lines, " ")));
            self.put((self.opening("WITH "), when(query.is_recursive, "RECURSIVE "), ctes, end))?;
        }
        match (query.command, &query.utility) {
            (Command::Select, _) => self.select(query),
            (Command::Nothing, _) => self.put("NOTHING"),
            (Command::Utility, Some(Utility::Notify(it))) => {
                self.break_line(1);
                self.put((
                    "NOTIFY ",
                    Name(&it.channel),
                    it.payload.as_ref().map(|text| (", ", literal(self.env, text))),
                ))
            }
            _ => self.modify(query),
        }
    }

    /// A statement's first words, under which its clauses are indented.
    pub(super) fn opening(&self, words: &'static str) -> impl Piece<'t> + use<'t> {
        (Shift(STEP), when(self.style.breaks_lines, " "), words)
    }

    fn common_table(&mut self, cte: &'t CommonTableExpr) -> Result<()> {
        let kept =
            [" AS (", " AS MATERIALIZED (", " AS NOT MATERIALIZED ("][cte.materialize as usize];
        self.put((
            Name(&cte.name),
            enclosed(!cte.columns.is_empty(), names(&cte.columns)),
            kept,
            Line(""),
            &cte.query,
            Line(")"),
        ))?;
        if let Some(search) = &cte.search {
            let way = if search.is_breadth_first { "BREADTH" } else { "DEPTH" };
            self.put((
                " SEARCH ",
                way,
                " FIRST BY ",
                names(&search.columns),
                " SET ",
                Name(&search.sequence),
            ))?;
        }
        let Some(cycle) = &cte.cycle else { return Ok(()) };
        let marks =
            self.aside((" TO ", Hidden(&cycle.marked), " DEFAULT ", Hidden(&cycle.unmarked)))?;
        let marks = when(marks != " TO true DEFAULT false", &marks);
        self.put((
            " CYCLE ",
            names(&cycle.columns),
            " SET ",
            Name(&cycle.mark),
            marks,
            " USING ",
            Name(&cycle.path),
        ))
    }

    fn select(&mut self, query: &'t Query) -> Result<()> {
        match (&query.set_operation, self.plain_values(query)?) {
            (Some(operation), _) => self.set_operand(query, operation)?,
            (None, Some(rows)) => self.put((self.opening(""), values(rows)))?,
            (None, None) => self.simple_select(query)?,
        }
        if !query.order.is_empty() {
            self.put((
                Clause(" ORDER BY ", 1),
                order(&query.order, &query.targets, query.set_operation.is_some()),
            ))?;
        }
        self.put(query.offset.as_ref().map(|it| (Clause(" OFFSET ", 0), Hidden(it))))?;
        match (&query.limit, query.limit_kind) {
            (None, _) => {}
            (Some(count), LimitKind::WithTies) => {
                self.put((Clause(" FETCH FIRST (", 0), Hidden(count), ") ROWS WITH TIES"))?
            }
            (Some(Expr::Const(count)), _) if count.datum.is_none() => {
                self.put(Clause(" LIMIT ALL", 0))?
            }
            (Some(count), _) => self.put((Clause(" LIMIT ", 0), Hidden(count)))?,
        }
        for lock in query.locks.iter().filter(|lock| !lock.is_pushed_down) {
            let strength =
                ["KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"][lock.strength as usize];
            let table = self.naming(lock.entry)?.alias.unwrap_or_default();
            self.put((
                Clause(" FOR ", 0),
                strength,
                " OF ",
                Name(&table),
                ["", " SKIP LOCKED", " NOWAIT"][lock.wait as usize],
            ))?;
        }
        Ok(())
    }

    /// The rows of a query that is just `VALUES`, with its columns' own names.
    fn plain_values(&mut self, query: &'t Query) -> Result<Option<&'t [Vec<Expr>]>> {
        let is_real =
            |it: &&RangeTblEntry| it.is_in_from || !matches!(it.source, EntrySource::Relation(_));
        let [entry] = query.range_table.iter().filter(is_real).collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let EntrySource::Values(rows) = &entry.source else { return Ok(None) };
        let renamed = &self.scope()?.outputs.names;
        let names = query
            .targets
            .iter()
            .enumerate()
            .map(|(at, it)| renamed.get(at).or(it.name.as_ref()).filter(|_| !it.is_junk));
        Ok((entry.is_in_from && names.eq(entry.names.columns.iter().map(Some))).then_some(rows))
    }

    fn set_operand(&mut self, query: &'t Query, operand: &'t SetOperand) -> Result<()> {
        let operation = match operand {
            SetOperand::Operation(operation) => operation,
            SetOperand::Leaf(leaf) => {
                let EntrySource::Subquery(leaf) = &numbered(&query.range_table, leaf.entry)?.source
                else {
                    return Err(malformed("a side of a set operation is no query"));
                };
                let is_simple = leaf.is_simple_select();
                let outputs = self.scope()?.outputs.clone();
                return self.put(enclosed(!is_simple, with(|writer| writer.query(leaf, outputs))));
            }
        };
        let side = |side: &'t SetOperand| {
            with(move |writer| with_stack(|| writer.set_operand(query, side)))
        };
        let nested =
            |inner: &'t SetOperand| ("(", Shift(STEP), Line(""), side(inner), Shift(-STEP));
        match &operation.left {
            left @ SetOperand::Operation(it)
                if (it.operator, it.is_all) != (operation.operator, operation.is_all) =>
            {
                self.put((nested(left), Line(") ")))?;
            }
            left => self.put((side(left), Line(when(!self.style.breaks_lines, " "))))?,
        }
        self.put((
            ["UNION ", "INTERSECT ", "EXCEPT "][operation.operator as usize],
            when(operation.is_all, "ALL "),
        ))?;
        let were_unseen = std::mem::replace(&mut self.scope()?.outputs.are_unseen, true);
        match &operation.right {
            right @ SetOperand::Operation(_) => self.put((nested(right), Line(")")))?,
            right => self.put((Line(""), side(right)))?,
        }
        self.scope()?.outputs.are_unseen = were_unseen;
        Ok(())
    }

    fn simple_select(&mut self, query: &'t Query) -> Result<()> {
        let keys = |keys: &'t [SortGroupClause]| {
            commas(keys.iter().map(|it| key(it.label, &query.targets)))
        };
        self.put((
            self.opening(if query.is_return { "RETURN" } else { "SELECT" }),
            when(!query.distinct.is_empty(), " DISTINCT"),
            query.is_distinct_on.then(|| (" ON (", keys(&query.distinct), ")")),
        ))?;
        self.outputs(&query.targets)?;
        self.sources(query, " FROM ")?;
        self.put(condition(query.from.as_ref().and_then(|from| from.condition.as_ref())))?;
        if !query.group.is_empty() || !query.grouping_sets.is_empty() {
            self.put((Clause(" GROUP BY ", 1), when(query.has_distinct_groups, "DISTINCT ")))?;
            self.scope()?.is_grouping = true;
            match &query.grouping_sets[..] {
                [] => self.put(keys(&query.group))?,
                sets => self.grouping_sets(sets, &query.targets, false)?,
            }
            self.scope()?.is_grouping = false;
        }
        self.put(query.having.as_ref().map(|it| (Clause(" HAVING ", 0), Hidden(it))))?;
        let named = query.windows.iter().filter_map(|it| {
            Some((Name(it.name.as_ref()?), " AS ", with(|writer| writer.window(it))))
        });
        let named: Vec<_> = named.collect();
        self.put((!named.is_empty()).then(|| (Clause(" WINDOW ", 1), commas(named))))
    }

    pub(super) fn outputs(&mut self, targets: &'t [TargetEntry]) -> Result<()> {
        let mut follows_lines = false;
        for (index, target) in targets.iter().filter(|target| !target.is_junk).enumerate() {
            let Outputs { names, are_unseen } = &self.scope()?.outputs;
            let (wanted, are_unseen) =
                (names.get(index).or(target.name.as_ref()).cloned(), *are_unseen);
            let implied = match &target.expr {
                Expr::Var(var) => self.column(var)?.name,
                _ => are_unseen.then(|| "?column?".into()),
            };
            let alias =
                wanted.as_deref().filter(|_| wanted != implied).map(|name| (" AS ", Name(name)));
            let text = self.aside((item(&target.expr, true), alias))?;
            self.put(if index == 0 { " " } else { ", " })?;
            self.wrap(&text, index > 0, follows_lines)?;
            follows_lines = text.rfind('\n').is_some_and(|at| at > 0);
        }
        Ok(())
    }

    fn grouping_sets(
        &mut self,
        sets: &'t [GroupingSet],
        targets: &'t [TargetEntry],
        encloses_all: bool,
    ) -> Result<()> {
        for (index, set) in sets.iter().enumerate() {
            self.put(when(index > 0, ", "))?;
            match set {
                GroupingSet::Simple(labels) => {
                    self.put(enclosed(
                        encloses_all || labels.len() != 1,
                        commas(labels.iter().map(|it| key(*it, targets))),
                    ))?;
                }
                GroupingSet::Of(kind, sets) => {
                    self.put(["(", "(", "ROLLUP(", "CUBE(", "GROUPING SETS ("][*kind as usize])?;
                    with_stack(|| {
                        self.grouping_sets(sets, targets, *kind == GroupingSetKind::Sets)
                    })?;
                    self.put(")")?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn condition<'t>(condition: Option<&'t Expr>) -> impl Piece<'t> {
    condition.map(|it| (Clause(" WHERE ", 1), Hidden(it)))
}

pub(super) fn values<'t>(rows: &'t [Vec<Expr>]) -> impl Piece<'t> {
    (
        "VALUES ",
        commas(
            rows.iter().map(|row| ("(", joined(",", row.iter().map(|it| item(it, false))), ")")),
        ),
    )
}
