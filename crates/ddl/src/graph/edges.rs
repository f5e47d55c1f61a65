//! What each step needs: what `pg_depend` says, and what follows from making objects in steps.

use std::collections::BTreeSet;

use pgsluice_base::Result;
use pgsluice_catalog::records::{Class, Constraint, Dependency, Record, Rule, Schema, Trigger};
use pgsluice_format::Oid;

use super::{Graph, Kind};
use crate::model::NONE;

impl Graph<'_> {
    pub(super) fn add_edges(&mut self) -> Result<()> {
        for dependency in self.model.dependencies.iter() {
            self.add_dependency(dependency);
        }
        for at in 0..self.nodes.len() {
            // A renamed table may be in another schema than `pg_depend` knows.
            let schema =
                self.maker((Schema::CLASS, self.nodes[at].schema)).filter(|schema| *schema != at);
            let (needs, after) = self.implied(at)?;
            self.nodes[at].needs.extend(needs.into_iter().chain(schema));
            self.nodes[at].after = after;
        }
        for at in 0..self.nodes.len() {
            self.add_shell(at)?;
        }
        for node in &mut self.nodes {
            node.needs.sort_unstable();
            node.needs.dedup();
        }
        Ok(())
    }

    fn add_dependency(&mut self, it: &Dependency) {
        let model = self.model;
        let (Some(from), Some(to)) =
            (self.maker((it.classid, it.objid)), self.maker((it.refclassid, it.refobjid)))
        else {
            return;
        };
        let is_clone = match it.classid {
            Constraint::CLASS => model
                .constraints
                .find(it.objid)
                .is_some_and(|it| it.contype == b'f' && it.conparentid != NONE),
            Trigger::CLASS => model.triggers.find(it.objid).is_some_and(|it| it.tgisinternal),
            _ => false,
        };
        let kind = self.nodes[from].kind;
        // `OwnedBy`, `Attach` and `IndexAttach` are the steps that need these.
        let is_later = it.deptype == b'P'
            || it.deptype == b'a'
                && it.refclassid == Class::CLASS
                && matches!(kind, Kind::Sequence | Kind::Table)
                && it.classid == Class::CLASS;
        // What users add to an extension's tables cannot be told from what its script made.
        let is_of_member =
            kind == Kind::Extension && self.nodes[from].address != Some((it.classid, it.objid));
        if from == to
            || is_clone
            || is_later
            || is_of_member
            || it.refclassid == Schema::CLASS && self.nodes[from].schema != NONE
        {
            return;
        }
        self.nodes[from].needs.push(to);
        if it.classid == Rule::CLASS && kind == Kind::View {
            self.nodes[from].query_needs.push(to);
        }
    }

    /// What it needs beyond that, and what it only comes after.
    fn implied(&self, at: usize) -> Result<(Vec<usize>, Vec<usize>)> {
        let (model, node) = (self.model, &self.nodes[at]);
        let relation = |oid: Oid| self.maker((Class::CLASS, oid));
        let (mut needs, mut after) = (Vec::new(), Vec::new());
        match node.kind {
            Kind::Attach => {
                needs.extend(model.parents(node.oid).filter_map(relation));
                let checks = needs.iter().chain(&node.host).flat_map(|table| self.parts(*table));
                after.extend(checks.filter(|part| self.nodes[**part].kind == Kind::Check));
            }
            Kind::IndexAttach => {
                needs.extend(model.parents(node.oid).chain([node.oid]).filter_map(relation))
            }
            Kind::Rows => {
                let root = self.routing_root(node.oid)?;
                after.extend(root.into_iter().flat_map(|root| self.in_family(Kind::Attach, root)));
            }
            Kind::LargeObjectBytes => after.extend(
                model.large_objects.iter().filter_map(|it| self.step(Kind::LargeObject, it.oid)),
            ),
            Kind::ForeignKey => {
                let key = model.constraints.get(node.oid)?;
                // A partitioned index is of use only once it has all its parts.
                after.extend(self.in_family(Kind::IndexAttach, key.conindid));
                after.extend(self.in_family(Kind::Rows, key.confrelid));
            }
            // Any table may hold values of the domain that do not meet it.
            Kind::UnprovenCheck if model.constraints.get(node.oid)?.contypid != NONE => {
                after.extend((0..self.nodes.len()).filter(|at| self.nodes[*at].kind == Kind::Rows))
            }
            Kind::Refresh => after.extend(self.refreshed_from(node.host)),
            _ => {}
        }
        let table = node.host.map(|host| &self.nodes[host]).filter(|host| host.kind == Kind::Table);
        match table {
            Some(table)
                if node.kind.section() == crate::Section::PostData
                    && node.kind != Kind::IndexAttach =>
            {
                let own = self.step(Kind::Attach, table.oid);
                // These two are made with `ONLY`.
                let is_alone = matches!(node.kind, Kind::Key | Kind::Index);
                let family = if is_alone { vec![table.oid] } else { model.family(table.oid) };
                let steps = family.iter().flat_map(|oid| {
                    [Kind::Rows, Kind::Attach, Kind::Table].map(|kind| self.step(kind, *oid))
                });
                after.extend(steps.flatten().filter(|step| Some(*step) != own));
                // With partitions attached already, `ONLY` makes an index that waits for theirs.
                after.extend(
                    self.model
                        .children(table.oid)
                        .iter()
                        .filter(|_| is_alone)
                        .filter_map(|it| self.step(Kind::Attach, *it)),
                );
            }
            _ => {}
        }
        Ok((needs, after))
    }

    fn in_family(&self, kind: Kind, root: Oid) -> Vec<usize> {
        self.model.family(root).into_iter().filter_map(|oid| self.step(kind, oid)).collect()
    }

    /// An enum's hash is that of its OIDs, which will be others. So a row may belong in another partition,
    /// and has to find its way from this table.
    pub(crate) fn routing_root(&self, partition: Oid) -> Result<Option<Oid>> {
        let (model, mut root) = (self.model, None);
        let ancestors = std::iter::successors(model.parents(partition).next(), |table| {
            model.parents(*table).next()
        });
        for key in
            ancestors.take(model.classes.len()).filter_map(|table| model.partition_keys.find(table))
        {
            for class in key.partclass.iter().filter(|_| key.partstrat == b'h') {
                if model.operator_classes.get(*class)?.opcname == "enum_ops" {
                    root = Some(key.partrelid);
                }
            }
        }
        Ok(root)
    }

    /// The rows, and the other materialized views, that one reads through any views and functions.
    fn refreshed_from(&self, view: Option<usize>) -> Vec<usize> {
        let (mut waiting, mut seen, mut sources) =
            (Vec::from_iter(view), BTreeSet::from_iter(view), Vec::new());
        while let Some(at) = waiting.pop() {
            for need in self.nodes[at].needs.iter().filter(|need| seen.insert(**need)) {
                let (kind, oid) = (self.nodes[*need].kind, self.nodes[*need].oid);
                match (kind, self.step(Kind::Refresh, oid)) {
                    (Kind::Table, _) => sources.extend(self.in_family(Kind::Rows, oid)),
                    (Kind::View, Some(refresh)) => sources.push(refresh),
                    (Kind::View, None)
                        if self.model.classes.find(oid).is_some_and(|it| it.relkind == b'm') =>
                    {
                        sources.push(*need)
                    }
                    (Kind::View | Kind::Function, _) => waiting.push(*need),
                    _ => {}
                }
            }
        }
        sources
    }

    /// A base type needs its functions, and those need no more than its name.
    fn add_shell(&mut self, at: usize) -> Result<()> {
        let node = &self.nodes[at];
        if node.kind != Kind::Type || !self.model.has_shell(node.oid)? {
            return Ok(());
        }
        let (needs, schema) = (node.needs.clone(), self.maker((Schema::CLASS, node.schema)));
        let shell = self.push(Kind::ShellType, node.oid, (node.schema, node.name.clone()), None);
        self.nodes[shell].needs.extend(schema);
        self.nodes[at].needs.push(shell);
        for function in needs {
            if self.nodes[function].kind == Kind::Function {
                self.nodes[function]
                    .needs
                    .iter_mut()
                    .filter(|need| **need == at)
                    .for_each(|need| *need = shell);
            }
        }
        Ok(())
    }
}
