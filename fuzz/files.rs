//! Control files, labels, maps, histories, compressed values, and the names and pages of WAL.

#![no_main]

use pgsluice_format::backup_label::BackupLabel;
use pgsluice_format::control::Control;
use pgsluice_format::relation::SegmentName;
use pgsluice_format::wal::timeline::History;
use pgsluice_format::wal::{Geometry, SegmentHeader};
use pgsluice_format::{Lsn, Version, compression, relmap};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let _ = (BackupLabel::parse(&text), History::parse(&text, 9), SegmentName::parse(&text));
    let _ = compression::decompress(bytes, &mut Vec::new());
    for version in Version::ALL {
        let _ = relmap::parse(bytes, version);
        let geometry = Geometry { version, system_identifier: 7, segment_bytes: 16 << 20 };
        let _ = (geometry.parse_segment_name(&text), SegmentHeader::parse(bytes));
        let _ = [0, 8192].map(|address| geometry.check_page(bytes, Lsn(address)));
        // With a right CRC in each place where a version keeps it.
        for end in [288, 292].into_iter().filter(|end| *end <= bytes.len()) {
            let _ = Control::parse(
                &[&bytes[..end], &crc32c::crc32c(&bytes[..end]).to_le_bytes()].concat(),
                version,
            );
        }
    }
});
