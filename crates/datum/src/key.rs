//! Keys: bytes that compare as values do in their type's default operator class.

use std::cmp::Ordering;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::OperatorClass;
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_format::{Oid, read_at, type_oid};
use pgsluice_values::key::without_padding;
use pgsluice_values::stored::{MICROS_PER_DAY, MICROS_PER_SECOND, Numeric};

use crate::{Array, Bound, Datum, Env, Multirange, Range, Record, Repr, Shape, Ty, error};

const SIGN: u64 = 1 << 63;

/// A key for equality alone is cheaper for text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Equality,
    Order,
}

pub(crate) fn no_collation() -> Error {
    error!("42P22", "could not determine which collation to use for string comparison")
        .with_hint("Use the COLLATE clause to set the collation explicitly.")
}

/// Appends a key so that more may follow it, and the order stays.
pub fn append_delimited(key: &[u8], out: &mut Vec<u8>) {
    for piece in key.split_inclusive(|byte| *byte == 0) {
        out.extend_from_slice(piece);
        out.extend((piece.last() == Some(&0)).then_some(1));
    }
    out.extend([0, 0]);
}

fn signed(number: i64) -> [u8; 8] {
    (number as u64 ^ SIGN).to_be_bytes()
}

/// NaN lies above all else, and the two zeros are one.
fn float(number: f64) -> [u8; 8] {
    let bits = if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }.to_be_bytes()
}

fn numeric(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    match Numeric::parse(bytes).map_err(Error::damaged)? {
        Numeric::NegativeInfinity => out.push(0),
        Numeric::Infinity => out.push(4),
        Numeric::NaN => out.push(5),
        Numeric::Finite(number) => {
            let weights = (number.weight + 1 - bytes.len() as i32 / 2..=number.weight).rev();
            let Some(last) = weights.clone().rfind(|weight| number.digit(*weight) != 0) else {
                out.push(2);
                return Ok(());
            };
            let flip = if number.is_negative { u16::MAX } else { 0 };
            let digits =
                weights.take_while(|weight| *weight >= last).map(|weight| number.digit(weight) + 1);
            let words = [number.weight as u16 ^ 0x8000].into_iter().chain(digits).chain([0]);
            out.push(if number.is_negative { 1 } else { 3 });
            out.extend(words.flat_map(|word| (word ^ flip).to_be_bytes()));
        }
    }
    Ok(())
}

impl Env {
    /// Neither is null. The collation is zero where none applies.
    pub fn compare(
        &self,
        ty: &Ty,
        collation: Oid,
        purpose: Purpose,
        a: &Datum,
        b: &Datum,
    ) -> Result<Ordering> {
        match (a, b) {
            (Datum::Int(a), Datum::Int(b))
                if matches!(ty.repr, Repr::I16 | Repr::I32 | Repr::I64)
                    && ty.base().oid < FIRST_USER_OID =>
            {
                Ok(a.cmp(b))
            }
            (Datum::Float(a), Datum::Float(b)) => Ok(float(*a).cmp(&float(*b))),
            (Datum::Bytes(a), Datum::Bytes(b)) if ty.is(type_oid::NUMERIC) => Ok(Numeric::parse(a)
                .map_err(Error::damaged)?
                .cmp(&Numeric::parse(b).map_err(Error::damaged)?)),
            (Datum::Bytes(x), Datum::Bytes(y)) if ty.is_plain_text() => {
                match self.is_own_key(collation, purpose)? {
                    true => Ok(x.cmp(y)),
                    false => self.collation(collation)?.compare(self, a.str()?, b.str()?),
                }
            }
            _ => {
                Ok(self.key(ty, collation, purpose, a)?.cmp(&self.key(ty, collation, purpose, b)?))
            }
        }
    }

    /// Whether a text under this collation is its own key.
    pub fn is_own_key(&self, collation: Oid, purpose: Purpose) -> Result<bool> {
        match (collation, purpose) {
            (Oid(0), _) if !self.version().has_collated_names() => Ok(true),
            (Oid(0), _) => Err(no_collation()),
            (DEFAULT_COLLATION, Purpose::Equality) => Ok(true),
            (_, Purpose::Equality) => Ok(self.collation(collation)?.is_deterministic()),
            (_, Purpose::Order) => Ok(self.collation(collation)?.is_bytewise(self)),
        }
    }

