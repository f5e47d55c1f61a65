//! Files of a relation that lie in no data directory, and may have any name.

use std::path::Path;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::control::Control;
use pgsluice_format::relation::{DEFAULT_TABLESPACE, Fork, Locator};
use pgsluice_format::{Oid, PAGE_SIZE, Version};
use pgsluice_io::File;
use pgsluice_source::Folder;

use super::origin::{self, Origin};
use super::{Storage, find, gaps, list, missing, remains};
use crate::OpenOptions;

/// Their file numbers count from 1, in the order in which they were added.
pub const LOOSE_DATABASE: Oid = Oid(u32::MAX);

fn split(path: &Path) -> (&Path, String) {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    (folder, path.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

impl Storage {
    /// With no cluster but the folder of one file. `version` counts unless that folder states one.
    pub fn around(file: &Path, version: Version, options: &OpenOptions) -> Result<Self> {
        let (folder, name) = split(file);
        let root = origin::look_at(folder, options, None)?.0;
        let has_checksums = find(&root, &name)?.is_some_and(|file| remains::has_checksum(&file));
        let control =
            Control::assumed(remains::stated_version(&root).unwrap_or(version), has_checksums);
        Self::on(folder, Origin { control: Some(control), ..Origin::of(root) }, options)
    }

    pub fn add_loose(&mut self, path: &Path) -> Result<Locator> {
        let (folder, name) = split(path);
        let folder = Folder::open(folder, self.root.workspace())
            .map_err(|error| Error::reading(path, &error))?;
        if find(&folder, &name)?.is_none() {
            return Err(Error::invalid(format_args!("{} is not a file", path.display())));
        }
        self.loose.push((folder, name));
        Ok(Locator {
            tablespace: DEFAULT_TABLESPACE,
            database: LOOSE_DATABASE,
            file_number: Oid(self.loose.len() as u32),
        })
    }

    pub(super) fn loose_segments(
        &self,
        locator: Locator,
        fork: Fork,
    ) -> Result<Vec<Arc<dyn File>>> {
        let loose = self.loose.get((locator.file_number.0 as usize).wrapping_sub(1));
        let Some((folder, name)) = loose.filter(|_| fork == Fork::Main) else {
            return Ok(Vec::new());
        };
        let number =
            |other: &String| other.strip_prefix(name)?.strip_prefix('.')?.parse::<u32>().ok();
        let mut numbers =
            Vec::from_iter(list(folder)?.iter().filter_map(number).filter(|it| *it > 0));
        numbers.sort_unstable();
        let mut later = Vec::new();
        for number in numbers {
            later.extend(
                find(folder, &format!("{name}.{number}"))?
                    .filter(|it| it.size() > 0)
                    .map(|it| (number, it)),
            );
        }
        let first = Vec::from_iter(find(folder, name)?);
        let Some(lost) = (1..).zip(&later).find(|(expected, (number, _))| expected != number)
        else {
            return Ok(first.into_iter().chain(later.into_iter().map(|it| it.1)).collect());
        };
        self.assume(missing(folder, &format!("{name}.{}", lost.0)), "what it held is left out")?;
        Ok(gaps::fill(first, later, u64::from(self.control.segment_pages) * PAGE_SIZE as u64))
    }
}
