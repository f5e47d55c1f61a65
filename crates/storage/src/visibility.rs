//! Which tuples exist. Nothing is running, so a transaction has either committed or never will.

mod chain;
mod hints;
mod salvage;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use chain::visible_version;
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::control::Checkpoint;
use pgsluice_format::heap::{Creation, HeapTuple, Removal};
use pgsluice_format::slru::{PAGES_PER_SEGMENT, Slru, members, offsets, xact};
use pgsluice_format::{MultiXactId, Xid};
use pgsluice_pool::{FileId, PageReader};

use crate::storage::Storage;

/// Far more than there can be backends to lock one row.
const MAX_MULTIXACT_MEMBERS: u32 = 1 << 22;

/// One scan's way to `pg_xact` and `pg_multixact`.
pub struct Transactions {
    storage: Arc<Storage>,
    pub reader: PageReader,
    last_segment: Option<(Slru, u32, FileId)>,
    /// Neighbouring tuples mostly come from one transaction.
    last_verdict: (Xid, bool),
    /// The last page of `pg_xact` that was all zeros, and why it should not be.
    last_zero_page: Option<(u32, Option<Error>)>,
    next_xid: Xid,
    has_met_future: AtomicBool,
}

impl Transactions {
    pub fn new(storage: Arc<Storage>, reader: PageReader) -> Self {
        let replay = storage.replay.as_ref();
        Self {
            next_xid: replay.map_or(storage.control.checkpoint.next_xid, |it| it.next_xid()),
            storage,
            reader,
            last_segment: None,
            last_verdict: (Xid(0), false),
            last_zero_page: None,
            has_met_future: AtomicBool::new(false),
        }
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    #[inline]
    pub fn is_visible(&mut self, tuple: HeapTuple<'_>) -> Result<bool> {
        Ok(self.was_created(tuple)? && self.remover(tuple)?.is_none())
    }

    #[inline]
    pub fn was_created(&mut self, tuple: HeapTuple<'_>) -> Result<bool> {
        match tuple.creation() {
            Creation::Committed if tuple.xmin().precedes(self.next_xid) || tuple.is_frozen() => {
                Ok(true)
            }
            Creation::Committed => self.refuse_future(tuple.xmin()).map(|()| true),
            Creation::Aborted => {
                Ok(self.storage.is_salvaging() && self.doubts_abort(tuple.xmin())?)
            }
            Creation::IfCommitted(xid) => self.is_committed(xid),
            Creation::UnlessCommitted(xid) => Ok(!self.is_committed(xid)?),
        }
    }

    /// The committed transaction that deleted or updated the tuple.
    #[inline]
    pub fn remover(&mut self, tuple: HeapTuple<'_>) -> Result<Option<Xid>> {
        let xid = match tuple.removal() {
            Removal::Never => return Ok(None),
            Removal::Committed => {
                let xid = Xid(tuple.raw_xmax());
                return self.refuse_future(xid).map(|()| Some(xid));
            }
            Removal::IfCommitted(xid) => xid,
            Removal::IfUpdaterCommitted(multi) => self.updater(multi)?,
        };
        Ok(self.is_committed(xid)?.then_some(xid))
    }

    /// Vacuum freezes a row before its transactions are 2^31 old, so none that is past looks future.
    #[inline]
    fn refuse_future(&self, xid: Xid) -> Result<()> {
        if self.is_future(xid) {
            self.meet_future("transaction", xid.0, self.next_xid.0)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn is_future(&self, xid: Xid) -> bool {
        !xid.precedes(self.next_xid) && xid.is_normal() && !self.storage.is_unsettled
    }

    /// For one that is not in the WAL.
    fn refuse_future_multi(&self, multi: MultiXactId) -> Result<()> {
        let next = self.checkpoint().next_multi;
        if (multi.0.wrapping_sub(next.0) as i32) < 0 || self.storage.is_unsettled {
            return Ok(());
        }
        self.meet_future("multixact", multi.0, next.0)
    }

    /// As of which the stored logs are whole.
    fn checkpoint(&self) -> Checkpoint {
        let replay = self.storage.replay.as_ref();
        replay.map_or(self.storage.control.checkpoint, |replay| replay.checkpoint())
    }

    #[inline]
    pub fn is_committed(&mut self, xid: Xid) -> Result<bool> {
        if self.last_verdict.0 != xid {
            self.last_verdict = (xid, self.look_up(xid)?);
        }
        Ok(self.last_verdict.1)
    }

    fn look_up(&mut self, xid: Xid) -> Result<bool> {
        if !xid.is_normal() {
            return Ok(xid != Xid(0));
        }
        self.refuse_future(xid)?;
        let logged = self.storage.replay.as_ref().and_then(|replay| replay.is_committed(xid));
        if let Some(is_committed) = logged.filter(|_| xid.precedes(self.next_xid)) {
            return Ok(is_committed);
        }
        let stored = if self.storage.is_salvaging() {
            self.salvaged_verdict(xid)
        } else {
            self.stored_verdict(xid)
        };
        if self.storage.ledger.is_some() {
            let consequence = "its transactions are taken as committed where the rows do not say";
            return Ok(self.storage.salvage(stored, consequence)?.unwrap_or(true));
        }
        if self.storage.is_unsettled {
            return Ok(stored.unwrap_or(false));
        }
        stored.map_err(|error| error.within(format_args!("transaction {xid}")))
    }

    fn stored_verdict(&mut self, xid: Xid) -> Result<bool> {
        let page = self.page(Slru::Xact, xact::page_of(xid))?;
        if xact::is_committed(page, xid) {
            return Ok(true);
        }
        if xact::is_blank(page) && !self.storage.is_unsettled {
            self.check_zero_page(xact::page_of(xid))?;
        }
        Ok(false)
    }

    fn updater(&mut self, multi: MultiXactId) -> Result<Xid> {
        if let Some(updater) = self.storage.replay.as_ref().and_then(|it| it.updater(multi)) {
            return Ok(updater);
        }
        self.refuse_future_multi(multi)?;
        self.stored_updater(multi).map_err(|error| error.within(format_args!("multixact {multi}")))
    }

    fn stored_updater(&mut self, multi: MultiXactId) -> Result<Xid> {
        let checkpoint = self.checkpoint();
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
