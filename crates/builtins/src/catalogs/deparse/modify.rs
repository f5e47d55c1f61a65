//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`, as rules and functions hold them.

use pgsluice_bind::meanings::default_class;
use pgsluice_catalog::records::{Constraint, OperatorClass};
use pgsluice_datum::Field;
use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::uncast;
use pgsluice_tree::*;

use super::columns::item;
use super::expression::subscripts;
use super::pieces::*;
use super::select::{condition, values};
use super::{Outputs, Writer, malformed, numbered};
use crate::catalogs::names::Kind;
use crate::catalogs::{NONE, get, when};

const OVERRIDING: [&str; 3] = ["", " OVERRIDING USER VALUE", " OVERRIDING SYSTEM VALUE"];

impl<'t> Writer<'t> {
    pub(super) fn modify(&mut self, query: &'t Query) -> Result<()> {
        let entry = numbered(&query.range_table, query.result_entry)?;
        let EntrySource::Relation(table) = &entry.source else {
            return Err(malformed("it changes no table"));
        };
        let (verb, is_insert) = match query.command {
            Command::Insert => ("INSERT INTO ", true),
            Command::Update => ("UPDATE ", false),
            Command::Delete => ("DELETE FROM ", false),
            _ => ("MERGE INTO ", false),
        };
        let only = when(!table.has_children && !is_insert, "ONLY ");
        self.put((self.opening(verb), only, Kind::Relation.name(self.env, table.relation)?))?;
        self.alias(entry, query.result_entry, if is_insert { " AS " } else { " " })?;
        let columns = &self.env.definitions.fields_of(table.relation)?;
        let filter = condition(query.from.as_ref().and_then(|from| from.condition.as_ref()));
        match query.command {
            Command::Insert => self.insert(query, columns)?,
            Command::Update => {
                self.put(" SET ")?;
                self.settings(columns, &query.targets)?;
                self.sources(query, " FROM ").and_then(|()| self.put(filter))?;
            }
            Command::Delete => self.sources(query, " USING ").and_then(|()| self.put(filter))?,
            _ => self.merge(query, columns)?,
        }
        self.returning(query)
    }

    /// The column with any fields and subscripts, and the value that is put there.
    fn assignment(
        &mut self,
        columns: &[Field],
        target: &'t TargetEntry,
    ) -> Result<(String, &'t Expr)> {
        let mut place = self.aside(Name(&numbered(columns, target.number as usize)?.name))?;
        let mut value = &target.expr;
        loop {
            let inner = match value {
                Expr::CoerceToDomain(it) if it.form == CoercionForm::ImplicitCast => &it.arg,
                other => other,
            };
            value = match inner {
                Expr::FieldStore(store) => {
                    let ty = self.env.definitions.ty(store.ty)?;
                    let field = numbered(
                        ty.fields().unwrap_or_default(),
                        *numbered(&store.fields, 1)? as usize,
                    )?;
                    place += &self.aside((".", Name(&field.name)))?;
                    numbered(&store.values, 1)?
                }
                Expr::Subscript(reference) => {
                    let Some(assigned) = &reference.assigned else { return Ok((place, value)) };
                    place += &self.aside(subscripts(reference))?;
                    assigned
                }
                _ => return Ok((place, value)),
            }
        }
    }

    fn assignments(
        &mut self,
        columns: &[Field],
        targets: &'t [TargetEntry],
    ) -> Result<Vec<(String, &'t Expr)>> {
        targets.iter().filter(|it| !it.is_junk).map(|it| self.assignment(columns, it)).collect()
    }

    /// Writes the list of columns, and returns that of their values.
    fn insertion(
        &mut self,
        columns: &[Field],
        targets: &'t [TargetEntry],
        overriding: Overriding,
    ) -> Result<Option<impl Piece<'t> + use<'t>>> {
        let (places, values): (Vec<_>, Vec<_>) =
            self.assignments(columns, targets)?.into_iter().unzip();
        self.put((
            (!places.is_empty()).then(|| (" (", commas(places), ")")),
            OVERRIDING[overriding as usize],
        ))?;
        Ok((!values.is_empty())
            .then(|| ("(", commas(values.into_iter().map(|it| item(it, false))), ")")))
    }

