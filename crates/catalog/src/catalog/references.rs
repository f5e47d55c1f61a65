//! The names that `regclass` and its like show, under the search path `pg_catalog, public`.

use std::collections::HashMap;

use pgsluice_base::Result;
use pgsluice_format::catalog::SYSTEM_SCHEMA;
use pgsluice_format::keywords::quoted;
use pgsluice_format::{Oid, type_oid};
use pgsluice_values::{Names, Uncommon};

use super::Catalog;
use crate::{CatalogRow, Name, TypeKind};

struct Object {
    oid: Oid,
    schema: Oid,
    name: Name,
    /// The types of a function's or an operator's arguments.
    signature: Vec<Oid>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Name,
    Function,
    Sign,
    SignWithTypes,
}

type Shown = HashMap<Oid, Vec<u8>>;

impl Catalog {
    /// By the name of its output function.
    pub(super) fn reference_type(&self, output: &str) -> Result<Option<Uncommon>> {
        let known = self.references.lock().get(output).cloned();
        let Some(names) = known.map_or_else(|| self.read_names(output), |it| Ok(Some(it)))? else {
            return Ok(None);
        };
        self.references.lock().insert(output.into(), names.clone());
        Ok(Some(if output == "aclitemout" {
            Uncommon::AclItem(names)
        } else {
            Uncommon::Reference(names)
        }))
    }

    fn read_names(&self, output: &str) -> Result<Option<Names>> {
        let quote = |name: &Name| quoted(name.as_bytes(), self.storage.control.version);
        let roles =
            || self.rows("pg_authid", |row| Ok((row.get::<Oid>("oid")?, row.name("rolname")?)));
        let read = |catalog: &str, prefix: &str, style: Style| {
            let objects = self.rows(catalog, |row| Object::parse(row, prefix))?;
            self.show(&objects, style)
        };
        let mut names = match output {
            "regclassout" => read("pg_class", "rel", Style::Name)?,
            "regprocout" => read("pg_proc", "pro", Style::Name)?,
            "regprocedureout" => read("pg_proc", "pro", Style::Function)?,
            "regoperout" => return Ok(Some(read("pg_operator", "opr", Style::Sign)?.into())),
            "regoperatorout" => {
                return Ok(Some(read("pg_operator", "opr", Style::SignWithTypes)?.into()));
            }
            "regconfigout" => read("pg_ts_config", "cfg", Style::Name)?,
            "regdictionaryout" => read("pg_ts_dict", "dict", Style::Name)?,
            "regcollationout" => self.show_collations()?,
            "regtypeout" => self.show_types()?,
            "regnamespaceout" => {
                self.schemas()?.iter().map(|(oid, name)| (*oid, quote(name))).collect()
            }
            "regroleout" => roles()?.iter().map(|(oid, name)| (*oid, quote(name))).collect(),
            "aclitemout" => roles()?.iter().map(|(oid, name)| (*oid, grantee(name))).collect(),
            _ => return Ok(None),
        };
        names.insert(Oid(0), b"-".into());
        Ok(Some(names.into()))
    }

    /// A name stands alone if it would be found, and nothing else would.
    fn show(&self, objects: &[Object], style: Style) -> Result<Shown> {
        let version = self.storage.control.version;
        let has_types = matches!(style, Style::Function | Style::SignWithTypes);
        let types = if has_types { self.show_types()? } else { Shown::new() };
        let is_public =
            |schema: Oid| self.schema(schema).is_ok_and(|name| name.as_str() == "public");
        let mut found: HashMap<&Name, HashMap<&[Oid], Oid>> = HashMap::new();
        let on_path = objects.iter().filter(|it| it.schema == SYSTEM_SCHEMA);
        for it in on_path.chain(objects.iter().filter(|it| is_public(it.schema))) {
            found.entry(&it.name).or_default().entry(&it.signature).or_insert(it.oid);
        }
        let show = |it: &Object| {
            let rivals = found.get(&it.name).filter(|rivals| has_types || rivals.len() == 1);
            let mut text = Vec::new();
            if rivals.and_then(|rivals| rivals.get(&it.signature[..])) != Some(&it.oid) {
                text = [quoted(self.schema(it.schema).ok()?.as_bytes(), version), b".".into()]
                    .concat();
            }
            text.extend(match style {
                Style::Name | Style::Function => quoted(it.name.as_bytes(), version),
                Style::Sign | Style::SignWithTypes => it.name.as_bytes().into(),
            });
            if has_types {
                let name = |ty: &Oid| types.get(ty).map_or(&b"NONE"[..], Vec::as_slice);
                let list = Vec::from_iter(it.signature.iter().map(name)).join(&b',');
                text.extend([b"(", &list[..], b")"].concat());
            }
            Some((it.oid, text))
        };
        Ok(objects.iter().filter_map(show).collect())
    }

    fn show_types(&self) -> Result<Shown> {
        let types = self.types()?;
        let objects = types.iter().map(|(oid, ty)| Object {
            oid: *oid,
            schema: ty.schema,
            name: ty.name.clone(),
            signature: Vec::new(),
        });
        let mut names = self.show(&Vec::from_iter(objects), Style::Name)?;
        names.extend(type_oid::STANDARD_NAMES.map(|(oid, name)| (Oid(oid), name.into())));
        // The one array that is a pseudo-type.
        names
            .extend(type_oid::array_of(type_oid::RECORD).map(|oid| (Oid(oid), b"record[]".into())));
        for (oid, ty) in types {
            if let TypeKind::Array { element } = ty.kind
                && let Some(element) = names.get(&element)
            {
                names.insert(*oid, [element, &b"[]"[..]].concat());
            }
        }
        Ok(names)
    }

    /// One for another encoding is never found.
    fn show_collations(&self) -> Result<Shown> {
        let parse = |row: &CatalogRow<'_>| {
            let encoding = row.get::<i32>("collencoding")?;
            let fits = encoding < 0
                || pgsluice_values::Encoding::name_of(encoding) == self.database.encoding;
            Ok((fits, Object::parse(row, "coll")?))
        };
        let (mut fitting, mut names, version) =
            (Vec::new(), Shown::new(), self.storage.control.version);
        for (fits, it) in self.rows("pg_collation", parse)? {
            if fits {
                fitting.push(it);
            } else {
                let parts = [self.schema(it.schema)?, &it.name]
                    .map(|name| quoted(name.as_bytes(), version));
                names.insert(it.oid, parts.join(&b'.'));
            }
        }
        names.extend(self.show(&fitting, Style::Name)?);
        Ok(names)
    }
}

impl Object {
    /// `prefix` begins the names of its catalog's columns.
    fn parse(row: &CatalogRow<'_>, prefix: &str) -> Result<Self> {
        Ok(Self {
            oid: row.get("oid")?,
            name: row.name(&format!("{prefix}name"))?,
            schema: row.get(&format!("{prefix}namespace"))?,
            signature: match prefix {
                "pro" => row.list("proargtypes")?,
                "opr" => vec![row.get("oprleft")?, row.get("oprright")?],
                _ => Vec::new(),
            },
        })
    }
}

/// In an `aclitem`, capitals and keywords need no quotes.
fn grantee(role: &Name) -> Vec<u8> {
    let is_plain = role.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    if is_plain { role.as_bytes().into() } else { role.sql() }
}
