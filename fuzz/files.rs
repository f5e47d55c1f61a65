//! Control files, labels, maps, histories and compressed values.

#![no_main]

use pgsluice_format::backup_label::BackupLabel;
use pgsluice_format::control::Control;
use pgsluice_format::relation::SegmentName;
use pgsluice_format::wal::timeline::History;
use pgsluice_format::{Version, compression, relmap};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let _ = (BackupLabel::parse(&text), History::parse(&text, 9), SegmentName::parse(&text));
    let _ = compression::decompress(bytes, &mut Vec::new());
    for version in Version::ALL {
        let _ = relmap::parse(bytes, version);
        // With a right CRC in each place where a version keeps it.
        for end in [288, 292].into_iter().filter(|end| *end <= bytes.len()) {
            let _ = Control::parse(
                &[&bytes[..end], &crc32c::crc32c(&bytes[..end]).to_le_bytes()].concat(),
                version,
            );
        }
    }
});
