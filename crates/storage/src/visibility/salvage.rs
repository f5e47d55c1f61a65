//! Counters that were reset, and commit logs that were replaced by zeros.

use std::sync::atomic::Ordering::Relaxed;

use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_format::Xid;
use pgsluice_format::slru::xact::{self, XIDS_PER_PAGE};
use pgsluice_format::slru::{PAGES_PER_SEGMENT, Slru};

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
        let page = self.page(Slru::Xact, number)?;
        if xact::has_ended(page, xid) {
            return Ok(xact::is_committed(page, xid));
        } else if is_future {
            // A server that was started since has wiped the rest of its page.
            return Ok(true);
        }
        self.loss_to_zeros(xid)?.map_or_else(|| self.stored_verdict(xid), Err)
    }

    /// A server that ran on a file of zeros has marked committed rows as rolled back.
    #[cold]
    pub(super) fn doubts_abort(&mut self, xid: Xid) -> Result<bool> {
        let Some(loss) = self.loss_to_zeros(xid).ok().flatten().filter(|_| xid.is_normal()) else {
            return Ok(false);
        };
        let loss = loss.followed_by(", and rows of its transactions are marked as rolled back");
        self.storage
            .assume(loss, "they are given all the same, so some may be doubled or unwanted")?;
        Ok(true)
    }

    /// A server that was started on a file of zeros has filled in only what came later. A crash among
    /// many subtransactions leaves zeros too, but after others' commits.
    fn loss_to_zeros(&mut self, xid: Xid) -> Result<Option<Error>> {
        let number = xact::page_of(xid);
        let page = self.page(Slru::Xact, number)?;
        if xact::has_ended(page, xid) {
            return Ok(None);
        }
        let own_zeros = xact::leading_unfinished(page);
        let mut is_in_zeros = xid.0 % XIDS_PER_PAGE < own_zeros + 3;
        let first = number - number % PAGES_PER_SEGMENT;
        for earlier in first..number {
            is_in_zeros = is_in_zeros && xact::is_blank(self.page(Slru::Xact, earlier)?);
        }
        let begun = match self.storage.control.is_assumed() {
            true => u32::MAX,
            false => (self.checkpoint().next_xid.0.wrapping_sub(first * XIDS_PER_PAGE) as i32)
                .max(0) as u32,
        };
        let zeros = begun.min((number - first) * XIDS_PER_PAGE + own_zeros);
        let is_lost =
            is_in_zeros && zeros > MAX_USUAL_UNFINISHED && xid.0 - first * XIDS_PER_PAGE < begun;
        Ok(is_lost
            .then(|| Error::damaged("the file begins with zeros").within(self.place_of(first))))
    }
}
