//! pgBackRest's info files and block maps, and the headers of incremental files.

#![no_main]

use pgsluice_repo::pgbackrest::block_map;
use pgsluice_repo::pgbackrest::info::Info;
use pgsluice_repo::{incremental, walg};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Info::parse(bytes);
    for (block_bytes, checksum_bytes) in [(8192, 6), (90_112, 1)] {
        let _ = block_map::parse(bytes, block_bytes, checksum_bytes);
    }
    for pages in 0..4 {
        let _ = incremental::parse_header(bytes, (8192 * pages).max(12));
        let _ = walg::parse_increment(bytes, 16 + 8196 * pages);
    }
});
