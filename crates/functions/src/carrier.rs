//! Datums in Arrow arrays. Dates and times keep PostgreSQL's own numbers.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::*;
use bytes::Bytes;
use pgsluice_base::{Error, Result};
use pgsluice_datum::{Datum, Repr, Ty, error};
use pgsluice_format::type_oid;
use pgsluice_values::Type;
use pgsluice_values::stored::Numeric;

/// In a decimal.
pub(crate) const NAN: i128 = i128::MAX;
pub(crate) const MAX_DIGITS: u32 = DECIMAL128_MAX_PRECISION as u32;
const STORED_NAN: [u8; 2] = [0, 0xC0];

pub fn carrier(ty: &Ty, modifier: i32) -> DataType {
    match ty.repr {
        Repr::Bool => DataType::Boolean,
        Repr::U8 => DataType::UInt8,
        Repr::I16 => DataType::Int16,
        Repr::I32 => DataType::Int32,
        Repr::U32 => DataType::UInt32,
        Repr::I64 => DataType::Int64,
        Repr::U64 => DataType::UInt64,
        Repr::F32 => DataType::Float32,
        Repr::F64 => DataType::Float64,
        Repr::Text | Repr::Name => DataType::Utf8,
        Repr::Bytes => {
            match Type::numeric_modifier(modifier).filter(|_| ty.is(type_oid::NUMERIC)) {
                Some((digits @ ..=38, scale @ 0..)) if scale as u16 <= digits => {
                    DataType::Decimal128(digits as u8, scale as i8)
                }
                _ => DataType::Binary,
            }
        }
    }
}

/// None unless it shows just so many places, and fits.
pub(crate) fn decimal(value: &Datum, scale: u8) -> Option<i128> {
    match Numeric::parse(value.bytes().ok()?).ok()? {
        Numeric::Finite(number) if number.scale == u16::from(scale) => {
            number.scaled(number.scale).filter(|it| *it != NAN)
        }
        Numeric::NaN => Some(NAN),
        _ => None,
    }
}

pub(crate) fn numeric(digits: i128, scale: u8) -> Datum {
    if digits == NAN {
        Datum::Bytes(Bytes::from_static(&STORED_NAN))
    } else {
        Datum::from_decimal(digits, scale)
    }
}

struct Owner(Buffer);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Takes single values out of an array. Strings are not copied.
pub struct Reader {
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    Constant(Datum),
    Bool(arrow::buffer::BooleanBuffer),
    U8(ScalarBuffer<u8>),
    I16(ScalarBuffer<i16>),
    I32(ScalarBuffer<i32>),
    U32(ScalarBuffer<u32>),
    I64(ScalarBuffer<i64>),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, u8),
    Strings(OffsetBuffer<i32>, Bytes),
}

impl Reader {
    pub fn new(array: &dyn Array) -> Self {
        fn numbers<T: ArrowPrimitiveType>(array: &dyn Array) -> ScalarBuffer<T::Native> {
            array.as_primitive::<T>().values().clone()
        }
        let strings = |offsets: &OffsetBuffer<i32>, bytes: &Buffer| {
            Values::Strings(offsets.clone(), Bytes::from_owner(Owner(bytes.clone())))
        };
        let values = match array.data_type() {
            DataType::Boolean => Values::Bool(array.as_boolean().values().clone()),
            DataType::UInt8 => Values::U8(numbers::<UInt8Type>(array)),
            DataType::Int16 => Values::I16(numbers::<Int16Type>(array)),
            DataType::Int32 => Values::I32(numbers::<Int32Type>(array)),
            DataType::UInt32 => Values::U32(numbers::<UInt32Type>(array)),
            DataType::Int64 => Values::I64(numbers::<Int64Type>(array)),
            DataType::UInt64 => Values::I64(numbers::<UInt64Type>(array).into_inner().into()),
            DataType::Float32 => Values::F32(numbers::<Float32Type>(array)),
            DataType::Float64 => Values::F64(numbers::<Float64Type>(array)),
            DataType::Decimal128(_, scale) => {
                Values::Decimal(numbers::<Decimal128Type>(array), *scale as u8)
            }
            DataType::Utf8 => {
                strings(array.as_string().offsets(), array.as_string::<i32>().values())
            }
            DataType::Binary => {
                strings(array.as_binary().offsets(), array.as_binary::<i32>().values())
            }
            DataType::Null => Values::Constant(Datum::Null),
            other => unreachable!("{other} is no carrier"),
        };
        Self { nulls: array.nulls().cloned(), values }
    }

