//! Signals that come while a command is busy or blocked.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Fails after two minutes, in place of hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let pause = || std::thread::sleep(Duration::from_millis(5));
    let found = (0..24_000).find_map(|_| attempt().or_else(|| (pause(), None).1));
    found.unwrap_or_else(|| panic!("{what} never came"))
}

pub fn ended_by(child: &mut Child, signal: Signal) -> ExitStatus {
    kill_process(Pid::from_child(child), signal).unwrap();
    eventually("the end", || child.try_wait().unwrap())
}

/// Waits until `child` has written to a file in `folder`. It stays readable when `child` has gone.
pub fn scratch_file_of(child: &Child, folder: &Path) -> File {
    eventually("a scratch file", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
        open.filter(|fd| fd.path().read_link().is_ok_and(|path| path.starts_with(folder)))
            .filter_map(|fd| File::open(fd.path()).ok())
            .find(|file| file.metadata().unwrap().len() > 0)
    })
}

/// Under its `options`, the replay of the table `t` takes long, and its scratch file shows how far it is.
pub struct LongReplay {
    pub server: Server,
    pub scratch: tempfile::TempDir,
    pub options: String,
    /// PostgreSQL's answer to `QUERY`.
    pub answer: String,
    table_bytes: u64,
}

impl LongReplay {
    pub const QUERY: &str = "select count(*), sum(n) from t";

    pub fn new() -> Self {
        let (mut server, scratch) = (Server::new(&Postgres::newest()), scratch_folder());
        server.sql("create table t (n int); insert into t select generate_series(1, 3000000)");
        let answer = server.sql(Self::QUERY);
        let table_bytes = server.sql("select pg_relation_size('t')").parse().unwrap();
        server.crash();
        let options = format!("--pool-size 2MB -j2 --temp-dir {}", scratch.path().display());
        Self { server, scratch, options, answer, table_bytes }
    }

    #[track_caller]
    pub fn assert_cut_short(&self, scratch: &File) {
        let bytes = scratch.metadata().unwrap().len();
        assert!(bytes < self.table_bytes * 3 / 4, "{bytes} of {} were replayed", self.table_bytes);
    }
}

#[test]
fn a_signal_stops_the_first_replay_of_a_table() {
    let (replay, output) = (LongReplay::new(), scratch_folder());
    let file = output.path().join("t.csv");
    for (words, last, signal) in [
        ("query -c", Path::new(LongReplay::QUERY), Signal::INT),
        ("export -t t -o", &file, Signal::TERM),
    ] {
        let mut command = command(replay.server.data(), &format!("{} {words}", replay.options));
        let mut child = command.arg(last).stderr(Stdio::piped()).spawn().unwrap();
        let scratch = scratch_file_of(&child, replay.scratch.path());
        assert!(!ended_by(&mut child, signal).success());
        replay.assert_cut_short(&scratch);
        let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
        assert_eq!(said.contains("canceling statement"), signal == Signal::INT, "{said}");
    }
    assert_eq!(names_in(output.path()), [""; 0]);
}

#[test]
fn one_signal_ends_a_command_that_is_blocked_on_a_pipe() {
    let server = stopped("create table t as select n from generate_series(1, 500000) n");
    for (words, script) in [
        ("query --format csv", "select * from t;\n"),
        ("query --format csv", "select 'now it waits for more of the script';\n"),
        ("export -t t", ""),
        ("export -t t --format csv -o /dev/stdout", ""),
    ] {
        let mut command = command(server.data(), words);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Write::write_all(child.stdin.as_mut().unwrap(), script.as_bytes()).unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        std::thread::sleep(Duration::from_secs(1));
        assert!(!ended_by(&mut child, Signal::INT).success(), "{words}");
    }
}

#[test]
fn no_signal_leaves_a_spill_file() {
    let endless = "select g from generate_series(1, 100000000000) g order by md5(g::text)";
    for signal in [Signal::TERM, Signal::HUP, Signal::KILL] {
        let folder = scratch_folder();
        let mut command = command(&sample(), "query -d shop --memory-limit 16MB -j2 --temp-dir");
        let mut child = command.arg(folder.path()).args(["-c", endless]).spawn().unwrap();
        scratch_file_of(&child, folder.path());
        assert_eq!(ended_by(&mut child, signal).signal(), Some(signal.as_raw()));
        assert_eq!(names_in(folder.path()), [""; 0]);
    }
}
