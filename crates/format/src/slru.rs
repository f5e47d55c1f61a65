//! The files that say what became of transactions: `pg_xact` and `pg_multixact`.

use crate::{Malformed, MultiXactId, PAGE_SIZE, Version, Xid, read_at};

pub const PAGES_PER_SEGMENT: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slru {
    Xact,
    MultiXactOffsets,
    MultiXactMembers,
}

impl Slru {
    pub fn folder(self, version: Version) -> &'static str {
        match self {
            Self::Xact if version == Version::V9_6 => "pg_clog",
            Self::Xact => "pg_xact",
            Self::MultiXactOffsets => "pg_multixact/offsets",
            Self::MultiXactMembers => "pg_multixact/members",
        }
    }

    pub fn segment_path(self, segment: u32, version: Version) -> String {
        format!("{}/{segment:04X}", self.folder(version))
    }
}

/// Two bits for each transaction.
pub mod xact {
    use super::*;

    pub const XIDS_PER_PAGE: u32 = PAGE_SIZE as u32 * 4;
    const COMMITTED: u8 = 1;

    #[inline]
    pub fn page_of(xid: Xid) -> u32 {
        xid.0 / XIDS_PER_PAGE
    }

    /// Anything else is aborted, prepared, or was still running when the server stopped.
    #[inline]
    pub fn is_committed(page: &[u8], xid: Xid) -> bool {
        page[(xid.0 % XIDS_PER_PAGE / 4) as usize] >> (xid.0 % 4 * 2) & 3 == COMMITTED
    }

    #[inline]
    pub fn has_ended(page: &[u8], xid: Xid) -> bool {
        page[(xid.0 % XIDS_PER_PAGE / 4) as usize] >> (xid.0 % 4 * 2) & 3 != 0
    }

    /// How many transactions at its start have not ended, give or take three.
    pub fn leading_unfinished(page: &[u8]) -> u32 {
        4 * page.iter().take_while(|byte| **byte == 0).count() as u32
    }

    /// None of its transactions has ended.
    #[inline]
    pub fn is_blank(page: &[u8]) -> bool {
        page == [0; PAGE_SIZE]
    }
}

/// For each multixact, where its members begin. They end where the next one's begin.
pub mod offsets {
    use super::*;

    const PER_PAGE: u32 = PAGE_SIZE as u32 / 4;

    pub fn page_of(multi: MultiXactId) -> u32 {
        multi.0 / PER_PAGE
    }

    pub fn get(page: &[u8], multi: MultiXactId) -> Result<u32, Malformed> {
        read_at(page, (multi.0 % PER_PAGE * 4) as usize, "a page of multixact offsets")
    }

    /// Zero is skipped when the counter wraps.
    pub fn successor(multi: MultiXactId) -> MultiXactId {
        MultiXactId(multi.0.wrapping_add(1).max(1))
    }
}

/// Groups of four members: four bytes of lock modes, then four transactions.
pub mod members {
    use super::*;

    const GROUP_BYTES: usize = 20;
    const PER_PAGE: u32 = (PAGE_SIZE / GROUP_BYTES * 4) as u32;

    pub fn page_of(offset: u32) -> u32 {
        offset / PER_PAGE
    }

    /// The member's transaction, if it updated or deleted the row and did not just lock it.
    pub fn updater(page: &[u8], offset: u32) -> Result<Option<Xid>, Malformed> {
        let (group, index) = ((offset % PER_PAGE / 4) as usize * GROUP_BYTES, offset as usize % 4);
        let what = "a page of multixact members";
        let xid = read_at(page, group + 4 + 4 * index, what)?;
        Ok(is_update(read_at::<u8>(page, group + index, what)?.into()).then_some(xid))
    }

    /// Modes 0 to 3 are the four row locks.
    pub fn is_update(mode: u32) -> bool {
        mode > 3
    }
}
