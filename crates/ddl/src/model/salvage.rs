//! What salvage changes in the definitions, so that the rows can be loaded.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::{
    AccessMethod, Constraint, Database, Dependency, Extension, Record, Schema, Type,
};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{BTREE_METHOD, HEAP_METHOD};
use pgsluice_format::relation::DEFAULT_TABLESPACE;

use super::{BOOTSTRAP_SUPERUSER, Model};

/// They have these OIDs in every version.
const METHODS: [(Oid, &str); 7] = [
    (HEAP_METHOD, "heap"),
    (BTREE_METHOD, "btree"),
    (Oid(405), "hash"),
    (Oid(783), "gist"),
    (Oid(2742), "gin"),
    (Oid(4000), "spgist"),
    (Oid(3580), "brin"),
];

impl Model {
    pub(super) fn stand_in_for_lost_rows(&mut self) -> Result<()> {
        let catalog = self.catalog.clone();
        for (oid, name) in catalog.schemas()? {
            if self.schemas.find(*oid).is_none() {
                let schema = Schema {
                    oid: *oid,
                    nspname: name.as_str().into(),
                    nspowner: BOOTSTRAP_SUPERUSER,
                    nspacl: None,
                };
                self.schemas.edit(|all| all.push(schema));
            }
        }
        let roles = &self.roles;
        self.default_acls.edit(|all| all.retain(|it| roles.find(it.defaclrole).is_some()));
        let lacks_extension = |it: &Dependency| {
            it.refclassid == Extension::CLASS && self.extensions.find(it.refobjid).is_none()
        };
        if self.dependencies.is_empty() || self.dependencies.iter().any(lacks_extension) {
            return Err(Error::damaged(
                "without pg_depend and pg_extension, definitions cannot be put in order",
            ));
        }
        if self.methods.is_empty() {
            let method = |(oid, name): (Oid, &str)| AccessMethod {
                oid,
                amname: name.into(),
                ..AccessMethod::default()
            };
            self.methods.edit(|all| all.extend(METHODS.map(method)));
        }
        if self.databases.find(catalog.database.oid).is_none() {
            let database = Database {
                oid: catalog.database.oid,
                datname: catalog.name().into(),
                datdba: BOOTSTRAP_SUPERUSER,
                datallowconn: true,
                datconnlimit: -1,
                dattablespace: DEFAULT_TABLESPACE,
                datcollate: "C".into(),
                datctype: "C".into(),
                ..Database::default()
            };
            self.databases.edit(|all| all.push(database));
        }
        Ok(())
    }

    /// In its whole family, whose members must agree.
    pub(crate) fn allow_nulls(&mut self, table: Oid, column: &str) {
        let mut ancestors = vec![table];
        for at in 0..self.classes.len() {
            let Some(child) = ancestors.get(at) else { break };
            ancestors.extend(self.parents(*child));
        }
        for member in Vec::from_iter(ancestors.iter().flat_map(|it| self.family(*it))) {
            let Some(it) =
                self.attributes.all_mut(member).iter_mut().find(|it| it.attname == column)
            else {
                continue;
            };
            it.attnotnull = false;
            let (number, mut ty) = (it.attnum, it.atttypid);
            self.loosen(|it| it.conrelid == member && it.conkey.contains(&number));
            for _ in 0..self.types.len() {
                let [domain @ Type { typtype: b'd', .. }] = self.types.all_mut(ty) else { break };
                domain.typnotnull = false;
                let own = std::mem::replace(&mut ty, domain.typbasetype);
                self.loosen(|it| it.contypid == own);
            }
        }
    }

    /// A check that is not valid is added after the rows.
    fn loosen(&mut self, is_meant: impl Fn(&Constraint) -> bool) {
        self.constraints.edit(|all| {
            all.retain(|it| it.contype != b'n' || !is_meant(it));
            all.iter_mut()
                .filter(|it| it.contype == b'c' && is_meant(it))
                .for_each(|it| it.convalidated = false);
        });
    }
}
