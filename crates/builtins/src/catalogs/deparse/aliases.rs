//! The names that a server gives to the entries of a range table, and to their columns.

use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::unique;
use pgsluice_tree::{
    EntrySource, Expr, FromItem, JoinEntry, JoinExpr, Query, RangeTblEntry, with_stack,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Writer, malformed, numbered};

#[derive(Clone, Default)]
pub(super) struct Naming {
    /// None for a join that has no alias.
    pub(super) alias: Option<String>,
    /// By the numbers that the query uses.
    pub(super) names: FxHashMap<usize, String>,
    /// The columns that it has today, in their order. One that was added since has no number.
    pub(super) columns: Vec<(Option<usize>, String)>,
    pub(super) lists_columns: bool,
    /// Of a join: its two sides, and the names in its `USING`.
    sides: [usize; 2],
    pub(super) using: Vec<String>,
    /// The names in the `USING` of the joins above.
    reserved: Vec<String>,
}

impl Naming {
    pub(super) fn of_table(env: &Env, table: Oid, alias: &str) -> Result<Self> {
        let names = table_columns(env, table)?.into_iter().collect();
        Ok(Self { alias: Some(alias.into()), names, ..Self::default() })
    }
}

fn table_columns(env: &Env, table: Oid) -> Result<Vec<(usize, String)>> {
    let catalog = &env.definitions.catalog;
    let live = catalog.attributes(catalog.class(table)?)?.iter().filter(|it| !it.is_dropped);
    Ok(live.map(|it| (it.number as usize, it.name.as_str().into())).collect())
}

/// For each side of a join, its columns by their numbers in the join.
fn sources(join: &JoinEntry) -> [Vec<(usize, usize)>; 2] {
    let left = (1..).zip(join.left_columns.iter().copied());
    let numbers = (1..=join.merged_count).chain(join.left_columns.len() + 1..);
    [left.collect(), numbers.zip(join.right_columns.iter().copied()).collect()]
}

fn given_name(entry: &RangeTblEntry, number: usize) -> Option<&String> {
    entry.alias.as_ref()?.columns.get(number.wrapping_sub(1))
}

struct Namer<'a> {
    env: &'a Env,
    query: &'a Query,
    entries: Vec<Naming>,
    /// Where a merged column belongs to no table, no other column may have a name that is in a `USING`.
    exclusive: Option<FxHashSet<String>>,
}

impl Writer<'_> {
    pub(super) fn name_entries(&self, query: &Query) -> Result<Vec<Naming>> {
        let has_bare_columns = query.range_table.iter().any(|entry| {
            matches!(&entry.source, EntrySource::Join(join) if entry.alias.is_none()
                && join.values.iter().take(join.merged_count).any(|it| !matches!(it, Some(Expr::Var(_)))))
        });
        let entries = vec![Naming::default(); query.range_table.len()];
        let mut namer = Namer {
            env: self.env,
            query,
            entries,
            exclusive: has_bare_columns.then(FxHashSet::default),
        };
        query
            .from
            .iter()
            .flat_map(|from| &from.items)
            .try_for_each(|item| namer.settle_using(item))?;
        let outer = self.scopes.iter().flat_map(|scope| &scope.entries);
        let mut taken: FxHashSet<_> = outer.filter_map(|it| it.alias.clone()).collect();
        for (index, entry) in query.range_table.iter().enumerate() {
            self.env.check_cancelled()?;
            let wanted = match (&entry.alias, &entry.source) {
                (Some(alias), _) => Some(alias.name.as_str()),
                (None, EntrySource::Relation(it)) => {
                    Some(self.env.definitions.catalog.class(it.relation)?.name.as_str())
                }
                (None, EntrySource::Join(_)) => None,
                (None, _) => Some(entry.names.name.as_str()),
            };
            let mut naming = std::mem::take(&mut namer.entries[index]);
            naming.alias = wanted.map(|name| unique(name, |it| taken.contains(it)));
            taken.extend(naming.alias.clone());
            namer.name_columns(entry, &mut naming)?;
            namer.entries[index] = naming;
        }
        Ok(namer.entries)
    }
}

