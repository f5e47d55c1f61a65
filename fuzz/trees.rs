//! Stored expressions and queries, as each version would have written them.

#![no_main]

use pgsluice_format::Version;
use pgsluice_tree::{Body, Expr, PartitionBoundSpec, read, read_view};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for version in Version::ALL {
        let _ = read::<Expr>(text, version).map(|expr| expr.ty());
        let _ = (read_view(text, version), read::<Body>(text, version));
        let _ = read::<PartitionBoundSpec>(text, version);
    }
});
