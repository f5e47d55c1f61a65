//! What a record does apart from changing pages.

use super::{Record, manager};
use crate::control::Checkpoint;
use crate::relation::{Fork, Locator};
use crate::{Lsn, Malformed, MultiXactId, Oid, Reader, Scalar, Version, Xid, slru};

/// A database's folder in a tablespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub tablespace: Oid,
    pub database: Oid,
}

impl From<Locator> for Place {
    fn from(locator: Locator) -> Self {
        Self { tablespace: locator.tablespace, database: locator.database }
    }
}

/// The end of a transaction, prepared or not.
#[derive(Clone, Copy, Debug)]
pub struct Ending<'a> {
    pub is_commit: bool,
    pub xid: Xid,
    /// In microseconds since 2000.
    pub time: i64,
    subtransactions: &'a [u8],
    dropped: &'a [u8],
}

impl<'a> Ending<'a> {
    #[inline]
    pub fn subtransactions(&self) -> impl Iterator<Item = Xid> + use<'a> {
        self.subtransactions.chunks_exact(Xid::SIZE).filter_map(Xid::read)
    }

    /// The relations whose files go with it.
    #[inline]
    pub fn dropped(&self) -> impl Iterator<Item = Locator> + use<'a> {
        self.dropped.chunks_exact(Locator::SIZE).filter_map(Locator::read)
    }

    #[inline(always)]
    pub fn of(
        record: &Record<'_>,
        main: &'a [u8],
        version: Version,
    ) -> Result<Option<Self>, Malformed> {
        let is_commit = match (record.manager(), record.info() & 0x70) {
            (manager::TRANSACTION, 0x00 | 0x30) => true,
            (manager::TRANSACTION, 0x20 | 0x40) => false,
            _ => return Ok(None),
        };
        let mut reader = Reader::new(main, "a transaction's record");
        let time = reader.read()?;
        if record.info() & 0x80 == 0 {
            return Ok(Some(Self {
                is_commit,
                xid: record.xid(),
                time,
                subtransactions: &[],
                dropped: &[],
            }));
        }
        let parts: u32 = reader.read()?;
        reader.take(if parts & 1 != 0 { 8 } else { 0 })?;
        let mut list = |bit: u32, item_bytes: usize| {
            let count = if parts & bit != 0 { reader.read::<u32>()? } else { 0 };
            reader.take(count as usize * item_bytes)
        };
        let (subtransactions, dropped) = (list(1 << 1, Xid::SIZE)?, list(1 << 2, Locator::SIZE)?);
        let _statistics = list(1 << 8, if version >= Version::V18 { 16 } else { 12 })?;
        let _invalidations = list(1 << 3, 16)?;
        let xid = if parts & 1 << 4 != 0 { reader.read()? } else { record.xid() };
        Ok(Some(Self { is_commit, xid, time, subtransactions, dropped }))
    }
}

/// All but the ends of transactions, which are too many to be kept one by one.
#[derive(Clone, Debug)]
pub enum Event {
    Checkpoint(Checkpoint),
    /// Of the backup that began at that position.
    BackupEnd(Lsn),
    /// The server was started with other settings.
    WalLevel {
        is_minimal: bool,
    },
    CreateFork(Locator, Fork),
    Truncate {
        locator: Locator,
        blocks: u32,
        cuts_main: bool,
        cuts_map: bool,
    },
    DropRelation(Locator),
    CreateDatabase {
        place: Place,
        copied_from: Option<Place>,
    },
    DropDatabase {
        places: Vec<Place>,
        by: Xid,
    },
    CreateTablespace(Oid),
    RelationMap(Place, Vec<u8>),
    MultiXact {
        id: MultiXactId,
        updater: Option<Xid>,
        newest: Xid,
    },
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum EventError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("its resource manager, {0}, or its kind, {1:#04x}, is unknown")]
    Unknown(u8, u8),
}

