//! Calls of aggregates and window functions, and the level that each belongs to.

use pgsluice_base::Result;
use pgsluice_catalog::records::Aggregate;
use pgsluice_tree::{Aggref, Expr, GroupingFunc, WindowFunc};

use super::call::Applied;
use super::lookup::Candidate;
use crate::ast::{self, Call};
use crate::binder::{Binder, Typed, exprs, types};
use crate::errors::{
    BAD_COLUMN_REFERENCE, GROUPING, NO_FUNCTION, NO_OBJECT, UNSUPPORTED, WINDOWING, WRONG_OBJECT,
    fail,
};
use crate::place::Place;
use crate::query::Targets;
use crate::typing::oids::{ANY, INT4};
use crate::walk::{contains, walk};

/// How many levels up the nearest column and the nearest aggregate among some expressions belong.
#[derive(Default)]
struct Nearest {
    column: Option<usize>,
    aggregate: Option<usize>,
}

fn nearest<'a>(parts: impl IntoIterator<Item = &'a mut Expr>, at: usize) -> Result<Nearest> {
    let mut found = Nearest::default();
    let mut see = |expr: &mut Expr, depth: usize| {
        let (slot, levels_up) = match expr {
            Expr::Var(it) => (&mut found.column, it.levels_up),
            Expr::Aggref(it) => (&mut found.aggregate, it.levels_up),
            Expr::Grouping(it) => (&mut found.aggregate, it.levels_up),
            Expr::Window(_) if depth == 0 => {
                fail!(at, GROUPING, "aggregate function calls cannot contain window function calls")
            }
            _ => return Ok(true),
        };
        *slot = levels_up.checked_sub(depth).into_iter().chain(*slot).min();
        Ok(true)
    };
    parts.into_iter().try_for_each(|it| walk(it, 0, &mut see))?;
    Ok(found)
}

