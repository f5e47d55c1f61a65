//! What a transaction created, altered, renamed or dropped, from the versions of the catalogs' rows.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use pgsluice_format::catalog::PG_NAMESPACE;
use pgsluice_format::{Oid, Xid};

use super::RowVersion;
use super::objects::{Address, Identity, Object};
use crate::{Name, QualifiedName};

/// What was done to a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It is new.
    Created,
    /// Anything that is none of the others.
    Altered,
    /// Or moved to another schema.
    Renamed {
        /// Its former name.
        from: String,
    },
    /// It is gone.
    Dropped,
}

pub struct Changed {
    pub address: Address,
    pub owner: Option<Address>,
    pub kind: &'static str,
    pub name: String,
    pub change: Change,
}

pub struct Lost {
    pub oid: Oid,
    pub name: String,
    pub by: Xid,
    pub new_name: Option<String>,
}

#[derive(Default)]
pub struct PastDefinitions {
    /// Oldest first.
    versions: HashMap<Address, Vec<RowVersion<Option<Identity>>>>,
    touched: HashMap<Xid, BTreeSet<Address>>,
}

impl PastDefinitions {
    pub fn new(objects: Vec<RowVersion<Object>>) -> Self {
        let mut this = Self::default();
        for RowVersion { row, maker, is_first, remover, is_last, place } in objects {
            let Object { address, identity } = row;
            for xid in [maker].into_iter().chain(remover) {
                this.touched.entry(xid).or_default().insert(address);
            }
            let version = RowVersion { row: identity, maker, is_first, remover, is_last, place };
            this.versions.entry(address).or_default().push(version);
        }
        this
    }

    fn own_versions(
        &self,
        address: Address,
    ) -> impl DoubleEndedIterator<Item = (&Identity, &RowVersion<Option<Identity>>)> {
        let versions = self.versions.get(&address).into_iter().flatten();
        versions.filter_map(|version| Some((version.row.as_ref()?, version)))
    }

    /// The objects of a catalog that had a wanted name, and have been dropped or renamed since.
    pub fn lost<'a>(
        &'a self,
        catalog: Oid,
        wanted_name: &'a dyn Fn(&Identity, Xid) -> Option<String>,
    ) -> impl Iterator<Item = Lost> {
        let addresses = self.versions.keys().filter(move |address| address.0 == catalog);
        addresses.filter_map(move |&address| {
            let (name, by) = self.own_versions(address).rev().find_map(|(identity, version)| {
                Some((wanted_name(identity, version.remover?)?, version.remover?))
            })?;
            let last = self.own_versions(address).find(|(_, version)| version.is_last);
            if let Some(by) = last.and_then(|(_, version)| version.remover) {
                return Some(Lost { oid: address.1, name, by, new_name: None });
            }
            let (now, _) = self.own_versions(address).next_back()?;
            let new_name = self.name(address, now, by).filter(|new| *new != name);
            new_name.is_some().then_some(Lost { oid: address.1, name, by, new_name })
        })
    }

    fn identity_at(&self, address: Address, xid: Xid) -> Option<&Identity> {
        let then = self.own_versions(address).rfind(|(_, version)| !xid.precedes(version.maker));
        then.or_else(|| self.own_versions(address).next()).map(|(identity, _)| identity)
    }

    pub fn qualified(&self, identity: &Identity, xid: Xid) -> Option<QualifiedName> {
        let schema = self.identity_at(Address::new(&PG_NAMESPACE, identity.schema?), xid);
        let schema = schema.map_or_else(|| Name::from("?"), |schema| schema.name.clone());
        Some(QualifiedName { schema, name: identity.name.clone() })
    }

    /// None for what is temporary or the system's.
    fn name(&self, address: Address, identity: &Identity, xid: Xid) -> Option<String> {
        if let Some(name) = self.qualified(identity, xid) {
            return (!name.is_system() || name.schema.as_str() == "pg_catalog")
                .then(|| name.to_string());
        }
        let Some(owner) = identity.owner else {
            let is_system =
                address.0 == PG_NAMESPACE.oid && identity.name.as_str().starts_with("pg_");
            return (!is_system).then(|| identity.name.to_string());
        };
        let (name, owner) = (&identity.name, self.name(owner, self.identity_at(owner, xid)?, xid)?);
        Some(if address.is_column() {
            format!("{owner}.{name}")
        } else {
            format!("{name} on {owner}")
        })
    }

    /// `xids` are a transaction and its subtransactions, of which `newest` is the last.
    pub fn changed_by(&self, xids: &HashSet<Xid>, newest: Xid) -> Vec<Changed> {
        let touched: BTreeSet<_> =
            xids.iter().filter_map(|xid| self.touched.get(xid)).flatten().collect();
        let changes: BTreeMap<_, _> = touched
            .into_iter()
            .filter_map(|address| Some((*address, self.change(*address, xids, newest)?)))
            .collect();
        // That a table's columns and indexes come and go with it needs no saying.
        let comes_or_goes = |owner: &Address| {
            let ends = |version: &RowVersion<_>| {
                version.is_first && xids.contains(&version.maker)
                    || version.is_last && version.remover.is_some_and(|xid| xids.contains(&xid))
            };
            self.own_versions(*owner).any(|(_, version)| ends(version))
        };
        changes.into_values().filter(|changed| !changed.owner.iter().any(comes_or_goes)).collect()
    }

    fn change(&self, address: Address, xids: &HashSet<Xid>, newest: Xid) -> Option<Changed> {
        let is_made = |version: &RowVersion<_>| xids.contains(&version.maker);
        let is_removed =
            |version: &RowVersion<_>| version.remover.is_some_and(|xid| xids.contains(&xid));
        let own = || self.own_versions(address);
        let before = own().find(|(_, it)| is_removed(it) && !is_made(it)).map(|(it, _)| it);
        let after = own().rfind(|(_, it)| is_made(it) && !is_removed(it)).map(|(it, _)| it);
        let is_created = own().any(|(_, it)| it.is_first && is_made(it));
        let is_dropped = own().any(|(_, it)| it.is_last && is_removed(it))
            || after.is_some_and(|after| after.is_dropped);
        let has_changed_part = self.versions[&address]
            .iter()
            .any(|version| version.row.is_none() && (is_made(version) || is_removed(version)));
        let name = |identity: &Identity| self.name(address, identity, newest);
        let (identity, change) = match (before, after) {
            _ if is_created && is_dropped => return None,
            (_, after) if is_created => {
                (after.or(self.identity_at(address, newest))?, Change::Created)
            }
            (before, after) if is_dropped => (before.or(after)?, Change::Dropped),
            (Some(before), Some(after)) if name(before) != name(after) => {
                (after, Change::Renamed { from: name(before)? })
            }
            (Some(before), Some(after)) if after.settings.is_some() && !has_changed_part => {
                (Some(after).filter(|_| before.settings != after.settings)?, Change::Altered)
            }
            _ => (after.or(before).or(self.identity_at(address, newest))?, Change::Altered),
        };
        let (owner, kind) = (identity.owner, identity.kind);
        Some(Changed { address, owner, kind, name: name(identity)?, change })
    }
}
