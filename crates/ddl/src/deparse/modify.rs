//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`, as rules and functions hold them.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::*;

use super::expression::uncast;
use super::{Deparser, malformed, numbered};
use crate::model::NONE;
use crate::quote::{around, identifier, list, try_list, when};

impl Deparser<'_> {
    /// Its OID, and how the statement names it.
    fn changed_table(&self, query: &Query) -> Result<(Oid, String)> {
        let entry = numbered(&query.range_table, query.result_entry)?;
        let EntrySource::Relation(table) = &entry.source else {
            return Err(malformed("it changes no table"));
        };
        let (oid, alias) = (table.relation, self.alias(query.result_entry)?);
        let only = when(!table.has_children && query.command != Command::Insert, "ONLY ");
        let has_alias =
            entry.alias.is_some() || alias != identifier(&self.model.classes.get(oid)?.relname);
        Ok((
            oid,
            format!(
                "{only}{}{}",
                self.model.relation_name(oid)?,
                when(has_alias, &format!(" AS {alias}"))
            ),
        ))
    }

    /// The column with any fields and subscripts, and the value that is put there.
    fn assignment<'e>(&self, table: Oid, target: &'e TargetEntry) -> Result<(String, &'e Expr)> {
        let (mut place, mut value) =
            (identifier(self.model.column_name(table, target.number)?), &target.expr);
        loop {
            value = match uncast(value) {
                Expr::FieldStore(store) => {
                    let name = self.model.column_name(
                        self.model.base_type(store.ty)?.typrelid,
                        *numbered(&store.fields, 1)?,
                    )?;
                    place += &format!(".{}", identifier(name));
                    numbered(&store.values, 1)?
                }
                Expr::Subscript(reference) if reference.assigned.is_some() => {
                    place += &self.subscripts(reference)?;
                    reference.assigned.as_ref().expect("it was just seen")
                }
                value => return Ok((place, value)),
            }
        }
    }

    /// What follows the table's name. `source` stands in for the targets' own values.
    fn insertion(
        &self,
        table: Oid,
        targets: &[TargetEntry],
        overriding: Overriding,
        source: Option<String>,
    ) -> Result<String> {
        let assignments =
            targets.iter().filter(|it| !it.is_junk).map(|it| self.assignment(table, it));
        let (places, values): (Vec<_>, Vec<_>) =
            assignments.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let source = match source {
            Some(source) => source,
            None if values.is_empty() => "DEFAULT VALUES".into(),
            None => format!("VALUES ({})", try_list(values.into_iter().map(|it| self.value(it)))?),
        };
        let overriding =
            ["", " OVERRIDING USER VALUE", " OVERRIDING SYSTEM VALUE"][overriding as usize];
        Ok(format!("{}{overriding}{}", around(" (", &list(places), ")"), self.line(&source)))
    }

    pub(super) fn insert(&self, query: &Query) -> Result<String> {
        let (table, name) = self.changed_table(query)?;
        let source = query.range_table.iter().find_map(|entry| match &entry.source {
            EntrySource::Subquery(select) => Some(self.query(select)),
            EntrySource::Values(rows) => Some(self.values(rows)),
            _ => None,
        });
        let rows = self.insertion(table, &query.targets, query.overriding, source.transpose()?)?;
        let conflict =
            query.on_conflict.as_ref().map(|it| self.on_conflict(table, it)).transpose()?;
        Ok(format!(
            "INSERT INTO {name}{rows}{}{}",
            conflict.unwrap_or_default(),
            self.returning(query)?
        ))
    }

    fn on_conflict(&self, table: Oid, conflict: &OnConflictExpr) -> Result<String> {
        let model = self.model;
        let arbiter = |it: &InferenceElem| {
            let mut text = match &it.expr {
                Expr::Var(var) if var.column != 0 => {
                    identifier(model.column_name(table, var.column)?)
                }
                expr => format!("({})", self.value(expr)?),
            };
            if it.collation != NONE {
                text += &format!(" COLLATE {}", model.collation_name(it.collation)?);
            }
            if it.operator_class != NONE {
                text += &format!(" {}", model.class_name(it.operator_class)?);
            }
            Ok(text)
        };
        let mut text = self.line("ON CONFLICT")
            + &around(" (", &try_list(conflict.arbiters.iter().map(arbiter))?, ")");
        text += &self.clause(" WHERE ", conflict.arbiter_condition.as_ref(), "")?;
        if conflict.constraint != NONE {
            text += &format!(
                " ON CONSTRAINT {}",
                identifier(&model.constraints.get(conflict.constraint)?.conname)
            );
        }
        Ok(match conflict.action {
            ConflictAction::Nothing => text + " DO NOTHING",
            ConflictAction::Update => {
                let condition = self.clause(" WHERE ", conflict.condition.as_ref(), "")?;
                format!(
                    "{text} DO UPDATE SET {}{condition}",
                    self.settings(table, &conflict.assignments)?
                )
            }
        })
    }

    /// In `SET (a, b) = (SELECT ...)` each column has a parameter, whose upper half names the subquery.
    fn settings(&self, table: Oid, targets: &[TargetEntry]) -> Result<String> {
        let assignments =
            targets.iter().filter(|it| !it.is_junk).map(|it| self.assignment(table, it));
        let subquery = |value: &Expr| match value {
            Expr::Param(param) if param.kind == ParamKind::MultiExpr => Some(param.id >> 16),
            _ => None,
        };
        let assignments = assignments.collect::<Result<Vec<_>>>()?;
        let groups =
            assignments.chunk_by(|a, b| subquery(a.1).is_some() && subquery(a.1) == subquery(b.1));
        try_list(groups.map(|group| {
            let places = list(group.iter().map(|(place, _)| place.clone()));
            let Some(id) = subquery(group[0].1) else {
                return Ok(format!("{places} = {}", self.value(group[0].1)?));
            };
            let link =
                targets.iter().find(|it| matches!(&it.expr, Expr::SubLink(link) if link.id == id));
            Ok(format!(
                "({places}) = {}",
                self.value(&link.ok_or_else(|| malformed("a subquery is missing"))?.expr)?
            ))
        }))
    }

    pub(super) fn update(&self, query: &Query) -> Result<String> {
        let (table, name) = self.changed_table(query)?;
        let (settings, from) = (
            self.settings(table, &query.targets)?,
            around(&self.line("FROM "), &self.sources(query)?, ""),
        );
        Ok(format!(
            "UPDATE {name} SET {settings}{from}{}{}",
            self.condition(query)?,
            self.returning(query)?
        ))
    }

    pub(super) fn delete(&self, query: &Query) -> Result<String> {
        let (name, using) =
            (self.changed_table(query)?.1, around(&self.line("USING "), &self.sources(query)?, ""));
        Ok(format!("DELETE FROM {name}{using}{}{}", self.condition(query)?, self.returning(query)?))
    }

    pub(super) fn merge(&self, query: &Query) -> Result<String> {
        let (table, name) = self.changed_table(query)?;
        let mut text = format!("MERGE INTO {name}{}{}", self.line("USING "), self.sources(query)?);
        text += &self.clause(" ON ", query.merge_condition.as_ref(), "")?;
        for action in &query.merge_actions {
            text += &self.line(
                ["WHEN MATCHED", "WHEN NOT MATCHED BY SOURCE", "WHEN NOT MATCHED"]
                    [action.when as usize],
            );
            text += &self.clause(" AND ", action.condition.as_ref(), "")?;
            text += &match action.command {
                Command::Insert => format!(
                    " THEN INSERT{}",
                    self.insertion(table, &action.targets, action.overriding, None)?
                ),
                Command::Update => {
                    format!(" THEN UPDATE SET {}", self.settings(table, &action.targets)?)
                }
                Command::Delete => " THEN DELETE".into(),
                Command::Nothing => " THEN DO NOTHING".into(),
                _ => return Err(malformed("a MERGE has no such action")),
            };
        }
        Ok(text + &self.returning(query)?)
    }

    fn returning(&self, query: &Query) -> Result<String> {
        let renamed = [("OLD", &query.old_alias), ("NEW", &query.new_alias)]
            .into_iter()
            .filter_map(|(word, alias)| {
                let alias = alias.as_ref().filter(|alias| **alias != word.to_lowercase())?;
                Some(format!("{word} AS {}", identifier(alias)))
            });
        let start = self.line("RETURNING ") + &around("WITH (", &list(renamed), ") ");
        Ok(around(&start, &self.outputs(&query.returning)?, ""))
    }
}
