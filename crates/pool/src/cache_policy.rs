//! Decides for each read whether it goes through the OS cache.
//!
//! Under [`OsCache::Auto`] a small scan reads buffered. A large one asks the kernel: cached ranges
//! are copied, and cold ones are read direct, which is faster and pushes nothing out of the cache.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_io::{CacheMode, File, IoMethod, Residency};

use crate::OsCache;

/// A stream that has read this much counts as a large scan.
const LARGE_SCAN_BYTES: u64 = 4 << 20;
/// A sequential scan asks about this much at a time.
const PROBE_BYTES: u64 = 8 << 20;
/// Asking costs a tenth of a small read. After this many equal answers in a row, a
/// scattered scan asks only before every so many reads.
const TRUSTED_STREAK: u32 = 64;
const READS_PER_TRUSTED_PROBE: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Warmth {
    Cached,
    Cold,
    Mixed,
    Unknown,
}

pub(crate) struct CachePolicy {
    setting: OsCache,
    /// Direct reads gain nothing from advice, which is all the look-ahead that `sync` has.
    cold_mode: CacheMode,
    bytes_until_large: u64,
    probed: Option<(Arc<dyn File>, Range<u64>, Warmth)>,
    streak: u32,
}

pub(crate) struct Choice {
    pub(crate) mode: CacheMode,
    /// The read will only copy memory, so there is nothing to wait for in the background.
    pub(crate) is_cached: bool,
}

impl CachePolicy {
    pub(crate) fn new(setting: OsCache, method: IoMethod, is_large: bool) -> Self {
        Self {
            setting,
            cold_mode: if method == IoMethod::Sync {
                CacheMode::Transient
            } else {
                CacheMode::Direct
            },
            bytes_until_large: if is_large { 0 } else { LARGE_SCAN_BYTES },
            probed: None,
            streak: 0,
        }
    }

    pub(crate) fn choose(
        &mut self,
        file: &Arc<dyn File>,
        bytes: Range<u64>,
        sequential: bool,
    ) -> Choice {
        let uncached = |mode: CacheMode| Choice { mode, is_cached: false };
        match self.setting {
            OsCache::Use => uncached(CacheMode::Buffered),
            OsCache::Bypass => uncached(CacheMode::Direct),
            OsCache::Auto if self.bytes_until_large > 0 => {
                self.bytes_until_large =
                    self.bytes_until_large.saturating_sub(bytes.end - bytes.start);
                uncached(CacheMode::Buffered)
            }
            OsCache::Auto => match self.warmth(file, bytes, sequential) {
                Warmth::Cached => Choice { mode: CacheMode::Buffered, is_cached: true },
                Warmth::Cold => uncached(self.cold_mode),
                Warmth::Mixed | Warmth::Unknown => uncached(CacheMode::Transient),
            },
        }
    }

    fn warmth(&mut self, file: &Arc<dyn File>, bytes: Range<u64>, sequential: bool) -> Warmth {
        let last = self.probed.as_ref().filter(|(probed_file, ..)| Arc::ptr_eq(probed_file, file));
        let last = last.map(|(_, probed, warmth)| (probed.clone(), *warmth));
        let is_trusted = !sequential
            && self.streak >= TRUSTED_STREAK
            && !self.streak.is_multiple_of(READS_PER_TRUSTED_PROBE);
        let known = last.clone().filter(|(probed, warmth)| {
            is_trusted
                || *warmth == Warmth::Unknown
                || probed.start <= bytes.start && bytes.end <= probed.end
        });
        let around = known.map(|(_, warmth)| warmth).unwrap_or_else(|| {
            let probed = bytes.start..if sequential { bytes.end + PROBE_BYTES } else { bytes.end };
            let warmth = probe(&**file, probed.clone());
            let before = self.probed.replace((file.clone(), probed, warmth));
            if before.is_none_or(|(.., before)| before != warmth) {
                self.streak = 0;
            }
            warmth
        });
        self.streak = self.streak.wrapping_add(1);
        if around == Warmth::Mixed && sequential { probe(&**file, bytes) } else { around }
    }
}

fn probe(file: &dyn File, bytes: Range<u64>) -> Warmth {
    match file.residency(bytes) {
        Ok(Residency { cached: 0, .. }) => Warmth::Cold,
        Ok(Residency { cached, pages, .. }) if cached >= pages => Warmth::Cached,
        Ok(_) => Warmth::Mixed,
        Err(_) => Warmth::Unknown,
    }
}
