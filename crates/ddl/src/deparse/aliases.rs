//! Names for the entries of a range table, and for their columns.
//!
//! Since the query was made, tables and columns may have been renamed, added and dropped. Aliases are
//! chosen so that each reference still means what it meant.

use std::collections::{HashMap, HashSet};

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::{
    EntrySource, Expr, FromItem, FunctionEntry, JoinEntry, JoinExpr, Query, RangeTblEntry,
    with_stack,
};

use super::{Deparser, malformed, numbered};
use crate::model::Model;
use crate::quote::unique;

#[derive(Default)]
pub(super) struct Naming {
    /// None for a join that has no alias.
    pub(super) alias: Option<String>,
    /// Those that it has today, in their order.
    pub(super) columns: Vec<Slot>,
    /// They are not the names that it would have by itself.
    pub(super) renames_columns: bool,
    pub(super) has_namesakes: bool,
    /// The table whose system columns it has.
    pub(super) relation: Oid,
}

#[derive(Clone)]
pub(super) struct Slot {
    /// What the query calls it. None for one that the query cannot know.
    pub(super) number: Option<usize>,
    pub(super) name: String,
}

impl Naming {
    pub(super) fn of_table(model: &Model, relation: Oid, alias: &str) -> Self {
        Self {
            alias: Some(alias.into()),
            columns: table_slots(model, relation),
            relation,
            ..Self::default()
        }
    }

    pub(super) fn column(&self, number: usize) -> Result<&str> {
        let is_it = |slot: &&Slot| slot.number == Some(number);
        let slot = self
            .columns
            .get(number.wrapping_sub(1))
            .filter(is_it)
            .or_else(|| self.columns.iter().find(is_it));
        slot.map(|slot| slot.name.as_str())
            .ok_or_else(|| malformed("it refers to a column that is gone"))
    }
}

fn table_slots(model: &Model, relation: Oid) -> Vec<Slot> {
    let slot = |it: &pgsluice_catalog::records::Attribute| Slot {
        number: Some(it.attnum as usize),
        name: it.attname.clone(),
    };
    model.columns(relation).map(slot).collect()
}

fn counted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Slot> {
    names.zip(1..).map(|(name, number)| Slot { number: Some(number), name: name.into() }).collect()
}

/// The names that `USING` above an entry makes its columns take, by their numbers.
type Demands = HashMap<usize, String>;

struct Namer<'a> {
    model: &'a Model,
    query: &'a Query,
    entries: Vec<Option<Naming>>,
    keeps_namesakes: bool,
    /// Where a merged column belongs to no table, it is written without one's name. Then each name in a
    /// `USING` must be the only one of its kind in the query. These have been given so far, and in all.
    using_so_far: Option<HashSet<String>>,
    using_in_all: HashSet<String>,
}

impl Deparser<'_> {
    pub(super) fn name_entries(&self, query: &Query, keeps_namesakes: bool) -> Result<Vec<Naming>> {
        let entries = query.range_table.iter().map(|_| None).collect();
        let mut namer = Namer {
            model: self.model,
            query,
            entries,
            keeps_namesakes,
            using_so_far: None,
            using_in_all: HashSet::new(),
        };
        let has_bare_columns = has_bare_columns(query);
        for _ in 0..=usize::from(has_bare_columns) {
            namer.using_in_all = namer.using_so_far.take().unwrap_or_default();
            namer.using_so_far = has_bare_columns.then(HashSet::new);
            for item in query.from.iter().flat_map(|from| &from.items) {
                namer.name_item(item, Demands::new(), &[])?;
            }
        }
        let mut taken = HashSet::new();
        // The two entries of a rule, and that of `ON CONFLICT`, can have no other names.
        let is_implied = |it: &RangeTblEntry| {
            !it.is_in_from && ["old", "new", "excluded"].contains(&it.names.name.as_str())
        };
        let mut namings = Vec::new();
        for (index, entry) in query.range_table.iter().enumerate() {
            let mut naming = match namer.entries[index].take() {
                Some(naming) => naming,
                None => namer.name_columns(entry, namer.slots(entry)?, &Demands::new(), &[]),
            };
            let wanted = match (&entry.alias, &entry.source) {
                (Some(alias), _) => Some(&alias.name),
                (None, EntrySource::Relation(it)) => {
                    Some(&self.model.classes.get(it.relation)?.relname)
                }
                (None, EntrySource::Join(_)) => None,
                (None, _) => Some(&entry.names.name),
            };
            let is_fixed = is_implied(entry) || matches!(entry.source, EntrySource::Values(_));
            let is_taken = |name: &str| {
                taken.contains(name) || self.scopes().any(|it| it.aliases.contains(name))
            };
            naming.alias = wanted.map(|name| unique(name, |it| !is_fixed && is_taken(it)));
            taken.extend(naming.alias.clone());
            namings.push(naming);
        }
        Ok(namings)
    }
}

