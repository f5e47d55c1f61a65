//! Values in TOAST, which may have been vacuumed away since.
//!
//! They are looked for in the order of the cost:
//! 1. Among the chunks that the chosen transactions themselves wrote or deleted.
//! 2. In the TOAST table as it is now, through its index.
//! 3. In every page that the files or the WAL have of that table.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_access::{Course, ToastReader, chunk_in};
use pgsluice_base::{Error, ErrorInternals, Result, Scratch};
use pgsluice_catalog::Catalog;
use pgsluice_format::heap::packed_fields;
use pgsluice_format::page::Page;
use pgsluice_format::relation::Locator;
use pgsluice_format::varlena::ToastPointer;
use pgsluice_format::{Oid, PageBytes, compression};
use pgsluice_io::TryOnce;
use pgsluice_redo::Replay;
use pgsluice_redo::tuples::{Touch, Tuple, TupleSink, Wanted};
use pgsluice_storage::Storage;

use super::dead::visit_pages;
use super::spool::ToastValue;

const BUFFER_BYTES: usize = 1 << 20;

/// Where a chunk is in scratch. The fields' order is that of a search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Kept {
    value: Oid,
    number: u32,
    offset: u64,
    len: u32,
}

struct Table {
    files: BTreeSet<Locator>,
    /// Sorted.
    wanted: Vec<Oid>,
    logged: Vec<Kept>,
    remembered: TryOnce<Vec<Kept>>,
}

pub(super) struct Chunks {
    storage: Arc<Storage>,
    catalog: Option<Arc<Catalog>>,
    replays: Vec<Arc<Replay>>,
    tables: HashMap<Oid, Table>,
}

struct Keeper<'a> {
    scratch: &'a Scratch,
    is_wanted: &'a (dyn Fn(Oid) -> bool + Sync),
    kept: Vec<Kept>,
    buffer: Vec<u8>,
    /// The first that is in the buffer.
    unwritten: usize,
}

impl<'a> Keeper<'a> {
    fn new(storage: &'a Storage, is_wanted: &'a (dyn Fn(Oid) -> bool + Sync)) -> Self {
        let scratch = &storage.root.workspace().scratch;
        Self { scratch, is_wanted, kept: Vec::new(), buffer: Vec::new(), unwritten: 0 }
    }

    /// A chunk that is lost or malformed shows when its value is fetched.
    fn keep(&mut self, tuple: Tuple<'_>) -> Result<()> {
        let chunk = packed_fields(tuple.packed).and_then(chunk_in).ok();
        if let Some((value, number, bytes)) = chunk.filter(|chunk| (self.is_wanted)(chunk.0)) {
            self.kept.push(Kept {
                value,
                number,
                offset: self.buffer.len() as u64,
                len: bytes.len() as u32,
            });
            self.buffer.extend_from_slice(bytes);
        }
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            let start = self.scratch.allocate(self.buffer.len() as u64);
            self.scratch.write_at(&std::mem::take(&mut self.buffer), start)?;
            self.kept[self.unwritten..].iter_mut().for_each(|kept| kept.offset += start);
            self.unwritten = self.kept.len();
        }
        Ok(())
    }
}

impl TupleSink for Keeper<'_> {
    fn take(&mut self, _: &Touch, tuple: Option<Tuple<'_>>) -> Result<()> {
        tuple.map_or(Ok(()), |tuple| self.keep(tuple))
    }
}

fn index<'a>(keepers: impl IntoIterator<Item = Keeper<'a>>, all: &mut Vec<Kept>) -> Result<()> {
    for mut keeper in keepers {
        keeper.flush()?;
        all.append(&mut keeper.kept);
    }
    all.sort_unstable();
    all.dedup_by_key(|kept| (kept.value, kept.number));
    Ok(())
}

impl Chunks {
    pub(super) fn new(
        storage: &Arc<Storage>,
        catalog: Option<Arc<Catalog>>,
        replays: &[Arc<Replay>],
        mut wanted: Vec<ToastValue>,
        files_of: impl Fn(Oid) -> BTreeSet<Locator>,
    ) -> Self {
        wanted.sort_unstable();
        wanted.dedup();
        let table = |values: &[ToastValue]| {
            let (oid, wanted) = (values[0].0, values.iter().map(|it| it.1).collect());
            (
                oid,
                Table {
                    files: files_of(oid),
                    wanted,
                    logged: Vec::new(),
                    remembered: TryOnce::default(),
                },
            )
        };
        let tables = wanted.chunk_by(|a, b| a.0 == b.0).map(table).collect();
        Self { storage: storage.clone(), catalog, replays: replays.to_vec(), tables }
    }

