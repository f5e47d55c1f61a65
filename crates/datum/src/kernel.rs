//! Built-in functions: their table, how they are declared, and what a call gives them.

mod convert;

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_base::Result;
use pgsluice_format::Oid;
use rustc_hash::FxHashMap;

pub use self::convert::{Argument, Returned};
use crate::{Array, Collation, Datum, Env, Record, Ty, error};

/// A row of several columns is a composite: [`Call::row`].
pub type Rows = Box<dyn Iterator<Item = Result<Datum>> + Send>;

type Scalar = dyn Fn(&Call<'_>, &[Datum]) -> Result<Datum> + Send + Sync;
type Set = dyn Fn(&Call<'_>, &[Datum]) -> Result<Rows> + Send + Sync;
type Aggregate = dyn Fn(&Call<'_>, Group<'_>) -> Result<Datum> + Send + Sync;

type Memo = (Vec<Datum>, Arc<dyn Any + Send + Sync>);

/// A strict function is not called with a null.
#[derive(Clone)]
pub enum Body {
    Scalar(Arc<Scalar>),
    Set(Arc<Set>),
    Aggregate(Arc<Aggregate>),
}

/// All that an aggregate is given.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    /// The arguments before `WITHIN GROUP`.
    pub direct: &'a [Datum],
    /// The aggregated arguments, with any nulls, after `FILTER`, `DISTINCT` and `ORDER BY`. There may be none.
    pub rows: &'a [Vec<Datum>],
    /// Of `WITHIN GROUP`, for each aggregated argument.
    pub order: &'a [SortOrder],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortOrder {
    pub is_descending: bool,
    pub has_nulls_first: bool,
    pub collation: Oid,
}

/// | Name | Is |
/// |---|---|
/// | `int4pl` | The `prosrc` of an internal function |
/// | `citext/citext_eq` | The library and `prosrc` of an extension's |
/// | `sql:name` | In place of the functions of that name in `pg_catalog` that are written in SQL |
/// | `aggregate:name` | The aggregates of that name in `pg_catalog`, on a whole group. Any other is folded by its functions in `pg_aggregate`, where an `internal` state may be any bytes |
/// | `key:typname` | From a value to bytes that have its order and equality |
/// | `check:setting` | From a setting's new value to the one that is shown |
#[derive(Default)]
pub struct Kernels(FxHashMap<&'static str, Body>);

impl Kernels {
    pub fn add(&mut self, names: &[&'static str], body: Body) {
        for name in names {
            let earlier = self.0.insert(name, body.clone());
            debug_assert!(earlier.is_none(), "there are two kernels called {name}");
        }
    }

    pub fn scalar(
        &mut self,
        names: &[&'static str],
        body: fn(&Call<'_>, &[Datum]) -> Result<Datum>,
    ) {
        self.add(names, Body::Scalar(Arc::new(body)));
    }

    pub fn set(&mut self, names: &[&'static str], body: fn(&Call<'_>, &[Datum]) -> Result<Rows>) {
        self.add(names, Body::Set(Arc::new(body)));
    }

    pub fn aggregate(
        &mut self,
        names: &[&'static str],
        body: fn(&Call<'_>, Group<'_>) -> Result<Datum>,
    ) {
        self.add(names, Body::Aggregate(Arc::new(body)));
    }

    pub fn get(&self, name: &str) -> Option<&Body> {
        self.0.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }
}

/// What is the same for all calls at one place in a statement.
pub struct Site {
    /// The actual ones, which may be domains. An aggregate's direct arguments come first.
    pub argument_types: Vec<Ty>,
    /// With its fields, if the function has `OUT` parameters or the query defines its columns.
    pub result: Ty,
    pub(crate) collation: Option<Arc<Collation>>,
    /// The call says `VARIADIC`, and its last argument is the array of all the rest.
    pub is_variadic: bool,
    memo: Mutex<Option<Memo>>,
}

impl Site {
    pub fn new(argument_types: Vec<Ty>, result: Ty, collation: Option<Arc<Collation>>) -> Self {
        Self { argument_types, result, collation, is_variadic: false, memo: Mutex::default() }
    }
}

/// It derefs to its [`Env`].
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub env: &'a Env,
    pub site: &'a Site,
}

impl<'a> Call<'a> {
    pub fn argument_type(&self, index: usize) -> Result<&'a Ty> {
        let known = self.site.argument_types.get(index);
        known.ok_or_else(|| {
            error!("42P18", "could not determine the type of argument {}", index + 1)
        })
    }

    /// Of the arguments. An error where theirs conflict.
    pub fn input_collation(&self) -> Result<&'a Arc<Collation>> {
        self.site.collation.as_ref().ok_or_else(crate::key::no_collation)
    }

    /// Its OID, or zero: for [`Env::compare`] and [`Env::write_key`].
    pub fn collation_oid(&self) -> Oid {
        self.site.collation.as_ref().map_or(Oid(0), |it| it.oid)
    }

    /// Makes something once for as long as `key` stays the same, as a compiled pattern.
    pub fn memo<T: Any + Send + Sync>(
        &self,
        key: &[Datum],
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let kept =
            self.site.memo.lock().as_ref().filter(|(known, _)| known == key).map(|it| it.1.clone());
        if let Some(Ok(kept)) = kept.map(Arc::downcast) {
            return Ok(kept);
        }
        let made = Arc::new(make()?);
        *self.site.memo.lock() = Some((key.to_vec(), made.clone()));
        Ok(made)
    }

    /// Another kernel, at this site.
    pub fn run(&self, kernel: &str, arguments: &[Datum]) -> Result<Datum> {
        match self.env.kernels.get(kernel) {
            Some(Body::Scalar(body)) => body(self, arguments),
            _ => Err(error!("0A000", "function {kernel} is not supported")),
        }
    }

    /// A row of the result's type.
    pub fn row(&self, values: Vec<Datum>) -> Result<Datum> {
        Record { ty: self.site.result.base().clone(), values }.to_datum()
    }

    /// The arguments from `first` on of a function that is `VARIADIC "any"`. None for `VARIADIC NULL`.
    pub fn variadic(&self, arguments: &[Datum], first: usize) -> Result<Option<Vec<(Ty, Datum)>>> {
        let rest = arguments.get(first..).unwrap_or_default();
        match rest {
            [Datum::Null] if self.site.is_variadic => Ok(None),
            [array] if self.site.is_variadic => {
                let Array { element, items, .. } = Array::read(self.env, array)?;
                Ok(Some(items.into_iter().map(|item| (element.clone(), item)).collect()))
            }
            _ => {
                let types = self.site.argument_types.iter().skip(first).cloned();
                Ok(Some(types.zip(rest.iter().cloned()).collect()))
            }
        }
    }
}

impl std::ops::Deref for Call<'_> {
    type Target = Env;

    fn deref(&self) -> &Env {
        self.env
    }
}

/// Declares scalar kernels. Arguments are of any [`Argument`] type, the result of any [`Returned`]
/// type, and `?` works.
///
/// ```text
/// kernels! { kernels, call;
///     "textlen" | "bpcharlen" (text: &str) => text.chars().count() as i32;
/// }
/// ```
#[macro_export]
macro_rules! kernels {
    ($kernels:ident, $call:ident; $($($name:literal)|+ ($($argument:ident: $ty:ty),* $(,)?) => $body:expr;)*) => {$(
        $kernels.scalar(&[$($name),+], |$call, mut _arguments| {
            $(let $argument = <$ty as $crate::Argument>::take($call, &mut _arguments)?;)*
            $crate::Returned::give($body, $call)
        });
    )*};
}

/// Like [`kernels!`], for functions that return a set. Each gives something that iterates over
/// `Result<Datum>` and borrows nothing.
#[macro_export]
macro_rules! set_kernels {
    ($kernels:ident, $call:ident; $($($name:literal)|+ ($($argument:ident: $ty:ty),* $(,)?) => $body:expr;)*) => {$(
        $kernels.set(&[$($name),+], |$call, mut _arguments| {
            let _ = $call;
            $(let $argument = <$ty as $crate::Argument>::take($call, &mut _arguments)?;)*
            Ok(Box::new(IntoIterator::into_iter($body)))
        });
    )*};
}

/// Like [`kernels!`], for aggregates that take a whole [`Group`]. Names get their prefix here.
#[macro_export]
macro_rules! aggregates {
    ($kernels:ident, $call:ident, $group:ident; $($($name:literal)|+ => $body:expr;)*) => {$(
        $kernels.aggregate(&[$(concat!("aggregate:", $name)),+], |$call, $group| $crate::Returned::give($body, $call));
    )*};
}
