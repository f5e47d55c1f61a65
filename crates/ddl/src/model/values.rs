//! Values as text that a server reads again: constants, and the types of a table's rows.

use std::collections::HashMap;
use std::sync::Arc;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_catalog::TypeResolver;
use pgsluice_catalog::records::{Record, Records, lossless};
use pgsluice_format::Oid;
use pgsluice_format::tuple::Storage;
use pgsluice_tree::Const;
use pgsluice_values::{Type, Uncommon, stored, text};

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
        let mut resolver = TypeResolver::new(&self.catalog).preferring(&by_output);
        let ty = resolver.resolve(oid, -1)?;
        if let Some(name) = resolver.unknown.first() {
            return Err(Error::unsupported(format_args!("pgsluice does not know the type {name}"))
                .with_hint(remedy![
                    "dump this one with a server, or export its bytes with ",
                    (RawType, &name.name)
                ]));
        }
        self.known_types.borrow_mut().insert(oid, ty.clone());
        Ok(ty)
    }

    /// Those whose text in a script is not the one that a server shows.
    fn type_by_output(&self, oid: Oid) -> Option<Type> {
        let output = self.functions.find(self.types.find(oid)?.typoutput)?;
        let ty = match (&output.probin, output.prosrc.as_str()) {
            (Some(_), _) => return None,
            (_, "jsonpath_out") => Uncommon::JsonPath { version: self.version, brackets_all: true },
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
            (_, "aclitemout") => Uncommon::AclItem(names(&self.roles, |it| {
                Ok(format!("\"{}\"", it.rolname.replace('"', "\"\"")))
            })),
            _ => return None,
        };
        Some(Type::Uncommon(ty))
    }
}

fn references<T: Record>(records: &Records<T>, name: impl Fn(&T) -> Result<String>) -> Uncommon {
    Uncommon::Reference(names(records, name))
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
