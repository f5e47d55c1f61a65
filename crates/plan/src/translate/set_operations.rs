//! `UNION`, `INTERSECT` and `EXCEPT`. The last two count each row's copies on both sides.

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_datum::{Body, Datum, Rows};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{EntrySource, Query, SetOperand, SetOperationStmt, SetOperator, with_stack};

use super::{Entry, Translator, malformed, numbered};
use crate::{Aggregate, Column, Kind, Method, Plan, Rel, Scalar, SetCall};

impl<'a> Translator<'a> {
    /// The query's targets name the columns of its leftmost operand, and mean those of the result.
    pub(super) fn set_operation_as_entry(
        &mut self,
        query: &'a Query,
        operation: &'a SetOperand,
    ) -> Result<Rel> {
        let Plan { rel, outputs } = self.operand(query, operation, &[])?;
        let mut leftmost = operation;
        let entry = loop {
            match leftmost {
                SetOperand::Operation(operation) => leftmost = &operation.left,
                SetOperand::Leaf(leaf) => break leaf.entry,
            }
        };
        self.level(0)?.entries[entry - 1] = Some(Entry { columns: outputs, ..Entry::default() });
        Ok(rel)
    }

    pub(super) fn operand(
        &mut self,
        query: &'a Query,
        operand: &'a SetOperand,
        types: &[Oid],
    ) -> Result<Plan> {
        let mut plan = match operand {
            SetOperand::Operation(operation) => {
                with_stack(|| self.set_operation(query, operation))?
            }
            SetOperand::Leaf(leaf) => match &numbered(&query.range_table, leaf.entry)?.source {
                EntrySource::Subquery(query) => self.query(query)?,
                _ => return Err(malformed("an operand is no query")),
            },
        };
        for (output, ty) in plan.outputs.iter_mut().zip(types) {
            *output = self.cast(output.clone(), &self.ty(*ty)?, -1)?;
        }
        Ok(plan)
    }

    fn set_operation(&mut self, query: &'a Query, operation: &'a SetOperationStmt) -> Result<Plan> {
        let mut sides = [
            self.operand(query, &operation.left, &operation.types)?,
            self.operand(query, &operation.right, &operation.types)?,
        ];
        let mut columns = Vec::new();
        for (index, (ty, modifier)) in operation.types.iter().zip(&operation.modifiers).enumerate()
        {
            let values = sides
                .iter()
                .map(|side| numbered(&side.outputs, index + 1).cloned())
                .collect::<Result<Vec<_>>>()?;
            let name = values[0].as_column().map_or("column", |it| &it.name).to_owned();
            let either = Scalar::new(Kind::Coalesce, self.ty(*ty)?, values);
            columns.push(Column::new(&name, either.ty.clone(), *modifier, either.collation));
        }
        let outputs: Vec<_> = columns.iter().map(Column::scalar).collect();
        let mut keys: Vec<_> =
            columns.iter().map(|column| (column.clone(), column.scalar())).collect();
        // With no keys a grouping would give a row for no rows.
        keys.extend(
            columns
                .is_empty()
                .then(|| (Column::plain("key", self.boolean.clone()), self.truth(true))),
        );
        if operation.operator == SetOperator::Union {
            let rel =
                Rel::Union { inputs: sides.into_iter().flat_map(flattened).collect(), columns };
            return Ok(Plan {
                rel: if operation.is_all {
                    rel
                } else {
                    Rel::Aggregate { input: rel.into(), keys, aggregates: Vec::new() }
                },
                outputs,
            });
        }
        let (is_left, count) =
            (Column::plain("is_left", self.boolean.clone()), self.env.ty(type_oid::INT8)?);
        sides
            .iter_mut()
            .zip([true, false])
            .for_each(|(side, is_left)| side.outputs.push(self.truth(is_left)));
        let counter = |filter: Scalar| {
            (
                Column::plain("count", count.clone()),
                Aggregate {
                    filter: Some(filter),
                    ..Aggregate::simple(Method::Count, count.clone(), Vec::new())
                },
            )
        };
        let aggregates = vec![counter(is_left.scalar()), counter(is_left.scalar().negated())];
        let counts: Vec<_> = aggregates.iter().map(|(column, _)| column.scalar()).collect();
        columns.push(is_left);
        let (intersects, is_all) = (operation.operator == SetOperator::Intersect, operation.is_all);
        let copies = Body::Set(Arc::new(move |_, counts| {
            let [left, right] = [counts[0].int()?, counts[1].int()?]
                .map(|count| if is_all { count } else { count.min(1) });
            let copies = if intersects { left.min(right) } else { left - right };
            Ok(Box::new((0..copies).map(|copy| Ok(Datum::Int(copy)))) as Rows)
        }));
        let call = Scalar::new(
            Kind::Call(self.callee("copies", copies, &counts, &count)?.into()),
            count.clone(),
            counts,
        );
        let counted = Rel::Aggregate {
            input: Rel::Union { inputs: sides.into(), columns }.into(),
            keys,
            aggregates,
        };
        let calls = vec![SetCall { call, column: Column::plain("copy", count) }];
        Ok(Plan { rel: Rel::Unnest { input: counted.into(), calls, ordinality: None }, outputs })
    }
}

/// A long chain of `UNION ALL` becomes one step.
fn flattened(side: Plan) -> Vec<Plan> {
    match side.rel {
        Rel::Union { inputs, columns }
            if side.outputs.iter().cloned().eq(columns.iter().map(Column::scalar)) =>
        {
            inputs
        }
        _ => vec![side],
    }
}
