//! A chain of `pg_basebackup --incremental`, as `pg_combinebackup` would join it.

mod prior;

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_format::Lsn;
use pgsluice_format::backup_label::{self, BackupLabel};
use pgsluice_format::relation::SegmentName;
use pgsluice_io::File;
use pgsluice_source::{Deferred, FileReader, Folder, Store, damaged, list};

pub use self::prior::Prior;
use crate::layers::{Layer, MAX_BLOCKS, PAGE_BYTES, read_blocks, read_u32, stack};
use crate::repository::{name_in, read};

pub const PREFIX: &str = "INCREMENTAL.";
const MAGIC: u32 = 0xd3ae_1f0d;

/// The backups that `newest` builds on, newest first. Each of `offered` is one, or a folder of them.
pub fn find_priors(newest: &Folder, offered: &[Folder]) -> Result<Vec<Prior>> {
    let (mut chain, mut child) = (Vec::new(), newest.clone());
    let (mut wanted, owner) = (label(newest)?.and_then(|it| it.prior), system_identifier(newest)?);
    while let Some((lsn, timeline)) = wanted {
        let mut found = None;
        for place in offered {
            for candidate in backups_in(place)?.iter().filter(|it| may_start_at(it, lsn)) {
                let reading = |error| Error::reading(&candidate.location(), &error);
                let candidate = candidate.as_cluster().map_err(reading)?;
                let is_parent = |it: &BackupLabel| (it.start, it.timeline) == (lsn, timeline);
                if found.is_none()
                    && let Some(label) = label(&candidate)?.filter(is_parent)
                    && system_identifier(&candidate)? == owner
                {
                    found = Some((candidate, label));
                }
            }
        }
        let Some((parent, label)) = found else {
            return Err(Error::invalid(format_args!(
                "{} is an incremental backup, and builds on the one that started at {lsn} on timeline {timeline}, which was not given",
                child.location().display()
            ))
            .with_hint(remedy!["add that backup, or a folder that holds it, with ", Prior]));
        };
        if label.prior.is_some_and(|(earlier, _)| earlier >= lsn) {
            let what = "it builds on a backup that is no older than itself";
            return Err(Error::damaged(what).in_file(parent.location()));
        }
        chain.push(Prior::new(parent.clone()));
        (child, wanted) = (parent, label.prior);
    }
    Ok(chain)
}

fn backups_in(place: &Folder) -> Result<Vec<Folder>> {
    let is_backup = |names: &[String]| {
        names.iter().any(|name| name == backup_label::FILE_NAME || name.starts_with("base.tar"))
    };
    let names = list(place)?;
    if is_backup(&names) {
        return Ok(vec![place.clone()]);
    }
    let inner = names.iter().map(|name| place.join(name));
    Ok(inner.filter(|inner| inner.list().is_ok_and(|names| is_backup(&names))).collect())
}

/// The end of a manifest tells at once, where the label may take a pass through a compressed tar.
fn may_start_at(backup: &Folder, start: Lsn) -> bool {
    let Ok(Some(manifest)) = backup.file(prior::MANIFEST) else { return true };
    let mut end = vec![0; manifest.size().min(4096) as usize];
    let offset = manifest.size() - end.len() as u64;
    let _ = manifest.read_exact_at(&mut end, offset);
    let end = String::from_utf8_lossy(&end);
    let mut starts = end.split("\"Start-LSN\"").skip(1).peekable();
    starts.peek().is_none()
        || starts
            .any(|rest| rest.split('"').nth(1).is_some_and(|it| it.parse().ok() == Some(start)))
}

fn label(root: &Folder) -> Result<Option<BackupLabel>> {
    let parse = |bytes: Vec<u8>| BackupLabel::parse(&String::from_utf8_lossy(&bytes));
    let label = read(root, backup_label::FILE_NAME)?.map(parse).transpose();
    label.map_err(|error| Error::damaged(error).in_file(name_in(root, backup_label::FILE_NAME)))
}

fn system_identifier(root: &Folder) -> Result<Option<[u8; 8]>> {
    Ok(read(root, "global/pg_control")?.and_then(|bytes| bytes.first_chunk().copied()))
}

