//! Hot sets and `autoprewarm.blocks`.

#![no_main]

use pgsluice_cache::{HotSet, HotSetInternals};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let len = (bytes.len() as u64).to_le_bytes();
    let mut framed = [&b"pgsluice-hot\0\r\n\x1a\x01\0\0\0"[..], &[7; 8], &len, bytes].concat();
    framed.extend(crc32c::crc32c(&framed).to_le_bytes());
    let listed = [b"<<2>>\n", bytes].concat();
    for file in [bytes, &framed, &listed] {
        let _ = HotSet::parse(file).map(|hot_set| hot_set.block_count());
    }
});
