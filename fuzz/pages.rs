//! Heap and B-tree pages, and the tuples in them.

#![no_main]

use pgsluice_format::btree::{self, Node};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::Page;
use pgsluice_format::tuple::{Fields, Storage};
use pgsluice_format::varlena::ToastPointer;
use pgsluice_format::{Malformed, PAGE_SIZE};

fn walk(fields: Fields<'_>) -> Result<(), Malformed> {
    let (kinds, mut offset) =
        ([Storage::varlena(4), Storage::fixed(8, 8), Storage::fixed(1, 1)], 0);
    for index in (0..fields.count).filter(|index| !fields.is_null(*index)) {
        let (_, range) = kinds[index % kinds.len()].locate(fields.data, &mut offset)?;
        let _ = ToastPointer::parse(&fields.data[range]);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The input's halves are the two ends of the page, where its contents are.
    let (mut page, (head, tail)) = ([0; PAGE_SIZE], bytes.split_at(bytes.len() / 2));
    let len = head.len().min(PAGE_SIZE / 2);
    page[..len].copy_from_slice(&head[..len]);
    page[PAGE_SIZE - len..].copy_from_slice(&tail[..len]);
    let page = Page::new(&page);
    let _ = (page.check_header(), btree::root(page));
    for tuple in page.lines().filter_map(|(_, line)| page.item(line).and_then(HeapTuple::new).ok())
    {
        let _ = (tuple.creation(), tuple.removal(), tuple.ctid(), tuple.fields().and_then(walk));
    }
    if let Ok(node) = Node::new(page) {
        let _ = node.high_key();
        for tuple in node.offsets().filter_map(|offset| node.tuple(offset).ok()) {
            let _ = (
                tuple.child(),
                tuple.key_bytes(),
                tuple.rows().map(Iterator::count),
                tuple.fields(3).and_then(walk),
            );
        }
    }
});
