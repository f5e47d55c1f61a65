//! `pgsluice query`.

mod shell;
mod supervisor;
mod table;

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use pgsluice::export::{Compression, Format};
use pgsluice::sql::{Command, Connection, Description, Output};
use pgsluice::{Cluster, Error, Result};

use self::table::Style;
use crate::arguments::{Query, QueryFormat, Shared};
use crate::stats::StatsOnExit;
use crate::{Status, messages};

const HELP: &str =
    "\\l  databases         \\dt [PATTERN]  tables       \\x       one value a line, or not
\\c DB  connect        \\d [NAME]      describe     \\timing  show times, or not
\\q  quit              Statements end with a semicolon. Ctrl-C cancels the one that runs.";

struct Runner {
    client: Connection,
    cluster: Cluster,
    /// None for a table.
    format: Option<Format>,
    compression: Option<Compression>,
    style: Style,
    shows_times: bool,
    has_written: bool,
    /// The lines of a statement that is not complete.
    pending: String,
    is_on_last_line: bool,
    is_interactive: bool,
}

pub fn run(shared: &Shared, arguments: &Query) -> Result<Status> {
    if shared.json {
        return Err(Error::invalid("--json is for reports, and query writes rows")
            .with_hint("use --format jsonl"));
    }
    let format = match arguments.format {
        QueryFormat::Table => None,
        QueryFormat::Csv => Some(Format::Csv),
        QueryFormat::Copy => Some(Format::Copy),
        QueryFormat::Jsonl => Some(Format::Jsonl),
        QueryFormat::Parquet => Some(Format::Parquet),
        QueryFormat::Arrow => Some(Format::Arrow),
    };
    let is_compressed = arguments.compression.is_some_and(|it| it != Compression::None);
    if is_compressed && format.is_none() {
        return Err(Error::invalid("a table is for reading, and is not compressed")
            .with_hint("give --format too"));
    }
    format.zip(arguments.compression).map_or(Ok(()), |(format, it)| it.check(format))?;
    if (is_compressed || holds_one_result(format)) && io::stdout().is_terminal() {
        return Err(Error::invalid("that format is not for a terminal")
            .with_hint("send the output to a file with >"));
    }
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let database = arguments.database.open(&cluster)?;
    let client = Connection::open(&cluster, database.name(), arguments.memory.resources(shared))?;
    let is_cancelled = client.cancel_flag().clone();
    let style = Style {
        tuples_only: arguments.tuples_only,
        is_aligned: !arguments.no_align,
        is_expanded: arguments.expanded,
    };
    let mut runner = Runner {
        client,
        cluster,
        format,
        compression: arguments.compression,
        style,
        shows_times: arguments.timing,
        has_written: false,
        pending: String::new(),
        is_on_last_line: false,
        is_interactive: false,
    };
    let done = supervisor::run(&is_cancelled, move || runner.run_all(arguments));
    done.map(|()| Status::Done)
}

fn holds_one_result(format: Option<Format>) -> bool {
    matches!(format, Some(Format::Parquet | Format::Arrow))
}

impl Runner {
    fn run_all(&mut self, arguments: &Query) -> Result<()> {
        for (number, command) in (1..).zip(&arguments.commands) {
            let is_last = number == arguments.commands.len() && arguments.file.is_none();
            self.script(command.as_bytes(), Path::new("-c"), is_last)?;
        }
        match arguments.file.as_deref() {
            None if !arguments.commands.is_empty() => Ok(()),
            None if io::stdin().is_terminal() => shell::run(self),
            Some(path) if path != Path::new("-") => {
                let file =
                    std::fs::File::open(path).map_err(|error| Error::reading(path, &error))?;
                self.script(BufReader::new(file), path, path.is_file())
            }
            _ => self.script(io::stdin().lock(), Path::new("standard input"), false),
        }
    }

