//! Reads a file from one place on. Ahead of it, a remote file is fetched in ranges, side by side.

use std::io::{self, IoSliceMut};
use std::ops::Range;
use std::sync::Arc;

use pgsluice_io::{Advice, CacheMode, File};

/// The look-ahead grows between these with what has been read in a row.
const MIN_AHEAD_BYTES: u64 = 1 << 20;
const MAX_AHEAD_BYTES: u64 = 64 << 20;

pub struct FileReader {
    file: Arc<dyn File>,
    position: u64,
    /// From where the reading in a row began, to where it has been announced.
    announced: Range<u64>,
    reads_all: bool,
}

impl FileReader {
    pub fn new(file: Arc<dyn File>) -> Self {
        Self { file, position: 0, announced: 0..0, reads_all: false }
    }

    /// For one who will read to the end.
    pub fn whole(file: Arc<dyn File>) -> Self {
        let mut this = Self::new(file);
        this.reads_all = true;
        this
    }

    fn announce(&mut self) -> io::Result<()> {
        if !(self.announced.start..=self.announced.end).contains(&self.position) {
            self.file.advise(self.announced.clone(), Advice::DontNeed)?;
            self.announced = self.position..self.position;
        }
        let Range { start, end } = self.announced;
        let earned = if self.reads_all { u64::MAX } else { 4 * (self.position - start) };
        let ahead = earned.clamp(MIN_AHEAD_BYTES, MAX_AHEAD_BYTES);
        if end - self.position <= ahead / 2 && end < self.file.size() {
            self.announced.end = self.file.size().min(self.position + ahead);
            // The start stays: whoever looks at a file's first bytes is followed by one who reads it.
            self.file.advise(
                start.max(MIN_AHEAD_BYTES).min(self.position)..self.position,
                Advice::DontNeed,
            )?;
            self.file.advise(end..self.announced.end, Advice::WillNeed)?;
        }
        Ok(())
    }
}

impl io::Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.file.is_remote() {
            self.announce()?;
        }
        let buffers = &mut [IoSliceMut::new(buffer)];
        let count = self.file.read_at(buffers, self.position, CacheMode::Buffered)?;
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

impl Drop for FileReader {
    fn drop(&mut self) {
        if self.reads_all && self.file.is_remote() {
            let _ = self.file.advise(0..self.announced.end, Advice::DontNeed);
        }
    }
}
