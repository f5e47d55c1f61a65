//! The windows that a query defines or uses.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::{Expr, WindowClause, frame};

use super::Targets;
use super::grouping::Keys;
use crate::ast;
use crate::binder::Binder;
use crate::errors::{NO_OBJECT, WINDOWING, error, fail};
use crate::place::Place;
use crate::typing::oids::INT8;

impl Binder<'_> {
    pub(super) fn windows(&mut self, targets: &mut Targets) -> Result<Vec<WindowClause>> {
        let mut clauses = Vec::new();
        for window in std::mem::take(&mut self.level.windows) {
            clauses.push(self.window(&window, &clauses, targets)?);
        }
        Ok(clauses)
    }

    fn window(
        &mut self,
        window: &ast::Window,
        earlier: &[WindowClause],
        targets: &mut Targets,
    ) -> Result<WindowClause> {
        let at = window.at;
        let named = |name: &String| earlier.iter().find(|it| it.name.as_ref() == Some(name));
        if let Some(name) = window.name.as_ref().filter(|it| named(it).is_some()) {
            fail!(at, WINDOWING, "window \"{name}\" is already defined");
        }
        let mut order = self.sort_clause(targets, &window.order, Place::WindowOrder)?;
        let mut keys = Keys { targets, order: &order, found: Vec::new() };
        for expr in &window.partition {
            self.group_key(expr, Place::WindowPartition, &mut keys)?;
        }
        let (mut partition, mut is_order_copied) = (keys.found, false);
        if let Some(name) = &window.base {
            let Some(base) = named(name) else {
                fail!(at, NO_OBJECT, "window \"{name}\" does not exist")
            };
            if !partition.is_empty() {
                fail!(at, WINDOWING, "cannot override PARTITION BY clause of window \"{name}\"");
            } else if !order.is_empty() && !base.order.is_empty() {
                fail!(at, WINDOWING, "cannot override ORDER BY clause of window \"{name}\"");
            } else if base.frame != frame::DEFAULT {
                let error = error(
                    at,
                    WINDOWING,
                    format_args!("cannot copy window \"{name}\" because it has a frame clause"),
                );
                return Err(error.with_hint("to use it as it is, omit the parentheses after OVER"));
            }
            (partition, is_order_copied) = (base.partition.clone(), order.is_empty());
            order.extend(base.order.iter().cloned());
        }
        if window.frame & frame::GROUPS != 0 && order.is_empty() {
            fail!(at, WINDOWING, "GROUPS mode requires an ORDER BY clause");
        }
        let mut clause = WindowClause {
            id: earlier.len() as u32 + 1,
            name: window.name.clone(),
            base: window.base.clone(),
            partition,
            order,
            is_order_copied,
            frame: window.frame,
            start: None,
            end: None,
            start_in_range: Oid(0),
            end_in_range: Oid(0),
        };
        (clause.start, clause.start_in_range) =
            self.frame_offset(window.start.as_ref(), &clause, at)?;
        (clause.end, clause.end_in_range) = self.frame_offset(window.end.as_ref(), &clause, at)?;
        Ok(clause)
    }

    /// With the function that applies it, for `RANGE`.
    fn frame_offset(
        &mut self,
        offset: Option<&ast::Expr>,
        clause: &WindowClause,
        at: usize,
    ) -> Result<(Option<Expr>, Oid)> {
        let Some(offset) = offset else { return Ok((None, Oid(0))) };
        if clause.frame & frame::RANGE == 0 {
            let (place, construct) = if clause.frame & frame::ROWS != 0 {
                (Place::FrameRows, "ROWS")
            } else {
                (Place::FrameGroups, "GROUPS")
            };
            return Ok((Some(self.row_count(offset, INT8, place, construct)?), Oid(0)));
        }
        let [key] = &clause.order[..] else {
            fail!(
                at,
                WINDOWING,
                "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column"
            );
        };
        let value = self.expr_in(Place::FrameRange, offset)?;
        let (function, ty) = self.in_range_function(key.sort_operator, value.ty, offset.at)?;
        Ok((Some(self.fixed_value(value, ty, "RANGE")?), function))
    }
}
