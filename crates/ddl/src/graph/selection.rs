//! Which steps a dump has, and on what terms.

use std::collections::HashSet;

use pgsluice_catalog::records::{Function, Record};
use pgsluice_format::Oid;
use pgsluice_format::catalog::FIRST_USER_OID;

use super::{Graph, Kind, Node, Role};
use crate::Section;

/// What was asked for, by OID. A table stands with all its partitions and children.
#[derive(Default)]
pub(crate) struct Filter {
    pub(crate) tables: HashSet<Oid>,
    pub(crate) excluded_tables: HashSet<Oid>,
    pub(crate) excluded_rows: HashSet<Oid>,
    pub(crate) schemas: HashSet<Oid>,
    pub(crate) excluded_schemas: HashSet<Oid>,
    pub(crate) with_dependents: bool,
    /// Rows go into tables that have their foreign keys.
    pub(crate) is_data_only: bool,
}

impl Filter {
    fn is_whole(&self) -> bool {
        self.tables.is_empty() && self.schemas.is_empty()
    }

    fn excludes(&self, node: &Node) -> bool {
        let is_relation = matches!(
            node.kind,
            Kind::Table | Kind::View | Kind::Sequence | Kind::Rows | Kind::SequenceValue
        );
        let holds_rows = matches!(node.kind, Kind::Rows | Kind::SequenceValue | Kind::Refresh);
        is_relation && self.excluded_tables.contains(&node.oid)
            || holds_rows && self.excluded_rows.contains(&node.oid)
            || self.tables.is_empty() && self.excluded_schemas.contains(&node.schema)
    }

    fn names(&self, node: &Node) -> bool {
        matches!(
            node.kind,
            Kind::Table | Kind::View | Kind::Sequence | Kind::Rows | Kind::SequenceValue
        ) && self.tables.contains(&node.oid)
    }
}

impl Kind {
    /// It ties a table to others, and the table is of use without it.
    fn is_link(self) -> bool {
        use Kind::*;
        matches!(
            self,
            ForeignKey
                | Policy
                | Rule
                | Trigger
                | Attach
                | OwnedBy
                | PublishedTable
                | PublishedSchema
        )
    }

    /// Where its host has to be made, so has this.
    pub(crate) fn completes_its_host(self) -> bool {
        use Kind::*;
        matches!(
            self,
            FamilyOperator
                | FamilyFunction
                | DomainCheck
                | Identity
                | Default
                | Check
                | ViewQuery
                | FunctionBody
                | UnprovenCheck
        )
    }

    fn is_relational(self) -> bool {
        use Kind::*;
        matches!(self, Table | View | Key | Index | Identity | Publication)
    }
}

