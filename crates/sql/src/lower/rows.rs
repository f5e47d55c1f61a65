//! Steps that make several rows of one: lists of values, sets, and lateral subqueries.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::Result as Executed;
use pgsluice_datum::Datum;
use pgsluice_functions::array_of;
use pgsluice_plan::direct::Zipped;
use pgsluice_plan::{Column, ColumnSet, Evaluator, Rel, Row, Scalar, SetCall, Subquery};

use super::expression::{Site, common_carrier};
use super::pipe::{Stage, batch_of, staged};
use super::{Lowering, Result, Step, schema_of, usual, with_columns_of};

/// A batch of wide rows ends early.
const MAX_BATCH_BYTES: usize = 8 << 20;
/// Longer lists of values are worked out row by row, so that they share their batches.
const MAX_PROJECTIONS: usize = 64;

/// Puts the next row's values in the list, or says that there is none.
type Source =
    Box<dyn FnMut(Evaluator<'_>, &dyn Row, &mut Vec<Datum>) -> pgsluice_base::Result<bool> + Send>;
type Open = dyn Fn(Evaluator<'_>, &dyn Row) -> pgsluice_base::Result<Source> + Send + Sync;

struct Shape {
    site: Site,
    scalars: Vec<Scalar>,
    /// Of the input's columns, and then of each row's values.
    kept: [Vec<usize>; 2],
    schema: SchemaRef,
    open: Box<Open>,
}

struct Multiplier {
    shape: Arc<Shape>,
    input: Option<RecordBatch>,
    row: usize,
    source: Option<Source>,
    /// Batches start small, for whoever wants few rows.
    batch_rows: usize,
    max_rows: usize,
}

impl Stage for Multiplier {
    fn take(&mut self, batch: Option<RecordBatch>) -> Executed<()> {
        (self.input, self.row) = (batch, 0);
        Ok(())
    }

    fn next(&mut self) -> Executed<Option<RecordBatch>> {
        let Some(input) = self.input.as_ref().filter(|input| self.row < input.num_rows()) else {
            return Ok(None);
        };
        let (Shape { site, scalars, kept: [old, new], schema, open }, mut origins) =
            (&*self.shape, Vec::new());
        let made = site.on(input.columns(), input.num_rows(), |batch| {
            let (rows, mut columns) = (batch.rows_for(scalars), vec![Vec::new(); new.len()]);
            let (mut values, mut bytes) = (Vec::new(), 0);
            while self.row < batch.len && origins.len() < self.batch_rows && bytes < MAX_BATCH_BYTES
            {
                site.run.env.check_cancelled()?;
                let mut advance = |row: &dyn Row| match &mut self.source {
                    Some(source) => source(batch.evaluator, row, &mut values),
                    none => {
                        none.insert(open(batch.evaluator, row)?)(batch.evaluator, row, &mut values)
                    }
                };
                if !advance(&rows.get(self.row))? {
                    (self.source, self.row) = (None, self.row + 1);
                    continue;
                }
                origins.push(self.row as u32);
                for (column, place) in columns.iter_mut().zip(new) {
                    bytes += values[*place].size();
                    column.push(std::mem::take(&mut values[*place]));
                }
            }
            let fields = &schema.fields()[old.len()..];
            columns
                .into_iter()
                .zip(fields)
                .map(|(values, field)| array_of(field.data_type(), values.into_iter().map(Ok)))
                .collect::<pgsluice_base::Result<Vec<_>>>()
        })?;
        self.batch_rows = (8 * self.batch_rows).min(self.max_rows);
        let origins = UInt32Array::from(origins);
        let repeated = old
            .iter()
            .map(|place| take(input.column(*place), &origins, None))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        batch_of(schema, [repeated, made].concat(), origins.len()).map(Some)
    }
}

/// Each batch once for each list of expressions.
struct Projector {
    site: Site,
    kept: Vec<usize>,
    rows: Arc<[Vec<Scalar>]>,
    schema: SchemaRef,
    input: Option<RecordBatch>,
    done: usize,
}

impl Stage for Projector {
    fn take(&mut self, batch: Option<RecordBatch>) -> Executed<()> {
        (self.input, self.done) = (batch, 0);
        Ok(())
    }

    fn next(&mut self) -> Executed<Option<RecordBatch>> {
        let (Some(input), Some(values)) = (&self.input, self.rows.get(self.done)) else {
            return Ok(None);
        };
        self.done += 1;
        let fields = &self.schema.fields()[self.kept.len()..];
        let made: Vec<ArrayRef> = self.site.on(input.columns(), input.num_rows(), |batch| {
            values
                .iter()
                .zip(fields)
                .map(|(value, field)| batch.array(value, field.data_type()))
                .collect()
        })?;
        batch_of(
            &self.schema,
            self.kept.iter().map(|place| input.column(*place).clone()).chain(made).collect(),
            input.num_rows(),
        )
        .map(Some)
    }
}

fn widened(
    input: &Step,
    kept: &[usize],
    new: Vec<(&Column, DataType)>,
) -> (Vec<Column>, SchemaRef) {
    let schema = input.exec.schema();
    let all: Vec<_> = kept
        .iter()
        .map(|place| (&input.columns[*place], schema.field(*place).data_type().clone()))
        .chain(new)
        .collect();
    (all.iter().map(|(column, _)| (*column).clone()).collect(), schema_of(all))
}

impl Lowering {
    fn multiplied(
        &self,
        label: String,
        input: &Rel,
        (scalars, may_block): (Vec<Scalar>, bool),
        columns: &[Column],
        needed: &ColumnSet,
        open: Box<Open>,
    ) -> Result<Step> {
        let input = self.rel(input, &with_columns_of(needed, &scalars), None)?;
        let kept = [
            input.places_of(needed),
            (0..columns.len()).filter(|place| needed.contains(&columns[*place].id)).collect(),
        ];
        let (all, schema) = widened(
            &input,
            &kept[0],
            kept[1].iter().map(|place| usual(&columns[*place])).collect(),
        );
        let mut site = Site::new(&self.run, &input.layout, &scalars);
        site.may_block |= may_block;
        let shape = Arc::new(Shape { site, scalars, kept, schema: schema.clone(), open });
        let exec = staged(label, &input, schema, move |task| Multiplier {
            shape: shape.clone(),
            input: None,
            row: 0,
            source: None,
            batch_rows: 16,
            max_rows: task.session_config().batch_size(),
        });
        Ok(Step::new(exec, all))
    }

    pub(super) fn sets(
        &self,
        input: &Rel,
        calls: &[SetCall],
        ordinality: Option<&Column>,
        needed: &ColumnSet,
    ) -> Result<Step> {
        let calls: Vec<_> = calls
            .iter()
            .map(|it| SetCall { call: self.bound(&it.call), column: it.column.clone() })
            .collect();
        let (scalars, columns): (Vec<_>, Vec<_>) =
            calls.iter().map(|it| (it.call.clone(), it.column.clone())).unzip();
        let (label, columns) = (
            format!("ProjectSetExec: {scalars:?}"),
            columns.into_iter().chain(ordinality.cloned()).collect::<Vec<_>>(),
        );
        let open = move |evaluator: Evaluator<'_>, row: &dyn Row| {
            let mut sets = Zipped::new(evaluator, &calls, row)?;
            Ok(Box::new(move |_: Evaluator<'_>, _: &dyn Row, values: &mut Vec<Datum>| {
                sets.advance(values)
            }) as Source)
        };
        self.multiplied(label, input, (scalars, false), &columns, needed, Box::new(open))
    }

    pub(super) fn lateral(
        &self,
        input: &Rel,
        subquery: &Subquery,
        columns: &[Column],
        is_outer: bool,
        needed: &ColumnSet,
    ) -> Result<Step> {
        let columns: Vec<_> =
            columns.iter().filter(|column| needed.contains(&column.id)).cloned().collect();
        let subquery = subquery.with_outputs(columns.iter().map(Column::scalar).collect());
        let arguments: Vec<_> =
            subquery.parameters.iter().map(|it| self.bound(&it.scalar())).collect();
        let (scalars, width) = (arguments.clone(), columns.len());
        let open = move |evaluator: Evaluator<'_>, row: &dyn Row| {
            let (table, mut next) =
                (evaluator.runner.rows(&subquery, &evaluator.values(&arguments, row)?, None)?, 0);
            let source = move |_: Evaluator<'_>, _: &dyn Row, values: &mut Vec<Datum>| {
                next += 1;
                *values =
                    table.rows.get(next - 1).cloned().unwrap_or_else(|| vec![Datum::Null; width]);
                Ok(next <= table.rows.len().max(is_outer.into()))
            };
            Ok(Box::new(source) as Source)
        };
        self.multiplied(
            format!("LateralExec: {scalars:?}"),
            input,
            (scalars, true),
            &columns,
            needed,
            Box::new(open),
        )
    }

    pub(super) fn expansion(
        &self,
        input: &Rel,
        columns: &[Column],
        rows: &[Vec<Scalar>],
        needed: &ColumnSet,
    ) -> Result<Step> {
        let places: Vec<_> =
            (0..columns.len()).filter(|place| needed.contains(&columns[*place].id)).collect();
        let rows: Arc<[Vec<Scalar>]> = rows
            .iter()
            .map(|row| places.iter().map(|place| self.bound(&row[*place])).collect())
            .collect();
        let (label, columns) = (
            format!("ValuesExec: rows={}", rows.len()),
            places.iter().map(|place| columns[*place].clone()).collect::<Vec<_>>(),
        );
        let scalars: Vec<_> =
            rows.iter().flatten().filter(|it| it.as_constant().is_none()).cloned().collect();
        if matches!(input, Rel::One) || rows.len() > MAX_PROJECTIONS {
            let open = move |_: Evaluator<'_>, _: &dyn Row| {
                let (rows, mut next) = (rows.clone(), 0);
                let source =
                    move |evaluator: Evaluator<'_>, row: &dyn Row, values: &mut Vec<Datum>| {
                        next += 1;
                        rows.get(next - 1).map_or(Ok(false), |scalars| {
                            evaluator.values(scalars, row).map(|made| *values = made).map(|()| true)
                        })
                    };
                Ok(Box::new(source) as Source)
            };
            return self.multiplied(
                label,
                input,
                (scalars, false),
                &columns,
                needed,
                Box::new(open),
            );
        }
        let input = self.rel(input, &with_columns_of(needed, &scalars), None)?;
        let carrier = |(index, column)| {
            let values = rows
                .iter()
                .map(|row| -> &Scalar { &row[index] })
                .filter(|it| it.as_constant() != Some(&Datum::Null));
            (
                column,
                values
                    .map(|it| input.layout.carrier_of(it))
                    .reduce(common_carrier)
                    .unwrap_or_else(|| usual(column).1),
            )
        };
        let (kept, site) = (input.places_of(needed), Site::new(&self.run, &input.layout, &scalars));
        let (all, schema) =
            widened(&input, &kept, columns.iter().enumerate().map(carrier).collect());
        let new = move |schema: SchemaRef| Projector {
            site: site.clone(),
            kept: kept.clone(),
            rows: rows.clone(),
            schema,
            input: None,
            done: 0,
        };
        Ok(Step::new(staged(label, &input, schema.clone(), move |_| new(schema.clone())), all))
    }
}
