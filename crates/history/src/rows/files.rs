//! The heaps that the WAL changes, and whose each one was at any position.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pgsluice_base::{Error, ErrorKind, Result, list_names};
use pgsluice_catalog::past::{Dated, PastCatalogs, PastTable, Timeline, at};
use pgsluice_catalog::{AttributeRow, ClassRow, Persistence, RelationKind};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{Lsn, Oid, Xid};
use pgsluice_redo::Replay;

use super::{Selected, Shape};
use crate::names::DatabaseNames;

const EVER: Lsn = Lsn(u64::MAX - 1);

/// With its place in the list of shapes. None where the rows are no changes.
pub(super) type Numbered = Option<(u32, Arc<Shape>)>;

pub(super) struct Files<'a> {
    pub(super) timeline: &'a Timeline,
    selected: &'a Selected,
    /// None if all tables are wanted.
    names: Option<&'a DatabaseNames>,
    heaps: Vec<File<'a>>,
    catalogs: Vec<(Locator, &'a ClassRow)>,
    shapes: Mutex<Vec<Arc<Shape>>>,
}

pub(super) struct File<'a> {
    pub(super) locator: Locator,
    /// The versions of `pg_class` that name it, oldest first.
    owners: Vec<&'a Dated<PastTable>>,
    /// By their starts. No definition that bears on it changes within one.
    periods: Vec<(Lsn, OnceLock<Result<Numbered>>)>,
}

/// The versions of one table with which it got a file.
fn new_files(versions: &[Dated<PastTable>]) -> impl Iterator<Item = &Dated<PastTable>> {
    let file = |version: &Dated<PastTable>| version.row.class.file_number;
    let later = versions.windows(2).filter(move |pair| file(&pair[0]) != file(&pair[1]));
    versions.first().filter(|it| it.is_first).into_iter().chain(later.map(|pair| &pair[1]))
}

impl<'a> Files<'a> {
    pub(super) fn new(
        timeline: &'a Timeline,
        past: &PastCatalogs<'_>,
        selected: &'a Selected,
        names: Option<&'a DatabaseNames>,
    ) -> Self {
        let (heaps, catalogs, shapes) = (Vec::new(), Vec::new(), Mutex::default());
        let mut this = Self { timeline, selected, names, heaps, catalogs, shapes };
        let mut owners: HashMap<Oid, Vec<_>> = HashMap::new();
        for version in timeline.tables.values().flatten() {
            owners.entry(version.row.class.file_number).or_default().push(version);
        }
        for (oid, file_number) in &past.mapped {
            owners
                .entry(*file_number)
                .or_default()
                .extend(timeline.tables.get(oid).and_then(|it| it.last()));
        }
        let wanted =
            timeline.tables.keys().filter(|oid| names.is_some_and(|it| it.is_wanted(**oid)));
        let families: HashSet<Oid> = wanted.flat_map(|oid| this.kin_above(*oid)).collect();
        let forks = selected.replays.iter().flat_map(|replay| replay.changed_forks());
        let forks = forks
            .filter(|(it, fork)| (it.database, *fork) == (timeline.types.database.oid, Fork::Main));
        for locator in forks.map(|(locator, _)| locator).collect::<BTreeSet<_>>() {
            let mut owners = owners.get(&locator.file_number).cloned().unwrap_or_default();
            owners.sort_by_key(|version| (version.lsns.start, version.lsns.end));
            let tables = || {
                owners.iter().map(|it| &it.row.class).filter(|it| it.kind == RelationKind::Table)
            };
            let is_kin =
                |class: &ClassRow| this.kin_above(class.oid).iter().any(|it| families.contains(it));
            if let Some(catalog) = tables().find(|class| timeline.name(class, EVER).is_system()) {
                this.catalogs.push((locator, catalog));
            } else if names
                .map_or(owners.is_empty() || tables().count() > 0, |_| tables().any(is_kin))
            {
                let periods =
                    this.period_starts(&owners).into_iter().map(|lsn| (lsn, OnceLock::new()));
                this.heaps.push(File { locator, periods: periods.collect(), owners });
            }
        }
        this
    }

