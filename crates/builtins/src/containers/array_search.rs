//! What looks for items in arrays.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Purpose};
use rustc_hash::FxHashSet;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "arraycontains" (a: Array, b: Array) => !found_in(call, &a, &b)?.contains(&false);
        "arraycontained" (a: Array, b: Array) => !found_in(call, &b, &a)?.contains(&false);
        "arrayoverlap" (a: Array, b: Array) => found_in(call, &b, &a)?.contains(&true);
        "array_position" (array: Option<Array>, wanted: &Datum) => array.map(|it| positions(call, &it, wanted).map(|all| all.first().copied()));
        "array_position_start" (array: Option<Array>, wanted: &Datum, start: Option<i64>) => array.map(|it| position_from(call, &it, wanted, start));
        "array_positions" (array: Option<Array>, wanted: &Datum) => array.map(|it| {
            let found = positions(call, &it, wanted)?.into_iter().map(Datum::Int);
            Ok(Array::list(call.ty(type_oid::INT4)?, found.collect()))
        });
        "array_remove" (array: Option<Array>, unwanted: &Datum) => array.map(|it| remove(call, it, unwanted));
        "array_replace" (array: Option<Array>, old: &Datum, new: &Datum) => array.map(|mut array| {
            let matches = matches(call, &array, old)?;
            array.items.iter_mut().zip(matches).filter(|it| it.1).for_each(|(item, _)| *item = new.clone());
            Ok(array)
        });
        "width_bucket_array" (value: &Datum, thresholds: Array) => bucket(call, value, &thresholds);
    }
}

fn key(call: &Call<'_>, ty: &Ty, item: &Datum) -> Result<Option<Vec<u8>>> {
    call.check_cancelled()?;
    (!item.is_null())
        .then(|| call.key(ty, call.collation_oid(), Purpose::Equality, item))
        .transpose()
}

/// For each of the items wanted. A null is never found.
fn found_in(call: &Call<'_>, array: &Array, wanted: &Array) -> Result<Vec<bool>> {
    if array.element != wanted.element {
        return Err(error!("42804", "cannot compare arrays of different element types"));
    }
    let key = |item| key(call, &array.element, item);
    let known =
        array.items.iter().filter(|it| !it.is_null()).map(key).collect::<Result<FxHashSet<_>>>()?;
    wanted.items.iter().map(|item| Ok(known.contains(&key(item)?))).collect()
}

/// For each item. A null matches a null.
fn matches(call: &Call<'_>, array: &Array, wanted: &Datum) -> Result<Vec<bool>> {
    if wanted.is_null() {
        return Ok(array.items.iter().map(Datum::is_null).collect());
    }
    let wanted = key(call, &array.element, wanted)?;
    array.items.iter().map(|item| Ok(key(call, &array.element, item)? == wanted)).collect()
}

fn positions(call: &Call<'_>, array: &Array, wanted: &Datum) -> Result<Vec<i64>> {
    match array.dimensions[..] {
        [] => Ok(Vec::new()),
        [only] => {
            let numbered = (i64::from(only.lower)..).zip(matches(call, array, wanted)?);
            Ok(numbered.filter(|it| it.1).map(|it| it.0).collect())
        }
        _ => Err(error!(
            "0A000",
            "searching for elements in multidimensional arrays is not supported"
        )),
    }
}

fn position_from(
    call: &Call<'_>,
    array: &Array,
    wanted: &Datum,
    start: Option<i64>,
) -> Result<Option<i64>> {
    let found = positions(call, array, wanted)?;
    if array.items.is_empty() || wanted.is_null() && found.is_empty() {
        return Ok(None);
    }
    let start = start.ok_or_else(|| error!("22004", "initial position must not be null"))?;
    Ok(found.into_iter().find(|position| *position >= start))
}

fn remove(call: &Call<'_>, mut array: Array, unwanted: &Datum) -> Result<Array> {
    if array.dimensions.len() > 1 {
        return Err(error!(
            "0A000",
            "removing elements from multidimensional arrays is not supported"
        ));
    }
    let mut matches = matches(call, &array, unwanted)?.into_iter();
    array.items.retain(|_| matches.next() == Some(false));
    array.dimensions.iter_mut().for_each(|it| it.len = array.items.len() as i32);
    Ok(array)
}

/// Thresholds that are out of order give what plain halving finds.
fn bucket(call: &Call<'_>, value: &Datum, thresholds: &Array) -> Result<i32> {
    let Array { element, dimensions, items } = thresholds;
    if dimensions.len() > 1 {
        return Err(error!("2202E", "thresholds must be one-dimensional array"));
    } else if items.iter().any(Datum::is_null) {
        return Err(error!("22004", "thresholds array must not contain NULLs"));
    } else if value.float().is_ok_and(f64::is_nan) {
        return Ok(items.len() as i32);
    }
    let mut open = 0..items.len();
    while !open.is_empty() {
        let middle = open.start.midpoint(open.end);
        let is_below = call
            .compare(element, call.collation_oid(), Purpose::Order, value, &items[middle])?
            .is_lt();
        open = if is_below { open.start..middle } else { middle + 1..open.end };
    }
    Ok(open.start as i32)
}
