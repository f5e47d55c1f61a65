//! `backup_manifest`: the size and checksum that `pg_basebackup` gave each file.

use std::collections::HashMap;

use serde::Deserialize;
use sha2::digest::DynDigest;
use sha2::{Sha224, Sha256, Sha384, Sha512};

use super::{Finding, Job};
use crate::{Error, Result};

const FILE_NAME: &str = "backup_manifest";
/// Tools change these after the backup, so `pg_verifybackup` leaves them alone too.
const EXEMPT: [&str; 3] = ["postgresql.auto.conf", "standby.signal", "recovery.signal"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    files: Vec<Entry>,
    #[serde(rename = "Manifest-Checksum")]
    checksum: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Entry {
    /// Absent if the name is not UTF-8, as no file of PostgreSQL's is.
    pub(super) path: Option<String>,
    size: u64,
    #[serde(rename = "Checksum-Algorithm")]
    algorithm: Option<String>,
    checksum: Option<String>,
}

/// The files that are there in their right size, by their names.
pub(super) struct Manifest(pub(super) HashMap<String, Entry>);

impl Manifest {
    /// A cluster that was restored from a backup keeps its manifest, and loses its label.
    pub(super) fn read(job: &Job<'_>) -> Result<Option<Self>> {
        let files = job.cluster.files();
        let (Some(file), Some(_)) = (files.by_path(FILE_NAME)?, files.by_path("backup_label")?)
        else {
            return Ok(None);
        };
        let bytes =
            file.read_all().map_err(|error| Error::reading(file.name().as_ref(), &error))?;
        let place = |name: &str| Finding { file: Some(name.into()), ..Finding::default() };
        let parsed = parse(&bytes).map_err(|why| Error::damaged(why).within(file.name()));
        let Some(entries) = job.findings.keep(parsed, place(file.name()))? else { return Ok(None) };
        let mut found = HashMap::new();
        for entry in entries {
            let Some(path) = entry.path.clone().filter(|path| !EXEMPT.contains(&path.as_str()))
            else {
                continue;
            };
            let is_inside = std::path::Path::new(&path)
                .components()
                .all(|part| matches!(part, std::path::Component::Normal(_)));
            let fault = match if is_inside {
                job.findings.keep(files.by_path(&path), place(&path))?.flatten()
            } else {
                None
            } {
                None => format!("{path} is in {FILE_NAME}, and is missing"),
                Some(file) if file.size() != entry.size => format!(
                    "{} has {} bytes, and {FILE_NAME} says {}",
                    file.name(),
                    file.size(),
                    entry.size
                ),
                Some(file) => {
                    found.insert(file.name().to_owned(), entry);
                    continue;
                }
            };
            job.findings.add(&Error::damaged(fault), place(&path));
        }
        Ok(Some(Self(found)))
    }
}

fn parse(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    let document: Document = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    let last_line =
        bytes.trim_ascii_end().iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    let mut own = Hasher::Sha(Box::new(Sha256::default()));
    own.update(&bytes[..last_line]);
    if !own.finish().eq_ignore_ascii_case(&document.checksum) {
        return Err("it does not match its own checksum".into());
    }
    Ok(document.files)
}

pub(super) enum Hasher {
    None,
    Crc(u32),
    Sha(Box<dyn DynDigest>),
}

impl Hasher {
    pub(super) fn update(&mut self, bytes: &[u8]) {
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

impl Entry {
    pub(super) fn hasher(&self) -> Hasher {
        match self.algorithm.as_deref() {
            Some("CRC32C") => Hasher::Crc(0),
            Some("SHA224") => Hasher::Sha(Box::new(Sha224::default())),
            Some("SHA256") => Hasher::Sha(Box::new(Sha256::default())),
            Some("SHA384") => Hasher::Sha(Box::new(Sha384::default())),
            Some("SHA512") => Hasher::Sha(Box::new(Sha512::default())),
            _ => Hasher::None,
        }
    }

    pub(super) fn has_checksum(&self) -> bool {
        self.checksum.is_some()
    }

    pub(super) fn agrees(&self, hasher: Hasher) -> bool {
        hasher.finish().eq_ignore_ascii_case(self.checksum.as_deref().unwrap_or_default())
    }
}
