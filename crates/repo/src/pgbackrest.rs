//! A repository of pgBackRest.

pub mod block_map;
mod checksum;
mod cipher;
mod files;
pub mod info;
pub mod settings;

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result, remedy};
use pgsluice_format::Lsn;
use pgsluice_io::TryOnce;
use pgsluice_source::wal_files::Unwrap;
use pgsluice_source::{Codec, Folder, Input, list};
use serde::Deserialize;

use self::checksum::Checked;
use self::cipher::Cipher;
use self::files::Files;
use self::info::Info;
use crate::repository::{Archive, Layout, missing, name_in, other_set, pick_cluster, read};
use crate::{Keys, Kind, Opened, Set, Span};

const FORMAT: u32 = 5;
const MANIFEST: &str = "backup.manifest";

pub(crate) struct PgBackRest {
    backups: Folder,
    archive: Folder,
    /// The user's.
    cipher: Option<Cipher>,
    info: Info,
    archive_info: TryOnce<Info>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listed {
    backup_type: String,
    backup_prior: Option<String>,
    backup_timestamp_start: u32,
    backup_timestamp_stop: u32,
    backup_info_size: Option<u64>,
    backup_info_repo_size_delta: Option<u64>,
    backup_archive_start: Option<String>,
    backup_archive_stop: Option<String>,
    backup_lsn_start: Option<String>,
    backup_lsn_stop: Option<String>,
    db_id: u64,
}

/// A cluster that the stanza has held. `archive.info` calls its system identifier `db-id`.
#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    #[serde(alias = "db-id")]
    db_system_id: u64,
    db_version: String,
}

/// The spare copy stands in for an info file or a manifest that is damaged.
fn load(folder: &Folder, name: &str, cipher: Option<&Cipher>) -> Result<Info> {
    let load = |name: &str| {
        let bytes = read(folder, name)?.ok_or_else(|| missing(folder, name))?;
        decode(bytes, cipher).map_err(|error| error.in_file(name_in(folder, name)))
    };
    load(name).or_else(|error| match error.kind() {
        ErrorKind::Damaged => load(&format!("{name}.copy")).map_err(|_| error),
        _ => Err(error),
    })
}

fn decode(mut bytes: Vec<u8>, cipher: Option<&Cipher>) -> Result<Info> {
    let damaged = |why| Error::damaged(why).with_hint(other_set());
    let unknown = |format: &str| {
        Error::unsupported(format_args!(
            "it is in pgBackRest's format {format}, and only {FORMAT} can be read"
        ))
        .with_hint("fetch the files with `pgbackrest restore`, start no server, and read those")
    };
    if bytes.starts_with(b"PGBR") {
        return Err(unknown("6 or later"));
    }
    if let Some(cipher) = cipher {
        let mut input =
            cipher.decrypt(Box::new(std::io::Cursor::new(std::mem::take(&mut bytes))), false);
        input.read_to_end(&mut bytes).map_err(|error| damaged(error.to_string()))?;
    }
    let info = Info::parse(&bytes).map_err(damaged)?;
    match info.get::<u32>("backrest", "backrest-format")? {
        Some(FORMAT) => Ok(info),
        other => Err(unknown(&other.unwrap_or(0).to_string())),
    }
}

/// Tries the passphrase that was given, or else each that pgBackRest's own settings have.
fn unlock(backups: &Folder, stanza: &str, given: Option<&[u8]>) -> Result<(Info, Option<Cipher>)> {
    let mut stored =
        ["backup.info", "backup.info.copy"].iter().filter_map(|it| read(backups, it).transpose());
    if !stored.next().transpose()?.is_some_and(|bytes| bytes.starts_with(cipher::MAGIC)) {
        return Ok((load(backups, "backup.info", None)?, None));
    }
    let known = || {
        settings::repositories(Some(stanza))
            .into_iter()
            .filter_map(|mut it| it.remove("cipher-pass"))
    };
    let phrases: Vec<_> = match given {
        Some(given) => vec![given.to_vec()],
        None => known().map(String::into_bytes).collect(),
    };
    for cipher in phrases.iter().map(|phrase| Cipher::new(phrase)) {
        match load(backups, "backup.info", Some(&cipher)) {
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            other => return Ok((other?, Some(cipher))),
        }
    }
    let why = if phrases.is_empty() {
        "no passphrase was given"
    } else {
        "the passphrase does not open it"
    };
    Err(Error::invalid(format_args!("{} is encrypted, and {why}", name_in(backups, "backup.info")))
        .with_hint(remedy![
            "give the value of repo1-cipher-pass with ",
            CipherPass,
            ", or in PGBACKREST_REPO1_CIPHER_PASS"
        ]))
}

impl PgBackRest {
    pub(crate) fn find(folder: &Folder, names: &[String], keys: Keys<'_>) -> Result<Option<Self>> {
        if !names.iter().any(|name| name == "backup") {
            return Ok(None);
        }
        let mut stanzas = folder.join("backup").list().unwrap_or_default();
        let infos = |it: &String| {
            [format!("backup/{it}/backup.info"), format!("archive/{it}/archive.info")]
        };
        let likely = stanzas.iter().filter(|it| keys.stanza.is_none_or(|wanted| wanted == *it));
        folder.prefetch(likely.flat_map(infos));
        let mut refusal = None;
        stanzas.retain(|stanza| match list(&folder.join("backup").join(stanza)) {
            Ok(names) => {
                names.iter().any(|name| name == "backup.info" || name == "backup.info.copy")
            }
            Err(error) => {
                refusal = Some(error);
                false
            }
        });
        if stanzas.is_empty() {
            return refusal.map_or(Ok(None), Err);
        }
        let usual = std::env::var("PGBACKREST_STANZA").ok().filter(|name| stanzas.contains(name));
        let stanza = pick_cluster(folder, &stanzas, keys.stanza.or(usual.as_deref()))?;
        let [backups, archive] = ["backup", "archive"].map(|top| folder.join(top).join(&stanza));
        let (info, cipher) = unlock(&backups, &stanza, keys.passphrase)?;
        Ok(Some(Self { backups, archive, cipher, info, archive_info: TryOnce::default() }))
    }

