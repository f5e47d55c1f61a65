//! `JSON_EXISTS`, `JSON_QUERY`, `JSON_VALUE` and `JSON_TABLE`. Their clauses arrive as arguments:
//!
//! ```text
//! json_expression: document passing query
//! json_table:      document passing is_silent scan
//! passing:         count (name value)*
//! query:           path operation wrapper omits_quotes modifier behavior behavior  (ON EMPTY, ON ERROR)
//! behavior:        kind default
//! scan:            path count (column is_ordinal query?)* count scan*
//! ```

use pgsluice_catalog::records::Constraint;
use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Shape};
use pgsluice_tree::{JsonBehaviorKind as Behavior, JsonOperation, JsonWrapper};

use super::document::Document;
use super::jsonb::Jsonb;
use super::path::{Failure, Item, Path, Search, Variables};
use super::populate::{populate_whole, through_domains};
use super::{attempt, nested, utf8};

pub(super) fn register(kernels: &mut Kernels) {
    kernels.scalar(&["syntax:json_expression"], |call, all| {
        let mut arguments = Arguments { call, rest: all };
        let (document, passed) = (arguments.next()?, arguments.passing()?);
        let query = call.memo(arguments.rest, || arguments.query(call.site.result.clone()))?;
        query.answer(call, document, &passed)
    });
    kernels.set(&["syntax:json_table"], |call, all| {
        let mut arguments = Arguments { call, rest: all };
        let (document, passed) = (arguments.next::<Option<Jsonb>>()?, arguments.passing()?);
        let is_silent = arguments.next()?;
        let scan = call.memo(arguments.rest, || arguments.scan())?;
        let mut table = Table { call, passed: &passed, is_silent, rows: Vec::new(), bytes: 0 };
        if let Some(document) = document {
            let width = call.site.result.fields().map_or(0, <[_]>::len);
            table.fill(&scan, document, &vec![Datum::Null; width])?;
        }
        Ok(Box::new(table.rows.into_iter().map(Ok)))
    });
}

type Passed<'a> = (&'a [u8], &'a Ty, &'a Datum);

struct Arguments<'a> {
    call: &'a Call<'a>,
    rest: &'a [Datum],
}

impl<'a> Arguments<'a> {
    fn next<T: Argument<'a>>(&mut self) -> Result<T> {
        T::take(self.call, &mut self.rest)
    }

    fn next_type(&self) -> Result<&'a Ty> {
        self.call.argument_type(self.call.site.argument_types.len().saturating_sub(self.rest.len()))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.next::<i32>()?).map(|_| item(self)).collect()
    }

    fn passing(&mut self) -> Result<Vec<Passed<'a>>> {
        self.list(|this| Ok((this.next()?, this.next_type()?, this.next()?)))
    }

    fn fallback(&mut self) -> Result<Fallback> {
        let (kind, ty, default): (i32, _, Datum) = (self.next()?, self.next_type()?, self.next()?);
        let is = |behavior| kind == behavior as i32;
        Ok(match default {
            _ if is(Behavior::Error) => Fallback::Error,
            _ if is(Behavior::True) || is(Behavior::False) => Fallback::Truth(is(Behavior::True)),
            _ if is(Behavior::EmptyArray) => Fallback::Json(Jsonb::array(&[])?),
            _ if is(Behavior::EmptyObject) => Fallback::Json(Jsonb::object(Vec::new())?),
            Datum::Bytes(stored) if ty.oid.0 == type_oid::JSONB => {
                Fallback::Json(Jsonb::read(&stored)?.to_owned())
            }
            value => Fallback::Value(value),
        })
    }

    fn query(&mut self, ty: Ty) -> Result<Query> {
        Ok(Query {
            path: self
                .next::<Option<&[u8]>>()?
                .map(|path| Path::from_stored(path, self.call.version()))
                .transpose()?,
            operation: self.next()?,
            wrapper: self.next()?,
            omits_quotes: self.next()?,
            modifier: self.next()?,
            on_empty: self.fallback()?,
            on_error: self.fallback()?,
            is_constrained: has_constraints(self.call, &ty)?,
            ty,
        })
    }

    fn column(&mut self) -> Result<(usize, Option<Query>)> {
        let (index, is_ordinal) = (self.next::<i32>()? as usize, self.next::<bool>()?);
        let field = self.call.site.result.fields().and_then(|fields| fields.get(index));
        let ty = field.ok_or_else(|| Error::damaged("JSON_TABLE lacks a column"))?.ty.clone();
        Ok((index, (!is_ordinal).then(|| self.query(ty)).transpose()?))
    }

    fn scan(&mut self) -> Result<Scan> {
        let path = Path::from_stored(self.next()?, self.call.version())?;
        Ok(Scan {
            path,
            columns: self.list(Self::column)?,
            children: nested(|| self.list(Self::scan))?,
        })
    }
}

