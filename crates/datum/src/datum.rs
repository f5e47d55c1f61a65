//! One value, and the ways between it and its stored bytes.

use bytes::Bytes;
use pgsluice_base::{Error, Result};
use pgsluice_format::tuple::{Length, Storage};
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_tree::Const;
use pgsluice_values::stored::{self, scalar};

use crate::{Repr, SqlType, error};

pub const MAX_VALUE_BYTES: usize = (1 << 30) - 1 - HEADER_BYTES;
const NAME_BYTES: usize = 64;

/// To be asked before a result of this size is allocated.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE_BYTES {
        return Err(error!("54000", "a value of {bytes} bytes is larger than the limit of 1 GB"));
    }
    Ok(())
}

/// `==` and `Hash` tell whether two are the very same. SQL's equality is that of their keys.
#[derive(Clone, Debug, Default)]
pub enum Datum {
    #[default]
    Null,
    Bool(bool),
    /// Whatever else is passed by value, as it is stored: a date counts days from 2000, an enum is its
    /// OID. OIDs and `"char"` have no sign.
    Int(i64),
    /// A `float4` is widened.
    Float(f64),
    /// A `name` or a `cstring` has no zeros at its end.
    Bytes(Bytes),
}

impl Datum {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Bytes(text.into().into())
    }

    pub fn int(&self) -> Result<i64> {
        if let Self::Int(number) = self { Ok(*number) } else { Err(self.mistaken("an integer")) }
    }

    pub fn float(&self) -> Result<f64> {
        if let Self::Float(number) = self { Ok(*number) } else { Err(self.mistaken("a float")) }
    }

    pub fn bool(&self) -> Result<bool> {
        if let Self::Bool(truth) = self { Ok(*truth) } else { Err(self.mistaken("a boolean")) }
    }

    pub fn bytes(&self) -> Result<&Bytes> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(self.mistaken("a string")) }
    }

    pub fn str(&self) -> Result<&str> {
        str::from_utf8(self.bytes()?)
            .map_err(|_| error!("22021", "invalid byte sequence for encoding \"UTF8\""))
    }

    #[cold]
    fn mistaken(&self, wanted: &str) -> Error {
        match self {
            Self::Null => error!("22004", "null value not allowed"),
            _ => error!("XX000", "internal error: a value is not {wanted}"),
        }
    }

    /// For a value that is kept, and must not keep the whole batch that it came in.
    pub fn detached(&self) -> Self {
        if let Self::Bytes(bytes) = self {
            Self::Bytes(Bytes::copy_from_slice(bytes))
        } else {
            self.clone()
        }
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Bytes(bytes) = self { bytes.len() } else { 0 }
    }

    /// Its text must be in UTF-8 already.
    pub fn from_stored(ty: &SqlType, bytes: &[u8]) -> Result<Self> {
        Self::read(ty.repr, bytes, Bytes::copy_from_slice)
    }

    /// Without a copy, if `bytes` lie within `whole`.
    pub(crate) fn from_part(ty: &SqlType, whole: &Bytes, bytes: &[u8]) -> Result<Self> {
        let lies_within = whole.as_ptr_range().contains(&bytes.as_ptr());
        Self::read(ty.repr, bytes, |part| {
            if lies_within { whole.slice_ref(part) } else { Bytes::copy_from_slice(part) }
        })
    }

    fn read(repr: Repr, bytes: &[u8], keep: impl Fn(&[u8]) -> Bytes) -> Result<Self> {
        let value = match repr {
            Repr::Bool => scalar(bytes).map(Self::Bool),
            Repr::U8 => scalar::<u8>(bytes).map(|it| Self::Int(it.into())),
            Repr::I16 => scalar::<i16>(bytes).map(|it| Self::Int(it.into())),
            Repr::I32 => scalar::<i32>(bytes).map(|it| Self::Int(it.into())),
            Repr::U32 => scalar::<u32>(bytes).map(|it| Self::Int(it.into())),
            Repr::I64 | Repr::U64 => scalar(bytes).map(Self::Int),
            Repr::F32 => scalar::<f32>(bytes).map(|it| Self::Float(it.into())),
            Repr::F64 => scalar(bytes).map(Self::Float),
            Repr::Name => Ok(Self::Bytes(keep(stored::name(bytes)))),
            Repr::Text | Repr::Bytes => Ok(Self::Bytes(keep(bytes))),
        };
        value.map_err(Error::damaged)
    }

    /// Lends its stored bytes, without a header. A null has none.
    pub fn with_stored<T>(&self, repr: Repr, work: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Self::Null => work(&[]),
            Self::Bool(truth) => work(&[u8::from(*truth)]),
            Self::Int(number) => work(&number.to_le_bytes()[..repr.width().unwrap_or(8)]),
            Self::Float(number) if repr == Repr::F32 => work(&(*number as f32).to_le_bytes()),
            Self::Float(number) => work(&number.to_le_bytes()),
            Self::Bytes(bytes) if repr == Repr::Name => {
                let (mut name, len) = ([0; NAME_BYTES], bytes.len().min(NAME_BYTES - 1));
                name[..len].copy_from_slice(&bytes[..len]);
                work(&name)
            }
            Self::Bytes(bytes) => work(bytes),
        }
    }

    /// As a member of an array, a row or a range: aligned from the start of `out`, and with its header.
    pub(crate) fn append_to(&self, repr: Repr, storage: Storage, out: &mut Vec<u8>) -> Result<()> {
        out.resize(storage.align(out.len()), 0);
        self.with_stored(repr, |bytes| {
            check_size(out.len() + bytes.len())?;
            if storage.length == Length::Varlena {
                out.extend((((bytes.len() + HEADER_BYTES) as u32) << 2).to_le_bytes());
            }
            out.extend_from_slice(bytes);
            out.extend((storage.length == Length::CString).then_some(0));
            Ok(())
        })
    }

    /// [`crate::Env::constant`] is the way back.
    pub fn to_constant(&self, ty: &SqlType, modifier: i32) -> Result<Const> {
        let mut bytes = Vec::new();
        self.append_to(ty.repr, ty.storage, &mut bytes)?;
        bytes.resize(if ty.typbyval { 8 } else { bytes.len() }, 0);
        Ok(Const {
            ty: ty.oid,
            modifier,
            collation: ty.typcollation,
            len: ty.typlen,
            datum: (!self.is_null()).then(|| bytes.into()),
            is_utf8: true,
        })
    }

    /// The `numeric` that is `digits` over ten to the power `scale`, and shows as many places.
    pub fn from_decimal(digits: i128, scale: u8) -> Self {
        let mut stored = Vec::with_capacity(24);
        Self::write_decimal(digits, scale, &mut stored);
        Self::Bytes(stored.into())
    }

    /// Appends the stored bytes of [`Self::from_decimal`].
    pub fn write_decimal(digits: i128, scale: u8, out: &mut Vec<u8>) {
        let (mut groups, mut rest) = ([0u16; 11], digits.unsigned_abs());
        // The last group of four is filled with zeros where the scale ends within it.
        let (mut count, mut places) = (0, u32::from(scale.wrapping_sub(1) % 4) + 1);
        while rest > 0 {
            let base = 10u64.pow(places);
            let (above, group) = match u64::try_from(rest) {
                Ok(small) => ((small / base).into(), small % base),
                Err(_) => (rest / u128::from(base), (rest % u128::from(base)) as u64),
            };
            groups[count] = (group * 10u64.pow(4 - places)) as u16;
            (rest, count, places) = (above, count + 1, 4);
        }
        let weight = if count == 0 { 0 } else { count as i16 - 1 - i16::from(scale.div_ceil(4)) };
        let sign = if digits < 0 { 0x2000 } else { 0 };
        out.extend((0x8000 | sign | u16::from(scale) << 7 | weight as u16 & 0x7F).to_le_bytes());
        let zeros = groups[..count].iter().take_while(|group| **group == 0).count();
        out.extend(groups[zeros..count].iter().rev().flat_map(|group| group.to_le_bytes()));
    }

    fn image(&self) -> (u8, u64, &[u8]) {
        match self {
            Self::Null => (0, 0, &[]),
            Self::Bool(truth) => (1, u64::from(*truth), &[]),
            Self::Int(number) => (2, *number as u64, &[]),
            Self::Float(number) => (3, number.to_bits(), &[]),
            Self::Bytes(bytes) => (4, 0, bytes),
        }
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        self.image() == other.image()
    }
}

impl Eq for Datum {}

impl std::hash::Hash for Datum {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.image().hash(state);
    }
}
