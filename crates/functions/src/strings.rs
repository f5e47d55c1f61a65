//! Functions that give text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use pgsluice_base::{Error, Result};
use pgsluice_values::carrier::text::{self, number};

pub fn unpadded(args: &[ArrayRef]) -> Result<ArrayRef> {
    let texts = args
        .first()
        .and_then(|texts| texts.as_string_opt::<i32>())
        .ok_or_else(|| Error::unsupported("bpchar needs text"))?;
    Ok(Arc::new(
        texts.iter().map(|text| Some(text?.trim_end_matches(' '))).collect::<StringArray>(),
    ))
}

/// Of a value, and perhaps the decimal places to show.
pub fn text_of(args: &[ArrayRef]) -> Result<ArrayRef> {
    let (values, mut texts, mut text) = (&args[0], StringBuilder::new(), Vec::new());
    for row in 0..values.len() {
        text.clear();
        let places = args
            .get(1)
            .filter(|places| places.is_valid(row))
            .and_then(|places| number(places, row));
        match places.and_then(|places| Some((places, number(values, row)?))) {
            _ if values.is_null(row) => {}
            Some((places, number)) => number.write(places.digits.as_i128() as i32, &mut text),
            None => text::write(values, row, &mut text)?,
        }
        texts.append_option(values.is_valid(row).then(|| String::from_utf8_lossy(&text)));
    }
    Ok(Arc::new(texts.finish()))
}
