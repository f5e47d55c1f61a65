//! Enums: their labels and their ranges.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Shape};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "enum_in" | "enum_recv" (label: &str, ty: u32) => {
            let ty = call.ty(ty)?;
            let found = labels(&ty)?.iter().find(|(_, known)| known == label);
            found.map(|it| it.0).ok_or_else(|| error!("22P02", "invalid input value for enum {ty}: \"{label}\""))
        };
        "enum_out" | "enum_send" (value: Oid) => {
            let labels = labels(call.argument_type(0)?)?;
            labels[rank(labels, value)?].1.as_str()
        };
        "enum_first" () => end(call, <[_]>::first);
        "enum_last" () => end(call, <[_]>::last);
        "enum_range_all" () => range(call, None, None);
        "enum_range_bounds" (first: Option<Oid>, last: Option<Oid>) => range(call, first, last);
    }
}

type Label = (Oid, String);

fn labels(ty: &Ty) -> Result<&[Label]> {
    match &ty.base().shape {
        Shape::Enum(labels) => Ok(labels),
        _ => Err(error!("0A000", "could not determine actual enum type")),
    }
}

fn rank(labels: &[Label], value: Oid) -> Result<usize> {
    let found = labels.iter().position(|(known, _)| *known == value);
    found.ok_or_else(|| error!("22P03", "invalid internal value for enum: {}", value.0))
}

fn end(call: &Call<'_>, pick: fn(&[Label]) -> Option<&Label>) -> Result<Oid> {
    let ty = call.argument_type(0)?;
    pick(labels(ty)?).map(|it| it.0).ok_or_else(|| error!("55000", "enum {ty} contains no values"))
}

fn range(call: &Call<'_>, first: Option<Oid>, last: Option<Oid>) -> Result<Array> {
    let ty = call.argument_type(0)?;
    let labels = labels(ty)?;
    let start = first.map_or(Ok(0), |it| rank(labels, it))?;
    let end = last.map_or(Ok(labels.len()), |it| rank(labels, it).map(|rank| rank + 1))?;
    let values = labels[..end].iter().skip(start).map(|(oid, _)| Datum::Int(oid.0.into()));
    Ok(Array::list(ty.clone(), values.collect()))
}
