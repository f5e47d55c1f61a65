//! `WITH`. Under `RECURSIVE` a query is bound when another first refers to it.

use std::rc::Rc;

use pgsluice_base::Result;
use pgsluice_tree::{CommonTableExpr, CteCycleClause, CteEntry, EntrySource, SetOperator};

use super::{Bound, Role};
use crate::ast::{self, Body, With};
use crate::binder::{Binder, exprs};
use crate::errors::{
    BAD_COLUMN_REFERENCE, BAD_RECURSION, DUPLICATE_ALIAS, DUPLICATE_COLUMN, MISMATCH, SYNTAX,
    UNSUPPORTED, error, fail, too_complex,
};
use crate::place::Place;
use crate::scope::Column;
use crate::typing::common_modifier;
use crate::typing::oids::{RECORD, RECORD_ARRAY, TEXT, UNKNOWN};

const MAX_OPEN: usize = 500;

/// A `WITH` query that names can reach.
#[derive(Default)]
pub(crate) struct Cte {
    /// Of one that may refer to itself.
    definition: Option<Rc<ast::Cte>>,
    progress: Progress,
    /// None until its non-recursive term is bound.
    columns: Option<Vec<Column>>,
    /// Those that `SEARCH` and `CYCLE` add.
    added: Vec<Column>,
    is_recursive: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Waiting,
    /// With how many barriers there were when it began.
    Open(usize),
    Done,
}

