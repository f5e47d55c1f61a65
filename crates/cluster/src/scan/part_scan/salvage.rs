//! Going past damage: each row is tried in full before it is given, so that no consumer can fail on it.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::Tid;
use pgsluice_values::{ValueError, text};

use super::{PartScan, Source};
use crate::scan::decoder::Place;

impl PartScan {
    /// For a reader that would draw wrong conclusions from rows that are left out.
    pub(crate) fn stop_at_damage(&mut self) {
        self.salvages = false;
    }

    #[inline(never)]
    pub(super) fn advance_past_damage(&mut self) -> Result<Option<Tid>> {
        loop {
            let next = self.with_passed_over(Self::step)?;
            match next.and_then(|tid| tid.map(|tid| self.try_row().map(|()| tid)).transpose()) {
                Ok(tid) => return Ok(tid),
                Err(error) => self.leave_out(error)?,
            }
        }
    }

    fn with_passed_over<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let take = |this: &mut Self| match &mut this.source {
            Source::Sequential(scan) => scan.passed_over.replace(Vec::new()).unwrap_or_default(),
            Source::Indexed(_) => Vec::new(),
        };
        take(self);
        let result = work(self);
        take(self).iter().try_for_each(|bad| self.note(bad.error.clone(), bad.consequence()))?;
        Ok(result)
    }

    fn leave_out(&self, error: Error) -> Result<()> {
        let is_row = error.place().offset.is_some();
        self.note(error, if is_row { "the row is left out" } else { "the page is left out" })
    }

    fn note(&self, error: Error, consequence: &'static str) -> Result<()> {
        let ledger = self.part.storage.ledger.as_ref().expect("the scan salvages");
        ledger.note(error, Some((&self.part.relation).into()), consequence)
    }

    /// Makes each value null that cannot be fetched, or is not one of its type.
    fn try_row(&mut self) -> Result<()> {
        self.decoder.lost = Some(Vec::new());
        let (mut written, mut lost) = (std::mem::take(&mut self.trial_text), Vec::new());
        let row = self.decode(true, |error, _| error)?;
        for (index, column) in row.projection.columns.iter().enumerate() {
            let write =
                |bytes| text::write(column.ty(), bytes, row.projection.encoding, &mut written);
            if let Some(Err(cause @ ValueError::Malformed(_))) = row.stored(index).map(write) {
                lost.push((row.decoder.outputs[index], Error::damaged(cause)));
            }
            written.clear();
        }
        self.trial_text = written;
        for (step, error) in self.decoder.lost.take().into_iter().flatten().chain(lost) {
            self.decoder.places[step] = Place::Null;
            let index = self
                .decoder
                .outputs
                .iter()
                .position(|output| *output == step)
                .expect("it was wanted");
            let error = error.in_column(self.projection.columns[index].identifier());
            self.note(self.part.file.locate(self.tid, error), "the value is null")?;
        }
        Ok(())
    }
}
