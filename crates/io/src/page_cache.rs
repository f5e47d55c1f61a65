//! Asks the kernel what its page cache holds, without disturbing it.

#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::ptr;

use rustix::fs::{Access, AtFlags, CWD, OFlags};
use rustix::mm::{MapFlags, ProtFlags};

use crate::Residency;

/// Linux 6.5; the same number on every architecture that we build for.
const SYS_CACHESTAT: libc::c_long = 451;
const OVERLAYFS_MAGIC: u64 = 0x794c_7630;
const ZFS_MAGIC: u64 = 0x2fc1_2fc1;
/// Bounds the mapping and the vector of one `mincore` call.
const MINCORE_STEP_PAGES: u64 = 1 << 14;

pub(crate) fn residency(fd: &OwnedFd, path: &Path, bytes: Range<u64>) -> io::Result<Residency> {
    let page_size = rustix::param::page_size() as u64;
    let pages = bytes.start / page_size..bytes.end.div_ceil(page_size);
    let count = pages.end - pages.start;
    match cachestat(fd, bytes.clone()) {
        // On overlayfs it may describe the overlay's inode, which never holds a page.
        Ok([0, ..]) if [OVERLAYFS_MAGIC, ZFS_MAGIC].contains(&file_system(fd)?) => {}
        Ok([cached, dirty, writeback, evicted, recently_evicted]) => {
            return Ok(Residency {
                pages: count,
                cached,
                dirty: Some(dirty),
                writeback: Some(writeback),
                evicted: Some(evicted),
                recently_evicted: Some(recently_evicted),
            });
        }
        Err(_) => {}
    }
    let cached: u64 =
        cached_ranges(fd, path, bytes)?.iter().map(|range| range.end - range.start).sum();
    Ok(Residency { pages: count, cached: cached / page_size, ..Residency::default() })
}

pub(crate) fn cached_ranges(
    fd: &OwnedFd,
    path: &Path,
    bytes: Range<u64>,
) -> io::Result<Vec<Range<u64>>> {
    if file_system(fd)? == ZFS_MAGIC {
        return Err(io::Error::new(io::ErrorKind::Unsupported, "ZFS keeps a cache of its own"));
    }
    if !mincore_is_truthful(fd, path)? {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let page_size = rustix::param::page_size() as u64;
    let pages = bytes.start / page_size..bytes.end.div_ceil(page_size);
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for first in pages.clone().step_by(MINCORE_STEP_PAGES as usize) {
        let flags = mincore(fd, first..pages.end.min(first + MINCORE_STEP_PAGES), page_size)?;
        for (page, _) in (first..).zip(flags).filter(|(_, flag)| flag & 1 == 1) {
            match ranges.last_mut() {
                Some(last) if last.end == page * page_size => last.end += page_size,
                _ => ranges.push(page * page_size..(page + 1) * page_size),
            }
        }
    }
    Ok(ranges)
}

fn file_system(fd: &OwnedFd) -> io::Result<u64> {
    Ok(rustix::fs::fstatfs(fd)?.f_type as u64)
}

fn cachestat(fd: &OwnedFd, bytes: Range<u64>) -> io::Result<[u64; 5]> {
    let range = [bytes.start, bytes.end - bytes.start];
    let mut counts = [0u64; 5];
    // SAFETY: the two arrays have the layouts of `struct cachestat_range` and `struct cachestat`,
    // and outlive the call.
    let status = unsafe {
        libc::syscall(SYS_CACHESTAT, fd.as_raw_fd(), range.as_ptr(), counts.as_mut_ptr(), 0)
    };
    if status == 0 { Ok(counts) } else { Err(io::Error::last_os_error()) }
}

/// To one who neither owns the file nor may write it, `mincore` calls every page resident. Root
/// counts as the owner, by the same rule that grants `O_NOATIME`, and on a read-only mount too.
fn mincore_is_truthful(fd: &OwnedFd, path: &Path) -> io::Result<bool> {
    Ok(rustix::fs::fcntl_getfl(fd)?.contains(OFlags::NOATIME)
        || rustix::fs::fstat(fd)?.st_uid == rustix::process::geteuid().as_raw()
        || rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS).is_ok())
}

fn mincore(fd: &OwnedFd, pages: Range<u64>, page_size: u64) -> io::Result<Vec<u8>> {
    let mut flags = vec![0u8; (pages.end - pages.start) as usize];
    let len = flags.len() * page_size as usize;
    let offset = pages.start * page_size;
    // SAFETY: the mapping is new, never dereferenced and gone before we return, and `flags` has a
    // byte for each of its pages.
    unsafe {
        let map =
            rustix::mm::mmap(ptr::null_mut(), len, ProtFlags::READ, MapFlags::SHARED, fd, offset)?;
        let failure =
            (libc::mincore(map, len, flags.as_mut_ptr()) != 0).then(io::Error::last_os_error);
        rustix::mm::munmap(map, len)?;
        failure.map_or(Ok(()), Err)?;
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    #[test]
    fn mincore_counts_the_pages_just_written() {
        let page_size = rustix::param::page_size();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&vec![1; 3 * page_size]).unwrap();
        assert_eq!(super::mincore(&file.into(), 1..3, page_size as u64).unwrap(), [1, 1]);
    }
}