impl Binder<'_> {
    pub(super) fn with(&mut self, with: &With) -> Result<Vec<CommonTableExpr>> {
        let mut names = std::collections::HashSet::new();
        if let Some(twin) = with.ctes.iter().find(|it| !names.insert(&it.name)) {
            fail!(
                twin.at,
                DUPLICATE_ALIAS,
                "WITH query name \"{}\" specified more than once",
                twin.name
            );
        }
        for cte in with.ctes.iter().filter(|_| with.is_recursive) {
            self.level.ctes.insert(
                cte.name.clone(),
                Cte { definition: Some(Rc::new(cte.clone())), ..Cte::default() },
            );
        }
        for cte in &with.ctes {
            if self.level.ctes.get(&cte.name).is_none_or(|it| it.progress == Progress::Waiting) {
                self.define(cte, with.is_recursive)?;
            }
        }
        Ok(std::mem::take(&mut self.level.bound_ctes))
    }

    fn define(&mut self, cte: &ast::Cte, may_recur: bool) -> Result<()> {
        let name = &cte.name;
        let (cycle, added) = self.search_and_cycle(cte)?;
        if let Some(state) = self.level.ctes.get_mut(name) {
            (state.progress, state.added) = (Progress::Open(self.barriers.len()), added);
        }
        if self.open_ctes == MAX_OPEN {
            return Err(too_complex(MAX_OPEN, "WITH queries within each other"));
        }
        self.open_ctes += 1;
        let outer = self.level.open_cte.replace(name.clone());
        let role = if may_recur { Role::Recursive(name) } else { Role::Plain };
        let Bound { query, columns } =
            self.in_place(Place::FromSubquery, |this| this.select(&cte.query, role))?;
        (self.level.open_cte, self.open_ctes) = (outer, self.open_ctes - 1);
        let columns = renamed(cte, columns)?;
        let state = self.level.ctes.entry(name.clone()).or_default();
        let (first, is_recursive) = (state.columns.replace(columns.clone()), state.is_recursive);
        state.progress = Progress::Done;
        if is_recursive {
            self.check_recursive(cte, &first.unwrap_or_default(), &columns)?;
        }
        check_added_columns(cte, &columns, is_recursive)?;
        self.level.bound_ctes.push(CommonTableExpr {
            name: name.clone(),
            columns: cte.columns.clone(),
            materialize: cte.materialize,
            query,
            search: cte.search.clone(),
            cycle,
            is_recursive,
        });
        Ok(())
    }

    fn search_and_cycle(
        &mut self,
        cte: &ast::Cte,
    ) -> Result<(Option<CteCycleClause>, Vec<Column>)> {
        let mut added = Vec::new();
        if let Some(search) = &cte.search {
            added.push(self.new_column(
                &search.sequence,
                if search.is_breadth_first { RECORD } else { RECORD_ARRAY },
                -1,
            )?);
        }
        let Some(cycle) = &cte.cycle else { return Ok((None, added)) };
        let marks =
            self.in_place(Place::CycleMark, |this| this.exprs([&cycle.marked, &cycle.unmarked]))?;
        let (ty, marks) = self.unify(marks, "CYCLE")?;
        self.operators_for(ty, false, cte.at)?;
        let mut marks = exprs(marks);
        added.push(self.new_column(&cycle.mark, ty, common_modifier(&marks, Some(ty)))?);
        added.push(self.new_column(&cycle.path, RECORD_ARRAY, -1)?);
        let (columns, mark, path) = (cycle.columns.clone(), cycle.mark.clone(), cycle.path.clone());
        Ok((
            Some(CteCycleClause {
                columns,
                mark,
                marked: marks.remove(0),
                unmarked: marks.remove(0),
                path,
            }),
            added,
        ))
    }

    /// From here on the query may refer to itself, with the columns of its first term.
    pub(super) fn begin_recursive_term(&mut self, name: &str, columns: &[Column]) -> Result<()> {
        let text = self.new_column("", TEXT, -1)?;
        let columns = columns.iter().map(|it| Column {
            name: it.name.clone(),
            entry: 0,
            ..if it.ty == UNKNOWN { &text } else { it }.clone()
        });
        if let Some(state) = self.level_at_mut(1).ctes.get_mut(name) {
            state.columns =
                state.definition.as_ref().map(|it| renamed(it, columns.collect())).transpose()?;
        }
        Ok(())
    }

    fn check_recursive(&self, cte: &ast::Cte, first: &[Column], overall: &[Column]) -> Result<()> {
        let (query, at) = (&cte.query, cte.at);
        let clauses = [
            (!query.order.is_empty(), "ORDER BY"),
            (query.offset.is_some(), "OFFSET"),
            (query.limit.is_some(), "LIMIT"),
        ];
        if let Some((_, clause)) = clauses.into_iter().find(|it| it.0) {
            fail!(at, UNSUPPORTED, "{clause} in a recursive query is not implemented");
        }
        for ((first, overall), number) in first.iter().zip(overall).zip(1..) {
            if (first.ty, first.modifier) != (overall.ty, overall.modifier) {
                let (name, first, overall) = (
                    &cte.name,
                    self.shown_with(first.ty, first.modifier),
                    self.shown_with(overall.ty, overall.modifier),
                );
                let message = format!(
                    "recursive query \"{name}\" column {number} has type {first} in non-recursive term but type {overall} overall"
                );
                return Err(error(at, MISMATCH, message)
                    .with_hint("cast the output of the non-recursive term to the correct type"));
            }
        }
        Ok(())
    }

    /// The entry and the columns for a `WITH` query of this name, if one is in reach.
    pub(super) fn cte_reference(
        &mut self,
        name: &str,
        at: usize,
    ) -> Result<Option<(EntrySource, Vec<Column>)>> {
        let Some(levels_up) = self.levels().position(|it| it.ctes.contains_key(name)) else {
            return Ok(None);
        };
        let state = &self.level_at(levels_up).ctes[name];
        let progress = state.progress;
        match (progress, state.definition.clone()) {
            (Progress::Waiting, Some(cte)) => {
                self.at_outer_level(levels_up, |this| this.define(&cte, true))?
            }
            (Progress::Open(barriers), Some(cte)) => {
                self.note_self_reference(&cte, levels_up, barriers, at)?
            }
            _ => {}
        }
        let state = &self.level_at(levels_up).ctes[name];
        let added = state.added.iter().map(|it| Column { is_hidden: levels_up > 0, ..it.clone() });
        let columns = state.columns.iter().flatten().cloned().chain(added).collect();
        let entry = CteEntry {
            name: name.into(),
            levels_up,
            is_self_reference: matches!(progress, Progress::Open(_)),
        };
        Ok(Some((EntrySource::Cte(entry), columns)))
    }

    /// Binds as if the levels within that one had not begun.
    fn at_outer_level(
        &mut self,
        up: usize,
        bind: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut inner = Vec::new();
        for _ in 0..up {
            inner.push(std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default()));
        }
        let result = bind(self);
        for level in inner.into_iter().rev() {
            self.outer.push(std::mem::replace(&mut self.level, level));
        }
        result
    }

    fn note_self_reference(
        &mut self,
        cte: &ast::Cte,
        up: usize,
        barriers: usize,
        at: usize,
    ) -> Result<()> {
        let (name, barrier) = (&cte.name, self.barriers[barriers..].last().copied());
        let level = self.level_at_mut(up);
        if level.open_cte.as_ref() != Some(name) {
            fail!(at, UNSUPPORTED, "mutual recursion between WITH items is not implemented");
        }
        if !matches!(&cte.query.body, Body::SetOperation(it) if it.operator == SetOperator::Union) {
            fail!(
                cte.at,
                BAD_RECURSION,
                "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term"
            );
        }
        let state = level.ctes.entry(name.clone()).or_default();
        if let Some(place) = barrier.or(state.columns.is_none().then_some("its non-recursive term"))
        {
            fail!(
                at,
                BAD_RECURSION,
                "recursive reference to query \"{name}\" must not appear within {place}"
            );
        } else if std::mem::replace(&mut state.is_recursive, true) {
            fail!(
                at,
                BAD_RECURSION,
                "recursive reference to query \"{name}\" must not appear more than once"
            );
        }
        Ok(())
    }
}

