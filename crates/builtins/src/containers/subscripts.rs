//! Parts of an array, by their place.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Array, Dimension};
use pgsluice_format::read_at;
use pgsluice_values::stored;

use super::arrays::Dimensions;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "subscript:array" (array: &Datum, indexes: &[Datum]) => item(call, array, indexes);
        "slice:array" (array: Array, bounds: &[Datum]) => slice(array, bounds);
    }
    set_kernels! { kernels, call;
        "array_unnest" (array: Array) => array.items.into_iter().map(Ok);
        "generate_subscripts" | "generate_subscripts_nodir" (all: Dimensions, number: i32, is_reversed: Option<bool>) => {
            let Dimension { lower, len } = all.get(number).unwrap_or(Dimension { lower: 1, len: 0 });
            let offsets = (0..len).map(move |step| if is_reversed == Some(true) { len - 1 - step } else { step });
            offsets.map(move |offset| Ok(Datum::Int(lower.wrapping_add(offset).into())))
        };
    }
}

/// The other items are not made into datums.
fn item(call: &Call<'_>, array: &Datum, indexes: &[Datum]) -> Result<Option<Datum>> {
    let (bytes, Dimensions(dimensions)) = (array.bytes()?, Dimensions::read(call, array)?);
    let stored = stored::Array::parse(bytes).map_err(Error::damaged)?;
    if indexes.len() != stored.lengths().len() {
        return Ok(None);
    }
    let mut place = 0;
    for (index, dimension) in indexes.iter().zip(dimensions) {
        let (offset, len) = (index.int()? - i64::from(dimension.lower), i64::from(dimension.len));
        if !(0..len).contains(&offset) {
            return Ok(None);
        }
        place = place * len as usize + offset as usize;
    }
    let element = call.ty(read_at(bytes, 8, "an array").map_err(Error::damaged)?)?;
    let item = stored.elements(element.storage).take(place + 1).try_fold(None, |_, item| item);
    item.map_err(Error::damaged)?.map(|it| Datum::from_stored(&element, &it)).transpose()
}

/// A bound that is left out is no integer.
fn slice(mut array: Array, bounds: &[Datum]) -> Array {
    let pairs = bounds.as_chunks::<2>().0;
    if pairs.len() > array.dimensions.len() {
        array.items.clear();
    }
    let mut block = array.items.len();
    for (level, dimension) in array.dimensions.iter_mut().enumerate() {
        let (lower, len) = (i64::from(dimension.lower), i64::from(dimension.len));
        let offset = |side: usize| {
            if let Datum::Int(it) = pairs.get(level)?[side] { Some(it - lower) } else { None }
        };
        let kept = offset(0).unwrap_or(0).max(0)..offset(1).map_or(len, |last| len.min(last + 1));
        block = (block / len.max(1) as usize).max(1);
        let mut offsets = (0..len).flat_map(|offset| std::iter::repeat_n(offset, block)).cycle();
        array.items.retain(|_| offsets.next().is_some_and(|offset| kept.contains(&offset)));
        *dimension = Dimension { lower: 1, len: (kept.end - kept.start).max(0) as i32 };
    }
    array
}
