//! Refuses expressions that are too deep. The parser builds a chain of operators without recursion,
//! and so has no limit for it.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Statement, Visit, Visitor};

use super::too_complex;
use crate::Failure;

const MAX_DEPTH: usize = 1000;

struct Depth(usize);

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}

/// Comes before anything that copies or prints the statement.
pub(super) fn check(statement: &Statement) -> Result<(), Failure> {
    match statement.visit(&mut Depth(0)) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(too_complex("levels of expressions", MAX_DEPTH)),
    }
}
