//! A session as its functions see it, and the functions that need more than a kernel is given.

mod arrow;
mod caches;
mod foreign;
mod history;

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_base::Result;
use pgsluice_catalog::records::Function;
use pgsluice_datum::{Body, Call, Datum, Env, Host, PG_CATALOG, Settings, Ty};
use pgsluice_format::{Oid, type_oid};
use rustc_hash::FxHashMap;

pub(crate) use self::arrow::{datums_of, type_of};
use crate::tables::Tables;
use crate::{Engine, Failure, settings};

/// A client that never looks is not made to hold more.
const MAX_NOTICES: usize = 100;

pub(crate) struct Context {
    pub(crate) engine: Arc<Engine>,
    pub(crate) tables: Arc<Tables>,
    pub(crate) settings: Mutex<Values>,
    /// The rows of `pg_cursors`.
    pub(crate) cursors: Mutex<Vec<Vec<Datum>>>,
    pub(crate) notices: Mutex<Notices>,
}

#[derive(Default)]
pub(crate) struct Notices {
    /// Each with its severity.
    pub(crate) waiting: Vec<(&'static str, String)>,
    /// A warning is given once in a session.
    warned: HashSet<String>,
}

#[derive(Clone)]
pub(crate) struct Values {
    pub(crate) current: Arc<Settings>,
    /// Without what `SET LOCAL` did.
    pub(crate) lasting: Arc<Settings>,
}

/// The functions that `pg_proc` lacks, as far as they were called for.
#[derive(Default)]
pub(crate) struct Outside {
    by_call: FxHashMap<(String, Option<Oid>, Vec<Oid>), Arc<Function>>,
    bodies: FxHashMap<Oid, Body>,
}

/// What such a function gives, and how.
struct Definition {
    result: Oid,
    /// If it gives rows of several.
    columns: Vec<(&'static str, u32)>,
    body: Body,
    is_volatile: bool,
}

impl Context {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.lock().current.clone()
    }

    /// For a statement on this thread.
    pub(crate) fn env(self: &Arc<Self>) -> Env {
        Env::new(
            self.tables.definitions.clone(),
            pgsluice_builtins::kernels(),
            self.settings(),
            Arc::new(SessionHost(self.clone())),
        )
    }

    pub(crate) fn search_path(&self) -> Vec<String> {
        let listed = Settings::names_in(self.settings().get("search_path").unwrap_or_default());
        ["pg_catalog".to_owned()].into_iter().chain(listed).collect()
    }

    /// Returns the value as it is shown.
    pub(crate) fn set(
        self: &Arc<Self>,
        name: &str,
        value: &str,
        is_local: bool,
    ) -> Result<String, Failure> {
        let value = settings::checked(&self.env(), name, value)?;
        let Values { current, lasting } = &mut *self.settings.lock();
        [Some(current), Some(lasting).filter(|_| !is_local)]
            .into_iter()
            .flatten()
            .for_each(|it| Arc::make_mut(it).define(name, &value));
        Ok(value)
    }

