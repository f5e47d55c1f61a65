//! Between datums and the Rust types in which kernels are written.

use bytes::Bytes;
use pgsluice_base::Result;
use pgsluice_format::Oid;

use crate::{Array, Call, Datum, Multirange, Range, Record, check_size};

pub trait Argument<'a>: Sized {
    /// It is not null.
    fn read(call: &Call<'_>, datum: &'a Datum) -> Result<Self>;

    /// Takes the next of a call's arguments.
    fn take(call: &Call<'_>, rest: &mut &'a [Datum]) -> Result<Self> {
        static NULL: Datum = Datum::Null;
        Self::read(call, rest.split_off_first().unwrap_or(&NULL))
    }
}

pub trait Returned {
    fn give(self, call: &Call<'_>) -> Result<Datum>;
}

macro_rules! conversions {
    ($($ty:ty: |$call:pat_param, $datum:ident| $read:expr, |$value:ident| $give:expr;)*) => {$(
        impl<'a> Argument<'a> for $ty {
            #[inline]
            fn read($call: &Call<'_>, $datum: &'a Datum) -> Result<Self> {
                $read
            }
        }

        impl<'a> Returned for $ty {
            #[inline]
            fn give(self, _: &Call<'_>) -> Result<Datum> {
                let $value = self;
                $give
            }
        }
    )*};
}

conversions! {
    bool: |_, datum| datum.bool(), |value| Ok(Datum::Bool(value));
    u8: |_, datum| Ok(datum.int()? as u8), |value| Ok(Datum::Int(value.into()));
    i16: |_, datum| Ok(datum.int()? as i16), |value| Ok(Datum::Int(value.into()));
    i32: |_, datum| Ok(datum.int()? as i32), |value| Ok(Datum::Int(value.into()));
    u32: |_, datum| Ok(datum.int()? as u32), |value| Ok(Datum::Int(value.into()));
    i64: |_, datum| datum.int(), |value| Ok(Datum::Int(value));
    u64: |_, datum| Ok(datum.int()? as u64), |value| Ok(Datum::Int(value as i64));
    Oid: |_, datum| Ok(Oid(datum.int()? as u32)), |value| Ok(Datum::Int(value.0.into()));
    f32: |_, datum| Ok(datum.float()? as f32), |value| Ok(Datum::Float(value.into()));
    f64: |_, datum| datum.float(), |value| Ok(Datum::Float(value));
    &'a str: |_, datum| datum.str(), |value| Ok(Datum::text(value));
    String: |_, datum| datum.str().map(Into::into), |value| check_size(value.len()).map(|()| Datum::text(value));
    &'a [u8]: |_, datum| Ok(datum.bytes()?), |value| Ok(Datum::Bytes(Bytes::copy_from_slice(value)));
    Vec<u8>: |_, datum| Ok(datum.bytes()?.to_vec()), |value| check_size(value.len()).map(|()| Datum::Bytes(value.into()));
    Datum: |_, datum| Ok(datum.clone()), |value| Ok(value);
    &'a Datum: |_, datum| Ok(datum), |value| Ok(value.clone());
    Array: |call, datum| Array::read(call, datum), |value| value.to_datum();
    Record: |call, datum| Record::read(call, datum), |value| value.to_datum();
    Range: |call, datum| Range::read(call, datum), |value| value.to_datum();
    Multirange: |call, datum| Multirange::read(call, datum), |value| value.to_datum();
}

/// None for a null, and for an argument that this overload lacks.
impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    fn read(call: &Call<'_>, datum: &'a Datum) -> Result<Self> {
        (!datum.is_null()).then(|| T::read(call, datum)).transpose()
    }
}

/// All the arguments that are left.
impl<'a> Argument<'a> for &'a [Datum] {
    fn read(_: &Call<'_>, datum: &'a Datum) -> Result<Self> {
        Ok(std::slice::from_ref(datum))
    }

    fn take(_: &Call<'_>, rest: &mut &'a [Datum]) -> Result<Self> {
        Ok(std::mem::take(rest))
    }
}

impl<T: Returned> Returned for Option<T> {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        self.map_or(Ok(Datum::Null), |value| value.give(call))
    }
}

impl<T: Returned> Returned for Result<T> {
    #[inline]
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        self?.give(call)
    }
}
