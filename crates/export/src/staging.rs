//! Output files, which are written under hidden names and all get their real ones at the end.
//! Whatever stops an export before that, nothing is left that looks whole.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pgsluice_base::{Error, Result, Setting, list_names, remedy};
use pgsluice_catalog::Relation;
use pgsluice_source::output::{SourceFolders, cannot_write, exists, parent};
use tempfile::{NamedTempFile, TempPath};

use crate::file_type::FileType;

const PARTIAL_PREFIX: &str = ".pgsluice-";
/// Above this many files, flushing their whole file system once is faster than flushing each.
const MAX_SINGLE_SYNCS: usize = 16;
const MAX_STEM_BYTES: usize = 230;

pub(crate) struct Staging {
    source: SourceFolders,
    replaces_files: bool,
    finished: Vec<(TempPath, PathBuf)>,
    /// Removed again if nothing is published in it.
    new_folder: Option<PathBuf>,
}

impl Staging {
    pub(crate) fn new(source: SourceFolders, replaces_files: bool) -> Self {
        Self { source, replaces_files, finished: Vec::new(), new_folder: None }
    }

    pub(crate) fn make_folder(&mut self, folder: &Path) -> Result<()> {
        self.source.refuse_inside(folder, Setting::Output)?;
        if folder.exists() && !folder.is_dir() {
            return Err(Error::invalid(format_args!(
                "{} is a file, and several tables need a folder",
                folder.display()
            ))
            .with_hint(remedy![
                "give ",
                Output,
                " a folder, name one table with ",
                Table,
                ", or use ",
                (Format, "sql")
            ]));
        }
        self.new_folder = (!folder.exists()).then(|| folder.to_owned());
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))
    }

    /// Checks, before any work is done, that a file may be put at `path`.
    pub(crate) fn vet_file(&self, path: &Path) -> Result<PathBuf> {
        [parent(path), path]
            .iter()
            .try_for_each(|path| self.source.refuse_inside(path, Setting::Output))?;
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Error::invalid(format_args!("{} is a folder", path.display()))
                .with_hint(remedy!["give ", Output, " the name of a file"]));
        }
        if !self.replaces_files && path.symlink_metadata().is_ok() {
            return Err(exists(path));
        }
        Ok(path.to_owned())
    }

    pub(crate) fn create(&self, path: &Path) -> Result<NamedTempFile> {
        // A file that is replaced keeps its permissions. Otherwise the umask decides.
        let permissions = path
            .metadata()
            .map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(PARTIAL_PREFIX)
            .suffix(".partial")
            .permissions(permissions)
            .tempfile_in(parent(path));
        file.map_err(|error| cannot_write(path, &error.kind().into()))
    }

    pub(crate) fn keep(&mut self, file: NamedTempFile, path: &Path) {
        self.finished.push((file.into_temp_path(), path.to_owned()));
    }

    /// The contents reach the disk before the names do, so a power cut leaves no empty shell either.
    pub(crate) fn publish(mut self) -> Result<()> {
        let are_many = self.finished.len() > MAX_SINGLE_SYNCS;
        for (partial, path) in
            self.finished.iter().take(if are_many { 1 } else { MAX_SINGLE_SYNCS })
        {
            let sync = |file: File| {
                if are_many { Ok(rustix::fs::syncfs(file)?) } else { file.sync_data() }
            };
            File::open(partial).and_then(sync).map_err(|error| cannot_write(path, &error))?;
        }
        for (partial, path) in std::mem::take(&mut self.finished) {
            let renamed = if self.replaces_files {
                partial.persist(&path)
            } else {
                partial.persist_noclobber(&path)
            };
            renamed.map_err(|failure| match failure.error.kind() {
                io::ErrorKind::AlreadyExists => exists(&path),
                _ => cannot_write(&path, &failure.error),
            })?;
        }
        self.new_folder = None;
        Ok(())
    }

    /// Names the files that could be taken for a part of this export, and are not.
    pub(crate) fn note_on_leftovers(&self, folder: &Path) -> Result<Option<String>> {
        let ours: HashSet<_> = self
            .finished
            .iter()
            .flat_map(|(partial, path)| [partial.file_name(), path.file_name()])
            .flatten()
            .collect();
        let names = folder
            .read_dir()
            .map_err(|error| Error::reading(folder, &error))?
            .flatten()
            .map(|entry| entry.file_name());
        let is_export =
            |name: &String| FileType::is_known(Path::new(name)) || name.starts_with(PARTIAL_PREFIX);
        let others = names
            .filter(|name| !ours.contains(name.as_os_str()))
            .map(|name| name.to_string_lossy().into_owned());
        let mut leftovers: Vec<_> = others.filter(is_export).collect();
        leftovers.sort();
        Ok((!leftovers.is_empty()).then(|| {
            format!(
                "not from this export, and still in {}: {}",
                folder.display(),
                list_names(leftovers)
            )
        }))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.finished.clear();
        if let Some(folder) = &self.new_folder {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// `schema.table.ext`. Dots, slashes, control codes and `%` within the names become `%XX`, so that a
/// name cannot leave the folder, and two tables cannot have the same.
pub(crate) fn file_name(relation: &Relation, file_type: FileType) -> String {
    let escaped = [&relation.name.schema, &relation.name.name].map(|name| {
        name.as_str().chars().fold(String::new(), |mut escaped, character| {
            if character.is_control() || matches!(character, '.' | '/' | '\\' | '%') {
                let _ = write!(escaped, "%{:02X}", u32::from(character));
            } else {
                escaped.push(character);
            }
            escaped
        })
    });
    let stem = escaped.join(".");
    if stem.len() > MAX_STEM_BYTES {
        return format!(
            "{}.{}.{file_type}",
            &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)],
            relation.oid
        );
    }
    format!("{stem}.{file_type}")
}

/// A device, a pipe or an open descriptor, which is written to and never replaced.
pub(crate) fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name));
    is_descriptor || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

pub(crate) fn open_stream(path: &Path) -> Result<File> {
    File::options().append(true).open(path).map_err(|error| cannot_write(path, &error))
}