impl Event {
    /// None for a record that changes pages alone, or nothing that is read here.
    #[inline]
    pub fn of(
        record: &Record<'_>,
        main: &[u8],
        version: Version,
    ) -> Result<Option<Self>, EventError> {
        use manager::*;
        match (record.manager(), record.info()) {
            (HEAP | HEAP2, _) | (BTREE, ..=0xE0) | (SEQUENCE, 0) => Ok(None),
            // A prepared transaction matters only once it ends; the rest serves standbys.
            (TRANSACTION, info) if info & 0x70 != 0x70 => Ok(None),
            (HASH | GIN | GIST | SPGIST | BRIN | GENERIC, _) => Ok(None),
            (STANDBY | COMMIT_TIMESTAMP | ORIGIN | LOGICAL_MESSAGE, _) => Ok(None),
            _ => Self::of_rare(record, main, version),
        }
    }

    fn of_rare(
        record: &Record<'_>,
        main: &[u8],
        version: Version,
    ) -> Result<Option<Self>, EventError> {
        use manager::*;
        let (manager, info) = (record.manager(), record.info());
        let reader = &mut Reader::new(main, "the record");
        let place = |reader: &mut Reader<'_>| {
            Ok::<_, Malformed>(Place { database: reader.read()?, tablespace: reader.read()? })
        };
        let drop_database = if version == Version::V14 { 0x10 } else { 0x20 };
        Ok(Some(match (manager, info) {
            (XLOG, 0x00 | 0x10) => Self::Checkpoint(Checkpoint::read(reader)?),
            (XLOG, 0x50) => Self::BackupEnd(reader.read()?),
            (XLOG, 0x60) => {
                Self::WalLevel { is_minimal: crate::read_at::<u32>(main, 20, "the record")? == 0 }
            }
            // Counters, settings, markers and bare page images.
            (XLOG, 0x20..=0xB0 | 0xD0) => return Ok(None),
            (XLOG, 0xE0) if version >= Version::V17 => return Ok(None),
            (STORAGE, 0x10) => {
                let (locator, fork): (Locator, u32) = (reader.read()?, reader.read()?);
                Self::CreateFork(
                    locator,
                    *Fork::ALL.get(fork as usize).ok_or(Malformed::Invalid("a fork"))?,
                )
            }
            (STORAGE, 0x20) => {
                let (blocks, locator, forks): (u32, Locator, u32) =
                    (reader.read()?, reader.read()?, reader.read()?);
                Self::Truncate {
                    locator,
                    blocks,
                    cuts_main: forks & 1 != 0,
                    cuts_map: forks & 2 != 0,
                }
            }
            // A new page of these logs is empty, and a truncated one is never asked for.
            (CLOG, 0x00 | 0x10) | (MULTIXACT, 0x00 | 0x10 | 0x30) => return Ok(None),
            (MULTIXACT, 0x20) => {
                let (id, _offset, count): (MultiXactId, u32, u32) =
                    (reader.read()?, reader.read()?, reader.read()?);
                let (mut updater, mut newest) = (None, Xid(0));
                for _ in 0..count {
                    let (xid, mode): (Xid, u32) = (reader.read()?, reader.read()?);
                    updater = updater.or(slru::members::is_update(mode).then_some(xid));
                    newest = newest.newer(xid);
                }
                Self::MultiXact { id, updater, newest }
            }
            (DATABASE, _) if info == drop_database => {
                let (database, count): (Oid, u32) = (reader.read()?, reader.read()?);
                let places = (0..count)
                    .map(|_| reader.read().map(|tablespace| Place { tablespace, database }));
                Self::DropDatabase { places: places.collect::<Result<_, _>>()?, by: record.xid() }
            }
            (DATABASE, 0x00) => {
                Self::CreateDatabase { place: place(reader)?, copied_from: Some(place(reader)?) }
            }
            (DATABASE, 0x10) => Self::CreateDatabase { place: place(reader)?, copied_from: None },
            (TABLESPACE, 0x00) => Self::CreateTablespace(reader.read()?),
            // Only an empty one can be dropped.
            (TABLESPACE, 0x10) => return Ok(None),
            (RELATION_MAP, 0x00) => {
                let (place, len): (Place, u32) = (place(reader)?, reader.read()?);
                Self::RelationMap(place, reader.take(len as usize)?.to_vec())
            }
            _ => return Err(EventError::Unknown(manager, info)),
        }))
    }
}
