//! All the definitions in one database, as its catalogs have them.

mod names;
mod rename;
mod salvage;
mod values;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_catalog::{Catalog, CatalogRow, grouped};
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_format::{Oid, Version, type_oid};
use pgsluice_tree::Stored;

pub(crate) use self::names::gone;

pub(crate) const NONE: Oid = Oid(0);
pub(crate) const PG_CATALOG: Oid = pgsluice_format::catalog::SYSTEM_SCHEMA;
pub(crate) const BOOTSTRAP_SUPERUSER: Oid = Oid(10);

pub(crate) fn any(_: &CatalogRow<'_>) -> Result<bool> {
    Ok(true)
}

/// The system's views have long rules.
fn is_users(row: &CatalogRow<'_>) -> Result<bool> {
    Ok(row.get::<Oid>("oid")? >= FIRST_USER_OID)
}

/// System columns are the same everywhere.
fn is_own_column(row: &CatalogRow<'_>) -> Result<bool> {
    Ok(row.get::<i16>("attnum")? > 0)
}

macro_rules! model {
    ($($field:ident: $record:ty $(= $filter:expr)?),* $(,)?) => {
        pub(crate) struct Model {
            pub(crate) catalog: Arc<Catalog>,
            pub(crate) version: Version,
            $(pub(crate) $field: Records<$record>,)*
            /// From each table or domain to the OIDs of its constraints, defaults and rules.
            constraints_on: HashMap<Oid, Vec<Oid>>,
            defaults_on: HashMap<Oid, Vec<Oid>>,
            rules_on: HashMap<Oid, Vec<Oid>>,
            children: HashMap<Oid, Vec<Oid>>,
            /// Those that statements have named so far.
            pub(crate) named_roles: RefCell<BTreeSet<String>>,
            pub(crate) qualifies_built_ins: Cell<bool>,
            /// Whether any user's type has another collation than the default.
            pub(crate) has_collated_domains: bool,
            known_types: RefCell<HashMap<Oid, pgsluice_values::Type>>,
        }

        impl Model {
            fn read_records(catalog: &Arc<Catalog>) -> Result<Self> {
                Ok(Self {
                    catalog: catalog.clone(),
                    version: catalog.storage.control.version,
                    $($field: catalog.records([$($filter,)? any][0])?,)*
                    constraints_on: HashMap::new(),
                    defaults_on: HashMap::new(),
                    rules_on: HashMap::new(),
                    children: HashMap::new(),
                    named_roles: RefCell::default(),
                    qualifies_built_ins: Cell::new(false),
                    has_collated_domains: false,
                    known_types: RefCell::default(),
                })
            }
        }
    };
}

model! {
    aggregates: Aggregate, attributes: Attribute = is_own_column, casts: Cast, classes: Class, collations: Collation,
    configurations: SearchConfiguration, constraints: Constraint, conversions: Conversion,
    databases: Database, default_acls: DefaultAcl, defaults: ColumnDefault, dependencies: Dependency,
    descriptions: Description, dictionaries: SearchDictionary, event_triggers: EventTrigger,
    extensions: Extension, families: OperatorFamily, family_functions: FamilyFunction,
    family_operators: FamilyOperator, foreign_tables: ForeignTable, functions: Function, indexes: Index,
    inheritance: Inheritance, initial_acls: InitialAcl, labels: EnumLabel, languages: Language,
    large_objects: LargeObject, mappings: SearchMapping, methods: AccessMethod,
    operator_classes: OperatorClass, operators: Operator, parsers: SearchParser,
    partition_keys: PartitionKey, policies: Policy, publications: Publication,
    published_schemas: PublishedSchema, published_tables: PublishedTable, ranges: Range, roles: Role,
    rules: Rule = is_users, schemas: Schema, security_labels: SecurityLabel, sequences: Sequence,
    servers: ForeignServer, settings: Settings, shared_descriptions: SharedDescription,
    shared_security_labels: SharedSecurityLabel, statistics: Statistics, subscriptions: Subscription,
    tablespaces: Tablespace, templates: SearchTemplate, transforms: Transform, triggers: Trigger,
    types: Type, user_mappings: UserMapping, wrappers: ForeignWrapper,
}

impl Model {
    pub(crate) fn read(catalog: &Arc<Catalog>) -> Result<Self> {
        let mut model = Self::read_records(catalog)?;
        if catalog.storage.is_salvaging() {
            model.stand_in_for_lost_rows()?;
        }
        model.attributes.edit(|all| all.sort_by_key(|it| (it.attrelid, it.attnum)));
        model.inheritance.edit(|all| {
            all.retain(|it| !it.inhdetachpending);
            all.sort_by_key(|it| it.inhseqno);
        });
        model.labels.edit(|all| all.sort_by(|a, b| a.enumsortorder.total_cmp(&b.enumsortorder)));
        model.mappings.edit(|all| all.sort_by_key(|it| (it.maptokentype, it.mapseqno)));
        model.constraints_on = grouped(
            model.constraints.iter().map(|it| (it.conrelid.max(it.contypid), it.oid)).collect(),
        );
        model.defaults_on = grouped(model.defaults.iter().map(|it| (it.adrelid, it.oid)).collect());
        model.rules_on = grouped(model.rules.iter().map(|it| (it.ev_class, it.oid)).collect());
        model.has_collated_domains = model
            .types
            .iter()
            .any(|it| it.oid >= FIRST_USER_OID && it.typcollation > DEFAULT_COLLATION);
        // 9.6 let a column keep the type of a bare literal, which has become `text` since.
        model.attributes.edit(|all| {
            for it in all.iter_mut().filter(|it| it.atttypid.0 == type_oid::UNKNOWN) {
                (it.atttypid, it.attcollation, it.attstorage) =
                    (Oid(type_oid::TEXT), DEFAULT_COLLATION, b'x');
            }
        });
        model.link_children();
        model.link_copied_triggers();
        Ok(model)
    }