    /// Stops at the first error. If nothing follows the script and its lines are all at hand, it
    /// `is_last`, and is looked through for its last statement.
    fn script(&mut self, input: impl BufRead, name: &Path, is_last: bool) -> Result<()> {
        let mut lines = input.lines().enumerate().peekable();
        while let Some((index, line)) = lines.next() {
            let line = line.map_err(|error| {
                Error::reading(name, &error).with_hint("save the script as UTF-8")
            })?;
            self.is_on_last_line = is_last && lines.peek().is_none();
            if self
                .line(if index == 0 { line.trim_start_matches('\u{feff}') } else { &line })?
                .is_break()
            {
                return Ok(());
            }
        }
        self.run_pending()
    }

    fn line(&mut self, line: &str) -> Result<ControlFlow<()>> {
        if line.trim_start().starts_with('\\') && Command::is_complete(&self.pending) {
            return self.backslash(line.trim().trim_end_matches(';'));
        }
        self.pending += line;
        self.pending.push('\n');
        if line.contains(';') && Command::is_complete(&self.pending) {
            self.run_pending()?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run_pending(&mut self) -> Result<()> {
        let statements = Command::split(&std::mem::take(&mut self.pending))?;
        for (number, statement) in (1..).zip(&statements) {
            self.client.set_last(self.is_on_last_line && number == statements.len());
            let start = Instant::now();
            self.print(statement)?;
            if self.shows_times {
                messages::say(format_args!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3));
            }
        }
        Ok(())
    }

    fn print(&mut self, command: &Command) -> Result<()> {
        let mut out = BufWriter::new(io::stdout());
        let Some(format) = self.format else {
            let Some(mut rows) = self.client.run(command)? else { return Ok(()) };
            table::print(&mut rows, self.style, &mut out)?;
            return out.flush().map_err(Error::writing_output);
        };
        let Some(output) = self.client.run_as(command, format)? else { return Ok(()) };
        if std::mem::replace(&mut self.has_written, true) && holds_one_result(self.format) {
            return Err(Error::invalid("a file of this format holds one result")
                .with_hint("run each query by itself"));
        }
        let output = self.compression.into_iter().fold(output, Output::compression);
        output.header(!self.style.tuples_only).to_writer(out).map(drop)
    }

    fn backslash(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let (command, argument) = line
            .split_once(char::is_whitespace)
            .map_or((line, None), |(command, rest)| (command, Some(rest.trim())));
        let switch = |name: &str, is_on: &mut bool| {
            *is_on = argument.map_or(!*is_on, |word| word != "off");
            if self.is_interactive {
                messages::say(format_args!("{name} is {}.", if *is_on { "on" } else { "off" }));
            }
        };
        let is_binary = holds_one_result(self.format)
            || self.compression.is_some_and(|it| it != Compression::None);
        let say = |text: &str| {
            let out: &mut dyn Write = if is_binary { &mut io::stderr() } else { &mut io::stdout() };
            writeln!(out, "{text}").map_err(Error::writing_output)
        };

        match (command, argument) {
            ("\\q" | "\\quit", _) => return Ok(ControlFlow::Break(())),
            ("\\?" | "\\h", _) => say(HELP)?,
            ("\\l" | "\\list", _) => self.print(&Command::list_databases())?,
            ("\\c" | "\\connect", Some(database)) => {
                self.client.connect(database.trim_matches('"'))?
            }
            ("\\c" | "\\connect", None) => say(&messages::printable(self.client.database()))?,
            ("\\dt" | "\\dt+", pattern) => self.print(&Command::list_tables(pattern))?,
            ("\\d" | "\\d+", None) => self.print(&Command::list_relations())?,
            ("\\d" | "\\d+", Some(name)) => {
                let Description { title, indexes, .. } = self.client.describe(name)?;
                say(&messages::printable(title))?;
                self.print(&Command::list_columns(name))?;
                indexes
                    .iter()
                    .try_for_each(|index| say(&format!("Index {}", messages::printable(index))))?;
            }
            ("\\x", _) => switch("Expanded display", &mut self.style.is_expanded),
            ("\\timing", _) => switch("Timing", &mut self.shows_times),
            _ => {
                return Err(Error::invalid(format_args!("there is no command {command}"))
                    .with_hint("\\? lists them"));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
