//! Calls of aggregates and window functions.

use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_catalog::records::{self, Function};
use pgsluice_datum::{Body, Datum, PG_CATALOG, SortOrder, Strategy, Ty};
use pgsluice_format::Oid;
use pgsluice_tree::{Aggref, SortGroupClause, WindowClause, WindowFunc, frame};

use super::{Translator, malformed, unsupported};
use crate::aggregate::Fold;
use crate::window::{Offset, Special, Window, WindowCall};
use crate::{Aggregate, Column, Kind, Method, Scalar, SortKey};

#[rustfmt::skip]
const SPECIAL: [(&str, Special); 11] = [
    ("row_number", Special::RowNumber), ("rank", Special::Rank), ("dense_rank", Special::DenseRank),
    ("percent_rank", Special::PercentRank), ("cume_dist", Special::CumeDist), ("ntile", Special::Ntile),
    ("lag", Special::Lag), ("lead", Special::Lead), ("first_value", Special::FirstValue),
    ("last_value", Special::LastValue), ("nth_value", Special::NthValue),
];

fn column_for(name: &str, ty: &Ty, args: &[Scalar]) -> Column {
    Column::like(name, &Scalar::new(Kind::Relabel, ty.clone(), args.to_vec()))
}

impl<'a> Translator<'a> {
    pub(super) fn aggregate_expr(&mut self, expr: &'a Aggref) -> Result<Scalar> {
        let (direct, values) =
            (self.exprs(&expr.direct_args)?, self.exprs(expr.args.iter().map(|it| &it.expr))?);
        let key = |clause: &SortGroupClause| {
            let found =
                expr.args.iter().zip(&values).find(|(target, _)| target.label == clause.label);
            self.sort_key(
                clause,
                found.ok_or_else(|| malformed("it sorts by something that it lacks"))?.1.clone(),
            )
        };
        let order = if expr.distinct.is_empty() { &expr.order } else { &expr.distinct }
            .iter()
            .map(key)
            .collect::<Result<_>>()?;
        let args = expr
            .args
            .iter()
            .zip(&values)
            .filter(|(target, _)| !target.is_junk)
            .map(|(_, value)| value.clone())
            .collect();
        let filter = expr.filter.as_ref().map(|it| self.expr(it)).transpose()?;
        let function = self.env.definitions.function(expr.function)?;
        let aggregate =
            self.aggregate(&function, direct, args, self.ty(expr.ty)?, expr.is_variadic)?;
        let aggregate =
            Aggregate { filter, order, is_distinct: !expr.distinct.is_empty(), ..aggregate };
        let known = &mut self.level(expr.levels_up)?.aggregates;
        let is_same = |other: &Aggregate| {
            !aggregate.name.is_empty()
                && (&other.name, &other.order, other.is_distinct, other.args.len())
                    == (
                        &aggregate.name,
                        &aggregate.order,
                        aggregate.is_distinct,
                        aggregate.args.len(),
                    )
                && other.scalars().eq(aggregate.scalars())
        };
        // Only the last few, so that the search stays linear.
        if let Some((column, _)) = known.iter().rev().take(32).find(|(_, other)| is_same(other)) {
            return Ok(column.scalar());
        }
        let column = column_for(&function.proname, &aggregate.ty, &aggregate.args);
        let is_explicit = column.collation != Oid(0)
            && aggregate.args.iter().any(|arg| arg.is_collation_explicit);
        known.push((column.clone(), aggregate));
        Ok(column.scalar().changed(|node| node.is_collation_explicit = is_explicit))
    }

    fn aggregate(
        &mut self,
        function: &Function,
        direct: Vec<Scalar>,
        args: Vec<Scalar>,
        ty: Ty,
        is_variadic: bool,
    ) -> Result<Aggregate> {
        let name = if function.pronamespace == PG_CATALOG {
            function.proname.clone()
        } else {
            String::new()
        };
        let all = [&direct[..], &args].concat();
        let whole = |this: &Self, body: Body| {
            let mut callee = this.callee(&function.proname, body, &all, &ty)?;
            callee.site.is_variadic = is_variadic;
            Ok::<_, pgsluice_base::Error>(Method::Whole(callee.into()))
        };
        let method = match self.env.body_of(function)? {
            _ if name == "count" => Method::Count,
            _ if name == "any_value" => Method::First,
            Some(body) => whole(self, body)?,
            None => {
                match self.env.definitions.records::<records::Aggregate>()?.find(function.oid) {
                    Some(row) if row.aggkind == b'n' => self.fold(function, row, &args, &ty)?,
                    _ => {
                        let error = self.no_kernel(function)?;
                        whole(self, Body::Aggregate(Arc::new(move |_, _| Err(error.clone()))))?
                    }
                }
            }
        };
        Ok(Aggregate { name, direct, ..Aggregate::simple(method, ty, args) })
    }

