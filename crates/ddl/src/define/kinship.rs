//! Ties a table that was made alone to its parents. Making it so keeps the order of its columns.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Class;
use pgsluice_tree::PartitionBoundSpec;

use super::{Definer, Definition};
use crate::plan::only_if;
use crate::quote::{list, string};

impl Definer<'_> {
    pub(super) fn attach(&self, class: &Class) -> Result<Definition> {
        let (model, name) = (self.model, self.model.relation_name(class.oid)?);
        let parents = model
            .parents(class.oid)
            .map(|parent| model.relation_name(parent))
            .collect::<Result<Vec<_>>>()?;
        if !class.relispartition {
            let links: String = parents
                .iter()
                .map(|parent| format!("ALTER TABLE ONLY {name} INHERIT {parent};\n"))
                .collect();
            return Ok(Definition::step("TABLE ATTACH", links + &self.disown(class, &name)));
        }
        let (Some(parent), Some(bound)) = (parents.first(), &class.relpartbound) else {
            return Err(Error::damaged("a partition has no bound"));
        };
        let bound = self.deparser().partition_bound(&model.tree::<PartitionBoundSpec>(bound)?)?;
        Ok(Definition::step(
            "TABLE ATTACH",
            format!("ALTER TABLE ONLY {parent} ATTACH PARTITION {name} {bound};\n"),
        ))
    }

    /// Marks what it only inherits, so that it goes when the parent's goes. No statement does that, so a
    /// superuser sets the flags, as for pg_upgrade.
    fn disown(&self, class: &Class, name: &str) -> String {
        let columns =
            self.model.columns(class.oid).filter(|it| !it.attislocal).map(|it| string(&it.attname));
        let constraints = self
            .model
            .constraints_on(class.oid, Default::default())
            .filter(|it| !it.conislocal)
            .map(|it| string(&it.conname));
        let updates =
            [("pg_attribute", "att", list(columns)), ("pg_constraint", "con", list(constraints))];
        let updates: String = (updates.iter().filter(|it| !it.2.is_empty()))
            .map(|(catalog, prefix, names)| {
                let table = format!("{prefix}relid = {}::regclass", string(name));
                format!("UPDATE pg_catalog.{catalog} SET {prefix}islocal = false WHERE {table} AND {prefix}name IN ({names});\n")
            })
            .collect();
        if updates.is_empty() {
            updates
        } else {
            only_if("pg_catalog.current_setting('is_superuser') = 'on'", &updates)
        }
    }
}
