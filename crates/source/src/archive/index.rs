//! The pass that lists a tar file. Of a compressed one it keeps what nearly every command needs.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use tar::EntryType;

use super::{BLOCK_BYTES, packed, sparse};
use crate::Workspace;
use crate::codec::skip_zeros;
use crate::holes::Holes;
use pgsluice_base::Error;

const FIRST_USER_OID: u32 = 16384;
/// Small relations are kept by the first pass, up to a total: that spares many commands a second.
const SMALL_BYTES: u64 = 128 << 10;
const MAX_SMALL_TOTAL_BYTES: u64 = 32 << 20;
/// PostgreSQL's other files are small, WAL apart. A huge one is a stranger.
const MAX_KEPT_OTHER_BYTES: u64 = 1 << 20;
const UNPACK_HINT: &str = "unpack it with tar, and give the folder";

pub(super) type Index = BTreeMap<PathBuf, Entry>;

#[derive(Clone)]
pub(crate) enum Entry {
    Folder,
    Link(PathBuf),
    /// In the tar file as it is, or as it is when unpacked.
    Stored(Range<u64>, Option<Holes>),
    InScratch(Range<u64>, Option<Holes>),
}

fn unsupported(what: impl std::fmt::Display) -> io::Error {
    io::Error::other(Error::unsupported(what).with_hint(UNPACK_HINT))
}

/// Also returns where the last member ends.
pub(super) fn collect<R: Read>(
    entries: tar::Entries<'_, R>,
    (archive, is_packed): (&str, bool),
    wanted: Option<&Path>,
    workspace: &Workspace,
) -> io::Result<(Index, u64)> {
    let (mut index, mut small_bytes, mut end) = (Index::new(), 0, 0);
    for entry in entries {
        let mut entry = entry?;
        let stored_bytes = if entry.header().entry_type().is_file() { entry.size() } else { 0 };
        end = entry.raw_file_position().saturating_add(stored_bytes);
        let (mut name, kind) = (plain(&entry.path()?), entry.header().entry_type());
        let link = entry.link_name()?.unwrap_or_default().into_owned();
        let described = match kind {
            EntryType::Directory => Entry::Folder,
            EntryType::Symlink => Entry::Link(link),
            EntryType::Link => index
                .get(&plain(&link))
                .cloned()
                .ok_or_else(|| io::Error::other("a hard link leads nowhere"))?,
            EntryType::Regular | EntryType::Continuous => {
                let (mut holes, mut skipped) = (None, 0);
                if let Some(member) = sparse::read(&mut entry)? {
                    name = member.name.map_or(name, |real| plain(&real));
                    (holes, skipped) = (Some(member.holes), member.map_bytes);
                }
                let (start, size) = (entry.raw_file_position() + skipped, entry.size() - skipped);
                let is_wanted = wanted.is_some_and(|it| it == name.with_extension(""));
                if is_packed
                    && (is_wanted
                        || is_worth_keeping(&name, size, &mut small_bytes)
                        || is_foreseen(&name, size, workspace))
                {
                    let bytes = packed::store_whole(workspace, &mut entry, size)?;
                    let contents = || workspace.scratch_file(bytes.clone(), String::new());
                    workspace.foresight.iter().for_each(|it| it.note(&name, contents()));
                    Entry::InScratch(bytes, holes)
                } else {
                    Entry::Stored(start..start.saturating_add(size), holes)
                }
            }
            // The library fills these holes in, and does not tell where they were.
            EntryType::GNUSparse => {
                let size = entry.size();
                Entry::InScratch(packed::store_whole(workspace, &mut entry, size)?, None)
            }
            EntryType::Char | EntryType::Block | EntryType::Fifo | EntryType::XGlobalHeader => {
                continue;
            }
            _ => match kind.as_byte() {
                // GNU's label for the volume, and its folder with a list of contents.
                b'V' => continue,
                b'D' if lists_absent_files(&mut entry)? => {
                    return Err(unsupported(format_args!(
                        "{archive} is an incremental tar, which lacks the files that did not change"
                    )));
                }
                b'D' => Entry::Folder,
                other => {
                    return Err(unsupported(format_args!(
                        "{} in {archive} is a member of type {}, which cannot be read",
                        name.display(),
                        other.escape_ascii()
                    )));
                }
            },
        };
        index.insert(name, described);
    }
    Ok((index, end))
}

fn lists_absent_files(contents: impl Read) -> io::Result<bool> {
    let mut names = BufReader::new(contents).split(0);
    names.try_fold(false, |found, name| Ok(found || name?.starts_with(b"N")))
}

/// The library takes a missing end mark, or any block of zeros, for the end. Reading on also checks
/// the compressor's sum.
pub(super) fn check_end(after_end: impl Read) -> io::Result<()> {
    let mut rest = BufReader::new(after_end).take(u64::MAX);
    if skip_zeros(&mut rest)? {
        return Err(io::Error::other("more follows its end mark, or a header is zeroed"));
    }
    if u64::MAX - rest.limit() < BLOCK_BYTES {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "its end is missing"));
    }
    Ok(())
}

fn plain(name: &Path) -> PathBuf {
    name.components()
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
        .collect()
}

/// A guess must leave room for what is needed.
fn is_foreseen(name: &Path, size: u64, workspace: &Workspace) -> bool {
    workspace.foresight.as_ref().is_some_and(|foresight| foresight.wants(name))
        && workspace.scratch.free_bytes().is_none_or(|free| size < free / 4)
}

fn is_worth_keeping(name: &Path, size: u64, small_bytes: &mut u64) -> bool {
    let file_name = name.file_name().unwrap_or_default().to_string_lossy();
    let folder = name.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let number = file_name.split(['_', '.']).next().and_then(|digits| digits.parse::<u32>().ok());
    match number.filter(|_| folder == "global" || folder.parse::<u32>().is_ok()) {
        // Large objects are among the catalogs, and can be most of a database.
        Some(2613 | 2683) | Some(FIRST_USER_OID..) => {
            let is_small = size <= SMALL_BYTES && *small_bytes + size <= MAX_SMALL_TOTAL_BYTES;
            *small_bytes += if is_small { size } else { 0 };
            is_small
        }
        Some(_) => true,
        // Only its contents tell how long the file is that it stands for.
        None if file_name.starts_with("INCREMENTAL.") => true,
        None => {
            size <= MAX_KEPT_OTHER_BYTES
                || file_name.bytes().take_while(u8::is_ascii_hexdigit).count() == 24
        }
    }
}

/// Takes off the leading folders of a tar that someone made of a data directory.
pub(super) fn below_data_directory(index: Index) -> Index {
    let marks = index.keys().filter(|name| name.ends_with("global/pg_filenode.map"));
    let roots: Vec<PathBuf> =
        marks.filter_map(|name| Some(name.parent()?.parent()?.to_owned())).collect();
    match &roots[..] {
        [root] => index
            .into_iter()
            .filter_map(|(name, entry)| Some((name.strip_prefix(root).ok()?.to_owned(), entry)))
            .collect(),
        _ => index,
    }
}
