//! One heap that stores rows of a table: the table's own, a partition's or a child's.

use std::sync::Arc;

use pgsluice_access::Heap;
use pgsluice_base::{Error, Result};
use pgsluice_catalog::{AttributeRow, Catalog, Generated, Relation};

use crate::Column;

pub struct Part {
    heap: Arc<Heap>,
    relation: Relation,
    /// Where each of the table's columns is among the heap's attributes. Children may order theirs otherwise.
    pub positions: Vec<usize>,
}

impl Part {
    pub(super) fn open(catalog: &Catalog, relation: &Relation, columns: &[Column]) -> Result<Self> {
        let class = catalog.class(relation.oid)?;
        catalog.refuse_unless_heap(class)?;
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
        let toast = relation
            .toast
            .map(|oid| catalog.storage.salvage(catalog.toast(oid), "the values in it are null"));
        let heap = Heap {
            storage: catalog.storage.clone(),
            subject: relation.into(),
            file: catalog.heap_file(class)?,
            toast: toast.transpose()?.flatten().flatten(),
            attributes: attributes.iter().map(AttributeRow::stored).collect(),
        };
        let positions = columns.iter().enumerate().map(position).collect::<Result<_>>()?;
        Ok(Self { heap: Arc::new(heap), relation: relation.clone(), positions })
    }

    pub fn heap(&self) -> &Arc<Heap> {
        &self.heap
    }

    pub fn relation(&self) -> &Relation {
        &self.relation
    }

    pub fn page_count(&self) -> u32 {
        self.heap.file.page_count()
    }

    pub fn toast_page_count(&self) -> u32 {
        self.heap.toast.as_ref().map_or(0, |toast| toast.chunks.page_count())
    }
}
