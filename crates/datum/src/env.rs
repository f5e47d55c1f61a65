//! All that one statement's functions can see.

use std::any::Any;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use pgsluice_base::{Error, ErrorKind, Result};
use pgsluice_catalog::records::Function;
use pgsluice_format::catalog::DEFAULT_COLLATION;
use pgsluice_format::{Oid, Version, type_oid};
use pgsluice_io::Interrupt;
use pgsluice_values::stored::{EPOCH_UNIX_DAYS, MICROS_PER_DAY};

use crate::definitions::Cache;
use crate::{
    Body, Call, Collation, Datum, Definitions, Kernels, PG_CATALOG, Settings, Site, Ty, error,
};

/// What only the engine around the kernels knows. Each method's default is to know nothing.
pub trait Host: Any + Send + Sync {
    /// A function under a name that `pg_proc` lacks. An argument may be of type `unknown`. If the first
    /// is a literal, the function's result may depend on it.
    fn function(
        &self,
        _env: &Env,
        _name: &str,
        _arguments: &[Oid],
        _literal: Option<&str>,
    ) -> Result<Option<Arc<Function>>> {
        Ok(None)
    }

    /// A function with no arguments, which stands for a relation that `pg_class` lacks.
    fn view(&self, _env: &Env, _name: &str) -> Result<Option<Arc<Function>>> {
        Ok(None)
    }

    /// What runs one of those, or a function of the catalogs that needs the engine.
    fn body(&self, _env: &Env, _function: &Function) -> Result<Option<Body>> {
        Ok(None)
    }

    /// Passes a value through the constraints of a domain.
    fn check_domain(&self, _env: &Env, domain: &Ty, _value: &Datum) -> Result<()> {
        Err(error!("0A000", "the constraints of domain {domain} cannot be checked here"))
    }

    fn warn(&self, _message: &str) {}
}

/// It is cheap to clone.
#[derive(Clone)]
pub struct Env {
    pub definitions: Arc<Definitions>,
    pub kernels: Arc<Kernels>,
    pub settings: Arc<Settings>,
    pub host: Arc<dyn Host>,
    /// Both as a `timestamptz`.
    pub transaction_start: i64,
    pub statement_start: i64,
    interrupt: Interrupt,
    cache: Arc<Cache>,
}

struct SearchPath(Arc<[Oid]>);

impl Env {
    /// It is cancelled with the thread that makes it.
    pub fn new(
        definitions: Arc<Definitions>,
        kernels: Arc<Kernels>,
        settings: Arc<Settings>,
        host: Arc<dyn Host>,
    ) -> Self {
        let (now, interrupt, cache) = (Self::clock(), Interrupt::current(), Arc::default());
        Self {
            definitions,
            kernels,
            settings,
            host,
            transaction_start: now,
            statement_start: now,
            interrupt,
            cache,
        }
    }

    /// The time as a `timestamptz`.
    pub fn clock() -> i64 {
        let unix = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        unix.as_micros() as i64 - i64::from(EPOCH_UNIX_DAYS) * MICROS_PER_DAY
    }

    pub fn version(&self) -> Version {
        self.definitions.version()
    }

    /// By an OID of `type_oid`, or `oid.0`.
    pub fn ty(&self, oid: u32) -> Result<Ty> {
        self.definitions.ty(Oid(oid))
    }

    /// Empty if there is no such setting.
    pub fn setting(&self, name: &str) -> &str {
        self.settings.get(name).unwrap_or_default()
    }

    /// The value as `SHOW` would give it, by the kernel `check:name` if there is one.
    pub fn check_setting(&self, name: &str, value: &str) -> Result<String> {
        let kernel = format!("check:{}", name.to_ascii_lowercase());
        if self.kernels.get(&kernel).is_none() {
            return Ok(value.to_owned());
        }
        Ok(self.invoke(&kernel, &[Datum::text(value)])?.str()?.to_owned())
    }

    /// Keeps one value of each Rust type for the statement's life, such as the parsed time zone.
    pub fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.cache.get(make)
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.interrupt.is_raised() {
            return Err(Error::new(
                ErrorKind::Cancelled,
                "canceling statement due to user request",
            ));
        }
        Ok(())
    }

    /// The schemas in `search_path` that exist.
    pub fn listed_schemas(&self) -> Result<Vec<Oid>> {
        let mut schemas = Vec::new();
        for name in Settings::names_in(self.setting("search_path")) {
            let name = if name == "$user" { self.setting("session_authorization") } else { &name };
            let found = self.definitions.schema_named(name)?;
            schemas.extend(found.filter(|schema| !schemas.contains(schema)));
        }
        Ok(schemas)
    }

    /// Those, after `pg_catalog` unless it is among them.
    pub fn search_path(&self) -> Result<Arc<[Oid]>> {
        let path = self.cached(|| {
            let listed = self.listed_schemas()?;
            let implied = Some(PG_CATALOG).filter(|schema| !listed.contains(schema));
            Ok(SearchPath(implied.into_iter().chain(listed).collect()))
        })?;
        Ok(path.0.clone())
    }

    pub fn outside_function(
        &self,
        name: &str,
        arguments: &[Oid],
        literal: Option<&str>,
    ) -> Result<Option<Arc<Function>>> {
        self.host.function(self, name, arguments, literal)
    }

    pub fn outside_view(&self, name: &str) -> Result<Option<Arc<Function>>> {
        self.host.view(self, name)
    }

    /// None if nothing here implements it.
    pub fn body_of(&self, function: &Function) -> Result<Option<Body>> {
        const INTERNAL: Oid = Oid(12);
        const C: Oid = Oid(13);
        if let Some(body) = self.host.body(self, function)? {
            return Ok(Some(body));
        }
        let library = function.probin.as_deref().and_then(|path| path.rsplit('/').next());
        let is_built_in = function.pronamespace == PG_CATALOG;
        let name = match (function.prokind, function.prolang, library) {
            (b'a', ..) if is_built_in => format!("aggregate:{}", function.proname),
            (_, INTERNAL, _) => self.version().newest_source(&function.prosrc),
            (_, C, Some(library)) => format!("{library}/{}", function.prosrc),
            _ if is_built_in => format!("sql:{}", function.proname),
            _ => return Ok(None),
        };
        Ok(self.kernels.get(&name).cloned())
    }

    /// Calls a kernel that asks for neither types nor a collation.
    pub fn invoke(&self, kernel: &str, arguments: &[Datum]) -> Result<Datum> {
        struct Bare(Site);
        let site = self.cached(|| {
            Ok(Bare(self.site(Vec::new(), self.ty(type_oid::UNKNOWN)?, DEFAULT_COLLATION)?))
        })?;
        Call { env: self, site: &site.0 }.run(kernel, arguments)
    }

    pub fn site(&self, argument_types: Vec<Ty>, result: Ty, collation: Oid) -> Result<Site> {
        use pgsluice_format::{catalog::C_COLLATION, type_oid::NAME};
        let has_plain_name = !self.version().has_collated_names()
            && argument_types.iter().any(|ty| ty.base().oid.0 == NAME);
        let collation = if has_plain_name && collation == Oid(0) { C_COLLATION } else { collation };
        Ok(Site::new(
            argument_types,
            result,
            (collation != Oid(0)).then(|| self.collation(collation)).transpose()?,
        ))
    }

    pub fn collation(&self, oid: Oid) -> Result<Arc<Collation>> {
        Collation::open(self, oid)
    }
}
