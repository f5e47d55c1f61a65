//! `count(DISTINCT x)` and its like as two groupings, both of which can spill.

use pgsluice_base::Result;
use pgsluice_datum::Datum;
use pgsluice_format::type_oid;

use super::Optimizer;
use crate::{Aggregate, Column, Kind, Method, Rel, Scalar};

/// These pass over nulls, and do not mind the order of their rows.
pub(super) fn is_simply_distinct(aggregate: &Aggregate) -> bool {
    aggregate.is_distinct && ["count", "sum", "avg"].contains(&aggregate.name.as_str())
}

impl Optimizer<'_> {
    /// Each row is repeated for each distinct argument, and once more for the other aggregates.
    pub(super) fn in_two_groupings(
        &self,
        input: Rel,
        keys: Vec<(Column, Scalar)>,
        aggregates: Vec<(Column, Aggregate)>,
    ) -> Result<Rel> {
        let (distinct, others) =
            aggregates.into_iter().partition::<Vec<_>, _>(|(_, it)| is_simply_distinct(it));
        let null = |like: &Scalar| like.replaced(Kind::Const(Datum::Null), Vec::new());
        let (mut values, mut outer) = (Vec::<(Column, Scalar)>::new(), Vec::new());
        for (column, mut aggregate) in distinct {
            let arg = &aggregate.args[0];
            let value = aggregate.filter.take().map_or(arg.clone(), |filter| {
                arg.replaced(Kind::Case, vec![filter, arg.clone(), null(arg)])
            });
            let place = values.iter().position(|(_, known)| *known == value).unwrap_or_else(|| {
                values.push((Column::like("distinct", &value), value));
                values.len() - 1
            });
            outer.push((
                column,
                Aggregate {
                    args: vec![values[place].0.scalar()],
                    order: Vec::new(),
                    is_distinct: false,
                    ..aggregate
                },
            ));
        }
        let (mut inner, mut results) = (Vec::new(), Vec::new());
        if !others.is_empty() {
            let is_whole =
                Scalar::constant(Datum::Bool(true), self.evaluator.env.ty(type_oid::BOOL)?);
            let [marker, has_rows] = [(); 2].map(|()| Column::like("is_whole", &is_whole));
            outer.push((
                has_rows.clone(),
                Aggregate::simple(Method::First, marker.ty.clone(), vec![marker.scalar()]),
            ));
            for (column, mut aggregate) in others {
                aggregate.filter = Some(Scalar::logical(
                    Kind::And,
                    [marker.scalar()].into_iter().chain(aggregate.filter).collect(),
                ));
                let [early, late] = [(); 2].map(|()| Column::like(&column.name, &column.scalar()));
                let of_nothing = late.scalar().replaced(
                    Kind::Const(if keys.is_empty() {
                        aggregate.of_nothing(self.evaluator)?
                    } else {
                        Datum::Null
                    }),
                    Vec::new(),
                );
                let first =
                    Aggregate::simple(Method::First, column.ty.clone(), vec![early.scalar()]);
                outer.push((late.clone(), Aggregate { filter: Some(marker.scalar()), ..first }));
                inner.push((early, aggregate));
                results.push((
                    column,
                    late.scalar()
                        .replaced(Kind::Case, vec![has_rows.scalar(), late.scalar(), of_nothing]),
                ));
            }
            values.push((marker, is_whole));
        }
        let columns: Vec<_> = values.iter().map(|(column, _)| column.clone()).collect();
        let row = |own: &Column| {
            values
                .iter()
                .map(|(column, value)| if column == own { value.clone() } else { null(value) })
                .collect()
        };
        let repeated = match columns.len() {
            1 => input.extended(values),
            _ => Rel::Expand {
                input: input.into(),
                rows: columns.iter().map(row).collect(),
                columns: columns.clone(),
            },
        };
        let as_it_is = |column: &Column| (column.clone(), column.scalar());
        let outer_keys = keys.iter().map(|(column, _)| as_it_is(column)).collect();
        let once = Rel::Aggregate {
            input: repeated.into(),
            keys: keys.into_iter().chain(columns.iter().map(as_it_is)).collect(),
            aggregates: inner,
        };
        Ok(Rel::Aggregate { input: once.into(), keys: outer_keys, aggregates: outer }
            .extended(results))
    }
}