    pub fn key(&self, ty: &Ty, collation: Oid, purpose: Purpose, value: &Datum) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        self.write_key(ty, collation, purpose, value, &mut key).map(|()| key)
    }

    /// Appends the key of a value that is not null. Nothing may follow it: see [`Self::write_member_key`].
    pub fn write_key(
        &self,
        ty: &Ty,
        collation: Oid,
        purpose: Purpose,
        value: &Datum,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let ty = ty.base();
        match &ty.shape {
            Shape::Enum(labels) => {
                let oid = Oid(value.int()? as u32);
                let rank = labels.iter().position(|(known, _)| *known == oid);
                out.extend(signed(
                    rank.ok_or_else(|| Error::damaged("an enum's value is invalid"))? as i64,
                ));
            }
            Shape::Array(_) => {
                let array = Array::read(self, value)?;
                // An `oidvector` goes by its length first.
                out.extend(
                    ty.is(type_oid::OIDVECTOR)
                        .then(|| signed(array.items.len() as i64))
                        .into_iter()
                        .flatten(),
                );
                for item in &array.items {
                    self.write_member_key(&array.element, collation, purpose, item, out)?;
                }
                out.extend([0, array.dimensions.len() as u8]);
                out.extend(array.dimensions.iter().flat_map(|it| signed(it.len.into())));
                out.extend(array.dimensions.iter().flat_map(|it| signed(it.lower.into())));
            }
            Shape::Composite(_) | Shape::Record => pgsluice_tree::with_stack(|| {
                let record = Record::read(self, value)?;
                record.fields().try_for_each(|(field, value)| {
                    self.write_member_key(&field.ty, field.collation, purpose, value, out)
                })
            })?,
            Shape::Range { .. } => {
                self.write_range_key(&Range::read(self, value)?, purpose, out)?
            }
            Shape::Multirange(_) => {
                let ranges = Multirange::read(self, value)?.ranges;
                ranges.iter().try_for_each(|range| self.write_range_key(range, purpose, out))?;
            }
            _ => self.write_base_key(ty, collation, purpose, value, out)?,
        }
        Ok(())
    }

    /// Appends a key that others may follow. A null is equal to a null, and above all else.
    pub fn write_member_key(
        &self,
        ty: &Ty,
        collation: Oid,
        purpose: Purpose,
        value: &Datum,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.push(if value.is_null() { 2 } else { 1 });
        match value {
            Datum::Null => {}
            Datum::Bytes(_) => append_delimited(&self.key(ty, collation, purpose, value)?, out),
            _ => self.write_key(ty, collation, purpose, value, out)?,
        }
        Ok(())
    }

    fn write_range_key(&self, range: &Range, purpose: Purpose, out: &mut Vec<u8>) -> Result<()> {
        let (subtype, collation) = Range::subtype(&range.ty)?;
        if let Shape::Range { row, .. } = &range.ty.shape
            && !self.definitions.records::<OperatorClass>()?.get(row.rngsubopc)?.opcdefault
        {
            return Err(error!(
                "0A000",
                "the order of type {} is not supported, as a user defined it", range.ty
            ));
        }
        out.push(if range.is_empty { 0 } else { 1 });
        for (Bound { value, is_inclusive }, is_upper) in
            [(&range.lower, false), (&range.upper, true)]
        {
            match value {
                Datum::Null if !is_upper => out.push(0),
                _ => self.write_member_key(subtype, collation, purpose, value, out)?,
            }
            out.push(u8::from(*is_inclusive == is_upper));
        }
        Ok(())
    }

    fn write_base_key(
        &self,
        ty: &Ty,
        collation: Oid,
        purpose: Purpose,
        value: &Datum,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        use type_oid::*;
        let word = |at: usize| read_at::<i32>(value.bytes()?, at, "a time").map_err(Error::damaged);
        let micros = || read_at::<i64>(value.bytes()?, 0, "a time").map_err(Error::damaged);
        let is_known = ty.oid < FIRST_USER_OID;
        match (value, ty.oid.0) {
            (Datum::Bool(truth), _) => out.push(u8::from(*truth)),
            (Datum::Int(number), _) if is_known && ty.repr == Repr::U64 => {
                out.extend(number.to_be_bytes())
            }
            (Datum::Int(number), _) if is_known => out.extend(signed(*number)),
            (Datum::Float(number), _) => out.extend(float(*number)),
            (Datum::Bytes(bytes), oid) if oid == BPCHAR || ty.is_plain_text() => {
                let len = if oid == BPCHAR { without_padding(bytes).len() } else { bytes.len() };
                // A literal of no type has no collation.
                match [UNKNOWN, CSTRING].contains(&oid) || self.is_own_key(collation, purpose)? {
                    true => out.extend_from_slice(&bytes[..len]),
                    false => {
                        self.collation(collation)?.write_key(self, &value.str()?[..len], out)?
                    }
                }
            }
            (Datum::Bytes(bytes), NUMERIC) => numeric(bytes, out)?,
            (Datum::Bytes(bytes), BYTEA | UUID | MACADDR | MACADDR8) => {
                out.extend_from_slice(bytes)
            }
            (Datum::Bytes(bytes), TID) => {
                out.extend(bytes.as_chunks().0.iter().flat_map(|&[low, high]| [high, low]))
            }
            (_, INTERVAL) => {
                let days = i128::from(word(8)?) + 30 * i128::from(word(12)?);
                let span = i128::from(micros()?) + days * i128::from(MICROS_PER_DAY);
                out.extend((span as u128 ^ 1 << 127).to_be_bytes());
            }
            (_, TIMETZ) => {
                let west = i64::from(word(8)?);
                out.extend(
                    [micros()?.saturating_add(west * MICROS_PER_SECOND), west]
                        .into_iter()
                        .flat_map(signed),
                );
            }
            _ => {
                let kernel = format!("key:{}", ty.typname);
                if self.kernels.get(&kernel).is_none()
                    || !is_known && self.definitions.catalog.extension_type(ty.oid)?.is_none()
                {
                    return Err(error!("0A000", "comparing values of type {ty} is not supported"));
                }
                let site = self.site(vec![ty.clone()], ty.clone(), collation)?;
                let arguments = [value.clone(), Datum::Bool(purpose == Purpose::Order)];
                out.extend_from_slice(
                    crate::Call { env: self, site: &site }.run(&kernel, &arguments)?.bytes()?,
                );
            }
        }
        Ok(())
    }
}
