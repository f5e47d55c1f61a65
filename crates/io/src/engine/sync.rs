//! Plain `preadv` when the bytes are needed, announced earlier by `posix_fadvise`.

use std::sync::Arc;

use crate::{Advice, CacheMode, Engine, IoMethod, Read};

pub(super) struct Advised;

impl Engine for Advised {
    fn method(&self) -> IoMethod {
        IoMethod::Sync
    }

    fn submit(&self, reads: &[Arc<Read>]) {
        for request in reads.iter().map(|read| read.request()) {
            if request.mode != CacheMode::Direct && !request.sequential {
                // Advice is a hint. The read itself reports any fault of the file.
                let _ = request.file.advise(request.bytes.clone(), Advice::WillNeed);
            }
        }
    }
}
