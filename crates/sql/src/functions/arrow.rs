//! Between datums and Arrow's own types, for what only DataFusion knows.

use datafusion::arrow::array::{Array as _, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::arrow::util::display::array_value_to_string;
use pgsluice_base::{Error, Result};
use pgsluice_datum::{Array, Datum, Env, Record, Ty};
use pgsluice_format::type_oid;
use pgsluice_values::carrier::{arrow_error, text, type_oid_of};
use pgsluice_values::columnar::{self, ColumnBuilder, Mapping};
use pgsluice_values::{Encoding, Type};

/// A `numeric` has no scale here, and DataFusion's functions need one.
const DECIMAL: (u8, u8) = (38, 15);

/// With the type by which its stored bytes are read. None where it is handed over as text.
pub(super) fn field_for(env: &Env, ty: &Ty) -> Result<(Field, Option<Type>)> {
    let stored = env.stored_type(ty, -1)?.filter(|it| {
        !matches!(
            it,
            Type::Uuid | Type::Range(_) | Type::Multirange(_) | Type::Hstore | Type::Uncommon(_)
        )
    });
    let field = stored.as_ref().map(|it| {
        columnar::field("", it, Mapping { decimal: Some(DECIMAL), ..Mapping::default() })
            .data_type()
            .clone()
    });
    Ok((Field::new("", field.unwrap_or(DataType::Utf8), true), stored))
}

pub(super) fn array_for<'a>(
    env: &Env,
    ty: &Ty,
    (field, stored): &(Field, Option<Type>),
    values: impl Iterator<Item = &'a Datum>,
) -> Result<ArrayRef> {
    let mut builder =
        ColumnBuilder::new(stored.as_ref().unwrap_or(&Type::Text), field, Encoding::UTF8);
    for value in values {
        let pushed = match stored {
            _ if value.is_null() => builder.push(None),
            Some(_) => value.with_stored(ty.repr, |bytes| builder.push(Some(bytes))),
            None => builder.push(Some(env.output(ty, value)?.as_bytes())),
        };
        pushed.map_err(Error::unsupported)?;
    }
    Ok(builder.finish())
}

/// What has no counterpart is text.
pub(crate) fn type_of(env: &Env, data_type: &DataType) -> Result<Ty> {
    match text::usual_type(data_type) {
        DataType::Struct(members) => {
            let fields = members
                .iter()
                .map(|it| Ok(pgsluice_datum::Field::new(it.name(), type_of(env, it.data_type())?)));
            env.definitions.row_type(fields.collect::<Result<_>>()?)
        }
        DataType::List(item) => {
            let element = type_of(env, item.data_type())?;
            if element.element().is_some() {
                Ok(element)
            } else {
                env.definitions.array_of(&element)
            }
        }
        other => env.ty(type_oid_of(&other)),
    }
}

/// Of the type that [`type_of`] gives.
pub(crate) fn datums_of(env: &Env, array: &ArrayRef) -> Result<Vec<Datum>> {
    let array = text::usual(array)?;
    let ty = type_of(env, array.data_type())?;
    let members = array
        .as_struct_opt()
        .map(|it| it.columns().iter().map(|it| datums_of(env, it)).collect::<Result<Vec<_>>>())
        .transpose()?;
    let value = |row: usize| {
        if array.is_null(row) {
            Ok(Datum::Null)
        } else if let Some(members) = &members {
            Record { ty: ty.clone(), values: members.iter().map(|it| it[row].clone()).collect() }
                .to_datum()
        } else if let (Some(lists), Some(element)) = (array.as_list_opt::<i32>(), ty.element()) {
            let items = datums_of(env, &lists.value(row))?;
            if matches!(lists.value_type(), DataType::List(_)) {
                Array::stack(env, element.clone(), &items)?
            } else {
                Array::list(element.clone(), items)
            }
            .to_datum()
        } else if let Some(value) =
            text::with_stored(&array, row, |_, bytes| Datum::from_stored(&ty, bytes))
        {
            value
        } else if ty.is(type_oid::NUMERIC) {
            env.input(&ty, &text::string(&array, row)?, -1)
        } else {
            array_value_to_string(&array, row).map(Datum::text).map_err(|error| arrow_error(&error))
        }
    };
    (0..array.len()).map(value).collect()
}