    fn fold(
        &mut self,
        function: &Function,
        row: &records::Aggregate,
        args: &[Scalar],
        ty: &Ty,
    ) -> Result<Method> {
        let definitions = self.env.definitions.clone();
        if let ([arg], true) =
            (args, row.aggsortop != Oid(0) && ["min", "max"].contains(&function.proname.as_str()))
            && let Some(comparison) = definitions.comparison(row.aggsortop)?
        {
            let is_descending = comparison.strategy == Strategy::Greater;
            return Ok(Method::Extreme(SortOrder {
                is_descending,
                has_nulls_first: false,
                collation: arg.collation,
            }));
        }
        let state_type = self.resolved(row.aggtranstype, function, args)?;
        let state = column_for("state", &state_type, args);
        let slots: Vec<_> = [state.clone()]
            .into_iter()
            .chain(args.iter().map(|arg| Column::like("value", arg)))
            .collect();
        let step = self.function_call(
            row.aggtransfn,
            slots.iter().map(Column::scalar).collect(),
            state_type.clone(),
            false,
        )?;
        let is_strict = |function: Oid| definitions.function(function).map(|it| it.proisstrict);
        let mut combine = None;
        if row.aggcombinefn != Oid(0)
            && self.env.body_of(&*definitions.function(row.aggcombinefn)?)?.is_some()
        {
            let pair = [state.clone(), Column::like("other", &state.scalar())];
            let call = self.function_call(
                row.aggcombinefn,
                pair.iter().map(Column::scalar).collect(),
                state_type.clone(),
                false,
            )?;
            combine = Some((pair, call, is_strict(row.aggcombinefn)?));
        }
        let extra = args
            .iter()
            .filter(|_| row.aggfinalextra)
            .map(|arg| arg.replaced(Kind::Const(Datum::Null), Vec::new()));
        let end = match row.aggfinalfn {
            Oid(0) => state.scalar(),
            end => self.function_call(
                end,
                [state.scalar()].into_iter().chain(extra).collect(),
                ty.clone(),
                false,
            )?,
        };
        let start = row
            .agginitval
            .as_ref()
            .map_or(Ok(Datum::Null), |text| self.env.input(&state_type, text, -1))?;
        Ok(Method::Fold(Arc::new(Fold {
            slots,
            start,
            step,
            is_strict: is_strict(row.aggtransfn)?,
            combine,
            end,
        })))
    }

    pub(super) fn window_expr(&mut self, expr: &'a WindowFunc) -> Result<Scalar> {
        let (function, ty) = (self.env.definitions.function(expr.function)?, self.ty(expr.ty)?);
        let args = self.arguments(expr.function, &expr.args)?;
        let column = column_for(&function.proname, &ty, &args);
        let call = if function.prokind == b'a' {
            let filter = expr.filter.as_ref().map(|it| self.expr(it)).transpose()?;
            let mut aggregate = self.aggregate(&function, Vec::new(), args, ty, false)?;
            // A row that the filter drops must not have its arguments worked out.
            for (arg, filter) in
                aggregate.args.iter_mut().zip(filter.iter().filter(|it| !it.is_volatile).cycle())
            {
                *arg = arg.replaced(
                    Kind::Case,
                    vec![
                        filter.clone(),
                        arg.clone(),
                        arg.replaced(Kind::Const(Datum::Null), Vec::new()),
                    ],
                );
            }
            WindowCall::Aggregate(Aggregate { filter, ..aggregate }.into())
        } else {
            let name = function
                .prosrc
                .strip_prefix("window_")
                .and_then(|name| name.split("_with_").next());
            let special = SPECIAL.iter().find(|(known, _)| Some(*known) == name);
            WindowCall::Special(
                special
                    .ok_or_else(|| {
                        unsupported(format_args!("window function {}", function.proname))
                    })?
                    .1,
                args,
            )
        };
        self.level(0)?.window_calls.push((expr.window, column.clone(), call));
        Ok(column.scalar())
    }

    pub(super) fn window(
        &mut self,
        clause: &'a WindowClause,
        partition: Vec<SortKey>,
        order: Vec<SortKey>,
        calls: Vec<(Column, WindowCall)>,
    ) -> Result<Window> {
        let mut offsets = [None, None];
        for (side, (value, function)) in
            [(&clause.start, clause.start_in_range), (&clause.end, clause.end_in_range)]
                .into_iter()
                .enumerate()
        {
            let Some(value) = value.as_ref().map(|it| self.expr(it)).transpose()? else { continue };
            let mut test = None;
            if clause.frame & frame::RANGE != 0 {
                let key = &order.first().ok_or_else(|| malformed("a range has no order"))?.value;
                let slots: Vec<_> = [key, key, &value, &self.truth(true), &self.truth(true)]
                    .map(|it| Column::like("value", it))
                    .into();
                let call = self.function_call(
                    function,
                    slots.iter().map(Column::scalar).collect(),
                    self.boolean.clone(),
                    false,
                )?;
                test = Some((slots, call));
            }
            offsets[side] = Some(Offset { value, test });
        }
        Ok(Window { partition, order, frame: clause.frame, offsets, calls })
    }
}
