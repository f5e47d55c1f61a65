//! The files of one backup of WAL-G. A tar part is read only if a file in it is asked for.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_io::File;
use pgsluice_source::tree::{Tree, names_in};
use pgsluice_source::{FileReader, Folder, Store, below, damaged};
use serde::Deserialize;

use crate::layers::{Layer, MAX_BLOCKS, PAGE_BYTES, read_blocks, read_u32, stack};
use crate::repository::{missing, other_set};

const INCREMENT_MAGIC: [u8; 4] = [0x77, 0x69, 0x31, 0x55];
/// Each with the part that overrides any other copy of it.
const SPECIAL_FILES: [(&str, &str); 3] = [
    ("global/pg_control", "pg_control.tar"),
    ("backup_label", "backup_label.tar"),
    ("tablespace_map", "backup_label.tar"),
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Contents {
    files: Option<HashMap<String, Flags>>,
    tar_file_sets: Option<HashMap<String, Option<Vec<String>>>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Flags {
    is_skipped: bool,
    is_incremented: bool,
}

#[derive(Clone, Default)]
struct Entry {
    flags: Flags,
    /// None if any part may hold it.
    part: Option<String>,
    may_be_absent: bool,
}

pub(super) struct Files {
    folder: Folder,
    parts_folder: Folder,
    parts: Vec<(String, Folder)>,
    entries: Tree<Entry>,
    parent: Option<Folder>,
}

fn relative(name: &str) -> PathBuf {
    name.trim_start_matches('/').into()
}

/// The length of the file that an increment of `size` bytes stands for, and the blocks that it holds.
pub fn parse_increment(mut input: impl Read, size: u64) -> io::Result<(u64, Vec<u32>)> {
    let mut word = || read_u32(&mut input).map(u64::from);
    let (magic, length, count) = (word()?, word()? | word()? << 32, word()?);
    if magic != u64::from(u32::from_le_bytes(INCREMENT_MAGIC))
        || length > u64::from(MAX_BLOCKS) * PAGE_BYTES
        || size != 16 + count * (4 + PAGE_BYTES)
    {
        return Err(io::Error::other("its header does not fit an increment of its size"));
    }
    Ok((length, read_blocks(&mut input, count as u32)?))
}

impl Files {
    pub(super) fn open(
        folder: &Folder,
        (parts_folder, mut names): (&Folder, Vec<String>),
        contents: Contents,
        parent: Option<Folder>,
    ) -> Result<Folder> {
        let reading = |error| Error::reading(&parts_folder.location(), &error);
        names.sort_by_key(|name| SPECIAL_FILES.iter().any(|(_, part)| name.starts_with(part)));
        let open = |name: String| {
            Ok((name.clone(), parts_folder.tar_without_end_mark(&name).map_err(reading)?))
        };
        let parts = names.into_iter().map(open).collect::<Result<Vec<_>>>()?;
        let Some(files) = contents.files.filter(|files| !files.is_empty()) else {
            // Nothing else would show that a part is lost, with the end of a table in it.
            let number = |(name, _): &(String, Folder)| {
                name.strip_prefix("part_")?.split('.').next()?.parse().ok()
            };
            let numbers: BTreeSet<u32> = parts.iter().filter_map(number).collect();
            if let Some((lost, _)) = (1..).zip(numbers).find(|(next, found)| next < found) {
                return Err(missing(parts_folder, &format!("part_{lost:03}.tar")));
            }
            let mut parts = parts.into_iter().map(|(_, part)| (PathBuf::new(), part));
            return match (parts.next(), parent) {
                (Some((_, first)), None) => Ok(first.with_mounts(parts.collect())),
                (None, _) => Err(missing(folder, "tar_partitions")),
                (_, Some(_)) => Err(missing(folder, super::METADATA)),
            };
        };
        let entry =
            |(name, flags): (String, Flags)| (relative(&name), Entry { flags, ..Entry::default() });
        let mut entries: Tree<_> = files.into_iter().map(entry).collect();
        for (name, _) in SPECIAL_FILES {
            entries.insert(name.into(), Entry { may_be_absent: true, ..Entry::default() });
        }
        for (part, members) in contents.tar_file_sets.into_iter().flatten() {
            for member in members.into_iter().flatten() {
                entries
                    .entry(relative(&member))
                    .and_modify(|entry| entry.part = Some(part.clone()));
            }
        }
        for (name, prefix) in SPECIAL_FILES {
            if let Some((part, _)) = parts.iter().find(|(part, _)| part.starts_with(prefix)) {
                entries.entry(name.into()).and_modify(|entry| entry.part = Some(part.clone()));
            }
        }
        let this = Self {
            folder: folder.clone(),
            parts_folder: parts_folder.clone(),
            parts,
            entries,
            parent,
        };
        Ok(Folder::of(Arc::new(this), folder.workspace()))
    }

    fn lost(&self, path: &Path, from: &str) -> io::Error {
        let what = format!("{} is missing from {from}", self.location(path).display());
        Error::damaged(what).with_hint(other_set()).into()
    }

    /// None for a folder.
    fn member(&self, path: &Path, entry: &Entry) -> io::Result<Option<Arc<dyn File>>> {
        let may_hold =
            |(name, _): &&(String, Folder)| entry.part.as_ref().is_none_or(|it| it == name);
        let mut holders = self.parts.iter().rev().filter(may_hold).peekable();
        if let (None, Some(part)) = (holders.peek(), &entry.part) {
            return Err(missing(&self.parts_folder, part).into());
        }
        for (_, part) in holders {
            let (file, above) = (part.file(path)?, part.join(path.parent().unwrap_or(path)));
            let is_it = |name: &String| path.file_name().is_some_and(|own| own == &**name);
            if file.is_some() || above.list()?.iter().any(is_it) {
                return Ok(file);
            }
        }
        if entry.may_be_absent { Ok(None) } else { Err(self.lost(path, "its tar part")) }
    }

    fn earlier(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let file = self.parent.as_ref().map(|parent| parent.file(path)).transpose()?.flatten();
        file.ok_or_else(|| self.lost(path, "the backup before"))
    }
}

impl Store for Files {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let Some(entry) = self.entries.get(path) else { return Ok(None) };
        if entry.flags.is_skipped {
            return self.earlier(path).map(Some);
        }
        let member = self.member(path, entry)?;
        let Some(file) = member.clone().filter(|_| entry.flags.is_incremented) else {
            return Ok(member);
        };
        let header = parse_increment(BufReader::new(FileReader::new(file.clone())), file.size());
        let (size, blocks) = header.map_err(|error| damaged(file.name(), &error))?;
        let (name, layer) = (file.name().to_owned(), Layer { file, blocks, limit: MAX_BLOCKS });
        Ok(Some(stack((name, size), (self.earlier(path)?, size), vec![layer])))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        Ok(names_in(&self.entries, folder))
    }

    fn location(&self, path: &Path) -> PathBuf {
        below(&self.folder.location(), path)
    }

    fn holdings(&self) -> Vec<PathBuf> {
        self.folder.holdings()
    }
}
