//! Ranges and multiranges alike, as stretches between cuts in the order of their subtype.

use std::cmp::{Ordering, max, min};

use pgsluice_catalog::records::OperatorClass;
use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Bound, Multirange, Purpose, Range, Returned, Shape};
use pgsluice_format::read_at;

const INT4RANGE: u32 = 3904;
const DATERANGE: u32 = 3912;
const INT8RANGE: u32 = 3926;
const LAST_DATE: i64 = 2_145_031_948;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Start,
    Beside { key: Vec<u8>, is_after: bool },
    End,
}

/// It lies between values, never on one. Equal cuts may differ in their value's text, as 1.0 and 1.00 do.
#[derive(Clone)]
pub(super) struct Cut {
    place: Place,
    value: Datum,
}

impl Cut {
    fn new(env: &Env, ty: &Ty, bound: Bound, is_upper: bool) -> Result<Self> {
        let (subtype, collation) = Range::subtype(ty)?;
        let place = match &bound.value {
            Datum::Null if is_upper => Place::End,
            Datum::Null => Place::Start,
            value => Place::Beside {
                key: env.key(subtype, collation, Purpose::Order, value)?,
                is_after: bound.is_inclusive == is_upper,
            },
        };
        Ok(Self { place, value: bound.value })
    }

    fn into_bound(self, is_upper: bool) -> Bound {
        Bound {
            value: self.value,
            is_inclusive: matches!(self.place, Place::Beside { is_after, .. } if is_after == is_upper),
        }
    }
}

impl Ord for Cut {
    fn cmp(&self, other: &Self) -> Ordering {
        self.place.cmp(&other.place)
    }
}

impl PartialOrd for Cut {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cut {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Eq for Cut {}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub from: Cut,
    pub to: Cut,
}

impl Span {
    /// Of a range that is not empty.
    fn of(env: &Env, Range { ty, lower, upper, .. }: Range) -> Result<Self> {
        env.check_cancelled()?;
        Ok(Self { from: Cut::new(env, &ty, lower, false)?, to: Cut::new(env, &ty, upper, true)? })
    }

    fn between(from: &Cut, to: &Cut) -> Option<Self> {
        (from < to).then(|| Self { from: from.clone(), to: to.clone() })
    }

    fn into_range(self, ty: &Ty) -> Range {
        Range {
            ty: ty.clone(),
            is_empty: false,
            lower: self.from.into_bound(false),
            upper: self.to.into_bound(true),
        }
    }
}

pub(super) fn empty(ty: &Ty) -> Range {
    Range { ty: ty.clone(), is_empty: true, lower: Bound::default(), upper: Bound::default() }
}

/// Of a range or a multirange type.
pub(super) fn range_type(ty: &Ty) -> &Ty {
    if let Shape::Multirange(range) = &ty.base().shape { range } else { ty.base() }
}

/// The ranges of a multirange, or a range by itself unless it is empty.
pub(super) struct Parts(pub Vec<Range>);

impl Argument<'_> for Parts {
    fn read(call: &Call<'_>, datum: &Datum) -> Result<Self> {
        let ty = call.ty(read_at(datum.bytes()?, 0, "a range").map_err(Error::damaged)?)?;
        Ok(Self(match ty.shape {
            Shape::Multirange(_) => Multirange::read(call, datum)?.ranges,
            _ => Some(Range::read(call, datum)?).into_iter().filter(|it| !it.is_empty).collect(),
        }))
    }
}

/// Keys have the order of the subtype's default operator class only.
fn check_order(env: &Env, ty: &Ty) -> Result<()> {
    let Shape::Range { row, .. } = &ty.shape else {
        return Err(Error::damaged("a range is of no range type"));
    };
    if env.definitions.records::<OperatorClass>()?.get(row.rngsubopc)?.opcdefault {
        return Ok(());
    }
    Err(error!(
        "0A000",
        "the order of type {ty} is not supported, as it has an operator class of its own"
    ))
}

/// The range between two bounds, in its canonical form.
pub(super) fn make_range(env: &Env, ty: &Ty, lower: Bound, upper: Bound) -> Result<Range> {
    check_order(env, ty)?;
    let span = Span::of(env, Range { ty: ty.clone(), is_empty: false, lower, upper })?;
    if let (Place::Beside { key: from, .. }, Place::Beside { key: to, .. }) =
        (&span.from.place, &span.to.place)
        && from > to
    {
        return Err(error!(
            "22000",
            "range lower bound must be less than or equal to range upper bound"
        ));
    } else if span.from >= span.to {
        return Ok(empty(ty));
    }
    let mut range = span.into_range(ty);
    if is_discrete(ty)? {
        cut_before_a_value(ty, &mut range.lower, false)?;
        cut_before_a_value(ty, &mut range.upper, true)?;
        if !range.upper.is_inclusive
            && !range.upper.value.is_null()
            && range.lower.value == range.upper.value
        {
            return Ok(empty(ty));
        }
    }
    Ok(range)
}

