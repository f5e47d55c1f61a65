//! `GROUP BY`, with its sets.

use pgsluice_base::Result;
use pgsluice_tree::{GroupingSet, GroupingSetKind, SortGroupClause};

use super::Targets;
use crate::ast::{Expr, ExprKind, GroupItem};
use crate::binder::Binder;
use crate::errors::{TOO_MANY_COLUMNS, fail};
use crate::place::Place;

const MAX_CUBE: usize = 12;

/// The keys of a `GROUP BY` or a `PARTITION BY` so far.
pub(super) struct Keys<'a> {
    pub targets: &'a mut Targets,
    /// A key that is also sorted by takes that order, so that one sort serves both.
    pub order: &'a [SortGroupClause],
    pub found: Vec<SortGroupClause>,
}

/// Parentheses around several keys make no row.
fn flatten<'a>(expr: &'a Expr, keys: &mut Vec<&'a Expr>) {
    match &*expr.kind {
        ExprKind::Row { args, is_explicit: false } => args.iter().for_each(|it| flatten(it, keys)),
        _ => keys.push(expr),
    }
}

impl Binder<'_> {
    pub(super) fn group_clause(
        &mut self,
        targets: &mut Targets,
        items: &[GroupItem],
        order: &[SortGroupClause],
    ) -> Result<(Vec<SortGroupClause>, Vec<GroupingSet>)> {
        let mut keys = Keys { targets, order, found: Vec::new() };
        let mut sets =
            items.iter().map(|it| self.grouping_set(it, &mut keys)).collect::<Result<Vec<_>>>()?;
        if items.iter().all(|it| matches!(it, GroupItem::Expr(_))) {
            sets.clear();
        }
        Ok((keys.found, sets))
    }

    pub(super) fn group_key(
        &mut self,
        expr: &Expr,
        place: Place,
        keys: &mut Keys<'_>,
    ) -> Result<u32> {
        let index = self.target_for(keys.targets, expr, place)?;
        let label = keys.targets.label(index);
        if keys.found.iter().all(|it| it.label != label) {
            keys.found.extend(keys.order.iter().find(|it| it.label == label).cloned());
        }
        self.add_group_key(keys.targets, index, false, &mut keys.found)
    }

    fn grouping_set(&mut self, item: &GroupItem, keys: &mut Keys<'_>) -> Result<GroupingSet> {
        let (kind, items, at) = match item {
            GroupItem::Set { kind: GroupingSetKind::Empty, .. } => {
                return Ok(GroupingSet::Simple(Vec::new()));
            }
            GroupItem::Set { kind, items, at } => (*kind, items, *at),
            GroupItem::Expr(expr) => {
                let (mut exprs, mut labels) = (Vec::new(), Vec::new());
                flatten(expr, &mut exprs);
                for expr in exprs {
                    let label = self.group_key(expr, Place::GroupBy, keys)?;
                    labels.extend(Some(label).filter(|it| !labels.contains(it)));
                }
                return Ok(GroupingSet::Simple(labels));
            }
        };
        if kind == GroupingSetKind::Cube && items.len() > MAX_CUBE {
            fail!(at, TOO_MANY_COLUMNS, "CUBE is limited to {MAX_CUBE} elements");
        }
        let mut sets = Vec::new();
        for item in items {
            match self.grouping_set(item, keys)? {
                GroupingSet::Of(GroupingSetKind::Sets, inner) => sets.extend(inner),
                set => sets.push(set),
            }
        }
        Ok(GroupingSet::Of(kind, sets))
    }
}

/// How many sets it stands for.
pub(super) fn set_count(set: &GroupingSet) -> usize {
    match set {
        GroupingSet::Simple(_) => 1,
        GroupingSet::Of(GroupingSetKind::Rollup, sets) => sets.len() + 1,
        GroupingSet::Of(GroupingSetKind::Cube, sets) => 1 << sets.len(),
        GroupingSet::Of(_, sets) => sets.iter().map(set_count).sum(),
    }
}

/// Whether each of those sets has the key.
pub(super) fn always_has(set: &GroupingSet, label: u32) -> bool {
    match set {
        GroupingSet::Simple(labels) => labels.contains(&label),
        GroupingSet::Of(kind, sets) => {
            *kind == GroupingSetKind::Sets && sets.iter().all(|it| always_has(it, label))
        }
    }
}
