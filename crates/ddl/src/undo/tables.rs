//! The tables that rows go back into, as they are now.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::{Class, Constraint, Index, Record};
use pgsluice_format::Oid;
use pgsluice_format::catalog::BTREE_METHOD;
use pgsluice_values::Type;

use super::{DELETED, Undoer};
use crate::model::NONE;
use crate::quote::{identifier, list, when};

const EQUAL_STRATEGY: i16 = 3;

/// A table, with its partitions if it has any.
pub struct Family {
    pub root: Oid,
    pub name: String,
    pub columns: Vec<Column>,
    pub is_partitioned: bool,
    /// Deleting a row changes those that refer to it.
    pub cascades_deletes: bool,
    pub(super) has_identity: bool,
}

pub struct Column {
    pub name: String,
    pub type_oid: Oid,
    pub ty: Result<Type>,
    pub is_generated: bool,
    /// A unique index or an exclusion constraint depends on it.
    pub is_unique: bool,
    /// That, or a foreign key.
    pub is_constrained: bool,
    pub(super) is_always_identity: bool,
    /// With no modifier, which a cast would enforce by cutting.
    cast: String,
    cast_with_modifier: String,
    /// Some of the rows to put back are from before it was added.
    pub is_recent: bool,
}

/// The columns of an index, each with its operator of equality.
pub(super) type Key = Vec<(usize, String)>;

/// The table that statements name. Whoever stages its rows says what they are like.
pub struct Target {
    pub oid: Oid,
    pub family: Rc<Family>,
    pub(super) name: String,
    pub(super) key: Key,
    /// For each column.
    pub is_staged: Vec<bool>,
    /// By an update.
    pub is_changed: Vec<bool>,
    /// Of each kind of row, the lists of which staged columns are compared.
    pub masks: BTreeMap<u8, BTreeSet<Vec<u8>>>,
    pub has_waypoints: bool,
}

impl Undoer {
    /// Itself first.
    pub(super) fn ancestry(&self, table: Oid) -> impl Iterator<Item = Oid> {
        let parent = |oid: &Oid| {
            self.model
                .parents(*oid)
                .next()
                .filter(|_| self.model.classes.find(*oid).is_some_and(|it| it.relispartition))
        };
        std::iter::successors(Some(table), parent).take(self.model.classes.len())
    }

    /// None if the table was dropped.
    pub fn root_of(&self, table: Oid) -> Option<Oid> {
        self.model.classes.find(table).and(self.ancestry(table).last())
    }

    /// Not its inheritance children.
    pub(super) fn members(&self, table: Oid) -> Vec<Oid> {
        if self.is_partitioned(table) { self.model.family(table) } else { vec![table] }
    }

    pub(super) fn is_partitioned(&self, table: Oid) -> bool {
        self.model.classes.find(table).is_some_and(|class| class.relkind == b'p')
    }

    /// As it follows `FROM`.
    pub(super) fn table(&self, table: Oid) -> Result<String> {
        Ok(format!(
            "{}{}",
            when(!self.is_partitioned(table), "ONLY "),
            self.model.relation_name(table)?
        ))
    }

    /// Without the copies that partitions have.
    pub(super) fn foreign_keys(&self) -> impl Iterator<Item = &Constraint> + Clone {
        let all = self.model.constraints.iter();
        all.filter(|it| {
            it.contype == b'f' && it.conparentid == NONE && it.conenforced != Some(false)
        })
    }

    /// Where a member's column is in the family. None if it was dropped.
    pub fn place_of(&self, family: &Family, table: Oid, number: i16) -> Option<usize> {
        let column = self.model.column(table, number).ok().filter(|it| !it.attisdropped)?;
        family.columns.iter().position(|it| it.name == column.attname)
    }

