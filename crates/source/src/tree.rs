//! The paths that a manifest or a tar file names, as folders.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

pub type Tree<T> = BTreeMap<PathBuf, T>;

pub fn names_in<T>(tree: &Tree<T>, folder: &Path) -> Vec<String> {
    let after = tree.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    let mut names: Vec<_> =
        after.map_while(|(path, _)| path.strip_prefix(folder).ok()?.iter().next()).collect();
    names.dedup();
    names.iter().map(|name| name.to_string_lossy().into_owned()).collect()
}
