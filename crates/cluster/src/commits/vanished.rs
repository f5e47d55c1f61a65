//! Whoever asks for a table that is gone wants to know when it went, and how to get it back.

use std::sync::Arc;

use pgsluice_format::catalog::{PG_CLASS, PG_DATABASE};
use pgsluice_format::{Oid, Xid};
use pgsluice_redo::Replay;

use super::catalogs::Catalogs;
use super::definitions::Definitions;
use super::objects::{self, Identity};
use crate::storage::Storage;
use crate::{Error, ErrorKind, Pattern, Result};

pub(crate) struct Vanished {
    /// As in "public.orders was dropped by transaction 7741, at ...".
    what: String,
    hint: String,
}

impl Vanished {
    /// Adds to an error that says only that something is not there. That the WAL cannot be read is
    /// not what the user asked about.
    pub(crate) fn explain(error: Error, found: Result<Option<Self>>) -> Error {
        match found {
            Ok(Some(it)) => Error::invalid(format_args!("{error}: {}", it.what)).with_hint(it.hint),
            Err(stop) if stop.kind() == ErrorKind::Cancelled => stop,
            _ => error,
        }
    }

    pub(crate) fn relation(
        storage: &Arc<Storage>,
        database: Oid,
        pattern: &Pattern,
    ) -> Result<Option<Self>> {
        Self::find(storage, PG_CLASS.oid, |shared| {
            let catalogs = shared.of_database(&shared.databases()?, database)?;
            let name = |all: &Definitions, identity: &Identity, xid: Xid| {
                let name = all.qualified(identity, xid)?;
                Some((name.to_string(), pattern.matches(&name)))
            };
            Ok((Definitions::new(objects::relations(&catalogs)?), name))
        })
    }

    pub(crate) fn database(storage: &Arc<Storage>, wanted: &str) -> Result<Option<Self>> {
        Self::find(storage, PG_DATABASE.oid, |shared| {
            let name = |_: &Definitions, identity: &Identity, _: Xid| {
                Some((identity.name.to_string(), identity.name.as_str() == wanted))
            };
            Ok((Definitions::new(objects::shared(shared)?), name))
        })
    }

    /// `read` also gives a way to name an object of `catalog`, and to tell whether it is the one.
    fn find<N: Fn(&Definitions, &Identity, Xid) -> Option<(String, bool)>>(
        storage: &Arc<Storage>,
        catalog: Oid,
        read: impl Fn(&Catalogs<'_>) -> Result<(Definitions, N)>,
    ) -> Result<Option<Self>> {
        let Some(replays) = storage.recent_wal()? else { return Ok(None) };
        let (all, name) = read(&Catalogs::shared(storage, replays))?;
        let next = replays[replays.len() - 1].next_xid();
        let matching = all.lost_names(catalog).filter_map(|(identity, xid, successor)| {
            let (shown, _) = name(&all, identity, xid).filter(|(_, matches)| *matches)?;
            Some((shown, xid, successor.and_then(|successor| name(&all, successor, xid))))
        });
        let newest = matching.max_by_key(|(_, xid, _)| xid.0.wrapping_sub(next.0));
        let describe = |(shown, xid, successor): (String, Xid, Option<(String, bool)>)| {
            Self::describe(replays, &shown, xid, successor.map(|(name, _)| name))
        };
        newest.map(describe).transpose()
    }

    fn describe(
        replays: &[Arc<Replay>],
        name: &str,
        xid: Xid,
        new_name: Option<String>,
    ) -> Result<Self> {
        let commit = replays.iter().find_map(|replay| replay.commit_of(xid).transpose());
        let commit = commit.transpose()?;
        let xid = commit.map_or(xid, |commit| commit.xid);
        let when = commit
            .map_or("before the WAL that was read".into(), |commit| format!("at {}", commit.time));
        let consistent = replays[replays.len() - 1].reach().consistent;
        let is_within_reach = commit.zip(consistent).is_some_and(|(it, from)| it.lsn >= from);
        let (deed, hint) = match new_name {
            Some(new) => (format!("renamed to {new}"), "ask for it by that name".into()),
            None if is_within_reach => {
                ("dropped".into(), format!("add --before-xid {xid} to read it as it was"))
            }
            None => (
                "dropped".into(),
                format!("read a backup from before that, with --wal-dir and --before-xid {xid}"),
            ),
        };
        Ok(Self { what: format!("{name} was {deed} by transaction {xid}, {when}"), hint })
    }
}
