//! Casts to `json`, which `row_to_json` applies and only a server can run.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use pgsluice_base::Result;
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::{Oid, type_oid};
use pgsluice_values::Type;

use super::{Catalog, once};
use crate::{Name, QualifiedName, TypeKind};

const JSON: Oid = Oid(type_oid::JSON);
/// The one cast whose result we give.
const HSTORE_CAST: &str = "hstore_to_json";

impl Catalog {
    /// What to tell a user if `row_to_json` gives other JSON for a column of this type than we do.
    pub fn note_on_json_cast(&self, column: impl Display, type_oid: Oid) -> Result<Option<String>> {
        let found = self.type_with_other_json(type_oid);
        let found = self.storage.salvage(found, "casts to json are not looked for")?;
        Ok(found.flatten().map(|ty| {
            format!(
                "{column} differs from row_to_json: only a server can apply the database's own way from {ty} to json, so such values are written in their plain form"
            )
        }))
    }
    /// Looks where `row_to_json` does: through domains, arrays and composites, and not into ranges.
    fn type_with_other_json(&self, root: Oid) -> Result<Option<QualifiedName>> {
        let (mut waiting, mut seen) = (vec![root], HashSet::new());
        while let Some(oid) = waiting.pop() {
            if oid < FIRST_USER_OID || !seen.insert(oid) {
                continue;
            }
            let row = self.type_row(oid)?;
            match row.kind {
                TypeKind::Domain { base: inner, .. } | TypeKind::Array { element: inner } => {
                    waiting.push(inner)
                }
                TypeKind::Composite { class } => {
                    let fields = self.attributes(self.class(class)?)?.iter();
                    waiting.extend(fields.filter(|it| !it.is_dropped).map(|it| it.type_oid));
                }
                kind => {
                    let is_hstore =
                        kind == TypeKind::Base && self.extension_type(oid)? == Some(Type::Hstore);
                    let cast = self.json_casts()?.get(&oid).map(Name::as_str);
                    if cast != is_hstore.then_some(HSTORE_CAST) {
                        return self.qualified(row.schema, &row.name).map(Some);
                    }
                }
            }
        }
        Ok(None)
    }

    /// For each type that a function casts to `json`, the function's name.
    fn json_casts(&self) -> Result<&HashMap<Oid, Name>> {
        once(&self.json_casts, || {
            let casts = self.rows("pg_cast", |row| {
                let (source, function) = (row.get("castsource")?, row.get("castfunc")?);
                let counts = source >= FIRST_USER_OID && row.get::<Oid>("casttarget")? == JSON;
                Ok((counts && function != Oid(0)).then_some((source, function)))
            })?;
            let casts: Vec<(Oid, Oid)> = casts.into_iter().flatten().collect();
            if casts.is_empty() {
                return Ok(HashMap::new());
            }
            let names =
                self.rows("pg_proc", |row| Ok((row.get::<Oid>("oid")?, row.name("proname")?)))?;
            let names = HashMap::<_, _>::from_iter(names);
            let name = |function: Oid| names.get(&function).cloned().unwrap_or_else(|| "".into());
            Ok(casts.into_iter().map(|(source, function)| (source, name(function))).collect())
        })
    }
}