    fn insert(&mut self, query: &'t Query, columns: &[Field]) -> Result<()> {
        let row = self.insertion(columns, &query.targets, query.overriding)?;
        self.put(" ")?;
        let mut sources = query.range_table.iter().map(|entry| &entry.source);
        match (
            sources.find(|it| matches!(it, EntrySource::Subquery(_) | EntrySource::Values(_))),
            row,
        ) {
            (Some(EntrySource::Subquery(select)), _) => self.query(select, Outputs::UNSEEN)?,
            (Some(EntrySource::Values(rows)), _) => self.put(values(rows))?,
            (_, Some(row)) => self.put((Clause("VALUES ", 2), row))?,
            (_, None) => self.put("DEFAULT VALUES")?,
        }
        let Some(conflict) = &query.on_conflict else { return Ok(()) };
        self.put(" ON CONFLICT")?;
        if !conflict.arbiters.is_empty() {
            let had_prefixes = std::mem::take(&mut self.scope()?.has_prefixes);
            let arbiters =
                commas(conflict.arbiters.iter().map(|it| with(|writer| writer.arbiter(it))));
            self.put(("(", arbiters, ")", condition(conflict.arbiter_condition.as_ref())))?;
            self.scope()?.has_prefixes = had_prefixes;
        } else if conflict.constraint != NONE {
            self.put((
                " ON CONSTRAINT ",
                Name(&get::<Constraint>(self.env, conflict.constraint)?.conname),
            ))?;
        }
        if conflict.action == ConflictAction::Nothing {
            return self.put(" DO NOTHING");
        }
        self.put(" DO UPDATE SET ")?;
        self.settings(columns, &conflict.assignments)?;
        self.put(condition(conflict.condition.as_ref()))
    }

    fn arbiter(&mut self, arbiter: &'t InferenceElem) -> Result<()> {
        let is_bare = matches!(&arbiter.expr, Expr::Var(_))
            || matches!(&arbiter.expr, Expr::Func(it) if it.form == CoercionForm::Call);
        self.put((
            enclosed(!is_bare, Hidden(&arbiter.expr)),
            (arbiter.collation != NONE).then_some(Collate(arbiter.collation)),
        ))?;
        if arbiter.operator_class == NONE {
            return Ok(());
        }
        let class = get::<OperatorClass>(self.env, arbiter.operator_class)?;
        let is_default = default_class(self.env, class.opcintype, class.opcmethod)?
            .is_some_and(|it| it.oid == class.oid);
        self.put((!is_default).then_some((" ", Kind::OperatorClass.name(self.env, class.oid)?)))
    }

    /// In `SET (a, b) = (SELECT ...)` each column has a parameter, whose upper half names the subquery.
    fn settings(&mut self, columns: &[Field], targets: &'t [TargetEntry]) -> Result<()> {
        let subquery = |value: &Expr| match uncast(value) {
            Expr::Param(param) if param.kind == ParamKind::MultiExpr => {
                let is_it =
                    |it: &&Expr| matches!(it, Expr::SubLink(link) if link.id == param.id >> 16);
                targets.iter().map(|it| &it.expr).find(is_it)
            }
            _ => None,
        };
        let assignments = self.assignments(columns, targets)?;
        let groups = assignments.chunk_by(|a, b| {
            subquery(a.1).zip(subquery(b.1)).is_some_and(|(a, b)| std::ptr::eq(a, b))
        });
        self.put(commas(groups.map(|group| {
            let (places, link) =
                (commas(group.iter().map(|(place, _)| place.as_str())), subquery(group[0].1));
            (enclosed(link.is_some(), places), " = ", Hidden(link.unwrap_or(group[0].1)))
        })))
    }

    fn merge(&mut self, query: &'t Query, columns: &[Field]) -> Result<()> {
        self.sources(query, " USING ")?;
        self.put((Clause(" ON ", 2), query.merge_condition.as_ref().map(Hidden)))?;
        let has_both_kinds =
            query.merge_actions.iter().any(|it| it.when == MergeMatch::NotMatchedBySource);
        for action in &query.merge_actions {
            let by_target = if has_both_kinds { "NOT MATCHED BY TARGET" } else { "NOT MATCHED" };
            let test = action.condition.as_ref().map(|it| (Clause(" AND ", 3), Hidden(it)));
            self.put((
                Clause(" WHEN ", 2),
                ["MATCHED", "NOT MATCHED BY SOURCE", by_target][action.when as usize],
                test,
                Clause(" THEN ", 3),
            ))?;
            match action.command {
                Command::Insert => {
                    self.put("INSERT")?;
                    match self.insertion(columns, &action.targets, action.overriding)? {
                        Some(row) => self.put((Clause(" VALUES ", 4), row))?,
                        None => self.put(" DEFAULT VALUES")?,
                    }
                }
                Command::Update => self
                    .put("UPDATE SET ")
                    .and_then(|()| self.settings(columns, &action.targets))?,
                Command::Delete => self.put("DELETE")?,
                _ => self.put("DO NOTHING")?,
            }
        }
        Ok(())
    }

    fn returning(&mut self, query: &'t Query) -> Result<()> {
        if query.returning.is_empty() {
            return Ok(());
        }
        let aliases = [("OLD AS ", "old", &query.old_alias), ("NEW AS ", "new", &query.new_alias)]
            .into_iter();
        let renamed: Vec<_> = aliases
            .filter_map(|(word, usual, alias)| {
                Some((word, Name(alias.as_ref().filter(|it| *it != usual)?)))
            })
            .collect();
        self.put((
            Clause(" RETURNING", 1),
            (!renamed.is_empty()).then(|| (" WITH (", commas(renamed), ")")),
        ))?;
        self.outputs(&query.returning)
    }
}
