//! Gives any expression's value for one row. Faster ways for whole columns must agree with this.

use std::sync::{Arc, OnceLock};

use pgsluice_base::Result;
use pgsluice_datum::{Array, Body, Call, Datum, Env, Purpose, Rows, Strategy, error};
use pgsluice_tree::with_stack;
use rustc_hash::FxHashSet;

use crate::{Callee, Column, ColumnId, Kind, List, Scalar, Subquery, SubqueryUse};

/// Below this size an expression cannot use up the stack that its caller left.
const SHALLOW: usize = 16;

pub trait Row {
    fn get(&self, column: ColumnId) -> Result<Datum>;
}

pub struct NoRow;

impl Row for NoRow {
    fn get(&self, _: ColumnId) -> Result<Datum> {
        Err(error!("0A000", "a column is used where it has no value"))
    }
}

/// Some columns' values, before those of another row.
pub(crate) struct With<'a>(pub(crate) &'a [Column], pub(crate) &'a [Datum], pub(crate) &'a dyn Row);

impl Row for With<'_> {
    fn get(&self, column: ColumnId) -> Result<Datum> {
        let known = self.0.iter().zip(self.1).find(|(known, _)| known.id == column);
        known.map_or_else(|| self.2.get(column), |(_, value)| Ok(value.clone()))
    }
}

/// For an `IN`: those of the rows with no null, and the places of the other rows.
type Keys = (FxHashSet<Vec<u8>>, Vec<usize>);

/// A subquery's rows.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Vec<Datum>>,
    keys: OnceLock<Result<Keys>>,
}

impl Table {
    pub fn new(rows: Vec<Vec<Datum>>) -> Arc<Self> {
        Arc::new(Self { rows, keys: OnceLock::new() })
    }
}

pub trait Runner: Send + Sync {
    /// No more than `limit` are needed.
    fn rows(
        &self,
        subquery: &Arc<Subquery>,
        parameters: &[Datum],
        limit: Option<usize>,
    ) -> Result<Arc<Table>>;
}

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub env: &'a Env,
    pub runner: &'a dyn Runner,
}

impl SubqueryUse {
    /// How many rows decide it.
    pub fn limit(&self) -> Option<usize> {
        match self {
            Self::Exists | Self::FirstValue => Some(1),
            Self::Value => Some(2),
            Self::Set | Self::Array | Self::Any(_) => None,
        }
    }
}

pub(crate) fn too_many_rows() -> pgsluice_base::Error {
    error!("21000", "more than one row returned by a subquery used as an expression")
}

/// `decisive` if any is, else null if any is.
fn combine(decisive: bool, values: impl Iterator<Item = Result<Datum>>) -> Result<Datum> {
    let mut result = Datum::Bool(!decisive);
    for value in values {
        match value? {
            Datum::Null => result = Datum::Null,
            value if value == Datum::Bool(decisive) => return Ok(value),
            _ => {}
        }
    }
    Ok(result)
}

