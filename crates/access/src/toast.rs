//! Values that are stored out of line, as rows of (value, chunk number, bytes) in a TOAST table.
//!
//! Values are announced ahead of their use. The stream's producer looks each up in the TOAST
//! table's B-tree and names the pages of its chunks, so reads run ahead across many rows.

mod directory;

use std::collections::VecDeque;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::btree::IndexTuple;
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::{LineState, Page};
use pgsluice_format::tuple::{Fields, Storage};
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_format::{BlockNumber, Malformed, Oid, Tid, compression, read_at};
use pgsluice_pool::{FileId, PageReader, PinHolder, ReadStream, Reservation, Stats};
use pgsluice_storage::RelationFile;

pub use self::directory::Directory;
use super::Course;
use crate::btree::partition_point;
use crate::{Tree, Walk};

/// Four full chunks fill a page.
const CHUNKS_PER_VISIT: usize = 4;

#[derive(Clone)]
pub struct Toast {
    pub oid: Oid,
    pub chunks: Arc<RelationFile>,
    pub finder: Finder,
}

/// How the chunks of a value are found.
#[derive(Clone)]
pub enum Finder {
    Index(Arc<RelationFile>),
    Directory(Arc<Directory>),
}

/// The chunks that one value has on one page.
struct Visit {
    /// Counts the values announced.
    ticket: u64,
    offsets: [u16; CHUNKS_PER_VISIT],
    count: usize,
}

enum Way {
    Tree(Tree),
    Directory(Arc<Directory>),
}

struct Lookups {
    search: Way,
    reader: PageReader,
    chunk_file: FileId,
    announced: VecDeque<(u64, Oid)>,
    /// The value being looked up, with the chunks that its current leaf names and the leaf after.
    current: (u64, Oid),
    chunks: VecDeque<Tid>,
    next_leaf: Option<(BlockNumber, Walk)>,
    /// Kept until the value that it belongs to is fetched.
    failures: VecDeque<(u64, Error)>,
}

impl Iterator for Lookups {
    type Item = (FileId, u32, Visit);

    fn next(&mut self) -> Option<Self::Item> {
        while self.chunks.is_empty() {
            if self.next_leaf.is_none() {
                self.current = self.announced.pop_front()?;
            }
            if let Err(error) = self.read_leaf() {
                self.failures.push_back((self.current.0, error));
            }
        }
        let block = self.chunks[0].block;
        let mut visit = Visit { ticket: self.current.0, offsets: [0; _], count: 0 };
        while let Some(tid) =
            self.chunks.pop_front_if(|tid| tid.block == block && visit.count < CHUNKS_PER_VISIT)
        {
            visit.offsets[visit.count] = tid.offset;
            visit.count += 1;
        }
        Some((self.chunk_file, block.0, visit))
    }
}

impl Lookups {
    fn read_leaf(&mut self) -> Result<()> {
        let wanted = self.current.1;
        let tree = match &mut self.search {
            Way::Tree(tree) => tree,
            Way::Directory(directory) => {
                self.chunks.extend(directory.chunks(wanted));
                return Ok(());
            }
        };
        let value_of =
            |tuple: IndexTuple<'_>| read_at::<Oid>(tuple.fields(2)?.data, 0, "an index tuple");
        let is_before = |tuple: IndexTuple<'_>| Ok(value_of(tuple)? < wanted);
        let (block, mut walk) = match self.next_leaf.take() {
            Some(next) => next,
            None => match tree.descend(&mut self.reader, 0, is_before)? {
                Some(first) => (first, Walk::default()),
                None => return Ok(()),
            },
        };
        let node = tree.step(&mut self.reader, block, 0, &mut walk)?;
        let mut collect = || {
            for offset in partition_point(&node, node.offsets(), is_before)?..node.offsets().end {
                let tuple = node.tuple(offset)?;
                if value_of(tuple)? != wanted {
                    return Ok(false);
                }
                self.chunks.extend(tuple.rows()?.filter(|_| !node.is_killed(offset)));
            }
            Ok(node.is_ignored()
                || node.high_key()?.map(value_of).transpose()?.is_some_and(|high| high <= wanted))
        };
        if collect().map_err(|error: Malformed| tree.file.damage(block, error))? {
            self.next_leaf = node.right.map(|right| (right, walk));
        }
        Ok(())
    }
}

pub struct ToastReader {
    oid: Oid,
    chunk_file: Arc<RelationFile>,
    chunk_bytes: usize,
    stream: ReadStream<Lookups, Visit>,
    expected: VecDeque<(u64, Oid)>,
    tickets: u64,
    compressed: Vec<u8>,
}

impl ToastReader {
    pub const PINS: usize = 2;

    pub fn new(
        storage: &pgsluice_storage::Storage,
        toast: &Toast,
        course: &Course,
        pins: &mut Reservation,
    ) -> Self {
        let lookups = Lookups {
            search: match &toast.finder {
                Finder::Index(index) => Way::Tree(Tree::new(index.clone())),
                Finder::Directory(directory) => Way::Directory(directory.clone()),
            },
            reader: pins.reader(),
            chunk_file: toast.chunks.id(),
            announced: VecDeque::new(),
            current: (0, Oid(0)),
            chunks: VecDeque::new(),
            next_leaf: None,
            failures: VecDeque::new(),
        };
        Self {
            oid: toast.oid,
            chunk_file: toast.chunks.clone(),
            chunk_bytes: storage.control.toast_chunk_bytes as usize,
            stream: pins.stream(lookups, course.sweep(storage, &toast.chunks)),
            expected: VecDeque::new(),
            tickets: 0,
            compressed: Vec::new(),
        }
    }

