//! The files in a `pg_wal` or a WAL archive, under whatever names an archiver gave them.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use pgsluice_base::{Error, ProgressInternals, Result, remedy};
use pgsluice_io::File;

use crate::codec::{self, Codec};
use crate::{FileReader, Folder, Input, backup, list};

const SEGMENT_DIGITS: usize = 24;
const TIMELINE_DIGITS: usize = 8;
/// A loop of links ends here.
const MAX_DEPTH: usize = 10;
/// Named after a segment, and no copy of it.
const NOTE_SUFFIXES: [&str; 3] = ["backup", "ready", "done"];
/// Of a file that is still being written.
const UNFINISHED_SUFFIXES: [&str; 5] = ["partial", "part", "tmp", "temp", "compressed"];
const FOLDERS_WITHOUT_WAL: [&str; 5] =
    ["archive_status", "summaries", "lost+found", ".snapshot", ".zfs"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// With the name that the server gave it.
    Segment(String),
    History(u32),
}

/// Gets the name of a file that a backup tool wrote, and its stored bytes.
pub type Unwrap = dyn Fn(&str, Input) -> io::Result<Input> + Send + Sync;

#[derive(Clone)]
pub struct WalFile {
    pub content: Content,
    /// In a cluster's own `pg_wal`, where not every file has been written to.
    pub is_own: bool,
    /// In any `pg_wal`, or a copy of all of one.
    is_beside_status: bool,
    folder: Folder,
    name: String,
    /// None if the first bytes tell.
    unwrap: Option<Arc<Unwrap>>,
    /// In a repository, which loses none: where else it may be by now.
    later_place: Option<Folder>,
}

/// As much as could be had, and why that is not all.
pub struct Opened {
    pub file: Arc<dyn File>,
    pub fault: Option<Error>,
}

/// A folder of WAL, as it was when it was listed.
#[derive(Clone)]
pub struct WalDir {
    pub folder: Folder,
    pub files: Vec<WalFile>,
    /// Tar and zip files, which may hold more.
    pub bundles: Vec<PathBuf>,
    /// Segments only wait here on their way to an archive.
    pub is_spool: bool,
    is_own: bool,
    is_chosen: bool,
}

impl WalDir {
    /// Just these paths within the folder, as far as they are named like WAL. They may move to
    /// `archive`, each into a folder of its first 16 digits.
    pub fn chosen(
        folder: &Folder,
        paths: Vec<String>,
        unwrap: Option<Arc<Unwrap>>,
        archive: Option<&Folder>,
    ) -> Self {
        let file = |path: String| {
            let (inner, name) = path.rsplit_once('/').unwrap_or(("", &path));
            let content = content_of(name)?;
            let later_place = match (archive, &content) {
                (Some(archive), Content::Segment(name)) => archive.join(&name[..16]),
                _ => archive.unwrap_or(folder).clone(),
            };
            Some(WalFile {
                content,
                later_place: Some(later_place),
                is_own: false,
                is_beside_status: false,
                folder: folder.join(inner),
                name: name.to_owned(),
                unwrap: unwrap.clone(),
            })
        };
        let files = paths.into_iter().filter_map(file).collect();
        let (folder, is_spool) = (folder.clone(), archive.is_some());
        Self { folder, files, bundles: Vec::new(), is_spool, is_own: false, is_chosen: true }
    }

    /// A cluster's own `pg_wal`, in whose subfolders the server does not look.
    pub fn own(folder: &Folder) -> Result<Self> {
        Self::list(folder, true)
    }

    pub fn with_subfolders(folder: &Folder) -> Result<Self> {
        Self::list(folder, false)
    }

    pub fn list_again(&self) -> Result<Self> {
        if self.is_chosen { Ok(self.clone()) } else { Self::list(&self.folder, self.is_own) }
    }

    fn list(folder: &Folder, is_own: bool) -> Result<Self> {
        let mut this =
            Self { is_own, is_chosen: false, ..Self::chosen(folder, Vec::new(), None, None) };
        this.add(folder, list(folder)?, 0).map(|()| this)
    }

    fn add(&mut self, folder: &Folder, mut names: Vec<String>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Error::invalid(format_args!(
                "{} lies more than {MAX_DEPTH} folders deep",
                folder.location().display()
            ))
            .with_hint(remedy![
                "give ",
                WalDir,
                " the folder that holds the WAL itself"
            ]));
        }
        folder.workspace().progress.check()?;
        // A data directory has too many files to look into, and its WAL in one place.
        if ["base", "global"].iter().all(|own| names.iter().any(|name| name == own)) {
            names
                .retain(|name| name == "pg_wal" || name == "pg_xlog" || content_of(name).is_some());
        }
        let is_beside_status = self.is_own || names.iter().any(|name| name == "archive_status");
        for name in names {
            let content = content_of(&name);
            let is_plainly_a_file = content.is_some() && name.contains('.')
                || name.len() == SEGMENT_DIGITS && content.is_some();
            let may_hold_wal =
                !self.is_own && !is_plainly_a_file && !FOLDERS_WITHOUT_WAL.contains(&&*name);
            let inner = folder.join(&name);
            let inner_names = if may_hold_wal { list(&inner)? } else { Vec::new() };
            if !inner_names.is_empty() {
                self.add(&inner, inner_names, depth + 1)?;
            } else if backup::stem(name.as_ref()).is_some() || name.ends_with(".zip") {
                self.bundles.push(inner.location());
            } else if let Some(content) = content {
                self.files.push(WalFile {
                    content,
                    is_own: self.is_own,
                    is_beside_status,
                    folder: folder.clone(),
                    name,
                    unwrap: None,
                    later_place: None,
                });
            }
        }
        Ok(())
    }
}

fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    name.split(['.', '-', '_']).skip(1).any(|part| suffixes.contains(&part))
}

/// Archivers put a prefix, a checksum or extensions around the server's name.
fn content_of(name: &str) -> Option<Content> {
    // macOS keeps a file's attributes under its name with this prefix.
    if name.starts_with("._") {
        return None;
    }
    let mut numbers = name.split(|c: char| !c.is_ascii_hexdigit());
    if let Some((before, _)) = name.split_once(".history") {
        let digits = before.get(before.len().checked_sub(TIMELINE_DIGITS)?..)?;
        return u32::from_str_radix(digits, 16).ok().map(Content::History);
    }
    let segment = numbers.find(|digits| digits.len() == SEGMENT_DIGITS)?;
    let (_, after) = name.split_once(segment)?;
    (!has_suffix(after, &NOTE_SUFFIXES)).then(|| Content::Segment(segment.to_owned()))
}

impl WalFile {
    pub fn location(&self) -> PathBuf {
        self.folder.location().join(&self.name)
    }

    /// rsync hides a file that it is copying behind a dot.
    pub fn is_unfinished(&self) -> bool {
        self.name.starts_with('.') || has_suffix(&self.name, &UNFINISHED_SUFFIXES)
    }

    /// An archiver takes only segments that the server has finished.
    pub fn looks_archived(&self) -> bool {
        !self.is_beside_status && !self.is_unfinished()
    }

    /// None if it has gone.
    fn find(&self) -> io::Result<Option<Arc<dyn File>>> {
        if let Some(file) = self.folder.file(&self.name)? {
            return Ok(Some(file));
        }
        match self.folder.join(&self.name).outside_link()? {
            Some(target) => Err(io::Error::other(format!(
                "it is a link to {}, which does not exist",
                target.display()
            ))),
            // A receiver that has finished it has renamed it.
            None => self.find_elsewhere(&self.name.replace(".partial", "")),
        }
    }

    fn find_elsewhere(&self, name: &str) -> io::Result<Option<Arc<dyn File>>> {
        match (self.folder.file(name)?, &self.later_place) {
            (None, Some(place)) => {
                let gone = || io::Error::other("it was removed after it was listed");
                place.file(name)?.ok_or_else(gone).map(Some)
            }
            (file, _) => Ok(file),
        }
    }

    /// None if it is stored as it is.
    fn decoded(
        &self,
        file: &Arc<dyn File>,
        reader: fn(Arc<dyn File>) -> FileReader,
    ) -> io::Result<Option<Input>> {
        let stored = Box::new(reader(file.clone()));
        match &self.unwrap {
            Some(unwrap) => unwrap(&self.name, stored).map(Some),
            None => Codec::of(file)?.map(|codec| codec.decode(stored)).transpose(),
        }
    }

    /// See [`Folder::prefetch`].
    pub fn prefetch(&self) {
        self.folder.prefetch([&self.name]);
    }

    /// Unpacks up to `max_bytes` into scratch, if it is compressed. None if it has gone.
    pub fn open(&self, max_bytes: u64) -> Result<Option<Opened>> {
        let reading = |error: io::Error| Error::reading(&self.location(), &error);
        let Some(file) = self.find().map_err(reading)? else { return Ok(None) };
        let Some(mut input) = self.decoded(&file, FileReader::whole).map_err(reading)? else {
            let workspace = self.folder.workspace();
            let file = crate::Unpacked::local_copy(file, workspace);
            return Ok(Some(Opened { file, fault: None }));
        };
        let workspace = self.folder.workspace();
        let (bytes, failure) =
            workspace.scratch.store(&mut input, max_bytes, &workspace.progress)?;
        // A checksum is judged at the end.
        let failure =
            failure.or_else(|| self.unwrap.as_ref().and_then(|_| input.read(&mut [0]).err()));
        let fault = match failure {
            Some(error) if !codec::is_damage(&error) => return Err(reading(error)),
            Some(error) if error.kind() == io::ErrorKind::UnexpectedEof && self.is_unfinished() => {
                None
            }
            failure => failure.map(|error| {
                Error::damaged(format_args!("{} is cut off or damaged: {error}", file.name()))
            }),
        };
        Ok(Some(Opened { file: workspace.scratch_file(bytes, file.name().to_owned()), fault }))
    }

    /// Up to `max_bytes` from its start, with no use of scratch.
    pub fn head(&self, max_bytes: u64) -> Result<Vec<u8>> {
        let read = || {
            let (Some(file), mut bytes) = (self.find()?, Vec::new()) else {
                return Ok(Vec::new());
            };
            let input = self.decoded(&file, FileReader::new)?;
            let input = input.unwrap_or_else(|| Box::new(FileReader::new(file)));
            input.take(max_bytes).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(|error| Error::reading(&self.location(), &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_servers_name_is_found_within_an_archivers() {
        const NAME: &str = "0000000100000000000000A3";
        let sha1 = "da39a3ee5e6b4b0d3255bfef95601890afd80709";
        for (before, after) in
            [("", ""), ("", ".gz.partial"), ("", &*format!("-{sha1}.gz")), ("backup_", ".gpg")]
        {
            let content = content_of(&format!("{before}{NAME}{after}"));
            assert_eq!(content, Some(Content::Segment(NAME.into())));
        }
        for other in [format!("{NAME}.00000028.backup.gz"), format!("._{NAME}"), sha1.into()] {
            assert_eq!(content_of(&other), None);
        }
        assert_eq!(content_of("0000000A.history.xz"), Some(Content::History(10)));
    }
}
