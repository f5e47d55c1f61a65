//! The tar files of one backup as one tree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_io::File;

use crate::archive::{Archive, Top};
use crate::mounts::Mounts;
use crate::{Folder, codec};

const MANIFEST: &str = "backup_manifest";

/// `base` for `base.tar.gz`.
pub fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let short = [".tgz", ".tbz2", ".txz", ".tzst"].iter().find_map(|end| name.strip_suffix(end));
    codec::without_extension(name).strip_suffix(".tar").or(short)
}

/// None unless it is the folder of a `base.tar`.
pub(crate) fn find(folder: &Folder, top: Top) -> io::Result<Option<Folder>> {
    let names = folder.list().unwrap_or_default();
    let name = names.iter().map(Path::new).find(|name| stem(name) == Some("base"));
    let name = name.filter(|_| names.iter().all(|name| name != "PG_VERSION"));
    match name.and_then(|name| Some((name, folder.file(name).ok()??))) {
        Some(base) => assemble(folder, base, top, folder.holdings()),
        None => Ok(None),
    }
}

/// None if the file in `outer` is no tar file.
pub(crate) fn open(
    outer: &Folder,
    base: (&Path, Arc<dyn File>),
    top: Top,
) -> io::Result<Option<Folder>> {
    assemble(outer, base, top, Vec::new())
}

fn assemble(
    outer: &Folder,
    (name, file): (&Path, Arc<dyn File>),
    top: Top,
    mut holdings: Vec<PathBuf>,
) -> io::Result<Option<Folder>> {
    let (workspace, mut others) = (outer.workspace(), Vec::new());
    let main = Archive::new(file, top, workspace);
    if !main.is_tar()? {
        return Ok(None);
    }
    let is_base = stem(name) == Some("base");
    for sibling in outer.list().unwrap_or_default().iter().filter(|_| is_base) {
        let place = match stem(sibling.as_ref()) {
            Some(wal @ ("pg_wal" | "pg_xlog")) => PathBuf::from(wal),
            Some(oid) if oid.parse::<u32>().is_ok() => Path::new("pg_tblspc").join(oid),
            _ => continue,
        };
        if others.iter().all(|(mounted, _)| *mounted != place) {
            others.push((place, outer.tar(sibling)?));
        }
    }
    let manifest = outer.file(MANIFEST).ok().flatten().filter(|_| is_base);
    holdings.extend(manifest.iter().map(|file| file.name().into()));
    let mut mounts = Mounts::new(Folder::of(main, workspace), others);
    (mounts.loose_file, mounts.more_holdings) = (manifest.map(|file| (MANIFEST, file)), holdings);
    Ok(Some(Folder::of(Arc::new(mounts), workspace)))
}