fn cut_before_a_value(ty: &Ty, bound: &mut Bound, is_upper: bool) -> Result<()> {
    let Datum::Int(value) = bound.value else { return Ok(()) };
    let next = match (ty.oid.0, i32::try_from(value)) {
        _ if bound.is_inclusive != is_upper => return Ok(()),
        (DATERANGE, Ok(i32::MIN | i32::MAX)) => return Ok(()),
        (DATERANGE, _) if value >= LAST_DATE => return Err(error!("22008", "date out of range")),
        (INT4RANGE, Ok(i32::MAX)) => return Err(error!("22003", "integer out of range")),
        _ => value.checked_add(1).ok_or_else(|| error!("22003", "bigint out of range"))?,
    };
    *bound = Bound { value: Datum::Int(next), is_inclusive: !is_upper };
    Ok(())
}

/// They are in order, and none is empty or touches another.
pub(super) struct Spans(pub Vec<Span>);

impl Argument<'_> for Spans {
    fn read(call: &Call<'_>, datum: &Datum) -> Result<Self> {
        Self::union(call, Parts::read(call, datum)?.0)
    }
}

/// As a range or a multirange, whichever the function returns.
impl Returned for Spans {
    fn give(mut self, call: &Call<'_>) -> Result<Datum> {
        let (result, ty) = (call.site.result.base(), range_type(&call.site.result));
        is_discrete(ty)?;
        if result == ty {
            return self.0.pop().map_or_else(|| empty(ty), |span| span.into_range(ty)).to_datum();
        }
        Multirange {
            ty: result.clone(),
            ranges: self.0.into_iter().map(|span| span.into_range(ty)).collect(),
        }
        .to_datum()
    }
}

/// A user's canonical form is refused. Under the built-in ones, cuts stay canonical and only equal ones touch.
pub(super) fn is_discrete(ty: &Ty) -> Result<bool> {
    match &ty.shape {
        _ if [INT4RANGE, DATERANGE, INT8RANGE].contains(&ty.oid.0) => Ok(true),
        Shape::Range { row, .. } if row.rngcanonical != Oid(0) => {
            Err(error!("0A000", "the canonical function of type {ty} is not supported"))
        }
        _ => Ok(false),
    }
}

impl Spans {
    pub fn union(env: &Env, ranges: Vec<Range>) -> Result<Self> {
        ranges.first().map_or(Ok(()), |it| check_order(env, &it.ty))?;
        let spans = ranges.into_iter().filter(|it| !it.is_empty).map(|range| Span::of(env, range));
        let mut spans = spans.collect::<Result<Vec<_>>>()?;
        spans.sort();
        spans.dedup_by(|next, kept| {
            let touches = next.from <= kept.to;
            if touches {
                *kept = Self::hull(kept, next);
            }
            touches
        });
        Ok(Self(spans))
    }

    /// Just that value, of the subtype of `ty`.
    pub fn point(env: &Env, ty: &Ty, value: Datum) -> Result<Self> {
        let bound = Bound { value, is_inclusive: true };
        Self::union(
            env,
            vec![Range {
                ty: range_type(ty).clone(),
                is_empty: false,
                lower: bound.clone(),
                upper: bound,
            }],
        )
    }

    /// Of equal cuts, it has those of `b`.
    pub fn hull(a: &Span, b: &Span) -> Span {
        Span { from: min(&b.from, &a.from).clone(), to: max(&a.to, &b.to).clone() }
    }

    /// The first cut and the last.
    pub fn ends(&self) -> Option<(&Cut, &Cut)> {
        Some((&self.0.first()?.from, &self.0.last()?.to))
    }

    fn overlapping(&self, span: &Span) -> impl Iterator<Item = &Span> {
        let first = self.0.partition_point(|it| it.to <= span.from);
        self.0[first..].iter().take_while(move |it| it.from < span.to)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|span| self.overlapping(span).next().is_some())
    }

    pub fn contains(&self, other: &Self) -> bool {
        other
            .0
            .iter()
            .all(|span| self.overlapping(span).any(|it| it.from <= span.from && span.to <= it.to))
    }

    /// Of equal cuts, it has its own.
    pub fn intersection(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.overlapping(a).map(move |b| (a, b)));
        Self(
            pairs
                .filter_map(|(a, b)| Span::between(max(&b.from, &a.from), min(&a.to, &b.to)))
                .collect(),
        )
    }

    pub fn minus(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for span in &self.0 {
            let mut from = &span.from;
            for hole in other.overlapping(span) {
                left.extend(Span::between(from, &hole.from));
                from = &hole.to;
            }
            left.extend(Span::between(from, &span.to));
        }
        Self(left)
    }
}