impl Namer<'_> {
    fn is_exclusive(&self, name: &str) -> bool {
        self.exclusive.as_ref().is_some_and(|names| names.contains(name))
    }

    /// From the top down, makes the columns that are merged take one name.
    fn settle_using(&mut self, item: &FromItem) -> Result<()> {
        let FromItem::Join(join) = item else { return Ok(()) };
        let JoinExpr { left, right, using, .. } = &**join;
        let entry = numbered(&self.query.range_table, join.entry)?;
        let EntrySource::Join(columns) = &entry.source else {
            return Err(malformed("a join has no columns"));
        };
        let mut own = std::mem::take(&mut self.entries[join.entry - 1]);
        for (number, written) in (1..).zip(using) {
            let is_taken = |name: &str| {
                own.names.values().chain(&own.reserved).any(|it| it == name)
                    || self.is_exclusive(name)
            };
            let name =
                own.names.get(&number).cloned().unwrap_or_else(|| {
                    unique(given_name(entry, number).unwrap_or(written), is_taken)
                });
            self.exclusive.iter_mut().for_each(|names| _ = names.insert(name.clone()));
            own.names.insert(number, name.clone());
            own.using.push(name);
        }
        own.sides = [left.entry(), right.entry()];
        for (side, sources) in own.sides.into_iter().zip(sources(columns)) {
            let below = self
                .entries
                .get_mut(side.wrapping_sub(1))
                .ok_or_else(|| malformed("a join lacks a side"))?;
            let passed = sources
                .into_iter()
                .filter(|(number, _)| entry.alias.is_none() || *number <= using.len());
            below
                .names
                .extend(passed.filter_map(|(number, source)| {
                    Some((source, own.names.get(&number)?.clone()))
                }));
            below.reserved = [&own.reserved[..], &own.using].concat();
        }
        self.entries[join.entry - 1] = own;
        with_stack(|| self.settle_using(left).and_then(|()| self.settle_using(right)))
    }

    /// With the names that they would have if the entry gave them none.
    fn own_columns(
        &self,
        entry: &RangeTblEntry,
        naming: &Naming,
    ) -> Result<Vec<(Option<usize>, String)>> {
        let stored =
            (1..).zip(entry.names.columns.iter().cloned()).filter(|(_, name)| !name.is_empty());
        let numbered_columns: Vec<_> = match &entry.source {
            EntrySource::Join(join) => return self.joined_columns(join, naming),
            EntrySource::Relation(it) => table_columns(self.env, it.relation)?,
            EntrySource::Functions(functions) => {
                let mut dropped = Vec::new();
                for call in &functions.calls {
                    let ty = self.env.definitions.ty(super::type_of(self.env, &call.call)?)?;
                    let fields = ty.fields().unwrap_or_default();
                    dropped.extend(
                        (0..call.column_count)
                            .map(|at| fields.get(at).is_some_and(|it| it.is_dropped)),
                    );
                }
                stored.filter(|(number, _)| dropped.get(number - 1) != Some(&true)).collect()
            }
            _ => stored.collect(),
        };
        Ok(numbered_columns.into_iter().map(|(number, name)| (Some(number), name)).collect())
    }

    fn joined_columns(
        &self,
        join: &JoinEntry,
        naming: &Naming,
    ) -> Result<Vec<(Option<usize>, String)>> {
        let mut columns: Vec<_> = (1..).map(Some).zip(naming.using.iter().cloned()).collect();
        for (side, sources) in naming.sides.into_iter().zip(sources(join)) {
            let in_join: FxHashMap<_, _> =
                sources.into_iter().map(|(number, source)| (source, number)).collect();
            let below = numbered(&self.entries, side)?.columns.iter();
            let renumbered = below.map(|(number, name)| {
                (number.and_then(|it| in_join.get(&it).copied()), name.clone())
            });
            columns.extend(
                renumbered.filter(|(number, _)| number.is_none_or(|it| it > join.merged_count)),
            );
        }
        Ok(columns)
    }

    fn name_columns(&self, entry: &RangeTblEntry, naming: &mut Naming) -> Result<()> {
        let mut columns = self.own_columns(entry, naming)?;
        let is_open = entry.alias.is_none() && matches!(entry.source, EntrySource::Join(_));
        let mut taken: FxHashSet<_> =
            naming.names.values().chain(&naming.reserved).cloned().collect();
        let mut is_renamed = false;
        // Those that the query knew have the first right to their names.
        let mut in_turn: Vec<_> = columns.iter_mut().filter(|_| !is_open).collect();
        in_turn.sort_by_key(|(number, _)| number.is_none());
        for (number, name) in in_turn {
            let wanted = number.and_then(|it| given_name(entry, it)).unwrap_or(name);
            let settled = number.and_then(|it| naming.names.get(&it)).cloned();
            let chosen = settled.unwrap_or_else(|| {
                unique(wanted, |it| taken.contains(it) || self.is_exclusive(it))
            });
            taken.insert(chosen.clone());
            is_renamed |= chosen != *name;
            *name = chosen;
        }
        naming.names =
            columns.iter().filter_map(|(number, name)| Some(((*number)?, name.clone()))).collect();
        naming.columns = columns;
        naming.lists_columns = match entry.source {
            EntrySource::Relation(_) | EntrySource::Join(_) => is_renamed,
            EntrySource::Functions(_) => true,
            EntrySource::TableFunc(_) => false,
            _ => is_renamed || given_name(entry, 1).is_some(),
        };
        Ok(())
    }
}
