//! Which tuples exist. Nothing is running, so a transaction has either committed or never will.

use std::sync::Arc;

use pgsluice_format::heap::{Creation, HeapTuple, Removal};
use pgsluice_format::slru::{PAGES_PER_SEGMENT, Slru, members, offsets, xact};
use pgsluice_format::{MultiXactId, Xid};
use pgsluice_pool::{FileId, PageReader};

use crate::storage::Storage;
use crate::{Error, Result};

/// Far more than there can be backends to lock one row.
const MAX_MULTIXACT_MEMBERS: u32 = 1 << 22;

/// One scan's way to `pg_xact` and `pg_multixact`.
pub(crate) struct Transactions {
    storage: Arc<Storage>,
    pub(crate) reader: PageReader,
    last_segment: Option<(Slru, u32, FileId)>,
    /// Neighbouring tuples mostly come from one transaction.
    last_verdict: (Xid, bool),
}

impl Transactions {
    pub(crate) fn new(storage: Arc<Storage>, reader: PageReader) -> Self {
        Self { storage, reader, last_segment: None, last_verdict: (Xid(0), false) }
    }

    #[inline]
    pub(crate) fn is_visible(&mut self, tuple: HeapTuple<'_>) -> Result<bool> {
        Ok(self.was_created(tuple)? && self.remover(tuple)?.is_none())
    }

    #[inline]
    pub(crate) fn was_created(&mut self, tuple: HeapTuple<'_>) -> Result<bool> {
        match tuple.creation() {
            Creation::Committed => Ok(true),
            Creation::Aborted => Ok(false),
            Creation::IfCommitted(xid) => self.is_committed(xid),
            Creation::UnlessCommitted(xid) => Ok(!self.is_committed(xid)?),
        }
    }

    /// The committed transaction that deleted or updated the tuple.
    #[inline]
    pub(crate) fn remover(&mut self, tuple: HeapTuple<'_>) -> Result<Option<Xid>> {
        let xid = match tuple.removal() {
            Removal::Never => return Ok(None),
            Removal::Committed => return Ok(Some(Xid(tuple.raw_xmax()))),
            Removal::IfCommitted(xid) => xid,
            Removal::IfUpdaterCommitted(multi) => self.updater(multi)?,
        };
        Ok(self.is_committed(xid)?.then_some(xid))
    }

    #[inline]
    fn is_committed(&mut self, xid: Xid) -> Result<bool> {
        if self.last_verdict.0 != xid {
            self.last_verdict = (xid, self.look_up(xid)?);
        }
        Ok(self.last_verdict.1)
    }

    fn look_up(&mut self, xid: Xid) -> Result<bool> {
        if !xid.is_normal() {
            return Ok(xid != Xid(0));
        }
        let replay = self.storage.replay.as_ref();
        let next =
            replay.map_or(self.storage.control.checkpoint.next_xid, |replay| replay.next_xid());
        let logged = replay.and_then(|replay| replay.is_committed(xid));
        if let Some(is_committed) = logged.filter(|_| xid.precedes(next)) {
            return Ok(is_committed);
        }
        if !self.storage.is_unsettled && !xid.precedes(next) {
            return Err(Error::damaged(format_args!(
                "transaction {xid} lies in the future, as the next one is {next}"
            )));
        }
        if self.storage.ledger.is_some() {
            let verdict =
                self.page(Slru::Xact, xact::page_of(xid)).map(|page| xact::is_committed(page, xid));
            let consequence = "its transactions are taken as committed where the rows do not say";
            return Ok(self.storage.salvage(verdict, consequence)?.unwrap_or(true));
        }
        if self.storage.is_unsettled {
            let page = self.page(Slru::Xact, xact::page_of(xid));
            return Ok(page.is_ok_and(|page| xact::is_committed(page, xid)));
        }

        let page = self.page(Slru::Xact, xact::page_of(xid));
        Ok(xact::is_committed(
            page.map_err(|error| error.within(format_args!("transaction {xid}")))?,
            xid,
        ))
    }

    fn updater(&mut self, multi: MultiXactId) -> Result<Xid> {
        self.find_updater(multi).map_err(|error| error.within(format_args!("multixact {multi}")))
    }

    fn find_updater(&mut self, multi: MultiXactId) -> Result<Xid> {
        let replay = self.storage.replay.as_ref();
        if let Some(updater) = replay.and_then(|replay| replay.updater(multi)) {
            return Ok(updater);
        }
        let checkpoint =
            replay.map_or(self.storage.control.checkpoint, |replay| replay.checkpoint());
        let (first, successor) = (self.first_member(multi)?, offsets::successor(multi));
        let is_newest = successor.0 == checkpoint.next_multi.0.max(1);
        let end =
            if is_newest { checkpoint.next_multi_offset } else { self.first_member(successor)? };
        // A crash can leave the successor unwritten. The updater is then simply the first one on.
        let count =
            if end == 0 && !is_newest { MAX_MULTIXACT_MEMBERS } else { end.wrapping_sub(first) };
        if first != 0 && count <= MAX_MULTIXACT_MEMBERS {
            for offset in (0..count).map(|index| first.wrapping_add(index)) {
                let page = self.page(Slru::MultiXactMembers, members::page_of(offset))?;
                if let Some(xid) = members::updater(page, offset).map_err(Error::damaged)? {
                    return Ok(xid);
                }
            }
        }
        Err(Error::damaged("pg_multixact does not have the member that updated the row"))
    }

    fn first_member(&mut self, multi: MultiXactId) -> Result<u32> {
        offsets::get(self.page(Slru::MultiXactOffsets, offsets::page_of(multi))?, multi)
            .map_err(Error::damaged)
    }

    fn page(&mut self, slru: Slru, page: u32) -> Result<&[u8]> {
        let segment = page / PAGES_PER_SEGMENT;
        let file = match self.last_segment {
            Some((last_slru, last_segment, file))
                if (last_slru, last_segment) == (slru, segment) =>
            {
                file
            }
            _ => {
                self.last_segment
                    .insert((slru, segment, self.storage.slru_segment(slru, segment)?.id()))
                    .2
            }
        };
        Ok(self.reader.read(file, page % PAGES_PER_SEGMENT)?)
    }
}
