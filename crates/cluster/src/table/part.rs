//! One heap that stores rows of a table: the table's own, a partition's or a child's.

use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::catalog::{BTREE_METHOD, HEAP_HANDLER};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::{Oid, tuple};
use pgsluice_storage::{RelationFile, Storage, Witnesses};

use crate::catalog::Catalog;
use crate::catalog::rows::{ClassRow, Generated, IndexRow};
use crate::scan::Directory;
use crate::{Column, Database, Persistence, Relation, RelationKind};

pub struct Part {
    pub(crate) storage: Arc<Storage>,
    pub(crate) relation: Relation,
    pub(crate) locator: Locator,
    pub(crate) file: Arc<RelationFile>,
    pub(crate) toast: Option<Toast>,
    /// Every column that its tuples may hold, the dropped ones too.
    pub(crate) attributes: Vec<StoredAttribute>,
    /// Where each of the table's columns is among `attributes`. Children may order theirs otherwise.
    pub(crate) positions: Vec<usize>,
}

pub(crate) struct StoredAttribute {
    pub(crate) storage: tuple::Storage,
    pub(crate) missing: Option<Box<[u8]>>,
}

#[derive(Clone)]
pub(crate) struct Toast {
    pub(crate) oid: Oid,
    pub(crate) chunks: Arc<RelationFile>,
    pub(crate) finder: Finder,
}

/// How the chunks of a value are found.
#[derive(Clone)]
pub(crate) enum Finder {
    Index(Arc<RelationFile>),
    Directory(Arc<Directory>),
}

impl Part {
    pub(super) fn open(
        database: &Database,
        relation: &Relation,
        columns: &[Column],
    ) -> Result<Self> {
        let catalog = &database.catalog;
        let class = catalog.class(relation.oid)?;
        refuse_unless_heap(catalog, class)?;
        let attributes = catalog.attributes(class)?;
        let position = |(index, column): (usize, &Column)| {
            // The search starts where the column most likely is, and so is not quadratic.
            let mut candidates = (index..attributes.len()).chain(0..index.min(attributes.len()));
            match candidates
                .find(|at| attributes[*at].name == column.name)
                .map(|at| (at, &attributes[at]))
            {
                Some((_, found)) if found.generated == Generated::Virtual => {
                    Err(Error::unsupported(format_args!(
                        "column {} is computed on reading, and not stored",
                        column.name
                    ))
                    .with_hint("export this part and the others by their own names"))
                }
                Some((at, found)) if found.type_oid == column.type_oid => Ok(at),
                _ => Err(Error::damaged(format_args!(
                    "it lacks its parent's column {}",
                    column.name
                ))),
            }
        };
        let toast = relation.toast.map(|oid| {
            catalog.storage.salvage(open_toast(catalog, oid), "the values in it are null")
        });
        let file = main_fork(catalog, class)?;
        file.call_witnesses(|| witnesses(catalog, class));
        Ok(Self {
            storage: catalog.storage.clone(),
            relation: relation.clone(),
            locator: catalog.required_locator(class)?,
            file,
            toast: toast.transpose()?.flatten().flatten(),
            positions: columns.iter().enumerate().map(position).collect::<Result<_>>()?,
            attributes: attributes
                .iter()
                .map(|a| StoredAttribute { storage: a.storage, missing: a.missing.clone() })
                .collect(),
        })
    }

    pub fn relation(&self) -> &Relation {
        &self.relation
    }

    pub fn page_count(&self) -> u32 {
        self.file.page_count()
    }

    pub fn toast_page_count(&self) -> u32 {
        self.toast.as_ref().map_or(0, |toast| toast.chunks.page_count())
    }
}

fn refuse_unless_heap(catalog: &Catalog, class: &ClassRow) -> Result<()> {
    let (reason, hint) = match class.kind {
        RelationKind::View => ("a view stores no rows".into(), "name the tables that it reads"),
        RelationKind::ForeignTable => {
            ("a foreign table's rows are elsewhere".into(), "name the other tables or partitions")
        }
        _ if !class.is_populated => {
            ("it has not been populated".into(), "name the tables that it reads")
        }
        RelationKind::Sequence => return Ok(()),
        _ => match catalog.access_method(class.access_method)? {
            method if method.handler == HEAP_HANDLER => return Ok(()),
            method => (
                format!("it is stored by {}, and only heaps can be read", method.name),
                "read it with a server",
            ),
        },
    };
    Err(Error::unsupported(reason).with_hint(hint))
}

pub(crate) fn main_fork(catalog: &Catalog, class: &ClassRow) -> Result<Arc<RelationFile>> {
    let locator = catalog.required_locator(class)?;
    let file = catalog.storage.relation(locator, Fork::Main)?;
    super::shortfall::warn(&catalog.storage, class, locator, file.page_count());
    Ok(file)
}

/// None if there is nothing in it.
fn open_toast(catalog: &Catalog, oid: Oid) -> Result<Option<Toast>> {
    let open = || {
        let chunks = main_fork(catalog, catalog.class(oid)?)?;
        if chunks.page_count() == 0 {
            return Ok(None);
        }
        // A failed `REINDEX CONCURRENTLY` leaves a second index.
        let index = catalog.indexes(oid)?.iter().find(|index| index.is_valid);
        let index = index.ok_or_else(|| Error::damaged("it has no valid index"));
        let index = index.and_then(|index| main_fork(catalog, catalog.class(index.oid)?));
        let storage = &catalog.storage;
        let finder =
            match storage.salvage(index, "the TOAST table is searched without its index")? {
                Some(index) if storage.trusts_indexes => Finder::Index(index),
                _ => Finder::Directory(Arc::new(Directory::scan(storage, &chunks)?)),
            };
        Ok(Some(Toast { oid, chunks, finder }))
    };
    open().map_err(|error: Error| error.within("its TOAST table"))
}

/// A table can be read without its indexes, so a fault in their catalogs only costs the witness.
pub(crate) fn witnesses(catalog: &Catalog, class: &ClassRow) -> Witnesses {
    let b_tree = |row: &IndexRow| {
        let class = catalog.class(row.oid).ok()?;
        let is_fit = row.is_valid && class.access_method == BTREE_METHOD;
        Some(((row.is_partial, class.estimated_pages), catalog.locator(class).filter(|_| is_fit)?))
    };
    let indexes = catalog.indexes(class.oid).unwrap_or_default();
    // A crash empties an unlogged table, and leaves its counts.
    let had_rows = class.estimated_rows > 0.0 && class.persistence == Persistence::Permanent;
    Witnesses {
        counted: had_rows.then_some((class.estimated_pages, class.estimated_rows)),
        index: indexes.iter().filter_map(b_tree).min().map(|(_, locator)| locator),
    }
}
