//! `pgsluice query`.

mod shell;
mod supervisor;
mod table;

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use pgsluice::{Error, Result};
use pgsluice_sql::output::{self, cannot_write};
use pgsluice_sql::{
    Blocking, Engine, EngineOptions, Failure, Outcome, Rows, Sink, Statement, describe,
};

use self::table::Style;
use crate::arguments::{Query, QueryFormat, Shared};
use crate::stats::StatsOnExit;
use crate::{Status, messages};

const HELP: &str =
    "\\l  databases         \\dt [PATTERN]  tables       \\x       one value a line, or not
\\c DB  connect        \\d [NAME]      describe     \\timing  show times, or not
\\q  quit              Statements end with a semicolon. Ctrl-C cancels the one that runs.";

struct Runner {
    client: Blocking,
    format: QueryFormat,
    style: Style,
    shows_times: bool,
    /// A file of Parquet or Arrow holds one result.
    has_written_file: bool,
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
    if matches!(arguments.format, QueryFormat::Parquet | QueryFormat::Arrow)
        && io::stdout().is_terminal()
    {
        return Err(Error::invalid("that format is not for a terminal")
            .with_hint("send the output to a file with >"));
    }
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let database = arguments.database.open(&cluster)?;
    let options = EngineOptions {
        threads: shared.threads.map(usize::from),
        memory_bytes: arguments.memory.memory_limit,
        ..EngineOptions::default()
    };
    let client = Engine::new(&cluster, &options)
        .and_then(|engine| Blocking::new(&engine, database.name()))
        .map_err(|failure| failure.0)?;
    let is_cancelled = client.is_cancelled().clone();
    let style = Style {
        tuples_only: arguments.tuples_only,
        is_aligned: !arguments.no_align,
        is_expanded: arguments.expanded,
    };
    let mut runner = Runner {
        client,
        format: arguments.format,
        style,
        shows_times: arguments.timing,
        has_written_file: false,
        pending: String::new(),
        is_on_last_line: false,
        is_interactive: false,
    };
    let done = supervisor::run(&is_cancelled, move || runner.run_all(arguments));
    done.map(|()| Status::Done).map_err(|failure| failure.0)
}

impl Runner {
    fn run_all(&mut self, arguments: &Query) -> Result<(), Failure> {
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
    fn script(&mut self, input: impl BufRead, name: &Path, is_last: bool) -> Result<(), Failure> {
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

    fn line(&mut self, line: &str) -> Result<ControlFlow<()>, Failure> {
        if line.trim_start().starts_with('\\') && Statement::is_complete(&self.pending) {
            return self.backslash(line.trim().trim_end_matches(';'));
        }
        self.pending += line;
        self.pending.push('\n');
        if line.contains(';') && Statement::is_complete(&self.pending) {
            self.run_pending()?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run_pending(&mut self) -> Result<(), Failure> {
        let statements = Statement::split(&std::mem::take(&mut self.pending))?;
        for (number, statement) in (1..).zip(&statements) {
            self.client.session.is_on_last_statement =
                self.is_on_last_line && number == statements.len();
            let sink = match self.format {
                QueryFormat::Jsonl => Sink::Json,
                QueryFormat::Parquet | QueryFormat::Arrow => Sink::Typed,
                _ => Sink::Text,
            };
            let start = Instant::now();
            if let Outcome::Rows(rows) = self.client.run(statement, sink)? {
                self.print(rows)?;
            }
            if self.shows_times {
                messages::say(format_args!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3));
            }
        }
        Ok(())
    }

    fn print(&mut self, mut rows: Rows) -> Result<(), Failure> {
        let (mut out, mut bytes) = (BufWriter::new(io::stdout()), Vec::new());
        match self.format {
            QueryFormat::Table => table::print(&self.client, &mut rows, self.style, &mut out)?,
            QueryFormat::Parquet | QueryFormat::Arrow
                if std::mem::replace(&mut self.has_written_file, true) =>
            {
                return Err(Error::invalid("a file of this format holds one result")
                    .with_hint("run each query by itself")
                    .into());
            }
            QueryFormat::Parquet | QueryFormat::Arrow => output::write_columnar(
                &self.client,
                &mut rows,
                self.format == QueryFormat::Parquet,
                &mut out,
            )?,
            format => {
                if format == QueryFormat::Csv && !self.style.tuples_only {
                    bytes = output::csv_header(&rows.columns);
                }
                while let Some(batch) = self.client.next(&mut rows)? {
                    match format {
                        QueryFormat::Jsonl => batch.write_json(&rows.columns, &mut bytes)?,
                        _ => batch.write_delimited(format == QueryFormat::Csv, &mut bytes)?,
                    }
                    out.write_all(&bytes).map_err(cannot_write)?;
                    bytes.clear();
                }
            }
        }
        out.flush().map_err(cannot_write)
    }

    fn backslash(&mut self, line: &str) -> Result<ControlFlow<()>, Failure> {
        let (command, argument) = line
            .split_once(char::is_whitespace)
            .map_or((line, None), |(command, rest)| (command, Some(rest.trim())));
        let switch = |name: &str, is_on: &mut bool| {
            *is_on = argument.map_or(!*is_on, |word| word != "off");
            if self.is_interactive {
                messages::say(format_args!("{name} is {}.", if *is_on { "on" } else { "off" }));
            }
        };
        let say = |text: &str| writeln!(io::stdout(), "{text}").map_err(cannot_write);
        let session = &self.client.session;
        match (command, argument) {
            ("\\q" | "\\quit", _) => return Ok(ControlFlow::Break(())),
            ("\\?" | "\\h", _) => say(HELP)?,
            ("\\l" | "\\list", _) => self.print(describe::databases(session))?,
            ("\\c" | "\\connect", Some(database)) => {
                self.client.connect(database.trim_matches('"'))?
            }
            ("\\c" | "\\connect", None) => say(&messages::printable(session.database()))?,
            ("\\dt" | "\\dt+", pattern) => {
                self.print(describe::relations(session, pattern, true)?)?
            }
            ("\\d" | "\\d+", None) => self.print(describe::relations(session, None, false)?)?,
            ("\\d" | "\\d+", Some(name)) => {
                let (title, columns, indexes) = describe::relation(session, name)?;
                say(&messages::printable(title))?;
                self.print(columns)?;
                indexes
                    .iter()
                    .try_for_each(|index| say(&format!("Index {}", messages::printable(index))))?;
            }
            ("\\x", _) => switch("Expanded display", &mut self.style.is_expanded),
            ("\\timing", _) => switch("Timing", &mut self.shows_times),
            _ => {
                return Err(Error::invalid(format_args!("there is no command {command}"))
                    .with_hint("\\? lists them")
                    .into());
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
