//! Tuples on their way through the sort.

use pgsluice_base::Result;
use pgsluice_base::sort::Feeder;
use pgsluice_format::heap::infomask;
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_format::{Lsn, Oid, Tid, Xid};
use pgsluice_redo::tuples::{Role, Touch, Tuple, TupleSink};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::files::File;
use super::reader::stored_values;
use super::{Files, Selected, Shape};

/// In the place of a role.
pub(super) const EMPTYING: u8 = u8::MAX;

/// A TOAST table, and a value in it.
pub(super) type ToastValue = (Oid, Oid);

/// Before each tuple. One that is lost has no bytes.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub(super) struct Header {
    /// Or the number of an emptying.
    pub(super) shape: u32,
    pub(super) xmin: u32,
    /// Of the record, or of whoever removed a dead row.
    pub(super) xid: u32,
    pub(super) toast_bytes: u32,
    pub(super) block: u32,
    pub(super) offset: u16,
    pub(super) role: u8,
}

/// The commit's place, the record's position, and the place within the record.
pub(super) type Key = (u32, Lsn, u16);

pub(super) fn commit_of(key: &[u8]) -> u32 {
    u32::from_be_bytes(*key.first_chunk().expect("we wrote it"))
}

pub(super) struct Spool<'a> {
    feeder: Feeder<'a>,
    values: Vec<ToastValue>,
}

impl<'a> Spool<'a> {
    pub(super) fn new(feeder: Feeder<'a>) -> Self {
        Self { feeder, values: Vec::new() }
    }

    pub(super) fn of_changes(
        self,
        selected: &'a Selected,
        files: &'a Files<'a>,
        file: &'a File<'a>,
    ) -> ChangeSpool<'a> {
        ChangeSpool { spool: self, selected, files, file, last: (Xid(0), 0) }
    }

    #[inline]
    fn push(&mut self, (commit, lsn, order): Key, header: Header, packed: &[u8]) -> Result<()> {
        let key = u128::from(commit) << 96 | u128::from(lsn.0) << 32 | u128::from(order);
        self.feeder.push(&key.to_be_bytes(), &[header.as_bytes(), packed])
    }

    pub(super) fn add_emptying(&mut self, commit: u32, lsn: Lsn, number: u32) -> Result<()> {
        self.push(
            (commit, lsn, 0),
            Header { shape: number, role: EMPTYING, ..Header::default() },
            &[],
        )
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        key: Key,
        (number, shape): (u32, &Shape),
        (role, xid, tid): (Role, Xid, Tid),
        tuple: Option<Tuple<'_>>,
    ) -> Result<()> {
        let Tuple { xmin, packed } = tuple.unwrap_or(Tuple { xmin: Xid(0), packed: &[] });
        let mut toast_bytes = 0u32;
        if packed.get(2).is_some_and(|low| u16::from(*low) & infomask::HAS_EXTERNAL != 0) {
            // The reader meets any fault again, and reports it.
            let _ = stored_values(shape, packed, |_, value| {
                if let Some((Form::External, Ok(pointer))) =
                    value.map(|(form, it)| (form, ToastPointer::parse(it)))
                {
                    self.values.push((pointer.relation, pointer.value));
                    toast_bytes = toast_bytes.saturating_add(pointer.raw_bytes as u32);
                }
                Ok(())
            });
        }
        let (block, offset, role) = (tid.block.0, tid.offset, role as u8);
        let header =
            Header { shape: number, xmin: xmin.0, xid: xid.0, toast_bytes, block, offset, role };
        self.push(key, header, packed)
    }

    /// Returns the values that its tuples have in TOAST.
    pub(super) fn finish(mut self) -> Result<Vec<ToastValue>> {
        self.values.sort_unstable();
        self.values.dedup();
        self.feeder.flush().map(|()| self.values)
    }
}

pub(super) struct ChangeSpool<'a> {
    spool: Spool<'a>,
    selected: &'a Selected,
    files: &'a Files<'a>,
    file: &'a File<'a>,
    /// The last transaction, with its commit's place.
    last: (Xid, u32),
}

impl ChangeSpool<'_> {
    pub(super) fn finish(self) -> Result<Vec<ToastValue>> {
        self.spool.finish()
    }
}

impl TupleSink for ChangeSpool<'_> {
    #[inline]
    fn take(&mut self, touch: &Touch, tuple: Option<Tuple<'_>>) -> Result<()> {
        let Some((number, shape)) = self.files.shape_at(self.file, touch.lsn)? else {
            return Ok(());
        };
        if self.last.0 != touch.xid {
            self.last = (touch.xid, self.selected.place_of(touch.xid).expect("it is wanted"));
        }
        let key = (self.last.1, touch.lsn, touch.order);
        self.spool.add(key, (*number, shape), (touch.role, touch.xid, touch.tid), tuple)
    }
}
