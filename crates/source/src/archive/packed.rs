//! Files inside a compressed tar, which can only be read from its start.
//!
//! Finding a file says that it is wanted. The first read of any unpacks all that are wanted by then,
//! in one pass. Commands open their tables before they read one, and so need a single pass.

use std::collections::BTreeMap;
use std::io::{self, IoSliceMut, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use pgsluice_base::{Progress, ProgressInternals, Result};
use pgsluice_io::{CacheMode, File, Interrupt};

use crate::{Codec, Workspace, damaged};

pub(super) struct Packed {
    file: Arc<dyn File>,
    codec: Codec,
    workspace: Arc<Workspace>,
    /// By their place in the archive.
    members: Mutex<BTreeMap<u64, Wanted>>,
    /// Where the last pass stopped. The next goes on from there if it can.
    pass: Mutex<Option<Pass>>,
}

struct Wanted {
    holder: Weak<Member>,
    /// Outlives the holder, so that nothing is unpacked twice.
    place: Arc<OnceLock<Range<u64>>>,
}

struct Member {
    packed: Arc<Packed>,
    bytes: Range<u64>,
    name: String,
    place: Arc<OnceLock<Range<u64>>>,
}

struct Pass {
    input: io::Take<Box<dyn Read + Send>>,
}

impl Pass {
    fn position(&self) -> u64 {
        u64::MAX - self.input.limit()
    }

    fn skip_to(&mut self, position: u64) -> io::Result<()> {
        let len = position - self.position();
        let gap = (&mut self.input).take(len);
        io::copy(&mut io::BufReader::with_capacity(128 << 10, gap), &mut io::sink()).map(drop)
    }
}

pub(super) fn store_whole(
    workspace: &Workspace,
    input: &mut dyn Read,
    size: u64,
) -> io::Result<Range<u64>> {
    /// Far above any file of a cluster. It keeps a damaged size from using up the scratch file's offsets.
    const MAX_BYTES: u64 = 1 << 40;
    match workspace
        .scratch
        .store(input, size.min(MAX_BYTES), &workspace.progress)
        .map_err(io::Error::other)?
    {
        (_, Some(failure)) => Err(failure),
        (bytes, None) if bytes.end - bytes.start < size => Err(io::ErrorKind::UnexpectedEof.into()),
        (bytes, None) => Ok(bytes),
    }
}

impl Packed {
    pub(super) fn new(file: Arc<dyn File>, codec: Codec, workspace: Arc<Workspace>) -> Self {
        Self { file, codec, workspace, members: Mutex::default(), pass: Mutex::default() }
    }

    pub(super) fn unpack(&self, progress: Progress) -> io::Result<Box<dyn Read + Send>> {
        self.codec.unpack(&self.file, progress)
    }

    pub(super) fn file(self: &Arc<Self>, bytes: Range<u64>, name: String) -> Arc<dyn File> {
        let mut members = self.members.lock();
        let wanted = members
            .entry(bytes.start)
            .or_insert_with(|| Wanted { holder: Weak::new(), place: Arc::default() });
        let new =
            || Arc::new(Member { packed: self.clone(), bytes, name, place: wanted.place.clone() });
        let member = wanted.holder.upgrade().unwrap_or_else(new);
        wanted.holder = Arc::downgrade(&member);
        member
    }

    /// Takes the pass out of its place, so that one which fails is not used again.
    fn pass_at(&self, pass: &mut Option<Pass>, position: u64) -> io::Result<Pass> {
        let mut pass = match pass.take().filter(|pass| pass.position() <= position) {
            Some(pass) => pass,
            None => Pass { input: self.unpack(Progress::new())?.take(u64::MAX) },
        };
        while pass.position() < position {
            self.workspace.progress.check().map_err(io::Error::other)?;
            let step = position.min(pass.position() + (64 << 20));
            pass.skip_to(step)?;
            if pass.position() < step {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(pass)
    }

    fn unpack_wanted(&self, needed: &Member) -> io::Result<()> {
        let mut last_pass = loop {
            match self.pass.try_lock_for(Interrupt::CHECK_INTERVAL) {
                Some(pass) => break pass,
                None => self.workspace.progress.check().map_err(io::Error::other)?,
            }
        };
        if needed.place.get().is_some() {
            return Ok(());
        }
        let members = self.members.lock();
        let wanted: Vec<_> = members
            .values()
            .filter(|wanted| wanted.place.get().is_none())
            .filter_map(|wanted| wanted.holder.upgrade())
            .collect();
        drop(members);
        for member in wanted {
            let mut pass = self.pass_at(&mut last_pass, member.bytes.start)?;
            let _ = member.place.set(store_whole(&self.workspace, &mut pass.input, member.size())?);
            *last_pass = Some(pass);
        }
        Ok(())
    }

    pub(super) fn stream<T>(
        &self,
        mut members: Vec<(Range<u64>, T)>,
        mut visit: impl FnMut(T, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        members.sort_by_key(|(bytes, _)| bytes.start);
        let mut last_pass = None;
        for (bytes, member) in members {
            let mut pass = self
                .pass_at(&mut last_pass, bytes.start)
                .map_err(|error| damaged(self.file.name(), &error))?;
            visit(member, &mut (&mut pass.input).take(bytes.end - bytes.start))?;
            last_pass = Some(pass);
        }
        Ok(())
    }
}

impl File for Member {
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
        self.prepare()?;
        let place = self.place.get().expect("it was wanted").clone();
        self.packed.workspace.scratch_file(place, String::new()).read_at(buffers, offset, mode)
    }

    fn prepare(&self) -> io::Result<()> {
        if self.place.get().is_none() {
            self.packed
                .unpack_wanted(self)
                .map_err(|error| io::Error::other(damaged(self.packed.file.name(), &error)))?;
        }
        Ok(())
    }

    fn is_packed(&self) -> bool {
        true
    }
}