    pub(super) fn take_logged(&mut self, transactions: Wanted<'_>) -> Result<()> {
        for Table { files, wanted, logged, .. } in self.tables.values_mut() {
            let is_wanted = |value: Oid| wanted.binary_search(&value).is_ok();
            for (file, replay) in
                files.iter().flat_map(|file| self.replays.iter().map(move |it| (file, it)))
            {
                let new_keeper = || Keeper::new(&self.storage, &is_wanted);
                index(
                    replay.tuple_changes((*file, &*self.storage), transactions, new_keeper)?,
                    logged,
                )?;
            }
        }
        Ok(())
    }

    fn remember(&self, table: &Table) -> Result<Vec<Kept>> {
        let is_wanted = |value: Oid| table.wanted.binary_search(&value).is_ok();
        let state = Mutex::new((Keeper::new(&self.storage, &is_wanted), Ok(())));
        let visit = |_: u32, page: &PageBytes| {
            let (keeper, outcome) = &mut *state.lock();
            if outcome.is_ok() {
                *outcome =
                    Page::new(page).heap_tuples().try_for_each(|(_, it)| keeper.keep(it.into()));
            }
        };
        for file in &table.files {
            self.replays
                .iter()
                .try_for_each(|it| it.visit_versions(*file, &*self.storage, &visit))?;
            if self.replays.is_empty() {
                visit_pages(&self.storage, *file, |page| {
                    page.iter().for_each(|it| visit(it.0, it.1));
                    Ok(())
                })?;
            }
        }
        let ((keeper, outcome), mut all) = (state.into_inner(), Vec::new());
        outcome.and_then(|()| index([keeper], &mut all)).map(|()| all)
    }

    /// False unless they have all of it.
    fn assemble(&self, all: &[Kept], pointer: ToastPointer, out: &mut Vec<u8>) -> Result<bool> {
        let rest = &all[all.partition_point(|kept| kept.value < pointer.value)..];
        let chunks = &rest[..rest.partition_point(|kept| kept.value == pointer.value)];
        if !chunks.iter().map(|kept| kept.number).eq(0..chunks.len() as u32)
            || chunks.iter().map(|kept| kept.len as usize).sum::<usize>() != pointer.stored_bytes
        {
            return Ok(false);
        }
        let (mut stored, mut at) = (vec![0; pointer.stored_bytes], 0);
        for run in chunks.chunk_by(|a, b| a.offset + u64::from(a.len) == b.offset) {
            let len: usize = run.iter().map(|kept| kept.len as usize).sum();
            self.storage
                .root
                .workspace()
                .scratch
                .read_exact_at(&mut stored[at..at + len], run[0].offset)?;
            at += len;
        }
        match pointer.is_compressed() {
            true => compression::decompress(&stored, out).map_err(Error::damaged)?,
            false => *out = stored,
        }
        Ok(out.len() == pointer.raw_bytes)
    }

    pub(super) fn fetcher(&self) -> Fetcher<'_> {
        Fetcher { chunks: self, live: None }
    }
}

pub(super) struct Fetcher<'a> {
    chunks: &'a Chunks,
    /// Of the last TOAST table.
    live: Option<(Oid, Option<ToastReader>)>,
}

impl Fetcher<'_> {
    /// `out` is empty.
    pub(super) fn fetch(&mut self, pointer: ToastPointer, out: &mut Vec<u8>) -> Result<()> {
        let chunks = self.chunks;
        if let Some(table) = chunks.tables.get(&pointer.relation) {
            if chunks.assemble(&table.logged, pointer, out)? {
                return Ok(());
            }
            out.clear();
            match self.fetch_live(pointer, out) {
                Err(error) if error.is_loss() => out.clear(),
                other => return other,
            }
            if chunks.assemble(
                table.remembered.get_or_make(|| chunks.remember(table))?,
                pointer,
                out,
            )? {
                return Ok(());
            }
        }
        Err(Error::damaged(format_args!("vacuum has removed TOAST value {}", pointer.value)))
    }

    fn fetch_live(&mut self, pointer: ToastPointer, out: &mut Vec<u8>) -> Result<()> {
        let Chunks { storage, catalog, .. } = self.chunks;
        if self.live.as_ref().is_none_or(|(oid, _)| *oid != pointer.relation) {
            let (_, reader) = self.live.insert((pointer.relation, None));
            // Without its index, salvage would scan it for each batch.
            let catalog = catalog.as_ref().filter(|_| storage.trusts_indexes);
            if let Some(toast) = catalog.map(|it| it.toast(pointer.relation)).transpose()?.flatten()
            {
                let mut pins = storage.pool.reserve(ToastReader::PINS)?;
                *reader = Some(ToastReader::new(storage, &toast, &Course::default(), &mut pins));
            }
        }
        match &mut self.live {
            Some((_, Some(reader))) => reader.fetch(pointer, out),
            _ => Err(Error::damaged("the TOAST table is gone")),
        }
    }
}
