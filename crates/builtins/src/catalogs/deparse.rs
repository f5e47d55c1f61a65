//! A stored tree in exactly the words and the layout that a server gives it.
//!
//! A dump has a deparser of its own, whose text must mean the same on any server. This one's must be
//! the same as one server's, even where that would not be read back rightly.

mod aliases;
mod calls;
mod columns;
mod documents;
mod expression;
mod from;
mod modify;
mod pieces;
mod resolution;
mod select;

use pgsluice_datum::prelude::*;
use pgsluice_tree::{Expr, Query};

use self::aliases::Naming;
pub(super) use self::expression::Label;
use self::expression::looks_like_call;
pub(super) use self::pieces::{Hidden, Piece, Shown, commas, with};
pub(super) use self::resolution::{collation_of, function_name, operator_name, type_of};

/// How far a query's clauses are indented.
const STEP: i32 = 8;
const HALF_STEP: i32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// It leaves out the parentheses that are not needed.
    pub(super) is_terse: bool,
    pub(super) breaks_lines: bool,
    /// The column beyond which a list's next item gets a line of its own.
    pub(super) wrap: Option<usize>,
}

impl Style {
    pub(super) const FLAT: Self = Self { is_terse: false, breaks_lines: false, wrap: Some(0) };

    pub(super) fn new(is_pretty: Option<bool>) -> Self {
        Self { is_terse: is_pretty == Some(true), breaks_lines: true, ..Self::FLAT }
    }
}

/// Where a query's result goes.
#[derive(Clone, Default)]
pub(super) struct Outputs {
    /// A view's columns may have been renamed since.
    pub(super) names: Vec<String>,
    /// Nothing sees the names, so none is made up.
    pub(super) are_unseen: bool,
}

impl Outputs {
    pub(super) const UNSEEN: Self = Self { names: Vec::new(), are_unseen: true };
}

/// One level of query, or the table that a lone expression belongs to.
#[derive(Default)]
struct Scope<'t> {
    query: Option<&'t Query>,
    entries: Vec<Naming>,
    outputs: Outputs,
    /// Columns are written with their tables.
    has_prefixes: bool,
    is_grouping: bool,
}

pub(super) struct Writer<'t> {
    env: &'t Env,
    style: Style,
    text: String,
    indent: i32,
    /// The innermost is the last.
    scopes: Vec<Scope<'t>>,
    /// The name of the function whose body this is, and those of its parameters.
    function: Option<(&'t str, &'t [String])>,
}

impl<'t> Writer<'t> {
    pub(super) fn new(env: &'t Env, style: Style) -> Self {
        Self { env, style, text: String::new(), indent: 0, scopes: Vec::new(), function: None }
    }

    /// For expressions over a table's columns. Zero is no table.
    pub(super) fn on_table(env: &'t Env, style: Style, table: Oid) -> Result<Self> {
        let mut writer = Self::new(env, style);
        if table != super::NONE {
            let name = env.definitions.catalog.class(table)?.name.as_str();
            writer.scopes.push(Scope {
                entries: vec![Naming::of_table(env, table, name)?],
                ..Scope::default()
            });
        }
        Ok(writer)
    }

    /// For the condition of a trigger or a rule.
    pub(super) fn on_change(env: &'t Env, style: Style, table: Oid) -> Result<Self> {
        let entries =
            vec![Naming::of_table(env, table, "old")?, Naming::of_table(env, table, "new")?];
        let scope = Scope { entries, has_prefixes: true, ..Scope::default() };
        Ok(Self { indent: STEP, scopes: vec![scope], ..Self::new(env, style) })
    }

    pub(super) fn in_function(
        env: &'t Env,
        style: Style,
        name: &'t str,
        parameters: &'t [String],
    ) -> Self {
        Self {
            indent: style.breaks_lines.into(),
            function: Some((name, parameters)),
            ..Self::new(env, style)
        }
    }

    pub(super) fn put(&mut self, piece: impl Piece<'t>) -> Result<()> {
        piece.put(self)
    }

    /// All that was written since the last time, and this.
    pub(super) fn finish(&mut self, piece: impl Piece<'t>) -> Result<String> {
        piece.put(self)?;
        Ok(std::mem::take(&mut self.text))
    }

    /// A piece's text alone, with what was written before left as it is.
    fn aside(&mut self, piece: impl Piece<'t>) -> Result<String> {
        let before = std::mem::take(&mut self.text);
        piece.put(self)?;
        Ok(std::mem::replace(&mut self.text, before))
    }

    /// One of an index's or a partition's keys, which the grammar takes bare only if it is a call.
    pub(super) fn key_expression(&mut self, expr: &'t Expr) -> Result<String> {
        self.finish(pieces::enclosed(!looks_like_call(expr), Hidden(expr)))
    }

    fn scope(&mut self) -> Result<&mut Scope<'t>> {
        self.scopes.last_mut().ok_or_else(|| malformed("a query is missing"))
    }

    fn current_query(&mut self) -> Result<&'t Query> {
        self.scope()?.query.ok_or_else(|| malformed("a query is missing"))
    }

    fn trim(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
    }

    /// Begins a line, if the style has them. Deep ones are indented less and less, and then start over.
    fn break_line(&mut self, extra: i32) {
        const LIMIT: i32 = 40;
        if self.style.breaks_lines {
            let depth = if self.indent < LIMIT {
                self.indent.max(0)
            } else {
                (self.indent - LIMIT) / HALF_STEP % LIMIT
            };
            self.trim();
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(' ', (depth + extra) as usize));
        }
    }

    /// Adds the next item of a list, on a line of its own if it must or would be too long.
    fn wrap(&mut self, item: &str, may_break: bool, must_break: bool) -> Result<()> {
        if let Some(limit) = self.style.wrap.filter(|_| self.style.breaks_lines) {
            let used = self.text.len() - self.text.rfind('\n').map_or(0, |at| at + 1);
            if item.starts_with('\n') {
                self.trim();
            } else if may_break && (must_break || used + item.len() > limit) {
                self.put(pieces::Clause("", HALF_STEP))?;
            }
        }
        self.put(item)
    }
}

fn malformed(what: &str) -> Error {
    Error::damaged(format_args!("a stored expression is malformed: {what}"))
}

/// Entries and columns count from 1.
pub(super) fn numbered<T>(items: &[T], number: usize) -> Result<&T> {
    items
        .get(number.wrapping_sub(1))
        .ok_or_else(|| malformed("it refers to something that it lacks"))
}
