//! The mode `prefetch`: advice, and no copying.
//!
//! The kernel cuts each request down to what the device takes at once, and says nothing. So each
//! request is checked, and what is missing is asked for again in pieces that fit any device. Waiting
//! for a request some way behind keeps the queue short and the progress true.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use pgsluice_base::{ProgressInternals, Result};
use pgsluice_io::{Advice, File};

use super::Prewarm;
use super::queue::Queue;
use crate::target::{BLOCK_BYTES, Extent};

const DEFAULT_REQUEST_BYTES: u64 = 2 << 20;
/// The smallest read-ahead window that distributions set.
const SAFE_REQUEST_BYTES: u64 = 128 << 10;
const MAX_BLOCKS_IN_FLIGHT: usize = 8192;

pub(super) fn load(job: &Prewarm, queue: &Queue<'_>, blocks: u64) -> Result<()> {
    let request_bytes = job.request_bytes.unwrap_or(DEFAULT_REQUEST_BYTES);
    let request_blocks = request_bytes.div_ceil(BLOCK_BYTES).min(u32::MAX.into()) as u32;
    let count = |request: &Extent<'_>, outcome: io::Result<()>| {
        let blocks = request.blocks.len() as u64;
        match request.unless_gone(outcome) {
            Ok(Some(())) => queue.count(blocks, 0),
            Ok(None) => queue.count(0, blocks),
            Err(error) if error.io_kind() == Some(io::ErrorKind::PermissionDenied) => {
                return Err(error);
            }
            Err(error) => queue.fail(request.file.name(), error),
        }
        job.progress.check()
    };
    job.on_threads(blocks, || {
        let (mut in_flight, mut blocks_in_flight) = (VecDeque::new(), 0);
        while let Some(piece) = queue.next() {
            if request_blocks == 0 {
                count(&piece, piece.file.advise(piece.bytes(), Advice::WillNeed))?;
                continue;
            }
            for request in piece.pieces(request_blocks) {
                if let Err(error) = advise_all(&**request.file, request.bytes()) {
                    count(&request, Err(error))?;
                    continue;
                }
                blocks_in_flight += request.blocks.len();
                in_flight.push_back(request);
                while let Some(oldest) =
                    in_flight.pop_front_if(|_| blocks_in_flight > MAX_BLOCKS_IN_FLIGHT)
                {
                    blocks_in_flight -= oldest.blocks.len();
                    count(&oldest, wait(&oldest))?;
                }
            }
        }
        in_flight.iter().try_for_each(|request| count(request, wait(request)))
    })
}

fn advise_all(file: &dyn File, bytes: Range<u64>) -> io::Result<()> {
    file.advise(bytes.clone(), Advice::WillNeed)?;
    // Only `cachestat`, which also knows what is dirty, counts the pages that are still on their way.
    let is_complete = || {
        file.residency(bytes.clone())
            .is_ok_and(|pages| pages.dirty.is_some() && pages.cached >= pages.pages)
    };
    if bytes.end - bytes.start > SAFE_REQUEST_BYTES && !is_complete() {
        for start in bytes.clone().step_by(SAFE_REQUEST_BYTES as usize) {
            file.advise(start..bytes.end.min(start + SAFE_REQUEST_BYTES), Advice::WillNeed)?;
        }
    }
    Ok(())
}

fn wait(request: &Extent<'_>) -> io::Result<()> {
    // Or else this read could set off the kernel's read-ahead, past the range.
    request.file.advise(request.bytes(), Advice::Random)?;
    request.file.read_exact_at(&mut [0], request.bytes().end - 1)
}
