//! A request to cancel, on its way to the statement that a connection is running.

use parking_lot::Mutex;
use pgsluice_io::Interrupt;
use pgsluice_sql::Failure;
use pgsluice_sql::runtime::interruptible;
use tokio::sync::Notify;

pub(crate) struct Cancel {
    /// For work that awaits.
    request: Notify,
    /// For work that blocks its thread.
    interrupt: Interrupt,
    /// A request that finds the connection idle is dropped, and must not reach its open portals.
    is_busy: Mutex<bool>,
}

impl Cancel {
    pub(crate) fn new(shutdown: &Interrupt) -> Self {
        Self { request: Notify::new(), interrupt: shutdown.inner(), is_busy: Mutex::new(false) }
    }

    pub(crate) fn request(&self) {
        let is_busy = self.is_busy.lock();
        if *is_busy {
            self.interrupt.raise();
            self.request.notify_waiters();
        }
    }

    pub(crate) async fn unless_requested(
        &self,
        work: impl Future<Output = Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let requested = self.request.notified();
        *self.is_busy.lock() = true;
        let result = tokio::select! {
            biased;
            () = requested => Err(Failure::cancelled()),
            result = interruptible(&self.interrupt, work) => result,
        };
        *self.is_busy.lock() = false;
        self.interrupt.lower();
        result
    }
}
