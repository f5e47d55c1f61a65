//! A statement's rows, as they come, and the time that they may take.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::{StreamExt, TryStreamExt};
use pgsluice_datum::Env;
use pgsluice_format::type_oid;
use pgsluice_io::Interrupt;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::execute::Batches;
use crate::present::{batch_of, present};
use crate::runtime::{RaiseOnDrop, interruptible};
use crate::{Failure, Form, OutputColumn, settings};

/// `statement_timeout`. It raises the statement's flag too, for work that blocks its thread.
pub(crate) struct Timer {
    deadline: Instant,
    has_fired: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl Timer {
    pub(crate) fn start(time: Duration, interrupt: &Interrupt) -> Self {
        let (deadline, has_fired) = (Instant::now() + time, Arc::<AtomicBool>::default());
        let (flag, interrupt) = (has_fired.clone(), interrupt.clone());
        let task = tokio::spawn(async move {
            tokio::time::sleep_until(deadline).await;
            flag.store(true, Relaxed);
            interrupt.raise();
        });
        Self { deadline, has_fired, task }
    }

    pub(crate) async fn limit<T>(
        timer: Option<&Self>,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let Some(timer) = timer else { return work.await };
        match tokio::time::timeout_at(timer.deadline, work).await {
            Ok(result) if !timer.has_fired.load(Relaxed) => result,
            _ => Err(Failure::new("57014", "canceling statement due to statement timeout")),
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Dropping it stops the query.
pub struct ResultStream {
    pub columns: Vec<OutputColumn>,
    pub(crate) env: Env,
    /// In their carriers.
    batches: Batches,
    /// What is left of a batch of which a part was taken.
    rest: Option<RecordBatch>,
    pub(crate) timer: Option<Timer>,
    pub(crate) running: Option<RaiseOnDrop>,
}

impl ResultStream {
    pub(crate) fn new(env: &Env, columns: Vec<OutputColumn>, batches: Batches) -> Self {
        Self { columns, env: env.clone(), batches, rest: None, timer: None, running: None }
    }

    pub(crate) fn text_columns(env: &Env, names: &[&str]) -> Result<Vec<OutputColumn>, Failure> {
        let text = env.ty(type_oid::TEXT)?;
        Ok(names.iter().map(|name| OutputColumn::new(name, &text, -1)).collect())
    }

    pub(crate) fn of_text(
        env: &Env,
        names: &[&str],
        rows: &[Vec<Option<String>>],
    ) -> Result<Self, Failure> {
        let column = |at: usize| {
            Arc::new(rows.iter().map(|row| row[at].as_deref()).collect::<StringArray>()) as ArrayRef
        };
        let batch = batch_of((0..names.len()).map(column).collect(), rows.len());
        Ok(Self::new(
            env,
            Self::text_columns(env, names)?,
            futures::stream::iter([Ok(batch)]).boxed(),
        ))
    }

    /// No more than `max_rows`, in their carriers. There is always a first, though it may have no rows.
    pub(crate) async fn next_carried(
        &mut self,
        max_rows: usize,
    ) -> Result<Option<RecordBatch>, Failure> {
        if self.timer.is_none() && self.running.is_some() {
            self.timer = settings::timeout(&self.env.settings)
                .map(|time| Timer::start(time, self.env.interrupt()));
        }
        let batch = match self.rest.take() {
            Some(rest) => Some(rest),
            None => {
                Timer::limit(
                    self.timer.as_ref(),
                    interruptible(self.env.interrupt(), self.batches.try_next()),
                )
                .await?
            }
        };
        Ok(batch.map(|batch| {
            let taken = batch.num_rows().min(max_rows);
            self.rest = Some(batch.slice(taken, batch.num_rows() - taken))
                .filter(|rest| rest.num_rows() > 0);
            batch.slice(0, taken)
        }))
    }

    /// `form` is asked for each column, by its place.
    pub async fn next(
        &mut self,
        max_rows: usize,
        form: impl Fn(usize) -> Form,
    ) -> Result<Option<RecordBatch>, Failure> {
        Ok(self
            .next_carried(max_rows)
            .await?
            .map(|batch| present(&self.env, &self.columns, form, &batch))
            .transpose()?)
    }

    /// The time until more rows are asked for does not count.
    pub fn pause(&mut self) {
        self.timer = None;
    }
}
