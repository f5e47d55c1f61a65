//! Gives all of a scan's pins back while it waits for its consumer, and takes them again.

use pgsluice_base::Result;
use pgsluice_pool::PinHolder;

use super::HeapScan;
use crate::Tuples;

impl HeapScan {
    /// It must be unparked before it is read again.
    pub fn park(&mut self) {
        if !std::mem::replace(&mut self.is_parked, true) {
            self.visit_holders(&mut |holder| holder.park());
        }
    }

    /// All pins are reserved at once, as they were at the start (the pool's rule 8).
    pub fn unpark(&mut self) -> Result<()> {
        if !self.is_parked {
            return Ok(());
        }
        let (mut count, mut failure) = (0, None);
        self.visit_holders(&mut |_| count += 1);
        let mut pins = self.origin.heap.storage.pool.reserve(count)?;
        self.is_parked = false;
        self.visit_holders(&mut |holder| {
            failure = holder.unpark(&mut pins).err().or(failure.take())
        });
        failure.map_or(Ok(()), |error| Err(self.origin.blame(error.into())))
    }

    fn visit_holders(&mut self, visit: &mut impl FnMut(&mut dyn PinHolder)) {
        match &mut self.source {
            Tuples::Sequential(scan) => scan.visit_holders(visit),
            Tuples::Indexed(scan) => scan.visit_holders(visit),
        }
        visit(&mut self.transactions.reader);
        if let Some(toast) = &mut self.toast {
            toast.0.visit_holders(visit);
        }
    }
}
