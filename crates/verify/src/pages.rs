//! The files as they are stored: their sizes, their pages, and their checksums in the manifest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_base::{Error, ErrorInternals, ProgressInternals, Result};
use pgsluice_cluster::ClusterInternals;
use pgsluice_format::page::Page;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{BlockNumber, Lsn, Malformed, PAGE_SIZE};
use pgsluice_io::File;
use pgsluice_pool::{FileOptions, PoolInternals, StreamOptions};
use pgsluice_source::{FileReader, damaged};

use crate::manifest::{Entry, Hasher, Manifest};
use crate::structure::Structure;
use crate::{Finding, Job, Verified};

/// Files are shared among the threads in stretches of this many blocks.
const STRETCH_BLOCKS: u32 = 4096;
const BUFFER_BYTES: usize = 32 * PAGE_SIZE;
/// Beyond this many, bad pages are findings at once, with no look at what replay makes of them.
const MAX_SUSPECTS: usize = 100_000;

#[derive(Clone, Copy)]
struct Segment {
    locator: Locator,
    fork: Fork,
    first_block: u32,
}

/// A bad page that replay may yet repair.
struct Suspect {
    segment: Segment,
    block: u32,
    lsn: Lsn,
    fault: Malformed,
}

struct Pass<'a> {
    job: &'a Job<'a>,
    suspects: Mutex<Vec<Suspect>>,
    /// Of main forks: the first block of each run of pages that are all zeros, and its last so far.
    zeros: Mutex<BTreeMap<Locator, Vec<(u32, u32)>>>,
}

pub(crate) fn check(
    job: &Job<'_>,
    manifest: Option<&Manifest>,
    verified: &mut Verified,
) -> Result<()> {
    let (files, mut failures) = (job.cluster.files(), Vec::new());
    let (mut plain, mut packed) = (Vec::new(), HashMap::new());
    for stored in files
        .list_stored(None, &mut failures)?
        .into_iter()
        .filter(|stored| job.scope.holds(stored.locator))
    {
        let (locator, fork) = (stored.locator, stored.fork);
        if fork != Fork::Main && job.scope.is_named(locator) {
            job.findings
                .keep(files.check_sizes(locator, fork), job.scope.place(locator, fork, 0))?;
        }
        for (number, file) in stored.segments {
            let segment = Segment {
                locator,
                fork,
                first_block: number.saturating_mul(job.cluster.control().segment_pages),
            };
            job.progress.expect(file.size());
            // Holding a packed file would get it unpacked.
            if file.is_packed() || files.have_checksums() {
                let path = files.relative_path(locator, fork, number);
                packed.insert(file.name().to_owned(), (path, Some(segment)));
            } else {
                plain.push((segment, file));
            }
        }
    }
    for failure in failures.into_iter().filter(|_| job.scope.is_whole) {
        job.findings.keep::<()>(Err(failure), Finding::default())?;
    }
    for locator in job.scope.relations.iter().filter_map(|(_, relation)| relation.locator) {
        job.findings.keep(
            files.check_sizes(locator, Fork::Main),
            job.scope.place(locator, Fork::Main, 0),
        )?;
    }
    let pass = Pass { job, suspects: Mutex::default(), zeros: Mutex::default() };
    verified.pages = pass.plain_pages(plain)?;
    let mut unhashed: HashMap<_, _> = manifest
        .iter()
        .flat_map(|manifest| &manifest.0)
        .map(|(name, entry)| (name.as_str(), entry))
        .collect();
    verified.manifest_files = unhashed.len() as u64;
    if unhashed.values().any(|entry| !entry.has_checksum()) {
        verified.not_checked.push("the checksums of files, as backup_manifest has none".into());
    }
    let is_any_packed = !packed.is_empty();
    if is_any_packed {
        files.stream_packed(&mut |path, input| {
            let name = path.to_string_lossy();
            let segment = packed.remove(&*name).and_then(|(_, segment)| segment);
            verified.pages +=
                pass.whole_file(&name, input, segment.as_ref(), unhashed.remove(&*name))?;
            Ok(())
        })?;
    }
    let mut rest: Vec<_> = packed.into_values().collect();
    if files.have_checksums() {
        let relations: HashSet<_> = rest.iter().map(|(path, _)| path.clone()).collect();
        let others = job.scope.is_whole.then(|| files.others(|path| relations.contains(path)));
        rest.extend(others.transpose()?.into_iter().flatten().map(|path| (path, None)));
        verified.manifest_files += rest.len() as u64;
    }
    verified.pages += pass.stored_apart(rest)?;
    job.share(unhashed.into_iter().collect(), |entries| {
        let hash = |(name, entry): (&str, &Entry)| match files.by_raw_path(&entry.path)? {
            Some(file) => pass.whole_file(name, &mut FileReader::new(file), None, Some(entry)),
            None => Ok(0),
        };
        entries.map(hash).sum()
    })?;
    pass.judge_suspects()?;
    // To judge other runs might take a replay or an unpacking, which a sound backup is spared here.
    pass.judge_zeros(job.cluster.reach().is_some() || is_any_packed)
}

