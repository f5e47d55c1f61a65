//! A base type's text is whatever its output function makes, and some types borrow another's.

use std::collections::{HashMap, HashSet};

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_values::Type;

use super::{Catalog, once};
use crate::{Name, TypeKind};

/// A function in C.
#[derive(PartialEq, Eq)]
pub struct Output {
    /// Without its folder. None for the server's own.
    pub library: Option<String>,
    pub function: Name,
}

impl Catalog {
    /// None for a type that we do not know.
    pub(super) fn type_by_output(&self, oid: Oid, modifier: i32) -> Result<Option<Type>> {
        let (row, version) = (self.type_row(oid)?, self.storage.control.version);
        // These are named after their types, which spares reading `pg_proc`.
        if oid < FIRST_USER_OID {
            return match row.name.as_str() {
                "unknown" => Ok(Some(Type::Text)),
                name @ ("jsonpath" | "pg_snapshot" | "txid_snapshot") => {
                    self.type_of_own_output(&format!("{name}_out"))
                }
                name => self.type_of_own_output(&format!("{name}out")),
            };
        }
        let Some(output) = self.output_of(oid)? else { return Ok(None) };
        if output.library.is_some() {
            return Ok(Type::of_output(
                output.library.as_deref(),
                output.function.as_str(),
                modifier,
                version,
            ));
        }
        let outputs = self.outputs()?;
        let lenders = self.types()?.iter().filter(|(other, it)| {
            **other < FIRST_USER_OID
                && it.storage.length == row.storage.length
                && outputs.get(&it.output) == Some(output)
        });
        // Its modifier is its own.
        match lenders.map(|(lender, _)| *lender).min() {
            Some(lender) => Type::built_in(lender, -1, version)
                .map_or_else(|| self.type_by_output(lender, -1), |ty| Ok(Some(ty))),
            None => Ok(None),
        }
    }

    fn type_of_own_output(&self, function: &str) -> Result<Option<Type>> {
        match Type::of_output(None, function, -1, self.storage.control.version) {
            None => Ok(self.reference_type(function)?.map(Type::Uncommon)),
            known => Ok(known),
        }
    }

    pub fn output_of(&self, ty: Oid) -> Result<Option<&Output>> {
        Ok(self.outputs()?.get(&self.type_row(ty)?.output))
    }

    fn outputs(&self) -> Result<&HashMap<Oid, Output>> {
        once(&self.outputs, || {
            let bases = self.types()?.values().filter(|ty| ty.kind == TypeKind::Base);
            let wanted: HashSet<_> = bases.map(|ty| ty.output).collect();
            let outputs = self.rows("pg_proc", |row| {
                let oid = row.get("oid")?;
                if !wanted.contains(&oid) {
                    return Ok(None);
                }
                let path = row.has("probin").then(|| row.name("probin")).transpose()?;
                let library = path.and_then(|it| {
                    Some(it.as_str().rsplit('/').next()?.trim_end_matches(".so").into())
                });
                Ok(Some((oid, Output { library, function: row.name("prosrc")? })))
            })?;
            Ok(outputs.into_iter().flatten().collect())
        })
    }
}
