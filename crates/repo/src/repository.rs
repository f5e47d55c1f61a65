//! What the tools' repositories have in common, and how each is known.

use std::io::Read;
use std::sync::Arc;

use pgsluice_base::{Error, Result, list_names, remedy};
use pgsluice_source::wal_files::Unwrap;
use pgsluice_source::{Folder, Input, damaged};

use crate::Set;
use crate::barman::Barman;
use crate::pgbackrest::PgBackRest;
use crate::walg::WalG;

pub(crate) trait Layout: Send + Sync {
    fn tool(&self) -> &'static str;

    fn sets(&self) -> Result<Vec<Set>>;

    fn open(&self, set: &Set, all: &[Set]) -> Result<Opened>;

    fn archive(&self, set: &Set) -> Result<Archive>;

    /// Whether the set has this segment in its own `pg_wal`, where that is quick to tell.
    fn holds_segment(&self, _set: &Set, _name: &str) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Archive {
    pub(crate) folders: Vec<Folder>,
    /// Where segments wait to be moved into the first of the folders.
    pub(crate) spools: Vec<Folder>,
    pub(crate) unwrap: Option<Arc<Unwrap>>,
}

/// A set as a data directory.
pub struct Opened {
    pub root: Folder,
    /// If it is one of PostgreSQL's incremental backups, those that it may build on.
    pub priors: Vec<Folder>,
}

/// What it takes to open a repository, beside its place.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    pub stanza: Option<&'a str>,
    pub passphrase: Option<&'a [u8]>,
}

pub struct Repository {
    pub(crate) layout: Box<dyn Layout>,
    pub folder: Folder,
    /// Oldest first.
    pub sets: Vec<Set>,
}

impl Repository {
    /// None if the folder is something else.
    pub fn open(folder: &Folder, keys: Keys<'_>) -> Result<Option<Self>> {
        let Ok(names) = folder.list() else { return Ok(None) };
        let has = |name: &str| names.iter().any(|other| other == name);
        let layout: Box<dyn Layout> = if has("PG_VERSION") || has("global") {
            return Ok(None);
        } else if let Some(found) = PgBackRest::find(folder, &names, keys)? {
            Box::new(found)
        } else if let Some(found) = WalG::find(folder, &names) {
            Box::new(found)
        } else if let Some(found) = Barman::find(folder, &names, keys.stanza)? {
            Box::new(found)
        } else {
            return refuse_inner_folder(folder, has).map(|()| None);
        };
        let mut sets = layout.sets()?;
        sets.sort_by_key(|set| (set.finished.or(set.started), set.span.as_ref().map(|it| it.stop)));
        for index in 0..sets.len() {
            let is_sound =
                |label: &&String| sets.iter().any(|it| it.label == **label && it.flaw.is_none());
            if let Some(lost) = sets[index].prior.as_ref().filter(|prior| !is_sound(prior)) {
                let flaw = format!("builds on {lost}, which is missing or cannot be read");
                sets[index].flaw.get_or_insert(flaw);
            }
        }
        Ok(Some(Self { layout, folder: folder.clone(), sets }))
    }

    pub fn tool(&self) -> &'static str {
        self.layout.tool()
    }

    pub fn open_set(&self, set: &Set) -> Result<Opened> {
        set.refuse_if_flawed()?;
        self.layout.open(set, &self.sets)
    }

    pub fn has_own_wal(&self, set: &Set) -> bool {
        set.span.as_ref().is_some_and(|span| self.layout.holds_segment(set, &span.last_segment[0]))
    }
}

fn refuse_inner_folder(folder: &Folder, has: impl Fn(&str) -> bool) -> Result<()> {
    let location = folder.location();
    let is_stanza =
        |name: &String| folder.join(name).file("backup.info").is_ok_and(|it| it.is_some());
    let holds_stanzas = || {
        location.ends_with("backup") && folder.list().is_ok_and(|names| names.iter().any(is_stanza))
    };
    let depth = if has("backup.manifest") || has("backup.manifest.copy") {
        3
    } else if has("backup.info") || has("archive.info") || has("tar_partitions") {
        2
    } else if location.ends_with("basebackups_005") || holds_stanzas() {
        1
    } else {
        return Ok(());
    };
    let top = location.ancestors().nth(depth).unwrap_or(&location).display();
    Err(Error::invalid(format_args!("{} is a part of a backup repository", location.display()))
        .with_hint(remedy![
            "give its top with ",
            (Source, top),
            ", and choose a set with ",
            Backup
        ]))
}

/// The one that was asked for, or the only one.
pub(crate) fn pick_cluster(
    folder: &Folder,
    names: &[String],
    wanted: Option<&str>,
) -> Result<String> {
    let what = match (wanted, names) {
        (None, [only]) => return Ok(only.clone()),
        (Some(name), _) if names.iter().any(|other| other == name) => return Ok(name.to_owned()),
        (Some(name), _) => format!("has no backups of {name:?}"),
        (None, _) => "has backups of several clusters".to_owned(),
    };
    Err(Error::invalid(format_args!("{} {what}", folder.location().display())).with_hint(remedy![
        "choose one with ",
        Stanza,
        ": ",
        list_names(names)
    ]))
}

pub(crate) fn name_in(folder: &Folder, name: &str) -> String {
    folder.location().join(name).display().to_string()
}

/// A manifest or the like.
pub(crate) fn read(folder: &Folder, name: &str) -> Result<Option<Vec<u8>>> {
    /// Enough for millions of files.
    const MAX_BYTES: u64 = 2 << 30;
    let read = |input: Input| {
        let mut bytes = Vec::new();
        input.take(MAX_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = folder.whole(name).and_then(|input| input.map(read).transpose());
    bytes.map_err(|error| damaged(&name_in(folder, name), &error))
}

pub(crate) fn missing(folder: &Folder, name: &str) -> Error {
    Error::damaged(format_args!("{} is missing", name_in(folder, name))).with_hint(other_set())
}

pub(crate) fn other_set() -> pgsluice_base::Remedy {
    remedy!["`pgsluice backups` lists the sets, and ", Backup, " picks another"]
}
