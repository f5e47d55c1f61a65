//! The functions and operators of ranges and multiranges.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Array, Bound, Multirange, Range};

use super::spans::{Cut, Parts, Span, Spans, is_discrete, make_range, range_type};

pub(super) fn register(kernels: &mut Kernels) {
    register_tests(kernels);
    kernels! { kernels, call;
        "range_constructor2" (lower: Datum, upper: Datum) => construct(call, lower, upper, "[)");
        "range_constructor3" (lower: Datum, upper: Datum, brackets: Option<&str>) => {
            let brackets = brackets.ok_or_else(|| error!("22000", "range constructor flags argument must not be null"))?;
            construct(call, lower, upper, brackets)
        };
        "multirange_constructor0" () => Spans(Vec::new());
        "multirange_constructor1" | "int4range_canonical" | "int8range_canonical" | "daterange_canonical" (spans: Spans) => spans;
        "multirange_constructor2" (ranges: Array) => {
            if ranges.dimensions.len() > 1 {
                return Err(error!("21000", "multiranges cannot be constructed from multidimensional arrays"));
            } else if ranges.items.iter().any(Datum::is_null) {
                return Err(error!("22004", "multirange values cannot contain null members"));
            }
            union(call, &ranges.items)
        };
        "range_lower" | "multirange_lower" (parts: Parts) => parts.0.first().map(|it| &it.lower.value).cloned();
        "range_upper" | "multirange_upper" (parts: Parts) => parts.0.last().map(|it| &it.upper.value).cloned();
        "range_union" (a: Spans, b: Spans) => {
            if holds(&a, &b, |a, b| a.1 < b.0 || b.1 < a.0) {
                is_discrete(call.site.result.base())?;
                return Err(error!("22000", "result of range union would not be contiguous"));
            }
            hull(a.0.into_iter().chain(b.0))
        };
        "range_merge" (a: Spans, b: Spans) => hull(a.0.into_iter().chain(b.0));
        "range_merge_from_multirange" (spans: Spans) => hull(spans.0.into_iter());
        "multirange_union" (both: &[Datum]) => union(call, both);
        "range_intersect" | "multirange_intersect" | "range_intersect_agg_transfn" | "multirange_intersect_agg_transfn" (a: Spans, b: Spans) => a.intersection(&b);
        "multirange_minus" (a: Spans, b: Spans) => a.minus(&b);
        "range_minus" (a: Spans, b: Spans) => {
            let left = Some(a.minus(&b)).filter(|left| left.0.len() < 2);
            left.ok_or_else(|| error!("22000", "result of range difference would not be contiguous"))
        };
        "int4range_subdiff" | "int8range_subdiff" | "daterange_subdiff" (a: i64, b: i64) => a as f64 - b as f64;
        "tsrange_subdiff" | "tstzrange_subdiff" (a: i64, b: i64) => (a as f64 - b as f64) / 1e6;
        "numrange_subdiff" (both: &[Datum]) => call.invoke("numeric_float8", &[call.invoke("numeric_sub", both)?]);
    }
    set_kernels! { kernels, call;
        "multirange_unnest" (all: Multirange) => all.ranges.into_iter().map(|range| range.to_datum());
    }
    aggregates! { kernels, call, group;
        "range_agg" => {
            let values: Vec<_> = group.rows.iter().flatten().filter(|it| !it.is_null()).cloned().collect();
            (!values.is_empty()).then(|| union(call, &values))
        };
    }
}

fn register_tests(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "range_empty" | "multirange_empty" (parts: Parts) => parts.0.is_empty();
        "range_lower_inc" | "multirange_lower_inc" (parts: Parts) => parts.0.first().is_some_and(|it| it.lower.is_inclusive);
        "range_upper_inc" | "multirange_upper_inc" (parts: Parts) => parts.0.last().is_some_and(|it| it.upper.is_inclusive);
        "range_lower_inf" | "multirange_lower_inf" (parts: Parts) => parts.0.first().is_some_and(|it| it.lower.value.is_null());
        "range_upper_inf" | "multirange_upper_inf" (parts: Parts) => parts.0.last().is_some_and(|it| it.upper.value.is_null());
        "range_contains_elem" | "multirange_contains_elem" (spans: Spans, value: Datum) =>
            spans.contains(&Spans::point(call, call.argument_type(0)?, value)?);
        "elem_contained_by_range" | "elem_contained_by_multirange" (value: Datum, spans: Spans) =>
            spans.contains(&Spans::point(call, call.argument_type(1)?, value)?);
        "range_contains" | "range_contains_multirange" | "multirange_contains_range" | "multirange_contains_multirange"
            (a: Spans, b: Spans) => a.contains(&b);
        "range_contained_by" | "range_contained_by_multirange" | "multirange_contained_by_range" | "multirange_contained_by_multirange"
            (a: Spans, b: Spans) => b.contains(&a);
        "range_overlaps" | "range_overlaps_multirange" | "multirange_overlaps_range" | "multirange_overlaps_multirange"
            (a: Spans, b: Spans) => a.overlaps(&b);
        "range_before" | "range_before_multirange" | "multirange_before_range" | "multirange_before_multirange"
            (a: Spans, b: Spans) => holds(&a, &b, |a, b| a.1 <= b.0);
        "range_after" | "range_after_multirange" | "multirange_after_range" | "multirange_after_multirange"
            (a: Spans, b: Spans) => holds(&a, &b, |a, b| a.0 >= b.1);
        "range_overleft" | "range_overleft_multirange" | "multirange_overleft_range" | "multirange_overleft_multirange"
            (a: Spans, b: Spans) => holds(&a, &b, |a, b| a.1 <= b.1);
        "range_overright" | "range_overright_multirange" | "multirange_overright_range" | "multirange_overright_multirange"
            (a: Spans, b: Spans) => holds(&a, &b, |a, b| a.0 >= b.0);
        "range_adjacent" | "range_adjacent_multirange" | "multirange_adjacent_range" | "multirange_adjacent_multirange" (a: Spans, b: Spans) => {
            is_discrete(range_type(call.argument_type(0)?))?;
            holds(&a, &b, |a, b| a.1 == b.0 || b.1 == a.0)
        };
    }
}

type Ends<'a> = (&'a Cut, &'a Cut);

/// False if either is empty.
fn holds(a: &Spans, b: &Spans, test: fn(Ends<'_>, Ends<'_>) -> bool) -> bool {
    a.ends().zip(b.ends()).is_some_and(|(a, b)| test(a, b))
}

fn hull(spans: impl Iterator<Item = Span>) -> Spans {
    Spans(spans.reduce(|a, b| Spans::hull(&a, &b)).into_iter().collect())
}

fn union(call: &Call<'_>, values: &[Datum]) -> Result<Spans> {
    let mut ranges = Vec::new();
    for value in values {
        ranges.extend(Parts::read(call, value)?.0);
    }
    Spans::union(call, ranges)
}

fn construct(call: &Call<'_>, lower: Datum, upper: Datum, brackets: &str) -> Result<Range> {
    if !["[]", "[)", "(]", "()"].contains(&brackets) {
        return Err(error!("42601", "invalid range bound flags")
            .with_hint(r#"Valid values are "[]", "[)", "(]", and "()"."#));
    }
    let lower = Bound { value: lower, is_inclusive: brackets.starts_with('[') };
    make_range(
        call,
        call.site.result.base(),
        lower,
        Bound { value: upper, is_inclusive: brackets.ends_with(']') },
    )
}
