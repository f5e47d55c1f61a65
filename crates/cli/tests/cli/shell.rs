//! The shell, on a terminal.

use std::io::{Read, Write};
use std::process::Stdio;

use pgsluice_testkit::python;

use crate::*;

/// The alarm ends a shell that never shows what is waited for.
const ON_A_TERMINAL: &str = "import os, pty, signal, sys; signal.alarm(120); sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

#[test]
fn the_shell_completes_goes_on_after_an_error_and_keeps_its_history() {
    let home = scratch_folder();
    let mut shell = python()
        .args(["-c", ON_A_TERMINAL, env!("CARGO_BIN_EXE_pgsluice"), "query", "-d", "shop", "-D"])
        .arg(sample())
        .env("HOME", home.path())
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut keys, mut screen) = (shell.stdin.take().unwrap(), shell.stdout.take().unwrap());
    for (typed, awaited) in [
        ("", &["shop=> "][..]),
        ("select 6 *\r", &["shop-> "]),
        ("7 as answer;\r", &["answer", "42", "shop=> "]),
        ("table nowhere;\r", &["does not exist", "shop=> "]),
        ("\\x\r", &["Expanded display is on.", "shop=> "]),
        ("select 'found' as it from public.orde\t limit 1;\r", &["it | found", "shop=> "]),
    ] {
        keys.write_all(typed.as_bytes()).unwrap();
        for text in awaited {
            let (mut shown, mut byte) = (Vec::new(), [0]);
            while !shown.ends_with(text.as_bytes()) {
                let count = screen.read(&mut byte).unwrap();
                assert!(count > 0, "no {text:?} in {:?}", String::from_utf8_lossy(&shown));
                shown.push(byte[0]);
            }
        }
    }
    keys.write_all(b"\\q\r").unwrap();
    assert!(shell.wait().unwrap().success());
    let history = std::fs::read_to_string(home.path().join(".pgsluice_history")).unwrap();
    assert!(history.contains("from public.orders limit 1;"), "{history}");
}
