//! Runs a long job with a progress bar, and lets it clean up on Ctrl-C or SIGTERM.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pgsluice::Progress;
use signal_hook::low_level;

use crate::signals;

const TICK: Duration = Duration::from_millis(25);
/// A job that is done sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
const BAR: &str =
    "{wide_bar} {binary_bytes}/{binary_total_bytes}  {binary_bytes_per_sec}  {eta} left";

/// One for the process, so that a signal also stops the replay that a job's reads set off.
pub fn progress() -> &'static Progress {
    static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::new);
    &PROGRESS
}

pub struct Watch {
    pub shows_bar: bool,
    /// Otherwise a signal ends the process at once, which is right when there is nothing to remove.
    pub cleans_up: bool,
}

impl Watch {
    /// If a signal came, the process ends by that signal once the job has returned.
    pub fn run<T>(self, job: impl FnOnce(&Progress) -> T) -> T {
        let progress = progress();
        progress.restart();
        let caught = signals::heeded().filter(|_| self.cleans_up);
        let signal = signals::catch(caught, progress.cancel_flag());
        let shows_bar = self.shows_bar && std::io::stderr().is_terminal();
        let (job_is_running, job_has_ended) = channel::<()>();
        let result = thread::scope(|scope| {
            let watcher = move || {
                let (start, mut bar) = (Instant::now(), None);
                while job_has_ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    if start.elapsed() > BAR_DELAY && progress.total_bytes() > 0 {
                        let bar: &ProgressBar = bar.get_or_insert_with(new_bar);
                        bar.set_length(progress.total_bytes());
                        bar.set_position(progress.done_bytes());
                    }
                }
                bar.inspect(ProgressBar::finish_and_clear);
            };
            if shows_bar {
                // With no thread to be had there is no bar.
                let _ = thread::Builder::new().spawn_scoped(scope, watcher);
            }
            let _until_done = job_is_running;
            job(progress)
        });
        if let signal @ 1.. = signal.load(Relaxed) {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
        result
    }
}

fn new_bar() -> ProgressBar {
    ProgressBar::new(0)
        .with_style(ProgressStyle::with_template(BAR).expect("the template is valid"))
}