impl Pass<'_> {
    /// Each thread has one stream, which runs across the files.
    fn plain_pages(&self, files: Vec<(Segment, Arc<dyn File>)>) -> Result<u64> {
        let pool = self.job.cluster.pool();
        let open = |(segment, file): (Segment, Arc<dyn File>)| {
            Ok((segment, pool.open_files(vec![file], FileOptions::new())?))
        };
        let opened = files.into_iter().map(open).collect::<Result<Vec<_>>>()?;
        let stretches = opened.iter().flat_map(|(segment, file)| {
            let from = move |first: u32| {
                (
                    segment,
                    file.id(),
                    first..file.page_count().min(first.saturating_add(STRETCH_BLOCKS)),
                )
            };
            (0..file.page_count()).step_by(STRETCH_BLOCKS as usize).map(from)
        });
        self.job.share(stretches.collect(), |stretches| {
            let blocks = stretches.flat_map(|(segment, id, blocks): (_, _, Range<u32>)| {
                blocks.map(move |block| (id, block, segment))
            });
            let (mut stream, mut pages) = (
                pool.stream(
                    blocks,
                    StreamOptions::new().reads_everything(true).recycles_frames(true),
                ),
                0u64,
            );
            loop {
                match stream.next_page() {
                    Ok(None) => return Ok(pages),
                    Ok(Some((page, segment))) => self.page(segment, page.block(), page.bytes()),
                    Err(error) => {
                        _ = self.job.findings.keep::<()>(Err(error.into()), Finding::default())?
                    }
                }
                pages += 1;
                if pages.is_multiple_of(128) {
                    self.job.progress.advance(128 * PAGE_SIZE as u64);
                    self.job.progress.check()?;
                }
            }
        })
    }

    /// Files that a repository keeps in a form of its own. A failure is the loss of that one file.
    fn stored_apart(&self, mut paths: Vec<(PathBuf, Option<Segment>)>) -> Result<u64> {
        let (job, files) = (self.job, self.job.cluster.files());
        paths.sort_by(|a, b| a.0.cmp(&b.0));
        // Holding them all has each archive unpacked in one pass.
        let _held: Vec<_> = paths.iter().map(|(path, _)| files.by_raw_path(path)).collect();
        let check = |(path, segment): (PathBuf, Option<Segment>)| {
            let name = job.cluster.path().join(&path).display().to_string();
            let place = segment.map_or_else(
                || Finding { file: Some(name.clone()), ..Finding::default() },
                |it| job.scope.place(it.locator, it.fork, it.first_block),
            );
            let read = |mut input| self.whole_file(&name, &mut input, segment.as_ref(), None);
            let pages = files.whole(&path).and_then(|input| input.map_or(Ok(0), read));
            job.findings.keep(pages, place).map(Option::unwrap_or_default)
        };
        job.share(paths, |paths| paths.map(check).sum())
    }

    /// Reads a file from its start. Returns the count of pages that it checked.
    fn whole_file(
        &self,
        name: &str,
        input: &mut dyn Read,
        segment: Option<&Segment>,
        entry: Option<&Entry>,
    ) -> Result<u64> {
        let (mut hasher, mut buffer, mut pages) =
            (entry.map_or(Hasher::None, Entry::hasher), Vec::with_capacity(BUFFER_BYTES), 0);
        let unreadable = |error| damaged(name, &error);
        while input.take(BUFFER_BYTES as u64).read_to_end(&mut buffer).map_err(unreadable)? > 0 {
            self.job.progress.check()?;
            hasher.update(&buffer);
            if let Some(segment) = segment {
                for page in buffer.chunks_exact(PAGE_SIZE) {
                    self.page(segment, pages, page);
                    pages += 1;
                }
                self.job.progress.advance(buffer.len() as u64);
            }
            buffer.clear();
        }
        if entry.is_some_and(|entry| !entry.agrees(hasher)) {
            let error = Error::damaged(format_args!(
                "{name} does not match its checksum in backup_manifest"
            ));
            self.job
                .findings
                .add(&error, Finding { file: Some(name.into()), ..Finding::default() });
        }
        Ok(pages.into())
    }

    #[inline]
    fn page(&self, segment: &Segment, block_in_file: u32, bytes: &[u8]) {
        let (page, block) = (Page::new(bytes), segment.first_block.saturating_add(block_in_file));
        if let Err(fault) =
            page.verify(BlockNumber(block), self.job.cluster.control().has_checksums)
        {
            let suspect = Suspect { segment: *segment, block, lsn: page.lsn(), fault };
            let mut suspects = self.suspects.lock();
            if suspects.len() < MAX_SUSPECTS {
                suspects.push(suspect)
            } else {
                self.report(&suspect)
            }
        } else if page.is_new() && segment.fork == Fork::Main {
            self.note_zeros(segment.locator, block);
        }
    }

    #[cold]
    fn note_zeros(&self, locator: Locator, block: u32) {
        let mut zeros = self.zeros.lock();
        let runs = zeros.entry(locator).or_default();
        match runs.iter_mut().rev().take(self.job.threads).find(|(_, last)| *last + 1 == block) {
            Some((_, last)) => *last = block,
            None => runs.push((block, block)),
        }
    }

    fn judge_zeros(&self, only_at_start: bool) -> Result<()> {
        for (locator, runs) in std::mem::take(&mut *self.zeros.lock()) {
            let firsts = runs.into_iter().map(|(first, _)| first);
            let firsts: Vec<_> = firsts.filter(|first| *first == 0 || !only_at_start).collect();
            if let Some((database, relation)) = self.job.scope.relation(locator)
                && !firsts.is_empty()
            {
                let judged = Structure::check_zeros(database, relation, &firsts);
                self.job.findings.keep(judged, self.job.scope.place(locator, Fork::Main, 0))?;
            }
        }
        Ok(())
    }

    fn report(&self, Suspect { segment, block, fault, .. }: &Suspect) {
        let place = self.job.scope.place(segment.locator, segment.fork, *block);
        let error = Error::damaged(fault)
            .within(format_args!("block {block} in {}", place.file.as_deref().unwrap_or_default()));
        self.job
            .findings
            .add(&error.at_block(place.file.as_deref().unwrap_or_default(), *block, None), place);
    }

    fn judge_suspects(&self) -> Result<()> {
        for suspect in std::mem::take(&mut *self.suspects.lock()) {
            if !self.is_repaired(&suspect)? {
                self.report(&suspect);
            }
        }
        Ok(())
    }

    /// A page that changed within the WAL has an image there, also in the kinds of index that we do not replay.
    fn is_repaired(&self, Suspect { segment, block, lsn, .. }: &Suspect) -> Result<bool> {
        let (cluster, files) = (self.job.cluster, self.job.cluster.files());
        let Some(reach) = cluster.reach() else { return Ok(false) };
        if files.find(segment.locator, segment.fork)?.is_none() {
            return Ok(true);
        }
        let replayed = files.open(segment.locator, segment.fork).and_then(|file| {
            if *block < file.page_count() {
                cluster.pool().reserve(1)?.reader().read(file.id(), *block)?;
            }
            Ok(())
        });
        match replayed {
            Err(error) if error.is_loss() => Ok(*lsn > reach.start
                && *lsn <= reach.end
                && !self.job.scope.is_replayed(segment.locator, segment.fork)),
            other => other.map(|()| true),
        }
    }
}