fn has_constraints(env: &Env, ty: &Ty) -> Result<bool> {
    let Shape::Domain(below) = &ty.shape else { return Ok(false) };
    let is_checked =
        env.definitions.records::<Constraint>()?.iter().any(|it| it.contypid == ty.oid);
    Ok(is_checked || has_constraints(env, below)?)
}

enum Fallback {
    Error,
    Truth(bool),
    Json(Jsonb<'static>),
    /// Of the result's base type.
    Value(Datum),
}

struct Query {
    path: Option<Path>,
    operation: i32,
    wrapper: i32,
    omits_quotes: bool,
    ty: Ty,
    modifier: i32,
    is_constrained: bool,
    on_empty: Fallback,
    on_error: Fallback,
}

impl Query {
    fn answer(
        &self,
        env: &Env,
        document: Option<Jsonb<'_>>,
        passed: &[Passed<'_>],
    ) -> Result<Datum> {
        let is_silent = !matches!(self.on_error, Fallback::Error);
        let outcome = match document.zip(self.path.as_ref()) {
            Some((root, path)) => self.search(&Search::new(
                env,
                path,
                root,
                Variables::Passed(passed),
                true,
                is_silent,
            )),
            None => self.checked(env, &Datum::Null).map(Some).map_err(Failure::of_data),
        };
        match outcome {
            Ok(Some(value)) => Ok(value),
            Ok(None) => {
                let error = error!("22035", "no SQL/JSON item found for specified path");
                self.fall_back(env, &self.on_empty, "ON EMPTY", error)
            }
            Err(Failure::Soft(error)) => self.fall_back(env, &self.on_error, "ON ERROR", error),
            Err(Failure::Hard(error)) => Err(error),
        }
    }

    /// None if the path finds nothing.
    fn search(&self, search: &Search<'_>) -> Result<Option<Datum>, Failure> {
        let env = search.env;
        if self.operation == JsonOperation::Exists as i32 {
            return self.of_truth(env, search.exists()?).map(Some).map_err(Failure::of_data);
        }
        let mut items = Vec::new();
        search.collect(&mut items)?;
        let wraps = self.wrapper == JsonWrapper::Unconditional as i32
            || self.wrapper == JsonWrapper::Conditional as i32 && items.len() > 1;
        let value = match &items[..] {
            [] => return Ok(None),
            _ if self.operation == JsonOperation::Value as i32 => self.of_scalar(env, &items),
            _ if wraps => self.of_json(env, &Item::wrap(env, items)?),
            [only] => self.of_json(env, &only.clone().into_jsonb(env)?),
            _ => Err(error!(
                "22034",
                "JSON path expression in JSON_QUERY must return single item when no wrapper is requested"
            )
            .with_hint("Use the WITH WRAPPER clause to wrap SQL/JSON items into an array.")),
        };
        value.map(Some).map_err(Failure::of_data)
    }

    fn fall_back(
        &self,
        env: &Env,
        fallback: &Fallback,
        clause: &str,
        error: Error,
    ) -> Result<Datum> {
        let value = match fallback {
            Fallback::Error => return Err(error),
            Fallback::Truth(truth) => self.of_truth(env, *truth),
            Fallback::Json(value) if self.ty.oid.0 == type_oid::JSONB => value.to_datum(),
            Fallback::Json(value) => self.of_json(env, value),
            Fallback::Value(value) => self.checked(env, value),
        };
        if matches!(self.on_error, Fallback::Error) {
            return value;
        }
        attempt(value)?.ok_or_else(|| {
            error!("42804", "could not coerce {clause} expression to the RETURNING type")
        })
    }

    fn checked(&self, env: &Env, value: &Datum) -> Result<Datum> {
        through_domains(env, &self.ty, -1, &|_, _| Ok(value.clone()))
    }

    fn of_truth(&self, env: &Env, truth: bool) -> Result<Datum> {
        match self.ty.base().oid.0 {
            type_oid::BOOL => self.checked(env, &Datum::Bool(truth)),
            type_oid::INT4 => self.checked(env, &Datum::Int(truth.into())),
            _ => self.of_json(env, &Jsonb::Bool(truth)),
        }
    }

    fn of_json(&self, env: &Env, value: &Jsonb<'_>) -> Result<Datum> {
        through_domains(env, &self.ty, self.modifier, &|ty, modifier| match self.omits_quotes {
            true => env.input(ty, utf8(&value.unquoted()?)?, modifier),
            false if ty.is(type_oid::JSONB) => value.to_datum(),
            false => populate_whole(env, ty, modifier, value, &Datum::Null),
        })
    }

    fn of_scalar(&self, env: &Env, items: &[Item<'_>]) -> Result<Datum> {
        const NOT_ONE: &str = "JSON path expression in JSON_VALUE must return single scalar item";
        let [item] = items else { return Err(error!("22034", "{NOT_ONE}")) };
        let value = item.clone().into_jsonb(env)?;
        let text = match item {
            _ if value.is_null() => return self.checked(env, &Datum::Null),
            _ if !value.kind().is_scalar() => return Err(error!("2203F", "{NOT_ONE}")),
            _ if [type_oid::JSON, type_oid::JSONB].contains(&self.ty.oid.0) => value.quoted()?,
            _ if self.is_constrained => value.unquoted()?,
            Item::Datetime(it) => env.output(&env.ty(it.ty)?, &it.value)?.into_bytes().into(),
            Item::Json(Jsonb::Bool(truth)) => (if *truth { b"t" } else { b"f" }).into(),
            Item::Json(_) => value.unquoted()?,
        };
        env.input(&self.ty, utf8(&text)?, self.modifier)
    }
}

/// A row pattern, with its columns and those nested in it.
struct Scan {
    path: Path,
    /// By their places. None is `FOR ORDINALITY`.
    columns: Vec<(usize, Option<Query>)>,
    children: Vec<Scan>,
}

struct Table<'a> {
    call: &'a Call<'a>,
    passed: &'a [Passed<'a>],
    is_silent: bool,
    rows: Vec<Datum>,
    bytes: usize,
}

impl Table<'_> {
    /// `outer` has the columns of the patterns around this one.
    fn fill(&mut self, scan: &Scan, root: Jsonb<'_>, outer: &[Datum]) -> Result<()> {
        let (env, mut items) = (self.call.env, Vec::new());
        let search = Search::new(
            env,
            &scan.path,
            root,
            Variables::Passed(self.passed),
            true,
            self.is_silent,
        );
        if search.silence(search.collect(&mut items))?.is_none() {
            return Ok(());
        }
        for (ordinal, item) in (1..).zip(items) {
            let (item, mut row) = (item.into_jsonb(env)?.at(0), outer.to_vec());
            for (place, query) in &scan.columns {
                row[*place] = match query {
                    Some(query) => query.answer(env, Some(item.borrowed()), self.passed)?,
                    None => Datum::Int(ordinal),
                };
            }
            let count = self.rows.len();
            scan.children
                .iter()
                .try_for_each(|child| nested(|| self.fill(child, item.borrowed(), &row)))?;
            if self.rows.len() == count {
                let row = self.call.row(row)?;
                self.bytes += row.size();
                check_size(self.bytes)?;
                self.rows.push(row);
            }
        }
        Ok(())
    }
}
