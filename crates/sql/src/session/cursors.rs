//! `DECLARE`, `FETCH`, `MOVE` and `CLOSE`. A cursor goes forward only.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, new_empty_array};
use futures::StreamExt;
use pgsluice_bind::Direction;
use pgsluice_datum::{Datum, Env};
use pgsluice_functions::carrier;

use super::{Outcome, Session};
use crate::present::batch_of;
use crate::{Failure, OutputColumn, ResultStream};

const MAX_CURSORS: usize = 100;

pub(super) struct Cursor {
    pub(super) columns: Vec<OutputColumn>,
    /// None once it has given its last row.
    rows: Option<ResultStream>,
    source: Arc<str>,
    declared: i64,
    /// Rows given so far.
    position: i64,
    is_binary: bool,
    pub(super) is_held: bool,
    /// None once it has outlived its transaction.
    pub(super) level: Option<u64>,
}

fn no_cursor(name: &str) -> Failure {
    Failure::new("34000", format_args!("cursor \"{name}\" does not exist"))
}

impl Cursor {
    async fn take(
        &mut self,
        count: i64,
        mut keep: impl FnMut(RecordBatch),
    ) -> Result<i64, Failure> {
        let mut taken = 0;
        while let Some(rows) = self.rows.as_mut().filter(|_| taken < count) {
            match rows.next_carried((count - taken) as usize).await? {
                Some(batch) => {
                    taken += batch.num_rows() as i64;
                    keep(batch);
                }
                None => self.rows = None,
            }
        }
        self.rows.iter_mut().for_each(ResultStream::pause);
        self.position += taken;
        Ok(taken)
    }
}

impl Session {
    pub(super) fn check_new_cursor(&self, name: &str, is_held: bool) -> Result<(), Failure> {
        if self.cursors.contains_key(name) {
            return Err(Failure::new("42P03", format_args!("cursor \"{name}\" already exists")));
        } else if self.cursors.len() >= MAX_CURSORS {
            return Err(Failure::new(
                "54000",
                format_args!("a connection may have {MAX_CURSORS} cursors"),
            ));
        }
        if is_held { Ok(()) } else { self.check_in_block("DECLARE CURSOR") }
    }

    pub(super) fn declare(
        &mut self,
        name: &str,
        rows: ResultStream,
        source: &Arc<str>,
        is_binary: bool,
        is_held: bool,
    ) {
        let cursor = Cursor {
            columns: rows.columns.clone(),
            rows: Some(rows),
            source: source.clone(),
            declared: Env::clock(),
            position: 0,
            is_binary,
            is_held,
            level: Some(self.level()),
        };
        self.cursors.insert(name.to_owned(), cursor);
    }

    pub fn cursor_columns(&self, name: &str) -> Option<&[OutputColumn]> {
        self.cursors.get(name).map(|cursor| &cursor.columns[..])
    }

    /// For `pg_cursors`.
    pub(super) fn list_cursors(&self) {
        let row = |(name, it): (&String, &Cursor)| {
            let flags = [it.is_held, it.is_binary, false].map(Datum::Bool);
            [Datum::text(name), Datum::text(&*it.source)]
                .into_iter()
                .chain(flags)
                .chain([Datum::Int(it.declared)])
                .collect()
        };
        *self.context.cursors.lock() = self.cursors.iter().map(row).collect();
    }

    pub(super) fn close_cursor(&mut self, name: Option<&str>) -> Result<&'static str, Failure> {
        match name {
            Some(name) => {
                self.cursors.remove(name).map(|_| "CLOSE CURSOR").ok_or_else(|| no_cursor(name))
            }
            None => {
                self.cursors.clear();
                Ok("CLOSE CURSOR ALL")
            }
        }
    }

    pub(super) async fn fetch(
        &mut self,
        env: &Env,
        name: &str,
        direction: Direction,
        is_move: bool,
    ) -> Result<Outcome, Failure> {
        // One that fails, or is cancelled, is gone.
        let mut cursor = self.cursors.remove(name).ok_or_else(|| no_cursor(name))?;
        let (skipped, count) = match direction {
            Direction::Forward(count @ 1..) => (0, count),
            Direction::Backward(count @ ..0) => (0, count.saturating_neg()),
            Direction::Relative(distance @ 1..) => (distance - 1, 1),
            Direction::Absolute(row) if row > cursor.position => (row - cursor.position - 1, 1),
            Direction::Forward(0) | Direction::Backward(0..) | Direction::Absolute(0)
                if cursor.position == 0 =>
            {
                (0, 0)
            }
            _ => {
                self.cursors.insert(name.to_owned(), cursor);
                return Err(Failure::new("55000", "cursor can only scan forward")
                    .with_hint("close it, and declare it again"));
            }
        };
        cursor.take(skipped, drop).await?;
        let (columns, is_binary) = (cursor.columns.clone(), cursor.is_binary);
        let none =
            batch_of(columns.iter().map(|it| new_empty_array(&carrier(&it.ty, -1))).collect(), 0);
        let mut batches = vec![Ok(none)];
        let outcome = match cursor.rows.take_if(|_| count == i64::MAX && !is_move) {
            Some(rest) => {
                cursor.position = i64::MAX / 2;
                let step = async |mut rows: ResultStream| {
                    Ok(rows.next_carried(usize::MAX).await?.map(|batch| (batch, rows)))
                };
                let all = futures::stream::iter(batches)
                    .chain(futures::stream::try_unfold(rest, step))
                    .boxed();
                Outcome::Rows {
                    rows: ResultStream::new(env, columns, all),
                    tag: "FETCH",
                    is_binary,
                }
            }
            None if is_move => Outcome::Done(format!("MOVE {}", cursor.take(count, drop).await?)),
            None => {
                cursor.take(count, |batch| batches.push(Ok(batch))).await?;
                Outcome::Rows {
                    rows: ResultStream::new(env, columns, futures::stream::iter(batches).boxed()),
                    tag: "FETCH",
                    is_binary,
                }
            }
        };
        self.cursors.insert(name.to_owned(), cursor);
        Ok(outcome)
    }
}
