//! The state of binding one statement.

use std::collections::HashMap;

use pgsluice_base::Result;
use pgsluice_datum::Env;
use pgsluice_format::Oid;
use pgsluice_tree::{Expr, ParamKind, Query, with_stack};

use crate::errors::{SYNTAX, UNSUPPORTED, fail, too_complex};
use crate::function_body::Signature;
use crate::scope::Level;
use crate::typing::SortOperators;
use crate::typing::oids::{TEXT, UNKNOWN};
use crate::walk::{walk, walk_query};

/// `BETWEEN` and others repeat an operand, so that nesting them doubles the tree each time.
const MAX_NODES: usize = 1_000_000;

/// An expression with its type, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub expr: Expr,
    pub ty: Oid,
    pub at: usize,
}

pub(crate) fn exprs(values: Vec<Typed>) -> Vec<Expr> {
    values.into_iter().map(|it| it.expr).collect()
}

pub(crate) fn types(values: &[Typed]) -> Vec<Oid> {
    values.iter().map(|it| it.ty).collect()
}

pub(crate) struct Binder<'a> {
    pub env: &'a Env,
    /// Of the query that is being bound.
    pub level: Level,
    /// Those around it, the outermost first.
    pub outer: Vec<Level>,
    pub parameters: Vec<Oid>,
    pub infers_parameters: bool,
    /// Of the function whose body this is.
    pub signature: Option<Signature>,
    /// What has been entered that a recursive reference must not lie within.
    pub barriers: Vec<&'static str>,
    /// How many `WITH` queries are being bound.
    pub open_ctes: usize,
    /// The name of each scalar subquery's column, by the subquery's position.
    pub sublink_names: HashMap<usize, String>,
    pub sort_operators: HashMap<Oid, SortOperators>,
    nodes: usize,
}

impl<'a> Binder<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self {
            env,
            level: Level::default(),
            outer: Vec::new(),
            parameters: Vec::new(),
            infers_parameters: false,
            signature: None,
            barriers: Vec::new(),
            open_ctes: 0,
            sublink_names: HashMap::new(),
            sort_operators: HashMap::new(),
            nodes: 0,
        }
    }

    /// From the innermost outwards.
    pub fn levels(&self) -> impl Iterator<Item = &Level> {
        [&self.level].into_iter().chain(self.outer.iter().rev())
    }

    pub fn level_at(&self, up: usize) -> &Level {
        if up == 0 { &self.level } else { &self.outer[self.outer.len() - up] }
    }

    pub fn level_at_mut(&mut self, up: usize) -> &mut Level {
        let count = self.outer.len();
        if up == 0 { &mut self.level } else { &mut self.outer[count - up] }
    }

    pub fn in_new_level<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.outer.push(std::mem::take(&mut self.level));
        let result = with_stack(|| bind(self));
        self.level = self.outer.pop().unwrap_or_default();
        result
    }

    pub fn behind<T>(
        &mut self,
        barrier: Option<&'static str>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let count = self.barriers.len();
        self.barriers.extend(barrier);
        let result = with_stack(|| bind(self));
        self.barriers.truncate(count);
        result
    }

    pub fn count_nodes(&mut self, count: usize) -> Result<()> {
        self.nodes += count;
        if self.nodes > MAX_NODES {
            return Err(too_complex(MAX_NODES, "expressions"));
        }
        self.env.check_cancelled()
    }

    pub fn duplicate(&mut self, value: &Typed) -> Result<Typed> {
        let mut copy = value.clone();
        walk(&mut copy.expr, 0, &mut |_, _| self.count_nodes(1).map(|()| true))?;
        Ok(copy)
    }

    pub fn typed(&self, expr: Expr, at: usize) -> Result<Typed> {
        Ok(Typed { ty: self.type_of(&expr)?, expr, at })
    }

    /// Parameters that nothing gave a type become text, and each use gets its parameter's type.
    pub fn settle_parameters(mut self, query: &mut Query) -> Result<Vec<Oid>> {
        self.parameters
            .iter_mut()
            .filter(|it| [Oid(0), UNKNOWN].contains(it))
            .for_each(|it| *it = TEXT);
        if !self.parameters.is_empty() {
            walk_query(query, 0, &mut |expr, _| {
                if let Expr::Param(param) = expr
                    && param.kind == ParamKind::Extern
                {
                    param.ty = self.parameters[param.id as usize - 1];
                }
                Ok(true)
            })?;
        }
        Ok(self.parameters)
    }

    /// The schema, if there is one, and the last part.
    pub fn split_name<'n>(
        &self,
        name: &'n [String],
        at: usize,
    ) -> Result<(Option<&'n str>, &'n str)> {
        match name {
            [last] => Ok((None, last)),
            [database, _, _] if database != self.env.definitions.catalog.database.name.as_str() => {
                fail!(
                    at,
                    UNSUPPORTED,
                    "cross-database references are not implemented: {}",
                    name.join(".")
                )
            }
            [schema, last] | [_, schema, last] => Ok((Some(schema), last)),
            _ => fail!(
                at,
                SYNTAX,
                "improper qualified name (too many dotted names): {}",
                name.join(".")
            ),
        }
    }

    /// The schemas in which to look for it, in order, and the last part.
    pub fn search<'n>(
        &self,
        name: &'n [String],
        at: usize,
    ) -> Result<(std::sync::Arc<[Oid]>, &'n str)> {
        match self.split_name(name, at)? {
            (None, last) => Ok((self.env.search_path()?, last)),
            (Some(schema), last) => match self.env.definitions.schema_named(schema)? {
                Some(schema) => Ok(([schema].into(), last)),
                None => fail!(at, "3F000", "schema \"{schema}\" does not exist"),
            },
        }
    }
}
