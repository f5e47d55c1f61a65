//! A file of which only some stretches are stored. The rest is zeros.

use std::io::{self, IoSliceMut, Read};
use std::ops::Range;
use std::sync::Arc;

use pgsluice_io::{CacheMode, File};

/// Where the stored bytes belong.
#[derive(Clone)]
pub(crate) struct Holes {
    /// Each stretch of the file, in order, with its place among the stored bytes.
    stretches: Arc<[(Range<u64>, u64)]>,
    size: u64,
}

impl Holes {
    /// None unless the stretches, each an offset and a length, are in order, lie within `size` and
    /// take up exactly `stored_bytes`.
    pub(crate) fn new(listed: &[[u64; 2]], size: u64, stored_bytes: u64) -> Option<Self> {
        let (mut stretches, mut end, mut stored) = (Vec::new(), 0, 0);
        for &[offset, len] in listed.iter().filter(|[_, len]| *len > 0) {
            end = offset.checked_add(len).filter(|next| offset >= end && *next <= size)?;
            stretches.push((offset..end, stored));
            stored += len;
        }
        (stored == stored_bytes).then(|| Self { stretches: stretches.into(), size })
    }

    /// How far from `offset` on the file is all hole or all stored, and where it is stored.
    fn run_at(&self, offset: u64) -> (u64, Option<u64>) {
        match self.stretches.get(self.stretches.partition_point(|(bytes, _)| bytes.end <= offset)) {
            None => (self.size.saturating_sub(offset), None),
            Some((bytes, _)) if offset < bytes.start => (bytes.start - offset, None),
            Some((bytes, stored)) => (bytes.end - offset, Some(stored + offset - bytes.start)),
        }
    }

    pub(crate) fn file(&self, stored: Arc<dyn File>) -> Arc<dyn File> {
        let name = stored.name().to_owned();
        Arc::new(Sparse { holes: self.clone(), stored: Some(stored), name })
    }

    pub(crate) fn reader<R: Read>(&self, stored: R) -> impl Read {
        SparseReader { holes: self, stored, position: 0 }
    }
}

/// `file`, if there is one, and then zeros up to `size`.
pub fn padded(file: Option<Arc<dyn File>>, size: u64, name: &str) -> Arc<dyn File> {
    match file {
        Some(file) if file.size() == size => file,
        stored => {
            let len = stored.as_ref().map_or(0, |file| file.size().min(size));
            let holes = Holes { stretches: [(0..len, 0)].into(), size };
            Arc::new(Sparse { holes, stored, name: name.to_owned() })
        }
    }
}

struct Sparse {
    holes: Holes,
    stored: Option<Arc<dyn File>>,
    name: String,
}

impl File for Sparse {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.holes.size
    }

    fn read_at(
        &self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
        _: CacheMode,
    ) -> io::Result<usize> {
        let (len, place) = self.holes.run_at(offset);
        let count = match self.stored.as_ref().zip(place) {
            Some((stored, place)) => stored.read_at(buffers, place, CacheMode::Transient)?,
            None => io::repeat(0).read_vectored(buffers)?,
        };
        Ok((count as u64).min(len) as usize)
    }

    fn prepare(&self) -> io::Result<()> {
        self.stored.as_ref().map_or(Ok(()), |stored| stored.prepare())
    }

    fn is_remote(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.is_remote())
    }

    fn is_packed(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.is_packed())
    }
}

struct SparseReader<'a, R> {
    holes: &'a Holes,
    stored: R,
    position: u64,
}

impl<R: Read> Read for SparseReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.holes.run_at(self.position) {
            (len, Some(_)) => (&mut self.stored).take(len).read(buffer)?,
            (len, None) => io::repeat(0).take(len).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
