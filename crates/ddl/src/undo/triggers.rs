//! The users' triggers and rules that putting rows back sets off.

use pgsluice_base::Result;
use pgsluice_catalog::records::Trigger;

use super::{DELETED, INSERTED, Target, UPDATED, Undoer};
use crate::model::NONE;
use crate::quote::identifier;

/// The bits of `tgtype`.
const FOR_EACH_ROW: i16 = 1;
const ON_INSERT: i16 = 4;
const ON_DELETE: i16 = 8;
const ON_UPDATE: i16 = 16;

pub(super) struct Firing {
    /// None for a partition's copy of one that is described.
    pub(super) description: Option<String>,
    /// Off, and on again.
    pub(super) switch: [String; 2],
}

impl Undoer {
    fn fires(&self, target: &Target, trigger: &Trigger) -> bool {
        let is_set = |number: &i16| {
            self.place_of(&target.family, trigger.tgrelid, *number)
                .is_some_and(|at| target.is_changed[at])
        };
        let updates =
            target.has(UPDATED) && (trigger.tgattr.is_empty() || trigger.tgattr.iter().any(is_set));
        // A row that goes back to another partition is deleted and inserted.
        let may_move = target.has(UPDATED)
            && trigger.tgtype & FOR_EACH_ROW != 0
            && self.ancestry(trigger.tgrelid).any(|table| {
                let key = self.model.partition_keys.find(table);
                let is_moving = |number: &i16| {
                    self.place_of(&target.family, table, *number)
                        .is_none_or(|at| target.is_changed[at])
                };
                key.is_some_and(|key| key.partattrs.iter().any(is_moving))
            });
        let events = [
            (ON_INSERT, target.has(DELETED) || may_move),
            (ON_DELETE, target.has(INSERTED) || may_move),
            (ON_UPDATE, updates),
        ];
        !trigger.tgisinternal
            && matches!(trigger.tgenabled, b'O' | b'A')
            && (trigger.tgrelid == target.oid || trigger.tgtype & FOR_EACH_ROW != 0)
            && events.iter().any(|(bit, happens)| *happens && trigger.tgtype & bit != 0)
    }

    pub(super) fn triggers(&self, targets: &[Target]) -> Result<Vec<Firing>> {
        let mut all = Vec::new();
        for target in targets {
            let members = self.members(target.oid);
            for trigger in self
                .model
                .triggers
                .iter()
                .filter(|it| members.contains(&it.tgrelid) && self.fires(target, it))
            {
                let (table, name) =
                    (self.model.relation_name(trigger.tgrelid)?, identifier(&trigger.tgname));
                let enable = if trigger.tgenabled == b'A' { "ENABLE ALWAYS" } else { "ENABLE" };
                let is_own = trigger.tgparentid == NONE || trigger.tgrelid == target.oid;
                all.push(Firing {
                    description: is_own.then(|| format!("{name} on {table}")),
                    switch: ["DISABLE", enable]
                        .map(|how| format!("ALTER TABLE ONLY {table} {how} TRIGGER {name};\n")),
                });
            }
            for rule in self
                .model
                .rules_on(target.oid)
                .filter(|rule| matches!(rule.ev_enabled, b'O' | b'A'))
            {
                let enable = if rule.ev_enabled == b'A' { "ENABLE ALWAYS" } else { "ENABLE" };
                let name = identifier(&rule.rulename);
                all.push(Firing {
                    description: Some(format!("the rule {name} on {}", target.name)),
                    switch: ["DISABLE", enable].map(|how| {
                        format!("ALTER TABLE ONLY {} {how} RULE {name};\n", target.name)
                    }),
                });
            }
        }
        Ok(all)
    }
}
