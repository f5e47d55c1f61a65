//! Checks, keys and foreign keys.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;

use super::{Definer, Definition, Removal};
use crate::model::NONE;
use crate::plan::only_if;
use crate::quote::{around, identifier, string, when, word};

const ACTIONS: &[(u8, &str)] =
    &[(b'a', ""), (b'r', "RESTRICT"), (b'c', "CASCADE"), (b'n', "SET NULL"), (b'd', "SET DEFAULT")];

pub(super) fn timing(is_deferrable: bool, is_deferred: bool) -> String {
    format!("{}{}", when(is_deferrable, " DEFERRABLE"), when(is_deferred, " INITIALLY DEFERRED"))
}

impl Definer<'_> {
    pub(super) fn constraint(&self, it: &Constraint) -> Result<Definition> {
        let (model, name) = (self.model, identifier(&it.conname));
        let (noun, whole) = match it.contypid {
            NONE => ("TABLE", model.relation_name(it.conrelid)?),
            domain => ("DOMAIN", model.type_name(domain, -1)?),
        };
        let (description, only, clause) = match it.contype {
            b'c' | b'n' => ("CHECK CONSTRAINT", "", self.check_clause(it)?),
            b'f' => ("FK CONSTRAINT", "", format!("CONSTRAINT {name} {}", self.foreign_key(it)?)),
            b'p' | b'u' | b'x' => {
                ("CONSTRAINT", "ONLY ", format!("CONSTRAINT {name} {}", self.key(it)?))
            }
            other => {
                return Err(Error::unsupported(format_args!(
                    "its contype is {:?}, which is not known",
                    char::from(other)
                )));
            }
        };
        let statement = format!(
            "ALTER {noun} {only}{whole}\n    ADD {clause}{}",
            timing(it.condeferrable, it.condeferred)
        );
        let state = if it.conenforced == Some(false) {
            " NOT ENFORCED"
        } else {
            when(!it.convalidated, " NOT VALID")
        };
        let target = format!("{name} ON {}{whole}", when(noun == "DOMAIN", "DOMAIN "));
        let mut made = Definition {
            description,
            ..Definition::object("CONSTRAINT", target, format!("{statement}{state};\n"))
        };
        if it.contypid == NONE {
            made = made.found_in(["pg_constraint", "conrelid", "conname"], &whole, &it.conname);
        }
        // What a partition or a child shares with its parent cannot be dropped alone.
        let is_shared = it.conparentid != NONE
            || it.contype != b'f'
                && !only.contains("ONLY")
                && model.parents(it.conrelid).next().is_some();
        made.removal =
            if is_shared { Removal::None } else { Removal::Constraint(noun, whole, name) };
        made.fallback = (it.contype == b'f').then(|| format!("{statement} NOT VALID;\n"));
        // A child may have proven what its parent has not.
        for child in model
            .family(it.conrelid)
            .into_iter()
            .skip(1)
            .filter(|_| !it.convalidated && b"cn".contains(&it.contype))
        {
            let is_proven = |own: &&Constraint| {
                own.conname == it.conname && own.convalidated && !own.conislocal
            };
            if let Some(own) = model
                .constraints_on(child, NONE)
                .find(is_proven)
                .filter(|_| self.graph.is_chosen(child) && !model.is_made_alone(child))
            {
                let (child, name) = (model.relation_name(child)?, identifier(&it.conname));
                let is_there = format!(
                    "EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = {}::regclass AND conname = {})",
                    string(&child),
                    string(&it.conname)
                );
                made.create += &only_if(
                    &is_there,
                    &format!("ALTER TABLE {child} VALIDATE CONSTRAINT {name};\n"),
                );
                made.companions.push((
                    (Constraint::CLASS, own.oid),
                    0,
                    format!("CONSTRAINT {name} ON {child}"),
                ));
            }
        }
        if !only.is_empty() {
            let (index, class) = (model.indexes.get(it.conindid)?, model.classes.get(it.conindid)?);
            made.create += &self.index_settings(index)?;
            made.companions.push((
                (Class::CLASS, class.oid),
                0,
                format!("INDEX {}", model.relation_name(class.oid)?),
            ));
            made.tablespace = Some(class.reltablespace);
        }
        Ok(made)
    }

    pub(super) fn check_clause(&self, it: &Constraint) -> Result<String> {
        let test = match (it.contype, &it.conbin) {
            (b'n', _) => format!("NOT NULL {}", self.model.column_list(it.conrelid, &it.conkey)?),
            (b'c', Some(tree)) => format!("CHECK ({})", self.expression(tree, it.conrelid)?),
            _ => return Err(Error::damaged("a check has no condition")),
        };
        Ok(format!(
            "CONSTRAINT {} {test}{}",
            identifier(&it.conname),
            when(it.connoinherit, " NO INHERIT")
        ))
    }

    fn key(&self, it: &Constraint) -> Result<String> {
        let (model, index) = (self.model, self.model.indexes.get(it.conindid)?);
        let storage = self.index_storage(index, false)?;
        if it.contype != b'x' {
            let word = if it.contype == b'p' { "PRIMARY KEY" } else { "UNIQUE" };
            let (nulls, period) = (
                when(index.indnullsnotdistinct == Some(true), " NULLS NOT DISTINCT"),
                when(it.conperiod == Some(true), " WITHOUT OVERLAPS"),
            );
            return Ok(format!(
                "{word}{nulls} ({}{period}){storage}",
                model.column_list(it.conrelid, &it.conkey)?
            ));
        }
        let pairs = self.index_keys(index)?.into_iter().zip(&it.conexclop);
        let pairs =
            crate::quote::try_list(pairs.map(|(key, operator)| {
                Ok(format!("{key} WITH {}", model.operator_sign(*operator)?))
            }))?;
        let method = model.method_name(model.classes.get(it.conindid)?.relam)?;
        Ok(format!("EXCLUDE USING {method} ({pairs}){storage}{}", self.predicate(index)?))
    }

    fn foreign_key(&self, it: &Constraint) -> Result<String> {
        let model = self.model;
        let columns = |table, numbers: &[i16]| match numbers
            .split_last()
            .filter(|_| it.conperiod == Some(true))
        {
            Some((period, others)) => Ok(format!(
                "{}, PERIOD {}",
                model.column_list(table, others)?,
                model.column_list(table, &[*period])?
            )),
            None => model.column_list(table, numbers),
        };
        let (own, table, other) = (
            columns(it.conrelid, &it.conkey)?,
            model.relation_name(it.confrelid)?,
            columns(it.confrelid, &it.confkey)?,
        );
        let mut text = format!("FOREIGN KEY ({own}) REFERENCES {table} ({other})");
        text += word(it.confmatchtype, &[(b's', ""), (b'f', " MATCH FULL")], "confmatchtype")?;
        text += &around(" ON UPDATE ", word(it.confupdtype, ACTIONS, "confupdtype")?, "");
        text += &around(" ON DELETE ", word(it.confdeltype, ACTIONS, "confdeltype")?, "");
        Ok(text + &around(" (", &model.column_list(it.conrelid, &it.confdelsetcols)?, ")"))
    }
}