    pub fn family(&self, root: Oid) -> Result<Family> {
        let (model, members) = (&self.model, BTreeSet::from_iter(self.members(root)));
        let name = |table: Oid, number: i16| model.column(table, number).ok().map(|it| &it.attname);
        let (mut unique, mut linked) = (BTreeSet::new(), BTreeSet::new());
        for index in model.indexes.iter().filter(|it| members.contains(&it.indrelid)) {
            let excludes = |it: &Constraint| it.contype == b'x' && it.conindid == index.indexrelid;
            if index.indisunique || model.constraints_on(index.indrelid, NONE).any(excludes) {
                let used = model.dependencies.all(index.indexrelid).iter();
                let used =
                    used.filter(|it| (it.classid, it.refobjid) == (Class::CLASS, index.indrelid));
                let numbers =
                    index.indkey.iter().copied().chain(used.map(|it| it.refobjsubid as i16));
                unique.extend(numbers.flat_map(|number| name(index.indrelid, number)));
            }
        }
        for key in self.foreign_keys().filter(|it| members.contains(&it.conrelid)) {
            linked.extend(key.conkey.iter().flat_map(|number| name(key.conrelid, *number)));
        }
        let columns = model.columns(root).filter(|it| it.attgenerated != b'v').map(|it| {
            let base = model.base_type(it.atttypid)?.oid;
            Ok(Column {
                name: it.attname.clone(),
                type_oid: it.atttypid,
                ty: model.value_type(it.atttypid),
                is_generated: it.attgenerated != 0,
                is_unique: unique.contains(&it.attname),
                is_constrained: unique.contains(&it.attname) || linked.contains(&it.attname),
                is_always_identity: it.attidentity == b'a',
                cast: model.type_name(base, -1)?,
                cast_with_modifier: model.type_name(base, it.atttypmod)?,
                is_recent: false,
            })
        });
        Ok(Family {
            root,
            name: model.relation_name(root)?,
            columns: columns.collect::<Result<_>>()?,
            is_partitioned: self.is_partitioned(root),
            has_identity: members
                .iter()
                .flat_map(|it| model.columns(*it))
                .any(|it| it.attidentity != 0),
            cascades_deletes: self
                .foreign_keys()
                .any(|it| members.contains(&it.confrelid) && it.confdeltype != b'a'),
        })
    }

    /// The unique B-trees on plain columns and all rows. That of the primary key is first.
    pub(super) fn unique_keys(&self, family: &Family, table: Oid) -> Result<Vec<Key>> {
        let model = &self.model;
        let is_plain = |it: &&Index| {
            (it.indrelid == table
                && it.indisunique
                && it.indisvalid
                && it.indpred.is_none()
                && it.indexprs.is_none())
                && model.classes.find(it.indexrelid).is_some_and(|it| it.relam == BTREE_METHOD)
        };
        let primary =
            model.constraints_on(table, NONE).find(|it| it.contype == b'p').map(|it| it.conindid);
        let mut indexes = Vec::from_iter(model.indexes.iter().filter(is_plain));
        indexes
            .sort_by_key(|it| (Some(it.indexrelid) != primary, !it.indisreplident, it.indnkeyatts));
        let column = |(number, class): (&i16, &Oid)| {
            let class = model.operator_classes.get(*class)?;
            let wanted = (class.opcfamily, class.opcintype, class.opcintype, EQUAL_STRATEGY);
            let mut members = model.family_operators.iter();
            let equality = members.find(|it| {
                (it.amopfamily, it.amoplefttype, it.amoprighttype, it.amopstrategy) == wanted
            });
            let found = self.place_of(family, table, *number).zip(equality);
            let (at, equality) = found
                .ok_or_else(|| Error::damaged("a unique index lacks a column or its operator"))?;
            Ok((at, model.operator_sign(equality.amopopr)?))
        };
        indexes
            .into_iter()
            .map(|it| it.indkey.iter().zip(&it.indclass).map(column).collect())
            .collect()
    }

