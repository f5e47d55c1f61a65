//! The files that sorts and groups spill to. They have no name, and so cannot outlive the process.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::Result;
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::Stream;

const READ_BYTES: usize = 128 << 10;

/// Nothing is made in it before a query has to spill.
pub(crate) struct SpillFolder(pub(crate) PathBuf);

impl TempFileFactory for SpillFolder {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        let file = tempfile::tempfile_in(&self.0).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {}", self.0.display(), error.kind()))
        })?;
        Ok(Arc::new(Nameless(Arc::new(file))))
    }
}

struct Nameless(Arc<File>);

impl SpillFile for Nameless {
    fn size(&self) -> Option<u64> {
        Some(self.0.metadata().ok()?.len())
    }

    /// It may be read while it is written, so reads leave the file's position alone.
    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let read = async |(file, offset): (Arc<File>, u64)| {
            // A merge reads on and on, and must let a cancel through.
            tokio::task::consume_budget().await;
            let mut buffer = vec![0; READ_BYTES];
            let count = file.read_at(&mut buffer, offset)?;
            buffer.truncate(count);
            Ok((count > 0).then(|| (buffer.into(), (file, offset + count as u64))))
        };
        Ok(Box::pin(futures::stream::try_unfold((self.0.clone(), 0), read)))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(Self(self.0.clone())))
    }
}

impl Write for Nameless {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Nameless {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
