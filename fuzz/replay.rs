//! WAL records, with no regard to their CRC, applied one after another to a page.

#![no_main]

// Replay's own files, which their crate keeps private.
#[path = "../crates/redo/src"]
#[allow(dead_code, reason = "only the applying is used")]
mod redo {
    pub mod apply;
    pub mod change;
}

use pgsluice_format::wal::event::Event;
use pgsluice_format::wal::{Layout, Record};
use pgsluice_format::{Lsn, PAGE_SIZE, Version};
use redo::{apply, change};

/// An empty heap page, or an empty leaf.
fn empty_page(special: u16) -> [u8; PAGE_SIZE] {
    let mut page = [0; PAGE_SIZE];
    let end = PAGE_SIZE as u16 - special;
    page[12..20].copy_from_slice([24, end, end, 0x2004].map(u16::to_le_bytes).as_flattened());
    page[PAGE_SIZE - 4] = u8::from(special > 0);
    page
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, input @ ..] = input else { return };
    let (version, mut page, mut input) =
        (Version::ALL[usize::from(*choice) % 5], empty_page(16 * u16::from(choice >> 7)), input);
    let mut lsn = 0;
    // Each record is its manager, its kind, its flags and the lengths of its two parts.
    while let [manager, info, flags, data_len, main_len, rest @ ..] = input {
        let Some((parts, rest)) =
            rest.split_at_checked(usize::from(*data_len) + usize::from(*main_len))
        else {
            return;
        };
        (input, lsn) = (rest, lsn + 8);
        let block = [
            &[flags >> 6, flags & 0x42 | u8::from(*data_len > 0) << 5, *data_len, 0][..],
            &[1; 12],
            &[0; 4],
        ]
        .concat();
        let headers =
            if flags & 1 == 0 { [&block[..], &[255, *main_len]].concat() } else { Vec::new() };
        let len = (24 + headers.len() + parts.len()) as u32;
        let bytes =
            [&len.to_le_bytes()[..], &[7; 12], &[*info, manager % 24], &[0; 6], &headers, parts]
                .concat();
        let (Ok(record), mut layout) =
            (Record::new(&bytes, Lsn(lsn), Lsn(lsn + 8)), Layout::default())
        else {
            continue;
        };
        let Ok(body) = layout.parse(&record, version) else { continue };
        let event = Event::of(&record, body.main, version).ok().flatten();
        let _ = change::for_each_effect(&record, &body, event.as_ref(), |effect| {
            let (mut written, mut changed) = (Vec::new(), page);
            effect.write(&record, &body, version, &mut written);
            if apply::Applier::new(version, effect.fork)
                .apply(&mut changed, &change::Change::read(&written))
                .is_ok()
            {
                page = changed;
            }
        });
    }
});
