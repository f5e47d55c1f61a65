//! Whether a backup has the files that `pg_basebackup` wrote, in their sizes, and no others.

mod document;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_cluster::ClusterInternals;
use pgsluice_storage::Files;

use self::document::Document;
pub(crate) use self::document::{Entry, Hasher};
use crate::{Finding, Job, Verified};

const FILE_NAME: &str = "backup_manifest";
/// Tools change these after the backup, so `pg_verifybackup` leaves them alone too.
const EXEMPT: [&str; 3] = ["postgresql.auto.conf", "standby.signal", "recovery.signal"];

/// The files that are there in their right size, by their names.
pub(crate) struct Manifest(pub(crate) HashMap<String, Entry>);

fn place(path: impl AsRef<Path>) -> Finding {
    Finding { file: Some(path.as_ref().display().to_string()), ..Finding::default() }
}

fn is_exempt(path: &Path) -> bool {
    EXEMPT.iter().any(|name| path == Path::new(name))
}

impl Manifest {
    pub(crate) fn read(job: &Job<'_>, verified: &mut Verified) -> Result<Option<Self>> {
        let files = job.cluster.files();
        let Some(file) = files.by_path(FILE_NAME)? else { return Ok(None) };
        let bytes =
            file.read_all().map_err(|error| Error::reading(file.name().as_ref(), &error))?;
        let parsed = Document::parse(&bytes);
        // A cluster that was restored from a backup keeps its manifest, and loses its label.
        if files.by_path("backup_label")?.is_none()
            && !parsed.as_ref().map_or(Ok(false), |document| was_never_started(job, document))?
        {
            return Ok(None);
        }
        let end = parsed.as_ref().ok().and_then(Document::end);
        if job.cluster.condition().backup_start().zip(end).is_some_and(|(start, end)| start >= end)
        {
            verified.not_checked.push(format!("{FILE_NAME}, which is of an earlier backup"));
            return Ok(None);
        }
        let own = job.cluster.control().system_identifier;
        let parsed = parsed.and_then(|document| match document.system_identifier {
            Some(other) if other != own && !job.cluster.control().is_assumed() => {
                Err(format!("it is of the cluster {other}, and pg_control is of {own}"))
            }
            _ => Ok(document),
        });
        let parsed = parsed.map_err(|why| Error::damaged(why).in_file(file.name()));
        let Some(document) = job.findings.keep(parsed, place(file.name()))? else {
            return Ok(None);
        };
        job.findings.keep(check_others(job, &document, verified), Finding::default())?;
        let mut found = HashMap::new();
        for entry in document.files.into_iter().filter(|entry| !is_exempt(&entry.path)) {
            let file = job.findings.keep(find(&files, &entry), place(&entry.path))?;
            found.extend(file.map(|name| (name, entry)));
        }
        Ok(Some(Self(found)))
    }
}

/// A server leaves files of its own, and sooner or later a checkpoint after the backup's end.
fn was_never_started(job: &Job<'_>, document: &Document) -> Result<bool> {
    let files = job.cluster.files();
    Ok(Some(job.cluster.control().checkpoint_lsn) < document.end()
        && files.by_path("backup_label.old")?.is_none()
        && files.by_path("postmaster.opts")?.is_none())
}

/// Returns the file's full name.
fn find(files: &Files, entry: &Entry) -> Result<String> {
    let is_inside = entry.path.components().all(|part| matches!(part, Component::Normal(_)));
    match is_inside.then(|| files.by_raw_path(&entry.path)).transpose()?.flatten() {
        None => Err(Error::damaged(format_args!(
            "{} is in {FILE_NAME}, and is missing",
            entry.path.display()
        ))),
        Some(file) if file.size() != entry.size => Err(Error::damaged(format_args!(
            "{} has {} bytes, and {FILE_NAME} says {}",
            file.name(),
            file.size(),
            entry.size
        ))),
        Some(file) => Ok(file.name().to_owned()),
    }
}

/// People keep notes and settings beside a backup, but a server would take a stray in its own folders for data.
fn check_others(job: &Job<'_>, document: &Document, verified: &mut Verified) -> Result<()> {
    let named = document.files.iter().map(|entry| entry.path.to_string_lossy());
    let named = named.map(|path| path.replacen("/INCREMENTAL.", "/", 1));
    let named: HashSet<_> =
        named.chain([FILE_NAME.into(), "pg_wal".into()]).map(PathBuf::from).collect();
    let others = job.cluster.files().others(|path| named.contains(path) || is_exempt(path))?;
    let is_data = |path: &PathBuf| {
        let places = [
            "base",
            "global",
            "pg_tblspc",
            "pg_xact",
            "pg_multixact",
            "pg_twophase",
            "tablespace_map",
        ];
        // Barman's own manifests leave the tablespaces out.
        places.iter().any(|place| path.starts_with(place))
            && (document.end().is_some() || !path.starts_with("pg_tblspc"))
    };
    let (strays, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(is_data);
    for path in strays {
        let what = format_args!("{} is not in {FILE_NAME}, and so was added later", path.display());
        job.findings.add(&Error::damaged(what), place(&path));
    }
    if !rest.is_empty() {
        let names = list_names(rest.iter().map(|path| path.display().to_string()));
        verified.not_checked.push(format!("files that {FILE_NAME} does not name: {names}"));
    }
    Ok(())
}
