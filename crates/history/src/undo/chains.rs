//! Brings the changes of each row together, as text in the columns that its table has now.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use pgsluice_base::sort::{Feeder, Sorted};
use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_ddl::undo::{Family, Undoer};
use pgsluice_format::Oid;
use pgsluice_values::Type;
use pgsluice_values::copy::Dialect;
use rustc_hash::FxHashMap;

use super::net::{ABSENT, Image, Net};
use crate::rows::{Reader, RowChange, RowChanges, Shape, ShapeColumn, Source, Stored, Version};

const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Kin {
    pub(super) family: Rc<Family>,
    /// The places of the root's key, if it has one.
    key: Vec<usize>,
    /// A row went from one partition to another.
    pub(super) has_moves: bool,
}

/// How the rows of one shape go into a family.
struct Route {
    root: Oid,
    /// For each of the family's columns, that of the shape.
    columns: Vec<Option<(usize, Type)>>,
}

pub(super) struct Chains {
    /// Each row's changes in their order. The first four bytes of a key name the row.
    pub(super) sorted: Sorted,
    /// By their roots.
    pub(super) families: BTreeMap<Oid, Kin>,
    pub(super) dropped: BTreeSet<String>,
    retyped: BTreeSet<String>,
}

struct Gatherer<'a> {
    source: &'a Source,
    families: &'a mut BTreeMap<Oid, Kin>,
    /// For each shape. None if its table was dropped.
    routes: &'a [Option<Route>],
    /// For each page of each file, the row that each new version belongs to, counted from 1.
    rows: FxHashMap<(Oid, u32), Vec<u32>>,
    row_count: u32,
    place: u64,
    feeder: Feeder<'a>,
    record: Vec<u8>,
}

fn family(undoer: &Undoer, root: Oid, source: &Source) -> Result<Family> {
    let mut family = undoer.family(root)?;
    let is_member = |it: &&Arc<Shape>| it.is_readable() && undoer.root_of(it.table) == Some(root);
    for shape in source.shapes.iter().filter(is_member) {
        let place = |column: &ShapeColumn| undoer.place_of(&family, shape.table, column.number);
        let present = BTreeSet::from_iter(shape.columns.iter().filter_map(place));
        for (at, column) in family.columns.iter_mut().enumerate() {
            column.is_recent |= !present.contains(&at);
        }
    }
    Ok(family)
}

fn route(
    undoer: &Undoer,
    family: &Family,
    shape: &Shape,
    retyped: &mut BTreeSet<String>,
) -> Result<Route> {
    let mut columns = vec![None; family.columns.len()];
    for (index, column) in shape.columns.iter().enumerate() {
        let Some(at) = undoer.place_of(family, shape.table, column.number) else { continue };
        let is_retyped = column.type_oid != family.columns[at].type_oid;
        let is_altered = is_retyped || shape.rewritten.contains(&column.number);
        retyped.extend(is_altered.then(|| format!("{}.{}", shape.name, column.name)));
        let ty = match column.unknown_types.first() {
            None => Ok(column.ty.clone()),
            Some(_) if !is_retyped => family.columns[at].ty.clone(),
            Some(name) => {
                Err(Error::unsupported(format_args!("pgsluice does not know the type {name}")))
            }
        };
        columns[at] = Some((
            index,
            ty.map_err(|it| it.in_column(&column.name).in_relation("table", &shape.name))?,
        ));
    }
    Ok(Route { root: family.root, columns })
}

impl Chains {
    pub(super) fn gather(undoer: &Undoer, changes: &mut RowChanges) -> Result<Self> {
        let (source, mut families, mut routes) =
            (changes.source.clone(), BTreeMap::new(), Vec::new());
        let (mut dropped, mut retyped) = (BTreeSet::new(), BTreeSet::new());
        for shape in &source.shapes {
            let Some(root) = undoer.root_of(shape.table) else {
                dropped.extend((shape.table != Oid(0)).then(|| shape.name.clone()));
                routes.push(None);
                continue;
            };
            if let std::collections::btree_map::Entry::Vacant(new) = families.entry(root) {
                let family = Rc::new(family(undoer, root, &source)?);
                new.insert(Kin {
                    key: undoer.target(&family, root)?.key().collect(),
                    family,
                    has_moves: false,
                });
            }
            routes.push(Some(route(undoer, &families[&root].family, shape, &mut retyped)?));
        }
        let sorter = source.storage.sorter();
        let mut gatherer = Gatherer {
            source: &source,
            families: &mut families,
            routes: &routes,
            rows: FxHashMap::default(),
            row_count: 0,
            place: 0,
            feeder: sorter.feeder(),
            record: Vec::new(),
        };
        while let Some(batch) = changes.next_batch(BATCH_BYTES)? {
            let mut reader = Reader::new(&source);
            for change in (0..batch.len()).map(|index| batch.get(&source, index)) {
                let added = gatherer.add(&change, &mut reader);
                reader.unless_lost(&change, added)?;
            }
        }
        gatherer.feeder.flush()?;
        drop(gatherer);
        Ok(Self { sorted: sorter.finish()?, families, dropped, retyped })
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            (&self.dropped, "left out, as they have been dropped since"),
            (
                &self.retyped,
                "the type of these columns was altered since; they get their old values by way of text, with no USING",
            ),
        ];
        notes
            .into_iter()
            .filter(|it| !it.0.is_empty())
            .map(|(names, note)| format!("{note}: {}", list_names(names)))
    }
}

