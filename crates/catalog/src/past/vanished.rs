//! Whoever asks for a table that is gone wants to know when it went, and how to get it back.

use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Remedy, Result, remedy};
use pgsluice_format::Xid;
use pgsluice_format::catalog::{PG_CLASS, PG_DATABASE};
use pgsluice_redo::Replay;
use pgsluice_storage::Storage;

use super::catalogs::{PastCatalogs, drop_began_after_copy};
use super::definitions::{Lost, PastDefinitions};
use super::objects::{self, Identity};
use crate::{DatabaseInfo, Pattern};

pub struct Vanished {
    /// As in "public.orders was dropped by transaction 7741, at ...".
    what: String,
    hint: Remedy,
}

impl Vanished {
    /// Adds to an error that says only that something is not there. That the WAL cannot be read is
    /// not what the user asked about.
    pub fn explain(error: Error, found: Result<Option<Self>>) -> Error {
        match found {
            Ok(Some(it)) => error.followed_by(format_args!(": {}", it.what)).with_hint(it.hint),
            Err(stop) if stop.kind() == ErrorKind::Cancelled => stop,
            _ => error,
        }
    }

    /// It may also have gone with a database of the same name as this one.
    pub fn relation(
        storage: &Arc<Storage>,
        database: &DatabaseInfo,
        pattern: &Pattern,
    ) -> Result<Option<Self>> {
        let Some(replays) = storage.recent_wal()? else { return Ok(None) };
        let shared = PastCatalogs::shared(storage, replays);
        let catalogs = shared.of_database(&shared.databases()?, database.oid)?;
        let all = PastDefinitions::new(objects::relations(&catalogs)?);
        let wanted = |identity: &Identity, xid: Xid| {
            all.qualified(identity, xid)
                .filter(|name| pattern.matches(name))
                .map(|it| it.to_string())
        };
        if let Some(lost) = newest(replays, all.lost(PG_CLASS.oid, &wanted)) {
            return Self::describe(storage, replays, lost, true).map(Some);
        }
        let earlier = Self::database(storage, database.name.as_str())?;
        Ok(earlier.map(|it| Self { what: format!("an earlier database {}", it.what), ..it }))
    }

    pub fn database(storage: &Arc<Storage>, name: &str) -> Result<Option<Self>> {
        let Some(replays) = storage.recent_wal()? else { return Ok(None) };
        let all = PastDefinitions::new(objects::shared(&PastCatalogs::shared(storage, replays))?);
        let wanted = |identity: &Identity, _: Xid| {
            (identity.name.as_str() == name).then(|| identity.name.to_string())
        };
        let Some(lost) = newest(replays, all.lost(PG_DATABASE.oid, &wanted)) else {
            return Ok(None);
        };
        let has_files = drop_began_after_copy(storage, lost.oid)?;
        Self::describe(storage, replays, lost, has_files).map(Some)
    }

    fn describe(
        storage: &Storage,
        replays: &[Arc<Replay>],
        lost: Lost,
        has_files: bool,
    ) -> Result<Self> {
        let commit = replays.iter().find_map(|replay| replay.commit_of(lost.by).transpose());
        let commit = commit.transpose()?;
        let xid = commit.map_or(lost.by, |commit| commit.xid);
        let when = commit
            .map_or("before the WAL that was read".into(), |commit| format!("at {}", commit.time));
        let consistent = replays[replays.len() - 1].reach().consistent;
        let is_within_reach = commit.zip(consistent).is_some_and(|(it, from)| it.lsn >= from);
        let (deed, hint) = match lost.new_name {
            Some(new) => (format!("renamed to {new}"), "ask for it by that name".into()),
            // A repository picks an earlier set by itself.
            None if is_within_reach && has_files || storage.label.is_some() => {
                ("dropped".into(), remedy!["add ", (BeforeXid, xid), " to read it as it was"])
            }
            None => (
                "dropped".into(),
                remedy!["read a backup from before that, with ", WalDir, " and ", (BeforeXid, xid)],
            ),
        };
        Ok(Self { what: format!("{} was {deed} by transaction {xid}, {when}", lost.name), hint })
    }
}

fn newest(replays: &[Arc<Replay>], lost: impl Iterator<Item = Lost>) -> Option<Lost> {
    let next = replays[replays.len() - 1].next_xid();
    lost.max_by_key(|lost| lost.by.0.wrapping_sub(next.0))
}
