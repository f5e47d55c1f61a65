//! The dimensions of arrays, and arrays made from others.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Array, Dimension, MAX_DIMENSIONS, Purpose};
use pgsluice_format::read_at;

use super::array_forms::{check_dimension_count, count_items, show_dimensions};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "array_ndims" (all: Dimensions) => Some(all.0.len() as i32).filter(|count| *count > 0);
        "array_dims" (all: Dimensions) => (!all.0.is_empty()).then(|| show_dimensions(&all.0));
        "array_lower" (all: Dimensions, number: i32) => all.get(number).map(|it| it.lower);
        "array_upper" (all: Dimensions, number: i32) => all.get(number).map(|it| it.lower.wrapping_add(it.len).wrapping_sub(1));
        "array_length" (all: Dimensions, number: i32) => all.get(number).map(|it| it.len);
        "array_cardinality" (all: Dimensions) => count_items(&all.0)? as i32;
        "array_append" (array: &Datum, item: Datum) => {
            let mut array = with_room(call, array)?;
            if array.dimensions.iter().any(|it| it.lower.checked_add(it.len - 1).is_none()) {
                return Err(error!("22003", "integer out of range"));
            }
            array.items.push(item);
            array
        };
        "array_prepend" (item: Datum, array: &Datum) => {
            let mut array = with_room(call, array)?;
            if array.dimensions.iter().any(|it| it.lower == i32::MIN) {
                return Err(error!("22003", "integer out of range"));
            }
            array.items.insert(0, item);
            array
        };
        "array_cat" (a: &Datum, b: &Datum) => match (a, b) {
            (Datum::Null, other) | (other, Datum::Null) => other.clone(),
            _ => concatenate(read_exactly(call, a)?, read_exactly(call, b)?)?.to_datum()?,
        };
        "array_fill" (item: Datum, lengths: Option<Array>) => fill(call, item, &integers(lengths)?, None);
        "array_fill_with_lower_bounds" (item: Datum, lengths: Option<Array>, lowers: Option<Array>) =>
            fill(call, item, &integers(lengths)?, Some(&integers(lowers)?));
        "trim_array" (array: Array, count: i32) => {
            let len = outer_len(&array);
            if !(0..=len).contains(&count) {
                return Err(error!("2202E", "number of elements to trim must be between 0 and {len}"));
            }
            let mut array = rearrange(&array, 0..(len - count) as usize);
            array.dimensions.iter_mut().for_each(|it| it.lower = 1);
            array
        };
        "array_reverse" (array: Array) => rearrange(&array, (0..outer_len(&array) as usize).rev());
        "array_shuffle" (array: Array) => rearrange(&array, shuffled(outer_len(&array)));
        "array_sample" (array: Array, count: i32) => {
            let len = outer_len(&array);
            if !(0..=len).contains(&count) {
                return Err(error!("22023", "sample size must be between 0 and {len}"));
            }
            let mut array = rearrange(&array, shuffled(len).take(count as usize));
            array.dimensions.iter_mut().take(1).for_each(|it| it.lower = 1);
            array
        };
        "array_sort" | "array_sort_order" | "array_sort_order_nulls_first" (array: Array, is_descending: Option<bool>, has_nulls_first: Option<bool>) =>
            sort(call, array, is_descending == Some(true), has_nulls_first.or(is_descending) == Some(true));
        "array_to_text" | "array_to_text_null" (array: Option<Array>, separator: Option<&str>, null: Option<&str>) =>
            array.zip(separator).map(|(array, separator)| join(call, &array, separator, null));
    }
    aggregates! { kernels, call, group;
        "array_agg" => {
            let values: Vec<_> = group.rows.iter().flatten().cloned().collect();
            let element = result_element(call)?;
            match call.argument_type(0)? {
                _ if values.is_empty() => None,
                ty if *ty == element || ty.element().is_none() => Some(Ok(Array::list(element, values))),
                _ => Some(accumulate(call, element, &values)),
            }
        };
    }
}

/// As they are stored: an empty `oidvector` or `int2vector` has one, of no length.
pub(super) struct Dimensions(pub Vec<Dimension>);

impl Argument<'_> for Dimensions {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let word = |index: usize| {
            read_at::<i32>(datum.bytes()?, 4 * index, "an array").map_err(Error::damaged)
        };
        let count = word(0)? as usize;
        if count > MAX_DIMENSIONS {
            return Err(Error::damaged("an array is invalid"));
        }
        let all = (3..3 + count)
            .map(|index| Ok(Dimension { len: word(index)?, lower: word(index + count)? }));
        all.collect::<Result<_>>().map(Self)
    }
}

impl Dimensions {
    /// They count from 1.
    pub fn get(&self, number: i32) -> Option<Dimension> {
        self.0.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
    }
}

pub(super) fn read_exactly(call: &Call<'_>, datum: &Datum) -> Result<Array> {
    Ok(Array { dimensions: Dimensions::read(call, datum)?.0, ..Array::read(call, datum)? })
}

pub(super) fn result_element(call: &Call<'_>) -> Result<Ty> {
    call.site
        .result
        .element()
        .cloned()
        .ok_or_else(|| error!("42804", "input data type is not an array"))
}

/// Its dimension counts one item more than it has.
fn with_room(call: &Call<'_>, datum: &Datum) -> Result<Array> {
    let mut array = if datum.is_null() {
        Array::list(result_element(call)?, Vec::new())
    } else {
        read_exactly(call, datum)?
    };
    match &mut array.dimensions[..] {
        [] => array.dimensions.push(Dimension { lower: 1, len: 1 }),
        [only] => only.len += 1,
        _ => return Err(error!("22000", "argument must be empty or one-dimensional array")),
    }
    Ok(array)
}