    /// The table, and all that it has ever been a partition of.
    fn kin_above(&self, table: Oid) -> Vec<Oid> {
        let (mut kin, mut next) = (vec![table], 0);
        while let Some(oid) = kin.get(next).copied() {
            let versions = self.timeline.tables.get(&oid).into_iter().flatten();
            let is_partition = versions.into_iter().any(|version| version.row.is_partition);
            let parents = self.timeline.parents.get(&oid).filter(|_| is_partition);
            for parent in parents.into_iter().flatten().map(|link| link.row) {
                kin.extend(Some(parent).filter(|parent| !kin.contains(parent)));
            }
            next += 1;
        }
        kin
    }

    fn period_starts(&self, owners: &[&Dated<PastTable>]) -> BTreeSet<Lsn> {
        fn ends<T>(versions: Option<&Vec<Dated<T>>>) -> impl Iterator<Item = Lsn> {
            versions.into_iter().flatten().flat_map(|it| [it.lsns.start, it.lsns.end])
        }
        let (timeline, mut starts) = (self.timeline, BTreeSet::from([Lsn(0)]));
        let tables: HashSet<_> =
            owners.iter().map(|it| (it.row.class.oid, it.row.class.schema)).collect();
        for (table, schema) in tables {
            let columns = timeline.columns.get(&table).into_iter().flat_map(|all| all.values());
            starts.extend(
                columns.flat_map(|it| ends(Some(it))).chain(ends(timeline.schemas.get(&schema))),
            );
            for oid in self.kin_above(table) {
                starts.extend(
                    ends(timeline.tables.get(&oid)).chain(ends(timeline.parents.get(&oid))),
                );
            }
        }
        starts
    }

    pub(super) fn heaps(&self) -> &[File<'a>] {
        &self.heaps
    }

    pub(super) fn is_wanted(&self, table: Oid) -> bool {
        self.names.is_none_or(|names| names.is_wanted(table))
    }

    #[inline]
    pub(super) fn shape_at<'f>(&self, file: &'f File<'_>, lsn: Lsn) -> Result<&'f Numbered> {
        let (start, shape) = &file.periods[file.periods.partition_point(|it| it.0 <= lsn) - 1];
        let number = |shape: Shape| {
            let (shape, mut shapes) = (Arc::new(shape), self.shapes.lock());
            shapes.push(shape.clone());
            (shapes.len() as u32 - 1, shape)
        };
        let shape = shape.get_or_init(|| Ok(self.make_shape(file, *start)?.map(number)));
        shape.as_ref().map_err(Clone::clone)
    }

    fn make_shape(&self, file: &File<'_>, lsn: Lsn) -> Result<Option<Shape>> {
        let (timeline, file_number) = (self.timeline, file.locator.file_number);
        let owner = (file.owners.iter().rfind(|it| it.lsns.contains(&lsn)))
            .or(file.owners.iter().rfind(|it| it.lsns.start <= lsn))
            .or(file.owners.first());
        let Some(PastTable { class, is_transient, .. }) = owner.map(|it| &it.row) else {
            let (name, flaw) =
                (format!("(file {file_number})"), Some("the catalogs have forgotten its table"));
            return Ok(Some(Shape { name, flaw, is_wanted: true, ..Shape::default() }));
        };
        if *is_transient || class.kind != RelationKind::Table {
            return Ok(None);
        }
        let named = |class: &ClassRow| timeline.name(class, lsn).to_string();
        let ancestors =
            timeline.ancestors(class.oid, lsn).map(|it| (it.class.oid, named(&it.class)));
        let bare = || Shape {
            table: class.oid,
            file_number,
            name: named(class),
            rewritten: self.rewritten_columns(class.oid, lsn),
            is_wanted: self.is_wanted(class.oid),
            ..Shape::default()
        };
        let shape =
            self.attributes(class, lsn).map(|all| bare().with_columns(&timeline.types, &all));
        let shape = match shape {
            Some(Err(error)) if error.kind() != ErrorKind::Damaged => return Err(error),
            Some(Ok(shape)) => shape,
            _ => Shape {
                flaw: Some("the catalogs have forgotten its columns of that time"),
                ..bare()
            },
        };
        Ok(Some(Shape { ancestors: ancestors.collect(), ..shape }))
    }

