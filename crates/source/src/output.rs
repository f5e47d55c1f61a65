//! What everything that writes a file has in common: it stays out of the source, and says why it failed.

use std::io;
use std::path::{Component, Path, PathBuf};

use pgsluice_base::{Error, Result, Setting, remedy};

/// The folders that hold the source's files, with links resolved.
pub struct SourceFolders(pub Vec<PathBuf>);

impl SourceFolders {
    /// `setting` is the one that gave the path.
    pub fn refuse_inside(&self, path: &Path, setting: Setting) -> Result<()> {
        let resolved = resolve(path).map_err(|error| cannot_write(path, &error))?;
        match self.0.iter().find(|source| resolved.starts_with(source)) {
            Some(source) => Err(Error::invalid(format_args!(
                "{} lies inside {}, which is never written to",
                path.display(),
                source.display()
            ))
            .with_hint(remedy!["give ", setting, " a place outside the cluster"])),
            None => Ok(()),
        }
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Follows links as far as the path exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

pub fn exists(path: &Path) -> Error {
    Error::invalid(format_args!("{} already exists", path.display())).with_hint(remedy![
        "add ",
        Force,
        " to replace it, or choose another ",
        Output
    ])
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    let this = Error::io(format_args!("cannot write {}", path.display()), error);
    if parent(path).exists() {
        this
    } else {
        this.with_hint(format!("make the folder {} first", parent(path).display()))
    }
}
