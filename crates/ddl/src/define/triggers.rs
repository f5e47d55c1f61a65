//! Triggers and policies.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;
use pgsluice_tree::Expr;

use super::constraints::timing;
use super::views::FIRING;
use super::{Definer, Definition};
use crate::model::NONE;
use crate::quote::{around, identifier, list, string, try_list, when, word};

/// The bits in `tgtype`.
const FOR_EACH_ROW: i16 = 1;
const BEFORE: i16 = 2;
const INSERT: i16 = 4;
const DELETE: i16 = 8;
const UPDATE: i16 = 16;
const TRUNCATE: i16 = 32;
const INSTEAD: i16 = 64;

impl Definer<'_> {
    pub(super) fn trigger(&self, it: &Trigger) -> Result<Definition> {
        let (model, has) = (self.model, |bit: i16| it.tgtype & bit != 0);
        let (name, table) = (identifier(&it.tgname), model.relation_name(it.tgrelid)?);
        let moment = if has(BEFORE) {
            "BEFORE"
        } else if has(INSTEAD) {
            "INSTEAD OF"
        } else {
            "AFTER"
        };
        let update =
            format!("UPDATE{}", around(" OF ", &model.column_list(it.tgrelid, &it.tgattr)?, ""));
        let events =
            [(INSERT, "INSERT"), (DELETE, "DELETE"), (UPDATE, &update), (TRUNCATE, "TRUNCATE")];
        let events =
            Vec::from_iter(events.iter().filter(|it| has(it.0)).map(|it| it.1)).join(" OR ");
        let mut create = format!(
            "CREATE {}TRIGGER {name} {moment} {events} ON {table}",
            when(it.tgconstraint != NONE, "CONSTRAINT ")
        );
        if it.tgconstrrelid != NONE {
            create += &format!(" FROM {}", model.relation_name(it.tgconstrrelid)?);
        }
        create += &timing(it.tgdeferrable, it.tginitdeferred);
        let tables = [("OLD", &it.tgoldtable), ("NEW", &it.tgnewtable)].into_iter();
        let tables: String = tables
            .filter_map(|(word, name)| {
                Some(format!(" {word} TABLE AS {}", identifier(name.as_ref()?)))
            })
            .collect();
        create += &around(" REFERENCING", &tables, "");
        create += if has(FOR_EACH_ROW) { "\n    FOR EACH ROW" } else { "\n    FOR EACH STATEMENT" };
        if let Some(tree) = &it.tgqual {
            let condition: Expr = model.tree(tree)?;
            create += &format!(
                " WHEN ({})",
                self.deparser().on_change(it.tgrelid, |it| it.value(&condition))?
            );
        }
        create += &format!(
            " EXECUTE FUNCTION {}({});\n",
            model.function_name(it.tgfoid)?,
            list(it.tgargs.0.iter().map(|arg| string(arg)))
        );
        let mut companions = Vec::new();
        for one in self.with_clones(it) {
            let table = model.relation_name(one.tgrelid)?;
            create += &around(
                &format!("ALTER TABLE ONLY {table} "),
                word(one.tgenabled, FIRING, "tgenabled")?,
                &format!(" TRIGGER {name};\n"),
            );
            companions.extend(
                (one.oid != it.oid)
                    .then(|| ((Trigger::CLASS, one.oid), 0, format!("TRIGGER {name} ON {table}"))),
            );
        }
        let made = Definition {
            companions,
            ..Definition::object("TRIGGER", format!("{name} ON {table}"), create)
        };
        Ok(made.found_in(["pg_trigger", "tgrelid", "tgname"], &table, &it.tgname))
    }

    /// Each partition has a copy, which may be set to fire otherwise.
    fn with_clones<'a>(&'a self, trigger: &'a Trigger) -> Vec<&'a Trigger> {
        if self.model.partition_keys.find(trigger.tgrelid).is_none() {
            return vec![trigger];
        }
        let family: std::collections::HashSet<_> =
            self.model.family(trigger.tgrelid).into_iter().collect();
        let is_clone = |it: &&Trigger| {
            it.tgparentid != NONE && it.tgname == trigger.tgname && family.contains(&it.tgrelid)
        };
        let clones = self
            .model
            .triggers
            .iter()
            .filter(is_clone)
            .filter(|it| self.graph.is_chosen(it.tgrelid));
        [trigger].into_iter().chain(clones).collect()
    }

    pub(super) fn event_trigger(&self, it: &EventTrigger) -> Result<Definition> {
        let tags = around(" WHEN TAG IN (", &list(it.evttags.iter().map(|tag| string(tag))), ")");
        let rest = format!(
            " ON {}{tags}\n    EXECUTE FUNCTION {}()",
            identifier(&it.evtevent),
            self.model.function_name(it.evtfoid)?
        );
        let mut made = Definition::created("EVENT TRIGGER", identifier(&it.evtname), &rest);
        made.create += &around(
            &format!("ALTER EVENT TRIGGER {} ", made.name),
            word(it.evtenabled, FIRING, "evtenabled")?,
            ";\n",
        );
        Ok(made.owned_by(it.evtowner))
    }

    pub(super) fn policy(&self, it: &Policy) -> Result<Definition> {
        let commands =
            [(b'*', "ALL"), (b'r', "SELECT"), (b'a', "INSERT"), (b'w', "UPDATE"), (b'd', "DELETE")];
        let roles = try_list(it.polroles.iter().map(|role| self.model.role_name(*role)))?;
        let mut rest = format!(
            "{} FOR {} TO {roles}",
            when(!it.polpermissive, " AS RESTRICTIVE"),
            word(it.polcmd, &commands, "polcmd")?
        );
        for (words, tree) in [("USING", &it.polqual), ("WITH CHECK", &it.polwithcheck)] {
            if let Some(tree) = tree {
                rest += &format!("\n    {words} ({})", self.expression(tree, it.polrelid)?);
            }
        }
        let table = self.model.relation_name(it.polrelid)?;
        let made =
            Definition::created("POLICY", format!("{} ON {table}", identifier(&it.polname)), &rest);
        Ok(made.found_in(["pg_policy", "polrelid", "polname"], &table, &it.polname))
    }
}