    /// `table` is the family's root or one of its partitions.
    pub fn target(&self, family: &Rc<Family>, table: Oid) -> Result<Target> {
        let is_in_every_row = |(at, _): &(usize, String)| {
            let column = &family.columns[*at];
            let mut own = self.model.columns(table);
            !column.is_recent && own.any(|it| it.attname == column.name && it.attnotnull)
        };
        let keys = self.unique_keys(family, table)?;
        let key = keys.into_iter().find(|key| key.iter().all(is_in_every_row));
        Ok(Target {
            oid: table,
            family: family.clone(),
            name: self.model.relation_name(table)?,
            key: key.unwrap_or_default(),
            is_staged: family.columns.iter().map(|column| column.is_constrained).collect(),
            is_changed: vec![false; family.columns.len()],
            masks: BTreeMap::new(),
            has_waypoints: false,
        })
    }
}

impl Target {
    /// Empty if it has none.
    pub fn key(&self) -> impl Iterator<Item = usize> + Clone {
        self.key.iter().map(|(at, _)| *at)
    }

    pub fn staged(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.is_staged.len()).filter(|at| self.is_staged[*at])
    }

    pub fn unique(&self) -> impl Iterator<Item = usize> + Clone {
        self.staged().filter(|at| self.family.columns[*at].is_unique)
    }

    /// Those that an update can set.
    pub(super) fn changed(&self) -> impl Iterator<Item = usize> + Clone {
        self.staged().filter(|at| self.is_changed[*at] && !self.family.columns[*at].is_generated)
    }

    pub(super) fn has(&self, kind: u8) -> bool {
        self.masks.contains_key(&kind)
    }

    /// Whether a row may get other values in these columns than it has.
    pub(super) fn restores(&self, columns: &[usize]) -> bool {
        self.has(DELETED) || self.changes(columns)
    }

    pub(super) fn changes(&self, columns: &[usize]) -> bool {
        columns.iter().any(|at| self.is_changed[*at])
    }

    pub(super) fn table(&self) -> String {
        format!(
            "{}{}",
            when(!self.family.is_partitioned || self.oid != self.family.root, "ONLY "),
            self.name
        )
    }

    pub(super) fn stage(&self) -> String {
        format!("pg_temp.pgsluice_stage_{}", self.oid)
    }

    pub(super) fn plan(&self) -> String {
        format!("pg_temp.pgsluice_plan_{}", self.oid)
    }

    pub(super) fn column(&self, at: usize) -> String {
        identifier(&self.family.columns[at].name)
    }

    /// `side` is an alias and a letter, as in `s.o`.
    pub(super) fn value(&self, side: &str, at: usize) -> String {
        format!("{side}{at}::{}", self.family.columns[at].cast)
    }

    /// As the column would hold it, and so only to be compared.
    pub(super) fn stored_value(&self, side: &str, at: usize) -> String {
        format!("{side}{at}::{}", self.family.columns[at].cast_with_modifier)
    }

    /// The plan has two columns for each, and is a table too.
    pub fn check_width(&self) -> Result<()> {
        const MAX_VALUES: usize = 1590;
        if 2 * self.staged().count() + self.unique().count() <= MAX_VALUES {
            return Ok(());
        }
        Err(Error::unsupported(format_args!(
            "{} columns of {} would have to be compared, and a script can take about {}",
            self.staged().count(),
            self.name,
            MAX_VALUES / 2
        ))
        .with_hint(
            "`pgsluice changes` lists its rows, and `pgsluice dump --before-xid` gets it back",
        ))
    }

    /// Of the plan's row `s`, for a message.
    pub(super) fn shown_row(&self) -> String {
        let columns =
            if self.key.is_empty() { Vec::from_iter(self.staged()) } else { self.key().collect() };
        format!(
            "left(ROW({})::text, 200)",
            list(columns.into_iter().map(|at| format!("coalesce(s.n{at}, s.o{at})")))
        )
    }
}
