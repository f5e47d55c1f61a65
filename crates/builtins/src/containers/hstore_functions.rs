//! The functions and operators of `hstore`.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Dimension, Record, Shape};
use pgsluice_values::{Encoding, json};

use super::hstore::Hstore;
use super::members;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "hstore/hstore_fetchval" | "subscript:hstore" (store: Hstore, key: &Datum) => store.get(key).cloned();
        "hstore/hstore_exists" (store: Hstore, key: &Datum) => store.get(key).is_some();
        "hstore/hstore_defined" (store: Hstore, key: &Datum) => store.get(key).is_some_and(|it| !it.is_null());
        "hstore/hstore_exists_any" (store: Hstore, keys: Array) => keys.items.iter().any(|key| store.get(key).is_some());
        "hstore/hstore_exists_all" (store: Hstore, keys: Array) => keys.items.iter().all(|key| key.is_null() || store.get(key).is_some());
        "hstore/hstore_contains" (a: Hstore, b: Hstore) => b.pairs().all(|(key, value)| a.get(&key) == Some(&value));
        "hstore/hstore_contained" (a: Hstore, b: Hstore) => a.pairs().all(|(key, value)| b.get(&key) == Some(&value));
        "hstore/hstore_delete" (store: Hstore, keys: &[Datum]) => without(store, keys);
        "hstore/hstore_delete_array" (store: Hstore, keys: Array) => without(store, &keys.items);
        "hstore/hstore_delete_hstore" (a: Hstore, b: Hstore) => collect(a.pairs().filter(|(key, value)| b.get(key) != Some(value)));
        "hstore/hstore_concat" (a: Hstore, b: Hstore) => collect(b.pairs().chain(a.pairs()));
        "hstore/hstore_slice_to_hstore" (store: Hstore, keys: Array) =>
            collect(keys.items.into_iter().filter_map(|key| store.get(&key).map(|value| (key, value.clone()))));
        "hstore/hstore_slice_to_array" (store: Hstore, keys: Array) =>
            Array { items: keys.items.iter().map(|key| store.get(key).cloned().unwrap_or_default()).collect(), ..keys };
        "hstore/hstore_akeys" (store: Hstore) => texts(call, store.pairs().map(|it| it.0));
        "hstore/hstore_avals" (store: Hstore) => texts(call, store.pairs().map(|it| it.1));
        "hstore/hstore_to_array" (store: Hstore) => texts(call, store.strings());
        "hstore/hstore_to_matrix" (store: Hstore) => {
            let array = texts(call, store.strings())?;
            let dimensions = [array.items.len() as i32 / 2, 2].map(|len| Dimension { lower: 1, len });
            Array { dimensions: dimensions.into(), ..array }
        };
        "hstore/hstore_from_text" (key: Option<Datum>, value: Datum) => key.map(|key| collect([(key, value)]));
        "hstore/hstore_from_array" (array: Array) => from_array(&array);
        "hstore/hstore_from_arrays" (keys: Option<Array>, values: Option<Array>) => keys.map(|keys| from_arrays(keys, values));
        "hstore/hstore_from_record" (row: Option<Record>) => from_row(call, &or_blank(call, row)?);
        "hstore/hstore_populate_record" (row: &Datum, store: Option<Hstore>) => populate(call, row, store);
        "hstore/hstore_to_json" (store: Hstore) => to_json(store, false);
        "hstore/hstore_to_json_loose" (store: Hstore) => to_json(store, true);
        "hstore/hstore_to_jsonb" (store: Hstore) => call.input(&call.site.result, to_json(store, false)?.str()?, -1);
        "hstore/hstore_to_jsonb_loose" (store: Hstore) => call.input(&call.site.result, to_json(store, true)?.str()?, -1);
    }
    set_kernels! { kernels, call;
        "hstore/hstore_skeys" (store: Hstore) => store.pairs().map(|it| Ok(it.0));
        "hstore/hstore_svals" (store: Hstore) => store.pairs().map(|it| Ok(it.1));
        "hstore/hstore_each" (store: Hstore) => store.pairs().map(|(key, value)| call.row(vec![key, value])).collect::<Vec<_>>();
    }
}

fn collect(pairs: impl IntoIterator<Item = (Datum, Datum)>) -> Result<Hstore> {
    let mut store = Hstore::default();
    pairs.into_iter().try_for_each(|(key, value)| store.add(&key, value))?;
    Ok(store)
}

