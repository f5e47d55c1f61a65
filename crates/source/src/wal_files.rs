//! The files in a `pg_wal` or a WAL archive: plain, compressed or partial.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use pgsluice_io::File;

use crate::codec::{Codec, EXTENSIONS};
use crate::{Error, Folder, Progress, Result};

#[derive(Clone)]
pub struct WalFile {
    /// The name that the server gave it.
    pub stem: String,
    folder: Folder,
    name: String,
}

/// As much as could be had, and why that is not all.
pub struct Opened {
    pub file: Arc<dyn File>,
    pub fault: Option<Error>,
}

pub fn list(folder: &Folder) -> Result<Vec<WalFile>> {
    let names = folder.list().map_err(|error| Error::reading(&folder.location(), &error))?;
    let file = |name: String| {
        let mut stem = name.as_str();
        while let Some(shorter) =
            EXTENSIONS.iter().chain(&[".partial"]).find_map(|suffix| stem.strip_suffix(suffix))
        {
            stem = shorter;
        }
        WalFile { stem: stem.to_owned(), folder: folder.clone(), name: name.clone() }
    };
    Ok(names.into_iter().map(file).collect())
}

impl WalFile {
    pub fn location(&self) -> PathBuf {
        self.folder.location().join(&self.name)
    }

    pub fn is_partial(&self) -> bool {
        self.name.contains(".partial")
    }

    /// Unpacks up to `max_bytes` into scratch, if it is compressed. None if it has gone.
    pub fn open(&self, max_bytes: u64) -> Result<Option<Opened>> {
        let reading = |error: std::io::Error| Error::reading(&self.location(), &error);
        let Some(file) = self.folder.file(&self.name).map_err(reading)? else { return Ok(None) };
        let Some(codec) = Codec::of(&file).map_err(reading)? else {
            return Ok(Some(Opened { file, fault: None }));
        };
        let workspace = self.folder.workspace();
        let mut input = codec.unpack(&file, Progress::new()).map_err(reading)?;
        let (bytes, failure) =
            workspace.scratch.store(&mut input, max_bytes, &workspace.progress)?;
        let fault = failure.map(|error| {
            Error::damaged(format_args!("{} is cut off or damaged: {error}", file.name()))
        });
        Ok(Some(Opened { file: workspace.scratch.section(bytes, file.name().to_owned()), fault }))
    }

    /// Up to `max_bytes` from its start, with no use of scratch.
    pub fn head(&self, max_bytes: u64) -> Result<Vec<u8>> {
        let read = || {
            let (Some(file), mut bytes) = (self.folder.file(&self.name)?, Vec::new()) else {
                return Ok(Vec::new());
            };
            let input = match Codec::of(&file)? {
                Some(codec) => codec.unpack(&file, Progress::new())?,
                None => Box::new(crate::section::FileReader { file, position: 0 }),
            };
            input.take(max_bytes).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(|error| Error::reading(&self.location(), &error))
    }
}
