//! A repository of WAL-G.

mod files;

use std::io::Read;

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result};
use pgsluice_format::Lsn;
use pgsluice_source::{Codec, Folder, list};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::files::parse_increment;
use self::files::{Contents, Files};
use crate::repository::{Archive, Layout, missing, name_in, other_set, read};
use crate::set::{major_version, parse_time};
use crate::{Kind, Opened, Set, Span};

const BACKUPS: &str = "basebackups_005";
const ARCHIVE: &str = "wal_005";
const SENTINEL: &str = "_backup_stop_sentinel.json";
const METADATA: &str = "files_metadata.json";

pub(crate) struct WalG {
    backups: Folder,
    archive: Folder,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Sentinel {
    #[serde(rename = "LSN")]
    start: Option<u64>,
    #[serde(rename = "FinishLSN")]
    stop: Option<u64>,
    pg_version: u32,
    start_time: Option<String>,
    finish_time: Option<String>,
    delta_from: Option<String>,
    uncompressed_size: Option<u64>,
    compressed_size: Option<u64>,
    version: u32,
    files_metadata_disabled: bool,
}

fn json<T: DeserializeOwned>(folder: &Folder, name: &str) -> Result<Option<T>> {
    let parsed = read(folder, name)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
    parsed.map_err(|error| {
        Error::damaged(error).in_file(name_in(folder, name)).with_hint(other_set())
    })
}

/// The label has the name of the first segment, which shows the size of segments.
fn span(label: &str, start: u64, stop: u64) -> Option<Span> {
    let first = label.strip_prefix("base_")?.get(..24)?;
    let (number, low) = (u64::from_str_radix(first.get(16..)?, 16).ok()?, u64::from(u32::MAX));
    // The first segment of each 4 GB fits several sizes.
    let mut fitting = (20..=30).filter(|bits| (start & low) >> bits == number);
    let (finest, last, timeline) = (fitting.next()?, stop.checked_sub(1)?, first.get(..8)?);
    let name = |bits: u32| format!("{timeline}{:08X}{:08X}", last >> 32, (last & low) >> bits);
    let last_segment = [fitting.next_back().unwrap_or(finest), finest].map(name);
    let span = Span::new((Lsn(start), first), (Lsn(stop), &last_segment[0]))?;
    Some(Span { last_segment, ..span })
}

impl WalG {
    pub(crate) fn find(folder: &Folder, names: &[String]) -> Option<Self> {
        (names.iter().any(|name| name == BACKUPS || name == ARCHIVE))
            .then(|| Self { backups: folder.join(BACKUPS), archive: folder.join(ARCHIVE) })
    }

    fn sentinel<T: DeserializeOwned>(&self, label: &str) -> Result<T> {
        let name = format!("{label}{SENTINEL}");
        json(&self.backups, &name)?.ok_or_else(|| missing(&self.backups, &name))
    }

    fn describe(&self, label: &str) -> Result<Set> {
        let sentinel: Sentinel = self.sentinel(label)?;
        Ok(Set {
            label: label.to_owned(),
            name: None,
            kind: if sentinel.delta_from.is_some() { Kind::Incremental } else { Kind::Full },
            prior: sentinel.delta_from,
            started: sentinel.start_time.as_deref().and_then(parse_time),
            finished: sentinel.finish_time.as_deref().and_then(parse_time),
            size_bytes: sentinel.uncompressed_size,
            stored_bytes: sentinel.compressed_size,
            version: major_version(sentinel.pg_version),
            span: sentinel
                .start
                .zip(sentinel.stop)
                .and_then(|(start, stop)| span(label, start, stop)),
            ..Set::default()
        })
    }