impl Binder<'_> {
    pub(super) fn aggregate_call(
        &mut self,
        candidate: &Candidate,
        call: &Call,
        mut args: Vec<Typed>,
        outer_set: Option<usize>,
        at: usize,
    ) -> Result<Typed> {
        let name = call.name.join(".");
        let rows = self.env.definitions.records::<Aggregate>()?;
        let (kind, direct) = rows
            .find(candidate.function.oid)
            .map_or((b'n', 0), |it| (it.aggkind, it.aggnumdirectargs as usize));
        match (kind, call.is_within_group) {
            (b'n', true) => fail!(
                at,
                WRONG_OBJECT,
                "{name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP"
            ),
            (b'n', false) => {}
            (_, false) => {
                fail!(at, WRONG_OBJECT, "WITHIN GROUP is required for ordered-set aggregate {name}")
            }
            _ if call.over.is_some() => {
                fail!(at, UNSUPPORTED, "OVER is not supported for ordered-set aggregate {name}")
            }
            _ => {
                self.match_direct_arguments(candidate, call, &mut args, (kind == b'h', direct), at)?
            }
        }
        if args.is_empty() && !call.is_star {
            fail!(
                at,
                WRONG_OBJECT,
                "{name}(*) must be used to call a parameterless aggregate function"
            );
        }
        let applied = self.pass_arguments(candidate, call, args, outer_set, at)?;
        if call.over.is_none() && call.args.iter().any(|it| it.name.is_some()) {
            fail!(at, UNSUPPORTED, "aggregates cannot use named arguments");
        }
        match &call.over {
            Some(window) => self.window_function(applied, call, window),
            None => self.aggregate(applied, call, kind.into()),
        }
    }

    /// A hypothetical row has the types of the rows that it is ranked among.
    fn match_direct_arguments(
        &mut self,
        candidate: &Candidate,
        call: &Call,
        args: &mut [Typed],
        (is_hypothetical, direct): (bool, usize),
        at: usize,
    ) -> Result<()> {
        let (given, sorted, parameters) =
            (call.args.len(), call.order.len(), candidate.function.proargtypes.len());
        let fits = match is_hypothetical {
            _ if candidate.gathered == 0 || direct < parameters => given == direct,
            true => candidate.gathered == 2 * sorted,
            false => candidate.gathered > sorted,
        };
        if !fits || is_hypothetical && given < sorted {
            fail!(
                at,
                NO_FUNCTION,
                "function {} does not exist",
                self.shown_call(call, &types(args))
            );
        }
        for index in
            (given..args.len()).filter(|it| is_hypothetical && candidate.declared[*it] == ANY)
        {
            let pair = [index, index - sorted];
            let (_, unified) =
                self.unify(pair.map(|it| args[it].clone()).into(), "WITHIN GROUP")?;
            pair.into_iter().zip(unified).for_each(|(index, value)| args[index] = value);
        }
        Ok(())
    }

    fn filter(&mut self, call: &Call) -> Result<Option<Expr>> {
        call.filter.as_ref().map(|it| self.condition_in(Place::Filter, it)).transpose()
    }

    pub(super) fn aggregate(&mut self, applied: Applied, call: &Call, kind: char) -> Result<Typed> {
        let Applied { function, ty, mut args, is_variadic, outer_set, at } = applied;
        let mut direct_args: Vec<_> =
            args.drain(..if kind == 'n' { 0 } else { call.args.len().min(args.len()) }).collect();
        let mut targets = Targets::default();
        for arg in args {
            targets.push(self.typed(arg, at)?, None, false)?;
        }
        let (mut order, mut distinct) = (Vec::new(), Vec::new());
        self.level.open_aggregates += 1;
        for (index, sort) in call.order.iter().enumerate() {
            let index = if kind == 'n' {
                self.target_for_expr(&mut targets, &sort.expr, Place::OrderBy)?
            } else {
                index.min(targets.len() - 1)
            };
            self.add_sort_key(&mut targets, index, sort, &mut order)?;
        }
        self.level.open_aggregates -= 1;
        if call.is_distinct {
            let Some(keys) = self.distinct_keys(&mut targets, &order, true)? else {
                fail!(
                    at,
                    BAD_COLUMN_REFERENCE,
                    "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list"
                );
            };
            distinct = keys;
        }
        let (mut args, mut filter) = (targets.into_entries(), self.filter(call)?);
        self.refuse_sets_since(
            outer_set,
            "aggregate function calls cannot contain set-returning function calls",
        )?;
        let levels_up = self.claim_level(
            args.iter_mut().map(|it| &mut it.expr).chain(&mut filter),
            "aggregate functions",
            at,
        )?;
        let direct = nearest(&mut direct_args, at)?;
        if direct.column.is_some_and(|it| it < levels_up) {
            fail!(
                at,
                GROUPING,
                "outer-level aggregate cannot contain a lower-level variable in its direct arguments"
            );
        } else if direct.aggregate.is_some_and(|it| it <= levels_up) {
            fail!(at, GROUPING, "aggregate function calls cannot be nested");
        }
        let node = Aggref {
            function,
            ty,
            kind,
            direct_args,
            args,
            order,
            distinct,
            filter,
            is_star: call.is_star,
            is_variadic,
            levels_up,
        };
        Ok(Typed { expr: Expr::Aggref(Box::new(node)), ty, at })
    }

    /// An aggregate belongs to the innermost query whose columns it uses.
    fn claim_level<'e>(
        &mut self,
        args: impl IntoIterator<Item = &'e mut Expr>,
        what: &str,
        at: usize,
    ) -> Result<usize> {
        let found = nearest(args, at)?;
        let levels_up = found.column.into_iter().chain(found.aggregate).min().unwrap_or(0);
        if found.aggregate == Some(levels_up) {
            fail!(at, GROUPING, "aggregate function calls cannot be nested");
        }
        let level = self.level_at_mut(levels_up);
        level.aggregate_at.get_or_insert(at);
        level.place.check_aggregate(what, at).map(|()| levels_up)
    }

    pub(super) fn grouping(&mut self, args: &[ast::Expr], at: usize) -> Result<Typed> {
        if args.len() > 31 {
            fail!(at, "54023", "GROUPING must have fewer than 32 arguments");
        }
        let mut args = exprs(self.exprs(args)?);
        let levels_up = self.claim_level(&mut args, "grouping operations", at)?;
        Ok(Typed {
            expr: Expr::Grouping(Box::new(GroupingFunc { args, labels: Vec::new(), levels_up })),
            ty: INT4,
            at,
        })
    }

    pub(super) fn window_call(
        &mut self,
        candidate: &Candidate,
        call: &Call,
        args: Vec<Typed>,
        outer_set: Option<usize>,
        at: usize,
    ) -> Result<Typed> {
        let name = call.name.join(".");
        let Some(window) = &call.over else {
            fail!(at, WRONG_OBJECT, "window function {name} requires an OVER clause")
        };
        if call.is_within_group {
            fail!(at, WRONG_OBJECT, "window function {name} cannot have WITHIN GROUP");
        } else if call.filter.is_some() {
            fail!(at, UNSUPPORTED, "FILTER is not implemented for non-aggregate window functions");
        }
        let applied = self.pass_arguments(candidate, call, args, outer_set, at)?;
        self.window_function(applied, call, window)
    }

    pub(super) fn window_function(
        &mut self,
        applied: Applied,
        call: &Call,
        window: &ast::Window,
    ) -> Result<Typed> {
        let Applied { function, ty, mut args, outer_set, at, .. } = applied;
        let filter = self.filter(call)?;
        if call.is_distinct || !call.order.is_empty() {
            fail!(
                at,
                UNSUPPORTED,
                "{} is not implemented for window functions",
                if call.is_distinct { "DISTINCT" } else { "aggregate ORDER BY" }
            );
        }
        self.refuse_sets_since(
            outer_set,
            "window function calls cannot contain set-returning function calls",
        )?;
        for arg in &mut args {
            if contains(arg, |expr, depth| depth == 0 && matches!(expr, Expr::Window(_)))? {
                fail!(at, WINDOWING, "window function calls cannot be nested");
            }
        }
        self.level.place.check_window_function(at)?;
        let windows = &mut self.level.windows;
        let is_same = |it: &ast::Window| match &window.name {
            Some(_) => it.name == window.name,
            None => {
                (&it.base, &it.partition, &it.order, it.frame, &it.start, &it.end)
                    == (
                        &window.base,
                        &window.partition,
                        &window.order,
                        window.frame,
                        &window.start,
                        &window.end,
                    )
            }
        };
        let index = match (windows.iter().position(is_same), &window.name) {
            (Some(index), _) => index,
            (None, Some(name)) => fail!(window.at, NO_OBJECT, "window \"{name}\" does not exist"),
            (None, None) => {
                windows.push(window.clone());
                windows.len() - 1
            }
        };
        let node = WindowFunc {
            function,
            ty,
            args,
            filter,
            window: index as u32 + 1,
            is_star: call.is_star,
        };
        Ok(Typed { expr: Expr::Window(Box::new(node)), ty, at })
    }
}
