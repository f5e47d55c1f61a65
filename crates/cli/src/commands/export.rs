//! `pgsluice export`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::Path;

use pgsluice::export::{Compression, Export, Format, Summary};
use pgsluice::{Cluster, Error, Result, TableFile};

use crate::Status;
use crate::arguments::{self, Shared};
use crate::messages::{self, counted};
use crate::stats::StatsOnExit;
use crate::watch::Watch;

pub fn run(shared: &Shared, arguments: &arguments::Export) -> Result<Status> {
    if shared.json {
        return Err(Error::invalid("--json is for reports, and export writes rows")
            .with_hint("use --format jsonl"));
    }
    let output = arguments.path();
    let watch = watch_for(output, arguments.format, arguments.compression)?;
    let cluster = match &arguments.file {
        Some(file) => open_file(shared, arguments, file)?,
        None => shared.open_for(&arguments.tables)?,
    };
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let (database, tables) = match arguments.file {
        Some(_) => cluster.default_database().and_then(|it| Ok((it.clone(), it.table_names()?)))?,
        None => (arguments.database.open(&cluster)?, arguments.tables.clone()),
    };

    let mut export = Export::new(&database).force(arguments.force).deleted(arguments.deleted);
    export = tables.iter().fold(export, Export::table);
    export = arguments.excluded.iter().fold(export, Export::exclude_table);
    export = arguments.as_text.iter().fold(export, Export::as_text);
    for (column, precision, scale) in &arguments.as_decimal {
        export = export.as_decimal(column, *precision, *scale);
    }
    export = arguments.raw_type.iter().fold(export, Export::raw_type);
    export = arguments.index.iter().fold(export, Export::index).backward(arguments.backward);
    export = arguments.start_key.iter().fold(export, Export::start_key);
    export = arguments.end_key.iter().fold(export, Export::end_key);
    export = arguments.format.into_iter().fold(export, Export::format);
    export = arguments.compression.into_iter().fold(export, Export::compression);
    export = shared.threads.into_iter().map(usize::from).fold(export, Export::threads);

    let summary = watch.run(|progress| match output {
        Some(path) => export.progress(progress).to_path(path),
        None => export.progress(progress).to_writer(unbuffered_stdout()?),
    })?;
    report(&summary, output);
    Ok(if summary.is_complete() { Status::Done } else { Status::Incomplete })
}

fn open_file(shared: &Shared, arguments: &arguments::Export, file: &Path) -> Result<Cluster> {
    messages::stop_advising_salvage();
    let name = match &arguments.tables[..] {
        [] => file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        [name] => name.clone(),
        _ => return Err(Error::invalid("a file holds one table").with_hint("give -t once")),
    };
    let mut table = match &arguments.like {
        Some(source) => {
            let older =
                Cluster::open(source, shared.options_for_any_source()?.expect_table(&name))?;
            TableFile::like(file, &arguments.database.open(&older)?.table_only(&name)?)
        }
        None => TableFile::with_columns(file, name, arguments.columns.clone().unwrap_or_default()),
    };
    table = arguments.toast_file.iter().fold(table, TableFile::toast_file);
    table = shared.typed_source().into_iter().fold(table, TableFile::cluster);
    let options = shared.open_options()?;
    let cluster = Watch { shows_bar: true, cleans_up: false }.run(|_| table.open(options))?;
    messages::replayed(&cluster);
    Ok(shared.salvaged.get_or_init(|| cluster).clone())
}

/// Refuses what is not for a terminal.
pub(super) fn watch_for(
    output: Option<&Path>,
    format: Option<Format>,
    compression: Option<Compression>,
) -> Result<Watch> {
    let fills_terminal = output.is_none() && io::stdout().is_terminal();
    if let Some(format @ (Format::Parquet | Format::Arrow)) = format.filter(|_| fills_terminal) {
        return Err(Error::invalid(format_args!("{format} is not for a terminal"))
            .with_hint("name a file with -o"));
    }
    if fills_terminal && compression.is_some_and(|it| it != Compression::None) {
        return Err(Error::invalid("compressed output is not for a terminal")
            .with_hint("name a file with -o"));
    }
    Ok(Watch { shows_bar: !fills_terminal, cleans_up: output.is_some_and(|path| !is_stream(path)) })
}

/// A pipe or a device has nothing to remove, and a write to it may never return.
pub(super) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The standard one would search every piece for its last line.
pub(super) fn unbuffered_stdout() -> Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from).map_err(Error::writing_output)
}

fn report(summary: &Summary, output: Option<&Path>) {
    summary.failed.iter().for_each(|table| messages::error(&table.error));
    summary.notes.iter().for_each(messages::note);
    if let Some(path) = output {
        let (tables, rows) =
            (summary.written.len() as u64, summary.written.iter().map(|table| table.rows).sum());
        match tables {
            0 => messages::note(format_args!("wrote no table to {}", path.display())),
            _ => messages::note(format_args!(
                "wrote {} of {} to {}",
                counted(rows, "row"),
                counted(tables, "table"),
                path.display()
            )),
        }
    }
    if summary.failed.len() + summary.written.len() > 1 && !summary.is_complete() {
        let names =
            messages::listed(summary.failed.iter().map(|table| table.name.as_str()).collect());
        messages::note(format_args!(
            "{} failed: {names}",
            counted(summary.failed.len() as u64, "table")
        ));
        if summary.written.iter().any(|table| table.path.is_some()) {
            messages::note(
                "hint: to add those to the folder, name them with -t; that needs no --force",
            );
        }
    }
}
