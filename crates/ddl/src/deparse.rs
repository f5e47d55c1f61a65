//! A stored tree as SQL, from which a server builds the same tree again.
//!
//! 1. Every name outside `pg_catalog` has its schema, as the search path is empty. Where the syntax has
//!    no room for an operator's schema, as in `IS DISTINCT FROM`, the schema is asked for in
//!    [`Deparser::path`].
//! 2. Every operation has parentheses, and every constant its type.
//! 3. A cast that the server added is written where it chooses a function, an operator or a result's
//!    type. Elsewhere the server adds it again. These are the places where `pg_get_expr` shows and hides
//!    such casts, so nothing can tell the two trees apart.

mod aliases;
mod calls;
pub(crate) mod columns;
mod constants;
pub(crate) mod documents;
pub(crate) mod expression;
mod from;
mod modify;
mod select;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;
use pgsluice_tree::Query;

use self::aliases::Naming;
use crate::model::{Model, PG_CATALOG};

/// The schemas that must be on the search path while the statements written so far run.
pub(crate) type Path = RefCell<BTreeSet<Oid>>;

#[derive(Clone, Copy)]
pub(crate) struct Deparser<'a> {
    model: &'a Model,
    path: &'a Path,
    scope: Option<&'a Scope<'a>>,
    /// The names of the inputs of the function whose body this is.
    parameters: &'a [String],
}

/// One level of query, or the table that a lone expression belongs to.
struct Scope<'a> {
    outer: Option<&'a Scope<'a>>,
    query: Option<&'a Query>,
    entries: Vec<Naming>,
    /// There is but one table, and no query, so a column needs no table's name.
    is_lone: bool,
    aliases: HashSet<String>,
    /// A column was named that has a namesake in its entry.
    is_ambiguous: Cell<bool>,
}

impl<'a> Scope<'a> {
    fn new(outer: Option<&'a Self>, query: Option<&'a Query>, entries: Vec<Naming>) -> Self {
        let (is_lone, aliases) = (
            query.is_none() && entries.len() == 1,
            entries.iter().filter_map(|it| it.alias.clone()).collect(),
        );
        Self { outer, query, entries, is_lone, aliases, is_ambiguous: Cell::new(false) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Casts {
    Shown,
    Hidden,
}

impl<'a> Deparser<'a> {
    pub(crate) fn new(model: &'a Model, path: &'a Path) -> Self {
        Self { model, path, scope: None, parameters: &[] }
    }

    pub(crate) fn with_parameters(self, parameters: &'a [String]) -> Self {
        Self { parameters, ..self }
    }

    /// For expressions over a table's columns.
    pub(crate) fn on_table<T>(
        &self,
        table: Oid,
        write: impl FnOnce(&Deparser<'_>) -> Result<T>,
    ) -> Result<T> {
        let entries =
            vec![Naming::of_table(self.model, table, &self.model.classes.get(table)?.relname)];
        write(&self.within(&Scope::new(None, None, entries)))
    }

    /// For the condition of a trigger or a rule.
    pub(crate) fn on_change<T>(
        &self,
        table: Oid,
        write: impl FnOnce(&Deparser<'_>) -> Result<T>,
    ) -> Result<T> {
        let entries = ["old", "new"].map(|alias| Naming::of_table(self.model, table, alias)).into();
        write(&self.within(&Scope::new(None, None, entries)))
    }

    fn within<'b>(&'b self, scope: &'b Scope<'b>) -> Deparser<'b> {
        Deparser { scope: Some(scope), ..*self }
    }

    fn scopes(&self) -> impl Iterator<Item = &'a Scope<'a>> + use<'a> {
        std::iter::successors(self.scope, |scope| scope.outer)
    }

    fn current_query(&self) -> Result<&'a Query> {
        self.scope.and_then(|scope| scope.query).ok_or_else(|| malformed("a query is missing"))
    }

    /// For an operator that the syntax names by itself.
    fn put_on_path(&self, operator: Oid) -> Result<()> {
        let schema = self.model.operators.get(operator)?.oprnamespace;
        self.path.borrow_mut().extend(Some(schema).filter(|schema| *schema != PG_CATALOG));
        Ok(())
    }
}

fn malformed(what: &str) -> Error {
    Error::damaged(format_args!("a stored expression is malformed: {what}"))
}

/// Entries and columns count from 1.
fn numbered<T>(items: &[T], number: usize) -> Result<&T> {
    items
        .get(number.wrapping_sub(1))
        .ok_or_else(|| malformed("it refers to something that it lacks"))
}
