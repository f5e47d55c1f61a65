//! The aggregates that take `WITHIN GROUP`.

use std::cmp::Ordering;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Group, Purpose};

use super::arrays::result_element;

pub(super) fn register(kernels: &mut Kernels) {
    aggregates! { kernels, call, group;
        "percentile_disc" => percentiles(call, group, discrete);
        "percentile_cont" => percentiles(call, group, continuous);
        "mode" => mode(call, group);
        "rank" => count(call, group, Ordering::is_lt)? as i64 + 1;
        "percent_rank" => count(call, group, Ordering::is_lt)? as f64 / group.rows.len().max(1) as f64;
        "cume_dist" => (count(call, group, Ordering::is_le)? + 1) as f64 / (group.rows.len() + 1) as f64;
        "dense_rank" => {
            let before = &group.rows[..count(call, group, Ordering::is_lt)?];
            runs(call, group, before)?.len() as i64 + 1
        };
    }
}

fn compare(call: &Call<'_>, group: Group<'_>, a: &[Datum], b: &[Datum]) -> Result<Ordering> {
    call.check_cancelled()?;
    for (index, ((a, b), order)) in a.iter().zip(b).zip(group.order).enumerate() {
        let (found, is_reversed) = if a.is_null() || b.is_null() {
            (a.is_null().cmp(&b.is_null()), order.has_nulls_first)
        } else {
            let ty = call.argument_type(group.direct.len() + index)?;
            (call.compare(ty, order.collation, Purpose::Order, a, b)?, order.is_descending)
        };
        if found.is_ne() {
            return Ok(if is_reversed { found.reverse() } else { found });
        }
    }
    Ok(Ordering::Equal)
}

/// Of the rows that stand so to the hypothetical one.
fn count(call: &Call<'_>, group: Group<'_>, counts: fn(Ordering) -> bool) -> Result<usize> {
    group
        .rows
        .iter()
        .map(|row| Ok(usize::from(counts(compare(call, group, row, group.direct)?))))
        .sum()
}

/// The first of each run of equal rows, and its length.
fn runs<'a>(
    call: &Call<'_>,
    group: Group<'_>,
    rows: &'a [Vec<Datum>],
) -> Result<Vec<(&'a [Datum], usize)>> {
    let mut runs: Vec<(&[Datum], usize)> = Vec::new();
    for row in rows {
        match runs.last_mut() {
            Some((first, len)) if compare(call, group, first, row)?.is_eq() => *len += 1,
            _ => runs.push((row, 1)),
        }
    }
    Ok(runs)
}

fn mode(call: &Call<'_>, group: Group<'_>) -> Result<Option<Datum>> {
    let runs = runs(call, group, group.rows)?.into_iter();
    let values = runs.filter_map(|(row, len)| Some((row.first().filter(|it| !it.is_null())?, len)));
    Ok(values.rev().max_by_key(|it| it.1).map(|it| it.0.clone()))
}

/// From values of which there is at least one, and a fraction from 0 to 1.
type Pick = fn(&Env, &[&Datum], f64) -> Result<Datum>;

fn percentiles(call: &Call<'_>, group: Group<'_>, pick: Pick) -> Result<Datum> {
    let values: Vec<_> = group.rows.iter().flatten().filter(|it| !it.is_null()).collect();
    let one = |fraction: &Datum| match *fraction {
        Datum::Float(it) if !(0.0..=1.0).contains(&it) => {
            Err(error!("22003", "percentile value {it} is not between 0 and 1"))
        }
        Datum::Float(it) if !values.is_empty() => pick(call, &values, it),
        _ => Ok(Datum::Null),
    };
    match group.direct {
        [fractions @ Datum::Bytes(_)] if !values.is_empty() => {
            let Array { dimensions, items, .. } = Array::read(call, fractions)?;
            let items = items.iter().map(one).collect::<Result<_>>()?;
            Array { element: result_element(call)?, dimensions, items }.to_datum()
        }
        direct => direct.first().map_or(Ok(Datum::Null), one),
    }
}

fn discrete(_: &Env, values: &[&Datum], fraction: f64) -> Result<Datum> {
    let place = (fraction * values.len() as f64).ceil() as usize;
    Ok(values[place.saturating_sub(1)].clone())
}

fn continuous(env: &Env, values: &[&Datum], fraction: f64) -> Result<Datum> {
    let place = fraction * (values.len() - 1) as f64;
    match (values[place as usize], values[place.ceil() as usize], place.fract()) {
        (exact, _, 0.0) => Ok(exact.clone()),
        (Datum::Float(low), Datum::Float(high), share) => {
            Ok(Datum::Float(low + share * (high - low)))
        }
        (low, high, share) => {
            let gap = env.invoke("interval_mi", &[high.clone(), low.clone()])?;
            let part = env.invoke("interval_mul", &[gap, Datum::Float(share)])?;
            env.invoke("interval_pl", &[part, low.clone()])
        }
    }
}