fn without(mut store: Hstore, keys: &[Datum]) -> Hstore {
    keys.iter().for_each(|key| store.remove(key));
    store
}

fn texts(env: &Env, items: impl Iterator<Item = Datum>) -> Result<Array> {
    Ok(Array::list(env.ty(type_oid::TEXT)?, items.collect()))
}

fn from_array(array: &Array) -> Result<Hstore> {
    match array.dimensions[..] {
        [only] if only.len % 2 != 0 => {
            Err(error!("2202E", "array must have even number of elements"))
        }
        [_, columns] if columns.len != 2 => Err(error!("2202E", "array must have two columns")),
        [_, _, _, ..] => Err(error!("2202E", "wrong number of array subscripts")),
        _ => collect(array.items.as_chunks::<2>().0.iter().cloned().map(Into::into)),
    }
}

fn from_arrays(keys: Array, values: Option<Array>) -> Result<Hstore> {
    let (dimensions, values) =
        values.map_or((keys.dimensions.clone(), Vec::new()), |it| (it.dimensions, it.items));
    if keys.dimensions.len().max(dimensions.len()) > 1 {
        return Err(error!("2202E", "wrong number of array subscripts"));
    } else if keys.dimensions != dimensions {
        return Err(error!("2202E", "arrays must have same bounds"));
    }
    collect(keys.items.into_iter().zip(values.into_iter().chain(std::iter::repeat(Datum::Null))))
}

/// A null row stands for one of nulls.
fn or_blank(call: &Call<'_>, row: Option<Record>) -> Result<Record> {
    let ty = call.argument_type(0)?.base();
    let blank = || Some(Record { ty: ty.clone(), values: vec![Datum::Null; ty.fields()?.len()] });
    row.or_else(blank).ok_or_else(|| error!("42809", "record type has not been registered"))
}

fn from_row(env: &Env, row: &Record) -> Result<Hstore> {
    let mut store = Hstore::default();
    for (field, value) in row.fields() {
        let text =
            if value.is_null() { Datum::Null } else { Datum::text(env.output(&field.ty, value)?) };
        store.add(&Datum::text(&field.name), text)?;
    }
    Ok(store)
}

fn populate(call: &Call<'_>, base: &Datum, store: Option<Hstore>) -> Result<Datum> {
    let mut ty = call.argument_type(0)?;
    if !ty.is_row() {
        return Err(error!("42804", "first argument must be a rowtype"));
    }
    let Some(store) = store else { return Ok(base.clone()) };
    let mut row = or_blank(call, (!base.is_null()).then(|| Record::read(call, base)).transpose()?)?;
    let fields = row.ty.fields().unwrap_or_default().iter().zip(&mut row.values);
    for (field, value) in fields.filter(|(field, _)| !field.is_dropped) {
        if let Some(text) = store.get(&Datum::text(&field.name)).or(base.is_null().then_some(base))
        {
            let text = (!text.is_null()).then(|| text.str()).transpose()?;
            *value = members::input(call, &field.ty, text, field.modifier)?;
        }
    }
    let row = row.to_datum()?;
    while let Shape::Domain(below) = &ty.shape {
        call.host.check_domain(call, ty, &row)?;
        ty = below;
    }
    Ok(row)
}

fn is_json_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    [whole, fraction, exponent].into_iter().all(is_digits)
        && (whole == "0" || !whole.starts_with('0'))
}

fn to_json(store: Hstore, is_loose: bool) -> Result<Datum> {
    let quote = |text: &str, out: &mut Vec<u8>| {
        json::write_string(text.as_bytes(), Encoding::UTF8, out).map_err(Error::damaged)
    };
    let mut out = vec![b'{'];
    for (index, (key, value)) in store.pairs().enumerate() {
        out.extend(if index > 0 { ", " } else { "" }.bytes());
        quote(key.str()?, &mut out)?;
        out.extend(b": ");
        match (!value.is_null()).then(|| value.str()).transpose()? {
            None => out.extend(b"null"),
            Some("t") if is_loose => out.extend(b"true"),
            Some("f") if is_loose => out.extend(b"false"),
            Some(number) if is_loose && is_json_number(number) => out.extend(number.bytes()),
            Some(text) => quote(text, &mut out)?,
        }
        check_size(out.len())?;
    }
    out.push(b'}');
    Ok(Datum::Bytes(out.into()))
}