    pub(crate) fn constant(value: Datum) -> Self {
        Self { nulls: None, values: Values::Constant(value) }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Datum {
        match &self.values {
            _ if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => Datum::Null,
            Values::Constant(value) => value.clone(),
            Values::Bool(bits) => Datum::Bool(bits.value(row)),
            Values::U8(numbers) => Datum::Int(numbers[row].into()),
            Values::I16(numbers) => Datum::Int(numbers[row].into()),
            Values::I32(numbers) => Datum::Int(numbers[row].into()),
            Values::U32(numbers) => Datum::Int(numbers[row].into()),
            Values::I64(numbers) => Datum::Int(numbers[row]),
            Values::F32(numbers) => Datum::Float(numbers[row].into()),
            Values::F64(numbers) => Datum::Float(numbers[row]),
            Values::Decimal(numbers, scale) => numeric(numbers[row], *scale),
            Values::Strings(offsets, bytes) => {
                Datum::Bytes(bytes.slice(offsets[row] as usize..offsets[row + 1] as usize))
            }
        }
    }
}

pub fn rows_of(columns: &[ArrayRef], count: usize) -> impl Iterator<Item = Vec<Datum>> + use<> {
    let readers: Vec<_> = columns.iter().map(|column| Reader::new(column)).collect();
    (0..count).map(move |row| readers.iter().map(|reader| reader.get(row)).collect())
}

pub fn array_of(
    carrier: &DataType,
    values: impl Iterator<Item = Result<Datum>>,
) -> Result<ArrayRef> {
    fn numbers<T: ArrowPrimitiveType>(
        carrier: &DataType,
        values: impl Iterator<Item = Result<Datum>>,
        convert: impl Fn(&Datum) -> Result<T::Native>,
    ) -> Result<ArrayRef> {
        let mut builder = PrimitiveBuilder::<T>::with_capacity(values.size_hint().0)
            .with_data_type(carrier.clone());
        for value in values {
            let value = value?;
            builder.append_option((!value.is_null()).then(|| convert(&value)).transpose()?);
        }
        Ok(Arc::new(builder.finish()))
    }
    // One loop for each carrier is enough, whoever calls.
    let values: &mut dyn Iterator<Item = Result<Datum>> = &mut { values };
    match carrier {
        DataType::Boolean => {
            let truths = values
                .map(|value| value.and_then(|it| (!it.is_null()).then(|| it.bool()).transpose()));
            Ok(Arc::new(BooleanArray::from(truths.collect::<Result<Vec<_>>>()?)))
        }
        DataType::UInt8 => numbers::<UInt8Type>(carrier, values, |it| Ok(it.int()? as u8)),
        DataType::Int16 => numbers::<Int16Type>(carrier, values, |it| Ok(it.int()? as i16)),
        DataType::Int32 => numbers::<Int32Type>(carrier, values, |it| Ok(it.int()? as i32)),
        DataType::UInt32 => numbers::<UInt32Type>(carrier, values, |it| Ok(it.int()? as u32)),
        DataType::Int64 => numbers::<Int64Type>(carrier, values, Datum::int),
        DataType::UInt64 => numbers::<UInt64Type>(carrier, values, |it| Ok(it.int()? as u64)),
        DataType::Float32 => numbers::<Float32Type>(carrier, values, |it| Ok(it.float()? as f32)),
        DataType::Float64 => numbers::<Float64Type>(carrier, values, Datum::float),
        DataType::Decimal128(_, scale) => numbers::<Decimal128Type>(carrier, values, |it| {
            decimal(it, *scale as u8)
                .ok_or_else(|| Error::damaged("a numeric does not have its column's scale"))
        }),
        _ => {
            let mut strings = Strings::default();
            for value in values {
                let value = value?;
                strings.push(value.is_null(), |out| {
                    value.bytes().map(|bytes| out.extend_from_slice(bytes))
                })?;
            }
            strings.finish(carrier)
        }
    }
}

/// Builds text or bytes in place.
pub struct Strings {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Default for Strings {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0], nulls: NullBufferBuilder::new(0) }
    }
}

impl Strings {
    #[inline]
    pub fn push(
        &mut self,
        is_null: bool,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        if !is_null {
            write(&mut self.bytes)?;
        }
        self.nulls.append(!is_null);
        let too_long =
            |_| error!("54000", "the values of one column in a batch of rows are larger than 2 GB");
        self.offsets.push(self.bytes.len().try_into().map_err(too_long)?);
        Ok(())
    }

    pub fn finish(mut self, carrier: &DataType) -> Result<ArrayRef> {
        let array = BinaryArray::new(
            OffsetBuffer::new(self.offsets.into()),
            Buffer::from_vec(self.bytes),
            self.nulls.finish(),
        );
        if *carrier != DataType::Utf8 {
            return Ok(Arc::new(array));
        }
        Ok(Arc::new(
            StringArray::try_from_binary(array)
                .map_err(|_| error!("22021", "invalid byte sequence for encoding \"UTF8\""))?,
        ))
    }
}

/// The same values in another of their type's carriers.
pub fn converted(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match (array.data_type(), to) {
        (from, to) if from == to => Ok(array.clone()),
        (DataType::Decimal128(_, from), DataType::Decimal128(_, scale)) if from == scale => {
            Ok(Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone())))
        }
        (DataType::Decimal128(_, scale), DataType::Binary) => {
            let mut strings = Strings::default();
            for digits in array.as_primitive::<Decimal128Type>() {
                strings.push(digits.is_none(), |out| {
                    match digits.unwrap_or_default() {
                        NAN => out.extend(STORED_NAN),
                        digits => Datum::write_decimal(digits, *scale as u8, out),
                    }
                    Ok(())
                })?;
            }
            strings.finish(to)
        }
        _ => {
            let reader = Reader::new(array);
            array_of(to, (0..array.len()).map(|row| Ok(reader.get(row))))
        }
    }
}
