//! A `pgsluice query` that stays open, as the peer's session does.

use std::io::{BufRead, BufReader, PipeReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};

use super::lab::Lab;
use super::measure::Run;

pub struct Shell {
    child: Child,
    output: BufReader<PipeReader>,
}

impl Shell {
    /// One thread, and a pool as large as the peer's.
    pub fn start(lab: &Lab) -> Result<Self> {
        Self::on(lab, &lab.twin(), &["-j1"])
    }

    pub fn on(lab: &Lab, source: &Path, options: &[&str]) -> Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = lab.pgsluice(source, "query");
        command.args(["-At", "--timing", "--pool-size=8GB"]).args(options);
        let child =
            command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        Ok(Self { child, output: BufReader::new(reader) })
    }

    /// One statement's output, and its time by the command's own clock.
    pub fn run(&mut self, statement: &str) -> Result<Run> {
        writeln!(self.child.stdin.as_mut().expect("it is piped"), "{statement};")?;
        let mut printed = Vec::new();
        for line in (&mut self.output).lines() {
            let line = line?;
            match line.strip_prefix("Time: ").and_then(|time| time.strip_suffix(" ms")) {
                Some(time) => {
                    return Ok((
                        printed.join("\n"),
                        Duration::from_secs_f64(time.parse::<f64>()? / 1e3),
                    ));
                }
                None => printed.push(line),
            }
        }
        bail!("{statement}: {}", printed.join("\n"))
    }

    /// Planning it first reads the catalogs, which the peer's session has cached too.
    pub fn run_planned(&mut self, statement: &str) -> Result<Run> {
        self.run(&format!("explain {statement}"))?;
        self.run(statement)
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
