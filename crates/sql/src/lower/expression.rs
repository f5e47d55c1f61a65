//! Our expressions, and their keys, as DataFusion's.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Schema};
use datafusion::common::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;
use pgsluice_datum::Purpose;
use pgsluice_format::Oid;
use pgsluice_functions::{Batch, Key, Layout};
use pgsluice_plan::Scalar;

use super::{Expr, Lowering, Step};
use crate::error::external;
use crate::execute::Run;

/// What it takes to evaluate expressions on an operator's batches.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) run: Arc<Run>,
    pub(super) layout: Arc<Layout>,
    /// They may run subqueries or wait, and so must not hold up other tasks.
    pub(super) may_block: bool,
}

impl Site {
    pub(super) fn new<'a>(
        run: &Arc<Run>,
        layout: &Arc<Layout>,
        scalars: impl IntoIterator<Item = &'a Scalar>,
    ) -> Self {
        let may_block = scalars.into_iter().any(|it| it.has_subquery || it.is_volatile);
        Self { run: run.clone(), layout: layout.clone(), may_block }
    }

    pub(super) fn on<T>(
        &self,
        columns: &[ArrayRef],
        len: usize,
        work: impl FnOnce(Batch<'_>) -> pgsluice_base::Result<T>,
    ) -> Result<T> {
        let work = || {
            self.run.with_evaluator(|evaluator| {
                work(Batch { evaluator, layout: &self.layout, columns, len })
            })
        };
        self.run
            .env
            .check_cancelled()
            .and_then(|()| if self.may_block { tokio::task::block_in_place(work) } else { work() })
            .map_err(external)
    }
}

struct Evaluated {
    site: Site,
    scalar: Scalar,
    carrier: DataType,
    key: Key,
}

/// One that holds the values of both.
pub(super) fn common_carrier(a: DataType, b: DataType) -> DataType {
    match (&a, &b) {
        (DataType::Decimal128(x, scale), DataType::Decimal128(y, other)) if scale == other => {
            DataType::Decimal128(*x.max(y).min(&DECIMAL128_MAX_PRECISION), *scale)
        }
        _ if a == b => a,
        _ => DataType::Binary,
    }
}

impl Lowering {
    pub(super) fn expr(&self, input: &Step, scalar: Scalar) -> Expr {
        let carrier = input.layout.carrier_of(&scalar);
        self.expr_as(input, scalar, carrier)
    }

    pub(super) fn expr_as(&self, input: &Step, scalar: Scalar, carrier: DataType) -> Expr {
        self.key_expr(input, scalar, carrier, Key::Itself)
    }

    pub(super) fn key_for(
        &self,
        input: &Step,
        scalar: &Scalar,
        collation: Oid,
        purpose: Purpose,
    ) -> Key {
        Key::new(&self.run.env, &scalar.ty, &input.layout.carrier_of(scalar), collation, purpose)
    }

    pub(super) fn key_expr(
        &self,
        input: &Step,
        scalar: Scalar,
        carrier: DataType,
        key: Key,
    ) -> Expr {
        let place = scalar.as_column().and_then(|column| input.layout.place_of(column.id));
        match place.filter(|_| key == Key::Itself && input.layout.carrier_of(&scalar) == carrier) {
            Some(place) => input.at(place),
            None => self.over_layout(&input.layout, scalar, carrier, key),
        }
    }

    pub(super) fn over_layout(
        &self,
        layout: &Arc<Layout>,
        scalar: Scalar,
        carrier: DataType,
        key: Key,
    ) -> Expr {
        Arc::new(Evaluated { site: Site::new(&self.run, layout, [&scalar]), scalar, carrier, key })
    }
}

impl PhysicalExpr for Evaluated {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(self.key.carrier(&self.carrier))
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let work = |batch: Batch<'_>| {
            self.key.of(batch.evaluator.env, &batch.array(&self.scalar, &self.carrier)?)
        };
        self.site.on(batch.columns(), batch.num_rows(), work).map(ColumnarValue::Array)
    }

    fn children(&self) -> Vec<&Expr> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Expr>) -> Result<Expr> {
        Ok(self)
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }

    /// With no children, it would be taken for a constant.
    fn is_volatile_node(&self) -> bool {
        true
    }
}

impl fmt::Display for Evaluated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.key == Key::Itself { self.scalar.fmt(f) } else { write!(f, "key({})", self.scalar) }
    }
}

impl fmt::Debug for Evaluated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Evaluated {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Evaluated {}

impl Hash for Evaluated {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
