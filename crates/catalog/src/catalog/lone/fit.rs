//! Whether the rows of a file have the columns that were given. Only their lengths can tell.

use std::sync::Arc;

use pgsluice_access::{Course, Tuples};
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::Oid;
use pgsluice_format::relation::{Fork, Locator};
use pgsluice_format::tuple::Fields;
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_storage::Storage;

use crate::AttributeRow;

/// Up to one row in so many may be damaged. More mean that the columns are wrong.
const ROWS_PER_MISFIT: u64 = 100;

/// Returns the TOAST table that the rows point at.
pub(super) fn check(
    storage: &Arc<Storage>,
    locator: Locator,
    columns: &[AttributeRow],
    knows_defaults: bool,
) -> Result<Option<Oid>> {
    let file = storage.relation(locator, Fork::Main)?;
    let (mut tuples, mut transactions) =
        Tuples::open(storage, &file, None, &Course::once_through())?;
    let (mut toast, mut rows, mut misfits, mut first, mut fewest) =
        (None, 0, 0, None, columns.len());
    let mut bad_page = None;
    loop {
        tuples.pass_over_damage();
        let tid = match tuples.advance(&mut transactions) {
            Ok(Some(tid)) => tid,
            Ok(None) => break,
            Err(error) if error.is_loss() => {
                bad_page.get_or_insert(error);
                continue;
            }
            Err(error) => return Err(error),
        };
        let Ok(fields) = tuples.tuple().and_then(|tuple| tuple.fields()) else { continue };
        (rows, fewest) = (rows + 1, fewest.min(fields.count));
        if let Err(why) = walk(fields, columns, &mut toast) {
            misfits += 1;
            first.get_or_insert_with(|| file.locate(tid, Error::damaged(why)));
        }
    }
    if let Some(error) = bad_page.filter(|_| rows == 0) {
        return Err(error.with_hint(
            "no row can be read, so it may not be a table's file; an index's has none",
        ));
    }
    if let Some(first) = first {
        let what = format!("the columns do not fit {misfits} of {rows} rows, such as {first}");
        if misfits > rows / ROWS_PER_MISFIT {
            return Err(Error::invalid(what).with_hint(
                "list all the columns in their order, with one that was dropped as - and its type",
            ));
        }
        storage.assume(Error::damaged(what), "the values of those may be wrong")?;
    }
    if let Some(added) = columns[fewest..].iter().find(|it| !it.is_dropped && !knows_defaults) {
        let damage = Error::damaged(format_args!("some rows are older than column {}", added.name));
        storage.assume(damage, "it is null in those, whatever its default was")?;
    }
    Ok(toast)
}

fn walk(
    fields: Fields<'_>,
    columns: &[AttributeRow],
    toast: &mut Option<Oid>,
) -> Result<(), String> {
    if fields.count > columns.len() {
        return Err(format!("it has {} columns, and {} were given", fields.count, columns.len()));
    }
    let mut offset = 0;
    for (_, column) in
        columns[..fields.count].iter().enumerate().filter(|(at, _)| !fields.is_null(*at))
    {
        let place = column.storage.locate(fields.data, &mut offset);
        if let (Form::External, pointer) =
            place.map_err(|_| format!("column {} would end beyond it", column.name))?
        {
            *toast =
                toast.or(ToastPointer::parse(&fields.data[pointer]).ok().map(|it| it.relation));
        }
    }
    match fields.data.len() - offset {
        0 => Ok(()),
        left => Err(format!("{left} bytes follow the last column")),
    }
}
