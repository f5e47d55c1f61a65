//! What the catalogs say of an index, and how far we can rely on it.

use std::sync::Arc;

use pgsluice_access::{BTree, Collator, Datum, KeyColumn};
use pgsluice_base::{Error, ErrorInternals, Result, list_names};
use pgsluice_catalog::{AttributeRow, IndexRow, Name, QualifiedName};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{BTREE_METHOD, FIRST_USER_OID};
use pgsluice_storage::Subject;
use pgsluice_values::{Encoding, Type, key};

use crate::{ColumnInternals, Part, Table, TableInternals};

const DESCENDING: i16 = 1;
const NULLS_FIRST: i16 = 2;

/// From a collation to its order, where that is known to be the server's.
pub(super) type Collators<'a> = &'a dyn Fn(Oid) -> Option<Collator>;

pub struct Definition {
    pub name: QualifiedName,
    pub key_names: Vec<Name>,
    pub is_unique: bool,
    pub tree: Arc<BTree>,
}

impl Definition {
    pub(super) fn read(
        table: &Table,
        part: &Part,
        row: &IndexRow,
        collators: Collators<'_>,
    ) -> Result<Self> {
        let catalog = table.catalog();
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
        Self::with_collators(table, part, row, collators)
    }

    /// Whether or not it holds every row.
    pub fn of_b_tree(table: &Table, part: &Part, row: &IndexRow) -> Result<Self> {
        Self::with_collators(table, part, row, &|_| None)
    }

    fn with_collators(
        table: &Table,
        part: &Part,
        row: &IndexRow,
        collators: Collators<'_>,
    ) -> Result<Self> {
        let catalog = table.catalog();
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
                    catalog.order(row.operator_classes[at], row.collations[at], column.ty())?
                }
                None => Err("it is an expression".into()),
            };
            let class = row.operator_classes[at];
            let is_collated = |ty: &&Type| {
                let by = catalog
                    .operator_class(class)
                    .ok()
                    .and_then(|name| key::order_of(name.as_str(), ty));
                order.is_err()
                    && class < FIRST_USER_OID
                    && by == Some(key::Order::Collation)
                    && **ty != Type::Name
            };
            let collated = column
                .map(|it| it.ty())
                .filter(is_collated)
                .and_then(|ty| Some((ty, collators(row.collations[at])?)));
            let (order, collator) =
                collated.map_or((order, None), |(ty, collator)| (Ok(ty.clone()), Some(collator)));
            Ok(KeyColumn {
                collator,
                position: positions[at],
                is_descending: row.options[at] & DESCENDING != 0,
                has_nulls_first: row.options[at] & NULLS_FIRST != 0,
                order,
            })
        };
        let key_name = |at: usize| {
            positions[at]
                .map_or(&attributes[at].name, |position| &table.columns()[position].name)
                .clone()
        };
        let (key_names, name) =
            ((0..key_count).map(key_name).collect(), catalog.qualified(class.schema, &class.name)?);
        let tree = BTree {
            subject: Subject {
                kind: "index",
                name: name.to_string(),
                database: catalog.database.name.to_string(),
                locator: catalog.locator(class),
            },
            keys: (0..key_count).map(key).collect::<Result<_>>()?,
            file: catalog.main_fork(class)?,
            attributes: attributes.iter().map(AttributeRow::stored).collect(),
            positions,
        };
        Ok(Self { name, key_names, is_unique: row.is_unique, tree: Arc::new(tree) })
    }

    /// Of several that hold the column, the first that can be searched.
    pub(super) fn key_position(&self, column: &str) -> Result<usize> {
        let plain =
            || (0..self.key_names.len()).filter(|at| self.tree.keys[*at].position.is_some());
        let named = plain().filter(|at| self.key_names[*at].as_str() == column);
        named.min_by_key(|at| self.tree.keys[*at].order.is_err()).ok_or_else(|| {
            self.blame(Error::invalid(format_args!("it has no key column {column:?}")))
                .with_hint(format!("it has: {}", list_names(plain().map(|at| &self.key_names[at]))))
        })
    }

    pub(super) fn datum(&self, at: usize, text: &str, encoding: Encoding) -> Result<Datum> {
        let name = &self.key_names[at];
        let datum = match &self.tree.keys[at].order {
            Ok(ty) => key::parse(ty, text, encoding).map_err(|how| {
                Error::invalid(format_args!("{text:?} is not a value of {name}")).with_hint(how)
            }),
            Err(reason) => {
                Err(Error::unsupported(format_args!("{name} cannot be searched: {reason}"))
                    .with_hint("scan the whole index, or the table"))
            }
        };
        datum.map_err(|error| self.blame(error.at_column(name)))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.tree.subject.blame(error)
    }
}