fn renamed(cte: &ast::Cte, mut columns: Vec<Column>) -> Result<Vec<Column>> {
    let (available, given) = (columns.len(), cte.columns.len());
    if given > available {
        fail!(
            cte.at,
            BAD_COLUMN_REFERENCE,
            "WITH query \"{}\" has {available} columns available but {given} columns specified",
            cte.name
        );
    }
    columns.iter_mut().zip(&cte.columns).for_each(|(column, name)| column.name.clone_from(name));
    Ok(columns)
}

fn check_added_columns(cte: &ast::Cte, columns: &[Column], is_recursive: bool) -> Result<()> {
    let search = cte
        .search
        .iter()
        .map(|it| ("search", &it.columns, vec![("search sequence", &it.sequence)]));
    let cycle = cte
        .cycle
        .iter()
        .map(|it| ("cycle", &it.columns, vec![("cycle mark", &it.mark), ("cycle path", &it.path)]));
    let (at, has, mut seen) =
        (cte.at, |name: &String| columns.iter().any(|it| it.name == *name), Vec::new());
    for (clause, used, added) in search.chain(cycle) {
        let (Body::SetOperation(union), true) = (&cte.query.body, is_recursive) else {
            fail!(at, SYNTAX, "WITH query is not recursive")
        };
        for (side, operand) in [("left", &union.left), ("right", &union.right)] {
            if matches!(operand.body, Body::SetOperation(_)) {
                fail!(
                    at,
                    SYNTAX,
                    "with a SEARCH or CYCLE clause, the {side} side of the UNION must be a SELECT"
                );
            }
        }
        for (index, name) in used.iter().enumerate() {
            if !has(name) {
                fail!(at, SYNTAX, "{clause} column \"{name}\" not in WITH query column list");
            } else if used[..index].contains(name) {
                fail!(at, DUPLICATE_COLUMN, "{clause} column \"{name}\" specified more than once");
            }
        }
        for (role, name) in added {
            if has(name) {
                fail!(
                    at,
                    SYNTAX,
                    "{role} column name \"{name}\" already used in WITH query column list"
                );
            } else if let Some((other, _)) = seen.iter().find(|(_, it)| *it == name) {
                fail!(at, SYNTAX, "{other} column name and {role} column name are the same");
            }
            seen.push((role, name));
        }
    }
    Ok(())
}
