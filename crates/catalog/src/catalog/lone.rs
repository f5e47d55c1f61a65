//! A catalog for one table of which only the files are left.

mod column_list;
mod fit;

use std::collections::HashMap;
use std::sync::Arc;

use pgsluice_base::{Error, Result, Setting};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{FIRST_USER_OID, HEAP_METHOD, PUBLIC_SCHEMA, TOAST_SCHEMA};
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_storage::{LOOSE_DATABASE, Storage};
use pgsluice_values::Encoding;

use super::{Catalog, Source};
use crate::{AttributeRow, ClassRow, DatabaseInfo, Name, Persistence, RelationKind};

/// What the table was.
#[derive(Clone, Debug)]
pub enum LoneTable {
    /// Its name, and its columns as in `CREATE TABLE`.
    Typed(String, String),
    Like(Arc<Catalog>, Oid),
}

fn heap(
    oid: Oid,
    (schema, name): (Oid, Name),
    locator: Locator,
    attribute_count: usize,
) -> ClassRow {
    ClassRow {
        oid,
        name,
        schema,
        access_method: HEAP_METHOD,
        file_number: locator.file_number,
        tablespace: locator.tablespace,
        estimated_pages: 0,
        estimated_rows: -1.0,
        toast: Oid(0),
        persistence: Persistence::Permanent,
        kind: RelationKind::Table,
        attribute_count: attribute_count as i16,
        may_have_children: false,
        is_populated: true,
        has_oids: false,
    }
}

impl Catalog {
    /// Both files are of `database`. It reads the table once, to see that its rows have these columns.
    pub fn of_lone_table(
        (storage, database, encoding): (Arc<Storage>, DatabaseInfo, Encoding),
        table: &LoneTable,
        (file, toast_file): (Locator, Option<Locator>),
    ) -> Result<Self> {
        let mut classes = HashMap::new();
        let mut groups: HashMap<Oid, Vec<AttributeRow>> = HashMap::new();
        let (source, oid, name) = match table {
            LoneTable::Typed(name, columns) => {
                groups.insert(FIRST_USER_OID, column_list::parse(columns)?);
                (Source::None, FIRST_USER_OID, (PUBLIC_SCHEMA, name.as_str().into()))
            }
            LoneTable::Like(lender, oid) => {
                // The others remain as the types of their rows.
                for class in lender.classes()?.values() {
                    classes.insert(
                        class.oid,
                        ClassRow { kind: RelationKind::CompositeType, ..class.clone() },
                    );
                    groups.extend(lender.attributes(class).map(|all| (class.oid, all.to_vec())));
                }
                let class = lender.class(*oid)?;
                (Source::Lent(lender.clone()), *oid, (class.schema, class.name.clone()))
            }
        };
        let attributes = groups.get(&oid).map_or(&[][..], Vec::as_slice);
        let mut class = heap(oid, name, file, attributes.len());
        if let Some(toast) =
            fit::check(&storage, file, attributes, matches!(table, LoneTable::Like(..)))?
        {
            // Until it is rewritten, a file has its relation's OID for a name.
            let beside = Some(Locator { file_number: toast, ..file }).filter(|it| {
                it.database != LOOSE_DATABASE
                    && storage
                        .segments(*it, Fork::Main)
                        .is_ok_and(|all| all.iter().any(|it| it.size() > 0))
            });
            if let Some(locator) = toast_file.or(beside) {
                let name = (TOAST_SCHEMA, format!("pg_toast_{oid}").as_str().into());
                classes.insert(
                    toast,
                    ClassRow { kind: RelationKind::CompositeType, ..heap(toast, name, locator, 0) },
                );
                class.toast = toast;
            } else {
                let damage = format!(
                    "long values are in a TOAST table, whose file was at first called {toast}; name it with {}",
                    Setting::ToastFile
                );
                storage.assume(Error::damaged(damage), "without it they are null")?;
            }
        }
        classes.insert(oid, class);
        Ok(Self {
            source,
            classes: classes.into(),
            attributes: groups.into(),
            indexes: HashMap::new().into(),
            ..Self::unread(storage, database, encoding)
        })
    }
}
