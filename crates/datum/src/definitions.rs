//! What one database defines. It is read when first needed, and shared by all sessions.

mod indexed;
mod operators;
mod types;

use std::any::{Any, TypeId};
use std::sync::Arc;

use parking_lot::RwLock;
use pgsluice_base::{Error, Remedy, Result, remedy};
use pgsluice_catalog::records::{Cast, Function, Operator, Record, Records, Rule, Schema, Type};
use pgsluice_catalog::{Catalog, Pattern};
use pgsluice_format::{Oid, Version};
use pgsluice_tree::{Query, Stored};
use rustc_hash::FxHashMap;

use self::indexed::Indexed;
pub use self::operators::{Comparison, Strategy};
use self::types::Types;
use crate::error;

pub const PG_CATALOG: Oid = Oid(11);

/// One value of each Rust type, made when first asked for.
#[derive(Default)]
pub(crate) struct Cache(RwLock<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Cache {
    pub(crate) fn get<T: Any + Send + Sync>(
        &self,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let known = self.0.read().get(&TypeId::of::<T>()).cloned();
        let value = match known {
            Some(value) => value,
            None => {
                let made = Arc::new(make()?);
                self.0.write().entry(TypeId::of::<T>()).or_insert(made).clone()
            }
        };
        Ok(value.downcast().expect("it is kept under its type"))
    }
}

pub struct Definitions {
    pub catalog: Arc<Catalog>,
    cache: Cache,
    functions: Indexed<Function>,
    operators: Indexed<Operator>,
    type_rows: Indexed<Type>,
    types: Types,
}

struct RelationNames(FxHashMap<(Oid, String), Oid>);
struct Casts(FxHashMap<(Oid, Oid), Cast>);

impl Definitions {
    pub fn new(catalog: Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self {
            catalog,
            cache: Cache::default(),
            functions: Indexed::new("pg_proc_proname_args_nsp_index", |it| &it.proname),
            operators: Indexed::new("pg_operator_oprname_l_r_n_index", |it| &it.oprname),
            type_rows: Indexed::new("pg_type_typname_nsp_index", |it| &it.typname),
            types: Types::default(),
        })
    }

    pub fn version(&self) -> Version {
        self.catalog.storage.control.version
    }

    /// Keeps one value of each Rust type for the database's life, such as a map over some catalog.
    pub fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.cache.get(make)
    }

    /// A whole catalog. Functions, operators and types are found sooner by their own methods.
    pub fn records<T: Record>(&self) -> Result<Arc<Records<T>>> {
        self.cached(|| self.catalog.records(|_| Ok(true)))
    }

    pub fn function(&self, oid: Oid) -> Result<Arc<Function>> {
        self.functions.get(&self.catalog, oid)
    }

    pub fn find_function(&self, oid: Oid) -> Result<Option<Arc<Function>>> {
        self.functions.find(&self.catalog, oid)
    }

    /// In every schema.
    pub fn functions_named(&self, name: &str) -> Result<Arc<[Arc<Function>]>> {
        self.functions.named(&self.catalog, name)
    }

    /// Gives an OID to a function that `pg_proc` lacks. It is found by that alone.
    pub fn add_function(&self, make: impl FnOnce(Oid) -> Function) -> Arc<Function> {
        self.functions.add(make)
    }

    pub fn operator(&self, oid: Oid) -> Result<Arc<Operator>> {
        self.operators.get(&self.catalog, oid)
    }

    pub fn find_operator(&self, oid: Oid) -> Result<Option<Arc<Operator>>> {
        self.operators.find(&self.catalog, oid)
    }

    pub fn operators_named(&self, name: &str) -> Result<Arc<[Arc<Operator>]>> {
        self.operators.named(&self.catalog, name)
    }

    /// Lighter than [`Self::ty`], which reads all that the type is made of.
    pub fn type_row(&self, oid: Oid) -> Result<Arc<Type>> {
        self.type_rows.get(&self.catalog, oid)
    }

    pub fn find_type_row(&self, oid: Oid) -> Result<Option<Arc<Type>>> {
        self.type_rows.find(&self.catalog, oid)
    }

    pub fn types_named(&self, name: &str) -> Result<Arc<[Arc<Type>]>> {
        self.type_rows.named(&self.catalog, name)
    }

    pub fn cast(&self, source: Oid, target: Oid) -> Result<Option<Cast>> {
        let casts = self.cached(|| {
            let all = self.records::<Cast>()?;
            Ok(Casts(all.iter().map(|it| ((it.castsource, it.casttarget), it.clone())).collect()))
        })?;
        Ok(casts.0.get(&(source, target)).cloned())
    }

    pub fn schema_named(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.records::<Schema>()?.iter().find(|it| it.nspname == name).map(|it| it.oid))
    }

    /// `catalog.class` and `catalog.attributes` tell the rest, and `catalog.indexes` its keys.
    pub fn relation_named(&self, schema: Oid, name: &str) -> Result<Option<Oid>> {
        let names = self.cached(|| {
            let classes = self.catalog.classes()?.values();
            let entries = classes.map(|it| ((it.schema, it.name.as_str().to_owned()), it.oid));
            Ok(RelationNames(entries.collect()))
        })?;
        Ok(names.0.get(&(schema, name.to_owned())).copied())
    }

    /// The type of a relation's rows. None for a sequence or an index.
    pub fn row_type_of(&self, relation: Oid) -> Result<Option<Oid>> {
        let types = self.types_named(self.catalog.class(relation)?.name.as_str())?;
        Ok(types.iter().find(|it| it.typrelid == relation).map(|it| it.oid))
    }

    /// Its hint names a near miss, or the transaction that dropped it.
    pub fn no_relation(&self, schema: Option<&str>, name: &str) -> Error {
        let parts: Vec<_> = schema.into_iter().chain([name]).collect();
        let error = error!("42P01", "relation \"{}\" does not exist", parts.join("."));
        let quoted: Vec<_> =
            parts.iter().map(|it| format!("\"{}\"", it.replace('"', "\"\""))).collect();
        let (Ok(pattern), Ok(all)) = (Pattern::parse(&quoted.join(".")), self.catalog.relations())
        else {
            return error;
        };
        let absence =
            self.catalog.no_match(&pattern, "table", all.iter().filter(|it| it.kind.has_rows()));
        error.with_hint(remedy![
            format!("{absence}; "),
            Remedy::from_iter(absence.remedy().cloned())
        ])
    }

    /// Reads a `pg_node_tree`.
    pub fn tree<T: Stored>(&self, text: &str) -> Result<T> {
        pgsluice_tree::read(text, self.version())
    }

    /// Of a view or a materialized view.
    pub fn view(&self, relation: Oid) -> Result<Query> {
        let index = ("pg_rewrite", "pg_rewrite_rel_rulename_index");
        let rules =
            self.catalog.rows_about(index, relation, |row| Rule::parse(row, self.version()))?;
        let rule = rules.iter().find(|rule| rule.ev_type == b'1');
        let rule =
            rule.ok_or_else(|| Error::damaged(format_args!("view {relation} has no rule")))?;
        pgsluice_tree::read_view(&rule.ev_action, self.version())
    }
}
