//! The steps of `sum` and `avg` over intervals.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Array, Returned};

use super::values::{Infinity, Interval, Span};

/// The `internal` state of version 17 and later.
#[derive(Clone, Copy, Default)]
struct Total {
    finite: Span,
    count: i64,
    infinity: Option<Infinity>,
}

impl Total {
    fn of(value: Interval) -> Self {
        match value {
            Interval::Finite(finite) => Self { finite, count: 1, infinity: None },
            Interval::Infinite(sign) => Self { count: 1, infinity: Some(sign), ..Self::default() },
        }
    }

    fn merged(one: Option<Self>, other: Option<Self>) -> Result<Option<Self>> {
        let (Some(a), Some(b)) = (one, other) else { return Ok(one.or(other)) };
        Ok(Some(Self {
            finite: Interval::Finite(a.finite).plus(Interval::Finite(b.finite))?.span(),
            count: a.count.saturating_add(b.count),
            infinity: Infinity::of_sum(a.infinity, b.infinity, "interval")?,
        }))
    }

    fn sum(self) -> Interval {
        self.infinity.map_or(Interval::Finite(self.finite), Interval::Infinite)
    }

    fn mean(self) -> Result<Option<Interval>> {
        (self.count != 0).then(|| self.sum().divided(self.count as f64)).transpose()
    }

    /// Before version 17 the state is an array: the sum, and the count as microseconds.
    fn from_array(call: &Call<'_>, array: &Array) -> Result<Self> {
        let [sum, count] = &array.items[..] else {
            return Err(error!("XX000", "expected 2-element interval array"));
        };
        let (finite, count) =
            (Interval::read(call, sum)?.span(), Interval::read(call, count)?.span().micros);
        Ok(Self { finite, count, infinity: None })
    }

    fn added_to_array(self, call: &Call<'_>, state: Array) -> Result<Array> {
        let total =
            Self::merged(Some(Self::from_array(call, &state)?), Some(self))?.unwrap_or_default();
        Ok(Array {
            items: vec![total.finite.stored(), Span::of_time(total.count).stored()],
            ..state
        })
    }
}

impl Argument<'_> for Total {
    fn read(call: &Call<'_>, datum: &Datum) -> Result<Self> {
        let word =
            |at| pgsluice_format::read_at(datum.bytes()?, at, "a sum").map_err(Error::damaged);
        let finite = Interval::read(call, datum)?.span();
        Ok(Self { finite, count: word(16)?, infinity: Infinity::of_timestamp(word(24)?) })
    }
}

impl Returned for Total {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let (finite, infinity) = (
            Interval::Finite(self.finite).give(call)?,
            self.infinity.map_or(0, Infinity::timestamp),
        );
        [&finite.bytes()?[..], &self.count.to_le_bytes(), &infinity.to_le_bytes()]
            .concat()
            .give(call)
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "interval_avg_accum" (state: Option<Total>, value: Option<Interval>) => Total::merged(state, value.map(Total::of));
        "interval_avg_combine" (a: Option<Total>, b: Option<Total>) => Total::merged(a, b);
        "interval_sum" (state: Option<Total>) => state.map(Total::sum);
        "interval_accum" (state: Array, value: Interval) => Total::of(value).added_to_array(call, state);
        "interval_combine" (a: Array, b: Array) => Total::from_array(call, &b)?.added_to_array(call, a);
        "interval_avg" (state: Option<&Datum>) => match state {
            None => None,
            Some(state) if call.version() >= Version::V17 => Total::read(call, state)?.mean()?,
            Some(state) => Total::from_array(call, &Array::read(call, state)?)?.mean()?,
        };
    }
}