    /// Those that a transaction altered after `lsn`, while it gave the table a new file.
    fn rewritten_columns(&self, table: Oid, lsn: Lsn) -> Vec<i16> {
        let versions = self.timeline.tables.get(&table).map_or(&[][..], Vec::as_slice);
        let rewriters = Vec::from_iter(new_files(versions).map(|version| version.maker));
        let is_rewrite = |it: &Dated<AttributeRow>| {
            it.lsns.start > lsn && !it.is_first && rewriters.contains(&it.maker)
        };
        let columns = self.timeline.columns.get(&table).into_iter().flatten();
        columns.filter(|(_, all)| all.iter().any(is_rewrite)).map(|(number, _)| *number).collect()
    }

    /// A later version stands in for one that is lost only if the type cannot have changed since.
    fn attributes(&self, class: &ClassRow, lsn: Lsn) -> Option<Vec<&'a AttributeRow>> {
        let last = self.timeline.tables.get(&class.oid)?.last()?;
        let (was_rewritten, mut all) =
            (last.row.class.file_number != class.file_number, Vec::new());
        for versions in self.timeline.columns.get(&class.oid).into_iter().flat_map(|it| it.values())
        {
            let Some(attribute) = at(versions, lsn) else { break };
            let is_exact = versions.iter().any(|it| it.lsns.contains(&lsn));
            all.push(attribute);
            if !is_exact && (was_rewritten || attribute.is_dropped)
                || attribute.number != all.len() as i16
            {
                return None;
            }
        }
        (all.len() >= class.attribute_count as usize).then_some(all)
    }

    /// Every file that a relation has had.
    pub(super) fn of_relation(&self, oid: Oid) -> BTreeSet<Locator> {
        let versions = self.timeline.tables.get(&oid).into_iter().flatten();
        versions.filter_map(|version| self.timeline.types.locator(&version.row.class)).collect()
    }

    pub(super) fn written_catalogs(&self) -> Result<Vec<String>> {
        let (mut names, is_wanted) =
            (BTreeSet::new(), |xid: Xid| self.selected.place_of(xid).is_some());
        for (locator, class) in &self.catalogs {
            for replay in &self.selected.replays {
                if replay.fold_touches(*locator, &is_wanted, |any, _| *any = true)?.contains(&true)
                {
                    names.insert(class.name.to_string());
                }
            }
        }
        Ok(names.into_iter().collect())
    }

    pub(super) fn notes(&self) -> Option<String> {
        let live = self
            .timeline
            .tables
            .values()
            .flat_map(|it| it.last())
            .filter(|it| it.deleter.is_none());
        let unlogged = live.map(|version| &version.row.class).filter(|class| {
            (class.kind, class.persistence) == (RelationKind::Table, Persistence::Unlogged)
                && self.is_wanted(class.oid)
        });
        let names: BTreeSet<_> = unlogged.map(|class| self.timeline.name(class, EVER)).collect();
        (!names.is_empty())
            .then(|| format!("the WAL has no changes of unlogged tables: {}", list_names(names)))
    }

    /// Under `wal_level=minimal`, what a transaction writes to a file that it made is not logged.
    pub(super) fn unlogged_writes(&self) -> Option<Error> {
        let is_unlogged = |version: &&Dated<PastTable>| {
            let PastTable { class, is_transient, .. } = &version.row;
            (class.kind, class.persistence) == (RelationKind::Table, Persistence::Permanent)
                && !is_transient
                && self.is_wanted(class.oid)
                && self.selected.place_of(version.maker).is_some()
                && Replay::may_be_minimal(&self.selected.replays, version.lsns.start)
        };
        let made = self.timeline.tables.values().flat_map(|it| new_files(it)).filter(is_unlogged);
        let names = made.map(|it| self.timeline.name(&it.row.class, it.lsns.start));
        let names: BTreeSet<_> = names.filter(|name| !name.is_system()).collect();
        (!names.is_empty()).then(|| {
            Error::unsupported(format_args!(
                "wal_level=minimal does not log a transaction's changes to a table that it has created or rewritten: {}",
                list_names(names)
            ))
            .with_hint("`pgsluice diff --against` compares the table with an older copy")
        })
    }

    pub(super) fn into_shapes(self) -> Vec<Arc<Shape>> {
        self.shapes.into_inner()
    }
}
