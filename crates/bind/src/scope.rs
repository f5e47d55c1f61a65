//! What one level of a query has in its range table, and which of that names can reach.

use std::collections::HashMap;
use std::rc::Rc;

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::{Alias, CommonTableExpr, EntrySource, Expr, RangeTblEntry, ReturningKind, Var};

use crate::ast;
use crate::binder::Typed;
use crate::errors::{BAD_COLUMN_REFERENCE, DUPLICATE_ALIAS, fail};
use crate::place::Place;
use crate::query::Cte;

/// Of an entry, a query's result or a row type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    /// It is empty if the column was dropped.
    pub name: String,
    pub ty: Oid,
    pub modifier: i32,
    pub collation: Oid,
    /// Of an anonymous record, if they are known.
    pub fields: Option<Rc<[Column]>>,
    /// `*` leaves it out.
    pub is_hidden: bool,
    /// Where its values come from. For most of a join's columns that is one of its sides.
    pub entry: usize,
    pub number: i16,
}

impl Column {
    pub fn is_listed(&self) -> bool {
        !self.name.is_empty() && !self.is_hidden
    }

    pub fn var(&self, levels_up: usize, at: usize) -> Typed {
        let Self { entry, number: column, ty, modifier, collation, .. } = *self;
        let (written_entry, written_column, returning) = (entry, column, ReturningKind::Plain);
        let var = Var {
            entry,
            column,
            written_entry,
            written_column,
            levels_up,
            returning,
            ty,
            modifier,
            collation,
        };
        Typed { expr: Expr::Var(Box::new(var)), ty, at }
    }
}

/// An entry as names see it.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub entry: usize,
    /// None if it cannot qualify a column.
    pub name: Option<Rc<str>>,
    /// Of a relation that has no alias.
    pub relation: Option<Oid>,
    pub columns: Rc<[Column]>,
    /// Whether its columns need no qualifier.
    pub shows_columns: bool,
    /// It is in the `FROM` that is being bound, where only what is `LATERAL` sees it.
    pub is_lateral_only: bool,
    /// It is on the left of the right or full join that is being bound.
    pub is_out_of_reach: bool,
}

#[derive(Default)]
pub(crate) struct Level {
    pub range_table: Vec<RangeTblEntry>,
    /// Of each entry.
    pub columns: Vec<Rc<[Column]>>,
    pub items: Vec<Item>,
    pub ctes: HashMap<String, Cte>,
    /// Each comes after those that it uses.
    pub bound_ctes: Vec<CommonTableExpr>,
    /// The name of the one that is being bound.
    pub open_cte: Option<String>,
    pub windows: Vec<ast::Window>,
    pub place: Place,
    pub is_in_lateral: bool,
    /// Where its first aggregate stands.
    pub aggregate_at: Option<usize>,
    /// Where its latest call of a set-returning function stands.
    pub set_call_at: Option<usize>,
    /// How many calls of aggregates are being bound.
    pub open_aggregates: usize,
    /// Where each column first stands that would have to be grouped by.
    pub mentions: HashMap<(usize, i16), usize>,
}

impl Level {
    pub fn visible_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|it| self.is_in_lateral || !it.is_lateral_only)
    }

    /// `name` is what it is called without an alias. A column that has no entry yet gets this one.
    pub fn add_entry(
        &mut self,
        source: EntrySource,
        name: &str,
        alias: Option<&Alias>,
        mut columns: Vec<Column>,
        at: usize,
    ) -> Result<Item> {
        let entry = self.range_table.len() + 1;
        let (name, aliases) = alias.map_or((name, &[][..]), |it| (&it.name, &it.columns));
        let available = columns.iter().filter(|it| !it.name.is_empty()).count();
        if aliases.len() > available {
            let kind = if let EntrySource::Join(_) = source { "join expression" } else { "table" };
            fail!(
                at,
                BAD_COLUMN_REFERENCE,
                "{kind} \"{name}\" has {available} columns available but {} columns specified",
                aliases.len()
            );
        }
        if columns.len() > i16::MAX as usize {
            fail!(at, "54000", "joins can have at most {} columns", i16::MAX);
        }
        columns
            .iter_mut()
            .filter(|it| !it.name.is_empty())
            .zip(aliases)
            .for_each(|(it, alias)| it.name.clone_from(alias));
        for (column, number) in columns.iter_mut().zip(1..=i16::MAX).filter(|(it, _)| it.entry == 0)
        {
            (column.entry, column.number) = (entry, number);
        }
        let relation = match &source {
            EntrySource::Relation(it) if alias.is_none() => Some(it.relation),
            _ => None,
        };
        let names = Alias {
            name: name.into(),
            columns: columns.iter().map(|it| it.name.clone()).collect(),
        };
        self.range_table.push(RangeTblEntry {
            alias: alias.cloned(),
            names,
            is_lateral: false,
            is_in_from: true,
            source,
        });
        let columns: Rc<[Column]> = columns.into();
        self.columns.push(columns.clone());
        Ok(Item {
            entry,
            name: Some(name.into()),
            relation,
            columns,
            shows_columns: true,
            is_lateral_only: false,
            is_out_of_reach: false,
        })
    }

    pub fn entry(&self, number: usize) -> &RangeTblEntry {
        &self.range_table[number - 1]
    }

    pub fn entry_mut(&mut self, number: usize) -> &mut RangeTblEntry {
        &mut self.range_table[number - 1]
    }
}

/// Two relations of different schemas may have one name.
pub(crate) fn check_conflicts(known: &[Item], added: &[Item], at: usize) -> Result<()> {
    for (item, name) in added.iter().filter_map(|it| Some((it, it.name.as_ref()?))) {
        let is_other_relation =
            |other: &Item| item.relation.zip(other.relation).is_some_and(|(a, b)| a != b);
        if known.iter().any(|other| other.name == item.name && !is_other_relation(other)) {
            fail!(at, DUPLICATE_ALIAS, "table name \"{name}\" specified more than once");
        }
    }
    Ok(())
}