    pub(crate) fn notify(&self, severity: &'static str, message: String) {
        let waiting = &mut self.notices.lock().waiting;
        waiting.extend((waiting.len() < MAX_NOTICES).then_some((severity, message)));
    }
}

struct SessionHost(Arc<Context>);

impl SessionHost {
    fn define(
        &self,
        env: &Env,
        (name, table): (&str, Option<Oid>),
        arguments: &[Oid],
        make: impl FnOnce(&[Oid]) -> Result<Option<Definition>>,
    ) -> Result<Option<Arc<Function>>> {
        let (outside, key) = (&self.0.tables.outside, (name.to_owned(), table, arguments.to_vec()));
        if let Some(known) = outside.lock().by_call.get(&key) {
            return Ok(Some(known.clone()));
        }
        let types: Vec<_> = arguments
            .iter()
            .map(|it| if it.0 == type_oid::UNKNOWN { Oid(type_oid::TEXT) } else { *it })
            .collect();
        let Some(Definition { result, columns, body, is_volatile }) = make(&types)? else {
            return Ok(None);
        };
        let inputs =
            types.iter().filter(|_| !columns.is_empty()).map(|ty| (String::new(), *ty, b'i'));
        let all: Vec<_> = inputs
            .chain(columns.iter().map(|(name, ty)| ((*name).to_owned(), Oid(*ty), b'o')))
            .collect();
        let function = env.definitions.add_function(|oid| Function {
            oid,
            proname: name.to_owned(),
            pronamespace: PG_CATALOG,
            prokind: if matches!(body, Body::Aggregate(_)) { b'a' } else { b'f' },
            proretset: matches!(body, Body::Set(_)),
            provolatile: if is_volatile { b'v' } else { b's' },
            prorettype: result,
            proargnames: all.iter().map(|it| it.0.clone()).collect(),
            proallargtypes: all.iter().map(|it| it.1).collect(),
            proargmodes: all.iter().map(|it| it.2).collect(),
            proargtypes: types,
            prosrc: format!("{name} "),
            ..Function::default()
        });
        let mut outside = outside.lock();
        outside.bodies.insert(function.oid, body);
        Ok(Some(outside.by_call.entry(key).or_insert(function).clone()))
    }
}

impl Host for SessionHost {
    fn function(
        &self,
        env: &Env,
        name: &str,
        arguments: &[Oid],
        literal: Option<&str>,
    ) -> Result<Option<Arc<Function>>> {
        if history::NAMES.contains(&name) {
            let table = history::table(&self.0, name, literal)?;
            let make = |types: &[Oid]| history::definition(env, name, table, types.len());
            return self.define(env, (name, Some(table)), arguments, make);
        }
        // DataFusion's other names for these.
        if let (Some(unit @ ("part" | "trunc")), [_, time]) = (name.strip_prefix("date"), arguments)
        {
            let all = env.definitions.functions_named(&format!("date_{unit}"))?;
            let taking = |time: Oid| {
                all.iter()
                    .find(|it| it.pronamespace == PG_CATALOG && it.proargtypes[1..] == [time])
                    .cloned()
            };
            return Ok(taking(*time).or_else(|| taking(Oid(type_oid::TIMESTAMP))));
        }
        self.define(env, (name, None), arguments, |types| {
            caches::definition(name)
                .map_or_else(|| foreign::definition(env, name, types), |it| Ok(Some(it)))
        })
    }

    fn view(&self, env: &Env, name: &str) -> Result<Option<Arc<Function>>> {
        if name == caches::POOL_VIEW { self.function(env, name, &[], None) } else { Ok(None) }
    }

    fn body(&self, _: &Env, function: &Function) -> Result<Option<Body>> {
        let context = self.0.clone();
        Ok(match function.prosrc.as_str() {
            "set_config_by_name" => Some(Body::Scalar(Arc::new(move |_, args| {
                let value = if args[1].is_null() { "" } else { args[1].str()? };
                Ok(Datum::text(context.set(args[0].str()?, value, args[2] == Datum::Bool(true))?))
            }))),
            "pg_cursor" => Some(Body::Set(Arc::new(move |call, _| {
                Ok(Box::new(
                    context
                        .cursors
                        .lock()
                        .iter()
                        .map(|row| call.row(row.clone()))
                        .collect::<Vec<_>>()
                        .into_iter(),
                ))
            }))),
            // Where their extension is installed.
            name @ ("pg_prewarm" | "autoprewarm_dump_now") if function.probin.is_some() => {
                caches::definition(name).map(|it| it.body)
            }
            _ => self.0.tables.outside.lock().bodies.get(&function.oid).cloned(),
        })
    }

    fn check_domain(&self, env: &Env, domain: &Ty, value: &Datum) -> Result<()> {
        pgsluice_plan::check_domain(env, domain, value)
    }

    fn warn(&self, message: &str) {
        let is_new = self.0.notices.lock().warned.insert(message.to_owned());
        if is_new {
            self.0.notify("WARNING", message.to_owned());
        }
    }
}

/// The session in which a call is made.
fn context_of<'a>(call: &'a Call<'_>) -> &'a Context {
    let host: &dyn std::any::Any = &*call.env.host;
    &host.downcast_ref::<SessionHost>().expect("only a session defines these functions").0
}