impl<'a> Gatherer<'a> {
    fn add(&mut self, change: &RowChange<'_>, reader: &mut Reader<'_>) -> Result<()> {
        let routes = self.routes;
        let route = |version: Version<'_>| routes[version.shape_number].as_ref();
        match [change.old, change.new]
            .map(|version| version.and_then(route).map(|route| route.root))
        {
            // One of the two partitions was detached or dropped since.
            [old, new] if change.old.is_some() && change.new.is_some() && old != new => {
                self.add(&RowChange { new: None, ..*change }, reader)?;
                self.add(&RowChange { old: None, ..*change }, reader)
            }
            [Some(root), _] | [_, Some(root)] => self.add_to(root, change, reader),
            // The rows of a table that the catalogs have forgotten count as lost.
            _ => (change.old.or(change.new).filter(|it| it.shape.table == Oid(0)))
                .map_or(Ok(()), |version| version.for_each(|_, _| Ok(()))),
        }
    }

    fn add_to(&mut self, root: Oid, change: &RowChange<'_>, reader: &mut Reader<'_>) -> Result<()> {
        let [old, new] =
            [change.old, change.new].map(|it| it.map(|it| self.stored(it)).transpose());
        let (old, new, kin) = (old?, new?, &self.families[&root]);
        // With its key the row is found, and the other columns need not even be fetched.
        let is_same =
            |at: usize| old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| old[at] == new[at]);
        let has_key = !kin.key.is_empty() && kin.key.iter().all(|at| is_same(*at));
        let is_needed =
            |at: usize| kin.family.columns[at].is_constrained || !(has_key && is_same(at));
        let mut image = |version: Option<Version<'_>>, values: &Option<Vec<Option<Stored<'_>>>>| {
            version
                .zip(values.as_ref())
                .map(|(it, values)| self.image(it, values, &is_needed, reader))
                .transpose()
        };
        let (before, after) = (image(change.old, &old)?, image(change.new, &new)?);
        let last = change.new.or(change.old).expect("it has a route");
        if change.old.is_some_and(|old| old.shape.table != last.shape.table) {
            self.families.entry(root).and_modify(|kin| kin.has_moves = true);
        }
        self.place += 1;
        let (table, xmin, place, commit) =
            (last.shape.table, last.xmin.0, self.place, change.commit as u32);
        Net { table, xmin, commit, place, last_place: place, before, after, ..Net::default() }
            .write(&mut self.record);
        let key =
            u128::from(self.row_of(change)?) << 96 | u128::from(root.0) << 64 | u128::from(place);
        self.feeder.push(&key.to_be_bytes(), &[&self.record])
    }

    /// For each of the family's columns. None if the table did not have it.
    fn stored<'v>(&self, version: Version<'v>) -> Result<Vec<Option<Stored<'v>>>> {
        let mut own = Vec::with_capacity(version.shape.columns.len());
        version.for_each(|_, value| {
            own.push(value);
            Ok(())
        })?;
        Ok(self
            .route(version)
            .columns
            .iter()
            .map(|column| column.as_ref().map(|(index, _)| own[*index]))
            .collect())
    }

    fn route(&self, version: Version<'_>) -> &'a Route {
        self.routes[version.shape_number].as_ref().expect("its table is there")
    }

    fn image(
        &self,
        version: Version<'_>,
        values: &[Option<Stored<'_>>],
        is_needed: &dyn Fn(usize) -> bool,
        reader: &mut Reader<'_>,
    ) -> Result<Image> {
        let mut image = Vec::with_capacity(128);
        for (at, (value, column)) in values.iter().zip(&self.route(version).columns).enumerate() {
            let Some((value, (index, ty))) = value.zip(column.as_ref()).filter(|_| is_needed(at))
            else {
                image.extend([ABSENT, b"\t"].into_iter().flatten());
                continue;
            };
            let column = &version.shape.columns[*index];
            let value = reader.plain(value).map_err(|error| error.in_column(&column.name))?;
            Dialect::Text
                .write(ty, value, self.source.encoding, &mut image)
                .map_err(|it| column.refuse(it))?;
        }
        Ok(image)
    }

    fn row_of(&mut self, change: &RowChange<'_>) -> Result<u32> {
        let place = |version: Version<'_>| (version.shape.file_number, version.tid.block.0);
        let known = change.old.filter(|old| self.source.is_chosen(old.xmin)).and_then(|old| {
            self.rows
                .get(&place(old))?
                .get(usize::from(old.tid.offset))
                .copied()
                .filter(|row| *row != 0)
        });
        if known.is_none() {
            self.row_count = self.row_count.checked_add(1).ok_or_else(|| {
                Error::unsupported("one script can undo changes to 4 billion rows at most")
                    .with_hint("name fewer tables")
            })?;
        }
        let row = known.unwrap_or(self.row_count);
        if let Some(new) = change.new {
            let (rows, offset) =
                (self.rows.entry(place(new)).or_default(), usize::from(new.tid.offset));
            rows.resize(rows.len().max(offset + 1), 0);
            rows[offset] = row;
        }
        Ok(row)
    }
}