    /// Values must be fetched in the order of their announcement. Any may be passed over.
    pub(crate) fn announce(&mut self, value: Oid) -> u64 {
        self.tickets += 1;
        self.expected.push_back((self.tickets, value));
        self.stream.producer_mut().announced.push_back((self.tickets, value));
        self.stream.resume();
        self.tickets
    }

    pub(crate) fn forget_announcements(&mut self) {
        let lookups = self.stream.producer_mut();
        lookups.announced.clear();
        lookups.chunks.clear();
        lookups.failures.clear();
        lookups.next_leaf = None;
        self.expected.clear();
        self.stream.reset();
    }

    /// Appends the value, decompressed, to `out`.
    pub fn fetch(&mut self, pointer: ToastPointer, out: &mut Vec<u8>) -> Result<()> {
        if pointer.relation != self.oid {
            return Err(Error::damaged("it points into another table"));
        }
        let start = out.len();
        let fetched = if pointer.is_compressed() {
            let mut compressed = std::mem::take(&mut self.compressed);
            let fetched = self.append_chunks(pointer, &mut compressed);
            let fetched = fetched
                .and_then(|()| compression::decompress(&compressed, out).map_err(Error::damaged));
            compressed.clear();
            compressed.shrink_to(1 << 20);
            self.compressed = compressed;
            fetched
        } else {
            self.append_chunks(pointer, out)
        };
        // After a failure the stream may stand inside a later value. Those are then looked up anew.
        fetched.inspect_err(|_| self.forget_announcements())?;
        Malformed::unless(out.len() - start == pointer.raw_bytes, "its size")
            .map_err(Error::damaged)
    }

    fn append_chunks(&mut self, pointer: ToastPointer, out: &mut Vec<u8>) -> Result<()> {
        let expected = std::iter::from_fn(|| self.expected.pop_front())
            .find(|(_, value)| *value == pointer.value);
        let ticket = expected.map_or_else(|| self.announce(pointer.value), |(ticket, _)| ticket);
        let (start, end) = (out.len(), out.len() + pointer.stored_bytes);
        while out.len() < end {
            let Some((page, visit)) =
                self.stream.next_page()?.filter(|(_, visit)| visit.ticket <= ticket)
            else {
                let failure = self
                    .stream
                    .producer_mut()
                    .failures
                    .drain(..)
                    .find(|(failed, _)| *failed == ticket);
                let number = (out.len() - start) / self.chunk_bytes;
                return Err(failure.map_or_else(
                    || Error::damaged(format_args!("chunk {number} is missing")),
                    |(_, e)| e,
                ));
            };
            for offset in visit.offsets[..visit.count].iter().filter(|_| visit.ticket == ticket) {
                let damage =
                    |error: Malformed| self.chunk_file.damage(BlockNumber(page.block()), error);
                let Some((value, number, bytes)) =
                    chunk(Page::new(page.bytes()), *offset).map_err(damage)?
                else {
                    continue;
                };
                let is_next = value == pointer.value
                    && number as usize * self.chunk_bytes == out.len() - start;
                Malformed::unless(
                    is_next && bytes.len() == self.chunk_bytes.min(end - out.len()),
                    "a chunk",
                )
                .map_err(damage)?;
                out.extend_from_slice(bytes);
            }
        }
        Ok(())
    }

    pub(crate) fn visit_holders(&mut self, visit: &mut impl FnMut(&mut dyn PinHolder)) {
        visit(&mut self.stream);
        visit(&mut self.stream.producer_mut().reader);
    }

    pub(crate) fn release_look_ahead(&mut self) {
        self.stream.release_look_ahead();
    }

    pub(crate) fn add_stats(&self, stats: &mut Stats) {
        *stats += &self.stream.stats();
        *stats += &self.stream.producer().reader.stats();
    }
}

/// The value that a chunk belongs to, its number there, and its bytes.
type Chunk<'a> = (Oid, u32, &'a [u8]);

/// The row that points here is visible, and so its chunks are; they need no check of their own.
fn chunk(page: Page<'_>, offset: u16) -> Result<Option<Chunk<'_>>, Malformed> {
    let line = page.line(offset).filter(|line| line.state() == LineState::Normal);
    line.map(|line| chunk_of(HeapTuple::new(page.item(line)?)?)).transpose()
}

pub(crate) fn chunk_of(tuple: HeapTuple<'_>) -> Result<Chunk<'_>, Malformed> {
    chunk_in(tuple.fields()?)
}

pub fn chunk_in(Fields { data, .. }: Fields<'_>) -> Result<Chunk<'_>, Malformed> {
    const WHAT: &str = "a chunk";
    let (form, bytes) = Storage::varlena(4).locate(data, &mut 8)?;
    Malformed::unless(form == Form::Plain, WHAT)?;
    Ok((read_at(data, 0, WHAT)?, read_at(data, 4, WHAT)?, &data[bytes]))
}
