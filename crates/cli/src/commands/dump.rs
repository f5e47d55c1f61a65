//! `pgsluice dump`.

use std::io::{self, IsTerminal};
use std::path::Path;

use pgsluice::dump::{Dump, Dumped};
use pgsluice::export::Compression;
use pgsluice::{Error, Result};

use super::export::{is_stream, unbuffered_stdout};
use crate::Status;
use crate::arguments::{self, DumpFormat, Shared};
use crate::messages::{self, counted};
use crate::stats::StatsOnExit;
use crate::watch::Watch;

pub fn run(shared: &Shared, arguments: &arguments::Dump) -> Result<Status> {
    let (output, is_directory) = (arguments.path(), arguments.format == DumpFormat::Directory);
    let fills_terminal = output.is_none() && io::stdout().is_terminal();
    let is_whole = arguments.all || arguments.globals_only;
    let refuse = |what: &str, hint: &str| Err(Error::invalid(what).with_hint(hint));
    if shared.json {
        return refuse("--json is for reports, and dump writes SQL", "leave it out");
    } else if is_directory && output.is_none() {
        return refuse("a directory needs a name", "give it one with -f");
    } else if is_directory && (arguments.clean || arguments.create) {
        tracing::warn!("-c and -C have no effect on a directory; give them to pg_restore");
    } else if fills_terminal && arguments.compression.is_some_and(|it| it != Compression::None) {
        return refuse("compressed output is not for a terminal", "name a file with -f");
    }
    if is_whole && arguments.database.is_typed() {
        return refuse("--all and -g are for the whole cluster", "leave out -d");
    }
    let cluster = shared.open_for(&arguments.tables)?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);

    let mut dump =
        if is_whole { Dump::all(&cluster) } else { Dump::new(&arguments.database.open(&cluster)?) };
    dump = arguments.tables.iter().fold(dump, Dump::table);
    dump = arguments.exclude_table.iter().fold(dump, Dump::exclude_table);
    dump = arguments.exclude_table_data.iter().fold(dump, Dump::exclude_table_data);
    dump = arguments.schemas.iter().fold(dump, Dump::schema);
    dump = arguments.exclude_schema.iter().fold(dump, Dump::exclude_schema);
    dump = arguments.rename.iter().fold(dump, |dump, (old, new)| dump.rename(old, new));
    dump = arguments.section.iter().copied().fold(dump, Dump::section);
    dump = arguments.compression.into_iter().fold(dump, Dump::compression);
    dump = shared.threads.into_iter().map(usize::from).fold(dump, Dump::threads);
    let dump = dump
        .globals_only(arguments.globals_only)
        .role_passwords(arguments.role_passwords)
        .dependents(arguments.dependents)
        .schema_only(arguments.schema_only)
        .data_only(arguments.data_only)
        .no_owner(arguments.no_owner)
        .no_privileges(arguments.no_privileges)
        .no_tablespaces(arguments.no_tablespaces)
        .clean(arguments.clean)
        .if_exists(arguments.if_exists)
        .create(arguments.create)
        .inserts(arguments.inserts)
        .force(arguments.force);

    let watch = Watch {
        shows_bar: !fills_terminal,
        cleans_up: output.is_some_and(|path| !is_stream(path)),
    };
    let dumped = watch.run(|progress| match output {
        Some(folder) if is_directory => dump.progress(progress).to_directory(folder),
        Some(path) => dump.progress(progress).to_path(path),
        None => dump.progress(progress).to_writer(unbuffered_stdout()?),
    })?;
    report(&dumped, output);
    Ok(if dumped.is_complete() { Status::Done } else { Status::Incomplete })
}

fn report(dumped: &Dumped, output: Option<&Path>) {
    for it in &dumped.left_out {
        let error =
            Error::new(it.error.kind(), format_args!("left out: {}: {}", it.name, it.error));
        messages::error(&it.error.remedy().cloned().into_iter().fold(error, Error::with_hint));
    }
    dumped.notes.iter().for_each(messages::note);
    if let Some(path) = output {
        let (rows, tables) = (counted(dumped.rows, "row"), counted(dumped.tables, "table"));
        messages::note(format_args!("wrote a dump with {rows} of {tables} to {}", path.display()));
    }
    if !dumped.is_complete() {
        messages::note(format_args!(
            "the dump lacks {}",
            counted(dumped.left_out.len() as u64, "object")
        ));
    }
}