/// `newest` with whole files in place of its incremental ones.
pub fn combine(newest: Folder, priors: Vec<Prior>) -> Folder {
    let workspace = newest.workspace().clone();
    Folder::of(Arc::new(Chain { newest, priors }), &workspace)
}

/// The blocks that an incremental file of `size` bytes holds, and how many more come from older ones.
pub fn parse_header(mut input: impl Read, size: u64) -> io::Result<(Vec<u32>, u32)> {
    let (magic, count, kept) =
        (read_u32(&mut input)?, read_u32(&mut input)?, read_u32(&mut input)?);
    let header = match count {
        0 => 12,
        _ => (12 + 4 * u64::from(count)).next_multiple_of(PAGE_BYTES),
    };
    if magic != MAGIC || kept > MAX_BLOCKS || size != header + u64::from(count) * PAGE_BYTES {
        return Err(io::Error::other("its header does not fit an incremental file of its size"));
    }
    Ok((read_blocks(&mut input, count)?, kept))
}

struct Chain {
    newest: Folder,
    priors: Vec<Prior>,
}

fn incremental_name(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str().filter(|name| SegmentName::parse(name).is_some())?;
    Some(path.with_file_name(format!("{PREFIX}{name}")))
}

fn layer(file: Arc<dyn File>) -> Result<Layer> {
    let header = parse_header(BufReader::new(FileReader::new(file.clone())), file.size());
    let (blocks, limit) = header.map_err(|error| damaged(file.name(), &error))?;
    Ok(Layer { file, blocks, limit })
}

impl Chain {
    fn folders(&self) -> impl Iterator<Item = &Folder> {
        self.priors.iter().map(|prior| &prior.folder).chain([&self.newest])
    }

    /// The last whole copy, and the layers on it, oldest first.
    fn below(
        &self,
        path: &Path,
        other_name: &Path,
        limit: u32,
    ) -> Result<(Arc<dyn File>, Vec<Layer>)> {
        let mut layers = Vec::new();
        for prior in &self.priors {
            if let Some(whole) = prior.file(path)? {
                return Ok((whole, layers));
            }
            let Some(changes) = prior.file(other_name)? else {
                let lost = prior.folder.location().join(path);
                let what =
                    format_args!("{} is missing, and a later backup builds on it", lost.display());
                return Err(Error::damaged(what).at_file(&lost));
            };
            layers.insert(0, Layer { limit, ..layer(changes)? });
        }
        Err(Error::damaged(format_args!("no backup of the chain has all of {}", path.display())))
    }
}

impl Store for Chain {
    fn file(&self, path: &Path) -> io::Result<Option<Arc<dyn File>>> {
        let whole = self.newest.file(path)?;
        let Some(other_name) = incremental_name(path).filter(|_| whole.is_none()) else {
            return Ok(whole);
        };
        let Some(changes) = self.newest.file(&other_name)? else { return Ok(None) };
        let (name, top) = (self.location(path).display().to_string(), layer(changes)?);
        let pages = top.blocks.iter().map(|block| block + 1).fold(top.limit, u32::max);
        let (size, kept) = (u64::from(pages) * PAGE_BYTES, u64::from(top.limit) * PAGE_BYTES);
        Ok(Some(match self.below(path, &other_name, top.limit) {
            Ok((base, mut layers)) => {
                layers.push(Layer { limit: pages, ..top });
                stack((name, size), (base, kept), layers)
            }
            // Other tables can still be listed and read.
            Err(error) => Deferred::file(name, size, None, move || Err(error.clone())),
        }))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.newest.join(folder).list()?.into_iter();
        Ok(names.map(|name| name.strip_prefix(PREFIX).unwrap_or(&name).to_owned()).collect())
    }

    fn location(&self, path: &Path) -> PathBuf {
        self.newest.join(path).location()
    }

    fn holdings(&self) -> Vec<PathBuf> {
        self.folders().flat_map(Folder::holdings).collect()
    }

    fn outside_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        self.newest.join(path).outside_link()
    }

    fn is_remote(&self) -> bool {
        self.newest.is_remote()
    }

    fn expect(&self, paths: &[PathBuf]) {
        let both =
            || paths.iter().cloned().chain(paths.iter().filter_map(|it| incremental_name(it)));
        self.folders().for_each(|backup| backup.prefetch(both()));
    }
}
