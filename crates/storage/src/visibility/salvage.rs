//! Counters that were reset, and commit logs that were replaced by zeros.

use std::sync::atomic::Ordering::Relaxed;

use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_format::Xid;
use pgsluice_format::slru::Slru;
use pgsluice_format::slru::xact::{self, XIDS_PER_PAGE};

use super::Transactions;
use super::hints::MAX_USUAL_UNFINISHED;

impl Transactions {
    #[cold]
    pub(super) fn meet_future(&self, what: &str, id: u32, next: u32) -> Result<()> {
        if !self.storage.is_salvaging() {
            return Err(Error::damaged(format_args!("{what} {id} lies in the future, as the next one is {next}"))
                .with_hint(remedy!["pg_resetwal was run, or pg_control is older than the other files; use a copy from before that, or add ", Salvage, " to get out what can be got"]));
        }
        if self.has_met_future.swap(true, Relaxed) {
            return Ok(());
        }
        let damage = Error::damaged(format_args!(
            "a row's {what} lies in the future, as the next one is {next}"
        ));
        self.storage.assume(
            damage,
            "such a one is taken as committed unless the row or the commit log says otherwise",
        )
    }

    /// Fails where the page has lost the transaction.
    pub(super) fn salvaged_verdict(&mut self, xid: Xid) -> Result<bool> {
        let (number, is_future) = (xact::page_of(xid), self.is_future(xid));
        let begun = match self.storage.control.is_assumed() {
            true => XIDS_PER_PAGE,
            false => (self.checkpoint().next_xid.0.wrapping_sub(number * XIDS_PER_PAGE) as i32)
                .max(0) as u32,
        };
        let page = self.page(Slru::Xact, number)?;
        if xact::has_ended(page, xid) {
            return Ok(xact::is_committed(page, xid));
        } else if is_future {
            // A server that was started since has wiped the rest of its page.
            return Ok(true);
        }
        // One that was started on a file of zeros has filled in only what came later.
        let zeros = xact::leading_unfinished(page).min(begun);
        if zeros > MAX_USUAL_UNFINISHED && xid.0 % XIDS_PER_PAGE < zeros + 3 {
            return Err(Error::damaged("the page begins with zeros").within(self.place_of(number)));
        }
        self.stored_verdict(xid)
    }
}
