//! The rows in which two states of a table differ.
//!
//! Each side is scanned twice. The first scan sorts only keys and digests, which tells the rows that
//! differ. The second fetches those, so scratch never holds the tables themselves.

use std::collections::HashMap;

use pgsluice_access::{Slot, refuse_value};
use pgsluice_base::sort::{Sorted, Sorter};
use pgsluice_base::{Error, ProgressInternals, Result, Setting, list_names, remedy, threads};
use pgsluice_catalog::RelationKind;
use pgsluice_cluster::{
    Column, ColumnInternals, ScanInternals, ScanOptions, Table, TableInternals,
};
use pgsluice_history::Outcome;
use pgsluice_history::rows::{JsonKey, Kind};
use pgsluice_storage::OpenOptionsInternals;
use pgsluice_values::{Type, json, text};
use xxhash_rust::xxh3::xxh3_128;

use crate::job::{RawTypes, source_bytes};
use crate::listing::{Definition, Listing, Place, listing_methods};
use crate::sink::workers::{Emit, Workers};

const DIGEST_BYTES: usize = 16;

/// Compares two states of a table by its key, and writes the rows that differ, in the key's order.
///
/// The columns are `kind`, and the `old` and the `new` row as JSON.
#[derive(Clone, Debug)]
pub struct Diff {
    tables: [Table; 2],
    key: Vec<String>,
    listing: Listing,
    raw_types: Vec<String>,
}

/// The old row and the new one.
type Pair = [Option<Vec<u8>>; 2];

/// Both as places among a table's columns.
struct Side {
    key: Vec<usize>,
    compared: Vec<usize>,
}

impl Diff {
    /// The tables may be of different clusters.
    pub fn new(old: &Table, new: &Table) -> Self {
        Self {
            tables: [old.clone(), new.clone()],
            key: Vec::new(),
            listing: Listing::default(),
            raw_types: Vec::new(),
        }
    }

    /// Adds a column to the key, by its exact name. Default: the primary key, else a unique index on
    /// columns that are not null, else the whole row.
    #[must_use]
    pub fn key(mut self, column: impl Into<String>) -> Self {
        self.key.push(column.into());
        self
    }

    listing_methods!();

