//! Gives a table another name, and with it all that would clash with the original's.

use std::collections::HashSet;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::{Class, Record, Schema};
use pgsluice_format::Oid;

use super::{Model, NONE};
use crate::quote::{fits, unique};

struct Naming {
    old: String,
    new: String,
    /// None if it stays in its own.
    schema: Option<Oid>,
    taken: HashSet<String>,
}

impl Naming {
    /// `orders_pkey` becomes `orders_before_pkey`, and `by_day` becomes `orders_before_by_day`.
    fn derive(&mut self, name: &mut String) {
        if self.old == self.new {
            return;
        }
        let wanted = match name.contains(&self.old) {
            true => name.replacen(&self.old, &self.new, 1),
            false => format!("{}_{name}", self.new),
        };
        *name = unique(&wanted, |it| !fits(it) || self.taken.contains(it));
        self.taken.insert(name.clone());
    }
}

impl Model {
    pub(crate) fn rename(&mut self, table: Oid, schema: Option<&str>, name: &str) -> Result<()> {
        let class = self.classes.get(table)?;
        let (old, home, owner) = (class.relname.clone(), class.relnamespace, class.relowner);
        let schema = schema.map(|name| self.schema_named(name, owner)).filter(|it| *it != home);
        let place = schema.unwrap_or(home);
        if self.classes.iter().any(|it| it.relnamespace == place && it.relname == name) {
            return Err(Error::invalid(format_args!(
                "there is a {} already",
                self.qualified(place, name)?
            ))
            .with_hint("choose a name that the database does not have"));
        }
        let taken = self.classes.iter().map(|it| it.relname.clone()).chain([name.into()]).collect();
        let mut naming = Naming { old, new: name.into(), schema, taken };
        let tables: HashSet<_> = self.family(table).into_iter().collect();
        let indexes =
            self.indexes.iter().filter(|it| tables.contains(&it.indrelid)).map(|it| it.indexrelid);
        let is_owned =
            |sequence: &Oid| self.owning_column(*sequence).is_some_and(|it| tables.contains(&it.0));
        let sequences = self.sequences.iter().map(|it| it.seqrelid).filter(is_owned);
        let mut relations: Vec<_> =
            tables.iter().copied().chain(indexes).chain(sequences).collect();
        relations.sort();
        for oid in &relations {
            let Some(class) = self.classes.all_mut(*oid).first_mut() else { continue };
            if *oid == table {
                class.relname = name.into()
            } else {
                naming.derive(&mut class.relname)
            }
            class.relnamespace = schema.unwrap_or(class.relnamespace);
            for ty in self.types.all_mut(class.reltype) {
                (ty.typname, ty.typnamespace) = (class.relname.clone(), class.relnamespace);
            }
        }
        self.rename_parts(&tables, &mut naming);
        self.published_tables.edit(|all| all.retain(|it| !tables.contains(&it.prrelid)));
        self.cut_from_parents(&tables, &relations.into_iter().collect());
        Ok(())
    }

    /// The table and column that a `serial` or identity sequence goes with, and whether it is the latter.
    pub(crate) fn owning_column(&self, sequence: Oid) -> Option<(Oid, i16, bool)> {
        let link = self.dependencies.all(sequence).iter().find(|it| {
            [it.classid, it.refclassid] == [Class::CLASS; 2] && matches!(it.deptype, b'a' | b'i')
        })?;
        Some((link.refobjid, link.refobjsubid as i16, link.deptype == b'i'))
    }

    fn schema_named(&mut self, name: &str, owner: Oid) -> Oid {
        if let Some(schema) = self.schemas.iter().find(|it| it.nspname == name) {
            return schema.oid;
        }
        let oid = (0..=u32::MAX)
            .rev()
            .map(Oid)
            .find(|oid| self.schemas.find(*oid).is_none())
            .unwrap_or(NONE);
        self.schemas.edit(|all| {
            all.push(Schema { oid, nspname: name.into(), nspowner: owner, nspacl: None })
        });
        oid
    }

    fn rename_parts(&mut self, tables: &HashSet<Oid>, naming: &mut Naming) {
        // A constraint that children inherit has one name in all of them.
        let mut renamed = std::collections::HashMap::new();
        self.constraints.edit(|all| {
            for it in all.iter_mut().filter(|it| tables.contains(&it.conrelid)) {
                let index = self.classes.find(it.conindid).filter(|_| it.contype != b'f');
                it.conname = match index {
                    Some(index) => index.relname.clone(),
                    None => (renamed.entry(it.conname.clone()))
                        .or_insert_with(|| {
                            let mut name = it.conname.clone();
                            naming.derive(&mut name);
                            name
                        })
                        .clone(),
                };
            }
        });
        self.statistics.edit(|all| {
            for it in all.iter_mut().filter(|it| tables.contains(&it.stxrelid)) {
                naming.derive(&mut it.stxname);
                it.stxnamespace = naming.schema.unwrap_or(it.stxnamespace);
            }
        });
    }

    /// As a child of a live table, the copy would add its rows to that. It stands alone instead.
    fn cut_from_parents(&mut self, tables: &HashSet<Oid>, relations: &HashSet<Oid>) {
        let mut orphans = HashSet::new();
        self.inheritance.edit(|all| {
            let foreign = all.extract_if(.., |it| {
                relations.contains(&it.inhrelid) && !relations.contains(&it.inhparent)
            });
            orphans.extend(foreign.map(|it| it.inhrelid).filter(|child| tables.contains(child)));
        });
        self.link_children();
        for orphan in &orphans {
            self.classes.all_mut(*orphan).iter_mut().for_each(|it| it.relispartition = false);
            self.attributes.all_mut(*orphan).iter_mut().for_each(|it| it.attislocal = true);
        }
        let mut freed = orphans.clone();
        self.constraints.edit(|all| {
            let own: HashSet<_> =
                all.iter().filter(|it| orphans.contains(&it.conrelid)).map(|it| it.oid).collect();
            for it in
                all.iter_mut().filter(|it| own.contains(&it.oid) && !own.contains(&it.conparentid))
            {
                (it.conislocal, it.conparentid) = (true, NONE);
                freed.insert(it.oid);
            }
        });
        self.triggers.edit(|all| {
            for it in
                all.iter_mut().filter(|it| orphans.contains(&it.tgrelid) && it.tgparentid != NONE)
            {
                let is_of_key =
                    self.constraints.find(it.tgconstraint).is_some_and(|it| it.contype != b't');
                (it.tgparentid, it.tgisinternal) = (NONE, is_of_key);
                freed.insert(it.oid);
            }
        });
        self.dependencies.edit(|all| {
            all.retain(|it| {
                let is_kinship =
                    it.deptype == b'P' || [it.classid, it.refclassid] == [Class::CLASS; 2];
                !(is_kinship && freed.contains(&it.objid) && !relations.contains(&it.refobjid))
            });
        });
    }
}
