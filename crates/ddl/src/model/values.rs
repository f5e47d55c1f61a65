//! Values as text that a server reads again: constants, and the types of a table's rows.

use std::collections::HashMap;
use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::TypeResolver;
use pgsluice_catalog::records::{Record, Records, lossless};
use pgsluice_format::Oid;
use pgsluice_format::tuple::Storage;
use pgsluice_tree::Const;
use pgsluice_values::{Reloadable, Type, stored, text};

use super::Model;
use crate::quote::identifier;

/// The length of a type whose values end with a zero.
const C_STRING: i16 = -2;

impl Model {
    /// None for a null.
    pub(crate) fn constant_text(&self, constant: &Const) -> Result<Option<String>> {
        let Some(datum) = &constant.datum else { return Ok(None) };
        let (mut out, encoding) = (Vec::new(), self.catalog.encoding);
        let written = if constant.len == C_STRING {
            encoding.convert(stored::name(datum), &mut out)
        } else {
            let storage = Storage::from_catalog(constant.len, b'c').map_err(Error::damaged)?;
            let bytes = stored::inner_value(storage, datum, &mut 0).map_err(Error::damaged)?;
            text::write(&self.value_type(constant.ty)?, &bytes, encoding, &mut out)
        };
        written.map_err(|cause| {
            Error::unsupported(format_args!("a constant cannot be read: {cause}"))
        })?;
        if out.contains(&0) {
            return Err(Error::damaged("a constant holds a zero byte"));
        }
        Ok(Some(lossless::decode(out)))
    }

    pub(crate) fn value_type(&self, oid: Oid) -> Result<Type> {
        if let Some(ty) = self.known_types.borrow().get(&oid) {
            return Ok(ty.clone());
        }
        let by_output = |oid: Oid| self.type_by_output(oid);
        let mut resolver = TypeResolver::new(&self.catalog).or_else(&by_output);
        let ty = resolver.resolve(oid, -1)?;
        if let Some(name) = resolver.unknown.first() {
            return Err(Error::unsupported(format_args!("pgsluice does not know the type {name}"))
                .with_hint("dump this one with a server"));
        }
        self.known_types.borrow_mut().insert(oid, ty.clone());
        Ok(ty)
    }

    /// A base type's text is whatever its output function makes, and some types borrow another's.
    fn type_by_output(&self, oid: Oid) -> Option<Type> {
        let output = self.functions.find(self.types.find(oid)?.typoutput)?;
        let library = output.probin.as_deref().map(|path| path.rsplit('/').next().unwrap_or(path));
        let ty = match (library, output.prosrc.as_str()) {
            (Some("ltree"), "ltree_out") => Reloadable::Ltree,
            (Some("cube"), "cube_out") => Reloadable::Cube,
            (Some("vector"), "halfvec_out") => Reloadable::HalfVector,
            (Some("vector"), "sparsevec_out") => Reloadable::SparseVector,
            (Some(library), "LWGEOM_out" | "geography_out") if library.starts_with("postgis-") => {
                Reloadable::Geometry
            }
            (Some(_), _) => return None,
            (_, "tsqueryout") => Reloadable::TsQuery,
            (_, "jsonpath_out") => Reloadable::JsonPath,
            (_, "pg_snapshot_out") => Reloadable::Snapshot,
            (_, "regclassout") => references(&self.classes, |it| self.relation_name(it.oid)),
            (_, "regtypeout") => references(&self.types, |it| self.type_name(it.oid, -1)),
            (_, "regprocedureout") => references(&self.functions, |it| self.procedure_name(it.oid)),
            (_, "regprocout") => references(&self.functions, |it| self.function_name(it.oid)),
            (_, "regoperout") => references(&self.operators, |it| self.operator_name(it.oid)),
            (_, "regoperatorout") => {
                references(&self.operators, |it| self.operator_signature(it.oid))
            }
            (_, "regconfigout") => {
                references(&self.configurations, |it| self.configuration_name(it.oid))
            }
            (_, "regdictionaryout") => {
                references(&self.dictionaries, |it| self.dictionary_name(it.oid))
            }
            (_, "regcollationout") => {
                references(&self.collations, |it| self.collation_name(it.oid))
            }
            (_, "regnamespaceout") => references(&self.schemas, |it| self.schema_name(it.oid)),
            (_, "regroleout") => references(&self.roles, |it| Ok(identifier(&it.rolname))),
            (_, "aclitemout") => Reloadable::AclItem(names(&self.roles, |it| {
                Ok(format!("\"{}\"", it.rolname.replace('"', "\"\"")))
            })),
            (_, source) => {
                let lends = |ty: &&pgsluice_catalog::records::Type| {
                    self.functions.find(ty.typoutput).is_some_and(|it| it.prosrc == source)
                };
                return self
                    .types
                    .iter()
                    .filter(lends)
                    .find_map(|ty| Type::built_in(ty.oid, -1, self.version));
            }
        };
        Some(Type::Reloadable(ty))
    }
}

fn references<T: Record>(records: &Records<T>, name: impl Fn(&T) -> Result<String>) -> Reloadable {
    Reloadable::Reference(names(records, name))
}

/// What has no name is given by its number, as a server gives it.
fn names<T: Record>(
    records: &Records<T>,
    name: impl Fn(&T) -> Result<String>,
) -> Arc<HashMap<Oid, Vec<u8>>> {
    let named = records
        .iter()
        .filter_map(|it| Some((it.key(), lossless::encode(&name(it).ok()?).into_owned())));
    Arc::new(HashMap::from_iter(named))
}
