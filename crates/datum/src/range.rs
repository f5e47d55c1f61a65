//! Ranges and multiranges, taken apart and put together as they are. Nothing is made canonical here.

use bytes::Bytes;
use pgsluice_base::{Error, Result};
use pgsluice_format::{Oid, read_at};
use pgsluice_values::stored;

use crate::array::without_header;
use crate::{Datum, Env, Shape, Ty};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bound {
    /// Null where there is no end, or the range is empty.
    pub value: Datum,
    pub is_inclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Range {
    /// The range type itself.
    pub ty: Ty,
    pub is_empty: bool,
    pub lower: Bound,
    pub upper: Bound,
}

#[derive(Clone, Debug)]
pub struct Multirange {
    /// The multirange type itself.
    pub ty: Ty,
    pub ranges: Vec<Range>,
}

fn type_in(env: &Env, bytes: &[u8]) -> Result<Ty> {
    env.definitions.ty(read_at::<Oid>(bytes, 0, "a range").map_err(Error::damaged)?)
}

impl Range {
    /// Of a range or a multirange type, with the collation of its bounds.
    pub fn subtype(ty: &Ty) -> Result<(&Ty, Oid)> {
        match &ty.base().shape {
            Shape::Range { subtype, collation, .. } => Ok((subtype, *collation)),
            Shape::Multirange(range) => Self::subtype(range),
            _ => Err(Error::damaged("a range is of no range type")),
        }
    }

    pub fn read(env: &Env, datum: &Datum) -> Result<Self> {
        let bytes = datum.bytes()?;
        let ty = type_in(env, bytes)?;
        let range = stored::Range::parse(bytes, Self::subtype(&ty)?.0.storage);
        Self::of_stored(&ty, bytes, range.map_err(Error::damaged)?)
    }

    fn of_stored(ty: &Ty, whole: &Bytes, range: stored::Range<'_>) -> Result<Self> {
        let bound = |bound: stored::Bound<'_>| {
            let value = bound.value.map(|it| Datum::from_part(Self::subtype(ty)?.0, whole, &it));
            Ok::<_, Error>(Bound {
                value: value.transpose()?.unwrap_or_default(),
                is_inclusive: bound.is_inclusive,
            })
        };
        Ok(Self {
            ty: ty.clone(),
            is_empty: range.is_empty,
            lower: bound(range.lower)?,
            upper: bound(range.upper)?,
        })
    }

    /// `RANGE_EMPTY` and the rest in `rangetypes.h`.
    pub fn flags(&self) -> u8 {
        let (lower, upper) = (&self.lower, &self.upper);
        let bits =
            [lower.is_inclusive, upper.is_inclusive, lower.value.is_null(), upper.value.is_null()];
        if self.is_empty {
            1
        } else {
            bits.iter().rfold(0, |all, bit| all << 1 | u8::from(*bit)) << 1
        }
    }

    fn append_bounds(&self, out: &mut Vec<u8>) -> Result<()> {
        let (subtype, _) = Self::subtype(&self.ty)?;
        let values = [&self.lower.value, &self.upper.value].into_iter();
        values
            .filter(|it| !self.is_empty && !it.is_null())
            .try_for_each(|it| it.append_to(subtype.repr, subtype.storage, out))
    }

    pub fn to_datum(&self) -> Result<Datum> {
        let mut out = [0, self.ty.oid.0].map(u32::to_le_bytes).concat();
        self.append_bounds(&mut out)?;
        out.push(self.flags());
        Ok(without_header(out))
    }
}

impl Multirange {
    pub fn read(env: &Env, datum: &Datum) -> Result<Self> {
        let bytes = datum.bytes()?;
        let ty = type_in(env, bytes)?;
        let Shape::Multirange(range_type) = &ty.shape else {
            return Err(Error::damaged("a multirange is of no multirange type"));
        };
        let ranges =
            stored::multirange(bytes, Range::subtype(&ty)?.0.storage).map_err(Error::damaged)?;
        let ranges =
            ranges.map(|it| Range::of_stored(range_type, bytes, it.map_err(Error::damaged)?));
        Ok(Self { ranges: ranges.collect::<Result<_>>()?, ty })
    }

    pub fn to_datum(&self) -> Result<Datum> {
        let (storage, count) = (Range::subtype(&self.ty)?.0.storage, self.ranges.len());
        let mut out = [0, self.ty.oid.0, count as u32].map(u32::to_le_bytes).concat();
        // The offsets serve only a server's binary search, and these bytes reach no server.
        out.resize(out.len() + 4 * count.saturating_sub(1), 0);
        out.extend(self.ranges.iter().map(Range::flags));
        for range in &self.ranges {
            out.resize(storage.align(out.len()), 0);
            range.append_bounds(&mut out)?;
        }
        Ok(without_header(out))
    }
}
