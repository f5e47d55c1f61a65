//! A connection that stays open, for transactions that overlap and for timing.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

const END_MARK: &str = "@@end ";

pub struct Session {
    psql: Child,
    output: BufReader<ChildStdout>,
}

impl Session {
    pub fn new(mut psql: Command) -> Self {
        let psql = psql
            .args(["-v", "ON_ERROR_STOP=0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut psql = psql.spawn().expect("psql starts");
        Self { output: BufReader::new(psql.stdout.take().expect("it is piped")), psql }
    }

    /// Runs one statement, and returns what it printed or the server's error.
    pub fn try_run(&mut self, statement: &str) -> Result<String, String> {
        let input = self.psql.stdin.as_mut().expect("it is piped");
        let line = format!("{statement};\n\\echo {END_MARK}:ERROR :LAST_ERROR_MESSAGE\n");
        input.write_all(line.as_bytes()).map_err(|error| error.to_string())?;
        let mut printed = Vec::new();
        for line in (&mut self.output).lines().map_while(Result::ok) {
            match line.strip_prefix(END_MARK).map(|verdict| verdict.strip_prefix("true ")) {
                None => printed.push(line),
                Some(None) => return Ok(printed.join("\n")),
                Some(Some(error)) => return Err(error.to_owned()),
            }
        }
        Err("the connection was lost".into())
    }

    pub fn run(&mut self, statement: &str) -> String {
        self.try_run(statement).unwrap_or_else(|error| panic!("{statement}: {error}"))
    }

    /// The statement's output, and its time by psql's own clock.
    pub fn timed(&mut self, statement: &str) -> (String, Duration) {
        self.run("select\n\\timing on\n");
        let printed = self.run(statement);
        self.run("select\n\\timing off\n");
        let (output, time) = printed.rsplit_once("Time: ").expect("psql prints the time");
        let milliseconds: f64 =
            time.split(' ').next().and_then(|number| number.parse().ok()).expect("it is a number");
        (output.trim_end().to_owned(), Duration::from_secs_f64(milliseconds / 1e3))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.psql.kill();
        let _ = self.psql.wait();
    }
}
