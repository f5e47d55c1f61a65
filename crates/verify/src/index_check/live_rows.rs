//! Looks rows up in the table.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::Tid;
use pgsluice_format::page::Page;
use pgsluice_pool::{PageReader, Reservation};
use pgsluice_storage::{Transactions, visible_version};

use super::IndexCheck;

pub(super) struct LiveRows {
    reader: PageReader,
    transactions: Transactions,
}

impl LiveRows {
    pub(super) const PINS: usize = 2;

    pub(super) fn new(check: &IndexCheck, pins: &mut Reservation) -> Self {
        let transactions = Transactions::new(check.storage().clone(), pins.reader());
        Self { reader: pins.reader(), transactions }
    }

    /// Damage to the table is not the index's, and is found when the table is read.
    pub(super) fn live_version(&mut self, check: &IndexCheck, root: Tid) -> Result<Option<Tid>> {
        let page =
            self.reader.read(check.part().heap().file.id(), root.block.0).map_err(Error::from);
        let live = page
            .and_then(|page| visible_version(Page::new(page), root.offset, &mut self.transactions));
        match live {
            Err(error) if error.is_loss() => Ok(None),
            live => Ok(live?.map(|(offset, _)| Tid { offset, ..root })),
        }
    }
}
