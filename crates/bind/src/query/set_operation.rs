//! `UNION`, `INTERSECT` and `EXCEPT`.

use pgsluice_base::Result;
use pgsluice_tree::{
    Alias, EntrySource, Query, RangeTblRef, SetOperand, SetOperationStmt, SetOperator,
};

use super::{Role, Targets};
use crate::ast::{Body, Select, SetOperation};
use crate::binder::{Binder, Typed};
use crate::errors::{SYNTAX, UNSUPPORTED, error, fail};
use crate::nodes::{placeholder, select_from};
use crate::place::Place;
use crate::scope::{Column, Item};
use crate::typing::oids::{RECORD, UNKNOWN};

struct Operand {
    node: SetOperand,
    /// They have the names and the places of the leftmost leaf's.
    columns: Vec<Column>,
    at: usize,
}

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        operation: &SetOperation,
        select: &Select,
        role: Role<'_>,
        targets: &mut Targets,
    ) -> Result<Query> {
        refuse_lock(select)?;
        let Operand { node, columns, at } = self.combine(operation, role)?;
        targets.push_columns(&columns, at)?;
        let count = columns.len();
        let item = Item {
            entry: 1,
            name: None,
            relation: None,
            columns: columns.into(),
            shows_columns: true,
            is_lateral_only: false,
            is_out_of_reach: false,
        };
        self.level.items.push(item);
        let order = self.sort_clause(targets, &select.order, Place::OrderBy)?;
        self.level.items.clear();
        if let Some(extra) = targets.list.get(count) {
            let error = error(
                extra.value.at,
                UNSUPPORTED,
                "invalid UNION/INTERSECT/EXCEPT ORDER BY clause",
            );
            return Err(error.with_hint("only result column names can be used; add the expression to every SELECT, or move the UNION into a FROM clause"));
        }
        Ok(Query { order, set_operation: Some(node), ..select_from(Vec::new()) })
    }

    fn operand(&mut self, select: &Select) -> Result<Operand> {
        refuse_lock(select)?;
        let has_clauses = select.with.is_some()
            || !select.order.is_empty()
            || select.limit.is_some()
            || select.offset.is_some();
        if let (Body::SetOperation(operation), false) = (&select.body, has_clauses) {
            return self.combine(operation, Role::Plain);
        }
        let bound = self.select(select, Role::Operand)?;
        let alias = Alias {
            name: format!("*SELECT* {}", self.level.range_table.len() + 1),
            columns: Vec::new(),
        };
        let item = self.level.add_entry(
            EntrySource::Subquery(Box::new(bound.query)),
            "",
            Some(&alias),
            bound.columns,
            select.at,
        )?;
        self.level.entry_mut(item.entry).is_in_from = false;
        Ok(Operand {
            node: SetOperand::Leaf(Box::new(RangeTblRef { entry: item.entry })),
            columns: item.columns.to_vec(),
            at: select.at,
        })
    }

    fn combine(&mut self, operation: &SetOperation, role: Role<'_>) -> Result<Operand> {
        let SetOperation { operator, is_all, .. } = *operation;
        let (word, bars_left, bars_right) = match operator {
            SetOperator::Union => ("UNION", false, false),
            SetOperator::Intersect => ("INTERSECT", is_all, is_all),
            SetOperator::Except => ("EXCEPT", is_all, true),
        };
        let left = self.behind(bars_left.then_some(word), |this| this.operand(&operation.left))?;
        if let (Role::Recursive(name), SetOperator::Union) = (role, operator) {
            self.begin_recursive_term(name, &left.columns)?;
        }
        let right =
            self.behind(bars_right.then_some(word), |this| this.operand(&operation.right))?;
        if left.columns.len() != right.columns.len() {
            fail!(right.at, SYNTAX, "each {word} query must have the same number of columns");
        }
        let mut columns = Vec::new();
        for (index, (first, second)) in left.columns.iter().zip(&right.columns).enumerate() {
            let values = [placeholder(first.ty, -1, left.at), placeholder(second.ty, -1, right.at)];
            let ty = self.common_type(&values, word)?;
            for (side, value) in [&left, &right].into_iter().zip(values) {
                self.fit_operand(side, index, value, ty, word)?;
            }
            if operator != SetOperator::Union || !is_all {
                self.operators_for(ty, false, left.at)?;
            }
            let modifier = if (first.ty, second.ty, first.modifier) == (ty, ty, second.modifier) {
                first.modifier
            } else {
                -1
            };
            let fields = first.fields.clone().filter(|_| ty == RECORD);
            columns.push(Column {
                entry: first.entry,
                number: first.number,
                fields,
                ..self.new_column(&first.name, ty, modifier)?
            });
        }
        let (types, modifiers) = columns.iter().map(|it| (it.ty, it.modifier)).unzip();
        let node = SetOperationStmt {
            operator,
            is_all,
            left: left.node,
            right: right.node,
            types,
            modifiers,
        };
        Ok(Operand { node: SetOperand::Operation(Box::new(node)), columns, at: left.at })
    }

    /// A literal or a parameter gets its type here. Other values are only checked, and cast when they are run.
    fn fit_operand(
        &mut self,
        side: &Operand,
        index: usize,
        stand_in: Typed,
        ty: pgsluice_format::Oid,
        word: &str,
    ) -> Result<()> {
        let (SetOperand::Leaf(leaf), UNKNOWN) = (&side.node, stand_in.ty) else {
            return self.coerce_to_common(stand_in, ty, word).map(drop);
        };
        let EntrySource::Subquery(query) = &self.level.entry(leaf.entry).source else {
            return Ok(());
        };
        let value =
            self.implicitly(Typed { expr: query.targets[index].expr.clone(), ..stand_in }, ty)?;
        if let EntrySource::Subquery(query) = &mut self.level.entry_mut(leaf.entry).source {
            query.targets[index].expr = value.expr;
        }
        Ok(())
    }
}

fn refuse_lock(select: &Select) -> Result<()> {
    select.lock.map_or(Ok(()), |lock| {
        fail!(select.at, UNSUPPORTED, "{lock} is not allowed with UNION/INTERSECT/EXCEPT")
    })
}
