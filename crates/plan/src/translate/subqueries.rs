//! Subqueries in expressions, and `WITH` queries.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pgsluice_base::Result;
use pgsluice_format::type_oid;
use pgsluice_tree::{CommonTableExpr, CteEntry, Materialize, SetOperand, SubLink, SubLinkKind};

use super::{CteState, Translator, malformed, numbered, unsupported};
use crate::{Column, Cte, Plan, Rel, Scalar, Subquery, SubqueryUse};

fn columns_like(values: &[Scalar]) -> Vec<Column> {
    values
        .iter()
        .map(|it| Column::like(it.as_column().map_or("column", |it| &it.name), it))
        .collect()
}

impl<'a> Translator<'a> {
    pub(super) fn sub_link(&mut self, link: &'a SubLink) -> Result<Scalar> {
        let mut plan = self.query(&link.query)?;
        let first_type = || numbered(&plan.outputs, 1).map(|it| it.ty.clone());
        let (usage, ty) = match link.kind {
            SubLinkKind::Scalar => (SubqueryUse::Value, first_type()?),
            SubLinkKind::Array => {
                let ty = first_type()?;
                let is_array = ty.element().is_some() && ty.typarray.0 == 0;
                (
                    SubqueryUse::Array,
                    if is_array { ty } else { self.env.definitions.array_of(&ty)? },
                )
            }
            SubLinkKind::Exists => {
                plan.outputs.clear();
                (SubqueryUse::Exists, self.boolean.clone())
            }
            SubLinkKind::Any | SubLinkKind::All => {
                let columns = columns_like(&plan.outputs);
                let test =
                    self.sub_link_test(link, columns.iter().map(Column::scalar).collect())?;
                let flipped = |test: Scalar| {
                    if link.kind == SubLinkKind::All { test.negated() } else { test }
                };
                return Ok(flipped(Subquery::new(plan).used_as(
                    SubqueryUse::Any(columns),
                    self.boolean.clone(),
                    Some(flipped(test)),
                )));
            }
            SubLinkKind::RowCompare => {
                let types: Vec<_> = plan.outputs.iter().map(|it| it.ty.clone()).collect();
                let row = self.row(pgsluice_format::Oid(type_oid::RECORD), &[], plan.outputs)?;
                let row = Subquery::new(Plan { rel: plan.rel, outputs: vec![row.clone()] })
                    .used_as(SubqueryUse::Value, row.ty.clone(), None);
                return self.with_value(row, |this, row| {
                    let fields = types
                        .into_iter()
                        .enumerate()
                        .map(|(index, ty)| this.field(row.clone(), index, ty));
                    this.sub_link_test(link, fields.collect())
                });
            }
            SubLinkKind::MultiExpr => return Err(unsupported("an expression that writes")),
        };
        Ok(Subquery::new(plan).used_as(usage, ty, None))
    }

    fn sub_link_test(&mut self, link: &'a SubLink, outputs: Vec<Scalar>) -> Result<Scalar> {
        let outer = std::mem::replace(&mut self.subquery_outputs, outputs);
        let test =
            self.expr(link.test.as_ref().ok_or_else(|| malformed("a subquery has no test"))?);
        self.subquery_outputs = outer;
        test
    }

    pub(super) fn cte(&mut self, entry: &CteEntry) -> Result<(Rel, Vec<Column>)> {
        let ctes = &self.level(entry.levels_up)?.ctes;
        let place = ctes
            .iter()
            .position(|(cte, _)| cte.name == entry.name)
            .ok_or_else(|| malformed("a WITH query is missing"))?;
        let (definition, state) = ctes[place].clone();
        let cte = match state {
            CteState::Recursing(round, columns) => {
                let columns = columns_like(&columns.iter().map(Column::scalar).collect::<Vec<_>>());
                return Ok((Rel::LastRound { round, columns: columns.clone() }, columns));
            }
            CteState::Done(cte) => cte,
            CteState::Unused => {
                let subquery = Subquery::new(
                    self.further_out(entry.levels_up, |this| this.cte_plan(definition, place))?,
                );
                let is_materialized =
                    definition.materialize == Materialize::Always || subquery.is_volatile;
                let cte = Arc::new(Cte { subquery, reads: AtomicUsize::new(0), is_materialized });
                let is_shared = definition.materialize != Materialize::Never || is_materialized;
                self.level(entry.levels_up)?.ctes[place].1 =
                    if is_shared { CteState::Done(cte.clone()) } else { CteState::Unused };
                cte
            }
        };
        cte.reads.fetch_add(1, Ordering::Relaxed);
        let columns = columns_like(&cte.subquery.plan.outputs);
        Ok((Rel::Shared { cte, columns: columns.clone() }, columns))
    }

    fn cte_plan(&mut self, definition: &'a CommonTableExpr, place: usize) -> Result<Plan> {
        let query = &definition.query;
        let (true, Some(SetOperand::Operation(union))) =
            (definition.is_recursive, &query.set_operation)
        else {
            return self.query(query);
        };
        self.within(query, |this| {
            let first = this.operand(query, &union.left, &union.types)?;
            let first = this.with_trail(definition, first, None)?;
            let (columns, round) = (
                columns_like(&first.outputs),
                Column::plain("round", this.env.ty(type_oid::INT8)?),
            );
            this.level(1)?.ctes[place].1 = CteState::Recursing(round.clone(), columns.clone());
            let next = this.operand(query, &union.right, &union.types)?;
            let next = Subquery::new(this.with_trail(definition, next, Some(&round))?);
            let outputs = columns.iter().map(Column::scalar).collect();
            Ok(Plan {
                rel: Rel::Recursive {
                    first: first.into(),
                    next,
                    round,
                    columns,
                    is_distinct: !union.is_all,
                },
                outputs,
            })
        })
    }
}