    /// `parent` is the backup that it is a delta of.
    fn data_directory(&self, label: &str, parent: Option<Folder>) -> Result<Folder> {
        let (folder, sentinel) = (self.backups.join(label), self.sentinel::<Sentinel>(label)?);
        let contents: Contents = match json(&folder, METADATA)? {
            Some(contents) => contents,
            None if sentinel.version >= 2 && !sentinel.files_metadata_disabled => {
                return Err(missing(&folder, METADATA));
            }
            None => self.sentinel(label)?,
        };
        let parts = folder.join("tar_partitions");
        let names = list(&parts)?;
        let control = names.iter().find(|name| name.starts_with("pg_control.tar"));
        control.or(names.first()).map_or(Ok(()), |name| refuse_unreadable(&parts, name))?;
        Files::open(&folder, (&parts, names), contents, parent)
    }
}

/// Encryption changes no name, so it is known by what the file does not begin with.
fn refuse_unreadable(parts: &Folder, name: &str) -> Result<()> {
    let shown = name_in(parts, name);
    let is_tar = || {
        let (Some(mut input), mut header) = (parts.whole(name)?, [0; 512]) else { return Ok(true) };
        if let Some(codec) = name.rsplit_once(".tar.").and_then(|(_, it)| Codec::named(it)) {
            input = codec.decode(input)?;
        }
        input.read_exact(&mut header).map(|()| header[257..].starts_with(b"ustar"))
    };
    let what = match is_tar() {
        _ if name.ends_with(".lzo") => "is compressed with LZO",
        Ok(true) => return Ok(()),
        Err(error) if !pgsluice_source::is_damage(&error) => {
            return Err(Error::reading(shown.as_ref(), &error));
        }
        _ => "is encrypted (OpenPGP, libsodium or a KMS), or damaged at its start",
    };
    Err(Error::unsupported(format_args!("{shown} {what}")).with_hint(
        "fetch the files with `wal-g backup-fetch DIR LATEST` and the WAL with `wal-g wal-fetch`, start no server, and read those",
    ))
}

impl Layout for WalG {
    fn tool(&self) -> &'static str {
        "WAL-G"
    }

    fn sets(&self) -> Result<Vec<Set>> {
        let names = list(&self.backups)?;
        self.backups.prefetch(names.iter().filter(|name| name.ends_with(SENTINEL)));
        let mut sets = Vec::new();
        for name in &names {
            if let Some(label) = name.strip_suffix(SENTINEL) {
                sets.push(self.describe(label).or_else(|error| match error.kind() {
                    ErrorKind::Damaged => {
                        let flaw = Some(format!("has a damaged sentinel: {error}"));
                        Ok(Set { label: label.to_owned(), flaw, ..Set::default() })
                    }
                    _ => Err(error),
                })?);
            } else if name.starts_with("base_")
                && names.binary_search(&format!("{name}{SENTINEL}")).is_err()
            {
                let flaw = Some("is unfinished: it has no sentinel".to_owned());
                sets.push(Set { label: name.clone(), flaw, ..Set::default() });
            }
        }
        Ok(sets)
    }

    fn open(&self, set: &Set, all: &[Set]) -> Result<Opened> {
        let (mut labels, mut prior) = (vec![&set.label], set.prior.as_ref());
        while let Some(label) = prior {
            let is_it = |other: &&Set| other.label == *label && other.flaw.is_none();
            let parent = all.iter().find(is_it).filter(|_| !labels.contains(&label));
            let parent = parent.ok_or_else(|| {
                let what = format_args!("backup {} builds on {label}, which is missing", set.label);
                Error::damaged(what).with_hint(other_set())
            })?;
            labels.push(label);
            prior = parent.prior.as_ref();
        }
        self.backups.prefetch(labels.iter().map(|label| format!("{label}/{METADATA}")));
        let mut root = None;
        for label in labels.into_iter().rev() {
            root = Some(self.data_directory(label, root)?);
        }
        Ok(Opened { root: root.expect("the set itself is one"), priors: Vec::new() })
    }

    fn archive(&self, _: &Set) -> Result<Archive> {
        Ok(Archive { folders: vec![self.archive.clone()], ..Archive::default() })
    }
}
