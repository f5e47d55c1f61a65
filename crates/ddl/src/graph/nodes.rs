//! Finds the objects that users made.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;
use pgsluice_format::catalog::FIRST_USER_OID;

use super::{Address, Graph, Kind};
use crate::model::NONE;

fn address<T: Record>(record: &T) -> Address {
    (T::CLASS, record.key())
}

/// Adds a node for each row of catalogs in which nothing else is to be decided.
macro_rules! add_all {
    ($graph:ident, $model:ident: $($records:ident as $kind:ident, |$it:ident| $name:expr;)*) => {$(
        for $it in $model.$records.iter() {
            $graph.add(Kind::$kind, $it, $name);
        }
    )*};
}

impl Graph<'_> {
    pub(super) fn add_nodes(&mut self) -> Result<()> {
        let model = self.model;
        self.absorb();
        add_all! { self, model:
            extensions as Extension, |it| (NONE, &it.extname);
            schemas as Schema, |it| (it.oid, &it.nspname);
            languages as Language, |it| (NONE, &it.lanname);
            collations as Collation, |it| (it.collnamespace, &it.collname);
            functions as Function, |it| (it.pronamespace, &it.proname);
            methods as AccessMethod, |it| (NONE, &it.amname);
            families as OperatorFamily, |it| (it.opfnamespace, &it.opfname);
            operator_classes as OperatorClass, |it| (it.opcnamespace, &it.opcname);
            conversions as Conversion, |it| (it.connamespace, &it.conname);
            parsers as SearchParser, |it| (it.prsnamespace, &it.prsname);
            templates as SearchTemplate, |it| (it.tmplnamespace, &it.tmplname);
            dictionaries as SearchDictionary, |it| (it.dictnamespace, &it.dictname);
            configurations as SearchConfiguration, |it| (it.cfgnamespace, &it.cfgname);
            wrappers as ForeignWrapper, |it| (NONE, &it.fdwname);
            servers as ForeignServer, |it| (NONE, &it.srvname);
            user_mappings as UserMapping, |it| (NONE, &model.servers.get(it.umserver)?.srvname);
            publications as Publication, |it| (NONE, &it.pubname);
            published_schemas as PublishedSchema, |it| (it.pnnspid, &model.publications.get(it.pnpubid)?.pubname);
            event_triggers as EventTrigger, |it| (NONE, &it.evtname);
            default_acls as DefaultAcl, |it| (it.defaclnamespace, &model.roles.get(it.defaclrole)?.rolname);
            transforms as Transform, |it| (NONE, &model.types.get(it.trftype)?.typname);
            casts as Cast, |it| (NONE, &model.types.get(it.castsource)?.typname);
            large_objects as LargeObject, |it| (NONE, &it.oid.to_string());
        }
        if !model.large_objects.is_empty() {
            self.push(Kind::LargeObjectBytes, NONE, (NONE, "large objects".into()), None);
        }
        for it in model.subscriptions.iter().filter(|it| it.subdbid == model.catalog.database.oid) {
            self.add(Kind::Subscription, it, (NONE, &it.subname));
        }
        // One that has no function was only named as another's commutator or negator.
        for it in model.operators.iter().filter(|it| it.oprcode != NONE) {
            self.add(Kind::Operator, it, (it.oprnamespace, &it.oprname));
        }
        for it in model.family_operators.iter() {
            self.add_member(Kind::FamilyOperator, it, it.amopfamily)?;
        }
        for it in model.family_functions.iter() {
            self.add_member(Kind::FamilyFunction, it, it.amprocfamily)?;
        }
        for it in model.types.iter() {
            let kind = if it.typisdefined { Kind::Type } else { Kind::ShellType };
            self.add(kind, it, (it.typnamespace, &it.typname));
        }
        self.add_relations()?;
        self.add_parts()
    }

    fn absorb(&mut self) {
        let model = self.model;
        for it in model.dependencies.iter().filter(|it| it.objid >= FIRST_USER_OID) {
            let (object, other) = ((it.classid, it.objid), (it.refclassid, it.refobjid));
            let is_identity =
                it.classid == Class::CLASS && model.sequences.find(it.objid).is_some();
            let is_member = [FamilyOperator::CLASS, FamilyFunction::CLASS].contains(&it.classid);
            match it.deptype {
                b'e' => _ = self.absorbed.insert(object, other),
                b'i' if object != other && !is_identity => {
                    _ = self.absorbed.entry(object).or_insert(other)
                }
                b'a' if is_member && it.refclassid == OperatorClass::CLASS => {
                    _ = self.absorbed.insert(object, other)
                }
                _ => {}
            }
        }
    }

    fn is_users(&self, address: Address, schema: Oid) -> bool {
        let is_ours =
            address.1 >= FIRST_USER_OID || [Schema::CLASS, LargeObject::CLASS].contains(&address.0);
        let is_built_in = address == (Schema::CLASS, crate::model::PG_CATALOG);
        is_ours
            && !is_built_in
            && !self.absorbed.contains_key(&address)
            && !self.model.is_passed_over(schema)
    }

    fn add<T: Record>(&mut self, kind: Kind, record: &T, name: (Oid, &String)) -> Option<usize> {
        self.add_under(kind, record, name, None)
    }

    fn add_under<T: Record>(
        &mut self,
        kind: Kind,
        record: &T,
        (schema, name): (Oid, &String),
        host: Option<usize>,
    ) -> Option<usize> {
        let address = address(record);
        let at = self
            .is_users(address, schema)
            .then(|| self.push(kind, address.1, (schema, name.clone()), host))?;
        self.nodes[at].address = Some(address);
        self.by_address.insert(address, at);
        Some(at)
    }

    /// The parts of an extension's objects come with the extension.
    fn add_part<T: Record>(
        &mut self,
        kind: Kind,
        record: &T,
        name: &str,
        whole: Address,
    ) -> Option<usize> {
        let Some(host) = self.by_address.get(&whole).copied() else {
            self.absorbed.entry(address(record)).or_insert(whole);
            return None;
        };
        let name = match kind {
            Kind::Index | Kind::Statistics | Kind::Identity | Kind::Sequence => name.into(),
            _ => format!("{} {name}", self.nodes[host].name),
        };
        self.add_under(kind, record, (self.nodes[host].schema, &name), Some(host))
    }

    fn add_member<T: Record>(&mut self, kind: Kind, member: &T, family: Oid) -> Result<()> {
        if member.key() < FIRST_USER_OID {
            return Ok(());
        }
        let (whole, family) = ((OperatorFamily::CLASS, family), self.model.families.get(family)?);
        if family.oid >= FIRST_USER_OID {
            self.add_part(kind, member, "member", whole);
        } else if self.is_users(address(member), NONE) {
            // An extension may add to a built-in family, and nothing marks those members as its own.
            let used = self
                .model
                .dependencies
                .all(member.key())
                .iter()
                .filter(|it| it.classid == T::CLASS);
            let mut makers = used.filter_map(|it| self.maker((it.refclassid, it.refobjid)));
            if !makers.any(|at| self.nodes[at].kind == Kind::Extension) {
                self.add(kind, member, (family.opfnamespace, &family.opfname));
            }
        }
        Ok(())
    }

    fn add_relations(&mut self) -> Result<()> {
        let model = self.model;
        for class in model.classes.iter() {
            let kind = match class.relkind {
                b'r' | b'p' | b'f' => Kind::Table,
                b'v' | b'm' => Kind::View,
                _ => continue,
            };
            let Some(at) = self.add(kind, class, (class.relnamespace, &class.relname)) else {
                continue;
            };
            if class.relhasoids == Some(true) {
                self.notes.push(format!(
                    "left out, as pg_dump does: the OIDs of the rows of {}; a query for its column oid gives them",
                    model.relation_name(class.oid)?
                ));
            }
            let steps = [
                (Kind::Rows, class.relkind == b'r'),
                (Kind::Attach, model.is_made_alone(class.oid)),
                (Kind::Refresh, class.relkind == b'm' && class.relispopulated),
                (Kind::RowSecurity, class.relrowsecurity || class.relforcerowsecurity),
            ];
            steps
                .into_iter()
                .filter(|it| it.1)
                .for_each(|(kind, _)| _ = self.push_step(kind, class.oid, at));
        }
        for class in model.classes.iter().filter(|class| class.relkind == b'S') {
            let at = match model.owning_column(class.oid) {
                Some((table, _, true)) => {
                    self.add_part(Kind::Identity, class, &class.relname, (Class::CLASS, table))
                }
                Some((table, ..))
                    if self.step(Kind::Table, table).or(self.step(Kind::View, table)).is_some() =>
                {
                    let at =
                        self.add_part(Kind::Sequence, class, &class.relname, (Class::CLASS, table));
                    // It is made before the table, whose default needs it, and handed over after.
                    at.inspect(|at| {
                        let (table, step) = (
                            std::mem::take(&mut self.nodes[*at].needs),
                            self.push_step(Kind::OwnedBy, class.oid, *at),
                        );
                        self.nodes[step].needs.extend(table);
                    })
                }
                _ => self.add(Kind::Sequence, class, (class.relnamespace, &class.relname)),
            };
            at.into_iter().for_each(|at| _ = self.push_step(Kind::SequenceValue, class.oid, at));
        }
        for extension in model.extensions.iter() {
            let Some(host) = self.step(Kind::Extension, extension.oid) else { continue };
            for class in extension.extconfig.iter().filter_map(|oid| model.classes.find(*oid)) {
                let kind = if class.relkind == b'S' { Kind::SequenceValue } else { Kind::Rows };
                if b"rS".contains(&class.relkind) && self.step(kind, class.oid).is_none() {
                    self.push(
                        kind,
                        class.oid,
                        (class.relnamespace, class.relname.clone()),
                        Some(host),
                    );
                }
            }
        }
        Ok(())
    }

    fn add_parts(&mut self) -> Result<()> {
        let (model, table) = (self.model, |oid: Oid| (Class::CLASS, oid));
        for it in model.defaults.iter() {
            match model.column(it.adrelid, it.adnum)? {
                column if column.attgenerated != 0 => {
                    _ = self.absorbed.insert(address(it), table(it.adrelid))
                }
                column => _ = self.add_part(Kind::Default, it, &column.attname, table(it.adrelid)),
            }
        }
        for it in model.constraints.iter().filter(|it| it.oid >= FIRST_USER_OID) {
            self.add_constraint(it)?;
        }
        for it in model.indexes.iter().filter(|it| it.indexrelid >= FIRST_USER_OID) {
            self.add_index(it)?;
        }
        for it in model.statistics.iter() {
            let at = self.add_part(Kind::Statistics, it, &it.stxname, table(it.stxrelid));
            at.into_iter().for_each(|at| self.nodes[at].schema = it.stxnamespace);
        }
        // A partition gets its parent's triggers by itself.
        for it in model.triggers.iter().filter(|it| !it.tgisinternal && it.tgparentid == NONE) {
            self.add_part(Kind::Trigger, it, &it.tgname, table(it.tgrelid));
        }
        for it in model.rules.iter() {
            self.add_part(Kind::Rule, it, &it.rulename, table(it.ev_class));
        }
        for it in model.policies.iter() {
            self.add_part(Kind::Policy, it, &it.polname, table(it.polrelid));
        }
        for it in model.published_tables.iter() {
            let name = &model.publications.get(it.prpubid)?.pubname;
            match self.by_address.contains_key(&table(it.prrelid)) {
                true => self.add_part(Kind::PublishedTable, it, name, table(it.prrelid)),
                false => self.add(Kind::PublishedTable, it, (NONE, name)),
            };
        }
        Ok(())
    }

    fn add_constraint(&mut self, it: &Constraint) -> Result<()> {
        let whole = if it.contypid == NONE {
            (Class::CLASS, it.conrelid)
        } else {
            (Type::CLASS, it.contypid)
        };
        // A table that is made alone must have its parent's checks before it is attached.
        let is_alone = self.model.is_made_alone(it.conrelid);
        let kind = match it.contype {
            b'n' if it.convalidated => return Ok(()),
            b'c' | b'n' if !(it.conislocal || is_alone && it.convalidated) => return Ok(()),
            b'c' | b'n' if !it.convalidated => Kind::UnprovenCheck,
            b'c' if it.contypid != NONE => Kind::DomainCheck,
            b'f' if it.conparentid != NONE => return Ok(()),
            b'f' => Kind::ForeignKey,
            b'p' | b'u' | b'x' => Kind::Key,
            // Any kind that is not known fails when it is written.
            _ => Kind::Check,
        };
        self.add_part(kind, it, &it.conname, whole);
        Ok(())
    }

    fn add_index(&mut self, index: &Index) -> Result<()> {
        let (class, table) =
            (self.model.classes.get(index.indexrelid)?, (Class::CLASS, index.indrelid));
        let Some(host) = self.by_address.get(&table).copied() else {
            self.absorbed.entry(address(class)).or_insert(table);
            return Ok(());
        };
        // A partitioned one is invalid as long as a partition lacks its own.
        if !(index.indisready && index.indisvalid) && class.relkind == b'i' {
            let name = self.model.relation_name(class.oid)?;
            self.notes.push(format!(
                "left out, as pg_dump does: the index {name}, which is marked invalid"
            ));
            return Ok(());
        }
        self.add_part(Kind::Index, class, &class.relname, table);
        if self.model.parents(class.oid).next().is_some() {
            self.push(
                Kind::IndexAttach,
                class.oid,
                (class.relnamespace, class.relname.clone()),
                Some(host),
            );
        }
        Ok(())
    }
}
