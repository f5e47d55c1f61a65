//! Where tablespaces are, and whether their links may be followed.
//!
//! In a copy of a cluster the links in `pg_tblspc` still lead to the original's live files. Reading
//! those with the copy's catalogs and transaction logs would give wrong rows without any error.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use parking_lot::RwLock;
use pgsluice_base::{Error, Result, list_names, remedy};
use pgsluice_format::Oid;
use pgsluice_format::control::Control;
use pgsluice_repo::incremental::{self, Prior};
use pgsluice_source::Folder;

use super::list;

pub struct Tablespaces {
    root: Folder,
    /// Of an incremental backup.
    priors: Vec<Prior>,
    pub(super) is_original: bool,
    /// From a backup's `tablespace_map`.
    recorded: HashMap<Oid, PathBuf>,
    relocated: RwLock<HashMap<Oid, Folder>>,
    /// By where the links of earlier backups lead.
    relocated_priors: RwLock<HashMap<PathBuf, Folder>>,
}

fn place(oid: Oid) -> String {
    format!("pg_tblspc/{oid}")
}

fn target_of(link: &Folder) -> Result<Option<PathBuf>> {
    link.outside_link().map_err(|error| Error::reading(&link.location(), &error))
}

impl Tablespaces {
    pub(super) fn new(root: &Folder, priors: Vec<Prior>) -> Result<Self> {
        let reading = |error: std::io::Error| Error::reading(&root.location(), &error);
        let recorded = pgsluice_source::tablespace_map(root).map_err(reading)?;
        Ok(Self {
            root: root.clone(),
            priors,
            is_original: pgsluice_source::is_original(root).map_err(reading)?,
            recorded: recorded.into_iter().map(|(oid, path)| (Oid(oid), path)).collect(),
            relocated: RwLock::default(),
            relocated_priors: RwLock::default(),
        })
    }

    pub(super) fn link(&self, oid: Oid) -> Folder {
        self.root.join(place(oid))
    }

    /// Where the tablespace was when the source was made, if that is outside it.
    pub fn former_path(&self, oid: Oid) -> Result<Option<PathBuf>> {
        Ok(target_of(&self.link(oid))?.or_else(|| self.recorded.get(&oid).cloned()))
    }

    pub(super) fn exists(&self, oid: Oid) -> Result<bool> {
        Ok(self.recorded.contains_key(&oid)
            || list(&self.root.join("pg_tblspc"))?.contains(&oid.to_string()))
    }

    /// Those that have a link, or had one.
    pub fn oids(&self) -> Result<BTreeSet<Oid>> {
        let linked =
            list(&self.root.join("pg_tblspc"))?.into_iter().filter_map(|name| name.parse().ok());
        Ok(linked.map(Oid).chain(self.recorded.keys().copied()).collect())
    }

    pub(super) fn relocated(&self) -> Vec<Folder> {
        let (own, earlier) = (self.relocated.read(), self.relocated_priors.read());
        own.values().chain(earlier.values()).cloned().collect()
    }

    pub fn folder(&self, oid: Oid) -> Result<Folder> {
        let own = self.own_folder(oid)?;
        let earlier = self.priors.iter().map(|prior| self.earlier_folder(prior, oid));
        let earlier: Vec<_> = earlier.collect::<Result<_>>()?;
        Ok(if earlier.is_empty() { own } else { incremental::combine(own, earlier) })
    }

    /// When backups are rotated by renaming, a link leads to those that came after.
    fn earlier_folder(&self, prior: &Prior, oid: Oid) -> Result<Prior> {
        let link = prior.folder.join(place(oid));
        let Some(target) = target_of(&link)? else { return Ok(prior.part(&place(oid), link)) };
        let (folder, shown) =
            (self.relocated_priors.read().get(&target).cloned(), target.display());
        folder.map(|folder| prior.part(&place(oid), folder)).ok_or_else(|| {
            Error::invalid(format_args!(
                "tablespace {oid} of the earlier backup {} is a link to {shown}, outside it",
                prior.folder.location().display()
            ))
            .with_hint(remedy![
                "if those files belong to that backup, add ",
                (Tablespace, format!("{shown}={shown}")),
                "; otherwise put their path after the ="
            ])
        })
    }

    fn own_folder(&self, oid: Oid) -> Result<Folder> {
        if let Some(folder) = self.relocated.read().get(&oid) {
            return Ok(folder.clone());
        }
        if let Some(target) =
            target_of(&self.link(oid))?.filter(|target| !self.is_original && target.exists())
        {
            let shown = target.display();
            return Err(Error::invalid(format_args!(
                "tablespace {oid} is a link to {shown}, outside the data directory; in a copy, that is still the original's"
            ))
            .with_hint(remedy!["if those files belong to this copy, add ", (Tablespace, format!("{oid}={shown}")), "; otherwise put the path of their copy after the ="]));
        }
        if list(&self.link(oid))?.is_empty() {
            let was = self
                .former_path(oid)?
                .map(|path| format!("; it was at {}", path.display()))
                .unwrap_or_default();
            return Err(Error::invalid(format_args!(
                "tablespace {oid} is not in the data directory{was}"
            ))
            .with_hint(remedy![
                "say where it is now with ",
                Tablespace,
                format!(" {oid}=PATH")
            ]));
        }
        Ok(self.link(oid))
    }

    fn open(&self, path: &Path, control: &Control) -> Result<Folder> {
        let folder = Folder::open(path, self.root.workspace())
            .map_err(|error| Error::reading(path, &error))?;
        if !list(&folder)?.contains(&control.tablespace_folder()) {
            return Err(Error::invalid(format_args!(
                "{} is not a tablespace of this cluster",
                path.display()
            ))
            .with_hint(format!("give the folder that holds {}", control.tablespace_folder())));
        }
        Ok(folder)
    }

    /// `old` is the OID, the name or the former path of one of the `known` tablespaces, or where its
    /// link in an earlier backup leads.
    pub fn relocate(
        &self,
        old: &str,
        new: &Path,
        known: &[(Oid, &str)],
        control: &Control,
    ) -> Result<()> {
        let old_paths = [Some(PathBuf::from(old)), Path::new(old).canonicalize().ok()];
        let is_meant = |(oid, name): &&(Oid, &str)| {
            let was_there = || {
                self.former_path(*oid).is_ok_and(|path| path.is_some() && old_paths.contains(&path))
            };
            old == oid.to_string() || old == *name || was_there()
        };
        let links = self.priors.iter().flat_map(|prior| {
            known.iter().filter_map(|(oid, _)| target_of(&prior.folder.join(place(*oid))).ok()?)
        });
        if let Some(target) = links.into_iter().find(|it| old_paths.contains(&Some(it.clone()))) {
            self.relocated_priors.write().insert(target, self.open(new, control)?);
            return Ok(());
        }
        let Some((oid, _)) = known.iter().find(is_meant) else {
            let there_are =
                list_names(known.iter().map(|(oid, name)| format!("{name} (OID {oid})")));
            return Err(Error::invalid(format_args!(
                "no tablespace has the path, name or OID {old}"
            ))
            .with_hint(if known.is_empty() {
                "the cluster has none".into()
            } else {
                format!("there are: {there_are}")
            }));
        };
        let folder = self.open(new, control)?;
        let place = folder.location();
        match self.relocated.write().insert(*oid, folder) {
            Some(other) if other.location() != place => Err(Error::invalid(format_args!(
                "tablespace {oid} cannot be both at {} and at {}",
                other.location().display(),
                place.display()
            ))
            .with_hint(remedy!["give one ", Tablespace, " for it"])),
            _ => Ok(()),
        }
    }
}
