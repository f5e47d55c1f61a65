//! The shell on a terminal: history and completion around the runner of scripts.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use pgsluice::{Error, Result};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::Runner;
use crate::messages;

const KEYWORDS: &str = "select from where group by having order limit offset distinct join left inner using union between like \
    explain analyze count sum avg min max case when then else end null \\timing \\dt \\connect";

struct Words(BTreeSet<String>);

impl rustyline::completion::Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..position]
            .trim_end_matches(|c: char| c.is_alphanumeric() || "_.\"\\".contains(c))
            .len();
        let typed = line[start..position].to_lowercase();
        Ok((
            start,
            self.0.iter().filter(|word| word.to_lowercase().starts_with(&typed)).cloned().collect(),
        ))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}

pub(super) fn run(runner: &mut Runner) -> Result<()> {
    let no_terminal =
        |error: ReadlineError| Error::invalid(format_args!("cannot use the terminal: {error}"));
    let config = Config::builder().completion_type(CompletionType::List).build();
    let mut editor: Editor<Words, FileHistory> =
        Editor::with_config(config).map_err(no_terminal)?;
    let history = std::env::var_os("HOME")
        .map(|home| PathBuf::from(home).join(".pgsluice_history"))
        .filter(|path| !runner.cluster.contains(path));
    history.iter().for_each(|path| drop(editor.load_history(path)));
    runner.is_interactive = true;
    messages::say("Type \\? for help, \\q to quit.");
    let (mut database, mut entry) = (None, String::new());
    loop {
        let name = runner.client.database().to_owned();
        if database.replace(name.clone()).is_none_or(|before| before != name) {
            let names = runner.client.names().into_iter().map(messages::printable);
            editor.set_helper(Some(Words(
                names.chain(KEYWORDS.split_whitespace().map(String::from)).collect(),
            )));
        }
        let sign = if runner.pending.is_blank() { '=' } else { '-' };
        let text = match editor.readline(&format!("{}{sign}> ", messages::printable(name))) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => {
                (runner.pending, entry) = Default::default();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(no_terminal(error)),
        };
        runner.client.cancel_flag().store(false, Relaxed);
        let flow = text
            .lines()
            .map(|line| runner.line(&format!("{line}\n")))
            .find(|flow| !flow.as_ref().is_ok_and(|flow| flow.is_continue()));
        entry = format!("{entry}\n{text}");
        if runner.pending.is_blank() {
            let _ = editor.add_history_entry(std::mem::take(&mut entry).trim());
            history.iter().for_each(|path| drop(editor.append_history(path)));
        }
        match flow {
            Some(Ok(_)) => return Ok(()),
            Some(Err(error)) => messages::error(&error),
            None => {}
        }
    }
}
