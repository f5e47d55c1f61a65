//! Runs a long job with a progress bar, and lets it clean up on Ctrl-C or SIGTERM.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pgsluice::Progress;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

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
        let (progress, signal) = (progress(), Arc::new(AtomicUsize::new(0)));
        progress.restart();
        if self.cleans_up {
            catch_signals(&signal).expect("these signals can be caught");
        }
        let shows_bar = self.shows_bar && std::io::stderr().is_terminal();
        let (job_is_running, job_has_ended) = channel::<()>();
        let result = thread::scope(|scope| {
            let signal = &signal;
            let watcher = move || {
                let (start, mut bar) = (Instant::now(), None);
                while job_has_ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    if signal.load(Relaxed) != 0 {
                        progress.cancel();
                    }
                    if shows_bar && start.elapsed() > BAR_DELAY && progress.total_bytes() > 0 {
                        let bar: &ProgressBar = bar.get_or_insert_with(new_bar);
                        bar.set_length(progress.total_bytes());
                        bar.set_position(progress.done_bytes());
                    }
                }
                bar.inspect(ProgressBar::finish_and_clear);
            };
            if shows_bar || self.cleans_up {
                scope.spawn(watcher);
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

/// A second signal ends the process at once. One that the parent had us ignore, as `nohup` does,
/// stays ignored.
fn catch_signals(caught: &Arc<AtomicUsize>) -> std::io::Result<()> {
    let (is_second, ignored) = (Arc::new(AtomicBool::new(false)), ignored_signals().unwrap_or(0));
    for signal in
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0)
    {
        flag::register_conditional_default(signal, is_second.clone())?;
        flag::register(signal, is_second.clone())?;
        flag::register_usize(signal, caught.clone(), signal as usize)?;
    }
    // A limit on the size of files then fails the write, as a full disk does.
    flag::register(SIGXFSZ, Arc::default()).map(drop)
}

fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16)
        .ok()
}
