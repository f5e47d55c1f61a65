//! Queries and their clauses.

use pgsluice_base::Result;
use pgsluice_tree::{CteSearchClause, GroupingSetKind, Materialize, SetOperator};

use super::Parser;
use super::operators::negated;
use crate::ast::{
    Body, Cte, Cycle, Expr, ExprKind, GroupItem, Select, SetOperation, Simple, SortBy, SortOrder,
    Target, Window, With,
};
use crate::errors::{SYNTAX, fail};
use crate::keywords::needs_as;
use crate::lexer::Kind;

/// What may follow a whole query.
const CONTINUATIONS: [&str; 9] =
    [")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for"];

impl Parser<'_> {
    /// Whether a query begins there, and not an expression or a join that begins with one.
    pub(super) fn is_query(&self, mut ahead: usize) -> bool {
        while self.word(ahead) == "(" {
            if self
                .past_brackets(ahead)
                .is_some_and(|past| !CONTINUATIONS.contains(&self.word(past)))
            {
                return false;
            }
            ahead += 1;
        }
        matches!(
            (self.word(ahead), self.word(ahead + 1)),
            ("select" | "with" | "table", _) | ("values", "(")
        )
    }

    pub(super) fn is_subquery(&self, ahead: usize) -> bool {
        self.word(ahead) == "(" && self.is_query(ahead + 1)
    }

    pub(super) fn select(&mut self) -> Result<Select> {
        let at = self.at();
        let with = self.after("with", Self::with)?;
        if matches!(self.word(0), "insert" | "update" | "delete" | "merge")
            && (with.is_some() || self.depth == 0)
        {
            let verb = self.advance();
            return Err(self.found_write(&verb));
        }
        let mut select = self.nested(|this| this.set_operations(false))?;
        if let Some(with) = with {
            set_once(&mut select.with, with, "WITH", at)?;
        }
        if self.is("order") {
            if !select.order.is_empty() {
                fail!(self.at(), SYNTAX, "multiple ORDER BY clauses not allowed");
            }
            select.order = self.order_by()?;
        }
        let has_locks = self.locks(&mut select)?;
        self.limits(&mut select)?;
        if !has_locks {
            self.locks(&mut select)?;
        }
        Ok(select)
    }

    /// `INTERSECT` binds tighter than the other two.
    fn set_operations(&mut self, is_tight: bool) -> Result<Select> {
        let operand =
            |this: &mut Self| if is_tight { this.set_operand() } else { this.set_operations(true) };
        let operators: &[_] = if is_tight {
            &[("intersect", SetOperator::Intersect)]
        } else {
            &[("union", SetOperator::Union), ("except", SetOperator::Except)]
        };
        let mut left = operand(self)?;
        while let Some(operator) = self.choose(operators) {
            self.count_join()?;
            let is_all = self.choose(&[("all", true), ("distinct", false)]) == Some(true);
            let (at, right) = (left.at, operand(self)?);
            left = Select::new(
                Body::SetOperation(Box::new(SetOperation { operator, is_all, left, right })),
                at,
            );
        }
        Ok(left)
    }

    fn set_operand(&mut self) -> Result<Select> {
        let at = self.at();
        if self.is("(") {
            self.parenthesized(Self::select)
        } else if self.take("values") {
            Ok(Select::new(
                Body::Values(self.list(|this| this.parenthesized_list(Self::expr))?),
                at,
            ))
        } else if self.take("table") {
            Ok(Select::of(vec![Expr::new(ExprKind::Star(Vec::new()), at)], self.relation()?, at))
        } else {
            Ok(Select::new(Body::Simple(Box::new(self.simple_select()?)), at))
        }
    }

    fn simple_select(&mut self) -> Result<Simple> {
        self.expect("select")?;
        let mut select = Simple::default();
        if !self.take("all") && self.take("distinct") {
            select.distinct = Some(
                self.after("on", |this| this.parenthesized_list(Self::expr))?.unwrap_or_default(),
            );
        }
        let has_no_targets = self.is_at_end()
            || CONTINUATIONS.contains(&self.word(0))
            || matches!(self.word(0), "from" | "into" | "where" | "group" | "having" | "window");
        if !has_no_targets || select.distinct.is_some() {
            select.targets = self.list(Self::target)?;
        }
        if self.is("into") {
            return Err(self.found_write("select into"));
        }
        if self.take("from") {
            select.from.push(self.joined_table()?);
            select.from.extend(
                self.list_after(",", |this| this.count_join().and_then(|()| this.joined_table()))?,
            );
        }
        select.condition = self.after("where", Self::expr)?;
        if self.take("group") {
            self.expect("by")?;
            select.has_distinct_groups =
                self.choose(&[("distinct", true), ("all", false)]) == Some(true);
            select.group = self.list(Self::group_item)?;
        }
        select.having = self.after("having", Self::expr)?;
        select.windows = self.list_after("window", |this| {
            let name = Some(this.name()?);
            this.expect("as")?;
            Ok(Window { name, ..this.window()? })
        })?;
        Ok(select)
    }

    fn target(&mut self) -> Result<Target> {
        let at = self.at();
        if self.take("*") {
            return Ok(Target { expr: Expr::new(ExprKind::Star(Vec::new()), at), name: None });
        }
        let outer = std::mem::replace(&mut self.target_depth, self.depth + 1);
        let expr = self.expr()?;
        self.target_depth = outer;
        let is_bare = self.class(0).is_some() && !needs_as(self.word(0));
        let name = if is_bare { Some(self.advance()) } else { self.after("as", Self::label)? };
        Ok(Target { expr, name })
    }

    fn group_item(&mut self) -> Result<GroupItem> {
        let at = self.at();
        let (kind, items) = if self.take("( )") {
            (GroupingSetKind::Empty, Vec::new())
        } else if self.take("grouping sets") {
            (GroupingSetKind::Sets, self.parenthesized_list(Self::group_item)?)
        } else if self.is("rollup (") || self.is("cube (") {
            let kind = if self.advance() == "cube" {
                GroupingSetKind::Cube
            } else {
                GroupingSetKind::Rollup
            };
            (kind, self.parenthesized_list(|this| this.expr().map(GroupItem::Expr))?)
        } else {
            return self.expr().map(GroupItem::Expr);
        };
        Ok(GroupItem::Set { kind, items, at })
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<SortBy>> {
        let list =
            self.after("order", |this| this.expect("by").and_then(|()| this.list(Self::sort_by)))?;
        Ok(list.unwrap_or_default())
    }

    pub(super) fn sort_by(&mut self) -> Result<SortBy> {
        let expr = self.expr()?;
        let order = match self.choose(&[("asc", false), ("desc", true)]) {
            Some(true) => SortOrder::Descending,
            None if self.take("using") => SortOrder::Using(self.operator()?),
            _ => SortOrder::Ascending,
        };
        Ok(SortBy {
            expr,
            order,
            has_nulls_first: self.choose(&[("nulls first", true), ("nulls last", false)]),
        })
    }

    fn limits(&mut self, select: &mut Select) -> Result<()> {
        let has_offset = self.offset(select)?;
        let at = self.at();
        if self.take("limit") {
            let count = if self.take("all") { Expr::new(ExprKind::Null, at) } else { self.expr()? };
            if self.is(",") {
                let error = crate::errors::error(at, SYNTAX, "LIMIT #,# syntax is not supported");
                return Err(error.with_hint("use separate LIMIT and OFFSET clauses"));
            }
            set_once(&mut select.limit, count, "LIMIT", at)?;
        } else if self.take("fetch") {
            self.expect_choice(&[("first", ()), ("next", ())])?;
            let has_count =
                !matches!((self.word(0), self.word(1)), ("row" | "rows", "only" | "with"));
            let count =
                if has_count { self.fetch_count()? } else { Expr::new(ExprKind::Integer(1), at) };
            self.expect_choice(&[("row", ()), ("rows", ())])?;
            select.has_ties = self.expect_choice(&[("only", false), ("with ties", true)])?;
            if select.has_ties && select.order.is_empty() {
                fail!(at, SYNTAX, "WITH TIES cannot be specified without ORDER BY clause");
            }
            set_once(&mut select.limit, count, "LIMIT", at)?;
        }
        if !has_offset {
            self.offset(select)?;
        }
        Ok(())
    }

    fn fetch_count(&mut self) -> Result<Expr> {
        let at = self.at();
        let is_signed = matches!(self.peek(1).kind, Kind::Integer(_) | Kind::Number)
            && (self.is("-") || self.is("+"));
        if is_signed && self.advance() == "-" {
            Ok(negated(self.primary()?, at))
        } else {
            self.primary()
        }
    }

    fn offset(&mut self, select: &mut Select) -> Result<bool> {
        let at = self.at();
        let Some(count) = self.after("offset", Self::expr)? else { return Ok(false) };
        self.take_any(&["row", "rows"]);
        set_once(&mut select.offset, count, "OFFSET", at).map(|()| true)
    }

    fn locks(&mut self, select: &mut Select) -> Result<bool> {
        let has_any = self.is("for");
        while !self.take("for read only") && self.take("for") {
            let strengths = [
                ("update", "FOR UPDATE"),
                ("no key update", "FOR NO KEY UPDATE"),
                ("share", "FOR SHARE"),
                ("key share", "FOR KEY SHARE"),
            ];
            select.lock = Some(self.expect_choice(&strengths)?);
            self.list_after("of", Self::dotted_name)?;
            self.take_any(&["nowait", "skip locked"]);
        }
        Ok(has_any)
    }

    fn with(&mut self) -> Result<With> {
        let is_recursive = self.is_name(1) && self.take("recursive");
        Ok(With { is_recursive, ctes: self.list(Self::cte)? })
    }

    fn cte(&mut self) -> Result<Cte> {
        let (at, name, columns) = (self.at(), self.name()?, self.optional_list(Self::name)?);
        self.expect("as")?;
        let materialize = self.choose(&[
            ("materialized", Materialize::Always),
            ("not materialized", Materialize::Never),
        ]);
        if self.is("(") && matches!(self.word(1), "insert" | "update" | "delete" | "merge") {
            let verb = self.word(1).to_owned();
            return Err(self.found_write(&verb));
        }
        let query = self.parenthesized(Self::select)?;
        let (search, cycle) =
            (self.after("search", Self::search)?, self.after("cycle", Self::cycle)?);
        Ok(Cte {
            name,
            columns,
            materialize: materialize.unwrap_or(Materialize::Default),
            query,
            search,
            cycle,
            at,
        })
    }

    fn search(&mut self) -> Result<CteSearchClause> {
        let is_breadth_first = self.expect_choice(&[("breadth", true), ("depth", false)])?;
        self.expect("first by")?;
        let columns = self.list(Self::name)?;
        self.expect("set")?;
        Ok(CteSearchClause { columns, is_breadth_first, sequence: self.name()? })
    }

    fn cycle(&mut self) -> Result<Cycle> {
        let columns = self.list(Self::name)?;
        self.expect("set")?;
        let (at, mark) = (self.at(), self.name()?);
        let [marked, unmarked] = match self.after("to", Self::primary)? {
            Some(marked) => [marked, self.expect("default").and_then(|()| self.primary())?],
            None => [true, false].map(|it| Expr::new(ExprKind::Bool(it), at)),
        };
        self.expect("using")?;
        Ok(Cycle { columns, mark, marked, unmarked, path: self.name()? })
    }
}

fn set_once<T>(clause: &mut Option<T>, value: T, name: &str, at: usize) -> Result<()> {
    if clause.replace(value).is_some() {
        fail!(at, SYNTAX, "multiple {name} clauses not allowed");
    }
    Ok(())
}
