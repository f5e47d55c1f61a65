//! The database itself: making it, connecting to it, and its settings.

use pgsluice_base::{Error, Result, remedy};
use pgsluice_catalog::records::{Database, Record, lossless};
use pgsluice_format::relation::DEFAULT_TABLESPACE;
use pgsluice_values::Encoding;

use super::Planner;
use super::remarks::shared_remarks;
use crate::model::NONE;
use crate::privileges::{Grants, Securable};
use crate::quote::{around, identifier, string, when, word};
use crate::settings::set_clause;
use crate::{Entry, Section};

/// What the script's text depends on, whatever the target's defaults are.
pub const SETTINGS: &str = "\
SET standard_conforming_strings = on;
SET search_path = '';
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET default_transaction_read_only = off;
SET check_function_bodies = false;
SET transform_null_equals = off;
SET array_nulls = on;
SET xmloption = content;
SET IntervalStyle = 'postgres';
SET lc_monetary = 'C';
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
SET client_min_messages = warning;
DO 'BEGIN PERFORM pg_catalog.set_config(name, ''0'', false) FROM pg_catalog.pg_settings WHERE name = ''transaction_timeout''; END';
";

impl Planner<'_> {
    pub(super) fn add_database(&mut self) -> Result<()> {
        let (model, request) = (self.model, self.request);
        let database = model.databases.get(model.catalog.database.oid)?;
        if !request.creates_database {
            if request.is_whole()
                && !request.is_data_only
                && !model.settings.all(database.oid).is_empty()
            {
                let note = remedy![
                    "the database has settings of its own, which only a dump with ",
                    Create,
                    " has"
                ];
                self.plan.notes.push(note.worded(|setting, _| setting.to_string()));
            }
            return Ok(());
        }
        // No encoding is converted to in a shared catalog. These are the bytes that clients connect with.
        let raw = lossless::decode(model.catalog.database.name.as_bytes().into());
        self.plan.connect = connect(&raw)?;
        let is_there = request.is_of_cluster && ["postgres", "template1"].contains(&raw.as_str());
        let is_first = request.has(Section::PreData);
        let (outside, inside) =
            (identifier(&raw), format!("DATABASE {}", identifier(&database.datname)));
        let mut entry = Entry {
            description: "DATABASE",
            address: (Database::CLASS, database.oid),
            name: raw,
            ..Entry::default()
        };
        if is_first && !is_there {
            entry.create = format!(
                "CREATE DATABASE {outside} WITH TEMPLATE = template0{};\n",
                self.database_options(database)?
            );
            entry.drop =
                format!("DROP DATABASE{} {outside};\n", when(request.if_exists, " IF EXISTS"));
        }
        if is_first && !request.omits_owners {
            let statement = format!(
                "ALTER DATABASE {outside} OWNER TO {};\n",
                model.role_name(database.datdba)?
            );
            entry.owner = Some((model.roles.get(database.datdba)?.rolname.clone(), statement));
        }
        self.plan.entries.push(entry);
        if !is_first {
            return Ok(());
        }
        if !database.datallowconn {
            self.plan.closing = format!(
                "{}ALTER DATABASE {outside} ALLOW_CONNECTIONS = false;\n",
                connect("template1")?
            );
        }
        let attached = |entry: Entry| Entry { after: vec![0], ..entry };
        self.plan.entries.extend(
            shared_remarks(model, (Database::CLASS, database.oid), &inside)
                .into_iter()
                .map(attached),
        );
        let properties = self.database_properties(database, &inside, is_there)?;
        let entry = |description, name: &str, create: String| {
            (!create.is_empty()).then(|| {
                attached(Entry { description, name: name.into(), create, ..Entry::default() })
            })
        };
        self.plan.entries.extend(entry("DATABASE PROPERTIES", &database.datname, properties));
        if !request.omits_privileges {
            let grants = Grants {
                kind: Securable::Database,
                name: identifier(&database.datname),
                owner: database.datdba,
                acl: &database.datacl,
            };
            self.grants.extend(entry("ACL", &inside, model.grants(&grants, None, "", "")?));
        }
        Ok(())
    }

    fn database_options(&mut self, it: &Database) -> Result<String> {
        let is_recoded = Encoding::name_of(it.encoding) != self.model.catalog.encoding.name();
        let encoding = if is_recoded { "UTF8" } else { Encoding::name_of(it.encoding) };
        let mut text = format!(
            " ENCODING = '{encoding}' LC_COLLATE = {} LC_CTYPE = {}",
            string(&it.datcollate),
            string(&it.datctype)
        );
        if let Some(provider) = it.datlocprovider {
            let name = word(
                provider,
                &[(b'c', "libc"), (b'i', "icu"), (b'b', "builtin")],
                "datlocprovider",
            )?;
            text += &format!(" LOCALE_PROVIDER = {name}");
            text.extend(
                it.datlocale
                    .iter()
                    .chain(&it.daticulocale)
                    .map(|locale| format!(" {}_LOCALE = {}", name.to_uppercase(), string(locale))),
            );
            text.extend(
                it.daticurules.iter().map(|rules| format!(" ICU_RULES = {}", string(rules))),
            );
        }
        let tablespace = self.tablespace(if it.dattablespace == DEFAULT_TABLESPACE {
            NONE
        } else {
            it.dattablespace
        })?;
        Ok(text
            + when(!tablespace.is_empty(), &around(" TABLESPACE = ", &identifier(&tablespace), "")))
    }

    fn database_properties(&self, it: &Database, target: &str, is_there: bool) -> Result<String> {
        let mut text = String::new();
        if it.datconnlimit >= 0 {
            text += &format!("ALTER {target} CONNECTION LIMIT = {};\n", it.datconnlimit);
        }
        if it.datistemplate != (is_there && it.datname == "template1") {
            text += &format!("ALTER {target} IS_TEMPLATE = {};\n", it.datistemplate);
        }
        for settings in self.model.settings.all(it.oid) {
            let role = if settings.setrole == NONE {
                String::new()
            } else {
                format!("ROLE {} IN ", self.model.role_name(settings.setrole)?)
            };
            text.extend(
                settings
                    .setconfig
                    .iter()
                    .map(|setting| format!("ALTER {role}{target} {};\n", set_clause(setting))),
            );
        }
        Ok(text)
    }
}

/// The name goes into a connection string, and that into a word of psql's.
fn connect(name: &str) -> Result<String> {
    if name.contains(['\n', '\r']) {
        return Err(Error::unsupported(
            "psql cannot connect to a database with a line break in its name",
        )
        .with_hint(remedy!["dump it alone, and without ", Create]));
    }
    let escaped = name.replace('\\', r"\\").replace('\'', r"\'").replace('"', "\"\"");
    Ok(format!("\\connect -reuse-previous=on \"dbname='{escaped}'\"\n"))
}
