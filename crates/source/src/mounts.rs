//! Several folders as one tree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_io::File;

use crate::{Folder, Store, Visitor};

pub(crate) struct Mounts {
    /// Each with its place in the tree. The first is its top.
    folders: Vec<(PathBuf, Folder)>,
    /// One more file of the top, which lies elsewhere.
    pub(crate) loose_file: Option<(&'static str, Arc<dyn File>)>,
    pub(crate) more_holdings: Vec<PathBuf>,
}

impl Mounts {
    pub(crate) fn new(top: Folder, others: Vec<(PathBuf, Folder)>) -> Self {
        let folders = [(PathBuf::new(), top)].into_iter().chain(others).collect();
        Self { folders, loose_file: None, more_holdings: Vec::new() }
    }

    /// The folders that may hold `path`, with its name in each; the last mounted first.
    fn holders<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Folder, &'a Path)> {
        let holder = move |(place, folder): &'a (PathBuf, Folder)| {
            Some((folder, path.strip_prefix(place).ok()?))
        };
        self.folders.iter().rev().filter_map(holder)
    }

    /// Of those at the deepest place, the first mounted.
    fn main_holder(&self, path: &Path) -> Folder {
        let deepest = self.holders(path).max_by_key(|(_, name)| !name.iter().count());
        deepest.map(|(folder, name)| folder.join(name)).expect("the top holds all")
    }
}

impl Store for Mounts {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let found = self.holders(path).find_map(|(folder, name)| folder.file(name).transpose());
        let loose = self.loose_file.as_ref().filter(|(name, _)| path == Path::new(name));
        Ok(found.transpose()?.or_else(|| loose.map(|(_, file)| file.clone())))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let places = self.folders.iter().map(|(place, _)| place);
        let mounted = places.filter_map(|place| place.strip_prefix(folder).ok()?.iter().next());
        let mut names: Vec<_> = mounted.map(|name| name.to_string_lossy().into_owned()).collect();
        for (holder, name) in self.holders(folder) {
            names.extend(holder.join(name).list()?);
        }
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        self.main_holder(path).outside_link()
    }

    fn location(&self, path: &Path) -> PathBuf {
        self.main_holder(path).location()
    }

    fn holdings(&self) -> Vec<PathBuf> {
        let own = self.folders.iter().flat_map(|(_, folder)| folder.holdings());
        own.chain(self.more_holdings.clone()).collect()
    }

    fn stream_packed(&self, visit: &mut Visitor<'_>) -> Result<()> {
        self.folders.iter().try_for_each(|(_, folder)| folder.stream_packed(visit))
    }

    fn is_remote(&self) -> bool {
        self.folders[0].1.is_remote()
    }
}
