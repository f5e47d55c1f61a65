//! Rows and their description, as the protocol has them.

use pgsluice_sql::datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use pgsluice_sql::{Form, OutputColumn};
use pgwire::messages::PgWireBackendMessage as Out;
use pgwire::messages::data::{FieldDescription, RowDescription};

/// `formats` has none, one for all, or one for each.
pub(crate) fn form_of(formats: &[i16], index: usize) -> Form {
    if formats.get(if formats.len() == 1 { 0 } else { index }) == Some(&1) {
        Form::Binary
    } else {
        Form::Text
    }
}

pub(crate) fn description(columns: &[OutputColumn], formats: &[i16]) -> Out {
    let field = |(index, column): (usize, &OutputColumn)| {
        let ((table, number), is_binary) =
            (column.origin.unwrap_or_default(), form_of(formats, index) == Form::Binary);
        FieldDescription::new(
            column.name.clone(),
            table.0 as i32,
            number,
            column.ty.oid.0,
            column.ty.typlen,
            column.modifier,
            is_binary.into(),
        )
    };
    Out::RowDescription(RowDescription::new(columns.iter().enumerate().map(field).collect()))
}

/// Of a column in its text or binary form.
pub(crate) fn value(values: &ArrayRef, row: usize) -> Option<&[u8]> {
    let text = || values.as_string_opt::<i32>().map(|texts| texts.value(row).as_bytes());
    values.is_valid(row).then(|| text().unwrap_or_else(|| values.as_binary::<i32>().value(row)))
}

/// Each value after its length.
pub(crate) fn write_row(batch: &RecordBatch, row: usize, out: &mut Vec<u8>) {
    for bytes in batch.columns().iter().map(|values| value(values, row)) {
        out.extend(bytes.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        out.extend_from_slice(bytes.unwrap_or_default());
    }
}
