//! A file that is a part of another.

use std::io::{self, IoSliceMut};
use std::ops::Range;
use std::sync::Arc;

use pgsluice_io::{Advice, CacheMode, Descriptor, File, Residency};

pub(crate) struct Section {
    pub(crate) file: Arc<dyn File>,
    pub(crate) bytes: Range<u64>,
    pub(crate) name: String,
}

impl Section {
    fn outer(&self, bytes: Range<u64>) -> Range<u64> {
        let place = |offset: u64| self.bytes.start + offset.min(self.size());
        place(bytes.start)..place(bytes.end)
    }

    /// Not every disk takes direct reads at the 512-byte steps of a tar file.
    fn allowed(&self, mode: CacheMode) -> CacheMode {
        if mode == CacheMode::Direct && !self.bytes.start.is_multiple_of(4096) {
            CacheMode::Transient
        } else {
            mode
        }
    }
}

impl File for Section {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn read_at(
        &self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
        mode: CacheMode,
    ) -> io::Result<usize> {
        match self.size().checked_sub(offset) {
            None | Some(0) => Ok(0),
            Some(left) => Ok(self
                .file
                .read_at(buffers, self.bytes.start + offset, self.allowed(mode))?
                .min(left as usize)),
        }
    }

    fn descriptor(&self, bytes: Range<u64>, mode: CacheMode) -> Option<Descriptor> {
        (bytes.end <= self.size())
            .then(|| self.file.descriptor(self.outer(bytes), self.allowed(mode)))?
    }

    fn advise(&self, bytes: Range<u64>, advice: Advice) -> io::Result<()> {
        self.file.advise(self.outer(bytes), advice)
    }

    fn residency(&self, bytes: Range<u64>) -> io::Result<Residency> {
        self.file.residency(self.outer(bytes))
    }
}

/// Reads a file from one place on.
pub struct FileReader {
    pub(crate) file: Arc<dyn File>,
    pub(crate) position: u64,
}

impl FileReader {
    pub fn new(file: Arc<dyn File>) -> Self {
        Self { file, position: 0 }
    }
}

impl io::Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(
            &mut [IoSliceMut::new(buffer)],
            self.position,
            CacheMode::Buffered,
        )?;
        self.position += count as u64;
        Ok(count)
    }
}

impl io::Seek for FileReader {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        let position = match to {
            io::SeekFrom::Start(position) => Some(position),
            io::SeekFrom::Current(step) => self.position.checked_add_signed(step),
            io::SeekFrom::End(step) => self.file.size().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