impl Graph<'_> {
    pub(super) fn select(&mut self, filter: &Filter) {
        for at in 0..self.nodes.len() {
            let node = &self.nodes[at];
            let is_chosen = match node.host {
                _ if filter.excludes(node) => false,
                _ if filter.names(node) => true,
                Some(host) => self.nodes[host].role == Role::Chosen,
                None => {
                    filter.is_whole()
                        || filter.tables.is_empty() && filter.schemas.contains(&node.schema)
                }
            };
            self.nodes[at].role = if is_chosen { Role::Chosen } else { Role::Out };
        }
        if filter.with_dependents {
            self.add_dependents(filter);
        }
        self.loosen(filter);
        self.add_needs();
        if filter.is_data_only {
            self.order_rows_by_keys();
        } else {
            self.order_extensions_rows();
        }
    }

    fn dependents(&self) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            node.needs.iter().for_each(|need| dependents[*need].push(at));
        }
        dependents
    }

    /// What `DROP ... CASCADE` takes along, but for other tables' columns.
    fn add_dependents(&mut self, filter: &Filter) {
        let mut dependents = self.dependents();
        // A foreign key goes with any partition of the table that it refers to.
        for (at, node) in
            self.nodes.iter().enumerate().filter(|(_, node)| node.kind == Kind::ForeignKey)
        {
            let referred = self
                .model
                .constraints
                .find(node.oid)
                .filter(|it| self.model.partition_keys.find(it.confrelid).is_some());
            let partitions = referred.into_iter().flat_map(|key| self.model.family(key.confrelid));
            partitions
                .filter_map(|oid| self.step(Kind::Table, oid))
                .for_each(|table| dependents[table].push(at));
        }
        let mut waiting: Vec<_> =
            (0..self.nodes.len()).filter(|at| self.nodes[*at].role == Role::Chosen).collect();
        while let Some(at) = waiting.pop() {
            for dependent in &dependents[at] {
                let node = &mut self.nodes[*dependent];
                if node.role != Role::Out || filter.excludes(node) {
                    continue;
                }
                if node.kind == Kind::Table {
                    let name = self.model.relation_name(node.oid).unwrap_or_default();
                    self.notes.push(format!(
                        "the table {name} inherits from what is dumped or has a column of its type, and is not in the dump"
                    ));
                } else {
                    node.role = Role::Tentative;
                    waiting.push(*dependent);
                }
            }
        }
    }

    /// Makes tentative what leans on a relation that the dump does not have, and what leans on that.
    fn loosen(&mut self, filter: &Filter) {
        let (mut waiting, dependents) = (Vec::new(), self.dependents());
        for at in 0..self.nodes.len() {
            let node = &self.nodes[at];
            let mut absent = node
                .needs
                .iter()
                .map(|it| &self.nodes[*it])
                .filter(|it| it.role != Role::Chosen && it.kind.is_relational());
            match node.kind {
                _ if node.role != Role::Chosen => {}
                // Attaching the partition does it.
                Kind::IndexAttach if absent.next().is_some() => self.nodes[at].role = Role::Out,
                Kind::View | Kind::Function if absent.any(|it| filter.excludes(it)) => {
                    waiting.push(at)
                }
                // Without it, the table would show rows that it hid.
                Kind::Policy
                    if self.model.policies.find(node.oid).is_some_and(|it| !it.polpermissive) => {}
                kind if kind.is_link() && absent.next().is_some() => waiting.push(at),
                _ => {}
            }
        }
        while let Some(at) = waiting.pop() {
            self.nodes[at].role = Role::Tentative;
            let follows = |it: &&usize| {
                self.nodes[**it].role == Role::Chosen && self.nodes[**it].kind != Kind::Table
            };
            waiting.extend(dependents[at].iter().filter(follows));
            // A live parent takes over the indexes that it finds, and makes the others under our names.
            if let (Kind::Attach, Some(table)) = (self.nodes[at].kind, self.nodes[at].host) {
                let own = self
                    .model
                    .family(self.nodes[table].oid)
                    .into_iter()
                    .filter_map(|oid| self.step(Kind::Table, oid));
                let is_first =
                    |part: &&usize| self.nodes[**part].kind < Kind::LateAttach && **part != at;
                let after =
                    own.flat_map(|table| self.parts(table)).filter(is_first).copied().collect();
                (self.nodes[at].kind, self.nodes[at].after) = (Kind::LateAttach, after);
            }
        }
    }

    /// No catalog says what a body of text calls. So these are all that have the name of something that
    /// it seems to.
    fn callees(&self, node: &Node) -> Vec<usize> {
        let Some(body) = self
            .model
            .functions
            .find(node.oid)
            .filter(|_| node.kind == Kind::Function)
            .map(|it| &it.prosrc)
        else {
            return Vec::new();
        };
        let name = |before: &str| match before.trim_end().strip_suffix('"') {
            Some(quoted) => quoted.rsplit('"').next().map(String::from),
            None => before
                .trim_end()
                .rsplit(|it: char| !it.is_alphanumeric() && it != '_')
                .next()
                .map(str::to_ascii_lowercase),
        };
        let names: HashSet<_> = body.rsplit('(').skip(1).filter_map(name).collect();
        let users = self.model.functions.iter().rev().take_while(|it| it.oid >= FIRST_USER_OID);
        users
            .filter(|it| names.contains(&it.proname))
            .filter_map(|it| self.maker((Function::CLASS, it.oid)))
            .collect()
    }

    fn add_needs(&mut self) {
        let mut waiting: Vec<_> =
            (0..self.nodes.len()).filter(|at| self.nodes[*at].role != Role::Out).collect();
        while let Some(at) = waiting.pop() {
            let node = &self.nodes[at];
            let needs = node.needs.iter().filter(|it| {
                !(node.role == Role::Tentative && self.nodes[**it].kind.is_relational())
            });
            let callees = if node.role == Role::Needed { self.callees(node) } else { Vec::new() };
            let is_essential = |part: &&usize| {
                let kind = self.nodes[**part].kind;
                kind.completes_its_host()
                    && (kind != Kind::UnprovenCheck || node.kind == Kind::Type)
            };
            let parts =
                self.parts(at).iter().filter(|_| node.role == Role::Needed).filter(is_essential);
            let new: Vec<_> = needs
                .chain(parts)
                .chain(&callees)
                .copied()
                .filter(|it| self.nodes[*it].role == Role::Out)
                .collect();
            new.iter().for_each(|it| self.nodes[*it].role = Role::Needed);
            waiting.extend(new);
        }
    }

    fn order_rows_by_keys(&mut self) {
        self.nodes
            .iter_mut()
            .filter(|node| node.kind.section() != Section::Data)
            .for_each(|node| node.role = Role::Out);
        self.follow_foreign_keys(|_| true);
    }

    /// An extension makes its foreign keys before any row is there.
    fn order_extensions_rows(&mut self) {
        let own: HashSet<_> =
            self.model.extensions.iter().flat_map(|it| it.extconfig.iter().copied()).collect();
        self.follow_foreign_keys(|table| own.contains(&table));
    }

    fn follow_foreign_keys(&mut self, counts: impl Fn(Oid) -> bool) {
        // Each partition on either side has a row of its own.
        for key in
            self.model.constraints.iter().filter(|it| it.contype == b'f' && counts(it.conrelid))
        {
            let Some(rows) = self.step(Kind::Rows, key.conrelid) else { continue };
            let referred = self
                .model
                .family(key.confrelid)
                .into_iter()
                .filter_map(|oid| self.step(Kind::Rows, oid));
            let referred: Vec<_> = referred.filter(|other| *other != rows).collect();
            self.nodes[rows].after.extend(referred);
        }
    }
}
