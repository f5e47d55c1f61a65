//! Any aggregate, a row at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use pgsluice_base::Result;
use pgsluice_plan::{Accumulator, Aggregate, Evaluator, Method};

use super::{Groups, Members, inputs, take_first};
use crate::{Batch, Layout, Reader, Strings, array_of, carrier};

pub(super) struct Generic {
    aggregate: Arc<Aggregate>,
    result: DataType,
    states: Vec<Accumulator>,
    bytes: usize,
}

impl Generic {
    pub(super) fn new(aggregate: &Arc<Aggregate>, layout: &Layout) -> Self {
        let result = match aggregate.method {
            Method::First | Method::Extreme(_) => layout.carrier_of(&aggregate.args[0]),
            _ => carrier(&aggregate.ty, -1),
        };
        Self { aggregate: aggregate.clone(), result, states: Vec::new(), bytes: 0 }
    }

    fn change(
        &mut self,
        group: usize,
        change: impl FnOnce(&mut Accumulator, &Aggregate) -> Result<()>,
    ) -> Result<()> {
        let state = &mut self.states[group];
        self.bytes -= state.size();
        let result = change(state, &self.aggregate);
        self.bytes += state.size();
        result
    }

    fn take(&mut self, count: usize) -> Vec<Accumulator> {
        let taken = take_first(&mut self.states, count);
        self.bytes -= taken.iter().map(Accumulator::size).sum::<usize>();
        taken
    }
}

impl Groups for Generic {
    fn result_carrier(&self) -> DataType {
        self.result.clone()
    }

    fn state_carriers(&self) -> Vec<DataType> {
        vec![DataType::Binary]
    }

    fn resize(&mut self, count: usize) {
        let fresh = Accumulator::new(&self.aggregate);
        self.bytes += fresh.size() * (count - self.states.len());
        self.states.resize(count, fresh);
    }

    fn add(&mut self, batch: Batch<'_>, members: Members<'_>) -> Result<()> {
        let (passing, arrays) = inputs(batch, &self.aggregate, self.aggregate.inputs())?;
        let (readers, mut values) =
            (arrays.iter().map(|it| Reader::new(it)).collect::<Vec<_>>(), Vec::new());
        for row in (0..batch.len).filter(|row| passing.as_ref().is_none_or(|it| it.value(*row))) {
            let group = members.map_or(0, |members| members[row]);
            if !self.states[group].is_final(&self.aggregate) {
                values.clear();
                values.extend(readers.iter().map(|reader| reader.get(row)));
                self.change(group, |state, aggregate| {
                    state.add(batch.evaluator, aggregate, &values)
                })?;
            }
        }
        Ok(())
    }

    fn merge(
        &mut self,
        evaluator: Evaluator<'_>,
        states: &[ArrayRef],
        members: Members<'_>,
    ) -> Result<()> {
        let saved = states[0].as_binary::<i32>();
        (0..saved.len()).try_for_each(|row| {
            self.change(members.map_or(0, |members| members[row]), |state, aggregate| {
                state.merge(evaluator, aggregate, saved.value(row))
            })
        })
    }

    fn take_states(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        let mut saved = Strings::default();
        for state in self.take(count) {
            saved.push(false, |out| {
                state.save(out);
                Ok(())
            })?;
        }
        Ok(vec![saved.finish(&DataType::Binary)?])
    }

    fn take_results(&mut self, evaluator: Evaluator<'_>, count: usize) -> Result<ArrayRef> {
        let states = self.take(count);
        array_of(
            &self.result,
            states.into_iter().map(|state| state.finish(evaluator, &self.aggregate)),
        )
    }

    fn size(&self) -> usize {
        self.bytes + (self.states.capacity() - self.states.len()) * size_of::<Accumulator>()
    }
}