fn concatenate(mut a: Array, b: Array) -> Result<Array> {
    let (outer, added, inner) = match (&a.dimensions[..], &b.dimensions[..]) {
        _ if a.element != b.element => {
            return Err(error!("42804", "cannot concatenate incompatible arrays"));
        }
        (_, []) => return Ok(a),
        ([], _) => return Ok(b),
        ([outer, inner @ ..], [more, same @ ..]) if inner == same => (outer, more.len, inner),
        ([outer, inner @ ..], row) if inner == row => (outer, 1, inner),
        (row, [outer, inner @ ..]) if inner == row => (outer, 1, inner),
        _ => return Err(error!("2202E", "cannot concatenate incompatible arrays")),
    };
    a.dimensions =
        [&[Dimension { len: outer.len.saturating_add(added), ..*outer }], inner].concat();
    a.items.extend(b.items);
    Ok(a)
}

fn accumulate(call: &Call<'_>, element: Ty, rows: &[Datum]) -> Result<Array> {
    let mut first = None;
    for row in rows {
        if row.is_null() {
            return Err(error!("22004", "cannot accumulate null arrays"));
        }
        let dimensions = Dimensions::read(call, row)?.0;
        if first.is_none() && dimensions.is_empty() {
            return Err(error!("2202E", "cannot accumulate empty arrays"));
        } else if *first.get_or_insert_with(|| dimensions.clone()) != dimensions {
            return Err(error!("2202E", "cannot accumulate arrays of different dimensionality"));
        }
    }
    Array::stack(call, element, rows)
}

fn integers(array: Option<Array>) -> Result<Vec<i32>> {
    let array = array
        .ok_or_else(|| error!("22004", "dimension array or low bound array cannot be null"))?;
    if array.dimensions.len() > 1 {
        return Err(error!("2202E", "wrong number of array subscripts"));
    }
    let numbers = array.items.iter().map(|item| item.int().ok().map(|it| it as i32));
    numbers.collect::<Option<_>>().ok_or_else(|| error!("22004", "dimension values cannot be null"))
}

fn fill(call: &Call<'_>, item: Datum, lengths: &[i32], lowers: Option<&[i32]>) -> Result<Array> {
    check_dimension_count(lengths.len())?;
    let lowers = lowers.unwrap_or(&[1; MAX_DIMENSIONS][..lengths.len()]);
    if lowers.len() != lengths.len() {
        return Err(error!("2202E", "wrong number of array subscripts"));
    }
    let dimensions: Vec<_> =
        lengths.iter().zip(lowers).map(|(&len, &lower)| Dimension { lower, len }).collect();
    let count = count_items(&dimensions)?;
    check_size(count.saturating_mul(item.size()))?;
    Ok(Array { element: result_element(call)?, dimensions, items: vec![item; count] })
}

fn outer_len(array: &Array) -> i32 {
    array.dimensions.first().map_or(0, |it| it.len)
}

/// The items under each subscript of the first dimension.
fn slices(array: &Array) -> std::slice::Chunks<'_, Datum> {
    array.items.chunks((array.items.len() / outer_len(array).max(1) as usize).max(1))
}

fn rearrange(array: &Array, order: impl ExactSizeIterator<Item = usize>) -> Array {
    let mut dimensions = array.dimensions.clone();
    dimensions.iter_mut().take(1).for_each(|it| it.len = order.len() as i32);
    let items = order.filter_map(|index| slices(array).nth(index)).flatten().cloned().collect();
    Array { element: array.element.clone(), dimensions, items }
}

fn shuffled(len: i32) -> impl ExactSizeIterator<Item = usize> {
    let mut order: Vec<_> = (0..len as usize).collect();
    fastrand::shuffle(&mut order);
    order.into_iter()
}

fn sort(
    call: &Call<'_>,
    array: Array,
    is_descending: bool,
    has_nulls_first: bool,
) -> Result<Array> {
    if outer_len(&array) < 2 {
        return Ok(array);
    }
    let mut keyed = Vec::new();
    for (index, slice) in slices(&array).enumerate() {
        call.check_cancelled()?;
        let mut key = Vec::new();
        for item in slice {
            call.write_member_key(
                &array.element,
                call.collation_oid(),
                Purpose::Order,
                item,
                &mut key,
            )?;
        }
        let is_null = array.dimensions.len() == 1 && slice.iter().all(Datum::is_null);
        keyed.push((is_null != has_nulls_first, key, index));
    }
    keyed.sort_by(|a, b| {
        a.0.cmp(&b.0).then_with(|| if is_descending { b.1.cmp(&a.1) } else { a.1.cmp(&b.1) })
    });
    Ok(rearrange(&array, keyed.into_iter().map(|it| it.2)))
}

fn join(env: &Env, array: &Array, separator: &str, null: Option<&str>) -> Result<Datum> {
    let mut out = Vec::new();
    for (index, item) in array.items.iter().filter(|it| null.is_some() || !it.is_null()).enumerate()
    {
        env.check_cancelled()?;
        out.extend(if index > 0 { separator } else { "" }.bytes());
        match null {
            Some(null) if item.is_null() => out.extend(null.bytes()),
            _ => env.write_output(&array.element, item, &mut out)?,
        }
        check_size(out.len())?;
    }
    Ok(Datum::Bytes(out.into()))
}
