//! What the folders of one source share.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use pgsluice_base::{Progress, Result, Scratch};
use pgsluice_io::{File, OpenFiles};

use crate::unpacked::Kept;
use crate::{Store, section};

/// Opens the bucket that a URL names. Returns it with the path within it.
pub type Connector = dyn Fn(&str) -> Result<(Arc<dyn Store>, PathBuf)> + Send + Sync;

pub struct Workspace {
    pub scratch: Arc<Scratch>,
    pub progress: Progress,
    pub(crate) connect: Box<Connector>,
    pub(crate) open_files: Arc<OpenFiles>,
    pub(crate) kept: Kept,
}

impl Workspace {
    pub fn new(
        temp_dir: Option<PathBuf>,
        progress: Progress,
        connect: Box<Connector>,
    ) -> Arc<Self> {
        Arc::new(Self {
            scratch: Arc::new(Scratch::new(temp_dir)),
            progress,
            connect,
            open_files: Arc::default(),
            kept: Kept::default(),
        })
    }

    /// What was stored there in scratch.
    pub(crate) fn scratch_file(&self, bytes: Range<u64>, name: String) -> Arc<dyn File> {
        section(self.scratch.clone(), bytes, name)
    }
}