    fn write(&self, place: Place<'_>) -> Result<Outcome> {
        let (raw_types, mut outcome) = (RawTypes::parse(&self.raw_types)?, Outcome::default());
        let storages = self.tables.each_ref().map(|table| &table.catalog().storage);
        for table in &self.tables {
            raw_types.check_all(table, table.columns())?;
            storages[1].options.job().expect(2 * source_bytes(table));
        }
        let (sides, mut folders) = (self.sides(&mut outcome.notes)?, storages[0].source_folders());
        folders.0.extend(storages[1].source_folders().0);
        self.listing.write(place, folders, |output| {
            let digests = self.sort(
                &sides,
                |_, _| true,
                |_, _, number, out| {
                    out.extend(number.to_le_bytes());
                    Ok(())
                },
            )?;
            let differing = differing(digests, sides[0].key.is_empty())?;
            let is_wanted = |side: usize, number: u64| differing[side].contains(number);
            let keys = self
                .tables
                .each_ref()
                .map(|it| Vec::from_iter(it.columns().iter().map(|it| JsonKey::new(it.name()))));
            let write = |side: usize, row: &Slot<'_>, _, out: &mut Vec<u8>| {
                write_row(&self.tables[side], &keys[side], row, out)
            };
            let mut pairs =
                Pairs { sorted: self.sort(&sides, is_wanted, write)?, key: Vec::new(), old: None };
            let columns = vec![
                ("kind", "text", Type::Text),
                ("old", "json", Type::Json),
                ("new", "json", Type::Json),
            ];
            let client_encoding = self.tables[1].catalog().encoding.of_client();
            let feed = Workers { threads: 1, next: |bytes: usize| pairs.batch(bytes), produce };
            outcome.rows = output
                .rows(&Definition { name: "pgsluice_diff", columns, client_encoding }, feed)?;
            storages.iter().try_for_each(|storage| storage.check_unchanged())?;
            Ok(outcome)
        })
    }

    fn sides(&self, notes: &mut Vec<String>) -> Result<[Side; 2]> {
        let [old, new] = &self.tables;
        let names =
            |table: &Table| Vec::from_iter(table.columns().iter().map(|it| it.name().to_owned()));
        let (common, mut others): (Vec<_>, Vec<_>) =
            names(new).into_iter().partition(|it| old.column_position(it).is_ok());
        others.extend(names(old).into_iter().filter(|it| new.column_position(it).is_err()));
        if !others.is_empty() {
            notes.push(format!("not compared, as only one side has them: {}", list_names(others)));
        }
        let key = match self.key.is_empty() {
            false => self.key.clone(),
            true => [own_key(new)?, own_key(old)?]
                .into_iter()
                .flatten()
                .find(|key| key.iter().all(|it| common.contains(it)))
                .unwrap_or_default(),
        };
        if key.is_empty() {
            notes.push(format!(
                "the table has no key, so a changed row is a delete and an insert; {} names one",
                Setting::Key
            ));
        }
        let places = |table: &Table, names: &[String]| {
            names.iter().map(|it| table.column_position(it)).collect::<Result<_>>()
        };
        let side = |table: &Table| {
            Ok::<_, Error>(Side { key: places(table, &key)?, compared: places(table, &common)? })
        };
        Ok([side(old)?, side(new)?])
    }

    /// A record's key is that of its row, then its side. Its value is a digest, then what `write` adds.
    fn sort(
        &self,
        sides: &[Side; 2],
        is_wanted: impl Fn(usize, u64) -> bool + Sync,
        write: impl Fn(usize, &Slot<'_>, u64, &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<Sorted> {
        let storage = &self.tables[1].catalog().storage;
        let (sorter, progress): (Sorter, _) = (storage.sorter(), storage.options.job());
        let scan = |side: usize| {
            let (table, mut feeder) = (&self.tables[side], sorter.feeder());
            let mut scan = table.scan(ScanOptions::new().reads_everything(true))?;
            let (mut key, mut text, mut value, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
            while let Some(row) = scan.next_slot()? {
                count += 1;
                progress.check()?;
                if !is_wanted(side, count - 1) {
                    continue;
                }
                [&mut key, &mut text, &mut value].into_iter().for_each(Vec::clear);
                sides[side]
                    .compared
                    .iter()
                    .try_for_each(|at| write_text(table, &row, *at, &mut text))?;
                let digest = xxh3_128(&text).to_be_bytes();
                sides[side].key.iter().try_for_each(|at| write_key(table, &row, *at, &mut key))?;
                key.extend(
                    if sides[side].key.is_empty() { &digest[..] } else { &[] }
                        .iter()
                        .chain(&[side as u8]),
                );
                write(side, &row, count - 1, &mut value)?;
                feeder.push(&key, &[&digest, &value])?;
            }
            progress.advance(source_bytes(table));
            feeder.flush()
        };
        threads::map(storage.options.thread_count(), vec![0, 1], scan)
            .into_iter()
            .collect::<Result<()>>()?;
        sorter.finish()
    }
}

/// None if children are mixed in, across which no key holds.
fn own_key(table: &Table) -> Result<Option<Vec<String>>> {
    let relation = table.relation();
    if relation.kind != RelationKind::PartitionedTable && table.parts().len() > 1 {
        return Ok(None);
    }
    let columns: HashMap<i16, &Column> =
        table.columns().iter().map(|it| (it.number(), it)).collect();
    let mut indexes = Vec::from_iter(table.catalog().indexes(relation.oid)?);
    indexes.sort_by_key(|index| (!index.is_primary, index.options.len()));
    let unique =
        indexes.into_iter().filter(|index| index.is_unique && index.is_valid && !index.is_partial);
    Ok(unique.into_iter().find_map(|index| {
        let column =
            |number: &i16| columns.get(number).filter(|it| index.is_primary || it.is_not_null());
        index
            .columns
            .iter()
            .take(index.options.len())
            .map(|it| Some(column(it)?.name().to_owned()))
            .collect()
    }))
}

/// No text holds a zero byte, so this ends it and keeps its order.
fn write_text(table: &Table, row: &Slot<'_>, at: usize, out: &mut Vec<u8>) -> Result<()> {
    let Some(value) = row.stored(at) else {
        out.push(2);
        return Ok(());
    };
    out.push(1);
    text::write(table.columns()[at].ty(), value, table.catalog().encoding, out)
        .map_err(|it| row.value_error(at, it))?;
    out.push(0);
    Ok(())
}

/// Integers of any width sort as numbers, and all else as its text.
fn write_key(table: &Table, row: &Slot<'_>, at: usize, out: &mut Vec<u8>) -> Result<()> {
    let number = match (table.columns()[at].ty(), row.stored(at)) {
        (Type::Int2, Some(&[a, b])) => i16::from_le_bytes([a, b]).into(),
        (Type::Int4, Some(&[a, b, c, d])) => i32::from_le_bytes([a, b, c, d]).into(),
        (Type::Int8, Some(&[a, b, c, d, e, f, g, h])) => {
            i64::from_le_bytes([a, b, c, d, e, f, g, h])
        }
        _ => return write_text(table, row, at, out),
    };
    out.push(0);
    out.extend((number ^ i64::MIN).to_be_bytes());
    Ok(())
}

fn write_row(table: &Table, keys: &[JsonKey], row: &Slot<'_>, out: &mut Vec<u8>) -> Result<()> {
    for (at, (column, key)) in table.columns().iter().zip(keys).enumerate() {
        key.write(out);
        json::write(column.ty(), row.stored(at), table.catalog().encoding, out)
            .map_err(|it| row.value_error(at, it))?;
    }
    JsonKey::end_object(out);
    Ok(())
}

/// Of rows, by their numbers in a scan.
#[derive(Default)]
struct Set(Vec<u64>);

impl Set {
    fn insert(&mut self, number: u64) {
        let word = (number / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (number % 64);
    }

    fn contains(&self, number: u64) -> bool {
        self.0.get((number / 64) as usize).is_some_and(|word| word >> (number % 64) & 1 == 1)
    }
}

fn differing(mut digests: Sorted, allows_twins: bool) -> Result<[Set; 2]> {
    let (mut sets, mut group, mut waiting) = (<[Set; 2]>::default(), Vec::new(), Vec::new());
    while let Some((key, value)) = digests.advance()? {
        let ((side, own), (digest, number)) =
            (key.split_last().expect("we wrote it"), value.split_at(DIGEST_BYTES));
        let (digest, number) = (
            digest.try_into().expect("we wrote it"),
            u64::from_le_bytes(number.try_into().expect("we wrote it")),
        );
        if key == group && !allows_twins {
            return Err(Error::invalid("two rows have the same key").with_hint(remedy![
                "give ",
                Key,
                " the columns that tell the rows apart"
            ]));
        } else if group.split_last().is_none_or(|(_, last)| last != own) {
            waiting.drain(..).for_each(|(_, number)| sets[0].insert(number));
        }
        key.clone_into(&mut group);
        if *side == 0 {
            waiting.push((u128::from_be_bytes(digest), number));
        } else if waiting.pop_if(|(old, _)| *old == u128::from_be_bytes(digest)).is_none() {
            sets[1].insert(number);
        }
    }
    waiting.into_iter().for_each(|(_, number)| sets[0].insert(number));
    Ok(sets)
}

struct Pairs {
    sorted: Sorted,
    /// An old row that may yet get its new one, and its key.
    old: Option<Vec<u8>>,
    key: Vec<u8>,
}

impl Pairs {
    fn batch(&mut self, bytes: usize) -> Result<Option<Vec<Pair>>> {
        let (mut pairs, mut size) = (Vec::new(), 0);
        while size < bytes || pairs.is_empty() {
            let Some((key, value)) = self.sorted.advance()? else {
                pairs.extend(self.old.take().map(|old| [Some(old), None]));
                break;
            };
            let ((side, key), row) =
                (key.split_last().expect("we wrote it"), value[DIGEST_BYTES..].to_vec());
            size += row.len();
            pairs.extend(
                self.old.take_if(|_| *side == 0 || key != self.key).map(|old| [Some(old), None]),
            );
            key.clone_into(&mut self.key);
            if *side == 0 { self.old = Some(row) } else { pairs.push([self.old.take(), Some(row)]) }
        }
        Ok(Some(pairs).filter(|pairs| !pairs.is_empty()))
    }
}

#[expect(clippy::ptr_arg, reason = "it is the batch's type")]
fn produce(pairs: &Vec<Pair>, emit: Emit<'_>) -> Result<()> {
    pairs.iter().try_for_each(|[old, new]| {
        let kind = if old.is_none() {
            Kind::Insert
        } else if new.is_none() {
            Kind::Delete
        } else {
            Kind::Update
        };
        emit(&[Some(kind.name().as_bytes()), old.as_deref(), new.as_deref()], &|_, cause| {
            refuse_value(cause, "row")
        })
    })
}
