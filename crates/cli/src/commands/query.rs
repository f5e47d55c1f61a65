//! `pgsluice query`.

mod shell;
mod supervisor;
mod table;
mod variables;

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use pgsluice::export::{Compression, Format};
use pgsluice::sql::{Command, Connection, Description, Output, Script};
use pgsluice::{Cluster, Error, ErrorKind, Result};

use self::table::Style;
use self::variables::Variables;
use crate::arguments::{Query, QueryFormat, Shared};
use crate::stats::StatsOnExit;
use crate::{Status, messages};

const HELP: &str =
    "\\l  databases         \\dt [PATTERN]  tables       \\x       one value a line, or not
\\c DB  connect        \\d [NAME]      describe     \\timing  show times, or not
\\set [NAME VALUE]     \\unset NAME                 \\echo TEXT
\\q  quit               Statements end with a semicolon. Ctrl-C cancels the one that runs.";

struct Runner {
    client: Connection,
    cluster: Cluster,
    /// None for a table.
    format: Option<Format>,
    compression: Option<Compression>,
    style: Style,
    shows_times: bool,
    has_written: bool,
    /// It holds the lines of a statement that is not complete.
    pending: Script,
    variables: Variables,
    /// That of `-o`.
    file: Option<File>,
    /// The script that is being read, unless it is typed or given by `-c`.
    script_name: Option<String>,
    is_on_last_line: bool,
    is_interactive: bool,
}

pub fn run(shared: &Shared, arguments: &Query) -> Result<Status> {
    if shared.json {
        return Err(Error::invalid("--json is for reports, and query writes rows")
            .with_hint("use --format jsonl"));
    }
    let format = match arguments.format {
        _ if arguments.csv => Some(Format::Csv),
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
    if (is_compressed || holds_one_result(format))
        && arguments.output.is_none()
        && io::stdout().is_terminal()
    {
        return Err(Error::invalid("that format is not for a terminal")
            .with_hint("send the output to a file with -o"));
    }
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let database = arguments.database.open(&cluster)?;
    let client = Connection::open(&cluster, database.name(), arguments.memory.resources(shared))?;
    let is_cancelled = client.cancel_flag().clone();
    let variables = Variables::new(&arguments.variables)?;
    let file =
        arguments.output.as_deref().map(|path| create(&cluster, path, arguments)).transpose()?;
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
        pending: Script::new(),
        variables,
        file,
        script_name: None,
        is_on_last_line: false,
        is_interactive: false,
    };
    let done = supervisor::run(&is_cancelled, move || runner.run_all(arguments));
    done.map(|()| Status::Done)
}

fn create(cluster: &Cluster, path: &Path, arguments: &Query) -> Result<File> {
    let is_script = |script: &std::path::PathBuf| {
        path.canonicalize()
            .is_ok_and(|path| script.canonicalize().is_ok_and(|script| script == path))
    };
    if cluster.contains(path) || arguments.file.as_ref().is_some_and(is_script) {
        let what = if cluster.contains(path) {
            "lies inside the source, which is never written"
        } else {
            "is the script"
        };
        return Err(Error::invalid(format_args!("{} {what}", path.display()))
            .with_hint("give -o another place"));
    }
    File::create(path)
        .map_err(|error| Error::io(format_args!("cannot write {}", path.display()), &error))
}

fn holds_one_result(format: Option<Format>) -> bool {
    matches!(format, Some(Format::Parquet | Format::Arrow))
}

impl Runner {
    fn run_all(&mut self, arguments: &Query) -> Result<()> {
        for (number, command) in (1..).zip(&arguments.commands) {
            let is_last = number == arguments.commands.len() && arguments.file.is_none();
            self.script(command.as_bytes(), None, is_last)?;
        }
        match arguments.file.as_deref() {
            None if !arguments.commands.is_empty() => Ok(()),
            None if io::stdin().is_terminal() => shell::run(self),
            Some(path) if path != Path::new("-") => {
                let file = File::open(path).map_err(|error| Error::reading(path, &error))?;
                self.script(BufReader::new(file), Some(path), path.is_file())
            }
            _ => self.script(io::stdin().lock(), Some(Path::new("standard input")), false),
        }
    }

    /// Stops at the first error. If nothing follows the script and its lines are all at hand, it
    /// `is_last`, and is looked through for its last statement.
    fn script(
        &mut self,
        mut input: impl BufRead,
        name: Option<&Path>,
        is_last: bool,
    ) -> Result<()> {
        let unreadable = |error: io::Error| {
            Error::reading(name.unwrap_or(Path::new("-c")), &error)
                .with_hint("save the script as UTF-8")
        };
        (self.pending, self.script_name) =
            (Script::new(), name.map(|name| name.display().to_string()));
        let (mut line, mut is_first) = (String::new(), true);
        while input.read_line(&mut line).map_err(unreadable)? > 0 {
            self.is_on_last_line = is_last && input.fill_buf().map_err(unreadable)?.is_empty();
            let text = if std::mem::take(&mut is_first) {
                line.trim_start_matches('\u{feff}')
            } else {
                &line
            };
            if self.line(text)?.is_break() {
                return Ok(());
            }
            line.clear();
        }
        self.pending.finish().map_or(Ok(()), |command| self.run(command, self.is_on_last_line))
    }

    /// With its end, which may be part of a literal.
    fn line(&mut self, line: &str) -> Result<ControlFlow<()>> {
        if line.trim_start().starts_with('\\') && self.pending.is_blank() {
            self.pending.push("\n");
            return self.backslash(line.trim());
        }
        self.pending.push(line);
        let mut commands =
            Vec::from_iter(std::iter::from_fn(|| self.pending.next_command())).into_iter();
        while let Some(command) = commands.next() {
            self.run(
                command,
                self.is_on_last_line && commands.len() == 0 && self.pending.is_blank(),
            )?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run(&mut self, command: Command, is_last: bool) -> Result<()> {
        let (command, start) =
            (command.with_variables(|name| self.variables.get(name)), Instant::now());
        self.client.set_last(is_last);
        self.print(&command).map_err(|error| {
            match self.script_name.as_ref().zip(command.line_of(&error)) {
                Some((name, line))
                    if error.io_kind().is_none() && error.kind() != ErrorKind::Cancelled =>
                {
                    let placed = Error::new(error.kind(), format_args!("{name}:{line}: {error}"));
                    error.remedy().cloned().into_iter().fold(placed, Error::with_hint)
                }
                _ => error,
            }
        })?;
        if self.shows_times {
            messages::say(format_args!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1e3));
        }
        Ok(())
    }

    fn print(&mut self, command: &Command) -> Result<()> {
        let out: Box<dyn Write + Send> =
            if let Some(file) = &self.file { Box::new(file) } else { Box::new(io::stdout()) };
        let mut out = BufWriter::new(out);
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
        let takes_words = ["\\set", "\\echo"].iter().any(|it| line.starts_with(it));
        let line = if takes_words { line } else { line.trim_end_matches(';') };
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
            ("\\set", None) => self
                .variables
                .0
                .iter()
                .try_for_each(|(name, value)| say(&format!("{name} = '{value}'")))?,
            ("\\set", Some(words)) => {
                if let Some((name, value)) = self.variables.words(words)?.split_first() {
                    self.variables.0.insert(name.clone(), value.concat());
                }
            }
            ("\\unset", Some(name)) => _ = self.variables.0.remove(name),
            ("\\echo", words) => say(&self.variables.words(words.unwrap_or_default())?.join(" "))?,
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
