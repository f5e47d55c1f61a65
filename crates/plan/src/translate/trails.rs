//! `SEARCH` and `CYCLE`: the columns in which a recursive query notes the way that it came.

use pgsluice_base::Result;
use pgsluice_datum::{Array, Datum, Strategy};
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::CommonTableExpr;

use super::{Translator, malformed, unsupported};
use crate::{Column, Kind, Plan, Rel, Scalar};

impl<'a> Translator<'a> {
    /// Adds them to the first term, or to the one that reads the `round` before.
    pub(super) fn with_trail(
        &mut self,
        cte: &'a CommonTableExpr,
        term: Plan,
        round: Option<&Column>,
    ) -> Result<Plan> {
        if cte.search.is_none() && cte.cycle.is_none() {
            return Ok(term);
        }
        let (mut rel, own) = term.into_columns(|_| "column".into());
        let (mut before, given) = (Vec::new(), rel.columns());
        rel.visit(&mut |step| match step {
            Rel::LastRound { round: its, columns } if Some(its) == round => {
                before = columns[own.len().min(columns.len())..].to_vec()
            }
            _ => {}
        });
        if round.is_some()
            && (before.is_empty() || before.iter().any(|column| !given.contains(&column.id)))
        {
            return Err(unsupported("SEARCH or CYCLE in a recursive term that groups its rows"));
        }
        let (mut before, mut outputs) =
            (before.iter().map(Column::scalar), own.iter().map(Column::scalar).collect::<Vec<_>>());
        let named = |names: &[String]| {
            let all = cte
                .columns
                .iter()
                .chain(cte.query.targets.iter().skip(cte.columns.len()).flat_map(|it| &it.name));
            let value = |name: &String| {
                all.clone()
                    .zip(&own)
                    .find(|(known, _)| *known == name)
                    .map(|(_, column)| column.scalar())
            };
            names
                .iter()
                .map(value)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| malformed("it searches by a column that it lacks"))
        };
        let record = Oid(type_oid::RECORD);
        if let Some(search) = &cte.search {
            let (values, earlier) = (named(&search.columns)?, before.next());
            outputs.push(match search.is_breadth_first {
                true => self.row(
                    record,
                    &[&["*DEPTH*".to_owned()], &search.columns[..]].concat(),
                    [vec![self.depth_after(earlier)?], values].concat(),
                )?,
                false => self.path(earlier, self.row(record, &search.columns, values)?)?,
            });
        }
        if let Some(cycle) = &cte.cycle {
            let (marked, unmarked) = (self.expr(&cycle.marked)?, self.expr(&cycle.unmarked)?);
            let (row, (mark, path)) = (
                self.row(record, &cycle.columns, named(&cycle.columns)?)?,
                (before.next(), before.next()),
            );
            rel = rel.filtered(
                mark.into_iter()
                    .map(|mark| {
                        self.test(
                            Kind::Compare(Strategy::NotEqual, marked.collation),
                            vec![mark, marked.clone()],
                        )
                    })
                    .collect(),
            );
            let is_on = |this: &mut Self, path: &Scalar| {
                this.with_local(Column::like("step", &row), |this, step| {
                    let is_same = this.test(
                        Kind::Compare(Strategy::Equal, Oid(0)),
                        vec![row.clone(), step.scalar()],
                    );
                    Ok(this.test(Kind::AnyElement(step.clone()), vec![path.clone(), is_same]))
                })
            };
            let has_cycled =
                path.as_ref().map_or(Ok(self.truth(false)), |path| is_on(self, path))?;
            outputs.extend([
                self.choice(Kind::Case, marked.ty.clone(), vec![has_cycled, marked, unmarked]),
                self.path(path, row)?,
            ]);
        }
        Ok(Plan { rel, outputs })
    }

    fn depth_after(&self, earlier: Option<Scalar>) -> Result<Scalar> {
        let ty = self.env.ty(type_oid::INT8)?;
        let depth = earlier.map(|row| self.field(row, 0, ty.clone()));
        Ok(self.folded(Scalar::computed(
            "next_depth",
            ty,
            depth.into_iter().collect(),
            true,
            |_, args| args.first().map_or(Ok(0), |it| it.int().map(|it| it + 1)).map(Datum::Int),
        )))
    }

    fn path(&self, earlier: Option<Scalar>, step: Scalar) -> Result<Scalar> {
        let element = self.env.ty(type_oid::RECORD)?;
        Ok(Scalar::computed(
            "path",
            self.env.definitions.array_of(&element)?,
            [step].into_iter().chain(earlier).collect(),
            true,
            move |call, args| {
                let earlier = args
                    .get(1)
                    .map(|path| Array::read(call, path))
                    .transpose()?
                    .map(|path| path.items);
                Array::list(
                    element.clone(),
                    earlier.into_iter().flatten().chain([args[0].clone()]).collect(),
                )
                .to_datum()
            },
        ))
    }
}
