//! A table: its columns, and the parts that store its rows.

mod part;

use std::fmt;
use std::sync::Arc;

use easy_ext::ext;
pub use part::Part;
use pgsluice_base::{Error, ErrorInternals, Result, list_names, remedy};
use pgsluice_catalog::{
    AttributeRow, Catalog, Generated, Name, QualifiedName, Relation, RelationKind, TypeResolver,
    place,
};
use pgsluice_format::Oid;
use pgsluice_values::Type;

/// A table, materialized view or sequence. Clones are cheap.
#[derive(Clone)]
pub struct Table(Arc<Inner>);

type IsRaw<'a> = &'a dyn Fn(&QualifiedName) -> bool;

struct Inner {
    catalog: Arc<Catalog>,
    relation: Relation,
    columns: Vec<Column>,
    virtual_columns: Vec<Name>,
    parts: Vec<Arc<Part>>,
}

/// A column that is stored in the table's files.
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: Name,
    pub(crate) number: i16,
    pub(crate) ty: Type,
    pub(crate) type_oid: Oid,
    pub(crate) modifier: i32,
    pub(crate) is_not_null: bool,
    storage: pgsluice_format::tuple::Storage,
    is_generated: bool,
    unknown_types: Vec<QualifiedName>,
}

impl Column {
    fn new(catalog: &Catalog, attribute: &AttributeRow, is_raw: IsRaw<'_>) -> Result<Self> {
        let mut resolver = TypeResolver::new(catalog).taking_raw(is_raw);
        let ty = resolver.resolve(attribute.type_oid, attribute.modifier);
        Ok(Self {
            name: attribute.name.clone(),
            number: attribute.number,
            ty: ty.map_err(|error| error.in_column(&attribute.name))?,
            type_oid: attribute.type_oid,
            modifier: attribute.modifier,
            // Salvage gives null for a value that is lost.
            is_not_null: attribute.is_not_null && catalog.storage.ledger.is_none(),
            storage: attribute.storage,
            is_generated: attribute.generated == Generated::Stored,
            unknown_types: resolver.unknown,
        })
    }

    /// The column's name, without quotes.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The OID of its type.
    pub fn type_oid(&self) -> Oid {
        self.type_oid
    }

    /// Whether it is a stored generated column, which `COPY` leaves out.
    pub fn is_generated(&self) -> bool {
        self.is_generated
    }
}

#[ext(ColumnInternals)]
pub impl Column {
    fn identifier(&self) -> &Name {
        &self.name
    }

    #[inline]
    fn ty(&self) -> &Type {
        &self.ty
    }

    fn number(&self) -> i16 {
        self.number
    }

    fn modifier(&self) -> i32 {
        self.modifier
    }

    fn is_not_null(&self) -> bool {
        self.is_not_null
    }

    fn storage(&self) -> pgsluice_format::tuple::Storage {
        self.storage
    }

    /// The base types in it that we do not know, and read as raw bytes.
    fn unknown_types(&self) -> &[QualifiedName] {
        &self.unknown_types
    }
}

pub fn refuse_unknown(column: &Name, ty: &QualifiedName) -> Error {
    let short = if ty.is_system() || ty.schema.as_str() == "public" {
        ty.name.to_string()
    } else {
        ty.to_string()
    };
    Error::unsupported(format_args!(
        "column {} holds the type {short}, which pgsluice does not know",
        column
    ))
    .at_column(column)
    .with_hint(remedy!["add ", (RawType, short), " to take its stored bytes as a bytea"])
}

impl Table {
    fn read_catalogs(
        catalog: &Arc<Catalog>,
        relation: &Relation,
        family: &[Relation],
        is_raw: IsRaw<'_>,
    ) -> Result<Self> {
        let attributes =
            catalog.attributes(catalog.class(relation.oid)?)?.iter().filter(|a| !a.is_dropped);
        let (computed, stored): (Vec<_>, Vec<_>) =
            attributes.partition(|a| a.generated == Generated::Virtual);
        let columns = stored
            .iter()
            .map(|attribute| Column::new(catalog, attribute, is_raw))
            .collect::<Result<Vec<_>>>()?;

        let open_part = |member: &Relation| match Part::open(catalog, member, &columns) {
            Err(error) if member.oid != relation.oid => {
                Err(error.in_relation("its part", &member.name))
            }
            other => other.map(Arc::new),
        };
        let parts = family
            .iter()
            .filter(|member| !is_partitioned(member))
            .map(open_part)
            .collect::<Result<_>>()?;
        let virtual_columns = computed.iter().map(|attribute| attribute.name.clone()).collect();
        Ok(Self(Arc::new(Inner {
            catalog: catalog.clone(),
            relation: relation.clone(),
            columns,
            virtual_columns,
            parts,
        })))
    }

    /// The schema's name, without quotes.
    pub fn schema(&self) -> &str {
        self.0.relation.name.schema.as_str()
    }

    /// The table's name, without quotes.
    pub fn name(&self) -> &str {
        self.0.relation.name.name.as_str()
    }

    /// The columns in their order. Virtual generated columns are not stored, and are not among them.
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }
}

#[ext(TableInternals)]
pub impl Table {
    /// Like `index`, and it can be searched by text under the collations that `collators` knows.
    fn collated_index(
        &self,
        name: &str,
        collators: &dyn Fn(pgsluice_format::Oid) -> Option<pgsluice_access::Collator>,
    ) -> Result<crate::Index> {
        self.open_index(name, collators)
    }

    /// A catalog's references stay raw, as naming them takes reading other catalogs whole.
    fn open(catalog: &Arc<Catalog>, relation: &Relation, with_children: bool) -> Result<Table> {
        Self::open_with_raw_types(catalog, relation, with_children, &|_| relation.name.is_system())
    }

    /// See [`TypeResolver::taking_raw`].
    fn open_with_raw_types(
        catalog: &Arc<Catalog>,
        relation: &Relation,
        with_children: bool,
        is_raw: IsRaw<'_>,
    ) -> Result<Table> {
        if catalog.storage.is_unsettled && catalog.storage.ledger.is_none() {
            return Err(Error::invalid("the cluster needs WAL replay, and was opened as found")
                .with_hint("open it without files_as_found to read its tables"));
        }
        let open = || {
            let family = if with_children || is_partitioned(relation) {
                catalog.family(relation.oid)?
            } else {
                vec![relation.clone()]
            };
            catalog.refuse_rows_elsewhere(relation, &family)?;
            Self::read_catalogs(catalog, relation, &family, is_raw)
        };
        open().map_err(|error| relation.blame(error))
    }

    fn catalog(&self) -> &Arc<Catalog> {
        &self.0.catalog
    }

    fn relation(&self) -> &Relation {
        &self.0.relation
    }

    fn virtual_columns(&self) -> &[Name] {
        &self.0.virtual_columns
    }

    fn parts(&self) -> &[Arc<Part>] {
        &self.0.parts
    }

    fn column_position(&self, name: &str) -> Result<usize> {
        self.columns().iter().position(|column| column.name() == name).ok_or_else(|| {
            Error::invalid(format_args!("{} has no stored column {name:?}", place(self.relation())))
                .with_hint(format!(
                    "it has: {}",
                    list_names(self.columns().iter().map(Column::name))
                ))
        })
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(&self.0.relation.name.to_string()).finish()
    }
}

fn is_partitioned(relation: &Relation) -> bool {
    relation.kind == RelationKind::PartitionedTable
}
