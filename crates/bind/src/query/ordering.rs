//! `ORDER BY` and `DISTINCT`.

use pgsluice_base::Result;
use pgsluice_tree::SortGroupClause;

use super::Targets;
use crate::ast::{self, SortBy, SortOrder};
use crate::binder::Binder;
use crate::errors::{BAD_COLUMN_REFERENCE, NO_FUNCTION, WRONG_OBJECT, error, fail};
use crate::place::Place;

impl Binder<'_> {
    pub(super) fn sort_clause(
        &mut self,
        targets: &mut Targets,
        list: &[SortBy],
        place: Place,
    ) -> Result<Vec<SortGroupClause>> {
        let mut keys = Vec::new();
        for sort in list {
            let index = self.target_for(targets, &sort.expr, place)?;
            self.add_sort_key(targets, index, sort, &mut keys)?;
        }
        Ok(keys)
    }

    pub fn add_sort_key(
        &mut self,
        targets: &mut Targets,
        index: usize,
        sort: &SortBy,
        keys: &mut Vec<SortGroupClause>,
    ) -> Result<()> {
        self.make_known(&mut targets.list[index])?;
        let (ty, at) = (targets.list[index].value.ty, sort.expr.at);
        let (sort_operator, equality_operator, descends) = match &sort.order {
            SortOrder::Ascending => {
                self.operators_for(ty, true, at).map(|it| (it.less, it.equal, false))?
            }
            SortOrder::Descending => {
                self.operators_for(ty, true, at).map(|it| (it.greater, it.equal, true))?
            }
            SortOrder::Using(name) => {
                let operator = self.find_operator(name, &[ty, ty], at)?;
                if !self.is_binary_coercible(ty, operator.oprleft)?
                    || !self.is_binary_coercible(ty, operator.oprright)?
                {
                    fail!(
                        at,
                        NO_FUNCTION,
                        "operator requires run-time type coercion: {0} {1} {0}",
                        self.shown(ty),
                        name.join(".")
                    );
                }
                let Some((equal, descends)) = self.equality_for(operator.oid)? else {
                    let error = error(
                        at,
                        WRONG_OBJECT,
                        format_args!(
                            "operator {} is not a valid ordering operator",
                            operator.oprname
                        ),
                    );
                    return Err(error.with_hint("ordering operators must be \"<\" or \">\" members of btree operator families"));
                };
                (operator.oid, equal, descends)
            }
        };
        let label = targets.label(index);
        // Rows that one order cannot tell apart are equal in its reverse too.
        if !keys.iter().any(|it| (it.label, it.equality_operator) == (label, equality_operator)) {
            keys.push(SortGroupClause {
                label,
                sort_operator,
                equality_operator,
                has_nulls_first: sort.has_nulls_first.unwrap_or(descends),
            });
        }
        Ok(())
    }

    /// Adds the target unless it is among the keys, and gives its label.
    pub(super) fn add_group_key(
        &mut self,
        targets: &mut Targets,
        index: usize,
        needs_order: bool,
        keys: &mut Vec<SortGroupClause>,
    ) -> Result<u32> {
        self.make_known(&mut targets.list[index])?;
        let label = targets.label(index);
        if keys.iter().all(|it| it.label != label) {
            let value = &targets.list[index].value;
            self.operators_for(value.ty, false, value.at)?;
            let operators = self.operators_for(value.ty, needs_order, value.at)?;
            keys.push(SortGroupClause {
                label,
                sort_operator: operators.less,
                equality_operator: operators.equal,
                has_nulls_first: false,
            });
        }
        Ok(label)
    }

    /// All result columns, the sorted ones first. None if it is sorted by anything else.
    pub fn distinct_keys(
        &mut self,
        targets: &mut Targets,
        order: &[SortGroupClause],
        needs_order: bool,
    ) -> Result<Option<Vec<SortGroupClause>>> {
        if targets.list.iter().any(|it| it.is_junk && order.iter().any(|key| key.label == it.label))
        {
            return Ok(None);
        }
        let mut keys = order.to_vec();
        for index in 0..targets.list.iter().filter(|it| !it.is_junk).count() {
            self.add_group_key(targets, index, needs_order, &mut keys)?;
        }
        Ok(Some(keys))
    }

    pub(super) fn distinct_clause(
        &mut self,
        targets: &mut Targets,
        on: &[ast::Expr],
        order: &[SortGroupClause],
        at: usize,
    ) -> Result<Vec<SortGroupClause>> {
        let Some(first) = on.first() else {
            let at = targets.list.iter().find(|it| it.is_junk).map_or(at, |it| it.value.at);
            let refusal = || {
                error(
                    at,
                    BAD_COLUMN_REFERENCE,
                    "for SELECT DISTINCT, ORDER BY expressions must appear in select list",
                )
            };
            return self.distinct_keys(targets, order, false)?.ok_or_else(refusal);
        };
        let indexes = on
            .iter()
            .map(|it| self.target_for(targets, it, Place::DistinctOn))
            .collect::<Result<Vec<_>>>()?;
        let labels: Vec<_> = indexes.iter().map(|it| targets.label(*it)).collect();
        let mut keys: Vec<_> =
            order.iter().take_while(|it| labels.contains(&it.label)).cloned().collect();
        let leading = keys.len();
        for index in indexes {
            self.add_group_key(targets, index, false, &mut keys)?;
        }
        if leading < order.len() && leading < keys.len() {
            fail!(
                first.at,
                BAD_COLUMN_REFERENCE,
                "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            );
        }
        Ok(keys)
    }
}
