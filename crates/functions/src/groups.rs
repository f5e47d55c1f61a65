//! An aggregate's states, for many groups at once.

mod generic;
mod totals;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use pgsluice_base::Result;
use pgsluice_plan::{Aggregate, Evaluator};

use crate::{Batch, Layout};

/// The group of each row. None where there is but one.
pub type Members<'a> = Option<&'a [usize]>;

pub trait Groups: Send + Sync {
    fn result_carrier(&self) -> DataType;

    fn state_carriers(&self) -> Vec<DataType>;

    /// There are so many groups from now on.
    fn resize(&mut self, count: usize);

    fn add(&mut self, batch: Batch<'_>, members: Members<'_>) -> Result<()>;

    fn merge(
        &mut self,
        evaluator: Evaluator<'_>,
        states: &[ArrayRef],
        members: Members<'_>,
    ) -> Result<()>;

    /// Of the first groups, which it forgets.
    fn take_states(&mut self, count: usize) -> Result<Vec<ArrayRef>>;

    /// Likewise.
    fn take_results(&mut self, evaluator: Evaluator<'_>, count: usize) -> Result<ArrayRef>;

    fn size(&self) -> usize;
}

/// With no group yet.
pub fn groups_for(aggregate: &Arc<Aggregate>, layout: &Layout) -> Box<dyn Groups> {
    match totals::Totals::new(aggregate, layout) {
        Some(totals) => Box::new(totals),
        None => Box::new(generic::Generic::new(aggregate, layout)),
    }
}

/// The rows that pass its filter, and these scalars' values in them.
fn inputs<'a>(
    batch: Batch<'_>,
    aggregate: &Aggregate,
    scalars: impl Iterator<Item = &'a pgsluice_plan::Scalar>,
) -> Result<(Option<BooleanBuffer>, Vec<ArrayRef>)> {
    let passing = aggregate.filter.as_ref().map(|filter| batch.passing(filter)).transpose()?;
    let arrays =
        scalars.map(|scalar| batch.any_array(scalar, passing.as_ref())).collect::<Result<_>>()?;
    Ok((passing, arrays))
}

fn take_first<T>(all: &mut Vec<T>, count: usize) -> Vec<T> {
    let rest = all.split_off(count.min(all.len()));
    std::mem::replace(all, rest)
}