impl Evaluator<'_> {
    pub fn holds(&self, condition: &Scalar, row: &dyn Row) -> Result<bool> {
        Ok(matches!(self.value(condition, row)?, Datum::Bool(true)))
    }

    pub fn values<'s>(
        &self,
        scalars: impl IntoIterator<Item = &'s Scalar>,
        row: &dyn Row,
    ) -> Result<Vec<Datum>> {
        scalars.into_iter().map(|scalar| self.value(scalar, row)).collect()
    }

    pub fn value(&self, scalar: &Scalar, row: &dyn Row) -> Result<Datum> {
        match &scalar.kind {
            Kind::Const(value) => Ok(value.clone()),
            Kind::Column(column) => row.get(column.id),
            _ if scalar.size < SHALLOW && !scalar.has_subquery => self.compute(scalar, row),
            _ => with_stack(|| self.compute(scalar, row)),
        }
    }

    /// A call, a comparison or an `IN`, on the values of its arguments.
    #[inline]
    pub fn apply(&self, scalar: &Scalar, arguments: &[Datum]) -> Result<Datum> {
        match (&scalar.kind, arguments) {
            (Kind::Call(callee), _) => self.call(callee, arguments),
            (Kind::In(list), [value]) => self.find(&scalar.args[0], value, list),
            (Kind::Compare(strategy, collation), [a, b]) if !a.is_null() && !b.is_null() => {
                let purpose =
                    if strategy.is_about_order() { Purpose::Order } else { Purpose::Equality };
                Ok(Datum::Bool(strategy.accepts(self.env.compare(
                    &scalar.args[0].ty,
                    *collation,
                    purpose,
                    a,
                    b,
                )?)))
            }
            _ => Ok(Datum::Null),
        }
    }

    pub(crate) fn call(&self, callee: &Callee, arguments: &[Datum]) -> Result<Datum> {
        match &callee.body {
            _ if callee.is_strict && arguments.iter().any(Datum::is_null) => Ok(Datum::Null),
            Body::Scalar(body) => body(&Call { env: self.env, site: &callee.site }, arguments),
            _ => Err(error!(
                "0A000",
                "set-valued function called in context that cannot accept a set"
            )),
        }
    }

    fn compute(&self, scalar: &Scalar, row: &dyn Row) -> Result<Datum> {
        let (args, value) = (&scalar.args[..], |arg: &Scalar| self.value(arg, row));
        let with = |column: &Column, known: Datum| {
            self.value(&args[1], &With(std::slice::from_ref(column), &[known], row))
        };
        Ok(match &scalar.kind {
            Kind::Const(_) | Kind::Column(_) => value(scalar)?,
            Kind::Call(_) | Kind::Compare(..) | Kind::In(_) => match args {
                [a] => self.apply(scalar, &[value(a)?])?,
                [a, b] => self.apply(scalar, &[value(a)?, value(b)?])?,
                _ => self.apply(scalar, &self.values(args, row)?)?,
            },
            Kind::And => combine(false, args.iter().map(value))?,
            Kind::Or => combine(true, args.iter().map(value))?,
            Kind::Not => value(&args[0])
                .map(|it| if let Datum::Bool(truth) = it { Datum::Bool(!truth) } else { it })?,
            Kind::IsNull => Datum::Bool(value(&args[0])?.is_null()),
            Kind::Case => {
                for [condition, result] in args.as_chunks().0 {
                    if self.holds(condition, row)? {
                        return value(result);
                    }
                }
                value(&args[args.len() - 1])?
            }
            Kind::Coalesce => args
                .iter()
                .map(value)
                .find(|it| !matches!(it, Ok(Datum::Null)))
                .transpose()?
                .unwrap_or_default(),
            Kind::Relabel => value(&args[0])?,
            Kind::Let(column) => with(column, value(&args[0])?)?,
            Kind::AnyElement(column) | Kind::EachElement(column) => {
                let array = match value(&args[0])? {
                    Datum::Null => return Ok(Datum::Null),
                    array => Array::read(self.env, &array)?,
                };
                let results = array.items.into_iter().map(|item| with(column, item));
                match (&scalar.kind, scalar.ty.element()) {
                    (Kind::EachElement(_), Some(element)) => Array {
                        element: element.clone(),
                        dimensions: array.dimensions,
                        items: results.collect::<Result<_>>()?,
                    }
                    .to_datum()?,
                    _ => combine(true, results)?,
                }
            }
            Kind::Subquery(subquery, usage) => {
                let parameters = self.values(&args[..subquery.parameters.len()], row)?;
                let table = self.runner.rows(subquery, &parameters, usage.limit())?;
                self.use_rows(scalar, usage, &table, row)?
            }
        })
    }

    fn find(&self, needle: &Scalar, value: &Datum, list: &List) -> Result<Datum> {
        Ok(match value {
            _ if list.keys.is_empty() && !list.has_null => Datum::Bool(false),
            Datum::Null => Datum::Null,
            _ if list.keys.contains(&self.env.key(
                &needle.ty,
                list.collation,
                Purpose::Equality,
                value,
            )?) =>
            {
                Datum::Bool(true)
            }
            _ if list.has_null => Datum::Null,
            _ => Datum::Bool(false),
        })
    }

    fn use_rows(
        &self,
        scalar: &Scalar,
        usage: &SubqueryUse,
        table: &Table,
        row: &dyn Row,
    ) -> Result<Datum> {
        let mut firsts = table.rows.iter().map(|row| row.first().cloned().unwrap_or_default());
        match (usage, &scalar.kind) {
            (SubqueryUse::Exists, _) => Ok(Datum::Bool(!table.rows.is_empty())),
            (SubqueryUse::Value, _) if table.rows.len() > 1 => Err(too_many_rows()),
            (SubqueryUse::Array, Kind::Subquery(subquery, _)) => {
                let ty = &subquery.plan.outputs[0].ty;
                match scalar.ty.element().filter(|element| element.oid != ty.oid) {
                    Some(_) if table.rows.iter().any(|row| row[0].is_null()) => {
                        Err(error!("22004", "cannot accumulate null arrays"))
                    }
                    Some(element) => {
                        Array::stack(self.env, element.clone(), &firsts.collect::<Vec<_>>())?
                            .to_datum()
                    }
                    None => Array::list(ty.clone(), firsts.collect()).to_datum(),
                }
            }
            (SubqueryUse::Any(columns), _) => {
                self.any_row(&scalar.args[scalar.args.len() - 1], columns, table, row)
            }
            _ => Ok(firsts.next().unwrap_or_default()),
        }
    }

    fn any_row(
        &self,
        test: &Scalar,
        columns: &[Column],
        table: &Table,
        row: &dyn Row,
    ) -> Result<Datum> {
        let is_inner = |side: &Scalar| {
            let (mut any, mut all) = (false, true);
            side.visit_columns(&mut |it| {
                (any, all) = (any || columns.contains(it), all && columns.contains(it))
            });
            (any, all)
        };
        let each = |places: &mut dyn Iterator<Item = usize>| {
            self.env.check_cancelled()?;
            combine(
                true,
                places.map(|place| self.value(test, &With(columns, &table.rows[place], row))),
            )
        };
        let terms =
            if test.kind == Kind::And { &test.args[..] } else { std::slice::from_ref(test) };
        let is_equality = |term: &Scalar| {
            matches!(term.kind, Kind::Compare(Strategy::Equal, _))
                && !is_inner(&term.args[0]).0
                && is_inner(&term.args[1]).1
        };
        if !terms.iter().all(is_equality) {
            return each(&mut (0..table.rows.len()));
        }
        let key_of = |side: usize, row: &dyn Row| {
            let mut key = Vec::new();
            for term in terms {
                let (Kind::Compare(_, collation), value) =
                    (&term.kind, self.value(&term.args[side], row)?)
                else {
                    continue;
                };
                if value.is_null() {
                    return Ok(None);
                }
                self.env.write_member_key(
                    &term.args[side].ty,
                    *collation,
                    Purpose::Equality,
                    &value,
                    &mut key,
                )?;
            }
            Ok::<_, pgsluice_base::Error>(Some(key))
        };
        let keys = table.keys.get_or_init(|| {
            let (mut keys, mut with_nulls) = Keys::default();
            for (place, values) in table.rows.iter().enumerate() {
                match key_of(1, &With(columns, values, &NoRow))? {
                    Some(key) => _ = keys.insert(key),
                    None => with_nulls.push(place),
                }
            }
            Ok((keys, with_nulls))
        });
        let (keys, with_nulls) = keys.as_ref().map_err(Clone::clone)?;
        // With one column, any null gives what any other would.
        let most = if terms.len() == 1 { 1 } else { usize::MAX };
        match key_of(0, row)? {
            Some(key) if keys.contains(&key) => Ok(Datum::Bool(true)),
            Some(_) => each(&mut with_nulls.iter().copied().take(most)),
            None => each(&mut (0..table.rows.len()).take(most)),
        }
    }

    /// The rows of a set-returning call. Anything else has one.
    pub fn set(&self, scalar: &Scalar, row: &dyn Row) -> Result<Rows> {
        match &scalar.kind {
            Kind::Call(callee) => {
                let arguments = self.values(&scalar.args, row)?;
                match &callee.body {
                    Body::Set(_) if callee.is_strict && arguments.iter().any(Datum::is_null) => {
                        Ok(Box::new(std::iter::empty()))
                    }
                    Body::Set(body) => {
                        body(&Call { env: self.env, site: &callee.site }, &arguments)
                    }
                    _ => Ok(Box::new(std::iter::once(self.call(callee, &arguments)))),
                }
            }
            Kind::Let(column) => {
                let known = [self.value(&scalar.args[0], row)?];
                self.set(&scalar.args[1], &With(std::slice::from_ref(column), &known, row))
            }
            Kind::Subquery(subquery, SubqueryUse::Set) => {
                let table = self.runner.rows(subquery, &self.values(&scalar.args, row)?, None)?;
                Ok(Box::new((0..table.rows.len()).map(move |at| Ok(table.rows[at][0].clone()))))
            }
            _ => Ok(Box::new(std::iter::once(self.value(scalar, row)))),
        }
    }

    /// A subquery with no parameters as its result: a constant, or a list for `IN`.
    pub fn settled(&self, scalar: &Scalar, max_rows: usize) -> Option<Scalar> {
        let Kind::Subquery(subquery, usage) = &scalar.kind else { return None };
        let (SubqueryUse::Any(columns), [test]) = (usage, &scalar.args[..]) else {
            return scalar
                .args
                .is_empty()
                .then(|| self.value(scalar, &NoRow).ok().map(|value| scalar.with_value(value)))?;
        };
        let (Kind::Compare(Strategy::Equal, collation), [needle, item], [column]) =
            (&test.kind, &test.args[..], &columns[..])
        else {
            return None;
        };
        if item.as_column() != Some(column) || needle.columns().contains(&column.id) {
            return None;
        }
        let table = self
            .runner
            .rows(subquery, &[], None)
            .ok()
            .filter(|table| table.rows.len() <= max_rows)?;
        let list = List::new(
            self.env,
            &item.ty,
            *collation,
            table.rows.iter().map(|row| row[0].clone()).collect(),
        )
        .ok()?;
        Some(scalar.replaced(Kind::In(list.into()), vec![needle.clone()]))
    }

    /// With these columns' values put in, and whatever is then constant worked out.
    pub fn bound(&self, scalar: &Scalar, known: &dyn Fn(ColumnId) -> Option<Datum>) -> Scalar {
        if let Kind::Column(column) = &scalar.kind {
            return known(column.id).map_or_else(
                || scalar.clone(),
                |value| scalar.replaced(Kind::Const(value), Vec::new()),
            );
        }
        let hidden =
            if let Kind::Let(it) | Kind::AnyElement(it) | Kind::EachElement(it) = &scalar.kind {
                Some(it.id)
            } else {
                None
            };
        let arg = |(index, arg): (usize, &Scalar)| match hidden.filter(|_| index == 1) {
            Some(hidden) => self.bound(arg, &|id| known(id).filter(|_| id != hidden)),
            None => self.bound(arg, known),
        };
        let args: Vec<_> = with_stack(|| scalar.args.iter().enumerate().map(arg).collect());
        match args
            .iter()
            .zip(&scalar.args)
            .all(|(new, old)| new.as_constant().is_some() == old.as_constant().is_some())
        {
            true => scalar.with_args(args),
            false => self.folded(scalar.with_args(args)),
        }
    }

    /// One step of working out constants. What fails is left to fail the rows that reach it.
    pub(crate) fn folded(&self, scalar: Scalar) -> Scalar {
        let is_constant = |arg: &Scalar| arg.as_constant().is_some();
        let is_null = |arg: &Scalar| arg.as_constant().is_some_and(Datum::is_null);
        let constant = |value: Datum| scalar.replaced(Kind::Const(value), Vec::new());
        let is_closed = match &scalar.kind {
            Kind::Const(_) | Kind::Column(_) | Kind::Subquery(..) => return scalar,
            Kind::Call(callee) if !matches!(callee.body, Body::Scalar(_)) => return scalar,
            Kind::Let(_) | Kind::AnyElement(_) | Kind::EachElement(_) => {
                is_constant(&scalar.args[0]) && !scalar.has_subquery && scalar.columns().is_empty()
            }
            _ => scalar.args.iter().all(is_constant),
        };
        match &scalar.kind {
            _ if is_closed && !scalar.is_volatile => {
                self.value(&scalar, &NoRow).map_or_else(|_| scalar.clone(), constant)
            }
            Kind::Call(callee) if callee.is_strict && scalar.args.iter().any(is_null) => {
                constant(Datum::Null)
            }
            Kind::Compare(..) if scalar.args.iter().any(is_null) => constant(Datum::Null),
            Kind::And | Kind::Or => {
                let decisive = scalar.kind == Kind::Or;
                let has =
                    |truth: bool, arg: &Scalar| arg.as_constant() == Some(&Datum::Bool(truth));
                match scalar.args.iter().any(|arg| has(decisive, arg)) {
                    true => constant(Datum::Bool(decisive)),
                    false => Scalar::logical(
                        scalar.kind.clone(),
                        scalar.args.iter().filter(|arg| !has(!decisive, arg)).cloned().collect(),
                    ),
                }
            }
            _ => scalar,
        }
    }
}
