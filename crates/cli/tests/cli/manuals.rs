//! Help, completions and man pages.

use crate::*;

#[test]
fn every_command_has_an_example_a_man_page_and_completion() {
    let folder = scratch_folder();
    pgsluice_with(&sample(), "man", &[folder.path()]).ends(0, &[]);
    let script = pgsluice(&sample(), "completions bash").text();
    for name in [
        "info", "backups", "ls", "export", "dump", "query", "serve", "prewarm", "cache", "verify",
        "wal",
    ] {
        assert!(
            pgsluice(&sample(), &format!("{name} --help"))
                .text()
                .contains(&format!("\n  pgsluice {name} "))
        );
        assert!(names_in(folder.path()).contains(&format!("pgsluice-{name}.1")));
        assert!(script.contains(&format!("pgsluice,{name}")));
    }
}
