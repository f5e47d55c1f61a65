//! What the catalogs say of an index, and how far we can rely on it.

use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{BTREE_METHOD, DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_storage::RelationFile;
use pgsluice_values::Type;
use pgsluice_values::key::{self, Order};

use super::KeyColumn;
use crate::catalog::Catalog;
use crate::catalog::rows::IndexRow;
use crate::table::{StoredAttribute, main_fork};
use crate::{Part, QualifiedName, Table};

const DESCENDING: i16 = 1;
const NULLS_FIRST: i16 = 2;

pub struct Definition {
    pub name: QualifiedName,
    pub keys: Vec<KeyColumn>,
    pub is_unique: bool,
    pub(crate) file: Arc<RelationFile>,
    /// The key columns, then the included ones.
    pub(crate) attributes: Vec<StoredAttribute>,
    /// For each attribute, which of the table's columns it holds.
    pub(crate) positions: Vec<Option<usize>>,
}

impl Definition {
    pub(super) fn read(table: &Table, part: &Part, row: &IndexRow) -> Result<Self> {
        let catalog = &table.database().catalog;
        let class = catalog.class(row.oid)?;
        let refusal = match class.access_method {
            _ if !row.is_valid => "it is not valid, and may lack rows".into(),
            _ if row.is_partial => "it is partial, and holds only some of the rows".into(),
            BTREE_METHOD => String::new(),
            other => {
                format!(
                    "it is a {} index, and only B-trees can be read",
                    catalog.access_method(other)?.name
                )
            }
        };
        if !refusal.is_empty() {
            return Err(Error::unsupported(refusal).with_hint("use another index, or none"));
        }
        Self::of_b_tree(table, part, row)
    }

    /// Whether or not it holds every row.
    pub(super) fn of_b_tree(table: &Table, part: &Part, row: &IndexRow) -> Result<Self> {
        let catalog = &table.database().catalog;
        let class = catalog.class(row.oid)?;
        let attributes = catalog.attributes(class)?;
        let key_count = row.operator_classes.len();
        if attributes.len() != row.columns.len()
            || !(1..=attributes.len()).contains(&key_count)
            || [row.options.len(), row.collations.len()] != [key_count; 2]
        {
            return Err(Error::damaged("pg_index and pg_attribute disagree on its columns"));
        }
        let position =
            |number: &i16| part.positions.iter().position(|at| *at as i16 + 1 == *number);
        let positions: Vec<_> = row.columns.iter().map(position).collect();
        let key = |at: usize| {
            let column = positions[at].map(|position| &table.columns()[position]);
            let order = match column {
                Some(column) => {
                    order(catalog, row.operator_classes[at], row.collations[at], column.ty())?
                }
                None => Err("it is an expression".into()),
            };
            Ok(KeyColumn {
                name: column.map_or(&attributes[at].name, |column| column.identifier()).clone(),
                position: positions[at],
                is_descending: row.options[at] & DESCENDING != 0,
                has_nulls_first: row.options[at] & NULLS_FIRST != 0,
                order,
            })
        };
        Ok(Self {
            name: catalog.qualified(class.schema, &class.name)?,
            keys: (0..key_count).map(key).collect::<Result<_>>()?,
            is_unique: row.is_unique,
            file: main_fork(catalog, class)?,
            attributes: (attributes.iter())
                .map(|attribute| StoredAttribute { storage: attribute.storage, missing: None })
                .collect(),
            positions,
        })
    }

    /// Of several that hold the column, the first that can be searched.
    pub(super) fn key_position(&self, column: &str) -> Result<usize> {
        let named = (self.keys.iter().enumerate())
            .filter(|(_, key)| key.name.as_str() == column && key.position.is_some());
        named.min_by_key(|(_, key)| key.order.is_err()).map(|(at, _)| at).ok_or_else(|| {
            let plain = self.keys.iter().filter(|key| key.position.is_some());
            self.place(Error::invalid(format_args!("it has no key column {column:?}")))
                .with_hint(format!("it has: {}", list_names(plain.map(|key| &key.name))))
        })
    }

    #[cold]
    pub(crate) fn place(&self, error: Error) -> Error {
        error.in_relation("index", &self.name)
    }
}

pub(crate) fn order(
    catalog: &Catalog,
    class: Oid,
    collation: Oid,
    ty: &Type,
) -> Result<Result<Type, String>> {
    let class_name = catalog.operator_class(class)?;
    let known = key::order_of(class_name.as_str(), ty).filter(|_| class < FIRST_USER_OID);
    Ok(match known {
        None => Err(format!("pgsluice does not know the order of the operator class {class_name}")),
        Some(Order::Values) => Ok(ty.clone()),
        Some(Order::Collation) => {
            let (name, is_bytewise) = catalog.collation(collation)?;
            match collation == DEFAULT_COLLATION {
                true if catalog.database.sorts_bytewise => Ok(ty.clone()),
                false if *is_bytewise => Ok(ty.clone()),
                _ => Err(format!("its collation {name} does not order text by its bytes")),
            }
        }
    })
}
