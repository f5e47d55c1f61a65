//! The tar files of one backup as one tree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_io::{File, OsFile};

use crate::archive::{Archive, Entry, Top};
use crate::{Store, Visitor, Workspace, codec};
use pgsluice_base::Result;

const MANIFEST: &str = "backup_manifest";

pub(crate) struct Backup {
    /// What was named: the folder, or one tar file.
    given: PathBuf,
    /// Each archive with its place in the tree. The first is the data directory itself.
    mounts: Vec<(PathBuf, Arc<Archive>)>,
    manifest: Option<Arc<dyn File>>,
}

/// `base` for `base.tar.gz`.
pub(crate) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let short = [".tgz", ".tbz2", ".txz", ".tzst"].iter().find_map(|end| name.strip_suffix(end));
    codec::without_extension(name).strip_suffix(".tar").or(short)
}

impl Backup {
    /// None for a path that is neither a tar file nor the folder of a `base.tar`.
    pub(crate) fn find(
        path: &Path,
        top: Top,
        workspace: &Arc<Workspace>,
    ) -> io::Result<Option<Self>> {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        if path.join("PG_VERSION").exists() {
            return Ok(None);
        }
        let mut siblings: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        siblings.sort();
        let base = if path.is_dir() {
            siblings.iter().find(|path| stem(path) == Some("base")).map(PathBuf::as_path)
        } else {
            Some(path)
        };
        let Some(main) =
            base.map(|base| Archive::open(base, top, workspace)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let mut backup =
            Self { given: path.to_owned(), mounts: vec![(PathBuf::new(), main)], manifest: None };
        if base.and_then(stem) == Some("base") {
            for sibling in &siblings {
                let place = match stem(sibling) {
                    Some("pg_wal") => PathBuf::from("pg_wal"),
                    Some(oid) if oid.parse::<u32>().is_ok() => Path::new("pg_tblspc").join(oid),
                    _ => continue,
                };
                if backup.mounts.iter().all(|(mounted, _)| *mounted != place) {
                    backup
                        .mounts
                        .push((place, Archive::open_unchecked(sibling, Top::Archive, workspace)?));
                }
            }
            let manifest = OsFile::find(folder.join(MANIFEST), &workspace.open_files);
            backup.manifest = manifest.ok().map(|file| Arc::new(file) as Arc<dyn File>);
        }
        Ok(Some(backup))
    }

    /// The archives that may hold `path`, with its name in each; the most specific first.
    fn holders<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Arc<Archive>, &'a Path)> {
        self.mounts
            .iter()
            .rev()
            .filter_map(move |(place, archive)| Some((archive, path.strip_prefix(place).ok()?)))
    }
}

impl Store for Backup {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let found = self.holders(path).find_map(|(archive, name)| archive.file(name).transpose());
        Ok(found
            .transpose()?
            .or_else(|| self.manifest.clone().filter(|_| path == Path::new(MANIFEST))))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let mounted = self
            .mounts
            .iter()
            .filter_map(|(place, _)| place.strip_prefix(folder).ok()?.iter().next());
        let mut names: Vec<_> = mounted.map(|name| name.to_string_lossy().into_owned()).collect();
        for (archive, name) in self.holders(folder) {
            names.extend(archive.list(name)?);
        }
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let (archive, name) = self.holders(path).next().expect("the data directory holds all");
        Ok(match archive.entry(name)? {
            Some(Entry::Link(target)) => Some(target.clone()),
            _ => None,
        })
    }

    fn location(&self, path: &Path) -> PathBuf {
        let (archive, name) = self.holders(path).next().expect("the data directory holds all");
        archive.location(name)
    }

    fn holdings(&self) -> Vec<PathBuf> {
        let archives = self.mounts.iter().map(|(_, archive)| archive.location(Path::new("")));
        archives
            .chain([self.given.clone()])
            .chain(self.manifest.iter().map(|file| file.name().into()))
            .collect()
    }

    fn stream_packed(&self, visit: &mut Visitor<'_>) -> Result<()> {
        self.mounts.iter().try_for_each(|(_, archive)| archive.stream_packed(visit))
    }
}
