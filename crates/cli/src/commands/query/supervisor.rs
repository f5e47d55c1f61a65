//! Runs the statements on a thread of their own, and sees to it that Ctrl-C stops them.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use pgsluice::sql::Connection;
use pgsluice::{Error, Result};
use signal_hook::consts::SIGINT;
use signal_hook::low_level;

use crate::signals;

const TICK: Duration = Duration::from_millis(100);
/// A cancel that is not answered in so many ticks has met a full pipe, or a script that does not come.
const GRACE_TICKS: u32 = 20;

/// Ctrl-C sets `is_cancelled`. If `work` does not end then, the process does, unless it is a shell.
/// That leaves nothing behind, as scratch files have no names.
pub(super) fn run(
    is_cancelled: &Arc<AtomicBool>,
    work: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    signals::catch([SIGINT], is_cancelled);
    let is_on_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let (is_running, has_ended) = channel::<()>();
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(Connection::STACK_BYTES);
        let thread = builder.spawn_scoped(scope, move || (is_running, work()).1);
        let no_thread = |error: io::Error| {
            Error::io("cannot start a thread, and SQL needs some", &error).with_hint(
                "lower -j, or raise ulimit -u, ulimit -v or the container's limit on processes",
            )
        };
        let (thread, mut ticks) = (thread.map_err(no_thread)?, 0);
        while !is_on_terminal && has_ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            ticks = if is_cancelled.load(Relaxed) { ticks + 1 } else { 0 };
            if ticks == GRACE_TICKS {
                let _ = low_level::emulate_default_handler(SIGINT);
            }
        }
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