    /// Before version 13 only `pg_depend` ties a partition's trigger to its parent's.
    fn link_copied_triggers(&mut self) {
        for link in
            self.dependencies.iter().filter(|it| [it.classid, it.refclassid] == [Trigger::CLASS; 2])
        {
            self.triggers
                .all_mut(link.objid)
                .iter_mut()
                .for_each(|copy| copy.tgparentid = link.refobjid);
        }
    }

    fn link_children(&mut self) {
        self.children =
            grouped(self.inheritance.iter().map(|it| (it.inhparent, it.inhrelid)).collect());
    }

    pub(crate) fn tree<T: Stored>(&self, text: &str) -> Result<T> {
        pgsluice_tree::read(text, self.version)
    }

    /// Without the dropped ones.
    pub(crate) fn columns(&self, relation: Oid) -> impl Iterator<Item = &Attribute> + Clone {
        self.attributes.all(relation).iter().filter(|it| !it.attisdropped)
    }

    pub(crate) fn column(&self, relation: Oid, number: i16) -> Result<&Attribute> {
        let found = self.attributes.all(relation).get((number as usize).wrapping_sub(1));
        found.filter(|it| it.attnum == number).ok_or_else(|| {
            Error::damaged(format_args!("pg_attribute has no column {number} for OID {relation}"))
        })
    }

    /// A table and a domain may have the same OID.
    pub(crate) fn constraints_on(
        &self,
        table: Oid,
        domain: Oid,
    ) -> impl Iterator<Item = &Constraint> + Clone {
        let all = self.constraints_on.get(&table.max(domain)).into_iter().flatten();
        all.flat_map(|oid| self.constraints.find(*oid))
            .filter(move |it| (it.conrelid, it.contypid) == (table, domain))
    }

    pub(crate) fn rules_on(&self, relation: Oid) -> impl Iterator<Item = &Rule> {
        self.rules_on.get(&relation).into_iter().flatten().flat_map(|oid| self.rules.find(*oid))
    }

    /// Whether functions that it needs take or return it, so that its name must be there first.
    pub(crate) fn has_shell(&self, ty: Oid) -> Result<bool> {
        Ok(self.types.get(ty)?.typtype == b'b'
            || self.ranges.find(ty).is_some_and(|it| it.rngcanonical != NONE))
    }

    pub(crate) fn default_of(&self, column: &Attribute) -> Option<&ColumnDefault> {
        let all = self.defaults_on.get(&column.attrelid).filter(|_| column.atthasdef)?;
        all.iter().flat_map(|oid| self.defaults.find(*oid)).find(|it| it.adnum == column.attnum)
    }

    pub(crate) fn parents(&self, relation: Oid) -> impl Iterator<Item = Oid> + Clone {
        self.inheritance.all(relation).iter().map(|it| it.inhparent)
    }

    pub(crate) fn children(&self, relation: Oid) -> &[Oid] {
        self.children.get(&relation).map_or(&[], Vec::as_slice)
    }

    /// Whether it is made like a partition: alone, and then tied to its parents. So is a child to which
    /// `INHERITS` would give its columns in another order, or whose parents disagree on how to store one.
    pub(crate) fn is_made_alone(&self, table: Oid) -> bool {
        if self.parents(table).next().is_none() {
            return false;
        } else if self.classes.find(table).is_some_and(|it| it.relispartition) {
            return true;
        }
        let (mut seen, mut order) = (HashMap::new(), Vec::new());
        for column in self.parents(table).chain([table]).flat_map(|it| self.columns(it)) {
            let storage = (column.attstorage, column.attcompression);
            match seen.insert(&column.attname, storage) {
                None => order.push(&column.attname),
                Some(other)
                    if other != storage && (column.attrelid != table || column.attislocal) =>
                {
                    return true;
                }
                Some(_) => {}
            }
        }
        !order.into_iter().eq(self.columns(table).map(|it| &it.attname))
    }

    /// A table or an index, then all its descendants, each once.
    pub(crate) fn family(&self, root: Oid) -> Vec<Oid> {
        let (mut family, mut seen, mut next) = (vec![root], BTreeSet::from([root]), 0);
        while let Some(member) = family.get(next) {
            family.extend(self.children(*member).iter().filter(|child| seen.insert(**child)));
            next += 1;
        }
        family
    }

    /// What a domain is made of. Any other type is its own base.
    pub(crate) fn base_type(&self, oid: Oid) -> Result<&Type> {
        let bases =
            std::iter::successors(Some(self.types.get(oid)?), |ty| self.types.find(ty.typbasetype));
        Ok(bases.take(self.types.len()).last().expect("the first is there"))
    }

    /// Its objects went with their sessions, or come with every database.
    pub(crate) fn is_passed_over(&self, schema: Oid) -> bool {
        let is_reserved = |name: &str| name.starts_with("pg_") || name == "information_schema";
        schema != PG_CATALOG && self.schemas.find(schema).is_some_and(|it| is_reserved(&it.nspname))
    }
}
