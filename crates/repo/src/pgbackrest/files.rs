//! The files of one set. Its manifest says where in which backup of the chain each is stored.

mod blocks;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pgsluice_base::{Error, Result};
use pgsluice_io::File;
use pgsluice_source::tree::{Tree, names_in};
use pgsluice_source::{Codec, FileReader, Folder, Input, Store, Unpacked, below, padded, section};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::checksum::Checked;
use super::cipher::Cipher;
use super::info::Info;

/// A larger file that is stored as it is, is read in place. Its pages have checksums of their own.
const MAX_CHECKED_PLAIN_BYTES: u64 = 8 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Stored {
    size: u64,
    checksum: Option<String>,
    repo_size: Option<u64>,
    reference: Option<String>,
    #[serde(rename = "bni")]
    bundle: Option<u64>,
    #[serde(rename = "bno", default)]
    bundle_offset: u64,
    #[serde(rename = "bim")]
    map_bytes: Option<u64>,
    #[serde(rename = "bi", default)]
    block_pages: u32,
    #[serde(rename = "bic")]
    checksum_bytes: Option<usize>,
    #[serde(skip)]
    key: String,
}

/// What the files of a set have in common.
struct Shared {
    backups: Folder,
    label: String,
    references: Vec<String>,
    compression: Option<(Codec, String)>,
    cipher: Option<Cipher>,
    has_raw_bundles: bool,
}

struct Entry {
    stored: Arc<Stored>,
    /// Kept, so that nothing is unpacked twice.
    opened: OnceLock<Arc<dyn File>>,
}

pub(super) struct Files {
    shared: Arc<Shared>,
    /// None for a folder.
    entries: Tree<Option<Entry>>,
}

fn path_of(key: &str) -> PathBuf {
    Path::new(key).strip_prefix("pg_data").unwrap_or(Path::new(key)).to_owned()
}

fn compression(manifest: &Info) -> Result<Option<(Codec, String)>> {
    let is_gzip = manifest.get("backup:option", "option-compress")? == Some(true);
    let name: Option<String> = manifest.get("backup:option", "option-compress-type")?;
    match name.as_deref().unwrap_or(if is_gzip { "gz" } else { "none" }) {
        "none" => Ok(None),
        name => match Codec::named(name) {
            Some(codec) => Ok(Some((codec, format!(".{name}")))),
            None => Err(Error::unsupported(format_args!("the compression {name:?} is unknown"))),
        },
    }
}

impl Files {
    pub(super) fn new(backups: &Folder, label: &str, manifest: &Info) -> Result<Self> {
        let references: String = manifest.get("backup", "backup-reference")?.unwrap_or_default();
        let shared = Shared {
            backups: backups.clone(),
            label: label.to_owned(),
            references: references.split(',').map(str::to_owned).collect(),
            compression: compression(manifest)?,
            cipher: manifest.cipher()?,
            has_raw_bundles: manifest.get("backup", "backup-bundle-raw")? == Some(true),
        };
        let mut entries = Tree::new();
        for folder in manifest.all::<IgnoredAny>("target:path") {
            entries.insert(path_of(folder?.0), None);
        }
        for file in manifest.all::<Stored>("target:file") {
            let (key, stored) = file?;
            let stored = Arc::new(Stored { key: key.to_owned(), ..stored });
            entries.insert(path_of(key), Some(Entry { stored, opened: OnceLock::new() }));
        }
        Ok(Self { shared: Arc::new(shared), entries })
    }

    fn open(&self, name: String, stored: &Arc<Stored>) -> Arc<dyn File> {
        let shared = self.shared.clone();
        if stored.size == 0 {
            return padded(None, 0, &name);
        } else if let Some(map_bytes) = stored.map_bytes {
            return blocks::file(name, shared, stored.clone(), map_bytes);
        }
        let (bytes, size) = (shared.bytes_of(stored), stored.size);
        let is_plain = shared.compression.is_none() && shared.cipher.is_none();
        if is_plain && size > MAX_CHECKED_PLAIN_BYTES && bytes.size() == size {
            return section(bytes, 0..size, name);
        }
        let stored = stored.clone();
        let decode = move |input| shared.contents(&stored, input);
        Unpacked::file((name, size), bytes, decode, self.shared.backups.workspace())
    }
}

impl Shared {
    fn part(
        &self,
        label: &str,
        bundle: Option<u64>,
        file: &Stored,
        bytes: Range<u64>,
    ) -> Arc<dyn File> {
        let object = match (bundle, file.map_bytes, &self.compression) {
            (Some(bundle), ..) => format!("{label}/bundle/{bundle}"),
            (None, Some(_), _) => format!("{label}/{}.pgbi", file.key),
            (None, None, Some((_, suffix))) => format!("{label}/{}{suffix}", file.key),
            (None, None, None) => format!("{label}/{}", file.key),
        };
        self.backups.part(object, bytes)
    }

    /// What the backup that last copied the file stored of it.
    fn bytes_of(&self, file: &Stored) -> Arc<dyn File> {
        let end = file.bundle_offset.saturating_add(file.repo_size.unwrap_or(file.size));
        let label = file.reference.as_ref().unwrap_or(&self.label);
        self.part(label, file.bundle, file, file.bundle_offset..end)
    }

    fn decode(&self, mut input: Input, is_raw: bool) -> io::Result<Input> {
        if let Some(cipher) = &self.cipher {
            input = cipher.decrypt(input, is_raw);
        }
        match self.compression {
            Some((Codec::Gzip, _)) if is_raw => Codec::Zlib.decode(input),
            Some((codec, _)) => codec.decode(input),
            None => Ok(input),
        }
    }

    /// Of a file that has no block map.
    fn contents(&self, file: &Stored, stored: Input) -> io::Result<Input> {
        let decoded = self.decode(stored, file.bundle.is_some() && self.has_raw_bundles)?;
        Ok(Checked::wrap(decoded, file.checksum.as_deref()))
    }
}

impl Store for Files {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let Some(Some(Entry { stored, opened })) = self.entries.get(path) else { return Ok(None) };
        let open = || self.open(self.location(path).display().to_string(), stored);
        Ok(Some(opened.get_or_init(open).clone()))
    }

    fn whole(&self, path: &Path) -> io::Result<Option<Input>> {
        let Some(Some(Entry { stored, .. })) = self.entries.get(path) else { return Ok(None) };
        let reader = |file| Box::new(FileReader::whole(file));
        if stored.size > 0 && stored.map_bytes.is_none() {
            return self.shared.contents(stored, reader(self.shared.bytes_of(stored))).map(Some);
        }
        Ok(self.file(path)?.map(|file| Checked::wrap(reader(file), stored.checksum.as_deref())))
    }

    fn has_checksums(&self) -> bool {
        true
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        Ok(names_in(&self.entries, folder))
    }

    fn location(&self, path: &Path) -> PathBuf {
        below(&self.shared.backups.join(&self.shared.label).location(), path)
    }

    fn holdings(&self) -> Vec<PathBuf> {
        self.shared.backups.holdings()
    }

    fn is_remote(&self) -> bool {
        self.shared.backups.is_remote()
    }
}
