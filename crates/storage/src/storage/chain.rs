//! Joins an incremental backup with those that it builds on.

use pgsluice_base::{Result, Setting};
use pgsluice_format::control::Control;
use pgsluice_repo::incremental::{self, Prior};
use pgsluice_source::Folder;

use super::identify::CONTROL_FILE;
use super::read;

/// Returns the whole data directory, and the backups under it.
pub(super) fn join(
    root: &Folder,
    offered: &[Folder],
    control: &mut Control,
) -> Result<(Folder, Vec<Prior>)> {
    let priors = incremental::find_priors(root, offered)?;
    if priors.is_empty() {
        if !offered.is_empty() {
            tracing::warn!("{} has no effect, as the backup is not incremental", Setting::Prior);
        }
        return Ok((root.clone(), priors));
    }
    for prior in priors.iter().map(|prior| &prior.folder) {
        let earlier =
            read(prior, CONTROL_FILE)?.and_then(|it| Control::parse(&it, control.version).ok());
        if control.has_checksums && earlier.is_some_and(|earlier| !earlier.has_checksums) {
            let shown = prior.location();
            tracing::warn!("page checksums are not checked, as {} has none", shown.display());
            control.has_checksums = false;
        }
    }
    Ok((incremental::combine(root.clone(), priors.clone()), priors))
}
