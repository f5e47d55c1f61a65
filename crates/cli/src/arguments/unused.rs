//! Options that a command has no use for. If the result would not be what was asked for, that is an
//! error. Otherwise it is a warning, so that one list of options can serve several commands.

use std::path::Path;

use pgsluice::{Error, Result};

use super::sql::QueryFormat;
use super::{Cache, Command};

const WAL_OPTIONS: [&str; 6] =
    ["wal-dir", "until-time", "until-lsn", "before-xid", "until-consistent", "timeline"];

/// `given` has the long names of the shared options that were typed.
pub(super) fn check(command: &Command, given: &[&str]) -> Result<()> {
    for option in given {
        let refuse = |hint: &str| {
            Err(Error::invalid(format_args!("this command does not take --{option}"))
                .with_hint(hint))
        };
        match (command, *option) {
            (
                Command::Serve(_)
                | Command::Prewarm(_)
                | Command::Cache(_)
                | Command::Verify(_)
                | Command::Wal(_)
                | Command::Changes(_)
                | Command::Diff(_),
                "salvage",
            ) => return refuse("info, ls, export, dump, query and undo do"),
            (
                Command::Export(_) | Command::Dump(_) | Command::Ls(_) | Command::Info,
                "keep-encoding",
            ) => {}
            (_, "keep-encoding") => return refuse("export and dump do"),
            (Command::Changes(_) | Command::Diff(_), "json") => {
                return refuse("use --format jsonl");
            }
            (Command::Undo(_), "json") => {
                return refuse("it writes a script; `changes --format jsonl` lists the rows");
            }
            (Command::Prewarm(_) | Command::Cache(_), _) if WAL_OPTIONS.contains(option) => {
                return refuse("it works on the files as they lie, and replays no WAL");
            }
            (Command::Backups, _)
                if WAL_OPTIONS.contains(option)
                    || ["backup", "prior", "salvage"].contains(option) =>
            {
                return refuse("it lists all the sets; info shows which one a target picks");
            }
            (Command::Completions { .. } | Command::Man { .. }, _)
            | (Command::Serve(_), "json")
            | (Command::Prewarm(_), "temp-dir")
            | (Command::Cache(_), "temp-dir" | "threads") => {
                tracing::warn!("--{option} has no effect on this command")
            }
            _ => {}
        }
    }
    if given.contains(&"cache-size") && !given.contains(&"cache-dir") {
        tracing::warn!("--cache-size has no effect without --cache-dir");
    }
    check_own_options(command);
    Ok(())
}

fn check_own_options(command: &Command) {
    match command {
        Command::Export(export) if export.force && export.path().is_none() => {
            tracing::warn!("--force has no effect without a file or a folder after -o")
        }
        Command::Dump(dump) if dump.force && dump.path().is_none() => {
            tracing::warn!("--force has no effect without a file or a folder after -f")
        }
        Command::Query(query) if query.format != QueryFormat::Table => {
            let options = [("--no-align", query.no_align), ("--expanded", query.expanded)];
            for (option, _) in options.iter().filter(|(_, is_given)| *is_given) {
                tracing::warn!("{option} has no effect but with --format table");
            }
        }
        Command::Cache(Cache::Save { output, .. }) => check_hot_set_name(output),
        Command::Serve(serve) => serve.autoprewarm.iter().for_each(|path| check_hot_set_name(path)),
        _ => {}
    }
}

fn check_hot_set_name(path: &Path) {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if ["gz", "zst", "xz", "bz2", "lz4", "zip", "json", "csv"]
        .iter()
        .any(|other| extension == *other)
    {
        tracing::warn!(
            "{} gets a hot set in pgsluice's own format, not compressed, whatever its extension",
            path.display()
        );
    }
}
