//! Builds each type once, and numbers the anonymous rows.

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::{self, EnumLabel, Range};
use pgsluice_format::catalog::ARRAY_SUBSCRIPT_HANDLER;
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, type_oid};
use pgsluice_values::Type;
use rustc_hash::FxHashMap;

use super::Definitions;
use crate::{Field, Repr, Shape, SqlType, Ty, error};

const MAX_DEPTH: usize = 100;

type Signature = Vec<(String, Ty, i32, Oid)>;

#[derive(Default)]
pub(super) struct Types {
    by_oid: RwLock<FxHashMap<Oid, Ty>>,
    rows: RwLock<(Vec<Ty>, FxHashMap<Signature, Ty>)>,
}

impl Definitions {
    pub fn ty(&self, oid: Oid) -> Result<Ty> {
        self.build(oid, 0)
    }

    /// A `record` whose modifier is the number of an anonymous row is that row.
    pub fn ty_with(&self, oid: Oid, modifier: i32) -> Result<Ty> {
        let number = usize::try_from(modifier).ok().filter(|_| oid.0 == type_oid::RECORD);
        let known = number.and_then(|number| self.types.rows.read().0.get(number).cloned());
        known.map_or_else(|| self.ty(oid), Ok)
    }

    /// The type of anonymous rows with these fields.
    pub fn row_type(&self, fields: Vec<Field>) -> Result<Ty> {
        let signature: Signature = fields
            .iter()
            .map(|it| (it.name.clone(), it.ty.clone(), it.modifier, it.collation))
            .collect();
        if let Some(known) = self.types.rows.read().1.get(&signature) {
            return Ok(known.clone());
        }
        let row = self.type_row(Oid(type_oid::RECORD))?;
        let (numbered, by_fields) = &mut *self.types.rows.write();
        let made = self.assemble(row, Shape::Composite(fields), numbered.len() as i32)?;
        numbered.push(made.clone());
        Ok(by_fields.entry(signature).or_insert(made).clone())
    }

    pub fn array_of(&self, element: &SqlType) -> Result<Ty> {
        if element.typarray == Oid(0) {
            return Err(error!("42704", "could not find array type for data type {element}"));
        }
        self.ty(element.typarray)
    }

    /// The columns of any relation, with the dropped ones.
    pub fn fields_of(&self, relation: Oid) -> Result<Vec<Field>> {
        self.fields(relation, 0)
    }

    fn fields(&self, relation: Oid, depth: usize) -> Result<Vec<Field>> {
        let attributes = self.catalog.attributes(self.catalog.class(relation)?)?.iter();
        let fields = attributes.map(|it| {
            Ok(Field {
                name: it.name.as_str().to_owned(),
                ty: self
                    .build(if it.is_dropped { Oid(type_oid::INT4) } else { it.type_oid }, depth)?,
                modifier: it.modifier,
                collation: it.collation,
                is_dropped: it.is_dropped,
                storage: it.storage,
            })
        });
        fields.collect()
    }

    fn build(&self, oid: Oid, depth: usize) -> Result<Ty> {
        if let Some(known) = self.types.by_oid.read().get(&oid) {
            return Ok(known.clone());
        } else if depth > MAX_DEPTH {
            return Err(Error::unsupported(format_args!(
                "type {oid} nests more than {MAX_DEPTH} deep"
            )));
        }
        let (row, part) = (self.type_row(oid)?, |oid: Oid| self.build(oid, depth + 1));
        let shape = match row.typtype {
            _ if oid.0 == type_oid::RECORD => Shape::Record,
            b'd' => Shape::Domain(part(row.typbasetype)?),
            b'c' => Shape::Composite(self.fields(row.typrelid, depth + 1)?),
            b'e' => {
                let mut labels = self.records::<EnumLabel>()?.all(oid).to_vec();
                labels.sort_by(|a, b| a.enumsortorder.total_cmp(&b.enumsortorder));
                Shape::Enum(labels.into_iter().map(|it| (it.oid, it.enumlabel)).collect())
            }
            b'r' => {
                let row = self.records::<Range>()?.get(oid)?.clone();
                Shape::Range { subtype: part(row.rngsubtype)?, collation: row.rngcollation, row }
            }
            b'm' => Shape::Multirange(part(self.catalog.range(oid)?.range)?),
            _ if row.typsubscript == ARRAY_SUBSCRIPT_HANDLER => Shape::Array(part(row.typelem)?),
            _ => Shape::Base,
        };
        let made = self.assemble(row, shape, -1)?;
        Ok(self.types.by_oid.write().entry(oid).or_insert(made).clone())
    }

    fn assemble(&self, row: Arc<records::Type>, shape: Shape, row_number: i32) -> Result<Ty> {
        use type_oid::*;
        let repr = match (row.oid.0, &shape, row.typlen) {
            (_, Shape::Domain(below), _) => below.repr,
            (BOOL, ..) => Repr::Bool,
            (FLOAT4, ..) => Repr::F32,
            (FLOAT8, ..) => Repr::F64,
            (NAME, ..) => Repr::Name,
            (
                TEXT | VARCHAR | BPCHAR | JSON | PG_NODE_TREE | REFCURSOR | UNKNOWN | CSTRING
                | VOID,
                ..,
            ) => Repr::Text,
            (INT4 | DATE, ..) => Repr::I32,
            (PG_LSN | XID8, ..) => Repr::U64,
            (INTERNAL, ..) => Repr::Bytes,
            (_, _, 1) if row.typbyval => Repr::U8,
            (_, _, 2) if row.typbyval => Repr::I16,
            (_, _, 4) if row.typbyval => Repr::U32,
            (_, _, 8) if row.typbyval => Repr::I64,
            _ if row.typname == "citext"
                && self.catalog.extension_type(row.oid)? == Some(Type::Text) =>
            {
                Repr::Text
            }
            _ => Repr::Bytes,
        };
        // These two stand for values that are never stored.
        let len = if [VOID, INTERNAL].contains(&row.oid.0) { -1 } else { row.typlen };
        let storage = Storage::from_catalog(len, row.typalign).map_err(Error::damaged)?;
        let (writer, reader) = (OnceLock::new(), OnceLock::new());
        Ok(Arc::new(SqlType { row, storage, repr, shape, row_number, writer, reader }))
    }
}