    fn cluster_of(&self, listed: &Listed) -> Result<Cluster> {
        self.info.require("db:history", &listed.db_id.to_string())
    }

    fn describe(&self, label: &str, listed: Listed) -> Result<Set> {
        let time =
            |seconds: u32| Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()));
        let span = || {
            let (first, last) =
                listed.backup_archive_start.as_ref().zip(listed.backup_archive_stop.as_ref())?;
            let start = position(&listed.backup_lsn_start, first, 0)?;
            Span::new((start, first), (position(&listed.backup_lsn_stop, last, 1)?, last))
        };
        Ok(Set {
            label: label.to_owned(),
            name: None,
            kind: match &*listed.backup_type {
                "full" => Kind::Full,
                "diff" => Kind::Differential,
                _ => Kind::Incremental,
            },
            started: time(listed.backup_timestamp_start),
            finished: time(listed.backup_timestamp_stop),
            size_bytes: listed.backup_info_size,
            stored_bytes: listed.backup_info_repo_size_delta,
            version: self.cluster_of(&listed)?.db_version,
            span: span(),
            is_of_former_cluster: self.info.get("db", "db-id")? != Some(listed.db_id),
            prior: listed.backup_prior,
            flaw: None,
        })
    }
}

/// Old releases list only the segment. Its size is then taken for the usual one.
fn position(lsn: &Option<String>, segment: &str, offset: u64) -> Option<Lsn> {
    let number = |digits| u64::from_str_radix(segment.get(digits)?, 16).ok();
    let guess = || Some(Lsn(number(8..16)? << 32 | (number(16..24)? & 0xFF) << 24 | offset));
    lsn.as_ref().and_then(|lsn| lsn.parse().ok()).or_else(guess)
}

/// A segment is named `DIGITS-SHA1.EXTENSION`.
fn unwrap_wal(name: &str, mut input: Input, cipher: Option<&Cipher>) -> std::io::Result<Input> {
    if let Some(cipher) = cipher {
        input = cipher.decrypt(input, false);
    }
    if let Some(codec) = name.rsplit_once('.').and_then(|(_, extension)| Codec::named(extension)) {
        input = codec.decode(input)?;
    }
    let checksum = name.split_once('-').and_then(|(_, rest)| rest.get(..40));
    Ok(Checked::wrap(input, checksum))
}

impl Layout for PgBackRest {
    fn tool(&self) -> &'static str {
        "pgBackRest"
    }

    fn sets(&self) -> Result<Vec<Set>> {
        let listed = self.info.all::<Listed>("backup:current").map(|entry| {
            let (label, listed) = entry?;
            Ok((label, self.describe(label, listed)?))
        });
        let mut sets: HashMap<_, _> = listed.collect::<Result<_>>()?;
        let names = list(&self.backups)?;
        for (label, set) in &mut sets {
            if !names.iter().any(|name| name == label) {
                set.flaw = Some("is in backup.info, and its files are gone".to_owned());
            }
        }
        let is_label =
            |name: &&String| name.starts_with(char::is_numeric) && name.ends_with(['F', 'D', 'I']);
        for label in names.iter().filter(is_label) {
            let flaw = Some("is unfinished or expired: backup.info does not list it".to_owned());
            sets.entry(label).or_insert_with(|| Set {
                label: label.clone(),
                flaw,
                ..Set::default()
            });
        }
        let mut sets: Vec<_> = sets.into_values().collect();
        sets.sort_by(|a, b| a.label.cmp(&b.label));
        Ok(sets)
    }

    fn open(&self, set: &Set, _: &[Set]) -> Result<Opened> {
        let cipher = self.info.cipher()?;
        let manifest = load(&self.backups.join(&set.label), MANIFEST, cipher.as_ref())?;
        let files = Files::new(&self.backups, &set.label, &manifest);
        let files = files
            .map_err(|error| error.in_file(name_in(&self.backups.join(&set.label), MANIFEST)))?;
        Ok(Opened {
            root: Folder::of(Arc::new(files), self.backups.workspace()),
            priors: Vec::new(),
        })
    }

    fn holds_segment(&self, set: &Set, name: &str) -> bool {
        let opened = self.open(set, &[]);
        let holds = |folder: Folder| folder.file(name).is_ok_and(|file| file.is_some());
        opened
            .is_ok_and(|it| pgsluice_format::WAL_FOLDERS.iter().any(|wal| holds(it.root.join(wal))))
    }

    fn archive(&self, set: &Set) -> Result<Archive> {
        let load = || load(&self.archive, "archive.info", self.cipher.as_ref());
        let info = self.archive_info.get_or_make(load)?;
        let cluster = self.cluster_of(&self.info.require("backup:current", &set.label)?)?;
        let mut folders = Vec::new();
        for entry in info.all::<Cluster>("db:history") {
            let (number, other) = entry?;
            if other == cluster {
                folders.insert(0, self.archive.join(format!("{}-{number}", cluster.db_version)));
            }
        }
        let cipher = info.cipher()?;
        let unwrap: Arc<Unwrap> =
            Arc::new(move |name, input| unwrap_wal(name, input, cipher.as_ref()));
        Ok(Archive { folders, spools: Vec::new(), unwrap: Some(unwrap) })
    }
}
