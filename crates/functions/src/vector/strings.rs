//! The commonest functions of text, on whole arrays of ASCII. None means that the kernel must do it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, StringArray};
use pgsluice_datum::Datum;

use super::Values;

/// By the kernel's name.
pub(super) fn call(name: &str, args: &[Values]) -> Option<ArrayRef> {
    let [Values::Array(array), rest @ ..] = args else { return None };
    let texts = array.as_string_opt::<i32>()?;
    let offsets = texts.value_offsets();
    let is_ascii =
        || texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize].is_ascii();
    let lengths = |lengths: Vec<i32>| {
        Arc::new(Int32Array::new(lengths.into(), texts.nulls().cloned())) as ArrayRef
    };
    let parts = |part: &dyn Fn(&str) -> &str| {
        Arc::new(texts.iter().map(|text| text.map(part)).collect::<StringArray>()) as ArrayRef
    };
    match (name, rest) {
        ("textlen" | "textoctetlen", []) if is_ascii() => {
            Some(lengths(offsets.windows(2).map(|pair| pair[1] - pair[0]).collect()))
        }
        ("bpcharlen", []) if is_ascii() => Some(lengths(
            (0..texts.len())
                .map(|row| texts.value(row).trim_end_matches(' ').len() as i32)
                .collect(),
        )),
        ("rtrim1", []) => Some(parts(&|text| text.trim_end_matches(' '))),
        (
            "text_substr",
            [Values::Constant(Datum::Int(first @ 1..)), Values::Constant(Datum::Int(count @ 0..))],
        ) if is_ascii() => {
            let (start, end) = (*first as usize - 1, (first - 1 + count) as usize);
            Some(parts(&|text| &text[start.min(text.len())..end.min(text.len())]))
        }
        _ => None,
    }
}
