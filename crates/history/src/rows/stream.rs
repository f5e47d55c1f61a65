//! Joins the sorted tuples into changes.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_base::sort::Sorted;
use pgsluice_base::{ProgressInternals, Result};
use pgsluice_format::{Tid, Xid};
use pgsluice_redo::tuples::Role;
use pgsluice_storage::OpenOptionsInternals;
use zerocopy::FromBytes;

use super::spool::{EMPTYING, Header, commit_of};
use super::{Emptying, Shape, Source, Version};
use crate::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Insert,
    Update,
    Delete,
    Truncate,
    Drop,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["insert", "update", "delete", "truncate", "drop"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct RowChange<'a> {
    /// Its place in [`Source::commits`].
    pub commit: usize,
    /// Among those of its transaction, from 1.
    pub step: u64,
    pub kind: Kind,
    pub table: &'a str,
    pub old: Option<Version<'a>>,
    pub new: Option<Version<'a>>,
    pub emptying: Option<&'a Emptying>,
}

#[derive(Clone)]
struct Half {
    header: Header,
    bytes: Range<usize>,
}

struct Entry {
    commit: u32,
    step: u64,
    halves: [Option<Half>; 2],
}

/// Some changes, which any thread can read.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn get<'a>(&'a self, source: &'a Source, index: usize) -> RowChange<'a> {
        let Entry { commit, step, halves } = &self.entries[index];
        let (commit, step) = (*commit as usize, *step);
        if let [Some(Half { header: Header { role: EMPTYING, shape, .. }, .. }), _] = *halves {
            let it = &source.emptyings[shape as usize];
            return RowChange {
                commit,
                step,
                kind: it.kind,
                table: &it.name,
                old: None,
                new: None,
                emptying: Some(it),
            };
        }
        let [old, new] = halves.each_ref().map(|half| {
            half.as_ref().map(|Half { header, bytes }| Version {
                shape: &source.shapes[header.shape as usize],
                shape_number: header.shape as usize,
                tid: Tid::new(header.block, header.offset),
                xmin: Xid(header.xmin),
                xid: Xid(header.xid),
                packed: &self.bytes[bytes.clone()],
            })
        });
        let (kind, table) = match (old, new) {
            (Some(old), Some(new)) if old.shape.table != new.shape.table => {
                (Kind::Update, old.shape.common_ancestor(new.shape).unwrap_or(&old.shape.name))
            }
            (Some(old), Some(_)) => (Kind::Update, &*old.shape.name),
            (Some(old), None) => (Kind::Delete, &*old.shape.name),
            (None, new) => (Kind::Insert, &*new.expect("it has a half").shape.name),
        };
        RowChange { commit, step, kind, table, old, new, emptying: None }
    }
}

pub struct RowChanges {
    pub source: Arc<Source>,
    sorted: Sorted,
    /// The last commit that was given, and how many changes of it.
    last: (u32, u64),
    /// Rows that left their partitions, and have not arrived. A trigger may move others meanwhile.
    moving: Vec<(Header, Vec<u8>)>,
}

impl RowChanges {
    pub(super) fn new(source: Source, sorted: Sorted) -> Self {
        Self { source: source.into(), sorted, last: (u32::MAX, 0), moving: Vec::new() }
    }

    /// Of about this size, with what it has in TOAST.
    pub fn next_batch(&mut self, bytes: usize) -> Result<Option<Batch>> {
        self.source.storage.options.job().check()?;
        let (mut batch, mut size, mut replaced) = (Batch::default(), 0, None);
        batch.bytes.reserve(bytes.min(2 << 20));
        while size < bytes || replaced.is_some() {
            let Some((key, value)) = self.sorted.advance()? else {
                self.end_moves(&mut batch, |_| true);
                break;
            };
            let (commit, (header, packed)) =
                (commit_of(key), Header::read_from_prefix(value).expect("we wrote it"));
            size += value.len() + header.toast_bytes as usize;
            batch.bytes.extend_from_slice(packed);
            let half = Half { header, bytes: batch.bytes.len() - packed.len()..batch.bytes.len() };
            if commit != self.last.0 {
                self.end_moves(&mut batch, |_| true);
                self.last = (commit, 0);
            }
            match Role::ALL.get(usize::from(header.role)) {
                Some(Role::Replaced) => replaced = Some(half),
                Some(Role::Replacing) => self.add(&mut batch, [replaced.take(), Some(half)]),
                Some(Role::Inserted) => {
                    let old = self.departure(&mut batch, header);
                    self.add(&mut batch, [old, Some(half)]);
                }
                Some(Role::MovedAway) => {
                    // A trigger dropped the last one on its way, or it went to a foreign table.
                    let own = self.source.shapes[header.shape as usize].clone();
                    self.end_moves(&mut batch, |other| other.common_ancestor(&own).is_some());
                    self.moving.push((header, batch.bytes[half.bytes].to_vec()));
                }
                _ => self.add(&mut batch, [Some(half), None]),
            }
        }
        Ok((size > 0 || !batch.is_empty()).then_some(batch))
    }

    #[inline]
    fn add(&mut self, batch: &mut Batch, halves: [Option<Half>; 2]) {
        let is_wanted = |Half { header, .. }: &Half| {
            header.role == EMPTYING || self.source.shapes[header.shape as usize].is_wanted
        };
        if halves.iter().flatten().any(is_wanted) {
            self.last.1 += 1;
            batch.entries.push(Entry { commit: self.last.0, step: self.last.1, halves });
        }
    }

    fn take_moving(
        &mut self,
        batch: &mut Batch,
        is_meant: impl Fn(&Shape) -> bool,
    ) -> Option<Half> {
        let place = self
            .moving
            .iter()
            .rposition(|it| is_meant(&self.source.shapes[it.0.shape as usize]))?;
        let (header, bytes) = self.moving.remove(place);
        batch.bytes.extend_from_slice(&bytes);
        Some(Half { header, bytes: batch.bytes.len() - bytes.len()..batch.bytes.len() })
    }

    #[inline]
    fn departure(&mut self, batch: &mut Batch, arrival: Header) -> Option<Half> {
        if self.moving.is_empty() {
            return None;
        }
        let to = self.source.shapes[arrival.shape as usize].clone();
        self.take_moving(batch, |from| {
            from.table != to.table && from.common_ancestor(&to).is_some()
        })
    }

    fn end_moves(&mut self, batch: &mut Batch, is_meant: impl Fn(&Shape) -> bool) {
        while let Some(half) = self.take_moving(batch, &is_meant) {
            self.add(batch, [Some(half), None]);
        }
    }

    /// Call it when all is read.
    pub fn finish(self, rows: u64) -> Result<Outcome> {
        self.source.storage.check_unchanged()?;
        Ok(Outcome { rows, ..std::mem::take(&mut *self.source.outcome.lock()) })
    }
}
