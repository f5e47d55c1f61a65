//! From the analysed tree, a stored one or the binder's, to a [`Plan`].

mod aggregates;
mod calls;
mod documents;
mod domains;
mod expressions;
mod from;
mod grouping;
mod operators;
mod sample;
mod select;
mod set_operations;
mod subqueries;
mod trails;

use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_datum::{Datum, Env, Ty, error};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{CommonTableExpr, Expr, Query};

pub use self::domains::check_domain;
use crate::direct::Tableless;
use crate::window::WindowCall;
use crate::{Aggregate, Column, ColumnId, Cte, Evaluator, Kind, NoRow, Plan, Scalar, SetCall};

/// Of queries within queries, views and functions.
const MAX_DEPTH: usize = 250;

/// `parameters` are the values of `$1` and so on.
pub fn translate(env: &Env, query: &Query, parameters: &[(Ty, Datum)]) -> Result<Plan> {
    let parameters =
        parameters.iter().map(|(ty, value)| Scalar::constant(value.clone(), ty.clone()));
    Translator::new(env, parameters.collect())?.query(query)
}

/// Of an expression that reads no table.
pub fn evaluate_constant(env: &Env, expr: &Expr) -> Result<Datum> {
    let scalar = Translator::new(env, Vec::new())?.expr(expr)?;
    Evaluator { env, runner: &Tableless(env) }.value(&scalar, &NoRow)
}

/// It lives as long as one tree. A view or a function's body gets another.
pub(crate) struct Translator<'a> {
    env: Env,
    boolean: Ty,
    parameters: Vec<Scalar>,
    /// The innermost query is last.
    levels: Vec<Level<'a>>,
    /// What `CaseTest`, `DomainValue` and a subquery's `Param` stand for now.
    case_value: Option<Scalar>,
    domain_value: Option<Scalar>,
    subquery_outputs: Vec<Scalar>,
    local_count: u64,
    depth: usize,
    /// The functions whose bodies are being translated.
    inlining: Vec<Oid>,
}

#[derive(Default)]
struct Level<'a> {
    query: Option<&'a Query>,
    entries: Vec<Option<Entry>>,
    ctes: Vec<(&'a CommonTableExpr, CteState)>,
    aggregates: Vec<(Column, Aggregate)>,
    /// Each with the `id` of its window.
    window_calls: Vec<(u32, Column, WindowCall)>,
    sets: Vec<SetCall>,
    /// `GROUPING(...)` by the labels of its arguments.
    groupings: Vec<(Column, Vec<u32>)>,
    /// The expressions that are grouped by.
    keys: Vec<(&'a Expr, Scalar)>,
}

/// What an entry of the range table gives.
#[derive(Clone, Default)]
struct Entry {
    /// Empty for a join, whose columns are expressions over others.
    columns: Vec<Scalar>,
    system_columns: Vec<(Column, i16)>,
    /// Where the row is a value of its own, as a function's.
    whole: Option<Scalar>,
    /// Null where an outer join has made the row up.
    marker: Option<Column>,
}

#[derive(Clone)]
enum CteState {
    Unused,
    /// Its recursive term is being translated: the round, and its columns.
    Recursing(Column, Vec<Column>),
    Done(Arc<Cte>),
}

fn malformed(what: &str) -> Error {
    Error::damaged(format_args!("a stored expression is malformed: {what}"))
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    error!("0A000", "{what} is not supported")
}

/// Entries and columns count from 1.
fn numbered<T>(items: &[T], number: usize) -> Result<&T> {
    items
        .get(number.wrapping_sub(1))
        .ok_or_else(|| malformed("it refers to something that it lacks"))
}

impl<'a> Translator<'a> {
    fn new(env: &Env, parameters: Vec<Scalar>) -> Result<Self> {
        Ok(Self {
            env: env.clone(),
            boolean: env.ty(type_oid::BOOL)?,
            parameters,
            levels: vec![Level::default()],
            case_value: None,
            domain_value: None,
            subquery_outputs: Vec::new(),
            local_count: 0,
            depth: 0,
            inlining: Vec::new(),
        })
    }

    /// For another tree, which is part of this one's plan.
    fn nested<'b>(&self, parameters: Vec<Scalar>) -> Result<Translator<'b>> {
        let (local_count, depth, inlining) =
            (self.local_count, self.depth + 1, self.inlining.clone());
        Ok(Translator { local_count, depth, inlining, ..Translator::new(&self.env, parameters)? })
    }

    fn level(&mut self, levels_up: usize) -> Result<&mut Level<'a>> {
        self.levels
            .iter_mut()
            .rev()
            .nth(levels_up)
            .ok_or_else(|| malformed("it refers to a query that it lacks"))
    }

    fn ty(&self, oid: Oid) -> Result<Ty> {
        self.env.definitions.ty(oid)
    }

    fn folded(&self, scalar: Scalar) -> Scalar {
        Evaluator { env: &self.env, runner: &Tableless(&self.env) }.folded(scalar)
    }

    fn node(&self, kind: Kind, ty: Ty, args: Vec<Scalar>) -> Scalar {
        self.folded(Scalar::new(kind, ty, args))
    }

    fn test(&self, kind: Kind, args: Vec<Scalar>) -> Scalar {
        self.node(kind, self.boolean.clone(), args)
    }

    fn truth(&self, truth: bool) -> Scalar {
        Scalar::constant(Datum::Bool(truth), self.boolean.clone())
    }

    fn is_null(&self, value: &Scalar) -> Scalar {
        self.test(Kind::IsNull, vec![value.clone()])
    }

    fn not(&self, condition: Scalar) -> Scalar {
        self.folded(condition.negated())
    }

    /// Lends a column that is bound within one expression. Equal expressions get equal ones.
    fn with_local<T>(
        &mut self,
        like: Column,
        work: impl FnOnce(&mut Self, &Column) -> Result<T>,
    ) -> Result<T> {
        self.local_count += 1;
        let result = work(self, &Column { id: ColumnId(self.local_count), ..like });
        self.local_count -= 1;
        result
    }

    /// `body` may use the value many times, and it is still worked out once.
    fn with_value(
        &mut self,
        value: Scalar,
        body: impl FnOnce(&mut Self, Scalar) -> Result<Scalar>,
    ) -> Result<Scalar> {
        if value.as_constant().is_some() || value.as_column().is_some() {
            return body(self, value);
        }
        self.with_local(Column::like("value", &value), |this, local| {
            let body = body(this, value.replaced(Kind::Column(local.clone()), Vec::new()))?;
            Ok(this.folded(body.replaced(Kind::Let(local.clone()), vec![value, body.clone()])))
        })
    }

    fn with_values(
        &mut self,
        values: &[Scalar],
        mut known: Vec<Scalar>,
        body: &mut dyn FnMut(&mut Self, Vec<Scalar>) -> Result<Scalar>,
    ) -> Result<Scalar> {
        let Some((first, rest)) = values.split_first() else { return body(self, known) };
        self.with_value(first.clone(), |this, value| {
            known.push(value);
            pgsluice_tree::with_stack(|| this.with_values(rest, known, body))
        })
    }
}
