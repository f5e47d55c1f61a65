//! Calls of functions and aggregates, and windows.

use pgsluice_base::Result;
use pgsluice_tree::frame::*;

use super::{Parser, built_in};
use crate::ast::{Argument, Call, Expr, ExprKind, Name, Window};
use crate::errors::{SYNTAX, WINDOWING, fail};

fn built_in_call(name: &str, args: Vec<Expr>, is_sql_syntax: bool, at: usize) -> Expr {
    let args = args.into_iter().map(Argument::from).collect();
    Expr::new(
        ExprKind::Call(Call { name: built_in(name), args, is_sql_syntax, ..Call::default() }),
        at,
    )
}

pub(super) fn sql_call(name: &str, args: Vec<Expr>, at: usize) -> Expr {
    built_in_call(name, args, true, at)
}

pub(super) fn plain_call(name: &str, args: Vec<Expr>, at: usize) -> Expr {
    built_in_call(name, args, false, at)
}

impl Parser<'_> {
    pub(super) fn function_name(&mut self) -> Result<Name> {
        if self.word(1) == "." {
            self.dotted_name()
        } else {
            Ok(vec![self.advance_if(self.is_function_name(0))?])
        }
    }

    /// All that stands in a call's parentheses.
    pub(super) fn arguments(&mut self, name: Name) -> Result<Call> {
        let mut call = Call { name, ..Call::default() };
        self.expect("(")?;
        call.is_star = self.take("*");
        if !call.is_star && !self.is(")") {
            let quantifier = self.choose(&[("distinct", true), ("all", false)]);
            call.is_distinct = quantifier == Some(true);
            loop {
                call.is_variadic = quantifier.is_none() && self.take("variadic");
                call.args.push(self.argument()?);
                if call.is_variadic || !self.take(",") {
                    break;
                }
            }
            call.order = self.order_by()?;
        }
        self.expect(")").map(|()| call)
    }

    pub(super) fn is_named_argument(&self) -> bool {
        matches!(self.word(1), "=>" | ":=") && self.is_function_name(0)
    }

    pub(super) fn argument(&mut self) -> Result<Argument> {
        let name = self.is_named_argument().then(|| self.advance());
        self.next += usize::from(name.is_some());
        Ok(Argument { name, value: self.expr()? })
    }

    /// `WITHIN GROUP`, `FILTER` and `OVER`.
    pub(super) fn aggregate_clauses(&mut self, call: &mut Call) -> Result<()> {
        let at = self.at();
        if self.take("within") {
            if !call.order.is_empty() {
                fail!(at, SYNTAX, "cannot use multiple ORDER BY clauses with WITHIN GROUP");
            }
            if call.is_distinct || call.is_variadic {
                let word = if call.is_distinct { "DISTINCT" } else { "VARIADIC" };
                fail!(at, SYNTAX, "cannot use {word} with WITHIN GROUP");
            }
            self.expect("group ( order by")?;
            (call.order, call.is_within_group) = (self.list(Self::sort_by)?, true);
            self.expect(")")?;
        }
        self.filter_and_over(call)
    }

    pub(super) fn filter_and_over(&mut self, call: &mut Call) -> Result<()> {
        if self.take("filter") {
            self.expect("( where")?;
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        if self.take("over") {
            let at = self.at();
            let window = if self.is("(") {
                self.window()?
            } else {
                Window { name: Some(self.name()?), at, ..Window::default() }
            };
            call.over = Some(Box::new(window));
        }
        Ok(())
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        let mut window = Window { at: self.at(), frame: DEFAULT, ..Window::default() };
        self.expect("(")?;
        if self.is_name(0) && !matches!(self.word(0), "partition" | "range" | "rows" | "groups") {
            window.base = Some(self.advance());
        }
        window.partition = self.list_after("partition by", Self::expr)?;
        window.order = self.order_by()?;
        if let Some(mode) = self.choose(&[("range", RANGE), ("rows", ROWS), ("groups", GROUPS)]) {
            let extent = self.frame_extent(&mut window)?;
            let exclusions = [
                ("current row", EXCLUDE_CURRENT_ROW),
                ("group", EXCLUDE_GROUP),
                ("ties", EXCLUDE_TIES),
                ("no others", 0),
            ];
            let exclusion = self.after("exclude", |this| this.expect_choice(&exclusions))?;
            window.frame = NONDEFAULT | mode | extent | exclusion.unwrap_or(0);
        }
        self.expect(")").map(|()| window)
    }

    fn frame_extent(&mut self, window: &mut Window) -> Result<u32> {
        let is_between = self.take("between");
        let mut at = self.at();
        let start = self.frame_bound(&mut window.start)?;
        if start == START_UNBOUNDED_FOLLOWING {
            fail!(at, WINDOWING, "frame start cannot be UNBOUNDED FOLLOWING");
        }
        let mut end = START_CURRENT_ROW;
        if is_between {
            self.expect("and")?;
            at = self.at();
            end = self.frame_bound(&mut window.end)?;
        }
        let fault = match (start, end) {
            (_, START_UNBOUNDED_PRECEDING) => "frame end cannot be UNBOUNDED PRECEDING",
            (START_OFFSET_FOLLOWING, _) if !is_between => {
                "frame starting from following row cannot end with current row"
            }
            (START_CURRENT_ROW, START_OFFSET_PRECEDING) => {
                "frame starting from current row cannot have preceding rows"
            }
            (START_OFFSET_FOLLOWING, START_OFFSET_PRECEDING | START_CURRENT_ROW) => {
                "frame starting from following row cannot have preceding rows"
            }
            _ => return Ok(start | end << 1 | if is_between { BETWEEN } else { 0 }),
        };
        fail!(at, WINDOWING, "{fault}")
    }

    /// The bit that it would have as a start.
    fn frame_bound(&mut self, offset: &mut Option<Expr>) -> Result<u32> {
        let fixed = [
            ("unbounded preceding", START_UNBOUNDED_PRECEDING),
            ("unbounded following", START_UNBOUNDED_FOLLOWING),
            ("current row", START_CURRENT_ROW),
        ];
        if let Some(bound) = self.choose(&fixed) {
            return Ok(bound);
        }
        *offset = Some(self.expr()?);
        self.expect_choice(&[
            ("preceding", START_OFFSET_PRECEDING),
            ("following", START_OFFSET_FOLLOWING),
        ])
    }
}
