//! Statements out of text that comes piece by piece.

use pgsluice_bind::Splitter;

use super::{Command, Kind};

/// Takes a script line by line, in time that grows with its length alone, and gives its statements.
#[derive(Default)]
pub struct Script(Splitter);

impl Script {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds whole lines, with their ends.
    pub fn push(&mut self, lines: &str) {
        self.0.push(lines);
    }

    /// The next statement that a semicolon has ended.
    pub fn next_command(&mut self) -> Option<Command> {
        self.0.next_statement().map(|(text, line)| Command(Kind::Sql { text, line }))
    }

    /// What is left at the end of the script, if that is a statement.
    pub fn finish(&mut self) -> Option<Command> {
        self.0.finish().map(|(text, line)| Command(Kind::Sql { text, line }))
    }

    /// Whether no statement is begun.
    pub fn is_blank(&self) -> bool {
        self.0.is_blank()
    }
}

impl std::fmt::Debug for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Script").finish_non_exhaustive()
    }
}
