//! Schemas, extensions, languages, and the other objects that take one plain statement.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;
use pgsluice_values::Encoding;

use super::{Definer, Definition, Parameters, Removal};
use crate::model::{BOOTSTRAP_SUPERUSER, NONE};
use crate::plan::only_if;
use crate::quote::{dollar_quoted, identifier, string, when, word};

const PG_DATABASE_OWNER: Oid = Oid(6171);
/// They follow the servers' encodings.
const CLIENT_ENCODINGS: [&str; 7] =
    ["SJIS", "BIG5", "GBK", "UHC", "GB18030", "JOHAB", "SHIFT_JIS_2004"];
const FIRST_CLIENT_ENCODING: i32 = 35;

impl Definer<'_> {
    pub(super) fn schema(&self, schema: &Schema) -> Result<Definition> {
        let made = Definition::created("SCHEMA", identifier(&schema.nspname), "")
            .found_by("to_regnamespace");
        if schema.nspname != "public" {
            return Ok(made.owned_by(schema.nspowner));
        }
        // A new database has it, unless its template lacks it or a mistake has dropped it.
        let usual_owner = if self.model.version.guards_public_schema() {
            PG_DATABASE_OWNER
        } else {
            BOOTSTRAP_SUPERUSER
        };
        let body = "BEGIN IF pg_catalog.to_regnamespace('public') IS NULL THEN CREATE SCHEMA public; END IF; END";
        // For a `SCHEMA` that does not begin with a comment, pg_restore may write a statement of its own.
        let (owner, description) = if schema.nspowner == usual_owner {
            (NONE, "SCHEMA IF MISSING")
        } else {
            (schema.nspowner, "SCHEMA")
        };
        Ok(Definition {
            create: format!("-- where it is missing\nDO {};\n", dollar_quoted(body)),
            removal: Removal::None,
            owner,
            description,
            ..made
        })
    }

    /// In the version that the server has, as pg_dump does it.
    pub(super) fn extension(&self, extension: &Extension) -> Result<Definition> {
        let (name, schema) =
            (identifier(&extension.extname), self.model.schema_name(extension.extnamespace)?);
        let create = format!("CREATE EXTENSION IF NOT EXISTS {name} WITH SCHEMA {schema};\n");
        let probe = format!(
            "EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = {})",
            string(&extension.extname)
        );
        Ok(Definition { probe: Some(probe), ..Definition::object("EXTENSION", name, create) })
    }

    pub(super) fn language(&self, language: &Language) -> Result<Definition> {
        let name = identifier(&language.lanname);
        let functions = [
            ("HANDLER", language.lanplcallfoid),
            ("INLINE", language.laninline),
            ("VALIDATOR", language.lanvalidator),
        ];
        let create = format!(
            "CREATE {}LANGUAGE {name}{};\n",
            when(language.lanpltrusted, "TRUSTED "),
            self.handlers(&functions)?
        );
        Ok(Definition::object("PROCEDURAL LANGUAGE", name, create).owned_by(language.lanowner))
    }

    /// Each word with its function, where there is one.
    pub(super) fn handlers(&self, functions: &[(&str, Oid)]) -> Result<String> {
        let given = functions.iter().filter(|(_, oid)| *oid != NONE);
        given
            .map(|(word, oid)| Ok(format!(" {word} {}", self.model.function_name(*oid)?)))
            .collect()
    }

    /// Cleaning undoes them, or else they would apply to all that is made again.
    pub(super) fn default_privileges(&self, it: &DefaultAcl) -> Result<Definition> {
        let [set, mut reset] = self.model.default_privileges(it)?;
        if it.defaclnamespace != NONE {
            let schema = string(&self.model.schema_name(it.defaclnamespace)?);
            reset = only_if(&format!("pg_catalog.to_regnamespace({schema}) IS NOT NULL"), &reset);
        }
        Ok(Definition {
            removal: Removal::Statement(reset),
            ..Definition::step("DEFAULT ACL", set)
        })
    }

    pub(super) fn access_method(&self, method: &AccessMethod) -> Result<Definition> {
        let kind = word(method.amtype, &[(b'i', "INDEX"), (b't', "TABLE")], "amtype")?;
        let rest = format!(" TYPE {kind}{}", self.handlers(&[("HANDLER", method.amhandler)])?);
        Ok(Definition::created("ACCESS METHOD", identifier(&method.amname), &rest))
    }

    pub(super) fn collation(&self, it: &Collation) -> Result<Definition> {
        let mut parameters = Parameters::default();
        parameters.add(
            "provider",
            word(
                it.collprovider,
                &[(b'c', "libc"), (b'i', "icu"), (b'b', "builtin")],
                "collprovider",
            )?,
        );
        parameters.flag("deterministic = false", !it.collisdeterministic);
        match it.collprovider {
            b'c' => parameters
                .text("lc_collate", it.collcollate.as_ref())
                .text("lc_ctype", it.collctype.as_ref()),
            _ => parameters.text(
                "locale",
                [&it.colllocale, &it.colliculocale, &it.collcollate].into_iter().flatten().next(),
            ),
        };
        let rest = parameters.text("rules", it.collicurules.as_ref()).finish();
        Ok(Definition::created("COLLATION", self.model.collation_name(it.oid)?, &rest)
            .owned_by(it.collowner)
            .found_by("to_regcollation"))
    }

    pub(super) fn conversion(&self, it: &Conversion) -> Result<Definition> {
        let encoding = |number: i32| match number - FIRST_CLIENT_ENCODING {
            ..0 => Ok(Encoding::name_of(number)),
            at => CLIENT_ENCODINGS
                .get(at as usize)
                .copied()
                .ok_or_else(|| Error::unsupported("its encoding is not known")),
        };
        let (name, function) = (
            self.model.qualified(it.connamespace, &it.conname)?,
            self.model.function_name(it.conproc)?,
        );
        let (from, to, default) = (
            encoding(it.conforencoding)?,
            encoding(it.contoencoding)?,
            when(it.condefault, "DEFAULT "),
        );
        let create =
            format!("CREATE {default}CONVERSION {name} FOR '{from}' TO '{to}' FROM {function};\n");
        Ok(Definition::object("CONVERSION", name, create).owned_by(it.conowner))
    }
}

pub(super) fn large_object(object: &LargeObject) -> Definition {
    let oid = object.oid;
    let unlink = format!(
        "SELECT pg_catalog.lo_unlink(oid) FROM pg_catalog.pg_largeobject_metadata WHERE oid = '{oid}';\n"
    );
    let made = Definition::object(
        "LARGE OBJECT",
        oid.to_string(),
        format!("SELECT pg_catalog.lo_create('{oid}');\n"),
    );
    Definition {
        description: "BLOB",
        removal: Removal::Statement(unlink),
        ..made.owned_by(object.lomowner)
    }
}
