//! Reads any file backward in pages of 4 kB, and shows how the stream combined the reads.

use pgsluice::pool::{FileOptions, Pool, PoolOptions, StreamOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a file")?;
    let pool = Pool::new(PoolOptions::new().page_size(4096).size_bytes(64 << 20))?;
    let file = pool.open([path], FileOptions::new())?;

    let wanted = (0..file.page_count()).rev().map(|block| (file.id(), block, ()));
    let (mut stream, mut empty) = (pool.stream(wanted, StreamOptions::new()), 0);
    while let Some((page, ())) = stream.next_page()? {
        empty += u32::from(page.iter().all(|byte| *byte == 0));
    }
    println!(
        "{} pages, {empty} of them empty, in {} reads",
        file.page_count(),
        stream.stats().reads
    );
    Ok(())
}
