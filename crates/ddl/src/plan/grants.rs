//! The entries that grant. They come last, as an owner may have given up rights that loading takes.

use pgsluice_base::Result;
use pgsluice_catalog::records::{Class, Function, Record, Schema};
use pgsluice_format::catalog::FIRST_USER_OID;

use super::{Outcome, Planner};
use crate::graph::{Address, Kind, Node, Role};
use crate::quote::{dollar_quoted, string};
use crate::{Entry, Section};

impl Planner<'_> {
    pub(super) fn grants_on(&self, node: &Node) -> Result<String> {
        let Some(address) = node.address.filter(|_| !self.request.omits_privileges) else {
            return Ok(String::new());
        };
        if address.0 == Schema::CLASS && node.name == "public" && node.role == Role::Needed {
            return Ok(String::new());
        }
        let may_be_live = !self.request.is_whole() && !matches!(node.kind, Kind::Index);
        let reset = if may_be_live { self.revoke_defaults(address)? } else { String::new() };
        Ok(reset + &self.model.privileges(address, true)?)
    }

    /// A live database's default privileges would open what the original kept closed.
    fn revoke_defaults(&self, address: Address) -> Result<String> {
        let (word, catalog, cast, acl, others) = match address.0 {
            Class::CLASS => ("TABLE", "pg_class", "regclass", "relacl", "grantee <> relowner"),
            Function::CLASS => {
                ("ROUTINE", "pg_proc", "regprocedure", "proacl", "grantee NOT IN (0, proowner)")
            }
            _ => return Ok(String::new()),
        };
        let name = self.model.securable_name(address)?;
        let found = string(&if address.0 == Class::CLASS {
            name.clone()
        } else {
            self.model.procedure_name(address.1)?
        });
        let body = format!(
            "DECLARE who text; BEGIN\nFOR who IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END\n    \
             FROM pg_catalog.{catalog}, pg_catalog.aclexplode({acl}) WHERE oid = {found}::{cast} AND {others}\n\
             LOOP EXECUTE {} || who; END LOOP;\nEND",
            string(&format!("REVOKE ALL ON {word} {name} FROM "))
        );
        Ok(format!("DO {};\n", dollar_quoted(&body)))
    }

    /// Whoever grants in another's name must be able to use the schema by then.
    pub(super) fn add_grants(&mut self) {
        let mut on_schemas = Vec::new();
        for mut entry in self.grants.drain(..) {
            if entry.create.contains("SET ROLE") {
                entry.after.extend(&on_schemas);
            }
            on_schemas.extend(entry.name.starts_with("SCHEMA ").then_some(self.plan.entries.len()));
            self.plan.entries.push(entry);
        }
    }

    /// Where users have changed who may use what `initdb` or an extension made.
    pub(super) fn add_foreign_grants(&mut self) -> Result<()> {
        let request = self.request;
        if request.omits_privileges || !request.has(Section::PreData) || !request.is_whole() {
            return Ok(());
        }
        for address in self.model.objects_with_privileges() {
            let is_foreign = match self.graph.maker(address) {
                Some(at) => {
                    self.graph.nodes[at].kind == Kind::Extension
                        && matches!(self.outcomes.get(&at), Some(Outcome::Made(_)))
                }
                None => {
                    address.1 < FIRST_USER_OID
                        && !(address.0 == Schema::CLASS && self.model.is_passed_over(address.1))
                }
            };
            let create = if is_foreign { self.model.privileges(address, false)? } else { continue };
            let name = self.model.securable_name(address)?;
            self.grants.extend((!create.is_empty()).then(|| Entry {
                description: "ACL",
                name,
                create,
                ..Entry::default()
            }));
        }
        Ok(())
    }
}
