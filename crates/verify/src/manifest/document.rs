//! The text of `backup_manifest`, and the checksums that it names.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use pgsluice_format::Lsn;
use serde::Deserialize;
use sha2::digest::DynDigest;
use sha2::{Sha224, Sha256, Sha384, Sha512};

#[derive(Deserialize)]
pub(super) struct Document {
    #[serde(rename = "PostgreSQL-Backup-Manifest-Version")]
    version: u32,
    /// Since version 2.
    #[serde(rename = "System-Identifier")]
    pub(super) system_identifier: Option<u64>,
    #[serde(rename = "Files")]
    pub(super) files: Vec<Entry>,
    /// Barman writes none in a manifest of its own.
    #[serde(rename = "WAL-Ranges", default)]
    wal_ranges: Vec<WalRange>,
    #[serde(rename = "Manifest-Checksum")]
    checksum: String,
}

#[derive(Deserialize)]
struct WalRange {
    #[serde(rename = "End-LSN")]
    end: String,
}

impl Document {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let document: Self = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        let last_line =
            bytes.trim_ascii_end().iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let mut own = Hasher::Sha(Box::new(Sha256::default()));
        own.update(&bytes[..last_line]);
        if !own.finish().eq_ignore_ascii_case(&document.checksum) {
            return Err("it does not match its own checksum".into());
        }
        if !(1..=2).contains(&document.version) {
            return Err(format!(
                "its version is {}, and PostgreSQL writes 1 or 2",
                document.version
            ));
        }
        let mut seen = HashSet::new();
        if let Some(again) = document.files.iter().find(|entry| !seen.insert(&entry.path)) {
            return Err(format!("it names {} twice", again.path.display()));
        }
        Ok(document)
    }

    /// Where in the WAL the backup ended.
    pub(super) fn end(&self) -> Option<Lsn> {
        self.wal_ranges.iter().filter_map(|range| range.end.parse().ok()).max()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WrittenEntry {
    path: Option<PathBuf>,
    /// In hexadecimal: a name that is not UTF-8, or any under `--manifest-force-encode`.
    #[serde(rename = "Encoded-Path")]
    encoded_path: Option<String>,
    size: u64,
    #[serde(rename = "Checksum-Algorithm")]
    algorithm: Option<Algorithm>,
    checksum: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Algorithm {
    None,
    Crc32c,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Deserialize)]
#[serde(try_from = "WrittenEntry")]
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(super) size: u64,
    algorithm: Algorithm,
    checksum: Option<String>,
}

impl TryFrom<WrittenEntry> for Entry {
    type Error = &'static str;

    fn try_from(written: WrittenEntry) -> Result<Self, Self::Error> {
        let path = match (written.path, written.encoded_path) {
            (Some(path), None) => path,
            (None, Some(digits)) => decode(&digits).ok_or("an Encoded-Path is not hexadecimal")?,
            _ => return Err("a file must have either a Path or an Encoded-Path"),
        };
        let algorithm = written.algorithm.unwrap_or(Algorithm::None);
        Ok(Self { path, size: written.size, algorithm, checksum: written.checksum })
    }
}

fn decode(digits: &str) -> Option<PathBuf> {
    let digit = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    let bytes = pairs.iter().map(|[high, low]| Some(digit(*high)? << 4 | digit(*low)?));
    Some(OsString::from_vec(bytes.collect::<Option<_>>()?).into())
}

impl Entry {
    pub(crate) fn hasher(&self) -> Hasher {
        match self.algorithm {
            Algorithm::None => Hasher::None,
            Algorithm::Crc32c => Hasher::Crc(0),
            Algorithm::Sha224 => Hasher::Sha(Box::new(Sha224::default())),
            Algorithm::Sha256 => Hasher::Sha(Box::new(Sha256::default())),
            Algorithm::Sha384 => Hasher::Sha(Box::new(Sha384::default())),
            Algorithm::Sha512 => Hasher::Sha(Box::new(Sha512::default())),
        }
    }

    pub(crate) fn has_checksum(&self) -> bool {
        self.checksum.is_some()
    }

    pub(crate) fn agrees(&self, hasher: Hasher) -> bool {
        hasher.finish().eq_ignore_ascii_case(self.checksum.as_deref().unwrap_or_default())
    }
}

pub(crate) enum Hasher {
    None,
    Crc(u32),
    Sha(Box<dyn DynDigest>),
}

impl Hasher {
    pub(crate) fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::None => {}
            Self::Crc(crc) => *crc = crc32c::crc32c_append(*crc, bytes),
            Self::Sha(sha) => sha.update(bytes),
        }
    }

    fn finish(self) -> String {
        let bytes: Box<[u8]> = match self {
            Self::None => Box::default(),
            Self::Crc(crc) => crc.to_le_bytes().into(),
            Self::Sha(sha) => sha.finalize(),
        };
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
