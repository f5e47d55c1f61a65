//! Many values at once, with a loop of its own for each of the common types.

use arrow::datatypes::ArrowNativeType;

use super::{ColumnBuilder, Shape, leaf};
use crate::stored::scalar;
use crate::{Result, Type, ValueError};

/// The error comes with the number of the value at fault.
type Outcome = std::result::Result<(), (usize, ValueError)>;

impl ColumnBuilder {
    /// The same as pushing each.
    #[inline]
    pub fn extend<'a>(
        &mut self,
        values: impl ExactSizeIterator<Item = Option<&'a [u8]>> + Clone,
    ) -> Outcome {
        let is_done = match self.shape {
            Shape::Same2 => self.extend_fixed(values.clone(), |bytes| Ok(scalar::<u16>(bytes)?)),
            Shape::Same4 => self.extend_fixed(values.clone(), |bytes| Ok(scalar::<u32>(bytes)?)),
            Shape::Same8 => self.extend_fixed(values.clone(), |bytes| Ok(scalar::<u64>(bytes)?)),
            Shape::Uuid => {
                self.extend_fixed(values.clone(), |bytes| Ok(i128::from_ne_bytes(scalar(bytes)?)))
            }
            Shape::Date => self.extend_fixed(values.clone(), leaf::date),
            Shape::AnyDate => self.extend_fixed(values.clone(), leaf::any_date),
            Shape::Timestamp => self.extend_fixed(values.clone(), leaf::timestamp),
            Shape::AnyTimestamp => self.extend_fixed(values.clone(), leaf::any_timestamp),
            Shape::Decimal { scale, limit } => {
                self.extend_fixed(values.clone(), |bytes| leaf::decimal(bytes, scale, limit))
            }
            Shape::AnyDecimal { scale } => {
                self.extend_fixed(values.clone(), |bytes| leaf::decimal_or_nan(bytes, scale))
            }
            Shape::Text if matches!(self.ty, Type::Text | Type::PaddedText) => {
                self.extend_text(values.clone())
            }
            _ => false,
        };
        if is_done { Ok(()) } else { self.push_all(values) }
    }

    #[inline(never)]
    fn push_all<'a>(&mut self, values: impl Iterator<Item = Option<&'a [u8]>>) -> Outcome {
        values.enumerate().try_for_each(|(at, value)| self.push(value).map_err(|error| (at, error)))
    }

    /// Returns false, and has added nothing, if a value is at fault.
    #[inline(never)]
    fn extend_fixed<'a, T: ArrowNativeType>(
        &mut self,
        values: impl ExactSizeIterator<Item = Option<&'a [u8]>> + Clone,
        convert: impl Fn(&[u8]) -> Result<T>,
    ) -> bool {
        let before = self.fixed.len();
        self.fixed.extend_zeros(values.len() * size_of::<T>());
        let numbers = &mut self.fixed.typed_data_mut::<T>()[before / size_of::<T>()..];
        let mut has_nulls = false;
        for (value, place) in values.clone().zip(numbers) {
            match value.map(&convert) {
                None => has_nulls = true,
                Some(Ok(number)) => *place = number,
                Some(Err(_)) => {
                    self.fixed.truncate(before);
                    return false;
                }
            }
        }
        self.extend_nulls(values, has_nulls);
        true
    }

    /// Returns false, and has added nothing, if a value is at fault or has to be converted.
    #[inline(never)]
    fn extend_text<'a>(
        &mut self,
        values: impl ExactSizeIterator<Item = Option<&'a [u8]>> + Clone,
    ) -> bool {
        let (bytes_before, offsets_before) = (self.bytes.len(), self.offsets.len());
        let mut has_nulls = false;
        self.offsets.extend(values.clone().map(|value| {
            has_nulls |= value.is_none();
            self.bytes.extend_from_slice(value.unwrap_or_default());
            self.bytes.len() as i32
        }));
        let is_ready = self.bytes[bytes_before..].is_ascii()
            || self.encoding.is_passed_on()
                && values.clone().flatten().all(|text| str::from_utf8(text).is_ok());
        if !is_ready || i32::try_from(self.bytes.len()).is_err() {
            self.bytes.truncate(bytes_before);
            self.offsets.truncate(offsets_before);
            return false;
        }
        self.extend_nulls(values, has_nulls);
        true
    }

    #[inline]
    fn extend_nulls<'a>(
        &mut self,
        values: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        has_nulls: bool,
    ) {
        if has_nulls {
            self.validity.extend(values.map(|value| value.is_some()));
        } else {
            self.validity.resize(self.validity.len() + values.len(), true);
        }
    }
}
