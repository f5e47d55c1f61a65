//! The signals that end a command.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

const CAN_BE_CAUGHT: &str = "these signals can be caught";

/// A limit on the size of files then fails the write, as a full disk does.
pub fn survive_file_size_limit() {
    flag::register(SIGXFSZ, Arc::default()).expect(CAN_BE_CAUGHT);
}

/// SIGINT, SIGTERM and SIGHUP, but for those that the parent had us ignore, as `nohup` does.
pub fn heeded() -> impl Iterator<Item = i32> {
    let ignored = ignored().unwrap_or(0);
    [SIGINT, SIGTERM, SIGHUP].into_iter().filter(move |signal| ignored >> (signal - 1) & 1 == 0)
}

/// The first signal sets `should_stop`, and leaves its number in what is returned. One that comes
/// while the flag is set ends the process at once.
pub fn catch(
    signals: impl IntoIterator<Item = i32>,
    should_stop: &Arc<AtomicBool>,
) -> Arc<AtomicUsize> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in signals {
        flag::register_conditional_default(signal, should_stop.clone())
            .and_then(|_| flag::register_usize(signal, caught.clone(), signal as usize))
            .and_then(|_| flag::register(signal, should_stop.clone()))
            .expect(CAN_BE_CAUGHT);
    }
    caught
}

fn ignored() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16)
        .ok()
}