fn has_bare_columns(query: &Query) -> bool {
    query.range_table.iter().any(|entry| match &entry.source {
        EntrySource::Join(join) if entry.alias.is_none() => join
            .values
            .iter()
            .take(join.merged_count)
            .any(|value| !matches!(value, Some(Expr::Var(_)))),
        _ => false,
    })
}

impl Namer<'_> {
    /// Returns the entry's number. `reserved` has the names in the `USING` of the joins above.
    fn name_item(
        &mut self,
        item: &FromItem,
        demands: Demands,
        reserved: &[String],
    ) -> Result<usize> {
        let number = item.entry();
        let entry = numbered(&self.query.range_table, number)?;
        let naming = match (item, &entry.source) {
            (FromItem::Join(join), EntrySource::Join(columns)) => {
                with_stack(|| self.name_join(join, entry, columns, demands, reserved))?
            }
            _ => self.name_columns(entry, self.slots(entry)?, &demands, reserved),
        };
        self.entries[number - 1] = Some(naming);
        Ok(number)
    }

    fn name_join(
        &mut self,
        join: &JoinExpr,
        entry: &RangeTblEntry,
        columns: &JoinEntry,
        demands: Demands,
        reserved: &[String],
    ) -> Result<Naming> {
        let (merged, is_open) = (columns.merged_count, entry.alias.is_none());
        let mut using = Vec::new();
        for number in 1..=merged {
            let is_taken = |name: &str| {
                let mut others = using.iter().chain(reserved.iter().filter(|_| is_open));
                others.any(|it| it == name)
                    || self.using_so_far.as_ref().is_some_and(|it| it.contains(name))
            };
            let name = match demands.get(&number).filter(|_| is_open) {
                Some(name) => name.clone(),
                None => unique(numbered::<String>(&join.using, number)?, is_taken),
            };
            self.using_so_far.iter_mut().for_each(|names| _ = names.insert(name.clone()));
            using.push(name);
        }
        let reserved_below = [reserved, &using].concat();
        let (mut slots, mut skipped) = (counted(using.iter().map(String::as_str)), 0);
        for (side, numbers) in
            [(&join.left, &columns.left_columns), (&join.right, &columns.right_columns)]
        {
            let in_join = |index: usize| 1 + if index < merged { index } else { index + skipped };
            let demand = |(index, number): (usize, &usize)| {
                Some((
                    *number,
                    using.get(index).or(demands.get(&in_join(index)).filter(|_| is_open))?.clone(),
                ))
            };
            let below = self.name_item(
                side,
                numbers.iter().enumerate().filter_map(demand).collect(),
                &reserved_below,
            )?;
            let places: HashMap<_, _> = numbers.iter().zip(0..).collect();
            for slot in self.entries[below - 1].iter().flat_map(|naming| &naming.columns) {
                let index = slot.number.and_then(|number| places.get(&number).copied());
                if index.is_none_or(|index| index >= merged) {
                    slots.push(Slot { number: index.map(in_join), name: slot.name.clone() });
                }
            }
            skipped += numbers.len().saturating_sub(merged);
        }
        match is_open {
            true => Ok(Naming { columns: slots, ..Naming::default() }),
            false => Ok(self.name_columns(entry, slots, &demands, reserved)),
        }
    }

    /// With the names that the columns would have if the entry gave them none.
    fn slots(&self, entry: &RangeTblEntry) -> Result<Vec<Slot>> {
        Ok(match &entry.source {
            EntrySource::Relation(it) => table_slots(self.model, it.relation),
            EntrySource::Functions(it) => self.function_slots(entry, it)?,
            EntrySource::Subquery(query) => {
                let shown = query.targets.iter().filter(|target| !target.is_junk);
                counted(shown.map(|target| target.name.as_deref().unwrap_or("?column?")))
            }
            _ => counted(entry.names.columns.iter().map(String::as_str)),
        })
    }

    /// A function that returns a table's rows has the columns that the table has now.
    fn function_slots(
        &self,
        entry: &RangeTblEntry,
        functions: &FunctionEntry,
    ) -> Result<Vec<Slot>> {
        let (mut slots, mut before) = (Vec::new(), 0);
        let stored = |number: usize| {
            Ok(Slot { number: Some(number), name: numbered(&entry.names.columns, number)?.clone() })
        };
        for call in &functions.calls {
            let ty = call.call.ty().map(|ty| self.model.base_type(ty)).transpose()?;
            match ty.filter(|ty| ty.typtype == b'c') {
                Some(ty) => {
                    slots.extend(table_slots(self.model, ty.typrelid).into_iter().map(|slot| {
                        Slot {
                            number: slot
                                .number
                                .filter(|number| *number <= call.column_count)
                                .map(|number| before + number),
                            ..slot
                        }
                    }))
                }
                None => slots.extend(
                    (before + 1..=before + call.column_count)
                        .map(stored)
                        .collect::<Result<Vec<_>>>()?,
                ),
            }
            before += call.column_count;
        }
        slots.extend(functions.has_ordinality.then(|| stored(before + 1)).transpose()?);
        Ok(slots)
    }

    fn name_columns(
        &self,
        entry: &RangeTblEntry,
        mut slots: Vec<Slot>,
        demands: &Demands,
        reserved: &[String],
    ) -> Naming {
        let given = entry.alias.as_ref().map_or(&[][..], |alias| &alias.columns);
        let mut taken: HashSet<String> = demands.values().cloned().collect();
        let mut renames_columns = false;
        // A column that was there from the start has the first right to its name.
        let is_new =
            |slot: &Slot| slot.number.is_none_or(|number| number > entry.names.columns.len());
        let mut in_turn: Vec<_> = slots.iter_mut().collect();
        in_turn.sort_by_key(|slot| is_new(slot));
        for slot in in_turn {
            let wanted = slot.number.and_then(|number| given.get(number - 1)).unwrap_or(&slot.name);
            let may_repeat = self.keeps_namesakes
                && !is_new(slot)
                && !matches!(entry.source, EntrySource::Relation(_));
            let is_taken = |it: &str| {
                taken.contains(it) && !may_repeat
                    || self.using_in_all.contains(it)
                    || reserved.iter().any(|name| name == it)
            };
            let demanded = slot.number.and_then(|number| demands.get(&number).cloned());
            let name = demanded.unwrap_or_else(|| unique(wanted, is_taken));
            renames_columns |= name != slot.name;
            taken.insert(name.clone());
            slot.name = name;
        }
        let relation =
            if let EntrySource::Relation(it) = &entry.source { it.relation } else { Oid(0) };
        renames_columns |= relation == Oid(0) && !given.is_empty();
        Naming {
            alias: None,
            has_namesakes: taken.len() < slots.len(),
            columns: slots,
            renames_columns,
            relation,
        }
    }
}
