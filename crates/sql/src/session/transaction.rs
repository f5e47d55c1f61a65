//! Transactions and savepoints. The data never changes, so they govern only settings, cursors and `now()`.

use pgsluice_bind::{Statement, TransactionModes};
use pgsluice_datum::Env;

use super::prepared::Text;
use super::{Prepared, Session};
use crate::Failure;
use crate::functions::Values;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transaction {
    None,
    Open,
    Failed,
}

pub(super) struct Level {
    savepoint: Option<String>,
    settings_before: Values,
    /// What was opened at a level has its number. Those of released savepoints pass to the one around them.
    numbers: Vec<u64>,
}

impl Session {
    pub fn transaction(&self) -> Transaction {
        self.transaction
    }

    /// For something that lasts as long as the present transaction or savepoint.
    pub fn level(&mut self) -> u64 {
        self.begin_implicitly();
        self.levels.last().map_or(0, |level| level.numbers[0])
    }

    /// Whether what was opened at that level is still there.
    pub fn has_level(&self, number: u64) -> bool {
        self.levels.iter().any(|level| level.numbers.contains(&number))
    }

    pub(super) fn begin_implicitly(&mut self) {
        if self.levels.is_empty() {
            self.transaction_start = Env::clock();
            self.push_level(None);
        }
    }

    fn push_level(&mut self, savepoint: Option<String>) {
        self.level_count += 1;
        let settings_before = self.context.settings.lock().clone();
        self.levels.push(Level { savepoint, settings_before, numbers: vec![self.level_count] });
    }

    /// Undoes this level and those within it.
    fn roll_back(&mut self, place: usize) -> Option<Level> {
        let level = self.levels.drain(place.min(self.levels.len())..).next()?;
        *self.context.settings.lock() = level.settings_before.clone();
        let mut cursors = std::mem::take(&mut self.cursors);
        cursors.retain(|_, cursor| cursor.level.is_none_or(|level| self.has_level(level)));
        self.cursors = cursors;
        Some(level)
    }

    fn end(&mut self, commits: bool) {
        if commits {
            let mut settings = self.context.settings.lock();
            settings.current = settings.lasting.clone();
            self.levels.clear();
            self.cursors.retain(|_, cursor| cursor.is_held);
            self.cursors.values_mut().for_each(|cursor| cursor.level = None);
        } else {
            self.roll_back(0);
        }
        self.transaction = Transaction::None;
    }

    /// After an error.
    pub fn fail(&mut self) {
        match self.transaction {
            Transaction::None => self.end(false),
            _ => self.transaction = Transaction::Failed,
        }
    }

    /// After a simple query, or at a Sync.
    pub fn end_exchange(&mut self) {
        if self.transaction == Transaction::None {
            self.end(true);
        }
    }

    pub fn check_not_failed(&self, prepared: &Prepared) -> Result<(), Failure> {
        self.check_text(&prepared.text)
    }

    pub(super) fn check_text(&self, text: &Text) -> Result<(), Failure> {
        match text {
            _ if self.transaction != Transaction::Failed => Ok(()),
            Text::Empty => Ok(()),
            Text::Parsed(statement)
                if matches!(
                    **statement,
                    Statement::Commit { .. }
                        | Statement::Rollback { .. }
                        | Statement::RollbackTo(_)
                ) =>
            {
                Ok(())
            }
            _ => Err(Failure::new(
                "25P02",
                "current transaction is aborted, commands ignored until end of transaction block",
            )),
        }
    }

    fn set_modes(&self, modes: &TransactionModes, is_default: bool) -> Result<(), Failure> {
        let names = ["transaction_isolation", "default_transaction_isolation"];
        let mut all = modes.isolation.iter().flat_map(|level| {
            names[..=usize::from(is_default)].iter().map(move |name| (name, level))
        });
        all.try_for_each(|(name, level)| self.context.set(name, level, !is_default).map(drop))
    }

    fn savepoint(&self, name: &str, verb: &str) -> Result<usize, Failure> {
        self.check_in_block(verb)?;
        let place = self.levels.iter().rposition(|level| level.savepoint.as_deref() == Some(name));
        place.ok_or_else(|| {
            Failure::new("3B001", format_args!("savepoint \"{name}\" does not exist"))
        })
    }

    pub(super) fn check_in_block(&self, verb: &str) -> Result<(), Failure> {
        match self.transaction {
            Transaction::None => Err(Failure::new(
                "25P01",
                format_args!("{verb} can only be used in transaction blocks"),
            )),
            _ => Ok(()),
        }
    }

    /// Returns the tag.
    pub(super) fn control(&mut self, statement: &Statement) -> Result<&'static str, Failure> {
        Ok(match statement {
            Statement::Begin { tag, modes } => {
                self.transaction = Transaction::Open;
                self.set_modes(modes, false).map(|()| *tag)?
            }
            Statement::SetTransaction { modes, is_default } => {
                self.set_modes(modes, *is_default).map(|()| "SET")?
            }
            Statement::Commit { chains } | Statement::Rollback { chains } => {
                let commits = matches!(statement, Statement::Commit { .. })
                    && self.transaction != Transaction::Failed;
                chains.then(|| self.check_in_block("AND CHAIN")).transpose()?;
                self.end(commits);
                self.transaction = if *chains { Transaction::Open } else { Transaction::None };
                if commits { "COMMIT" } else { "ROLLBACK" }
            }
            Statement::Savepoint(name) => {
                self.check_in_block("SAVEPOINT")?;
                self.push_level(Some(name.clone()));
                "SAVEPOINT"
            }
            Statement::Release(name) => {
                let place = self.savepoint(name, "RELEASE SAVEPOINT")?;
                let numbers: Vec<_> =
                    self.levels.drain(place..).flat_map(|level| level.numbers).collect();
                self.levels[place - 1].numbers.extend(numbers);
                "RELEASE"
            }
            Statement::RollbackTo(name) => {
                self.roll_back(self.savepoint(name, "ROLLBACK TO SAVEPOINT")?);
                self.push_level(Some(name.clone()));
                self.transaction = Transaction::Open;
                "ROLLBACK"
            }
            _ => return Err(Failure::unsupported("this statement is not supported")),
        })
    }
}
